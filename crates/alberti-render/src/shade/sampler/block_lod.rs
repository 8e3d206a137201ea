//! Sampling of blocks with one level of detail and one set of taps for all 16 pixels, which come from their lattice.
//! GPUs share these among four pixels.

use super::coordinates::{LodSelector, get_transform, load_transformed, transform_point, wrap_coordinate};
use super::{SamplerSettings, SamplerState, TexturePackets, WEIGHT_ONE};
use crate::varyings::{MAX_PACKETS, load_pair};
use alberti_asset::TextureBinding;
use alberti_core::simd::*;

/// The level of detail and the taps of each block of each run.
#[derive(Default)]
pub struct BlockLods {
    /// In units of `1 / WEIGHT_ONE`.
    lod: [SimdArray<i32>; MAX_PACKETS],
    step: [[SimdArray<f32>; MAX_PACKETS]; 2],
    last_index: [SimdArray<f32>; MAX_PACKETS],
    /// For each run, a bit mask of the blocks in which the texture is minified.
    minified: [u16; MAX_PACKETS],
}

impl SamplerState {
    /// Selects the level of detail of the blocks that have a lattice.
    #[inline(never)]
    pub(super) fn select_block_lods<S: Simd>(
        &mut self,
        simd: S,
        (map, uv_set): (&TextureBinding, usize),
        packets: TexturePackets,
    ) {
        let (selector, transform, lods) =
            (LodSelector::new(map, self.max_anisotropy), get_transform(map), &mut *self.block_lods);
        let (lattices, runs, blocks) = (packets.lattices, packets.batch.runs(), packets.batch.uniform_blocks());
        let (min_lod, anisotropic_mask) = kernel!(simd, {
            let (mut min_lod, mut anisotropic_mask) = (splat_i32(simd, i32::MAX), 0);
            for run_index in iter_set_bits(lattices.run_mask).map(|index| index % MAX_PACKETS) {
                let [_, dx, dy] = load_transformed(simd, &lattices.varyings[run_index].uvs[uv_set % 3], transform);
                let (selection, run) = (selector.select(dx, dy), &runs[run_index]);
                lods.lod[run_index].store(selection.lod);
                lods.minified[run_index] = selection.minified;
                min_lod = mask_from_bits(simd, run.block_mask).select(min_lod.min(selection.lod), min_lod);
                if let Some((step, last_index)) = selection.taps {
                    lods.step[0][run_index].store(step[0]);
                    lods.step[1][run_index].store(step[1]);
                    lods.last_index[run_index].store(last_index);
                    anisotropic_mask |= run.find_packets(mask_to_bits(last_index.simd_gt(0.0)), blocks);
                }
            }
            (min_lod.reduce_min(), anisotropic_mask)
        });
        self.finest_level = self.finest_level.min((min_lod / WEIGHT_ONE) as u32);
        self.anisotropic_mask |= anisotropic_mask;
    }

    /// Computes the footprints of the tap at `tap_index` for the blocks in `packet_mask`. Returns a mask of those that
    /// have another tap.
    pub(super) fn compute_block_footprints<S: Simd>(
        &mut self,
        simd: S,
        map: (&TextureBinding, usize),
        packets: TexturePackets,
        tap_index: u32,
        packet_mask: u32,
    ) -> u32 {
        match get_transform(map.0).is_none() && SamplerSettings::new(map.0).unless_default().is_none() {
            true => self.compute_tap_footprints::<S, true>(simd, map, packets, tap_index, packet_mask),
            false => self.compute_tap_footprints::<S, false>(simd, map, packets, tap_index, packet_mask),
        }
    }

    /// `IS_DEFAULT` tells that the map has no transform, and has [`SamplerSettings::LINEAR_REPEAT`].
    #[inline(never)]
    fn compute_tap_footprints<S: Simd, const IS_DEFAULT: bool>(
        &mut self,
        simd: S,
        (map, uv_set): (&TextureBinding, usize),
        TexturePackets { batch, varyings, .. }: TexturePackets,
        tap_index: u32,
        packet_mask: u32,
    ) -> u32 {
        let (transform, wrap, settings) = (get_transform(map), map.wrap, SamplerSettings::new(map).unless_default());
        let (lods, levels, anisotropic_mask) = (&*self.block_lods, &self.levels, self.anisotropic_mask);
        let (blocks, footprints, taps) = (batch.uniform_blocks(), &mut self.footprints, &mut *self.taps);
        let (tap_weight, tap_index) = (1.0 / (tap_index + 1) as f32, tap_index as f32);
        let (two_level_mask, next_mask) = kernel!(simd, {
            let (transform, wrap, settings) = if IS_DEFAULT {
                (None, SamplerSettings::LINEAR_REPEAT.wrap, None)
            } else {
                (transform, wrap, settings)
            };
            let (mut two_level_mask, mut next_mask) = (0, 0);
            for packet in iter_set_bits(packet_mask).map(|packet| packet % MAX_PACKETS) {
                let (block, mut uv) = (blocks[packet], load_pair(simd, &varyings[packet].uvs[uv_set % 2].value));
                if let Some(transform) = transform {
                    uv = transform_point(transform, uv);
                }
                if anisotropic_mask >> packet & 1 != 0 {
                    let last_index = block.get(&lods.last_index);
                    let offset = tap_index - 0.5 * last_index;
                    uv = [uv[0] + block.get(&lods.step[0]) * offset, uv[1] + block.get(&lods.step[1]) * offset];
                    taps[packet].weight.store(splat_f32(simd, tap_weight));
                    next_mask |= u32::from(last_index > tap_index) << packet;
                }
                let (lod, [fine, coarse]) = (block.get(&lods.lod), &mut footprints[packet]);
                let (level, coarse_weight) = (lod >> WEIGHT_ONE.ilog2(), lod & (WEIGHT_ONE - 1));
                let is_minified = lods.minified[block.run_index()] >> block.lane() & 1;
                let (uv, filter) = (
                    [wrap_coordinate(uv[0], wrap[0]), wrap_coordinate(uv[1], wrap[1])],
                    (settings, is_minified * u16::MAX),
                );
                levels.compute_uniform_footprint(uv, [level, WEIGHT_ONE - coarse_weight], filter, fine);
                if coarse_weight != 0 {
                    levels.compute_uniform_footprint(uv, [level + 1, coarse_weight], filter, coarse);
                    two_level_mask |= 1 << packet;
                }
            }
            (two_level_mask, next_mask)
        });
        self.two_level_mask |= two_level_mask;
        next_mask
    }
}
