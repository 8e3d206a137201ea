//! Shortest paths on directed graphs, compared with the contraction hierarchies of `fast_paths`.

use std::hint::black_box;
use std::path::Path;

use alberti::formats::maps::read_graph;
use alberti::math::Rng;
use alberti::pathfinding::{Edge, GraphMap, Prepare, Search};

use crate::Result;
use crate::measure::{Measurement, measure_queries};

pub fn run_comparison(path: &Path, query_count: usize) -> Result<[Measurement; 2]> {
    let (file, mut rng) = (read_graph(path)?, Rng::new(1));
    let edges: Vec<_> = file.arcs.iter().map(|&(from, to, cost)| Edge { from, to, cost }).collect();
    // `fast_paths` derives its node count from the highest node index that has an arc.
    let node_count = edges.iter().map(|edge| edge.from.max(edge.to) as usize + 1).max().ok_or("a graph has no arcs")?;
    let queries: Vec<_> = (0..query_count).map(|_| [0; 2].map(|_| rng.next_index(node_count))).collect();

    let prepare = || {
        let mut map = GraphMap::new(node_count, &edges).expect("`read_graph` validates the arcs");
        map.prepare(Prepare::Full);
        (map, Search::default())
    };
    let alberti_result = measure_queries(prepare, &queries, |(map, search), [from, to]| {
        Some(black_box(map.route(from as u32, to as u32, search)).ok()?.cost)
    });

    let prepare = || {
        let mut input = fast_paths::InputGraph::new();
        edges.iter().for_each(|edge| _ = input.add_edge(edge.from as usize, edge.to as usize, edge.cost as usize));
        input.freeze();
        let hierarchy = fast_paths::prepare(&input);
        (fast_paths::create_calculator(&hierarchy), hierarchy)
    };
    let peer_result = measure_queries(prepare, &queries, |(calculator, hierarchy), [from, to]| {
        Some(black_box(calculator.calc_path(hierarchy, from, to))?.get_weight() as f64)
    });
    Ok([alberti_result, peer_result])
}
