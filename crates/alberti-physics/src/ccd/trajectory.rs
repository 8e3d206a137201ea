//! The motion of a body between two impacts, as a function of time. Times are fractions of the step.
//!
//! The orientation is `exp(precession t) R₀ exp(spin t)`, as in torque-free rotation. A rod can spin about its own axis
//! very fast while its surface barely moves, and the split keeps that out of the bounds on its speed.

use crate::RigidBody;
use crate::integrate::StepMotion;
use crate::rotation::integrate_rotation;
use alberti_core::math::{Aabb, Isometry, Quat, Vec3};

/// One segment of a body's trajectory. Rates are per step.
#[derive(Clone, Copy)]
pub struct TrajectorySegment {
    pub start_time: f32,
    /// The center of mass and the orientation at `start_time`.
    pub start: Isometry,
    pub velocity: Vec3,
    /// The angular velocity about an axis that is fixed in world space, and about one that is fixed in body space.
    pub precession: Vec3,
    pub spin: Vec3,
}

impl TrajectorySegment {
    pub fn stationary(start_time: f32, start: Isometry) -> Self {
        Self { start_time, start, velocity: Vec3::ZERO, precession: Vec3::ZERO, spin: Vec3::ZERO }
    }

    /// The whole step of `body`.
    pub fn from_step_motion(body: &RigidBody, motion: &StepMotion) -> Self {
        let [precession, spin] = body.split_rotation(motion.rotation_vector, 0.5);
        let start = Isometry::new(body.center, body.rotation);
        Self { start_time: 0.0, start, velocity: motion.displacement, precession, spin }
    }

    #[inline]
    pub fn pose_at(&self, time: f32) -> Isometry {
        let elapsed = time - self.start_time;
        let rotation = self.start.rotation * integrate_rotation(Quat::IDENTITY, self.spin * elapsed);
        Isometry::new(
            self.start.position + self.velocity * elapsed,
            integrate_rotation(rotation, self.precession * elapsed),
        )
    }

    /// Returns the same motion, starting at `time`.
    pub fn advanced_to(&self, time: f32) -> Self {
        let Isometry { position, rotation } = self.pose_at(time);
        Self { start_time: time, start: Isometry::new(position, rotation.normalize()), ..*self }
    }

    /// The angular velocity in world space at `start_time`.
    pub fn angular_velocity(&self) -> Vec3 {
        self.precession + self.start.rotation * self.spin
    }

    /// The velocity at `start_time` of the material at the world position `point`.
    pub fn velocity_at(&self, point: Vec3) -> Vec3 {
        self.velocity + self.angular_velocity().cross(point - self.start.position)
    }

    /// Adds changes of linear and angular velocity. `body` must be at the pose `start`.
    pub fn add_velocities(&mut self, body: &RigidBody, linear_change: Vec3, angular_change: Vec3) {
        let [precession, spin] = body.split_rotation(angular_change, 0.0);
        self.velocity += linear_change;
        self.precession += precession;
        self.spin += spin;
    }

    /// An upper bound on the speed that `spin` gives to any point of the body-space AABB `bounds`.
    #[inline]
    pub fn max_spin_speed(&self, bounds: Aabb) -> f32 {
        let (extent, spin) = (bounds.min.abs().max(bounds.max.abs()), self.spin.abs());
        let shift = |vector: Vec3| Vec3::new(vector.y, vector.z, vector.x);
        (extent * shift(spin) + shift(extent) * spin).length()
    }
}
