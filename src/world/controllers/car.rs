//! The arcade car controller: sets a dynamic body's forward speed and yaw rate directly, with no lateral slip.

use super::smoothing::move_toward;
use crate::math::{Isometry, Quat, Vec3};
use crate::model::Input;
use crate::physics::{BodyId, Simulation};
use crate::scene::{Car, UprightBasis};

/// The deceleration while braking, as a multiple of the forward acceleration.
const BRAKING_SCALE: f32 = 2.0;
/// The deceleration while coasting, as a multiple of the forward acceleration.
const COASTING_SCALE: f32 = 0.25;
/// The maximum reverse speed, as a fraction of the maximum forward speed.
const REVERSE_SPEED_FRACTION: f32 = 0.5;
/// The fraction of the maximum speed above which the car turns at its full rate.
const FULL_STEERING_SPEED_FRACTION: f32 = 0.25;

impl Car {
    pub(super) fn apply_input(
        self,
        id: BodyId,
        pose: Isometry,
        basis: UprightBasis,
        input: &Input,
        simulation: &mut Simulation,
    ) {
        let (dt, velocity, throttle) =
            (simulation.settings().dt, basis.to_upright(simulation[id].velocity()), input.movement.y);
        let forward = basis.to_upright(pose.rotation * Vec3::NEG_Z);
        // The tires cancel all lateral velocity, so only the forward component remains after a collision.
        let speed = velocity.dot(forward);
        let (target_speed, acceleration_scale) = if input.jump || throttle * speed < 0.0 {
            (0.0, BRAKING_SCALE)
        } else if throttle == 0.0 {
            (0.0, COASTING_SCALE)
        } else {
            (throttle * self.max_speed * if throttle < 0.0 { REVERSE_SPEED_FRACTION } else { 1.0 }, 1.0)
        };
        let steering_scale = if self.max_speed > 0.0 {
            (speed / (FULL_STEERING_SPEED_FRACTION * self.max_speed)).clamp(-1.0, 1.0)
        } else {
            0.0
        };
        let yaw_rate = -input.movement.x * self.turn_rate * steering_scale;
        let speed = move_toward(speed, target_speed, acceleration_scale * self.acceleration * dt);
        simulation.set_velocity(
            id,
            basis.to_world((Quat::from_rotation_y(yaw_rate * dt) * forward * speed).with_y(velocity.y)),
        );
        simulation.set_spin(id, basis.up() * yaw_rate);
    }
}
