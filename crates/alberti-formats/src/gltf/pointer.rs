//! Resolves the JSON pointers (RFC 6901) of `KHR_animation_pointer`, following the glTF 2.0 Asset Object Model.

use serde_json::Value;

use super::context::Context;
use super::count_morph_targets;
use super::document::{self, JsonInteger};
use super::extensions::SUPPORTED_EXTENSIONS;
use crate::errors::wrap_invalid_data;
use alberti_asset::{
    AnimatedProperty, CameraProperty, ExtensionMap, LightProperty, MaterialMap, MaterialProperty, UvTransform,
};
use alberti_core::math::Vec2;
use alberti_core::{Error, Result};

/// The approximate memory of the JSON tree for each `,`, `:`, `[` or `{` in its text, in bytes.
const BYTES_PER_JSON_TOKEN: u64 = 128;

/// The path from a texture reference to the properties of its transform.
const TRANSFORM_PATH: &str = "/extensions/KHR_texture_transform";

/// Whether every mutable property of `extension` is in this module, so that any other pointer into it is an error. The
/// specular-glossiness factors are converted at load time, and cannot be animated.
fn is_fully_animated(extension: &str) -> bool {
    SUPPORTED_EXTENSIONS.contains(&extension) && extension != "KHR_materials_pbrSpecularGlossiness"
}

/// An item of one of the document's arrays, by index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DocumentItem {
    Node(usize),
    /// The instance of a mesh on the node at this index.
    NodeMesh(usize),
    Mesh(usize),
    Material(usize),
    Light(usize),
    Camera(usize),
}

/// The property of the document that a channel animates.
#[derive(Clone, Copy)]
pub struct ChannelTarget {
    pub item: DocumentItem,
    pub property: AnimatedProperty,
}

/// Resolves pointers against the untyped JSON tree, which tells an absent object from one with default values.
pub struct PointerResolver<'a> {
    context: &'a Context<'a>,
    root: Value,
}

impl<'a> PointerResolver<'a> {
    /// Parses `json`, the text of the document of `context`.
    pub fn new(context: &'a Context<'a>, json: &str) -> Result<Self> {
        let token_count = json.bytes().filter(|byte| b",:[{".contains(byte)).count();
        context.reserve_memory("animations", json.len() as u64 + token_count as u64 * BYTES_PER_JSON_TOKEN)?;
        Ok(Self { context, root: serde_json::from_str(json).map_err(wrap_invalid_data)? })
    }

    /// Returns the target of `pointer`, or `None` for a valid pointer to a property that is not drawn.
    pub fn resolve(&self, pointer: &str) -> Result<Option<ChannelTarget>> {
        let create_error = |reason: &str| Error::invalid_data(format!("invalid pointer {pointer:?}: {reason}"));
        if !pointer.starts_with('/') {
            return Err(create_error("it must start with `/`"));
        }
        let target = parse_pointer(pointer);
        let (mut parent, key) = pointer.rsplit_once('/').unwrap_or_default();
        if target.is_some_and(|target| matches!(target.property, AnimatedProperty::MorphWeight(_))) {
            // The array of weights has a default value, so it may be absent.
            parent = parent.trim_end_matches("/weights");
        }
        let is_explicit = self.root.pointer(pointer).is_some();
        if !is_explicit && !self.root.pointer(parent).is_some_and(Value::is_object) {
            return Err(create_error(&format!("the file has no object at {parent:?}")));
        }
        let missing_property_error = || create_error(&format!("the object has no property {key:?}"));
        let Some(target) = target else {
            return match is_undrawn_property(pointer, is_explicit) {
                true => Ok(None),
                false if is_explicit => Err(create_error("the property cannot be animated")),
                false => Err(missing_property_error()),
            };
        };
        match (target.item, target.property) {
            // These properties have no default value.
            (_, AnimatedProperty::Camera(_) | AnimatedProperty::Light(LightProperty::Range)) if !is_explicit => {
                Err(missing_property_error())
            }
            (item, property @ (AnimatedProperty::MorphWeights | AnimatedProperty::MorphWeight(_))) => {
                let index = if let AnimatedProperty::MorphWeight(index) = property { index } else { 0 };
                match self.count_weights(item)? {
                    count if index < count => Ok(Some(target)),
                    count => Err(create_error(&format!("there are {count} morph targets"))),
                }
            }
            (DocumentItem::Material(index), _) => {
                let extensions = &self.context.get::<document::Material>(JsonInteger(index), pointer)?.item.extensions;
                // Specular-glossiness replaces `pbrMetallicRoughness`, which is then only a fallback.
                let is_replaced = extensions.specular_glossiness.is_some() && extensions.unlit.is_none();
                Ok((!is_replaced || !pointer.contains("/pbrMetallicRoughness/")).then_some(target))
            }
            _ => Ok(Some(target)),
        }
    }

    /// Reads the stored value of the texture transform that contains the property at `pointer`.
    pub fn read_uv_transform(&self, pointer: &str) -> Result<UvTransform> {
        let parent = pointer.rsplit_once('/').and_then(|(parent, _)| self.root.pointer(parent));
        let desc: document::TextureTransform =
            serde::Deserialize::deserialize(parent.unwrap_or(&Value::Null)).map_err(wrap_invalid_data)?;
        let scale = desc.scale.map_or(Vec2::ONE, Vec2::from);
        Ok(UvTransform { offset: desc.offset.into(), rotation: desc.rotation, scale })
    }

    fn count_weights(&self, item: DocumentItem) -> Result<usize> {
        let mesh = match item {
            DocumentItem::NodeMesh(node) => self.context.get::<document::Node>(JsonInteger(node), "nodes")?.mesh,
            DocumentItem::Mesh(mesh) => Some(JsonInteger(mesh)),
            _ => None,
        };
        mesh.map_or(Ok(0), |mesh| Ok(count_morph_targets(self.context.get::<document::Mesh>(mesh, "mesh")?.item)))
    }
}

/// Whether `pointer`, whose parent exists and which [`parse_pointer`] rejects, may name a mutable property.
fn is_undrawn_property(pointer: &str, is_explicit: bool) -> bool {
    let tokens = Vec::from_iter(pointer.split('/'));
    let is_in_unknown_extension =
        tokens.array_windows().any(|[key, name, _]| *key == "extensions" && !is_fully_animated(name));
    let is_camera_width = matches!(
        tokens[..],
        ["", "cameras", _, "perspective", "aspectRatio"] | ["", "cameras", _, "orthographic", "xmag"]
    );
    is_in_unknown_extension || is_explicit && (is_camera_width || tokens.contains(&"extras"))
}

/// Matches `pointer` against the templates of the properties that are drawn. It does not check that they exist.
fn parse_pointer(pointer: &str) -> Option<ChannelTarget> {
    let split_item = |array: &str| {
        let (index, path) = pointer.strip_prefix(array)?.split_once('/')?;
        Some((parse_index(index)?, path))
    };
    let (item, property) = if let Some((node, path)) = split_item("/nodes/") {
        match path {
            "translation" => (DocumentItem::Node(node), AnimatedProperty::Translation),
            "rotation" => (DocumentItem::Node(node), AnimatedProperty::Rotation),
            "scale" => (DocumentItem::Node(node), AnimatedProperty::Scale),
            "extensions/KHR_node_visibility/visible" => (DocumentItem::Node(node), AnimatedProperty::Visibility),
            _ => (DocumentItem::NodeMesh(node), parse_weights_path(path)?),
        }
    } else if let Some((mesh, path)) = split_item("/meshes/") {
        (DocumentItem::Mesh(mesh), parse_weights_path(path)?)
    } else if let Some((material, path)) = split_item("/materials/") {
        (DocumentItem::Material(material), AnimatedProperty::Material(parse_material_path(path)?))
    } else if let Some((camera, path)) = split_item("/cameras/") {
        (DocumentItem::Camera(camera), AnimatedProperty::Camera(parse_camera_path(path)?))
    } else {
        let (light, path) = split_item("/extensions/KHR_lights_punctual/lights/")?;
        (DocumentItem::Light(light), AnimatedProperty::Light(parse_light_path(path)?))
    };
    Some(ChannelTarget { item, property })
}

/// Parses an array index, which has no sign and no leading zero.
fn parse_index(token: &str) -> Option<usize> {
    token.parse().ok().filter(|_| token == "0" || !token.starts_with(['0', '+']))
}

fn parse_weights_path(path: &str) -> Option<AnimatedProperty> {
    match path.strip_prefix("weights")? {
        "" => Some(AnimatedProperty::MorphWeights),
        element => parse_index(element.strip_prefix('/')?).map(AnimatedProperty::MorphWeight),
    }
}

fn parse_camera_path(path: &str) -> Option<CameraProperty> {
    Some(match path {
        "perspective/yfov" => CameraProperty::Fov,
        "orthographic/ymag" => CameraProperty::HalfHeight,
        "perspective/znear" | "orthographic/znear" => CameraProperty::Near,
        "perspective/zfar" | "orthographic/zfar" => CameraProperty::Far,
        _ => return None,
    })
}

fn parse_light_path(path: &str) -> Option<LightProperty> {
    Some(match path {
        "color" => LightProperty::Color,
        "intensity" => LightProperty::Intensity,
        "range" => LightProperty::Range,
        "spot/innerConeAngle" => LightProperty::InnerAngle,
        "spot/outerConeAngle" => LightProperty::OuterAngle,
        _ => return None,
    })
}

fn parse_material_path(path: &str) -> Option<MaterialProperty> {
    use MaterialProperty::*;
    if let Some((texture_path, key)) = path.split_once(TRANSFORM_PATH) {
        let map = parse_texture_path(texture_path)?;
        return match key {
            "/offset" => Some(UvOffset(map)),
            "/rotation" => Some(UvRotation(map)),
            "/scale" => Some(UvScale(map)),
            _ => None,
        };
    }
    let Some(extension_path) = path.strip_prefix("extensions/KHR_materials_") else {
        return Some(match path {
            "pbrMetallicRoughness/baseColorFactor" => BaseColor,
            "pbrMetallicRoughness/metallicFactor" => Metallic,
            "pbrMetallicRoughness/roughnessFactor" => Roughness,
            "normalTexture/scale" => NormalScale,
            "occlusionTexture/strength" => OcclusionStrength,
            "alphaCutoff" => AlphaCutoff,
            "emissiveFactor" => EmissiveColor,
            _ => return None,
        });
    };
    Some(match extension_path {
        "anisotropy/anisotropyStrength" => Anisotropy,
        "anisotropy/anisotropyRotation" => AnisotropyRotation,
        "clearcoat/clearcoatFactor" => Clearcoat,
        "clearcoat/clearcoatRoughnessFactor" => ClearcoatRoughness,
        "clearcoat/clearcoatNormalTexture/scale" => ClearcoatNormalScale,
        "diffuse_transmission/diffuseTransmissionFactor" => DiffuseTransmission,
        "diffuse_transmission/diffuseTransmissionColorFactor" => DiffuseTransmissionColor,
        "dispersion/dispersion" => Dispersion,
        "emissive_strength/emissiveStrength" => EmissiveStrength,
        "ior/ior" => Ior,
        "iridescence/iridescenceFactor" => Iridescence,
        "iridescence/iridescenceIor" => IridescenceIor,
        "iridescence/iridescenceThicknessMinimum" => IridescenceMinThickness,
        "iridescence/iridescenceThicknessMaximum" => IridescenceMaxThickness,
        "sheen/sheenColorFactor" => SheenColor,
        "sheen/sheenRoughnessFactor" => SheenRoughness,
        "specular/specularFactor" => Specular,
        "specular/specularColorFactor" => SpecularColor,
        "transmission/transmissionFactor" => Transmission,
        "volume/thicknessFactor" => Thickness,
        "volume/attenuationDistance" => AttenuationDistance,
        "volume/attenuationColor" => AttenuationColor,
        _ => return None,
    })
}

fn parse_texture_path(path: &str) -> Option<MaterialMap> {
    let Some(extension_path) = path.strip_prefix("extensions/KHR_materials_") else {
        return Some(match path {
            "pbrMetallicRoughness/baseColorTexture" => MaterialMap::BaseColor,
            "pbrMetallicRoughness/metallicRoughnessTexture" => MaterialMap::MetallicRoughness,
            "normalTexture" => MaterialMap::Normal,
            "occlusionTexture" => MaterialMap::Occlusion,
            "emissiveTexture" => MaterialMap::Emissive,
            _ => return None,
        });
    };
    Some(MaterialMap::Extension(match extension_path {
        "anisotropy/anisotropyTexture" => ExtensionMap::Anisotropy,
        "clearcoat/clearcoatTexture" => ExtensionMap::Clearcoat,
        "clearcoat/clearcoatRoughnessTexture" => ExtensionMap::ClearcoatRoughness,
        "clearcoat/clearcoatNormalTexture" => ExtensionMap::ClearcoatNormal,
        "diffuse_transmission/diffuseTransmissionTexture" => ExtensionMap::DiffuseTransmission,
        "diffuse_transmission/diffuseTransmissionColorTexture" => ExtensionMap::DiffuseTransmissionColor,
        "iridescence/iridescenceTexture" => ExtensionMap::Iridescence,
        "iridescence/iridescenceThicknessTexture" => ExtensionMap::IridescenceThickness,
        "sheen/sheenColorTexture" => ExtensionMap::SheenColor,
        "sheen/sheenRoughnessTexture" => ExtensionMap::SheenRoughness,
        "specular/specularTexture" => ExtensionMap::Specular,
        "specular/specularColorTexture" => ExtensionMap::SpecularColor,
        "transmission/transmissionTexture" => ExtensionMap::Transmission,
        "volume/thicknessTexture" => ExtensionMap::Thickness,
        _ => return None,
    }))
}
