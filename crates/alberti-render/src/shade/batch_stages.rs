//! The sequence of stages that shades one batch.

use super::color_tile::ColorTile;
use super::final_color::{self, LitColorInputs};
use super::sampler::TexturePackets;
use super::shading_state::{BASE_COLOR, EMISSIVE, Lighting, MAP_COUNT, METALLIC_ROUGHNESS, NORMAL, ShadingState};
use super::tonemap::ToneMapper;
use super::{Shader, material};
use alberti_asset::AlphaMode;
use alberti_core::simd::*;

impl Shader {
    /// Shades the batch, composites it into `color_tile` and clears it.
    pub(super) fn flush_batch<S: Simd>(&mut self, simd: S, state: &ShadingState, color_tile: &mut ColorTile) {
        self.interpolator.interpolate_lattices(simd, &state.interpolation, &self.batch, &mut self.lattices);
        self.lattice_lighting.direct.clear();
        self.lattice_lighting.indirect.clear();
        let mut lit_mask = state.effective_lighting().map_or(0, |lighting| {
            self.light_lattices(simd, state, lighting);
            self.find_pixel_lit_packets(state, lighting)
        });
        let effect_mask = state.lighting.map_or(0, |lighting| self.find_effect_packets(simd, lighting));
        let packets = (&*self.batch, self.lattices.packet_mask, lit_mask | effect_mask);
        self.interpolator.interpolate_remainder(simd, &state.interpolation, packets, &mut self.varyings);
        let has_shadow = self.sample_shadow_early(simd, state, &mut lit_mask);

        let fused_mask = self.find_fused_packets(state, lit_mask | effect_mask);
        let texel_indices = self.sample_material(simd, state, lit_mask, fused_mask);
        let is_blended = state.alpha_mode == AlphaMode::Blend;
        let keeps_radiance = is_blended || color_tile.needs_radiance();
        if fused_mask != 0 {
            self.draw_fused(simd, state, fused_mask, color_tile);
        }
        if let packet_mask @ 1.. = low_bit_mask(self.batch.packet_count()) & !fused_mask {
            self.compute_colors(
                simd,
                state,
                texel_indices,
                ([packet_mask, lit_mask, effect_mask], has_shadow),
                keeps_radiance,
            );
            color_tile.accumulate(simd, &self.batch, fused_mask, is_blended);
        }
        self.batch.clear();
    }

    /// Returns a bit mask of the packets that ambient occlusion, water, fog or a wireframe may affect. They need the
    /// position of every pixel.
    #[inline(never)]
    fn find_effect_packets<S: Simd>(&self, simd: S, lighting: &Lighting) -> u32 {
        let (lattices, runs) = (&self.lattices, self.batch.runs());
        match lighting.fog {
            _ if lighting.ssao.is_some() || lighting.water.is_some() => u32::MAX,
            None => !lattices.packet_mask,
            // The sphere that is clear of fog is convex, so a cell is inside it if its lattice is.
            Some((_, start, _)) => kernel!(simd, {
                let mut packet_mask = !lattices.packet_mask;
                for run_index in iter_set_bits(lattices.run_mask) {
                    let point = Vec3s::load(simd, &lattices.varyings[run_index].position);
                    if point.dot(point).simd_gt(start * start.abs()).any_true() {
                        packet_mask |= runs[run_index].packet_mask;
                    }
                }
                packet_mask
            }),
        }
    }

    /// Samples the texture maps, and computes the base color. Only the packets in `lit_mask` need the normal and
    /// metallic-roughness maps, and those in `fused_mask` are deferred. Returns each map's index in `self.texels`.
    fn sample_material<S: Simd>(
        &mut self,
        simd: S,
        state: &ShadingState,
        lit_mask: u32,
        fused_mask: u32,
    ) -> [Option<usize>; MAP_COUNT] {
        let (packet_count, factor) = (self.batch.packet_count(), state.material.base_color);
        let mut requested_masks = [low_bit_mask(packet_count); MAP_COUNT];
        (requested_masks[NORMAL], requested_masks[METALLIC_ROUGHNESS]) = (lit_mask, lit_mask);
        let packets = TexturePackets {
            batch: &self.batch,
            varyings: &self.varyings,
            lattices: &self.lattices,
            deferred_mask: fused_mask,
        };
        let texel_indices =
            self.sampler.sample_maps(simd, &state.maps, requested_masks, factor, packets, &mut self.texels);
        let (constant_color, has_vertex_color) =
            (texel_indices[BASE_COLOR].is_none().then_some(factor), state.interpolation.attributes.vertex_color);
        if has_vertex_color || constant_color.is_some() {
            let deferred_mask =
                if constant_color.is_some() { 0 } else { fused_mask & !self.sampler.anisotropic_mask() };
            let packets = (&*self.varyings, low_bit_mask(packet_count) & !deferred_mask);
            material::compute_base_color(simd, constant_color, has_vertex_color, packets, &mut self.texels[BASE_COLOR]);
        }
        texel_indices
    }

    /// Writes the colors of the packets in `packet_mask` to the batch. With `keeps_radiance`, lit surfaces are not
    /// tone-mapped.
    fn compute_colors<S: Simd>(
        &mut self,
        simd: S,
        state: &ShadingState,
        texel_indices: [Option<usize>; MAP_COUNT],
        ([packet_mask, lit_mask, effect_mask], has_shadow): ([u32; 3], bool),
        keeps_radiance: bool,
    ) {
        let material = state.material;
        let lighting_result = state.effective_lighting().map(|lighting| {
            (lighting, self.light_pixels(simd, state, lighting, texel_indices, (lit_mask, has_shadow), packet_mask))
        });
        // As glTF recommends, lines and points without normals show the sum of their base color and their emission.
        let emission_only = state.lighting.filter(|_| state.is_emissive && !state.is_pbr);
        if emission_only.is_some() {
            self.radiance.clear();
        }
        let lighting_result = lighting_result.or(emission_only.map(|lighting| (lighting, false)));
        let lit_inputs = lighting_result.map(|(lighting, has_occlusion)| LitColorInputs {
            tone_mapper: ToneMapper::new(lighting.settings),
            radiance: &self.radiance,
            // An extended material has added its ambient light and its emission already.
            ambient: match (state.extensions, emission_only) {
                (Some(_), _) => 0.0,
                (_, Some(_)) => 1.0,
                _ => lighting.settings.ambient,
            },
            ambient_occlusion: has_occlusion.then_some(&self.ambient_occlusion),
            emissive: (state.is_emissive && state.extensions.is_none())
                .then(|| (material.emissive, texel_indices[EMISSIVE].map(|index| &*self.texels[index]))),
            keeps_radiance: keeps_radiance || state.backdrop.is_some(),
            transmitted_background: (state.backdrop.and(self.extension_buffers.as_ref()))
                .map(|buffers| (&buffers.background_weights, lighting.background.over_gray())),
        });
        final_color::compute_final_colors(
            simd,
            state,
            (&self.varyings, [packet_mask, packet_mask & effect_mask]),
            &self.texels[BASE_COLOR],
            lit_inputs,
            &mut self.batch,
        );
    }
}
