//! The connected components of a navmesh, and partial paths, which end as near to an unreachable goal as possible.

use std::collections::BTreeSet;

use alberti_core::archive::Archive;
use alberti_core::math::{DAabb, DVec3};

use super::find_path::Waypoint;
use super::ground::Ground;
use super::poly_mesh::NavLocation;
use super::surface::Surface;
use crate::index::NULL_INDEX;
use crate::route::{NoRoute, PartialRoute};
use crate::search::Search;

/// The factor by which the box of a nearest-point search grows.
const SEARCH_GROWTH_FACTOR: f64 = 4.0;
/// The distance in meters by which a point may shift between two surfaces, through rounding, and count as the same.
const RELOCATION_TOLERANCE: f64 = 1e-6;

/// The sets of passable polygons that are connected by shared edges, and the links among them.
#[derive(Clone, Debug, Archive)]
pub struct Components {
    /// The component of each polygon, or [`NULL_INDEX`] if it is impassable.
    labels: Vec<u32>,
    /// The start and end components of the links.
    links: BTreeSet<[u32; 2]>,
}

impl Components {
    fn new(navmesh: &Ground) -> Self {
        let (mut labels, mut stack) = (vec![NULL_INDEX; navmesh.area_costs.len()], Vec::new());
        for seed in 0..labels.len() as u32 {
            stack.push(seed);
            while let Some(polygon) = stack.pop() {
                if labels[polygon as usize] == NULL_INDEX && navmesh.area_costs[polygon as usize].is_finite() {
                    labels[polygon as usize] = seed;
                    let [first, end] = navmesh.surface.polygons[polygon as usize].edge_range;
                    stack.extend((first..end).filter_map(|edge| navmesh.surface.adjacent_polygon(edge)));
                }
            }
        }
        let links = navmesh.iter_link_locations().map(|ends| ends.map(|end| labels[end.polygon as usize])).collect();
        Self { labels, links }
    }

    /// Returns a function that tells whether a polygon is reachable from the passable polygon `start`.
    fn create_reachability_test(&self, start: u32) -> impl Fn(u32) -> bool {
        let (mut reached, mut stack) = (BTreeSet::new(), vec![self.labels[start as usize]]);
        while let Some(component) = stack.pop() {
            if reached.insert(component) {
                stack.extend(self.links.range([component, 0]..=[component, u32::MAX]).map(|&[_, end]| end));
            }
        }
        move |polygon| reached.contains(&self.labels[polygon as usize])
    }
}

impl Ground {
    /// Like [`Ground::route`], but if `to` is unreachable or off the navmesh, the path ends at the reachable point that
    /// is nearest to it. It fails only if `from` is invalid or `to` is not finite.
    #[doc(alias = "find_partial_path")]
    pub fn route_toward(&self, from: DVec3, to: DVec3, search: &mut Search) -> Result<PartialRoute, NoRoute<DVec3>> {
        let start =
            self.locate_point(from).ok_or_else(|| NoRoute::InvalidStart { nearest: self.find_nearest_point(from) })?;
        if !to.is_finite() {
            return Err(NoRoute::InvalidGoal { nearest: None });
        }
        let is_reachable = self.get_components().create_reachability_test(start.polygon);
        let is_partial = !self.locate_point(to).is_some_and(|goal| is_reachable(goal.polygon));
        let end = if is_partial { self.world_position(self.find_nearest_reachable(start, to)) } else { to };
        Ok(PartialRoute { route: self.route(from, end, search)?, is_partial })
    }

    /// Finds the path from the passable `start` to the passable point that is nearest to `target`, or else to the
    /// nearest reachable point. Also returns whether it is the latter. `expects_partial` affects only the speed.
    pub(crate) fn find_waypoints_toward(
        &self,
        start: NavLocation,
        target: DVec3,
        expects_partial: bool,
        search: &mut Search,
    ) -> Option<(Vec<Waypoint>, bool)> {
        let goal = self.find_nearest_location(target, false)?;
        // A search that fails visits the whole component. The first one labels the components, which prevents others.
        let components = if expects_partial { Some(self.get_components()) } else { self.components.get() };
        if components.is_none_or(|components| components.create_reachability_test(start.polygon)(goal.polygon))
            && let Some(waypoints) = self.find_waypoints(start, goal, search)
        {
            return Some((waypoints, false));
        }
        Some((self.find_waypoints(start, self.find_nearest_reachable(start, target), search)?, true))
    }

    /// The start and the end of each link whose endpoints are passable.
    pub(super) fn iter_link_locations(&self) -> impl Iterator<Item = [NavLocation; 2]> {
        self.nodes[self.first_link_node()..].as_chunks().0.iter().map(|ends| ends.map(|node| node.location()))
    }

    fn get_components(&self) -> &Components {
        self.components.get_or_init(|| Components::new(self))
    }

    /// Finds the location nearest to `target` among those that are reachable from the passable `start`.
    fn find_nearest_reachable(&self, start: NavLocation, target: DVec3) -> NavLocation {
        let is_reachable = self.get_components().create_reachability_test(start.polygon);
        let mut best = (self.world_position(start).distance(target), start);
        let mut half_extent = self.agent_height();
        loop {
            let locations = self.surface.find_closest_locations(target, half_extent, &is_reachable);
            for location in locations {
                let distance = self.world_position(location).distance(target);
                best = if distance < best.0 { (distance, location) } else { best };
            }
            if best.0 <= half_extent || !best.0.is_finite() {
                return self.snap_to_vertex(best.1);
            }
            half_extent = (half_extent * SEARCH_GROWTH_FACTOR).min(best.0);
        }
    }

    /// Finds the location at `point`, passable or not. The floor may be up to `max_height_offset` above or below it.
    pub(super) fn locate_on_surface(&self, point: DVec3, max_height_offset: f64) -> Option<NavLocation> {
        let locations = self.surface.find_closest_locations(point, RELOCATION_TOLERANCE, |_| true);
        let offsets = locations.into_iter().map(|location| (location, self.world_position(location) - point));
        let matches = offsets.filter(|(_, offset)| {
            offset.with_y(0.0).length() <= RELOCATION_TOLERANCE && offset.y.abs() <= max_height_offset
        });
        // On the boundary of an impassable zone, the passable side is preferred.
        let to_key = |&(location, offset): &(NavLocation, DVec3)| {
            (self.area_cost(location).is_infinite(), offset.y.abs().to_bits(), location.polygon)
        };
        matches.min_by_key(to_key).map(|(location, _)| location)
    }

    /// Finds the location of this navmesh, passable or not, that coincides with `location` of `previous`.
    pub(crate) fn relocate(&self, previous: &Self, location: NavLocation) -> Option<NavLocation> {
        let is_same_surface = std::sync::Arc::ptr_eq(&self.surface, &previous.surface);
        if is_same_surface && self.area_cost(location).is_finite() {
            return Some(location);
        }
        let point = previous.world_position(location);
        let found = self.locate_on_surface(point, 0.25 * self.agent_height())?;
        // If both have the same mesh space, the position is kept bit for bit.
        let is_same_space = self.surface.mesh_from_world(point) == previous.surface.mesh_from_world(point);
        Some(if is_same_space {
            NavLocation { polygon: found.polygon, ..location }
        } else {
            self.snap_to_vertex(found)
        })
    }
}

impl Surface {
    /// Whether a floor may be inside `bounds`. The test is conservative in X and Z.
    pub fn has_floor_in(&self, bounds: DAabb) -> bool {
        let half_extent = bounds.half_size().with_y(0.0).max_element();
        self.find_closest_locations(bounds.center(), half_extent, |_| true).into_iter().any(|location| {
            let height = self.world_from_mesh(location.position, location.polygon).y;
            (bounds.min.y..=bounds.max.y).contains(&height)
        })
    }

    /// The point closest to `center` in each polygon that passes `filter` and whose AABB is within `half_extent`
    /// meters of `center` along X and Z, in order of polygon.
    fn find_closest_locations(
        &self,
        center: DVec3,
        half_extent: f64,
        filter: impl Fn(u32) -> bool,
    ) -> Vec<NavLocation> {
        let (position, mut locations) = (self.mesh_from_world(center), Vec::new());
        let half_extent = self.mesh_from_world(center + DVec3::X * half_extent).distance(position);
        // The BVH has `f32` coordinates.
        let half_extent = half_extent + 4.0 * f64::from(f32::EPSILON) * position.length();
        self.query_polygons(position, half_extent, |polygon| {
            if filter(polygon) {
                locations.push(NavLocation { position: self.closest_point_on_polygon(polygon, position), polygon });
            }
        });
        locations.sort_unstable_by_key(|location| location.polygon);
        locations
    }
}
