//! Planning an agent's path, and deciding whether a change of its navmesh affects that path.
//!
//! An area that becomes more expensive affects the paths that cross it. One that becomes cheaper affects a path only
//! if the detour through it, measured along straight lines at the lowest cost, is cheaper than the rest of that path.

use alberti_core::archive::Archive;
use alberti_core::math::{DAabb, DVec3};

use super::CrowdAgent;
use crate::crowd::AgentStatus;
use crate::navmesh::{ChangedArea, Ground, NavLocation, Waypoint};
use crate::search::Search;

/// The sustained interval between an agent's replans for changes that are not directly ahead of it, in seconds.
const CHANGE_REPLAN_INTERVAL_SECONDS: f64 = 2.0;
/// The number of such replans that may follow each other without delay.
const CHANGE_REPLAN_BURST_COUNT: f64 = 3.0;
/// The smallest gain for which an agent replans, in multiples of its radius.
const MIN_GAIN_RADII: f64 = 0.01;

/// What an agent knows about its path besides the waypoints.
#[derive(Clone, Debug, Default, Archive)]
pub(super) struct PlanState {
    /// Where the path ends, if that is because the destination is unreachable.
    pub partial_end: Option<DVec3>,
    /// Whether a change of the navmesh has affected the path.
    is_outdated: bool,
    /// The level of a leaky bucket that limits the rate of replans for changes, in seconds.
    replan_debt_seconds: f64,
    /// The number of paths with a turn that were planned on the current navmesh.
    search_count: u32,
}

impl PlanState {
    /// Advances by `dt` seconds. Returns whether the agent must now replan for a change of its navmesh.
    #[inline]
    pub fn poll_replan(&mut self, dt: f64) -> bool {
        self.replan_debt_seconds = (self.replan_debt_seconds - dt).max(0.0);
        let is_due = self.is_outdated && self.has_replan_budget();
        self.replan_debt_seconds += if is_due { CHANGE_REPLAN_INTERVAL_SECONDS } else { 0.0 };
        is_due
    }

    fn has_replan_budget(&self) -> bool {
        self.replan_debt_seconds <= (CHANGE_REPLAN_BURST_COUNT - 1.0) * CHANGE_REPLAN_INTERVAL_SECONDS
    }
}

impl CrowdAgent {
    /// Whether its destination is unreachable, so that its path ends at the nearest reachable point instead.
    pub fn is_route_partial(&self) -> bool {
        self.plan.partial_end.is_some()
    }

    /// The destination for which its path was planned, in world space.
    pub fn planned_destination(&self) -> Option<DVec3> {
        self.goal
    }

    /// The number of graph searches that it has run on its current navmesh, or is about to run.
    pub(in crate::crowd) fn count_searches(&self) -> usize {
        let is_pending = (self.plan.is_outdated && self.plan.has_replan_budget())
            || (self.goal.is_none() && self.destination().is_some());
        self.plan.search_count as usize + usize::from(is_pending)
    }

    /// Finds the path to `destination`, or as near to it as possible. An agent that is in an impassable zone first
    /// leaves it in a straight line, as if on an off-mesh link.
    pub(super) fn plan_path(
        &mut self,
        navmesh: &Ground,
        destination: Option<DVec3>,
        search: &mut Search,
    ) -> Option<Vec<Waypoint>> {
        let (was_partial, location) = (self.plan.partial_end.take().is_some(), navmesh.snap_to_vertex(self.location));
        if std::mem::take(&mut self.plan.is_outdated) {
            // The new path may be longer, which is no lack of progress.
            (self.min_remaining_distance, self.seconds_without_progress) = (f64::INFINITY, 0.0);
        }
        let is_enclosed = navmesh.area_cost(location).is_infinite();
        let start = if is_enclosed { navmesh.find_nearest_location(self.position, false)? } else { location };
        let mut path = match destination {
            Some(destination) => {
                let (path, is_partial) = navmesh.find_waypoints_toward(start, destination, was_partial, search)?;
                self.plan.search_count = self.plan.search_count.saturating_add(u32::from(path.len() > 2));
                self.plan.partial_end =
                    path.last().filter(|_| is_partial).map(|end| navmesh.world_position(end.location));
                path
            }
            None if is_enclosed => vec![Waypoint { location: start, area_cost: 1.0, link_cost: None }],
            None => return None,
        };
        if is_enclosed {
            path.insert(0, Waypoint { location, ..path[0] });
            path[1].link_cost = Some(f64::INFINITY);
        }
        Some(path)
    }

    /// Moves from the navmesh `previous` to `navmesh`, which differs from it only in `changes`. If an impassable zone
    /// now covers the agent, it walks out if `walks_out` is set, and is otherwise teleported.
    pub(in crate::crowd) fn change_navmesh(
        &mut self,
        [previous, navmesh]: [&Ground; 2],
        changes: &[ChangedArea],
        walks_out: bool,
        search: &mut Search,
    ) {
        self.plan.search_count = 0;
        let location = self.is_on_navmesh.then(|| navmesh.relocate(previous, self.location)).flatten();
        let is_leaving_zone = location.is_some() && previous.area_cost(self.location).is_infinite();
        let is_valid = |location: &_| walks_out || is_leaving_zone || navmesh.area_cost(*location).is_finite();
        let Some(location) = location.filter(is_valid) else { return self.teleport(navmesh, self.position) };
        self.location = location;
        let is_on_link = self.link_fraction > 0.0;
        if !is_on_link && changes.iter().any(|change| change.bounds.contains(self.position)) {
            self.position = navmesh.world_position(location);
        }
        let is_relocated = self.waypoints.iter_mut().all(|(waypoint, _)| {
            navmesh.relocate(previous, waypoint.location).map(|location| waypoint.location = location).is_some()
        });
        let is_passable = |location| navmesh.area_cost(location).is_finite();
        let can_continue = (is_on_link || is_passable(location))
            && self.waypoints.last().is_none_or(|(next, _)| is_passable(next.location));
        if !(is_relocated && can_continue) {
            if is_on_link {
                return self.teleport(navmesh, self.position);
            }
            self.goal = None;
            self.waypoints.clear();
            return;
        }
        if !changes.is_empty() {
            let blocked_segment = self.find_blocked_segment(navmesh, changes, search);
            self.plan.is_outdated |= blocked_segment.is_some() || self.may_improve_path(navmesh, changes);
            if blocked_segment == Some(0) {
                self.goal = None;
            }
        }
    }

    /// The segments of the remaining path in order of travel, each as its start and its final waypoint.
    fn iter_segments(&self) -> impl Iterator<Item = (NavLocation, &Waypoint)> {
        let waypoints = self.waypoints.iter().rev().map(|(waypoint, _)| waypoint);
        [self.location].into_iter().chain(waypoints.clone().map(|waypoint| waypoint.location)).zip(waypoints)
    }

    /// The index of the first segment of the path that `changes` have blocked or made more expensive.
    fn find_blocked_segment(&self, navmesh: &Ground, changes: &[ChangedArea], search: &mut Search) -> Option<usize> {
        let blocking_changes = changes.iter().filter(|change| change.may_block);
        blocking_changes.clone().next()?;
        let margin = MIN_GAIN_RADII * f64::from(self.params.radius);
        self.iter_segments().position(|(from, to)| {
            if to.link_cost.is_some() {
                return navmesh.area_cost(to.location).is_infinite();
            }
            let ends = [navmesh.snap_to_vertex(from), to.location];
            // The floor may rise or fall between the ends, so only X and Z are compared.
            let flatten = |points: [DVec3; 2]| DAabb::from_points(points.map(|point| point.with_y(0.0)));
            let bounds = flatten(ends.map(|end| navmesh.world_position(end))).expanded(margin);
            blocking_changes.clone().any(|change| bounds.overlaps(flatten([change.bounds.min, change.bounds.max])))
                && (navmesh.raycast(ends[0], ends[1], &mut search.scratch))
                    .or_else(|| navmesh.raycast(ends[1], ends[0], &mut search.scratch))
                    .is_none_or(|area_cost| area_cost > to.area_cost)
        })
    }

    /// Whether `changes` may have opened a cheaper path, or one that ends nearer to the destination.
    fn may_improve_path(&self, navmesh: &Ground, changes: &[ChangedArea]) -> bool {
        let mut opened = changes.iter().filter(|change| change.may_open).map(|change| change.bounds).peekable();
        let Some(destination) = self.goal.filter(|_| opened.peek().is_some()) else { return false };
        let (mut end, mut cost) = (self.position, 0.0);
        for (_, waypoint) in self.iter_segments() {
            let start = std::mem::replace(&mut end, navmesh.world_position(waypoint.location));
            cost += waypoint.link_cost.map_or(start.distance(end) * f64::from(waypoint.area_cost), |_| f64::INFINITY);
        }
        let min_gain = MIN_GAIN_RADII * f64::from(self.params.radius);
        self.is_route_partial()
            || self.status == AgentStatus::NoRoute
            || opened.any(|bounds| {
                let distance_to = |point: DVec3| bounds.closest_point(point).distance(point);
                let min_length = (distance_to(self.position) + distance_to(end)).max(self.position.distance(end));
                min_length * navmesh.get_min_cost_per_meter() < cost - min_gain
                    || distance_to(destination) < end.distance(destination) - min_gain
            })
    }
}
