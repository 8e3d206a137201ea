//! The dimensions of a walker's cylinder, from its `radius` and `height` or from its geometry.

use crate::archive::Archive;
use crate::math::{Aabb, Affine3, DAabb, Isometry, Quat, Vec3, vec3};
use crate::scene::desc::{ControllerDesc, ControllerKind};
use crate::scene::graph::{Node, ObjectGraph};

/// The keys of a walker that override its measured size, in meters.
#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct CharacterShape {
    radius: Option<f32>,
    height: Option<f32>,
}

impl CharacterShape {
    /// Returns `None` unless `desc` is a walker.
    pub fn from_desc(desc: &ControllerDesc) -> Option<Self> {
        let [radius, height] = [desc.radius, desc.height].map(|value| value.map(|value| value as f32));
        (desc.kind == ControllerKind::Walker).then_some(Self { radius, height })
    }

    /// Whether the size does not depend on any geometry.
    pub fn is_explicit(self) -> bool {
        self.radius.is_some() && self.height.is_some()
    }

    /// Computes the bounds of the walker in `slot` in player space. They are centered on its vertical axis, and their
    /// bottom is that of its geometry.
    pub fn compute_bounds(self, graph: &ObjectGraph, slot: u32) -> Aabb {
        let player_from_world = Affine3::from(compute_upright_pose(graph, slot).inverse()).as_daffine3();
        let parts = select_character_parts(graph, slot);
        let part_bounds = Vec::from_iter(parts.iter().map(|node| node.compute_bounds(&player_from_world)));
        let merge_bounds = |is_included: fn(&DAabb) -> bool| {
            let bounds = part_bounds.iter().copied().filter(is_included).fold(DAabb::EMPTY, DAabb::union);
            (!bounds.is_empty()).then(|| Aabb { min: bounds.min.as_vec3(), max: bounds.max.as_vec3() })
        };
        let whole = merge_bounds(|_| true).unwrap_or(Aabb::from_points([Vec3::ZERO]));
        // The parts of a group that its axis misses are limbs or held objects.
        let torso = merge_bounds(|bounds| (bounds.min * bounds.max).with_y(0.0).max_element() <= 0.0).unwrap_or(whole);
        let half_size = self.radius.map_or(torso.half_size(), Vec3::splat);
        let top = self.height.map_or(whole.max.y, |height| whole.min.y + height);
        Aabb { min: vec3(-half_size.x, whole.min.y, -half_size.z), max: half_size.with_y(top) }
    }
}

/// Selects the objects that make up the walker in `slot`: itself if it has geometry, and otherwise the objects that
/// follow it, without decoration unless there is nothing else.
pub(crate) fn select_character_parts(graph: &ObjectGraph, slot: u32) -> Vec<&Node> {
    let get_rank = |node: &Node| if node.id.index == slot { 0 } else { 1 + u8::from(node.inherited.is_decoration) };
    let mut parts =
        Vec::from_iter(graph.followers(slot).map(|slot| &graph[slot]).filter(|node| node.geometry.is_some()));
    let min_rank = parts.iter().map(|node| get_rank(node)).min();
    parts.retain(|node| Some(get_rank(node)) == min_rank);
    parts
}

/// Computes the transform to world space from a Y-up space that has the position and the heading of the object in
/// `slot`.
pub(crate) fn compute_upright_pose(graph: &ObjectGraph, slot: u32) -> Isometry {
    let (_, pose) = graph.basis.decompose_rigid(&graph[slot].world_from_object);
    let rotation = graph.basis.to_upright(pose.rotation);
    let heading = Quat::from_rotation_y(2.0 * libm::atan2f(rotation.y, rotation.w));
    Isometry::new(pose.position, graph.basis.orient_rotation(heading))
}
