//! The `[material.NAME]` tables and inline materials.

use super::rules::{reject_key, reject_keys};
use super::table::define_desc;
use super::{DescError, TextureSource};
use crate::math::{Color, DVec2};
use crate::model::{ColorSpace, ExtensionMap};
use crate::scene::TextureFilter;

define_desc! {
    /// A surface's appearance, in glTF's metallic-roughness model with its extensions.
    #[validate = check_relations]
    pub struct MaterialDesc {
        /// Base color, multiplied by the texture. Default: `#cccccc`, or white with a texture.
        pub color: Option<Color>,
        /// Multiplier for the base color's alpha. Default: 1.
        pub opacity: Option<f64> as Fraction,
        /// Path of the base color texture, a PNG or JPEG image.
        pub texture: Option<TextureSource>,
        /// Two colors of a 2 × 2 checkerboard texture, instead of `texture`.
        pub checker: Option<[Color; 2]>,
        /// Metallic factor, from 0 for a dielectric to 1 for a metal. Default: 0, or 1 with its texture.
        pub metallic: Option<f64> as Fraction,
        /// Roughness factor, from 0 for a mirror to 1 for a matte surface. Default: 0.6, or 1 with its texture.
        pub roughness: Option<f64> as Fraction,
        /// Path of a texture whose green channel multiplies `roughness` and whose blue channel multiplies `metallic`.
        pub metallic_roughness_texture: Option<TextureSource>,
        /// Path of a tangent-space normal map, with green pointing to the top of the image.
        pub normal_texture: Option<TextureSource>,
        /// Multiplier for the normal map's X and Y components. Default: 1.
        pub normal_scale: Option<f64> as Number,
        /// Path of a texture whose red channel multiplies ambient and environment light.
        pub occlusion_texture: Option<TextureSource>,
        /// Emitted color, which does not light other surfaces. Default: black, or white with its texture.
        pub emissive: Option<Color>,
        /// Multiplier for `emissive`. Default: 1.
        pub emissive_intensity: Option<f64> as NonNegative,
        /// Path of a texture that multiplies `emissive`.
        pub emissive_texture: Option<TextureSource>,
        /// Texture coordinate scale: one number or `[u, v]`. Default: 1.
        pub repeat: Option<DVec2> as UvScale,
        /// Texture magnification filter. Default: `linear`.
        pub filter: Option<TextureFilter>,
        /// Alpha mode: `mask` is alpha testing, `blend` is alpha blending. Default: `opaque`, or `blend` if alpha is
        /// below 1.
        pub alpha: Option<AlphaKind>,
        /// With `mask`: the minimum alpha that passes the alpha test. Default: 0.5.
        pub cutoff: Option<f64> as Fraction,
        /// Whether back faces are rendered. Default: false, or the model's own setting.
        pub two_sided: Option<bool>,
        /// Whether the base color is rendered without lighting.
        pub unlit: Option<bool>,
        /// Whether the surface casts shadows and occludes ambient light. Default: true.
        pub casts_shadows: Option<bool>,
        /// Index of refraction, at least 1. Default: 1.5.
        pub ior: Option<f64> as RefractiveIndex,
        /// Strength of a dielectric's specular reflection. Default: 1.
        pub specular: Option<f64> as Fraction,
        /// Path of a texture whose alpha channel multiplies `specular`.
        pub specular_texture: Option<TextureSource>,
        /// Multiplier for a dielectric's reflectance at normal incidence. Default: white.
        pub specular_color: Option<Color>,
        /// Path of a texture that multiplies `specular_color`.
        pub specular_color_texture: Option<TextureSource>,
        /// Fraction of the light entering the surface that passes through, as in glass. Default: 0, or 1 with its
        /// texture.
        pub transmission: Option<f64> as Fraction,
        /// Path of a texture whose red channel multiplies `transmission`.
        pub transmission_texture: Option<TextureSource>,
        /// Thickness of the refracting volume, before the object's `scale`. Default: 0, a thin wall, or 1 with its
        /// texture.
        pub thickness: Option<f64> as NonNegative,
        /// Path of a texture whose green channel multiplies `thickness`.
        pub thickness_texture: Option<TextureSource>,
        /// Color of white light after `attenuation_distance` in the volume. Default: white.
        pub attenuation_color: Option<Color>,
        /// Distance in meters after which white light in the volume has `attenuation_color`. Default: infinite.
        pub attenuation_distance: Option<f64> as Positive,
        /// Chromatic dispersion of refraction: 20 divided by the Abbe number. Default: 0.
        pub dispersion: Option<f64> as NonNegative,
        /// Fraction of diffuse light that leaves on the opposite side, as in paper. Default: 0, or 1 with its texture.
        pub diffuse_transmission: Option<f64> as Fraction,
        /// Path of a texture whose alpha channel multiplies `diffuse_transmission`.
        pub diffuse_transmission_texture: Option<TextureSource>,
        /// Color of diffusely transmitted light. Default: white.
        pub diffuse_transmission_color: Option<Color>,
        /// Path of a texture that multiplies `diffuse_transmission_color`.
        pub diffuse_transmission_color_texture: Option<TextureSource>,
        /// Strength of a clear layer over the material, as in car paint. Default: 0, or 1 with its texture.
        pub clearcoat: Option<f64> as Fraction,
        /// Path of a texture whose red channel multiplies `clearcoat`.
        pub clearcoat_texture: Option<TextureSource>,
        /// Roughness of the clearcoat. Default: 0, or 1 with its texture.
        pub clearcoat_roughness: Option<f64> as Fraction,
        /// Path of a texture whose green channel multiplies `clearcoat_roughness`.
        pub clearcoat_roughness_texture: Option<TextureSource>,
        /// Path of the clearcoat's tangent-space normal map.
        pub clearcoat_normal_texture: Option<TextureSource>,
        /// Multiplier for the X and Y components of the clearcoat's normal map. Default: 1.
        pub clearcoat_normal_scale: Option<f64> as Number,
        /// Color that fibers scatter at grazing angles, as in velvet. Default: black, or white with its texture.
        pub sheen_color: Option<Color>,
        /// Path of a texture that multiplies `sheen_color`.
        pub sheen_color_texture: Option<TextureSource>,
        /// Roughness of the sheen. Default: 0, or 1 with its texture.
        pub sheen_roughness: Option<f64> as Fraction,
        /// Path of a texture whose alpha channel multiplies `sheen_roughness`.
        pub sheen_roughness_texture: Option<TextureSource>,
        /// Strength of thin-film interference, as in a soap bubble. Default: 0, or 1 with its texture.
        pub iridescence: Option<f64> as Fraction,
        /// Path of a texture whose red channel multiplies `iridescence`.
        pub iridescence_texture: Option<TextureSource>,
        /// The film's index of refraction, at least 1. Default: 1.3.
        pub iridescence_ior: Option<f64> as RefractiveIndex,
        /// The film's thickness in nanometers. Default: 400.
        pub iridescence_thickness: Option<f64> as NonNegative,
        /// Path of a texture whose green channel interpolates from `iridescence_thickness_min` to
        /// `iridescence_thickness`.
        pub iridescence_thickness_texture: Option<TextureSource>,
        /// The film's thickness in nanometers where `iridescence_thickness_texture` is 0. Default: 100.
        pub iridescence_thickness_min: Option<f64> as NonNegative,
        /// How far highlights stretch along the tangent, as on brushed metal. Default: 0, or 1 with its texture.
        pub anisotropy: Option<f64> as Fraction,
        /// Angle in degrees from the tangent toward the bitangent, along which highlights stretch. Default: 0.
        pub anisotropy_rotation: Option<f64> as Number,
        /// Path of a texture with a tangent-space direction in red and green, whose blue channel multiplies
        /// `anisotropy`.
        pub anisotropy_texture: Option<TextureSource>,
    }
}

alberti_core::keyword_enum! {
    /// How a material's alpha is used.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum AlphaKind {
        /// Alpha is ignored.
        Opaque = "opaque",
        /// Alpha testing against `cutoff`.
        Mask = "mask",
        /// Alpha blending.
        Blend = "blend",
    }
}

impl MaterialDesc {
    /// Iterates over the textures that are set: each one's key, its source, and the color space of its file.
    pub fn texture_sources(&self) -> impl Iterator<Item = (&'static str, &TextureSource, ColorSpace)> {
        let core_textures = [
            ("texture", &self.texture, ColorSpace::Srgb),
            ("emissive_texture", &self.emissive_texture, ColorSpace::Srgb),
            ("metallic_roughness_texture", &self.metallic_roughness_texture, ColorSpace::Linear),
            ("normal_texture", &self.normal_texture, ColorSpace::Linear),
            ("occlusion_texture", &self.occlusion_texture, ColorSpace::Linear),
        ];
        let extension_textures = ExtensionMap::ALL.map(|map| {
            let (key, source) = self.get_extension_texture(map);
            (key, source, map.color_space())
        });
        let textures = core_textures.into_iter().chain(extension_textures);
        textures.filter_map(|(key, source, color_space)| Some((key, source.as_ref()?, color_space)))
    }

    /// Returns the key and the value of the texture for `map`.
    pub(crate) fn get_extension_texture(&self, map: ExtensionMap) -> (&'static str, &Option<TextureSource>) {
        match map {
            ExtensionMap::Specular => ("specular_texture", &self.specular_texture),
            ExtensionMap::SpecularColor => ("specular_color_texture", &self.specular_color_texture),
            ExtensionMap::Transmission => ("transmission_texture", &self.transmission_texture),
            ExtensionMap::Thickness => ("thickness_texture", &self.thickness_texture),
            ExtensionMap::DiffuseTransmission => ("diffuse_transmission_texture", &self.diffuse_transmission_texture),
            ExtensionMap::DiffuseTransmissionColor => {
                ("diffuse_transmission_color_texture", &self.diffuse_transmission_color_texture)
            }
            ExtensionMap::Clearcoat => ("clearcoat_texture", &self.clearcoat_texture),
            ExtensionMap::ClearcoatRoughness => ("clearcoat_roughness_texture", &self.clearcoat_roughness_texture),
            ExtensionMap::ClearcoatNormal => ("clearcoat_normal_texture", &self.clearcoat_normal_texture),
            ExtensionMap::SheenColor => ("sheen_color_texture", &self.sheen_color_texture),
            ExtensionMap::SheenRoughness => ("sheen_roughness_texture", &self.sheen_roughness_texture),
            ExtensionMap::Iridescence => ("iridescence_texture", &self.iridescence_texture),
            ExtensionMap::IridescenceThickness => {
                ("iridescence_thickness_texture", &self.iridescence_thickness_texture)
            }
            ExtensionMap::Anisotropy => ("anisotropy_texture", &self.anisotropy_texture),
        }
    }

    /// Rejects keys that would have no effect.
    fn check_relations(&self) -> Result<(), DescError> {
        if self.checker.is_none() && self.texture_sources().next().is_none() {
            reject_keys!(self: repeat, filter; "a material with no `texture`, `checker` or other texture");
        }
        if self.texture.is_some() {
            reject_key(&self.checker, "checker", "a material with a `texture`")?;
        }
        if self.normal_texture.is_none() {
            reject_key(&self.normal_scale, "normal_scale", "a material with no `normal_texture`")?;
        }
        if self.emissive.is_none() && self.emissive_texture.is_none() {
            reject_key(
                &self.emissive_intensity,
                "emissive_intensity",
                "a material with no `emissive` color or texture",
            )?;
        }
        if self.alpha != Some(AlphaKind::Mask) {
            reject_key(&self.cutoff, "cutoff", "a material without alpha = \"mask\"")?;
        }
        self.reject_unused_volume_keys()?;
        self.reject_unused_lobe_keys()
    }

    /// Whether the desc has the key `factor`, or the texture `map` that multiplies it.
    fn has_factor<T>(&self, factor: &Option<T>, map: ExtensionMap) -> bool {
        factor.is_some() || self.get_extension_texture(map).1.is_some()
    }

    /// Rejects the keys of transmission and of the volume that would have no effect.
    fn reject_unused_volume_keys(&self) -> Result<(), DescError> {
        let has_transmission = self.has_factor(&self.transmission, ExtensionMap::Transmission);
        let has_diffuse_transmission = self.has_factor(&self.diffuse_transmission, ExtensionMap::DiffuseTransmission);
        let has_thickness = self.has_factor(&self.thickness, ExtensionMap::Thickness);
        if !has_diffuse_transmission {
            reject_keys!(self: diffuse_transmission_color, diffuse_transmission_color_texture;
                "a material with no `diffuse_transmission`");
        }
        if !(has_transmission || has_diffuse_transmission) {
            reject_keys!(self: thickness, thickness_texture;
                "a material with no `transmission` or `diffuse_transmission`");
        }
        if !has_transmission {
            reject_keys!(self: dispersion; "a material with no `transmission`");
        }
        if !has_thickness {
            reject_keys!(self: attenuation_color, attenuation_distance, dispersion; "a material with no `thickness`");
        }
        if self.attenuation_distance.is_none() {
            reject_keys!(self: attenuation_color; "a material with no `attenuation_distance`");
        }
        if self.attenuation_color.is_none() {
            reject_keys!(self: attenuation_distance; "a material with no `attenuation_color`");
        }
        Ok(())
    }

    /// Rejects the keys of the reflection lobes that would have no effect.
    fn reject_unused_lobe_keys(&self) -> Result<(), DescError> {
        if !self.has_factor(&self.clearcoat, ExtensionMap::Clearcoat) {
            reject_keys!(self: clearcoat_roughness, clearcoat_roughness_texture, clearcoat_normal_texture;
                "a material with no `clearcoat`");
        }
        if self.clearcoat_normal_texture.is_none() {
            reject_keys!(self: clearcoat_normal_scale; "a material with no `clearcoat_normal_texture`");
        }
        if !self.has_factor(&self.sheen_color, ExtensionMap::SheenColor) {
            reject_keys!(self: sheen_roughness, sheen_roughness_texture; "a material with no `sheen_color`");
        }
        if !self.has_factor(&self.iridescence, ExtensionMap::Iridescence) {
            reject_keys!(self: iridescence_ior, iridescence_thickness, iridescence_thickness_texture;
                "a material with no `iridescence`");
        }
        if self.iridescence_thickness_texture.is_none() {
            reject_keys!(self: iridescence_thickness_min; "a material with no `iridescence_thickness_texture`");
        }
        if !self.has_factor(&self.anisotropy, ExtensionMap::Anisotropy) {
            reject_keys!(self: anisotropy_rotation; "a material with no `anisotropy`");
        }
        Ok(())
    }
}
