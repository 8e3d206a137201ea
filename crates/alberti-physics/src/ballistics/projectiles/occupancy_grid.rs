//! A uniform grid with one bit per cell, set where any obstacle's AABB overlaps the cell. It rejects most projectile
//! paths without a broad-phase query.

use alberti_core::archive::Archive;
use alberti_core::math::{Aabb, Vec3};
use alberti_core::simd::*;

/// This many bits (256 KiB) fit the L2 cache.
const MAX_CELLS: usize = 1 << 21;
/// The smallest cell budget. It exceeds the cube of [`PADDING_CELLS`], so that the search for a cell size terminates.
const MIN_CELLS: usize = 512;
const MAX_CELLS_PER_AXIS: f32 = 2048.0;
/// Extra cells along each axis, which keep the outermost cells empty.
const PADDING_CELLS: f32 = 6.0;
/// In meters. With [`MIN_SAMPLE_SPACING`], it keeps the grid valid for degenerate bounds and stationary projectiles.
const MIN_CELL_SIZE: f32 = 1e-3;
const MIN_SAMPLE_SPACING: f32 = 1e-4;
/// Margin around each AABB, as a fraction of the sample spacing. Every point of a chord is within half a spacing of a
/// sample; the excess covers rounding.
const SAMPLE_MARGIN: f32 = 0.501;
/// A path that needs more samples than this is reported as a possible intersection.
const MAX_SAMPLES: f32 = 48.0;

#[derive(Clone, Debug, Archive)]
pub struct OccupancyGrid {
    /// World-space position of the minimum corner.
    origin: Vec3,
    cells_per_meter: f32,
    /// Cell counts along X, Y and Z. The outermost cells are empty, and represent everything outside the grid.
    cell_counts: [i32; 3],
    /// The maximum distance between samples on a path, along any axis, in meters.
    sample_spacing: f32,
    /// The occupancy bits, with X varying fastest.
    words: Vec<u64>,
}

impl OccupancyGrid {
    /// Builds a grid of about `cell_budget` cells, for paths in `region` that extend up to `max_path_extent` along any
    /// axis and deviate up to `chord_deviation` from their chords.
    pub fn new(aabbs: &[Aabb], region: Aabb, cell_budget: usize, max_path_extent: f32, chord_deviation: f32) -> Self {
        let region = region.expanded(chord_deviation);
        let clipped_aabbs = || {
            aabbs.iter().map(|aabb| aabb.expanded(chord_deviation).intersection(region)).filter(|aabb| !aabb.is_empty())
        };
        let bounds = clipped_aabbs().reduce(Aabb::union).unwrap_or(Aabb::from_points([region.min]));
        let mut cell_size = (bounds.size().max_element() / MAX_CELLS_PER_AXIS).max(MIN_CELL_SIZE);
        while (bounds.size() / cell_size + PADDING_CELLS).element_product()
            > cell_budget.clamp(MIN_CELLS, MAX_CELLS) as f32
        {
            cell_size *= 1.1;
        }
        let cell_counts = (bounds.size() / cell_size + PADDING_CELLS).as_ivec3().to_array();
        let words = vec![0; (cell_counts.iter().product::<i32>() as usize).div_ceil(64)];
        let (origin, sample_spacing) =
            (bounds.min - 2.0 * cell_size, max_path_extent.clamp(MIN_SAMPLE_SPACING, cell_size));
        let mut grid = Self { origin, cells_per_meter: cell_size.recip(), cell_counts, sample_spacing, words };
        clipped_aabbs().for_each(|aabb| grid.mark_occupied(aabb.expanded(SAMPLE_MARGIN * sample_spacing)));
        grid
    }

    fn mark_occupied(&mut self, aabb: Aabb) {
        let last_cell = glam::IVec3::from(self.cell_counts) - 1;
        let [min_cell, max_cell] = [aabb.min, aabb.max].map(|point| {
            ((point - self.origin) * self.cells_per_meter).as_ivec3().max(glam::IVec3::ZERO).min(last_cell)
        });
        for (z, y) in (min_cell.z..=max_cell.z).flat_map(|z| (min_cell.y..=max_cell.y).map(move |y| (z, y))) {
            let row_start = (z * self.cell_counts[1] + y) * self.cell_counts[0];
            let (first, last) = ((row_start + min_cell.x) as usize, (row_start + max_cell.x) as usize);
            #[expect(clippy::needless_range_loop, reason = "the word index also determines the bit range")]
            for word in first / 64..=last / 64 {
                let (first_bit, last_bit) = (first.saturating_sub(64 * word), (last - 64 * word).min(63));
                self.words[word] |= (!0 << first_bit) & (!0 >> (63 - last_bit));
            }
        }
    }

    /// Samples the chords from `start` to `end`, and returns the lane mask of the paths that may intersect an AABB.
    #[inline(always)]
    pub fn test_paths<S: Simd>(&self, start: Vec3s<S>, end: Vec3s<S>) -> u16 {
        let (simd, motion) = (start.x.simd, end - start);
        let extent = motion.x.abs().max_deterministic(motion.y.abs()).max_deterministic(motion.z.abs());
        let (mut overlap_mask, mut sample_count) =
            (mask_to_bits(extent.simd_gt(MAX_SAMPLES * self.sample_spacing)), 1.0);
        while mask_to_bits(extent.simd_gt(sample_count * self.sample_spacing)) & !overlap_mask != 0 {
            sample_count += 1.0;
        }
        for sample in 0..sample_count as u32 {
            let point = (start + motion * ((sample as f32 + 0.5) / sample_count) - self.origin) * self.cells_per_meter;
            let (mut cell_index, mut cell_indices) = (splat_i32(simd, 0), SimdArray::<i32>::default());
            for (coordinate, count) in
                [(point.z, self.cell_counts[2]), (point.y, self.cell_counts[1]), (point.x, self.cell_counts[0])]
            {
                cell_index = cell_index * count + coordinate.clamp_deterministic(0.0, (count - 1) as f32).to_ints();
            }
            cell_indices.store(cell_index);
            for (lane, &index) in cell_indices.0.iter().enumerate() {
                overlap_mask |= ((self.words[index as usize / 64] >> (index as usize % 64) & 1) as u16) << lane;
            }
        }
        overlap_mask
    }
}
