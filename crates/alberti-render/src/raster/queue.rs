//! Screen-space triangles, and the queue that holds them between the vertex stage and rasterization.

use super::compaction::Compaction;
use crate::pass::Tile;
use crate::tiling::ANCHOR_PIXEL;
use crate::view_transform::{SUBPIXEL_BITS, SUBPIXELS_PER_PIXEL};
use alberti_core::simd::*;

/// One screen-space triangle per lane. Vertices are in subpixels from the tile's anchor.
pub struct TrianglePacket<S: Simd> {
    pub x: [Ints<S>; 3],
    pub y: [Ints<S>; 3],
    /// The bits of `f32` values.
    pub inverse_depth: [Ints<S>; 3],
    pub ids: Ints<S>,
}

/// The inclusive ranges of tile columns and rows in which each triangle may cover a sample.
pub struct TriangleBounds<S: Simd> {
    pub columns: [Ints<S>; 2],
    pub rows: [Ints<S>; 2],
    /// Whether the triangle overlaps no tile above or to the left. Statistics use it to count each triangle once.
    pub is_first_tile: Mask<S>,
}

impl<S: Simd> TrianglePacket<S> {
    #[inline(always)]
    pub fn compute_bounds(&self, tile: &Tile) -> TriangleBounds<S> {
        let (columns, is_first_column) = compute_pixel_range(self.x, tile, 0);
        let (rows, is_first_row) = compute_pixel_range(self.y, tile, 1);
        TriangleBounds { columns, rows, is_first_tile: is_first_column & is_first_row }
    }
}

#[inline(always)]
fn compute_pixel_range<S: Simd>([a, b, c]: [Ints<S>; 3], tile: &Tile, axis: usize) -> ([Ints<S>; 2], Mask<S>) {
    let (max_offset, anchor) = (tile.pass.tiling.samples.max_offset(), ANCHOR_PIXEL[axis] * SUBPIXELS_PER_PIXEL);
    let first = (a.min(b).min(c) + (anchor - max_offset + SUBPIXELS_PER_PIXEL - 1)) >> SUBPIXEL_BITS;
    let last = (a.max(b).max(c) + (anchor + max_offset)) >> SUBPIXEL_BITS;
    let is_first = first.simd_ge(if tile.origin[axis] == 0 { i32::MIN } else { 0 });
    ([first.max(0), last.min(tile.size[axis] - 1)], is_first)
}

/// Returns twice the signed area in square subpixels, positive if the vertices are clockwise on screen. The sign is
/// exact.
#[inline(always)]
pub fn compute_double_area<S: Simd>(x: [Ints<S>; 3], y: [Ints<S>; 3]) -> Floats<S> {
    let (exact, approximate) = compute_wide_dot([x[1] - x[0], x[0] - x[2]], [y[2] - y[0], y[1] - y[0]]);
    approximate.abs().simd_lt(EXACT_LIMIT).select(to_floats(exact), approximate)
}

/// If the `f32` approximation of a value is below this magnitude, the exact value fits in an `i32`, with headroom to
/// add as much again.
pub const EXACT_LIMIT: f32 = 1e9;

/// Computes a dot product that may overflow, both exactly modulo 2³² and approximately as an `f32`.
#[inline(always)]
pub fn compute_wide_dot<S: Simd>(a: [Ints<S>; 2], b: [Ints<S>; 2]) -> (Ints<S>, Floats<S>) {
    (a[0] * b[0] + a[1] * b[1], to_floats(a[0]) * to_floats(b[0]) + to_floats(a[1]) * to_floats(b[1]))
}

/// x, y and inverse depth of three vertices, and the triangle id.
const FIELD_COUNT: usize = 10;

/// A queue of screen-space triangles, as a structure of arrays.
#[derive(Default)]
pub struct TriangleQueue {
    /// One array of `capacity` elements per field, concatenated.
    fields: Vec<i32>,
    capacity: usize,
    len: usize,
    /// Scratch buffer for sorting: the sum of the inverse depths, the id and the queue index of each triangle.
    order: Vec<(f32, i32, u32)>,
    scratch: Vec<i32>,
}

impl TriangleQueue {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "an array iterator copies its vectors through memory")]
    pub fn push<S: Simd>(&mut self, triangles: &TrianglePacket<S>, active: u16) {
        if self.len + 2 * LANES > self.capacity {
            self.grow();
        }
        let TrianglePacket { x, y, inverse_depth: z, ids } = *triangles;
        let (compaction, len, capacity) = (Compaction::new(ids.simd, active), self.len, self.capacity);
        let (fields, values) = (&mut self.fields[..], [x[0], x[1], x[2], y[0], y[1], y[2], z[0], z[1], z[2], ids]);
        for field in 0..FIELD_COUNT {
            compaction.store(fields, field * capacity + len, values[field]);
        }
        self.len = len + compaction.count;
    }

    /// Loads the 16 triangles that start at `first`. Lanes past the end of the queue are unspecified.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, first: usize) -> TrianglePacket<S> {
        let mut fields = [splat_i32(simd, 0); FIELD_COUNT];
        for (field, values) in fields.iter_mut().enumerate() {
            *values = Ints::from_slice(simd, &self.fields[field * self.capacity + first..][..LANES]);
        }
        let [x0, x1, x2, y0, y1, y2, z0, z1, z2, ids] = fields;
        TrianglePacket { x: [x0, x1, x2], y: [y0, y1, y2], inverse_depth: [z0, z1, z2], ids }
    }

    #[cold]
    fn grow(&mut self) {
        let capacity = 2 * self.capacity + 17 * LANES;
        let mut fields = vec![0; FIELD_COUNT * capacity];
        for field in 0..FIELD_COUNT {
            fields[field * capacity..][..self.len].copy_from_slice(&self.fields[field * self.capacity..][..self.len]);
        }
        (self.fields, self.capacity) = (fields, capacity);
    }

    /// Sorts the triangles by the inverse depth of their centroids, closest first.
    pub fn sort_front_to_back(&mut self) {
        let field = |field: usize, index: usize| self.fields[field * self.capacity + index];
        let inverse_depth =
            |index: usize| (6..9).map(|depth_field| f32::from_bits(field(depth_field, index) as u32)).sum();
        self.order.clear();
        self.order.extend((0..self.len).map(|index| (inverse_depth(index), field(9, index), index as u32)));
        self.order.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then((b.1, b.2).cmp(&(a.1, a.2))));
        for values in self.fields.chunks_exact_mut(self.capacity.max(1)) {
            self.scratch.clear();
            self.scratch.extend(self.order.iter().map(|&(.., source_index)| values[source_index as usize]));
            values[..self.len].copy_from_slice(&self.scratch);
        }
    }
}
