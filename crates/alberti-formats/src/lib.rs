//! Loaders of models (glTF, OBJ, STL and PLY), textures, environment maps and pathfinding maps.
//!
//! Programs use it through `alberti::formats`.

mod asset_resolver;
mod asset_source;
mod defects;
mod errors;
mod face_keys;
mod file_system_source;
mod gltf;
mod hdr;
mod limits;
mod load;
pub mod maps;
mod memory_guard;
mod memory_source;
mod mesh_builder;
mod obj;
mod ply;
mod source_codec;
mod stl;
mod suggestions;
#[doc(hidden)]
pub mod text;
mod texture;
mod texture_cache;
mod variant;
mod warnings;

pub use asset_source::{AssetSource, EntryKind};
pub use file_system_source::FileSystemSource;
pub use hdr::{load_environment, load_environment_from};
pub use limits::{MAX_SCENE_PRIMITIVE_INSTANCES, MAX_SCENE_TRIANGLES};
pub use load::{LoadOptions, LoadedModel, UpAxis, load_model, load_model_cached, load_model_from};
pub use memory_source::MemorySource;
pub use mesh_builder::{MeshArrays, default_material};
#[doc(hidden)]
pub use source_codec::SourceCodec;
pub use suggestions::find_closest_match;
pub use texture::{decode_texture, load_texture, load_texture_cached, load_texture_from};
pub use texture_cache::TextureCache;
pub use variant::VariantChoice;
