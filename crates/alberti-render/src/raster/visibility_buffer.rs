//! The visibility buffer of a tile: a triangle id and an inverse depth per sample, with a hierarchical Z (Hi-Z) level
//! of one value per block.
//!
//! Burns and Hunt, "The Visibility Buffer: A Cache-Friendly Approach to Deferred Shading", 2013. Greene, Kass and
//! Miller, "Hierarchical Z-Buffer Visibility", 1993.

use std::hint::select_unpredictable;

use super::block_list::TriangleBlock;
use super::coverage::Coverage;
use super::setup::{BlockIncrements, CENTER_SAMPLE, TriangleSetup};
use crate::tiling::*;
use alberti_core::simd::*;

/// The id of a sample that no triangle covers.
pub const INVALID_TRIANGLE_ID: i32 = -1;
/// The id of a block whose samples may differ.
pub const MIXED_TRIANGLE_IDS: i32 = -2;

/// For each block of each cell, a lower bound of the inverse depth of its samples.
pub type HiZ = [SimdArray<f32>; CELL_COUNT];

/// One sample of each pixel of a block.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SampleLayer {
    pub inverse_depth: SimdArray<f32>,
    pub ids: SimdArray<i32>,
}

impl SampleLayer {
    #[inline(always)]
    pub fn find_covered<S: Simd>(&self, simd: S) -> Mask<S> {
        self.ids.load(simd).simd_ne(INVALID_TRIANGLE_ID)
    }

    /// Writes `id` and `inverse_depth` to the `covered` pixels that pass the depth test. Returns a mask of those whose
    /// stored inverse depth was equal.
    #[inline(always)]
    fn test_and_write<S: Simd>(&mut self, covered: Mask<S>, inverse_depth: Floats<S>, id: Ints<S>) -> Mask<S> {
        let (stored_depth, stored_ids) = (self.inverse_depth.load(id.simd), self.ids.load(id.simd));
        // A full store, because after a masked store the load for the next small triangle would stall.
        let inverse_depth = covered.select(inverse_depth, splat_f32(id.simd, f32::NAN));
        self.inverse_depth.store(inverse_depth.max_deterministic(stored_depth));
        self.ids.store(inverse_depth.simd_ge(stored_depth).select(id, stored_ids));
        inverse_depth.simd_eq(stored_depth)
    }
}

/// The bits that a column or a row contributes to the address of a pixel's inverse depth, for
/// [`VisibilityBuffer::write_pixels`]. An address counts 32-bit values. From the lowest, its bits are the column and row
/// in the block, a zero, the column and row of the block in its cell, and those of the cell.
#[derive(Clone, Copy)]
pub struct SampleAddress<S: Simd> {
    pub bits: Ints<S>,
    /// The bits of the last column or row.
    mask: Ints<S>,
}

impl<S: Simd> SampleAddress<S> {
    const BLOCK_SHIFT: u32 = (2 * LANES).ilog2();

    #[inline(always)]
    pub fn from_column(column: Ints<S>) -> Self {
        let last = splat_i32(column.simd, MAX_TILE_SIZE[0] - 1);
        Self { bits: Self::spread_column(column), mask: Self::spread_column(last) }
    }

    #[inline(always)]
    pub fn from_row(row: Ints<S>) -> Self {
        Self { bits: Self::spread_row(row), mask: Self::spread_row(splat_i32(row.simd, MAX_TILE_SIZE[1] - 1)) }
    }

    #[inline(always)]
    fn spread_column(column: Ints<S>) -> Ints<S> {
        get_column_block_offset(column >> 2) << Self::BLOCK_SHIFT | column & 3
    }

    #[inline(always)]
    fn spread_row(row: Ints<S>) -> Ints<S> {
        get_row_block_offset(row >> 2) << Self::BLOCK_SHIFT | (row & 3) << 2
    }

    /// Returns the bits of the next column or row. Subtracting the mask carries across the bits outside it.
    #[inline(always)]
    pub fn increment(self) -> Self {
        Self { bits: (self.bits - self.mask) & self.mask, ..self }
    }
}

/// A tile's depth and id buffers.
pub struct VisibilityBuffer {
    /// One layer per sample for each block, in block order.
    layers: Box<[SampleLayer; BLOCK_COUNT * MAX_SAMPLES]>,
    sample_count: usize,
    hiz: HiZ,
    /// For each block of each cell, the id that all its samples have, or [`MIXED_TRIANGLE_IDS`].
    pub block_ids: [SimdArray<i32>; CELL_COUNT],
    /// Bit mask of the cells that were written since their `hiz` was computed.
    dirty_cells: u32,
    /// Bit mask of the cells whose layers are valid. The others are empty, and are cleared on first use.
    pub initialized_cells: u32,
    /// Inverse depth of the far plane.
    far: f32,
}

impl Default for VisibilityBuffer {
    fn default() -> Self {
        let layers = bytemuck::zeroed_box();
        Self {
            layers,
            sample_count: 1,
            hiz: [SimdArray::default(); CELL_COUNT],
            block_ids: [SimdArray::default(); CELL_COUNT],
            dirty_cells: 0,
            initialized_cells: 0,
            far: 0.0,
        }
    }
}

impl VisibilityBuffer {
    /// Clears the buffer to the inverse depth `far`. Samples beyond it fail the depth test.
    pub fn clear(&mut self, samples: SamplePattern, far: f32) {
        (self.sample_count, self.far, self.dirty_cells, self.initialized_cells) = (samples.count(), far, 0, 0);
        self.hiz.fill(SimdArray([far; LANES]));
        self.block_ids.fill(SimdArray([INVALID_TRIANGLE_ID; LANES]));
    }

    /// Clears the cells in the bit mask `cells` that are not yet initialized.
    #[inline(always)]
    pub fn initialize_cells(&mut self, cells: u32) {
        let empty =
            SampleLayer { inverse_depth: SimdArray([self.far; LANES]), ids: SimdArray([INVALID_TRIANGLE_ID; LANES]) };
        for cell in iter_set_bits(cells & !self.initialized_cells) {
            self.layers[cell * LANES * self.sample_count..][..LANES * self.sample_count].fill(empty);
        }
        self.initialized_cells |= cells;
    }

    /// Records that the cells in the bit mask `cells` were written.
    pub fn mark_hiz_dirty(&mut self, cells: u32) {
        self.dirty_cells |= cells;
    }

    /// Inverse depth of the far plane.
    pub fn far(&self) -> f32 {
        self.far
    }

    pub fn sample_count(&self) -> usize {
        self.sample_count
    }

    /// Like [`VisibilityBuffer::block`], for loops with a constant sample count.
    #[inline(always)]
    pub fn layers<const SAMPLES: usize>(&self, block: usize) -> &[SampleLayer; SAMPLES] {
        &self.layers.as_chunks().0[block % BLOCK_COUNT]
    }

    /// A block's layers, one for each sample.
    #[inline(always)]
    pub fn block(&self, block: usize) -> &[SampleLayer] {
        &self.layers[block * self.sample_count..][..self.sample_count]
    }

    #[inline(always)]
    pub fn hiz(&self) -> &HiZ {
        &self.hiz
    }

    /// Returns whether geometry within `rect`, in tile coordinates, and no closer than `max_inverse_depth` may be
    /// visible.
    #[inline(always)]
    pub fn passes_hiz_test<S: Simd>(&mut self, simd: S, rect: Rect, max_inverse_depth: f32) -> bool {
        for cell in iter_set_bits(rect.cell_mask()) {
            let overlapped = rect.find_overlapped_blocks(cell);
            // Outdated Hi-Z values are conservative, so they are recomputed only if they fail to reject.
            let may_pass = overlapped & mask_to_bits(self.hiz[cell].load(simd).simd_le(max_inverse_depth));
            if may_pass != 0 {
                let is_empty = self.block_ids[cell].load(simd).simd_eq(INVALID_TRIANGLE_ID);
                if !self.is_hiz_dirty(cell) || may_pass & mask_to_bits(is_empty) != 0 {
                    return true;
                }
                self.update_hiz(simd, cell);
                if overlapped & mask_to_bits(self.hiz[cell].load(simd).simd_le(max_inverse_depth)) != 0 {
                    return true;
                }
            }
        }
        false
    }

    /// Returns whether `cell` was written since its Hi-Z was computed.
    #[inline(always)]
    pub fn is_hiz_dirty(&self, cell: usize) -> bool {
        self.dirty_cells >> cell & 1 != 0
    }

    /// Recomputes the minimum inverse depth of each block of `cell`.
    #[inline(always)]
    pub fn update_hiz<S: Simd>(&mut self, simd: S, cell: usize) {
        self.hiz[cell].store(self.reduce_blocks::<S, false>(simd, cell));
        self.dirty_cells &= !(1 << cell);
    }

    /// Returns the greatest (if `MAX`) or least inverse depth of each block of `cell`, which must be initialized.
    #[inline(always)]
    pub fn reduce_blocks<S: Simd, const MAX: bool>(&self, simd: S, cell: usize) -> Floats<S> {
        let mut blocks = [splat_f32(simd, 0.0); LANES];
        if self.sample_count == 1 {
            for (block, extreme) in blocks.iter_mut().enumerate() {
                *extreme = self.layers::<1>(cell % CELL_COUNT * LANES + block)[0].inverse_depth.load(simd);
            }
        } else {
            for (block, extreme) in blocks.iter_mut().enumerate() {
                let [first, others @ ..] = self.layers::<MAX_SAMPLES>(cell % CELL_COUNT * LANES + block);
                *extreme = first.inverse_depth.load(simd);
                for layer in others {
                    *extreme = select_extreme::<S, MAX>(*extreme, layer.inverse_depth.load(simd));
                }
            }
        }
        // Each group of four blocks is reduced to one column per block, and then across its rows.
        let mut groups = [splat_i32(simd, 0); 4];
        for (group, [a, b, c, d]) in groups.iter_mut().zip(blocks.as_chunks::<4>().0) {
            let [a, b, c, d] = transpose_in_blocks::<S>([a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast()]);
            *group = reduce_four::<S, MAX>([a, b, c, d]).bitcast();
        }
        reduce_four::<S, MAX>(transpose_blocks_to_rows(groups))
    }

    /// Writes the inverse depth of each pixel to `rows`, the tile's rows of an image.
    #[inline(never)]
    pub fn write_inverse_depth<S: Simd>(&self, simd: S, rows: &mut [&mut [f32]]) {
        self.write_rows(
            simd,
            self.far,
            rows,
            #[inline(always)]
            move |_, layer| layer.inverse_depth.load(simd).bitcast(),
        );
    }

    /// Writes a 32-bit value for each pixel to `rows`, the tile's rows of an image. `compute_block` receives the index
    /// and the layer of a block, and returns the bits of its values. Empty cells get `empty_value`. The buffer must have
    /// one sample per pixel.
    #[inline(always)]
    pub fn write_rows<S: Simd, T: bytemuck::Pod>(
        &self,
        simd: S,
        empty_value: T,
        rows: &mut [&mut [T]],
        compute_block: impl Fn(usize, &SampleLayer) -> Ints<S>,
    ) {
        debug_assert_eq!(self.sample_count, 1);
        kernel!(simd, {
            for (top, rows) in (0..).step_by(BLOCK_SIZE as usize).zip(rows.chunks_mut(BLOCK_SIZE as usize)) {
                for left in (0..rows[0].len()).step_by(LANES) {
                    let first = get_block_index(left, top) % BLOCK_COUNT;
                    let mut values = [splat_i32(simd, bytemuck::cast(empty_value)); 4];
                    if self.initialized_cells >> (first / LANES) & 1 != 0 {
                        for (block, values) in (first..).zip(&mut values) {
                            *values = compute_block(block % BLOCK_COUNT, &self.layers::<1>(block)[0]);
                        }
                        values = transpose_blocks_to_rows::<S>(values);
                    }
                    if let [a, b, c, d] = rows
                        && left + LANES <= a.len()
                    {
                        for (row, values) in [a, b, c, d].into_iter().zip(values) {
                            // The next tile's pixels. Stores that miss the cache are slower than prefetches.
                            prefetch(row, left + row.len());
                            values.store_slice(bytemuck::cast_slice_mut(&mut row[left..][..LANES]));
                        }
                    } else {
                        for (row, values) in rows.iter_mut().zip(values) {
                            write_pixels(&mut row[left..], &bytemuck::cast::<[i32; LANES], [T; LANES]>(values.into()));
                        }
                    }
                }
            }
        });
    }

    /// Returns, for each sample, a mask of the pixels in which `triangle_block` passes the coverage and depth tests.
    #[inline(always)]
    pub fn test_block<S: Simd, const SAMPLES: usize>(
        &self,
        simd: S,
        setup: &TriangleSetup,
        triangle_block: TriangleBlock,
    ) -> Coverage {
        let (increments, mut coverage) = (setup.evaluate_block::<S, false>(simd, triangle_block), Coverage::EMPTY);
        for (sample, layer) in self.layers::<SAMPLES>(triangle_block.block_index()).iter().enumerate() {
            let passes = increments.compute_inverse_depth(sample).simd_ge(layer.inverse_depth.load(simd));
            coverage.insert(sample, mask_to_bits(increments.test_coverage(sample) & passes));
        }
        coverage
    }

    /// Writes the triangle's id and inverse depth to the samples that pass the coverage and depth tests. Bit `i` of
    /// a pixel's lane in `sample_masks` enables its sample `i`; `None` enables all.
    #[inline(always)]
    pub fn rasterize_block<S: Simd, const SAMPLES: usize, const NARROW: bool>(
        &mut self,
        simd: S,
        setup: &TriangleSetup,
        triangle_block: TriangleBlock,
        sample_masks: Option<Ints<S>>,
    ) {
        let (increments, id) = (
            setup.evaluate_block::<S, NARROW>(simd, triangle_block),
            splat_i32(simd, setup.ids.0[triangle_block.triangle_lane()]),
        );
        self.write_samples::<S, SAMPLES>(triangle_block.block_index(), &increments, id, sample_masks);
    }

    /// Writes the triangle to every sample of a block that was accepted for it.
    #[inline(always)]
    pub fn fill_block<S: Simd, const SAMPLES: usize>(&mut self, simd: S, setup: &TriangleSetup, block: TriangleBlock) {
        let increments = setup.evaluate_block::<S, false>(simd, block);
        let id = splat_i32(simd, setup.ids.0[block.triangle_lane()]);
        for sample in 0..SAMPLES {
            let layer = &mut self.layers[block.block_index() * SAMPLES + sample];
            layer.inverse_depth.store(increments.compute_inverse_depth(sample));
            layer.ids.store(id);
        }
    }

    /// Writes the `fragments` that pass the depth test. Each has a pixel's address, the bits of an inverse depth and an
    /// id. The buffer must have one sample per pixel.
    #[inline(always)]
    pub fn write_pixels(&mut self, fragments: impl Iterator<Item = [i32; 3]>) {
        let values: &mut [i32] = bytemuck::cast_slice_mut(&mut *self.layers);
        let block_ids: &mut [i32] = bytemuck::cast_slice_mut(&mut self.block_ids);
        for [address, inverse_depth, id] in fragments {
            let address = address as usize % (BLOCK_COUNT * 2 * LANES);
            block_ids[address / (2 * LANES)] = MIXED_TRIANGLE_IDS;
            let passes = f32::from_bits(inverse_depth as u32) >= f32::from_bits(values[address] as u32);
            // A pixel that fails goes to the unused layers of the other samples, so that no branch is mispredicted.
            let address = select_unpredictable(passes, address, BLOCK_COUNT * 2 * LANES);
            (values[address], values[address + LANES]) = (inverse_depth, id);
        }
    }

    /// Rasterizes the pixel centers of a pass with MSAA into this buffer, which has one sample per pixel. Returns a mask
    /// of the centers whose stored inverse depth equaled the triangle's.
    #[inline(always)]
    pub fn write_centers<S: Simd>(&mut self, block: usize, increments: &BlockIncrements<S>, id: Ints<S>) -> Mask<S> {
        self.block_ids[block / LANES].0[block % LANES] = MIXED_TRIANGLE_IDS;
        let inverse_depth = increments.compute_inverse_depth(CENTER_SAMPLE);
        self.layers[block].test_and_write(increments.test_coverage(CENTER_SAMPLE), inverse_depth, id)
    }

    #[inline(always)]
    pub fn write_samples<S: Simd, const SAMPLES: usize>(
        &mut self,
        block: usize,
        increments: &BlockIncrements<S>,
        id: Ints<S>,
        sample_masks: Option<Ints<S>>,
    ) {
        self.block_ids[block / LANES].0[block % LANES] = MIXED_TRIANGLE_IDS;
        for sample in 0..SAMPLES {
            let (mut covered, inverse_depth) =
                (increments.test_coverage(sample), increments.compute_inverse_depth(sample));
            if let Some(sample_masks) = sample_masks {
                covered &= (sample_masks & (1 << sample)).simd_ne(0);
            }
            self.layers[block * SAMPLES + sample].test_and_write(covered, inverse_depth, id);
        }
    }
}

#[inline(always)]
fn select_extreme<S: Simd, const MAX: bool>(a: Floats<S>, b: Floats<S>) -> Floats<S> {
    if MAX { a.max_deterministic(b) } else { a.min_deterministic(b) }
}

/// Returns the greatest (if `MAX`) or least of four floats per lane, given their bits.
#[inline(always)]
fn reduce_four<S: Simd, const MAX: bool>([a, b, c, d]: [Ints<S>; 4]) -> Floats<S> {
    let (first, second) =
        (select_extreme::<S, MAX>(a.bitcast(), b.bitcast()), select_extreme::<S, MAX>(c.bitcast(), d.bitcast()));
    select_extreme::<S, MAX>(first, second)
}
