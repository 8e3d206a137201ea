//! Filters and compresses the rows of a PNG image in parallel bands.
//!
//! As in Mark Adler's `pigz`, each band becomes deflate blocks that end on a byte boundary, so that the bands concatenate
//! to one zlib stream (RFC 1950 and 1951). Their size is fixed, so the output does not depend on the thread count.

use std::io;

use rayon::prelude::*;

/// The approximate uncompressed size of a band. It fits in a core's cache, and dwarfs the 60 bytes of block headers.
const BAND_BYTES: usize = 256 << 10;
/// The filter type of each row. On rendered images, Paeth is within 1% of the size of adaptive filtering, and faster.
const PAETH_FILTER: u8 = 4;
/// Deflate with a 32 KiB window, at the fastest level.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
/// The length of an empty stored block, and its complement.
const EMPTY_BLOCK_LENGTHS: [u8; 4] = [0, 0, 0xff, 0xff];
/// The BFINAL bit of a block header.
const FINAL_BLOCK_FLAG: u8 = 1;
const ADLER_MODULUS: u64 = 65521;

struct CompressedBand {
    /// Deflate blocks, none of which is final.
    blocks: Vec<u8>,
    /// The Adler-32 checksum of the uncompressed data.
    checksum: u32,
    uncompressed_length: usize,
}

/// Returns the consecutive parts of the zlib stream of an image. `pack_row(y, bytes)` writes the pixels of row `y`.
pub fn compress_image(
    [width, height]: [usize; 2],
    bytes_per_pixel: usize,
    pack_row: &(dyn Fn(usize, &mut [u8]) + Sync),
) -> io::Result<Vec<Vec<u8>>> {
    let row_bytes = width * bytes_per_pixel;
    let band_height = BAND_BYTES.div_ceil(row_bytes);
    let bands = (0..height).into_par_iter().step_by(band_height).map(|first_row| {
        let mut filtered = vec![PAETH_FILTER; band_height.min(height - first_row) * (1 + row_bytes)];
        // Both rows start with a pixel of zeros, which is the left neighbor of the first.
        let [mut upper_row, mut row] = [(); 2].map(|()| vec![0; bytes_per_pixel + row_bytes]);
        if first_row > 0 {
            pack_row(first_row - 1, &mut upper_row[bytes_per_pixel..]);
        }
        for (y, output) in (first_row..).zip(filtered.chunks_exact_mut(1 + row_bytes)) {
            pack_row(y, &mut row[bytes_per_pixel..]);
            apply_paeth_filter(&upper_row, &row, bytes_per_pixel, &mut output[1..]);
            std::mem::swap(&mut upper_row, &mut row);
        }
        compress_band(&filtered)
    });
    let bands = bands.collect::<io::Result<Vec<_>>>()?;
    let checksum = bands.iter().fold(1, append_checksum);
    let mut parts = Vec::from_iter(bands.into_iter().map(|band| band.blocks));
    parts[0].splice(..0, ZLIB_HEADER);
    let trailer = [FINAL_BLOCK_FLAG].into_iter().chain(EMPTY_BLOCK_LENGTHS).chain(checksum.to_be_bytes());
    parts.last_mut().expect("an image has at least one row").extend(trailer);
    Ok(parts)
}

/// Subtracts the Paeth predictor (PNG specification, section 9.4) from each byte of `row` after its first pixel.
fn apply_paeth_filter(upper_row: &[u8], row: &[u8], bytes_per_pixel: usize, output: &mut [u8]) {
    let neighbors = row.iter().zip(&upper_row[bytes_per_pixel..]).zip(upper_row);
    for ((output, value), ((&left, &up), &corner)) in output.iter_mut().zip(&row[bytes_per_pixel..]).zip(neighbors) {
        // The distances to `left + up - corner`. The corner's is the sum of the others unless it lies between them, so
        // all fit in 8 bits.
        let (left_distance, up_distance) = (up.abs_diff(corner), left.abs_diff(corner));
        let is_between = (left < corner) == (corner < up);
        let corner_distance = if is_between { left_distance.abs_diff(up_distance) } else { u8::MAX };
        let nearer = if left_distance <= up_distance { left } else { up };
        *output = value.wrapping_sub(if left_distance.min(up_distance) <= corner_distance { nearer } else { corner });
    }
}

fn compress_band(data: &[u8]) -> io::Result<CompressedBand> {
    // `fdeflate` writes a zlib header, one final block and a checksum.
    let mut compressor = fdeflate::Compressor::new(Vec::new())?;
    compressor.write_data(data)?;
    let stream = compressor.finish()?;
    let (block, &checksum) = stream[ZLIB_HEADER.len()..].split_last_chunk().expect("a zlib stream has a checksum");
    let mut blocks = Vec::new();
    if block.len() < data.len() {
        // An empty stored block restores the byte alignment. Its header is three zero bits, which may fit in the padding
        // after the end-of-block code. The last bit of that code is 1.
        let header: &[u8] = if block[block.len() - 1].leading_zeros() < 3 { &[0] } else { &[] };
        blocks = [block, header, &EMPTY_BLOCK_LENGTHS].concat();
        blocks[0] &= !FINAL_BLOCK_FLAG;
    } else {
        for chunk in data.chunks(u16::MAX.into()) {
            let length = chunk.len() as u16;
            blocks.push(0);
            blocks.extend([length, !length].map(u16::to_le_bytes).as_flattened());
            blocks.extend(chunk);
        }
    }
    Ok(CompressedBand { blocks, checksum: u32::from_be_bytes(checksum), uncompressed_length: data.len() })
}

/// Returns the Adler-32 checksum of data with `checksum` followed by `band`.
fn append_checksum(checksum: u32, band: &CompressedBand) -> u32 {
    let [(low, high), (band_low, band_high)] =
        [checksum, band.checksum].map(|checksum| (u64::from(checksum & 0xffff), u64::from(checksum >> 16)));
    // The low half is 1 plus the sum of the bytes. The high half is the sum of the low half after each byte.
    let byte_sum = low + ADLER_MODULUS - 1;
    let high = (high + band_high + byte_sum * band.uncompressed_length as u64) % ADLER_MODULUS;
    ((high << 16) | ((byte_sum + band_low) % ADLER_MODULUS)) as u32
}
