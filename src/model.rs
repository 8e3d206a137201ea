//! Asset data: meshes, materials, textures, skins and animation clips.
//!
//! ```
//! use alberti::math::{Vec3, dvec3};
//! use alberti::model::{Material, Mesh, MeshData, Model};
//!
//! let triangle = MeshData { positions: vec![Vec3::ZERO, Vec3::X, Vec3::Y], indices: vec![0, 1, 2], ..Default::default() };
//! let model = Model::from_part(Mesh::new(&triangle)?, Material::default()); // For `Scene::from_model`.
//! assert_eq!((model.counts().triangles, model.bounds().max), (1, dvec3(1.0, 1.0, 0.0)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use alberti_asset::{
    AlphaMode, AnimatedProperty, AnimationChannel, AnimationClip, ColorSpace, DeformableMesh, Environment,
    ExtensionMap, FilterMode, GeometryCounts, Interpolation, JointInfluence, Lens, Light, LightKind, Material,
    MaterialExtensions, Mesh, MeshData, MeshError, Model, ModelData, ModelError, MorphTarget, Node, NodeCamera,
    NodeLight, NodeTransform, Primitive, Shape, Skin, SkinJoint, Texture, TextureBinding, TextureError, Topology,
    WrapMode,
};
pub use alberti_asset::{AnimatedMaterial, CameraProperty, LightProperty, MaterialMap, MaterialProperty, UvTransform};
pub use alberti_image::Sprite;

pub(crate) use crate::scene::player_input::Input;
