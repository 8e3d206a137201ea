//! Queries on a contraction hierarchy with an uncontracted core, guided by landmarks (after Core-ALT in Bauer, Delling,
//! Sanders, Schieferdecker, Schultes and Wagner, "Combining Hierarchical and Goal-Directed Speed-Up Techniques for
//! Dijkstra's Algorithm", 2010).
//!
//! Between any two nodes there is a shortest path that ascends in order of contraction, crosses the core, and descends.
//! A backward Dijkstra search from the goal finds every descent. A* from the start then ascends and crosses the core.

use alberti_core::archive::Archive;

use super::astar::{AStarState, NEVER_SETTLE, VisitAction};
use super::contraction::{Contraction, HierarchyEdge, SkippedPath};
use super::graph::{CsrGraph, OutEdge};
use super::landmarks::{FULL_GROUP_COUNT, Landmarks};
use super::query::Search;

/// Nodes are renumbered with the core first, so that the data that most queries read is contiguous.
#[derive(Clone, Debug, Archive)]
pub struct Hierarchy {
    /// `graphs[0]` has each node's out-edges to core nodes and to nodes that were contracted later. Unless the graph is
    /// symmetric, `graphs[1]` has its in-edges from them.
    graphs: Vec<CsrGraph>,
    /// For each of `graphs`, the [`HierarchyEdge::skipped_path`] of each edge.
    skipped_paths: Vec<Vec<SkippedPath>>,
    /// The storage of `skipped_paths`, with the node indices of the map.
    skipped_nodes: Vec<u32>,
    landmarks: Landmarks<FULL_GROUP_COUNT>,
    core_node_count: u32,
    /// For each node of the map, its index in the hierarchy.
    node_from_map_node: Vec<u32>,
    /// The inverse of `node_from_map_node`.
    map_node_from_node: Vec<u32>,
}

/// The buffers that hierarchy queries reuse. They hold the node indices of the hierarchy.
#[derive(Default)]
pub struct HierarchyScratch {
    /// The edges that connect the start or the goal.
    endpoint_edges: Vec<OutEdge>,
    /// The state of the search from the goal.
    backward_astar: AStarState,
    /// The path from the start to the goal, before its shortcuts are unpacked.
    packed_path: Vec<u32>,
}

impl Hierarchy {
    /// `graphs` holds a graph with at least one node, followed by its transpose unless it is symmetric.
    pub fn new(graphs: &[&CsrGraph]) -> Self {
        let Contraction { edges, is_core, mut skipped_nodes, .. } = Contraction::new(graphs);
        skipped_nodes.shrink_to_fit();
        let mut map_node_from_node = Vec::from_iter(0..is_core.len() as u32);
        map_node_from_node.sort_by_key(|&map_node| !is_core[map_node as usize]);
        let mut node_from_map_node = vec![0; is_core.len()];
        (0..).zip(&map_node_from_node).for_each(|(node, &map_node)| node_from_map_node[map_node as usize] = node);
        let renumber_edges = |mut edge_lists: Vec<Vec<HierarchyEdge>>| {
            let mut skipped_paths = Vec::new();
            let graph = CsrGraph::from_sorted_lists(map_node_from_node.iter().map(|&map_node| {
                let mut edges = std::mem::take(&mut edge_lists[map_node as usize]);
                edges.iter_mut().for_each(|edge| edge.node = node_from_map_node[edge.node as usize]);
                edges.sort_unstable_by_key(|edge| edge.node);
                skipped_paths.extend(edges.iter().map(|edge| edge.skipped_path));
                edges.into_iter().map(|edge| OutEdge { node: edge.node, cost: edge.cost })
            }));
            (graph, skipped_paths)
        };
        let (upward_graphs, skipped_paths) = edges.into_iter().map(renumber_edges).unzip();
        let mut landmarks = Landmarks::new(graphs);
        landmarks.reorder_nodes(&map_node_from_node);
        let core_node_count = is_core.iter().filter(|&&is_core| is_core).count() as u32;
        Self {
            graphs: upward_graphs,
            skipped_paths,
            skipped_nodes,
            landmarks,
            core_node_count,
            node_from_map_node,
            map_node_from_node,
        }
    }

    /// Sets `search.path` to the cheapest path from `search.start_edges` to `search.goal_edges` and returns its cost,
    /// if that is below `cost_limit`. `heuristic` is a lower bound on the cost from a node of the map to the goal.
    #[inline]
    pub fn find_path(&self, heuristic: impl Fn(u32) -> u64, cost_limit: u64, search: &mut Search) -> Option<u64> {
        let Search { start_edges, goal_edges, path, scratch, astar, hierarchy_scratch, .. } = search;
        let HierarchyScratch { endpoint_edges, backward_astar, packed_path } = hierarchy_scratch;
        self.renumber_endpoint_edges(goal_edges, endpoint_edges);
        let landmark_heuristic = self.landmarks.make_heuristic(endpoint_edges);
        backward_astar.run_astar(
            (&self.graphs[self.graphs.len() - 1], scratch),
            endpoint_edges,
            |node| if node < self.core_node_count { NEVER_SETTLE } else { 0 },
            |_| VisitAction::Expand,
        );

        self.renumber_endpoint_edges(start_edges, endpoint_edges);
        // The lowest total cost so far, and the node at which the two searches meet on that path.
        let mut best = (cost_limit, None);
        astar.run_astar(
            (&self.landmarks.with_prefetch(&self.graphs[0]), scratch),
            endpoint_edges,
            |node| landmark_heuristic(node).max(heuristic(self.map_node_from_node[node as usize])),
            |settled| {
                if let Some(cost) = backward_astar.get_cost(settled.node).map(|remaining| settled.cost + remaining)
                    && cost < best.0
                {
                    best = (cost, Some(settled.node));
                }
                if settled.estimate >= best.0 { VisitAction::Stop } else { VisitAction::Expand }
            },
        );

        let meeting_node = best.1?;
        astar.reconstruct_path(meeting_node, packed_path);
        backward_astar.reconstruct_path(meeting_node, path);
        packed_path.extend(path.iter().rev().skip(1));
        self.unpack_path(packed_path, path);
        Some(best.0)
    }

    /// Sets `edges` to `map_edges`, with the node indices of the hierarchy.
    fn renumber_endpoint_edges(&self, map_edges: &[OutEdge], edges: &mut Vec<OutEdge>) {
        edges.clear();
        edges.extend(
            map_edges.iter().map(|&edge| OutEdge { node: self.node_from_map_node[edge.node as usize], ..edge }),
        );
    }

    /// Sets `path` to the map's nodes along `packed_path`, including those that its shortcuts skip.
    fn unpack_path(&self, packed_path: &[u32], path: &mut Vec<u32>) {
        path.clear();
        path.push(self.map_node_from_node[packed_path[0] as usize]);
        for &[from, to] in packed_path.array_windows() {
            self.find_skipped_path(from, to).append_nodes(&self.skipped_nodes, path);
            path.push(self.map_node_from_node[to as usize]);
        }
    }

    /// The path that the edge from `from` to `to` skips. The edge is stored with the node that was contracted first.
    fn find_skipped_path(&self, from: u32, to: u32) -> SkippedPath {
        let find_in_graph = |direction: usize, owner, other| {
            Some(self.skipped_paths[direction][self.graphs[direction].find_edge_index(owner, other)?])
        };
        find_in_graph(0, from, to)
            .or_else(|| find_in_graph(self.graphs.len() - 1, to, from).map(SkippedPath::reversed))
            .expect("consecutive nodes of a path share an edge")
    }
}
