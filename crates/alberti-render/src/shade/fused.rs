//! The short path of shading, for blocks whose only term that varies per pixel is the base color. One loop filters its
//! texture, applies the light of the lattice, and composites the result.

use super::Shader;
use super::batch::{Batch, ColorEncoding};
use super::color_tile::ColorTile;
use super::compositor::{BlockSource, Compositor};
use super::lattice_lighting::LatticeLighting;
use super::linear_light::RunLight;
use super::material::Texels;
use super::sampler::TexelFilter;
use super::shading_state::{BASE_COLOR, ShadingState};
use super::tonemap::{ToneMapper, clamp_radiance};
use crate::varyings::{MAX_PACKETS, Varyings};
use alberti_asset::AlphaMode;
use alberti_core::simd::*;

/// The inputs of the blocks of a batch that take the short path.
struct FusedBlocks<'a, S: Simd> {
    batch: &'a Batch,
    packet_mask: u32,
    /// The base color's texture, and a bit mask of the packets that still have to fetch it.
    texture: Option<(TexelFilter<'a, S>, u32)>,
    /// The base color of the other packets.
    base_color: &'a Texels,
    /// The vertex colors that multiply the fetched texels.
    vertex_colors: Option<&'a [Varyings; MAX_PACKETS]>,
    lighting: &'a LatticeLighting,
    /// The ambient light, times the exposure.
    ambient: f32,
    tone_mapper: ToneMapper,
}

impl Shader {
    /// Returns a bit mask of the packets of the batch that can take the short path. `per_pixel_mask` has those that need
    /// some light or effect at every pixel.
    pub(super) fn find_fused_packets(&self, state: &ShadingState, per_pixel_mask: u32) -> u32 {
        let packet_mask = if state.allows_fusion { self.lattices.packet_mask & !per_pixel_mask } else { 0 };
        let is_mixed = packet_mask != 0 && packet_mask != low_bit_mask(self.batch.packet_count());
        if is_mixed && state.alpha_mode == AlphaMode::Blend {
            self.batch.find_independent_packets(packet_mask)
        } else {
            packet_mask
        }
    }

    /// Shades and composites the packets in `packet_mask`, after the sampler has deferred them.
    pub(super) fn draw_fused<S: Simd>(
        &self,
        simd: S,
        state: &ShadingState,
        packet_mask: u32,
        color_tile: &mut ColorTile,
    ) {
        let (is_blended, settings) =
            (state.alpha_mode == AlphaMode::Blend, state.effective_lighting().map(|lighting| lighting.settings));
        // An unlit surface shows its base color under an ambient light of 1.
        let tone_mapper = settings.map_or(ToneMapper::IDENTITY, ToneMapper::new);
        let blocks = FusedBlocks {
            batch: &self.batch,
            packet_mask,
            texture: state.maps[BASE_COLOR].map(|(map, _)| {
                (self.sampler.bind(simd, &map.texture, state.material.base_color), !self.sampler.anisotropic_mask())
            }),
            base_color: &self.texels[BASE_COLOR],
            vertex_colors: state.interpolation.attributes.vertex_color.then_some(&self.varyings),
            lighting: &self.lattice_lighting,
            ambient: settings.map_or(1.0, |settings| settings.ambient * settings.exposure),
            tone_mapper,
        };
        let keeps_radiance = settings.is_some() && (is_blended || color_tile.needs_radiance());
        let encoding = if keeps_radiance { ColorEncoding::Radiance } else { ColorEncoding::Display };
        color_tile.draw(simd, &blocks, encoding, is_blended);
    }
}

impl<S: Simd> BlockSource<S> for FusedBlocks<'_, S> {
    #[inline(never)]
    fn draw<const SAMPLES: usize, const BLENDED: bool, const HAS_RADIANCE: bool>(
        &self,
        simd: S,
        mut compositor: Compositor<SAMPLES, BLENDED, HAS_RADIANCE>,
    ) {
        let Self { batch, packet_mask, texture, base_color, vertex_colors, lighting, ambient, tone_mapper } = *self;
        kernel!(simd, {
            let mut light = RunLight::default();
            if let Some((filter, _)) = &texture {
                filter.start_prefetching::<2, true>(packet_mask);
            }
            for (run_index, run) in
                batch.runs().iter().enumerate().filter(|(_, run)| run.packet_mask & packet_mask != 0)
            {
                light.reset(simd, ambient);
                lighting.direct.add_to(simd, run_index, tone_mapper.exposure, &mut light);
                lighting.indirect.add_to(simd, run_index, tone_mapper.exposure, &mut light);
                for packet in iter_set_bits(run.packet_mask & packet_mask).map(|packet| packet % MAX_PACKETS) {
                    let rgba @ [.., alpha] = match &texture {
                        Some((filter, deferred_mask)) if deferred_mask >> packet & 1 != 0 => {
                            let mut rgba = filter.fetch::<2, true>(packet);
                            if let Some(varyings) = vertex_colors {
                                for (values, factors) in rgba.iter_mut().zip(&varyings[packet].vertex_color) {
                                    *values *= factors.load(simd);
                                }
                            }
                            rgba
                        }
                        _ => {
                            let [red, green, blue, alpha] = &base_color[packet];
                            [red.load(simd), green.load(simd), blue.load(simd), alpha.load(simd)]
                        }
                    };
                    let block = batch.uniform_blocks()[packet];
                    let radiance = light.reflect(block.lane(), Vec3s::from_float4(rgba));
                    let color =
                        if HAS_RADIANCE { clamp_radiance(radiance) } else { tone_mapper.apply_tonemap(radiance) };
                    compositor.add(batch.get_span(block), color, alpha.clamp_deterministic(0.0, 1.0));
                }
            }
        });
    }
}
