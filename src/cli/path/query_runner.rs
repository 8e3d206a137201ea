//! Runs one route query or a batch of them on any kind of map, and outputs the results.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::Error;
use crate::formats::maps::{Endpoint, Query, read_queries};
use crate::math::SimdLevel;
use crate::output::{MapStyle, RouteImage};
use crate::pathfinding::{NoRoute, Route, Search};

use super::args::PathArgs;
use super::map::NavigationMap;
use super::report::{BatchReport, MapReport, RouteReport};
use crate::cli::report::{self, format_quantity};
use crate::cli::status::{EXIT_NEGATIVE_RESULT, EXIT_SUCCESS, ExitStatus, Result};

/// The number of queries that a thread takes at a time.
const QUERIES_PER_CHUNK: usize = 16;

pub struct QueryRunner<'a> {
    pub args: &'a PathArgs,
    pub simd: SimdLevel,
}

/// The result of one query in a batch.
struct QueryResult<P> {
    /// `None` if there is no route.
    cost: Option<f64>,
    has_invalid_endpoint: bool,
    /// Empty unless an image is requested.
    waypoints: Vec<P>,
}

impl QueryRunner<'_> {
    /// Runs the queries on the map that `build_map` returns. `build_map` is timed as preprocessing, so it must not
    /// read files.
    pub fn run<M: NavigationMap>(&self, build_map: impl FnOnce() -> Result<M>) -> Result<ExitStatus> {
        let (args, start) = (self.args, Instant::now());
        let mut map = build_map()?;
        let build_duration = start.elapsed();
        if let (Some(from), Some(to)) = (&args.from, &args.to) {
            return self.run_single_query(&mut map, [from, to]);
        }
        if let Some(path) = &args.queries {
            self.run_batch(&mut map, path, build_duration)?;
        } else {
            self.save_image(&map, [].into_iter(), "")?;
            args.report.print(&MapReport { map: map.describe() })?;
        }
        Ok(EXIT_SUCCESS)
    }

    fn run_single_query<M: NavigationMap>(&self, map: &mut M, [from, to]: [&Endpoint; 2]) -> Result<ExitStatus> {
        let resolve = |flag, location| {
            map.resolve_location(location).map_err(|error| error.in_file(&self.args.input.path).at(flag))
        };
        let endpoints = [resolve("--from", from)?, resolve("--to", to)?];
        if !self.args.search.is_empty() {
            return self.print_route_report(&self.trace_searches(map, [from, to], endpoints)?);
        }
        map.preprocess(self.args.select_preprocessing(1, M::PREPROCESS_THRESHOLDS));
        let result = map.find_route(endpoints, &mut Search::default());
        let report = RouteReport::new(map, [from, to], &result);
        let report = report.with_blocker(result.is_err().then(|| map.describe_blocker(endpoints)).flatten());
        let waypoints = result.as_ref().map_or(&[][..], |route| &route.points);
        self.save_image(map, [(endpoints, waypoints)].into_iter(), &report.format_caption())?;
        self.print_route_report(&report)
    }

    fn print_route_report(&self, report: &RouteReport) -> Result<ExitStatus> {
        self.args.report.print(report)?;
        report.message.iter().for_each(report::print_note);
        Ok(if report.message.is_none() { EXIT_SUCCESS } else { EXIT_NEGATIVE_RESULT })
    }

    fn run_batch<M: NavigationMap>(&self, map: &mut M, query_file: &Path, build_duration: Duration) -> Result {
        let resolve = |location: &Endpoint| map.resolve_location(location);
        let queries = read_queries(query_file, map.grid_size(), resolve)?;
        let start = Instant::now();
        map.preprocess(self.args.select_preprocessing(queries.len(), M::PREPROCESS_THRESHOLDS));
        let preprocess_duration = build_duration + start.elapsed();
        let (results, query_duration) = find_routes(map, &queries, self.args.output.is_some());

        let mut invalid_queries = queries.iter().zip(&results).filter(|(_, result)| result.has_invalid_endpoint);
        if let Some((first, _)) = invalid_queries.next() {
            let suffix = match invalid_queries.count() {
                0 => String::new(),
                count => format!(", as on {}", format_quantity(count as u64, "later line")),
            };
            let warning = Error::invalid_data(format!("an endpoint is blocked or outside the map{suffix}"));
            self.args.input.report_warning(warning.in_file(query_file).at(format!("line {}", first.line)))?;
        }
        let costs = results.iter().map(|result| result.cost).collect();
        let report = BatchReport::new(map.describe(), costs, preprocess_duration, query_duration);
        let routes = queries.iter().zip(&results).map(|(query, result)| (query.endpoints, &*result.waypoints));
        self.save_image(map, routes, &report.format_caption())?;
        self.args.report.print(&report)
    }

    /// Writes the `--output` image, if one is requested. Each of `routes` is a pair of endpoints and its waypoints.
    fn save_image<'a, M: NavigationMap<Point: 'a>>(
        &self,
        map: &M,
        routes: impl Iterator<Item = ([M::Point; 2], &'a [M::Point])>,
        caption: &str,
    ) -> Result {
        let Some(path) = &self.args.output else { return Ok(()) };
        let queries: Vec<_> = routes.map(|(endpoints, waypoints)| map.to_route_query(endpoints, waypoints)).collect();
        let image =
            RouteImage { queries: &queries, caption, size: self.args.size, simd: self.simd, style: MapStyle::Routes };
        Ok(image.draw_routes(map.render(&image)?).save(path)?)
    }
}

/// Runs `queries` in parallel. Returns the results in the same order, and the search time summed over threads.
fn find_routes<M: NavigationMap>(
    map: &M,
    queries: &[Query<M::Point>],
    keep_waypoints: bool,
) -> (Vec<QueryResult<M::Point>>, Duration) {
    let next_chunk_index = AtomicUsize::new(0);
    let chunks_per_thread = rayon::broadcast(|_| {
        let (mut search, mut finished_chunks) = (Search::default(), Vec::new());
        loop {
            let chunk_index = next_chunk_index.fetch_add(1, Ordering::Relaxed);
            let Some(chunk) = queries.chunks(QUERIES_PER_CHUNK).nth(chunk_index) else { return finished_chunks };
            // `black_box` keeps the construction of the waypoints in the measured time even if they are discarded.
            let run_query =
                |query: &Query<M::Point>| match std::hint::black_box(map.find_route(query.endpoints, &mut search)) {
                    Ok(Route { cost, points }) => QueryResult {
                        cost: Some(cost),
                        has_invalid_endpoint: false,
                        waypoints: if keep_waypoints { points } else { Vec::new() },
                    },
                    Err(reason) => QueryResult {
                        cost: None,
                        has_invalid_endpoint: !matches!(reason, NoRoute::Unreachable),
                        waypoints: Vec::new(),
                    },
                };
            let start = Instant::now();
            let results: Vec<_> = chunk.iter().map(run_query).collect();
            finished_chunks.push((chunk_index, start.elapsed(), results));
        }
    });
    let mut chunks: Vec<_> = chunks_per_thread.into_iter().flatten().collect();
    chunks.sort_unstable_by_key(|&(chunk_index, ..)| chunk_index);
    let total_duration = chunks.iter().map(|&(_, duration, _)| duration).sum();
    (chunks.into_iter().flat_map(|(.., results)| results).collect(), total_duration)
}
