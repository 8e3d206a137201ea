//! Trilinear filtering with fixed-point weights. Williams, "Pyramidal Parametrics", 1983.

use fearless_simd::{u8x16, u8x64};

use super::footprint::Footprint;
use super::{SamplerState, WEIGHT_ONE};
use crate::shade::material::Texels;
use crate::unroll::unroll;
use crate::varyings::MAX_PACKETS;
use alberti_asset::Texture;
use alberti_core::math::Vec4;
use alberti_core::simd::*;

/// Levels larger than this many bytes are unlikely to be in a core's private cache, so their texels are prefetched.
const PREFETCH_THRESHOLD_BYTES: usize = 300_000;
/// Texels are prefetched this many packets before they are filtered.
const PREFETCH_DISTANCE: usize = 3;

impl SamplerState {
    /// Fetches and filters the texels of the packets in `packet_mask`, and writes RGBA times `factor` to `values`.
    pub fn fetch<S: Simd>(&self, simd: S, texture: &Texture, factor: Vec4, packet_mask: u32, values: &mut Texels) {
        self.fetch_tap(simd, texture, factor, (packet_mask, false), values);
    }

    /// Like [`SamplerState::fetch`]. If `accumulates`, `values` is the mean of the previous taps, and is updated.
    pub(super) fn fetch_tap<S: Simd>(
        &self,
        simd: S,
        texture: &Texture,
        factor: Vec4,
        (packet_mask, accumulates): (u32, bool),
        values: &mut Texels,
    ) {
        for (is_uniform, packet_mask) in
            [(true, packet_mask & self.uniform_mask), (false, packet_mask & !self.uniform_mask)]
        {
            let packets = (packet_mask, accumulates);
            match (texture.bytes_per_channel(), is_uniform) {
                _ if packet_mask == 0 => {}
                (1, true) => self.fetch_channels::<S, 1, true>(simd, texture, factor, packets, values),
                (1, false) => self.fetch_channels::<S, 1, false>(simd, texture, factor, packets, values),
                (_, true) => self.fetch_channels::<S, 2, true>(simd, texture, factor, packets, values),
                (_, false) => self.fetch_channels::<S, 2, false>(simd, texture, factor, packets, values),
            }
        }
    }

    #[inline(never)]
    fn fetch_channels<S: Simd, const BYTES: usize, const UNIFORM: bool>(
        &self,
        simd: S,
        texture: &Texture,
        factor: Vec4,
        (packet_mask, accumulates): (u32, bool),
        values: &mut Texels,
    ) {
        let (taps, filter) = (&*self.taps, self.bind(simd, texture, factor));
        kernel!(simd, {
            filter.start_prefetching::<BYTES, UNIFORM>(packet_mask);
            for packet in iter_set_bits(packet_mask).map(|packet| packet % MAX_PACKETS) {
                let mut tap = filter.fetch::<BYTES, UNIFORM>(packet);
                if accumulates {
                    let weight = taps[packet].weight.load(simd);
                    for (tap, mean) in tap.iter_mut().zip(&values[packet]) {
                        *tap = mean.load(simd) + (*tap - mean.load(simd)) * weight;
                    }
                }
                for channel in 0..4 {
                    values[packet][channel].store(tap[channel]);
                }
            }
        });
    }

    /// Returns the filter of `texture` at the current footprints, whose results are multiplied by `factor`.
    #[inline(always)]
    pub fn bind<'a, S: Simd>(&'a self, simd: S, texture: &'a Texture, factor: Vec4) -> TexelFilter<'a, S> {
        TexelFilter {
            simd,
            footprints: &self.footprints,
            two_level_mask: self.two_level_mask,
            bytes: texture.get_mip_chain(self.finest_level),
            pattern: texture.texel_pair_shuffle(),
            scale: factor / (texture.max_channel_value() * WEIGHT_ONE as f32),
            prefetches: self.levels.count_channels(self.finest_level) * texture.bytes_per_channel()
                > PREFETCH_THRESHOLD_BYTES,
            constant_alpha: (!texture.has_alpha()).then_some(factor.w),
        }
    }
}

/// A texture, and the footprints at which it is filtered.
#[derive(Clone, Copy)]
pub struct TexelFilter<'a, S: Simd> {
    simd: S,
    footprints: &'a [[Footprint; 2]; MAX_PACKETS],
    two_level_mask: u32,
    bytes: &'a [u8],
    /// See [`Texture::texel_pair_shuffle`].
    pattern: [u8; 16],
    scale: Vec4,
    constant_alpha: Option<f32>,
    prefetches: bool,
}

impl<S: Simd> TexelFilter<'_, S> {
    /// Prefetches the texels of the first packets in `packet_mask`. [`TexelFilter::fetch`] prefetches the others.
    #[inline(always)]
    pub fn start_prefetching<const BYTES: usize, const UNIFORM: bool>(&self, packet_mask: u32) {
        let first = packet_mask.trailing_zeros() as usize;
        (first..first + PREFETCH_DISTANCE).for_each(|packet| self.prefetch::<BYTES, UNIFORM>(packet));
    }

    #[inline(always)]
    fn prefetch<const BYTES: usize, const UNIFORM: bool>(&self, packet: usize) {
        if self.prefetches {
            // These pixels touch nearly every cache line of a block.
            let [fine, coarse] = &self.footprints[packet % MAX_PACKETS];
            fine.prefetch::<BYTES, UNIFORM>(self.bytes, &[0, 3, 5, 10], &[6, 9, 12, 15]);
            coarse.prefetch::<BYTES, UNIFORM>(self.bytes, &[3], &[12]);
        }
    }

    /// Returns the RGBA of `packet`. The texture has `BYTES` per channel, and `UNIFORM` tells whether all pixels of the
    /// packet read the same levels.
    #[inline(always)]
    pub fn fetch<const BYTES: usize, const UNIFORM: bool>(&self, packet: usize) -> [Floats<S>; 4] {
        let (simd, scale, [fine, coarse]) = (self.simd, self.scale, &self.footprints[packet % MAX_PACKETS]);
        self.prefetch::<BYTES, UNIFORM>(packet + PREFETCH_DISTANCE);
        let (pattern, mut sums) = (u8x64::block_splat(u8x16::load_array(simd, self.pattern)), [splat_i32(simd, 0); 4]);
        add_footprint::<S, BYTES, UNIFORM>(fine, self.bytes, pattern, &mut sums);
        if self.two_level_mask >> packet & 1 != 0 {
            add_footprint::<S, BYTES, UNIFORM>(coarse, self.bytes, pattern, &mut sums);
        }
        let [red, green, blue, alpha] = transpose_in_blocks(sums);
        let alpha = match self.constant_alpha {
            Some(alpha) => splat_f32(simd, alpha),
            None => to_floats(alpha) * scale.w,
        };
        [to_floats(red) * scale.x, to_floats(green) * scale.y, to_floats(blue) * scale.z, alpha]
    }
}

/// Adds the weighted texels of `footprint` to `sums`, each 128-bit block of which holds the four channels of one pixel.
#[inline(always)]
fn add_footprint<S: Simd, const BYTES: usize, const UNIFORM: bool>(
    Footprint { offsets, weights, row_length }: &Footprint,
    bytes: &[u8],
    pattern: u8x64<S>,
    sums: &mut [Ints<S>; 4],
) {
    let (simd, row_length) = (pattern.simd, if UNIFORM { *row_length as usize * BYTES } else { 0 });
    let both_rows = offsets[0].check_bounds::<BYTES, 2>([bytes, &bytes[row_length..]]);
    let lower_row = offsets[usize::from(!UNIFORM)].check_bounds::<BYTES, 1>([bytes]);
    let weights = [broadcast_in_blocks(weights[0].load(simd)), broadcast_in_blocks(weights[1].load(simd))];
    unroll!(for vector_index in [0, 1, 2, 3] {
        let mut rows = both_rows.load(simd, vector_index);
        if !UNIFORM {
            [rows[1]] = lower_row.load(simd, vector_index);
        }
        for row in 0..2 {
            let texels = shuffle_bytes(rows[row], pattern).bitcast::<Pairs<S>>();
            sums[vector_index] += texels.pairwise_dot_product(weights[row][vector_index].bitcast::<Pairs<S>>());
        }
    });
}
