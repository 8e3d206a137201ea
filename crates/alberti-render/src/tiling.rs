//! The subdivision of a frame: into bands of scanlines, bands into tiles, tiles into cells of 16×16 pixels, and cells
//! into 16 blocks of 4×4 pixels. A SIMD vector holds the pixels of one block, or the blocks of one cell.

use alberti_core::simd::*;

/// Width and height of the largest tile, in pixels. Its buffers fit in a core's private cache.
pub const MAX_TILE_SIZE: [i32; 2] = [128, 64];
/// Side length of a cell, in pixels.
pub const CELL_SIZE: i32 = 16;
/// Side length of a block, in pixels.
pub const BLOCK_SIZE: i32 = 4;
/// Number of cell columns in the largest tile.
pub const CELL_COLUMN_COUNT: usize = (MAX_TILE_SIZE[0] / CELL_SIZE) as usize;
/// Number of cells in the largest tile. Cell indices are row-major.
pub const CELL_COUNT: usize = CELL_COLUMN_COUNT * (MAX_TILE_SIZE[1] / CELL_SIZE) as usize;
/// Number of blocks in the largest tile. The blocks of a cell have consecutive indices.
pub const BLOCK_COUNT: usize = CELL_COUNT * LANES;

/// The pixel of a tile that is the origin of the edge functions. The center minimizes their magnitude, and so leaves
/// the most headroom in 32 bits.
pub const ANCHOR_PIXEL: [i32; 2] = [MAX_TILE_SIZE[0] / 2, MAX_TILE_SIZE[1] / 2];

/// The column of each lane in its block, and of each block in its cell.
pub const LANE_COLUMNS: SimdArray<i32> = SimdArray([0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3]);
/// The row of each lane in its block, and of each block in its cell.
pub const LANE_ROWS: SimdArray<i32> = SimdArray([0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3]);

/// The top left pixel of each block, in tile coordinates.
pub static BLOCK_ORIGINS: [[i32; 2]; BLOCK_COUNT] = {
    let (mut origins, mut block) = ([[0; 2]; BLOCK_COUNT], 0);
    while block < BLOCK_COUNT {
        let (cell, lane) = (block / LANES, block % LANES);
        origins[block] = [
            (cell % CELL_COLUMN_COUNT) as i32 * CELL_SIZE + LANE_COLUMNS.0[lane] * BLOCK_SIZE,
            (cell / CELL_COLUMN_COUNT) as i32 * CELL_SIZE + LANE_ROWS.0[lane] * BLOCK_SIZE,
        ];
        block += 1;
    }
    origins
};

/// Returns the index of the block that contains a pixel given in tile coordinates.
#[inline(always)]
pub fn get_block_index(column: usize, row: usize) -> usize {
    (row / 16 * CELL_COLUMN_COUNT + column / 16) * LANES + row / 4 % 4 * 4 + column / 4 % 4
}

/// Returns the term that a block's `column` contributes to its index.
#[inline(always)]
pub fn get_column_block_offset<S: Simd>(column: Ints<S>) -> Ints<S> {
    (column & !3) << 2 | column & 3
}

/// Returns the term that a block's `row` contributes to its index.
#[inline(always)]
pub fn get_row_block_offset<S: Simd>(row: Ints<S>) -> Ints<S> {
    (row & !3) << (2 + CELL_COLUMN_COUNT.ilog2()) | (row & 3) << 2
}

/// Returns the top left pixel of each block of `cell`, in tile coordinates.
#[inline(always)]
pub fn get_block_origins<S: Simd>(simd: S, cell: usize) -> [Ints<S>; 2] {
    let [left, top] = BLOCK_ORIGINS[cell * LANES % BLOCK_COUNT];
    [LANE_COLUMNS.load(simd) * BLOCK_SIZE + left, LANE_ROWS.load(simd) * BLOCK_SIZE + top]
}

/// A rectangle of pixels, as inclusive ranges of columns and rows.
#[derive(Clone, Copy)]
pub struct Rect {
    pub columns: [i32; 2],
    pub rows: [i32; 2],
}

impl Rect {
    /// Returns the intersection with `tile`, in tile coordinates. The two must overlap.
    pub fn clip_to_tile(self, tile: Self) -> Self {
        let clip = |range: [i32; 2], [first, last]: [i32; 2]| [range[0].max(first) - first, range[1].min(last) - first];
        Self { columns: clip(self.columns, tile.columns), rows: clip(self.rows, tile.rows) }
    }

    /// Width and height, in pixels.
    pub fn size(self) -> [i32; 2] {
        [self.columns, self.rows].map(|[first, last]| last - first + 1)
    }

    /// Returns a bit mask of the cells that the rectangle overlaps. It must be in tile coordinates.
    #[inline(always)]
    pub fn cell_mask(self) -> u32 {
        let span = |[first, last]: [i32; 2], step: u32| {
            let (first, last) = (first as u32 / CELL_SIZE as u32 * step, (last as u32 / CELL_SIZE as u32 + 1) * step);
            ((1_u64 << last) - (1 << first)) as u32
        };
        (span(self.columns, 1) * 0x0101_0101) & span(self.rows, CELL_COLUMN_COUNT as u32)
    }

    /// Returns a bit mask of the blocks of `cell` that the rectangle overlaps. It must be in tile coordinates.
    #[inline(always)]
    pub fn find_overlapped_blocks(self, cell: usize) -> u16 {
        // The bits from `first` to `last`, inclusive.
        let to_bits = |first: i32, last: i32| (u64::MAX << first) & (u64::MAX >> (63 - last));
        let columns = to_bits(self.columns[0] >> 2, self.columns[1] >> 2) >> (cell % CELL_COLUMN_COUNT * 4) & 0xf;
        // A row of pixels has one bit, so a row of blocks has one for each block of a cell's row.
        let rows = to_bits(self.rows[0] & !3, self.rows[1] | 3) >> (cell / CELL_COLUMN_COUNT * LANES);
        ((columns * 0x1111) & rows) as u16
    }
}

/// Maximum number of samples per pixel.
pub const MAX_SAMPLES: usize = 4;

/// The positions in a pixel at which coverage and depth are tested.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SamplePattern {
    /// The pixel center.
    One,
    /// 4x MSAA on a rotated grid, so that near-horizontal and near-vertical edges cross the samples one at a time.
    Four,
}

impl SamplePattern {
    /// The sample positions, in subpixels right of and below the pixel center.
    #[inline(always)]
    pub fn offsets(self) -> &'static [[i32; 2]] {
        match self {
            Self::One => &[[0, 0]],
            Self::Four => &[[-32, 96], [96, 32], [-96, -32], [32, -96]],
        }
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.offsets().len()
    }

    /// The largest offset of a sample from the pixel center along either axis, in subpixels.
    #[inline(always)]
    pub fn max_offset(self) -> i32 {
        if self == Self::One { 0 } else { 96 }
    }
}

/// The tile grid of one frame. It depends on the frame size alone, never on the thread count.
#[derive(Clone, Copy)]
pub struct Tiling {
    frame_size: [i32; 2],
    pub tile_size: [i32; 2],
    pub samples: SamplePattern,
}

impl Tiling {
    pub fn new(frame_size: [i32; 2], samples: SamplePattern) -> Self {
        // Large tiles split fewer meshlets, but a small frame needs smaller tiles to keep all threads busy.
        let tile_size = match frame_size[0] * frame_size[1] {
            ..10_000 => [32, 32],
            10_000..200_000 => [64, 32],
            200_000..500_000 => [64, 64],
            _ => MAX_TILE_SIZE,
        };
        Self { frame_size, tile_size, samples }
    }

    pub fn band_count(&self) -> usize {
        self.get_band_index(self.frame_size[1] - 1) + 1
    }

    pub fn tile_column_count(&self) -> usize {
        ((self.frame_size[0] - 1) / self.tile_size[0] + 1) as usize
    }

    #[inline(always)]
    pub fn get_band_index(&self, row: i32) -> usize {
        (row >> self.tile_size[1].trailing_zeros()) as usize
    }

    /// Returns the pixels of the tile at `band` and `column`, in frame coordinates.
    pub fn get_tile_rect(&self, band: usize, column: usize) -> Rect {
        let span = |index: usize, axis: usize| {
            let first = index as i32 * self.tile_size[axis];
            [first, (first + self.tile_size[axis]).min(self.frame_size[axis]) - 1]
        };
        Rect { columns: span(column, 0), rows: span(band, 1) }
    }
}

/// Transposes four horizontally adjacent blocks into four rows of 16 pixels.
#[inline(always)]
pub fn transpose_blocks_to_rows<S: Simd>([a, b, c, d]: [Ints<S>; 4]) -> [Ints<S>; 4] {
    let ((a, b), (c, d)) = ((a.split(), b.split()), (c.split(), d.split()));
    let mut rows = [a.0.combine(a.1); 4];
    for (rows, [a, b, c, d]) in rows.as_chunks_mut::<2>().0.iter_mut().zip([[a.0, b.0, c.0, d.0], [a.1, b.1, c.1, d.1]])
    {
        let ((a, b), (c, d)) = ((a.split(), b.split()), (c.split(), d.split()));
        *rows = [a.0.combine(b.0).combine(c.0.combine(d.0)), a.1.combine(b.1).combine(c.1.combine(d.1))];
    }
    rows
}

/// Copies `pixels` to the start of `row`, or as many of them as fit.
#[inline(always)]
pub fn write_pixels<T: Copy, const N: usize>(row: &mut [T], pixels: &[T; N]) {
    // Out of line, because otherwise the compiler merges both cases into one variable-length copy.
    #[cold]
    #[inline(never)]
    fn write_partial<T: Copy, const N: usize>(row: &mut [T], pixels: [T; N]) {
        row.copy_from_slice(&pixels[..row.len()]);
    }

    match row.first_chunk_mut() {
        Some(row) => *row = *pixels,
        None => write_partial(row, *pixels),
    }
}
