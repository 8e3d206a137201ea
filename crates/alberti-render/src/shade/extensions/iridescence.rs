//! Thin-film interference, as `KHR_materials_iridescence` specifies it.
//!
//! Belcour and Barla, "A Practical Extension to Microfacet Theory for the Modeling of Varying Iridescence", 2017. The
//! film reflects `R₁₂` at its top and `R₂₃` at its bottom, and paths differ by `D = 2 η d cos θ₂` for each round trip:
//!
//! ```text
//! R  = R₁₂ + Rₛ + 2 (Rₛ − T) Σₘ (R₁₂ R₂₃)^(m/2) S(m D, m φ),    m = 1, 2
//! Rₛ = T² R₂₃ / (1 − R₁₂ R₂₃),    T = 1 − R₁₂
//! ```
//!
//! `S` is the Fourier transform of the eye's spectral sensitivity, and `φ` the phase shift of the reflections.

use std::f32::consts::{LOG2_E, TAU};

use crate::shade::brdf::compute_schlick_weight;
use alberti_core::math::{Mat3, vec3};
use alberti_core::simd::*;

/// The paper's Gaussian fits of the CIE color matching functions, over wavenumber in m⁻¹: the XYZ channel, the
/// amplitude, the mean and the variance of each.
const GAUSSIANS: [(usize, f32, f32, f32); 4] = [
    (0, 5.4856e-13, 1.6810e6, 4.3278e9),
    (0, 9.7470e-14, 2.2399e6, 4.5282e9),
    (1, 4.4201e-13, 1.7953e6, 9.3046e9),
    (2, 5.2481e-13, 2.2084e6, 6.6121e9),
];
/// The integral of the fit for Y.
const LUMINANCE_INTEGRAL: f32 = 1.0685e-7;
const RGB_FROM_XYZ: Mat3 = Mat3::from_cols(
    vec3(3.240_454, -0.969_266, 0.055_643),
    vec3(-1.537_139, 1.876_011, -0.204_026),
    vec3(-0.498_531, 0.041_556, 1.057_225),
);
/// The thickness in nanometers below which the film's index of refraction fades to that of air.
const MIN_THICKNESS: f32 = 0.03;
const MAX_REFLECTANCE: f32 = 0.9999;

/// Returns the reflectance of a film of `thickness` nanometers over a base that reflects `base_f0` at normal incidence.
#[inline(always)]
pub fn eval_thin_film<S: Simd>(film_ior: f32, thickness: Floats<S>, n_dot_v: Floats<S>, base_f0: Vec3s<S>) -> Vec3s<S> {
    let one = splat_f32(thickness.simd, 1.0);
    let ior = (thickness * MIN_THICKNESS.recip()).clamp_deterministic(0.0, 1.0) * (film_ior - 1.0) + 1.0;
    let refracted_cosine = (one - (one - n_dot_v * n_dot_v) / (ior * ior)).max_deterministic(0.0).sqrt();
    let top_reflectance = eval_interface(ior, one, n_dot_v);
    let transmittance = one - top_reflectance;

    let (mut mean, mut amplitudes, mut signs) = ([one; 3], [[one; 3]; 2], [one; 3]);
    for (channel, f0) in [base_f0.x, base_f0.y, base_f0.z].into_iter().enumerate() {
        let root = f0.clamp_deterministic(0.0, MAX_REFLECTANCE).sqrt();
        let base_ior = (one + root) / (one - root);
        let bottom_reflectance = eval_interface(base_ior, ior, refracted_cosine);
        let round_trip = (top_reflectance * bottom_reflectance).clamp_deterministic(0.0, MAX_REFLECTANCE);
        let incoherent = transmittance * transmittance * bottom_reflectance / (one - round_trip);
        mean[channel] = top_reflectance + incoherent;
        amplitudes[0][channel] = (incoherent - transmittance) * round_trip.sqrt() * 2.0;
        amplitudes[1][channel] = (incoherent - transmittance) * round_trip * 2.0;
        // Each phase shift is 0 or π, which negates the first order.
        signs[channel] = base_ior.simd_lt(ior).select(one, -one);
    }

    let mut reflectance = Vec3s::new(mean[0], mean[1], mean[2]);
    for (order, [red, green, blue]) in [1.0, 2.0].into_iter().zip(amplitudes) {
        let (phase, mut xyz) = (ior * thickness * refracted_cosine * (2.0 * TAU * 1e-9 * order), [one * 0.0; 3]);
        for (channel, amplitude, wavenumber, variance) in GAUSSIANS {
            let envelope = exp2(phase * phase * (-variance * LOG2_E));
            xyz[channel] +=
                cos(phase * wavenumber) * envelope * (amplitude * (TAU * variance).sqrt() / LUMINANCE_INTEGRAL);
        }
        let sensitivity =
            Vec3s::new(xyz[0] * signs[0], xyz[1] * signs[1], xyz[2] * signs[2]).transformed(&RGB_FROM_XYZ);
        reflectance = reflectance + sensitivity * Vec3s::new(red, green, blue);
        signs = [one; 3];
    }
    reflectance.clamp_deterministic(0.0, 1.0)
}

/// Returns Schlick's approximation of the reflectance between two media.
#[inline(always)]
fn eval_interface<S: Simd>(ior: Floats<S>, other_ior: Floats<S>, cosine: Floats<S>) -> Floats<S> {
    let root = (ior - other_ior) / (ior + other_ior);
    root * root + (-root * root + 1.0) * compute_schlick_weight(cosine)
}
