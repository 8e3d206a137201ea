//! The reports of `alberti path`.

use std::fmt;
use std::time::Duration;

use crate::escape_control_characters;
use crate::formats::maps::Endpoint;
use crate::pathfinding::{Algorithm, NoRoute};
use serde::Serialize;

use super::args::SearchAlgorithm;
use super::map::{NavigationMap, ReportPoint, RouteResult};
use crate::cli::report::{format_count, format_quantity, write_list};

/// The report if no query is given.
#[derive(Serialize)]
pub struct MapReport {
    pub map: String,
}

/// The report for `--from` and `--to`.
#[derive(Serialize)]
pub struct RouteReport {
    cost: Option<f64>,
    points: Vec<ReportPoint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nearest: Option<ReportPoint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked_by: Option<String>,
    map: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub searches: Vec<SearchReport>,
    /// The reason that there is no route, for standard error.
    #[serde(skip)]
    pub message: Option<String>,
}

/// The final state of one algorithm of `--search`.
#[derive(Serialize)]
pub struct SearchReport {
    pub algorithm: SearchAlgorithm,
    /// The size of the closed set.
    pub expansions: usize,
    /// The size of the open set.
    pub open: usize,
}

/// The report for `--queries`.
#[derive(Serialize)]
pub struct BatchReport {
    /// One for each query; `None` if it has no route.
    costs: Vec<Option<f64>>,
    prepare_ms: f64,
    /// The mean time per query, in microseconds.
    query_us: f64,
    map: String,
}

impl RouteReport {
    pub fn new<M: NavigationMap>(map: &M, [from, to]: [&Endpoint; 2], result: &RouteResult<M::Point>) -> Self {
        let base = Self {
            cost: None,
            points: Vec::new(),
            reason: None,
            nearest: None,
            map: map.describe(),
            blocked_by: None,
            searches: Vec::new(),
            message: None,
        };
        let (reason, endpoint, nearest) = match *result {
            Ok(ref route) => {
                let points = route.points.iter().map(|&point| map.to_report_point(point)).collect();
                return Self { cost: Some(route.cost), points, ..base };
            }
            Err(NoRoute::Unreachable) => {
                let message = escape_control_characters(&format!("no route leads from {from} to {to}"));
                return Self { reason: Some("unreachable"), message: Some(message), ..base };
            }
            Err(NoRoute::InvalidStart { nearest }) => ("bad start", format!("start {from}"), nearest),
            Err(NoRoute::InvalidGoal { nearest }) => ("bad goal", format!("goal {to}"), nearest),
        };
        let nearest = nearest.map(|point| map.to_report_point(point));
        let help = nearest
            .as_ref()
            .map_or("the map has no walkable point".into(), |point| format!("the nearest walkable point is {point}"));
        let message =
            escape_control_characters(&format!("no route: the {endpoint} is blocked or outside the map, and {help}"));
        Self { reason: Some(reason), nearest, message: Some(message), ..base }
    }

    /// Adds the description of what blocks the route.
    pub fn with_blocker(mut self, blocked_by: Option<String>) -> Self {
        if let Some((message, blocker)) = self.message.as_mut().zip(blocked_by.as_ref()) {
            *message = format!("{message}; {blocker}");
        }
        Self { blocked_by, ..self }
    }

    pub fn format_caption(&self) -> String {
        self.cost.map_or("no route".into(), |cost| format!("route costs {}", round_to_decimals(cost, 2)))
    }
}

impl BatchReport {
    /// `query_duration` is the total search time, summed over threads.
    pub fn new(map: String, costs: Vec<Option<f64>>, preprocess_duration: Duration, query_duration: Duration) -> Self {
        let query_us = query_duration.as_secs_f64() * 1e6 / costs.len() as f64;
        Self { costs, prepare_ms: preprocess_duration.as_secs_f64() * 1e3, query_us, map }
    }

    pub fn format_caption(&self) -> String {
        let found_count = self.costs.iter().flatten().count();
        format!("{} of {}", format_count(found_count as u64), format_quantity(self.costs.len() as u64, "route"))
    }
}

/// Rounds to `decimals` digits, so that the result prints without trailing zeros or a minus sign on zero.
fn round_to_decimals(value: f64, decimals: usize) -> f64 {
    format!("{value:.decimals$}").parse().unwrap_or(value) + 0.0
}

/// Uses the syntax of `--from`.
impl fmt::Display for ReportPoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NodeId(node) => node.fmt(formatter),
            Self::NodeName(name) => escape_control_characters(name).fmt(formatter),
            Self::Tile([x, y]) => write!(formatter, "{x},{y}"),
            // With six decimals, a point on a navmesh edge is still on the navmesh when it is parsed again.
            Self::Position(coordinates) => coordinates
                .iter()
                .map(|&value| round_to_decimals(value, 6).to_string())
                .collect::<Vec<_>>()
                .join(",")
                .fmt(formatter),
        }
    }
}

impl fmt::Display for MapReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "map       {}", self.map)
    }
}

impl fmt::Display for RouteReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.cost.is_some() || !self.searches.is_empty() {
            writeln!(formatter, "map       {}", self.map)?;
        }
        for &SearchReport { algorithm, expansions, open } in &self.searches {
            let (expansions, open) = (format_quantity(expansions as u64, "expansion"), format_count(open as u64));
            writeln!(formatter, "{:<10}{expansions}, {open} open", Algorithm::from(algorithm))?;
        }
        let Some(cost) = self.cost else { return Ok(()) };
        writeln!(formatter, "cost      {}", round_to_decimals(cost, 4))?;
        write_list(formatter, "points", self.points.len() as u64, &self.points, ReportPoint::to_string)
    }
}

impl fmt::Display for BatchReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "map       {}\nfound     {}", self.map, self.format_caption())?;
        writeln!(formatter, "prepared  in {:.1} ms\nspeed     {:.1} µs per query", self.prepare_ms, self.query_us)?;
        write_list(formatter, "costs", self.costs.len() as u64, &self.costs, |cost| {
            cost.map_or("no route".into(), |cost| round_to_decimals(cost, 4).to_string())
        })
    }
}
