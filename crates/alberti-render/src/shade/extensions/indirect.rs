//! The light that an extended material scatters from the environment, and transmits from the backdrop.

use super::surface::{Parameters, Surface};
use crate::backdrop::{Backdrop, get_roughness_scale};
use crate::shade::brdf::Radiance;
use crate::shade::ibl::{EnvironmentSampler, ViewEnvironment};
use crate::shade::material::SpecularInputs;
use crate::varyings::{MAX_PACKETS, Varyings};
use crate::view_transform::ViewTransform;
use alberti_core::simd::*;

/// Half the spread of the index of refraction from red to blue, per unit of `dispersion` and of `ior − 1`.
const HALF_DISPERSION_SPREAD: f32 = 0.025;

/// The lobes that sample the prefiltered environment.
#[derive(Clone, Copy)]
enum Lobe {
    Specular,
    Sheen,
    Clearcoat,
}

/// The surfaces of a batch.
#[derive(Clone, Copy)]
pub struct SurfaceBatch<'a> {
    pub parameters: &'a Parameters<'a>,
    pub surfaces: &'a [Surface; MAX_PACKETS],
    pub specular: &'a [SpecularInputs; MAX_PACKETS],
    pub packet_mask: u32,
}

impl SurfaceBatch<'_> {
    /// Adds the environment light that every lobe scatters, except for specular transmission.
    #[inline(never)]
    pub fn add_environment<S: Simd>(
        self,
        simd: S,
        environment: ViewEnvironment,
        ambient_occlusion: &[SimdArray<f32>; MAX_PACKETS],
        environment_sampler: &mut EnvironmentSampler,
        radiance: &mut Radiance,
    ) {
        let (Self { parameters, surfaces, specular, packet_mask }, factors) = (self, self.parameters.factors);
        let (irradiance, diffuse_radiance) = (environment.get_irradiance(), &mut *radiance);
        kernel!(simd, {
            diffuse_radiance.add(
                simd,
                packet_mask,
                #[inline(always)]
                |packet| {
                    let (surface, normal) = (&surfaces[packet], Vec3s::load(simd, &surfaces[packet].normal));
                    let mut sum = irradiance.evaluate(normal) * Vec3s::load(simd, &surface.diffuse);
                    if factors.diffuse_transmission > 0.0 {
                        sum =
                            sum + irradiance.evaluate(normal * -1.0) * Vec3s::load(simd, &surface.diffuse_transmission);
                    }
                    sum * (surface.mean_base_weight.load(simd) * ambient_occlusion[packet].load(simd))
                },
            );
        });
        let lobes =
            [(Lobe::Specular, true), (Lobe::Sheen, parameters.has_sheen()), (Lobe::Clearcoat, factors.clearcoat > 0.0)];
        for (lobe, _) in lobes.into_iter().filter(|&(_, is_present)| is_present) {
            environment.add_reflection(
                simd,
                packet_mask,
                (environment_sampler, &mut *radiance),
                #[inline(always)]
                |packet| {
                    let (surface, view) = (&surfaces[packet], Vec3s::load(simd, &specular[packet].view));
                    let (normal, roughness) = match lobe {
                        Lobe::Specular => (&surface.normal, &specular[packet].roughness),
                        Lobe::Sheen => (&surface.normal, &surface.sheen_roughness),
                        Lobe::Clearcoat => (&surface.clearcoat_normal, &surface.clearcoat_roughness),
                    };
                    let (normal, roughness) = (Vec3s::load(simd, normal), roughness.load(simd));
                    let is_bent = matches!(lobe, Lobe::Specular) && factors.anisotropy > 0.0;
                    (if is_bent { bend_normal(surface, view, roughness) } else { normal }, view, roughness)
                },
                #[inline(always)]
                |packet| {
                    let surface = &surfaces[packet];
                    let albedo = match lobe {
                        Lobe::Specular => Vec3s::load(simd, &surface.specular_albedo),
                        Lobe::Sheen => Vec3s::load(simd, &surface.sheen_color) * surface.sheen_albedo.load(simd),
                        Lobe::Clearcoat => Vec3s::from_scalar(surface.clearcoat_weight.load(simd)),
                    };
                    albedo * ambient_occlusion[packet].load(simd)
                },
            );
        }
    }

    /// Adds the refracted `backdrop`, divided by the `exposure` that it includes. Writes the fraction of the background
    /// color that passes through each pixel to `background_weights`.
    #[inline(never)]
    pub fn add_backdrop<S: Simd>(
        self,
        simd: S,
        (backdrop, view_transform, exposure): (&Backdrop, &ViewTransform, f32),
        varyings: &[Varyings; MAX_PACKETS],
        radiance: &mut Radiance,
        background_weights: &mut [[SimdArray<f32>; 3]; MAX_PACKETS],
    ) {
        let (Self { surfaces, specular, packet_mask, .. }, factors) = (self, self.parameters.factors);
        let spread = (factors.ior - 1.0) * HALF_DISPERSION_SPREAD * factors.dispersion;
        let iors = [factors.ior - spread, factors.ior, factors.ior + spread].map(|ior| ior.max(1.0));
        let ray_count = if spread > 0.0 && factors.thickness > 0.0 { 3 } else { 1 };
        let (roughness_scale, exposure_recip) = (get_roughness_scale(factors), exposure.max(f32::MIN_POSITIVE).recip());
        kernel!(simd, {
            for packet in iter_set_bits(packet_mask) {
                let (surface, specular) = (&surfaces[packet % MAX_PACKETS], &specular[packet % MAX_PACKETS]);
                let (normal, view) = (Vec3s::load(simd, &surface.normal), Vec3s::load(simd, &specular.view));
                let level = backdrop.compute_level(specular.roughness.load(simd) * roughness_scale);
                let (n_dot_v, mut colors, mut alphas) = (normal.dot(view), [level; 3], [level; 3]);
                for (ray, ior) in iors.into_iter().enumerate().take(ray_count) {
                    // Snell's law, for a ray that enters from air.
                    let ratio = ior.recip();
                    let cosine = ((n_dot_v * n_dot_v - 1.0) * (ratio * ratio) + 1.0).max_deterministic(0.0).sqrt();
                    let direction = normal * (n_dot_v * ratio - cosine) - view * ratio;
                    let exit_point = Vec3s::load(simd, &varyings[packet % MAX_PACKETS].position)
                        + direction * surface.thickness.load(simd);
                    let texel = backdrop.sample(view_transform, exit_point, level);
                    for channel in ray..3 {
                        (colors[channel], alphas[channel]) = (texel[channel], texel[3]);
                    }
                }
                let weight = Vec3s::load(simd, &surface.transmission) * surface.mean_base_weight.load(simd);
                let transmitted = Vec3s::new(colors[0], colors[1], colors[2]) * weight * exposure_recip;
                radiance.add(
                    simd,
                    1 << packet,
                    #[inline(always)]
                    |_| transmitted,
                );
                (weight - weight * Vec3s::new(alphas[0], alphas[1], alphas[2]))
                    .clamp_deterministic(0.0, 1.0)
                    .store(&mut background_weights[packet % MAX_PACKETS]);
            }
        });
    }
}

/// Returns the normal that makes one lookup approximate an anisotropic reflection, as `KHR_materials_anisotropy`
/// suggests: it turns toward the camera about the axis across which highlights stretch.
#[inline(always)]
fn bend_normal<S: Simd>(surface: &Surface, view: Vec3s<S>, roughness: Floats<S>) -> Vec3s<S> {
    let (simd, normal) = (roughness.simd, Vec3s::load(roughness.simd, &surface.normal));
    let bitangent = normal.cross(Vec3s::load(simd, &surface.anisotropy_tangent));
    let weight = surface.anisotropy.load(simd) * (roughness - 1.0) + 1.0;
    bitangent.cross(view).cross(bitangent).lerp(normal, (weight * weight) * (weight * weight)).normalized()
}
