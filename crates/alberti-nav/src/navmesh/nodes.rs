//! The nodes of a navmesh's visibility graph, and the portals that visibility queries traverse.
//!
//! A shortest path among polygonal obstacles turns only at their convex corners. Where costs differ, it also turns at
//! cost boundaries, so every vertex on one is a node too.

use alberti_core::archive::Archive;
use alberti_core::math::{DVec2, Vec2};
use alberti_core::{huge_pages, parallel};

use super::geometry::CROSS_EPSILON;
use super::poly_mesh::{HalfEdge, NavLocation};
use super::surface::Surface;
use crate::index::NULL_INDEX;

const MIN_PORTALS_PER_JOB: usize = 16_384;
/// The tangent of the largest turn away from an obstacle that still counts as taut. It far exceeds any detour that
/// rounding costs to fixed point can hide.
const TAUT_TOLERANCE: f64 = 0.125;

/// A half-edge with the data that visibility queries need. Portals and half-edges have the same indices.
#[derive(Clone, Copy, Debug, Archive)]
pub struct Portal {
    /// The position of its end vertex, in mesh space.
    pub end: Vec2,
    /// The next portal of the same polygon.
    pub next: u32,
    /// The opposite portal if the adjacent polygon has the same cost, and otherwise [`NULL_INDEX`].
    pub twin: u32,
    pub polygon: u32,
    /// The node at its end vertex, or [`NULL_INDEX`].
    pub node: u32,
}

/// An obstacle corner, a vertex on a cost boundary, or an endpoint of an off-mesh link.
#[derive(Clone, Copy, Debug, Archive)]
pub struct VisibilityNode {
    /// In mesh space.
    pub position: DVec2,
    /// The vectors from a corner along its two walls. They are zero for other nodes, where a path may turn freely.
    pub walls: [Vec2; 2],
    /// A polygon that contains the node.
    pub polygon: u32,
    /// For a corner, the half-edge of `polygon` that lies along the first wall and ends at the corner.
    pub first_edge: u32,
}

impl VisibilityNode {
    /// Whether the line through the node along `direction` has both walls on one side. A shortest path can touch a
    /// corner only along such a tangent.
    #[inline]
    pub fn is_tangent(&self, direction: DVec2) -> bool {
        let (first, second) =
            (direction.perp_dot(self.walls[0].as_dvec2()), direction.perp_dot(self.walls[1].as_dvec2()));
        (first >= -CROSS_EPSILON && second >= -CROSS_EPSILON) || (first <= CROSS_EPSILON && second <= CROSS_EPSILON)
    }

    /// Whether a path that arrives and leaves along these tangents is taut: it turns around the walls, or continues
    /// straight to within [`TAUT_TOLERANCE`].
    #[inline]
    pub fn is_taut(&self, incoming: DVec2, outgoing: DVec2) -> bool {
        let into_obstacle = (self.walls[0] + self.walls[1]).as_dvec2();
        let side = incoming.perp_dot(into_obstacle).signum();
        side * outgoing.perp_dot(into_obstacle) > 0.0
            && side * incoming.perp_dot(outgoing) >= -TAUT_TOLERANCE * incoming.dot(outgoing).max(0.0)
    }

    pub fn is_corner(&self) -> bool {
        self.walls[0] != Vec2::ZERO
    }

    pub fn location(&self) -> NavLocation {
        NavLocation { position: self.position, polygon: self.polygon }
    }
}

/// Creates a portal for each half-edge, and the nodes that lie on vertices. `area_costs` has each polygon's cost.
pub fn build_portals_and_nodes(surface: &Surface, area_costs: &[f32]) -> (Vec<Portal>, Vec<VisibilityNode>) {
    let edges = &surface.half_edges;
    let cost_of = |edge: u32| edges.get(edge as usize).map_or(f32::INFINITY, |edge| area_costs[edge.polygon as usize]);
    let mut portals = parallel::map_indices(edges.len(), MIN_PORTALS_PER_JOB, |index| {
        let HalfEdge { end, next, twin, polygon } = edges[index];
        let twin = if cost_of(twin) == cost_of(index as u32) { twin } else { NULL_INDEX };
        Portal { end, next, twin, polygon, node: NULL_INDEX }
    });
    let mut nodes = huge_pages::with_capacity(edges.len() / 3);
    add_vertex_nodes(
        surface,
        area_costs,
        0..area_costs.len() as u32,
        vec![false; edges.len()],
        &mut portals,
        &mut nodes,
    );
    (portals, nodes)
}

/// Appends the nodes at the vertices of `polygons`, except at the ends of the half-edges that are set in `is_visited`.
pub fn add_vertex_nodes(
    surface: &Surface,
    area_costs: &[f32],
    polygons: impl Iterator<Item = u32> + Clone,
    mut is_visited: Vec<bool>,
    portals: &mut [Portal],
    nodes: &mut Vec<VisibilityNode>,
) {
    let (edges, mut fan) = (&surface.half_edges, Vec::new());
    let cost_of = |edge: u32| edges.get(edge as usize).map_or(f32::INFINITY, |edge| area_costs[edge.polygon as usize]);
    // Fans that start at a wall are visited first, so that only the closed fans of interior vertices remain.
    for is_interior in [false, true] {
        for polygon in polygons.clone().filter(|&polygon| area_costs[polygon as usize].is_finite()) {
            for (first_edge, from, position) in surface.polygon_edges(polygon) {
                if is_visited[first_edge as usize]
                    || !(is_interior || cost_of(edges[first_edge as usize].twin).is_infinite())
                {
                    continue;
                }
                // The fan consists of the half-edges that end at this vertex, from one wall around to the other.
                let next_in_fan = |&edge: &u32| {
                    Some(edges[edges[edge as usize].next as usize].twin).filter(|&twin| cost_of(twin).is_finite())
                };
                fan.clear();
                fan.extend(
                    std::iter::successors(Some(first_edge), next_in_fan)
                        .take_while(|&edge| !std::mem::replace(&mut is_visited[edge as usize], true)),
                );
                let (vertex, last_edge) = (edges[first_edge as usize].end, edges[fan[fan.len() - 1] as usize].next);
                let walls = [from.as_vec2() - vertex, edges[last_edge as usize].end - vertex];
                let is_cost_boundary = fan.iter().any(|&edge| cost_of(edge) != cost_of(first_edge));
                if is_cost_boundary || (!is_interior && walls[0].as_dvec2().perp_dot(walls[1].as_dvec2()) > 0.0) {
                    fan.iter().for_each(|&edge| portals[edge as usize].node = nodes.len() as u32);
                    let walls = if is_cost_boundary { [Vec2::ZERO; 2] } else { walls };
                    nodes.push(VisibilityNode { position, walls, polygon, first_edge });
                }
            }
        }
    }
}
