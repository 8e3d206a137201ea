//! Hub labeling, or 2-hop cover (Cohen, Halperin, Kaplan and Zwick, "Reachability and Distance Queries via 2-Hop
//! Labels", 2002).
//!
//! Each node's label lists its costs to and from a few hubs, chosen so that any two nodes share a hub on a shortest
//! path between them. A query then needs no search: `cost(s, t) = min over shared hubs h of cost(s, h) + cost(h, t)`.

use alberti_core::archive::Archive;
use alberti_core::simd::prefetch_slice;

use super::graph::{CsrGraph, OutEdge, SearchGraph};
use super::hub_order::HubOrder;
use super::pruned_dijkstra::{Label, LabelEntry, MAX_WORK, PrunedDijkstra, TreeNode};
use crate::index::NULL_INDEX;

/// The maximum number of label entries. With their trees, they take about 85 MB during construction.
const MAX_ENTRIES: usize = 3_100_000;
/// Labeling is not attempted unless the budget allows this many entries per node.
const MIN_ENTRIES_PER_NODE: usize = 8;
/// This many first hubs create less than half of all entries, so a map that exceeds the budget is detected early.
const EARLY_HUB_COUNT: u32 = 32;
const MAX_EARLY_ENTRIES: usize = MAX_ENTRIES * 2 / 5;
/// Marks an element of an encoded tree as the offset of another chain instead of a node.
const JUMP_FLAG: u32 = 1 << 31;
/// The low bits of a hub table slot hold a tree offset. The cost is above them, so that the minimum of several slots
/// carries its offset along.
const OFFSET_BITS: u32 = 30;
const OFFSET_MASK: u32 = (1 << OFFSET_BITS) - 1;

#[derive(Clone, Debug, Archive)]
pub struct HubLabels {
    /// `labels[0]` has each node's costs from hubs. Unless the graph is symmetric, `labels[1]` has its costs to hubs.
    labels: Vec<Vec<Label>>,
    /// The hubs' shortest-path trees, decomposed into chains that lead toward the root, so that a path is mostly read
    /// sequentially. Each chain ends with `JUMP_FLAG | offset` of the next node, or with [`NULL_INDEX`] after the root.
    trees: Vec<u32>,
}

impl HubLabels {
    /// `graphs` holds a graph, followed by its transpose unless it is symmetric. Returns `None` if labeling exceeds
    /// [`MAX_ENTRIES`] or [`MAX_WORK`].
    pub fn new(graphs: &[&CsrGraph]) -> Option<Self> {
        let node_count = graphs[0].node_count();
        (MIN_ENTRIES_PER_NODE * node_count <= MAX_ENTRIES).then_some(())?;
        let (mut dijkstra, mut hub_order) = (PrunedDijkstra::new(graphs), HubOrder::new(node_count));
        let (mut trees, mut hub_count, mut entry_count) = (Vec::new(), 0, 0);
        while let Some(node) = hub_order.select_next_hub(&mut dijkstra) {
            entry_count += add_hub(&mut dijkstra, node, hub_count, &mut trees);
            hub_count += 1;
            let max_entries = if hub_count <= EARLY_HUB_COUNT { MAX_EARLY_ENTRIES } else { MAX_ENTRIES };
            (entry_count <= max_entries && dijkstra.work < MAX_WORK).then_some(())?;
        }
        trees.shrink_to_fit();
        Some(Self { labels: dijkstra.labels, trees })
    }

    /// Sets `path` to the cheapest path from any of `start_edges` to any of `goal_edges` and returns its cost, if that
    /// is below `cost_limit`. `hub_table` has a slot for each hub, and every slot is `u64::MAX` between calls.
    pub fn find_path(
        &self,
        [start_edges, goal_edges]: [&[OutEdge]; 2],
        cost_limit: u64,
        hub_table: &mut Vec<u64>,
        path: &mut Vec<u32>,
    ) -> Option<u64> {
        let (in_labels, out_labels) = (&self.labels[0], &self.labels[self.labels.len() - 1]);
        if hub_table.len() < in_labels.len() {
            hub_table.resize(in_labels.len(), u64::MAX);
        }
        start_edges.iter().for_each(|start| prefetch_slice(&out_labels[start.node as usize]));
        goal_edges.iter().for_each(|goal| prefetch_slice(&in_labels[goal.node as usize]));
        let pack_slot = |edge: &OutEdge, entry: &LabelEntry| {
            (u64::from(edge.cost) + u64::from(entry.cost)) << OFFSET_BITS | u64::from(entry.tree_offset)
        };
        for start in start_edges {
            for entry in &out_labels[start.node as usize] {
                let slot = &mut hub_table[entry.hub as usize];
                *slot = pack_slot(start, entry).min(*slot);
            }
        }
        // The lowest total cost so far, and the tree offsets of that path's first and last nodes.
        let mut best = (cost_limit.min(u64::MAX >> OFFSET_BITS), None);
        for goal in goal_edges {
            for entry in &in_labels[goal.node as usize] {
                let slot = hub_table[entry.hub as usize];
                let cost = (slot >> OFFSET_BITS) + u64::from(goal.cost) + u64::from(entry.cost);
                if cost < best.0 {
                    best = (cost, Some([slot as u32 & OFFSET_MASK, entry.tree_offset]));
                }
            }
        }
        start_edges
            .iter()
            .flat_map(|start| &out_labels[start.node as usize])
            .for_each(|entry| hub_table[entry.hub as usize] = u64::MAX);

        let [start_offset, goal_offset] = best.1?;
        path.clear();
        self.append_path_to_root(start_offset, path);
        path.pop();
        let hub_index = path.len();
        self.append_path_to_root(goal_offset, path);
        path[hub_index..].reverse();
        Some(best.0)
    }

    /// Appends the nodes from `tree_offset` up to and including the root of its tree.
    fn append_path_to_root(&self, mut tree_offset: u32, path: &mut Vec<u32>) {
        while tree_offset != NULL_INDEX {
            let chain = &self.trees[(tree_offset & !JUMP_FLAG) as usize..];
            let chain_len = chain.iter().take_while(|&&node| node < JUMP_FLAG).count();
            path.extend_from_slice(&chain[..chain_len]);
            tree_offset = chain[chain_len];
        }
    }
}

/// Makes `node` the hub of rank `hub`, and returns the number of label entries added.
fn add_hub(dijkstra: &mut PrunedDijkstra, node: u32, hub: u32, trees: &mut Vec<u32>) -> usize {
    let mut entry_count = 0;
    for direction in 0..dijkstra.labels.len() {
        dijkstra.build_tree(node, direction);
        for (tree_node, tree_offset) in dijkstra.tree.iter().zip(encode_tree(&dijkstra.tree, trees)) {
            let label = &mut dijkstra.labels[direction][tree_node.node as usize];
            // Doubling the capacity would waste too much of the memory budget.
            if label.len() == label.capacity() {
                label.reserve_exact(4 + label.len() / 8);
            }
            label.push(LabelEntry { hub, cost: tree_node.cost, tree_offset });
        }
        entry_count += dijkstra.tree.len();
    }
    entry_count
}

/// Appends `tree` to `trees` by heavy path decomposition: each chain continues through the child with the largest
/// subtree. Returns the offset of each tree node.
fn encode_tree(tree: &[TreeNode], trees: &mut Vec<u32>) -> Vec<u32> {
    let (mut heavy_children, mut chain_lens) = (vec![NULL_INDEX; tree.len()], vec![1; tree.len()]);
    for (index, tree_node) in tree.iter().enumerate().skip(1).rev() {
        let parent = tree_node.parent as usize;
        if tree.get(heavy_children[parent] as usize).is_none_or(|heavy| heavy.subtree_size < tree_node.subtree_size) {
            (heavy_children[parent], chain_lens[parent]) = (index as u32, chain_lens[index] + 1);
        }
    }
    let mut offsets = Vec::with_capacity(tree.len());
    for (index, tree_node) in tree.iter().enumerate() {
        let parent_offset = offsets.get(tree_node.parent as usize).copied();
        let offset = parent_offset.filter(|_| heavy_children[tree_node.parent as usize] == index as u32).map_or_else(
            || {
                let terminator = parent_offset.map_or(NULL_INDEX, |parent_offset: u32| parent_offset | JUMP_FLAG);
                trees.resize(trees.len() + chain_lens[index] + 1, terminator);
                trees.len() as u32 - 2
            },
            |parent_offset| parent_offset - 1,
        );
        trees[offset as usize] = tree_node.node;
        offsets.push(offset);
    }
    offsets
}
