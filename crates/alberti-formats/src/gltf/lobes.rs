//! Converts the `KHR_materials_*` extensions that add lobes to the metallic-roughness BRDF, following their Khronos
//! specifications. A value outside its specified range is clamped.

use super::document::{self, Document, TextureInfo};
use alberti_asset::{ExtensionMap, MaterialExtensions};
use alberti_core::math::Vec3;

/// The minimum attenuation distance, in meters, which keeps the attenuation coefficient finite.
const MIN_ATTENUATION_DISTANCE: f32 = 1e-9;

/// Which of the lobes that a material declares are loaded.
#[derive(Clone, Copy, PartialEq)]
pub enum LobeFilter {
    Declared,
    /// Those whose factor is not zero.
    Active,
}

impl LobeFilter {
    /// Selects every declared lobe if an animation in `document` may raise a factor from zero.
    pub fn for_document(document: &Document) -> Self {
        let has_pointers = document.extensions_used.iter().any(|name| name == "KHR_animation_pointer");
        if has_pointers { Self::Declared } else { Self::Active }
    }
}

/// Converts the factors of the lobes of `material`, without their textures. Returns `None` if `filter` selects no lobe.
pub fn convert_lobes(material: &document::Material, filter: LobeFilter) -> Option<Box<MaterialExtensions>> {
    let desc = &material.extensions;
    if !declares_lobes(desc) {
        return None;
    }
    let mut factors = MaterialExtensions::default();
    convert_reflection(desc, &mut factors);
    convert_transmission(desc, &mut factors);
    convert_coatings(desc, &mut factors);
    let is_active = || {
        let default = MaterialExtensions::default();
        (factors.ior, factors.specular, factors.specular_color)
            != (default.ior, default.specular, default.specular_color)
            || ExtensionMap::ALL.into_iter().any(|map| match map {
                // The specular lobe is active by default, so it changes the material only through a texture.
                ExtensionMap::Specular | ExtensionMap::SpecularColor => get_texture(desc, map).is_some(),
                _ => is_lobe_active(&factors, map),
            })
    };
    (filter == LobeFilter::Declared || is_active()).then(|| Box::new(factors))
}

/// Iterates over the textures of the lobes of `material` that `filter` selects.
pub fn iter_lobe_textures(
    material: &document::Material,
    filter: LobeFilter,
) -> impl Iterator<Item = (ExtensionMap, &TextureInfo)> {
    convert_lobes(material, filter).into_iter().flat_map(move |factors| {
        (ExtensionMap::ALL.into_iter())
            .filter(move |&map| filter == LobeFilter::Declared || is_lobe_active(&factors, map))
            .filter_map(move |map| Some((map, get_texture(&material.extensions, map)?)))
    })
}

/// Whether a lit material has any of the extensions.
fn declares_lobes(desc: &document::MaterialExtensions) -> bool {
    desc.unlit.is_none()
        && (desc.anisotropy.is_some()
            || desc.clearcoat.is_some()
            || desc.diffuse_transmission.is_some()
            || desc.dispersion.is_some()
            || desc.ior.is_some()
            || desc.iridescence.is_some()
            || desc.sheen.is_some()
            || desc.specular.is_some()
            || desc.transmission.is_some()
            || desc.volume.is_some())
}

/// Whether the lobe that `map` belongs to has a nonzero factor.
fn is_lobe_active(factors: &MaterialExtensions, map: ExtensionMap) -> bool {
    use ExtensionMap::*;
    let factor = match map {
        Specular | SpecularColor => factors.specular,
        Transmission => factors.transmission,
        Thickness => factors.thickness.min(factors.transmission.max(factors.diffuse_transmission)),
        DiffuseTransmission | DiffuseTransmissionColor => factors.diffuse_transmission,
        Clearcoat | ClearcoatRoughness | ClearcoatNormal => factors.clearcoat,
        SheenColor | SheenRoughness => factors.sheen_color.max_element(),
        Iridescence | IridescenceThickness => factors.iridescence,
        Anisotropy => factors.anisotropy,
    };
    factor > 0.0
}

fn get_texture(desc: &document::MaterialExtensions, map: ExtensionMap) -> Option<&TextureInfo> {
    use ExtensionMap::*;
    let texture = match map {
        Specular => &desc.specular.as_ref()?.specular_texture,
        SpecularColor => &desc.specular.as_ref()?.specular_color_texture,
        Transmission => &desc.transmission.as_ref()?.transmission_texture,
        Thickness => &desc.volume.as_ref()?.thickness_texture,
        DiffuseTransmission => &desc.diffuse_transmission.as_ref()?.diffuse_transmission_texture,
        DiffuseTransmissionColor => &desc.diffuse_transmission.as_ref()?.diffuse_transmission_color_texture,
        Clearcoat => &desc.clearcoat.as_ref()?.clearcoat_texture,
        ClearcoatRoughness => &desc.clearcoat.as_ref()?.clearcoat_roughness_texture,
        ClearcoatNormal => &desc.clearcoat.as_ref()?.clearcoat_normal_texture,
        SheenColor => &desc.sheen.as_ref()?.sheen_color_texture,
        SheenRoughness => &desc.sheen.as_ref()?.sheen_roughness_texture,
        Iridescence => &desc.iridescence.as_ref()?.iridescence_texture,
        IridescenceThickness => &desc.iridescence.as_ref()?.iridescence_thickness_texture,
        Anisotropy => &desc.anisotropy.as_ref()?.anisotropy_texture,
    };
    texture.as_ref()
}

fn convert_reflection(desc: &document::MaterialExtensions, factors: &mut MaterialExtensions) {
    if let Some(ior) = desc.ior.as_ref().and_then(|extension| extension.ior) {
        factors.ior = if ior == 0.0 { 0.0 } else { ior.clamp(1.0, MaterialExtensions::MAX_IOR) };
    }
    if let Some(specular) = &desc.specular {
        set_scalar(&mut factors.specular, specular.specular_factor, 1.0);
        set_color(&mut factors.specular_color, specular.specular_color_factor, MaterialExtensions::MAX_MAGNITUDE);
    }
    if let Some(anisotropy) = &desc.anisotropy {
        set_scalar(&mut factors.anisotropy, anisotropy.anisotropy_strength, 1.0);
        set_signed(&mut factors.anisotropy_rotation, anisotropy.anisotropy_rotation);
    }
}

fn convert_transmission(desc: &document::MaterialExtensions, factors: &mut MaterialExtensions) {
    if let Some(transmission) = &desc.transmission {
        set_scalar(&mut factors.transmission, transmission.transmission_factor, 1.0);
    }
    if let Some(diffuse) = &desc.diffuse_transmission {
        set_scalar(&mut factors.diffuse_transmission, diffuse.diffuse_transmission_factor, 1.0);
        set_color(&mut factors.diffuse_transmission_color, diffuse.diffuse_transmission_color_factor, 1.0);
    }
    if let Some(volume) = &desc.volume {
        set_scalar(&mut factors.thickness, volume.thickness_factor, MaterialExtensions::MAX_MAGNITUDE);
        set_color(&mut factors.attenuation_color, volume.attenuation_color, 1.0);
        // JSON has no infinity, so some exporters write 0 for a volume without attenuation.
        if let Some(distance) = volume.attenuation_distance.filter(|&distance| distance > 0.0) {
            factors.attenuation_distance = distance.max(MIN_ATTENUATION_DISTANCE);
        }
    }
    if let Some(dispersion) = &desc.dispersion {
        set_scalar(&mut factors.dispersion, dispersion.dispersion, MaterialExtensions::MAX_DISPERSION);
    }
}

fn convert_coatings(desc: &document::MaterialExtensions, factors: &mut MaterialExtensions) {
    if let Some(clearcoat) = &desc.clearcoat {
        set_scalar(&mut factors.clearcoat, clearcoat.clearcoat_factor, 1.0);
        set_scalar(&mut factors.clearcoat_roughness, clearcoat.clearcoat_roughness_factor, 1.0);
        let normal_scale = clearcoat.clearcoat_normal_texture.as_ref().and_then(|info| info.scale);
        set_signed(&mut factors.clearcoat_normal_scale, normal_scale);
    }
    if let Some(sheen) = &desc.sheen {
        set_color(&mut factors.sheen_color, sheen.sheen_color_factor, 1.0);
        set_scalar(&mut factors.sheen_roughness, sheen.sheen_roughness_factor, 1.0);
    }
    if let Some(film) = &desc.iridescence {
        set_scalar(&mut factors.iridescence, film.iridescence_factor, 1.0);
        factors.iridescence_ior =
            film.iridescence_ior.unwrap_or(factors.iridescence_ior).clamp(1.0, MaterialExtensions::MAX_IOR);
        set_scalar(
            &mut factors.iridescence_thickness[0],
            film.iridescence_thickness_minimum,
            MaterialExtensions::MAX_MAGNITUDE,
        );
        set_scalar(
            &mut factors.iridescence_thickness[1],
            film.iridescence_thickness_maximum,
            MaterialExtensions::MAX_MAGNITUDE,
        );
    }
}

/// Sets `parameter` to `value`, if present, clamped to [0, `max`].
fn set_scalar(parameter: &mut f32, value: Option<f32>, max: f32) {
    *parameter = value.unwrap_or(*parameter).clamp(0.0, max);
}

/// Sets `parameter` to `value`, if present, clamped to ±[`MaterialExtensions::MAX_MAGNITUDE`].
fn set_signed(parameter: &mut f32, value: Option<f32>) {
    *parameter =
        value.unwrap_or(*parameter).clamp(-MaterialExtensions::MAX_MAGNITUDE, MaterialExtensions::MAX_MAGNITUDE);
}

/// Sets `parameter` to `value`, if present, with each channel clamped to [0, `max`].
fn set_color(parameter: &mut Vec3, value: Option<[f32; 3]>, max: f32) {
    *parameter = value.map_or(*parameter, Vec3::from).clamp(Vec3::ZERO, Vec3::splat(max));
}
