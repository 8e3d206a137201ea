//! Screen-space ambient occlusion (SSAO), after McGuire, Mara and Luebke, "Scalable Ambient Obscurance", 2012.
//!
//! It is computed from a half-resolution depth buffer. Each pixel of a 4×4 block uses a different rotation of the tap
//! pattern, and a separable bilateral blur of the same period removes the noise. For a point with normal `n`, taps at
//! offsets `v` and radius `r`:
//!
//! ```text
//! h      = STRENGTH · mean(max(n·v / |v| − COSINE_BIAS, 0) · max(1 − |v|² / 2r², 0))
//! factor = 1 / (1 + h + h²)
//! ```
//!
//! The factor is the fraction of ambient light that reaches the point: 1 where nothing occludes it.

use std::collections::TryReserveError;
use std::sync::LazyLock;

use rayon::prelude::*;

use crate::varyings::Varyings;
use crate::view_transform::ViewTransform;
use alberti_core::math::Vec2;
use alberti_core::simd::SimdLevel;
use alberti_core::simd::*;

const TAP_COUNT: usize = 12;
/// Period of the tap pattern along each axis, in pixels.
const PATTERN_PERIOD: i32 = 4;
/// Padding before and after each buffer, in pixels, so that a vector can be loaded around any pixel.
const PADDING: usize = 2 * LANES;
/// Depth of the background, in camera-space units: large, but its square is finite.
const BACKGROUND_DEPTH: f32 = 1e15;
/// Scale of the mean occlusion of the taps. With it, a right-angled crease keeps about half of its light.
const STRENGTH: f32 = 3.2;

/// Taps whose cosine to the normal is below this, within 7° of the tangent plane, are ignored: they are the surface's
/// own curvature or facets.
const COSINE_BIAS: f32 = 0.12;
/// Maximum tap distance, as a fraction of the image height.
const MAX_SCREEN_RADIUS: f32 = 0.25;
/// The bilateral weight reaches its minimum at a depth difference of the radius divided by this.
const DEPTH_WEIGHT_FALLOFF: f32 = 3.0;
/// The blur ignores a difference in inverse depth of up to this many times the surface's own change per pixel. A plane
/// at a grazing angle therefore keeps its full weights, without which the tap pattern would remain as streaks.
const SLOPE_TOLERANCE: f32 = 4.0;
/// Weight of the slope, relative to the curvature, in choosing the side of a pixel that lies on its own surface. It
/// decides for a surface that is too narrow to be planar on either side.
const SLOPE_PENALTY: f32 = 0.125;
/// Minimum bilateral weight, so that a sum of weights is never zero.
const MIN_DEPTH_WEIGHT: f32 = 1e-4;
/// π (3 − √5), in radians.
const GOLDEN_ANGLE: f32 = 2.399_963;
/// Shift of a pixel's position among the 16 points of each ring of the spiral. With it, consecutive taps of a pixel are
/// 105° or 145° apart, so every pixel samples all directions.
const RING_SHIFT: usize = 6;

/// The x and y offsets of each tap within the unit circle, for each of four consecutive rows.
static TAP_PATTERN: LazyLock<[[[SimdArray<f32>; 2]; TAP_COUNT]; 4]> = LazyLock::new(|| {
    const BAYER_MATRIX: [usize; 16] = [0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5];
    let offset = |row: usize, tap: usize, lane: usize| {
        // One golden-angle spiral, distributed among the 16 pixels by a Bayer matrix.
        let spiral_index = tap * 16 + (BAYER_MATRIX[row * 4 + lane % 4] + tap * RING_SHIFT) % 16;
        let (radius, angle) =
            ((spiral_index as f32 + 8.0) / (16 * TAP_COUNT + 8) as f32, GOLDEN_ANGLE * spiral_index as f32);
        Vec2::from(libm::sincosf(angle)) * radius
    };
    let rows = |row, tap| [0, 1].map(|axis| SimdArray(std::array::from_fn(|lane| offset(row, tap, lane)[axis])));
    std::array::from_fn(|row| std::array::from_fn(|tap| rows(row, tap)))
});

/// The SSAO buffers of one view.
#[derive(Default)]
pub struct Ssao {
    /// Padded target of the depth pass. Inverse depth is linear in screen space across a plane.
    inverse_depths: Vec<f32>,
    /// Padded linear depths.
    depths: Vec<f32>,
    /// Padded ambient occlusion factors, before and after the horizontal blur.
    factors: [Vec<f32>; 2],
    /// Depth and final factor, interleaved so that one 16-byte load reads both for two pixels.
    output: Vec<[f32; 2]>,
}

/// The geometry of the half-resolution buffers.
#[derive(Clone, Copy)]
pub struct SsaoGrid {
    pub view_transform: ViewTransform,
    /// Occlusion radius, in camera-space units.
    radius: f32,
}

impl SsaoGrid {
    pub fn new(view_transform: &ViewTransform, radius_meters: f32) -> Self {
        // The width is a multiple of the vector length.
        let size = [
            ((view_transform.size[0] + 1) as usize / 2).next_multiple_of(LANES) as i32,
            (view_transform.size[1] + 1) / 2,
        ];
        Self {
            view_transform: view_transform.zoom_and_crop(0.5, Vec2::ZERO, size),
            radius: radius_meters * view_transform.units_per_meter,
        }
    }

    fn width(&self) -> usize {
        self.view_transform.size[0] as usize
    }

    /// Loads 16 values from a padded buffer. `row` is clamped to the image.
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, values: &[f32], column: i32, row: i32) -> Floats<S> {
        let offset =
            PADDING as i32 + row.clamp(0, self.view_transform.size[1] - 1) * self.view_transform.size[0] + column;
        Floats::from_slice(simd, &values[offset as usize..][..LANES])
    }

    /// Loads the neighbors at the offset `[dx, dy]`, along one axis, of 16 pixels. A neighbor outside the image is
    /// replaced by the pixel one [`PATTERN_PERIOD`] further inside, which has the same taps.
    #[inline(always)]
    fn load_neighbors<S: Simd>(
        &self,
        simd: S,
        values: &[f32],
        [column, row]: [i32; 2],
        [dx, dy]: [i32; 2],
    ) -> Floats<S> {
        let ([width, height], column, row) = (self.view_transform.size, column + dx, row + dy);
        let row = if (0..height).contains(&row) { row } else { row - dy.signum() * PATTERN_PERIOD };
        let neighbors = self.load(simd, values, column, row);
        if (0..=width - LANES as i32).contains(&column) {
            return neighbors;
        }
        let columns = LANE_INDICES.load(simd) + column;
        (columns.simd_ge(0) & columns.simd_lt(width))
            .select(neighbors, self.load(simd, values, column - dx.signum() * PATTERN_PERIOD, row))
    }

    /// Returns the change of inverse depth per pixel along the axis `[dx, dy]`. It is the one-sided difference on the
    /// side with less curvature, which does not cross a crease or a silhouette.
    #[inline(always)]
    fn compute_slope<S: Simd>(
        &self,
        simd: S,
        inverse_depths: &[f32],
        pixel: [i32; 2],
        [dx, dy]: [i32; 2],
    ) -> Floats<S> {
        let center = self.load(simd, inverse_depths, pixel[0], pixel[1]);
        let mut sides = [(center, center); 2];
        for (side, sign) in sides.iter_mut().zip([1, -1]) {
            let first = self.load_neighbors(simd, inverse_depths, pixel, [sign * dx, sign * dy]);
            let second = self.load_neighbors(simd, inverse_depths, pixel, [2 * sign * dx, 2 * sign * dy]);
            let difference = first - center;
            *side = (difference, (second - first - difference).abs() + difference.abs() * SLOPE_PENALTY);
        }
        let [(forward, forward_error), (backward, backward_error)] = sides;
        forward_error.simd_lt(backward_error).select(forward, -backward)
    }

    /// Returns the unit normals of the 16 pixels that start at `pixel`, whose camera-space positions are `point`.
    #[inline(always)]
    fn reconstruct_normal<S: Simd>(
        &self,
        simd: S,
        inverse_depths: &[f32],
        pixel: [i32; 2],
        point: Vec3s<S>,
    ) -> Vec3s<S> {
        let ViewTransform { focal_length, is_perspective, .. } = self.view_transform;
        let x = self.compute_slope(simd, inverse_depths, pixel, [1, 0]) * -focal_length.x;
        let y = self.compute_slope(simd, inverse_depths, pixel, [0, 1]) * focal_length.y;
        // In perspective, the plane through the point is (x, y, z) · point = −1.
        let z = match is_perspective {
            true => (x * point.x + y * point.y + 1.0) * self.load(simd, inverse_depths, pixel[0], pixel[1]),
            false => splat_f32(simd, 1.0),
        };
        let normal = Vec3s::new(x, y, z);
        normal * normal.length_recip()
    }

    /// Reconstructs the camera-space positions of pixels from their `depth`.
    #[inline(always)]
    fn reconstruct_position<S: Simd>(&self, [column, row]: [Floats<S>; 2], depth: Floats<S>) -> Vec3s<S> {
        let ViewTransform { principal_point, focal_length, is_perspective, .. } = self.view_transform;
        let scale = if is_perspective { depth } else { splat_f32(depth.simd, 1.0) };
        Vec3s::new(
            (column + (0.5 - principal_point.x)) * focal_length.x.recip() * scale,
            (row + (0.5 - principal_point.y)) * -focal_length.y.recip() * scale,
            -depth,
        )
    }

    /// Returns the bilateral weight of a neighbor, which falls linearly with the depth difference.
    #[inline(always)]
    fn compute_depth_weight<S: Simd>(&self, depth_difference: Floats<S>) -> Floats<S> {
        (splat_f32(depth_difference.simd, 1.0) - depth_difference.abs() * (DEPTH_WEIGHT_FALLOFF / self.radius))
            .max_deterministic(MIN_DEPTH_WEIGHT)
    }
}

impl Ssao {
    /// Reserves the capacity that [`Ssao::prepare_depth_buffer`] needs for `grid`.
    pub fn reserve_buffers(&mut self, grid: &SsaoGrid) -> Result<(), TryReserveError> {
        let padded_count = grid.width() * grid.view_transform.size[1] as usize + 2 * PADDING;
        for values in [&mut self.inverse_depths, &mut self.depths].into_iter().chain(&mut self.factors) {
            values.try_reserve_exact(padded_count.saturating_sub(values.len()))?;
        }
        self.output.try_reserve_exact(padded_count.saturating_sub(self.output.len()))
    }

    /// Resizes the buffers, and returns the target of the depth pass.
    pub fn prepare_depth_buffer(&mut self, grid: &SsaoGrid) -> &mut [f32] {
        let pixel_count = grid.width() * grid.view_transform.size[1] as usize;
        for values in [&mut self.inverse_depths, &mut self.depths].into_iter().chain(&mut self.factors) {
            values.resize(pixel_count + 2 * PADDING, 0.0);
        }
        self.output.resize(pixel_count + 1, [0.0; 2]);
        self.output[pixel_count] = [BACKGROUND_DEPTH, 1.0];
        &mut self.inverse_depths[PADDING..][..pixel_count]
    }

    /// Computes the blurred factors from the inverse depth that the depth pass wrote.
    pub fn compute(&mut self, simd: SimdLevel, grid: &SsaoGrid) {
        let Self { inverse_depths, depths, factors: [unblurred, blurred], output } = self;
        let (width, ViewTransform { is_perspective, far, .. }) = (grid.width(), grid.view_transform);
        fn split_rows(values: &mut [f32], width: usize) -> impl IndexedParallelIterator<Item = (usize, &mut [f32])> {
            let end = values.len() - PADDING;
            values[PADDING..end].par_chunks_mut(width).enumerate().with_min_len(8)
        }
        let background = if is_perspective { BACKGROUND_DEPTH.recip() } else { -BACKGROUND_DEPTH };
        split_rows(inverse_depths, width).zip(split_rows(depths, width)).for_each(
            |((_, inverse_depths), (_, depths))| {
                for (inverse_depth, depth) in inverse_depths.iter_mut().zip(depths) {
                    (*inverse_depth, *depth) = if *inverse_depth <= far.max(background) {
                        (background, BACKGROUND_DEPTH)
                    } else {
                        (*inverse_depth, if is_perspective { inverse_depth.recip() } else { -*inverse_depth })
                    };
                }
            },
        );
        let depth_buffers = [&depths[..], &inverse_depths[..]];
        split_rows(unblurred, width).for_each(
            |(row, factors)| dispatch!(simd, simd => compute_ssao_row(simd, *grid, depth_buffers, row as i32, factors)),
        );
        split_rows(blurred, width).for_each(|(row, factors)| {
            dispatch!(simd, simd => blur_row(simd, *grid, depth_buffers, unblurred, row as i32, [1, 0], factors));
        });
        (split_rows(unblurred, width).zip(output.par_chunks_exact_mut(width))).for_each(|((row, factors), output)| {
            dispatch!(simd, simd => blur_row(simd, *grid, depth_buffers, blurred, row as i32, [0, 1], factors));
            for ((output, &depth), &factor) in output.iter_mut().zip(&depths[PADDING + row * width..]).zip(&*factors) {
                *output = [depth, factor];
            }
        });
    }

    /// Multiplies `ambient_occlusion` by the factors at the positions in `varyings`, with bilateral upsampling.
    #[inline(never)]
    pub fn apply<S: Simd>(
        &self,
        simd: S,
        grid: &SsaoGrid,
        varyings: &[Varyings],
        ambient_occlusion: &mut [SimdArray<f32>],
    ) {
        let (grid, bytes): (SsaoGrid, &[u8]) = (*grid, bytemuck::cast_slice(&self.output));
        let (ViewTransform { size, principal_point, focal_length, is_perspective, .. }, last_index) =
            (grid.view_transform, GatherIndices::max_index_in(bytes, 8));
        kernel!(simd, {
            let (zero, one) = (splat_f32(simd, 0.0), splat_f32(simd, 1.0));
            for (packet_varyings, ambient_occlusion) in varyings.iter().zip(ambient_occlusion) {
                let point = Vec3s::load(simd, &packet_varyings.position);
                let w_recip = if is_perspective { -one / point.z } else { one };
                let x = (point.x * w_recip * focal_length.x + (principal_point.x - 0.5))
                    .clamp_deterministic(0.0, size[0] as f32 - 1.0);
                let y = (point.y * w_recip * -focal_length.y + (principal_point.y - 0.5))
                    .clamp_deterministic(0.0, size[1] as f32 - 1.0);
                let (x_fraction, y_fraction) = (x - x.floor(), y - y.floor());
                let (mut sum, mut weight_sum, mut indices) = (zero, zero, GatherIndices::default());
                for (row, row_weight) in [(y.to_ints(), one - y_fraction), (y.to_ints() + 1, y_fraction)] {
                    indices.set(row * size[0] + x.to_ints(), last_index);
                    let [left_depth, left_factor, right_depth, right_factor] =
                        indices.gather_float4::<S, 8>(simd, bytes);
                    for (depth, factor, column_weight) in
                        [(left_depth, left_factor, one - x_fraction), (right_depth, right_factor, x_fraction)]
                    {
                        let weight = grid.compute_depth_weight(point.z + depth) * column_weight * row_weight;
                        (sum, weight_sum) = (sum + factor * weight, weight_sum + weight);
                    }
                }
                ambient_occlusion
                    .store(ambient_occlusion.load(simd) * (sum / weight_sum).clamp_deterministic(0.0, 1.0));
            }
        });
    }
}

/// Computes the unblurred factors of one row.
#[inline(never)]
fn compute_ssao_row<S: Simd>(
    simd: S,
    grid: SsaoGrid,
    [depths, inverse_depths]: [&[f32]; 2],
    row: i32,
    factors: &mut [f32],
) {
    let (ViewTransform { size, focal_length, is_perspective, .. }, pattern) =
        (grid.view_transform, &TAP_PATTERN[row as usize % 4]);
    let bytes: &[u8] = bytemuck::cast_slice(&depths[PADDING..]);
    let last_index = GatherIndices::max_index_in(bytes, 4);
    kernel!(simd, {
        let one = splat_f32(simd, 1.0);
        for (column, factors) in (0..).step_by(LANES).zip(factors.as_chunks_mut::<LANES>().0) {
            let depth = grid.load(simd, depths, column, row);
            if depth.simd_ge(BACKGROUND_DEPTH).all_true() {
                factors.fill(1.0);
                continue;
            }
            let [x, y] = [to_floats(LANE_INDICES.load(simd) + column), splat_f32(simd, row as f32)];
            let point = grid.reconstruct_position([x, y], depth);
            let normal = grid.reconstruct_normal(simd, inverse_depths, [column, row], point);

            let pixel_radius = (splat_f32(simd, grid.radius * focal_length.y)
                / if is_perspective { depth } else { one })
            .clamp_deterministic(0.0, MAX_SCREEN_RADIUS * size[1] as f32);
            let (mut taps, mut occlusion) = ([(GatherIndices::default(), [one; 2]); TAP_COUNT], splat_f32(simd, 0.0));
            for ((indices, pixel), [dx, dy]) in taps.iter_mut().zip(pattern) {
                let x =
                    (x + dx.load(simd) * pixel_radius).round_ties_even().clamp_deterministic(0.0, size[0] as f32 - 1.0);
                let y =
                    (y + dy.load(simd) * pixel_radius).round_ties_even().clamp_deterministic(0.0, size[1] as f32 - 1.0);
                indices.set(y.to_ints() * size[0] + x.to_ints(), last_index);
                *pixel = [x, y];
            }
            for (indices, pixel) in &taps {
                let offset = grid.reconstruct_position(*pixel, indices.gather_float4::<S, 4>(simd, bytes)[0]) - point;
                let falloff = (one - offset.dot(offset) * (0.5 / (grid.radius * grid.radius))).max_deterministic(0.0);
                occlusion +=
                    (offset.dot(normal) * offset.length_recip() - COSINE_BIAS).max_deterministic(0.0) * falloff;
            }
            (one / (occlusion * (STRENGTH / TAP_COUNT as f32) * (occlusion * (STRENGTH / TAP_COUNT as f32) + 1.0)
                + 1.0))
                .store_array(factors);
        }
    });
}

/// Applies the bilateral blur to one row along the axis `[dx, dy]`. Its width is exactly the period of the tap pattern.
#[inline(never)]
fn blur_row<S: Simd>(
    simd: S,
    grid: SsaoGrid,
    [depths, inverse_depths]: [&[f32]; 2],
    input: &[f32],
    row: i32,
    [dx, dy]: [i32; 2],
    factors: &mut [f32],
) {
    kernel!(simd, {
        for (column, factors) in (0..).step_by(LANES).zip(factors.as_chunks_mut::<LANES>().0) {
            let (pixel, center) = ([column, row], grid.load(simd, inverse_depths, column, row));
            if grid.load(simd, depths, column, row).simd_ge(BACKGROUND_DEPTH).all_true() {
                factors.fill(1.0);
                continue;
            }
            let forward = (grid.load_neighbors(simd, inverse_depths, pixel, [dx, dy]) - center).abs();
            let backward = (grid.load_neighbors(simd, inverse_depths, pixel, [-dx, -dy]) - center).abs();
            let tolerance = forward.min_deterministic(backward) * SLOPE_TOLERANCE;
            let (mut sum, mut weight_sum) = (grid.load(simd, input, column, row), splat_f32(simd, 1.0));
            for (step, kernel_weight) in [(-2, 0.5), (-1, 1.0), (1, 1.0), (2, 0.5)] {
                let offset = [step * dx, step * dy];
                let mut difference = ((grid.load_neighbors(simd, inverse_depths, pixel, offset) - center).abs()
                    - tolerance)
                    .max_deterministic(0.0);
                if grid.view_transform.is_perspective {
                    // |a − b| = |1/a − 1/b| · a · b
                    difference *=
                        grid.load(simd, depths, column, row) * grid.load_neighbors(simd, depths, pixel, offset);
                }
                let weight = grid.compute_depth_weight(difference) * kernel_weight;
                (sum, weight_sum) =
                    (sum + grid.load_neighbors(simd, input, pixel, offset) * weight, weight_sum + weight);
            }
            (sum / weight_sum).store_array(factors);
        }
    });
}
