//! Box-box and box-triangle collision by the separating axis test (SAT): Gottschalk, Lin and Manocha, "OBBTree: A
//! Hierarchical Structure for Rapid Interference Detection", 1996.
//!
//! Two disjoint convex polyhedra are separated along a face normal or along the cross product of two edges. All axes
//! are evaluated in the local space of box A.

use super::separation::{Separation, orient_toward};
use crate::shape::ConvexProxy;
use alberti_core::math::{Mat3, Vec3, vec3};

/// How much a later axis must improve on the best one, in meters. Otherwise rounding would choose between equal axes.
const AXIS_BIAS: f32 = 2e-4;
/// Edges are treated as parallel, and their cross product is skipped, up to this squared sine of their angle.
const PARALLEL_SINE_SQUARED: f32 = 1e-4;
/// The deepest penetration at which a triangle's normal is accepted without testing the other axes, as a fraction of
/// the box's smallest half size.
const SHALLOW_DEPTH_FRACTION: f32 = 0.1;

/// The axis of maximum separation among those tested so far.
struct BestAxis {
    distance: f32,
    /// Unit axis from A toward B, in A's local space.
    axis: Vec3,
}

impl BestAxis {
    /// Tests three axes, given the separation along each. `get_axis` is called only for an axis that is kept.
    #[inline]
    fn test_axes(&mut self, distances: Vec3, get_axis: impl Fn(usize) -> Vec3) {
        if distances.max_element() > self.distance + AXIS_BIAS {
            *self = Self { distance: distances.max_element(), axis: get_axis(distances.max_position()) };
        }
    }

    /// Tests X, Y and Z crossed with the unit vector `edge`. `scaled_distances` are the separations along those cross
    /// products before normalization.
    #[inline]
    fn test_edge_axes(&mut self, edge: Vec3, scaled_distances: Vec3, orient: impl Fn(Vec3) -> Vec3) {
        let squares = edge * edge;
        let lengths_squared = vec3(squares.y + squares.z, squares.z + squares.x, squares.x + squares.y);
        let distances = Vec3::select(
            lengths_squared.cmpgt(Vec3::splat(PARALLEL_SINE_SQUARED)),
            scaled_distances / lengths_squared.map(f32::sqrt),
            Vec3::MIN,
        );
        self.test_axes(distances, |axis| orient(Vec3::AXES[axis].cross(edge).normalize()));
    }

    fn into_separation(self, a: &ConvexProxy) -> Separation {
        Separation { normal: a.axes * self.axis, distance: self.distance, witness_point: None }
    }
}

/// Returns the projected radius of an axis-aligned box on X, Y and Z crossed with `edge`.
#[inline]
fn project_box_on_edge_axes(half_size: Vec3, edge: Vec3) -> Vec3 {
    let edge = edge.abs();
    vec3(
        half_size.y * edge.z + half_size.z * edge.y,
        half_size.z * edge.x + half_size.x * edge.z,
        half_size.x * edge.y + half_size.y * edge.x,
    )
}

/// Tests 6 face normals, then 9 edge cross products unless a face already separates by more than `max_distance`.
pub fn collide_boxes(
    a: &ConvexProxy,
    half_size_a: Vec3,
    b: &ConvexProxy,
    half_size_b: Vec3,
    max_distance: f32,
) -> Separation {
    let a_from_world = a.axes.transpose();
    let (a_from_b, offset): (Mat3, _) = (a_from_world * b.axes, a_from_world * (b.center - a.center));
    let (abs_a_from_b, orient) = (a_from_b.abs(), |axis: Vec3| orient_toward(axis, offset));
    let mut best = BestAxis { distance: f32::MIN, axis: Vec3::X };
    // B's faces are tested first, and so win ties, because B is more often the ground.
    let face_distances_b = (a_from_b.transpose() * offset).abs() - half_size_b - abs_a_from_b.transpose() * half_size_a;
    best.test_axes(face_distances_b, |axis| orient(a_from_b.col(axis)));
    best.test_axes(offset.abs() - half_size_a - abs_a_from_b * half_size_b, |axis| orient(Vec3::AXES[axis]));
    if best.distance <= max_distance {
        for [edge, next, last] in [[0, 1, 2], [1, 2, 0], [2, 0, 1]] {
            let radii_b = abs_a_from_b.col(last) * half_size_b[next] + abs_a_from_b.col(next) * half_size_b[last];
            let scaled_distances = a_from_b.col(edge).cross(offset).abs()
                - project_box_on_edge_axes(half_size_a, a_from_b.col(edge))
                - radii_b;
            best.test_edge_axes(a_from_b.col(edge), scaled_distances, orient);
        }
    }
    best.into_separation(a)
}

/// Tests the triangle's normal, the box's 3 face normals and 9 edge cross products, and stops early once the distance
/// exceeds `max_distance`. `vertices` and `normal` are in the space that `a` is placed in.
pub fn collide_box_triangle(
    a: &ConvexProxy,
    half_size: Vec3,
    vertices: &[Vec3; 3],
    normal: Vec3,
    max_distance: f32,
) -> Separation {
    let a_from_world = a.axes.transpose();
    let face_axis = a_from_world * orient_toward(normal, vertices[0] - a.center);
    let first = a_from_world * (vertices[0] - a.center);
    let mut best = BestAxis { distance: first.dot(face_axis) - face_axis.abs().dot(half_size), axis: face_axis };
    if best.distance > max_distance {
        return best.into_separation(a);
    }
    let [p, q, r] = [first, a_from_world * (vertices[1] - a.center), a_from_world * (vertices[2] - a.center)];
    // No other axis is better if the box's deepest vertex projects inside the triangle.
    let (deepest_vertex, local_normal) = (half_size.copysign(face_axis), a_from_world * normal);
    let is_inside = |start: Vec3, end: Vec3| local_normal.cross(end - start).dot(deepest_vertex - start) >= 0.0;
    if best.distance > -SHALLOW_DEPTH_FRACTION * half_size.min_element()
        && is_inside(p, q) & is_inside(q, r) & is_inside(r, p)
    {
        return best.into_separation(a);
    }
    let orient = |axis: Vec3| {
        let projections = vec3(p.dot(axis), q.dot(axis), r.dot(axis));
        if projections.min_element() + projections.max_element() < 0.0 { -axis } else { axis }
    };
    best.test_axes(p.min(q).min(r).max(-p.max(q).max(r)) - half_size, |axis| orient(Vec3::AXES[axis]));
    for (start, end, opposite) in [(p, q, r), (q, r, p), (r, p, q)] {
        if best.distance > max_distance {
            break;
        }
        let edge = (end - start).normalize_or_zero();
        let (edge_projections, vertex_projections) = (edge.cross(start), edge.cross(opposite));
        let scaled_distances = edge_projections.min(vertex_projections).max(-edge_projections.max(vertex_projections))
            - project_box_on_edge_axes(half_size, edge);
        best.test_edge_axes(edge, scaled_distances, orient);
    }
    best.into_separation(a)
}
