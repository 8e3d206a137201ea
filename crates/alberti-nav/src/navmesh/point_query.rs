//! Point location, nearest-point queries, and movement constrained to a navmesh.

use alberti_core::math::{DVec2, DVec3, dvec3};

use super::geometry::CROSS_EPSILON;
use super::ground::Ground;
use super::poly_mesh::NavLocation;
use crate::search::EdgeScratch;

/// A point within this many cells of a polygon or a vertex counts as lying on it.
const POINT_TOLERANCE: f64 = 1e-4;
/// A location within 0.01 cells of a vertex snaps to it, because the direction between the two is ill-conditioned.
const SNAP_DISTANCE_SQUARED: f64 = 1e4 * POINT_TOLERANCE * POINT_TOLERANCE;
/// In point location, a distance below a floor counts this many times as much as a distance above it.
const BELOW_FLOOR_WEIGHT: f64 = 2.0;
/// A bound on the radius of a nearest-point search, in cells, which keeps its AABB finite in `f32`.
const MAX_SEARCH_DISTANCE: f64 = 1e30;
/// The maximum number of edges that one move crosses or slides along.
const MAX_MOVE_ITERATIONS: usize = 64;
/// A move ends once it has hit more walls than this.
const MAX_WALL_HITS: i32 = 3;

impl Ground {
    /// Finds the passable point of the navmesh that is nearest to `point`, if there is one.
    pub fn find_nearest_point(&self, point: DVec3) -> Option<DVec3> {
        self.find_nearest_location(point, false).map(|location| self.world_position(location))
    }

    /// The passable points of the navmesh at these world X and Z coordinates, from lowest to highest.
    pub fn surface_points_at(&self, x: f64, z: f64) -> Vec<DVec3> {
        let mut points = Vec::new();
        self.visit_locations_at_xz(dvec3(x, 0.0, z), |location| points.push(self.world_position(location)));
        points.sort_by(|first, second| first.y.total_cmp(&second.y));
        points.dedup();
        points
    }

    /// The cost per meter at `point`, or `None` inside an obstacle, off the navmesh or in an impassable zone.
    pub fn cost_at(&self, point: DVec3) -> Option<f32> {
        self.locate_point(point).map(|location| self.area_cost(location))
    }

    /// Whether the straight line between two points stays on the navmesh and crosses no cost boundary.
    #[doc(alias = "raycast")]
    pub fn has_line_of_sight(&self, from: DVec3, to: DVec3) -> bool {
        self.locate_point(from)
            .zip(self.locate_point(to))
            .is_some_and(|(from, to)| self.raycast(from, to, &mut EdgeScratch::default()).is_some())
    }

    #[inline]
    pub(crate) fn world_position(&self, location: NavLocation) -> DVec3 {
        self.surface.world_from_mesh(location.position, location.polygon)
    }

    #[inline]
    pub(crate) fn area_cost(&self, location: NavLocation) -> f32 {
        self.area_costs[location.polygon as usize]
    }

    /// The agent height in meters, which is also how far above a floor a point may be and still be located on it.
    pub(crate) fn agent_height(&self) -> f64 {
        self.surface.heightfield.as_ref().map_or(1.0, |heightfield| heightfield.agent_height)
    }

    /// Calls `visit` for each passable polygon that contains the X and Z of `point`.
    #[inline]
    fn visit_locations_at_xz(&self, point: DVec3, mut visit: impl FnMut(NavLocation)) {
        let position = self.surface.mesh_from_world(point);
        self.surface.query_polygons(position, POINT_TOLERANCE, |polygon| {
            let closest = self.surface.closest_point_on_polygon(polygon, position);
            if self.area_costs[polygon as usize].is_finite()
                && closest.distance_squared(position) < POINT_TOLERANCE * POINT_TOLERANCE
            {
                visit(NavLocation { position: closest, polygon });
            }
        });
    }

    /// Finds the location directly below or above `point`. The point may be up to the agent height above the floor, or
    /// half of that below it.
    #[inline]
    pub(super) fn locate_point(&self, point: DVec3) -> Option<NavLocation> {
        let mut best = (self.agent_height(), None);
        self.visit_locations_at_xz(point, |location| {
            let height = point.y - self.world_position(location).y;
            let weighted_distance = height.max(-BELOW_FLOOR_WEIGHT * height);
            if weighted_distance < best.0 {
                best = (weighted_distance, Some(location));
            }
        });
        best.1.map(|location| self.snap_to_vertex(location))
    }

    /// Locates `point`, or failing that, finds the nearest location by searching boxes of increasing size.
    pub(crate) fn find_nearest_location(&self, point: DVec3, include_impassable: bool) -> Option<NavLocation> {
        if let Some(location) = self.locate_point(point).filter(|_| point.is_finite()) {
            return Some(location);
        }
        let (center, mut best, mut radius) = (self.surface.mesh_from_world(point), (f64::INFINITY, None), 2.0);
        while best.0 > radius * self.surface.cell_size()
            && radius < 4.0 * (center.length() + self.surface.diagonal_length()).min(MAX_SEARCH_DISTANCE)
        {
            radius *= 4.0;
            self.surface.query_polygons(center, radius, |polygon| {
                let location =
                    NavLocation { position: self.surface.closest_point_on_polygon(polygon, center), polygon };
                if (include_impassable || self.area_cost(location).is_finite())
                    && self.world_position(location).distance(point) < best.0
                {
                    best = (self.world_position(location).distance(point), Some(location));
                }
            });
        }
        best.1.map(|location| self.snap_to_vertex(location))
    }

    #[inline]
    pub(crate) fn snap_to_vertex(&self, location: NavLocation) -> NavLocation {
        let vertex = self.find_vertex_near(location, SNAP_DISTANCE_SQUARED);
        NavLocation { position: vertex.unwrap_or(location.position), ..location }
    }

    /// The first vertex of the location's polygon that is within the given distance of it.
    #[inline]
    fn find_vertex_near(&self, location: NavLocation, max_distance_squared: f64) -> Option<DVec2> {
        let mut vertices = self.surface.polygon_edges(location.polygon).map(|(_, _, end)| end);
        vertices.find(|vertex| vertex.distance_squared(location.position) < max_distance_squared)
    }

    /// Sets `polygons` to the location's polygon, followed by the other passable polygons that contain it, if it is on
    /// an edge or a vertex.
    #[inline]
    pub(super) fn find_containing_polygons(&self, location: NavLocation, polygons: &mut Vec<u32>) {
        polygons.clear();
        polygons.push(location.polygon);
        let mut cursor = 0;
        while let Some(&polygon) = polygons.get(cursor) {
            for (edge, from, to) in self.surface.polygon_edges(polygon) {
                let (right, left) = (from - location.position, to - location.position);
                if right.perp_dot(left) <= CROSS_EPSILON && right.dot(left) <= CROSS_EPSILON {
                    let is_new =
                        |other: &u32| self.area_costs[*other as usize].is_finite() && !polygons.contains(other);
                    polygons.extend(self.surface.adjacent_polygon(edge).filter(is_new));
                }
            }
            cursor += 1;
        }
    }

    /// If `location` is on a vertex, finds another polygon around that vertex into which `motion` points.
    fn find_polygon_past_vertex(&self, location: NavLocation, motion: DVec2, max_area_cost: f32) -> Option<u32> {
        let vertex = self.find_vertex_near(location, POINT_TOLERANCE * POINT_TOLERANCE)?;
        let mut polygons = Vec::new();
        self.find_containing_polygons(NavLocation { position: vertex, ..location }, &mut polygons);
        let is_entered = |polygon: u32| {
            self.surface
                .polygon_edges(polygon)
                .all(|(_, from, to)| (from != vertex && to != vertex) || motion.perp_dot(to - from) <= CROSS_EPSILON)
        };
        polygons
            .into_iter()
            .skip(1)
            .find(|&polygon| self.area_costs[polygon as usize] <= max_area_cost && is_entered(polygon))
    }

    /// Moves `location` by `motion`, in cells. It slides along walls, and along polygons that cost more than
    /// `max_area_cost`.
    pub(crate) fn move_along_surface(
        &self,
        mut location: NavLocation,
        mut motion: DVec2,
        max_area_cost: f32,
    ) -> NavLocation {
        let (requested_motion, mut wall_hits) = (motion, 0);
        for _ in 0..MAX_MOVE_ITERATIONS {
            // The fraction of `motion` that stays in the polygon, and the index and vector of the edge that it exits
            // by.
            let mut exit = (1.0, None);
            for (edge, from, to) in self.surface.polygon_edges(location.polygon) {
                // Both distances are scaled by the edge's length.
                let (outward_motion, edge_distance) =
                    (motion.perp_dot(to - from), (to - from).perp_dot(location.position - from).max(0.0));
                // Of several collinear edges, only one is crossed.
                let is_crossed = motion.perp_dot(from - location.position) <= CROSS_EPSILON
                    && motion.perp_dot(to - location.position) >= -CROSS_EPSILON;
                if outward_motion > CROSS_EPSILON && is_crossed && edge_distance < exit.0 * outward_motion {
                    exit = (edge_distance / outward_motion, Some((edge, to - from)));
                }
            }
            (location.position, motion) = (location.position + motion * exit.0, motion * (1.0 - exit.0));
            let Some((edge, edge_vector)) = exit.1 else { break };
            let adjacent = self.surface.adjacent_polygon(edge);
            match adjacent.filter(|&polygon| self.area_costs[polygon as usize] <= max_area_cost) {
                Some(polygon) => location.polygon = polygon,
                None => match self.find_polygon_past_vertex(location, motion, max_area_cost) {
                    Some(polygon) => location.polygon = polygon,
                    None => (motion, wall_hits) = (motion.project_onto(edge_vector), wall_hits + 1),
                },
            }
            if wall_hits > MAX_WALL_HITS || motion.dot(requested_motion) <= 0.0 {
                break;
            }
        }
        NavLocation { position: self.surface.closest_point_on_polygon(location.polygon, location.position), ..location }
    }
}
