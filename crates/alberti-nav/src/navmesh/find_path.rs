//! Path queries on a navmesh: connecting the endpoints to the visibility graph, searching it, and refining the result.

use alberti_core::archive::Archive;
use alberti_core::math::{DVec2, DVec3};

use super::geometry::CROSS_EPSILON;
use super::ground::Ground;
use super::poly_mesh::NavLocation;
use crate::route::{NoRoute, Route};
use crate::search::{EdgeScratch, OutEdge, Search};

/// The number of passes over a path's cost boundary crossings. Moving one crossing changes the optimum of its
/// neighbors.
const REFINEMENT_PASSES: usize = 4;
/// Bisection steps per crossing, which locate it to 2⁻¹⁵ of its edge's length.
const BISECTION_STEPS: usize = 14;

/// A point of a path, and the segment that arrives at it.
#[derive(Clone, Copy, Debug, Archive)]
pub struct Waypoint {
    pub location: NavLocation,
    /// The cost per cell of the incoming segment.
    pub area_cost: f32,
    /// If the incoming segment is an off-mesh link, its cost in cells.
    pub link_cost: Option<f64>,
}

/// An edge between two area costs: the more expensive polygon, and the edge's endpoints.
type BoundaryEdge = (u32, [DVec2; 2]);

impl Ground {
    /// Finds the minimum-cost path between two world-space points that are on the navmesh or up to the agent height
    /// above it. The path has a point at each turn, and wherever the floor's slope changes significantly.
    #[doc(alias = "find_path")]
    pub fn route(&self, from: DVec3, to: DVec3, search: &mut Search) -> Result<Route<DVec3>, NoRoute<DVec3>> {
        let start =
            self.locate_point(from).ok_or_else(|| NoRoute::InvalidStart { nearest: self.find_nearest_point(from) })?;
        let goal =
            self.locate_point(to).ok_or_else(|| NoRoute::InvalidGoal { nearest: self.find_nearest_point(to) })?;
        let waypoints = self.find_waypoints(start, goal, search).ok_or(NoRoute::Unreachable)?;
        let (mut points, mut cost) = (Vec::with_capacity(waypoints.len()), 0.0);
        points.push(self.world_position(start));
        for &[previous, waypoint] in waypoints.array_windows() {
            cost += self.append_segment(previous.location, waypoint, &mut points);
        }
        Ok(Route { cost: cost * self.surface.cell_size(), points })
    }

    /// Appends the world-space points of the segment from `from`, which must be the last of `points`, to `to`. Returns
    /// its cost in cells, by the 3D length of those points.
    #[inline]
    pub(super) fn append_segment(&self, from: NavLocation, to: Waypoint, points: &mut Vec<DVec3>) -> f64 {
        let (first, segment) = (points.len() - 1, [from.position, to.location.position]);
        if let (Some(heightfield), None) = (&self.surface.heightfield, to.link_cost) {
            heightfield.append_height_profile(segment, points[first].y, points);
        }
        points.push(self.world_position(to.location));
        let length = match self.is_level() {
            true => segment[0].distance(segment[1]),
            false => {
                points[first..].array_windows().map(|[a, b]| a.distance(*b)).sum::<f64>() / self.surface.cell_size()
            }
        };
        to.link_cost.unwrap_or(length * f64::from(to.area_cost))
    }

    /// Finds the minimum-cost path, as its start, each turn and its goal.
    pub(crate) fn find_waypoints(
        &self,
        start: NavLocation,
        goal: NavLocation,
        search: &mut Search,
    ) -> Option<Vec<Waypoint>> {
        self.find_node_path(start, goal, search)?;
        let to_waypoint = |location| Waypoint { location, area_cost: self.area_cost_range[0], link_cost: None };
        let mut waypoints = Vec::with_capacity(search.path.len() + 2);
        waypoints.push(to_waypoint(start));
        waypoints.extend(search.path.iter().map(|&node| to_waypoint(self.nodes[node as usize].location())));
        waypoints.push(to_waypoint(goal));
        if !self.is_uniform() {
            self.assign_segment_costs(&mut waypoints, &search.path, &mut search.scratch);
            self.refine_boundary_crossings(&mut waypoints, &search.path, &mut search.scratch);
        }
        remove_redundant_waypoints(&mut waypoints);
        if !self.is_level() {
            self.shorten_over_slopes(&mut waypoints, &mut search.scratch);
        }
        Some(waypoints)
    }

    /// Sets `search.path` to the nodes of the minimum-cost path. Returns `None` if `goal` is unreachable.
    fn find_node_path(&self, start: NavLocation, goal: NavLocation, search: &mut Search) -> Option<()> {
        let Search { start_edges, goal_edges, scratch, start_costs, path, .. } = search;
        let mut goal_polygons = std::mem::take(&mut scratch.target_polygons);
        self.find_containing_polygons(goal, &mut goal_polygons);
        start_edges.clear();
        let target = Some((goal.position, &goal_polygons[..]));
        let direct_area_cost = self.visit_visible_nodes(start, target, scratch, |node, offset, area_cost| {
            start_edges.push(OutEdge { node, cost: self.quantize_cost(offset.length(), area_cost) });
        });
        scratch.target_polygons = goal_polygons;
        path.clear();
        if direct_area_cost.is_some() && self.is_uniform() && search.recorder.is_none() {
            return Some(());
        }
        // Paths through a single node are resolved here, so the search can skip every node without a taut successor.
        let mut cost_limit = direct_area_cost
            .map_or(u64::MAX, |area_cost| self.quantize_cost(start.position.distance(goal.position), area_cost).into());
        start_costs.resize(start_costs.len().max(self.nodes.len()), 0);
        for OutEdge { node, cost } in &*start_edges {
            let biased_cost = &mut start_costs[*node as usize];
            *biased_cost = biased_cost.wrapping_sub(1).min(*cost).saturating_add(1);
        }
        goal_edges.clear();
        self.visit_visible_nodes(goal, None, scratch, |node, offset, area_cost| {
            let (start_cost, has_successor) =
                (start_costs[node as usize].checked_sub(1), self.has_taut_successor(node, offset));
            if start_cost.is_some() || has_successor {
                let cost = self.quantize_cost(offset.length(), area_cost);
                goal_edges.extend(has_successor.then_some(OutEdge { node, cost }));
                if let Some(total_cost) = start_cost.map(|start_cost| u64::from(start_cost) + u64::from(cost))
                    && total_cost < cost_limit
                {
                    path.clear();
                    path.push(node);
                    cost_limit = total_cost;
                }
            }
        });
        start_edges.retain(|edge| {
            start_costs[edge.node as usize] = 0;
            self.has_taut_successor(edge.node, self.nodes[edge.node as usize].position - start.position)
        });
        let heuristic =
            |node: u32| (self.nodes[node as usize].position.distance(goal.position) * self.heuristic_scale) as u64;
        (self.accelerator.find_path(self, heuristic, cost_limit, search).is_some() || cost_limit < u64::MAX)
            .then_some(())
    }

    /// Sets each waypoint's `area_cost` and `link_cost`. `path[i]` is the node of `waypoints[i + 1]`.
    fn assign_segment_costs(&self, waypoints: &mut [Waypoint], path: &[u32], scratch: &mut EdgeScratch) {
        for index in 1..waypoints.len() {
            let (from, to) = (waypoints[index - 1].location, waypoints[index].location);
            let area_cost = self.raycast(from, to, scratch).or_else(|| self.raycast(to, from, scratch));
            let link_cost = path
                .get(index.wrapping_sub(2))
                .filter(|&&node| path.get(index - 1) == Some(&(node + 1)))
                .and_then(|&node| self.link_cost_from(node));
            waypoints[index].link_cost = link_cost.filter(|&link_cost| {
                area_cost.is_none_or(|area_cost| link_cost < from.position.distance(to.position) * f64::from(area_cost))
            });
            waypoints[index].area_cost = area_cost.unwrap_or(self.area_cost(to));
        }
    }

    /// Moves each waypoint on a cost boundary along that boundary to minimize the path's cost.
    fn refine_boundary_crossings(&self, waypoints: &mut [Waypoint], path: &[u32], scratch: &mut EdgeScratch) {
        let first_link_node = self.first_link_node();
        let crossings: Vec<_> = (1..)
            .zip(path)
            .filter(|&(_, &node)| (node as usize) < first_link_node && !self.nodes[node as usize].is_corner())
            .map(|(index, &node)| (index, self.find_boundary_edges(self.nodes[node as usize].location(), scratch)))
            .collect();
        for (index, edges) in crossings.iter().cycle().take(REFINEMENT_PASSES * crossings.len()) {
            edges.iter().for_each(|edge| self.refract_crossing(&mut waypoints[index - 1..=index + 1], edge, scratch));
        }
    }

    /// Finds the cost boundary edges that are incident to `vertex`.
    fn find_boundary_edges(&self, vertex: NavLocation, scratch: &mut EdgeScratch) -> Vec<BoundaryEdge> {
        self.find_containing_polygons(vertex, &mut scratch.origin_polygons);
        let edges = (scratch.origin_polygons.iter())
            .flat_map(|&polygon| self.surface.polygon_edges(polygon).map(move |edge| (polygon, edge)));
        let is_boundary = |polygon: u32, edge: u32| {
            let cost_of = |polygon: u32| self.area_costs[polygon as usize];
            self.surface.adjacent_polygon(edge).is_some_and(|adjacent| cost_of(adjacent) < cost_of(polygon))
        };
        let boundary_edges = edges.filter(|&(polygon, (edge, from, to))| {
            (from == vertex.position || to == vertex.position) && is_boundary(polygon, edge)
        });
        boundary_edges.map(|(polygon, (_, from, to))| (polygon, [from, to])).collect()
    }

    /// Moves the second of three waypoints to the optimal point of an edge, if both segments remain unobstructed.
    ///
    /// With neighbors `a` and `b` and area costs `c₁` and `c₂`, the cost `c₁|p − a| + c₂|p − b|` is convex along the
    /// edge. Bisection finds the zero of its derivative, where Snell's law holds: `c₁ sin θ₁ = c₂ sin θ₂`.
    fn refract_crossing(
        &self,
        waypoints: &mut [Waypoint],
        &(polygon, [from, to]): &BoundaryEdge,
        scratch: &mut EdgeScratch,
    ) {
        let segments =
            [(waypoints[0].location, waypoints[1].area_cost), (waypoints[2].location, waypoints[2].area_cost)];
        let cost_via = |point: DVec2| {
            segments.iter().map(|(end, area_cost)| end.position.distance(point) * f64::from(*area_cost)).sum::<f64>()
        };
        let derivative_at = |point: DVec2| {
            segments
                .iter()
                .map(|(end, area_cost)| {
                    (point - end.position).normalize_or_zero().dot(to - from) * f64::from(*area_cost)
                })
                .sum::<f64>()
        };
        let bisect = |(fraction, step): (f64, f64), _| {
            (fraction - step.copysign(derivative_at(from.lerp(to, fraction))), step / 2.0)
        };
        let position = from.lerp(to, (0..BISECTION_STEPS).fold((0.5, 0.25), bisect).0);
        let crossing = self.snap_to_vertex(NavLocation { position, polygon });
        if cost_via(crossing.position) < cost_via(waypoints[1].location.position)
            && segments.iter().all(|&(end, area_cost)| self.raycast(end, crossing, scratch) == Some(area_cost))
        {
            waypoints[1].location = crossing;
        }
    }
}

/// Removes the waypoints at which the path changes neither its direction nor its area cost.
fn remove_redundant_waypoints(waypoints: &mut Vec<Waypoint>) {
    let mut kept_count = 1;
    for index in 1..waypoints.len() {
        let (previous_position, waypoint) = (waypoints[kept_count - 1].location.position, waypoints[index]);
        let position = waypoint.location.position;
        let continues_straight = |next: &Waypoint| {
            let (incoming, outgoing) = (position - previous_position, next.location.position - position);
            next.link_cost.is_none()
                && next.area_cost == waypoint.area_cost
                && incoming.perp_dot(outgoing).abs() <= CROSS_EPSILON
                && incoming.dot(outgoing) >= 0.0
        };
        if waypoint.link_cost.is_some()
            || !(position == previous_position || waypoints.get(index + 1).is_some_and(continues_straight))
        {
            (waypoints[kept_count], kept_count) = (waypoint, kept_count + 1);
        }
    }
    waypoints.truncate(kept_count);
}
