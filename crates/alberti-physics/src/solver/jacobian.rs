//! Rows of a constraint Jacobian, for sixteen constraints at a time.

use alberti_core::math::Vec3;
use alberti_core::simd::*;

pub type Vec3Lanes = [SimdArray<f32>; 3];

/// One row of the Jacobian, or a weighted sum of rows. It acts on the second body, and negated on the first.
#[derive(Clone, Copy)]
pub struct JacobianRow<S: Simd> {
    pub linear: Vec3s<S>,
    pub angular: [Vec3s<S>; 2],
}

impl<S: Simd> JacobianRow<S> {
    #[inline(always)]
    pub fn load(simd: S, [linear, a, b]: &[Vec3Lanes; 3]) -> Self {
        Self { linear: Vec3s::load(simd, linear), angular: [Vec3s::load(simd, a), Vec3s::load(simd, b)] }
    }

    #[inline(always)]
    pub fn store(self, [linear, a, b]: &mut [Vec3Lanes; 3]) {
        self.linear.store(linear);
        self.angular[0].store(a);
        self.angular[1].store(b);
    }

    #[inline(always)]
    pub fn zero_row(simd: S) -> Self {
        let zero = Vec3s::splat(simd, Vec3::ZERO);
        Self { linear: zero, angular: [zero; 2] }
    }

    #[inline(always)]
    pub fn add_scaled(self, other: Self, scale: Floats<S>) -> Self {
        Self {
            linear: self.linear + other.linear * scale,
            angular: [self.angular[0] + other.angular[0] * scale, self.angular[1] + other.angular[1] * scale],
        }
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Floats<S> {
        self.linear.dot(other.linear) + self.angular[0].dot(other.angular[0]) + self.angular[1].dot(other.angular[1])
    }
}
