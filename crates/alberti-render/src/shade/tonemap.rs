//! Exposure and the tone mapping operators.

use crate::settings::{Settings, Tonemap};
use alberti_core::math::{Mat3, vec3};
use alberti_core::simd::*;

/// Upper bound of the tone mapper's input, which keeps infinite radiance from producing NaN.
const MAX_RADIANCE: f32 = 1e9;

/// Exposure and the tone mapping operator.
#[derive(Clone, Copy)]
pub struct ToneMapper {
    pub exposure: f32,
    tonemap: Tonemap,
}

impl ToneMapper {
    /// It only clamps.
    pub const IDENTITY: Self = Self { exposure: 1.0, tonemap: Tonemap::None };

    pub fn new(settings: &Settings) -> Self {
        Self { exposure: settings.exposure, tonemap: settings.tonemap }
    }

    #[inline(always)]
    pub fn apply_exposure<S: Simd>(self, radiance: Vec3s<S>) -> Vec3s<S> {
        if self.exposure == 1.0 { radiance } else { radiance * self.exposure }
    }

    /// Maps exposed `radiance` to linear color in [0, 1].
    #[inline(always)]
    pub fn apply_tonemap<S: Simd>(self, radiance: Vec3s<S>) -> Vec3s<S> {
        let color = match self.tonemap {
            Tonemap::None => radiance,
            Tonemap::Neutral => apply_pbr_neutral(clamp_radiance(radiance)),
            Tonemap::Aces => apply_aces(clamp_radiance(radiance)),
        };
        color.clamp_deterministic(0.0, 1.0)
    }
}

#[inline(always)]
pub fn clamp_radiance<S: Simd>(radiance: Vec3s<S>) -> Vec3s<S> {
    radiance.clamp_deterministic(0.0, MAX_RADIANCE)
}

/// Stephen Hill's fit of the ACES reference rendering and output transforms, with the gain that three.js and the Khronos
/// sample viewer apply.
#[inline(always)]
fn apply_aces<S: Simd>(radiance: Vec3s<S>) -> Vec3s<S> {
    const GAIN: f32 = 1.0 / 0.6;
    const ACES_FROM_SRGB: Mat3 =
        Mat3::from_cols(vec3(0.59719, 0.076, 0.0284), vec3(0.35458, 0.90834, 0.13383), vec3(0.04823, 0.01566, 0.83777));
    const SRGB_FROM_ACES: Mat3 = Mat3::from_cols(
        vec3(1.60475, -0.10208, -0.00327),
        vec3(-0.53108, 1.10813, -0.07276),
        vec3(-0.07367, -0.00605, 1.07602),
    );
    let mapped = (radiance * GAIN).transformed(&ACES_FROM_SRGB).map(
        #[inline(always)]
        |x| {
            eval_polynomial(x, &[1.0, 0.024_578_6, -0.000_090_537])
                / eval_polynomial(x, &[0.983_729, 0.432_951, 0.238_081])
        },
    );
    mapped.transformed(&SRGB_FROM_ACES)
}

/// The Khronos PBR Neutral tone mapper (Khronos Group, 2024). For the color `c` and `K = COMPRESSION_START`:
///
/// ```text
/// x  = min(c.r, c.g, c.b, 0.08)
/// c′ = c − (x − 6.25 x²)
/// p  = max(c′.r, c′.g, c′.b, K)
/// p′ = 1 − (1 − K)² / (p + 1 − 2K)
/// g  = 1 / (DESATURATION · (p − p′) + 1)
/// result = c′ · (p′ / p) · g + p′ · (1 − g)
/// ```
#[inline(always)]
fn apply_pbr_neutral<S: Simd>(radiance: Vec3s<S>) -> Vec3s<S> {
    /// The peak value above which highlights are compressed.
    const COMPRESSION_START: f32 = 0.76;
    /// The rate at which compressed highlights fade to white.
    const DESATURATION: f32 = 0.15;
    /// Twice the dielectric F0 of 0.04. Below it the offset is a parabola, so that black stays black.
    const TOE_END: f32 = 0.08;
    /// `1 / (2 * TOE_END)`.
    const TOE_CURVATURE: f32 = 6.25;
    let one = splat_f32(radiance.x.simd, 1.0);
    // Subtracts the dielectric F0 reflection, so that a surface under uniform white light shows its base color.
    let min_channel = radiance.min_element().min_deterministic(TOE_END);
    let radiance = radiance - (min_channel - min_channel * min_channel * TOE_CURVATURE);
    let peak = radiance.max_element().max_deterministic(COMPRESSION_START);
    if peak.simd_le(COMPRESSION_START).all_true() {
        return radiance;
    }
    let new_peak = one
        - splat_f32(one.simd, (1.0 - COMPRESSION_START) * (1.0 - COMPRESSION_START))
            / (peak + (1.0 - 2.0 * COMPRESSION_START));
    let saturation = one / ((peak - new_peak) * DESATURATION + 1.0);
    radiance * (new_peak / peak * saturation) + new_peak * (one - saturation)
}
