//! Tests of the hierarchy, which the public API selects only for maps that are too large for a quick test.

use alberti_core::rng::Rng;

use super::hierarchy::Hierarchy;
use super::{Accelerator, CsrGraph, OutEdge, Search, SearchGraph};

/// Generates a graph with costs of 0 to 9 times `cost_scale`, which may have self-loops and several components.
fn generate_graph(rng: &mut Rng, edges_per_node: usize, cost_scale: u32, is_symmetric: bool) -> CsrGraph {
    let (node_count, mut edges) = (1 + rng.next_index(150), Vec::new());
    for _ in 0..edges_per_node * node_count {
        let [from, to] = [(); 2].map(|()| rng.next_index(node_count) as u32);
        let cost = rng.next_index(10) as u32 * cost_scale + rng.next_index(cost_scale as usize) as u32;
        edges.push((from, OutEdge { node: to, cost }));
        edges.extend(is_symmetric.then_some((to, OutEdge { node: from, cost })));
    }
    CsrGraph::new(node_count, edges.into_iter())
}

/// Returns the minimum cost from `start_edges` to each node, or `u64::MAX` where there is no path, by O(n²) Dijkstra.
fn run_dijkstra(graph: &CsrGraph, start_edges: &[OutEdge]) -> Vec<u64> {
    let (mut costs, mut unvisited) = (vec![u64::MAX; graph.node_count()], Vec::from_iter(0..graph.node_count()));
    let relax_edges = |costs: &mut [u64], base_cost: u64, edges: &[OutEdge]| {
        for edge in edges {
            costs[edge.node as usize] = costs[edge.node as usize].min(base_cost.saturating_add(edge.cost.into()));
        }
    };
    relax_edges(&mut costs, 0, start_edges);
    while let Some(index) = (0..unvisited.len()).min_by_key(|&index| costs[unvisited[index]]) {
        let node = unvisited.swap_remove(index);
        let base_cost = costs[node];
        relax_edges(&mut costs, base_cost, graph.edges_from(node as u32));
    }
    costs
}

/// Sums the edges of `search.path` and its connections to the endpoints. Panics if any of them does not exist.
fn compute_path_cost(graph: &CsrGraph, search: &Search) -> u64 {
    let get_cost = |edges: &[OutEdge], node: u32| {
        edges.iter().filter(|edge| edge.node == node).map(|edge| u64::from(edge.cost)).min().unwrap()
    };
    let inner_cost: u64 = search.path.array_windows().map(|&[from, to]| get_cost(graph.edges_from(from), to)).sum();
    get_cost(&search.start_edges, search.path[0])
        + inner_cost
        + get_cost(&search.goal_edges, search.path[search.path.len() - 1])
}

#[test]
fn hierarchy_paths_match_dijkstra() {
    let (mut rng, mut search) = (Rng::new(1), Search::default());
    for case_index in 0..60 {
        // The densest graphs keep a core, and the largest costs overflow `u32` in a shortcut.
        let (edges_per_node, cost_scale) = ([1, 2, 4, 6, 12][case_index % 5], [1, 1000, 400_000_000][case_index % 3]);
        let is_symmetric = case_index % 2 == 0;
        let graph = generate_graph(&mut rng, edges_per_node, cost_scale, is_symmetric);
        let reversed = graph.reversed();
        let accelerator =
            Accelerator::Hierarchy(Hierarchy::new(&[&graph, &reversed][..if is_symmetric { 1 } else { 2 }]));
        for query_index in 0..30 {
            for edges in [&mut search.start_edges, &mut search.goal_edges] {
                edges.clear();
                for _ in 0..=query_index % 3 {
                    let node = rng.next_index(graph.node_count()) as u32;
                    edges.push(OutEdge { node, cost: rng.next_index(4) as u32 * cost_scale });
                }
            }
            let costs = run_dijkstra(&graph, &search.start_edges);
            let cost_limit = if query_index % 4 == 0 { 8 * u64::from(cost_scale) } else { u64::MAX };
            let expected_cost = (search.goal_edges.iter())
                .map(|edge| costs[edge.node as usize].saturating_add(edge.cost.into()))
                .filter(|&cost| cost < cost_limit)
                .min();
            let cost = accelerator.find_path(&graph, |_| 0, cost_limit, &mut search);
            assert_eq!(cost, expected_cost, "case {case_index}, query {query_index}");
            assert_eq!(cost.map(|_| compute_path_cost(&graph, &search)), expected_cost, "case {case_index}");
        }
    }
}
