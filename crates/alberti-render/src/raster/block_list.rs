//! Coarse rasterization: lists the blocks that each of 16 triangles may cover.

use super::cell_test::{CellCoverage, CellTest};
use super::compaction::{Compaction, find_nonnegative};
use super::queue::TriangleBounds;
use super::setup::TriangleSetup;
use super::visibility_buffer::{HiZ, INVALID_TRIANGLE_ID, VisibilityBuffer};
use crate::tiling::*;
use alberti_core::simd::*;

/// Triangles whose bounding boxes span at most this many block columns and rows are listed together, one per lane.
const MAX_LANE_PARALLEL_SIZE: i32 = 4;

/// Updating the Hi-Z of a cell costs about as much as rasterizing two blocks, so it is not worthwhile for fewer than this.
const MIN_BLOCKS_FOR_HIZ_UPDATE: u32 = 4;

/// A unit of rasterization work: a lane of a [`TriangleSetup`] and a block of the tile.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct TriangleBlock(i32);

impl TriangleBlock {
    #[inline(always)]
    pub fn new(triangle_lane: usize, block: usize) -> Self {
        Self((triangle_lane * BLOCK_COUNT + block) as i32)
    }

    /// Creates a value for uses that ignore the triangle.
    #[inline(always)]
    pub fn from_block(block: usize) -> Self {
        Self(block as i32)
    }

    /// Returns the same triangle in the block `block_count` further in the cell.
    #[inline(always)]
    pub fn offset(self, block_count: usize) -> Self {
        Self(self.0 + block_count as i32)
    }

    #[inline(always)]
    pub fn triangle_lane(self) -> usize {
        self.0 as usize / BLOCK_COUNT % LANES
    }

    #[inline(always)]
    pub fn block_index(self) -> usize {
        self.0 as usize % BLOCK_COUNT
    }
}

struct BlockVec<const CAPACITY: usize> {
    values: Box<[i32; CAPACITY]>,
    len: usize,
}

impl<const CAPACITY: usize> Default for BlockVec<CAPACITY> {
    fn default() -> Self {
        Self { values: Box::new([0; _]), len: 0 }
    }
}

impl<const CAPACITY: usize> BlockVec<CAPACITY> {
    #[inline(always)]
    fn push<S: Simd>(&mut self, triangle_blocks: Ints<S>, active: u16) {
        let (compaction, len) = (Compaction::new(triangle_blocks.simd, active), self.len);
        compaction.store(&mut *self.values, len, triangle_blocks);
        self.len = len + compaction.count;
    }

    /// Appends the `active` ones of the 16 blocks from `first`.
    #[inline(always)]
    fn push_cell<S: Simd>(&mut self, simd: S, first: i32, active: u16) {
        let (compaction, len) = (Compaction::new(simd, active), self.len);
        compaction.store_sequence(&mut *self.values, len, first);
        self.len = len + compaction.count;
    }
}

/// The triangle blocks to rasterize for one [`TriangleSetup`].
#[derive(Default)]
pub struct TriangleBlockList {
    tested: BlockVec<{ LANES * BLOCK_COUNT + LANES }>,
    accepted: BlockVec<{ BLOCK_COUNT + LANES }>,
}

impl TriangleBlockList {
    /// The blocks whose samples need coverage and depth tests.
    #[inline(always)]
    pub fn as_slice(&self) -> &[TriangleBlock] {
        bytemuck::cast_slice(&self.tested.values[..self.tested.len])
    }

    /// The empty blocks that an opaque triangle covers entirely. They must be written before the others.
    #[inline(always)]
    pub fn get_accepted(&self) -> &[TriangleBlock] {
        bytemuck::cast_slice(&self.accepted.values[..self.accepted.len])
    }

    /// Lists the blocks of the `valid` triangles. If they are opaque, it records the accepted ones in `visibility`. `center_hiz` is that
    /// of the pixel centers, if they are rasterized in addition to the samples.
    #[inline(always)]
    pub fn update<S: Simd>(
        &mut self,
        (setup, bounds, valid): (&TriangleSetup, &TriangleBounds<S>, Mask<S>),
        is_opaque: bool,
        visibility: &mut VisibilityBuffer,
        center_hiz: Option<&HiZ>,
    ) {
        let (simd, [left, right], [top, bottom]) = (valid.token(), bounds.columns, bounds.rows);
        let (first, spans) = ([left >> 2, top >> 2], [(right >> 2) - (left >> 2), (bottom >> 2) - (top >> 2)]);
        let small = valid & spans[0].max(spans[1]).simd_lt(MAX_LANE_PARALLEL_SIZE);
        let edge_maxima = setup.bound_edge_functions::<S, true>(simd, visibility.sample_count());
        (self.tested.len, self.accepted.len) = (0, 0);
        self.list_small_triangles(setup, edge_maxima, first, spans, small);

        let large = mask_to_bits(valid & !small);
        if large == 0 {
            return;
        }
        let cell_test = CellTest::new(simd, setup, bounds, visibility.sample_count());
        for triangle in iter_set_bits(large) {
            let (id, depth_range) = (splat_i32(simd, setup.ids.0[triangle]), cell_test.get_depth_range(triangle));
            cell_test.for_each_cell(
                triangle,
                #[inline(always)]
                |CellCoverage { cell, mut active, mut interior, max_inverse_depth }| {
                    if visibility.is_hiz_dirty(cell) && active.count_ones() >= MIN_BLOCKS_FOR_HIZ_UPDATE {
                        visibility.update_hiz(simd, cell);
                    }
                    let mut hiz = visibility.hiz()[cell].load(simd);
                    if let Some(center_hiz) = center_hiz {
                        hiz = hiz.min_deterministic(center_hiz[cell].load(simd));
                    }
                    active &= mask_to_bits(max_inverse_depth.simd_ge(hiz));
                    interior &= if is_opaque { active } else { 0 };
                    let TriangleBlock(first) = TriangleBlock::new(triangle, cell * LANES);
                    if interior != 0 {
                        let is_before_far = max_inverse_depth.simd_gt(visibility.far() + depth_range);
                        let block_ids = &mut visibility.block_ids[cell];
                        interior &= mask_to_bits(is_before_far)
                            & mask_to_bits(block_ids.load(simd).simd_eq(INVALID_TRIANGLE_ID));
                        block_ids.store(mask_from_bits(simd, interior).select(id, block_ids.load(simd)));
                        self.accepted.push_cell(simd, first, interior);
                    }
                    self.tested.push_cell(simd, first, active & !interior);
                },
            );
        }
    }

    /// Steps all `active` triangles over their bounding boxes, which start at the block column and row `first`.
    #[inline(always)]
    fn list_small_triangles<S: Simd>(
        &mut self,
        setup: &TriangleSetup,
        mut row_values: [Ints<S>; 3],
        [left, mut row]: [Ints<S>; 2],
        [column_span, row_span]: [Ints<S>; 2],
        active: Mask<S>,
    ) {
        let simd = active.token();
        let mut steps = [[left; 2]; 3];
        for (edge, [dx, dy]) in setup.edge_steps.iter().enumerate() {
            let (dx, dy) = (dx.load(simd), dy.load(simd));
            row_values[edge] += dx * (left * BLOCK_SIZE - ANCHOR_PIXEL[0]) + dy * (row * BLOCK_SIZE - ANCHOR_PIXEL[1]);
            steps[edge] = [dx * BLOCK_SIZE, dy * BLOCK_SIZE];
        }
        // A lane is past its last column or row once its counter is negative.
        let mut rows_left = active.select(row_span, splat_i32(simd, -1));
        while find_nonnegative(rows_left) != 0 {
            let row_offsets = LANE_INDICES.load(simd) * BLOCK_COUNT as i32 + get_row_block_offset(row);
            let (mut values, mut column, mut columns_left) = (row_values, left, column_span | rows_left >> 31);
            while find_nonnegative(columns_left) != 0 {
                let may_cover = find_nonnegative(values[0] | values[1] | values[2] | columns_left);
                self.tested.push(row_offsets + get_column_block_offset(column), may_cover);
                (column, columns_left) = (column + 1, columns_left - 1);
                for edge in 0..3 {
                    values[edge] += steps[edge][0];
                }
            }
            (row, rows_left) = (row + 1, rows_left - 1);
            for edge in 0..3 {
                row_values[edge] += steps[edge][1];
            }
        }
    }
}
