//! Lighting on lattices. For each light and block, it decides whether the block is dark, receives light that is linear
//! within a tolerance, or needs lighting at every pixel, with or without a shadow test.

use super::Shader;
use super::brdf::{self, Radiance};
use super::ibl::ViewEnvironment;
use super::lights::{CosineMode, ViewLight};
use super::linear_light::{BlockPlanes, LinearLight, OFFSET, SCALE};
use super::material::{self, ShadingInputs, Texels};
use super::shading_state::{Lighting, METALLIC_ROUGHNESS, NORMAL, ShadingState};
use crate::lattice::{dilate, measure_diagonal};
use crate::shadow::{Shadow, UNDECIDED};
use crate::varyings::MAX_PACKETS;
use alberti_core::math::Vec3;
use alberti_core::simd::*;

/// A run with fewer blocks is lit at every pixel, since its lattice would cost about as much.
const MIN_LIT_BLOCKS: u32 = 3;
/// Bounds of the greatest change of the reflected direction across a cell with interpolated environment light, in
/// radians. Between them it is 1.5 times the width of the lobe, so no detail of the environment falls between points.
const MIN_ANGLE_LIMIT: f32 = 0.07;
const MAX_ANGLE_LIMIT: f32 = 0.5;

static WHITE: Texels = [[SimdArray([1.0; LANES]); 4]; MAX_PACKETS];
/// With this base color, the red channel of the reflected light is the sum of both terms, and the green one the offset.
static RED: Texels =
    [[SimdArray([1.0; LANES]), SimdArray([0.0; LANES]), SimdArray([0.0; LANES]), SimdArray([1.0; LANES])]; MAX_PACKETS];
static UNOCCLUDED: [SimdArray<f32>; MAX_PACKETS] = [SimdArray([1.0; LANES]); MAX_PACKETS];

/// Bit masks of the packets of a batch that need one light at every pixel, and of those that also need its shadow.
#[derive(Clone, Copy)]
pub struct PixelWork {
    pub light_index: usize,
    pub lit_mask: u32,
    pub shadow_mask: u32,
}

/// The results of lighting the lattices of a batch.
#[derive(Default)]
pub struct LatticeLighting {
    pub direct: LinearLight,
    /// The environment light, which ambient occlusion attenuates.
    pub indirect: LinearLight,
    /// One element for each light that reaches the tile.
    pub pixel_work: Vec<PixelWork>,
    shadow_factors: [SimdArray<f32>; MAX_PACKETS],
    specular_radiance: Radiance,
}

/// For each run, bit masks of the blocks that a shadow leaves fully lit, and of those that it fully covers.
type ShadowClasses = [[u16; 2]; MAX_PACKETS];

impl Shader {
    /// Lights the lattices of the batch, and lists the work that remains for its pixels.
    pub(super) fn light_lattices<S: Simd>(&mut self, simd: S, state: &ShadingState, lighting: &Lighting) {
        let (all_packets, runs, material) =
            (low_bit_mask(self.batch.packet_count()), self.batch.runs(), state.material);
        for work in &mut self.lattice_lighting.pixel_work {
            (work.lit_mask, work.shadow_mask) = (all_packets, all_packets);
        }
        let is_large = |&run_index: &usize| runs[run_index].packet_mask.count_ones() >= MIN_LIT_BLOCKS;
        let run_mask = iter_set_bits(self.lattices.run_mask).filter(is_large).fold(0, |mask, index| mask | 1 << index);
        if run_mask == 0 || state.extensions.is_some() {
            return;
        }
        // Between 0 and 1, metalness makes the reflected light quadratic in the base color.
        let is_linear = !state.is_pbr
            || state.maps[NORMAL].or(state.maps[METALLIC_ROUGHNESS]).is_none()
                && [0.0, 1.0].contains(&material.metallic);
        if is_linear && state.is_pbr {
            let (is_perspective, varyings) = (lighting.is_perspective, &*self.lattices.varyings);
            material::compute_specular_inputs(
                simd,
                material,
                is_perspective,
                None,
                run_mask,
                varyings,
                &mut self.specular,
            );
        }
        for slot in 0..self.lattice_lighting.pixel_work.len() {
            let light_index = self.lattice_lighting.pixel_work[slot].light_index;
            let (light, shadow) = (&lighting.lights[light_index], lighting.shadows.get_shadow(light_index));
            if is_linear {
                self.add_linear_light(simd, state, lighting, (slot, light, shadow), run_mask);
            } else if shadow.is_some() {
                let classes = self.classify_shadow(simd, state, shadow, run_mask);
                self.remove_pixel_work(slot, run_mask, &classes);
            }
        }
        if let Some(environment) =
            lighting.environment().filter(|_| is_linear && (!state.is_pbr || material.metallic == 0.0))
        {
            self.add_linear_environment(simd, state, environment, lighting.settings.exposure, run_mask);
        }
    }

    /// Classifies the blocks of the runs in `run_mask`. Without a `shadow`, all are lit.
    #[inline(never)]
    fn classify_shadow<S: Simd>(
        &mut self,
        simd: S,
        state: &ShadingState,
        shadow: Option<Shadow>,
        run_mask: u32,
    ) -> ShadowClasses {
        let Some(shadow) = shadow else { return [[u16::MAX, 0]; MAX_PACKETS] };
        let (runs, factors) = (self.batch.runs(), &mut self.lattice_lighting.shadow_factors);
        let initial_factors = &mut *factors;
        kernel!(simd, {
            for run_index in iter_set_bits(run_mask) {
                let is_needed = mask_from_bits(simd, dilate(runs[run_index].block_mask));
                initial_factors[run_index % MAX_PACKETS]
                    .store(is_needed.select(splat_f32(simd, 1.0), splat_f32(simd, 0.0)));
            }
        });
        self.shadow_sampler.classify(
            simd,
            shadow,
            state.tile.pass.instances,
            run_mask,
            &*self.lattices.varyings,
            factors,
        );
        kernel!(simd, {
            let mut classes = [[0; 2]; MAX_PACKETS];
            for run_index in iter_set_bits(run_mask) {
                let factors = factors[run_index % MAX_PACKETS].load(simd);
                let (is_not_lit, is_not_dark) = (factors.simd_le(UNDECIDED), factors.simd_ge(UNDECIDED));
                classes[run_index % MAX_PACKETS] =
                    [!dilate(mask_to_bits(is_not_lit)), !dilate(mask_to_bits(is_not_dark))];
            }
            classes
        })
    }

    /// Removes from the work at `slot` the shadow tests of the lit blocks, and all work of the dark ones.
    fn remove_pixel_work(&mut self, slot: usize, run_mask: u32, classes: &ShadowClasses) {
        let (work, blocks) = (&mut self.lattice_lighting.pixel_work[slot], self.batch.uniform_blocks());
        for run_index in iter_set_bits(run_mask) {
            let (run, [lit_blocks, dark_blocks]) = (&self.batch.runs()[run_index], classes[run_index]);
            work.shadow_mask &= !run.find_packets(lit_blocks, blocks);
            work.lit_mask &= !run.find_packets(dark_blocks, blocks);
        }
    }

    /// Adds `light` to the blocks in which it is linear, and removes their work at `slot`.
    #[inline(never)]
    fn add_linear_light<S: Simd>(
        &mut self,
        simd: S,
        state: &ShadingState,
        lighting: &Lighting,
        (slot, light, shadow): (usize, &ViewLight, Option<Shadow>),
        run_mask: u32,
    ) {
        let run_mask = light.find_resolving_lattices(simd, run_mask, &self.lattices.varyings);
        let inputs = ShadingInputs {
            varyings: &self.lattices.varyings,
            base_color: &RED,
            has_normal_map: false,
            packet_mask: run_mask,
        };
        let reached_mask = light.sample(simd, inputs, CosineMode::Included, &mut self.light_samples);
        for run_index in iter_set_bits(run_mask & !reached_mask) {
            self.lattice_lighting.pixel_work[slot].lit_mask &= !self.batch.runs()[run_index].packet_mask;
        }
        if reached_mask == 0 {
            return;
        }
        let classes = self.classify_shadow(simd, state, shadow, reached_mask);
        if shadow.is_some() {
            self.remove_pixel_work(slot, reached_mask, &classes);
        }
        let (runs, blocks, is_pbr) = (self.batch.runs(), self.batch.uniform_blocks(), state.is_pbr);
        let has_lit_blocks = |&run_index: &usize| classes[run_index][0] & runs[run_index].block_mask != 0;
        let run_mask = iter_set_bits(reached_mask).filter(has_lit_blocks).fold(0, |mask, index| mask | 1 << index);

        let inputs = ShadingInputs {
            varyings: &self.lattices.varyings,
            base_color: &RED,
            has_normal_map: false,
            packet_mask: run_mask,
        };
        self.radiance.clear();
        match is_pbr {
            true => {
                brdf::eval_ggx(simd, Vec3::ONE, inputs, &self.light_samples, &mut self.specular, &mut self.radiance)
            }
            false => brdf::eval_lambert(simd, Vec3::ONE, inputs, &self.light_samples, &mut self.radiance),
        }
        let (radiance, direct, classes) = (&self.radiance, &mut self.lattice_lighting.direct, &classes);
        let (intensity, gain) = (light.intensity, light.intensity.max_element() * lighting.settings.exposure);
        let linear_packets = kernel!(simd, {
            let mut linear_packets = 0;
            for run_index in iter_set_bits(run_mask) {
                let (run, Vec3s { x: sum, y: offset, .. }) = (&runs[run_index], radiance.get(simd, run_index));
                let scale = BlockPlanes::fit(sum - offset, gain);
                let mut block_mask = run.block_mask & classes[run_index % MAX_PACKETS][0] & scale.accurate_blocks;
                if is_pbr {
                    let offset = BlockPlanes::fit(offset, gain);
                    block_mask &= offset.accurate_blocks;
                    direct.add((run_index, block_mask), OFFSET, &offset, intensity);
                }
                direct.add((run_index, block_mask), SCALE, &scale, intensity);
                linear_packets |= run.find_packets(block_mask, blocks);
            }
            linear_packets
        });
        self.lattice_lighting.direct.packet_mask |= linear_packets;
        self.lattice_lighting.pixel_work[slot].lit_mask &= !linear_packets;
    }

    /// Adds the environment light to the blocks in which it is linear. The material must be a dielectric.
    #[inline(never)]
    fn add_linear_environment<S: Simd>(
        &mut self,
        simd: S,
        state: &ShadingState,
        environment: ViewEnvironment,
        exposure: f32,
        mut run_mask: u32,
    ) {
        let (varyings, is_pbr) = (&*self.lattices.varyings, state.is_pbr);
        let LatticeLighting { indirect, specular_radiance, .. } = &mut *self.lattice_lighting;
        if is_pbr {
            let max_angle =
                (1.5 * state.material.roughness * state.material.roughness).clamp(MIN_ANGLE_LIMIT, MAX_ANGLE_LIMIT);
            for run_index in iter_set_bits(run_mask) {
                // A reflected direction turns twice as fast as the normal.
                let angle = 2.0 * measure_diagonal(&varyings[run_index].normal)
                    + measure_diagonal(&self.specular[run_index].view);
                run_mask &= !(u32::from(angle > max_angle) << run_index);
            }
        }
        let inputs = ShadingInputs { varyings, base_color: &WHITE, has_normal_map: false, packet_mask: run_mask };
        specular_radiance.clear();
        self.radiance.clear();
        if is_pbr {
            let sampler = &mut self.environment_sampler;
            environment.add_specular(simd, inputs, &mut self.specular, &UNOCCLUDED, sampler, specular_radiance);
        }
        environment.add_diffuse(simd, inputs, is_pbr.then_some(&self.specular), &UNOCCLUDED, &mut self.radiance);

        let (runs, blocks) = (self.batch.runs(), self.batch.uniform_blocks());
        let terms = &[&self.radiance, &*specular_radiance][..1 + usize::from(is_pbr)];
        kernel!(simd, {
            for run_index in iter_set_bits(run_mask) {
                let mut block_mask = runs[run_index].block_mask;
                for (term, radiance) in terms.iter().enumerate() {
                    block_mask &= indirect.set(run_index, term, radiance.get(simd, run_index), block_mask, exposure);
                }
                indirect.packet_mask |= runs[run_index].find_packets(block_mask, blocks);
            }
        });
    }
}
