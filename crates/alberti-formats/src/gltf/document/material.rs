//! The JSON schema of materials, textures, samplers and images.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::integer::JsonInteger;
use super::lobes;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Material {
    pub name: Option<String>,
    pub pbr_metallic_roughness: MetallicRoughness,
    pub normal_texture: Option<TextureInfo>,
    pub occlusion_texture: Option<TextureInfo>,
    pub emissive_texture: Option<TextureInfo>,
    pub emissive_factor: [f32; 3],
    pub alpha_mode: AlphaMode,
    pub alpha_cutoff: Option<f32>,
    pub double_sided: bool,
    pub extensions: MaterialExtensions,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum AlphaMode {
    #[default]
    Opaque,
    Mask,
    Blend,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MetallicRoughness {
    pub base_color_factor: Option<[f32; 4]>,
    pub base_color_texture: Option<TextureInfo>,
    pub metallic_factor: Option<f32>,
    pub roughness_factor: Option<f32>,
    pub metallic_roughness_texture: Option<TextureInfo>,
}

#[derive(Default, Deserialize)]
pub struct MaterialExtensions {
    #[serde(rename = "KHR_materials_unlit")]
    pub unlit: Option<IgnoredAny>,
    #[serde(rename = "KHR_materials_emissive_strength")]
    pub emissive_strength: Option<EmissiveStrength>,
    #[serde(rename = "KHR_materials_pbrSpecularGlossiness")]
    pub specular_glossiness: Option<Box<SpecularGlossiness>>,
    #[serde(rename = "KHR_materials_anisotropy")]
    pub anisotropy: Option<Box<lobes::Anisotropy>>,
    #[serde(rename = "KHR_materials_clearcoat")]
    pub clearcoat: Option<Box<lobes::Clearcoat>>,
    #[serde(rename = "KHR_materials_diffuse_transmission")]
    pub diffuse_transmission: Option<Box<lobes::DiffuseTransmission>>,
    #[serde(rename = "KHR_materials_dispersion")]
    pub dispersion: Option<Box<lobes::Dispersion>>,
    #[serde(rename = "KHR_materials_ior")]
    pub ior: Option<Box<lobes::Ior>>,
    #[serde(rename = "KHR_materials_iridescence")]
    pub iridescence: Option<Box<lobes::Iridescence>>,
    #[serde(rename = "KHR_materials_sheen")]
    pub sheen: Option<Box<lobes::Sheen>>,
    #[serde(rename = "KHR_materials_specular")]
    pub specular: Option<Box<lobes::Specular>>,
    #[serde(rename = "KHR_materials_transmission")]
    pub transmission: Option<Box<lobes::Transmission>>,
    #[serde(rename = "KHR_materials_volume")]
    pub volume: Option<Box<lobes::Volume>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EmissiveStrength {
    pub emissive_strength: Option<f32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpecularGlossiness {
    pub diffuse_factor: Option<[f32; 4]>,
    pub diffuse_texture: Option<TextureInfo>,
    pub specular_factor: Option<[f32; 3]>,
    pub glossiness_factor: Option<f32>,
    pub specular_glossiness_texture: Option<TextureInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TextureInfo {
    pub index: JsonInteger,
    #[serde(default)]
    pub tex_coord: JsonInteger,
    /// Present only in `normalTexture` and `clearcoatNormalTexture`.
    pub scale: Option<f32>,
    /// Present only in `occlusionTexture`.
    pub strength: Option<f32>,
    #[serde(default)]
    pub extensions: TextureInfoExtensions,
}

impl TextureInfo {
    /// The `n` of the `TEXCOORD_n` attribute with which the texture is sampled.
    pub fn uv_set(&self) -> usize {
        self.extensions.transform.tex_coord.unwrap_or(self.tex_coord).0
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TextureInfoExtensions {
    #[serde(rename = "KHR_texture_transform")]
    pub transform: TextureTransform,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TextureTransform {
    pub offset: [f32; 2],
    pub rotation: f32,
    pub scale: Option<[f32; 2]>,
    pub tex_coord: Option<JsonInteger>,
}

#[derive(Deserialize)]
pub struct Texture {
    pub source: Option<JsonInteger>,
    pub sampler: Option<JsonInteger>,
    #[serde(default)]
    pub extensions: TextureExtensions,
}

#[derive(Default, Deserialize)]
pub struct TextureExtensions {
    #[serde(rename = "EXT_texture_webp")]
    pub webp: Option<TextureSource>,
    #[serde(rename = "KHR_texture_basisu")]
    pub basisu: Option<TextureSource>,
}

#[derive(Deserialize)]
pub struct TextureSource {
    pub source: Option<JsonInteger>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sampler {
    pub mag_filter: Option<JsonInteger>,
    pub min_filter: Option<JsonInteger>,
    pub wrap_s: Option<JsonInteger>,
    pub wrap_t: Option<JsonInteger>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub uri: Option<String>,
    pub buffer_view: Option<JsonInteger>,
}
