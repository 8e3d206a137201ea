//! The result of a distance query between two convex proxies.

use crate::shape::ConvexProxy;
use alberti_core::math::Vec3;

/// The axis of maximum separation (or minimum penetration) of proxies A and B, and their distance along it.
#[derive(Clone, Copy, Debug)]
pub struct Separation {
    /// Unit axis, pointing from A toward B.
    pub normal: Vec3,
    /// Signed distance along `normal`, in meters; negative for penetration. A lower bound on the true distance.
    pub distance: f32,
    /// The point of A's surface that is closest to B, if the algorithm computes one.
    pub witness_point: Option<Vec3>,
}

impl Separation {
    /// Computes the separation along the unit axis `normal`, from the support points of both proxies.
    pub fn along_axis(normal: Vec3, a: &ConvexProxy, b: &ConvexProxy) -> Self {
        let distance = (b.support(-normal) - a.support(normal)).dot(normal) - a.radius - b.radius;
        Self { normal, distance, witness_point: None }
    }

    /// Converts a separation of the core shapes to one of the surfaces, by applying both convex radii.
    #[inline]
    pub(super) fn from_cores(point_a: Vec3, normal: Vec3, distance: f32, a: &ConvexProxy, b: &ConvexProxy) -> Self {
        Self { normal, distance: distance - a.radius - b.radius, witness_point: Some(point_a + normal * a.radius) }
    }

    /// Returns the same separation with A and B exchanged.
    pub(super) fn swapped(self) -> Self {
        Self {
            normal: -self.normal,
            witness_point: self.witness_point.map(|point| point + self.normal * self.distance),
            ..self
        }
    }
}

/// Returns `axis` or `-axis`, whichever has a non-negative dot product with `reference`.
#[inline]
pub(super) fn orient_toward(axis: Vec3, reference: Vec3) -> Vec3 {
    // A branch would be mispredicted half of the time. Adding 0.0 converts -0.0 to +0.0.
    axis * 1.0_f32.copysign(axis.dot(reference) + 0.0)
}
