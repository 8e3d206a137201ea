//! The material keys that set [`MaterialExtensions`]: transmission, clearcoat, sheen and the other lobes.

use crate::math::{Color, Vec3};
use crate::model::{ColorSpace, ExtensionMap, MaterialExtensions, TextureBinding};
use crate::scene::build::values::get_f32_or;
use crate::scene::desc::{MaterialDesc, TextureSource};

impl MaterialDesc {
    /// Whether the desc has any key that sets [`MaterialExtensions`].
    pub(super) fn has_extensions(&self) -> bool {
        let numbers = [
            self.ior,
            self.specular,
            self.transmission,
            self.thickness,
            self.attenuation_distance,
            self.dispersion,
            self.diffuse_transmission,
            self.clearcoat,
            self.clearcoat_roughness,
            self.clearcoat_normal_scale,
            self.sheen_roughness,
            self.iridescence,
            self.iridescence_ior,
            self.iridescence_thickness,
            self.iridescence_thickness_min,
            self.anisotropy,
            self.anisotropy_rotation,
        ];
        let colors = [self.specular_color, self.attenuation_color, self.diffuse_transmission_color, self.sheen_color];
        numbers.iter().any(Option::is_some)
            || colors.iter().any(Option::is_some)
            || ExtensionMap::ALL.iter().any(|&map| self.get_extension_texture(map).1.is_some())
    }

    pub(super) fn build_extensions(
        &self,
        bind_texture: impl Fn(&Option<TextureSource>, ColorSpace) -> Option<TextureBinding>,
    ) -> MaterialExtensions {
        let defaults = MaterialExtensions::default();
        let color_or = |color: Option<Color>, default| color.map_or(default, |color| color.to_linear().truncate());
        // The factor that a texture multiplies defaults to 0, or to 1 if the texture is present.
        let get_default_factor = |map| f32::from(self.get_extension_texture(map).1.is_some());
        let resolve_factor = |factor, map| get_f32_or(factor, get_default_factor(map));
        let [min_film_thickness, max_film_thickness] = defaults.iridescence_thickness;
        MaterialExtensions {
            ior: get_f32_or(self.ior, defaults.ior),
            specular: get_f32_or(self.specular, defaults.specular),
            specular_color: color_or(self.specular_color, defaults.specular_color),
            transmission: resolve_factor(self.transmission, ExtensionMap::Transmission),
            thickness: resolve_factor(self.thickness, ExtensionMap::Thickness),
            attenuation_color: color_or(self.attenuation_color, defaults.attenuation_color),
            attenuation_distance: get_f32_or(self.attenuation_distance, defaults.attenuation_distance),
            dispersion: get_f32_or(self.dispersion, defaults.dispersion),
            diffuse_transmission: resolve_factor(self.diffuse_transmission, ExtensionMap::DiffuseTransmission),
            diffuse_transmission_color: color_or(self.diffuse_transmission_color, defaults.diffuse_transmission_color),
            clearcoat: resolve_factor(self.clearcoat, ExtensionMap::Clearcoat),
            clearcoat_roughness: resolve_factor(self.clearcoat_roughness, ExtensionMap::ClearcoatRoughness),
            clearcoat_normal_scale: get_f32_or(self.clearcoat_normal_scale, defaults.clearcoat_normal_scale),
            sheen_color: color_or(self.sheen_color, Vec3::splat(get_default_factor(ExtensionMap::SheenColor))),
            sheen_roughness: resolve_factor(self.sheen_roughness, ExtensionMap::SheenRoughness),
            iridescence: resolve_factor(self.iridescence, ExtensionMap::Iridescence),
            iridescence_ior: get_f32_or(self.iridescence_ior, defaults.iridescence_ior),
            iridescence_thickness: [
                get_f32_or(self.iridescence_thickness_min, min_film_thickness),
                get_f32_or(self.iridescence_thickness, max_film_thickness),
            ],
            anisotropy: resolve_factor(self.anisotropy, ExtensionMap::Anisotropy),
            anisotropy_rotation: self
                .anisotropy_rotation
                .map_or(defaults.anisotropy_rotation, |degrees| (degrees % 360.0).to_radians() as f32),
            maps: ExtensionMap::ALL.map(|map| bind_texture(self.get_extension_texture(map).1, map.color_space())),
        }
    }
}
