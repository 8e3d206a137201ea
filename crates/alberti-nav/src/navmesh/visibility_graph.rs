//! The edges of a navmesh's visibility graph (Lozano-Pérez and Wesley, "An Algorithm for Planning Collision-Free Paths
//! Among Polyhedral Obstacles", 1979), computed on demand.
//!
//! The graph is reduced: an edge must be tangent at both ends. On a uniform navmesh, a search also follows only the
//! edges that keep its path taut.

use alberti_core::math::{DVec2, Vec2};

use super::geometry::CROSS_EPSILON;
use super::ground::Ground;
use super::nodes::VisibilityNode;
use crate::index::NULL_INDEX;
use crate::search::{Accelerator, CsrGraph, EdgeScratch, OutEdge, Prepare, SearchGraph};

/// The angle in radians by which turn limits are widened, because a link endpoint may not be representable in `f32`.
const TURN_LIMIT_MARGIN: f64 = 1e-6;

impl Ground {
    /// Preprocesses the navmesh to speed up later queries.
    pub fn prepare(&mut self, prepare: Prepare) {
        let graph = Accelerator::materialize_graph(self, prepare);
        self.turn_limits = graph.as_ref().map_or_default(|graph| self.compute_turn_limits(graph));
        self.accelerator = graph
            .map_or(Accelerator::None, |graph| Accelerator::from_graph(graph, self.link_costs.is_empty(), prepare));
    }

    fn compute_turn_limits(&self, graph: &CsrGraph) -> Vec<[Vec2; 2]> {
        let compute_limits = |(index, node): (u32, &VisibilityNode)| {
            let directions =
                || graph.edges_from(index).iter().map(|edge| self.nodes[edge.node as usize].position - node.position);
            let [first, second] = node.walls.map(|wall| wall.as_dvec2());
            [(1.0, first, -second), (-1.0, second, -first)].map(|(side, wall, initial)| {
                let is_sharper = |best: DVec2, direction: DVec2| {
                    side * best.perp_dot(direction) > 0.0 && side * direction.perp_dot(wall) >= -CROSS_EPSILON
                };
                let sharpest = directions()
                    .fold(initial, |best, direction| if is_sharper(best, direction) { direction } else { best });
                (sharpest + sharpest.perp() * (side * TURN_LIMIT_MARGIN)).as_vec2()
            })
        };
        (0..).zip(&self.nodes).map(compute_limits).collect()
    }

    /// Whether a path that arrives at `node` along the tangent `direction` can continue taut to another node. At most
    /// corners of a jagged wall, it can only turn into the concavity behind the corner.
    #[inline]
    pub(super) fn has_taut_successor(&self, node: u32, direction: DVec2) -> bool {
        self.turn_limits.get(node as usize).is_none_or(|limits| {
            let [first, second] = self.nodes[node as usize].walls.map(|wall| direction.perp_dot(wall.as_dvec2()));
            (first + second >= -CROSS_EPSILON && direction.perp_dot(limits[0].as_dvec2()) >= -CROSS_EPSILON)
                || (first + second <= CROSS_EPSILON && direction.perp_dot(limits[1].as_dvec2()) <= CROSS_EPSILON)
        })
    }
}

impl SearchGraph for Ground {
    fn node_count(&self) -> usize {
        self.nodes.len()
    }

    fn out_edges<'a>(&'a self, index: u32, scratch: &'a mut EdgeScratch) -> &'a [OutEdge] {
        self.successors(NULL_INDEX, index, scratch)
    }

    fn successors<'a>(&'a self, parent: u32, index: u32, scratch: &'a mut EdgeScratch) -> &'a [OutEdge] {
        let (node, mut edges) = (&self.nodes[index as usize], std::mem::take(&mut scratch.edges));
        edges.clear();
        let parent = self.nodes.get(parent as usize).filter(|_| self.is_uniform());
        let incoming = parent.map(|parent| node.position - parent.position);
        let direction_filter =
            |direction| node.is_tangent(direction) && incoming.is_none_or(|incoming| node.is_taut(incoming, direction));
        self.visit_nodes_visible_from_node(node, direction_filter, scratch, |other, offset, area_cost| {
            if other != index {
                edges.push(OutEdge { node: other, cost: self.quantize_cost(offset.length(), area_cost) });
            }
        });
        edges.extend(
            self.link_cost_from(index).map(|cost| OutEdge { node: index + 1, cost: self.quantize_cost(cost, 1.0) }),
        );
        scratch.edges = edges;
        &scratch.edges
    }
}
