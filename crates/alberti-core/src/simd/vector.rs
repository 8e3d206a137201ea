//! 3D vectors and quaternions in structure-of-arrays (SoA) form, one per SIMD lane.

use std::ops::{Add, Mul, Sub};

use fearless_simd::prelude::*;

use super::lanes::{Floats, FloatsExt, SimdArray, splat_f32};
use crate::math::{Mat3, Vec3, Vec4};

/// One 3D vector or RGB color per lane.
#[derive(Clone, Copy)]
pub struct Vec3s<S: Simd> {
    /// The X or red components.
    pub x: Floats<S>,
    /// The Y or green components.
    pub y: Floats<S>,
    /// The Z or blue components.
    pub z: Floats<S>,
}

impl<S: Simd> Vec3s<S> {
    /// Creates vectors from their components.
    #[inline(always)]
    pub fn new(x: Floats<S>, y: Floats<S>, z: Floats<S>) -> Self {
        Self { x, y, z }
    }

    /// Broadcasts `value` to every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: Vec3) -> Self {
        Self::new(splat_f32(simd, value.x), splat_f32(simd, value.y), splat_f32(simd, value.z))
    }

    /// Takes the first three of four components.
    #[inline(always)]
    pub fn from_float4([x, y, z, _]: [Floats<S>; 4]) -> Self {
        Self { x, y, z }
    }

    /// Loads one component from each of `arrays`.
    #[inline(always)]
    pub fn load(simd: S, arrays: &[SimdArray<f32>; 3]) -> Self {
        Self::new(arrays[0].load(simd), arrays[1].load(simd), arrays[2].load(simd))
    }

    /// Stores one component in each of `arrays`.
    #[inline(always)]
    pub fn store(self, arrays: &mut [SimdArray<f32>; 3]) {
        arrays[0].store(self.x);
        arrays[1].store(self.y);
        arrays[2].store(self.z);
    }

    /// The dot product in each lane.
    #[inline(always)]
    pub fn dot(self, other: Self) -> Floats<S> {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    /// The dot product with `axis`, which is the same in every lane.
    #[inline(always)]
    pub fn dot_uniform(self, axis: Vec3) -> Floats<S> {
        self.x * axis.x + self.y * axis.y + self.z * axis.z
    }

    /// The dot product of the homogeneous points `(x, y, z, 1)` with a matrix `row`.
    #[inline(always)]
    pub fn dot_affine_row(self, row: Vec4) -> Floats<S> {
        self.dot_uniform(row.truncate()) + row.w
    }

    /// The cross product in each lane.
    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self::new(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )
    }

    /// The reciprocal of the length. It is large but finite for the zero vector.
    #[inline(always)]
    pub fn length_recip(self) -> Floats<S> {
        splat_f32(self.x.simd, 1.0) / self.dot(self).max_deterministic(f32::MIN_POSITIVE).sqrt()
    }

    /// The unit vector in the same direction. The zero vector stays zero.
    #[inline(always)]
    pub fn normalized(self) -> Self {
        self * self.length_recip()
    }

    /// `matrix * self` in each lane.
    #[inline(always)]
    pub fn transformed(self, matrix: &Mat3) -> Self {
        Self::new(self.dot_uniform(matrix.row(0)), self.dot_uniform(matrix.row(1)), self.dot_uniform(matrix.row(2)))
    }

    /// The vectors whose three components all equal `value`.
    #[inline(always)]
    pub fn from_scalar(value: Floats<S>) -> Self {
        Self::new(value, value, value)
    }

    /// Applies `function`, which must be `#[inline(always)]`, to each component.
    #[inline(always)]
    pub fn map(self, function: impl Fn(Floats<S>) -> Floats<S>) -> Self {
        Self::new(function(self.x), function(self.y), function(self.z))
    }

    /// The least component in each lane.
    #[inline(always)]
    pub fn min_element(self) -> Floats<S> {
        self.x.min_deterministic(self.y).min_deterministic(self.z)
    }

    /// The greatest component in each lane.
    #[inline(always)]
    pub fn max_element(self) -> Floats<S> {
        self.x.max_deterministic(self.y).max_deterministic(self.z)
    }

    /// Interpolates linearly, from `self` at a `fraction` of 0 to `other` at 1.
    #[inline(always)]
    pub fn lerp(self, other: Self, fraction: Floats<S>) -> Self {
        self + (other - self) * fraction
    }

    /// Clamps each component to `[min, max]`. NaN becomes `min`.
    #[inline(always)]
    pub fn clamp_deterministic(self, min: f32, max: f32) -> Self {
        Self::new(
            self.x.clamp_deterministic(min, max),
            self.y.clamp_deterministic(min, max),
            self.z.clamp_deterministic(min, max),
        )
    }
}

/// One rotation per lane, as a unit quaternion.
#[derive(Clone, Copy)]
pub struct Quats<S: Simd> {
    /// The vector part, `axis * sin(angle / 2)`.
    pub xyz: Vec3s<S>,
    /// The scalar part, `cos(angle / 2)`.
    pub w: Floats<S>,
}

impl<S: Simd> Quats<S> {
    /// Creates quaternions from their `[x, y, z, w]` components.
    #[inline(always)]
    pub fn from_float4(components: [Floats<S>; 4]) -> Self {
        Self { xyz: Vec3s::from_float4(components), w: components[3] }
    }

    /// Loads one component from each array.
    #[inline(always)]
    pub fn load(simd: S, [x, y, z, w]: &[SimdArray<f32>; 4]) -> Self {
        Self::from_float4([x.load(simd), y.load(simd), z.load(simd), w.load(simd)])
    }

    /// The rotation about `scaled_axis` by its length θ in radians, accurate to 1e-4 for θ ≤ 1.
    ///
    /// It normalizes `(scaled_axis * tan(θ/2) / θ, 1)`, with the Taylor series `tan(θ/2) / θ ≈ 1/2 + θ²/24 + θ⁴/240`.
    #[inline(always)]
    pub fn from_scaled_axis(scaled_axis: Vec3s<S>) -> Self {
        /// The largest θ² that the series is evaluated at, in rad². It keeps the square of the series finite.
        const MAX_ANGLE_SQUARED: f32 = 1000.0;
        let angle_squared = scaled_axis.dot(scaled_axis);
        let clamped = angle_squared.min_deterministic(MAX_ANGLE_SQUARED);
        let tangent_ratio = (clamped * (1.0 / 240.0) + 1.0 / 24.0) * clamped + 0.5;
        let w = splat_f32(angle_squared.simd, 1.0) / (tangent_ratio * tangent_ratio * angle_squared + 1.0).sqrt();
        Self { xyz: scaled_axis * (tangent_ratio * w), w }
    }

    /// The inverse rotation. It is the negated conjugate, which takes one negation instead of three.
    #[inline(always)]
    pub fn inverse(self) -> Self {
        Self { w: -self.w, ..self }
    }

    /// The Hamilton product `self * rhs`, which applies `rhs` first.
    #[inline(always)]
    pub fn mul_quat(self, rhs: Self) -> Self {
        let xyz = rhs.xyz * self.w + self.xyz * rhs.w + self.xyz.cross(rhs.xyz);
        Self { xyz, w: self.w * rhs.w - self.xyz.dot(rhs.xyz) }
    }

    /// Rotates `vector`: `v + w t + xyz × t`, where `t = xyz × 2v`.
    #[inline(always)]
    pub fn rotate_vector(self, vector: Vec3s<S>) -> Vec3s<S> {
        let twice_cross = self.xyz.cross(vector + vector);
        vector + twice_cross * self.w + self.xyz.cross(twice_cross)
    }
}

macro_rules! impl_componentwise_operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd> $operator for Vec3s<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::new(self.x.$method(other.x), self.y.$method(other.y), self.z.$method(other.z))
            }
        }

        impl<S: Simd> $operator<Floats<S>> for Vec3s<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Floats<S>) -> Self {
                self.$method(Self::new(other, other, other))
            }
        }

        impl<S: Simd> $operator<Vec3> for Vec3s<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Vec3) -> Self {
                self.$method(Self::splat(self.x.simd, other))
            }
        }

        impl<S: Simd> $operator<f32> for Vec3s<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(Vec3::splat(other))
            }
        }
    )*};
}
impl_componentwise_operators!(Add add, Sub sub, Mul mul);
