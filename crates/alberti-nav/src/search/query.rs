//! The per-thread state of path queries, and the multi-source, multi-target A* query.

use super::astar::{AStarState, VisitAction};
use super::graph::{EdgeScratch, OutEdge, SearchGraph};
use super::hierarchy::HierarchyScratch;
use super::trace::TraceRecorder;

/// Scratch buffers that path queries reuse, on any map. Keep one for each thread.
#[doc(alias = "QueryScratch", alias = "NavMeshQuery")]
#[derive(Default)]
pub struct Search {
    /// The nodes that the start connects to directly, with the costs of those connections.
    pub(crate) start_edges: Vec<OutEdge>,
    /// The nodes that connect directly to the goal, with the costs of those connections.
    pub(crate) goal_edges: Vec<OutEdge>,
    /// The nodes of the last path found.
    pub(crate) path: Vec<u32>,
    pub(crate) scratch: EdgeScratch,
    /// For each node: 1 + the cost of its start edge while a navmesh query connects its endpoints, and otherwise zero.
    pub(crate) start_costs: Vec<u32>,
    pub(super) astar: AStarState,
    pub(super) hierarchy_scratch: HierarchyScratch,
    /// A bit set of the nodes in `goal_edges`. It is all zeros between queries.
    goal_bits: Vec<u64>,
    /// The scratch table of hub label queries.
    pub(super) hub_table: Vec<u64>,
    /// Present only during a traced query.
    pub(crate) recorder: Option<Box<TraceRecorder>>,
}

impl Search {
    /// Sets `path` to the cheapest path from `start_edges` to `goal_edges` and returns its cost, if that is below
    /// `cost_limit`.
    #[inline]
    pub(super) fn find_path_astar(
        &mut self,
        graph: &impl SearchGraph,
        heuristic: impl Fn(u32) -> u64,
        cost_limit: u64,
    ) -> Option<u64> {
        let Self { start_edges, goal_edges, path, scratch, astar, goal_bits, .. } = self;
        goal_edges.sort_unstable();
        goal_bits.resize(goal_bits.len().max(graph.node_count().div_ceil(64)), 0);
        goal_edges.iter().for_each(|edge| goal_bits[edge.node as usize / 64] |= 1 << (edge.node % 64));
        // The lowest total cost so far, and the last node of that path.
        let mut best = (cost_limit, None);
        astar.run_astar((graph, scratch), start_edges, heuristic, |settled| {
            if goal_bits[settled.node as usize / 64] >> (settled.node % 64) & 1 != 0 {
                let goal_edge = goal_edges[goal_edges.partition_point(|edge| edge.node < settled.node)];
                let cost = settled.cost + u64::from(goal_edge.cost);
                best = if cost < best.0 { (cost, Some(settled.node)) } else { best };
            }
            if settled.estimate >= best.0 { VisitAction::Stop } else { VisitAction::Expand }
        });
        goal_edges.iter().for_each(|edge| goal_bits[edge.node as usize / 64] = 0);
        astar.reconstruct_path(best.1?, path);
        Some(best.0)
    }
}
