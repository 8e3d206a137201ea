//! Setting the pose and velocity of bodies, and applying forces and impulses.
//!
//! Each method wakes its body and returns true. It does nothing and returns false if the body has been removed or is of
//! the wrong kind, or if an argument is not finite.

use super::compensation::Remainders;
use super::restitution::ImpulseResponse;
use super::{BodyId, BodyKind, RigidBody, Simulation};
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::{Isometry, Vec3};
use alberti_core::simd::prefetch_value;

/// How many bodies ahead `set_pose` prefetches. Many poses are usually set in the order in which the bodies were added.
const PREFETCH_DISTANCE: usize = 6;
const MOVING: &[BodyKind] = &[BodyKind::Kinematic, BodyKind::Dynamic];
const DYNAMIC: &[BodyKind] = &[BodyKind::Dynamic];

/// Whether `vector` is small enough that no product with it overflows.
#[inline]
fn is_finite(vector: Vec3) -> bool {
    vector.abs().cmple(Vec3::splat(MAX_MAGNITUDE * MAX_MAGNITUDE)).all()
}

#[inline]
fn clamp_components(vector: Vec3) -> Vec3 {
    vector.max(Vec3::splat(-MAX_MAGNITUDE)).min(Vec3::splat(MAX_MAGNITUDE))
}

impl Simulation {
    fn modify_body(
        &mut self,
        id: BodyId,
        kinds: &[BodyKind],
        arguments: &[Vec3],
        modify: impl FnOnce(&mut RigidBody),
    ) -> bool {
        let is_valid =
            arguments.iter().copied().all(is_finite) && self.get(id).is_some_and(|body| kinds.contains(&body.kind));
        if is_valid {
            self.mark_dirty(id.index);
            let body = &mut self.bodies[id.index as usize];
            modify(body);
            (body.center, body.velocity, body.angular_velocity) = (
                clamp_components(body.center),
                clamp_components(body.velocity),
                clamp_components(body.angular_velocity),
            );
        }
        is_valid
    }

    /// Teleports a body of any kind, without collisions on the way. Returns whether it succeeded.
    pub fn set_pose(&mut self, id: BodyId, pose: Isometry) -> bool {
        let is_valid = pose.rotation.is_normalized() && is_finite(pose.position) && self.get(id).is_some();
        if is_valid {
            if let Some(ahead) = self.bodies.get(id.index as usize + PREFETCH_DISTANCE) {
                prefetch_value(&ahead.center);
                prefetch_value(&ahead.axes);
                prefetch_value(&ahead.id);
                prefetch_value(&ahead.remainders);
            }
            self.mark_dirty(id.index);
            let body = &mut self.bodies[id.index as usize];
            body.set_transform(clamp_components(pose.point(body.collider.center_of_mass)), pose.rotation.normalize());
            (body.remainders.center, body.remainders.rotation) = (Vec3::ZERO, Vec3::ZERO);
            self.schedule_overlap_test(id.index);
        }
        is_valid
    }

    /// Makes a kinematic body reach `pose` in the next step and stop there, pushing dynamic bodies aside. After that
    /// step, the body reports the velocity that it had in it. Returns whether it succeeded.
    #[doc(alias = "set_kinematic_target")]
    pub fn move_to(&mut self, id: BodyId, pose: Isometry) -> bool {
        let dt = self.settings.dt;
        let set_target = |body: &mut RigidBody| {
            let delta_rotation = pose.rotation * body.rotation.conjugate();
            let (axis, sine) = (if delta_rotation.w < 0.0 { -delta_rotation.xyz() } else { delta_rotation.xyz() })
                .normalize_and_length();
            (body.remainders, body.arrival_velocities) = (Remainders::default(), None);
            body.velocity = (pose.point(body.collider.center_of_mass) - body.center) / dt;
            (body.angular_velocity, body.stops_after_step) =
                (axis * (2.0 * libm::atan2f(sine, delta_rotation.w.abs()) / dt), true);
        };
        pose.rotation.is_normalized() && self.modify_body(id, &[BodyKind::Kinematic], &[pose.position], set_target)
    }

    /// Sets the linear velocity of a non-static body, in meters per second. Returns whether it succeeded.
    pub fn set_velocity(&mut self, id: BodyId, velocity: Vec3) -> bool {
        self.modify_body(id, MOVING, &[velocity], |body| {
            (body.velocity, body.stops_after_step) = (velocity * body.linear_mask, false);
            (body.remainders.velocity, body.arrival_velocities) = (Vec3::ZERO, None);
        })
    }

    /// Sets the angular velocity of a non-static body, in radians per second. Returns whether it succeeded.
    #[doc(alias = "set_angular_velocity")]
    pub fn set_spin(&mut self, id: BodyId, spin: Vec3) -> bool {
        self.modify_body(id, MOVING, &[spin], |body| {
            (body.angular_velocity, body.stops_after_step) = (spin * body.angular_mask, false);
            (body.remainders.angular_velocity, body.arrival_velocities) = (Vec3::ZERO, None);
        })
    }

    /// Sets a dynamic body's constant body-space force, in newtons. Returns whether it succeeded.
    pub fn set_thrust(&mut self, id: BodyId, thrust: Vec3) -> bool {
        self.modify_body(id, DYNAMIC, &[thrust], |body| body.external.thrust = thrust)
    }

    /// Applies a force at a dynamic body's center of mass, and a torque, for the next step. Returns whether it
    /// succeeded.
    #[doc(alias = "apply_force")]
    pub fn push(&mut self, id: BodyId, force: Vec3, torque: Vec3) -> bool {
        self.modify_body(id, DYNAMIC, &[force, torque], |body| {
            (body.external.force, body.external.torque) = (body.external.force + force, body.external.torque + torque);
        })
    }

    /// Applies a force to a dynamic body at the world position `point`, for the next step. Returns whether it succeeded.
    #[doc(alias = "apply_force_at_point")]
    pub fn push_at(&mut self, id: BodyId, force: Vec3, point: Vec3) -> bool {
        self.get(id).map(RigidBody::center).is_some_and(|center| self.push(id, force, (point - center).cross(force)))
    }

    /// Applies an impulse at a dynamic body's center of mass, in newton seconds. Returns whether it succeeded.
    #[doc(alias = "apply_impulse")]
    pub fn kick(&mut self, id: BodyId, impulse: Vec3) -> bool {
        self.get(id).map(RigidBody::center).is_some_and(|center| self.kick_at(id, impulse, center))
    }

    /// Applies an impulse to a dynamic body at the world position `point`. Returns whether it succeeded.
    #[doc(alias = "apply_impulse_at_point")]
    pub fn kick_at(&mut self, id: BodyId, impulse: Vec3, point: Vec3) -> bool {
        self.modify_body(id, DYNAMIC, &[impulse, point], |body| {
            let (linear_change, angular_change) =
                ImpulseResponse::new(body, point - body.center).velocity_changes(impulse);
            (body.velocity, body.angular_velocity) =
                (body.velocity + linear_change, body.angular_velocity + angular_change);
        })
    }

    /// Wakes a non-static body and the rest of its island. Returns whether it succeeded.
    pub fn wake(&mut self, id: BodyId) -> bool {
        self.modify_body(id, MOVING, &[], |_| {})
    }
}
