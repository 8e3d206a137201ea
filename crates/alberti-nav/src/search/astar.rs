//! A* (Hart, Nilsson and Raphael, "A Formal Basis for the Heuristic Determination of Minimum Cost Paths", 1968).
//!
//! Nodes are settled in order of `f = g + h`, where `g` is the cost from the start and `h` is the heuristic. With
//! `h = 0` this is Dijkstra's algorithm, which all preprocessing uses.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::{EdgeScratch, OutEdge, SearchGraph};
use crate::index::NULL_INDEX;

/// A heuristic value that keeps a node out of the open list. The node's cost and parent are still recorded.
pub const NEVER_SETTLE: u64 = u64::MAX;

/// What the search does after visiting a settled node.
pub enum VisitAction {
    /// Relax the node's out-edges.
    Expand,
    /// Continue without relaxing them.
    Prune,
    Stop,
}

/// A node that has been popped from the open list.
#[derive(Clone, Copy)]
pub struct SettledNode {
    pub node: u32,
    /// The previous node on its path, or [`NULL_INDEX`] for a start node.
    pub parent: u32,
    /// `g`: the cost from the start.
    pub cost: u64,
    /// `f`: a lower bound on the cost of any path through this node or through any node settled later.
    pub estimate: u64,
}

/// The open list and the per-node records, reused between searches.
#[derive(Default)]
pub struct AStarState {
    /// For each node: `[g, generation << 32 | parent]`. A record of an older generation counts as unvisited, and zeroed
    /// memory needs no initialization, so a short search of a large map touches little memory.
    records: Vec<[u64; 2]>,
    generation: u32,
    /// Keys are `f << 64 | h << 32 | node`, so ties in `f` favor the node nearest to the goal.
    open_list: BinaryHeap<Reverse<u128>>,
}

impl AStarState {
    /// Calls `visit` on nodes in order of their cost plus `heuristic`, which must be admissible: it never overestimates
    /// the remaining cost.
    #[inline]
    pub fn run_astar(
        &mut self,
        (graph, scratch): (&impl SearchGraph, &mut EdgeScratch),
        start_edges: &[OutEdge],
        heuristic: impl Fn(u32) -> u64,
        mut visit: impl FnMut(SettledNode) -> VisitAction,
    ) {
        if self.records.len() < graph.node_count() || self.generation == u32::MAX {
            (self.records, self.generation) = (vec![[0; 2]; graph.node_count()], 0);
        }
        self.generation += 1;
        self.open_list.clear();
        start_edges.iter().for_each(|edge| self.relax(edge.node, edge.cost.into(), NULL_INDEX, &heuristic));
        while let Some(Reverse(key)) = self.open_list.pop() {
            let (node, estimate) = (key as u32, (key >> 64) as u64);
            let [cost, parent] = self.records[node as usize];
            // Lazy deletion: the key is stale if a cheaper path to the node has been found since it was pushed.
            if cost != estimate - u64::from((key >> 32) as u32) {
                continue;
            }
            match visit(SettledNode { node, parent: parent as u32, cost, estimate }) {
                VisitAction::Expand => graph
                    .successors(parent as u32, node, scratch)
                    .iter()
                    .for_each(|edge| self.relax(edge.node, cost + u64::from(edge.cost), node, &heuristic)),
                VisitAction::Prune => {}
                VisitAction::Stop => break,
            }
        }
    }

    #[inline]
    fn relax(&mut self, node: u32, cost: u64, parent: u32, heuristic: impl Fn(u32) -> u64) {
        let record = &mut self.records[node as usize];
        if (record[1] >> 32) as u32 != self.generation || cost < record[0] {
            *record = [cost, u64::from(self.generation) << 32 | u64::from(parent)];
            let remaining = match heuristic(node) {
                NEVER_SETTLE => return,
                remaining => remaining.min(u32::MAX.into()),
            };
            let key = u128::from(cost + remaining) << 64 | u128::from(remaining << 32 | u64::from(node));
            self.open_list.push(Reverse(key));
        }
    }

    /// The lowest cost from the start to `node` that the last search found, or `None` if it did not reach `node`.
    #[inline]
    pub fn get_cost(&self, node: u32) -> Option<u64> {
        let [cost, tag] = self.records[node as usize];
        ((tag >> 32) as u32 == self.generation).then_some(cost)
    }

    /// Sets `path` to the nodes from a start node to `node`, which the last search must have reached.
    pub fn reconstruct_path(&self, mut node: u32, path: &mut Vec<u32>) {
        path.clear();
        while node != NULL_INDEX {
            path.push(node);
            node = self.records[node as usize][1] as u32;
        }
        path.reverse();
    }
}
