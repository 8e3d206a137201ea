//! Seeded random numbers: SplitMix64, from Steele, Lea and Flood, "Fast splittable pseudorandom number
//! generators" (2014).

use std::ops::Range;

use crate::archive::Archive;
use crate::math::{Aabb, Polar, Vec3, vec3};

/// A pseudorandom number generator whose sequence for a seed is the same on every platform. It is not
/// cryptographically secure.
#[derive(Clone, Debug, PartialEq, Eq, Archive)]
pub struct Rng(u64);

impl Rng {
    /// Creates a generator. Every `seed` is valid, including zero.
    #[inline]
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// Returns 64 uniformly distributed bits.
    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// Returns a uniform integer in `0..count`, or zero if `count` is zero.
    #[inline]
    pub fn next_index(&mut self, count: usize) -> usize {
        ((u128::from(self.next_u64()) * count as u128) >> 64) as usize
    }

    /// Returns a uniform value in [0, 1), with 24 random bits.
    #[inline]
    pub fn next_f32(&mut self) -> f32 {
        (self.next_u64() >> 40) as f32 / (1 << 24) as f32
    }

    /// Returns a uniform value in `range`. Rounding can give `range.end`.
    #[inline]
    pub fn next_in_range(&mut self, range: Range<f32>) -> f32 {
        range.start + (range.end - range.start) * self.next_f32()
    }

    /// Returns a uniformly distributed point in `bounds`.
    #[inline]
    pub fn next_point_in(&mut self, bounds: Aabb) -> Vec3 {
        bounds.min + bounds.size() * vec3(self.next_f32(), self.next_f32(), self.next_f32())
    }

    /// Returns a uniformly distributed unit vector. By Archimedes' theorem, a uniform height gives a uniform area.
    #[inline]
    pub fn next_unit_vector(&mut self) -> Vec3 {
        let (height, angle) = (self.next_in_range(-1.0..1.0), self.next_in_range(0.0..std::f32::consts::TAU));
        Polar { length: (1.0 - height * height).sqrt(), angle }.to_vector().extend(height)
    }
}
