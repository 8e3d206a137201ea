//! Rasterization of micro-triangles, which span so few pixels that a block of 16 would be mostly empty.
//!
//! Each lane holds one triangle and steps over the pixels of its bounding box: Fatahalian et al., "Data-Parallel
//! Rasterization of Micropolygons with Defocus and Motion Blur", 2009. The covered pixels are compacted into a list, and
//! then depth-tested one at a time. Coverage and depth have the same bits as with the functions of `setup`.

use super::compaction::{Compaction, find_nonnegative};
use super::setup::{DepthGradient, apply_top_left_rule};
use super::visibility_buffer::{SampleAddress, VisibilityBuffer};
use crate::tiling::ANCHOR_PIXEL;
use crate::view_transform::SUBPIXEL_BITS;
use alberti_asset::MAX_MESHLET_TRIANGLES;
use alberti_core::simd::*;

/// The most pixel columns or rows whose centers the bounding box of a micro-triangle contains.
pub const MAX_MICRO_SIZE: i32 = 3;
/// The queue must be flushed once it holds this many triangles.
pub const MAX_QUEUED_BEFORE_MESHLET: usize = 96;

const CAPACITY: usize = MAX_QUEUED_BEFORE_MESHLET + MAX_MESHLET_TRIANGLES + LANES;
/// The most steps that all packets of a full queue take together, rounded up so that indices can be masked.
const MAX_STEPS: usize = (CAPACITY / LANES * (MAX_MICRO_SIZE * MAX_MICRO_SIZE) as usize).next_power_of_two();

/// The pixels that the triangles were tested at, and a list of the covered ones.
struct FragmentBuffers {
    /// For each step of each packet: the pixels' addresses, the bits of their inverse depths, and the triangle ids.
    steps: Box<[[SimdArray<i32>; MAX_STEPS]; 3]>,
    /// Indices into the concatenated lanes of the steps.
    covered: Box<[i32; (MAX_STEPS + 1) * LANES]>,
}

/// One micro-triangle per lane. Each pair holds x and y.
pub struct MicroTrianglePacket<S: Simd> {
    /// The first vertex, in subpixels from the center of `first_pixel`.
    pub origin: Pairs<S>,
    /// The vectors to the second and third vertices, in subpixels.
    pub edges: [Pairs<S>; 2],
    /// The top left pixel of the bounding box, in tile coordinates.
    pub first_pixel: Pairs<S>,
    /// The numbers of further columns and rows in the bounding box.
    pub span: Pairs<S>,
    /// The bits of `f32` values.
    pub inverse_depth: [Ints<S>; 3],
    pub ids: Ints<S>,
}

/// A queue of micro-triangles, as a structure of arrays.
pub struct MicroQueue {
    fields: Box<[[i32; CAPACITY]; 8]>,
    len: usize,
    fragments: FragmentBuffers,
}

impl Default for MicroQueue {
    fn default() -> Self {
        let fragments = FragmentBuffers { steps: bytemuck::zeroed_box(), covered: Box::new([0; _]) };
        Self { fields: Box::new([[0; _]; _]), len: 0, fragments }
    }
}

/// Returns twice the signed area of the triangles with `edges`, in square subpixels. It is positive if the vertices are
/// clockwise on screen.
#[inline(always)]
pub fn compute_narrow_double_area<S: Simd>([b, c]: [Pairs<S>; 2]) -> Ints<S> {
    b.pairwise_dot_product(swizzle_pairs(c, [1, 0]) * splat_pair(b.simd, [1, -1]))
}

impl MicroQueue {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn push<S: Simd>(&mut self, triangles: &MicroTrianglePacket<S>, active: u16) {
        let MicroTrianglePacket { origin, edges: [b, c], first_pixel, span, inverse_depth: z, ids } = *triangles;
        let (compaction, bounds) = (Compaction::new(ids.simd, active), first_pixel | span << 8);
        let values = [origin.bitcast(), b.bitcast(), c.bitcast(), bounds.bitcast(), z[0], z[1], z[2], ids];
        let len = self.len;
        for (field, values) in self.fields.iter_mut().zip(values) {
            compaction.store(field, len, values);
        }
        self.len = len + compaction.count;
    }

    #[inline(always)]
    fn load<S: Simd>(simd: S, fields: &[[i32; CAPACITY]; 8], first: usize) -> MicroTrianglePacket<S> {
        let mut values = [splat_i32(simd, 0); 8];
        for (values, field) in values.iter_mut().zip(fields) {
            *values = Ints::from_slice(simd, &field[first..][..LANES]);
        }
        let [origin, b, c, bounds, z0, z1, z2, ids] = values;
        let bounds: Pairs<S> = bounds.bitcast();
        MicroTrianglePacket {
            origin: origin.bitcast(),
            edges: [b.bitcast(), c.bitcast()],
            first_pixel: bounds & 0xff,
            span: bounds >> 8,
            inverse_depth: [z0, z1, z2],
            ids,
        }
    }

    /// Rasterizes the triangles into `visibility`, which must have one sample per pixel, and clears the queue. `cells` is
    /// a bit mask of the cells that they may overlap.
    #[inline(never)]
    pub fn flush<S: Simd>(&mut self, simd: S, cells: u32, visibility: &mut VisibilityBuffer) {
        let (fields, len) = (&*self.fields, std::mem::take(&mut self.len));
        let (steps, covered) = (&mut *self.fragments.steps, &mut *self.fragments.covered);
        kernel!(simd, {
            visibility.initialize_cells(cells);
            let (mut step, mut count) = (0, 0);
            for first in (0..len).step_by(LANES) {
                let valid = LANE_INDICES.load(simd).simd_lt((len - first) as i32);
                for_each_step(
                    &Self::load(simd, fields, first),
                    valid,
                    #[inline(always)]
                    |values, coverage| {
                        for field in 0..values.len() {
                            steps[field][step % MAX_STEPS].store(values[field]);
                        }
                        let compaction = Compaction::new(simd, coverage);
                        compaction.store_sequence(covered, count % (MAX_STEPS * LANES), (step * LANES) as i32);
                        (step, count) = (step + 1, count + compaction.count);
                    },
                );
            }
            let [addresses, inverse_depths, ids]: [&[i32]; 3] =
                steps.each_ref().map(|field| bytemuck::cast_slice(field));
            let indices = covered[..count].iter().map(|&index| index as usize % (MAX_STEPS * LANES));
            visibility.write_pixels(indices.map(|index| [addresses[index], inverse_depths[index], ids[index]]));
        });
    }
}

/// The edge functions of 16 triangles at one pixel each, in square subpixels, and their increments per pixel.
struct EdgeFunctions<S: Simd> {
    values: [Ints<S>; 3],
    column_steps: [Ints<S>; 3],
    row_steps: [Ints<S>; 3],
}

impl<S: Simd> EdgeFunctions<S> {
    #[inline(always)]
    fn new(origin: Pairs<S>, [b, c]: [Pairs<S>; 2], is_reversed: Mask<S>) -> Self {
        let (simd, b, c): (S, Ints<S>, Ints<S>) = (origin.simd, b.bitcast(), c.bitcast());
        let (b, c): (Pairs<S>, Pairs<S>) = (is_reversed.select(c, b).bitcast(), is_reversed.select(b, c).bitcast());
        let zero = [splat_i32(simd, 0); 3];
        let mut functions = Self { values: zero, column_steps: zero, row_steps: zero };
        // Each edge is given by a point on it, and by its direction.
        for (edge, (point, direction)) in [(origin, b), (origin + b, c - b), (origin, -c)].into_iter().enumerate() {
            let steps = swizzle_pairs(direction, [1, 0]) * splat_pair(simd, [-1, 1]);
            let [column_step, row_step] = unpack_pairs(steps);
            functions.values[edge] = apply_top_left_rule(-steps.pairwise_dot_product(point), [column_step, row_step]);
            functions.column_steps[edge] = column_step << SUBPIXEL_BITS;
            functions.row_steps[edge] = row_step << SUBPIXEL_BITS;
        }
        functions
    }
}

/// Steps the `valid` triangles over their bounding boxes. `visit` receives the fields of [`FragmentBuffers::steps`], and a
/// bit mask of the lanes whose pixels are covered.
#[inline(always)]
fn for_each_step<S: Simd>(
    triangles: &MicroTrianglePacket<S>,
    valid: Mask<S>,
    mut visit: impl FnMut([Ints<S>; 3], u16),
) {
    let MicroTrianglePacket { origin, edges, first_pixel, span, inverse_depth, ids } = *triangles;
    let (simd, area) = (ids.simd, compute_narrow_double_area(edges));
    let EdgeFunctions { values: mut row_values, column_steps, row_steps } =
        EdgeFunctions::new(origin, edges, area.simd_lt(0));

    let ([left, top], [origin_x, origin_y]) = (unpack_pairs(first_pixel), unpack_pairs(origin));
    let (mut row_address, first_column_address) = (SampleAddress::from_row(top), SampleAddress::from_column(left));
    let (left, top) = (left - ANCHOR_PIXEL[0], top - ANCHOR_PIXEL[1]);
    let gradient = DepthGradient::new([unpack_pairs(edges[0]), unpack_pairs(edges[1])], inverse_depth, to_floats(area));
    let start = gradient.compute_start([origin_x + (left << SUBPIXEL_BITS), origin_y + (top << SUBPIXEL_BITS)]);
    let ([dx, dy], mut y) = (gradient.get_pixel_steps(), to_floats(top));

    // A lane is past its last column or row once its counter is negative.
    let [column_span, row_span] = unpack_pairs(span);
    let mut rows_left = valid.select(row_span, splat_i32(simd, -1));
    while find_nonnegative(rows_left) != 0 {
        let (mut values, mut column_address, mut x) = (row_values, first_column_address, to_floats(left));
        let (mut columns_left, row_term) = (column_span | rows_left >> 31, y * dy);
        loop {
            let inverse_depth = (x * dx + row_term + start).min_deterministic(gradient.max);
            let coverage = find_nonnegative(values[0] | values[1] | values[2] | columns_left);
            visit([column_address.bits | row_address.bits, inverse_depth.bitcast(), ids], coverage);
            columns_left -= 1;
            if find_nonnegative(columns_left) == 0 {
                break;
            }
            (column_address, x) = (column_address.increment(), x + 1.0);
            for edge in 0..3 {
                values[edge] += column_steps[edge];
            }
        }
        (row_address, y, rows_left) = (row_address.increment(), y + 1.0, rows_left - 1);
        for edge in 0..3 {
            row_values[edge] += row_steps[edge];
        }
    }
}
