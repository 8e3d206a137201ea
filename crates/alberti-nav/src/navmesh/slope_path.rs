//! Shortest paths in 3D, on surfaces that are not level.
//!
//! The shortest path in the plane bounds the cost in 3D from below, and is kept if its own 3D cost is near that bound.
//! Otherwise A* searches a lattice of Steiner points together with the visibility nodes (after Lanthier, Maheshwari and
//! Sack, "Approximating Shortest Paths on Weighted Polyhedral Surfaces", 2001), and its result is straightened. The
//! lattice's spacing is proportional to the path's length, which bounds the work on any terrain.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use alberti_core::math::{DVec2, DVec3, dvec2};

use super::find_path::Waypoint;
use super::geometry::compute_segment_distance;
use super::ground::Ground;
use super::poly_mesh::NavLocation;
use crate::search::EdgeScratch;

/// A path whose cost is within this factor of the lower bound is not searched further.
const ACCEPTED_COST_RATIO: f64 = 1.015;
/// A path replaces another only if it costs less than this fraction of it, which sampling errors cannot cause.
const MIN_IMPROVEMENT_RATIO: f64 = 0.998;
/// The length of the planar path in lattice spacings.
const SPACINGS_PER_PATH: f64 = 28.0;
/// The minimum spacing of the lattice and of height samples, in cells.
const MIN_SPACING: f64 = 4.0;
/// The maximum number of height samples per lattice spacing.
const SAMPLES_PER_SPACING: f64 = 4.0;
/// The maximum length of an edge in lattice spacings, which gives each lattice point 16 directions.
const MAX_EDGE_SPACINGS: f64 = 2.3;
const MAX_EXPANSIONS: usize = 2000;
/// The maximum number of visibility nodes that are used per lattice cell and storey.
const MAX_NODES_PER_CELL: usize = 3;
/// The distances by which successive passes try to move each waypoint, in lattice spacings.
const RELAXATION_STEPS: [f64; 5] = [0.5, 0.5, 0.25, 0.12, 0.06];
/// A waypoint this near the line between its neighbors, in lattice spacings, is removed: only sampling errors can make
/// it seem to save anything.
const MAX_COLLINEAR_OFFSET: f64 = 0.15;
/// A move is unobstructed if it ends within this many cells of its target.
const ARRIVAL_TOLERANCE: f64 = 1e-3;

#[derive(Clone, Copy)]
struct Vertex {
    /// Its location, and the last segment of the cheapest known path to it.
    waypoint: Waypoint,
    cost: f64,
    parent: usize,
    is_expanded: bool,
}

/// The state of one search. Its first vertices are the waypoints of the planar path.
struct LatticeSearch<'a> {
    navmesh: &'a Ground,
    scratch: &'a mut EdgeScratch,
    /// The lattice's origin and spacing, in cells.
    origin: DVec2,
    spacing: f64,
    vertices: Vec<Vertex>,
    /// The vertex at each lattice point and region.
    lattice_vertices: foldhash::HashMap<([i32; 2], u32), usize>,
    /// The other vertices, by their nearest lattice point.
    node_vertices: foldhash::HashMap<[i32; 2], Vec<usize>>,
    /// The bits of each entry's estimated total cost, which order as the costs do, and its vertex.
    open_list: BinaryHeap<Reverse<(u64, usize)>>,
    /// In cells.
    goal: DVec3,
}

impl Ground {
    /// Whether lengths in the plane are exact.
    #[inline]
    pub(super) fn is_level(&self) -> bool {
        self.surface.heightfield.as_ref().is_none_or(|heightfield| heightfield.is_level)
    }

    /// The mesh-space position of `location` and its height, all in cells.
    fn lift_location(&self, location: NavLocation) -> DVec3 {
        location.position.extend(self.world_position(location).y / self.surface.cell_size())
    }

    /// Follows the surface in a straight line, with a height sample about every `sample_spacing` cells. Returns the end
    /// and the 3D length in cells, unless a wall is in the way.
    fn trace_segment(&self, from: NavLocation, to: DVec2, sample_spacing: f64) -> Option<(NavLocation, f64)> {
        let step_count = (from.position.distance(to) / sample_spacing).ceil().max(1.0);
        let (mut location, mut point, mut length) = (from, self.lift_location(from), 0.0);
        for step in 1..=step_count as usize {
            let target = from.position.lerp(to, step as f64 / step_count);
            location = self.move_along_surface(location, target - location.position, f32::MAX);
            (location.position.distance(target) < ARRIVAL_TOLERANCE).then_some(())?;
            let next_point = self.lift_location(location);
            (point, length) = (next_point, length + point.distance(next_point));
        }
        Some((NavLocation { position: to, ..location }, length))
    }

    /// Whether the straight line from `from` to `to`, which must be unobstructed, is about as short in 3D as the path
    /// through `via`, or shorter.
    pub(crate) fn is_shortcut(&self, from: NavLocation, via: NavLocation, to: NavLocation) -> bool {
        let sample_spacing =
            MIN_SPACING.max(from.position.distance(to.position) / (SPACINGS_PER_PATH * SAMPLES_PER_SPACING));
        let measure = |from, to: NavLocation| Some(self.trace_segment(from, to.position, sample_spacing)?.1);
        let is_longer = || Some(MIN_IMPROVEMENT_RATIO * measure(from, to)? > measure(from, via)? + measure(via, to)?);
        self.is_level() || is_longer() != Some(true)
    }

    /// Replaces `waypoints`, the cheapest path in the plane, if another path is cheaper in 3D.
    pub(super) fn shorten_over_slopes(&self, waypoints: &mut Vec<Waypoint>, scratch: &mut EdgeScratch) {
        let mut points = Vec::new();
        let mut measure_segments = |waypoints: &[Waypoint]| -> Vec<f64> {
            let measure = |&[from, to]: &[Waypoint; 2]| {
                points.clear();
                points.push(self.world_position(from.location));
                self.append_segment(from.location, to, &mut points)
            };
            waypoints.array_windows().map(measure).collect()
        };
        let (mut planar_length, mut planar_cost) = (0.0, 0.0);
        for [from, to] in waypoints.array_windows() {
            let length = to.link_cost.map_or(from.location.position.distance(to.location.position), |_| 0.0);
            planar_length += length;
            planar_cost += to.link_cost.unwrap_or(length * f64::from(to.area_cost));
        }
        let [start, goal] = [0, waypoints.len() - 1].map(|index| self.lift_location(waypoints[index].location));
        let min_climb_cost = (goal.z - start.z) * self.compute_min_cost_per_cell();
        let segment_costs = measure_segments(waypoints);
        let cost: f64 = segment_costs.iter().sum();
        if cost <= ACCEPTED_COST_RATIO * dvec2(planar_cost, min_climb_cost).length() {
            return;
        }
        let mut search = LatticeSearch {
            navmesh: self,
            scratch,
            origin: start.truncate(),
            spacing: MIN_SPACING.max(planar_length / SPACINGS_PER_PATH),
            vertices: Vec::new(),
            lattice_vertices: foldhash::HashMap::default(),
            node_vertices: foldhash::HashMap::default(),
            open_list: BinaryHeap::new(),
            goal,
        };
        search.add_node_vertices(waypoints, cost);
        let mut path = search.find_path(waypoints, &segment_costs);
        search.straighten_path(&mut path);
        let is_visible = |&[from, to]: &[Waypoint; 2]| {
            to.link_cost.is_some() || self.raycast(from.location, to.location, scratch).is_some()
        };
        if measure_segments(&path).iter().sum::<f64>() < MIN_IMPROVEMENT_RATIO * cost
            && path.array_windows().all(is_visible)
        {
            *waypoints = path;
        }
    }

    /// A lower bound on the cost per cell of 3D distance. A link may cover any distance for nothing.
    fn compute_min_cost_per_cell(&self) -> f64 {
        if self.link_costs.is_empty() { self.area_cost_range[0].into() } else { 0.0 }
    }
}

impl LatticeSearch<'_> {
    fn find_lattice_point(&self, position: DVec2) -> [i32; 2] {
        ((position - self.origin) / self.spacing).round().to_array().map(|coordinate| coordinate as i32)
    }

    fn add_vertex(&mut self, location: NavLocation) -> usize {
        let waypoint = Waypoint { location, area_cost: self.navmesh.area_cost(location), link_cost: None };
        self.vertices.push(Vertex { waypoint, cost: f64::INFINITY, parent: 0, is_expanded: false });
        self.vertices.len() - 1
    }

    fn are_on_same_floor(&self, first: NavLocation, second: NavLocation) -> bool {
        let [first, second] = [first, second].map(|location| self.navmesh.world_position(location).y);
        (first - second).abs() < 0.5 * self.navmesh.agent_height()
    }

    /// Adds the planar path, and the visibility nodes that a path of less than `max_cost` can reach. They lead through
    /// the passages that the lattice misses, and across cost boundaries.
    fn add_node_vertices(&mut self, planar_path: &[Waypoint], max_cost: f64) {
        let (navmesh, origin, goal) = (self.navmesh, self.origin, self.goal.truncate());
        let max_length = max_cost / f64::from(navmesh.area_cost_range[0]);
        let nodes = navmesh.nodes.iter().map(|node| node.location());
        let nodes = nodes.filter(|node| node.position.distance(origin) + node.position.distance(goal) < max_length);
        for location in planar_path.iter().map(|waypoint| waypoint.location).chain(nodes) {
            let point = self.find_lattice_point(location.position);
            let others = self.node_vertices.get(&point).into_iter().flatten();
            let others =
                others.filter(|&&other| self.are_on_same_floor(self.vertices[other].waypoint.location, location));
            if self.vertices.len() < planar_path.len() || others.count() < MAX_NODES_PER_CELL {
                let vertex = self.add_vertex(location);
                self.node_vertices.entry(point).or_default().push(vertex);
            }
        }
    }

    /// Returns the end of the straight segment from `from` to `to` and its cost, if it crosses no wall and no cost
    /// boundary.
    fn trace_edge(&mut self, from: NavLocation, to: DVec2) -> Option<(Waypoint, f64)> {
        let (location, length) =
            self.navmesh.trace_segment(from, to, MIN_SPACING.max(self.spacing / SAMPLES_PER_SPACING))?;
        let area_cost = match self.navmesh.area_cost_range {
            [min, max] if min == max => min,
            _ => self.navmesh.raycast(from, location, self.scratch)?,
        };
        Some((Waypoint { location, area_cost, link_cost: None }, length * f64::from(area_cost)))
    }

    /// Like [`Self::trace_edge`], but the segment must end on the floor of `to`.
    fn connect_locations(&mut self, from: NavLocation, to: NavLocation) -> Option<(Waypoint, f64)> {
        let (waypoint, cost) = self.trace_edge(from, to.position)?;
        self.are_on_same_floor(waypoint.location, to).then_some((Waypoint { location: to, ..waypoint }, cost))
    }

    fn relax_edge(&mut self, parent: usize, vertex: usize, (waypoint, edge_cost): (Waypoint, f64)) {
        let cost = self.vertices[parent].cost + edge_cost;
        if cost < self.vertices[vertex].cost {
            self.vertices[vertex] = Vertex { waypoint, cost, parent, is_expanded: false };
            let distance = self.navmesh.lift_location(waypoint.location).distance(self.goal);
            let estimate = cost + distance * self.navmesh.compute_min_cost_per_cell();
            self.open_list.push(Reverse((estimate.to_bits(), vertex)));
        }
    }

    /// Runs A*. The planar path is its first solution, so it has one even if it reaches [`MAX_EXPANSIONS`].
    fn find_path(&mut self, planar_path: &[Waypoint], segment_costs: &[f64]) -> Vec<Waypoint> {
        let goal = planar_path.len() - 1;
        self.vertices[0].cost = 0.0;
        self.open_list.push(Reverse((0, 0)));
        let relax_planar_path = |search: &mut Self, first: usize| {
            (first..goal)
                .for_each(|index| search.relax_edge(index, index + 1, (planar_path[index + 1], segment_costs[index])));
        };
        relax_planar_path(self, 0);
        let mut expansion_count = 0;
        while let Some(Reverse((_, vertex))) = self.open_list.pop()
            && vertex != goal
            && expansion_count < MAX_EXPANSIONS
        {
            if !std::mem::replace(&mut self.vertices[vertex].is_expanded, true) {
                relax_planar_path(self, vertex);
                self.expand_vertex(vertex);
                expansion_count += 1;
            }
        }
        let indices = std::iter::successors(Some(goal), |&index| (index != 0).then(|| self.vertices[index].parent));
        let mut path: Vec<_> = indices.map(|index| self.vertices[index].waypoint).collect();
        path.reverse();
        path
    }

    fn expand_vertex(&mut self, vertex: usize) {
        let from = self.vertices[vertex].waypoint.location;
        let ([center_x, center_y], max_length) =
            (self.find_lattice_point(from.position), MAX_EDGE_SPACINGS * self.spacing);
        for point in (-2..=2).flat_map(|y| (-2..=2).map(move |x| [center_x + x, center_y + y])) {
            let position = self.origin + DVec2::from(point.map(f64::from)) * self.spacing;
            if (MIN_SPACING / 2.0..max_length).contains(&position.distance(from.position))
                && let Some(edge) = self.trace_edge(from, position)
            {
                let key = (point, self.navmesh.surface.polygons[edge.0.location.polygon as usize].region);
                let other =
                    self.lattice_vertices.get(&key).copied().unwrap_or_else(|| self.add_vertex(edge.0.location));
                self.lattice_vertices.insert(key, other);
                self.relax_edge(vertex, other, edge);
            }
            for other in self.node_vertices.get(&point).cloned().unwrap_or_default() {
                let Vertex { waypoint: Waypoint { location, .. }, cost, .. } = self.vertices[other];
                let min_edge_cost =
                    location.position.distance(from.position) * f64::from(self.navmesh.area_cost_range[0]);
                if self.vertices[vertex].cost + min_edge_cost < cost
                    && let Some(edge) = self.connect_locations(from, location)
                {
                    self.relax_edge(vertex, other, edge);
                }
            }
        }
    }

    /// Returns the segments from `from` through `via` to `to`, and their total cost.
    fn connect_through(
        &mut self,
        from: NavLocation,
        via: NavLocation,
        to: NavLocation,
    ) -> Option<([Waypoint; 2], f64)> {
        let (first, second) = (self.connect_locations(from, via)?, self.connect_locations(via, to)?);
        Some(([first.0, second.0], first.1 + second.1))
    }

    /// Removes the waypoints that save nothing, and moves the others by pattern search.
    fn straighten_path(&mut self, path: &mut Vec<Waypoint>) {
        for step in RELAXATION_STEPS {
            let mut index = 0;
            while let Some(&[from, via, to]) = path[index..].first_chunk() {
                index += 1;
                let has_link = via.link_cost.is_some() || to.link_cost.is_some();
                let [from, via, to] = [from, via, to].map(|waypoint| waypoint.location);
                let Some((_, mut best_cost)) = self.connect_through(from, via, to).filter(|_| !has_link) else {
                    continue;
                };
                let is_collinear = compute_segment_distance([from.position, to.position], via.position)
                    < MAX_COLLINEAR_OFFSET * self.spacing;
                if let Some((waypoint, _)) =
                    self.connect_locations(from, to).filter(|edge| is_collinear || edge.1 <= best_cost)
                {
                    path.splice(index..index + 2, [waypoint]);
                    index -= 1;
                    continue;
                }
                let along = (to.position - from.position).normalize_or_zero() * (step * self.spacing);
                for offset in [along.perp(), -along.perp(), along, -along] {
                    let moved = self.navmesh.snap_to_vertex(self.navmesh.move_along_surface(via, offset, f32::MAX));
                    if let Some((segments, cost)) =
                        self.connect_through(from, moved, to).filter(|path| path.1 < best_cost)
                    {
                        path[index..index + 2].copy_from_slice(&segments);
                        best_cost = cost;
                    }
                }
            }
        }
    }
}
