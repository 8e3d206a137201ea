//! Spawns a batch of objects: inserts them, prepares their components, and commits those once nothing can fail.

use super::insertion::{SpawnBatch, SpawnError};
use super::spawn_agents::PreparedAgents;
use super::spawn_triggers::PreparedTriggers;
use super::transforms::NewColliders;
use super::{Entities, Layers};
use crate::math::DAffine3;
use crate::physics::{Body, BodyKind, Invalid};
use crate::scene::build::collider::ColliderBuilder;
use crate::scene::desc::{BodyDesc, ColliderKind, ObjectDesc};
use crate::scene::graph::Role;
use crate::scene::navigation::Door;
use crate::scene::{DescError, ObjectId, Player, TransformSource};
use crate::world::body_names::NamedBody;
use crate::world::doors::DoorState;
use crate::world::level::LevelData;

/// The validated components of a batch.
pub(crate) struct Components {
    /// The world's collision layers and the new ones.
    layers: Layers,
    /// Each with the index of its desc.
    bodies: Vec<(usize, Body)>,
    /// The new collider of each existing body that the batch adds parts to, and the slots of those bodies.
    colliders: NewColliders,
    extended_owners: Vec<u32>,
    /// The world's level with the navmeshes and line-of-sight geometry that the batch needs, if it needs any.
    level: Option<LevelData>,
    agents: PreparedAgents,
    players: Vec<Player>,
    triggers: PreparedTriggers,
}

impl Entities {
    /// Adds all of `descs` or none, at the world's `time` in seconds, and returns their ids.
    pub fn spawn(&mut self, descs: &[ObjectDesc], time: f64) -> Result<Vec<ObjectId>, SpawnError> {
        let (batch, first_driver) = (self.insert_objects(descs, false)?, self.drivers.len());
        let mut components = self.prepare_components(&batch).inspect_err(|_| self.roll_back(&batch))?;
        self.commit_bodies(&batch, &mut components);
        self.commit_objects(&batch, components, time);
        self.snap_objects(first_driver);
        Ok(batch.slots[..descs.len()].iter().map(|&slot| self.graph[slot].id).collect())
    }

    /// Builds and checks the bodies, doors, agents, players and triggers of `batch`, and changes nothing.
    pub fn prepare_components(&self, batch: &SpawnBatch) -> Result<Components, SpawnError> {
        let mut layers = self.layers.clone();
        let body_descs =
            || batch.descs.iter().enumerate().filter_map(|(index, desc)| Some((index, desc.body.as_ref()?)));
        for (index, body) in body_descs() {
            body.layer
                .iter()
                .try_for_each(|name| layers.insert(name).map(drop))
                .map_err(|error| (index, error.in_field("body")))?;
        }
        batch.descs.iter().for_each(|desc| {
            layers.reserve(desc.body.iter().flat_map(|body| &body.ignores));
            layers.reserve(desc.launcher.iter().flat_map(|launcher| &launcher.ignores));
        });
        let (mut bodies, mut colliders) = (Vec::new(), ColliderBuilder::default());
        for (index, (desc, &slot)) in batch.descs.iter().zip(&batch.slots).enumerate() {
            if let Some(body_desc) = desc.resolve_body() {
                let body_desc = desc.lock_car_axes(body_desc, self.graph.basis);
                let body = self.build_body(slot, &body_desc, &mut colliders, &layers);
                bodies.push((index, body.map_err(|invalid| (index, desc.map_body_error(invalid)))?));
            }
            if desc.door.is_some() && Door::new(&self.graph, self.graph[slot].id, &DAffine3::IDENTITY).is_none() {
                let message = "a door requires a `shape` or a `model` on its object or a descendant";
                return Err((index, DescError::new("door", message)));
            }
        }
        let mut level = self.prepare_level(batch)?;
        let agents =
            level.as_mut().map(|level| self.prepare_agents(batch, &bodies, level)).transpose()?.unwrap_or_default();
        let players = self.prepare_players(batch, &layers, level.as_mut())?;
        let triggers = self.prepare_triggers(batch)?;
        let (colliders, extended_owners) = self.prepare_extended_colliders(batch)?;
        Ok(Components { layers, bodies, colliders, extended_owners, level, agents, players, triggers })
    }

    /// Rebuilds the colliders of the existing bodies that objects of `batch` follow. Also returns their slots.
    fn prepare_extended_colliders(&self, batch: &SpawnBatch) -> Result<(NewColliders, Vec<u32>), SpawnError> {
        // The objects of the batch have no bodies yet.
        let find_owner =
            |&slot: &u32| self.graph[slot].inherited.owner.filter(|&owner| self.graph[owner].body.is_some());
        let mut owners = Vec::from_iter(batch.drawn_slots.iter().filter_map(find_owner));
        owners.sort_unstable();
        owners.dedup();
        let first_index = || batch.slots.iter().position(|slot| find_owner(slot).is_some()).unwrap_or(0);
        Ok((self.rebuild_colliders(&owners).map_err(|error| (first_index(), error))?, owners))
    }

    fn build_body(
        &self,
        slot: u32,
        desc: &BodyDesc,
        colliders: &mut ColliderBuilder,
        layers: &Layers,
    ) -> Result<Body, Invalid> {
        let (_, pose) = self.graph.basis.decompose_rigid(&self.graph[slot].world_from_object);
        let mut body = desc.build_body(colliders.build_collider(&self.graph, slot)?, pose, layers);
        let has_geometry = || self.graph.followers(slot).any(|slot| self.graph[slot].geometry.is_some());
        if self.graph[slot].collider_options.allows_empty
            && desc.collider != Some(ColliderKind::Plane)
            && !has_geometry()
        {
            (body.sensor, body.ignores) = (true, !0);
        }
        body.check().map(|()| body)
    }

    /// Adds the bodies of `batch` to the simulation, at the poses of their objects.
    pub fn commit_bodies(&mut self, batch: &SpawnBatch, components: &mut Components) {
        self.layers = std::mem::take(&mut components.layers);
        for (index, body) in std::mem::take(&mut components.bodies) {
            let (slot, is_static) = (batch.slots[index], body.kind == BodyKind::Static);
            let id = self.state.simulation.add(body).expect("the body was checked");
            let name = self.get_display_name(batch, index);
            self.state.body_names.insert(NamedBody { id, name, object: self.graph[slot].id, is_static });
            self.graph[slot].body = Some(id);
            if matches!(self.graph[slot].role, Role::Body | Role::Obstacle) || batch.descs[index].keyframes.is_some() {
                self.add_driver(slot, TransformSource::Body(id), None);
            }
        }
        batch.slots.iter().for_each(|&slot| self.register_body_name(slot));
    }

    /// Adds the rest of `batch`, after [`Entities::commit_bodies`]. Its clips start at `time` in seconds.
    pub fn commit_objects(&mut self, batch: &SpawnBatch, components: Components, time: f64) {
        self.set_colliders(components.colliders);
        components.extended_owners.iter().for_each(|&slot| self.rebind_attachments(slot));
        self.geometry_totals = batch.geometry_totals;
        match components.level {
            Some(level) => self.state.agents.level = level,
            None => batch.slots.iter().for_each(|&slot| self.invalidate_level(slot)),
        }
        self.commit_doors(batch);
        self.commit_keyframes(batch);
        self.commit_agents(components.agents);
        components.players.into_iter().for_each(|player| self.add_player(player));
        self.commit_triggers(components.triggers);
        self.add_instances(&batch.drawn_slots);
        for (index, desc) in batch.descs.iter().enumerate() {
            let Some(geometry) = self.graph[batch.slots[index]].geometry.as_ref().filter(|g| g.is_animated) else {
                continue;
            };
            let clips = desc.resolve_clips(geometry.asset.model.clips(), self.assets.options.clip.as_ref());
            let (clips, timing) = (clips.expect("the clips were checked"), desc.resolve_clip_timing());
            for &slot in [&batch.slots[index]].into_iter().chain(batch.get_copies(index)) {
                self.play_clips(slot, &clips, timing, time, 0.0);
            }
        }
        self.commit_locomotion(batch, time);
    }

    fn commit_doors(&mut self, batch: &SpawnBatch) {
        for (desc, &slot) in batch.descs.iter().zip(&batch.slots) {
            let Some(door) = &desc.door else { continue };
            let (node, state) = (&self.graph[slot], &mut self.state);
            let to_step = |&seconds: &f64| state.step_count.saturating_add(state.setup.count_steps_to(seconds).0);
            let toggle_steps = Vec::from_iter(door.times.iter().map(to_step));
            let (is_open, is_keyframed) = (door.open == Some(true), desc.keyframes.is_some());
            let body = node.body.filter(|_| !is_keyframed).map(|body| (body, state.simulation[body].pose()));
            let door_state = DoorState {
                name: node.name.clone(),
                is_open,
                is_clear: is_open || !is_keyframed,
                body,
                body_id: node.body,
            };
            state.agents.doors.add(node.id, door_state, &toggle_steps, &mut state.simulation);
            if !is_keyframed {
                self.add_driver(slot, TransformSource::Door(node.id), None);
            }
        }
    }

    /// Records the body that the object in `slot` belongs to under its name.
    pub(super) fn register_body_name(&mut self, slot: u32) {
        let Some(name) = &self.graph[slot].name else { return };
        let bodies = &mut self.state.body_names.bodies_by_object_name;
        match self.graph.get_owner(slot).and_then(|owner| owner.body) {
            Some(body) => bodies.insert(name.clone(), body),
            None => bodies.remove(name),
        };
    }
}
