//! The order in which nodes become hubs (after Delling, Goldberg, Pajor and Werneck, "Robust Distance Queries on
//! Massive Networks", 2014).
//!
//! The next hub is the node that lies on the most shortest paths that no hub covers yet, estimated from a sample of
//! shortest-path trees.

use std::collections::BinaryHeap;

use alberti_core::rng::Rng;

use super::pruned_dijkstra::PrunedDijkstra;
use crate::index::NULL_INDEX;

/// The work budget of one sample per node of the graph, in the units of [`PrunedDijkstra::work`].
const SAMPLE_WORK_PER_NODE: u64 = 1200;
const MIN_SAMPLE_TREES: usize = 8;
/// Paths are counted separately in this many groups of trees. A node's highest count is discounted as an outlier,
/// because the node may merely be near a root.
const GROUP_COUNT: usize = 8;
/// 2³² divided by the golden ratio, for Fibonacci hashing.
const HASH_MULTIPLIER: u32 = 0x9e37_79b9;

/// A node of a sampled tree. Trees are stored in preorder, so its subtree directly follows it.
#[derive(Clone, Copy, Default)]
struct SampleNode {
    node: u32,
    /// The index of its parent in `sample_nodes`.
    parent: u32,
    /// The number of uncovered paths from the root that pass through it.
    path_count: u32,
    /// The index just past its subtree.
    subtree_end: u32,
    /// The index of the same graph node in an earlier tree, or [`NULL_INDEX`].
    previous_occurrence: u32,
    group: u32,
}

pub struct HubOrder {
    /// The nodes that were not hubs when the sample was taken.
    candidates: Vec<u32>,
    is_hub: Vec<bool>,
    sample_nodes: Vec<SampleNode>,
    /// For each graph node, its last index in `sample_nodes`.
    last_occurrences: Vec<u32>,
    /// For each graph node, the number of uncovered paths through it in each group.
    path_counts: Vec<[u32; GROUP_COUNT]>,
    /// `(priority, node)` pairs. Priorities only decrease, and are updated lazily.
    queue: BinaryHeap<(u64, u32)>,
    /// The number of hubs to select before taking a new sample.
    selections_remaining: usize,
    rng: Rng,
}

impl HubOrder {
    pub fn new(node_count: usize) -> Self {
        Self {
            candidates: (0..node_count as u32).collect(),
            is_hub: vec![false; node_count],
            sample_nodes: Vec::new(),
            last_occurrences: vec![NULL_INDEX; node_count],
            path_counts: vec![[0; GROUP_COUNT]; node_count],
            queue: BinaryHeap::new(),
            selections_remaining: 0,
            rng: Rng::new(1),
        }
    }

    /// Returns `None` once every node is a hub.
    pub fn select_next_hub(&mut self, dijkstra: &mut PrunedDijkstra) -> Option<u32> {
        if self.selections_remaining == 0 {
            self.sample_trees(dijkstra);
        }
        loop {
            let (priority, node) = self.queue.pop()?;
            if priority == self.compute_priority(node) {
                self.cover_paths(node);
                self.selections_remaining -= 1;
                return Some(node);
            }
            self.queue.push((self.compute_priority(node), node));
        }
    }

    /// The node's total path count, in which its highest group has weight 1/16, above a 16-bit hash.
    fn compute_priority(&self, node: u32) -> u64 {
        let counts = &self.path_counts[node as usize];
        let (total, max_count) =
            (counts.iter().map(|&count| u64::from(count)).sum::<u64>(), counts.iter().max().copied().unwrap_or(0));
        // The hash breaks ties. In index order, labels along a chain of nodes would grow as long as the chain.
        (16 * total - 15 * u64::from(max_count)) << 16 | u64::from(node.wrapping_mul(HASH_MULTIPLIER) >> 16)
    }

    /// Replaces the sample with pruned trees from random roots.
    fn sample_trees(&mut self, dijkstra: &mut PrunedDijkstra) {
        self.candidates.retain(|&node| !self.is_hub[node as usize]);
        self.sample_nodes.clear();
        self.last_occurrences.fill(NULL_INDEX);
        self.path_counts.fill([0; GROUP_COUNT]);
        // For each node of the current tree: its index in `sample_nodes`, and the index of its next child.
        let (node_count, mut preorder_indices) = (self.is_hub.len(), Vec::new());
        let work_limit = dijkstra.work + SAMPLE_WORK_PER_NODE * node_count as u64;
        for tree_index in 0..self.candidates.len() {
            if tree_index >= MIN_SAMPLE_TREES && dijkstra.work > work_limit {
                break;
            }
            // One step of a Fisher-Yates shuffle.
            let swap_index = tree_index + self.rng.next_index(self.candidates.len() - tree_index);
            self.candidates.swap(tree_index, swap_index);
            dijkstra.build_tree(self.candidates[tree_index], tree_index);
            preorder_indices.clear();
            let (root_index, group) = (self.sample_nodes.len() as u32, (tree_index % GROUP_COUNT) as u32);
            self.sample_nodes.resize(self.sample_nodes.len() + dijkstra.tree.len(), SampleNode::default());
            for tree_node in &dijkstra.tree {
                let (node, size) = (tree_node.node, tree_node.subtree_size);
                let (parent, index) = preorder_indices.get_mut(tree_node.parent as usize).map_or(
                    (NULL_INDEX, root_index),
                    |(parent, next_child): &mut (u32, u32)| {
                        (*parent, std::mem::replace(next_child, *next_child + size))
                    },
                );
                let previous_occurrence = std::mem::replace(&mut self.last_occurrences[node as usize], index);
                self.sample_nodes[index as usize] = SampleNode {
                    node,
                    parent,
                    path_count: size,
                    subtree_end: index + size,
                    previous_occurrence,
                    group,
                };
                self.path_counts[node as usize][group as usize] += size;
                preorder_indices.push((index, index + 1));
            }
        }
        self.queue = self.candidates.iter().map(|&node| (self.compute_priority(node), node)).collect();
        // The hub count grows geometrically between samples, so the number of samples is logarithmic.
        self.selections_remaining = 4 + (node_count - self.candidates.len()) * 3 / 4;
    }

    /// Marks `node` as a hub, and subtracts the sampled paths through it from every count.
    fn cover_paths(&mut self, node: u32) {
        self.is_hub[node as usize] = true;
        let mut index = self.last_occurrences[node as usize];
        while let Some(&SampleNode { mut parent, path_count, subtree_end, previous_occurrence, .. }) =
            self.sample_nodes.get(index as usize)
        {
            let mut subtract_paths = |sample: &mut SampleNode, count: u32| {
                sample.path_count -= count;
                self.path_counts[sample.node as usize][sample.group as usize] -= count;
            };
            if path_count > 0 {
                self.sample_nodes[index as usize..subtree_end as usize]
                    .iter_mut()
                    .for_each(|descendant| subtract_paths(descendant, descendant.path_count));
                while let Some(ancestor) = self.sample_nodes.get_mut(parent as usize) {
                    subtract_paths(ancestor, path_count);
                    parent = ancestor.parent;
                }
            }
            index = previous_occurrence;
        }
    }
}
