//! Lossless WebP encoding, through the `image` crate.

use std::io::{self, Write};

use image::ExtendedColorType;
use image::codecs::webp::WebPEncoder;

use super::memory::MemoryReservation;

/// The encoder copies the pixels, and compresses them into a buffer that grows by doubling.
const PEAK_BYTES_PER_PIXEL: usize = 4 + 2 * 4;

pub fn write_image(writer: &mut dyn Write, [width, height]: [u32; 2], pixels: &[[u8; 4]]) -> io::Result<()> {
    let _reservation = MemoryReservation::new(PEAK_BYTES_PER_PIXEL * pixels.len())?;
    let encoder = WebPEncoder::new_lossless(writer);
    encoder.encode(pixels.as_flattened(), width, height, ExtendedColorType::Rgba8).map_err(io::Error::other)
}
