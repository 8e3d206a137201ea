//! Stream compaction: appending the selected lanes of vectors to arrays.

use alberti_core::simd::*;

const HALF_LANES: usize = LANES / 2;

/// For each bit mask of eight lanes, the indices of its set bits in four bits each, from the lowest.
static PACKED_LANE_INDICES: [i32; 256] = {
    let (mut table, mut bits) = ([0; 256], 1_usize);
    while bits < table.len() {
        table[bits] = table[bits & (bits - 1)] << 4 | bits.trailing_zeros() as i32;
        bits += 1;
    }
    table
};
const PACKED_INDEX_SHIFTS: SimdArray<i32> = SimdArray([0, 4, 8, 12, 16, 20, 24, 28, 0, 4, 8, 12, 16, 20, 24, 28]);

/// A selection of lanes, prepared for compacting any number of vectors.
///
/// Without a 16-lane compress instruction, two overlapping stores of eight lanes are faster than merging the halves.
#[derive(Clone, Copy)]
pub struct Compaction<S: Simd> {
    selected: u16,
    /// For each half, its selected lanes in order, in the low three bits.
    source_lanes: Ints<S>,
    /// The number of selected lanes.
    pub count: usize,
}

impl<S: Simd> Compaction<S> {
    /// Prepares to compact the lanes in the bit mask `selected`.
    #[inline(always)]
    pub fn new(simd: S, selected: u16) -> Self {
        let [low, high] = selected.to_le_bytes().map(|bits| PACKED_LANE_INDICES[usize::from(bits)]);
        let packed = splat_i32(simd, low).split().0.combine(splat_i32(simd, high).split().0);
        Self { selected, source_lanes: packed >> PACKED_INDEX_SHIFTS.load(simd), count: selected.count_ones() as usize }
    }

    /// Stores the selected lanes of `values` contiguously from `output[offset]`. It may overwrite all 16 elements from
    /// `offset`, which must be in bounds.
    #[inline(always)]
    pub fn store(&self, output: &mut [i32], offset: usize, values: Ints<S>) {
        let simd = values.simd;
        #[cfg(target_arch = "x86_64")]
        if let (Some(token), None) = (simd.level().as_avx2(), simd.level().as_avx512()) {
            let (values, lanes) = (values.split(), self.source_lanes.split());
            let low = fearless_simd::i32x8::simd_from(simd, permute(token, values.0.into(), lanes.0.into()));
            let high = fearless_simd::i32x8::simd_from(simd, permute(token, values.1.into(), lanes.1.into()));
            return self.store_halves(output, offset, low.combine(high));
        }
        values.compress(mask_from_bits(simd, self.selected)).store_slice(&mut output[offset..][..LANES]);
    }

    /// Like [`Compaction::store`], for the values `first`, `first + 1` and so on. It needs no permutation.
    #[inline(always)]
    pub fn store_sequence(&self, output: &mut [i32], offset: usize, first: i32) {
        let half_starts = LANE_INDICES.load(self.source_lanes.simd) & HALF_LANES as i32;
        self.store_halves(output, offset, (self.source_lanes & (HALF_LANES as i32 - 1)) + (half_starts + first));
    }

    #[inline(always)]
    fn store_halves(&self, output: &mut [i32], offset: usize, halves: Ints<S>) {
        let (output, (low, high)) = (&mut output[offset..][..LANES], halves.split());
        low.store_slice(&mut output[..HALF_LANES]);
        high.store_slice(&mut output[(self.selected as u8).count_ones() as usize..][..HALF_LANES]);
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn permute(
        _token: Avx2,
        values: std::arch::x86_64::__m256i,
        lanes: std::arch::x86_64::__m256i,
    ) -> std::arch::x86_64::__m256i {
        std::arch::x86_64::_mm256_permutevar8x32_epi32(values, lanes)
    }
);

/// Returns a bit mask of the lanes that are not negative. Combining conditions by the OR of their sign bits before this
/// call gives shorter code than combining masks.
#[inline(always)]
pub fn find_nonnegative<S: Simd>(values: Ints<S>) -> u16 {
    !mask_to_bits(values.simd_lt(0))
}
