//! Hides, shows and deforms the meshes of an object's instances for a pose.

use std::sync::Arc;

use alberti_asset::Pose;

use super::targets::AnimationTarget;
use crate::archive::Archive;
use crate::math::Affine3;
use crate::model::{Mesh, Model};
use crate::render::Instance;
use crate::scene::parallel_instances::for_each_with_instances;

/// Maintains the mesh of one instance. A hidden instance has an empty mesh.
#[derive(Clone, Debug, Archive)]
pub(super) struct MeshPlayer {
    /// The instance, with the flags of the clips that currently have weight.
    target: AnimationTarget,
    is_visible: bool,
    /// The mesh that the instance does not hold: the empty one while it is visible, otherwise its own.
    spare_mesh: Arc<Mesh>,
    /// Whether the instance's own mesh may differ from that of the rest pose.
    is_stale: bool,
    /// A scratch buffer.
    joint_matrices: Vec<Affine3>,
}

impl MeshPlayer {
    /// Makes `players`, which are in instance order, follow `targets`. The other players return their instances to
    /// `rest_pose` in the next update.
    pub fn bind_all(players: &mut Vec<Self>, model: &Model, rest_pose: &Pose, targets: &[AnimationTarget]) {
        players.iter_mut().for_each(|player| player.target.is_deformed = false);
        let old_count = players.len();
        for &target in targets.iter().filter(|target| target.is_deformed || target.is_toggled) {
            match players[..old_count].binary_search_by_key(&target.instance_index, Self::instance_index) {
                Ok(index) => players[index].target = target,
                Err(_) => players.push(Self::new(model, rest_pose, target)),
            }
        }
        players.sort_by_key(Self::instance_index);
    }

    /// Applies `pose` to the meshes of the object's `instances`.
    pub fn update_all(players: &mut [Self], model: &Model, pose: &Pose, instances: &mut [Instance]) {
        for player in players.iter_mut().filter(|player| player.is_visible != pose.is_visible(player.target.node)) {
            player.is_visible = !player.is_visible;
            std::mem::swap(&mut instances[player.target.instance_index].mesh, &mut player.spare_mesh);
        }
        if players.iter().any(Self::needs_deformation) {
            let deform = |player: &mut Self, instances: &mut [Instance]| {
                if player.needs_deformation() {
                    player.deform_mesh(model, pose, &mut instances[0].mesh);
                }
            };
            for_each_with_instances(players, instances, 0, Self::instance_index, &deform);
        }
    }

    fn new(model: &Model, rest_pose: &Pose, target: AnimationTarget) -> Self {
        let (mesh, is_visible) = (&model.primitives()[target.primitive].mesh, rest_pose.is_visible(target.node));
        let spare_mesh = if is_visible { Mesh::get_empty(mesh.topology()) } else { mesh.clone() };
        Self { target, is_visible, spare_mesh, is_stale: !is_visible, joint_matrices: Vec::new() }
    }

    fn instance_index(&self) -> usize {
        self.target.instance_index
    }

    fn needs_deformation(&self) -> bool {
        self.is_visible && (self.target.is_deformed || self.is_stale)
    }

    fn deform_mesh(&mut self, model: &Model, pose: &Pose, mesh: &mut Arc<Mesh>) {
        let instance = model.primitive_instance(self.target.node, self.target.primitive);
        if self.target.is_deformed || pose.is_deformed(instance) {
            // Copy on write: the first call clones the mesh, which is still shared with the model.
            pose.deform_mesh(instance, Arc::make_mut(mesh), &mut self.joint_matrices);
        } else {
            *mesh = instance.primitive.mesh.clone();
        }
        self.is_stale = self.target.is_deformed;
    }
}
