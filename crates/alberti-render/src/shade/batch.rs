//! A batch of pixels of one instance, compacted so that shading uses every SIMD lane.

use crate::lattice::{Run, UniformBlock};
use crate::raster::{Compaction, Coverage, TriangleBlock};
use crate::tiling::{BLOCK_ORIGINS, CELL_COUNT, LANE_COLUMNS, LANE_ROWS};
use crate::varyings::MAX_PACKETS;
use alberti_core::simd::*;

/// Length of the per-pixel arrays, with padding so that the last vector load or store may overrun.
const PIXEL_CAPACITY: usize = (MAX_PACKETS + 2) * LANES;

/// A span has at least one pixel.
const MAX_SPANS: usize = MAX_PACKETS * LANES;

/// A block with at least this many covered pixels is shaded in full, which is cheaper than compacting them.
const MIN_UNIFORM_BLOCK_PIXELS: u32 = 10;
/// The same for a block that extends a run, whose plane equations and lattice it shares.
const MIN_RUN_BLOCK_PIXELS: u32 = 3;

/// The channels of a shaded pixel: its display color, its alpha, its radiance times the weight of that radiance, that
/// weight, and the fraction of the background that it transmits.
pub const DISPLAY: [usize; 3] = [0, 1, 2];
pub const ALPHA: usize = 3;
pub const RADIANCE: [usize; 3] = [4, 5, 6];
pub const RADIANCE_WEIGHT: usize = 7;
pub const BACKGROUND_WEIGHT: usize = 8;

/// The channels that hold the colors of a batch.
#[derive(Clone, Copy, PartialEq)]
pub enum ColorEncoding {
    /// Only [`DISPLAY`].
    Display,
    /// Only [`RADIANCE`], with a weight of 1.
    Radiance,
    /// All of them.
    Mixed,
}

/// The pixels of one block that were added to a batch together.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub triangle_block: TriangleBlock,
    pub coverage: Coverage,
    /// Bit mask of the pixels that are shaded.
    pub pixel_mask: u16,
    /// Index of the first pixel among the per-lane pixels. If negative, the bitwise complement of the index among the
    /// uniform blocks.
    offset: i16,
}

impl Span {
    /// Returns the bit of the span's packet if it is a uniform block, and otherwise zero.
    #[inline(always)]
    pub fn packet_bit(&self) -> u32 {
        if self.offset < 0 { 1_u32.wrapping_shl(!self.offset as u32) } else { 0 }
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct AlignedArray<T>([T; PIXEL_CAPACITY]);

/// The pixels to shade and, after shading, their colors.
///
/// Uniform blocks occupy one packet each and come first. All other pixels are compacted into the per-lane packets that
/// follow, in which each lane has its own triangle.
pub struct Batch {
    uniform_blocks: [UniformBlock; MAX_PACKETS],
    uniform_count: usize,
    runs: [Run; MAX_PACKETS],
    run_count: usize,
    /// Tile coordinates of the per-lane pixels: the column in the low 16 bits and the row in the high 16 bits.
    pixels: AlignedArray<i32>,
    ids: AlignedArray<i32>,
    per_lane_count: usize,
    spans: [Span; MAX_SPANS],
    span_count: usize,
    colors: [AlignedArray<f32>; BACKGROUND_WEIGHT + 1],
    pub encoding: ColorEncoding,
}

impl Default for Batch {
    fn default() -> Self {
        Self {
            uniform_blocks: Default::default(),
            uniform_count: 0,
            runs: Default::default(),
            run_count: 0,
            pixels: AlignedArray([0; PIXEL_CAPACITY]),
            ids: AlignedArray([0; PIXEL_CAPACITY]),
            per_lane_count: 0,
            spans: [Span::default(); _],
            span_count: 0,
            colors: [AlignedArray([0.0; PIXEL_CAPACITY]); _],
            encoding: ColorEncoding::Display,
        }
    }
}

impl Batch {
    pub fn clear(&mut self) {
        (self.uniform_count, self.run_count, self.per_lane_count, self.span_count) = (0, 0, 0, 0);
    }

    /// Returns whether another span might not fit.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        !self.has_capacity(1)
    }

    /// Returns whether `span_count` more spans fit.
    #[inline(always)]
    pub fn has_capacity(&self, span_count: usize) -> bool {
        (self.uniform_count + span_count) * LANES + self.per_lane_count <= MAX_PACKETS * LANES
    }

    #[inline(always)]
    pub fn spans(&self) -> &[Span] {
        &self.spans[..self.span_count]
    }

    #[inline(always)]
    pub fn get_span(&self, block: UniformBlock) -> &Span {
        &self.spans[usize::from(block.span_index) % MAX_SPANS]
    }

    /// Returns those of the uniform packets in `packet_mask` that can be composited before all other spans, because no
    /// earlier span outside the result is in the same block.
    pub fn find_independent_packets(&self, mut packet_mask: u32) -> u32 {
        let mut others = [0_u16; CELL_COUNT];
        for span in self.spans() {
            let (block, packet_bit) = (span.triangle_block.block_index(), span.packet_bit());
            if packet_mask & packet_bit == 0 || others[block / LANES] >> (block % LANES) & 1 != 0 {
                others[block / LANES] |= 1 << (block % LANES);
                packet_mask &= !packet_bit;
            }
        }
        packet_mask
    }

    /// The block of each packet. The first [`Batch::uniform_count`] are valid.
    #[inline(always)]
    pub fn uniform_blocks(&self) -> &[UniformBlock; MAX_PACKETS] {
        &self.uniform_blocks
    }

    pub fn uniform_count(&self) -> usize {
        self.uniform_count
    }

    #[inline(always)]
    pub fn runs(&self) -> &[Run] {
        &self.runs[..self.run_count]
    }

    pub fn packet_count(&self) -> usize {
        self.uniform_count + self.per_lane_count.div_ceil(LANES)
    }

    /// Returns whether the last run is that of triangle `id` in the cell of `block`.
    #[inline(always)]
    fn extends_run(&self, block: TriangleBlock, id: i32) -> bool {
        let run = &self.runs[self.run_count.wrapping_sub(1) % MAX_PACKETS];
        self.run_count > 0 && run.id == id && usize::from(run.cell) == block.block_index() / LANES
    }

    /// Adds blocks of one cell whose pixels are all shaded as triangle `id`. Bit `i` of `block_mask` selects the block `i`
    /// after `first`. Only the samples in `coverage` receive the color.
    #[inline(always)]
    fn push_uniform(&mut self, first: TriangleBlock, block_mask: u16, coverage: Coverage, id: i32) {
        let (cell, first_lane) = (first.block_index() / LANES, first.block_index() % LANES);
        if !self.extends_run(first, id) {
            self.runs[self.run_count] = Run { id, packet_mask: 0, block_mask: 0, cell: cell as u16 };
            self.run_count += 1;
        }
        let (run_index, mut packet, mut span_index) = (self.run_count - 1, self.uniform_count, self.span_count);
        let run = &mut self.runs[run_index % MAX_PACKETS];
        run.block_mask |= block_mask << first_lane;
        run.packet_mask |= low_bit_mask(block_mask.count_ones() as usize) << packet;
        for offset in iter_set_bits(block_mask) {
            self.uniform_blocks[packet % MAX_PACKETS] = UniformBlock::new(run_index, first_lane + offset, span_index);
            self.spans[span_index % MAX_SPANS] =
                Span { triangle_block: first.offset(offset), coverage, pixel_mask: u16::MAX, offset: !(packet as i16) };
            (packet, span_index) = (packet + 1, span_index + 1);
        }
        (self.uniform_count, self.span_count) = (packet, span_index);
    }

    /// Adds the pixels of a block that have a sample in `coverage`, which must not be empty.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, triangle_block: TriangleBlock, coverage: Coverage, ids: Ints<S>) {
        let (simd, [left, top], offset) = (ids.simd, BLOCK_ORIGINS[triangle_block.block_index()], self.per_lane_count);
        let pixel_mask = coverage.pixel_mask();
        let coordinates = (LANE_ROWS.load(simd) << 16 | LANE_COLUMNS.load(simd)) + (top << 16 | left);
        let compaction = Compaction::new(simd, pixel_mask);
        compaction.store(&mut self.pixels.0, offset, coordinates);
        compaction.store(&mut self.ids.0, offset, ids);
        self.spans[self.span_count] = Span { triangle_block, coverage, pixel_mask, offset: offset as i16 };
        (self.per_lane_count, self.span_count) = (offset + pixel_mask.count_ones() as usize, self.span_count + 1);
    }

    /// Like [`Batch::push_uniform`], except that `block_mask` may be empty, and that lines and points are per-lane pixels.
    #[inline(always)]
    pub fn push_blocks<S: Simd>(
        &mut self,
        simd: S,
        (first, block_mask): (TriangleBlock, u16),
        coverage: Coverage,
        id: i32,
        is_lines_or_points: bool,
    ) {
        if is_lines_or_points {
            for offset in iter_set_bits(block_mask) {
                self.push(first.offset(offset), coverage, splat_i32(simd, id));
            }
        } else if block_mask != 0 {
            self.push_uniform(first, block_mask, coverage, id);
        }
    }

    /// Adds the samples in `coverage` of triangle `id`, if there are any.
    #[inline(always)]
    pub fn push_triangle<S: Simd>(
        &mut self,
        simd: S,
        block: TriangleBlock,
        coverage: Coverage,
        id: i32,
        is_lines_or_points: bool,
    ) {
        match coverage.pixel_mask().count_ones() {
            0 => {}
            count @ MIN_RUN_BLOCK_PIXELS..
                if !is_lines_or_points && (count >= MIN_UNIFORM_BLOCK_PIXELS || self.extends_run(block, id)) =>
            {
                self.push_uniform(block, 1, coverage, id)
            }
            _ => self.push(block, coverage, splat_i32(simd, id)),
        }
    }

    /// Returns the tile columns and rows of the per-lane packet at index `packet`.
    #[inline(always)]
    pub fn get_per_lane_pixels<S: Simd>(&self, simd: S, packet: usize) -> [Ints<S>; 2] {
        let pixels = self.load_per_lane(simd, &self.pixels, packet);
        [pixels & 0xffff, pixels >> 16]
    }

    #[inline(always)]
    pub fn get_per_lane_ids<S: Simd>(&self, simd: S, packet: usize) -> Ints<S> {
        self.load_per_lane(simd, &self.ids, packet)
    }

    /// Loads a per-lane packet. Lanes past the last pixel copy lane 0, so that their gathers touch no new cache lines.
    #[inline(always)]
    fn load_per_lane<S: Simd>(&self, simd: S, array: &AlignedArray<i32>, packet: usize) -> Ints<S> {
        let values = &array.0[packet * LANES..][..LANES];
        let valid = LANE_INDICES.load(simd).simd_lt((self.per_lane_count - packet * LANES) as i32);
        valid.select(Ints::from_slice(simd, values), splat_i32(simd, values[0]))
    }

    #[inline(always)]
    pub fn get_channel<S: Simd>(&self, simd: S, packet: usize, channel: usize) -> Floats<S> {
        Floats::from_slice(simd, &self.colors[channel].0[packet % MAX_PACKETS * LANES..][..LANES])
    }

    /// Sets one channel of `packet`.
    #[inline(always)]
    pub fn set_channel<S: Simd>(&mut self, packet: usize, channel: usize, values: Floats<S>) {
        values.store_slice(&mut self.colors[channel].0[packet % MAX_PACKETS * LANES..][..LANES]);
    }

    #[inline(always)]
    pub fn set_color<S: Simd>(&mut self, packet: usize, channels: [usize; 3], color: Vec3s<S>) {
        for (channel, values) in channels.into_iter().zip([color.x, color.y, color.z]) {
            self.set_channel(packet, channel, values);
        }
    }

    /// Returns the index of the first pixel of `span` in the concatenated lanes of all packets.
    #[inline(always)]
    pub fn get_first_pixel_index(&self, span: &Span) -> usize {
        if span.offset < 0 { !span.offset as usize * LANES } else { self.uniform_count * LANES + span.offset as usize }
    }

    #[inline(always)]
    pub fn get_color<S: Simd>(&self, simd: S, span: &Span, channels: [usize; 3]) -> Vec3s<S> {
        let [red, green, blue] = self.get_channels(simd, span, channels);
        Vec3s::new(red, green, blue)
    }

    /// Returns `channels` of `span`, expanded back to the lanes of its block. Lanes outside the span are zero.
    #[inline(always)]
    pub fn get_channels<S: Simd, const N: usize>(&self, simd: S, span: &Span, channels: [usize; N]) -> [Floats<S>; N] {
        let (is_uniform, offset) = (span.offset < 0, self.get_first_pixel_index(span));
        let mut values = [splat_f32(simd, 0.0); N];
        for (values, channel) in values.iter_mut().zip(channels) {
            *values = Floats::from_slice(simd, &self.colors[channel].0[offset % (MAX_PACKETS * LANES)..][..LANES]);
        }
        if !is_uniform {
            for values in &mut values {
                *values = values.expand(mask_from_bits(simd, span.pixel_mask));
            }
        }
        values
    }
}
