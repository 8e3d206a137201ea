//! JPEG encoding, through the `image` crate.

use std::io::{self, Write};

use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;

use super::memory::MemoryReservation;
use crate::blend::composite_over_white;

/// Writes `pixels` composited over white. `quality` is in [1, 100].
pub fn write_image(
    writer: &mut dyn Write,
    [width, height]: [u32; 2],
    pixels: &[[u8; 4]],
    quality: u8,
) -> io::Result<()> {
    let _reservation = MemoryReservation::new(3 * pixels.len())?;
    let rgb_pixels: Vec<_> = pixels.iter().map(composite_over_white).collect();
    let mut encoder = JpegEncoder::new_with_quality(writer, quality);
    encoder.encode(rgb_pixels.as_flattened(), width, height, ExtendedColorType::Rgb8).map_err(io::Error::other)
}
