//! The Lambert BRDF, and the metallic-roughness BRDF of the glTF 2.0 specification, appendix B.
//!
//! The specular term uses the GGX distribution `D` with the separable Smith visibility term `V` (Walter, Marschner, Li
//! and Torrance, "Microfacet Models for Refraction through Rough Surfaces", 2007), and the Fresnel approximation `F` of
//! Schlick, "An Inexpensive BRDF Model for Physically-based Rendering", 1994. With the normal `n`, the unit directions
//! `l` to the light and `v` to the camera, their half vector `h`, and `α = roughness²`:
//!
//! ```text
//! f = (1 − F) · diffuse / π + F · D · V
//! D = α² / (π (1 − (n·h)² (1 − α²))²)
//! V = 1 / ((|n·l| + √(α² + (1 − α²)(n·l)²)) (|n·v| + √(α² + (1 − α²)(n·v)²)))
//! F = f0 + (1 − f0)(1 − v·h)⁵
//!
//! diffuse = base_color · (1 − metallic)
//! f0      = base_color · metallic + 0.04 · (1 − metallic)
//! ```
//!
//! `h` is never computed. With `s = |l + v|² = 2 + 2 l·v`, `(n·h)² = (n·l + n·v)² / s` and `v·h = √s / 2`.

use std::f32::consts::FRAC_1_PI;
use std::hint::select_unpredictable;

use super::lights::LightSamples;
use super::material::{ShadingInputs, SpecularInputs};
use crate::varyings::MAX_PACKETS;
use alberti_core::math::Vec3;
use alberti_core::simd::*;

/// Minimum GGX width α. At zero, the highlight of a punctual light would be infinitely small and bright.
const MIN_ALPHA: f32 = 0.002;
/// Lower bound of `|l + v|²`, which is zero when the light is opposite the camera.
const MIN_HALF_LENGTH_SQUARED: f32 = 1e-6;

/// The accumulated radiance toward the camera at each pixel of a batch.
#[derive(Default)]
pub struct Radiance {
    values: [[SimdArray<f32>; 3]; MAX_PACKETS],
    /// Bit mask of the packets that were written. The others read as black, and so need no clearing.
    written_mask: u32,
}

impl Radiance {
    pub fn clear(&mut self) {
        self.written_mask = 0;
    }

    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S, packet: usize) -> Vec3s<S> {
        static BLACK: [SimdArray<f32>; 3] = [SimdArray([0.0; LANES]); 3];
        Vec3s::load(
            simd,
            select_unpredictable(self.written_mask >> packet & 1 == 0, &BLACK, &self.values[packet % MAX_PACKETS]),
        )
    }

    /// Adds `compute_radiance(packet)` to each packet in `packet_mask`.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, packet_mask: u32, compute_radiance: impl Fn(usize) -> Vec3s<S>) {
        for packet in iter_set_bits(packet_mask) {
            (self.get(simd, packet) + compute_radiance(packet % MAX_PACKETS))
                .store(&mut self.values[packet % MAX_PACKETS]);
        }
        self.written_mask |= packet_mask;
    }
}

/// Returns the GGX width α for a perceptual `roughness`.
#[inline(always)]
pub fn compute_alpha<S: Simd>(roughness: Floats<S>) -> Floats<S> {
    (roughness * roughness).max_deterministic(MIN_ALPHA)
}

/// Returns `|l + v|²`.
#[inline(always)]
pub fn compute_half_length_squared<S: Simd>(l_dot_v: Floats<S>) -> Floats<S> {
    (l_dot_v * 2.0 + 2.0).max_deterministic(MIN_HALF_LENGTH_SQUARED)
}

/// Returns `(1 − cosine)⁵`, the weight of the grazing reflectance in the Fresnel term.
#[inline(always)]
pub fn compute_schlick_weight<S: Simd>(cosine: Floats<S>) -> Floats<S> {
    let complement = splat_f32(cosine.simd, 1.0) - cosine;
    (complement * complement) * (complement * complement) * complement
}

/// Returns the numerator and the denominator of `π D V`.
#[inline(always)]
pub fn eval_ggx_lobe<S: Simd>(
    alpha: Floats<S>,
    [n_dot_l, n_dot_v]: [Floats<S>; 2],
    half_length_squared: Floats<S>,
) -> [Floats<S>; 2] {
    let (alpha_squared, one_minus_alpha_squared) = (alpha * alpha, splat_f32(alpha.simd, 1.0) - alpha * alpha);
    let n_dot_half = (n_dot_l + n_dot_v).max_deterministic(0.0);
    let distribution_root = (half_length_squared - n_dot_half * n_dot_half * one_minus_alpha_squared)
        .max_deterministic(half_length_squared * alpha_squared);
    let visibility_recip = (n_dot_l.abs() + (alpha_squared + one_minus_alpha_squared * n_dot_l * n_dot_l).sqrt())
        * (n_dot_v.abs() + (alpha_squared + one_minus_alpha_squared * n_dot_v * n_dot_v).sqrt());
    [
        alpha_squared * half_length_squared * half_length_squared,
        distribution_root * distribution_root * visibility_recip,
    ]
}

/// Adds the radiance that the Lambert BRDF, `base_color / π`, reflects from one light.
#[inline(never)]
pub fn eval_lambert<S: Simd>(
    simd: S,
    intensity: Vec3,
    inputs: ShadingInputs,
    light_samples: &LightSamples,
    radiance: &mut Radiance,
) {
    let intensity = intensity * FRAC_1_PI;
    kernel!(simd, {
        radiance.add(
            simd,
            inputs.packet_mask,
            #[inline(always)]
            |packet| inputs.color(simd, packet) * intensity * light_samples.weights[packet].load(simd),
        );
    });
}

/// Adds the radiance that the metallic-roughness BRDF, diffuse and specular, reflects from one light.
#[inline(never)]
pub fn eval_ggx<S: Simd>(
    simd: S,
    intensity: Vec3,
    inputs: ShadingInputs,
    light_samples: &LightSamples,
    specular: &mut [SpecularInputs; MAX_PACKETS],
    radiance: &mut Radiance,
) {
    let intensity = intensity * FRAC_1_PI;
    kernel!(simd, {
        let one = splat_f32(simd, 1.0);
        // Two loops, because one would be a dependency chain too long for the CPU to overlap with the next iteration.
        for packet in iter_set_bits(inputs.packet_mask) {
            let (light_direction, normal, specular) = (
                light_samples.direction(simd, packet),
                inputs.normal(simd, packet),
                &mut specular[packet % MAX_PACKETS],
            );
            let view = Vec3s::load(simd, &specular.view);
            let half_length_squared = compute_half_length_squared(light_direction.dot(view));
            let cosines = [light_direction.dot(normal), view.dot(normal)];
            let lobe = eval_ggx_lobe(compute_alpha(specular.roughness.load(simd)), cosines, half_length_squared);
            specular.lobe_fraction[0].store(lobe[0]);
            specular.lobe_fraction[1].store(lobe[1]);
            specular.half_length_squared.store(half_length_squared);
        }
        radiance.add(
            simd,
            inputs.packet_mask,
            #[inline(always)]
            |packet| {
                let specular = &specular[packet];
                let (diffuse, f0) = specular.split_base_color(inputs.color(simd, packet));
                let schlick_weight = compute_schlick_weight(specular.half_length_squared.load(simd).sqrt() * 0.5);
                let fresnel = f0 * (one - schlick_weight) + schlick_weight;
                (diffuse
                    - fresnel * (diffuse - specular.lobe_fraction[0].load(simd) / specular.lobe_fraction[1].load(simd)))
                    * intensity
                    * light_samples.weights[packet].load(simd)
            },
        );
    });
}
