//! PNG and APNG output, through the `png` crate.

use std::io::{self, Write};

use png::{BitDepth, ColorType, Compression, Encoder, Filter, SrgbRenderingIntent, Writer, chunk};
use rayon::prelude::*;

use super::memory::MemoryReservation;
use super::png_bands::compress_image;
use crate::FrameSizeError;

/// The capacity that the buffer of compressed data can reach by doubling, as a multiple of the uncompressed size.
const COMPRESSION_BUFFER_FACTOR: usize = 2;

/// The channels, bit depth and color space of a pixel.
#[derive(Clone, Copy)]
pub enum PixelFormat {
    /// Data, with no color space.
    Gray8,
    /// Data, with no color space.
    Gray16,
    /// Data, with no color space.
    Rgb,
    Srgb,
    Srgba,
}

/// Writes an RGB file if every pixel is opaque, and otherwise an RGBA file.
pub fn write_color_image(writer: &mut dyn Write, size: [u32; 2], pixels: &[[u8; 4]]) -> io::Result<()> {
    /// The pixels that one task tests.
    const TASK_SIZE: usize = 1 << 16;
    // A reduction over 32-bit words vectorizes, whereas one over the alpha bytes does not.
    let is_opaque =
        |pixels: &[[u8; 4]]| pixels.iter().fold(u32::MAX, |bits, &pixel| bits & u32::from_le_bytes(pixel)) >> 24 == 255;
    if pixels.par_chunks(TASK_SIZE).all(is_opaque) {
        write_image(writer, size, PixelFormat::Srgb, pixels, pack_rgb)
    } else {
        write_image(writer, size, PixelFormat::Srgba, pixels, |row, bytes| bytes.copy_from_slice(row.as_flattened()))
    }
}

/// Writes a grayscale PNG of data, such as a mask. `samples` has a `u8` or a `u16` for each pixel, in row-major order.
pub fn write_gray_png<T: Copy + Sync + Into<u16>>(
    writer: &mut dyn Write,
    size: [u32; 2],
    samples: &[T],
) -> io::Result<()> {
    if FrameSizeError::check(size).is_err() || samples.len() != size[0] as usize * size[1] as usize {
        let message = format!("{} samples are not an image of {}x{}", samples.len(), size[0], size[1]);
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    let byte_count = size_of::<T>().min(2);
    let pixel_format = if byte_count == 1 { PixelFormat::Gray8 } else { PixelFormat::Gray16 };
    write_image(writer, size, pixel_format, samples, |row, bytes| {
        for (&sample, bytes) in row.iter().zip(bytes.chunks_exact_mut(byte_count)) {
            bytes.copy_from_slice(&sample.into().to_be_bytes()[2 - byte_count..]);
        }
    })
}

/// Writes a complete file. `values` has one element for each pixel, and `pack` converts a row of them to bytes in
/// `pixel_format`.
pub fn write_image<T: Sync>(
    writer: &mut dyn Write,
    size: [u32; 2],
    pixel_format: PixelFormat,
    values: &[T],
    pack: impl Fn(&[T], &mut [u8]) + Sync,
) -> io::Result<()> {
    let bytes_per_pixel = match pixel_format {
        PixelFormat::Gray8 => 1,
        PixelFormat::Gray16 => 2,
        PixelFormat::Rgb | PixelFormat::Srgb => 3,
        PixelFormat::Srgba => 4,
    };
    let _reservation = MemoryReservation::new(COMPRESSION_BUFFER_FACTOR * values.len() * bytes_per_pixel)?;
    let [width, height] = size.map(|side| side as usize);
    let parts =
        compress_image([width, height], bytes_per_pixel, &|y, bytes| pack(&values[y * width..][..width], bytes))?;
    let mut writer = create_encoder(writer, size, pixel_format).write_header()?;
    parts.iter().try_for_each(|part| writer.write_chunk(chunk::IDAT, part))?;
    Ok(writer.finish()?)
}

/// Starts an RGBA animation that loops indefinitely, and in which each frame replaces the previous one.
pub fn start_animation(
    writer: &mut dyn Write,
    size: [u32; 2],
    frame_count: u32,
    fps: f64,
) -> io::Result<Writer<&mut dyn Write>> {
    let mut encoder = create_encoder(writer, size, PixelFormat::Srgba);
    encoder.set_compression(Compression::Fast);
    encoder.set_filter(Filter::Paeth);
    encoder.set_animated(frame_count, 0)?;
    // The delay in seconds is a ratio of two 16-bit integers.
    let numerator = (f64::from(u16::MAX) / fps) as u16;
    encoder.set_frame_delay(numerator, (f64::from(numerator) * fps).round() as u16)?;
    Ok(encoder.write_header()?)
}

fn create_encoder(
    writer: &mut dyn Write,
    [width, height]: [u32; 2],
    pixel_format: PixelFormat,
) -> Encoder<'static, &mut dyn Write> {
    let (color_type, bit_depth) = match pixel_format {
        PixelFormat::Gray8 => (ColorType::Grayscale, BitDepth::Eight),
        PixelFormat::Gray16 => (ColorType::Grayscale, BitDepth::Sixteen),
        PixelFormat::Rgb | PixelFormat::Srgb => (ColorType::Rgb, BitDepth::Eight),
        PixelFormat::Srgba => (ColorType::Rgba, BitDepth::Eight),
    };
    let mut encoder = Encoder::new(writer, width, height);
    encoder.set_color(color_type);
    encoder.set_depth(bit_depth);
    if matches!(pixel_format, PixelFormat::Srgb | PixelFormat::Srgba) {
        encoder.set_source_srgb(SrgbRenderingIntent::Perceptual);
    }
    encoder
}

/// Compresses and writes the pixels of the next frame of an animation.
pub fn write_frame(writer: &mut Writer<&mut dyn Write>, bytes: &[u8]) -> io::Result<()> {
    let _reservation = MemoryReservation::new(COMPRESSION_BUFFER_FACTOR * bytes.len())?;
    Ok(writer.write_image_data(bytes)?)
}

fn pack_rgb(pixels: &[[u8; 4]], bytes: &mut [u8]) {
    let ((pixel_chunks, tail_pixels), (byte_chunks, tail_bytes)) =
        (pixels.as_chunks::<4>(), bytes.as_chunks_mut::<12>());
    for (input, output) in pixel_chunks.iter().zip(byte_chunks) {
        // Copy four bytes per pixel. The next pixel overwrites the alpha byte.
        for index in 0..3 {
            output[3 * index..][..4].copy_from_slice(&input[index]);
        }
        output[9..].copy_from_slice(&input[3][..3]);
    }
    for (pixel, output) in tail_pixels.iter().zip(tail_bytes.as_chunks_mut::<3>().0) {
        output.copy_from_slice(&pixel[..3]);
    }
}
