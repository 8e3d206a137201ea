//! Image-based lighting (IBL), and the environment map as a background.
//!
//! Diffuse light uses nine spherical harmonics: Ramamoorthi and Hanrahan, "An Efficient Representation for Irradiance
//! Environment Maps", 2001. Specular light uses the split-sum approximation of Karis, "Real Shading in Unreal Engine
//! 4", 2013:
//!
//! ```text
//! E(f0)    = (f0 · scale + bias) · (1 + f0 · (1 / (scale + bias) − 1))
//! specular = prefiltered(direction, roughness) · mix(E(0.04), E(base_color), metallic)
//! diffuse  = irradiance(n) / π · base_color · (1 − metallic) · (1 − E(0.04))
//! ```
//!
//! The second factor of the albedo `E` restores the energy of multiple scattering between microfacets. A white surface
//! therefore reflects exactly the light that it receives.

use super::batch::{Batch, ColorEncoding, DISPLAY, RADIANCE};
use super::brdf::Radiance;
use super::material::{ShadingInputs, SpecularInputs, Texels, load_rgb};
use super::sampler::SamplerState;
use super::tonemap::{ToneMapper, clamp_radiance};
use crate::pass::Tile;
use crate::settings::EnvironmentLight;
use crate::varyings::MAX_PACKETS;
use alberti_asset::{MAX_ROUGHNESS_LEVEL, Material, Texture};
use alberti_core::math::{Mat3, Vec2, Vec3, Vec4};
use alberti_core::simd::*;

/// The environment light, oriented for one camera.
#[derive(Clone, Copy)]
pub struct ViewEnvironment<'a> {
    pub light: &'a EnvironmentLight,
    pub environment_from_camera: Mat3,
}

/// The radiance that a white Lambertian surface reflects, as a function of its normal.
#[derive(Clone, Copy)]
pub struct Irradiance {
    coefficients: [Vec3; 9],
    /// The camera-space direction to the environment's sun, and its contribution to a surface that faces it.
    sun: Option<(Vec3, Vec3)>,
    environment_from_camera: Mat3,
}

impl Irradiance {
    #[inline(always)]
    pub fn evaluate<S: Simd>(&self, normal: Vec3s<S>) -> Vec3s<S> {
        let Vec3s { x, y, z } = normal.transformed(&self.environment_from_camera);
        let mut sum = Vec3s::splat(x.simd, self.coefficients[0]);
        for (coefficient, term) in
            self.coefficients[1..].iter().zip([x, y, z, x * y, y * z, z * x, y * y * 3.0 - 1.0, x * x - z * z])
        {
            sum = sum + Vec3s::splat(x.simd, *coefficient) * term;
        }
        let sum = sum.clamp_deterministic(0.0, f32::MAX);
        match self.sun {
            Some((direction, radiance)) => {
                sum + Vec3s::splat(x.simd, radiance) * normal.dot_uniform(direction).max_deterministic(0.0)
            }
            None => sum,
        }
    }
}

/// The integral of the specular BRDF over all light directions, as a function of F0.
#[derive(Clone, Copy)]
pub struct SplitSum<S: Simd> {
    scale: Floats<S>,
    bias: Floats<S>,
    /// `1 / (scale + bias) − 1`.
    multiple_scattering: Floats<S>,
}

impl<S: Simd> SplitSum<S> {
    /// Evaluates least-squares fits to the integrals for GGX with the height-correlated Smith term. The RMS errors are
    /// 0.024 in `scale + bias` and 0.009 in `bias`. Both arguments must be in [0, 1].
    #[inline(always)]
    pub fn new(n_dot_v: Floats<S>, roughness: Floats<S>) -> Self {
        let one = splat_f32(n_dot_v.simd, 1.0);
        let (alpha, grazing) = (roughness * roughness, one - n_dot_v);
        let cubed = grazing * grazing * grazing;
        let multiple_scattering = alpha * (n_dot_v * -1.0352 + 0.8406 + alpha * (n_dot_v * 3.4183 - 0.8371));
        let bias = cubed * (grazing * grazing + alpha * (grazing * -1.0943 + 0.2903))
            / (alpha * (cubed * 12.3217 - 0.9678) + 1.0);
        let sum = one / (multiple_scattering + 1.0);
        let bias = bias.max_deterministic(0.0).min_deterministic(sum);
        Self { scale: sum - bias, bias, multiple_scattering }
    }

    /// Returns the fraction of uniform light that the lobe reflects.
    #[inline(always)]
    fn compute_albedo(self, f0: Floats<S>) -> Floats<S> {
        (f0 * self.scale + self.bias) * (f0 * self.multiple_scattering + 1.0)
    }

    #[inline(always)]
    pub fn compute_color_albedo(self, f0: Vec3s<S>) -> Vec3s<S> {
        Vec3s::new(self.compute_albedo(f0.x), self.compute_albedo(f0.y), self.compute_albedo(f0.z))
    }
}

impl ViewEnvironment<'_> {
    pub fn get_irradiance(self) -> Irradiance {
        let coefficients = self.light.environment.diffuse_sh.map(|coefficient| coefficient * self.light.intensity);
        let sun = (self.light.environment.diffuse_sun).map(|(direction, radiance)| {
            (self.environment_from_camera.transpose() * direction, radiance * self.light.intensity)
        });
        Irradiance { coefficients, sun, environment_from_camera: self.environment_from_camera }
    }

    /// Adds the diffuse reflection of the environment. With `specular`, it is scaled by the weight that
    /// [`ViewEnvironment::add_specular`] left there.
    #[inline(never)]
    pub fn add_diffuse<S: Simd>(
        self,
        simd: S,
        inputs: ShadingInputs,
        specular: Option<&[SpecularInputs; MAX_PACKETS]>,
        ambient_occlusion: &[SimdArray<f32>; MAX_PACKETS],
        radiance: &mut Radiance,
    ) {
        let irradiance = self.get_irradiance();
        kernel!(simd, {
            radiance.add(
                simd,
                inputs.packet_mask,
                #[inline(always)]
                |packet| {
                    let mut factor = ambient_occlusion[packet].load(simd);
                    if let Some(specular) = specular {
                        factor *= specular[packet].diffuse_weight.load(simd);
                    }
                    irradiance.evaluate(inputs.normal(simd, packet)) * inputs.color(simd, packet) * factor
                },
            );
        });
    }

    /// Adds the specular reflection of the environment, and sets [`SpecularInputs::diffuse_weight`].
    #[inline(never)]
    pub fn add_specular<S: Simd>(
        self,
        simd: S,
        inputs: ShadingInputs,
        specular: &mut [SpecularInputs; MAX_PACKETS],
        ambient_occlusion: &[SimdArray<f32>; MAX_PACKETS],
        environment_sampler: &mut EnvironmentSampler,
        radiance: &mut Radiance,
    ) {
        let lobes = &mut *specular;
        kernel!(simd, {
            for packet in iter_set_bits(inputs.packet_mask) {
                let lobe = &mut lobes[packet % MAX_PACKETS];
                let n_dot_v =
                    Vec3s::load(simd, &lobe.view).dot(inputs.normal(simd, packet)).abs().min_deterministic(1.0);
                let (split_sum, metallic) =
                    (SplitSum::new(n_dot_v, lobe.roughness.load(simd)), lobe.metallic.load(simd));
                let dielectric_albedo = split_sum.compute_albedo(splat_f32(simd, Material::DIELECTRIC_F0));
                let metal_albedo = split_sum.compute_color_albedo(inputs.color(simd, packet));
                let albedo = Vec3s::from_scalar(dielectric_albedo).lerp(metal_albedo, metallic);
                (albedo * ambient_occlusion[packet % MAX_PACKETS].load(simd)).store(&mut lobe.albedo);
                lobe.diffuse_weight.store((metallic - 1.0) * (dielectric_albedo - 1.0));
            }
        });
        let lobes = &*specular;
        self.add_reflection(
            simd,
            inputs.packet_mask,
            (environment_sampler, radiance),
            #[inline(always)]
            |packet| {
                (
                    inputs.normal(simd, packet),
                    Vec3s::load(simd, &lobes[packet].view),
                    lobes[packet].roughness.load(simd),
                )
            },
            #[inline(always)]
            |packet| Vec3s::load(simd, &lobes[packet].albedo),
        );
    }

    /// Adds the prefiltered environment times `get_albedo(packet)`. `get_lobe` returns a packet's normal, view direction
    /// and roughness.
    #[inline(never)]
    pub fn add_reflection<S: Simd>(
        self,
        simd: S,
        packet_mask: u32,
        (environment_sampler, radiance): (&mut EnvironmentSampler, &mut Radiance),
        get_lobe: impl Fn(usize) -> (Vec3s<S>, Vec3s<S>, Floats<S>),
        get_albedo: impl Fn(usize) -> Vec3s<S>,
    ) {
        let sampler = &mut environment_sampler.sampler;
        kernel!(simd, {
            for packet in iter_set_bits(packet_mask) {
                let (normal, view, roughness) = get_lobe(packet % MAX_PACKETS);
                let (reflected, roughness) =
                    (normal * (view.dot(normal) * 2.0) - view, roughness.clamp_deterministic(0.0, 1.0));
                // The dominant direction of the specular lobe shifts toward the normal as roughness increases.
                let direction = reflected.lerp(normal, roughness * roughness);
                sampler.set_coordinates(
                    packet,
                    to_equirectangular(direction.transformed(&self.environment_from_camera)),
                    roughness * MAX_ROUGHNESS_LEVEL as f32,
                );
            }
        });
        let scale = self.sample(simd, &self.light.environment.specular_map, packet_mask, environment_sampler);
        let texels = &environment_sampler.texels;
        kernel!(simd, {
            radiance.add(
                simd,
                packet_mask,
                #[inline(always)]
                |packet| decode_radiance(simd, &texels[packet]) * get_albedo(packet) * scale,
            );
        });
    }

    /// Sets the colors of `batch`, which must have only per-lane packets, to the environment along each view ray.
    #[inline(never)]
    pub fn shade_background<S: Simd>(
        self,
        simd: S,
        tile: &Tile,
        (tone_mapper, keeps_radiance): (ToneMapper, bool),
        batch: &mut Batch,
        environment_sampler: &mut EnvironmentSampler,
    ) {
        let (view_transform, packet_count, sampler, batch_pixels) =
            (&tile.pass.view_transform, batch.packet_count(), &mut environment_sampler.sampler, &*batch);
        let origin = Vec2::new(tile.origin[0] as f32, tile.origin[1] as f32) + 0.5 - view_transform.principal_point;
        // Orthographic view rays would all sample one texel, so the background uses a fixed perspective projection.
        let step = Vec2::new(1.0, -1.0)
            / if view_transform.is_perspective {
                view_transform.focal_length
            } else {
                Vec2::splat(2.0 * view_transform.size[1] as f32)
            };
        kernel!(simd, {
            for packet in 0..packet_count {
                let [column, row] = batch_pixels.get_per_lane_pixels(simd, packet);
                let view_ray = Vec3s::new(
                    (to_floats(column) + origin.x) * step.x,
                    (to_floats(row) + origin.y) * step.y,
                    splat_f32(simd, -1.0),
                );
                sampler.set_coordinates(
                    packet,
                    to_equirectangular(view_ray.transformed(&self.environment_from_camera)),
                    splat_f32(simd, 0.0),
                );
            }
        });
        let scale =
            self.sample(simd, self.light.environment.background_map(), low_bit_mask(packet_count), environment_sampler);
        let texels = &environment_sampler.texels[..packet_count];
        batch.encoding = if keeps_radiance { ColorEncoding::Radiance } else { ColorEncoding::Display };
        kernel!(simd, {
            for (packet, texels) in texels.iter().enumerate() {
                let radiance = tone_mapper.apply_exposure(decode_radiance(simd, texels) * scale);
                match keeps_radiance {
                    true => batch.set_color(packet, RADIANCE, clamp_radiance(radiance)),
                    false => batch.set_color(packet, DISPLAY, tone_mapper.apply_tonemap(radiance)),
                }
            }
        });
    }

    /// Samples `texture` at the coordinates set in `environment_sampler`, and returns the factor for the decoded
    /// texels.
    fn sample<S: Simd>(
        self,
        simd: S,
        (texture, peak): &(Texture, f32),
        packet_mask: u32,
        environment_sampler: &mut EnvironmentSampler,
    ) -> f32 {
        environment_sampler.sampler.compute_equirectangular_footprints(simd, texture, packet_mask);
        environment_sampler.sampler.fetch(simd, texture, Vec4::ONE, packet_mask, &mut environment_sampler.texels);
        peak * self.light.intensity
    }
}

/// The buffers of one thread for sampling the environment map.
#[derive(Default)]
pub struct EnvironmentSampler {
    sampler: SamplerState,
    texels: Texels,
}

/// Decodes texels that store the square root of radiance relative to the peak.
#[inline(always)]
fn decode_radiance<S: Simd>(simd: S, texels: &[SimdArray<f32>; 4]) -> Vec3s<S> {
    let root = load_rgb(simd, texels);
    root * root
}

/// Returns the equirectangular texture coordinates of a direction of any length.
#[inline(always)]
fn to_equirectangular<S: Simd>(Vec3s { x, y, z }: Vec3s<S>) -> [Floats<S>; 2] {
    [
        approximate_atan2_over_pi(x.abs(), -z).copysign(x) * 0.5 + 0.5,
        approximate_atan2_over_pi((x * x + z * z).sqrt(), y),
    ]
}

/// Approximates `atan2(y, x) / π`, in [0, 1], for `y >= 0`. Abramowitz and Stegun, "Handbook of Mathematical
/// Functions", 1964, formula 4.4.47.
#[inline(always)]
fn approximate_atan2_over_pi<S: Simd>(y: Floats<S>, x: Floats<S>) -> Floats<S> {
    let ratio = (y.min_deterministic(x.abs()) / y.max_deterministic(x.abs())).clamp_deterministic(0.0, 1.0);
    let mut series = splat_f32(y.simd, 0.020_835_1);
    for coefficient in [-0.085_133, 0.180_141, -0.330_299_5, 0.999_866] {
        series = series * (ratio * ratio) + coefficient;
    }
    let angle = series * ratio * std::f32::consts::FRAC_1_PI;
    let angle = y.simd_gt(x.abs()).select(-angle + 0.5, angle);
    x.simd_lt(0.0).select(-angle + 1.0, angle)
}
