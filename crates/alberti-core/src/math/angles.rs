//! Polar coordinates and Euler angles.

use super::{DQuat, Quat, Vec2, Vec3, vec2};

/// A 2D vector in polar coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Polar {
    /// The magnitude, which for a velocity is the speed.
    pub length: f32,
    /// The angle from +X toward +Y, in radians.
    pub angle: f32,
}

impl Polar {
    /// Converts from Cartesian coordinates. The angle is in [-π, π].
    #[inline]
    pub fn from_vector(vector: Vec2) -> Self {
        Self { length: libm::hypotf(vector.x, vector.y), angle: libm::atan2f(vector.y, vector.x) }
    }

    /// Converts to Cartesian coordinates.
    #[inline]
    pub fn to_vector(self) -> Vec2 {
        vec2(libm::cosf(self.angle), libm::sinf(self.angle)) * self.length
    }
}

/// Converts extrinsic XYZ Euler angles in degrees to a quaternion: a rotation about the fixed X axis, then Y, then Z.
/// A positive angle is counterclockwise as seen from the positive end of its axis.
#[doc(alias = "from_euler")]
#[inline]
pub fn rotation_from_degrees(degrees: Vec3) -> Quat {
    let radians = degrees.as_dvec3().map(f64::to_radians);
    (DQuat::from_rotation_z(radians.z) * DQuat::from_rotation_y(radians.y) * DQuat::from_rotation_x(radians.x))
        .as_quat()
}
