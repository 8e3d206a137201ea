//! Node contraction (Geisberger, Sanders, Schultes and Delling, "Contraction Hierarchies: Faster and Simpler
//! Hierarchical Routing in Road Networks", 2008).
//!
//! Contracting a node removes it from the graph, and adds a shortcut between each pair of its neighbors that has no
//! witness: another path that is at least as cheap. The remaining graph keeps its path costs but gets denser, so
//! contraction stops early. The nodes that remain are the core.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use alberti_core::archive::Archive;

use super::graph::{CsrGraph, SearchGraph};

/// Contraction stops at this mean degree. Beyond it, the edges that a query scans grow faster than the core shrinks.
const MAX_MEAN_DEGREE: usize = 14;
/// A node with more edges stays in the core, because its witness searches take at least quadratic time in its degree.
const MAX_DEGREE: usize = 64;
/// The budget of scanned edges, which take a few seconds. Work is counted, not timed, so that every machine builds the
/// same hierarchy.
const MAX_WORK: u64 = 400_000_000;
/// The work of one witness search, not counting the edges that it scans.
const WORK_PER_SEARCH: u64 = 8;
/// The maximum total length of the paths that shortcuts skip, which take 32 MB.
const MAX_SKIPPED_NODES: usize = 8_000_000;
/// The priority of adding one edge for each that is removed, in levels of the hierarchy.
const EDGE_RATIO_WEIGHT: u64 = 4;
/// The fixed-point priority of one level of the hierarchy.
const PRIORITY_SCALE: u64 = 1024;
/// Exceeds the cost of any witness, which has at most three edges.
const WITNESS_COST_RANGE: u64 = 1 << 34;

/// The inner nodes of the path that a shortcut skips, as a range of [`Contraction::skipped_nodes`]. If the first bound
/// is the greater one, the range is read backward.
#[derive(Clone, Copy, Debug, Default, Archive)]
pub struct SkippedPath([u32; 2]);

impl SkippedPath {
    pub fn reversed(self) -> Self {
        Self([self.0[1], self.0[0]])
    }

    /// Appends the nodes of this path to `path`.
    #[inline]
    pub fn append_nodes(self, skipped_nodes: &[u32], path: &mut Vec<u32>) {
        let [start, end] = self.0.map(|bound| bound as usize);
        if start <= end {
            path.extend(&skipped_nodes[start..end]);
        } else {
            path.extend(skipped_nodes[end..start].iter().rev());
        }
    }

    fn count_nodes(self) -> usize {
        self.0[0].abs_diff(self.0[1]) as usize
    }
}

/// An edge of the input graph, or a shortcut.
#[derive(Clone, Copy)]
pub struct HierarchyEdge {
    pub node: u32,
    pub cost: u32,
    /// The path from the node whose list has this edge to `node`. It is empty for an edge of the input graph.
    pub skipped_path: SkippedPath,
}

/// Whether `graph` is sparse enough for contraction to start.
pub fn is_contractible(graph: &CsrGraph) -> bool {
    graph.edge_count() <= MAX_MEAN_DEGREE * graph.node_count()
}

/// A partially contracted graph.
pub struct Contraction {
    /// `edges[0]` has each node's out-edges. Unless the graph is symmetric, `edges[1]` has its in-edges. A contracted
    /// node keeps the edges that it had when it was removed.
    pub edges: Vec<Vec<Vec<HierarchyEdge>>>,
    pub is_core: Vec<bool>,
    /// The storage of every [`SkippedPath`].
    pub skipped_nodes: Vec<u32>,
    /// For each node: 1 + the highest level of its contracted neighbors, or 0 if it has none.
    levels: Vec<u32>,
    /// The number of directed edges between the remaining nodes.
    core_edge_count: usize,
    /// The shortcuts that the last call to `find_shortcuts` found, each as an in-edge and an out-edge of its node.
    shortcuts: Vec<[HierarchyEdge; 2]>,
    /// For each node: `witness_base` + its cost in the current witness search.
    witness_costs: Vec<u64>,
    /// Decreases by [`WITNESS_COST_RANGE`] for each search, so the results of earlier searches need no clearing.
    witness_base: u64,
    /// The number of edges that witness searches have scanned.
    work: u64,
}

impl Contraction {
    /// `graphs` holds a graph, followed by its transpose unless it is symmetric.
    pub fn new(graphs: &[&CsrGraph]) -> Self {
        let node_count = graphs[0].node_count();
        let mut contraction = Self {
            edges: vec![vec![Vec::new(); node_count]; graphs.len()],
            is_core: vec![true; node_count],
            skipped_nodes: Vec::new(),
            levels: vec![0; node_count],
            core_edge_count: 0,
            shortcuts: Vec::new(),
            witness_costs: vec![u64::MAX; node_count],
            witness_base: u64::MAX - WITNESS_COST_RANGE,
            work: 0,
        };
        for (from, edge) in graphs[0].edges().filter(|(from, edge)| *from != edge.node) {
            let skipped_path = SkippedPath::default();
            contraction.insert_edge(from, HierarchyEdge { node: edge.node, cost: edge.cost, skipped_path });
        }
        contraction.contract_nodes();
        contraction
    }

    /// Contracts nodes in order of priority, which is updated lazily.
    fn contract_nodes(&mut self) {
        let mut queue: BinaryHeap<_> = (0..self.is_core.len() as u32).map(|node| Reverse((0, node))).collect();
        while self.work < MAX_WORK
            && self.core_edge_count <= MAX_MEAN_DEGREE * queue.len()
            && let Some(Reverse((old_priority, node))) = queue.pop()
        {
            let has_high_degree = self.edges.iter().any(|edges| edges[node as usize].len() > MAX_DEGREE);
            if has_high_degree || self.find_shortcuts(node).is_none() || !self.can_store_shortcuts() {
                continue;
            }
            let priority = self.compute_priority(node);
            if priority > old_priority {
                queue.push(Reverse((priority, node)));
            } else {
                self.contract_node(node);
            }
        }
    }

    /// Whether the paths that `shortcuts` skip fit in [`MAX_SKIPPED_NODES`].
    fn can_store_shortcuts(&self) -> bool {
        let edges = self.shortcuts.iter().flatten();
        let inner_count: usize = edges.map(|edge| edge.skipped_path.count_nodes()).sum();
        self.skipped_nodes.len() + self.shortcuts.len() + inner_count <= MAX_SKIPPED_NODES
    }

    /// The node's level, which spreads contraction evenly over the graph, plus the weighted ratio of the edges that its
    /// contraction adds to those that it removes. `shortcuts` must be those of `node`.
    fn compute_priority(&self, node: u32) -> u64 {
        let removed_count: usize = self.edges.iter().map(|edges| edges[node as usize].len()).sum();
        PRIORITY_SCALE * u64::from(self.levels[node as usize])
            + EDGE_RATIO_WEIGHT * PRIORITY_SCALE * self.shortcuts.len() as u64 / removed_count.max(1) as u64
    }

    /// Sets `shortcuts` to those that contracting `node` requires. A witness search goes two edges forward from the
    /// source and one edge backward from the target, so it needs no priority queue. Returns `None` if the cost of a
    /// shortcut overflows `u32`.
    fn find_shortcuts(&mut self, node: u32) -> Option<()> {
        let Self { edges, shortcuts, witness_costs, witness_base, work, .. } = self;
        let (out_edges, in_edges, is_symmetric) = (&edges[0], &edges[edges.len() - 1], edges.len() == 1);
        shortcuts.clear();
        for (index, incoming) in in_edges[node as usize].iter().enumerate() {
            // In a symmetric graph, one shortcut serves both directions.
            let outgoing_edges = &out_edges[node as usize][if is_symmetric { index + 1 } else { 0 }..];
            if outgoing_edges.is_empty() {
                break;
            }
            *witness_base -= WITNESS_COST_RANGE;
            *work += WORK_PER_SEARCH;
            witness_costs[incoming.node as usize] = *witness_base;
            for first in out_edges[incoming.node as usize].iter().filter(|edge| edge.node != node) {
                let (first_cost, second_edges) =
                    (*witness_base + u64::from(first.cost), &out_edges[first.node as usize]);
                witness_costs[first.node as usize] = first_cost.min(witness_costs[first.node as usize]);
                for second in second_edges {
                    let cost = &mut witness_costs[second.node as usize];
                    *cost = (first_cost + u64::from(second.cost)).min(*cost);
                }
                *work += 1 + second_edges.len() as u64;
            }
            witness_costs[node as usize] = *witness_base + WITNESS_COST_RANGE;
            for outgoing in outgoing_edges {
                let cost = u64::from(incoming.cost) + u64::from(outgoing.cost);
                let (cost_limit, last_edges) = (*witness_base + cost, &in_edges[outgoing.node as usize]);
                if witness_costs[outgoing.node as usize] <= cost_limit {
                    continue;
                }
                *work += last_edges.len() as u64;
                let is_witness =
                    |last: &HierarchyEdge| witness_costs[last.node as usize] <= cost_limit - u64::from(last.cost);
                if !last_edges.iter().any(is_witness) {
                    u32::try_from(cost).ok()?;
                    shortcuts.push([*incoming, *outgoing]);
                }
            }
        }
        Some(())
    }

    /// Removes `node` from its neighbors' edge lists and inserts `shortcuts`, which must be those of `node`.
    fn contract_node(&mut self, node: u32) {
        self.is_core[node as usize] = false;
        for direction in 0..self.edges.len() {
            let (opposite, mut edges) =
                (self.edges.len() - 1 - direction, std::mem::take(&mut self.edges[direction][node as usize]));
            for edge in &edges {
                let neighbor = edge.node as usize;
                self.work += self.edges[opposite][neighbor].len() as u64;
                self.edges[opposite][neighbor].retain(|edge| edge.node != node);
                self.levels[neighbor] = self.levels[neighbor].max(self.levels[node as usize] + 1);
            }
            self.core_edge_count -= edges.len() * 2 / self.edges.len();
            edges.shrink_to_fit();
            self.edges[direction][node as usize] = edges;
        }
        let mut path = Vec::new();
        while let Some([incoming, outgoing]) = self.shortcuts.pop() {
            incoming.skipped_path.reversed().append_nodes(&self.skipped_nodes, &mut path);
            path.push(node);
            outgoing.skipped_path.append_nodes(&self.skipped_nodes, &mut path);
            let start = self.skipped_nodes.len() as u32;
            self.skipped_nodes.append(&mut path);
            let skipped_path = SkippedPath([start, self.skipped_nodes.len() as u32]);
            let shortcut = HierarchyEdge { node: outgoing.node, cost: incoming.cost + outgoing.cost, skipped_path };
            self.insert_edge(incoming.node, shortcut);
        }
    }

    /// Inserts an edge in the lists of both of its nodes, which are sorted by node. Of parallel edges, the cheapest is
    /// kept.
    fn insert_edge(&mut self, from: u32, edge: HierarchyEdge) {
        let last = self.edges.len() - 1;
        let reversed = HierarchyEdge { node: from, cost: edge.cost, skipped_path: edge.skipped_path.reversed() };
        for (direction, owner, edge) in [(0, from, edge), (last, edge.node, reversed)] {
            let edges = &mut self.edges[direction][owner as usize];
            match edges.binary_search_by_key(&edge.node, |edge| edge.node) {
                Ok(index) if edge.cost < edges[index].cost => edges[index] = edge,
                Ok(_) => {}
                Err(index) => {
                    edges.insert(index, edge);
                    self.core_edge_count += usize::from(direction == 0);
                }
            }
        }
    }
}
