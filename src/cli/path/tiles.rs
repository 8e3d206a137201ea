//! Tile maps, with 8-connected (octile) or any-angle movement.

use crate::Error;
use crate::formats::maps::Endpoint;
use crate::math::{DVec3, dvec3};
use crate::output::{RenderedMap, RouteImage};
use crate::pathfinding::{Algorithm, Ground, Prepare, Search, TileMap, Tiles, TracedRoute};
use crate::render::FrameSizeError;

use super::map::{NAVMESH_THRESHOLDS, NavigationMap, PreprocessThresholds, ReportPoint, RouteResult};

pub struct OctileMap {
    tiles: Tiles,
    map: TileMap,
}

pub struct AnyAngleMap {
    tiles: Tiles,
    navmesh: Ground,
}

impl OctileMap {
    pub fn new(tiles: Tiles) -> Self {
        Self { map: TileMap::new(&tiles), tiles }
    }
}

impl AnyAngleMap {
    pub fn new(tiles: Tiles) -> Self {
        Self { navmesh: Ground::of_tiles(&tiles), tiles }
    }
}

fn describe_tiles(tiles: &Tiles, movement: &str) -> String {
    let [width, height] = tiles.size();
    format!("{width}x{height} tiles, crossed {movement}")
}

fn get_xy(location: &Endpoint) -> crate::Result<[f64; 2]> {
    match *location {
        Endpoint::Point2(xy) => Ok(xy),
        _ => Err(Error::invalid_argument(format!("a location on a tile map must be x,y, got {location}"))),
    }
}

impl NavigationMap for OctileMap {
    type Point = [i32; 2];

    const PREPROCESS_THRESHOLDS: PreprocessThresholds = PreprocessThresholds { quick: 40, full: 10_000 };

    fn describe(&self) -> String {
        describe_tiles(&self.tiles, "in eight directions")
    }

    fn grid_size(&self) -> Option<[usize; 2]> {
        Some(self.tiles.size())
    }

    fn resolve_location(&self, location: &Endpoint) -> crate::Result<[i32; 2]> {
        let xy = get_xy(location)?;
        if !xy.iter().all(|coordinate| coordinate.fract() == 0.0) {
            let message = format!("{location} is not a tile: only --any-angle accepts fractional coordinates");
            return Err(Error::invalid_argument(message));
        }
        Ok(xy.map(|coordinate| coordinate as i32))
    }

    fn preprocess(&mut self, level: Prepare) {
        self.map.prepare(level);
    }

    fn find_route(&self, [start, goal]: [[i32; 2]; 2], search: &mut Search) -> RouteResult<[i32; 2]> {
        self.map.route(start, goal, search)
    }

    fn trace_search(&self, [start, goal]: [[i32; 2]; 2], algorithm: Algorithm) -> TracedRoute<[i32; 2]> {
        self.map.trace_search(start, goal, algorithm)
    }

    fn to_report_point(&self, tile: [i32; 2]) -> ReportPoint {
        ReportPoint::Tile(tile)
    }

    fn to_position(&self, tile: [i32; 2]) -> DVec3 {
        RouteImage::tile_center(tile)
    }

    fn render(&self, image: &RouteImage) -> Result<RenderedMap, FrameSizeError> {
        image.render_octile_map(&self.tiles, &self.map)
    }
}

impl NavigationMap for AnyAngleMap {
    type Point = DVec3;

    const PREPROCESS_THRESHOLDS: PreprocessThresholds = NAVMESH_THRESHOLDS;

    fn describe(&self) -> String {
        describe_tiles(&self.tiles, "at any angle")
    }

    fn grid_size(&self) -> Option<[usize; 2]> {
        Some(self.tiles.size())
    }

    fn resolve_location(&self, location: &Endpoint) -> crate::Result<DVec3> {
        get_xy(location).map(|[x, y]| dvec3(x, 0.0, y))
    }

    fn preprocess(&mut self, level: Prepare) {
        self.navmesh.prepare(level);
    }

    fn find_route(&self, [start, goal]: [DVec3; 2], search: &mut Search) -> RouteResult<DVec3> {
        self.navmesh.route(start, goal, search)
    }

    fn trace_search(&self, [start, goal]: [DVec3; 2], algorithm: Algorithm) -> TracedRoute<DVec3> {
        self.navmesh.trace_search(start, goal, algorithm)
    }

    fn to_report_point(&self, point: DVec3) -> ReportPoint {
        ReportPoint::Position(vec![point.x, point.z])
    }

    fn to_position(&self, point: DVec3) -> DVec3 {
        point
    }

    fn render(&self, image: &RouteImage) -> Result<RenderedMap, FrameSizeError> {
        image.render_any_angle_map(&self.tiles, &self.navmesh)
    }
}
