//! Prepares and commits the players of a batch: objects with a `controller`, a `launcher` or a `swing`.

use super::insertion::{SpawnBatch, SpawnError};
use super::{Entities, Layers};
use crate::math::{Aabb, Affine3, Isometry, Vec3};
use crate::scene::build::character_shape::compute_upright_pose;
use crate::scene::desc::{ControllerKind, ObjectDesc};
use crate::scene::graph::ObjectGraph;
use crate::scene::{Controller, DescError, Player, TransformSource};
use crate::world::controllers::PlayerState;
use crate::world::level::LevelData;

impl Entities {
    /// `level` is present if the batch has an agent, as a click-to-move controller requires.
    pub(super) fn prepare_players(
        &self,
        batch: &SpawnBatch,
        layers: &Layers,
        mut level: Option<&mut LevelData>,
    ) -> Result<Vec<Player>, SpawnError> {
        let mut players = Vec::<Player>::new();
        for (index, desc) in batch.descs.iter().enumerate().filter(|(_, desc)| desc.is_player()) {
            let owner = self.graph[batch.slots[index]].inherited.owner;
            let mut crowds = batch.descs.iter().zip(&batch.slots).enumerate().filter(|_| level.is_some());
            if let Some((crowd_index, _)) = crowds.find(|(_, (desc, slot))| {
                Some(**slot) == owner && desc.agent.as_ref().is_some_and(|agent| agent.count.is_some())
            }) {
                let message = "`count` does not apply to an agent with a `controller`, a `launcher` or a `swing`";
                return Err((crowd_index, DescError::new("agent.count", message)));
            }
            let player = self.build_player(batch, index, desc, layers).map_err(|error| (index, error))?;
            if player.camera.is_some() && players.iter().chain(&self.state.players).any(|other| other.camera.is_some())
            {
                let message = "an earlier controller already has a `camera`; a scene can have only one";
                return Err((index, DescError::new("controller.camera", message)));
            }
            if let (Some(Controller::ClickToMove), Some(level)) = (player.controller, &mut level) {
                level.require_line_of_sight().map_err(|invalid| {
                    (index, DescError::from_invalid_in("", "cannot build the line-of-sight geometry", invalid))
                })?;
            }
            players.push(player);
        }
        Ok(players)
    }

    fn build_player(
        &self,
        batch: &SpawnBatch,
        index: usize,
        desc: &ObjectDesc,
        layers: &Layers,
    ) -> Result<Player, DescError> {
        let dt = self.state.setup.dt;
        let mut player = Player {
            object: self.graph[batch.slots[index]].id,
            basis: self.graph.basis,
            name: self.get_display_name(batch, index).to_string(),
            transform_source: None,
            body: None,
            rest_source_pose: Isometry::default(),
            initial_pose: Isometry::default(),
            source_from_player: Isometry::default(),
            bounds: Aabb::EMPTY,
            controller: None,
            camera: None,
            launcher: None,
            swing: None,
        };
        let kind = desc.controller.as_ref().map(|controller| controller.kind);
        measure_player(&mut player, &self.graph, kind == Some(ControllerKind::Ship));
        if let Some(controller) = &desc.controller {
            player.controller = Some(
                controller
                    .build_controller(&player, desc.body.as_ref())
                    .map_err(|error| error.in_field("controller"))?,
            );
            player.camera = controller.build_camera_rig(&player);
        }
        let launcher = desc.launcher.as_ref().map(|launcher| launcher.build_launcher(layers, dt)).transpose();
        player.launcher = launcher.map_err(|error| error.in_field("launcher"))?;
        player.swing = desc.swing.as_ref().map(|swing| swing.build_swing(dt));
        Ok(player)
    }

    pub(super) fn add_player(&mut self, player: Player) {
        self.mark_attachment(player.object.index);
        let index = self.state.players.len();
        self.state.players.push(player);
        self.bind_player(index);
        self.state.player_states.push(PlayerState::new(&self.state.players[index]));
    }

    /// Measures the player at `index` again after its object was edited.
    pub(super) fn rebind_player(&mut self, index: usize) {
        let player = &mut self.state.players[index];
        let previous_pose = player.rest_source_pose;
        measure_player(player, &self.graph, matches!(player.controller, Some(Controller::Ship(_))));
        self.bind_player(index);
        let player = &mut self.state.players[index];
        if let Some(Controller::Flipper(flipper)) = &mut player.controller {
            let motion = player.rest_source_pose * previous_pose.inverse();
            (flipper.pivot, flipper.axis) = (motion.point(flipper.pivot), motion.rotation * flipper.axis);
        }
    }

    /// Connects the player at `index` to the body or agent that its object follows.
    fn bind_player(&mut self, index: usize) {
        let slot = self.state.players[index].object.index;
        let (source, body) = (self.find_source(slot), self.graph.get_owner(slot).and_then(|owner| owner.body));
        let player = &mut self.state.players[index];
        (player.transform_source, player.body, self.has_player_changed) = (source, body, true);
        if let Some(TransformSource::Body(body)) = source {
            player.rest_source_pose = self.state.simulation.get(body).map_or_default(|body| body.pose());
        }
    }
}

/// Sets the pose and the bounds of `player` from its object and that object's descendants.
fn measure_player(player: &mut Player, graph: &ObjectGraph, is_ship: bool) {
    let slot = player.object.index;
    // Every player but a ship is upright, even if its shape is rotated, so only its heading is kept.
    player.initial_pose = compute_upright_pose(graph, slot);
    if is_ship {
        let (_, pose) = graph.basis.decompose_rigid(&graph[slot].world_from_object);
        player.initial_pose.rotation = graph.basis.orient_rotation(graph.basis.to_upright(pose.rotation));
    }
    let (_, source_pose) =
        graph.basis.decompose_rigid(&graph.get_owner(slot).unwrap_or(&graph[slot]).world_from_object);
    player.source_from_player = source_pose.inverse() * player.initial_pose;
    if let Some(shape) = graph[slot].collider_options.character_shape {
        player.bounds = shape.compute_bounds(graph, slot);
        return;
    }
    let bounds = graph.compute_bounds(slot, &Affine3::from(player.initial_pose.inverse()).as_daffine3());
    let corners = if bounds.is_empty() { [Vec3::ZERO; 2] } else { [bounds.min.as_vec3(), bounds.max.as_vec3()] };
    player.bounds = Aabb::from_points(corners);
}
