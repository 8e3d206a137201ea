//! The JSON schema of a glTF document. Field names are JSON keys, and type names follow the specification.
//!
//! Deserialization checks only the types of values, and ignores unknown keys.

mod animation;
mod cameras_lights;
mod integer;
mod lobes;
mod material;
mod variants;

use std::collections::BTreeMap;

use serde::Deserialize;

pub use self::animation::*;
pub use self::cameras_lights::*;
pub use self::integer::JsonInteger;
pub use self::material::*;
use self::variants::{VariantList, VariantMappings};

/// The subset of a document that every glTF version shares.
#[derive(Deserialize)]
pub struct VersionHeader {
    pub asset: Asset,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    pub asset: Asset,
    pub scene: Option<JsonInteger>,
    #[serde(default)]
    pub extensions_used: Vec<String>,
    #[serde(default)]
    pub extensions_required: Vec<String>,
    #[serde(default)]
    pub scenes: Vec<Scene>,
    #[serde(default)]
    pub nodes: Vec<Node>,
    #[serde(default)]
    pub meshes: Vec<Mesh>,
    #[serde(default)]
    pub accessors: Vec<Accessor>,
    #[serde(default)]
    pub buffer_views: Vec<BufferView>,
    #[serde(default)]
    pub buffers: Vec<Buffer>,
    #[serde(default)]
    pub materials: Vec<Material>,
    #[serde(default)]
    pub textures: Vec<Texture>,
    #[serde(default)]
    pub samplers: Vec<Sampler>,
    #[serde(default)]
    pub images: Vec<Image>,
    #[serde(default)]
    pub skins: Vec<Skin>,
    #[serde(default)]
    pub animations: Vec<Animation>,
    #[serde(default)]
    pub cameras: Vec<Camera>,
    #[serde(default)]
    pub extensions: DocumentExtensions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DocumentExtensions {
    #[serde(rename = "KHR_lights_punctual")]
    pub punctual: Lights,
    #[serde(rename = "KHR_materials_variants")]
    pub variants: VariantList,
}

/// An object that the document stores in a top-level array and references by index.
pub trait TopLevelItem: Sized {
    /// The JSON key of the array.
    const KEY: &str;

    fn get_array(document: &Document) -> &[Self];
}

macro_rules! impl_top_level_item {
    ($($item:ident in $($field:ident).+ as $key:literal,)*) => {$(
        impl TopLevelItem for $item {
            const KEY: &str = $key;

            fn get_array(document: &Document) -> &[Self] {
                &document.$($field).+
            }
        }
    )*};
}

impl_top_level_item! {
    Scene in scenes as "scenes",
    Node in nodes as "nodes",
    Mesh in meshes as "meshes",
    Accessor in accessors as "accessors",
    BufferView in buffer_views as "bufferViews",
    Buffer in buffers as "buffers",
    Material in materials as "materials",
    Texture in textures as "textures",
    Sampler in samplers as "samplers",
    Image in images as "images",
    Skin in skins as "skins",
    Animation in animations as "animations",
    Camera in cameras as "cameras",
    Light in extensions.punctual.lights as "KHR_lights_punctual.lights",
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Asset {
    pub version: String,
    pub min_version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Scene {
    pub nodes: Vec<JsonInteger>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub name: Option<String>,
    pub children: Vec<JsonInteger>,
    pub mesh: Option<JsonInteger>,
    pub skin: Option<JsonInteger>,
    pub weights: Vec<f32>,
    pub matrix: Option<Box<[f64; 16]>>,
    pub translation: [f64; 3],
    pub rotation: Option<[f64; 4]>,
    pub scale: Option<[f64; 3]>,
    pub camera: Option<JsonInteger>,
    pub extensions: NodeExtensions,
}

#[derive(Default, Deserialize)]
pub struct NodeExtensions {
    #[serde(rename = "KHR_lights_punctual")]
    pub punctual: Option<NodeLight>,
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<Instancing>,
    #[serde(rename = "KHR_node_visibility")]
    pub visibility: Option<NodeVisibility>,
}

#[derive(Deserialize)]
pub struct NodeVisibility {
    pub visible: Option<bool>,
}

#[derive(Deserialize)]
pub struct NodeLight {
    pub light: JsonInteger,
}

#[derive(Deserialize)]
pub struct Instancing {
    pub attributes: Attributes,
}

/// Accessor indices (or Draco attribute ids) by attribute name.
pub type Attributes = BTreeMap<String, JsonInteger>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Mesh {
    pub primitives: Vec<Primitive>,
    pub weights: Vec<f32>,
}

#[derive(Deserialize)]
pub struct Primitive {
    pub attributes: Attributes,
    pub indices: Option<JsonInteger>,
    pub material: Option<JsonInteger>,
    pub mode: Option<JsonInteger>,
    #[serde(default)]
    pub targets: Vec<Attributes>,
    #[serde(default)]
    pub extensions: PrimitiveExtensions,
}

#[derive(Default, Deserialize)]
pub struct PrimitiveExtensions {
    #[serde(rename = "KHR_draco_mesh_compression")]
    pub draco: Option<Draco>,
    #[serde(rename = "KHR_materials_variants", default)]
    pub variants: VariantMappings,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Draco {
    pub buffer_view: JsonInteger,
    pub attributes: Attributes,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Accessor {
    pub buffer_view: Option<JsonInteger>,
    #[serde(default)]
    pub byte_offset: JsonInteger,
    pub component_type: JsonInteger,
    #[serde(default)]
    pub normalized: bool,
    pub count: JsonInteger,
    #[serde(rename = "type")]
    pub element_type: String,
    pub sparse: Option<Sparse>,
}

#[derive(Deserialize)]
pub struct Sparse {
    pub count: JsonInteger,
    pub indices: SparseArray,
    pub values: SparseArray,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SparseArray {
    pub buffer_view: JsonInteger,
    #[serde(default)]
    pub byte_offset: JsonInteger,
    /// Present only in `sparse.indices`.
    #[serde(default)]
    pub component_type: JsonInteger,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BufferView {
    pub buffer: JsonInteger,
    #[serde(default)]
    pub byte_offset: JsonInteger,
    pub byte_length: JsonInteger,
    #[serde(default)]
    pub byte_stride: JsonInteger,
    #[serde(default)]
    pub extensions: BufferViewExtensions,
}

#[derive(Default, Deserialize)]
pub struct BufferViewExtensions {
    #[serde(rename = "KHR_meshopt_compression", alias = "EXT_meshopt_compression")]
    pub meshopt: Option<Box<Meshopt>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meshopt {
    pub buffer: JsonInteger,
    #[serde(default)]
    pub byte_offset: JsonInteger,
    pub byte_length: JsonInteger,
    pub byte_stride: JsonInteger,
    pub count: JsonInteger,
    pub mode: MeshoptMode,
    pub filter: Option<MeshoptFilter>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum MeshoptMode {
    Attributes,
    Triangles,
    Indices,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum MeshoptFilter {
    None,
    Octahedral,
    Quaternion,
    Exponential,
    Color,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Buffer {
    pub uri: Option<String>,
    pub byte_length: JsonInteger,
}
