//! The ALT heuristic: A*, landmarks and the triangle inequality (Goldberg and Harrelson, "Computing the Shortest Path:
//! A* Search Meets Graph Theory", 2005).
//!
//! For any landmark `L`, `cost(v, t) ≥ cost(L, t) − cost(L, v)` and `cost(v, t) ≥ cost(v, L) − cost(t, L)`. Landmarks
//! come in groups, with one per SIMD lane.
//!
//! In a single group, each landmark is the node farthest from the previous ones. With more landmarks that rule fills
//! the interior of the graph, where bounds are weak. Each then maximizes the product of its costs to the previous ones
//! instead (a Leja sequence), which spreads them along the periphery.

use alberti_core::archive::Archive;
use alberti_core::rng::Rng;
use alberti_core::simd::*;

use super::astar::{AStarState, VisitAction};
use super::graph::{CsrGraph, EdgeScratch, OutEdge, SearchGraph};

/// The width of a stored cost. The difference of two still fits in an `i32`.
const COST_BITS: u32 = 30;
/// The stored cost where there is no path.
const UNREACHABLE: i32 = 1 << COST_BITS;
/// The maximum number of random nodes that are tried to find the largest connected component.
const MAX_COMPONENT_PROBES: usize = 8;
/// The maximum number of groups of [`LANES`] landmarks in a contraction hierarchy. More groups take longer to read
/// than their bounds save.
pub const FULL_GROUP_COUNT: usize = 4;
/// Groups after the first are added only while their number, times that of the edges to search, is at most this. It
/// limits preprocessing to about two seconds.
const MAX_GROUP_EDGES: usize = 6_000_000;
/// Groups after the first are added only while the cost tables fit in this many bytes.
const MAX_TABLE_BYTES: usize = 48 << 20;

/// The costs between every node and up to `MAX_GROUP_COUNT` groups of landmarks.
#[derive(Clone, Debug, Archive)]
pub struct Landmarks<const MAX_GROUP_COUNT: usize> {
    /// `costs[0]` has each node's costs from the landmarks. Unless the graph is symmetric, `costs[1]` has its costs to
    /// them.
    costs: Vec<Vec<SimdArray<i32>>>,
    /// The number of low bits dropped from each cost to fit it in [`COST_BITS`].
    shift: u32,
    /// The number of groups of [`LANES`] landmarks, which is the length of a node's row.
    group_count: usize,
    simd_level: SimdLevel,
}

/// The costs between one group of landmarks and the goal of a query.
#[derive(Clone, Copy)]
struct GoalCosts {
    from_landmarks: SimdArray<i32>,
    to_landmarks: SimdArray<i32>,
}

/// A graph that prefetches the landmark costs of a node's neighbors as it lists them. The cache misses of an expansion
/// then overlap, instead of each stalling one evaluation of the heuristic.
struct PrefetchingGraph<'a> {
    graph: &'a CsrGraph,
    landmarks: &'a Landmarks<FULL_GROUP_COUNT>,
}

impl SearchGraph for PrefetchingGraph<'_> {
    fn node_count(&self) -> usize {
        self.graph.node_count()
    }

    #[inline]
    fn out_edges<'a>(&'a self, node: u32, _: &'a mut EdgeScratch) -> &'a [OutEdge] {
        let edges = self.graph.edges_from(node);
        for direction in 0..self.landmarks.costs.len() {
            edges.iter().for_each(|edge| prefetch_slice(self.landmarks.get_row(direction, edge.node)));
        }
        edges
    }
}

/// The cost from `source` to each node, or `u64::MAX` where there is no path.
fn compute_costs_from(graph: &CsrGraph, source: u32, astar: &mut AStarState) -> Vec<u64> {
    let mut costs = vec![u64::MAX; graph.node_count()];
    astar.run_astar(
        (graph, &mut EdgeScratch::default()),
        &[OutEdge { node: source, cost: 0 }],
        |_| 0,
        |settled| {
            costs[settled.node as usize] = settled.cost;
            VisitAction::Expand
        },
    );
    costs
}

/// The cost to each node from one of the largest connected component, or `u64::MAX` where there is no path.
fn probe_largest_component(graph: &CsrGraph, astar: &mut AStarState) -> Vec<u64> {
    let count_reachable = |costs: &Vec<u64>| costs.iter().filter(|&&cost| cost != u64::MAX).count();
    let (mut best_costs, mut rng) = (Vec::new(), Rng::new(1));
    for _ in 0..MAX_COMPONENT_PROBES {
        if 2 * count_reachable(&best_costs) <= graph.node_count() {
            let costs = compute_costs_from(graph, rng.next_index(graph.node_count()) as u32, astar);
            best_costs = std::cmp::max_by_key(best_costs, costs, count_reachable);
        }
    }
    best_costs
}

impl<const MAX_GROUP_COUNT: usize> Landmarks<MAX_GROUP_COUNT> {
    /// `graphs` holds a graph with at least one node, followed by its transpose unless it is symmetric.
    pub fn new(graphs: &[&CsrGraph]) -> Self {
        let (node_count, mut astar) = (graphs[0].node_count(), AStarState::default());
        let group_bytes = graphs.len() * node_count * size_of::<SimdArray<i32>>();
        let group_edges = (graphs.len() * graphs[0].edge_count()).max(1);
        let group_count = (MAX_TABLE_BYTES / group_bytes).min(MAX_GROUP_EDGES / group_edges).clamp(1, MAX_GROUP_COUNT);
        let probe_costs = probe_largest_component(graphs[0], &mut astar);
        // Unreachable nodes wrap around to the lowest key.
        let mut landmark = (0..node_count).max_by_key(|&node| probe_costs[node].wrapping_add(1)).unwrap_or(0);
        let shift = (64 - (4 * probe_costs[landmark]).leading_zeros()).saturating_sub(COST_BITS);
        // For each node of the largest component: its minimum cost to the landmarks so far, or with several groups the
        // logarithm of the product of those costs.
        let compute_initial_score = |&cost: &u64| match cost {
            u64::MAX => f64::NEG_INFINITY,
            _ if group_count == 1 => cost as f64,
            _ => 0.0,
        };
        let mut scores: Vec<_> = probe_costs.iter().map(compute_initial_score).collect();
        let mut tables = vec![vec![SimdArray([0; LANES]); node_count * group_count]; graphs.len()];
        for index in 0..group_count * LANES {
            let costs: Vec<_> =
                graphs.iter().map(|graph| compute_costs_from(graph, landmark as u32, &mut astar)).collect();
            for (table, costs) in tables.iter_mut().zip(&costs) {
                for (row, cost) in table.chunks_mut(group_count).zip(costs) {
                    row[index / LANES].0[index % LANES] = (cost >> shift).min(UNREACHABLE as u64) as i32;
                }
            }
            for ((score, from), to) in scores.iter_mut().zip(&costs[0]).zip(&costs[costs.len() - 1]) {
                let cost = *from.min(to) as f64;
                *score = if group_count == 1 { score.min(cost) } else { *score + libm::log(cost) };
            }
            landmark = (0..node_count).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0);
        }
        Self { costs: tables, group_count, shift, simd_level: SimdLevel::default() }
    }

    /// Renumbers the nodes: node `i` gets the costs that `old_nodes[i]` had.
    pub fn reorder_nodes(&mut self, old_nodes: &[u32]) {
        for direction in 0..self.costs.len() {
            let mut table = Vec::with_capacity(self.costs[direction].len());
            old_nodes.iter().for_each(|&node| table.extend_from_slice(self.get_row(direction, node)));
            self.costs[direction] = table;
        }
    }

    /// The costs of `node` in the table `costs[direction]`.
    #[inline(always)]
    fn get_row(&self, direction: usize, node: u32) -> &[SimdArray<i32>] {
        // A constant row length lets a single group compile without loops.
        let group_count = if MAX_GROUP_COUNT == 1 { 1 } else { self.group_count };
        &self.costs[direction][node as usize * group_count..][..group_count]
    }

    /// Returns a function that gives a lower bound on the cost from a node to the goal that `goal_edges` connect to.
    #[inline]
    pub fn make_heuristic(&self, goal_edges: &[OutEdge]) -> impl Fn(u32) -> u64 + use<'_, MAX_GROUP_COUNT> {
        let mut goal_costs = [GoalCosts {
            from_landmarks: SimdArray([UNREACHABLE; LANES]),
            to_landmarks: SimdArray([-UNREACHABLE + 1; LANES]),
        }; MAX_GROUP_COUNT];
        for edge in goal_edges {
            let edge_cost = (edge.cost >> self.shift).min(UNREACHABLE as u32 - 1) as i32;
            let rows = self.get_row(0, edge.node).iter().zip(self.get_row(self.costs.len() - 1, edge.node));
            for (GoalCosts { from_landmarks, to_landmarks }, (from, to)) in goal_costs.iter_mut().zip(rows) {
                for lane in 0..LANES {
                    from_landmarks.0[lane] = from_landmarks.0[lane].min(from.0[lane] + edge_cost);
                    to_landmarks.0[lane] = to_landmarks.0[lane].max(to.0[lane] - edge_cost);
                }
            }
        }
        move |node| {
            let goal_costs = &goal_costs;
            // For a single group, the call into a kernel takes longer than wider vectors save.
            let bound = if MAX_GROUP_COUNT == 1 {
                self.compute_bound(node, goal_costs)
            } else {
                dispatch!(self.simd_level, simd => kernel!(simd, { self.compute_bound(node, goal_costs) }))
            };
            // Truncating the costs may have increased their difference by up to 1.
            ((bound - i32::from(self.shift > 0)).max(0) as u64) << self.shift
        }
    }

    /// The highest of all landmarks' lower bounds on the cost from `node` to the goal, without the low `shift` bits.
    #[inline(always)]
    fn compute_bound(&self, node: u32, goal_costs: &[GoalCosts; MAX_GROUP_COUNT]) -> i32 {
        let rows = self.get_row(0, node).iter().zip(self.get_row(self.costs.len() - 1, node));
        let mut bounds = [0; LANES];
        for (goal, (from, to)) in goal_costs.iter().zip(rows) {
            for (lane, bound) in bounds.iter_mut().enumerate() {
                let lane_bound =
                    (goal.from_landmarks.0[lane] - from.0[lane]).max(to.0[lane] - goal.to_landmarks.0[lane]);
                *bound = lane_bound.max(*bound);
            }
        }
        bounds.into_iter().fold(0, i32::max)
    }
}

impl Landmarks<FULL_GROUP_COUNT> {
    /// Returns a view of `graph` for searches with this heuristic.
    pub fn with_prefetch<'a>(&'a self, graph: &'a CsrGraph) -> impl SearchGraph + use<'a> {
        PrefetchingGraph { graph, landmarks: self }
    }
}
