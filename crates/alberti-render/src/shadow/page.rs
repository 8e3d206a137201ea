//! One page of a shadow map: its depth texels, depth bounds that resolve most queries without filtering, and the PCF
//! kernel.

use crate::raster::VisibilityBuffer;
use crate::tiling::{BLOCK_SIZE, MAX_TILE_SIZE, transpose_blocks_to_rows};
use crate::unroll::unroll;
use crate::varyings::load_pair;
use alberti_core::simd::*;

/// Side length of the filter's footprint, in texels.
const FILTER_SIZE: usize = 4;
/// Offset from the origin of the footprint to the filter's center, in texels.
pub const FILTER_CENTER: f32 = 1.5;

/// Distance between the origins of adjacent pages, in texels. Pages overlap, so that a footprint never spans two.
pub const PAGE_STRIDE: [i32; 2] = [MAX_TILE_SIZE[0] - FILTER_SIZE as i32, MAX_TILE_SIZE[1] - FILTER_SIZE as i32];

const WIDTH: usize = MAX_TILE_SIZE[0] as usize;
const HEIGHT: usize = MAX_TILE_SIZE[1] as usize;
/// Side length of a patch, in texels.
const PATCH_SIZE: f32 = BLOCK_SIZE as f32;

/// Numbers of columns and rows of the 4×4-texel patches in which a footprint can start.
const PATCH_COUNTS: [usize; 2] = [WIDTH / BLOCK_SIZE as usize, HEIGHT / BLOCK_SIZE as usize - 1];
/// Side length of a patch's window, in texels. It contains every footprint that starts in the patch. It is twice the
/// patch, so that the windows of points up to this far apart leave no gap.
pub const WINDOW_SIZE: usize = 2 * BLOCK_SIZE as usize;

/// A sloped slab is used only if it is this many times thinner than constant bounds.
const MIN_SLAB_THICKNESS_RATIO: f32 = 8.0;
/// Maximum deviation of a texel from the plane of a planar page, as a fraction of the plane's change across one texel.
const PLANARITY_TOLERANCE: f32 = 0.5;

/// A tile of inverse depths as seen from the light, with conservative bounds.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Page {
    texels: [[f32; WIDTH]; HEIGHT],
    /// For each patch, two parallel planes that enclose the depths of its window: the lower and the upper inverse depth
    /// at its first texel, and the slopes per column and per row. Most points lie outside this slab, and need no
    /// filtering.
    slabs: [[[f32; 4]; PATCH_COUNTS[0]]; PATCH_COUNTS[1]],
    /// An upper bound of the whole page, as an inverse depth and two slopes. Most pages contain only a ground plane.
    upper_plane: [f32; 3],
    /// The least inverse depth of the whole page.
    min_inverse_depth: f32,
}

/// The positions of a packet's points in their pages.
#[derive(Clone, Copy, Default)]
pub struct ShadowQuery {
    /// The origin of the footprint, in texels. The filter's center is [`FILTER_CENTER`] texels further along each axis.
    pub filter_origin: [SimdArray<f32>; 2],
    /// The offset of each point's slab, in units of 8 bytes.
    slab_offsets: GatherIndices,
    /// Half the filter width, in texels, in [0.5, 1.5].
    pub filter_radius: SimdArray<f32>,
    pub inverse_depth: SimdArray<f32>,
}

impl ShadowQuery {
    #[inline(always)]
    pub fn set_filter_origin<S: Simd>(&mut self, [column, row]: [Floats<S>; 2]) {
        self.filter_origin[0].store(column);
        self.filter_origin[1].store(row);
        let patch = (row.to_ints() >> 2 << PATCH_COUNTS[0].ilog2()) + (column.to_ints() >> 2);
        self.slab_offsets.set(patch << 1, 2 * (PATCH_COUNTS[0] * PATCH_COUNTS[1] - 1) as u32);
    }
}

impl Page {
    /// Copies the depths of a rasterized tile, and fits the depth bounds.
    #[inline(never)]
    pub fn copy_from<S: Simd>(&mut self, simd: S, visibility: &VisibilityBuffer) {
        visibility.write_inverse_depth(simd, &mut self.texels.each_mut().map(|row| &mut row[..]));
        let Self { texels, slabs, upper_plane, min_inverse_depth } = self;
        kernel!(simd, {
            let mut deinterleaved: [DeinterleavedRow; HEIGHT] =
                [[[0.0; PATCH_COUNTS[0] + 1]; BLOCK_SIZE as usize]; HEIGHT];
            let (mut min, mut max) = (splat_f32(simd, f32::INFINITY), splat_f32(simd, f32::NEG_INFINITY));
            for (row, deinterleaved) in texels.iter().zip(&mut deinterleaved) {
                for (half, texels) in row.as_chunks::<{ 4 * LANES }>().0.iter().enumerate() {
                    let mut chunks = [splat_f32(simd, 0.0); 4];
                    for (chunk, texels) in chunks.iter_mut().zip(texels.as_chunks().0) {
                        *chunk = Floats::load_array_ref(simd, texels);
                        (min, max) = (chunk.min_deterministic(min), chunk.max_deterministic(max));
                    }
                    let (low, high) = (chunks[0].deinterleave(chunks[1]), chunks[2].deinterleave(chunks[3]));
                    let (even, odd) = (low.0.deinterleave(high.0), low.1.deinterleave(high.1));
                    for (deinterleaved, column) in deinterleaved.iter_mut().zip([even.0, odd.0, even.1, odd.1]) {
                        column.store_slice(&mut deinterleaved[half * LANES..][..LANES]);
                    }
                }
            }
            *min_inverse_depth = min.reduce_min();
            *upper_plane = fit_plane(simd, texels).unwrap_or([max.reduce_max(), 0.0, 0.0]);
            for (top, slabs) in (0..).step_by(BLOCK_SIZE as usize).zip(slabs) {
                for (first_patch, slabs) in (0..).step_by(LANES).zip(slabs.as_chunks_mut::<LANES>().0) {
                    let [a, b, c, d] = fit_slabs(simd, &deinterleaved[top..][..WINDOW_SIZE], first_patch);

                    let vectors = transpose_in_blocks([a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast()]);
                    for (slabs, vectors) in
                        slabs.as_chunks_mut::<4>().0.iter_mut().zip(transpose_blocks_to_rows(vectors))
                    {
                        vectors.bitcast::<Floats<S>>().store_slice(slabs.as_flattened_mut());
                    }
                }
            }
        });
    }

    /// Returns bit masks of the points that the whole page leaves lit, and of those that it shadows.
    #[inline(always)]
    pub fn classify_by_page_bounds<S: Simd>(&self, simd: S, query: &ShadowQuery) -> [u16; 2] {
        let ([upper, dx, dy], [column, row]) = (self.upper_plane, load_pair(simd, &query.filter_origin));
        let inverse_depth = query.inverse_depth.load(simd);
        [
            mask_to_bits((inverse_depth - (column * dx + row * dy)).simd_ge(upper)),
            mask_to_bits(inverse_depth.simd_lt(self.min_inverse_depth)),
        ]
    }

    /// Like [`Page::classify_by_page_bounds`], for the window of each point. The other points need
    /// [`Page::filter_pcf`].
    #[inline(always)]
    pub fn classify_by_slabs<S: Simd>(&self, simd: S, query: &ShadowQuery) -> [u16; 2] {
        let [column, row] = load_pair(simd, &query.filter_origin);
        let [lower, upper, dx, dy] = query.slab_offsets.gather_float4::<S, 8>(simd, bytemuck::cast_slice(&self.slabs));
        let (patch_x, patch_y) = (
            column - (column * (1.0 / PATCH_SIZE)).floor() * PATCH_SIZE,
            row - (row * (1.0 / PATCH_SIZE)).floor() * PATCH_SIZE,
        );
        let inverse_depth = query.inverse_depth.load(simd) - (dx * patch_x + dy * patch_y);
        [mask_to_bits(inverse_depth.simd_ge(upper)), mask_to_bits(inverse_depth.simd_lt(lower))]
    }

    /// Returns the fraction of light that reaches each point: the depth test results of 4×4 texels under a box filter.
    #[inline(always)]
    pub fn filter_pcf<S: Simd>(&self, simd: S, query: &ShadowQuery) -> Floats<S> {
        let (texels, mut indices): (&[u8], _) = (bytemuck::cast_slice(&self.texels), GatherIndices::default());
        let (column, row, filter_radius) =
            (query.filter_origin[0].load(simd), query.filter_origin[1].load(simd), query.filter_radius.load(simd));
        let last_index = GatherIndices::max_index_in(&texels[(FILTER_SIZE - 1) * WIDTH * 4..], 4);
        indices.set(row.to_ints() * WIDTH as i32 + column.to_ints(), last_index);
        let (column_weights, row_weights) = (
            compute_box_weights(column - column.floor(), filter_radius),
            compute_box_weights(row - row.floor(), filter_radius),
        );
        let rows = indices.check_bounds::<4, FILTER_SIZE>([
            texels,
            &texels[WIDTH * 4..],
            &texels[2 * WIDTH * 4..],
            &texels[3 * WIDTH * 4..],
        ]);
        let (zero, inverse_depth) = (splat_f32(simd, 0.0), query.inverse_depth.load(simd).bitcast());

        // Each 128-bit block of these vectors holds the four columns of one point.
        let mut column_sums = [splat_i32(simd, 0); 4];
        unroll!(for vector_index in [0, 1, 2, 3] {
            let (texels, mut sum) = (rows.load(simd, vector_index), zero);
            let inverse_depth: Floats<S> = broadcast_in_blocks(inverse_depth)[vector_index].bitcast();
            unroll!(for row in [0, 1, 2, 3] {
                let weight = broadcast_in_blocks(row_weights[row].bitcast())[vector_index].bitcast();
                let term = inverse_depth.simd_ge(texels[row].bitcast::<Floats<S>>()).select(weight, zero);
                sum = if row == 0 { term } else { sum + term };
            });
            column_sums[vector_index] = sum.bitcast();
        });
        let mut sum = zero;
        for (column_sum, weight) in transpose_in_blocks(column_sums).iter().zip(&column_weights) {
            sum += column_sum.bitcast::<Floats<S>>() * *weight;
        }
        sum / (filter_radius * filter_radius * 4.0)
    }
}

/// Returns a plane that bounds the texels from above, if each deviates from the plane through three corners by less
/// than half its change across one texel.
#[inline(always)]
fn fit_plane<S: Simd>(simd: S, texels: &[[f32; WIDTH]; HEIGHT]) -> Option<[f32; 3]> {
    let corner = texels[0][0];
    let (dx, dy) =
        ((texels[0][WIDTH - 1] - corner) / (WIDTH - 1) as f32, (texels[HEIGHT - 1][0] - corner) / (HEIGHT - 1) as f32);
    let (ramp, mut max) = (to_floats(LANE_INDICES.load(simd)) * dx, splat_f32(simd, corner));
    for (row, texels) in texels.iter().enumerate() {
        let mut is_planar = mask_from_bits(simd, u16::MAX);
        for (chunk, texels) in texels.as_chunks().0.iter().enumerate() {
            let plane_offset = ramp + (dx * (chunk * LANES) as f32 + dy * row as f32);
            let residual = Floats::load_array_ref(simd, texels) - plane_offset;
            is_planar &= (residual - corner).abs().simd_lt(PLANARITY_TOLERANCE * (dx.abs() + dy.abs()));
            max = residual.max_deterministic(max);
        }
        if !is_planar.all_true() {
            return None;
        }
    }
    Some([max.reduce_max() + (dx + dy) * FILTER_CENTER, dx, dy])
}

/// A row of texels deinterleaved by column within a patch, so that each lane is one patch. The last element of each
/// array is padding.
type DeinterleavedRow = [[f32; PATCH_COUNTS[0] + 1]; BLOCK_SIZE as usize];

/// Loads `column` of the windows of the 16 patches that start at `first_patch`.
#[inline(always)]
fn load_window_column<S: Simd>(simd: S, row: &DeinterleavedRow, first_patch: usize, column: usize) -> Floats<S> {
    Floats::from_slice(simd, &row[column % 4][first_patch + column / 4..][..LANES])
}

/// Fits the slabs of 16 adjacent patches to the deinterleaved `rows` of their windows.
#[inline(always)]
fn fit_slabs<S: Simd>(simd: S, rows: &[DeinterleavedRow], first_patch: usize) -> [Floats<S>; 4] {
    let (zero, corner, last) =
        (splat_f32(simd, 0.0), load_window_column(simd, &rows[0], first_patch, 0), WINDOW_SIZE - 1);
    let (dx, dy) = (
        (load_window_column(simd, &rows[0], first_patch, last) - corner) * (last as f32).recip(),
        (load_window_column(simd, &rows[last], first_patch, 0) - corner) * (last as f32).recip(),
    );
    let (mut constant, mut sloped) = ([corner; 2], [corner; 2]);
    for (row, deinterleaved) in rows.iter().enumerate() {
        let (mut min, mut max) = (splat_f32(simd, f32::INFINITY), splat_f32(simd, f32::NEG_INFINITY));
        for column in 0..WINDOW_SIZE {
            let texel = load_window_column(simd, deinterleaved, first_patch, column);
            let residual = texel - dx * column as f32;
            constant = [constant[0].min_deterministic(texel), constant[1].max_deterministic(texel)];
            (min, max) = (min.min_deterministic(residual), max.max_deterministic(residual));
        }
        sloped =
            [sloped[0].min_deterministic(min - dy * row as f32), sloped[1].max_deterministic(max - dy * row as f32)];
    }
    // Across a depth discontinuity the slopes are meaningless, and constant bounds are as tight.
    let is_sloped = ((sloped[1] - sloped[0]) * MIN_SLAB_THICKNESS_RATIO).simd_lt(constant[1] - constant[0])
        & constant[0].simd_gt(f32::NEG_INFINITY);
    // The planes are evaluated at the filter's center.
    let center_offset = (dx + dy) * FILTER_CENTER;
    [
        is_sloped.select(sloped[0] + center_offset, constant[0]),
        is_sloped.select(sloped[1] + center_offset, constant[1]),
        is_sloped.select(dx, zero),
        is_sloped.select(dy, zero),
    ]
}

/// Returns the length of the overlap of each of four texels with the interval of `filter_radius` around the filter's
/// center.
#[inline(always)]
fn compute_box_weights<S: Simd>(fraction: Floats<S>, filter_radius: Floats<S>) -> [Floats<S>; FILTER_SIZE] {
    // The extents of the interval on both sides of the boundary between the second and third texels.
    let (before, after) = (filter_radius - fraction + 0.5, filter_radius + fraction - 0.5);
    let (second, third) = (before.min_deterministic(1.0), after.min_deterministic(1.0));
    [before - second, second, third, after - third]
}
