//! Conservative tests of one triangle against the 16 blocks of a cell.
//!
//! An edge function is tested at the pixel of a block where it is greatest, to reject the block, and where it is least,
//! to accept it: Abrash, "Rasterization on Larrabee", 2009.

use super::compaction::find_nonnegative;
use super::queue::TriangleBounds;
use super::setup::TriangleSetup;
use crate::tiling::*;
use alberti_core::simd::*;

/// If the bounding box of a triangle overlaps more cells than this, all of them are first tested together.
const MAX_UNFILTERED_CELLS: u32 = 3;

/// The bounds of 16 triangles, and of their functions over a block.
pub struct CellTest<'a, S: Simd> {
    simd: S,
    setup: &'a TriangleSetup,
    /// The first and last columns, and the first and last rows.
    pixel_bounds: [SimdArray<i32>; 4],
    /// The greatest value of each edge function over the block at the anchor, and the difference to its least.
    edge_maxima: [SimdArray<i32>; 3],
    edge_ranges: [SimdArray<i32>; 3],
    /// The greatest inverse depth in the anchor pixel.
    max_depth_starts: SimdArray<f32>,
}

/// The blocks of one cell that a triangle overlaps.
pub struct CellCoverage<S: Simd> {
    pub cell: usize,
    /// Bit masks of the blocks in which it may cover a sample, and of those in which it covers all.
    pub active: u16,
    pub interior: u16,
    /// For each block, an upper bound of its inverse depth.
    pub max_inverse_depth: Floats<S>,
}

impl<'a, S: Simd> CellTest<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, setup: &'a TriangleSetup, bounds: &TriangleBounds<S>, sample_count: usize) -> Self {
        let maxima = setup.bound_edge_functions::<S, true>(simd, sample_count);
        let minima = setup.bound_edge_functions::<S, false>(simd, sample_count);
        let TriangleBounds { columns: [left, right], rows: [top, bottom], .. } = *bounds;
        let mut edge_maxima = [SimdArray::default(); 3];
        let mut edge_ranges = edge_maxima;
        for edge in 0..3 {
            edge_maxima[edge] = SimdArray(maxima[edge].into());
            edge_ranges[edge] = SimdArray((maxima[edge] - minima[edge]).into());
        }
        Self {
            simd,
            setup,
            pixel_bounds: [
                SimdArray(left.into()),
                SimdArray(right.into()),
                SimdArray(top.into()),
                SimdArray(bottom.into()),
            ],
            edge_maxima,
            edge_ranges,
            max_depth_starts: SimdArray(setup.bound_depth_start(simd, sample_count).into()),
        }
    }

    /// Returns more than the difference in the inverse depth of `triangle` between any two samples of a block.
    #[inline(always)]
    pub fn get_depth_range(&self, triangle: usize) -> f32 {
        let [dx, dy] = self.setup.get_depth_plane(triangle).steps;
        (dx.abs() + dy.abs()) * BLOCK_SIZE as f32
    }

    /// Returns a bit mask of the cells of the tile in which no edge function of `triangle` is negative everywhere.
    #[inline(always)]
    fn find_overlapped_cells(&self, triangle: usize) -> u32 {
        // Each half of the cells is two rows.
        let lanes = LANE_INDICES.load(self.simd);
        let x = (lanes & (CELL_COLUMN_COUNT as i32 - 1)) * CELL_SIZE - ANCHOR_PIXEL[0];
        let y = (lanes >> CELL_COLUMN_COUNT.ilog2()) * CELL_SIZE - ANCHOR_PIXEL[1];
        let mut signs = [splat_i32(self.simd, 0); 2];
        for (edge, [dx, dy]) in self.setup.edge_steps.iter().enumerate() {
            let (dx, dy) = (dx.0[triangle], dy.0[triangle]);
            let maximum =
                self.edge_maxima[edge].0[triangle].wrapping_add((dx.max(0) + dy.max(0)) * (CELL_SIZE - BLOCK_SIZE));
            let values = x * dx + y * dy + maximum;
            signs = [signs[0] | values, signs[1] | (values + dy.wrapping_mul(2 * CELL_SIZE))];
        }
        u32::from(find_nonnegative(signs[0])) | u32::from(find_nonnegative(signs[1])) << LANES
    }

    /// Calls `visit` for each cell in which `triangle` may cover a sample.
    #[inline(always)]
    pub fn for_each_cell(&self, triangle: usize, mut visit: impl FnMut(CellCoverage<S>)) {
        let (simd, triangle) = (self.simd, triangle % LANES);
        let [left, right, top, bottom] = self.pixel_bounds.each_ref().map(|bounds| bounds.0[triangle]);
        let (rect, plane) =
            (Rect { columns: [left, right], rows: [top, bottom] }, self.setup.get_depth_plane(triangle));
        let [x, y] = get_block_origins(simd, 0);
        let (x, y) = (x - ANCHOR_PIXEL[0], y - ANCHOR_PIXEL[1]);

        // The greatest values in the blocks of cell 0.
        let mut maxima = [x; 3];
        for (edge, [dx, dy]) in self.setup.edge_steps.iter().enumerate() {
            maxima[edge] = x * dx.0[triangle] + y * dy.0[triangle] + self.edge_maxima[edge].0[triangle];
        }
        let [depth_x, depth_y] = plane.steps.map(|step| i32::from(step > 0.0) * (BLOCK_SIZE - 1));
        let (depth_x, depth_y) = (x + depth_x, y + depth_y);
        let mut cells = rect.cell_mask();
        if cells.count_ones() > MAX_UNFILTERED_CELLS {
            cells &= self.find_overlapped_cells(triangle);
        }
        for cell in iter_set_bits(cells) {
            let [left, top] = BLOCK_ORIGINS[cell * LANES % BLOCK_COUNT];
            let mut values = maxima;
            for (values, [dx, dy]) in values.iter_mut().zip(&self.setup.edge_steps) {
                *values += dx.0[triangle].wrapping_mul(left).wrapping_add(dy.0[triangle].wrapping_mul(top));
            }
            let active = find_nonnegative(values[0] | values[1] | values[2]) & rect.find_overlapped_blocks(cell);
            if active == 0 {
                continue;
            }
            let [a, b, c] = self.edge_ranges.each_ref().map(|ranges| ranges.0[triangle]);
            let interior = active & find_nonnegative((values[0] - a) | (values[1] - b) | (values[2] - c));
            let max_inverse_depth = (to_floats(depth_x + left) * plane.steps[0]
                + to_floats(depth_y + top) * plane.steps[1]
                + self.max_depth_starts.0[triangle])
                .min_deterministic(plane.max);
            visit(CellCoverage { cell: cell % CELL_COUNT, active, interior, max_inverse_depth });
        }
    }
}
