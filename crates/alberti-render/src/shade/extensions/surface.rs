//! The per-pixel weights of the lobes of an extended material.
//!
//! From the top, the layers are clearcoat, sheen, the specular reflection, and a base that scatters the rest diffusely
//! or transmits it. What a layer takes from those below depends only on the view direction, so it is folded into their
//! weights once, for all lights.

use super::{iridescence, sheen};
use crate::shade::brdf::compute_schlick_weight;
use crate::shade::ibl::SplitSum;
use crate::shade::material::{ShadingInputs, SpecularInputs, Texels, load_rgb};
use crate::varyings::{MAX_PACKETS, Varyings};
use alberti_asset::{ExtensionMap, Material, MaterialExtensions};
use alberti_core::math::{Vec2, Vec3};
use alberti_core::simd::*;

type Row = SimdArray<f32>;

/// The lobes of 16 pixels. The fields of a lobe that the material lacks are not written.
#[derive(Clone, Copy, Default)]
pub struct Surface {
    pub normal: [Row; 3],
    /// The specular reflectance at normal and at grazing incidence.
    pub fresnel: [[Row; 3]; 2],
    /// The fraction of light that reaches the base, at normal and at grazing incidence.
    pub base_weight: [Row; 2],
    /// The fractions of uniform light that the specular lobe reflects, and that reach the base.
    pub specular_albedo: [Row; 3],
    pub mean_base_weight: Row,
    /// The colors that the base reflects diffusely, transmits diffusely, and transmits specularly.
    pub diffuse: [Row; 3],
    pub diffuse_transmission: [Row; 3],
    pub transmission: [Row; 3],
    /// The thickness of the volume, in camera-space units.
    pub thickness: Row,
    pub anisotropy: Row,
    /// The unit direction along which highlights stretch.
    pub anisotropy_tangent: [Row; 3],
    pub sheen_color: [Row; 3],
    pub sheen_roughness: Row,
    pub sheen_albedo: Row,
    /// The strength of the clearcoat times its Fresnel term. It is always written.
    pub clearcoat_weight: Row,
    pub clearcoat_roughness: Row,
    pub clearcoat_normal: [Row; 3],
    /// The color that the surface shows under constant ambient light.
    pub ambient_albedo: [Row; 3],
}

/// An extended material and its sampled textures.
#[derive(Clone, Copy)]
pub struct Parameters<'a> {
    pub factors: &'a MaterialExtensions,
    pub texels: [Option<&'a Texels>; ExtensionMap::ALL.len()],
    /// Camera-space units per unit of object space, and per meter.
    pub units_per_object_unit: f32,
    pub units_per_meter: f32,
}

impl Parameters<'_> {
    pub fn has_sheen(&self) -> bool {
        self.factors.sheen_color != Vec3::ZERO
    }

    /// Returns `factor` times `channel` of `map`.
    #[inline(always)]
    fn load_scalar<S: Simd>(
        &self,
        simd: S,
        packet: usize,
        factor: f32,
        map: ExtensionMap,
        channel: usize,
    ) -> Floats<S> {
        match self.texels[map as usize] {
            Some(texels) => texels[packet % MAX_PACKETS][channel].load(simd) * factor,
            None => splat_f32(simd, factor),
        }
    }

    #[inline(always)]
    fn load_color<S: Simd>(&self, simd: S, packet: usize, factor: Vec3, map: ExtensionMap) -> Vec3s<S> {
        match self.texels[map as usize] {
            Some(texels) => load_rgb(simd, &texels[packet % MAX_PACKETS]) * factor,
            None => Vec3s::splat(simd, factor),
        }
    }

    /// Computes the surfaces of the packets of `inputs`. Their normals and clearcoat normals must be set.
    #[inline(never)]
    pub fn compute_surfaces<S: Simd>(
        &self,
        simd: S,
        inputs: ShadingInputs,
        specular: &[SpecularInputs; MAX_PACKETS],
        surfaces: &mut [Surface; MAX_PACKETS],
    ) {
        let factors = self.factors;
        let root = (factors.ior - 1.0) / (factors.ior + 1.0);
        let f0_color = factors.specular_color * (root * root);
        let rotation = Vec2::from_angle(factors.anisotropy_rotation);
        // By the Beer-Lambert law, a path of `d` camera-space units transmits `2^(d · this)`.
        let log_attenuation = factors.attenuation_color.max(Vec3::splat(f32::MIN_POSITIVE)).map(libm::log2f)
            / (factors.attenuation_distance * self.units_per_meter);
        kernel!(simd, {
            let one = splat_f32(simd, 1.0);
            for packet in iter_set_bits(inputs.packet_mask) {
                let (surface, specular) = (&mut surfaces[packet % MAX_PACKETS], &specular[packet % MAX_PACKETS]);
                let (view, base_color) = (Vec3s::load(simd, &specular.view), inputs.color(simd, packet));
                let n_dot_v = view.dot(Vec3s::load(simd, &surface.normal)).abs().min_deterministic(1.0);
                let (coating_transmittance, sheen_reflectance) = self.compute_coatings(packet, view, n_dot_v, surface);

                let (metallic, split_sum) =
                    (specular.metallic.load(simd), SplitSum::new(n_dot_v, specular.roughness.load(simd)));
                let strength = self.load_scalar(simd, packet, factors.specular, ExtensionMap::Specular, 3);
                let dielectric_f0 =
                    self.load_color(simd, packet, f0_color, ExtensionMap::SpecularColor).clamp_deterministic(0.0, 1.0);
                let dielectric_albedo = split_sum.compute_color_albedo(dielectric_f0) * strength;
                let mut albedo = dielectric_albedo.lerp(split_sum.compute_color_albedo(base_color), metallic);
                let dielectric_f0 = dielectric_f0 * strength;
                let mut fresnel = [
                    dielectric_f0.lerp(base_color, metallic),
                    Vec3s::from_scalar(strength + (one - strength) * metallic),
                ];
                let mut reflected = [dielectric_f0.max_element(), strength, dielectric_albedo.max_element()];
                if factors.iridescence > 0.0 {
                    let [min, max] = factors.iridescence_thickness;
                    let thickness =
                        self.load_scalar(simd, packet, max - min, ExtensionMap::IridescenceThickness, 1) + min;
                    let weight = self.load_scalar(simd, packet, factors.iridescence, ExtensionMap::Iridescence, 0);
                    let weight = thickness.simd_gt(0.0).select(weight, one * 0.0);
                    let film = iridescence::eval_thin_film(factors.iridescence_ior, thickness, n_dot_v, fresnel[0]);
                    (albedo, fresnel) =
                        (albedo.lerp(film, weight), [fresnel[0].lerp(film, weight), fresnel[1].lerp(film, weight)]);
                    for reflected in &mut reflected {
                        *reflected += (film.max_element() - *reflected) * weight;
                    }
                }
                for index in 0..2 {
                    (fresnel[index] * coating_transmittance).store(&mut surface.fresnel[index]);
                    surface.base_weight[index].store(one - reflected[index]);
                }
                (albedo * coating_transmittance).store(&mut surface.specular_albedo);
                surface.mean_base_weight.store(one - reflected[2]);

                let mut diffuse_weight = (one - metallic) * coating_transmittance;
                let mut ambient_weight = coating_transmittance;
                if factors.transmission > 0.0 || factors.diffuse_transmission > 0.0 {
                    let thickness = factors.thickness * self.units_per_object_unit;
                    let thickness = self.load_scalar(simd, packet, thickness, ExtensionMap::Thickness, 1);
                    let attenuation = (Vec3s::splat(simd, log_attenuation) * thickness).map(exp2);
                    let weight = diffuse_weight
                        * self.load_scalar(simd, packet, factors.transmission, ExtensionMap::Transmission, 0);
                    (base_color * attenuation * weight).store(&mut surface.transmission);
                    (diffuse_weight, ambient_weight) = (diffuse_weight - weight, ambient_weight - weight);
                    let weight = diffuse_weight
                        * self.load_scalar(
                            simd,
                            packet,
                            factors.diffuse_transmission,
                            ExtensionMap::DiffuseTransmission,
                            3,
                        );
                    let color = factors.diffuse_transmission_color;
                    let color = self.load_color(simd, packet, color, ExtensionMap::DiffuseTransmissionColor)
                        * attenuation
                        * weight;
                    color.store(&mut surface.diffuse_transmission);
                    surface.thickness.store(thickness);
                    diffuse_weight -= weight;
                    (base_color * (ambient_weight - weight) + color + sheen_reflectance)
                        .store(&mut surface.ambient_albedo);
                } else {
                    (base_color * ambient_weight + sheen_reflectance).store(&mut surface.ambient_albedo);
                }
                (base_color * diffuse_weight).store(&mut surface.diffuse);
                if factors.anisotropy > 0.0 {
                    self.compute_anisotropy(simd, packet, rotation, &inputs.varyings[packet % MAX_PACKETS], surface);
                }
            }
        });
    }

    /// Computes the clearcoat and the sheen. Returns the fraction of light that passes both, and the fraction of uniform
    /// light that the sheen reflects.
    #[inline(always)]
    fn compute_coatings<S: Simd>(
        &self,
        packet: usize,
        view: Vec3s<S>,
        n_dot_v: Floats<S>,
        surface: &mut Surface,
    ) -> (Floats<S>, Vec3s<S>) {
        let (simd, factors) = (n_dot_v.simd, self.factors);
        let mut clearcoat_weight = splat_f32(simd, 0.0);
        if factors.clearcoat > 0.0 {
            let cosine = view.dot(Vec3s::load(simd, &surface.clearcoat_normal)).abs().min_deterministic(1.0);
            let fresnel = compute_schlick_weight(cosine) * (1.0 - Material::DIELECTRIC_F0) + Material::DIELECTRIC_F0;
            clearcoat_weight = fresnel * self.load_scalar(simd, packet, factors.clearcoat, ExtensionMap::Clearcoat, 0);
            let roughness =
                self.load_scalar(simd, packet, factors.clearcoat_roughness, ExtensionMap::ClearcoatRoughness, 1);
            surface.clearcoat_roughness.store(roughness);
        }
        surface.clearcoat_weight.store(clearcoat_weight);
        let transmittance = -clearcoat_weight + 1.0;
        if !self.has_sheen() {
            return (transmittance, Vec3s::splat(simd, Vec3::ZERO));
        }
        let color = self.load_color(simd, packet, factors.sheen_color, ExtensionMap::SheenColor) * transmittance;
        let roughness = self.load_scalar(simd, packet, factors.sheen_roughness, ExtensionMap::SheenRoughness, 3);
        let roughness = roughness.clamp_deterministic(sheen::MIN_ROUGHNESS, 1.0);
        let albedo = sheen::estimate_albedo(roughness, n_dot_v);
        color.store(&mut surface.sheen_color);
        surface.sheen_roughness.store(roughness);
        surface.sheen_albedo.store(albedo);
        ((transmittance - color.max_element() * albedo).max_deterministic(0.0), color * albedo)
    }

    /// Computes the strength and direction of the anisotropy. `rotation` is the cosine and sine of its angle.
    #[inline(always)]
    fn compute_anisotropy<S: Simd>(
        &self,
        simd: S,
        packet: usize,
        rotation: Vec2,
        varyings: &Varyings,
        surface: &mut Surface,
    ) {
        let texel = match self.texels[ExtensionMap::Anisotropy as usize] {
            Some(texels) => load_rgb(simd, &texels[packet % MAX_PACKETS]),
            None => Vec3s::splat(simd, Vec3::new(1.0, 0.5, 1.0)),
        };
        let (x, y) = (texel.x * 2.0 - 1.0, texel.y * 2.0 - 1.0);
        let (normal, tangent) = (Vec3s::load(simd, &varyings.normal), load_rgb(simd, &varyings.tangent));
        let tangent = (tangent - normal * normal.dot(tangent)).normalized();
        let bitangent = normal.cross(tangent) * splat_f32(simd, 1.0).copysign(varyings.tangent[3].load(simd));
        let direction = tangent * (x * rotation.x - y * rotation.y) + bitangent * (x * rotation.y + y * rotation.x);
        let mapped_normal = Vec3s::load(simd, &surface.normal);
        let direction = direction - mapped_normal * mapped_normal.dot(direction);
        // Without a direction, as on a mesh that has no texture coordinates, any tangent keeps the lobe finite.
        let has_direction = direction.dot(direction).simd_gt(1e-12);
        let fallback = mapped_normal.cross(Vec3s::splat(simd, Vec3::new(0.01, 1.0, 0.02)));
        let weight = has_direction.select(splat_f32(simd, 1.0), splat_f32(simd, 0.0));
        (direction * weight + fallback * (-weight + 1.0)).normalized().store(&mut surface.anisotropy_tangent);
        surface.anisotropy.store(texel.z * self.factors.anisotropy);
    }
}
