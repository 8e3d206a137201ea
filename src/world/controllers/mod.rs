//! The controllers that move objects in response to player input, with their camera rigs and weapons.

mod camera_rig;
mod car;
mod character;
mod flipper;
mod paddle;
mod ship;
mod smoothing;
mod weapons;

use self::camera_rig::LookAngles;
pub(super) use self::camera_rig::{Viewpoint, compute_heading, compute_yaw};
pub(super) use self::character::WalkerState;
use self::weapons::WeaponState;
pub use self::weapons::{Weapon, WeaponHit};
use super::agents::AgentSystem;
use crate::archive::Archive;
use crate::math::Isometry;
use crate::model::Input;
use crate::physics::{BodyId, Filter, Simulation};
use crate::scene::{Controller, Player, TransformSource};
use alberti_core::hash::hash_floats;

/// The mutable state of a [`Player`], other than that of its body or agent.
#[derive(Clone, Debug, Archive)]
pub(crate) struct PlayerState {
    look_angles: LookAngles,
    pub walker: Option<WalkerState>,
    /// A flipper's rotation from its rest pose, in radians.
    flipper_angle: f32,
    /// A paddle's X velocity in the last step, in meters per second.
    paddle_velocity: f32,
    /// For a paddle, the speed of each dynamic body before the last step.
    incoming_speeds: Vec<(BodyId, f32)>,
    pub weapons: WeaponState,
}

/// The parts of the state that a controller reads and modifies.
pub(super) struct ControllerContext<'a> {
    /// The timestep, in seconds.
    pub dt: f32,
    pub simulation: &'a mut Simulation,
    pub agents: &'a mut AgentSystem,
}

impl PlayerState {
    pub fn new(player: &Player) -> Self {
        Self {
            look_angles: LookAngles::new(player),
            walker: match (player.controller, player.body) {
                (Some(Controller::Character(settings)), Some(body)) => Some(WalkerState::new(player, settings, body)),
                _ => None,
            },
            flipper_angle: 0.0,
            paddle_velocity: 0.0,
            incoming_speeds: Vec::new(),
            weapons: WeaponState::new(player),
        }
    }

    /// Applies `input` for the step that the simulation is about to take.
    pub fn apply_input(
        &mut self,
        player: &Player,
        input: &Input,
        ControllerContext { dt, simulation, agents }: ControllerContext,
    ) {
        let body = player.body;
        let pose = player.compute_pose(simulation, agents);
        self.weapons.hits.clear();
        if let Some(pose) = pose {
            self.look_angles.update(player, pose, input.look, dt);
            self.weapons.apply_input(player, (pose, &self.look_angles), body, input, simulation);
        }
        self.weapons.step_projectiles(simulation);
        let (Some(controller), Some(pose)) = (player.controller, pose) else { return };
        match (controller, player.transform_source) {
            (Controller::ClickToMove, Some(TransformSource::Agent(object))) => {
                input.click.inspect(|&ray| agents.set_goal_from_ray(object, ray));
            }
            (Controller::Paddle(paddle), Some(TransformSource::Body(id))) => {
                paddle::store_dynamic_speeds(simulation, &mut self.incoming_speeds);
                self.paddle_velocity = paddle.apply_input(id, input, simulation);
            }
            (Controller::Flipper(flipper), Some(TransformSource::Body(id))) => {
                let current_from_rest = flipper.apply_input(&mut self.flipper_angle, input, dt);
                simulation.move_to(id, current_from_rest * player.rest_source_pose);
            }
            (Controller::Car(car), Some(TransformSource::Body(id))) => {
                car.apply_input(id, pose, player.basis, input, simulation)
            }
            (Controller::Ship(ship), Some(TransformSource::Body(id))) => {
                ship.apply_input(id, player.basis, input, simulation)
            }
            (Controller::Character(settings), _) if let Some(walker) = &mut self.walker => {
                walker.apply_input((player, settings), pose, self.look_angles.yaw, input, simulation)
            }
            _ => unreachable!("loading gives every controller a body or an agent"),
        }
    }

    /// Stops a walker that was teleported, and turns its view to `yaw`.
    pub fn reset_walker(&mut self, yaw: Option<f32>) {
        if let Some(walker) = &mut self.walker {
            walker.character.reset();
            walker.camera_lag = 0.0;
        }
        self.look_angles.yaw = yaw.unwrap_or(self.look_angles.yaw);
    }

    /// Responds to the contact events of the step that `simulation` has just taken.
    pub fn handle_contacts(&self, player: &Player, simulation: &mut Simulation) {
        if let (Some(Controller::Paddle(_)), Some(TransformSource::Body(id))) =
            (player.controller, player.transform_source)
        {
            paddle::deflect_balls(player, (id, self.paddle_velocity), &self.incoming_speeds, simulation);
        }
    }

    /// Computes the viewpoint of the player's camera; `None` if it has no camera or its body was removed.
    pub fn compute_viewpoint(
        &self,
        player: &Player,
        simulation: &Simulation,
        agents: &AgentSystem,
    ) -> Option<Viewpoint> {
        let pose = player.compute_pose(simulation, agents)?;
        let camera_lag = self.walker.as_ref().map_or(0.0, |walker| walker.camera_lag);
        let pose = Isometry { position: pose.position - player.basis.up() * camera_lag, ..pose };
        let filter = Filter { excluded_body: player.body, ..Filter::default() };
        Some(self.look_angles.compute_viewpoint(player, player.camera?, pose, (simulation, filter)))
    }

    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        let values = [self.look_angles.yaw, self.look_angles.pitch, self.flipper_angle];
        let walker_hashes =
            self.walker.iter().flat_map(|walker| [walker.character.hash(), walker.camera_lag.to_bits().into()]);
        [hash_floats(values.into_iter())].into_iter().chain(walker_hashes).chain(self.weapons.hashes())
    }
}

impl Player {
    /// Computes the transform from player space to world space; `None` if the player's body was removed.
    pub(super) fn compute_pose(&self, simulation: &Simulation, agents: &AgentSystem) -> Option<Isometry> {
        match self.transform_source {
            Some(TransformSource::Door(_)) | None => Some(self.initial_pose),
            Some(source) => Some(source.find_pose(simulation, agents)? * self.source_from_player),
        }
    }
}

/// Replaces non-finite values with zero, clamps `movement` to [-1, 1], and drops a degenerate `click` ray.
pub(super) fn sanitize_input(input: Input) -> Input {
    let finite_or_zero = |value: f32| if value.is_finite() { value } else { 0.0 };
    Input {
        movement: input.movement.map(|value| finite_or_zero(value).clamp(-1.0, 1.0)),
        look: input.look.map(finite_or_zero),
        click: input.click.filter(|ray| ray.origin.is_finite() && ray.direction.length().is_normal()),
        ..input
    }
}
