//! When a body is swept, and against what.

use alberti_core::math::Vec3;

use crate::RigidBody;
use crate::step_context::StepContext;

/// The most bounces in one step. After that the body stays where it is until the next step.
pub const MAX_BOUNCES: usize = 32;
/// The motion in one step beyond which contacts alone may not stop a shape, as a fraction of its inradius.
pub const FAST_MOTION_FRACTION: f32 = 0.5;
/// The radius of the sphere that is swept in place of a penetrating part, as a fraction of the part's inradius.
pub const INNER_SPHERE_FRACTION: f32 = 0.5;

/// Whether contacts alone may not stop `body` within `displacement`.
#[inline]
pub fn is_fast(body: &RigidBody, displacement: Vec3) -> bool {
    let max_distance = FAST_MOTION_FRACTION * body.collider.inner_radius;
    displacement.length_squared() > max_distance * max_distance
}

/// Whether a sweep of `body` can hit `other`.
#[inline]
pub fn can_hit(body: &RigidBody, other: &RigidBody, context: StepContext) -> bool {
    other.id != body.id
        && !other.is_sensor
        && body.should_collide(other)
        && !context.joints.disables_collision(body, other)
}
