//! The model that an object draws, and the data that all objects with one model share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use alberti_asset::Pose;

use super::Appearance;
use crate::archive::Archive;
use crate::formats::UpAxis;
use crate::math::{DAffine3, DMat3, DVec3};
use crate::model::{GeometryCounts, Model, Primitive, Shape};
use crate::physics::Collider;
use crate::scene::build::collider::ColliderKey;

/// A model with its rest pose. A shape's is a unit shape with one primitive.
#[derive(Debug, Archive)]
pub(crate) struct ModelAsset {
    pub model: Arc<Model>,
    /// The default up axis of the model's file format.
    pub up: UpAxis,
    pub rest_pose: Pose,
    /// Each primitive instance in the rest pose, with its transform to model space.
    pub primitives: Vec<(Primitive, DAffine3)>,
    /// Whether the model is one primitive with the identity transform.
    pub is_single_mesh: bool,
    pub counts: GeometryCounts,
    /// What one object with this model counts toward the limits of a scene: meshes, and triangles, lines and points.
    /// A node without meshes counts as one, because it is still traversed.
    pub load: [u64; 2],
    /// The colliders that were built from this model alone.
    pub colliders: Mutex<HashMap<ColliderKey, Collider>>,
}

/// What an object draws.
#[derive(Clone, Debug, Archive)]
pub(crate) struct Geometry {
    pub asset: Arc<ModelAsset>,
    /// The shape in upright space; `None` for a model.
    pub shape: Option<Shape>,
    /// The rotation that makes the model upright, and the scale of a unit shape.
    pub object_from_model: DMat3,
    pub appearance: Appearance,
    /// Whether each mesh node of the model has its own instance id.
    pub has_node_ids: bool,
    /// Whether the object has ever played a clip.
    pub is_animated: bool,
    /// The index of the object's first instance in the render list.
    pub first_instance: u32,
}

impl ModelAsset {
    pub fn new(model: Arc<Model>, up: UpAxis) -> Self {
        let (primitives, counts) = (Vec::from_iter(model.rest_pose_primitives()), model.counts());
        Self {
            up,
            rest_pose: Pose::at_rest(&model),
            is_single_mesh: matches!(primitives[..], [(_, transform)] if transform == DAffine3::IDENTITY),
            primitives,
            counts,
            load: [model.nodes().iter().map(|node| node.primitives.len().max(1) as u64).sum(), counts.total()],
            colliders: Mutex::default(),
            model,
        }
    }

    /// The indices of the nodes that have a mesh.
    pub fn mesh_nodes(&self) -> impl Iterator<Item = usize> {
        let nodes = self.model.nodes();
        (0..nodes.len()).filter(|&node| !nodes[node].primitives.is_empty())
    }
}

impl Geometry {
    /// The model's transform, given that of its object.
    #[inline(always)]
    pub fn world_from_model(&self, world_from_object: &DAffine3) -> DAffine3 {
        DAffine3 { matrix3: world_from_object.matrix3 * self.object_from_model, ..*world_from_object }
    }

    /// The range of the object's instances in the render list.
    #[inline(always)]
    pub fn instance_range(&self) -> std::ops::Range<usize> {
        self.first_instance as usize..self.first_instance as usize + self.asset.primitives.len()
    }

    /// Whether the geometry is a convex solid.
    pub fn is_convex(&self) -> bool {
        self.shape.is_some_and(|shape| !matches!(shape, Shape::Plane { .. } | Shape::Torus { .. }))
    }
}

/// The rotation that maps the `up` axis to +Y. The front of a Z-up model, -Y, maps to +Z.
pub(crate) fn upright_from_model(up: UpAxis) -> DMat3 {
    match up {
        UpAxis::X => DMat3::from_cols(DVec3::Y, DVec3::NEG_X, DVec3::Z),
        UpAxis::Y => DMat3::IDENTITY,
        UpAxis::Z => DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y),
    }
}
