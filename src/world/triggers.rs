//! Trigger volumes: sensors that open doors, show messages and teleport bodies.
//!
//! A trigger tracks the bodies that overlap it from the simulation's sensor events. An agent need not have a solid body,
//! so each is tested as an upright cylinder with an overlap query.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::State;
use super::agents::AgentSystem;
use crate::archive::Archive;
use crate::math::{Isometry, Quat, Vec3};
use crate::physics::{BodyId, BodyKind, Collider, EventKind, Filter, Simulation};
use crate::scene::ObjectId;

/// The time for which a message remains after the player has left its trigger, in seconds: enough to read one line.
const MESSAGE_TIMEOUT_SECONDS: f64 = 3.0;
/// The height of an agent's query cylinder above its feet, in meters, which keeps the floor out of the query's results.
const AGENT_GROUND_CLEARANCE: f32 = 0.01;

/// The constant part of a trigger.
#[derive(Debug, Archive)]
pub(crate) struct TriggerSettings {
    /// The objects that activate it; `None` for every player, agent and dynamic body.
    pub activators: Option<Vec<ObjectId>>,
    pub doors: Vec<ObjectId>,
    pub message: Option<String>,
    pub teleport_position: Option<Vec3>,
    pub is_latching: bool,
}

#[derive(Clone, Debug, Archive)]
struct Trigger {
    settings: Arc<TriggerSettings>,
    /// The activating bodies that overlap the sensor, each with whether it is a player's.
    occupants: Vec<(BodyId, bool)>,
    /// Whether an activating agent overlaps the sensor in the current step.
    has_agent: bool,
    is_active: bool,
    /// The last step in which a player overlapped the sensor, and the last in which one entered it.
    player_steps: Option<[u64; 2]>,
}

#[derive(Clone, Debug, Default, Archive)]
pub(crate) struct TriggerSystem {
    /// By sensor.
    triggers: BTreeMap<BodyId, Trigger>,
    /// The number of active triggers that open each door, if it is not zero.
    active_counts: BTreeMap<ObjectId, u32>,
    /// The doors whose entry in `active_counts` was added or removed in the current step.
    changed_doors: BTreeSet<ObjectId>,
    /// The teleports of the current step.
    teleports: Vec<(BodyId, Vec3)>,
}

impl TriggerSettings {
    /// Whether `object` activates the trigger. `is_default_activator` applies if the trigger names no objects.
    fn is_activated_by(&self, object: Option<ObjectId>, is_default_activator: bool) -> bool {
        let contains_object = |objects: &Vec<ObjectId>| object.is_some_and(|object| objects.contains(&object));
        self.activators.as_ref().map_or(is_default_activator, contains_object)
    }
}

impl TriggerSystem {
    pub fn add(&mut self, sensor: BodyId, settings: TriggerSettings) {
        let settings = Arc::new(settings);
        let trigger =
            Trigger { settings, occupants: Vec::new(), has_agent: false, is_active: false, player_steps: None };
        self.triggers.insert(sensor, trigger);
    }

    /// Sets [`Trigger::has_agent`] for each trigger that an activating agent overlaps.
    fn detect_agents(&mut self, agents: &AgentSystem, simulation: &Simulation) {
        if self.triggers.values().all(|trigger| trigger.settings.doors.is_empty()) {
            return;
        }
        for (_, binding, agent) in agents.bound_agents() {
            let (basis, height) = (binding.basis, binding.eye_height as f32);
            let center = agent.position().as_vec3() + Vec3::Y * (0.5 * height + AGENT_GROUND_CLEARANCE);
            let pose = Isometry::new(basis.to_world(center), basis.orient_rotation(Quat::IDENTITY));
            let filter = Filter { excluded_body: binding.body, include_sensors: true, ..Filter::default() };
            for body in simulation.overlapping(&Collider::cylinder(agent.params().radius, height), pose, filter) {
                if let Some(trigger) = self.triggers.get_mut(&body) {
                    trigger.has_agent |= trigger.settings.is_activated_by(Some(binding.object), true);
                }
            }
        }
    }

    /// Updates each trigger's activation from its occupants, and drops the triggers whose sensors were removed.
    fn update_activations(&mut self, step_count: u64, simulation: &Simulation) {
        self.triggers.retain(|&sensor, trigger| {
            let exists = simulation.get(sensor).is_some();
            trigger.occupants.retain(|&(body, _)| simulation.get(body).is_some());
            if let Some([last_step, _]) = &mut trigger.player_steps
                && trigger.occupants.iter().any(|&(_, is_player)| is_player)
            {
                *last_step = step_count;
            }
            let is_occupied = std::mem::take(&mut trigger.has_agent) || !trigger.occupants.is_empty();
            let is_active = exists && (is_occupied || trigger.is_active && trigger.settings.is_latching);
            if std::mem::replace(&mut trigger.is_active, is_active) != is_active {
                for &door in &trigger.settings.doors {
                    let count = self.active_counts.entry(door).or_default();
                    *count = if is_active { *count + 1 } else { *count - 1 };
                    if *count == u32::from(is_active) {
                        self.changed_doors.insert(door);
                    }
                    if *count == 0 {
                        self.active_counts.remove(&door);
                    }
                }
            }
            exists
        });
    }

    /// Whether each trigger is active.
    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        self.triggers.values().map(|trigger| trigger.is_active.into())
    }
}

impl State {
    /// The `message` of the trigger that a player is in, or has left in the last 3 seconds, or has latched. Among
    /// several, it is that of the trigger that a player was in last, and then that of the one entered last.
    pub fn message(&self) -> Option<&str> {
        let (timeout_step_count, _) = self.setup.count_steps_to(MESSAGE_TIMEOUT_SECONDS);
        let messages = self.triggers.triggers.values().filter_map(|Trigger { settings, player_steps, .. }| {
            let steps = (*player_steps)?;
            let is_shown = settings.is_latching || self.step_count - steps[0] < timeout_step_count;
            Some((steps, settings.message.as_deref().filter(|_| is_shown)?))
        });
        messages.max_by_key(|&(steps, _)| steps).map(|(_, message)| message)
    }

    /// Applies the triggers to the step that the simulation has just taken.
    pub(super) fn step_triggers(&mut self) {
        if self.triggers.triggers.is_empty() {
            return;
        }
        self.update_trigger_occupants();
        self.triggers.detect_agents(&self.agents, &self.simulation);
        self.triggers.update_activations(self.step_count, &self.simulation);
        let mut has_door_changed = false;
        while let Some(door) = self.triggers.changed_doors.pop_first() {
            let is_open = self.triggers.active_counts.contains_key(&door);
            has_door_changed |= self.agents.doors.set_open(door, is_open, &mut self.simulation);
        }
        if has_door_changed {
            self.agents.apply_door_changes();
        }
        while let Some((body, position)) = self.triggers.teleports.pop() {
            self.teleport_body(body, position);
        }
    }

    /// Adds and removes occupants as the sensor events of the last step require, and queues their teleports.
    fn update_trigger_occupants(&mut self) {
        let TriggerSystem { triggers, teleports, .. } = &mut self.triggers;
        for event in self.simulation.events().iter().filter(|event| event.is_sensor) {
            let [a, b] = event.bodies;
            let (sensor, body) = if triggers.contains_key(&a) { (a, b) } else { (b, a) };
            let Some(trigger) = triggers.get_mut(&sensor) else { continue };
            trigger.occupants.retain(|&(occupant, _)| occupant != body);
            if event.kind != EventKind::Began {
                continue;
            }
            let player = self.players.iter().find(|player| player.body == Some(body));
            let is_dynamic = self.simulation.get(body).is_some_and(|body| body.kind() == BodyKind::Dynamic);
            let object = self.body_names.get(body).map(|named_body| named_body.object);
            if !trigger.settings.is_activated_by(object, is_dynamic || player.is_some()) {
                continue;
            }
            trigger.occupants.push((body, player.is_some()));
            if player.is_some() {
                trigger.player_steps = Some([self.step_count; 2]);
            }
            if is_dynamic || player.is_some_and(|player| player.is_character()) {
                teleports.extend(trigger.settings.teleport_position.map(|position| (body, position)));
            }
        }
    }

    /// Moves the origin of `body` to `position`, at rest and with the same orientation.
    fn teleport_body(&mut self, body: BodyId, position: Vec3) {
        self.simulation.set_pose(body, Isometry::new(position, self.simulation[body].rotation()));
        self.simulation.set_velocity(body, Vec3::ZERO);
        self.simulation.set_spin(body, Vec3::ZERO);
        if let Some(index) = self.players.iter().position(|player| player.body == Some(body)) {
            self.player_states[index].reset_walker(None);
        }
    }
}
