//! Visibility queries by triangular expansion (Bungiu, Hemmer, Hershberger, Huang and Kröller, "Efficient Computation
//! of Visibility Polygons", 2014), applied to convex polygons.
//!
//! A cone of rays leaves the origin through each portal, and each further portal that it crosses narrows it. Walls and
//! cost boundaries both block it, so every visible point is reachable in a straight line at one area cost.

use alberti_core::math::DVec2;

use super::geometry::CROSS_EPSILON;
use super::ground::Ground;
use super::nodes::{Portal, VisibilityNode};
use super::poly_mesh::NavLocation;
use crate::index::NULL_INDEX;
use crate::search::EdgeScratch;

/// A mesh-space point whose visibility is tested, and every polygon that contains it.
pub type VisibilityTarget<'a> = (DVec2, &'a [u32]);

impl Ground {
    /// Calls `visit(node, offset from origin, area cost)` for each node that is visible from `origin` along a tangent.
    /// Of several collinear nodes, the farther ones may be omitted. Returns the area cost of the line to `target`, if
    /// that is visible.
    #[inline]
    pub(super) fn visit_visible_nodes(
        &self,
        origin: NavLocation,
        target: Option<VisibilityTarget>,
        scratch: &mut EdgeScratch,
        visit: impl FnMut(u32, DVec2, f32),
    ) -> Option<f32> {
        self.find_containing_polygons(origin, &mut scratch.origin_polygons);
        self.expand_cones::<true>(origin.position, target.unwrap_or((origin.position, &[])), |_| true, scratch, visit)
    }

    /// Like [`Self::visit_visible_nodes`], but from a node, and only in directions that pass `direction_filter`. Those
    /// must form wedges that end at the node's walls, so that a cone whose two boundary rays fail contains none that
    /// pass.
    #[inline]
    pub(super) fn visit_nodes_visible_from_node(
        &self,
        node: &VisibilityNode,
        direction_filter: impl Fn(DVec2) -> bool,
        scratch: &mut EdgeScratch,
        mut visit: impl FnMut(u32, DVec2, f32),
    ) {
        self.find_polygons_around_node(node, &mut scratch.origin_polygons);
        let origin = node.position;
        self.expand_cones::<true>(origin, (origin, &[]), &direction_filter, scratch, |other, offset, area_cost| {
            if direction_filter(offset) {
                visit(other, offset, area_cost);
            }
        });
    }

    /// Returns the area cost along the segment from `origin` to `target`, unless a wall or a cost boundary blocks it.
    pub(crate) fn raycast(&self, origin: NavLocation, target: NavLocation, scratch: &mut EdgeScratch) -> Option<f32> {
        let mut polygons = std::mem::take(&mut scratch.target_polygons);
        self.find_containing_polygons(target, &mut polygons);
        self.find_containing_polygons(origin, &mut scratch.origin_polygons);
        let area_cost =
            self.expand_cones::<false>(origin.position, (target.position, &polygons), |_| true, scratch, |_, _, _| {});
        scratch.target_polygons = polygons;
        area_cost
    }

    /// Sets `polygons` to those that contain `node`. For a corner, they follow from adjacency alone.
    #[inline]
    fn find_polygons_around_node(&self, node: &VisibilityNode, polygons: &mut Vec<u32>) {
        if !node.is_corner() {
            return self.find_containing_polygons(node.location(), polygons);
        }
        let next_in_fan = |portal: &&Portal| self.portals.get(self.portals[portal.next as usize].twin as usize);
        polygons.clear();
        let fan = std::iter::successors(Some(&self.portals[node.first_edge as usize]), next_in_fan);
        polygons.extend(fan.map(|portal| portal.polygon));
    }

    /// Expands cones from `scratch.origin_polygons`, which must be the polygons that contain `origin`. Unless
    /// `REPORT_NODES` is set, it follows only the cones that contain the target, and never calls `visit`.
    #[inline]
    fn expand_cones<const REPORT_NODES: bool>(
        &self,
        origin: DVec2,
        (target, target_polygons): VisibilityTarget,
        direction_filter: impl Fn(DVec2) -> bool,
        scratch: &mut EdgeScratch,
        mut visit: impl FnMut(u32, DVec2, f32),
    ) -> Option<f32> {
        let (EdgeScratch { cones, origin_polygons, .. }, target_offset, mut target_area_cost) =
            (scratch, target - origin, f32::INFINITY);
        let cone_contains = |[right, left]: [DVec2; 2], offset: DVec2| {
            right.perp_dot(offset) >= -CROSS_EPSILON && offset.perp_dot(left) >= -CROSS_EPSILON
        };
        for &polygon in &*origin_polygons {
            let area_cost = self.area_costs[polygon as usize];
            // Returns whether the node was reported, which makes every farther node on the same ray redundant.
            let mut report_node = |node: u32, offset: DVec2| {
                let is_tangent = REPORT_NODES && node != NULL_INDEX && self.nodes[node as usize].is_tangent(offset);
                if is_tangent {
                    visit(node, offset, area_cost);
                }
                is_tangent
            };
            // Tests the points that can be in a polygon's interior: the target and the link endpoints.
            let mut enter_polygon =
                |polygon: u32, rays: Option<[DVec2; 2]>, report_node: &mut dyn FnMut(u32, DVec2) -> bool| {
                    if target_polygons.contains(&polygon) && rays.is_none_or(|rays| cone_contains(rays, target_offset))
                    {
                        target_area_cost = target_area_cost.min(area_cost);
                    }
                    if REPORT_NODES && !self.link_endpoints.is_empty() {
                        let first = self.link_endpoints.partition_point(|endpoint| endpoint.0 < polygon);
                        for &(_, node) in
                            self.link_endpoints[first..].iter().take_while(|endpoint| endpoint.0 == polygon)
                        {
                            let offset = self.nodes[node as usize].position - origin;
                            _ = rays.is_none_or(|rays| cone_contains(rays, offset)) && report_node(node, offset);
                        }
                    }
                };
            let should_expand = |rays: [DVec2; 2]| {
                rays[0].perp_dot(rays[1]) > CROSS_EPSILON
                    && if REPORT_NODES {
                        direction_filter(rays[0]) || direction_filter(rays[1])
                    } else {
                        cone_contains(rays, target_offset)
                    }
            };
            enter_polygon(polygon, None, &mut report_node);
            let [first, end] = self.surface.polygons[polygon as usize].edge_range.map(|edge| edge as usize);
            let (mut from, mut is_from_reported) = (self.portals[end - 1].end.as_dvec2() - origin, false);
            for portal in &self.portals[first..end] {
                let rays = [from, portal.end.as_dvec2() - origin];
                let is_to_reported = report_node(portal.node, rays[1]);
                if portal.twin != NULL_INDEX && should_expand(rays) {
                    cones.push((portal.twin, rays, [is_from_reported, is_to_reported]));
                }
                (from, is_from_reported) = (rays[1], is_to_reported);
            }
            while let Some((entry_index, [right, left], are_reported)) = cones.pop() {
                let entry = &self.portals[entry_index as usize];
                enter_polygon(entry.polygon, Some([right, left]), &mut report_node);
                // Sweep from the entry portal's right end around to its left end. Each portal starts at the end of the
                // previous one.
                let (mut portal_index, mut from, mut is_from_reported) = (entry.next, right, are_reported[0]);
                while portal_index != entry_index {
                    let portal = &self.portals[portal_index as usize];
                    let offset = portal.end.as_dvec2() - origin;
                    portal_index = portal.next;
                    // Each is positive if the portal's end is on the inner side of that ray.
                    let (inside_right, inside_left) = (right.perp_dot(offset), offset.perp_dot(left));
                    if inside_right <= CROSS_EPSILON {
                        is_from_reported = is_from_reported
                            || (inside_right >= -CROSS_EPSILON
                                && inside_left > 0.0
                                && report_node(portal.node, offset));
                        continue;
                    }
                    let (to, is_to_reported) = match inside_left > CROSS_EPSILON {
                        true => (offset, report_node(portal.node, offset)),
                        false => (
                            left,
                            are_reported[1]
                                || (inside_left >= -CROSS_EPSILON
                                    && portal_index != entry_index
                                    && report_node(portal.node, offset)),
                        ),
                    };
                    if portal.twin != NULL_INDEX && should_expand([from, to]) {
                        cones.push((portal.twin, [from, to], [is_from_reported, is_to_reported]));
                    }
                    if inside_left < -CROSS_EPSILON {
                        break;
                    }
                    (from, is_from_reported) = (to, is_to_reported);
                }
            }
        }
        Some(target_area_cost).filter(|area_cost| area_cost.is_finite())
    }
}
