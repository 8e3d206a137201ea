//! Line segments and their closest-point queries.

use super::Vec3;

/// The line segment between two endpoints, which may coincide.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment(pub Vec3, pub Vec3);

impl Segment {
    /// The point on the segment that is closest to `point`.
    #[inline]
    pub fn closest_point(self, point: Vec3) -> Vec3 {
        let direction = self.1 - self.0;
        self.0 + direction * clamped_ratio((point - self.0).dot(direction), direction.length_squared())
    }

    /// A closest pair of points, as `[on_self, on_other]`.
    ///
    /// It clamps the closest point of the two infinite lines to `self`, projects that onto `other`, and projects the
    /// result back. See Ericson, "Real-Time Collision Detection" (2005), section 5.1.9.
    #[inline]
    pub fn closest_points(self, other: Self) -> [Vec3; 2] {
        let (direction, other_direction) = (self.1 - self.0, other.1 - other.0);
        let normal = direction.cross(other_direction);
        let estimate = self.0
            + direction * clamped_ratio((other.0 - self.0).cross(other_direction).dot(normal), normal.length_squared());
        let on_other = other.closest_point(estimate);
        [self.closest_point(on_other), on_other]
    }
}

/// `numerator / denominator` clamped to [0, 1]. `0 / 0` gives zero.
#[inline]
fn clamped_ratio(numerator: f32, denominator: f32) -> f32 {
    (numerator / (denominator + f32::MIN_POSITIVE)).clamp(0.0, 1.0)
}
