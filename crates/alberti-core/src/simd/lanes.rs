//! The 16-lane vector types, their in-memory form, and their deterministic operations.

use fearless_simd::prelude::*;

/// The lane count of every vector, on every instruction set.
pub const LANES: usize = 16;

/// A SIMD vector of 16 `f32` lanes.
pub type Floats<S> = fearless_simd::f32x16<S>;
/// A SIMD vector of 16 `i32` lanes, with wrapping arithmetic.
pub type Ints<S> = fearless_simd::i32x16<S>;
/// A SIMD mask of 16 lanes.
pub type Mask<S> = fearless_simd::mask32x16<S>;

/// The in-memory form of a SIMD vector: 16 values, aligned to a cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct SimdArray<T>(pub [T; LANES]);

#[expect(unsafe_code, reason = "the derive cannot prove that an aligned generic type has no padding")]
mod bytemuck_impls {
    use super::SimdArray;

    // SAFETY: 16 `i32` values fill the 64 bytes without padding, and every bit pattern is valid.
    unsafe impl bytemuck::Pod for SimdArray<i32> {}
    // SAFETY: the same holds for `f32`.
    unsafe impl bytemuck::Pod for SimdArray<f32> {}
    // SAFETY: the only field is an array of `Zeroable` elements.
    unsafe impl<T: bytemuck::Zeroable> bytemuck::Zeroable for SimdArray<T> {}
}

macro_rules! impl_load_store {
    ($element:ty, $vector:ident) => {
        impl SimdArray<$element> {
            /// Loads the array into a SIMD vector.
            #[inline(always)]
            pub fn load<S: Simd>(&self, simd: S) -> $vector<S> {
                $vector::load_array_ref(simd, &self.0)
            }

            /// Overwrites the array with the lanes of `value`.
            #[inline(always)]
            pub fn store<S: Simd>(&mut self, value: $vector<S>) {
                value.store_array(&mut self.0);
            }
        }
    };
}
impl_load_store!(f32, Floats);
impl_load_store!(i32, Ints);

/// The array whose element `i` is `i`.
pub const LANE_INDICES: SimdArray<i32> = SimdArray([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);

/// Broadcasts `value` to every lane.
#[inline(always)]
pub fn splat_f32<S: Simd>(simd: S, value: f32) -> Floats<S> {
    Floats::splat(simd, value)
}

/// Broadcasts `value` to every lane.
#[inline(always)]
pub fn splat_i32<S: Simd>(simd: S, value: i32) -> Ints<S> {
    Ints::splat(simd, value)
}

/// Converts a bitmask to the mask whose lane `i` is bit `i`.
#[inline(always)]
pub fn mask_from_bits<S: Simd>(simd: S, bitmask: u16) -> Mask<S> {
    Mask::from_bitmask(simd, bitmask.into())
}

/// Converts a mask to the bitmask whose bit `i` is lane `i`.
#[inline(always)]
pub fn mask_to_bits<S: Simd>(lane_mask: Mask<S>) -> u16 {
    lane_mask.to_bitmask() as u16
}

/// Iterates over the indices of the set bits of `bitmask`, in ascending order.
#[inline(always)]
pub fn iter_set_bits(bitmask: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut remaining: u64 = bitmask.into();
    std::iter::from_fn(move || {
        let index = (remaining != 0).then(|| remaining.trailing_zeros() as usize);
        remaining &= remaining.wrapping_sub(1);
        index
    })
}

/// The bitmask with the `count` least significant bits set. `count` must be at most 32.
pub fn low_bit_mask(count: usize) -> u32 {
    ((1_u64 << count) - 1) as u32
}

/// Float operations that, unlike `min` and `max`, give the same result on every CPU for NaN and ±0.
pub trait FloatsExt<S: Simd>: Sized {
    /// `if self > other { self } else { other }`, so NaN in `self` gives `other`.
    fn max_deterministic(self, other: impl SimdInto<Floats<S>, S>) -> Self;
    /// `if self < other { self } else { other }`, so NaN in `self` gives `other`.
    fn min_deterministic(self, other: impl SimdInto<Floats<S>, S>) -> Self;
    /// Clamps to `[min, max]`. NaN becomes `min`.
    fn clamp_deterministic(self, min: f32, max: f32) -> Self;
    /// Truncates toward zero. The result is deterministic only within the range of `i32`, so clamp first.
    fn to_ints(self) -> Ints<S>;
}

impl<S: Simd> FloatsExt<S> for Floats<S> {
    #[inline(always)]
    fn max_deterministic(self, other: impl SimdInto<Self, S>) -> Self {
        let other = other.simd_into(self.simd);
        // `maxps` is defined as this compare and select, and is faster than the two instructions.
        if is_x86_vector(self.simd) { self.max(other) } else { self.simd_gt(other).select(self, other) }
    }

    #[inline(always)]
    fn min_deterministic(self, other: impl SimdInto<Self, S>) -> Self {
        let other = other.simd_into(self.simd);
        if is_x86_vector(self.simd) { self.min(other) } else { self.simd_lt(other).select(self, other) }
    }

    #[inline(always)]
    fn clamp_deterministic(self, min: f32, max: f32) -> Self {
        self.max_deterministic(min).min_deterministic(max)
    }

    #[inline(always)]
    fn to_ints(self) -> Ints<S> {
        self.to_int()
    }
}

#[inline(always)]
fn is_x86_vector<S: Simd>(simd: S) -> bool {
    cfg!(target_arch = "x86_64") && !simd.level().is_fallback()
}

/// Converts each lane to the nearest `f32`.
#[inline(always)]
pub fn to_floats<S: Simd>(values: Ints<S>) -> Floats<S> {
    values.to_float()
}
