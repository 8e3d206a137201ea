//! Penetration depths of spheres, capsules and boxes, from signed distances and separating axes. GJK with EPA, in
//! single precision, reports a large depth for some centimeter-sized shapes that barely touch.

use rapier3d::prelude::{Pose, Vector};

use crate::scenes::Shape;

/// Iterations of the ternary search along a capsule, each of which keeps two thirds of the interval.
const SEARCH_ITERATION_COUNT: usize = 30;

/// Returns the penetration depth of two shapes. It is negative if they are apart.
pub fn compute_penetration_depth(a: (Shape, Pose), b: (Shape, Pose)) -> f32 {
    let b_from_a = b.1.inverse() * a.1;
    match (a.0, b.0) {
        (Shape::Cuboid(half_a), Shape::Cuboid(half_b)) => compute_box_overlap(half_a, half_b, b_from_a),
        (Shape::Cuboid(_), _) => compute_penetration_depth(b, a),
        (Shape::Sphere(radius), shape) => radius - compute_signed_distance(shape, b_from_a.translation),
        (Shape::Capsule(radius, half_length), shape) => {
            // The signed distance to a convex shape is convex along a segment.
            let get_distance = |y: f32| compute_signed_distance(shape, b_from_a * (Vector::Y * y));
            let (mut low, mut high) = (-half_length, half_length);
            for _ in 0..SEARCH_ITERATION_COUNT {
                let third = (high - low) / 3.0;
                if get_distance(low + third) < get_distance(high - third) { high -= third } else { low += third }
            }
            radius - get_distance(low)
        }
    }
}

fn compute_signed_distance(shape: Shape, point: Vector) -> f32 {
    match shape {
        Shape::Sphere(radius) => point.length() - radius,
        Shape::Capsule(radius, half_length) => {
            point.distance(Vector::Y * point.y.clamp(-half_length, half_length)) - radius
        }
        Shape::Cuboid(half_extents) => {
            let excess = point.abs() - Vector::from(half_extents);
            excess.max(Vector::ZERO).length() + excess.max_element().min(0.0)
        }
    }
}

/// Returns the least overlap of two boxes along their 15 separating axes.
fn compute_box_overlap(half_a: [f32; 3], half_b: [f32; 3], b_from_a: Pose) -> f32 {
    let axes_a = Vector::AXES.map(|axis| b_from_a.rotation * axis);
    let edge_axes = axes_a.into_iter().flat_map(|a| Vector::AXES.map(|b| a.cross(b))).filter_map(Vector::try_normalize);
    let overlaps = axes_a.into_iter().chain(Vector::AXES).chain(edge_axes).map(|axis| {
        let extent_a = Vector::from(axes_a.map(|axis_a| axis_a.dot(axis))).abs().dot(half_a.into());
        extent_a + axis.abs().dot(half_b.into()) - b_from_a.translation.dot(axis).abs()
    });
    overlaps.fold(f32::INFINITY, f32::min)
}
