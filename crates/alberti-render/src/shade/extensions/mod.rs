//! Shading of the materials that have [`MaterialExtensions`](alberti_asset::MaterialExtensions). Other materials never
//! enter this module.

mod direct;
mod indirect;
mod iridescence;
mod sheen;
mod surface;

use super::Shader;
use super::lattice_lighting::PixelWork;
use super::lights::CosineMode;
use super::material::{self, ShadingInputs, Texels};
use super::sampler::TexturePackets;
use super::shading_state::{BASE_COLOR, Lighting, ShadingState, bind_map};
use crate::heap::{HeapBuffer, allocate_default};
use crate::varyings::MAX_PACKETS;
use alberti_asset::{ExtensionMap, MaterialExtensions};
use alberti_core::math::Vec4;
use alberti_core::simd::*;
use indirect::SurfaceBatch;
use surface::{Parameters, Surface};

/// The buffers of one thread, allocated for its first extended material.
#[derive(Default)]
pub struct ExtensionBuffers {
    texels: [HeapBuffer<Texels>; ExtensionMap::ALL.len()],
    surfaces: HeapBuffer<[Surface; MAX_PACKETS]>,
    /// The fraction of each channel of the background color that passes through a transmissive surface.
    pub background_weights: [[SimdArray<f32>; 3]; MAX_PACKETS],
}

impl Shader {
    /// Accumulates all the radiance of an extended material, including ambient light and emission. The base lobes'
    /// inputs and the ambient occlusion must have been computed.
    pub(super) fn light_extended<S: Simd>(
        &mut self,
        simd: S,
        (state, factors): (&ShadingState, &MaterialExtensions),
        lighting: &Lighting,
        (packet_mask, has_normal_map): (u32, bool),
        emissive_index: Option<usize>,
    ) {
        let ExtensionBuffers { texels, surfaces, background_weights } =
            &mut **self.extension_buffers.get_or_insert_with(allocate_default);
        let maps = ExtensionMap::ALL.map(|map| bind_map(state.interpolation.mesh, &factors[map]));
        let packets =
            TexturePackets { batch: &self.batch, varyings: &self.varyings, lattices: &self.lattices, deferred_mask: 0 };
        let texel_indices = self.sampler.sample_maps(simd, &maps, [packet_mask; _], Vec4::ONE, packets, texels);
        let view_transform = &state.tile.pass.view_transform;
        let parameters = Parameters {
            factors,
            texels: texel_indices.map(|index| index.map(|index| &*texels[index])),
            units_per_object_unit: state.view_data.compute_mean_scale(),
            units_per_meter: view_transform.units_per_meter,
        };

        for packet in iter_set_bits(packet_mask) {
            let varyings = &self.varyings[packet];
            surfaces[packet].normal = if has_normal_map { varyings.mapped_normal } else { varyings.normal };
        }
        if factors.clearcoat > 0.0 {
            let map = parameters.texels[ExtensionMap::ClearcoatNormal as usize];
            if let Some(map) = map {
                material::apply_normal_map(simd, factors.clearcoat_normal_scale, map, packet_mask, &mut self.varyings);
            }
            for packet in iter_set_bits(packet_mask) {
                let varyings = &self.varyings[packet];
                surfaces[packet].clearcoat_normal =
                    if map.is_some() { varyings.mapped_normal } else { varyings.normal };
            }
        }
        let base_color = &self.texels[BASE_COLOR];
        let inputs = ShadingInputs { varyings: &self.varyings, base_color, has_normal_map: false, packet_mask };
        parameters.compute_surfaces(simd, inputs, &self.specular, surfaces);

        let (surfaces, radiance, ambient_occlusion) = (&**surfaces, &mut self.radiance, &self.ambient_occlusion);
        let batch = SurfaceBatch { parameters: &parameters, surfaces, specular: &self.specular, packet_mask };
        if let Some(environment) = lighting.environment() {
            batch.add_environment(simd, environment, ambient_occlusion, &mut self.environment_sampler, radiance);
        }
        if let Some(backdrop) = state.backdrop {
            let source = (backdrop, view_transform, lighting.settings.exposure);
            batch.add_backdrop(simd, source, &self.varyings, radiance, background_weights);
        }
        let (ambient, emissive) = (lighting.settings.ambient, state.material.emissive);
        let emissive_map = emissive_index.map(|index| &*self.texels[index]);
        kernel!(simd, {
            radiance.add(
                simd,
                packet_mask,
                #[inline(always)]
                |packet| {
                    let emission = match emissive_map {
                        Some(map) => material::load_rgb(simd, &map[packet]) * emissive,
                        None => Vec3s::splat(simd, emissive),
                    };
                    Vec3s::load(simd, &surfaces[packet].ambient_albedo)
                        * (ambient_occlusion[packet].load(simd) * ambient)
                        + emission * (-surfaces[packet].clearcoat_weight.load(simd) + 1.0)
                },
            );
        });

        let is_lit_from_behind = factors.transmission > 0.0 || factors.diffuse_transmission > 0.0;
        for &PixelWork { light_index, .. } in self.lattice_lighting.pixel_work.iter().filter(|work| work.lit_mask != 0)
        {
            let light = &lighting.lights[light_index];
            let inputs = ShadingInputs { varyings: &self.varyings, base_color, has_normal_map: false, packet_mask };
            let mut lit_mask = light.sample(simd, inputs, CosineMode::Excluded, &mut self.light_samples);
            if let Some(shadow) = lighting.shadows.get_shadow(light_index).filter(|_| lit_mask != 0) {
                if is_lit_from_behind {
                    // The shadow lookup is offset along the normal, and must start on the lit side.
                    self.light_samples.turn_normals_to_light(simd, lit_mask, &mut self.varyings);
                }
                let (instances, weights) = (state.tile.pass.instances, &mut self.light_samples.weights);
                lit_mask = self.shadow_sampler.apply(simd, shadow, instances, lit_mask, &*self.varyings, weights);
            }
            let light = (light.intensity, &self.light_samples);
            direct::add_light(simd, &parameters, light, (surfaces, &self.specular), lit_mask, &mut self.radiance);
        }
    }
}
