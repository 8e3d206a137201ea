//! The sheen lobe of `KHR_materials_sheen`.
//!
//! The distribution is that of Conty Estevez and Kulla, "Production Friendly Microfacet Sheen BRDF", 2017, and the
//! visibility term that of Neubelt and Pettineo, "Crafting a Next-Gen Material Pipeline for The Order: 1886", 2013:
//!
//! ```text
//! D = (2 + 1/α) sin(θₕ)^(1/α) / 2π,    V = 1 / (4 (n·l + n·v − (n·l)(n·v))),    α = roughness²
//! ```

use alberti_core::simd::*;

/// Below this roughness, the lobe is a rim too thin to sample.
pub const MIN_ROUGHNESS: f32 = 0.07;

/// Returns `π D V`, for cosines in [0, 1].
#[inline(always)]
pub fn eval_lobe<S: Simd>(
    roughness: Floats<S>,
    [n_dot_l, n_dot_v]: [Floats<S>; 2],
    n_dot_h_squared: Floats<S>,
) -> Floats<S> {
    let alpha_recip = splat_f32(roughness.simd, 1.0) / (roughness * roughness);
    let distribution = (alpha_recip * 0.5 + 1.0) * exp2(log2(-n_dot_h_squared + 1.0) * alpha_recip * 0.5);
    distribution / ((n_dot_l + n_dot_v - n_dot_l * n_dot_v) * 4.0).max_deterministic(1e-3)
}

/// Returns the fraction of uniform light that a white sheen reflects: a least-squares fit to the integral of the lobe,
/// with an RMS error of 0.012.
#[inline(always)]
pub fn estimate_albedo<S: Simd>(roughness: Floats<S>, n_dot_v: Floats<S>) -> Floats<S> {
    let sharpness = splat_f32(roughness.simd, 1.0) / (roughness + 0.0451);
    let slope = eval_polynomial(sharpness, &[-0.2698, -1.1271, -0.6765]) + n_dot_v * sharpness * -0.1404;
    exp2(slope * n_dot_v + sharpness * 0.4161 + roughness * -0.4471 - 0.7779).min_deterministic(1.0)
}
