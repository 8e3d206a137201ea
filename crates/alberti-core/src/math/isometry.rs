//! Rigid transforms.

use std::ops::Mul;

use super::{Affine3, Quat, Vec3};
use crate::archive::Archive;

/// A rigid transform: a rotation about the origin, followed by a translation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive)]
pub struct Isometry {
    /// The translation, which is the image of the origin.
    pub position: Vec3,
    /// The rotation, as a unit quaternion.
    pub rotation: Quat,
}

impl Isometry {
    /// Creates the transform that applies `rotation` and then translates by `position`.
    #[inline]
    pub fn new(position: Vec3, rotation: Quat) -> Self {
        Self { position, rotation }
    }

    /// Transforms `point`: `rotation * point + position`.
    #[doc(alias = "transform_point")]
    #[inline]
    pub fn point(self, point: Vec3) -> Vec3 {
        self.rotation * point + self.position
    }

    /// The inverse transform. It requires a normalized `rotation`.
    #[inline]
    pub fn inverse(self) -> Self {
        let rotation = self.rotation.conjugate();
        Self::new(rotation * -self.position, rotation)
    }
}

/// A pure translation.
impl From<Vec3> for Isometry {
    #[inline]
    fn from(position: Vec3) -> Self {
        Self::new(position, Quat::IDENTITY)
    }
}

impl From<Isometry> for Affine3 {
    #[inline]
    fn from(isometry: Isometry) -> Self {
        Self::from_rotation_translation(isometry.rotation, isometry.position)
    }
}

/// Composition: `a * b` applies `b` first.
impl Mul for Isometry {
    type Output = Self;

    #[inline]
    fn mul(self, rhs: Self) -> Self {
        Self::new(self.point(rhs.position), self.rotation * rhs.rotation)
    }
}
