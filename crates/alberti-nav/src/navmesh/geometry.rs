//! 2D geometry in mesh space.

use alberti_core::math::{DVec2, DVec3};

/// A cross product of at most this magnitude, in cells², counts as zero. It is far above the rounding error, and below
/// any nonzero cross product of vertex differences.
pub const CROSS_EPSILON: f64 = 1e-7;

/// The point of a segment that is closest to `point`. The segment's endpoints must be distinct.
#[inline]
pub fn closest_point_on_segment([from, to]: [DVec2; 2], point: DVec2) -> DVec2 {
    from.lerp(to, ((point - from).dot(to - from) / from.distance_squared(to)).clamp(0.0, 1.0))
}

/// The distance from `point` to a segment, whose endpoints may coincide.
#[inline]
pub fn compute_segment_distance([from, to]: [DVec2; 2], point: DVec2) -> f64 {
    point.distance(if from == to { from } else { closest_point_on_segment([from, to], point) })
}

/// The Y at which the vertical line through the X and Z of `position` intersects `triangle`, edges included.
#[inline]
pub fn interpolate_height(triangle: &[DVec3; 3], position: DVec2) -> Option<f64> {
    let [a, b, c] = triangle.map(|vertex| project_point(vertex) - position);
    let weights = DVec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
    let ([a, b, c], total) = (triangle.map(|vertex| vertex.y), weights.element_sum());
    (total != 0.0 && (weights.min_element() >= 0.0 || weights.max_element() <= 0.0))
        .then(|| a + (weights.y * (b - a) + weights.z * (c - a)) / total)
}

/// The X and Z of `point`.
#[inline]
pub fn project_point(point: DVec3) -> DVec2 {
    DVec2::new(point.x, point.z)
}
