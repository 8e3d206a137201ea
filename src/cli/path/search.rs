//! `--search`: runs one query with each requested algorithm, and draws how the searches proceed.

use crate::formats::maps::Endpoint;
use crate::output::{SearchImage, TracedQuery};

use super::args::SearchAlgorithm;
use super::map::NavigationMap;
use super::query_runner::QueryRunner;
use super::report::{RouteReport, SearchReport};
use crate::cli::report::print_note;
use crate::cli::status::Result;

impl QueryRunner<'_> {
    /// Writes the `--output` file, if one is requested. The report has the route of the first algorithm.
    pub fn trace_searches<M: NavigationMap>(
        &self,
        map: &M,
        locations: [&Endpoint; 2],
        endpoints: [M::Point; 2],
    ) -> Result<RouteReport> {
        if !map.has_heuristic() && self.args.search.contains(&SearchAlgorithm::Astar) {
            print_note("the graph's nodes have no coordinates, so A* has no heuristic and equals Dijkstra's algorithm");
        }
        let (mut first_report, mut searches) = (None, Vec::new());
        let mut summaries = Vec::<SearchReport>::new();
        for &algorithm in &self.args.search {
            if summaries.iter().any(|summary| summary.algorithm == algorithm) {
                continue;
            }
            let (result, trace) = map.trace_search(endpoints, algorithm.into());
            let (report, expansions) = (RouteReport::new(map, locations, &result), trace.expansions.len());
            summaries.push(SearchReport { algorithm, expansions, open: trace.iter_open(expansions).count() });
            if self.args.output.is_some() {
                searches.push(TracedQuery {
                    query: map.to_route_query(endpoints, result.as_ref().map_or(&[], |route| &route.points)),
                    trace: trace.map_points(|point| map.to_position(point)),
                    caption: report.format_caption(),
                });
            }
            first_report.get_or_insert(report);
        }
        if let Some(path) = &self.args.output {
            let image = SearchImage { searches: &searches, size: self.args.size, simd: self.simd };
            image.save(path, |map_image| map.render(map_image))?;
        }
        let mut report = first_report.expect("`--search` names at least one algorithm");
        report.searches = summaries;
        Ok(report)
    }
}
