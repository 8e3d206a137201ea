//! Octile paths on tile maps, compared with `grid_pathfinding`.

use std::f64::consts::SQRT_2;
use std::hint::black_box;
use std::path::Path;

use alberti::formats::maps::{Endpoint, read_queries, read_tiles};
use alberti::pathfinding::{Prepare, Search, TileMap, Tiles};
use grid_pathfinding::PathingGrid;
use grid_util::grid::ValueGrid;
use grid_util::point::Point;

use crate::Result;
use crate::measure::{Measurement, measure_queries};

type Tile = [i32; 2];

/// Loads the map next to `scenario` and at most `max_queries` queries, sampled at a uniform stride.
pub fn load_scenario(scenario: &Path, max_queries: usize) -> Result<(Tiles, Vec<[Tile; 2]>)> {
    let file = read_tiles(scenario.with_extension(""), &[])?;
    let queries = read_queries(scenario, Some(file.size), |endpoint| match endpoint {
        Endpoint::Point2(point) => Ok(point.map(|coordinate| coordinate as i32)),
        _ => Err(alberti::Error::invalid_data("expected tile coordinates x,y")),
    })?;
    let sample = queries.iter().step_by(queries.len().div_ceil(max_queries)).map(|query| query.endpoints).collect();
    Ok((Tiles::new(file.size, file.characters)?, sample))
}

pub fn run_comparison(scenario: &Path, max_queries: usize) -> Result<[Measurement; 2]> {
    let (tiles, queries) = load_scenario(scenario, max_queries)?;
    let prepare = || {
        let mut map = TileMap::new(&tiles);
        map.prepare(Prepare::Full);
        (map, Search::default())
    };
    let alberti_result = measure_queries(prepare, &queries, |(map, search), [from, to]| {
        Some(black_box(map.route(from, to, search)).ok()?.cost)
    });
    let [improved, basic] = [true, false].map(|improved_pruning| {
        measure_queries(|| build_peer_grid(&tiles, improved_pruning), &queries, find_path_cost)
    });
    Ok([alberti_result, if improved.query_us < basic.query_us { improved } else { basic }])
}

fn build_peer_grid(tiles: &Tiles, improved_pruning: bool) -> PathingGrid {
    let [width, height] = tiles.size();
    let mut grid = PathingGrid::new(width, height, true);
    grid.improved_pruning = improved_pruning;
    for y in 0..height as i32 {
        (0..width as i32).for_each(|x| grid.set(x, y, tiles.cost([x, y]).is_infinite()));
    }
    grid.initialize();
    grid.generate_components();
    grid
}

fn find_path_cost(grid: &mut PathingGrid, endpoints: [Tile; 2]) -> Option<f64> {
    let [from, to] = endpoints.map(|[x, y]| Point::new(x, y));
    let points = grid.get_waypoints_single_goal(from, to, false)?;
    let segments =
        points.windows(2).map(|segment| (segment[0].x.abs_diff(segment[1].x), segment[0].y.abs_diff(segment[1].y)));
    Some(segments.map(|(dx, dy)| f64::from(dx.min(dy)) * SQRT_2 + f64::from(dx.abs_diff(dy))).sum())
}
