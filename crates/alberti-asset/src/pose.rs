//! The pose of a model: its nodes, lights and cameras at one time, and the meshes that they deform.

use alberti_core::archive::Archive;
use alberti_core::math::{Affine3, DAffine3, DQuat, DVec3, dvec3};

use crate::model::PrimitiveInstance;
use crate::{
    AnimatedProperty, Light, LightKind, Mesh, Model, NodeCamera, NodeLight, NodeTransform, Primitive, Skin, TrackSet,
    TrackValue,
};

/// The animated state of one model's nodes. Method arguments must come from the model that the pose was created for.
#[derive(Clone, Debug, Archive)]
pub struct Pose {
    parent_from_nodes: Vec<NodeTransform>,
    model_from_nodes: Vec<DAffine3>,
    morph_weights: Vec<Vec<f32>>,
    /// The value of [`Node::is_hidden`](crate::Node::is_hidden) for each node.
    is_hidden: Vec<bool>,
    /// For each node, whether neither it nor any ancestor is hidden.
    is_visible: Vec<bool>,
    lights: Vec<NodeLight>,
    cameras: Vec<NodeCamera>,
}

impl Pose {
    /// Creates the rest pose of `model`: the stored values of all properties.
    pub fn at_rest(model: &Model) -> Self {
        let nodes = model.nodes();
        let mut pose = Self {
            parent_from_nodes: nodes.iter().map(|node| node.parent_from_node).collect(),
            model_from_nodes: vec![DAffine3::IDENTITY; nodes.len()],
            morph_weights: nodes.iter().map(|node| node.morph_weights.clone()).collect(),
            is_hidden: nodes.iter().map(|node| node.is_hidden).collect(),
            is_visible: vec![true; nodes.len()],
            lights: model.lights().to_vec(),
            cameras: model.cameras().to_vec(),
        };
        pose.update_visibility(model, 0..nodes.len());
        pose.update_transforms(model, 0..nodes.len());
        pose
    }

    /// Sets the properties of `tracks` that have one of `values`, except those of materials. Then call
    /// [`Pose::update_transforms`] and [`Pose::update_visibility`] for the affected nodes.
    pub fn set_values(&mut self, tracks: &TrackSet, values: &[TrackValue]) {
        use AnimatedProperty::*;
        for (track, value) in tracks.zip_values(values) {
            let (target, transforms) = (track.target, &mut self.parent_from_nodes);
            match track.property {
                Translation => *decompose_mut(&mut transforms[target]).0 = value.truncate(),
                Rotation => *decompose_mut(&mut transforms[target]).1 = DQuat::from_vec4(value),
                Scale => *decompose_mut(&mut transforms[target]).2 = value.truncate(),
                MorphWeights => unreachable!("each morph weight has its own track"),
                MorphWeight(index) => self.morph_weights[target][index] = value.x as f32,
                Visibility => self.is_hidden[target] = value.x as f32 == 0.0,
                Light(property) => property.set_value(&mut self.lights[target].light, value.as_vec4()),
                Camera(property) => property.set_value(&mut self.cameras[target], value.x as f32),
                Material(_) => {}
            }
        }
    }

    /// Recomputes the inherited visibility of `nodes`, which must list parents before their children.
    pub fn update_visibility(&mut self, model: &Model, nodes: impl IntoIterator<Item = usize>) {
        for node in nodes {
            let is_parent_visible = model.nodes()[node].parent.is_none_or(|parent| self.is_visible[parent]);
            self.is_visible[node] = is_parent_visible && !self.is_hidden[node];
        }
    }

    /// Whether neither the node at index `node` nor any of its ancestors is hidden.
    pub fn is_visible(&self, node: usize) -> bool {
        self.is_visible[node]
    }

    /// The model's lights with their current parameters. A hidden light has zero intensity and casts no shadows.
    pub fn lights(&self) -> impl Iterator<Item = NodeLight> {
        self.lights.iter().cloned().map(|mut node_light| {
            let light = &mut node_light.light;
            if let LightKind::Spot { inner_angle, outer_angle, .. } = &mut light.kind {
                *inner_angle = inner_angle.min(*outer_angle);
            }
            if !self.is_visible[node_light.node] {
                *light = Light { intensity: 0.0, casts_shadows: false, ..*light };
            }
            node_light
        })
    }

    /// The model's cameras with their current parameters.
    pub fn cameras(&self) -> &[NodeCamera] {
        &self.cameras
    }

    /// Recomputes the model-space transforms of `nodes`, which must list parents before their children.
    pub fn update_transforms(&mut self, model: &Model, nodes: impl IntoIterator<Item = usize>) {
        for node in nodes {
            let parent_from_node = self.parent_from_nodes[node].matrix();
            self.model_from_nodes[node] = (model.nodes()[node].parent)
                .map_or(parent_from_node, |parent| self.model_from_nodes[parent] * parent_from_node);
        }
    }

    /// The model-space transform of the node at index `node`.
    pub fn model_from_node(&self, node: usize) -> DAffine3 {
        self.model_from_nodes[node]
    }

    /// The model-space transform of the mesh of `instance`, which applies after [`Pose::deform_mesh`].
    pub fn model_from_primitive(&self, instance: PrimitiveInstance) -> DAffine3 {
        let Some(skin) = instance.skin else {
            return self.model_from_nodes[instance.node] * DAffine3::from_translation(instance.primitive.origin);
        };
        // Skinning uses `f32`, so its output is relative to the origin as joint 0 transforms it. The reflection of a
        // mirrored skeleton stays in this transform, where it keeps the winding order correct.
        let first_joint = self.model_from_rest(instance.primitive, skin, 0);
        let x_scale = if first_joint.matrix3.determinant() < 0.0 { -1.0 } else { 1.0 };
        DAffine3::from_scale_rotation_translation(dvec3(x_scale, 1.0, 1.0), DQuat::IDENTITY, first_joint.translation)
    }

    /// Whether `instance` is skinned or has a nonzero morph weight.
    pub fn is_deformed(&self, instance: PrimitiveInstance) -> bool {
        let mut weights = self.morph_weights[instance.node].iter().take(instance.primitive.mesh.morph_target_count());
        instance.skin.is_some() || weights.any(|&weight| weight != 0.0)
    }

    /// Morphs and skins the mesh of `instance` into `posed`, which must be a clone of it. `posed_from_rest` is a
    /// scratch buffer.
    pub fn deform_mesh(&self, instance: PrimitiveInstance, posed: &mut Mesh, posed_from_rest: &mut Vec<Affine3>) {
        let (node, primitive, skin) = (instance.node, instance.primitive, instance.skin);
        posed_from_rest.clear();
        if let Some(skin) = skin {
            let primitive_from_model = self.model_from_primitive(instance).inverse();
            let joints = 0..primitive.mesh.joint_count();
            posed_from_rest.extend(
                joints.map(|joint| to_f32_affine(primitive_from_model * self.model_from_rest(primitive, skin, joint))),
            );
        }
        primitive.mesh.deform_into(posed, posed_from_rest, &self.morph_weights[node]);
    }

    /// The skinning matrix of one joint, from the stored vertices of `primitive` to model space.
    fn model_from_rest(&self, primitive: &Primitive, skin: &Skin, joint_index: usize) -> DAffine3 {
        let joint = skin.joints[joint_index];
        self.model_from_nodes[joint.node] * joint.joint_from_mesh * DAffine3::from_translation(primitive.origin)
    }
}

/// Rounds `transform` to single precision.
#[inline]
pub fn to_f32_affine(transform: DAffine3) -> Affine3 {
    Affine3 { matrix3: transform.matrix3.as_mat3(), translation: transform.translation.as_vec3() }
}

/// Decomposes `transform` in place if it is a matrix, and borrows its translation, rotation and scale.
fn decompose_mut(transform: &mut NodeTransform) -> (&mut DVec3, &mut DQuat, &mut DVec3) {
    if let NodeTransform::Matrix(_) = transform {
        let (translation, rotation, scale) = transform.decompose();
        *transform = NodeTransform::Decomposed { translation, rotation, scale };
    }
    let NodeTransform::Decomposed { translation, rotation, scale } = transform else {
        unreachable!("a matrix was decomposed above")
    };
    (translation, rotation, scale)
}
