//! Asset data: meshes, materials, textures, skins and animation clips.

mod alpha_coverage;
mod animation_clip;
mod animation_tracks;
mod camera;
mod camera_light_animation;
mod deformable_mesh;
mod environment;
mod error;
mod light;
mod lod;
mod material;
mod material_animation;
mod material_extensions;
mod material_validation;
mod mesh;
mod mesh_data;
mod meshlet;
mod mipmaps;
mod model;
mod model_data;
mod morton_sort;
mod pose;
mod rest_pose;
mod shape;
mod skinning;
mod texture;

pub use alpha_coverage::AlphaCutoffTable;
pub use animation_clip::{AnimatedProperty, AnimationChannel, AnimationClip, Interpolation};
pub use animation_tracks::{Track, TrackSet, TrackValue};
pub use camera::{Lens, NodeCamera};
pub use camera_light_animation::{CameraProperty, LightProperty};
pub use deformable_mesh::DeformableMesh;
#[doc(hidden)]
pub use environment::archive::EnvironmentCodec;
pub use environment::{Environment, MAX_ROUGHNESS_LEVEL};
pub use error::{MeshError, ModelError, TextureError};
pub use light::{Light, LightKind, NodeLight};
#[doc(hidden)]
pub use lod::{LodBounds, LodHierarchy, MeshletLod, build_lod_hierarchies};
pub use material::{AlphaMode, FilterMode, Material, TextureBinding, WrapMode};
pub use material_animation::{AnimatedMaterial, MaterialMap, MaterialProperty, UvTransform};
pub use material_extensions::{ExtensionMap, MaterialExtensions};
pub use mesh::{Float4, Mesh, MeshletGroup};
pub use mesh_data::{JointInfluence, MeshData, MorphTarget, Topology};
pub use meshlet::{MAX_MESHLET_TRIANGLES, MAX_MESHLET_VERTICES, MeshletBuilder};
pub use mipmaps::MipLayout;
pub use model::{GeometryCounts, Model};
pub use model_data::{ModelData, Node, NodeTransform, Primitive, Skin, SkinJoint};
pub use pose::{Pose, to_f32_affine};
pub use shape::Shape;
pub use texture::{ColorSpace, Texture};
