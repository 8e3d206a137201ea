//! Software gather and scatter: each lane accesses a different address.
//!
//! Hardware gathers are slow or missing. Instead, each lane loads one 16-byte block, four blocks form a vector, and a
//! transpose within blocks, which is fast on every CPU, converts the array of structures to a structure of arrays.

use fearless_simd::prelude::*;
use fearless_simd::{i32x4, i32x8, u32x16};

use super::lanes::{Floats, Ints, LANES, splat_i32};
use super::shuffle::{transpose_in_blocks, unzip_blocks, zip_blocks};

/// The size of the block that one lane loads.
const BLOCK_BYTES: usize = 16;

/// One gather index per lane, with an upper bound so that one bounds check covers all lanes.
///
/// Set the indices well before the gather: forwarding a vector store to scalar loads has a high latency.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct GatherIndices {
    /// Invariant: no index exceeds `max_index`.
    lanes: [u32; LANES],
    max_index: u32,
}

impl GatherIndices {
    /// The largest index at which a 16-byte block lies within `bytes`, for a `stride` in bytes.
    #[inline(always)]
    pub fn max_index_in(bytes: &[u8], stride: usize) -> u32 {
        (bytes.len().saturating_sub(BLOCK_BYTES) / stride).min(u32::MAX as usize) as u32
    }

    /// Stores `indices`. Those that are negative or exceed `max_index` become `max_index`.
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, indices: Ints<S>, max_index: u32) {
        indices.bitcast::<u32x16<S>>().min(max_index).store_array(&mut self.lanes);
        self.max_index = max_index;
    }

    /// The index in `lane`.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> usize {
        load_scalar(&self.lanes[lane]) as usize
    }

    /// Checks the indices against `sources`, from each of which they load 16 bytes at byte offset `STRIDE * index`. On
    /// x86, the addressing mode applies a stride of 1, 2, 4 or 8 at no cost.
    ///
    /// # Panics
    /// If the block at `max_index` extends past the end of a source.
    #[inline(always)]
    pub fn check_bounds<'a, const STRIDE: usize, const N: usize>(
        &'a self,
        sources: [&'a [u8]; N],
    ) -> Gather<'a, STRIDE, N> {
        let end = u64::from(self.max_index) * STRIDE as u64 + BLOCK_BYTES as u64;
        assert!(sources.iter().all(|bytes| end <= bytes.len() as u64));
        Gather { indices: self, sources }
    }

    /// Loads 16 bytes per lane from `bytes`, in the layout of [`load_blocks`]. See [`GatherIndices::check_bounds`].
    #[inline(always)]
    pub fn gather<S: Simd, const STRIDE: usize>(&self, simd: S, bytes: &[u8]) -> [Ints<S>; 4] {
        let gather = self.check_bounds::<STRIDE, 1>([bytes]);
        [gather.load(simd, 0)[0], gather.load(simd, 1)[0], gather.load(simd, 2)[0], gather.load(simd, 3)[0]]
    }

    /// Gathers four floats per lane, and returns one vector per component.
    #[inline(always)]
    pub fn gather_float4<S: Simd, const STRIDE: usize>(&self, simd: S, bytes: &[u8]) -> [Floats<S>; 4] {
        let [x, y, z, w] = transpose_in_blocks(self.gather::<S, STRIDE>(simd, bytes));
        [x.bitcast(), y.bitcast(), z.bitcast(), w.bitcast()]
    }
}

/// Indices that are within the bounds of `N` sources.
#[derive(Clone, Copy)]
pub struct Gather<'a, const STRIDE: usize, const N: usize> {
    indices: &'a GatherIndices,
    sources: [&'a [u8]; N],
}

impl<const STRIDE: usize, const N: usize> Gather<'_, STRIDE, N> {
    /// Loads from each source the vector at `vector_index` in the layout of [`load_blocks`]. Each index is read once.
    #[inline(always)]
    #[expect(unsafe_code, reason = "one bounds check replaces 16 in the hottest loops")]
    pub fn load<S: Simd>(&self, simd: S, vector_index: usize) -> [Ints<S>; N] {
        let (mut blocks, mut vectors) = ([[i32x4::splat(simd, 0); 4]; N], [splat_i32(simd, 0); N]);
        for block_index in 0..4 {
            let offset = self.indices.lane(4 * block_index + vector_index) * STRIDE;
            for (blocks, bytes) in blocks.iter_mut().zip(self.sources) {
                // SAFETY: no index exceeds `max_index`, whose block `check_bounds` showed to be within `bytes`.
                let values = unsafe { bytes.as_ptr().add(offset).cast::<[i32; 4]>().read_unaligned() };
                blocks[block_index] = i32x4::load_array(simd, values);
            }
        }
        for (vector, [a, b, c, d]) in vectors.iter_mut().zip(blocks) {
            *vector = a.combine(b).combine(c.combine(d));
        }
        vectors
    }
}

/// Reads `index` with a scalar load. Otherwise the compiler merges adjacent loads into a vector load and extracts the
/// lanes again, which makes a gather a third slower.
#[inline(always)]
#[expect(unsafe_code, reason = "no safe construct prevents loads from being merged")]
pub fn load_scalar<T: Copy>(index: &T) -> T {
    // SAFETY: a reference is aligned and valid for reads.
    unsafe { std::ptr::read_volatile(index) }
}

/// Loads one block per lane into four vectors. Block `b` of vector `v` holds `get_block(4 * b + v)`.
#[inline(always)]
pub fn load_blocks<S: Simd>(simd: S, get_block: impl Fn(usize) -> [i32; 4]) -> [Ints<S>; 4] {
    let mut vectors = [splat_i32(simd, 0); 4];
    for (vector_index, vector) in vectors.iter_mut().enumerate() {
        let mut blocks = [i32x4::splat(simd, 0); 4];
        for (block_index, block) in blocks.iter_mut().enumerate() {
            *block = i32x4::load_array(simd, get_block(4 * block_index + vector_index));
        }
        *vector = blocks[0].combine(blocks[1]).combine(blocks[2].combine(blocks[3]));
    }
    vectors
}

/// Gathers four floats per lane, and returns one vector per component.
#[inline(always)]
pub fn gather_float4_with<S: Simd>(simd: S, get_float4: impl Fn(usize) -> [f32; 4]) -> [Floats<S>; 4] {
    let [x, y, z, w] = transpose_in_blocks(load_blocks(
        simd,
        #[inline(always)]
        |lane| bytemuck::cast(get_float4(lane)),
    ));
    [x.bitcast(), y.bitcast(), z.bitcast(), w.bitcast()]
}

/// Scatters by calling `store` with each lane's index and four floats: the inverse of [`gather_float4_with`].
#[inline(always)]
pub fn scatter_float4_with<S: Simd>([x, y, z, w]: [Floats<S>; 4], mut store: impl FnMut(usize, [f32; 4])) {
    let vectors = transpose_in_blocks::<S>([x.bitcast(), y.bitcast(), z.bitcast(), w.bitcast()]);
    for (vector_index, vector) in vectors.into_iter().enumerate() {
        let (low, high) = vector.bitcast::<Floats<S>>().split();
        let (low, high) = (low.split(), high.split());
        for (block_index, block) in [low.0, low.1, high.0, high.1].into_iter().enumerate() {
            store(4 * block_index + vector_index, block.into());
        }
    }
}

/// Gathers eight floats per lane, and returns one vector per component. It issues half as many loads as two calls to
/// [`gather_float4_with`].
#[inline(always)]
pub fn gather_float8_with<'a, S: Simd>(
    simd: S,
    get_float8: impl Fn(usize) -> &'a [[f32; 4]; 2],
) -> [[Floats<S>; 4]; 2] {
    let mut halves = [[splat_i32(simd, 0); 4]; 2];
    let [firsts, seconds] = &mut halves;
    for (vector_index, (first, second)) in firsts.iter_mut().zip(seconds).enumerate() {
        let mut block_pairs = [i32x8::splat(simd, 0); 4];
        for (block_index, block_pair) in block_pairs.iter_mut().enumerate() {
            *block_pair = i32x8::load_array_ref(simd, bytemuck::cast_ref(get_float8(4 * block_index + vector_index)));
        }
        [*first, *second] =
            unzip_blocks(block_pairs[0].combine(block_pairs[1]), block_pairs[2].combine(block_pairs[3]));
    }
    let ([a, b, c, d], [e, f, g, h]) = (transpose_in_blocks(halves[0]), transpose_in_blocks(halves[1]));
    [[a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast()], [e.bitcast(), f.bitcast(), g.bitcast(), h.bitcast()]]
}

/// Scatters by calling `store` with each lane's index and eight floats: the inverse of [`gather_float8_with`].
#[inline(always)]
pub fn scatter_float8_with<S: Simd>(
    [[a, b, c, d], [e, f, g, h]]: [[Floats<S>; 4]; 2],
    mut store: impl FnMut(usize, [[f32; 4]; 2]),
) {
    let firsts = transpose_in_blocks::<S>([a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast()]);
    let seconds = transpose_in_blocks::<S>([e.bitcast(), f.bitcast(), g.bitcast(), h.bitcast()]);
    for vector_index in 0..4 {
        let [low, high] = zip_blocks(firsts[vector_index], seconds[vector_index]);
        let (low, high) = (low.split(), high.split());
        for (block_index, block_pair) in [low.0, low.1, high.0, high.1].into_iter().enumerate() {
            store(4 * block_index + vector_index, bytemuck::cast(<[i32; 8]>::from(block_pair)));
        }
    }
}
