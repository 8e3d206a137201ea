//! Binning of the visible pixels of a tile by instance, and within a cell by triangle.

use fearless_simd::u32x16;

use super::batch::Batch;
use super::color_tile::ColorTile;
use crate::instance_setup::InstanceSetup;
use crate::raster::{Coverage, INVALID_TRIANGLE_ID, MIXED_TRIANGLE_IDS, TriangleBlock, VisibilityBuffer};
use crate::tiling::{BLOCK_COUNT, MAX_SAMPLES};
use alberti_core::simd::*;

/// A triangle that fills some block of a cell is also shaded as a uniform block wherever it shows in this many pixels.
const MIN_PARTIAL_BLOCK_PIXELS: u32 = 5;

/// The samples that show one instance, in one block or in several blocks of a cell.
#[derive(Clone, Copy)]
pub struct BinEntry {
    /// The triangle of all the samples, or [`MIXED_TRIANGLE_IDS`] for an entry of one block whose pixels differ.
    pub id: i32,
    /// The same for each block.
    coverage: Coverage,
    block_mask: u16,
    cell: u8,
    /// The sample that holds the triangle ids of a mixed entry.
    sample: u8,
}

impl BinEntry {
    #[inline(always)]
    pub fn iter_blocks(&self) -> impl Iterator<Item = usize> + use<> {
        let first = usize::from(self.cell) * LANES;
        iter_set_bits(self.block_mask).map(move |lane| (first + lane) % BLOCK_COUNT)
    }

    #[inline(always)]
    pub fn first_block(&self) -> usize {
        (usize::from(self.cell) * LANES + self.block_mask.trailing_zeros() as usize) % BLOCK_COUNT
    }

    /// A bit mask of the pixels whose first sample is covered.
    #[inline(always)]
    pub fn pixel_mask(&self) -> u16 {
        self.coverage.get(0)
    }

    /// Writes `values` to the pixels of `block` whose first sample is covered.
    #[inline(always)]
    pub fn write_pixels<S: Simd>(&self, values: Ints<S>, block: &mut SimdArray<i32>) {
        block.store(match self.pixel_mask() {
            u16::MAX => values,
            pixel_mask => mask_from_bits(values.simd, pixel_mask).select(values, block.load(values.simd)),
        });
    }
}

/// One bin of entries for each instance that was rasterized in a tile.
#[derive(Default)]
pub struct PixelBins {
    bins: Vec<Vec<BinEntry>>,
    /// The first triangle id and the id count of each bin's instance.
    id_ranges: Vec<(u32, u32)>,
}

/// Finds the bins of triangles. It caches the most recent, because the next pixel probably shows the same instance.
struct BinCursor<'a> {
    id_ranges: &'a [(u32, u32)],
    bin_index: usize,
    id_range: (u32, u32),
}

impl BinCursor<'_> {
    #[inline(always)]
    fn find_bin(&mut self, id: i32) -> usize {
        if (id as u32).wrapping_sub(self.id_range.0) >= self.id_range.1 {
            self.bin_index = self.id_ranges.partition_point(|&(first, _)| first <= id as u32) - 1;
            self.id_range = self.id_ranges[self.bin_index];
        }
        self.bin_index
    }
}

impl PixelBins {
    /// Returns the bin of `instance_indices[bin_index]`, for the list passed to [`PixelBins::update`].
    pub fn get_bin(&self, bin_index: usize) -> &[BinEntry] {
        &self.bins[bin_index]
    }

    /// Rebuilds the bins from `visibility`, without the blocks that are opaque in `color_tile`. `instance_indices` lists
    /// the rasterized instances, ascending.
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        instance_indices: &[u32],
        instance_setup: &InstanceSetup,
        visibility: &VisibilityBuffer,
        color_tile: Option<&ColorTile>,
    ) {
        self.bins.resize_with(self.bins.len().max(instance_indices.len()), Vec::new);
        self.bins[..instance_indices.len()].iter_mut().for_each(Vec::clear);
        self.id_ranges.clear();
        self.id_ranges.extend(instance_indices.iter().map(|&instance_index| {
            let first = instance_setup.first_id(instance_index);
            (first, instance_setup.first_id(instance_index + 1) - first)
        }));
        match visibility.sample_count() {
            _ if instance_indices.is_empty() => {}
            1 => self.bin_cells::<S, 1>(simd, visibility, color_tile),
            _ => self.bin_cells::<S, MAX_SAMPLES>(simd, visibility, color_tile),
        }
    }

    #[inline(never)]
    fn bin_cells<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        visibility: &VisibilityBuffer,
        color_tile: Option<&ColorTile>,
    ) {
        let (bins, id_ranges) = (&mut self.bins[..], &self.id_ranges[..]);
        kernel!(simd, {
            let mut cursor = BinCursor { id_ranges, bin_index: 0, id_range: id_ranges[0] };
            for cell in iter_set_bits(visibility.initialized_cells) {
                let (block_ids, mut mixed_blocks) = find_block_ids::<S, SAMPLES>(simd, visibility, cell);
                let visible_blocks = color_tile.map_or(u16::MAX, |tile| !tile.find_opaque_blocks(cell));
                let is_empty = block_ids.load(simd).simd_eq(INVALID_TRIANGLE_ID);
                let mut uniform_blocks = visible_blocks & !mixed_blocks & !mask_to_bits(is_empty);
                mixed_blocks &= visible_blocks;

                // For each mixed block, the samples that are already in an entry.
                let mut binned = [Coverage::EMPTY; LANES];
                while uniform_blocks != 0 {
                    let id = block_ids.0[uniform_blocks.trailing_zeros() as usize % LANES];
                    let block_mask = uniform_blocks & mask_to_bits(block_ids.load(simd).simd_eq(id));
                    let (bin, coverage) = (&mut bins[cursor.find_bin(id)], Coverage::full(SAMPLES));
                    let entry = BinEntry { id, coverage, block_mask, cell: cell as u8, sample: 0 };
                    bin.push(entry);
                    uniform_blocks &= !block_mask;
                    for lane in iter_set_bits(mixed_blocks) {
                        let mut coverage = Coverage::EMPTY;
                        for (sample, layer) in visibility.layers::<SAMPLES>(cell * LANES + lane).iter().enumerate() {
                            coverage.insert(sample, mask_to_bits(layer.ids.load(simd).simd_eq(id)));
                        }
                        if coverage.pixel_mask().count_ones() >= MIN_PARTIAL_BLOCK_PIXELS {
                            bin.push(BinEntry { coverage, block_mask: 1 << lane, ..entry });
                            binned[lane % LANES].0 |= coverage.0;
                        }
                    }
                }
                for lane in iter_set_bits(mixed_blocks) {
                    let block = cell * LANES + lane;
                    bin_mixed_block::<S, SAMPLES>(simd, visibility, block, binned[lane % LANES], &mut cursor, bins);
                }
            }
        });
    }
}

/// Returns the id that all samples of each block of `cell` have, and a bit mask of the blocks whose samples differ.
#[inline(always)]
fn find_block_ids<S: Simd, const SAMPLES: usize>(
    simd: S,
    visibility: &VisibilityBuffer,
    cell: usize,
) -> (SimdArray<i32>, u16) {
    let (mut block_ids, mut mixed_blocks) = (visibility.block_ids[cell], 0);
    for lane in iter_set_bits(mask_to_bits(block_ids.load(simd).simd_eq(MIXED_TRIANGLE_IDS))) {
        let layers = visibility.layers::<SAMPLES>(cell * LANES + lane);
        let (id, mut differences) = (layers[0].ids.0[0], splat_i32(simd, 0));
        for layer in layers {
            differences |= layer.ids.load(simd) ^ id;
        }
        block_ids.0[lane % LANES] = id;
        mixed_blocks |= u16::from(!differences.simd_eq(0).all_true()) << lane;
    }
    (block_ids, mixed_blocks)
}

/// Adds an entry for each instance in each sample of `block`, except for the samples in `binned`.
#[inline(always)]
fn bin_mixed_block<S: Simd, const SAMPLES: usize>(
    simd: S,
    visibility: &VisibilityBuffer,
    block: usize,
    mut binned: Coverage,
    cursor: &mut BinCursor,
    bins: &mut [Vec<BinEntry>],
) {
    let layers = visibility.layers::<SAMPLES>(block);
    for (sample, layer) in layers.iter().enumerate() {
        let ids = layer.ids.load(simd);
        let mut remaining = !binned.get(sample) & !mask_to_bits(ids.simd_eq(INVALID_TRIANGLE_ID));
        if remaining == 0 {
            continue;
        }
        // A triangle is shaded once per pixel, regardless of how many samples it covers.
        let mut same_triangle = Coverage::EMPTY;
        same_triangle.insert(sample, u16::MAX);
        for (later, layer) in layers.iter().enumerate().skip(sample + 1) {
            same_triangle.insert(later, mask_to_bits(layer.ids.load(simd).simd_eq(ids)));
        }
        binned.0 |= same_triangle.0;
        while remaining != 0 {
            let bin_index = cursor.find_bin(layer.ids.0[remaining.trailing_zeros() as usize % LANES]);
            let (first_id, id_count) = cursor.id_range;
            let pixel_mask = remaining & mask_to_bits((ids - first_id as i32).bitcast::<u32x16<S>>().simd_lt(id_count));
            bins[bin_index].push(BinEntry {
                id: MIXED_TRIANGLE_IDS,
                coverage: same_triangle.select_pixels(pixel_mask),
                block_mask: 1 << (block % LANES),
                cell: (block / LANES) as u8,
                sample: sample as u8,
            });
            remaining &= !pixel_mask;
        }
    }
}

/// Adds `entries` to `batch` until the next may not fit, and returns how many were added.
#[inline(never)]
pub fn push_to_batch<S: Simd>(
    simd: S,
    entries: &[BinEntry],
    is_lines_or_points: bool,
    visibility: &VisibilityBuffer,
    batch: &mut Batch,
) -> usize {
    kernel!(simd, {
        for (consumed, entry) in entries.iter().enumerate() {
            if !batch.has_capacity(entry.block_mask.count_ones() as usize) {
                return consumed;
            }
            if entry.id == MIXED_TRIANGLE_IDS {
                let block = entry.first_block();
                let ids = visibility.block(block)[usize::from(entry.sample)].ids.load(simd);
                batch.push(TriangleBlock::from_block(block), entry.coverage, ids);
            } else {
                let first = TriangleBlock::from_block(usize::from(entry.cell) * LANES);
                batch.push_blocks(simd, (first, entry.block_mask), entry.coverage, entry.id, is_lines_or_points);
            }
        }
        entries.len()
    })
}
