//! Position integration: applying a step's motion to a body, and updating its sleep timer.

use super::compensation::{
    Remainders, add_compensated, compute_rounding_error, renormalize_rotation, rotate_compensated,
};
use super::rotation::integrate_rotation;
use super::{BodyKind, RigidBody};
use alberti_core::math::{Quat, Vec3, Vec4};

/// The speed below which a body may sleep, in speculative margins per second.
const SLEEP_SPEED: f32 = 1.0;
/// The same threshold for a body with joints. It is lower so that a spring or a pendulum does not sleep in mid-swing.
const JOINTED_SLEEP_SPEED: f32 = 0.05;
/// The rim speed below which rolling resistance applies, in meters per second.
const MAX_RESISTED_SPEED: f32 = 0.25;
/// The rolling resistance coefficient: the rim's deceleration as a fraction of the external acceleration.
const ROLLING_RESISTANCE: f32 = 0.04;
/// The rotation per step, in radians, below which a constrained body's gyroscopic motion is neglected.
const SMALL_ROTATION: f32 = 0.05;
/// The rotation per step, in radians, below which rounding errors are compensated. Above it they are under 0.01%.
const MAX_COMPENSATED_ROTATION: f32 = 0.002;
/// The timestep, in seconds, below which that includes bodies with joints. Over many substeps, only the orientation that
/// the solver integrated satisfies the joints.
const MAX_COMPENSATED_JOINT_DT: f32 = 2e-4;
/// The acceleration of a rim, as a fraction of the external acceleration, above which it rolls without resistance. A
/// sphere reaches it on a slope of 0.25°.
const MIN_SLOPE: f32 = 0.003;

/// The motion of one body over one step.
#[derive(Clone, Copy, Debug, Default)]
pub struct StepMotion {
    /// The displacement of the center of mass, in meters.
    pub displacement: Vec3,
    /// The rotation as an axis scaled by its angle in radians.
    pub rotation_vector: Vec3,
    /// The final orientation, if the solver or a sweep integrated it. It overrides `rotation_vector`.
    pub rotation: Option<Quat>,
    /// Whether a contact or a joint applied an impulse.
    pub is_constrained: bool,
    /// The linear and angular velocity at the end of the step.
    pub velocity: Vec3,
    pub angular_velocity: Vec3,
}

impl StepMotion {
    /// The closed-form motion of a body on which no constraint acted.
    #[inline]
    pub fn from_free_flight(body: &RigidBody, dt: f32) -> Self {
        let bounce_state = &body.bounce_state;
        Self {
            displacement: body.displacement + bounce_state.velocity_change * dt + bounce_state.linear_offset,
            rotation_vector: (body.angular_velocity + body.angular_velocity_delta * 0.5) * dt
                + bounce_state.angular_offset,
            rotation: None,
            is_constrained: false,
            velocity: body.velocity + body.velocity_delta,
            angular_velocity: body.angular_velocity + body.angular_velocity_delta,
        }
    }

    /// The linear velocity when `remaining_fraction` of the step is left, if only external forces act from then on.
    #[inline]
    pub fn velocity_before_end(&self, body: &RigidBody, remaining_fraction: f32) -> Vec3 {
        self.velocity - body.velocity_delta * remaining_fraction
    }

    /// Slows a round body that barely rolls, which would otherwise never sleep.
    #[inline]
    pub fn apply_rolling_resistance(&mut self, body: &RigidBody) {
        let (size, is_round) =
            (body.collider.bounding_radius, body.rotation_radius == 0.0 || body.collider.is_symmetric_about_y());
        if self.is_constrained && is_round && body.joint_count == 0 && body.friction > 0.0 {
            let speed = self.angular_velocity.length() * size;
            // A body that gains speed is on a slope, or is being pushed.
            if speed < MAX_RESISTED_SPEED
                && self.velocity.length() <= body.velocity.length() + MIN_SLOPE * body.velocity_delta.length()
            {
                self.angular_velocity *= (1.0 - ROLLING_RESISTANCE * body.velocity_delta.length() / speed).max(0.0);
            }
        }
    }

    /// Moves `body`, and resets its per-step state.
    #[inline(always)]
    pub fn apply(&self, body: &mut RigidBody, dt: f32) {
        let mut remainders = body.remainders;
        let (rotation, rotation_change, spin) = self.integrate_orientation(body, dt, &mut remainders);
        // Only extreme sizes, masses or speeds overflow. The body then stops.
        if !((self.displacement + self.velocity + spin).is_finite() && (rotation.length_squared() - 1.0).abs() < 1e-4) {
            return Self::stop_body(body, dt);
        }
        // Slow drift through empty space is not rest.
        let is_constrained = (self.is_constrained || body.is_wet) && body.external.thrust == Vec3::ZERO;
        let sleep_speed = if body.joint_count > 0 { JOINTED_SLEEP_SPEED } else { SLEEP_SPEED };
        let (max_motion, surface_motion) = (
            if is_constrained { sleep_speed * body.margin * dt } else { 0.0 },
            rotation_change * body.collider.bounding_radius,
        );
        let is_still = self.displacement.length_squared() + surface_motion.length_squared() <= max_motion * max_motion;
        body.sleep_timer =
            if is_still && (is_constrained || self.velocity == Vec3::ZERO) { body.sleep_timer + dt } else { 0.0 };

        body.set_transform(add_compensated(body.center, self.displacement, &mut remainders.center), rotation);
        let velocity_error = self.get_rounding_error(body.velocity, body.velocity_delta);
        body.velocity = add_compensated(self.velocity, velocity_error, &mut remainders.velocity);
        (body.angular_velocity, body.remainders) = (spin, remainders);
        if body.kind == BodyKind::Kinematic {
            body.arrival_velocities = std::mem::take(&mut body.stops_after_step)
                .then(|| [&mut body.velocity, &mut body.angular_velocity].map(std::mem::take));
        }
        (body.bounce_state, body.is_deeply_penetrating) = (Default::default(), false);
        (body.external.force, body.external.torque) = (Vec3::ZERO, Vec3::ZERO);
    }

    /// Ends the step of `body` at its current pose, with zero velocity.
    #[cold]
    #[inline(never)]
    fn stop_body(body: &mut RigidBody, dt: f32) {
        (body.remainders, body.velocity_delta, body.angular_velocity_delta) = Default::default();
        Self { rotation: Some(body.rotation), ..Self::default() }.apply(body, dt);
    }

    /// Returns the final orientation of `body`, a vector whose length is about the angle to it, and the final angular
    /// velocity.
    #[inline(always)]
    fn integrate_orientation(&self, body: &RigidBody, dt: f32, remainders: &mut Remainders) -> (Quat, Vec4, Vec3) {
        let (angle_squared, mut spin) = (self.rotation_vector.length_squared(), self.angular_velocity);
        let is_gyroscopic = body.has_gyroscopic_motion() && spin != Vec3::ZERO;
        let mut spin_change = self.get_rounding_error(body.angular_velocity, body.angular_velocity_delta);
        let (rotation, rotation_change);
        // An impact can leave a high angular velocity at the end of a step that rotates little.
        if angle_squared.max((spin * dt).length_squared()) < MAX_COMPENSATED_ROTATION * MAX_COMPENSATED_ROTATION
            && (self.rotation.is_none() || dt < MAX_COMPENSATED_JOINT_DT)
        {
            let gyroscopic_change = if is_gyroscopic { body.compute_gyroscopic_change(spin, dt) } else { Vec3::ZERO };
            let rotation_vector = self.rotation_vector + gyroscopic_change * (0.5 * dt);
            rotation = rotate_compensated(body.rotation, rotation_vector, &mut remainders.rotation);
            (rotation_change, spin_change) = (rotation_vector.extend(0.0), spin_change + gyroscopic_change);
        } else {
            let is_small_rotation = self.is_constrained && angle_squared < SMALL_ROTATION * SMALL_ROTATION;
            let unnormalized =
                self.rotation.unwrap_or_else(|| match body.has_gyroscopic_motion() && !is_small_rotation {
                    true => body.integrate_free_rotation(self.rotation_vector),
                    false => integrate_rotation(body.rotation, self.rotation_vector),
                });
            rotation = renormalize_rotation(unnormalized, body.rotation);
            (rotation_change, remainders.rotation) = (Vec4::from(rotation - body.rotation) * 2.0, Vec3::ZERO);
            spin = if is_gyroscopic { body.conserve_angular_momentum(spin, rotation) } else { spin };
        }
        (rotation, rotation_change, add_compensated(spin, spin_change, &mut remainders.angular_velocity))
    }

    /// Returns the part of `delta`, the change that external forces cause, that was lost in adding it to `velocity`.
    #[inline]
    pub fn get_rounding_error(&self, velocity: Vec3, delta: Vec3) -> Vec3 {
        // At the small timesteps where this matters, the solver adds `delta` in two substeps.
        let part_count = if self.is_constrained { 2.0 } else { 1.0 };
        compute_rounding_error(velocity, delta * (1.0 / part_count)) * part_count
    }
}
