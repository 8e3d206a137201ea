//! The run-time state of a world's agents and doors. The crowd is in upright space, and arguments are in world space.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::agent_obstacles::{create_obstacles, find_nearby_bodies, fit_collider};
use super::doors::Doors;
use super::level::LevelData;
use crate::archive::Archive;
use crate::math::{DVec3, Isometry, Ray, Vec3};
use crate::pathfinding::{AgentCollider, AgentParams, Crowd, CrowdAgent, Task};
use crate::physics::{BodyId, Simulation};
use crate::scene::{AgentBinding, ChaseSettings, ChaseTarget, ObjectId, Player, TransformSource, UprightBasis};

/// An agent touches the agent that it chases within this multiple of the sum of their radii.
const CHASE_CONTACT_DISTANCE: f32 = 1.1;
/// The mean time that an agent takes to react to a change of its goal. A chaser stops this much before contact.
const CHASE_REACTION_SECONDS: f32 = 0.05;

/// The crowd and the door states, kept in sync with their physics bodies.
#[derive(Clone, Debug, Default, Archive)]
pub(crate) struct AgentSystem {
    pub crowd: Crowd,
    /// By the agent's index. An agent that was added to the crowd directly has none.
    bindings: Vec<Option<AgentBinding>>,
    indices_by_object: HashMap<ObjectId, usize>,
    objects_by_name: HashMap<Arc<str>, ObjectId>,
    /// The objects of the agents that have bodies.
    objects_by_body: BTreeMap<BodyId, ObjectId>,
    pub level: LevelData,
    pub doors: Doors,
    /// The number of crowd substeps per step, chosen so that no agent moves more than its radius in one.
    pub substep_count: u32,
}

impl TransformSource {
    /// The pose of the origin of a body or an agent's object; `None` for a door or a removed body.
    pub(crate) fn find_pose(self, simulation: &Simulation, agents: &AgentSystem) -> Option<Isometry> {
        match self {
            Self::Body(id) => Some(simulation.get(id)?.pose()),
            Self::Agent(object) => agents.get_object_pose(object),
            Self::Door(_) => None,
        }
    }
}

impl AgentSystem {
    /// Adds an agent whose `params` have been checked, and moves its body to it.
    pub fn add(&mut self, binding: AgentBinding, params: AgentParams, simulation: &mut Simulation) {
        let index = self.crowd.add(params).expect("the parameters were checked");
        binding.body.map(|body| simulation.set_pose(body, binding.object_pose(&self.crowd.members()[index])));
        let collider = self.crowd.members()[index].collider();
        let heights = [binding.step_height.min(collider.heights[1]), collider.heights[1]];
        self.crowd.set_collider(index, AgentCollider { heights, ..collider }).expect("the dimensions were checked");
        self.objects_by_body.extend(binding.body.map(|body| (body, binding.object)));
        self.indices_by_object.insert(binding.object, index);
        self.objects_by_name.insert(binding.name.clone(), binding.object);
        self.bindings.resize(index, None);
        self.bindings.push(Some(binding));
    }

    /// Removes the agent of `object`. The last agent takes its index.
    pub fn remove(&mut self, object: ObjectId) {
        let agent_count = self.crowd.members().len();
        let Some(index) = self.indices_by_object.remove(&object).filter(|&index| index < agent_count) else { return };
        self.bindings.resize(agent_count, None);
        self.crowd.swap_remove(index);
        if let Some(binding) = self.bindings.swap_remove(index) {
            self.objects_by_name.remove(&binding.name);
            binding.body.map(|body| self.objects_by_body.remove(&body));
        }
        if let Some(Some(moved)) = self.bindings.get(index) {
            self.indices_by_object.insert(moved.object, index);
        }
    }

    /// Moves the agent of `object` to the walkable point that is nearest to the object's `pose`.
    pub fn teleport(&mut self, object: ObjectId, pose: Isometry, foot_position: DVec3, simulation: &mut Simulation) {
        let Some(index) = self.find_index(object).filter(|_| self.get(object).is_some()) else { return };
        let Some(binding) = &mut self.bindings[index] else { return };
        let (pose, foot_position) = (binding.basis.to_upright(pose), binding.basis.to_upright(foot_position));
        let heading;
        (heading, binding.feet_from_object) =
            AgentBinding::decompose_pose(pose, pose.position.y - foot_position.y as f32);
        binding.fitted_volume = None;
        self.crowd.teleport(index, foot_position);
        self.crowd.set_heading(index, heading).expect("the rotation is finite");
        binding.body.map(|body| simulation.set_pose(body, binding.object_pose(&self.crowd.members()[index])));
    }

    /// The index in the crowd of the agent of `object`.
    pub fn find_index(&self, object: ObjectId) -> Option<usize> {
        self.indices_by_object.get(&object).copied()
    }

    pub fn find_index_by_name(&self, name: &str) -> Option<usize> {
        self.find_index(*self.objects_by_name.get(name)?)
    }

    pub fn get(&self, object: ObjectId) -> Option<(&AgentBinding, &CrowdAgent)> {
        let index = self.find_index(object)?;
        self.bindings.get(index)?.as_ref().zip(self.crowd.members().get(index))
    }

    pub fn get_object_pose(&self, object: ObjectId) -> Option<Isometry> {
        self.get(object).map(|(binding, member)| binding.object_pose(member))
    }

    /// The agents that have objects, each with its index.
    pub fn bound_agents(&self) -> impl Iterator<Item = (usize, &AgentBinding, &CrowdAgent)> {
        let agents = self.bindings.iter().zip(self.crowd.members()).enumerate();
        agents.filter_map(|(index, (binding, member))| Some((index, binding.as_ref()?, member)))
    }

    pub fn is_door_open(&self, door: ObjectId) -> bool {
        self.doors.is_open(door)
    }

    /// Advances the crowd through the step that `simulation` is about to take, and sets the kinematic targets of the
    /// agents' bodies.
    pub fn step(&mut self, dt: f64, basis: UprightBasis, players: &[Player], simulation: &mut Simulation) {
        if self.crowd.members().is_empty() {
            return;
        }
        for index in 0..self.bindings.len() {
            if let Some(goal) = self.find_chase_goal(index, simulation) {
                self.crowd.chase(index, goal);
            }
        }
        self.update_colliders(simulation);
        let is_agent_body = |body| self.objects_by_body.contains_key(&body);
        let bodies = find_nearby_bodies(&self.crowd, is_agent_body, simulation, basis);
        let obstacles = create_obstacles(&bodies, players, simulation, basis);
        self.crowd.set_obstacles(obstacles).expect("the obstacles were checked");
        let substep_count = self.substep_count.max(1);
        (0..substep_count).for_each(|_| self.crowd.step((dt / f64::from(substep_count)) as f32));
        for (&body, &object) in &self.objects_by_body {
            let Some((binding, member)) = self.get(object) else { continue };
            simulation.move_to(body, binding.object_pose(member));
            for contact in member.contacts() {
                let Some(index) = contact.id else { continue };
                let [point, normal] = [contact.point, contact.normal].map(|vector| basis.to_world(vector.as_vec3()));
                simulation.report_contact([body, bodies[index].0], point, normal, contact.speed);
            }
            if let Some(ChaseSettings { target: ChaseTarget::Agent(target), .. }) = binding.chase
                && let Some((&AgentBinding { body: Some(target_body), .. }, target)) = self.get(target)
                && is_touching(member, target)
            {
                let normal = (target.position() - member.position()).normalize_or(DVec3::X);
                let point = binding.eye_position(member).midpoint(target.position());
                let speed = (member.velocity() - target.velocity()).dot(normal).max(0.0) as f32;
                let [point, normal] = [point, normal].map(|vector| basis.to_world(vector.as_vec3()));
                simulation.report_contact([body, target_body], point, normal, speed);
            }
        }
    }

    /// Fits the collider of each agent whose body is new or has changed.
    fn update_colliders(&mut self, simulation: &Simulation) {
        for (&body, object) in &self.objects_by_body {
            let index = self.indices_by_object[object];
            let (Some(binding), Some(member), Some(body)) =
                (&mut self.bindings[index], self.crowd.members().get(index), simulation.get(body))
            else {
                continue;
            };
            let (volume, collider) = (body.collider().volume(), member.collider());
            if binding.fitted_volume.replace(volume) != Some(volume)
                || (collider.layers, collider.ignored_layers) != (1 << body.layer(), body.ignores())
            {
                // A body that exceeds the range of a collider leaves the previous one in effect.
                let collider = fit_collider(member, binding.step_height, body, simulation, binding.basis);
                self.crowd.set_collider(index, collider).ok();
            }
        }
    }

    /// Returns the agent's goal in upright space, if its chase target is in range, within its field of view
    /// and not occluded.
    fn find_chase_goal(&self, agent_index: usize, simulation: &Simulation) -> Option<DVec3> {
        let binding = self.bindings[agent_index].as_ref()?;
        let ChaseSettings { target, range, cos_half_fov } = binding.chase?;
        let member = self.crowd.members().get(agent_index)?;
        let (goal, target_point) = match target {
            ChaseTarget::Agent(object) => {
                let (target_binding, target) = self.get(object)?;
                // Stop at contact, or the agent would push its target across the level.
                let goal = if is_touching(member, target) { member } else { target }.position();
                (goal, target_binding.eye_position(target))
            }
            ChaseTarget::Body(body) => {
                let center = binding.basis.to_upright(simulation.get(body)?.center().as_dvec3());
                (center, center)
            }
        };
        let (eye_position, forward) = (binding.eye_position(member), (member.rotation() * Vec3::NEG_Z).as_dvec3());
        let cosine = (target_point - eye_position).with_y(0.0).normalize_or(forward).dot(forward).max(-1.0);
        let is_in_view = eye_position.distance(target_point) <= range && cosine >= cos_half_fov;
        let line_of_sight = self.level.line_of_sight.as_ref()?;
        let [from, to] = [eye_position, target_point].map(|point| binding.basis.to_world(point));
        (is_in_view && line_of_sight.is_visible_with_doors(from, to, |door| self.doors.is_open(door))).then_some(goal)
    }

    /// Sets the goal of the agent of `object` to the point where `ray` hits the level. Does nothing if it misses.
    pub fn set_goal_from_ray(&mut self, object: ObjectId, ray: Ray) {
        let line_of_sight = self.level.line_of_sight.as_ref();
        let point =
            line_of_sight.and_then(|line_of_sight| line_of_sight.cast_ray(ray, |door| self.doors.is_open(door)));
        let point = self.get(object).zip(point).map(|((binding, _), point)| binding.basis.to_upright(point));
        if let Some((index, point)) = self.find_index(object).zip(point) {
            self.crowd.set_task(index, Task::GoTo(point));
        }
    }

    /// The hash of the crowd, unless it is empty, followed by the state of each door.
    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        let crowd_hash = (!self.crowd.members().is_empty()).then(|| self.crowd.hash());
        crowd_hash.into_iter().chain(self.doors.states.values().map(|door| u64::from(door.is_open)))
    }
}

/// Whether `chaser` has caught `target`.
fn is_touching(chaser: &CrowdAgent, target: &CrowdAgent) -> bool {
    let distance = CHASE_CONTACT_DISTANCE * (chaser.params().radius + target.params().radius)
        + CHASE_REACTION_SECONDS * chaser.params().speed;
    chaser.position().distance(target.position()) < distance.into()
}
