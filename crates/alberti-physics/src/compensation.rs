//! Compensated summation of poses and velocities: Kahan, "Further Remarks on Reducing Truncation Errors" (1965).
//!
//! In single precision, a step's increment can be smaller than the spacing of the values that it is added to: 100 m
//! from the origin that spacing is 8 µm. The part of each increment that rounding discards is kept as a *remainder*, and
//! added to the next increment.

use super::Simulation;
use super::rotation::integrate_rotation;
use super::step_scratch::StepScratch;
use alberti_core::archive::Archive;
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::{Quat, Vec3};

/// The timestep, in seconds, below which the rounding of contact impulses is compensated.
const MAX_COMPENSATED_CONTACT_DT: f32 = 1e-3;
/// The most that the solver's additions to a velocity can lose in one step, as a fraction of that velocity.
const MAX_SOLVER_ROUNDING: f32 = 4.0 * f32::EPSILON;

/// What must be added to a body's stored state to give its exact state.
#[derive(Clone, Copy, Debug, Default, Archive)]
pub struct Remainders {
    pub center: Vec3,
    /// A rotation vector in world space, in radians.
    pub rotation: Vec3,
    pub velocity: Vec3,
    pub angular_velocity: Vec3,
}

/// Returns `value + increment + remainder`, clamped to the valid range, and stores the rounding error in `remainder`.
#[inline]
pub fn add_compensated(value: Vec3, increment: Vec3, remainder: &mut Vec3) -> Vec3 {
    let increment = increment + *remainder;
    let sum = value + increment;
    if sum.abs().max_element() > MAX_MAGNITUDE {
        *remainder = Vec3::ZERO;
        return sum.max(Vec3::splat(-MAX_MAGNITUDE)).min(Vec3::splat(MAX_MAGNITUDE));
    }
    *remainder = compute_rounding_error(value, increment);
    sum
}

/// Returns the part of `increment` that is lost in `value + increment`.
#[inline]
pub fn compute_rounding_error(value: Vec3, increment: Vec3) -> Vec3 {
    increment - ((value + increment) - value)
}

/// Applies a small `rotation_vector` and `remainder` after `rotation`, and stores the rounding error in `remainder`.
#[inline(always)]
pub fn rotate_compensated(rotation: Quat, rotation_vector: Vec3, remainder: &mut Vec3) -> Quat {
    let rotation_vector = rotation_vector + *remainder;
    if rotation_vector == Vec3::ZERO {
        *remainder = Vec3::ZERO;
        return rotation;
    }
    let result = renormalize_rotation(integrate_rotation(rotation, rotation_vector), rotation);
    // The difference of two nearby quaternions is exact.
    *remainder = rotation_vector - ((result - rotation) * rotation.conjugate()).xyz() * 2.0;
    result
}

/// Normalizes a `rotation` that is close to unit length by one Newton iteration, unless it equals `previous`.
#[inline]
pub fn renormalize_rotation(rotation: Quat, previous: Quat) -> Quat {
    if rotation == previous { rotation } else { rotation * (1.5 - 0.5 * rotation.length_squared()) }
}

impl Simulation {
    /// Adds to the velocity remainders what the solver lost in adding contact impulses to much larger velocities. A
    /// constant friction force would otherwise round the same way in every step.
    pub(super) fn compensate_contact_impulses(&mut self, scratch: &mut StepScratch) {
        let (dt, forces) = (self.settings.dt, &mut scratch.contact_forces);
        if dt >= MAX_COMPENSATED_CONTACT_DT {
            return;
        }
        forces.resize(self.bodies.len(), Vec3::ZERO);
        self.awake.iter().for_each(|&index| forces[index as usize] = Vec3::ZERO);
        for constraint in scratch.narrow_phase[..scratch.chunk_count].iter().flat_map(|output| &output.constraints) {
            let [a, b] = constraint.bodies.map(|index| index as usize);
            let manifold = &self.contact_caches[a].manifolds[constraint.item as usize];
            let force =
                manifold.normal * manifold.forces.normal_forces.iter().sum::<f32>() + manifold.forces.friction_force;
            forces[a] -= force;
            forces[b] += force;
        }
        for (&index, motion) in self.awake.iter().zip(&scratch.step_motions) {
            let body = &mut self.bodies[index as usize];
            if motion.is_constrained && body.joint_count == 0 {
                let expected_change = body.velocity_delta + forces[index as usize] * body.inverse_mass() * dt;
                let error = expected_change - (motion.velocity - body.velocity);
                // The forces are those of the last substep, so a larger difference means that they have changed.
                let is_rounding = error.abs().cmple(body.velocity.abs() * MAX_SOLVER_ROUNDING);
                let contact_error = error - motion.get_rounding_error(body.velocity, body.velocity_delta);
                body.remainders.velocity += Vec3::select(is_rounding, contact_error, Vec3::ZERO);
            }
        }
    }
}
