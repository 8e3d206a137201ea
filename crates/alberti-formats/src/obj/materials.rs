//! Converts MTL's Phong materials to the metallic-roughness model.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::dialect::Dialect;
use super::mtl::{MapSlot, MapStatement, MtlMaterial};
use super::textures::{BakedTexture, BakedTextures, TextureRole};
use crate::mesh_builder::default_material;
use alberti_asset::{AlphaMode, Material, MaterialExtensions, TextureBinding, WrapMode};
use alberti_core::math::{Affine2, Vec2, Vec3, linear_from_srgb};

/// The range of Blender's default indices of refraction, whose reflectance is within 0.007 of the default material's.
const DEFAULT_IOR_RANGE: RangeInclusive<f32> = 1.45..=1.5;

/// Converts `definition`. Unspecified properties take their values from [`default_material`].
pub fn convert_material(definition: &MtlMaterial, textures: &BakedTextures) -> Material {
    let default = default_material();
    let get_baked = |role| textures.get(definition, role);
    let get_binding = |role| get_baked(role).map(|(statement, baked)| build_binding(statement, baked));
    let has_image = |slot| textures.has_image(definition, slot);

    let dialect = definition.dialect;
    let color = if has_image(MapSlot::Diffuse) {
        resolve_texture_factor(definition.diffuse, dialect)
    } else {
        definition.diffuse.map_or(default.base_color.truncate(), |color| decode_color(color, dialect))
    };
    let emissive = if has_image(MapSlot::Emissive) {
        resolve_texture_factor(definition.emissive, dialect)
    } else {
        decode_color(definition.emissive.unwrap_or_default(), dialect)
    };
    let is_opacity_replaced = dialect != Dialect::Standard && has_image(MapSlot::Opacity);
    let opacity = if is_opacity_replaced { 1.0 } else { resolve_opacity(definition) };
    // Blender writes `map_d` whenever a texture is linked to the alpha input.
    let uses_texture_alpha = !dialect.is_principled() || definition.maps.contains_key(&MapSlot::Opacity);
    let to_scalar_factor = |slot, value: f32| if has_image(slot) { 1.0 } else { value.clamp(0.0, 1.0) };
    Material {
        name: definition.name.clone(),
        base_color: color.min(Vec3::ONE).extend(opacity),
        base_color_map: get_binding(TextureRole::Color),
        metallic: to_scalar_factor(MapSlot::Metallic, resolve_metallic(definition).unwrap_or(0.0)),
        roughness: to_scalar_factor(MapSlot::Roughness, resolve_roughness(definition).unwrap_or(default.roughness)),
        metallic_roughness_map: get_binding(TextureRole::MetallicRoughness),
        normal_map: get_binding(TextureRole::Normal),
        normal_scale: get_baked(TextureRole::Normal).map_or(1.0, |(statement, _)| statement.bump_scale),
        emissive,
        emissive_map: get_binding(TextureRole::Emissive),
        alpha_mode: match get_baked(TextureRole::Color) {
            _ if opacity < 1.0 => AlphaMode::Blend,
            Some((_, baked)) if uses_texture_alpha => baked.alpha_mode,
            _ => AlphaMode::Opaque,
        },
        extensions: resolve_ior(definition)
            .map(|ior| Box::new(MaterialExtensions { ior, ..MaterialExtensions::default() })),
        ..default
    }
}

/// Converts `color` to linear RGB. In an sRGB color, a maximum component above 1 is factored out as an intensity, to
/// which the transfer function does not apply.
fn decode_color(color: Vec3, dialect: Dialect) -> Vec3 {
    let color = color.max(Vec3::ZERO);
    if dialect != Dialect::Standard {
        return color;
    }
    let intensity = color.max_element().max(1.0);
    (color / intensity).map(linear_from_srgb) * intensity
}

/// Returns the linear factor on a texture whose material also specifies `color`.
fn resolve_texture_factor(color: Option<Vec3>, dialect: Dialect) -> Vec3 {
    // Maya and other exporters write a black factor when a texture is meant to replace the color.
    match color.filter(|&color| color != Vec3::ZERO) {
        None => Vec3::ONE,
        Some(color) if dialect == Dialect::Standard => decode_color(color, dialect),
        // Blender writes the unused value of the linked input, multiplied by the emission strength in `Ke`.
        Some(color) => Vec3::splat(color.max_element().max(1.0)),
    }
}

/// Returns the opacity in [0, 1]. `d` takes precedence over `Tr`, whose meaning varies between exporters: MeshLab
/// writes `Tr 1` for an opaque surface.
fn resolve_opacity(definition: &MtlMaterial) -> f32 {
    let from_transparency = definition.transparency.filter(|&value| value < 1.0).map(|value| 1.0 - value);
    definition.opacity.or(from_transparency).unwrap_or(1.0).clamp(0.0, 1.0)
}

/// Returns `Pm`, or else the `Ka` of a Blender metal, which has `illum 3`, or `illum 6` if it is transparent.
fn resolve_metallic(definition: &MtlMaterial) -> Option<f32> {
    let is_reflective = matches!(definition.illumination_model, Some(3.0 | 6.0));
    definition.metallic.or(definition.ambient.filter(|_| is_reflective).map(|ambient| ambient.x))
}

/// Returns `Ni`, unless it is a default value or below 1.
fn resolve_ior(definition: &MtlMaterial) -> Option<f32> {
    definition.ior.filter(|ior| *ior >= 1.0 && !DEFAULT_IOR_RANGE.contains(ior))
}

fn resolve_roughness(definition: &MtlMaterial) -> Option<f32> {
    let has_no_highlight =
        definition.specular == Some(Vec3::ZERO) || definition.illumination_model.is_some_and(|model| model < 2.0);
    let from_shininess = definition.shininess.map(|exponent| match definition.dialect {
        Dialect::BlenderPrincipled { max_shininess, .. } => 1.0 - (exponent.max(0.0) / max_shininess).sqrt(),
        // The microfacet lobe that matches a Phong exponent has alpha = √(2 / (Ns + 2)) (Walter et al., "Microfacet
        // Models for Refraction through Rough Surfaces", 2007), and alpha = roughness².
        _ => (2.0 / (exponent.max(0.0) + 2.0)).sqrt().sqrt(),
    });
    definition.roughness.or(has_no_highlight.then_some(1.0)).or(from_shininess)
}

fn build_binding(statement: &MapStatement, baked: &BakedTexture) -> TextureBinding {
    // MTL's options apply with V up, whereas mesh texture coordinates have V down.
    let offset = Vec2::new(statement.offset.x, 1.0 - statement.scale.y - statement.offset.y);
    TextureBinding {
        wrap: [if statement.clamp { WrapMode::Clamp } else { WrapMode::Repeat }; 2],
        texture_from_uv: Affine2::from_cols(
            Vec2::X * statement.scale.x,
            Vec2::Y * statement.scale.y,
            offset.clamp(Vec2::MIN, Vec2::MAX),
        ),
        ..TextureBinding::new(Arc::clone(&baked.texture))
    }
}
