//! An image pyramid of linear RGBA floats, for blurs of any width.
//!
//! Burt and Adelson, "The Laplacian Pyramid as a Compact Image Code", 1983. Each level halves the one before it with the
//! binomial filter `[1, 3, 3, 1] / 8`.

use rayon::prelude::*;

use crate::varyings::Pair;
use alberti_asset::Float4;
use alberti_core::limits::check_memory_with_headroom;
use alberti_core::simd::*;
use alberti_core::{Error, Result, huge_pages};

/// The weights of the outer and the inner taps.
const FILTER_WEIGHTS: [f32; 2] = [0.125, 0.375];
/// The number of levels that reduce the largest frame to one texel, and one more.
pub const MAX_LEVEL_COUNT: usize = 16;

/// An image and its coarser levels. Its buffers are reused between frames.
#[derive(Default)]
pub struct Pyramid {
    texels: Vec<Float4>,
    /// For each level: the index of its first texel, its width, its height, and the bits of the float `2^-level`.
    levels: Vec<[u32; 4]>,
}

impl Pyramid {
    /// Allocates what [`Pyramid::reset`] needs for these or smaller arguments, or fails if it does not fit in memory.
    pub fn reserve(&mut self, size: [i32; 2], level_count: u32) -> Result<()> {
        let texel_count =
            (0..level_count).map(|level| get_level_size(size, level).iter().product::<u32>() as usize).sum();
        if self.texels.capacity() >= texel_count {
            return Ok(());
        }
        self.texels = Vec::new();
        self.texels.try_reserve_exact(texel_count).map_err(Error::limit_exceeded)?;
        huge_pages::reserve(&mut self.texels, texel_count);
        check_memory_with_headroom(0).inspect_err(|_| self.texels = Vec::new())
    }

    /// Lays out `level_count` levels for an image of `size`. Returns level 0, which the caller must overwrite.
    pub fn reset(&mut self, size: [i32; 2], level_count: u32) -> &mut [Float4] {
        let mut texel_count = 0;
        self.levels.clear();
        for level in 0..level_count {
            let [width, height] = get_level_size(size, level);
            self.levels.push([texel_count, width, height, ((1 << level) as f32).recip().to_bits()]);
            texel_count += width * height;
        }
        if self.texels.capacity() < texel_count as usize {
            self.texels = huge_pages::zeroed(texel_count as usize);
        } else if self.texels.len() < texel_count as usize {
            self.texels.resize(texel_count as usize, [0.0; 4]);
        }
        &mut self.texels[..(size[0] * size[1]) as usize]
    }

    /// Filters level 0 into the other levels.
    pub fn build_levels(&mut self) {
        for &[fine, coarse] in self.levels.array_windows() {
            let ([fine_start, fine_width, fine_height, _], [start, width, height, _]) =
                (fine.map(|value| value as usize), coarse.map(|value| value as usize));
            let (source, target) = self.texels[fine_start..start + width * height].split_at_mut(start - fine_start);
            let get_taps = |index: usize, count: usize| {
                std::array::from_fn::<_, 4, _>(|tap| (2 * index + tap).saturating_sub(1).min(count - 1))
            };
            target.par_chunks_mut(width).enumerate().with_min_len(8).for_each(|(row, texels)| {
                let rows = get_taps(row, fine_height).map(|row| &source[row * fine_width..][..fine_width]);
                for (column, texel) in texels.iter_mut().enumerate() {
                    let columns = get_taps(column, fine_width);
                    *texel = filter(rows.map(|row| filter(columns.map(|column| row[column]))));
                }
            });
        }
    }

    /// Overwrites level 0 with the sum of all levels, each upsampled and multiplied by its weight, and returns it.
    pub fn collapse(&mut self, weights: &[f32; MAX_LEVEL_COUNT]) -> PyramidLevel<'_> {
        let mut coarse = PyramidLevel { texels: &[[0.0; 4]], size: [1, 1] };
        let mut finer_texels = &mut self.texels[..];
        for (level, &weight) in self.levels.iter().zip(weights).rev() {
            let [start, width, height, _] = level.map(|value| value as usize);
            let texels;
            (finer_texels, texels) = finer_texels[..start + width * height].split_at_mut(start);
            texels.par_chunks_mut(width).enumerate().with_min_len(8).for_each(|(row, texels)| {
                for (packet, texels) in texels.chunks_mut(LANES).enumerate() {
                    for (texel, sum) in texels.iter_mut().zip(coarse.upsample_packet(row, packet)) {
                        *texel = std::array::from_fn(|channel| sum[channel] + texel[channel] * weight);
                    }
                }
            });
            coarse = PyramidLevel { texels, size: [width, height] };
        }
        coarse
    }

    /// Samples trilinearly at `position`, in texels of level 0 from its top left corner, and clamps at the edges.
    #[inline(always)]
    pub fn sample<S: Simd>(&self, position: Pair<S>, level: Floats<S>) -> [Floats<S>; 4] {
        let simd = level.simd;
        let level = level.clamp_deterministic(0.0, (self.levels.len() - 1) as f32);
        let (mut sums, coarse_weight) = ([splat_f32(simd, 0.0); 4], level - level.floor());
        let level_weights = [-coarse_weight + 1.0, coarse_weight];
        let level_count = 1 + usize::from(coarse_weight.simd_gt(0.0).any_true());
        let (mut indices, bytes) = (GatherIndices::default(), bytemuck::cast_slice(&self.texels));
        for (step, &level_weight) in (0..).zip(&level_weights[..level_count]) {
            indices.set(level.to_ints() + step, self.levels.len() as u32 - 1);
            let [start, width, height, scale] =
                transpose_in_blocks(indices.gather::<S, 16>(simd, bytemuck::cast_slice(&self.levels)));
            let (mut cells, mut weights) = ([[width; 2]; 2], [[level; 2]; 2]);
            for (axis, last) in [width - 1, height - 1].into_iter().enumerate() {
                let coordinate = (position[axis] * scale.bitcast::<Floats<S>>() - 0.5)
                    .max_deterministic(0.0)
                    .min_deterministic(to_floats(last));
                let fraction = coordinate - coordinate.floor();
                cells[axis] = [coordinate.to_ints(), (coordinate.to_ints() + 1).min(last)];
                weights[axis] = [-fraction + 1.0, fraction];
            }
            for corner in 0..4 {
                let (column, row) = (corner % 2, corner / 2);
                indices.set(start + cells[1][row] * width + cells[0][column], self.texels.len() as u32 - 1);
                let weight = weights[0][column] * weights[1][row] * level_weight;
                for (sum, channel) in sums.iter_mut().zip(indices.gather_float4::<S, 16>(simd, bytes)) {
                    *sum += channel * weight;
                }
            }
        }
        sums
    }
}

/// One level of a pyramid.
#[derive(Clone, Copy)]
pub struct PyramidLevel<'a> {
    texels: &'a [Float4],
    size: [usize; 2],
}

impl PyramidLevel<'_> {
    /// Returns the texels of `row` from column `packet * LANES`, in this level magnified bilinearly by 2. Coordinates
    /// are clamped at the edges.
    #[inline(always)]
    pub fn upsample_packet(&self, row: usize, packet: usize) -> [Float4; LANES] {
        let [width, height] = self.size;
        let far_row = if row.is_multiple_of(2) { (row / 2).saturating_sub(1) } else { row / 2 + 1 };
        let near_texels = &self.texels[(row / 2).min(height - 1) * width..][..width];
        let far_texels = &self.texels[far_row.min(height - 1) * width..][..width];
        let (mut columns, mut texels) = ([[0.0; 4]; LANES / 2 + 2], [[0.0; 4]; LANES]);
        for (offset, texel) in columns.iter_mut().enumerate() {
            let column = (packet * LANES / 2 + offset).saturating_sub(1).min(width - 1);
            *texel = interpolate(near_texels[column], far_texels[column]);
        }
        for (pair, &[left, center, right]) in texels.as_chunks_mut().0.iter_mut().zip(columns.array_windows()) {
            *pair = [interpolate(center, left), interpolate(center, right)];
        }
        texels
    }
}

fn get_level_size(size: [i32; 2], level: u32) -> [u32; 2] {
    size.map(|side| (side as u32).div_ceil(1 << level))
}

/// Returns the value a quarter of the way from `near` to `far`.
#[inline(always)]
fn interpolate(near: Float4, far: Float4) -> Float4 {
    std::array::from_fn(|channel| near[channel] * 0.75 + far[channel] * 0.25)
}

#[inline(always)]
fn filter(taps: [Float4; 4]) -> Float4 {
    let [outer, inner] = FILTER_WEIGHTS;
    std::array::from_fn(|channel| {
        (taps[0][channel] + taps[3][channel]) * outer + (taps[1][channel] + taps[2][channel]) * inner
    })
}
