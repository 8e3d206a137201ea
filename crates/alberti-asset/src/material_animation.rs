//! The material parameters that clips can animate, as in glTF's `KHR_animation_pointer`.

use alberti_core::archive::Archive;
use alberti_core::math::{Affine2, Vec2, Vec3, Vec4};

use crate::{AlphaMode, ExtensionMap, Material, MaterialExtensions, TextureBinding};

/// A material that clips animate: the primitives that use it, and the parameters that [`Material`] stores only in
/// combined form.
#[derive(Clone, Debug, Archive)]
pub struct AnimatedMaterial {
    /// The indices of the primitives that use the material.
    pub primitives: Vec<usize>,
    /// The emitted color. [`Material::emissive`] is this times `emissive_strength`.
    pub emissive_color: Vec3,
    /// The factor on `emissive_color`.
    pub emissive_strength: f32,
    /// The components of [`TextureBinding::texture_from_uv`]. The transform of a texture that is not listed is constant.
    pub uv_transforms: Vec<(MaterialMap, UvTransform)>,
}

/// A texture of a [`Material`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive)]
pub enum MaterialMap {
    /// [`Material::base_color_map`].
    BaseColor,
    /// [`Material::metallic_roughness_map`].
    MetallicRoughness,
    /// [`Material::normal_map`].
    Normal,
    /// [`Material::occlusion_map`].
    Occlusion,
    /// [`Material::emissive_map`].
    Emissive,
    /// A texture of [`Material::extensions`].
    Extension(ExtensionMap),
}

/// A scale, then a rotation, then an offset of texture coordinates, as in glTF's `KHR_texture_transform`.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct UvTransform {
    /// The translation, in texture widths and heights.
    pub offset: Vec2,
    /// The angle in radians, counterclockwise as seen in the image, where V points down.
    pub rotation: f32,
    /// The factors on U and V.
    pub scale: Vec2,
}

/// The material parameter that a channel animates. Unless noted, it is the field of the same name in [`Material`] or
/// [`MaterialExtensions`]. Values are clamped to the parameter's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive)]
#[expect(missing_docs, reason = "the fields that the variants name are documented")]
pub enum MaterialProperty {
    BaseColor,
    Metallic,
    Roughness,
    NormalScale,
    OcclusionStrength,
    /// The cutoff of [`AlphaMode::Mask`]. It has no effect in another mode.
    AlphaCutoff,
    /// [`AnimatedMaterial::emissive_color`].
    EmissiveColor,
    /// [`AnimatedMaterial::emissive_strength`].
    EmissiveStrength,
    Ior,
    Specular,
    SpecularColor,
    Transmission,
    Thickness,
    AttenuationDistance,
    AttenuationColor,
    Dispersion,
    DiffuseTransmission,
    DiffuseTransmissionColor,
    Clearcoat,
    ClearcoatRoughness,
    ClearcoatNormalScale,
    SheenColor,
    SheenRoughness,
    Iridescence,
    IridescenceIor,
    /// Element 0 of [`MaterialExtensions::iridescence_thickness`].
    IridescenceMinThickness,
    /// Element 1 of [`MaterialExtensions::iridescence_thickness`].
    IridescenceMaxThickness,
    Anisotropy,
    AnisotropyRotation,
    /// [`UvTransform::offset`].
    UvOffset(MaterialMap),
    /// [`UvTransform::rotation`].
    UvRotation(MaterialMap),
    /// [`UvTransform::scale`].
    UvScale(MaterialMap),
}

impl MaterialProperty {
    pub(crate) fn component_count(self) -> usize {
        match self {
            Self::BaseColor => 4,
            Self::EmissiveColor
            | Self::SpecularColor
            | Self::AttenuationColor
            | Self::DiffuseTransmissionColor
            | Self::SheenColor => 3,
            Self::UvOffset(_) | Self::UvScale(_) => 2,
            _ => 1,
        }
    }
}

impl AnimatedMaterial {
    /// The `property` of `material` in the leading components; zero if the material lacks it.
    pub(crate) fn get_property(&self, material: &Material, property: MaterialProperty) -> Vec4 {
        use MaterialProperty::*;
        let default_extensions = MaterialExtensions::default();
        let extensions = material.extensions.as_deref().unwrap_or(&default_extensions);
        let find_uv = |map| self.uv_transforms.iter().find(|(candidate, _)| *candidate == map).map(|(_, uv)| uv);
        Vec4::ZERO.with_x(match property {
            BaseColor => return material.base_color,
            Metallic => material.metallic,
            Roughness => material.roughness,
            NormalScale => material.normal_scale,
            OcclusionStrength => material.occlusion_strength,
            AlphaCutoff => match material.alpha_mode {
                AlphaMode::Mask { cutoff } => cutoff,
                _ => 0.0,
            },
            EmissiveColor => return self.emissive_color.extend(0.0),
            EmissiveStrength => self.emissive_strength,
            Ior => extensions.ior,
            Specular => extensions.specular,
            SpecularColor => return extensions.specular_color.extend(0.0),
            Transmission => extensions.transmission,
            Thickness => extensions.thickness,
            AttenuationDistance => extensions.attenuation_distance,
            AttenuationColor => return extensions.attenuation_color.extend(0.0),
            Dispersion => extensions.dispersion,
            DiffuseTransmission => extensions.diffuse_transmission,
            DiffuseTransmissionColor => return extensions.diffuse_transmission_color.extend(0.0),
            Clearcoat => extensions.clearcoat,
            ClearcoatRoughness => extensions.clearcoat_roughness,
            ClearcoatNormalScale => extensions.clearcoat_normal_scale,
            SheenColor => return extensions.sheen_color.extend(0.0),
            SheenRoughness => extensions.sheen_roughness,
            Iridescence => extensions.iridescence,
            IridescenceIor => extensions.iridescence_ior,
            IridescenceMinThickness => extensions.iridescence_thickness[0],
            IridescenceMaxThickness => extensions.iridescence_thickness[1],
            Anisotropy => extensions.anisotropy,
            AnisotropyRotation => extensions.anisotropy_rotation,
            UvOffset(map) => return find_uv(map).map_or_default(|uv| uv.offset).extend(0.0).extend(0.0),
            UvRotation(map) => find_uv(map).map_or_default(|uv| uv.rotation),
            UvScale(map) => return find_uv(map).map_or_default(|uv| uv.scale).extend(0.0).extend(0.0),
        })
    }

    /// Sets `property` of `material` to the leading components of `value`.
    pub fn set_property(&mut self, material: &mut Material, property: MaterialProperty, value: Vec4) {
        use MaterialProperty::*;
        let value = value
            .clamp(Vec4::splat(-MaterialExtensions::MAX_MAGNITUDE), Vec4::splat(MaterialExtensions::MAX_MAGNITUDE));
        let (non_negative, unit) = (value.max(Vec4::ZERO), value.clamp(Vec4::ZERO, Vec4::ONE));
        let extensions = &mut material.extensions;
        match property {
            BaseColor => material.base_color = unit,
            Metallic => material.metallic = unit.x,
            Roughness => material.roughness = unit.x,
            NormalScale => material.normal_scale = value.x,
            OcclusionStrength => material.occlusion_strength = unit.x,
            AlphaCutoff => {
                if let AlphaMode::Mask { cutoff } = &mut material.alpha_mode {
                    *cutoff = non_negative.x;
                }
            }
            EmissiveColor => {
                self.emissive_color = unit.truncate();
                material.emissive = self.emissive_color * self.emissive_strength;
            }
            EmissiveStrength => {
                self.emissive_strength = non_negative.x;
                material.emissive = self.emissive_color * self.emissive_strength;
            }
            Ior => {
                ensure_extensions(extensions).ior =
                    if value.x == 0.0 { 0.0 } else { value.x.clamp(1.0, MaterialExtensions::MAX_IOR) }
            }
            Specular => ensure_extensions(extensions).specular = unit.x,
            SpecularColor => ensure_extensions(extensions).specular_color = non_negative.truncate(),
            Transmission => ensure_extensions(extensions).transmission = unit.x,
            Thickness => ensure_extensions(extensions).thickness = non_negative.x,
            AttenuationDistance => {
                ensure_extensions(extensions).attenuation_distance =
                    value.x.max(MaterialExtensions::MAX_MAGNITUDE.recip());
            }
            AttenuationColor => ensure_extensions(extensions).attenuation_color = unit.truncate(),
            Dispersion => {
                ensure_extensions(extensions).dispersion = non_negative.x.min(MaterialExtensions::MAX_DISPERSION)
            }
            DiffuseTransmission => ensure_extensions(extensions).diffuse_transmission = unit.x,
            DiffuseTransmissionColor => ensure_extensions(extensions).diffuse_transmission_color = unit.truncate(),
            Clearcoat => ensure_extensions(extensions).clearcoat = unit.x,
            ClearcoatRoughness => ensure_extensions(extensions).clearcoat_roughness = unit.x,
            ClearcoatNormalScale => ensure_extensions(extensions).clearcoat_normal_scale = value.x,
            SheenColor => ensure_extensions(extensions).sheen_color = unit.truncate(),
            SheenRoughness => ensure_extensions(extensions).sheen_roughness = unit.x,
            Iridescence => ensure_extensions(extensions).iridescence = unit.x,
            IridescenceIor => {
                ensure_extensions(extensions).iridescence_ior = value.x.clamp(1.0, MaterialExtensions::MAX_IOR)
            }
            IridescenceMinThickness => ensure_extensions(extensions).iridescence_thickness[0] = non_negative.x,
            IridescenceMaxThickness => ensure_extensions(extensions).iridescence_thickness[1] = non_negative.x,
            Anisotropy => ensure_extensions(extensions).anisotropy = unit.x,
            AnisotropyRotation => ensure_extensions(extensions).anisotropy_rotation = value.x,
            UvOffset(map) => self.update_uv_transform(material, map, |uv| uv.offset = Vec2::new(value.x, value.y)),
            UvRotation(map) => self.update_uv_transform(material, map, |uv| uv.rotation = value.x),
            UvScale(map) => self.update_uv_transform(material, map, |uv| uv.scale = Vec2::new(value.x, value.y)),
        }
    }

    fn update_uv_transform(&mut self, material: &mut Material, map: MaterialMap, update: impl Fn(&mut UvTransform)) {
        if let Some((_, transform)) = self.uv_transforms.iter_mut().find(|(candidate, _)| *candidate == map)
            && let Some(binding) = get_binding_mut(material, map)
        {
            update(transform);
            binding.texture_from_uv = transform.matrix();
        }
    }
}

impl UvTransform {
    /// The transform as an affine matrix.
    pub fn matrix(&self) -> Affine2 {
        Affine2::from_scale_angle_translation(self.scale, -self.rotation, self.offset)
    }
}

fn ensure_extensions(extensions: &mut Option<Box<MaterialExtensions>>) -> &mut MaterialExtensions {
    extensions.get_or_insert_default()
}

fn get_binding_mut(material: &mut Material, map: MaterialMap) -> Option<&mut TextureBinding> {
    match map {
        MaterialMap::BaseColor => material.base_color_map.as_mut(),
        MaterialMap::MetallicRoughness => material.metallic_roughness_map.as_mut(),
        MaterialMap::Normal => material.normal_map.as_mut(),
        MaterialMap::Occlusion => material.occlusion_map.as_mut(),
        MaterialMap::Emissive => material.emissive_map.as_mut(),
        MaterialMap::Extension(map) => material.extensions.as_mut()?[map].as_mut(),
    }
}
