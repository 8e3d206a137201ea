//! Selects the distance algorithm for a pair of core shapes.

use super::separation::Separation;
use super::{gjk_epa, sat, sphere_capsule};
use crate::shape::{ConvexProxy, CoreShape};
use alberti_core::math::Vec3;

/// Computes the separation of `a` and `b`. `a` must not be a triangle or a half-space.
///
/// The search may stop at the first axis whose distance exceeds `max_distance`, and then underestimates the distance.
#[inline]
pub fn compute_separation(a: &ConvexProxy, b: &ConvexProxy, max_distance: f32) -> Separation {
    use CoreShape::{Box, HalfSpace, Hull, Point, Segment, Triangle};
    if let Triangle { vertices, normal, .. } = &b.core
        && max_distance < f32::MAX
        && let Some(separation) = find_separating_edge_plane(a, vertices, *normal, max_distance)
    {
        return separation;
    }
    match (&a.core, &b.core) {
        (_, HalfSpace) => {
            let (normal, deepest_point) = (-b.axes.y_axis, a.support(-b.axes.y_axis));
            Separation::from_cores(deepest_point, normal, (b.center - deepest_point).dot(normal), a, b)
        }
        (Point | Segment { .. }, Point | Segment { .. }) => sphere_capsule::collide_capsules(a, b),
        (Point | Segment { .. }, &Box { half_size }) => sphere_capsule::collide_capsule_box(a, b, half_size),
        (&Box { half_size }, Point | Segment { .. }) => sphere_capsule::collide_capsule_box(b, a, half_size).swapped(),
        (Point | Segment { .. }, Triangle { vertices, normal, .. }) => {
            sphere_capsule::collide_capsule_triangle(a, b, vertices, *normal, max_distance)
        }
        (&Box { half_size: half_size_a }, &Box { half_size: half_size_b }) => {
            sat::collide_boxes(a, half_size_a, b, half_size_b, max_distance)
        }
        (&Box { half_size }, Triangle { vertices, normal, .. }) => {
            sat::collide_box_triangle(a, half_size, vertices, *normal, max_distance)
        }
        // Most pairs of hulls come from two decompositions, and are apart although their AABBs overlap.
        (Hull(_), Hull(_)) => gjk_epa::collide_convex_within(a, b, max_distance),
        _ => gjk_epa::collide_convex(a, b),
    }
}

/// Early-out test for triangles. An edge plane contains one edge and the triangle's normal. Returns the separation
/// from the edge plane that `a.center` is most outside of, if it exceeds `max_distance`.
#[inline]
fn find_separating_edge_plane(
    a: &ConvexProxy,
    vertices: &[Vec3; 3],
    normal: Vec3,
    max_distance: f32,
) -> Option<Separation> {
    // `inward` is not normalized, so distances along it are scaled by its length.
    let edge_plane = |start: Vec3, end: Vec3| {
        let inward = normal.cross(end - start);
        ((start - a.center).dot(inward), inward)
    };
    let [p, q, r] = *vertices;
    let planes = [edge_plane(p, q), edge_plane(q, r), edge_plane(r, p)];
    // Selecting by index avoids two unpredictable branches.
    let farther = usize::from(planes[1].0 > planes[0].0);
    let (center_distance, inward) = planes[farther.max(2 * usize::from(planes[2].0 > planes[farther].0))];
    let core_distance = center_distance - a.compute_extent(inward);
    let threshold = max_distance + a.radius;
    (core_distance * core_distance.abs() > threshold * threshold * inward.length_squared()).then(|| {
        let scale = inward.length_recip();
        Separation { normal: inward * scale, distance: core_distance * scale - a.radius, witness_point: None }
    })
}
