//! The snapshot of an agent that its neighbors read during a step.

use alberti_core::math::{DVec2, Vec2};

/// The distance within which an agent reacts to others, in multiples of its radius.
pub const QUERY_RANGE_RADII: f32 = 6.0;
/// The group id of an agent that is in no group. It has the lowest priority.
pub const NO_GROUP: u32 = u32::MAX;

/// An agent projected onto the world XZ plane. Lengths are in meters, and velocities in meters per second.
#[derive(Clone, Copy, Default)]
pub struct AgentDisc {
    pub position: DVec2,
    pub velocity: Vec2,
    /// The velocity that it would have with no other agents.
    pub desired_velocity: Vec2,
    /// The world Y of its feet.
    pub elevation: f32,
    /// The agent height of its navmesh. It ignores agents whose elevation differs by more.
    pub height: f32,
    pub radius: f32,
    /// Its preferred speed.
    pub speed: f32,
    /// The unit direction of its path over the next few meters, or zero if it is standing.
    pub path_direction: Vec2,
    /// The vector to its current or most recent goal, or NaN if it has had none.
    pub goal_offset: Vec2,
    /// The remaining time for which it backs off, in seconds.
    pub backoff_seconds: f32,
    pub is_stalled: bool,
    /// The group with the lower id has priority.
    pub group_id: u32,
    pub agent_index: u32,
}

impl AgentDisc {
    #[inline]
    pub fn query_range(&self) -> f32 {
        QUERY_RANGE_RADII * self.radius
    }
}
