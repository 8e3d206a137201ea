//! Spheres and capsules against each other, boxes and triangles, from the closest points of their core shapes. A
//! sphere is a capsule of zero length. See Christer Ericson, "Real-Time Collision Detection", 2005, chapter 5.

use super::gjk_epa;
use super::separation::{Separation, orient_toward};
use crate::shape::{ConvexProxy, CoreShape};
use alberti_core::math::{Segment, Vec3};

/// Closest points within this distance, in meters, give no reliable normal.
const COINCIDENT_DISTANCE: f32 = 1e-6;

/// Builds the separation from the closest points of the two cores. Returns `None` if they coincide.
#[inline]
fn separate_closest_points([point_a, point_b]: [Vec3; 2], a: &ConvexProxy, b: &ConvexProxy) -> Option<Separation> {
    let distance = point_a.distance(point_b);
    (distance > COINCIDENT_DISTANCE)
        .then(|| Separation::from_cores(point_a, (point_b - point_a) * distance.recip(), distance, a, b))
}

/// Returns the closest points on the core of `capsule` and on `segment`, in that order.
#[inline(always)]
fn find_closest_points(capsule: &ConvexProxy, segment: Segment) -> [Vec3; 2] {
    match capsule.core {
        CoreShape::Point => [capsule.center, segment.closest_point(capsule.center)],
        _ => capsule.segment().closest_points(segment),
    }
}

pub fn collide_capsules(a: &ConvexProxy, b: &ConvexProxy) -> Separation {
    let closest_points = match b.core {
        CoreShape::Point => [a.segment().closest_point(b.center), b.center],
        _ => find_closest_points(a, b.segment()),
    };
    separate_closest_points(closest_points, a, b).unwrap_or_else(|| {
        let perpendicular = a.axes.y_axis.cross(b.axes.y_axis).normalize_or(a.axes.x_axis);
        Separation::from_cores(closest_points[0], perpendicular, 0.0, a, b)
    })
}

/// `half_size` is that of the box `b`. Falls back to GJK and EPA if a capsule's segment touches the box.
pub fn collide_capsule_box(a: &ConvexProxy, b: &ConvexProxy, half_size: Vec3) -> Separation {
    let b_from_world = b.axes.transpose();
    let mut point = b_from_world * (a.center - b.center);
    let clamp_to_box = |point: Vec3| point.max(-half_size).min(half_size);
    if let CoreShape::Segment { half_length } = a.core {
        // The derivative of the squared distance along the segment is non-decreasing, and linear between the face
        // planes. Its root is bracketed by `low` and `high`, each a (parameter, slope) pair, and then interpolated.
        let axis = b_from_world * a.axes.y_axis;
        let compute_slope = |t: f32| (point + axis * t - clamp_to_box(point + axis * t)).dot(axis);
        let (mut low, mut high) =
            ((-half_length, compute_slope(-half_length)), (half_length, compute_slope(half_length)));
        let closest_t = if low.1 >= 0.0 {
            low.0
        } else if high.1 <= 0.0 {
            high.0
        } else {
            let inverse_axis = axis.recip();
            let plane_crossings = [(half_size - point) * inverse_axis, (-half_size - point) * inverse_axis];
            for t in plane_crossings.map(<[f32; 3]>::from).as_flattened() {
                if low.0 < *t && *t < high.0 {
                    let sample = (*t, compute_slope(*t));
                    *(if sample.1 < 0.0 { &mut low } else { &mut high }) = sample;
                }
            }
            low.0 + (high.0 - low.0) * low.1 / (low.1 - high.1)
        };
        point += axis * closest_t;
    }
    // The offset is computed in the box's local space, where its components parallel to a face are exactly zero.
    let (offset, point_a) = (clamp_to_box(point) - point, b.center + b.axes * point);
    match (offset.length(), a.core) {
        (distance, _) if distance > 100.0 * COINCIDENT_DISTANCE => {
            Separation::from_cores(point_a, b.axes * offset / distance, distance, a, b)
        }
        (_, CoreShape::Point) => {
            let axis = (point.abs() - half_size).max_position();
            let normal = orient_toward(b.axes.col(axis), b.center - a.center);
            Separation::from_cores(a.center, normal, point[axis].abs() - half_size[axis], a, b)
        }
        _ => gjk_epa::collide_convex(a, b),
    }
}

/// `vertices` and `normal` are those of the triangle `b`. Beyond `max_distance`, only its plane is tested.
pub fn collide_capsule_triangle(
    a: &ConvexProxy,
    b: &ConvexProxy,
    vertices: &[Vec3; 3],
    normal: Vec3,
    max_distance: f32,
) -> Separation {
    let face_axis = orient_toward(normal, vertices[0] - a.center);
    // The endpoints of the segment, ordered by their height above the triangle's plane.
    let half_length = if let CoreShape::Segment { half_length } = a.core { half_length } else { 0.0 };
    let low_offset = orient_toward(a.axes.y_axis, face_axis) * half_length;
    let (low, high) = (a.center + low_offset, a.center - low_offset);
    let height = |point: Vec3| (vertices[0] - point).dot(face_axis);
    let [p, q, r] = *vertices;
    let edges = [Segment(p, q), Segment(q, r), Segment(r, p)];
    let is_inside_edge = |edge: &Segment, point: Vec3| normal.cross(edge.1 - edge.0).dot(point - edge.0) >= 0.0;
    let projects_inside = |point: Vec3| {
        is_inside_edge(&edges[0], point) & is_inside_edge(&edges[1], point) & is_inside_edge(&edges[2], point)
    };
    let separate_from_face = |point: Vec3| Separation::from_cores(point, face_axis, height(point), a, b);
    if height(low) - a.radius > max_distance || projects_inside(low) {
        return separate_from_face(low);
    }
    if height(low) < 0.0 && projects_inside(low.lerp(high, height(low) / (height(low) - height(high)))) {
        return Separation { witness_point: None, ..separate_from_face(low) };
    }
    let (mut min_distance_squared, mut closest_points) = (f32::MAX, [low; 2]);
    for &edge in edges.iter().filter(|edge| !(is_inside_edge(edge, low) & is_inside_edge(edge, high))) {
        let points = find_closest_points(a, edge);
        if points[0].distance_squared(points[1]) < min_distance_squared {
            (min_distance_squared, closest_points) = (points[0].distance_squared(points[1]), points);
        }
    }
    if height(high) * height(high) < min_distance_squared && projects_inside(high) {
        return separate_from_face(high);
    }
    separate_closest_points(closest_points, a, b).unwrap_or_else(|| separate_from_face(closest_points[0]))
}
