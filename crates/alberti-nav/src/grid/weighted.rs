//! The graph with a node on every tile, for grids whose passable tiles differ in cost.

use alberti_core::archive::Archive;

use super::distance::{CARDINAL_LENGTH, DIAGONAL_LENGTH, octile_distance};
use super::tiles::Tiles;
use crate::cost::ROUND_UP_BIAS;
use crate::search::{EdgeScratch, OutEdge, SearchGraph};

/// Fixed-point units per unit of area cost, so that common costs and their means are exact.
pub const COST_SCALE: f64 = 8.0;

#[derive(Clone, Debug, Archive)]
pub struct WeightedGrid {
    /// The cost of each tile in row-major order, padded with a border of impassable tiles. The indices are the nodes.
    area_costs: Vec<f32>,
    stride: usize,
    min_area_cost: f32,
}

impl WeightedGrid {
    pub fn new(tiles: &Tiles, min_area_cost: f32) -> Self {
        let stride = tiles.size[0] + 2;
        let mut area_costs = vec![f32::INFINITY; stride * (tiles.size[1] + 2)];
        for (padded_row, row) in area_costs.chunks_mut(stride).skip(1).zip(tiles.cost_rows()) {
            padded_row[1..].iter_mut().zip(row).for_each(|(padded, cost)| *padded = cost);
        }
        Self { area_costs, stride, min_area_cost }
    }

    pub fn node_from_tile(&self, [x, y]: [i32; 2]) -> u32 {
        (y as u32 + 1) * self.stride as u32 + x as u32 + 1
    }

    #[inline]
    pub fn tile_from_node(&self, node: u32) -> [i32; 2] {
        [(node % self.stride as u32) as i32 - 1, (node / self.stride as u32) as i32 - 1]
    }

    /// A lower bound on the fixed-point cost from `node` to the tile `goal`.
    #[inline]
    pub fn heuristic(&self, node: u32, goal: [i32; 2]) -> u64 {
        (f64::from(octile_distance(self.tile_from_node(node), goal)) * f64::from(self.min_area_cost) * COST_SCALE)
            as u64
    }

    /// The cost per unit of length of a step between two adjacent nodes.
    #[inline]
    pub fn mean_area_cost(&self, from: usize, to: usize) -> f64 {
        0.5 * (f64::from(self.area_costs[from]) + f64::from(self.area_costs[to]))
    }
}

impl SearchGraph for WeightedGrid {
    fn node_count(&self) -> usize {
        self.area_costs.len()
    }

    #[inline]
    fn out_edges<'a>(&'a self, node: u32, scratch: &'a mut EdgeScratch) -> &'a [OutEdge] {
        let (from, is_passable) = (node as usize, |node: usize| self.area_costs[node].is_finite());
        scratch.edges.clear();
        if is_passable(from) {
            let mut add_edge = |to: usize, length: u32| {
                let cost = (self.mean_area_cost(from, to) * f64::from(length) * COST_SCALE + ROUND_UP_BIAS) as u32;
                scratch.edges.extend(is_passable(to).then_some(OutEdge { node: to as u32, cost }));
            };
            for x_neighbor in [from - 1, from + 1].into_iter().filter(|&node| is_passable(node)) {
                add_edge(x_neighbor, CARDINAL_LENGTH);
                for y_neighbor in [from - self.stride, from + self.stride].into_iter().filter(|&node| is_passable(node))
                {
                    add_edge(y_neighbor + x_neighbor - from, DIAGONAL_LENGTH);
                }
            }
            add_edge(from - self.stride, CARDINAL_LENGTH);
            add_edge(from + self.stride, CARDINAL_LENGTH);
        }
        &scratch.edges
    }
}
