//! The simple subgoal graph (Uras, Koenig and Hernández, "Subgoal Graphs for Optimal Pathfinding in Eight-Neighbor
//! Grids", 2013), for grids of uniform cost.
//!
//! Its nodes, the subgoals, are the tiles at convex obstacle corners. An edge joins two that are direct-h-reachable: a
//! path of octile length connects them, and no such path passes through a third.
//!
//! Cardinal directions are numbered 0 to 3: −x, +x, −y, +y. In the index of a diagonal direction, bit 0 selects +x and
//! bit 1 selects +y.

use alberti_core::archive::Archive;

use super::distance::{CARDINAL_LENGTH, DIAGONAL_LENGTH, count_steps, find_turning_point};
use super::tiles::Tiles;
use crate::index::NULL_INDEX;
use crate::search::{EdgeScratch, OutEdge, SearchGraph};

/// The `node` of an impassable tile.
const BLOCKED: u32 = NULL_INDEX;
/// The `node` of a passable tile that is not a subgoal.
const FREE: u32 = NULL_INDEX - 1;

/// The data of one tile, in a quarter of a cache line.
#[derive(Clone, Copy, Debug, Archive)]
#[repr(align(16))]
struct GridCell {
    /// For each cardinal direction: twice the number of consecutive [`FREE`] tiles, plus 1 if a subgoal follows them.
    clearances: [u16; 4],
    /// The index of the subgoal on this tile, or [`FREE`] or [`BLOCKED`].
    node: u32,
    /// A bit for each diagonal direction in which a step is allowed.
    diagonal_mask: u8,
}

#[derive(Clone, Debug, Archive)]
pub struct SubgoalGraph {
    /// In row-major order, padded with a border of impassable tiles.
    cells: Vec<GridCell>,
    stride: usize,
    /// The tile of each subgoal.
    pub node_tiles: Vec<[i32; 2]>,
}

impl SubgoalGraph {
    pub fn new(tiles: &Tiles) -> Self {
        let stride = tiles.size[0] + 2;
        let mut is_passable = vec![false; stride * (tiles.size[1] + 2)];
        for (padded_row, row) in is_passable.chunks_mut(stride).skip(1).zip(tiles.cost_rows()) {
            padded_row[1..].iter_mut().zip(row).for_each(|(is_passable, cost)| *is_passable = cost.is_finite());
        }
        let mut graph = Self {
            cells: vec![GridCell { clearances: [0; 4], node: BLOCKED, diagonal_mask: 0 }; is_passable.len()],
            stride,
            node_tiles: Vec::new(),
        };
        for index in (0..is_passable.len()).filter(|&index| is_passable[index]) {
            let (mut diagonal_mask, mut is_subgoal) = (0, false);
            for diagonal in 0..4 {
                let (x_neighbor, y_neighbor) =
                    (graph.offset_index(index, diagonal & 1, 1), graph.offset_index(index, 2 + diagonal / 2, 1));
                let are_sides_passable = is_passable[x_neighbor] & is_passable[y_neighbor];
                let is_diagonal_passable = is_passable[x_neighbor + y_neighbor - index];
                diagonal_mask |= u8::from(are_sides_passable & is_diagonal_passable) << diagonal;
                is_subgoal |= are_sides_passable & !is_diagonal_passable;
            }
            (graph.cells[index].node, graph.cells[index].diagonal_mask) =
                (if is_subgoal { graph.node_tiles.len() as u32 } else { FREE }, diagonal_mask);
            graph.node_tiles.extend(is_subgoal.then(|| [(index % stride) as i32 - 1, (index / stride) as i32 - 1]));
            graph.update_clearances(index, [0, 2]);
        }
        (0..is_passable.len())
            .rev()
            .filter(|&index| is_passable[index])
            .for_each(|index| graph.update_clearances(index, [1, 3]));
        graph
    }

    /// Derives a cell's clearances from those of its neighbors in `directions`, which must be up to date.
    #[inline]
    fn update_clearances(&mut self, index: usize, directions: [usize; 2]) {
        for direction in directions {
            let neighbor = self.cells[self.offset_index(index, direction, 1)];
            self.cells[index].clearances[direction] = if neighbor.node == FREE {
                neighbor.clearances[direction] + 2
            } else {
                u16::from(neighbor.node != BLOCKED)
            };
        }
    }

    /// The index of the cell `step_count` tiles from `index` in a cardinal direction.
    #[inline]
    fn offset_index(&self, index: usize, direction: usize, step_count: usize) -> usize {
        let offset = step_count * if direction < 2 { 1 } else { self.stride };
        if direction.is_multiple_of(2) { index - offset } else { index + offset }
    }

    #[inline]
    fn cell_index(&self, [x, y]: [i32; 2]) -> usize {
        (y as usize + 1) * self.stride + x as usize + 1
    }

    /// Sets `edges` to the subgoals through which any shortest path from the passable `tile` can enter the graph.
    pub fn connect_endpoint(&self, tile: [i32; 2], edges: &mut Vec<OutEdge>) {
        edges.clear();
        match self.cells[self.cell_index(tile)].node {
            FREE => self.find_reachable_subgoals(self.cell_index(tile), edges),
            node => edges.push(OutEdge { node, cost: 0 }),
        }
    }

    /// Appends the subgoals that are direct-h-reachable from the cell `origin`. It steps along each diagonal and scans
    /// both of its cardinal directions at each step, never farther than at the previous step.
    fn find_reachable_subgoals(&self, origin: usize, edges: &mut Vec<OutEdge>) {
        // Adds the subgoal that ends the clearance, if within `max_steps`, and returns the limit for the next scan.
        let scan_cardinal = |edges: &mut Vec<OutEdge>, index: usize, direction: usize, max_steps: u16, cost: u32| {
            let clearance = self.cells[index].clearances[direction];
            if clearance < 2 * max_steps && clearance % 2 == 1 {
                let step_count = clearance / 2 + 1;
                edges.push(OutEdge {
                    node: self.cells[self.offset_index(index, direction, step_count.into())].node,
                    cost: cost + u32::from(step_count) * CARDINAL_LENGTH,
                });
            }
            max_steps.min(clearance / 2)
        };
        let origin_limits = [0, 1, 2, 3].map(|direction| scan_cardinal(edges, origin, direction, u16::MAX / 2, 0));
        for diagonal in 0..4 {
            let (x_direction, y_direction) = (diagonal & 1, 2 + diagonal / 2);
            let (mut index, mut cost, mut limits) =
                (origin, 0, [origin_limits[x_direction], origin_limits[y_direction]]);
            let index_step =
                self.offset_index(self.offset_index(origin, x_direction, 1), y_direction, 1).wrapping_sub(origin);
            while self.cells[index].diagonal_mask >> diagonal & 1 != 0 {
                (index, cost) = (index.wrapping_add(index_step), cost + DIAGONAL_LENGTH);
                if self.cells[index].node != FREE {
                    edges.push(OutEdge { node: self.cells[index].node, cost });
                    break;
                }
                limits = [
                    scan_cardinal(edges, index, x_direction, limits[0], cost),
                    scan_cardinal(edges, index, y_direction, limits[1], cost),
                ];
            }
        }
    }

    /// Whether the diagonal-first path between two passable tiles is unobstructed, and its cardinal part passes
    /// through no subgoal.
    pub fn is_directly_reachable(&self, from: [i32; 2], to: [i32; 2]) -> bool {
        let ([cardinal, diagonal], turning_point) = (count_steps(from, to), find_turning_point(from, to));
        let (x_direction, y_direction) = (usize::from(to[0] > from[0]), 2 + usize::from(to[1] > from[1]));
        let clearance = self.cells[self.cell_index(turning_point)].clearances
            [if turning_point[0] == to[0] { y_direction } else { x_direction }];
        let index_at = |step: u32| {
            let index = self.offset_index(self.cell_index(from), x_direction, step as usize);
            self.offset_index(index, y_direction, step as usize)
        };
        u32::from(clearance.div_ceil(2)) >= cardinal
            && (0..diagonal)
                .all(|step| self.cells[index_at(step)].diagonal_mask >> (x_direction + 2 * (y_direction - 2)) & 1 != 0)
    }
}

impl SearchGraph for SubgoalGraph {
    fn node_count(&self) -> usize {
        self.node_tiles.len()
    }

    fn out_edges<'a>(&'a self, node: u32, scratch: &'a mut EdgeScratch) -> &'a [OutEdge] {
        scratch.edges.clear();
        self.find_reachable_subgoals(self.cell_index(self.node_tiles[node as usize]), &mut scratch.edges);
        &scratch.edges
    }
}
