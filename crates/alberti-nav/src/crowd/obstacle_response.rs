//! One agent's interaction with obstacles: the query for those nearby, and collision response.
//!
//! Penetration is resolved by Gauss-Seidel projection of the agent's position, along its navmesh.

use alberti_core::archive::Archive;
use alberti_core::math::{DAabb, DVec2, DVec3, dvec3};

use super::obstacle::{AgentCollider, Obstacle, ObstacleContact, ObstacleSet, to_horizontal};
use super::obstacle_avoidance::{AvoidanceQuery, Detour};
use super::surface_motion::WalkableArea;
use crate::navmesh::NavLocation;

/// The time ahead of a possible collision at which an agent reacts to an obstacle.
pub(super) const REACTION_SECONDS: f64 = 1.0;
/// The distance within which even a slow agent reacts to an obstacle, in multiples of its radius.
const REACTION_RADII: f64 = 4.0;
/// The distance within which an agent's center touches an obstacle, in multiples of its radius.
const CONTACT_RADII: f64 = 1.05;
/// The penetration that needs no correction, in multiples of the agent's radius.
const PENETRATION_TOLERANCE_RADII: f64 = 1e-3;
/// The maximum number of projections onto each obstacle in one step.
const MAX_SOLVER_ITERATIONS: usize = 6;
/// The mass in kilograms from which an obstacle displaces an agent at any speed.
const MIN_DISPLACING_MASS: f32 = 20.0;

/// The state that an agent needs only among obstacles.
#[derive(Clone, Debug, Archive)]
pub(super) struct ObstacleResponse {
    pub collider: AgentCollider,
    pub contacts: Vec<ObstacleContact>,
    /// Whether it touches an obstacle that covers its goal.
    pub is_goal_occupied: bool,
    detour: Detour,
    nearby_indices: Vec<u32>,
}

/// An agent's motion in one step, before collision response.
pub(super) struct AgentMotion<'a> {
    pub area: WalkableArea<'a>,
    pub start: NavLocation,
    pub end: NavLocation,
    /// Its preferred speed, in meters per second.
    pub speed: f64,
    pub dt: f64,
}

impl ObstacleResponse {
    pub fn new(collider: AgentCollider) -> Self {
        let (contacts, nearby_indices) = (Vec::new(), Vec::new());
        Self { collider, contacts, is_goal_occupied: false, detour: Detour::default(), nearby_indices }
    }

    /// The AABB in which obstacles affect an agent whose feet are at `position` and whose preferred speed is `speed`.
    pub fn compute_query_bounds(&self, position: DVec3, speed: f32) -> DAabb {
        let range = REACTION_RADII * f64::from(self.collider.radius) + REACTION_SECONDS * f64::from(speed);
        let [bottom, top] = self.collider.heights.map(f64::from);
        DAabb { min: position + dvec3(-range, bottom, -range), max: position + dvec3(range, top, range) }
    }

    /// Finds the obstacles for this step, and returns whether there are any.
    pub fn find_nearby(&mut self, set: &ObstacleSet, position: DVec3, speed: f32) -> bool {
        set.query(self.compute_query_bounds(position, speed), &self.collider, &mut self.nearby_indices);
        if self.nearby_indices.is_empty() {
            self.clear();
        }
        !self.nearby_indices.is_empty()
    }

    /// Resets the state to that of an agent with no obstacle nearby.
    pub fn clear(&mut self) {
        self.contacts.clear();
        (self.is_goal_occupied, self.detour) = (false, Detour::default());
    }

    /// Returns the velocity that leads around the nearby obstacles. The agent walks up to an object that covers `goal`,
    /// instead of around it.
    pub fn steer(&mut self, set: &ObstacleSet, query: &AvoidanceQuery, goal: Option<DVec2>, dt: f64) -> DVec2 {
        let nearby = self.nearby_indices.iter().map(|&index| &set.obstacles[index as usize]);
        let covers_goal = |obstacle: &Obstacle| goal.is_some_and(|goal| obstacle.compute_distance(goal).0 <= 0.0);
        let target_id = nearby.clone().find(|obstacle| covers_goal(obstacle)).and_then(|obstacle| obstacle.id);
        let is_target =
            |obstacle: &Obstacle| (target_id.is_some() && obstacle.id == target_id) || covers_goal(obstacle);
        self.is_goal_occupied = nearby.clone().any(|obstacle| {
            is_target(obstacle) && obstacle.compute_distance(query.position).0 < CONTACT_RADII * query.radius
        });
        self.detour.steer(query, nearby.filter(|obstacle| !is_target(obstacle)), dt)
    }

    /// Returns the location nearest to the end of `motion` that is outside the obstacles, and records the contacts there.
    pub fn resolve_collisions(&mut self, set: &ObstacleSet, motion: &AgentMotion) -> NavLocation {
        let (radius, start) = (f64::from(self.collider.radius), motion.area.get_position(motion.start));
        let requested_motion = motion.area.get_position(motion.end) - start;
        // Each constraint is an obstacle, and the minimum distance from it at the end of this step.
        let (mut constraints, mut sidestep) = (Vec::new(), DVec2::ZERO);
        for obstacle in self.nearby_indices.iter().map(|&index| &set.obstacles[index as usize]) {
            let (distance, normal) = obstacle.compute_distance(start);
            if distance > 2.0 * radius + requested_motion.length() {
                continue;
            }
            let min_distance = radius.min(distance + self.compute_max_push(obstacle, motion));
            constraints.push((obstacle, min_distance));
            // An agent that is pushed also moves out of the obstacle's path. Otherwise it would be carried along.
            if distance < min_distance && obstacle.velocity.dot(normal) > 0.0 {
                let lateral = obstacle.velocity.perp().normalize_or_zero();
                sidestep +=
                    lateral * (min_distance - distance).copysign(lateral.dot(start - obstacle.compute_center()));
            }
        }
        let tolerance = PENETRATION_TOLERANCE_RADII * radius;
        let sidestep = sidestep.clamp_length_max((motion.speed * motion.dt - requested_motion.length()).max(0.0));
        let end = if sidestep == DVec2::ZERO { motion.end } else { motion.area.move_by(motion.end, sidestep) };
        let (mut location, penetration) = project_location(motion.area, end, &constraints, tolerance);
        // Projection converges slowly in a gap that is narrower than the agent, which then does not advance.
        if penetration > tolerance {
            let (fallback, fallback_penetration) = project_location(motion.area, motion.start, &constraints, tolerance);
            location = if fallback_penetration < penetration - tolerance || fallback_penetration <= tolerance {
                fallback
            } else {
                location
            };
        }
        let position = motion.area.navmesh.world_position(location);
        self.record_contacts(&constraints, position, requested_motion / motion.dt);
        location
    }

    /// The distance by which `obstacle` may displace the agent in this step.
    fn compute_max_push(&self, obstacle: &Obstacle, motion: &AgentMotion) -> f64 {
        if obstacle.mass < MIN_DISPLACING_MASS || (self.collider.is_solid && obstacle.mass.is_finite()) {
            f64::from((obstacle.mass / MIN_DISPLACING_MASS).min(1.0)) * motion.speed * motion.dt
        } else {
            f64::from(self.collider.radius) + obstacle.velocity.length() * motion.dt
        }
    }

    fn record_contacts(&mut self, constraints: &[(&Obstacle, f64)], position: DVec3, velocity: DVec2) {
        let [bottom, top] = self.collider.heights.map(|height| position.y + f64::from(height));
        self.contacts.clear();
        for (obstacle, _) in constraints {
            let (distance, outward) = obstacle.compute_distance(to_horizontal(position));
            if distance < CONTACT_RADII * f64::from(self.collider.radius) {
                let normal = -dvec3(outward.x, 0.0, outward.y);
                let height = bottom.max(obstacle.heights[0]).midpoint(top.min(obstacle.heights[1]));
                let speed = (obstacle.velocity - velocity).dot(outward).max(0.0) as f32;
                let point = (position + normal * distance).with_y(height);
                self.contacts.push(ObstacleContact { id: obstacle.id, point, normal, speed });
            }
        }
    }
}

/// Moves `location` to the minimum distance from each obstacle. Returns the result and its deepest remaining penetration.
fn project_location(
    area: WalkableArea,
    mut location: NavLocation,
    constraints: &[(&Obstacle, f64)],
    tolerance: f64,
) -> (NavLocation, f64) {
    let mut position = area.get_position(location);
    for _ in 0..MAX_SOLVER_ITERATIONS {
        let previous_position = position;
        for &(obstacle, min_distance) in constraints {
            let (distance, normal) = obstacle.compute_distance(position);
            if min_distance - distance > tolerance {
                location = area.move_by(location, normal * (min_distance - distance));
                position = area.get_position(location);
            }
        }
        if position == previous_position {
            break;
        }
    }
    let depths =
        constraints.iter().map(|(obstacle, min_distance)| min_distance - obstacle.compute_distance(position).0);
    (location, depths.fold(0.0, f64::max))
}
