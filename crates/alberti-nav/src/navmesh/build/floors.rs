//! Marking the zones of a tile's walkable subcells, and partitioning those subcells into floors.
//!
//! A floor is a connected set of subcells that are covered by the same zones. It never overlaps itself vertically, so
//! it can be triangulated in 2D. Subcell `i` of span `s` has the index `4 * s + i`.

use std::collections::VecDeque;

use alberti_core::math::DVec2;

use super::clearance::{MIN_CLEARANCE, SUBCELL_CENTERS};
use super::part::ZoneId;
use super::tile::{BORDER_CELLS, TileInput};
use super::voxelize::{DIRECTIONS, GRID_WIDTH, Voxels, get_column_coordinates};
use crate::index::NULL_INDEX;
use crate::navmesh::heightfield::{Floor, FloorHeights, TILE_CELLS};

/// The floor of a walkable subcell that belongs to an adjacent tile.
pub const OUTSIDE_TILE: u32 = NULL_INDEX - 1;
const UNASSIGNED: u32 = NULL_INDEX - 2;

pub struct FloorPartition {
    /// The floor of each subcell: [`NULL_INDEX`] if it is not walkable.
    pub subcell_floors: Vec<u32>,
    /// For each subcell, an id of the set of zones that cover it.
    pub subcell_areas: Vec<u32>,
    pub floors: Vec<Floor>,
    pub floor_zones: Vec<Vec<ZoneId>>,
}

impl Voxels {
    /// The subcell next to `subcell` in `direction`, or [`NULL_INDEX`].
    #[inline]
    pub fn find_adjacent_subcell(&self, subcell: u32, direction: usize) -> u32 {
        let axis_bit = 1 << (direction & 1);
        if (subcell & axis_bit == 0) == (direction < 2) {
            return subcell ^ axis_bit;
        }
        match self.spans[subcell as usize / 4].neighbors[direction] {
            NULL_INDEX => NULL_INDEX,
            span => (4 * span + subcell % 4) ^ axis_bit,
        }
    }

    /// The center of `subcell` in grid space, and the height of its floor.
    pub fn get_subcell_center(&self, subcell: u32) -> (DVec2, f64) {
        let span = &self.spans[subcell as usize / 4];
        (self.get_column_origin(span.column) + SUBCELL_CENTERS[subcell as usize % 4], span.height)
    }
}

/// The number of columns by which `column` is outside the tile.
fn get_border_depth(column: u32) -> i32 {
    let ([x, z], first) = (get_column_coordinates(column), BORDER_CELLS as i32);
    (first - x.min(z)).max(x.max(z) + 1 - first - TILE_CELLS as i32).max(0)
}

impl FloorPartition {
    pub fn new(input: &TileInput, voxels: &Voxels, clearances: &[f32]) -> Self {
        let mut subcell_floors = vec![NULL_INDEX; clearances.len()];
        for (index, span) in voxels.spans.iter().enumerate() {
            if let Some(&floor) = [UNASSIGNED, OUTSIDE_TILE].get(get_border_depth(span.column) as usize) {
                let walkable = (4 * index..4 * index + 4).filter(|&subcell| clearances[subcell] >= MIN_CLEARANCE);
                walkable.for_each(|subcell| subcell_floors[subcell] = floor);
            }
        }
        let subcell_areas = vec![0; clearances.len()];
        let mut partition = Self { subcell_floors, subcell_areas, floors: Vec::new(), floor_zones: Vec::new() };
        let area_zones = partition.mark_zones(input, voxels);
        let mut column_spans = vec![NULL_INDEX; GRID_WIDTH * GRID_WIDTH];
        for seed in 0..clearances.len() {
            if partition.subcell_floors[seed] == UNASSIGNED {
                column_spans.fill(NULL_INDEX);
                partition.flood_fill(voxels, seed as u32, &mut column_spans);
                partition.floors.push(create_floor(voxels, &column_spans));
                partition.floor_zones.push(area_zones[partition.subcell_areas[seed] as usize].clone());
            }
        }
        partition
    }

    /// Sets `subcell_areas`, and returns the zones of each area.
    fn mark_zones(&mut self, input: &TileInput, voxels: &Voxels) -> Vec<Vec<ZoneId>> {
        let mut area_zones = vec![Vec::new()];
        for zone in &input.zones {
            let mut area_remap = vec![NULL_INDEX; area_zones.len()];
            for (subcell, area) in (0..).zip(&mut self.subcell_areas) {
                if self.subcell_floors[subcell as usize] != NULL_INDEX
                    && let (position, height) = voxels.get_subcell_center(subcell)
                    && zone.contains_height(height)
                    && zone.contains_position(position)
                {
                    if area_remap[*area as usize] == NULL_INDEX {
                        area_remap[*area as usize] = area_zones.len() as u32;
                        area_zones.push([&area_zones[*area as usize][..], &[zone.id]].concat());
                    }
                    *area = area_remap[*area as usize];
                }
            }
        }
        area_zones
    }

    /// Grows the next floor breadth-first from `seed`. `column_spans` receives the span that it covers or touches in
    /// each column.
    fn flood_fill(&mut self, voxels: &Voxels, seed: u32, column_spans: &mut [u32]) {
        let (floor, area) = (self.floors.len() as u32, self.subcell_areas[seed as usize]);
        let mut is_column_covered = [false; GRID_WIDTH * GRID_WIDTH];
        // To avoid overlap, the floor must have no other span in the 3×3 columns around a span that it covers.
        let mut try_cover_span = |span: u32| {
            let column = voxels.spans[span as usize].column as usize;
            if is_column_covered[column] {
                return column_spans[column] == span;
            }
            let mut block = [(column, span); 9];
            for (direction, [x, z]) in DIRECTIONS.into_iter().enumerate() {
                let offset = |x: i32, z: i32| column.wrapping_add_signed((z * GRID_WIDTH as i32 + x) as isize);
                block[direction] = (offset(x, z), voxels.spans[span as usize].neighbors[direction]);
                block[direction + 4] = (offset(x - z, z + x), voxels.find_diagonal_span(span, direction));
            }
            is_column_covered[column] =
                block.iter().all(|&(column, span)| column_spans[column] == NULL_INDEX || column_spans[column] == span);
            if is_column_covered[column] {
                block.into_iter().for_each(|(column, span)| column_spans[column] = span);
            }
            is_column_covered[column]
        };
        try_cover_span(seed / 4);
        self.subcell_floors[seed as usize] = floor;
        let mut queue = VecDeque::from([seed]);
        while let Some(subcell) = queue.pop_front() {
            for direction in 0..4 {
                let candidate = voxels.find_adjacent_subcell(subcell, direction);
                if self.subcell_floors.get(candidate as usize) == Some(&UNASSIGNED)
                    && self.subcell_areas[candidate as usize] == area
                    && try_cover_span(candidate / 4)
                {
                    self.subcell_floors[candidate as usize] = floor;
                    queue.push_back(candidate);
                }
            }
        }
    }
}

fn create_floor(voxels: &Voxels, column_spans: &[u32]) -> Floor {
    let (mut cell_mask, mut offsets, mut base) = (Box::new([0; TILE_CELLS]), vec![0.0; TILE_CELLS * TILE_CELLS], None);
    for (cell, offset) in offsets.iter_mut().enumerate() {
        let (x, z) = (cell % TILE_CELLS, cell / TILE_CELLS);
        if let Some(span) = voxels.spans.get(column_spans[(z + BORDER_CELLS) * GRID_WIDTH + x + BORDER_CELLS] as usize)
        {
            cell_mask[z] |= 1 << x;
            *offset = (span.height - *base.get_or_insert(span.height)) as f32;
        }
    }
    let (base, is_constant) = (base.unwrap_or(0.0), offsets.iter().all(|&offset| offset == 0.0));
    let heights = if is_constant { FloorHeights::Constant(base) } else { FloorHeights::Cells(base, offsets) };
    Floor { cell_mask: Some(cell_mask), heights }
}
