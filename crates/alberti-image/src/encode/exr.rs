//! An OpenEXR encoder for 32-bit channels, in scanline blocks with ZIP compression. See "OpenEXR File Layout".

use std::io::{self, Write};

use rayon::prelude::*;

use super::memory::MemoryReservation;

/// The scanlines per block, which the format fixes for ZIP compression.
const BLOCK_ROWS: usize = 16;

/// The data type of a channel. The discriminants are the format's codes.
#[derive(Clone, Copy)]
pub enum PixelType {
    Uint = 0,
    Float = 2,
}

/// Writes one channel per letter of `channel_names`, which must be in alphabetical order.
/// `get_bits(value, channel_index)` returns the bit pattern of one channel of a pixel.
pub fn write_image<T: Sync>(
    writer: &mut dyn Write,
    size: [u32; 2],
    (channel_names, pixel_type): (&[u8], PixelType),
    values: &[T],
    get_bits: impl Fn(&T, usize) -> u32 + Sync,
) -> io::Result<()> {
    let width = size[0] as usize;
    // No block exceeds its uncompressed size, and each thread holds three more buffers of that size.
    let scratch_pixel_count = (3 * rayon::current_num_threads() * BLOCK_ROWS * width).min(3 * values.len());
    let _reservation = MemoryReservation::new((values.len() + scratch_pixel_count) * channel_names.len() * 4)?;
    let encode_block = |rows: &[T]| {
        let mut bytes = Vec::with_capacity(rows.len() * channel_names.len() * 4);
        for row in rows.chunks(width) {
            for channel in 0..channel_names.len() {
                bytes.extend(row.iter().flat_map(|value| get_bits(value, channel).to_le_bytes()));
            }
        }
        compress_block(bytes)
    };
    let blocks: Vec<_> = values.par_chunks(width * BLOCK_ROWS).map(encode_block).collect();

    let header = encode_header(size, channel_names, pixel_type);
    writer.write_all(&header)?;
    let mut offset = (header.len() + 8 * blocks.len()) as u64;
    for block in &blocks {
        writer.write_all(&offset.to_le_bytes())?;
        offset += 8 + block.len() as u64;
    }
    for (index, block) in blocks.iter().enumerate() {
        writer.write_all(&encode_u32s(&[(index * BLOCK_ROWS) as u32, block.len() as u32]))?;
        writer.write_all(block)?;
    }
    Ok(())
}

fn encode_header([width, height]: [u32; 2], channel_names: &[u8], pixel_type: PixelType) -> Vec<u8> {
    const MAGIC_AND_VERSION: [u32; 2] = [20_000_630, 2];
    const ZIP_COMPRESSION: u8 = 3;
    // Name, pixel type, linearity flag, and X and Y sampling rates.
    let encode_channel = |&name| [vec![name, 0], encode_u32s(&[pixel_type as u32, 0, 1, 1])].concat();
    let channels: Vec<_> = channel_names.iter().flat_map(encode_channel).chain([0]).collect();
    let (window, one) = (encode_u32s(&[0, 0, width - 1, height - 1]), 1_f32.to_le_bytes());
    let attributes: [(&str, &str, &[u8]); 8] = [
        ("channels", "chlist", &channels),
        ("compression", "compression", &[ZIP_COMPRESSION]),
        ("dataWindow", "box2i", &window),
        ("displayWindow", "box2i", &window),
        ("lineOrder", "lineOrder", &[0]),
        ("pixelAspectRatio", "float", &one),
        ("screenWindowCenter", "v2f", &[0; 8]),
        ("screenWindowWidth", "float", &one),
    ];
    let mut header = encode_u32s(&MAGIC_AND_VERSION);
    for (name, type_name, value) in attributes {
        header.extend(
            [name.as_bytes(), &[0], type_name.as_bytes(), &[0], &encode_u32s(&[value.len() as u32]), value].concat(),
        );
    }
    header.push(0);
    header
}

/// Deinterleaves the even and odd bytes, delta-encodes them, and applies zlib. A block that does not shrink is stored
/// uncompressed.
fn compress_block(bytes: Vec<u8>) -> Vec<u8> {
    let pairs = bytes.as_chunks::<2>().0;
    let mut previous = 128_u8;
    let reordered = pairs.iter().map(|pair| pair[0]).chain(pairs.iter().map(|pair| pair[1]));
    let deltas: Vec<_> =
        reordered.map(|byte| byte.wrapping_sub(std::mem::replace(&mut previous, byte)) ^ 128).collect();
    let mut compressed = miniz_oxide::deflate::compress_to_vec_zlib(&deltas, 1);
    compressed.shrink_to_fit();
    if compressed.len() < bytes.len() { compressed } else { bytes }
}

fn encode_u32s(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}
