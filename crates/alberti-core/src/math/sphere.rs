//! Bounding spheres and their overlap tests.

use super::{Aabb, Vec3};

/// A solid sphere. It includes its surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sphere {
    /// The position of the center.
    pub center: Vec3,
    /// The radius, which must not be negative.
    pub radius: f32,
}

impl Sphere {
    /// The circumscribed sphere of `bounds`, which must not be empty.
    #[inline]
    pub fn from_aabb(bounds: Aabb) -> Self {
        Self { center: bounds.center(), radius: bounds.half_size().length() }
    }

    /// Whether `point` is inside or on the surface.
    #[inline]
    pub fn contains(self, point: Vec3) -> bool {
        point.distance_squared(self.center) <= self.radius * self.radius
    }

    /// Whether the spheres intersect. Touching surfaces count.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        Self { radius: self.radius + other.radius, ..self }.contains(other.center)
    }

    /// Whether the sphere intersects `bounds`. Touching boundaries count.
    #[inline]
    pub fn overlaps_aabb(self, bounds: Aabb) -> bool {
        !bounds.is_empty() && self.contains(bounds.closest_point(self.center))
    }
}
