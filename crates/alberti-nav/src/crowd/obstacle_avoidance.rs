//! Steering around obstacles, with velocity obstacles (Fiorini and Shiller, "Motion Planning in Dynamic Environments
//! Using Velocity Obstacles", 1998).
//!
//! An agent rotates its desired velocity by the smallest angle that avoids every nearby obstacle. It keeps to the side
//! that it first chose until its path is clear, or until the navmesh has no clearance on that side.

use std::f64::consts::PI;

use alberti_core::archive::Archive;
use alberti_core::math::DVec2;

use super::obstacle::Obstacle;
use super::surface_motion::WalkableArea;
use crate::navmesh::NavLocation;

/// The number of angles that are sampled on each side, up to a half turn.
const ANGLE_SAMPLE_COUNT: u32 = 16;
/// The number of bisections between a colliding sample and a free one. It gives a resolution of 0.2°.
const BISECTION_COUNT: u32 = 6;
/// An agent that has found both sides impassable waits this long before it tries again.
const RETRY_SECONDS: f64 = 3.0;
/// An agent that is within its passing distance may approach by this many meters, so that rounding does not make
/// parallel motion a collision.
const APPROACH_TOLERANCE: f64 = 1e-4;

// Distances in multiples of the agent's radius.
/// The distance from an obstacle at which an agent's center aims to pass.
const PASSING_DISTANCE_RADII: f64 = 1.15;
/// The range of the distance over which collisions are predicted. Within it, that is the distance to the next waypoint.
const HORIZON_RADII: [f64; 2] = [2.0, 25.0];
/// The distance by which an agent may miss a point beside an obstacle, for that side to count as passable.
const PASSAGE_TOLERANCE_RADII: f64 = 0.02;

/// The state of an agent's way around obstacles.
#[derive(Clone, Copy, Debug, Default, Archive)]
pub(super) struct Detour {
    /// The sign of the rotation of its desired velocity, or zero if it has not chosen a side.
    side: f64,
    /// Whether it has already found one side impassable.
    has_reversed: bool,
    /// The remaining time for which it tries neither side.
    retry_seconds: f64,
}

/// An agent that follows its path among obstacles. Vectors are in the world XZ plane.
pub(super) struct AvoidanceQuery<'a> {
    pub area: WalkableArea<'a>,
    pub location: NavLocation,
    pub position: DVec2,
    pub radius: f64,
    /// Not zero.
    pub desired_velocity: DVec2,
    pub waypoint: DVec2,
    pub is_last_waypoint: bool,
}

/// An obstacle, and the distance that the agent's center keeps from it.
type Constraint<'a> = (&'a Obstacle, f64);

impl Detour {
    /// Returns the velocity that leads around `obstacles`, or the desired velocity if there is none.
    pub fn steer<'a>(
        &mut self,
        query: &AvoidanceQuery,
        obstacles: impl Iterator<Item = &'a Obstacle>,
        dt: f64,
    ) -> DVec2 {
        let constraints = Vec::from_iter(obstacles.filter_map(|obstacle| query.create_constraint(obstacle)));
        let Some(blocker) = query.find_collision(&constraints, 0.0) else {
            *self = Self::default();
            return query.desired_velocity;
        };
        if self.retry_seconds > 0.0 {
            self.retry_seconds -= dt;
            return query.desired_velocity;
        }
        let find_angle = |side: f64| query.find_passing_angle(&constraints, blocker, side);
        let angle = if self.side == 0.0 {
            [1.0, -1.0].into_iter().filter_map(find_angle).min_by(|a, b| a.abs().total_cmp(&b.abs()))
        } else {
            find_angle(self.side).or_else(|| {
                if std::mem::replace(&mut self.has_reversed, true) {
                    *self = Self { retry_seconds: RETRY_SECONDS, ..Self::default() };
                    return None;
                }
                find_angle(-self.side)
            })
        };
        self.side = angle.map_or(0.0, f64::signum);
        angle.map_or(query.desired_velocity, |angle| query.rotate_velocity(angle))
    }
}

impl AvoidanceQuery<'_> {
    /// Returns `None` if the agent's center is inside the outline of `obstacle`, which it must be free to leave.
    fn create_constraint<'a>(&self, obstacle: &'a Obstacle) -> Option<Constraint<'a>> {
        let distance = obstacle.compute_distance(self.position).0;
        let goal_distance = if self.is_last_waypoint { obstacle.compute_distance(self.waypoint).0 } else { distance };
        let passing_distance =
            (PASSING_DISTANCE_RADII * self.radius).min(distance.min(goal_distance.max(0.0)) - APPROACH_TOLERANCE);
        (distance > -obstacle.radius).then_some((obstacle, passing_distance))
    }

    fn rotate_velocity(&self, angle: f64) -> DVec2 {
        let (sine, cosine) = libm::sincos(angle);
        self.desired_velocity * cosine + self.desired_velocity.perp() * sine
    }

    /// Returns an obstacle that the agent would hit at its desired velocity rotated by `angle`.
    fn find_collision<'a>(&self, constraints: &[Constraint<'a>], angle: f64) -> Option<&'a Obstacle> {
        let [min_horizon, max_horizon] = HORIZON_RADII.map(|radii| radii * self.radius);
        let min_horizon = if self.is_last_waypoint { 0.0 } else { min_horizon };
        let horizon = self.position.distance(self.waypoint).max(min_horizon).min(max_horizon);
        let (velocity, seconds) = (self.rotate_velocity(angle), horizon / self.desired_velocity.length());
        let collision = constraints.iter().find(|(obstacle, distance)| {
            obstacle
                .is_near_segment([self.position, self.position + (velocity - obstacle.velocity) * seconds], *distance)
        });
        collision.map(|&(obstacle, _)| obstacle)
    }

    /// Returns the smallest collision-free angle with the sign of `side`, if that side is passable. `blocker` is hit
    /// at an angle of zero.
    fn find_passing_angle<'a>(
        &self,
        constraints: &[Constraint<'a>],
        mut blocker: &'a Obstacle,
        side: f64,
    ) -> Option<f64> {
        let mut is_free =
            |angle: f64| self.find_collision(constraints, angle).map(|obstacle| blocker = obstacle).is_none();
        let mut interval = side * PI / f64::from(ANGLE_SAMPLE_COUNT);
        let mut angle =
            (1..=ANGLE_SAMPLE_COUNT).map(|index| f64::from(index) * interval).find(|&angle| is_free(angle))?;
        for _ in 0..BISECTION_COUNT {
            interval *= 0.5;
            angle -= if is_free(angle - interval) { interval } else { 0.0 };
        }
        self.is_side_passable(blocker, angle).then_some(angle)
    }

    /// Whether the navmesh leads to the point where the direction at `angle` is tangent to `obstacle`, and from there
    /// to the point beside it.
    fn is_side_passable(&self, obstacle: &Obstacle, angle: f64) -> bool {
        let (mut location, mut position) = (self.location, self.position);
        [self.rotate_velocity(angle), self.desired_velocity].into_iter().all(|velocity| {
            let direction = velocity.normalize_or_zero();
            let target = obstacle.find_support_point(direction.perp() * angle.signum(), self.radius);
            if (target - position).dot(direction) <= 0.0 {
                return true;
            }
            location = self.area.move_by(location, target - position);
            position = self.area.get_position(location);
            position.distance(target) <= PASSAGE_TOLERANCE_RADII * self.radius
        })
    }
}
