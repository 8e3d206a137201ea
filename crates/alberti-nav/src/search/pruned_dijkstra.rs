//! The pruned Dijkstra search that builds hub labels (Akiba, Iwata and Yoshida, "Fast Exact Shortest-Path Distance
//! Queries on Large Networks by Pruned Landmark Labeling", 2013).
//!
//! A search from a root prunes every node whose distance from the root is already given by the existing labels.

use alberti_core::archive::Archive;

use super::astar::{AStarState, VisitAction};
use super::graph::{CsrGraph, EdgeScratch, OutEdge, SearchGraph};
use crate::index::NULL_INDEX;

/// The work budget for labeling, in units of about a nanosecond. Work is counted, not timed, so that every machine
/// makes the same choice.
pub const MAX_WORK: u64 = 4_000_000_000;
/// The work of settling one node, not counting the scan of its label.
const WORK_PER_NODE: u64 = 100;
/// The work of relaxing one edge.
const WORK_PER_EDGE: u64 = 6;
/// Every cost in a label is below this, so that adding one to it, or to another, fits in a `u32`.
const INFINITE_COST: u32 = 1 << 31;

/// The distance between a node and one of its hubs.
#[derive(Clone, Copy, Debug, Archive)]
pub struct LabelEntry {
    /// The hub's rank: 0 is the most important.
    pub hub: u32,
    pub cost: u32,
    /// The offset of the node in the hub's encoded shortest-path tree.
    pub tree_offset: u32,
}

/// A node's entries, in order of hub rank.
pub type Label = Vec<LabelEntry>;

/// A node of a pruned shortest-path tree.
#[derive(Clone, Copy)]
pub struct TreeNode {
    pub node: u32,
    /// The index of its parent in the tree, which is lower than its own; [`NULL_INDEX`] for the root.
    pub parent: u32,
    /// The cost from the root.
    pub cost: u32,
    /// The number of nodes in its subtree, including itself.
    pub subtree_size: u32,
}

/// The labels built so far, and the buffers of the searches that they prune.
pub struct PrunedDijkstra<'a> {
    /// The graph, followed by its transpose unless it is symmetric.
    graphs: &'a [&'a CsrGraph],
    /// For each of `graphs`, the label of each node.
    pub labels: Vec<Vec<Label>>,
    astar: AStarState,
    /// For each hub, its cost from the current root, or [`INFINITE_COST`].
    root_costs: Vec<u32>,
    /// For each node, its index in `tree`.
    tree_indices: Vec<u32>,
    /// The result of the last search, in the order that its nodes were settled.
    pub tree: Vec<TreeNode>,
    /// The total work of all searches, in the units of [`MAX_WORK`].
    pub work: u64,
}

impl<'a> PrunedDijkstra<'a> {
    pub fn new(graphs: &'a [&'a CsrGraph]) -> Self {
        let node_count = graphs[0].node_count();
        Self {
            graphs,
            labels: vec![vec![Vec::new(); node_count]; graphs.len()],
            astar: AStarState::default(),
            root_costs: vec![INFINITE_COST; node_count],
            tree_indices: vec![0; node_count],
            tree: Vec::new(),
            work: 0,
        }
    }

    /// Sets `tree` to the shortest paths from `root` that no hub covers yet. The search runs forward if `pass_index` is
    /// even, and backward if it is odd.
    pub fn build_tree(&mut self, root: u32, pass_index: usize) {
        let Self { graphs, labels, astar, root_costs, tree_indices, tree, work } = self;
        let direction = pass_index % graphs.len();
        let (graph, node_labels) = (graphs[direction], &labels[direction]);
        let root_label = &labels[labels.len() - 1 - direction][root as usize];
        root_label.iter().for_each(|entry| root_costs[entry.hub as usize] = entry.cost);
        tree.clear();
        astar.run_astar(
            (graph, &mut EdgeScratch::default()),
            &[OutEdge { node: root, cost: 0 }],
            |_| 0,
            |settled| {
                // The cost does not fit in a label. Exhausting the budget abandons the labeling.
                if settled.cost >= INFINITE_COST.into() {
                    *work = MAX_WORK;
                    return VisitAction::Stop;
                }
                let (label, cost) = (&node_labels[settled.node as usize], settled.cost as u32);
                *work += WORK_PER_NODE + label.len() as u64;
                // The most recent hubs are the nearest, and so the most likely to cover the path.
                if label.iter().rev().any(|entry| root_costs[entry.hub as usize] + entry.cost <= cost) {
                    return VisitAction::Prune;
                }
                *work += WORK_PER_EDGE * graph.edges_from(settled.node).len() as u64;
                tree_indices[settled.node as usize] = tree.len() as u32;
                let parent = tree_indices.get(settled.parent as usize).copied().unwrap_or(NULL_INDEX);
                tree.push(TreeNode { node: settled.node, parent, cost, subtree_size: 1 });
                VisitAction::Expand
            },
        );
        root_label.iter().for_each(|entry| root_costs[entry.hub as usize] = INFINITE_COST);
        for index in (1..tree.len()).rev() {
            let TreeNode { parent, subtree_size, .. } = tree[index];
            tree[parent as usize].subtree_size += subtree_size;
        }
    }
}
