//! Lighting at every pixel, for the packets and lights that `lattice_lighting` has left.

use super::lattice_lighting::{LatticeLighting, PixelWork};
use super::lights::CosineMode;
use super::material::{self, ShadingInputs};
use super::shading_state::{
    BASE_COLOR, EMISSIVE, Lighting, MAP_COUNT, METALLIC_ROUGHNESS, NORMAL, OCCLUSION, ShadingState,
};
use super::{Shader, brdf};
use crate::varyings::{MAX_PACKETS, Varyings};
use alberti_asset::AlphaMode;
use alberti_core::math::{Aabb, vec3};
use alberti_core::simd::*;

/// With at least this many point and spot lights in a tile, each is first tested against the bounds of a batch.
const MIN_LIGHTS_FOR_BOUNDS: usize = 3;

impl Shader {
    /// Returns a bit mask of the packets of the batch that need some light at every pixel.
    pub(super) fn find_pixel_lit_packets(&self, state: &ShadingState, lighting: &Lighting) -> u32 {
        let (all_packets, results) = (low_bit_mask(self.batch.packet_count()), &*self.lattice_lighting);
        let needs_indirect = lighting.environment().is_some() || state.extensions.is_some();
        let indirect_mask = if needs_indirect { all_packets & !results.indirect.packet_mask } else { 0 };
        results.pixel_work.iter().fold(indirect_mask, |packet_mask, work| packet_mask | work.lit_mask)
    }

    /// If one shadow-casting light is the only source of reflections, samples its shadow early, removes from `lit_mask`
    /// the packets that it does not reach, and returns `true`. Those can skip the normal and metallic-roughness maps.
    pub(super) fn sample_shadow_early<S: Simd>(&mut self, simd: S, state: &ShadingState, lit_mask: &mut u32) -> bool {
        let has_detail_maps =
            state.maps[NORMAL].or(state.maps[METALLIC_ROUGHNESS]).is_some() && state.extensions.is_none();
        if let Some(lighting) =
            state.effective_lighting().filter(|lighting| has_detail_maps && lighting.environment().is_none())
            && let [PixelWork { light_index, shadow_mask, .. }] = self.lattice_lighting.pixel_work[..]
            && let Some(shadow) = lighting.shadows.get_shadow(light_index)
        {
            let (instances, weights) = (state.tile.pass.instances, &mut self.light_samples.weights);
            iter_set_bits(*lit_mask).for_each(|packet| weights[packet] = SimdArray([1.0; LANES]));
            *lit_mask &= !shadow_mask
                | self.shadow_sampler.apply(simd, shadow, instances, *lit_mask & shadow_mask, &*self.varyings, weights);
            return true;
        }
        false
    }

    /// Accumulates the radiance from the environment and the lights: that of the lattices in the packets of
    /// `unfused_mask`, and the rest in those of `packet_mask`. `has_shadow` is the
    /// result of [`Shader::sample_shadow_early`]. Returns whether it wrote `self.ambient_occlusion`.
    pub(super) fn light_pixels<S: Simd>(
        &mut self,
        simd: S,
        state: &ShadingState,
        lighting: &Lighting,
        texel_indices: [Option<usize>; MAP_COUNT],
        (mut packet_mask, has_shadow): (u32, bool),
        unfused_mask: u32,
    ) -> bool {
        let (packet_count, material, base_color) =
            (self.batch.packet_count(), state.material, &*self.texels[BASE_COLOR]);
        let (map, is_blended) =
            (|map: usize| texel_indices[map].map(|index| &*self.texels[index]), state.alpha_mode == AlphaMode::Blend);
        if is_blended && packet_mask != 0 {
            packet_mask = material::find_nontransparent_packets(simd, base_color, packet_mask);
        }
        let ssao = lighting.ssao.filter(|_| !is_blended && !state.is_lines_or_points() && state.backdrop.is_none());
        let environment = lighting.environment();
        let has_occlusion =
            map(OCCLUSION).is_some() || ssao.is_some() || environment.is_some() || state.extensions.is_some();
        if has_occlusion {
            let ambient_occlusion = &mut self.ambient_occlusion[..packet_count];
            material::apply_occlusion_map(simd, material.occlusion_strength, map(OCCLUSION), ambient_occlusion);
        }
        if let Some((ssao, grid)) = ssao {
            ssao.apply(simd, &grid, &self.varyings[..packet_count], &mut self.ambient_occlusion);
        }
        self.radiance.clear();
        let LatticeLighting { direct, indirect, .. } = &*self.lattice_lighting;
        for (light, ambient_occlusion) in [(direct, None), (indirect, Some(&self.ambient_occlusion))] {
            if light.packet_mask & unfused_mask != 0 {
                light.add_radiance(
                    simd,
                    (&self.batch, unfused_mask),
                    base_color,
                    ambient_occlusion,
                    &mut self.radiance,
                );
            }
        }
        if packet_mask == 0 && state.extensions.is_none() {
            return has_occlusion;
        }

        if let Some(map) = map(NORMAL) {
            material::apply_normal_map(simd, material.normal_scale, map, packet_mask, &mut self.varyings);
        }
        let (varyings, has_normal_map) = (&*self.varyings, map(NORMAL).is_some());
        if state.is_pbr {
            let (is_perspective, map) = (lighting.is_perspective, map(METALLIC_ROUGHNESS));
            material::compute_specular_inputs(
                simd,
                material,
                is_perspective,
                map,
                packet_mask,
                varyings,
                &mut self.specular,
            );
        }
        if self.local_light_count >= MIN_LIGHTS_FOR_BOUNDS {
            let bounds = compute_bounds(simd, varyings, packet_mask);
            let pixel_work = self.lattice_lighting.pixel_work.iter_mut();
            pixel_work
                .filter(|work| !lighting.lights[work.light_index].may_reach_box(bounds))
                .for_each(|work| work.lit_mask = 0);
        }
        if let Some(extensions) = state.extensions {
            self.light_extended(
                simd,
                (state, extensions),
                lighting,
                (packet_mask, has_normal_map),
                texel_indices[EMISSIVE],
            );
            return has_occlusion;
        }
        if let Some(environment) = environment
            && let packet_mask @ 1.. = packet_mask & !self.lattice_lighting.indirect.packet_mask
        {
            let inputs = ShadingInputs { varyings, base_color, has_normal_map, packet_mask };
            let (ambient_occlusion, radiance) = (&self.ambient_occlusion, &mut self.radiance);
            if state.is_pbr {
                let sampler = &mut self.environment_sampler;
                environment.add_specular(simd, inputs, &mut self.specular, ambient_occlusion, sampler, radiance);
            }
            environment.add_diffuse(simd, inputs, state.is_pbr.then_some(&self.specular), ambient_occlusion, radiance);
        }
        self.add_punctual_lights(simd, state, lighting, (packet_mask, has_normal_map), has_shadow);
        has_occlusion
    }

    fn add_punctual_lights<S: Simd>(
        &mut self,
        simd: S,
        state: &ShadingState,
        lighting: &Lighting,
        (packet_mask, has_normal_map): (u32, bool),
        has_shadow: bool,
    ) {
        let cosine_mode = if has_shadow { CosineMode::WithShadow } else { CosineMode::Included };
        let (varyings, base_color, samples) = (&*self.varyings, &*self.texels[BASE_COLOR], &mut self.light_samples);
        for work in self.lattice_lighting.pixel_work.iter().filter(|work| work.lit_mask & packet_mask != 0) {
            let light = &lighting.lights[work.light_index];
            let mut inputs =
                ShadingInputs { varyings, base_color, has_normal_map, packet_mask: packet_mask & work.lit_mask };
            inputs.packet_mask = light.sample(simd, inputs, cosine_mode, samples);
            if let Some(shadow) = lighting.shadows.get_shadow(work.light_index).filter(|_| !has_shadow)
                && let shadow_mask @ 1.. = inputs.packet_mask & work.shadow_mask
            {
                let (instances, weights) = (state.tile.pass.instances, &mut samples.weights);
                inputs.packet_mask &=
                    !shadow_mask | self.shadow_sampler.apply(simd, shadow, instances, shadow_mask, varyings, weights);
            }
            match state.is_pbr {
                _ if inputs.packet_mask == 0 => {}
                true => brdf::eval_ggx(simd, light.intensity, inputs, samples, &mut self.specular, &mut self.radiance),
                false => brdf::eval_lambert(simd, light.intensity, inputs, samples, &mut self.radiance),
            }
        }
    }
}

/// Returns the camera-space bounds of the pixels of the packets in `packet_mask`.
#[inline(never)]
fn compute_bounds<S: Simd>(simd: S, varyings: &[Varyings; MAX_PACKETS], packet_mask: u32) -> Aabb {
    kernel!(simd, {
        let (mut min, mut max) = ([splat_f32(simd, f32::MAX); 3], [splat_f32(simd, f32::MIN); 3]);
        for packet in iter_set_bits(packet_mask) {
            for (axis, row) in varyings[packet % MAX_PACKETS].position.iter().enumerate() {
                (min[axis], max[axis]) =
                    (row.load(simd).min_deterministic(min[axis]), row.load(simd).max_deterministic(max[axis]));
            }
        }
        Aabb {
            min: vec3(min[0].reduce_min(), min[1].reduce_min(), min[2].reduce_min()),
            max: vec3(max[0].reduce_max(), max[1].reduce_max(), max[2].reduce_max()),
        }
    })
}
