//! The light that an extended material scatters from a punctual light.

use std::f32::consts::FRAC_1_PI;

use super::sheen;
use super::surface::{Parameters, Surface};
use crate::backdrop::get_roughness_scale;
use crate::shade::brdf::{Radiance, compute_alpha, compute_half_length_squared, compute_schlick_weight, eval_ggx_lobe};
use crate::shade::lights::LightSamples;
use crate::shade::material::SpecularInputs;
use crate::varyings::MAX_PACKETS;
use alberti_core::math::Vec3;
use alberti_core::simd::*;

/// Adds the radiance of every lobe for one light. The weights of `light_samples` exclude the cosine of incidence.
#[inline(never)]
pub fn add_light<S: Simd>(
    simd: S,
    parameters: &Parameters,
    (intensity, light_samples): (Vec3, &LightSamples),
    (surfaces, specular): (&[Surface; MAX_PACKETS], &[SpecularInputs; MAX_PACKETS]),
    packet_mask: u32,
    radiance: &mut Radiance,
) {
    let (factors, intensity) = (parameters.factors, intensity * FRAC_1_PI);
    kernel!(simd, {
        radiance.add(
            simd,
            packet_mask,
            #[inline(always)]
            |packet| {
                let (surface, light) = (&surfaces[packet], light_samples.direction(simd, packet));
                let (normal, view) = (Vec3s::load(simd, &surface.normal), Vec3s::load(simd, &specular[packet].view));
                let (n_dot_l, n_dot_v) = (normal.dot(light), normal.dot(view));
                let (front_cosine, back_cosine) = (n_dot_l.max_deterministic(0.0), (-n_dot_l).max_deterministic(0.0));
                let (alpha, half_length_squared) = (
                    compute_alpha(specular[packet].roughness.load(simd)),
                    compute_half_length_squared(light.dot(view)),
                );

                let [numerator, denominator] = match factors.anisotropy > 0.0 {
                    true => eval_anisotropic_lobe(surface, alpha, light, view),
                    false => eval_ggx_lobe(alpha, [n_dot_l, n_dot_v], half_length_squared),
                };
                let schlick_weight = compute_schlick_weight(half_length_squared.sqrt() * 0.5);
                let fresnel =
                    Vec3s::load(simd, &surface.fresnel[0]).lerp(Vec3s::load(simd, &surface.fresnel[1]), schlick_weight);
                let mut reflected = fresnel * (numerator / denominator)
                    + Vec3s::load(simd, &surface.diffuse) * get_base_weight(surface, schlick_weight);
                if parameters.has_sheen() {
                    let n_dot_h_squared = (n_dot_l + n_dot_v) * (n_dot_l + n_dot_v) / half_length_squared;
                    let lobe = sheen::eval_lobe(
                        surface.sheen_roughness.load(simd),
                        [front_cosine, n_dot_v.abs()],
                        n_dot_h_squared,
                    );
                    reflected = reflected + Vec3s::load(simd, &surface.sheen_color) * lobe;
                }
                let mut sum = reflected * front_cosine;

                if factors.transmission > 0.0 || factors.diffuse_transmission > 0.0 {
                    // Transmission through a thin wall is the reflection of the light's mirror image.
                    let half_length_squared = compute_half_length_squared(light.dot(view) - n_dot_l * n_dot_v * 2.0);
                    let alpha = compute_alpha((alpha * get_roughness_scale(factors)).sqrt());
                    let [numerator, denominator] = eval_ggx_lobe(alpha, [-n_dot_l, n_dot_v], half_length_squared);
                    let transmitted = Vec3s::load(simd, &surface.transmission) * (numerator / denominator)
                        + Vec3s::load(simd, &surface.diffuse_transmission);
                    let base_weight =
                        get_base_weight(surface, compute_schlick_weight(half_length_squared.sqrt() * 0.5));
                    sum = sum + transmitted * (base_weight * back_cosine);
                }
                if factors.clearcoat > 0.0 {
                    let normal = Vec3s::load(simd, &surface.clearcoat_normal);
                    let (alpha, n_dot_l) = (compute_alpha(surface.clearcoat_roughness.load(simd)), normal.dot(light));
                    let [numerator, denominator] =
                        eval_ggx_lobe(alpha, [n_dot_l, normal.dot(view)], half_length_squared);
                    sum = sum
                        + surface.clearcoat_weight.load(simd) * numerator / denominator
                            * n_dot_l.max_deterministic(0.0);
                }
                sum * intensity * light_samples.weights[packet].load(simd)
            },
        );
    });
}

#[inline(always)]
fn get_base_weight<S: Simd>(surface: &Surface, schlick_weight: Floats<S>) -> Floats<S> {
    let ([normal, grazing], simd) = (&surface.base_weight, schlick_weight.simd);
    normal.load(simd) + (grazing.load(simd) - normal.load(simd)) * schlick_weight
}

/// Returns the numerator and the denominator of `π D V` for anisotropic GGX with the height-correlated Smith term, as
/// `KHR_materials_anisotropy` specifies. `alpha` is the width across the tangent.
#[inline(always)]
fn eval_anisotropic_lobe<S: Simd>(
    surface: &Surface,
    alpha: Floats<S>,
    light: Vec3s<S>,
    view: Vec3s<S>,
) -> [Floats<S>; 2] {
    let (simd, anisotropy) = (alpha.simd, surface.anisotropy.load(alpha.simd));
    let (normal, tangent) = (Vec3s::load(simd, &surface.normal), Vec3s::load(simd, &surface.anisotropy_tangent));
    let (bitangent, half) = (normal.cross(tangent), (light + view).normalized());
    let tangent_alpha = alpha + (-alpha + 1.0) * anisotropy * anisotropy;
    let slope = Vec3s::new(half.dot(tangent) / tangent_alpha, half.dot(bitangent) / alpha, half.dot(normal));
    let mut visibility_recip = splat_f32(simd, 1e-6);
    for (direction, other) in [(light, view), (view, light)] {
        let scaled =
            Vec3s::new(direction.dot(tangent) * tangent_alpha, direction.dot(bitangent) * alpha, direction.dot(normal));
        visibility_recip += scaled.dot(scaled).sqrt() * other.dot(normal).abs() * 2.0;
    }
    let slope_squared = slope.dot(slope).max_deterministic(1.0);
    [splat_f32(simd, 1.0), tangent_alpha * alpha * slope_squared * slope_squared * visibility_recip]
}
