//! Triangle setup: computes the edge functions and depth planes of 16 triangles.
//!
//! Pineda, "A Parallel Algorithm for Polygon Rasterization", 1988. With +Y down and the vertices in clockwise order,
//! the edge from `(x₀, y₀)` to `(x₁, y₁)` has the function
//!
//! ```text
//! E(x, y) = A (x − x₀) + B (y − y₀),    A = y₀ − y₁,    B = x₁ − x₀
//! ```
//!
//! A sample is covered where `E ≥ 0` for all three edges. The top-left rule subtracts 1 from `E` unless `A > 0` (a left
//! edge), or `A = 0` and `B > 0` (a top edge). Coordinates are integer subpixels, and `⌊E / SUBPIXELS_PER_PIXEL⌋` is
//! stored: it has the sign of `E`, and changes by exactly `A` per column and `B` per row.
//!
//! Inverse depth is the plane `z(x, y) = z₀ + (x − x₀) ∂z/∂x + (y − y₀) ∂z/∂y`, where
//!
//! ```text
//! D     =  (x₁ − x₀)(y₂ − y₀) − (x₂ − x₀)(y₁ − y₀)
//! ∂z/∂x = ((z₁ − z₀)(y₂ − y₀) − (z₂ − z₀)(y₁ − y₀)) / D
//! ∂z/∂y = ((z₂ − z₀)(x₁ − x₀) − (z₁ − z₀)(x₂ − x₀)) / D
//! ```

use super::block_list::TriangleBlock;
use super::queue::{EXACT_LIMIT, TrianglePacket, compute_double_area, compute_wide_dot};
use crate::tiling::*;
use crate::view_transform::{SUBPIXEL_BITS, SUBPIXELS_PER_PIXEL};
use alberti_core::simd::*;

/// The sample index of the pixel center, when it is set up in addition to the MSAA samples.
pub const CENTER_SAMPLE: usize = MAX_SAMPLES;

/// The edge functions and depth planes of 16 triangles, as functions of a pixel's column and row from the tile's
/// anchor.
///
/// The edge functions are exact and follow the top-left rule, so triangles that share an edge cover each sample once.
#[derive(Default)]
pub struct TriangleSetup {
    /// For each edge function, the increments `A` per column and `B` per row.
    pub(super) edge_steps: [[SimdArray<i32>; 2]; 3],
    /// `A` in the low 16 bits and `B` in the high 16 bits, which suffice for edges shorter than 128 pixels.
    narrow_steps: [SimdArray<i32>; 3],
    /// Whether the increments of every triangle fit in `narrow_steps`.
    pub is_narrow: bool,
    /// For each sample, the values of the edge functions at the anchor pixel.
    edge_starts: [[SimdArray<i32>; 3]; CENTER_SAMPLE + 1],
    /// The increments of inverse depth per column and per row.
    depth_steps: [SimdArray<f32>; 2],
    /// For each sample, the inverse depth at the anchor pixel.
    depth_starts: [SimdArray<f32>; CENTER_SAMPLE + 1],
    /// See [`DepthGradient::max`].
    max_inverse_depth: SimdArray<f32>,
    pub ids: SimdArray<i32>,
}

/// The columns or the rows of a block's pixels, relative to the anchor. Loading them is faster than computing them.
#[derive(Clone, Copy)]
struct BlockCoordinates {
    integer: SimdArray<i32>,
    float: SimdArray<f32>,
    /// As `i16`: in the low 16 bits for columns, and in the high 16 bits for rows.
    narrow: SimdArray<i32>,
}

static BLOCK_COLUMNS: [BlockCoordinates; (MAX_TILE_SIZE[0] / BLOCK_SIZE) as usize] =
    build_block_coordinates(0, LANE_COLUMNS);
static BLOCK_ROWS: [BlockCoordinates; (MAX_TILE_SIZE[1] / BLOCK_SIZE) as usize] = build_block_coordinates(1, LANE_ROWS);

const fn build_block_coordinates<const COUNT: usize>(axis: usize, lanes: SimdArray<i32>) -> [BlockCoordinates; COUNT] {
    let (mut table, mut index) =
        ([BlockCoordinates { integer: lanes, float: SimdArray([0.0; LANES]), narrow: lanes }; COUNT], 0);
    while index < COUNT * LANES {
        let (BlockCoordinates { integer, float, narrow }, lane) = (&mut table[index / LANES], index % LANES);
        integer.0[lane] += (index / LANES) as i32 * BLOCK_SIZE - ANCHOR_PIXEL[axis];
        (float.0[lane], narrow.0[lane]) = (integer.0[lane] as f32, (integer.0[lane] & 0xffff) << (16 * axis));
        index += 1;
    }
    table
}

/// Returns the columns and the rows of the pixels of `block`.
#[inline(always)]
fn get_block_coordinates(block: usize) -> [&'static BlockCoordinates; 2] {
    static COORDINATES: [[&BlockCoordinates; 2]; BLOCK_COUNT] = {
        let (mut table, mut block) = ([[&BLOCK_COLUMNS[0]; 2]; BLOCK_COUNT], 0);
        while block < BLOCK_COUNT {
            let [left, top] = BLOCK_ORIGINS[block];
            table[block] = [&BLOCK_COLUMNS[(left / BLOCK_SIZE) as usize], &BLOCK_ROWS[(top / BLOCK_SIZE) as usize]];
            block += 1;
        }
        table
    };
    COORDINATES[block % BLOCK_COUNT]
}

/// Subtracts 1 from the edge functions `values`, whose increments are `[A, B]`, except on top and left edges.
#[inline(always)]
pub fn apply_top_left_rule<S: Simd>(values: Ints<S>, [a, b]: [Ints<S>; 2]) -> Ints<S> {
    // `2A + (B > 0) - 1` is negative for the other edges.
    values + ((a + a - (-b >> 31) - 1) >> 31)
}

/// The depth planes of 16 triangles.
pub struct DepthGradient<S: Simd> {
    /// The inverse depth of the first vertex.
    first: Floats<S>,
    /// The increments per subpixel along x and y.
    slopes: [Floats<S>; 2],
    /// Inverse depth of the closest vertex. It clamps the plane, which rounding can take far past it for a sliver.
    pub max: Floats<S>,
}

impl<S: Simd> DepthGradient<S> {
    /// Fits the planes to the bits of `inverse_depth` at three vertices. The arguments before it are the vectors from the
    /// first vertex to the others.
    #[inline(always)]
    pub fn new(
        [[b_x, b_y], [c_x, c_y]]: [[Ints<S>; 2]; 2],
        inverse_depth: [Ints<S>; 3],
        double_area: Floats<S>,
    ) -> Self {
        let [a, b, c]: [Floats<S>; 3] =
            [inverse_depth[0].bitcast(), inverse_depth[1].bitcast(), inverse_depth[2].bitcast()];
        let area_recip = splat_f32(a.simd, 1.0) / double_area;
        let dx = ((b - a) * to_floats(c_y) - (c - a) * to_floats(b_y)) * area_recip;
        let dy = ((c - a) * to_floats(b_x) - (b - a) * to_floats(c_x)) * area_recip;
        Self { first: a, slopes: [dx, dy], max: a.max_deterministic(b).max_deterministic(c) }
    }

    /// Returns the inverse depth at the point from which the first vertex is `[x, y]` subpixels away.
    #[inline(always)]
    pub fn compute_start(&self, [x, y]: [Ints<S>; 2]) -> Floats<S> {
        self.first - (self.slopes[0] * to_floats(x) + self.slopes[1] * to_floats(y))
    }

    /// Returns the increments per column and per row.
    #[inline(always)]
    pub fn get_pixel_steps(&self) -> [Floats<S>; 2] {
        [self.slopes[0] * SUBPIXELS_PER_PIXEL as f32, self.slopes[1] * SUBPIXELS_PER_PIXEL as f32]
    }
}

impl TriangleSetup {
    /// Sets up the `valid` triangles. With MSAA, it also sets up [`CENTER_SAMPLE`].
    #[inline(always)]
    pub fn compute_functions<S: Simd>(
        &mut self,
        samples: SamplePattern,
        triangles: &TrianglePacket<S>,
        valid: Mask<S>,
    ) {
        let simd = triangles.ids.simd;
        let area = compute_double_area(triangles.x, triangles.y);
        let reversed = area.simd_lt(0.0);
        let (x, y) = (order_clockwise(triangles.x, reversed), order_clockwise(triangles.y, reversed));
        let mut step_bits = splat_i32(simd, 0);
        for (edge, (from, to)) in [(0, 1), (1, 2), (2, 0)].into_iter().enumerate() {
            let steps = [y[from] - y[to], x[to] - x[from]];
            // `E` at the anchor needs 48 bits, so the offset is split into integer pixels and a subpixel remainder.
            // Samples are whole pixels apart, so the bits that the shift discards cannot change a sign.
            let pixels = [
                (-x[from] + SUBPIXELS_PER_PIXEL / 2) >> SUBPIXEL_BITS,
                (-y[from] + SUBPIXELS_PER_PIXEL / 2) >> SUBPIXEL_BITS,
            ];
            let remainder = [-x[from] - (pixels[0] << SUBPIXEL_BITS), -y[from] - (pixels[1] << SUBPIXEL_BITS)];
            let (exact, approximate) = compute_wide_dot(steps, pixels);
            // An edge too distant for 32 bits has the same sign across the whole tile, so clamping is safe.
            let pixel_term = approximate
                .abs()
                .simd_lt(EXACT_LIMIT)
                .select(exact, approximate.clamp_deterministic(-EXACT_LIMIT, EXACT_LIMIT).to_ints());
            let subpixel_term = apply_top_left_rule(steps[0] * remainder[0] + steps[1] * remainder[1], steps);
            let start = pixel_term + (subpixel_term >> SUBPIXEL_BITS);
            if samples == SamplePattern::One {
                self.edge_starts[0][edge].store(start);
            } else {
                for (starts, &[offset_x, offset_y]) in self.edge_starts.iter_mut().zip(SamplePattern::Four.offsets()) {
                    let sample_term =
                        (subpixel_term & (SUBPIXELS_PER_PIXEL - 1)) + steps[0] * offset_x + steps[1] * offset_y;
                    starts[edge].store(start + (sample_term >> SUBPIXEL_BITS));
                }
                self.edge_starts[CENTER_SAMPLE][edge].store(start);
            }
            self.edge_steps[edge][0].store(steps[0]);
            self.edge_steps[edge][1].store(steps[1]);
            self.narrow_steps[edge].store(steps[0] & 0xffff | steps[1] << 16);
            step_bits |= steps[0].abs() | steps[1].abs();
        }

        self.is_narrow = !(valid & step_bits.simd_gt(i32::from(i16::MAX))).any_true();

        let (x, y) = (triangles.x, triangles.y);
        let edges = [[x[1] - x[0], y[1] - y[0]], [x[2] - x[0], y[2] - y[0]]];
        let gradient = DepthGradient::new(edges, triangles.inverse_depth, area);
        for (start, offset) in self.depth_starts.iter_mut().zip(samples.offsets()) {
            start.store(gradient.compute_start([x[0] - offset[0], y[0] - offset[1]]));
        }
        if samples == SamplePattern::Four {
            self.depth_starts[CENTER_SAMPLE].store(gradient.compute_start([x[0], y[0]]));
        }
        let [dx, dy] = gradient.get_pixel_steps();
        self.depth_steps[0].store(dx);
        self.depth_steps[1].store(dy);
        self.max_inverse_depth.store(gradient.max);
        self.ids.store(triangles.ids);
    }

    /// Returns the greatest (if `MAX`) or least value of each edge function over the samples of the block whose top left
    /// pixel is the anchor. The pixel centers are between the MSAA samples, so it bounds those too.
    #[inline(always)]
    pub fn bound_edge_functions<S: Simd, const MAX: bool>(&self, simd: S, sample_count: usize) -> [Ints<S>; 3] {
        let (zero, mut bounds) = (splat_i32(simd, 0), [splat_i32(simd, 0); 3]);
        for (edge, [dx, dy]) in self.edge_steps.iter().enumerate() {
            let mut bound = self.edge_starts[0][edge].load(simd);
            for starts in self.edge_starts[..MAX_SAMPLES].iter().take(sample_count).skip(1) {
                bound = select_extreme::<S, MAX>(bound, starts[edge].load(simd));
            }
            let step = select_extreme::<S, MAX>(dx.load(simd), zero) + select_extreme::<S, MAX>(dy.load(simd), zero);
            bounds[edge] = bound + step * (BLOCK_SIZE - 1);
        }
        bounds
    }

    /// Returns the greatest inverse depth at the samples and the center of the anchor pixel.
    #[inline(always)]
    pub fn bound_depth_start<S: Simd>(&self, simd: S, sample_count: usize) -> Floats<S> {
        let mut bound = self.depth_starts[0].load(simd);
        for start in self.depth_starts.iter().skip(1).filter(|_| sample_count > 1) {
            bound = bound.max_deterministic(start.load(simd));
        }
        bound
    }

    #[inline(always)]
    pub fn get_depth_plane(&self, triangle: usize) -> DepthPlane {
        let ([dx, dy], max) = (&self.depth_steps, self.max_inverse_depth.0[triangle]);
        DepthPlane { steps: [dx.0[triangle], dy.0[triangle]], start: self.depth_starts[0].0[triangle], max }
    }

    /// Evaluates the increments of a triangle's functions from the anchor to each pixel of a block. `NARROW` is faster,
    /// and requires [`TriangleSetup::is_narrow`].
    #[inline(always)]
    pub fn evaluate_block<S: Simd, const NARROW: bool>(
        &self,
        simd: S,
        triangle_block: TriangleBlock,
    ) -> BlockIncrements<'_, S> {
        let (triangle, [columns, rows]) =
            (triangle_block.triangle_lane(), get_block_coordinates(triangle_block.block_index()));
        let (x, y) = (repeat_low_half(columns.integer.load(simd)), rows.integer.load(simd));
        let pixels = (columns.narrow.load(simd) | rows.narrow.load(simd)).bitcast::<Pairs<S>>();
        let (x_float, y_float) =
            (repeat_low_half(columns.float.load(simd).bitcast()).bitcast::<Floats<S>>(), rows.float.load(simd));
        let mut edges = [x; 3];
        for ((edge, [dx, dy]), narrow_steps) in edges.iter_mut().zip(&self.edge_steps).zip(&self.narrow_steps) {
            *edge = match NARROW {
                true => pixels.pairwise_dot_product(splat_i32(simd, narrow_steps.0[triangle]).bitcast::<Pairs<S>>()),
                false => x * dx.0[triangle] + y * dy.0[triangle],
            };
        }
        let [dx, dy] = &self.depth_steps;
        let inverse_depth = x_float * dx.0[triangle] + y_float * dy.0[triangle];
        BlockIncrements { setup: self, triangle, edges, inverse_depth }
    }
}

/// Returns `columns`, whose halves are equal, in a form that lets the compiler compute with one half.
#[inline(always)]
fn repeat_low_half<S: Simd>(columns: Ints<S>) -> Ints<S> {
    let half = columns.split().0;
    half.combine(half)
}

#[inline(always)]
fn select_extreme<S: Simd, const MAX: bool>(a: Ints<S>, b: Ints<S>) -> Ints<S> {
    if MAX { a.max(b) } else { a.min(b) }
}

/// The inverse depth of one triangle, as a function of a pixel's column and row from the tile's anchor.
#[derive(Clone, Copy, Default)]
pub struct DepthPlane {
    pub(super) steps: [f32; 2],
    /// The value at the first sample of the anchor pixel.
    start: f32,
    pub(super) max: f32,
}

impl DepthPlane {
    /// Returns the inverse depth in each pixel of `block`, at `sample` of the pattern `samples`.
    #[inline(always)]
    pub fn evaluate<S: Simd>(self, simd: S, block: usize, samples: SamplePattern, sample: usize) -> Floats<S> {
        let ([x, y], [first_x, first_y]) = (samples.offsets()[sample], samples.offsets()[0]);
        let offset = [x - first_x, y - first_y];
        let ([columns, rows], [dx, dy]) = (get_block_coordinates(block), self.steps);
        let start = self.start + (offset[0] as f32 * dx + offset[1] as f32 * dy) / SUBPIXELS_PER_PIXEL as f32;
        (columns.float.load(simd) * dx + rows.float.load(simd) * dy + start).min_deterministic(self.max)
    }

    /// Returns the inverse depth near the center of `block`.
    pub fn evaluate_center(self, block: usize) -> f32 {
        let [x, y] = [0, 1].map(|axis| (BLOCK_ORIGINS[block][axis] - ANCHOR_PIXEL[axis]) as f32 + 1.5);
        (x * self.steps[0] + y * self.steps[1] + self.start).min(self.max)
    }
}

/// The increments of one triangle's functions from the anchor to each pixel of one block.
pub struct BlockIncrements<'a, S: Simd> {
    setup: &'a TriangleSetup,
    triangle: usize,
    edges: [Ints<S>; 3],
    inverse_depth: Floats<S>,
}

impl<S: Simd> BlockIncrements<'_, S> {
    /// Returns a mask of the pixels in which the triangle covers `sample`.
    #[inline(always)]
    pub fn test_coverage(&self, sample: usize) -> Mask<S> {
        let (Self { triangle, edges, .. }, [a, b, c]) = (self, &self.setup.edge_starts[sample]);
        ((edges[0] + a.0[*triangle]) | (edges[1] + b.0[*triangle]) | (edges[2] + c.0[*triangle])).simd_ge(0)
    }

    /// Returns the triangle's inverse depth at `sample` of each pixel.
    #[inline(always)]
    pub fn compute_inverse_depth(&self, sample: usize) -> Floats<S> {
        (self.inverse_depth + self.setup.depth_starts[sample].0[self.triangle])
            .min_deterministic(self.setup.max_inverse_depth.0[self.triangle])
    }
}

#[inline(always)]
fn order_clockwise<S: Simd>([a, b, c]: [Ints<S>; 3], reversed: Mask<S>) -> [Ints<S>; 3] {
    [a, reversed.select(c, b), reversed.select(b, c)]
}
