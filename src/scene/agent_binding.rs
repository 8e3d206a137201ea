//! The link between an agent of the crowd and its object, body and chase target.

use std::sync::Arc;

use super::{ObjectId, UprightBasis};
use crate::archive::Archive;
use crate::math::{DVec3, Isometry, Quat, Vec3};
use crate::pathfinding::CrowdAgent;
use crate::physics::BodyId;

/// Connects a crowd agent to its object and body.
#[derive(Clone, Debug, Archive)]
pub(crate) struct AgentBinding {
    pub object: ObjectId,
    /// The display name.
    pub name: Arc<str>,
    pub basis: UprightBasis,
    /// In upright space.
    pub feet_from_object: Isometry,
    /// The kinematic body that follows the agent.
    pub body: Option<BodyId>,
    /// The height of the eyes above the feet, in meters.
    pub eye_height: f64,
    /// The height of the obstacles that it steps over, in meters.
    pub step_height: f32,
    /// The volume of `body` when the agent's collider was last fitted to it. It detects a change of shape.
    pub fitted_volume: Option<f32>,
    pub chase: Option<ChaseSettings>,
}

/// An agent's chase target and vision cone.
#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct ChaseSettings {
    pub target: ChaseTarget,
    /// The maximum view distance, in meters.
    pub range: f64,
    /// The cosine of half the horizontal field of view.
    pub cos_half_fov: f64,
}

/// The agent, by its object, or the body that an agent chases.
#[derive(Clone, Copy, Debug, Archive)]
pub(crate) enum ChaseTarget {
    Agent(ObjectId),
    Body(BodyId),
}

impl AgentBinding {
    /// Splits the upright `pose` of an object, whose origin is `origin_height` above its feet, into an agent's heading in
    /// radians and its `feet_from_object`.
    pub fn decompose_pose(pose: Isometry, origin_height: f32) -> (f32, Isometry) {
        // The twist about Y, from the swing-twist decomposition of the rotation.
        let heading = 2.0 * libm::atan2f(pose.rotation.y, pose.rotation.w);
        (heading, Isometry::new(Vec3::ZERO.with_y(origin_height), Quat::from_rotation_y(-heading) * pose.rotation))
    }

    /// The world-space pose of the agent's object.
    pub fn object_pose(&self, member: &CrowdAgent) -> Isometry {
        self.basis.to_world(Isometry::new(member.position().as_vec3(), member.rotation()) * self.feet_from_object)
    }

    /// The world-space velocity of the agent, in meters per second.
    pub fn object_velocity(&self, member: &CrowdAgent) -> Vec3 {
        self.basis.to_world(member.velocity().as_vec3())
    }

    /// The endpoint of line-of-sight tests both from and to this agent, in upright space.
    pub fn eye_position(&self, member: &CrowdAgent) -> DVec3 {
        member.position() + self.eye_height * DVec3::Y
    }
}
