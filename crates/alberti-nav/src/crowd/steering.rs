//! Local collision avoidance, built from steering behaviors (Reynolds, "Steering Behaviors for Autonomous Characters",
//! 1999) and priority rules.
//!
//! An agent's velocity is its desired velocity plus a lateral avoidance term for each predicted collision, projected
//! onto a half-plane for each contact, plus a separation term for each overlap.
//!
//! Of two agents that move in the same direction, the rear one yields. Neighbors that move in the same direction also
//! form a group, and when two groups meet, all members of one have priority. A doorway therefore never deadlocks: one
//! group passes, and then the other.

use alberti_core::math::{DVec2, Vec2};

use super::disc::{AgentDisc, NO_GROUP, QUERY_RANGE_RADII};
use super::proximity_grid::ProximityGrid;

/// The maximum number of contacts that constrain an agent's velocity.
const MAX_CONTACTS: usize = 8;
/// The gap that counts as contact at zero speed, as a fraction of the sum of the radii.
const CONTACT_MARGIN: f32 = 0.1;
/// Centers closer than this, in meters, have no reliable direction between them.
const MIN_CENTER_DISTANCE: f32 = 1e-6;
/// Path directions are aligned if their dot product exceeds this, about cos 45°, and opposed if it is below the
/// negation.
const ALIGNMENT_COSINE: f32 = 0.7;
/// The overlap at which priority has faded to zero, as a fraction of the sum of the radii.
const PRIORITY_FADE_OVERLAP: f32 = 0.25;
/// At full priority, the yielding agent resolves this fraction of an overlap in addition to its half.
const PRIORITY_SEPARATION_BIAS: f32 = 0.45;
/// The fraction of a neighbor's receding speed at which an agent may follow it.
const FOLLOW_SPEED_FRACTION: f32 = 0.8;
/// The fraction of its own speed at which an agent with priority may push into a contact.
const PUSH_SPEED_FRACTION: f32 = 0.5;
/// The fraction of the separation displacement that is applied in one step.
const SEPARATION_RELAXATION: f32 = 0.5;
/// The time for which a stalled agent backs off from one that blocks it.
const BACKOFF_SECONDS: f32 = 0.6;
/// The fraction of [`BACKOFF_SECONDS`] by which each agent in a queue backs off for less than the one ahead of it.
const BACKOFF_DECAY: f32 = 0.05;
/// The fraction of its desired velocity at which an agent backs off.
const BACKOFF_SPEED_FRACTION: f32 = 0.5;
/// The maximum speed including separation, as a multiple of the preferred speed.
const MAX_SPEED_FACTOR: f32 = 1.5;
/// The weight of the new velocity in the low-pass filter for agents in contact. In a dense crowd the rules conflict
/// from step to step, which would otherwise show as jitter.
const VELOCITY_SMOOTHING: f32 = 0.3;
/// No collision is predicted below this squared ratio of the relative speed to the preferred speed.
const MIN_RELATIVE_SPEED_RATIO_SQUARED: f32 = 0.01;
/// The distance between centers at which agents aim to pass, as a multiple of the sum of the radii.
const PASSING_DISTANCE: f32 = 1.1;
/// Biases the choice of side, as a fraction of the sum of the radii, so that head-on agents all keep to the same side.
const SIDE_BIAS: f32 = 0.1;
/// In radians. Its multiples are spread evenly around the circle.
const GOLDEN_ANGLE: f32 = 2.4;

/// The result of steering one agent for one step.
pub struct SteeringOutput {
    /// In the world XZ plane, in meters per second.
    pub velocity: DVec2,
    /// The lowest group id among aligned neighbors, or [`NO_GROUP`].
    pub group_id: u32,
    /// The remaining time for which the agent backs off. It is negative or zero if there is none.
    pub backoff_seconds: f32,
    /// Whether the agent is in contact with one ahead of it that has stopped at the same goal.
    pub is_goal_occupied: bool,
}

#[inline]
pub fn compute_steering(agent: &AgentDisc, grid: &ProximityGrid, dt: f32) -> SteeringOutput {
    let (mut group_id, mut backoff_seconds, mut is_goal_occupied) = (NO_GROUP, agent.backoff_seconds - dt, false);
    let (mut avoidance, mut separation) = (Vec2::ZERO, Vec2::ZERO);
    // Each contact is a constraint `velocity · normal ≤ max_speed`.
    let (mut contacts, mut contact_count) = ([(Vec2::ZERO, 0.0); MAX_CONTACTS], 0);
    for other in grid.query_neighbors(agent.position).flatten() {
        let (offset, radius_sum) = ((other.position - agent.position).as_vec2(), agent.radius + other.radius);
        let is_in_range =
            offset.length_squared() < 0.25 * QUERY_RANGE_RADII * QUERY_RANGE_RADII * radius_sum * radius_sum;
        if !is_in_range
            || other.agent_index == agent.agent_index
            || (other.elevation - agent.elevation).abs() > agent.height
        {
            continue;
        }
        let alignment = agent.path_direction.dot(other.path_direction);
        // Goal directions must agree too, because agents on both sides of a wall move in the same direction to its
        // door.
        group_id = if alignment > ALIGNMENT_COSINE && agent.goal_offset.dot(other.goal_offset) > 0.0 {
            group_id.min(other.group_id)
        } else {
            group_id
        };
        avoidance += compute_avoidance(agent, other, offset, radius_sum);
        let contact_distance = radius_sum + 2.0 * agent.speed * dt + CONTACT_MARGIN * radius_sum;
        if offset.length_squared() < contact_distance * contact_distance {
            // `lead` is positive if `other` is ahead along the pair's mean desired velocity.
            let (lead, distance) = (offset.dot(agent.desired_velocity + other.desired_velocity), offset.length());
            is_goal_occupied |= other.path_direction == Vec2::ZERO
                && lead > 0.0
                && (other.goal_offset + offset).distance(agent.goal_offset) < agent.radius;
            let is_queued =
                (alignment > 0.0 || (agent.group_id == other.group_id && alignment > -ALIGNMENT_COSINE)) && lead != 0.0;
            let must_yield = if is_queued {
                lead > 0.0
            } else {
                (other.group_id, other.agent_index) < (agent.group_id, agent.agent_index)
            };
            let normal =
                if distance > MIN_CENTER_DISTANCE { offset / distance } else { choose_fallback_normal(agent, other) };
            // If the agents cannot pass each other, the yielding group backs off, starting from its front.
            if must_yield && agent.is_stalled && offset.dot(agent.desired_velocity) > 0.0 {
                backoff_seconds = backoff_seconds.max(if is_queued {
                    other.backoff_seconds - BACKOFF_DECAY * BACKOFF_SECONDS
                } else {
                    BACKOFF_SECONDS
                });
            }
            // Priority fades with overlap. Otherwise a dense crowd would compress the agents at its center.
            let overlap = (radius_sum - distance).max(0.0);
            let priority_weight = (1.0 - overlap / (PRIORITY_FADE_OVERLAP * radius_sum)).max(0.0);
            separation -= normal
                * overlap
                * (0.5
                    + priority_weight * if must_yield { PRIORITY_SEPARATION_BIAS } else { -PRIORITY_SEPARATION_BIAS });
            // The agent may close its half of the gap, and follow `other` as it recedes. With priority it may also
            // push.
            let max_speed = 0.5 * (distance - radius_sum).max(0.0) / dt
                + FOLLOW_SPEED_FRACTION * priority_weight * other.velocity.dot(normal).max(0.0);
            if contact_count < contacts.len() {
                let max_speed = if must_yield {
                    max_speed
                } else {
                    max_speed + PUSH_SPEED_FRACTION * agent.speed * priority_weight
                };
                (contacts[contact_count], contact_count) = ((normal, max_speed), contact_count + 1);
            }
        }
    }
    let forward_velocity = (agent.desired_velocity + avoidance.clamp_length_max(agent.speed))
        .clamp_length_max(agent.desired_velocity.length());
    let mut velocity =
        if backoff_seconds > 0.0 { agent.desired_velocity * -BACKOFF_SPEED_FRACTION } else { forward_velocity };
    // Two passes of projection onto each constraint in turn.
    for &(normal, max_speed) in contacts[..contact_count].iter().chain(&contacts[..contact_count]) {
        velocity -= normal * (velocity.dot(normal) - max_speed).max(0.0);
    }
    let velocity =
        (velocity + separation * (SEPARATION_RELAXATION / dt)).clamp_length_max(MAX_SPEED_FACTOR * agent.speed);
    let velocity = if contact_count > 0 { agent.velocity.lerp(velocity, VELOCITY_SMOOTHING) } else { velocity };
    SteeringOutput { velocity: velocity.as_dvec2(), group_id, backoff_seconds, is_goal_occupied }
}

/// The lateral change of velocity that lets `agent` pass `other`, which is at `offset` from it: the missing lateral
/// clearance divided by the time to the closest approach.
#[inline]
fn compute_avoidance(agent: &AgentDisc, other: &AgentDisc, offset: Vec2, radius_sum: f32) -> Vec2 {
    let relative_velocity = agent.desired_velocity - other.velocity;
    let (approach, speed_squared) = (offset.dot(relative_velocity), relative_velocity.length_squared());
    if approach <= 0.0
        || offset.dot(agent.desired_velocity) <= 0.0
        || speed_squared < MIN_RELATIVE_SPEED_RATIO_SQUARED * agent.speed * agent.speed
    {
        return Vec2::ZERO;
    }
    let (direction, speed) = relative_velocity.normalize_and_length();
    let lateral_offset = direction.perp_dot(offset);
    let side = if lateral_offset > -SIDE_BIAS * radius_sum { -1.0 } else { 1.0 };
    let missing_clearance = PASSING_DISTANCE * radius_sum + lateral_offset * side;
    direction.perp() * (side * missing_clearance.max(0.0) * speed / (approach / speed).max(radius_sum))
}

/// A contact normal for two agents at the same position. Swapping the arguments negates it.
fn choose_fallback_normal(agent: &AgentDisc, other: &AgentDisc) -> Vec2 {
    let (sine, cosine) = libm::sincosf(((agent.agent_index + other.agent_index) % 1024) as f32 * GOLDEN_ANGLE);
    Vec2::new(cosine, sine) * if agent.agent_index < other.agent_index { 1.0 } else { -1.0 }
}
