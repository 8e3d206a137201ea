//! The light of a tile that is not yet tone-mapped, so that lit surfaces blend in linear light.
//!
//! Unlit surfaces, fog and the background are display colors, which no tone mapper changes. Where lit surfaces blend, a
//! pixel also sums their radiance `R` and their weight `w`, and its color is `display + w · tonemap(R / w)`. Elsewhere
//! each surface is tone-mapped before the samples are averaged, which keeps bright edges smooth.

use super::tonemap::ToneMapper;
use crate::tiling::BLOCK_COUNT;
use alberti_core::simd::*;

/// The sums of one block.
#[derive(Clone, Copy, Default)]
pub struct LayerBlock {
    radiance: [SimdArray<f32>; 3],
    weight: SimdArray<f32>,
    /// The fraction of the background that shows through transmissive surfaces.
    pub background_weight: SimdArray<f32>,
    /// What tone mapping has removed. Adding it to the display color gives the linear color.
    pub excess: [SimdArray<f32>; 3],
}

/// The blocks of a tile in which a surface has kept its radiance.
#[derive(Default)]
pub struct LayerTile {
    blocks: Vec<LayerBlock>,
    /// A bit for each valid block.
    used: [u16; BLOCK_COUNT / LANES],
}

impl LayerTile {
    pub fn clear(&mut self) {
        self.used.fill(0);
    }

    pub fn is_empty(&self) -> bool {
        self.used == [0; _]
    }

    /// Allocates the blocks, before the first call of [`LayerTile::get_or_insert`].
    pub fn allocate(&mut self) {
        self.blocks.resize(BLOCK_COUNT, LayerBlock::default());
    }

    #[inline(always)]
    pub fn get(&self, block: usize) -> Option<&LayerBlock> {
        if self.used[block % BLOCK_COUNT / LANES] >> (block % LANES) & 1 != 0 { self.blocks.get(block) } else { None }
    }

    #[inline(always)]
    pub fn get_or_insert(&mut self, block: usize) -> &mut LayerBlock {
        if self.get(block).is_none() {
            self.used[block / LANES] |= 1 << (block % LANES);
            self.blocks[block].clear();
        }
        &mut self.blocks[block]
    }

    /// Tone-maps the summed radiance, and adds it to the display `colors`.
    #[inline(never)]
    pub fn resolve<S: Simd>(
        &mut self,
        simd: S,
        tone_mapper: ToneMapper,
        colors: &mut [[SimdArray<f32>; 3]; BLOCK_COUNT],
    ) {
        let (used, blocks) = (&self.used, &mut self.blocks[..]);
        kernel!(simd, {
            for (cell, &bits) in used.iter().enumerate() {
                for lane in iter_set_bits(bits) {
                    let (block, color) = (&mut blocks[cell * LANES + lane], &mut colors[cell * LANES + lane]);
                    let (radiance, weight) = (Vec3s::load(simd, &block.radiance), block.weight.load(simd));
                    let sum = Vec3s::load(simd, color) + block.map_radiance(tone_mapper, radiance, weight);
                    sum.clamp_deterministic(0.0, 1.0).store(color);
                }
            }
        });
    }
}

impl LayerBlock {
    /// Out of line, because otherwise the compiler prepares the zeros before it knows that they are needed.
    #[inline(never)]
    fn clear(&mut self) {
        *self = Self::default();
    }

    /// Adds a blended surface's `radiance`, which is premultiplied by its `weight`.
    #[inline(always)]
    pub fn add_blended<S: Simd>(&mut self, radiance: Vec3s<S>, weight: Floats<S>) {
        (Vec3s::load(weight.simd, &self.radiance) + radiance).store(&mut self.radiance);
        self.weight.store(self.weight.load(weight.simd) + weight);
    }

    /// Adds an opaque surface to the pixels that have a blended one. Returns its display color in the others.
    #[inline(always)]
    pub fn add_opaque<S: Simd>(&mut self, tone_mapper: ToneMapper, radiance: Vec3s<S>, weight: Floats<S>) -> Vec3s<S> {
        let (zero, one) = (splat_f32(weight.simd, 0.0), splat_f32(weight.simd, 1.0));
        let is_layered = self.weight.load(weight.simd).simd_gt(0.0);
        let (layered, direct) = (is_layered.select(one, zero), is_layered.select(zero, one));
        self.add_blended(radiance * layered, weight * layered);
        if is_layered.all_true() {
            return Vec3s::from_scalar(zero);
        }
        self.map_radiance(tone_mapper, radiance * direct, weight * direct)
    }

    /// Tone-maps premultiplied `radiance`, and records the excess.
    #[inline(always)]
    fn map_radiance<S: Simd>(&mut self, tone_mapper: ToneMapper, radiance: Vec3s<S>, weight: Floats<S>) -> Vec3s<S> {
        let weight_recip = splat_f32(weight.simd, 1.0) / weight.max_deterministic(1e-9);
        let color = tone_mapper.apply_tonemap(radiance * weight_recip) * weight;
        (Vec3s::load(weight.simd, &self.excess) + radiance - color).store(&mut self.excess);
        color
    }
}
