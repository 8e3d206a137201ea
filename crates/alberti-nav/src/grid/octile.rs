//! Path queries on 8-connected (octile) grids.

use std::f64::consts::SQRT_2;

use alberti_core::archive::Archive;

use super::distance::{CARDINAL_LENGTH, count_steps, find_turning_point, octile_distance};
use super::subgoals::SubgoalGraph;
use super::tiles::Tiles;
use super::weighted::{COST_SCALE, WeightedGrid};
use crate::route::{NoRoute, Route};
use crate::search::{
    Accelerator, Algorithm, EdgeScratch, OutEdge, Prepare, Search, SearchGraph, TracedRoute, trace_query,
};

/// The largest weighted grid that gets hub labels. Open terrain has no natural hubs, so its labels grow quickly.
const MAX_LABELED_GRID_NODES: usize = 40_000;

#[derive(Clone, Debug, Archive)]
enum GridGraph {
    /// Every passable tile has the given cost.
    Uniform(SubgoalGraph, f64),
    Weighted(WeightedGrid),
}

/// An 8-connected grid map.
///
/// A step costs its length times the mean cost of its two tiles. A diagonal step cannot cut a corner: both tiles beside
/// it must be passable. For any-angle paths, see [`Ground`](crate::Ground).
#[doc(alias = "OctileGrid")]
#[derive(Clone, Debug, Archive)]
pub struct TileMap {
    tiles: Tiles,
    graph: GridGraph,
    accelerator: Accelerator,
}

impl TileMap {
    /// Builds the search graph, which takes a few milliseconds for 512×512 tiles.
    pub fn new(tiles: &Tiles) -> Self {
        let graph = match tiles.compute_cost_range() {
            [min_cost, max_cost] if min_cost == max_cost => {
                GridGraph::Uniform(SubgoalGraph::new(tiles), min_cost.into())
            }
            [min_cost, _] => GridGraph::Weighted(WeightedGrid::new(tiles, min_cost)),
        };
        Self { tiles: tiles.clone(), graph, accelerator: Accelerator::None }
    }

    /// Preprocesses the map to speed up later queries.
    pub fn prepare(&mut self, prepare: Prepare) {
        self.accelerator = match &self.graph {
            GridGraph::Uniform(subgoals, _) => Accelerator::new(subgoals, true, prepare),
            GridGraph::Weighted(grid) if prepare == Prepare::Full && grid.node_count() > MAX_LABELED_GRID_NODES => {
                Accelerator::new(grid, true, Prepare::Quick)
            }
            GridGraph::Weighted(grid) => Accelerator::new(grid, true, prepare),
        };
    }

    /// Like [`TileMap::route`], but searches tile by tile, and also records the search. Its heuristic is the octile
    /// distance at the lowest cost of any tile.
    pub fn trace_search(&self, from: [i32; 2], to: [i32; 2], algorithm: Algorithm) -> TracedRoute<[i32; 2]> {
        let grid = WeightedGrid::new(&self.tiles, self.tiles.compute_cost_range()[0]);
        let graph = GridGraph::Weighted(grid.clone());
        let map = Self { tiles: self.tiles.clone(), graph, accelerator: Accelerator::None };
        let scale = f64::from(CARDINAL_LENGTH) * COST_SCALE;
        trace_query(algorithm, None, scale, |node| grid.tile_from_node(node), |search| map.route(from, to, search))
    }

    /// The edges of the subgoal graph, as pairs of tiles at obstacle corners. It is empty if passable tiles differ in
    /// cost, because every tile is then a node.
    pub fn edges(&self) -> Vec<[[i32; 2]; 2]> {
        let GridGraph::Uniform(subgoals, _) = &self.graph else { return Vec::new() };
        let (mut scratch, mut pairs) = (EdgeScratch::default(), Vec::new());
        for (node, &tile) in (0..).zip(&subgoals.node_tiles) {
            let ascending_edges = subgoals.out_edges(node, &mut scratch).iter().filter(|edge| edge.node > node);
            pairs.extend(ascending_edges.map(|edge| [tile, subgoals.node_tiles[edge.node as usize]]));
        }
        pairs
    }

    /// Finds the minimum-cost path between two tiles. Each segment of it is horizontal, vertical or diagonal.
    #[doc(alias = "find_path")]
    pub fn route(
        &self,
        from: [i32; 2],
        to: [i32; 2],
        search: &mut Search,
    ) -> Result<Route<[i32; 2]>, NoRoute<[i32; 2]>> {
        if self.tiles.cost(from).is_infinite() {
            return Err(NoRoute::InvalidStart { nearest: self.tiles.find_nearest_passable(from) });
        }
        if self.tiles.cost(to).is_infinite() {
            return Err(NoRoute::InvalidGoal { nearest: self.tiles.find_nearest_passable(to) });
        }
        match &self.graph {
            GridGraph::Uniform(subgoals, area_cost) => self.find_uniform_path(subgoals, [from, to], *area_cost, search),
            GridGraph::Weighted(grid) => self.find_weighted_path(grid, [from, to], search),
        }
        .ok_or(NoRoute::Unreachable)
    }

    fn find_uniform_path(
        &self,
        subgoals: &SubgoalGraph,
        [from, to]: [[i32; 2]; 2],
        area_cost: f64,
        search: &mut Search,
    ) -> Option<Route<[i32; 2]>> {
        search.path.clear();
        if !subgoals.is_directly_reachable(from, to) {
            subgoals.connect_endpoint(from, &mut search.start_edges);
            subgoals.connect_endpoint(to, &mut search.goal_edges);
            let heuristic = |node: u32| octile_distance(subgoals.node_tiles[node as usize], to).into();
            self.accelerator.find_path(subgoals, heuristic, u64::MAX, search)?;
        }
        let (mut polyline, mut previous, mut step_counts) =
            (PolylineBuilder::new(from, 2 * search.path.len() + 3), from, [0; 2]);
        for next in search.path.iter().map(|&node| subgoals.node_tiles[node as usize]).chain([to]) {
            let [cardinal, diagonal] = count_steps(previous, next);
            if cardinal > 0 && diagonal > 0 {
                polyline.line_to(find_turning_point(previous, next));
            }
            polyline.line_to(next);
            (previous, step_counts) = (next, [step_counts[0] + cardinal, step_counts[1] + diagonal]);
        }
        let cost = area_cost * (f64::from(step_counts[0]) + f64::from(step_counts[1]) * SQRT_2);
        Some(Route { cost, points: polyline.finish() })
    }

    fn find_weighted_path(
        &self,
        grid: &WeightedGrid,
        [from, to]: [[i32; 2]; 2],
        search: &mut Search,
    ) -> Option<Route<[i32; 2]>> {
        search.start_edges = vec![OutEdge { node: grid.node_from_tile(from), cost: 0 }];
        search.goal_edges = vec![OutEdge { node: grid.node_from_tile(to), cost: 0 }];
        self.accelerator.find_path(grid, |node| grid.heuristic(node, to), u64::MAX, search)?;
        let (mut polyline, mut cost) = (PolylineBuilder::new(from, 16), 0.0);
        for &[node, next_node] in search.path.array_windows() {
            let (tile, next_tile) = (grid.tile_from_node(node), grid.tile_from_node(next_node));
            cost += grid.mean_area_cost(node as usize, next_node as usize)
                * if count_steps(tile, next_tile)[1] > 0 { SQRT_2 } else { 1.0 };
            polyline.line_to(next_tile);
        }
        Some(Route { cost, points: polyline.finish() })
    }
}

/// Collects the endpoints of a path and the tiles at which it changes direction.
struct PolylineBuilder {
    points: Vec<[i32; 2]>,
    current: [i32; 2],
    direction: [i32; 2],
}

impl PolylineBuilder {
    fn new(start: [i32; 2], capacity: usize) -> Self {
        Self { points: Vec::with_capacity(capacity), current: start, direction: [0; 2] }
    }

    #[inline]
    fn line_to(&mut self, next: [i32; 2]) {
        let direction = [(next[0] - self.current[0]).signum(), (next[1] - self.current[1]).signum()];
        if direction != self.direction && next != self.current {
            self.points.push(self.current);
            self.direction = direction;
        }
        self.current = next;
    }

    fn finish(mut self) -> Vec<[i32; 2]> {
        self.points.push(self.current);
        self.points
    }
}
