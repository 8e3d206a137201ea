//! The timing loop that all implementations share.

use std::hint::black_box;
use std::time::Instant;

pub struct Measurement {
    pub prepare_ms: f64,
    pub query_us: f64,
    costs: Vec<Option<f64>>,
}

/// Times `prepare` once, and `queries` in up to five passes, of which the fastest counts. `find_path_cost` must
/// construct the full path and return its cost.
pub fn measure_queries<M, P: Copy>(
    prepare: impl FnOnce() -> M,
    queries: &[[P; 2]],
    find_path_cost: impl Fn(&mut M, [P; 2]) -> Option<f64>,
) -> Measurement {
    let start = Instant::now();
    let mut map = prepare();
    let mut measurement =
        Measurement { prepare_ms: start.elapsed().as_secs_f64() * 1e3, query_us: f64::INFINITY, costs: Vec::new() };
    let first_pass_start = Instant::now();
    for _ in (0..5).take_while(|_| first_pass_start.elapsed().as_secs() < 2) {
        let start = Instant::now();
        measurement.costs = queries.iter().map(|&endpoints| black_box(find_path_cost(&mut map, endpoints))).collect();
        measurement.query_us = measurement.query_us.min(start.elapsed().as_secs_f64() * 1e6 / queries.len() as f64);
    }
    measurement
}

impl Measurement {
    /// The number of queries whose costs differ by more than 0.01, or that only one of the two solved.
    pub fn count_cost_mismatches(&self, other: &Self) -> usize {
        let is_mismatch = |(a, b): &(&Option<f64>, &Option<f64>)| (a.unwrap_or(-1.0) - b.unwrap_or(-1.0)).abs() > 0.01;
        self.costs.iter().zip(&other.costs).filter(is_mismatch).count()
    }
}
