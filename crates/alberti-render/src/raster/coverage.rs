//! The covered samples of a block.

use alberti_core::simd::LANES;

/// For each sample, a bit mask of a block's pixels. One integer holds all four, so that it stays in a register.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Coverage(pub u64);

impl Coverage {
    pub const EMPTY: Self = Self(0);

    /// Returns the coverage of every pixel's first `sample_count` samples.
    #[inline(always)]
    pub const fn full(sample_count: usize) -> Self {
        Self(u64::MAX >> (u64::BITS as usize - LANES * sample_count))
    }

    /// Returns the pixels in which `sample` is covered.
    #[inline(always)]
    pub fn get(self, sample: usize) -> u16 {
        (self.0 >> (LANES * sample)) as u16
    }

    /// Covers `sample` in the pixels of `pixel_mask`.
    #[inline(always)]
    pub fn insert(&mut self, sample: usize, pixel_mask: u16) {
        self.0 |= u64::from(pixel_mask) << (LANES * sample);
    }

    /// Uncovers `sample` in the pixels of `pixel_mask`.
    #[inline(always)]
    pub fn remove(&mut self, sample: usize, pixel_mask: u16) {
        self.0 &= !(u64::from(pixel_mask) << (LANES * sample));
    }

    /// Returns the pixels in which any sample is covered.
    #[inline(always)]
    pub fn pixel_mask(self) -> u16 {
        let halves = self.0 | self.0 >> (2 * LANES);
        (halves | halves >> LANES) as u16
    }

    /// Returns the covered samples of the pixels in `pixel_mask`.
    #[inline(always)]
    pub fn select_pixels(self, pixel_mask: u16) -> Self {
        Self(self.0 & (u64::from(pixel_mask) * 0x0001_0001_0001_0001))
    }
}
