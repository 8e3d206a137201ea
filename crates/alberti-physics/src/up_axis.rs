//! The coordinate axis that is most nearly opposite to gravity.

use alberti_core::math::{Aabb, Mat3, Vec3, vec3};
use glam::Vec3Swizzles;

/// One of the six axis directions. It defines *upright space*: world space, rotated so that this direction is +Y.
#[derive(Clone, Copy, Debug)]
pub struct UpAxis {
    axis: usize,
    sign: f32,
}

impl UpAxis {
    /// Returns the direction opposite to the largest component of `gravity`. Y wins ties, and zero gravity gives +Y.
    #[inline]
    pub fn from_gravity(gravity: Vec3) -> Self {
        let magnitudes = gravity.abs();
        let axis = if magnitudes.y >= magnitudes.max_element() { 1 } else { magnitudes.max_position() };
        Self { axis, sign: if gravity[axis] > 0.0 { -1.0 } else { 1.0 } }
    }

    /// The unit vector in world space.
    #[inline]
    pub fn to_vector(self) -> Vec3 {
        let mut vector = Vec3::ZERO;
        vector[self.axis] = self.sign;
        vector
    }

    /// Rotates `vector` from world space to upright space, without rounding.
    #[inline]
    pub fn to_upright(self, vector: Vec3) -> Vec3 {
        [vector.zxy(), vector, vector.yzx()][self.axis] * vec3(1.0, self.sign, self.sign)
    }

    /// The inverse of [`Self::to_upright`].
    #[inline]
    pub fn to_world(self, vector: Vec3) -> Vec3 {
        let vector = vector * vec3(1.0, self.sign, self.sign);
        [vector.yzx(), vector, vector.zxy()][self.axis]
    }

    #[inline]
    pub fn to_upright_axes(self, axes: Mat3) -> Mat3 {
        Mat3::from_cols(self.to_upright(axes.x_axis), self.to_upright(axes.y_axis), self.to_upright(axes.z_axis))
    }

    #[inline]
    pub fn to_upright_bounds(self, bounds: Aabb) -> Aabb {
        Aabb::from_points([bounds.min, bounds.max].map(|corner| self.to_upright(corner)))
    }
}
