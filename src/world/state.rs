//! The simulation state of a scene, without any rendering data.

use std::sync::Arc;

use super::agents::AgentSystem;
use super::body_names::BodyNames;
use super::controllers::{self, ControllerContext, PlayerState, Viewpoint, WeaponHit};
use super::emitters::EmitterInstance;
use super::keyframes::KeyframeSystem;
use super::projectiles::ActiveProjectile;
use super::schedule::find_due_events;
use super::triggers::TriggerSystem;
use crate::archive::Archive;
use crate::formats::Recording;
use crate::math::{Isometry, Quat, SimdLevel, Vec3};
use crate::model::Input;
use crate::pathfinding::Crowd;
use crate::physics::{BodyId, Impact, Particles, Projectile, Settings, Simulation};
use crate::scene::{Player, Scene, SimulationSetup, UprightBasis};

/// 2⁶⁴ divided by the golden ratio. Multiplying by an odd number loses no bits, and makes the combined hash depend on
/// the order of its inputs.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A scene's simulation after some number of steps. A [`World`](super::World) owns one; stepping a `State` alone
/// does no rendering work. A clone evolves identically to the original.
///
/// ```
/// use alberti::scene::Scene;
/// use alberti::world::{Input, State};
///
/// let scene = Scene::parse("[[object]]\nname = 'ball'\nshape = 'sphere'\nbody = {}", "fall.toml")?;
/// let mut state = State::new(&scene);
/// for _ in 0..60 {
///     state.step(&Input::default());
/// }
/// let ball = state.body("ball").unwrap();
/// assert!((state.simulation()[ball].velocity().y + 9.81).abs() < 0.001);
/// # Ok::<(), alberti::Error>(())
/// ```
#[derive(Clone, Debug, Archive)]
pub struct State {
    pub(crate) setup: Arc<SimulationSetup>,
    pub(crate) simulation: Simulation,
    pub(crate) body_names: BodyNames,
    /// The scene's projectiles that are in flight, in launch order.
    pub(super) projectiles: Vec<ActiveProjectile>,
    /// In order of creation.
    pub(crate) emitters: Vec<EmitterInstance>,
    /// One particle system for each of `emitters`.
    pub(crate) particles: Vec<Particles>,
    pub(crate) agents: AgentSystem,
    pub(crate) keyframes: KeyframeSystem,
    pub(crate) triggers: TriggerSystem,
    pub(crate) players: Vec<Player>,
    /// One entry for each of `players`.
    pub(super) player_states: Vec<PlayerState>,
    pub(super) step_count: u64,
    recording: Option<Arc<Recording>>,
}

/// A non-static body, a projectile or an agent.
#[derive(Clone, Copy, Debug)]
pub struct MovingObject<'a> {
    /// Zero-based index among the scene's non-static bodies, then its projectiles, then its agents without a body,
    /// each in file order.
    pub index: usize,
    /// The name in [`State::named_bodies`], or a name such as `projectile 2`.
    pub name: &'a str,
    /// `None` for a projectile, and for an agent without a body.
    pub body: Option<BodyId>,
    /// The index in [`State::crowd`], if this is an agent.
    pub agent: Option<usize>,
    /// World-space position of the object's origin, in meters.
    pub position: Vec3,
    /// World-space orientation; always the identity for a projectile.
    pub rotation: Quat,
    /// Velocity of the center of mass, in meters per second.
    pub velocity: Vec3,
}

impl State {
    /// Creates the state before the first step.
    pub fn new(scene: &Scene) -> Self {
        Self::with_simd(scene, SimdLevel::default())
    }

    /// Like [`State::new`], on the instruction set `simd`, which affects only performance.
    pub fn with_simd(scene: &Scene, simd: SimdLevel) -> Self {
        let mut state = scene.entities.state.clone();
        state.start(scene, simd);
        state
    }

    /// Creates a state with no entities.
    pub(crate) fn from_setup(setup: SimulationSetup, simulation: Simulation) -> Self {
        Self {
            setup: Arc::new(setup),
            simulation,
            body_names: BodyNames::default(),
            projectiles: Vec::new(),
            emitters: Vec::new(),
            particles: Vec::new(),
            agents: AgentSystem::default(),
            keyframes: KeyframeSystem::default(),
            triggers: TriggerSystem::default(),
            players: Vec::new(),
            player_states: Vec::new(),
            step_count: 0,
            recording: None,
        }
    }

    /// Prepares a copy of the initial state of `scene` for its first step.
    pub(super) fn start(&mut self, scene: &Scene, simd: SimdLevel) {
        let settings = Settings { simd, ..*self.simulation.settings() };
        self.simulation.set_settings(settings).expect("settings are validated on load");
        self.recording = scene.recording.clone();
        self.run_scheduled_events();
    }

    /// Runs the events that are due and advances by one step. If the scene has a recording, its input replaces `input`
    /// until the recording ends.
    pub fn step(&mut self, input: &Input) {
        let recorded_input = self.recording.as_ref().and_then(|recording| recording.input_at(self.step_count));
        let input = controllers::sanitize_input(recorded_input.unwrap_or(*input));
        for (_, explosion) in find_due_events(&self.setup.explosions, self.step_count) {
            self.simulation.explode(*explosion).expect("explosions are validated on load");
        }
        if self.keyframes.step(self.setup.dt, &mut self.agents.doors, &mut self.simulation) {
            self.agents.apply_door_changes();
        }
        self.agents.maintain_navmeshes(self.time(), &self.players, &self.simulation);
        self.agents.step(self.setup.dt, UprightBasis::new(self.setup.up), &self.players, &mut self.simulation);
        for (player, player_state) in self.players.iter().zip(&mut self.player_states) {
            let context = ControllerContext {
                dt: self.setup.dt as f32,
                simulation: &mut self.simulation,
                agents: &mut self.agents,
            };
            player_state.apply_input(player, &input, context);
        }
        self.projectiles.retain_mut(|projectile| projectile.step(&mut self.simulation));
        self.step_emitters();
        self.simulation.step();
        for (player, player_state) in self.players.iter().zip(&self.player_states) {
            player_state.handle_contacts(player, &mut self.simulation);
        }
        self.step_count += 1;
        self.step_triggers();
        self.run_scheduled_events();
    }

    /// Applies the door events and launches the projectiles that are due at the current step.
    fn run_scheduled_events(&mut self) {
        if self.agents.doors.run_events(self.step_count, &mut self.simulation) {
            self.agents.apply_door_changes();
        }
        let (launches, projectiles) = (find_due_events(&self.setup.launches, self.step_count), &self.setup.projectiles);
        self.projectiles
            .extend(launches.iter().map(|&(_, index)| ActiveProjectile::launch(index, &projectiles[index])));
    }

    /// The number of steps taken since the start.
    pub fn step_count(&self) -> u64 {
        self.step_count
    }

    /// Seconds since the start.
    pub fn time(&self) -> f64 {
        self.step_count as f64 * self.setup.dt
    }

    /// The physics simulation: bodies, joints and water.
    pub fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    /// The mutable physics simulation, for applying forces and adding or removing bodies. [`State::time`] keeps using
    /// the scene's `dt` even if the simulation's settings change.
    pub fn simulation_mut(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    /// Finds the body that the object called `name` belongs to.
    #[doc(alias = "find_body")]
    pub fn body(&self, name: &str) -> Option<BodyId> {
        self.body_names.bodies_by_object_name.get(name).copied()
    }

    /// The bodies of objects and their names, in file order. An unnamed body is called `object 3` if it is the file's
    /// third object, or if it was spawned with the instance id 3.
    pub fn named_bodies(&self) -> impl Iterator<Item = (&str, BodyId)> {
        self.body_names.iter().filter(|body| self.simulation.get(body.id).is_some()).map(|body| (&*body.name, body.id))
    }

    /// The name of `body` in [`State::named_bodies`]. A removed body keeps it until another object's body is added.
    /// `None` for a body that was added to the simulation directly.
    #[doc(alias = "body_name")]
    pub fn name_of(&self, body: BodyId) -> Option<&str> {
        self.body_names.get(body).map(|body| &*body.name)
    }

    /// The weapon hits of the last step, from launchers and swings, each with the name of the attacking object.
    #[doc(alias = "weapon_hits")]
    pub fn strikes(&self) -> impl Iterator<Item = (&str, &WeaponHit)> {
        let players = self.players.iter().zip(&self.player_states);
        players.flat_map(|(player, state)| state.weapons.hits.iter().map(|hit| (player.name.as_str(), hit)))
    }

    /// The launchers' projectiles that are in flight.
    #[doc(alias = "launcher_projectiles")]
    pub fn launched(&self) -> impl Iterator<Item = Projectile> {
        self.player_states.iter().flat_map(|state| &state.weapons.projectiles).flat_map(|set| set.iter())
    }

    /// Computes the viewpoint of the controller's camera; `None` if there is no such camera or its body was removed.
    pub(super) fn compute_viewpoint(&self) -> Option<Viewpoint> {
        let index = self.find_camera_player()?;
        let player = &self.players[index];
        self.player_states[index].compute_viewpoint(player, &self.simulation, &self.agents)
    }

    /// The conversion between world space and the Y-up coordinates of the [crowd](State::crowd).
    pub fn upright_basis(&self) -> UprightBasis {
        UprightBasis::new(self.setup.up)
    }

    /// The agents and their navmeshes, in [upright space](State::upright_basis). [`State::movers`] reports agents in world
    /// space, and [`World::set_agent_task`](super::World::set_agent_task) directs them in it.
    pub fn crowd(&self) -> &Crowd {
        &self.agents.crowd
    }

    /// The mutable crowd, for assigning tasks or adding agents. An agent that is added here has no object, and one
    /// that has an object must be removed with [`World::remove`](super::World::remove).
    pub fn crowd_mut(&mut self) -> &mut Crowd {
        &mut self.agents.crowd
    }

    /// Finds the index in the crowd of the agent called `name`. An object `sheep` with a `count` creates the agents
    /// `sheep 1`, `sheep 2` and so on.
    pub fn find_agent(&self, name: &str) -> Option<usize> {
        self.agents.find_index_by_name(name)
    }

    /// Whether the door called `name` is open or opening; `None` if there is no such door.
    pub fn is_door_open(&self, name: &str) -> Option<bool> {
        self.agents.doors.find_by_name(name).map(|door| self.agents.doors.states[&door].is_open)
    }

    /// Opens or closes the door called `name` until the next of its `times`. The agents that this affects replan.
    /// Returns whether the door exists.
    pub fn set_door(&mut self, name: &str, is_open: bool) -> bool {
        let door = self.agents.doors.find_by_name(name);
        if door.is_some_and(|door| self.agents.doors.set_open(door, is_open, &mut self.simulation)) {
            self.agents.apply_door_changes();
        }
        door.is_some()
    }

    /// The number of distinct values of [`MovingObject::index`].
    pub(crate) fn count_moving_objects(&self) -> usize {
        self.body_names.iter().filter(|body| !body.is_static).count()
            + self.setup.projectiles.len()
            + self.agents.bound_agents().filter(|(_, binding, _)| binding.body.is_none()).count()
    }

    /// Finds the index of the player that has a camera rig.
    pub(crate) fn find_camera_player(&self) -> Option<usize> {
        self.players.iter().position(|player| player.camera.is_some())
    }

    /// The moving objects: the scene's non-static bodies, then the projectiles that are in flight or stopped in the
    /// last step, then the agents without a body.
    #[doc(alias = "moving_objects")]
    pub fn movers(&self) -> impl Iterator<Item = MovingObject<'_>> {
        let setup = &*self.setup;
        let moving_bodies = self.body_names.iter().filter(|body| !body.is_static);
        let first_projectile = moving_bodies.clone().count();
        let bodies = moving_bodies.enumerate().filter_map(|(index, entry)| {
            let body = self.simulation.get(entry.id)?;
            let (position, rotation) = (body.position(), body.rotation());
            let agent_velocity = self.agents.get(entry.object).map(|(binding, member)| binding.object_velocity(member));
            let velocity = agent_velocity.unwrap_or(body.velocity());
            let agent = self.agents.find_index(entry.object);
            Some(MovingObject { index, name: &entry.name, body: Some(entry.id), agent, position, rotation, velocity })
        });
        let projectiles =
            self.projectiles.iter().map(move |&ActiveProjectile { index, position, velocity, .. }| {
                let (index, name) = (first_projectile + index, &setup.projectiles[index].name);
                MovingObject { index, name, body: None, agent: None, position, rotation: Quat::IDENTITY, velocity }
            });
        let agents = self.agents.bound_agents().filter(|(_, binding, _)| binding.body.is_none());
        let agents =
            (first_projectile + setup.projectiles.len()..).zip(agents).map(|(index, (agent, binding, member))| {
                let (Isometry { position, rotation }, velocity) =
                    (binding.object_pose(member), binding.object_velocity(member));
                MovingObject {
                    index,
                    name: &binding.name,
                    body: None,
                    agent: Some(agent),
                    position,
                    rotation,
                    velocity,
                }
            });
        bodies.chain(projectiles).chain(agents)
    }

    /// The impacts of the scene's projectiles in the last step, each with the projectile's name.
    pub fn impacts(&self) -> impl Iterator<Item = (&str, &Impact)> {
        self.projectiles.iter().flat_map(|projectile| {
            projectile.impacts().iter().map(|impact| (self.setup.projectiles[projectile.index].name.as_str(), impact))
        })
    }

    /// The particles of each of the scene's emitters.
    pub fn particles(&self) -> &[Particles] {
        &self.particles
    }

    /// A hash of all positions and velocities, identical on every CPU and thread count.
    pub fn hash(&self) -> u64 {
        let hashes =
            self.projectiles.iter().map(ActiveProjectile::hash).chain(self.particles.iter().map(Particles::hash));
        let hashes = hashes.chain(self.agents.hashes()).chain(self.player_states.iter().flat_map(PlayerState::hashes));
        let hashes = hashes.chain(self.triggers.hashes());
        hashes.fold(self.simulation.hash(), |combined, hash| combined.wrapping_mul(HASH_MULTIPLIER) ^ hash)
    }
}
