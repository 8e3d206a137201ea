//! The alpha test, which finds the samples of each pixel that an alpha-tested surface covers.
//!
//! The material's cutoff is divided by the other factors of alpha, so that it applies to the texture alone. Where the
//! texture is minified, its [`AlphaCutoffTable`] adjusts that cutoff to preserve coverage. With MSAA, the pixels near an
//! edge sample the texture again at each sample position.

use super::Shader;
use super::batch::{ALPHA, Batch, Span};
use super::material::Texels;
use super::sampler::SamplerState;
use super::shading_state::{BASE_COLOR, ShadingState};
use crate::tiling::{BLOCK_ORIGINS, LANE_COLUMNS, LANE_ROWS};
use crate::varyings::{MAX_PACKETS, Varyings};
use crate::view_transform::SUBPIXELS_PER_PIXEL;
use alberti_asset::{AlphaCutoffTable, AlphaMode, Texture};
use alberti_core::math::Vec2;
use alberti_core::simd::*;

/// Scales each cutoff, so that an alpha equal to it passes despite the rounding errors of interpolation and filtering.
const CUTOFF_SCALE: f32 = 1.0 - 1.0 / 4096.0;

/// A pixel whose alpha is within this of the texture's least or greatest, and not of the cutoff, contains no edge.
const EDGE_MARGIN: f32 = 0.03;

/// The dither noise is a 16-bit fraction.
const NOISE_ONE: i32 = 1 << 16;
/// The steps of the noise per column, per row and per triangle: Roberts' low-discrepancy R2 sequence, and the golden
/// ratio. The last makes overlapping surfaces independent.
const NOISE_STEPS: [i32; 3] = [49471, 37345, 40503];
/// Masks each input of the noise, so that the sum fits in 31 bits.
const NOISE_INPUT_MASK: i32 = 0x3fff;
/// An arbitrary prime, which separates the noise of instances of one mesh.
const NOISE_TRIANGLES_PER_INSTANCE: u32 = 1021;

/// The alpha test of one packet.
#[derive(Clone, Copy, Default)]
struct PacketTest {
    /// The texture alpha that passes where the noise is zero.
    cutoff: SimdArray<f32>,
    /// The decrease of `cutoff` per unit of `noise`.
    dither: SimdArray<f32>,
    noise: SimdArray<i32>,
    /// The texture alpha at the pixel centers.
    center_alpha: SimdArray<f32>,
    /// Bit mask of the pixels whose samples each need their own alpha.
    edge_pixels: u16,
    /// For each pixel, a bit mask of the samples that have passed.
    sample_masks: SimdArray<i32>,
}

/// The alpha test buffers of one thread.
#[derive(Default)]
pub struct AlphaTestBuffers([PacketTest; MAX_PACKETS]);

impl Shader {
    /// Tests the samples of the batch against `cutoff`, for [`Batch::get_sample_masks`].
    pub fn test_alpha<S: Simd>(&mut self, simd: S, state: &ShadingState, instance_index: u32, cutoff: f32) {
        let (packet_count, offsets) = (self.batch.packet_count(), state.tile.pass.tiling.samples.offsets());
        self.interpolator.interpolate(simd, &state.interpolation, &self.batch, &mut self.varyings);
        let (varyings, tests) = (&self.varyings[..packet_count], &mut self.alpha_test.0[..packet_count]);
        let (texels, is_multisampled, mut edge_mask) = (&mut *self.texels[BASE_COLOR], offsets.len() > 1, 0);
        initialize_tests(simd, state, cutoff, varyings, tests);

        let map = state.maps[BASE_COLOR].filter(|(map, _)| map.texture.alpha_range()[0] < 1.0 && cutoff > 0.0);
        if let Some((binding, uv_set)) = map {
            // Only a linear filter shows that an edge is near.
            self.sampler.sample_centers(simd, (binding, uv_set), varyings, is_multisampled, texels);
            edge_mask = set_center_alpha(simd, &binding.texture, is_multisampled, texels, tests);
            // The AOVs of a blended surface follow the alpha that it is drawn with.
            if state.alpha_mode != AlphaMode::Blend {
                let dithered_mask = adjust_cutoffs(simd, &binding.texture, &self.sampler, tests);
                compute_noise(simd, state, instance_index, &self.batch, dithered_mask, tests);
            }
        }
        for (sample, offset) in offsets.iter().enumerate() {
            if let Some(map) = map.filter(|_| edge_mask != 0) {
                let offset = Vec2::from(offset.map(|subpixels| subpixels as f32 / SUBPIXELS_PER_PIXEL as f32));
                self.sampler.sample_at_offset(simd, map, varyings, offset, edge_mask, texels);
            }
            test_sample(simd, [sample, offsets.len()], texels, tests, &mut self.batch);
        }
    }
}

impl Batch {
    /// After [`Shader::test_alpha`], returns a bit mask of the samples that passed in each pixel of the block of `span`.
    #[inline(always)]
    pub fn get_sample_masks<S: Simd>(&self, simd: S, span: &Span) -> Ints<S> {
        self.get_channels(simd, span, [ALPHA])[0].to_ints()
    }
}

/// Sets up `tests` for an opaque texture, with `cutoff` divided by the material's and the vertices' alpha.
#[inline(never)]
fn initialize_tests<S: Simd>(
    simd: S,
    state: &ShadingState,
    cutoff: f32,
    varyings: &[Varyings],
    tests: &mut [PacketTest],
) {
    let (factor, has_vertex_color) = (state.material.base_color.w, state.interpolation.attributes.vertex_color);
    let cutoff = if cutoff <= 1.0 { cutoff * CUTOFF_SCALE } else { f32::INFINITY };
    kernel!(simd, {
        for (packet_varyings, test) in varyings.iter().zip(tests) {
            let mut factor = splat_f32(simd, factor);
            if has_vertex_color {
                factor *= packet_varyings.vertex_color[3].load(simd);
            }
            test.cutoff.store(splat_f32(simd, cutoff) / factor.max_deterministic(f32::MIN_POSITIVE));
            test.dither.store(splat_f32(simd, 0.0));
            test.center_alpha.store(splat_f32(simd, 1.0));
            test.sample_masks.store(splat_i32(simd, 0));
            test.edge_pixels = 0;
        }
    });
}

/// Copies the alpha of `texels` to `tests`. If `finds_edges`, returns a mask of the packets that may contain an edge.
#[inline(never)]
fn set_center_alpha<S: Simd>(
    simd: S,
    texture: &Texture,
    finds_edges: bool,
    texels: &Texels,
    tests: &mut [PacketTest],
) -> u32 {
    let [min_alpha, max_alpha] = texture.alpha_range();
    kernel!(simd, {
        let mut edge_mask = 0;
        for (packet, (test, [.., alpha])) in tests.iter_mut().zip(texels).enumerate() {
            let alpha = alpha.load(simd);
            test.center_alpha.store(alpha);
            if finds_edges {
                let is_partial = alpha.simd_gt(min_alpha + EDGE_MARGIN) & alpha.simd_lt(max_alpha - EDGE_MARGIN);
                test.edge_pixels =
                    mask_to_bits(is_partial | (alpha - test.cutoff.load(simd)).abs().simd_lt(EDGE_MARGIN));
                edge_mask |= u32::from(test.edge_pixels != 0) << packet;
            }
        }
        edge_mask
    })
}

/// Replaces the cutoffs by those of the mipmap levels that `sampler` read. Returns a mask of the dithered packets.
#[inline(never)]
fn adjust_cutoffs<S: Simd>(simd: S, texture: &Texture, sampler: &SamplerState, tests: &mut [PacketTest]) -> u32 {
    kernel!(simd, {
        let mut dithered_mask = 0;
        for (packet, test) in tests.iter_mut().enumerate() {
            let Some(lod) = sampler.get_minified_lod(simd, packet) else { continue };
            let step = lod * AlphaCutoffTable::STEPS_PER_LEVEL as f32;
            let coarse_weight = step - step.floor();
            let (table, cutoff) = (texture.get_or_build_alpha_cutoffs(), test.cutoff.load(simd));
            let row = (cutoff.clamp_deterministic(0.0, 1.0) * 255.0).ceil().to_ints();
            let mut indices = SimdArray::<i32>::default();
            indices.store(row * table.row_length() as i32 + step.to_ints());
            let [fine, coarse] = gather_float8_with(
                simd,
                #[inline(always)]
                |lane| table.get_entry_pair(load_scalar(&indices.0[lane]) as usize),
            );
            let (fine_cutoff, coarse_cutoff) = (
                cutoff.max_deterministic(fine[0]).min_deterministic(fine[1]),
                cutoff.max_deterministic(coarse[0]).min_deterministic(coarse[1]),
            );
            let (fine_dither, coarse_dither) = (fine_cutoff * fine[2], coarse_cutoff * coarse[2]);
            let dither = fine_dither + (coarse_dither - fine_dither) * coarse_weight;
            let adjusted = fine_cutoff + (coarse_cutoff - fine_cutoff) * coarse_weight;
            // No texel reaches a cutoff above 1, in any level. An opaque one reaches every other cutoff.
            let (is_unreachable, is_opaque) = (cutoff.simd_gt(1.0), test.center_alpha.load(simd).simd_ge(CUTOFF_SCALE));
            let adjusted =
                is_opaque.select(adjusted.min_deterministic(cutoff.max_deterministic(CUTOFF_SCALE)), adjusted);
            test.cutoff.store(is_unreachable.select(splat_f32(simd, f32::INFINITY), adjusted));
            test.dither.store(dither * (1.0 / NOISE_ONE as f32));
            dithered_mask |= u32::from(dither.simd_gt(0.0).any_true()) << packet;
        }
        dithered_mask
    })
}

/// Computes the noise of the packets in `packet_mask` from the frame coordinates and the triangle of each pixel.
#[inline(never)]
fn compute_noise<S: Simd>(
    simd: S,
    state: &ShadingState,
    instance_index: u32,
    batch: &Batch,
    packet_mask: u32,
    tests: &mut [PacketTest],
) {
    let ([tile_left, tile_top], first_id) = (state.tile.origin, state.interpolation.first_id);
    let seed = instance_index.wrapping_mul(NOISE_TRIANGLES_PER_INSTANCE) as i32 & NOISE_INPUT_MASK;
    kernel!(simd, {
        for packet in iter_set_bits(packet_mask) {
            let ([column, row], ids) = match packet.checked_sub(batch.uniform_count()) {
                None => {
                    let block = batch.uniform_blocks()[packet];
                    let run = batch.runs()[block.run_index()];
                    let [left, top] = BLOCK_ORIGINS[usize::from(run.cell) * LANES + block.lane()];
                    ([LANE_COLUMNS.load(simd) + left, LANE_ROWS.load(simd) + top], splat_i32(simd, run.id))
                }
                Some(packet) => (batch.get_per_lane_pixels(simd, packet), batch.get_per_lane_ids(simd, packet)),
            };
            let mut noise = splat_i32(simd, 0);
            for (input, step) in
                [column + tile_left, row + tile_top, ids - first_id + seed].into_iter().zip(NOISE_STEPS)
            {
                noise += (input & NOISE_INPUT_MASK) * step;
            }
            tests[packet].noise.store(noise);
        }
    });
}

/// Tests one sample of each pixel, and writes the sample masks to `batch`. Edge pixels take their alpha from `texels`.
#[inline(never)]
fn test_sample<S: Simd>(
    simd: S,
    [sample, sample_count]: [usize; 2],
    texels: &Texels,
    tests: &mut [PacketTest],
    batch: &mut Batch,
) {
    // The samples of a pixel stratify the noise. The shift keeps the offset within a stratum evenly distributed.
    let (noise_shift, noise_offset) = (sample_count.ilog2(), NOISE_ONE * sample as i32 / sample_count as i32);
    kernel!(simd, {
        for (packet, (test, [.., sample_alpha])) in tests.iter_mut().zip(texels).enumerate() {
            let alpha =
                mask_from_bits(simd, test.edge_pixels).select(sample_alpha.load(simd), test.center_alpha.load(simd));
            let noise = to_floats(((test.noise.load(simd) >> noise_shift) + noise_offset) & (NOISE_ONE - 1));
            let passes = alpha.simd_ge(test.cutoff.load(simd) - test.dither.load(simd) * noise);
            let sample_masks = test.sample_masks.load(simd);
            let sample_masks = passes.select(sample_masks | (1 << sample), sample_masks);
            test.sample_masks.store(sample_masks);
            batch.set_channel(packet, ALPHA, to_floats(sample_masks));
        }
    });
}
