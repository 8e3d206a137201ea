//! The interface that `alberti path` uses for every kind of map.

use crate::formats::maps::Endpoint;
use crate::math::DVec3;
use crate::output::{RenderedMap, RouteImage, RouteQuery};
use crate::pathfinding::{Algorithm, NoRoute, Prepare, Route, Search, TracedRoute};
use crate::render::FrameSizeError;
use serde::Serialize;

pub type RouteResult<P> = Result<Route<P>, NoRoute<P>>;

/// The break-even query counts, from which each level of preprocessing saves more time than it takes.
#[derive(Clone, Copy)]
pub struct PreprocessThresholds {
    pub quick: usize,
    pub full: usize,
}

/// The thresholds for a navmesh, whether it is built from a level or from tiles.
pub const NAVMESH_THRESHOLDS: PreprocessThresholds = PreprocessThresholds { quick: 10, full: 20_000 };

/// A point in the notation of its map's file.
#[derive(Serialize)]
#[serde(untagged)]
pub enum ReportPoint {
    /// The one-based id of a DIMACS node.
    NodeId(u32),
    NodeName(String),
    Tile([i32; 2]),
    /// Two or three coordinates.
    Position(Vec<f64>),
}

pub trait NavigationMap: Sync {
    type Point: Copy + Send + Sync;

    const PREPROCESS_THRESHOLDS: PreprocessThresholds;

    /// A short description for the report.
    fn describe(&self) -> String;

    /// Width and height in tiles, or `None` if it is not a tile map.
    fn grid_size(&self) -> Option<[usize; 2]> {
        None
    }

    /// Converts a location from the command line or a query file. The error has no path; the caller adds it.
    fn resolve_location(&self, location: &Endpoint) -> crate::Result<Self::Point>;
    fn preprocess(&mut self, level: Prepare);
    fn find_route(&self, endpoints: [Self::Point; 2], search: &mut Search) -> RouteResult<Self::Point>;
    fn trace_search(&self, endpoints: [Self::Point; 2], algorithm: Algorithm) -> TracedRoute<Self::Point>;

    /// Describes what blocks the way between two endpoints that have no route, if that is known.
    fn describe_blocker(&self, _endpoints: [Self::Point; 2]) -> Option<String> {
        None
    }

    /// Whether A* has a heuristic, which requires node positions.
    fn has_heuristic(&self) -> bool {
        true
    }

    fn to_report_point(&self, point: Self::Point) -> ReportPoint;

    /// Converts `point` to the map coordinates that [`RouteImage`] uses.
    fn to_position(&self, point: Self::Point) -> DVec3;
    fn render(&self, image: &RouteImage) -> Result<RenderedMap, FrameSizeError>;

    fn to_route_query(&self, endpoints: [Self::Point; 2], waypoints: &[Self::Point]) -> RouteQuery {
        RouteQuery {
            endpoints: endpoints.map(|point| self.to_position(point)),
            waypoints: waypoints.iter().map(|&point| self.to_position(point)).collect(),
        }
    }
}
