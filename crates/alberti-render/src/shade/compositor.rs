//! Front-to-back compositing of shaded blocks into the color buffer of a tile.
//!
//! A surface with color `c` and opacity `α` updates each covered sample by `color += T·α·c` and `T −= T·α`, where the
//! transmittance `T` starts at 1.

use std::hint::select_unpredictable;

use super::batch::{ALPHA, BACKGROUND_WEIGHT, Batch, ColorEncoding, DISPLAY, RADIANCE, RADIANCE_WEIGHT, Span};
use super::layer_tile::LayerTile;
use super::tonemap::ToneMapper;
use crate::raster::Coverage;
use crate::tiling::{BLOCK_COUNT, MAX_SAMPLES};
use alberti_core::simd::*;

/// Transmittance at or below which a sample counts as opaque: what is behind it cannot change an 8-bit sRGB value by a
/// full step, even near black.
const OPAQUE_TRANSMITTANCE: f32 = 1.0 / 4096.0;

/// Which buffers of a block are valid. They are never cleared: until written, they read as constants.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum BlockState {
    /// The color is black and the transmittance is 1.
    Empty,
    /// The color is valid, and opaque surfaces cover every sample.
    Covered,
    /// The color is valid and the transmittance is 1.
    ColorOnly,
    /// The color and the transmittance are valid.
    Translucent,
    /// Both are valid, and no sample's transmittance exceeds [`OPAQUE_TRANSMITTANCE`].
    Opaque,
}

static BLACK: [SimdArray<f32>; 3] = [SimdArray([0.0; LANES]); 3];
static FULL_TRANSMITTANCE: SimdArray<f32> = SimdArray([1.0; LANES]);

impl BlockState {
    #[inline(always)]
    pub fn color<S: Simd>(self, simd: S, stored: &[SimdArray<f32>; 3]) -> Vec3s<S> {
        Vec3s::load(simd, select_unpredictable(self == Self::Empty, &BLACK, stored))
    }

    #[inline(always)]
    pub fn transmittance<S: Simd>(self, simd: S, stored: &SimdArray<f32>) -> Floats<S> {
        select_unpredictable(self < Self::Translucent, &FULL_TRANSMITTANCE, stored).load(simd)
    }
}

/// The buffers of a [`ColorTile`](super::ColorTile) that compositing writes.
pub struct TileBuffers<'a> {
    pub colors: &'a mut [[SimdArray<f32>; 3]; BLOCK_COUNT],
    pub transmittance: &'a mut [[SimdArray<f32>; BLOCK_COUNT]; MAX_SAMPLES],
    pub states: &'a mut [BlockState; BLOCK_COUNT],
    pub layers: &'a mut LayerTile,
    pub tone_mapper: ToneMapper,
}

/// Composites surfaces that are opaque or `BLENDED`, and whose colors are display colors or, if `HAS_RADIANCE`, radiance.
pub struct Compositor<'a, const SAMPLES: usize, const BLENDED: bool, const HAS_RADIANCE: bool>(pub TileBuffers<'a>);

/// Shaded blocks. It is a trait because each kind of [`Compositor`] is compiled into the loop over them.
pub trait BlockSource<S: Simd> {
    fn draw<const SAMPLES: usize, const BLENDED: bool, const HAS_RADIANCE: bool>(
        &self,
        simd: S,
        compositor: Compositor<SAMPLES, BLENDED, HAS_RADIANCE>,
    );
}

impl<const SAMPLES: usize, const BLENDED: bool, const HAS_RADIANCE: bool>
    Compositor<'_, SAMPLES, BLENDED, HAS_RADIANCE>
{
    /// Composites the covered samples of `span`. `alpha` is ignored unless `BLENDED`.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, span: &Span, color: Vec3s<S>, alpha: Floats<S>) {
        let block = span.triangle_block.block_index();
        let state = self.0.states[block];
        if !BLENDED && !HAS_RADIANCE && state == BlockState::Empty && span.coverage == Coverage::full(SAMPLES) {
            self.0.states[block] = BlockState::Covered;
            return color.store(&mut self.0.colors[block]);
        }
        let weight = self.absorb(span, alpha);
        if HAS_RADIANCE {
            self.add_radiance(block, state, color * weight, weight);
        } else {
            (state.color(alpha.simd, &self.0.colors[block]) + color * weight).store(&mut self.0.colors[block]);
        }
    }

    /// Like [`Compositor::add`], for a span of a `batch` with the mixed encoding.
    #[inline(always)]
    fn add_mixed<S: Simd>(&mut self, batch: &Batch, span: &Span, alpha: Floats<S>) {
        let (simd, block) = (alpha.simd, span.triangle_block.block_index());
        let (state, weight) = (self.0.states[block], self.absorb(span, alpha));
        let [radiance_weight, background_weight] = batch.get_channels(simd, span, [RADIANCE_WEIGHT, BACKGROUND_WEIGHT]);
        let (color, sum) = (&mut self.0.colors[block], &mut self.0.layers.get_or_insert(block).background_weight);
        sum.store(sum.load(simd) + background_weight * weight);
        (state.color(simd, color) + batch.get_color(simd, span, DISPLAY) * weight).store(color);
        let radiance = batch.get_color(simd, span, RADIANCE) * weight;
        self.add_radiance(block, BlockState::ColorOnly, radiance, weight * radiance_weight);
    }

    /// Updates the transmittance and the state of the block of `span`. Returns the surface's weight in each pixel.
    #[inline(always)]
    fn absorb<S: Simd>(&mut self, span: &Span, alpha: Floats<S>) -> Floats<S> {
        let (simd, block) = (alpha.simd, span.triangle_block.block_index());
        let (state, zero) = (self.0.states[block], splat_f32(simd, 0.0));
        let (mut weight, mut max_transmittance) = (zero, zero);
        for (sample, transmittance) in self.0.transmittance[..SAMPLES].iter_mut().enumerate() {
            let transmittance = &mut transmittance[block];
            let previous = state.transmittance(simd, transmittance);
            let mut absorbed = if BLENDED { previous * alpha } else { previous };
            if SAMPLES > 1 || span.coverage != Coverage::full(1) {
                absorbed = mask_from_bits(simd, span.coverage.get(sample)).select(absorbed, zero);
            }
            weight = if sample == 0 { absorbed } else { weight + absorbed };
            if BLENDED {
                transmittance.store(previous - absorbed);
                max_transmittance = if sample == 0 {
                    previous - absorbed
                } else {
                    max_transmittance.max_deterministic(previous - absorbed)
                };
            }
        }
        self.0.states[block] = match BLENDED {
            true if max_transmittance.simd_gt(OPAQUE_TRANSMITTANCE).any_true() => BlockState::Translucent,
            true => BlockState::Opaque,
            false if state == BlockState::Empty => BlockState::ColorOnly,
            false => state,
        };
        weight * (SAMPLES as f32).recip()
    }

    /// Adds `radiance`, which is premultiplied by `weight`, to a block whose color is valid unless `state` is empty.
    #[inline(always)]
    fn add_radiance<S: Simd>(&mut self, block: usize, state: BlockState, radiance: Vec3s<S>, weight: Floats<S>) {
        let (layer, color) = (self.0.layers.get_or_insert(block), &mut self.0.colors[block]);
        if !BLENDED {
            (state.color(weight.simd, color) + layer.add_opaque(self.0.tone_mapper, radiance, weight)).store(color);
            return;
        }
        if state == BlockState::Empty {
            *color = BLACK;
        }
        layer.add_blended(radiance, weight);
    }
}

/// The spans of a shaded batch, except for the uniform blocks in the bit mask `excluded_packets`.
pub struct BatchSpans<'a> {
    pub batch: &'a Batch,
    pub excluded_packets: u32,
}

impl<S: Simd> BlockSource<S> for BatchSpans<'_> {
    #[inline(never)]
    fn draw<const SAMPLES: usize, const BLENDED: bool, const HAS_RADIANCE: bool>(
        &self,
        simd: S,
        mut compositor: Compositor<SAMPLES, BLENDED, HAS_RADIANCE>,
    ) {
        let (batch, excluded_packets) = (self.batch, self.excluded_packets);
        kernel!(simd, {
            for span in batch.spans().iter().filter(|span| span.packet_bit() & excluded_packets == 0) {
                let alpha = if BLENDED { batch.get_channels(simd, span, [ALPHA])[0] } else { splat_f32(simd, 1.0) };
                match HAS_RADIANCE {
                    true if batch.encoding == ColorEncoding::Mixed => compositor.add_mixed(batch, span, alpha),
                    true => compositor.add(span, batch.get_color(simd, span, RADIANCE), alpha),
                    false => compositor.add(span, batch.get_color(simd, span, DISPLAY), alpha),
                }
            }
        });
    }
}
