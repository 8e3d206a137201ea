//! The input form of a model, as flat arrays, and its validation.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use alberti_core::archive::Archive;
use alberti_core::math::{DAffine3, DQuat, DVec3};

use crate::{
    AnimatedMaterial, AnimatedProperty, AnimationChannel, AnimationClip, Interpolation, Material, Mesh, ModelError,
    NodeCamera, NodeLight,
};

/// The contents of a model. Elements reference each other by their indices in these arrays.
#[derive(Clone, Debug, Default, Archive)]
pub struct ModelData {
    /// The node hierarchy, with parents before their children.
    pub nodes: Vec<Node>,
    /// The primitives that the nodes instance.
    pub primitives: Vec<Primitive>,
    /// The skins that [`Node::skin`] indexes.
    pub skins: Vec<Skin>,
    /// The animation clips.
    pub clips: Vec<AnimationClip>,
    /// The materials that the clips animate.
    pub animated_materials: Vec<AnimatedMaterial>,
    /// The cameras attached to nodes.
    pub cameras: Vec<NodeCamera>,
    /// The lights attached to nodes.
    pub lights: Vec<NodeLight>,
}

/// A node of a model's hierarchy. The default is a root with the identity transform and no primitives.
#[derive(Clone, Debug, Default, Archive)]
pub struct Node {
    /// The name in the source file, or empty.
    pub name: String,
    /// The index of the parent node, which must be less than this node's index.
    pub parent: Option<usize>,
    /// The local transform, relative to the parent, or to the model for a root node.
    pub parent_from_node: NodeTransform,
    /// The range of primitives that this node instances. The ranges of several nodes may overlap.
    pub primitives: Range<usize>,
    /// The index of the skin. A primitive with joint influences is positioned only by the joints, not by this node.
    pub skin: Option<usize>,
    /// The default morph weights. Provide one per morph target, even if all are zero.
    pub morph_weights: Vec<f32>,
    /// Whether the primitives and lights of this node and its descendants are not drawn. They still count in the
    /// model's bounds, colliders and navmesh.
    pub is_hidden: bool,
}

/// The local transform of a node, in the representation that its file uses.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub enum NodeTransform {
    /// An affine matrix. If a clip animates the node, the matrix is decomposed, which discards any shear.
    Matrix(DAffine3),
    /// A scale, then a rotation, then a translation (TRS).
    Decomposed {
        /// The translation, in meters.
        translation: DVec3,
        /// The rotation, as a unit quaternion.
        rotation: DQuat,
        /// The scale factor on each axis.
        scale: DVec3,
    },
}

impl Default for NodeTransform {
    fn default() -> Self {
        Self::Matrix(DAffine3::IDENTITY)
    }
}

impl From<DAffine3> for NodeTransform {
    fn from(matrix: DAffine3) -> Self {
        Self::Matrix(matrix)
    }
}

impl NodeTransform {
    /// The translation, rotation and scale. The shear of a matrix is discarded.
    pub(crate) fn decompose(&self) -> (DVec3, DQuat, DVec3) {
        match *self {
            Self::Matrix(matrix) => {
                let (scale, rotation, translation) = matrix.to_scale_rotation_translation();
                // The rotation of a singular matrix is undefined.
                (translation, if rotation.is_finite() { rotation.normalize() } else { DQuat::IDENTITY }, scale)
            }
            Self::Decomposed { translation, rotation, scale } => (translation, rotation, scale),
        }
    }

    /// The transform as an affine matrix.
    pub fn matrix(&self) -> DAffine3 {
        match *self {
            Self::Matrix(matrix) => matrix,
            Self::Decomposed { translation, rotation, scale } => {
                DAffine3::from_scale_rotation_translation(scale, rotation, translation)
            }
        }
    }
}

/// One mesh with one material, like a glTF mesh primitive.
#[derive(Clone, Debug, Archive)]
pub struct Primitive {
    /// The geometry.
    pub mesh: Arc<Mesh>,
    /// The surface appearance.
    pub material: Arc<Material>,
    /// The node-space position of the mesh's origin. It keeps the `f32` vertex coordinates small, and therefore
    /// precise, in a file with large coordinates.
    pub origin: DVec3,
}

/// The joints that deform a skinned mesh.
#[derive(Clone, Debug, Default, Archive)]
pub struct Skin {
    /// The joints, in the order in which [`JointInfluence::joints`](crate::JointInfluence::joints) indexes them.
    pub joints: Vec<SkinJoint>,
}

/// One joint of a skin.
#[derive(Clone, Copy, Debug, Archive)]
pub struct SkinJoint {
    /// The index of the node that drives the joint.
    pub node: usize,
    /// The inverse bind matrix. It applies to a vertex in the file's coordinates, that is, plus [`Primitive::origin`].
    pub joint_from_mesh: DAffine3,
}

/// The addresses of the keyframe arrays already validated, so that an array that channels share is scanned once.
#[derive(Default)]
struct ValidatedKeyframes {
    times: BTreeSet<*const f32>,
    values: BTreeSet<*const f32>,
}

impl ModelData {
    pub(crate) fn validate(&self) -> Result<(), ModelError> {
        validate_each("skin", &self.skins, |_, skin| self.validate_skin(skin))?;
        validate_each("node", &self.nodes, |index, node| self.validate_node(index, node))?;
        validate_each("camera", &self.cameras, |_, camera| self.get_node(camera.node).map(drop))?;
        validate_each("light", &self.lights, |_, light| self.get_node(light.node).map(drop))?;
        validate_each("animated material", &self.animated_materials, |_, material| {
            material.primitives.iter().try_for_each(|&index| check_index("primitive", index, self.primitives.len()))
        })?;
        let mut validated = ValidatedKeyframes::default();
        validate_each("clip", &self.clips, |_, clip| {
            validate_each("channel", &clip.channels, |_, channel| self.validate_channel(channel, &mut validated))
        })
    }

    fn get_node(&self, index: usize) -> Result<&Node, ModelError> {
        self.nodes.get(index).ok_or_else(|| make_index_error("node", index, self.nodes.len()))
    }

    fn validate_skin(&self, skin: &Skin) -> Result<(), ModelError> {
        validate_each("joint", &skin.joints, |_, joint| {
            self.get_node(joint.node)?;
            require(joint.joint_from_mesh.is_finite(), "the inverse bind matrix is not finite")
        })
    }

    fn validate_node(&self, index: usize, node: &Node) -> Result<(), ModelError> {
        if let Some(parent) = node.parent {
            require(parent < index, format_args!("`parent` must be less than {index}, got {parent}"))?;
        }
        require(
            self.primitives.get(node.primitives.clone()).is_some(),
            format_args!("the primitive range must be within 0..{}, got {:?}", self.primitives.len(), node.primitives),
        )?;
        require(node.morph_weights.iter().all(|weight| weight.is_finite()), "a morph weight is not finite")?;
        let Some(skin) = node.skin else { return Ok(()) };
        let joint_count =
            self.skins.get(skin).ok_or_else(|| make_index_error("skin", skin, self.skins.len()))?.joints.len();
        let required_count = self.primitives[node.primitives.clone()]
            .iter()
            .map(|primitive| primitive.mesh.joint_count())
            .max()
            .unwrap_or(0);
        require(
            required_count <= joint_count,
            format_args!("the mesh uses {required_count} joints, but the skin has {joint_count}"),
        )
    }

    fn validate_channel(
        &self,
        channel: &AnimationChannel,
        validated: &mut ValidatedKeyframes,
    ) -> Result<(), ModelError> {
        let AnimationChannel { times, values, .. } = channel;
        let (target, mut component_count) = (channel.target, channel.property.component_count());
        match channel.property {
            AnimatedProperty::Material(_) => check_index("animated material", target, self.animated_materials.len())?,
            AnimatedProperty::Light(_) => check_index("light", target, self.lights.len())?,
            AnimatedProperty::Camera(_) => check_index("camera", target, self.cameras.len())?,
            AnimatedProperty::MorphWeights => component_count = self.get_node(target)?.morph_weights.len(),
            AnimatedProperty::MorphWeight(index) => {
                check_index("morph weight", index, self.get_node(target)?.morph_weights.len())?;
            }
            _ => check_index("node", target, self.nodes.len())?,
        }
        let expected_count =
            times.len() * component_count * if channel.interpolation == Interpolation::CubicSpline { 3 } else { 1 };
        require(!times.is_empty(), "there must be at least one keyframe")?;
        let (value_count, keyframe_count) = (values.len(), times.len());
        require(
            value_count == expected_count,
            format_args!("{keyframe_count} keyframes require {expected_count} values, got {value_count}"),
        )?;
        let all_finite = |values: &[f32]| values.iter().all(|value| value.is_finite());
        if validated.times.insert(times.as_ptr()) {
            require(all_finite(times), "a keyframe time is not finite")?;
            require(times.is_sorted(), "keyframe times must be non-decreasing")?;
        }
        require(!validated.values.insert(values.as_ptr()) || all_finite(values), "a keyframe value is not finite")
    }
}

fn require(condition: bool, message: impl fmt::Display) -> Result<(), ModelError> {
    condition.ok_or_else(|| ModelError(message.to_string()))
}

fn check_index(kind: &str, index: usize, count: usize) -> Result<(), ModelError> {
    (index < count).ok_or_else(|| make_index_error(kind, index, count))
}

fn make_index_error(kind: &str, index: usize, count: usize) -> ModelError {
    ModelError(format!("{kind} index {index} is out of range: the {kind} count is {count}"))
}

/// Validates each of `items`, and prefixes an error with `kind` and the index.
fn validate_each<T>(
    kind: &str,
    items: &[T],
    mut validate: impl FnMut(usize, &T) -> Result<(), ModelError>,
) -> Result<(), ModelError> {
    (items.iter().enumerate()).try_for_each(|(index, item)| {
        validate(index, item).map_err(|error| ModelError(format!("{kind} {index}: {error}")))
    })
}
