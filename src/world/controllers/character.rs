//! The walker controller: maps player input to a [`Character`], and adds swimming, turning and camera lag.

use super::camera_rig::{compute_heading, compute_yaw, compute_yaw_delta};
use super::smoothing::compute_smoothing_factor;
use crate::archive::Archive;
use crate::math::{Isometry, Quat, Vec3, vec3};
use crate::model::Input;
use crate::physics::{BodyId, Character, CharacterInput, Simulation, VerticalDrive};
use crate::scene::{CameraRigKind, Player, WalkerSettings};

/// The fraction of the character's height that is under water while it floats.
const SUBMERGED_FRACTION: f32 = 0.7;
/// The distance below the floating level within which the character is at the surface, as a fraction of its height.
const SURFACE_TOLERANCE_FRACTION: f32 = 0.1;
/// The maximum speed at which the character floats up, in meters per second.
const MAX_FLOAT_SPEED: f32 = 1.0;
/// The smoothing rate at which the vertical velocity approaches its target in water, in 1/s.
const WATER_DAMPING_RATE: f32 = 6.0;
/// The rate at which the camera lag decays after a stair, in 1/s.
const CAMERA_LAG_DECAY_RATE: f32 = 15.0;
/// The smoothing rate at which the character turns to face its movement direction, in 1/s.
const TURN_RATE: f32 = 14.0;

#[derive(Clone, Debug, Archive)]
pub(crate) struct WalkerState {
    pub character: Character,
    /// The camera's distance below its nominal height, in meters. It smooths the camera's motion on stairs.
    pub camera_lag: f32,
}

impl WalkerState {
    pub(super) fn new(player: &Player, settings: WalkerSettings, body: BodyId) -> Self {
        let character = Character::new(body, settings.build_character_settings(player));
        Self { character: character.expect("the settings are validated on load"), camera_lag: 0.0 }
    }

    /// Sets the motion of the player, which is at `pose`, for the next step. Movement input is relative to `view_yaw`.
    pub(super) fn apply_input(
        &mut self,
        (player, settings): (&Player, WalkerSettings),
        pose: Isometry,
        view_yaw: f32,
        input: &Input,
        simulation: &mut Simulation,
    ) {
        // An edit may have resized the player.
        self.character.set_settings(settings.build_character_settings(player)).expect("the settings are in range");
        let (dt, basis) = (simulation.settings().dt, player.basis);
        let movement = input.movement.clamp_length_max(1.0);
        let movement = Quat::from_rotation_y(view_yaw) * vec3(movement.x, 0.0, -movement.y);
        let rotation = self.compute_rotation(player, pose, (view_yaw, movement), simulation);
        // The upward speed that reaches the jump height: v = √(2gh).
        let gravity = -simulation.settings().gravity.dot(basis.up());
        let jump_speed = (2.0 * gravity.max(0.0) * settings.jump_height).sqrt();
        let mut character_input = CharacterInput {
            velocity: basis.to_world(movement * settings.speed),
            jump_speed: if input.jump { jump_speed } else { 0.0 },
            vertical_drive: None,
            rotation: Some((rotation * player.source_from_player.rotation.inverse()).normalize()),
        };
        let center = pose.position + basis.up() * player.bounds.center().y;
        if let Some(water) = simulation.waters().iter().find(|water| water.bounds.contains(center)) {
            let center_depth = basis.to_upright(water.bounds).max.y - basis.to_upright(center).y;
            character_input.velocity = basis.to_world(movement * settings.swim_speed) + water.current;
            character_input.vertical_drive =
                Some(self.compute_swim_drive(settings, center_depth, jump_speed, input, dt));
        }
        self.character.step(simulation, &character_input);

        let (lag, climbed_height) = (
            self.camera_lag * (1.0 - compute_smoothing_factor(CAMERA_LAG_DECAY_RATE, dt)),
            self.character.climbed_height(),
        );
        let max_lag = settings
            .step_height
            .max(lag.abs())
            .max(character_input.vertical_drive.map_or(0.0, |drive| drive.ledge_height));
        self.camera_lag = (lag + climbed_height).clamp(-max_lag, max_lag);
    }

    /// Computes the vertical motion in water, whose surface is `center_depth` above the character's center.
    fn compute_swim_drive(
        &self,
        settings: WalkerSettings,
        center_depth: f32,
        jump_speed: f32,
        input: &Input,
        dt: f32,
    ) -> VerticalDrive {
        let (height, speed) = (self.character.settings().height, self.character.vertical_speed());
        // The distance below the floating level.
        let depth = center_depth - (SUBMERGED_FRACTION - 0.5) * height;
        let target_speed = match (input.jump, input.dive) {
            (true, false) => settings.swim_speed,
            (false, true) => -settings.swim_speed,
            // A gain of a quarter of the damping rate makes the approach to the surface critically damped.
            _ => (0.25 * WATER_DAMPING_RATE).min(0.5 / dt) * depth.min(4.0 * MAX_FLOAT_SPEED / WATER_DAMPING_RATE),
        };
        let speed = speed + (target_speed - speed) * compute_smoothing_factor(WATER_DAMPING_RATE, dt);
        // From the surface, the character can climb onto a ledge up to one step height above the water.
        let is_at_surface = depth < SURFACE_TOLERANCE_FRACTION * height;
        VerticalDrive {
            speed: if input.jump && !input.dive && depth <= 0.0 { jump_speed } else { speed },
            ledge_height: settings.step_height + if is_at_surface { SUBMERGED_FRACTION * height + depth } else { 0.0 },
        }
    }

    /// Computes the rotation from player space to world space after the next step. The player faces its first-person
    /// view or its upright `movement`, and otherwise turns with its ground.
    fn compute_rotation(
        &self,
        player: &Player,
        pose: Isometry,
        (view_yaw, movement): (f32, Vec3),
        simulation: &Simulation,
    ) -> Quat {
        let (heading, dt) = (compute_heading(player, pose), simulation.settings().dt);
        let heading = if player.has_camera_rig(CameraRigKind::FirstPerson) {
            view_yaw
        } else if movement == Vec3::ZERO {
            let ground = self.character.ground().and_then(|ground| simulation.get(ground.body));
            heading + ground.map_or(0.0, |ground| ground.spin().dot(player.basis.up()) * dt)
        } else {
            heading + compute_yaw_delta(heading, compute_yaw(movement)) * compute_smoothing_factor(TURN_RATE, dt)
        };
        player.basis.orient_rotation(Quat::from_rotation_y(heading))
    }
}
