//! Finds the nodes and instances that a set of tracks affects.

use alberti_asset::Track;

use crate::archive::Archive;
use crate::model::{AnimatedProperty, Model};

/// The properties of one node that tracks change.
#[derive(Clone, Copy, Default)]
pub(super) struct NodeChanges {
    /// Whether the transform of the node or of an ancestor is animated.
    pub is_moved: bool,
    is_morphed: bool,
    /// Whether the visibility of the node or of an ancestor is animated.
    pub is_toggled: bool,
}

/// An instance whose transform, mesh or visibility tracks modify.
#[derive(Clone, Copy, Debug, Archive)]
pub(super) struct AnimationTarget {
    /// The index among the object's instances.
    pub instance_index: usize,
    pub node: usize,
    pub primitive: usize,
    /// Whether skinning or morphing changes the mesh, rather than only the transform.
    pub is_deformed: bool,
    pub is_toggled: bool,
}

/// Finds what `tracks` change in each node.
pub(super) fn find_node_changes<'a>(model: &Model, tracks: impl IntoIterator<Item = &'a Track>) -> Vec<NodeChanges> {
    use AnimatedProperty::*;
    let mut changes = vec![NodeChanges::default(); model.nodes().len()];
    for track in tracks {
        match track.property {
            Translation | Rotation | Scale => changes[track.target].is_moved = true,
            MorphWeights | MorphWeight(_) => changes[track.target].is_morphed = true,
            Visibility => changes[track.target].is_toggled = true,
            Material(_) | Light(_) | Camera(_) => {}
        }
    }
    for (index, node) in model.nodes().iter().enumerate() {
        let inherited = node.parent.map_or_default(|parent| changes[parent]);
        changes[index].is_moved |= inherited.is_moved;
        changes[index].is_toggled |= inherited.is_toggled;
    }
    changes
}

/// Finds the instances that `changes`, which is indexed by node, affects. They are in instance order.
pub(super) fn find_targets(model: &Model, changes: &[NodeChanges]) -> Vec<AnimationTarget> {
    let is_skin_animated: Vec<_> =
        model.skins().iter().map(|skin| skin.joints.iter().any(|joint| changes[joint.node].is_moved)).collect();
    let nodes = model.nodes().iter().enumerate();
    let primitives =
        nodes.flat_map(|(index, node)| node.primitives.clone().map(move |primitive| (index, primitive, node.skin)));
    let create_target = |(instance_index, (node, primitive, skin)): (usize, (usize, usize, Option<usize>))| {
        let NodeChanges { is_moved, is_morphed, is_toggled } = changes[node];
        let instance = model.primitive_instance(node, primitive);
        let skin = skin.filter(|_| instance.skin.is_some());
        let is_deformed = skin.is_some_and(|skin| is_skin_animated[skin])
            || is_morphed && instance.primitive.mesh.morph_target_count() > 0;
        (is_deformed || is_toggled || skin.is_none() && is_moved).then_some(AnimationTarget {
            instance_index,
            node,
            primitive,
            is_deformed,
            is_toggled,
        })
    };
    primitives.enumerate().filter_map(create_target).collect()
}
