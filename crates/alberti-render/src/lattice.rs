//! Lattices: 4×4 points of one triangle's plane, spread over a cell, at which slowly varying terms are evaluated once
//! for all its blocks.
//!
//! The points are at the pixel offsets 0, 5, 10 and 15 along each axis, so they enclose every pixel of the cell. The
//! point in lane `i` lies in block `i`, and the pixels of a block lie between its own point and the adjacent ones. The
//! idea is that of He, Gu and Fatahalian, "Extending the Graphics Pipeline with Adaptive, Multi-Rate Shading", 2014.

use fearless_simd::{u8x16, u8x64};

use crate::heap::HeapBuffer;
use crate::varyings::{MAX_PACKETS, Varyings};
use alberti_core::math::Vec3;
use alberti_core::simd::*;

/// The distance between adjacent points, in pixels.
pub const LATTICE_SPACING: i32 = 5;

/// The uniform blocks of a batch that show one triangle in one cell. Their packets are consecutive.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub id: i32,
    pub packet_mask: u32,
    /// Bit mask of the blocks in the cell.
    pub block_mask: u16,
    pub cell: u16,
}

/// A block whose 16 pixels are all shaded as the triangle of one [`Run`].
#[derive(Clone, Copy, Default)]
pub struct UniformBlock {
    /// The index of the block's point in the concatenated lattices of the batch.
    point_index: u16,
    /// The index of its span in the batch.
    pub span_index: u16,
}

impl UniformBlock {
    #[inline(always)]
    pub fn new(run_index: usize, lane: usize, span_index: usize) -> Self {
        Self { point_index: (run_index * LANES + lane) as u16, span_index: span_index as u16 }
    }

    #[inline(always)]
    pub fn run_index(self) -> usize {
        usize::from(self.point_index) / LANES % MAX_PACKETS
    }

    /// The index of the block in its cell.
    #[inline(always)]
    pub fn lane(self) -> usize {
        usize::from(self.point_index) % LANES
    }

    /// Returns the element for this block of `values`, which has a vector for each run.
    #[inline(always)]
    pub fn get<T: Copy>(self, values: &[SimdArray<T>; MAX_PACKETS]) -> T {
        values[self.run_index()].0[self.lane()]
    }
}

/// The lattices of a batch. Each is a packet, at the index of its run.
#[derive(Default)]
pub struct Lattices {
    pub varyings: HeapBuffer<[Varyings; MAX_PACKETS]>,
    /// Bit masks of the runs that have a lattice, and of their packets.
    pub run_mask: u32,
    pub packet_mask: u32,
}

impl Run {
    /// Returns a bit mask of the run's packets whose blocks are in `block_mask`. `blocks` are those of the batch.
    #[inline(always)]
    pub fn find_packets(&self, block_mask: u16, blocks: &[UniformBlock; MAX_PACKETS]) -> u32 {
        match self.block_mask & block_mask {
            0 => 0,
            selected if selected == self.block_mask => self.packet_mask,
            _ => iter_set_bits(self.packet_mask).fold(0, |packet_mask, packet| {
                packet_mask | (u32::from(block_mask) >> blocks[packet % MAX_PACKETS].lane() & 1) << packet
            }),
        }
    }
}

/// Adds to a bit mask of blocks or points their eight neighbors. For blocks, the result is the points that surround them.
#[inline(always)]
pub fn dilate(bits: u16) -> u16 {
    let bits = bits | (bits & 0x7777) << 1 | (bits & 0xeeee) >> 1;
    bits | bits << 4 | bits >> 4
}

/// Returns the greater distance between the vectors at opposite corners of a lattice.
#[inline(always)]
pub fn measure_diagonal(components: &[SimdArray<f32>; 3]) -> f32 {
    let get_vector = |lane: usize| Vec3::from(components.each_ref().map(|component| component.0[lane]));
    get_vector(0).distance_squared(get_vector(15)).max(get_vector(3).distance_squared(get_vector(12))).sqrt()
}

/// Moves column `columns[i]` of each row of a lattice to column `i`.
#[inline(always)]
pub fn select_columns<S: Simd>(values: Floats<S>, columns: [u8; 4]) -> Floats<S> {
    let mut bytes = [0; 16];
    for (byte, source) in (0..).zip(&mut bytes) {
        *source = columns[usize::from(byte / 4)] * 4 + byte % 4;
    }
    values.swizzle_dyn_within_blocks(u8x64::block_splat(u8x16::load_array(values.simd, bytes)))
}

/// Moves row `rows[i]` of a lattice to row `i`.
#[inline(always)]
pub fn select_rows<S: Simd>(values: Floats<S>, [a, b, c, d]: [usize; 4]) -> Floats<S> {
    let (low, high) = values.split();
    let (low, high) = (low.split(), high.split());
    let rows = [low.0, low.1, high.0, high.1];
    rows[a].combine(rows[b]).combine(rows[c].combine(rows[d]))
}

/// Returns, for each block, the differences between the adjacent columns and rows of points that span most of it.
#[inline(always)]
pub fn compute_differences<S: Simd>(values: Floats<S>) -> [Floats<S>; 2] {
    [
        select_columns(values, [1, 2, 2, 3]) - select_columns(values, [0, 1, 1, 2]),
        select_rows(values, [1, 2, 2, 3]) - select_rows(values, [0, 1, 1, 2]),
    ]
}
