//! Bilinear footprints: the texels that each pixel reads from one mipmap level, and their fixed-point weights.

use fearless_simd::{u8x16, u8x64, u16x32, u32x16};

use super::{SamplerSettings, SamplerState, WEIGHT_ONE};
use crate::varyings::{MAX_PACKETS, Pair, load_pair};
use alberti_asset::{FilterMode, MipLayout, Texture, WrapMode};
use alberti_core::simd::*;

/// Positions in a level have 16 fractional bits.
const POSITION_ONE: f32 = (1 << 16) as f32;

/// The 2×2 texels that each pixel of a packet reads from one mipmap level, and their weights.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    /// For the upper and the lower row, the offset of two adjacent texels, in channels. If all pixels read one level,
    /// the lower row is `row_length` after the upper instead.
    pub offsets: [GatherIndices; 2],
    /// For each row, the weight of the left texel in the low 16 bits and of the right texel in the high 16 bits.
    pub weights: [SimdArray<i32>; 2],
    pub row_length: u32,
}

impl Footprint {
    /// Prefetches the texels of the `upper` and the `lower` row in some lanes, from a mip chain with `BYTES` per channel.
    #[inline(always)]
    pub fn prefetch<const BYTES: usize, const UNIFORM: bool>(&self, bytes: &[u8], upper: &[usize], lower: &[usize]) {
        let (lower_offsets, lower_start) =
            if UNIFORM { (&self.offsets[0], self.row_length as usize) } else { (&self.offsets[1], 0) };
        upper.iter().for_each(|&lane| prefetch(bytes, self.offsets[0].lane(lane) * BYTES));
        lower.iter().for_each(|&lane| prefetch(bytes, (lower_offsets.lane(lane) + lower_start) * BYTES));
    }
}

/// The position in the mip chain of one level per lane.
#[derive(Clone, Copy)]
pub struct LevelLayout<S: Simd> {
    /// The width and height, times [`POSITION_ONE`].
    size: Pair<S>,
    /// The index of the top left texel of the border.
    start: Ints<S>,
    /// The pair of 1 and the length of a row with its border, in texels.
    steps: Ints<S>,
    duplicate_low_half: [u8; 16],
}

impl<S: Simd> LevelLayout<S> {
    #[inline(always)]
    fn new(layout: &MipLayout, level: Ints<S>, duplicate_low_half: [u8; 16]) -> Self {
        let (width, height) = (shift_right(layout.size[0], level).max(1), shift_right(layout.size[1], level).max(1));
        let padding = (-level + layout.last_level as i32) * MipLayout::LEVEL_PADDING as i32;
        Self {
            size: [to_floats(width << 16), to_floats(height << 16)],
            start: shift_right(layout.interior_texels, level + level)
                + shift_right(layout.border_texels, level)
                + padding,
            steps: (width << 16) + (2 << 16 | 1),
            duplicate_low_half,
        }
    }

    /// Writes to `weights` those of the texels around `uv`, which sum to exactly `level_weight`. Returns the index of the
    /// upper left texel. `minified` is a bit mask of the pixels in which the texture is minified.
    #[inline(always)]
    fn compute_footprint(
        &self,
        uv: Pair<S>,
        level_weight: Ints<S>,
        (settings, minified): (Option<SamplerSettings>, u16),
        weights: &mut [SimdArray<i32>; 2],
    ) -> Ints<S> {
        let duplicate = u8x64::block_splat(u8x16::load_array(level_weight.simd, self.duplicate_low_half));
        let (mut positions, mut fractions) = ([level_weight; 2], [level_weight.bitcast::<Pairs<S>>(); 2]);
        for axis in 0..2 {
            // From the center of the border texel.
            let mut position = uv[axis] * self.size[axis] + 0.5 * POSITION_ONE;
            if let Some(settings) = settings {
                position = apply_sampler_settings(position, self.size[axis], settings, axis, minified);
            }
            positions[axis] = position.to_ints();
            fractions[axis] = (shuffle_bytes(positions[axis], duplicate).bitcast::<u16x32<S>>() >> 1).bitcast();
        }
        // Each product is subtracted from its total, so rounding never changes the sum.
        let right = mul_q15(fractions[0], shuffle_bytes(level_weight, duplicate).bitcast());
        let columns = right * splat_pair(level_weight.simd, [-1, 1]) + level_weight.bitcast::<Pairs<S>>();
        let lower = mul_q15(columns, fractions[1]);
        weights[0].store((columns - lower).bitcast());
        weights[1].store(lower.bitcast());
        let texel = (positions[0].bitcast::<u32x16<S>>() >> 16).bitcast::<Ints<S>>() | positions[1] & !0xffff;
        texel.bitcast::<Pairs<S>>().pairwise_dot_product(self.steps.bitcast::<Pairs<S>>()) + self.start
    }
}

/// The layouts of all levels of a texture, with level `i` in lane `i`.
#[derive(Default)]
pub struct LevelTable {
    size: [SimdArray<f32>; 2],
    start: SimdArray<i32>,
    steps: SimdArray<i32>,
    /// In channels: the length of a row, and the greatest offset of a footprint's upper row.
    row_length: SimdArray<i32>,
    max_offset: SimdArray<i32>,
    channel_count: i32,
    /// The byte shuffle that copies the low 16 bits of each lane to its high 16 bits. The compiler would split a constant
    /// one into two instructions.
    duplicate_low_half: [u8; 16],
}

impl LevelTable {
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, simd: S, texture: &Texture) {
        self.duplicate_low_half = [0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9, 12, 13, 12, 13];
        let LevelLayout { size, start, steps, .. } =
            LevelLayout::new(&texture.layout, LANE_INDICES.load(simd), self.duplicate_low_half);
        let (row_length, height, channel_count) =
            (steps >> 16, size[1].to_ints() >> 16, texture.channel_count() as i32);
        self.size[0].store(size[0]);
        self.size[1].store(size[1]);
        self.start.store(start);
        self.steps.store(steps);
        self.row_length.store(row_length * channel_count);
        self.max_offset.store((start + row_length * (height + 1) - 2) * channel_count);
        self.channel_count = channel_count;
    }

    /// Returns the approximate number of channels in `level` and all coarser ones.
    pub fn count_channels(&self, level: u32) -> usize {
        self.max_offset.0[level as usize % LANES] as usize
    }

    /// Sets `footprint` for a packet whose pixels all read `level`.
    #[inline(always)]
    pub fn compute_uniform_footprint<S: Simd>(
        &self,
        uv: Pair<S>,
        [level, weight]: [i32; 2],
        filter: (Option<SamplerSettings>, u16),
        footprint: &mut Footprint,
    ) {
        let (simd, level) = (uv[0].simd, level as usize % LANES);
        let layout = LevelLayout {
            size: [splat_f32(simd, self.size[0].0[level]), splat_f32(simd, self.size[1].0[level])],
            start: splat_i32(simd, self.start.0[level]),
            steps: splat_i32(simd, self.steps.0[level]),
            duplicate_low_half: self.duplicate_low_half,
        };
        let index = layout.compute_footprint(uv, splat_i32(simd, weight), filter, &mut footprint.weights);
        footprint.offsets[0].set(index * self.channel_count, self.max_offset.0[level] as u32);
        footprint.row_length = self.row_length.0[level] as u32;
    }
}

impl SamplerState {
    /// Computes the footprints at the finer (0) or the coarser (1) `LEVEL` of the packets in `packet_mask`, each pixel of
    /// which has a level of its own.
    #[inline(never)]
    pub(super) fn compute_footprints<S: Simd, const LEVEL: usize>(
        &mut self,
        simd: S,
        texture: &Texture,
        settings: SamplerSettings,
        packet_mask: u32,
    ) {
        let (layout, channel_count, settings) = (texture.layout, self.levels.channel_count, settings.unless_default());
        let finest_level = self.finest_level as usize % LANES;
        let max_offset = (self.levels.max_offset.0[finest_level] + self.levels.row_length.0[finest_level]) as u32;
        kernel!(simd, {
            for packet in iter_set_bits(packet_mask) {
                let (coordinates, footprint) =
                    (&self.packet_coordinates[packet % MAX_PACKETS], &mut self.footprints[packet % MAX_PACKETS][LEVEL]);
                // Beyond the last level the weight is zero, so the texels read there have no effect.
                let lod = coordinates.lod.load(simd);
                let (level, coarse_weight) = ((lod >> WEIGHT_ONE.ilog2()) + LEVEL as i32, lod & (WEIGHT_ONE - 1));
                let weight = if LEVEL == 0 { -coarse_weight + WEIGHT_ONE } else { coarse_weight };
                let (layout, filter) = (
                    LevelLayout::new(&layout, level, self.levels.duplicate_low_half),
                    (settings, self.minified[packet % MAX_PACKETS]),
                );
                let upper =
                    layout.compute_footprint(load_pair(simd, &coordinates.uv), weight, filter, &mut footprint.weights);
                footprint.offsets[0].set(upper * channel_count, max_offset);
                footprint.offsets[1].set((upper + (layout.steps >> 16)) * channel_count, max_offset);
            }
        });
    }
}

/// Snaps `position` to a texel center where the filter is nearest-neighbor, and keeps it off the border unless the
/// texture repeats.
#[inline(always)]
fn apply_sampler_settings<S: Simd>(
    mut position: Floats<S>,
    size: Floats<S>,
    settings: SamplerSettings,
    axis: usize,
    minified: u16,
) -> Floats<S> {
    let nearest = |filter: FilterMode| if filter == FilterMode::Nearest { u16::MAX } else { 0 };
    let snapped = minified & nearest(settings.min_filter) | !minified & nearest(settings.mag_filter);
    if snapped != 0 {
        let center = (position * POSITION_ONE.recip() + 0.5).floor() * POSITION_ONE;
        position = mask_from_bits(position.simd, snapped).select(center.min_deterministic(size), position);
    }
    match settings.wrap[axis] {
        WrapMode::Repeat => position,
        WrapMode::Mirror | WrapMode::Clamp => position.max_deterministic(POSITION_ONE).min_deterministic(size),
    }
}

#[inline(always)]
fn shift_right<S: Simd>(value: u32, bit_counts: Ints<S>) -> Ints<S> {
    (u32x16::splat(bit_counts.simd, value) >> bit_counts.bitcast::<u32x16<S>>()).bitcast()
}
