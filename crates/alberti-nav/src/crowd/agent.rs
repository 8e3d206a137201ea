//! The state of one agent: path planning, path following, and movement on its navmesh.

mod planning;

use std::f32::consts::{PI, TAU};

use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::math::{DAabb, DVec2, DVec3, Quat, Vec2, dvec2, dvec3};

use self::planning::PlanState;
use super::disc::{AgentDisc, NO_GROUP};
use super::obstacle::{AgentCollider, ObstacleContact, ObstacleSet, to_horizontal};
use super::obstacle_avoidance::AvoidanceQuery;
use super::obstacle_response::{AgentMotion, ObstacleResponse};
use super::params::{AgentParams, AgentStatus, Task};
use super::steering::SteeringOutput;
use super::surface_motion::WalkableArea;
use crate::navmesh::{Ground, NavLocation, Waypoint};
use crate::search::Search;

/// The number of steps between an agent's checks for a shortcut or a moved destination. Agents are staggered.
const PATH_CHECK_INTERVAL: usize = 6;
/// The time without progress after which an agent is stalled, and counts as arrived if it is near its goal.
const ARRIVAL_TIMEOUT_SECONDS: f64 = 1.0;
/// The time for which an agent stays in a group after losing contact with it.
const GROUP_TIMEOUT_SECONDS: f64 = 4.0;
/// An agent turns only if the squared ratio of `|desired velocity + velocity|` to its speed exceeds this.
const MIN_TURN_SPEED_RATIO_SQUARED: f32 = 1e-4;

// Distances in multiples of the agent's radius.
/// The distance within which a waypoint or the goal is reached.
const WAYPOINT_TOLERANCE_RADII: f64 = 1e-3;
/// The distance within which the start of an off-mesh link is reached.
const LINK_TOLERANCE_RADII: f64 = 0.5;
/// The distance from the goal within which a stalled agent counts as arrived.
const STALLED_ARRIVAL_RADII: f64 = 3.0;
/// The displacement from its arrival position at which an agent walks back.
const MAX_DISPLACEMENT_RADII: f64 = 3.0;
/// The displacement of the destination that triggers replanning.
const REPLAN_DISTANCE_RADII: f64 = 0.5;
/// The decrease of the remaining distance that counts as progress.
const MIN_PROGRESS_RADII: f64 = 0.25;
/// The minimum path distance to the waypoint that defines the path direction.
const LOOKAHEAD_RADII: f64 = 12.0;

/// The state of an agent in a [`Crowd`](crate::Crowd).
#[derive(Clone, Debug, Archive)]
pub struct CrowdAgent {
    pub(super) params: AgentParams,
    /// The position of its feet, in world space.
    pub(super) position: DVec3,
    /// In the world XZ plane, in meters per second.
    velocity: DVec2,
    /// Along world Y, in meters per second.
    vertical_speed: f64,
    /// Whether its last motion changed its height or followed a slope. On level ground, the slope is not sampled.
    is_on_slope: bool,
    /// Whether there are obstacles nearby in this step.
    is_near_obstacles: bool,
    /// Boxed to keep agents compact in a crowd without obstacles.
    pub(super) obstacle_response: Box<ObstacleResponse>,
    /// See [`AgentDisc`] for this field and the next three.
    desired_velocity: DVec2,
    path_direction: Vec2,
    group_id: u32,
    backoff_seconds: f32,
    /// The time since it was last near another member of its group.
    seconds_apart_from_group: f64,
    /// See [`SteeringOutput::is_goal_occupied`].
    is_goal_occupied: bool,
    location: NavLocation,
    /// False while its navmesh has no polygon. `location` is then invalid, and the agent does not move.
    is_on_navmesh: bool,
    /// The rotation about +Y, in radians.
    pub(super) heading: f32,
    status: AgentStatus,
    /// The index of its current patrol point, modulo the number of points.
    patrol_index: usize,
    chase_target: Option<DVec3>,
    /// The destination of `waypoints`. `None` forces replanning.
    goal: Option<DVec3>,
    plan: PlanState,
    /// Where it stopped, unless the goal was occupied. It walks back if other agents push it far from there.
    arrival_position: Option<DVec3>,
    /// The remaining path in reverse order. Each waypoint has its path distance to the goal, in cells.
    waypoints: Vec<(Waypoint, f64)>,
    /// The length of the remaining path, in meters.
    remaining_distance: f64,
    /// `remaining_distance` when the agent last made progress.
    min_remaining_distance: f64,
    seconds_without_progress: f64,
    /// The fraction of the current off-mesh link that it has traversed, or zero if it is not on one.
    link_fraction: f64,
}

impl CrowdAgent {
    pub(super) fn new(params: AgentParams, navmesh: &Ground) -> Result<Self, Invalid> {
        let location = params.find_initial_location(navmesh)?;
        Ok(Self {
            position: navmesh.world_position(location),
            velocity: DVec2::ZERO,
            vertical_speed: 0.0,
            is_on_slope: true,
            is_near_obstacles: false,
            obstacle_response: Box::new(ObstacleResponse::new(AgentCollider {
                radius: params.radius,
                heights: [0.0, navmesh.agent_height() as f32],
                layers: 1,
                ignored_layers: 0,
                is_solid: false,
            })),
            desired_velocity: DVec2::ZERO,
            path_direction: Vec2::ZERO,
            group_id: NO_GROUP,
            backoff_seconds: 0.0,
            seconds_apart_from_group: 0.0,
            is_goal_occupied: false,
            location,
            is_on_navmesh: true,
            heading: params.heading,
            status: if params.task == Task::Stand { AgentStatus::Standing } else { AgentStatus::Walking },
            patrol_index: 0,
            chase_target: None,
            goal: None,
            plan: PlanState::default(),
            arrival_position: None,
            waypoints: Vec::new(),
            remaining_distance: 0.0,
            min_remaining_distance: 0.0,
            seconds_without_progress: 0.0,
            link_fraction: 0.0,
            params,
        })
    }

    /// The parameters that it was added with, except that `task` is the current task.
    pub fn params(&self) -> &AgentParams {
        &self.params
    }

    /// The position of its feet, in world space.
    pub fn position(&self) -> DVec3 {
        self.position
    }

    /// Its velocity in meters per second. On stairs, it follows their mean slope.
    pub fn velocity(&self) -> DVec3 {
        dvec3(self.velocity.x, self.vertical_speed, self.velocity.y)
    }

    /// The shape with which it collides with obstacles. Initially it has the agent's radius, reaches from its feet to the
    /// agent height of its navmesh, and is in layer 0.
    pub fn collider(&self) -> AgentCollider {
        self.obstacle_response.collider
    }

    /// The obstacles that it touched at the end of the last step.
    pub fn contacts(&self) -> &[ObstacleContact] {
        &self.obstacle_response.contacts
    }

    /// The world-space AABB in which it reacts to obstacles.
    pub fn compute_obstacle_bounds(&self) -> DAabb {
        self.obstacle_response.compute_query_bounds(self.position, self.params.speed)
    }

    /// Its rotation about +Y, in radians. At zero it faces -Z.
    pub fn heading(&self) -> f32 {
        self.heading
    }

    /// The rotation that maps -Z to the direction that it faces.
    pub fn rotation(&self) -> Quat {
        Quat::from_rotation_y(self.heading)
    }

    /// Its navigation status.
    pub fn status(&self) -> AgentStatus {
        self.status
    }

    /// Its remaining waypoints in world space, ending with its goal. `navmesh` must be the one that it moves on.
    pub fn remaining_path(&self, navmesh: &Ground) -> Vec<DVec3> {
        self.waypoints.iter().rev().map(|(waypoint, _)| navmesh.world_position(waypoint.location)).collect()
    }

    #[inline]
    pub(super) fn to_disc(&self, agent_index: u32, navmesh: &Ground) -> AgentDisc {
        AgentDisc {
            position: dvec2(self.position.x, self.position.z),
            velocity: self.velocity.as_vec2(),
            desired_velocity: self.desired_velocity.as_vec2(),
            backoff_seconds: self.backoff_seconds,
            is_stalled: self.seconds_without_progress > ARRIVAL_TIMEOUT_SECONDS,
            elevation: self.position.y as f32,
            height: navmesh.agent_height() as f32,
            radius: self.params.radius,
            speed: self.params.speed,
            path_direction: self.path_direction,
            goal_offset: (self.plan.partial_end.or(self.goal))
                .map_or(Vec2::NAN, |goal| dvec2(goal.x - self.position.x, goal.z - self.position.z).as_vec2()),
            group_id: if self.path_direction == Vec2::ZERO { NO_GROUP } else { self.group_id.min(agent_index) },
            agent_index,
        }
    }

    pub(super) fn set_task(&mut self, task: Task) {
        (self.params.task, self.patrol_index, self.chase_target, self.goal, self.status) =
            (task, 0, None, None, AgentStatus::Walking);
    }

    pub(super) fn set_chase_target(&mut self, target: DVec3) {
        if self.chase_target.replace(target).is_none() {
            self.goal = None;
        }
    }

    pub(super) fn teleport(&mut self, navmesh: &Ground, position: DVec3) {
        // If no polygon is passable, the agent waits on an impassable one.
        let nearest = navmesh
            .find_nearest_location(position, false)
            .or_else(|| navmesh.find_nearest_location(self.position, true));
        (self.location, self.is_on_navmesh) = (nearest.unwrap_or(self.location), nearest.is_some());
        let fallback_position = if position.as_vec3().is_finite() { position } else { self.position };
        self.position = nearest.map_or(fallback_position, |location| navmesh.world_position(location));
        (self.goal, self.link_fraction) = (None, 0.0);
        self.waypoints.clear();
    }

    fn destination(&self) -> Option<DVec3> {
        self.chase_target.or(match &self.params.task {
            Task::Stand => None,
            Task::GoTo(point) => Some(*point),
            Task::Patrol(points) => points.get(self.patrol_index % points.len().max(1)).copied(),
        })
    }

    fn is_chasing_or_patrolling(&self) -> bool {
        self.chase_target.is_some() || matches!(self.params.task, Task::Patrol(_))
    }

    /// Keeps the path up to date, and sets the desired velocity. `staggered_step` is the step count plus a per-agent
    /// offset, which spreads periodic checks over the steps.
    pub(super) fn follow_path(&mut self, navmesh: &Ground, staggered_step: usize, dt: f64, search: &mut Search) {
        if self.link_fraction > 0.0 {
            return;
        }
        if !self.is_on_navmesh {
            (self.desired_velocity, self.path_direction) = (DVec2::ZERO, Vec2::ZERO);
            self.status = if self.destination().is_some() { AgentStatus::NoRoute } else { AgentStatus::Standing };
            return;
        }
        let (is_check_due, cell_size, radius) = (
            staggered_step.is_multiple_of(PATH_CHECK_INTERVAL),
            navmesh.surface().cell_size(),
            f64::from(self.params.radius),
        );
        if self
            .arrival_position
            .take_if(|arrival| arrival.distance(self.position) > MAX_DISPLACEMENT_RADII * radius)
            .is_some()
        {
            self.goal = None;
        }
        let destination = self.destination();
        let is_path_stale = self.goal.zip(destination).is_none_or(|(goal, destination)| {
            is_check_due && goal.distance(destination) > REPLAN_DISTANCE_RADII * radius
        });
        if is_path_stale
            || self.plan.poll_replan(dt)
            || (staggered_step.is_multiple_of(2 * PATH_CHECK_INTERVAL)
                && self.is_next_waypoint_occluded(navmesh, search))
        {
            self.replan_path(navmesh, destination, search);
        }

        // Drop the next waypoint while it has been reached, or the one after it is directly reachable.
        let step_distance = f64::from(self.params.speed) * dt;
        while let [.., (after_next, _), (next, _)] = self.waypoints[..] {
            let distance = next.location.position.distance(self.location.position) * cell_size;
            let should_try_shortcut =
                after_next.link_cost.is_none() && (is_check_due || distance < 2.0 * step_distance);
            let is_reached = distance
                < if after_next.link_cost.is_some() {
                    step_distance.max(LINK_TOLERANCE_RADII * radius)
                } else {
                    WAYPOINT_TOLERANCE_RADII * radius
                };
            if next.link_cost.is_some()
                || !(is_reached
                    || (should_try_shortcut
                        && navmesh.raycast(
                            navmesh.snap_to_vertex(self.location),
                            after_next.location,
                            &mut search.scratch,
                        ) == Some(after_next.area_cost)
                        && navmesh.is_shortcut(self.location, next.location, after_next.location)))
            {
                break;
            }
            self.waypoints.pop();
        }

        (self.desired_velocity, self.path_direction) = (DVec2::ZERO, Vec2::ZERO);
        let Some(&(next, cells_to_goal)) = self.waypoints.last() else { return };
        let offset = (next.location.position - self.location.position) * cell_size;
        self.remaining_distance = offset.length() + cells_to_goal * cell_size;
        (self.min_remaining_distance, self.seconds_without_progress) =
            if self.remaining_distance < self.min_remaining_distance - MIN_PROGRESS_RADII * radius {
                (self.remaining_distance, 0.0)
            } else {
                (self.min_remaining_distance, self.seconds_without_progress + dt)
            };
        let arrival_distance = match self.seconds_without_progress {
            seconds if seconds > 0.5 * ARRIVAL_TIMEOUT_SECONDS && self.is_goal_occupied => f64::INFINITY,
            seconds if seconds > ARRIVAL_TIMEOUT_SECONDS => STALLED_ARRIVAL_RADII * radius,
            _ => WAYPOINT_TOLERANCE_RADII * radius,
        };
        let is_patrolling = matches!(self.params.task, Task::Patrol(_)) && self.chase_target.is_none();
        if self.waypoints.len() == 1
            && next.link_cost.is_none()
            && self.remaining_distance < arrival_distance.max(if is_patrolling { radius } else { 0.0 })
        {
            return self.finish_path();
        }
        let is_past_lookahead = |(_, cells_to_goal): &&(Waypoint, f64)| {
            self.remaining_distance - cells_to_goal * cell_size > LOOKAHEAD_RADII * radius
        };
        let (lookahead, _) = self.waypoints.iter().rev().find(is_past_lookahead).unwrap_or(&self.waypoints[0]);
        self.path_direction = (lookahead.location.position - self.location.position).as_vec2().normalize_or_zero();
        self.desired_velocity = offset.clamp_length_max(step_distance) / dt;
    }

    /// Whether the line to the next waypoint is blocked, as when other agents have pushed this one around a corner.
    fn is_next_waypoint_occluded(&self, navmesh: &Ground, search: &mut Search) -> bool {
        self.waypoints.last().is_some_and(|(next, _)| {
            next.link_cost.is_none()
                && navmesh.raycast(navmesh.snap_to_vertex(self.location), next.location, &mut search.scratch).is_none()
        })
    }

    fn replan_path(&mut self, navmesh: &Ground, destination: Option<DVec3>, search: &mut Search) {
        let path = self.plan_path(navmesh, destination, search);
        self.status = match (destination, &path) {
            (None, _) => AgentStatus::Standing,
            (_, None) => AgentStatus::NoRoute,
            _ if self.chase_target.is_some() => AgentStatus::Chasing,
            _ if self.is_route_partial() => AgentStatus::NoRoute,
            _ => AgentStatus::Walking,
        };
        if self.goal != destination {
            (self.min_remaining_distance, self.seconds_without_progress) = (f64::INFINITY, 0.0);
        }
        (self.goal, self.arrival_position) = (destination, None);
        self.waypoints.clear();
        let (path, mut cells_to_goal) = (path.unwrap_or_default(), 0.0);
        for (index, &waypoint) in path.iter().enumerate().skip(usize::from(path.len() > 1)).rev() {
            self.waypoints.push((waypoint, cells_to_goal));
            cells_to_goal += waypoint.location.position.distance(path[index.saturating_sub(1)].location.position);
        }
        if path.is_empty() && destination.is_some() && self.is_chasing_or_patrolling() {
            self.advance_destination();
        }
    }

    fn finish_path(&mut self) {
        self.arrival_position = (!self.is_goal_occupied).then_some(self.position);
        self.waypoints.clear();
        self.status = if self.is_chasing_or_patrolling() || self.is_route_partial() {
            self.status
        } else {
            AgentStatus::Standing
        };
        self.advance_destination();
    }

    /// Ends the chase, or selects the next patrol point. The next periodic check plans a path to the new destination.
    fn advance_destination(&mut self) {
        if self.chase_target.take().is_none() {
            self.patrol_index += 1;
        }
    }

    /// Only its own path takes the agent into a more expensive area. Other agents and obstacles cannot push it there.
    #[inline]
    fn get_walkable_area<'a>(&self, navmesh: &'a Ground) -> WalkableArea<'a> {
        let path_cost = self.waypoints.last().map_or(0.0, |(next, _)| next.area_cost);
        WalkableArea { navmesh, max_area_cost: path_cost.max(1.0).max(navmesh.area_cost(self.location).min(f32::MAX)) }
    }

    /// Finds the nearby obstacles, and turns the desired velocity to lead around them.
    pub(super) fn avoid_obstacles(&mut self, navmesh: &Ground, obstacle_set: &ObstacleSet, dt: f64) {
        self.is_near_obstacles = self.obstacle_response.find_nearby(obstacle_set, self.position, self.params.speed);
        let is_steering = self.is_near_obstacles && self.is_on_navmesh && self.desired_velocity != DVec2::ZERO;
        let Some((next, _)) = self.waypoints.last().filter(|(next, _)| is_steering && next.link_cost.is_none()) else {
            self.obstacle_response.clear();
            return;
        };
        let area = self.get_walkable_area(navmesh);
        let query = AvoidanceQuery {
            area,
            location: self.location,
            position: to_horizontal(self.position),
            radius: self.obstacle_response.collider.radius.into(),
            desired_velocity: self.desired_velocity,
            waypoint: area.get_position(next.location),
            is_last_waypoint: self.waypoints.len() == 1,
        };
        let goal = query.is_last_waypoint.then(|| self.chase_target.map_or(query.waypoint, to_horizontal));
        self.desired_velocity = self.obstacle_response.steer(obstacle_set, &query, goal, dt);
    }

    /// Applies the steering output: moves along the navmesh or an off-mesh link, and turns toward the direction of
    /// travel.
    pub(super) fn integrate(
        &mut self,
        navmesh: &Ground,
        SteeringOutput { velocity, group_id, backoff_seconds, is_goal_occupied }: SteeringOutput,
        obstacle_set: &ObstacleSet,
        dt: f64,
    ) {
        // An agent that gets ahead of its group, as in a doorway, stays in it until the timeout.
        self.seconds_apart_from_group =
            if group_id <= self.group_id { 0.0 } else { self.seconds_apart_from_group + dt };
        self.group_id = if group_id <= self.group_id || self.seconds_apart_from_group > GROUP_TIMEOUT_SECONDS {
            group_id
        } else {
            self.group_id
        };
        let is_near_obstacles = std::mem::take(&mut self.is_near_obstacles);
        self.backoff_seconds = backoff_seconds.max(0.0);
        self.is_goal_occupied = is_goal_occupied || (is_near_obstacles && self.obstacle_response.is_goal_occupied);
        let (previous_position, cell_size) = (self.position, navmesh.surface().cell_size());
        match self.waypoints[..] {
            [.., (Waypoint { location, link_cost: Some(link_cost), .. }, _)] => {
                self.traverse_link(navmesh, location, link_cost * cell_size, dt);
                self.vertical_speed = (self.position.y - previous_position.y) / dt;
            }
            _ if (velocity == DVec2::ZERO && !is_near_obstacles) || !self.is_on_navmesh => self.vertical_speed = 0.0,
            _ => self.walk(navmesh, velocity, is_near_obstacles.then_some(obstacle_set), dt),
        }
        self.velocity = dvec2(self.position.x - previous_position.x, self.position.z - previous_position.z) / dt;
        self.update_heading(dt);
    }

    /// Moves along the navmesh at the horizontal `velocity`, reduced so that the speed limit holds along a slope.
    #[inline]
    fn walk(&mut self, navmesh: &Ground, mut velocity: DVec2, obstacle_set: Option<&ObstacleSet>, dt: f64) {
        let (area, speed) = (self.get_walkable_area(navmesh), f64::from(self.params.speed));
        let (start, start_position, mut gradient) = (self.location, self.position, DVec2::ZERO);
        if self.is_on_slope
            && let Some(direction) = velocity.try_normalize()
        {
            gradient = direction * area.compute_slope(start, direction);
            velocity =
                velocity.clamp_length_max(speed.max(velocity.length()) / (1.0 + gradient.length_squared()).sqrt());
        }
        if velocity != DVec2::ZERO {
            self.location = area.move_by(start, velocity * dt);
        }
        if let Some(obstacle_set) = obstacle_set {
            let motion = AgentMotion { area, start, end: self.location, speed, dt };
            self.location = self.obstacle_response.resolve_collisions(obstacle_set, &motion);
        }
        self.position = navmesh.world_position(self.location);
        self.is_on_slope = gradient != DVec2::ZERO || self.position.y != start_position.y;
        // Adding zero converts -0 to +0.
        self.vertical_speed = gradient.dot(to_horizontal(self.position - start_position)) / dt + 0.0;
    }

    /// Advances along the off-mesh link to `end`, whose `link_cost` is in meters.
    fn traverse_link(&mut self, navmesh: &Ground, end: NavLocation, link_cost: f64, dt: f64) {
        let (from, to) = (navmesh.world_position(self.location), navmesh.world_position(end));
        // A link that costs less than its length is traversed proportionally faster.
        self.link_fraction += f64::from(self.params.speed) * dt / from.distance(to).min(link_cost);
        // A descent is parabolic, and an ascent is linear.
        let (fraction, height_easing) =
            (self.link_fraction.min(1.0), if to.y < from.y { self.link_fraction.min(1.0) } else { 1.0 });
        self.position = from.lerp(to, fraction).with_y(from.y + (to.y - from.y) * fraction * height_easing);
        if self.link_fraction >= 1.0 {
            (self.location, self.link_fraction) = (end, 0.0);
            self.waypoints.pop();
            if self.waypoints.is_empty() {
                self.finish_path();
            }
        }
    }

    /// Turns toward the mean of the desired and actual velocities, at no more than the turn rate.
    fn update_heading(&mut self, dt: f64) {
        let direction = (self.desired_velocity + self.velocity).as_vec2();
        if self.desired_velocity != DVec2::ZERO
            && direction.length_squared() > MIN_TURN_SPEED_RATIO_SQUARED * self.params.speed * self.params.speed
        {
            let (angle, max_angle) = (
                (libm::atan2f(-direction.x, -direction.y) - self.heading + PI).rem_euclid(TAU) - PI,
                self.params.turn_rate * dt as f32,
            );
            self.heading = (self.heading + angle.clamp(-max_angle, max_angle)) % TAU;
        }
    }
}
