//! Image decoding, with size checks before any pixel memory is allocated.

mod ktx2;

use std::fmt::Display;
use std::io::Cursor;
use std::path::Path;

use alberti_core::huge_pages;
use alberti_core::limits::check_available_memory;
use alberti_core::math::linear_from_srgb;
use alberti_core::{Error, Result};
use alberti_fs::read_bytes;
use image::{ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use self::ktx2::Ktx2File;
use crate::{Frame, Sprite};

/// The maximum width and height of a decoded image, in pixels.
const MAX_IMAGE_DIMENSION: u32 = Frame::MAX_DIMENSION;

/// Reads an image file, in any format that textures support, as a sprite.
pub fn load_sprite(path: impl AsRef<Path>) -> Result<Sprite> {
    let (size, pixels) = load_rgba(path.as_ref())?;
    Ok(Sprite::new(size, pixels).expect("the pixel count matches the size"))
}

/// Reads an image file, and returns its size and its row-major RGBA pixels.
pub(crate) fn load_rgba(path: &Path) -> Result<([u32; 2], Vec<[u8; 4]>)> {
    let image = &DecodedImage::decode(&read_bytes(path)?).map_err(|error| error.in_file(path))?;
    let [width, height] = image.size.map(|dimension| dimension as usize);
    let mut pixels = Vec::with_capacity(width * height);
    for y in 0..height {
        pixels.extend((0..width).map(|x| image.pixel(x, y)));
    }
    Ok((image.size, pixels))
}

/// The header fields that determine how much memory decoding an image takes.
#[derive(Clone, Copy)]
pub struct ImageHeader {
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// The channels per pixel: 1 for gray, 2 for gray and alpha, 3 for RGB and 4 for RGBA.
    pub channel_count: usize,
}

impl ImageHeader {
    /// Parses and validates the header of the image file in `bytes`.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        if bytes.starts_with(ktx2::SIGNATURE) {
            return Ok(Ktx2File::open(bytes)?.image_header());
        }
        open_decoder(bytes).map(|(header, ..)| header)
    }
}

/// An uncompressed image with 8 bits per channel.
pub struct DecodedImage {
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// The channels per pixel: 1 for gray, 2 for gray and alpha, 3 for RGB and 4 for RGBA.
    pub channel_count: usize,
    /// The interleaved channel values in row-major order, top row first.
    pub pixels: Vec<u8>,
}

impl DecodedImage {
    /// Decodes the first image of the file in `bytes`. 16-bit channels are rounded to 8 bits. Floating-point colors are
    /// clamped to [0, 1] and encoded as sRGB.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        if bytes.starts_with(ktx2::SIGNATURE) {
            return Ktx2File::open(bytes)?.decode();
        }
        let (ImageHeader { size, channel_count }, format, decoder) = open_decoder(bytes)?;
        // These decoders fill a buffer of their own, and then copy it.
        let buffer_count = if matches!(format, ImageFormat::Tiff | ImageFormat::Gif) { 2 } else { 1 };
        // Include the smallest mipmapped texture that the image can become, so that one that cannot fit fails early.
        check_available_memory(buffer_count * decoder.total_bytes() + u64::from(size[0]) * u64::from(size[1]) * 4 / 3)?;
        let mut pixels = huge_pages::zeroed(decoder.total_bytes() as usize);
        let bytes_per_channel = usize::from(decoder.color_type().bytes_per_pixel()) / channel_count;
        decoder.read_image(&mut pixels).map_err(make_decoder_error)?;
        let pixels = quantize_channels(pixels, bytes_per_channel, channel_count);
        Ok(Self { size, channel_count, pixels })
    }

    /// The pixel in column `x` and row `y`, expanded to RGBA.
    pub fn pixel(&self, x: usize, y: usize) -> [u8; 4] {
        let pixel = &self.pixels[(y * self.size[0] as usize + x) * self.channel_count..];
        let [red, green, blue] = if self.channel_count < 3 { [pixel[0]; 3] } else { [pixel[0], pixel[1], pixel[2]] };
        [red, green, blue, if self.channel_count.is_multiple_of(2) { pixel[self.channel_count - 1] } else { u8::MAX }]
    }
}

/// Converts 16-bit and floating-point channels to 8 bits.
fn quantize_channels(pixels: Vec<u8>, bytes_per_channel: usize, channel_count: usize) -> Vec<u8> {
    let quantize_u16 = |&bytes| ((u32::from(u16::from_ne_bytes(bytes)) + 128) / 257) as u8;
    match bytes_per_channel {
        2 => pixels.as_chunks().0.iter().map(quantize_u16).collect(),
        4 => {
            // The linear values halfway between consecutive sRGB codes.
            let thresholds: [f32; 255] = std::array::from_fn(|code| linear_from_srgb((code as f32 + 0.5) / 255.0));
            let quantize_f32 = |(index, &bytes)| match f32::from_ne_bytes(bytes) {
                alpha if index % channel_count == 3 => (alpha * 255.0 + 0.5) as u8,
                color => thresholds.partition_point(|&threshold| threshold <= color) as u8,
            };
            pixels.as_chunks().0.iter().enumerate().map(quantize_f32).collect()
        }
        _ => pixels,
    }
}

/// Detects the format from the contents, because extensions and media types are often wrong.
fn detect_format(bytes: &[u8]) -> Option<ImageFormat> {
    match bytes {
        // BigTIFF, in both byte orders.
        [b'I', b'I', 43, 0, ..] | [b'M', b'M', 0, 43, ..] => Some(ImageFormat::Tiff),
        // TGA has no signature, so it is recognized by its color map type, image type and bits per pixel.
        [_, 1, 1 | 9, ..] | [_, 0 | 1, 2 | 3 | 10 | 11, ..] if matches!(bytes.get(16), Some(8 | 15 | 16 | 24 | 32)) => {
            Some(ImageFormat::Tga)
        }
        // `reading_enabled` is false for DDS even when its decoder is enabled.
        _ => image::guess_format(bytes).ok().filter(|&format| format.reading_enabled() || format == ImageFormat::Dds),
    }
}

/// Parses and validates the header.
fn open_decoder(mut bytes: &[u8]) -> Result<(ImageHeader, ImageFormat, impl ImageDecoder)> {
    let format = detect_format(bytes).ok_or_else(|| {
        Error::unsupported("not a PNG, JPEG, WebP, KTX2, TIFF, BMP, TGA, GIF, DDS, PNM, QOI, ICO or HDR image")
    })?;
    if format == ImageFormat::Jpeg {
        // The decoder would silently fill in missing rows.
        bytes = &bytes[..find_jpeg_end(bytes).ok_or_else(|| make_corrupt_image_error("the JPEG data is truncated"))?];
    }
    let mut decoder =
        ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(make_decoder_error)?;
    let (width, height) = decoder.dimensions();
    check_image_size([width, height])?;
    let max_pixels_per_byte = match format {
        // Deflate's maximum compression ratio is 1032, and an uncompressed pixel takes at least one bit.
        ImageFormat::Png => 1032 * 8,
        // Each block of 64 pixels takes at least one bit.
        ImageFormat::Jpeg => 64 * 8,
        // A run-length packet of at least 2 bytes holds at most 128 pixels in TGA, and a byte at most 62 in QOI.
        ImageFormat::Tga | ImageFormat::Qoi => 64,
        // A pixel takes at least one bit.
        ImageFormat::Pnm | ImageFormat::Dds => 8,
        _ => u64::MAX,
    };
    if u64::from(width) * u64::from(height) / max_pixels_per_byte > bytes.len() as u64 {
        return Err(make_corrupt_image_error(format!("{} bytes cannot hold {width}x{height} pixels", bytes.len())));
    }
    // The default allocation limit, which is less than the largest image takes, is left for metadata.
    let mut limits = Limits::default();
    limits.max_alloc = limits.max_alloc.map(|max_alloc| max_alloc + 2 * decoder.total_bytes());
    decoder.set_limits(limits).map_err(make_decoder_error)?;
    let header = ImageHeader { size: [width, height], channel_count: decoder.color_type().channel_count().into() };
    Ok((header, format, decoder))
}

fn check_image_size([width, height]: [u32; 2]) -> Result<()> {
    if width.min(height) == 0 {
        return Err(make_corrupt_image_error(format!("width and height must be at least 1, got {width}x{height}")));
    }
    if width.max(height) > MAX_IMAGE_DIMENSION {
        return Err(Error::limit_exceeded(format!(
            "image width and height must be at most {MAX_IMAGE_DIMENSION}, got {width}x{height}"
        )));
    }
    Ok(())
}

/// Creates the error for a malformed image file.
fn make_corrupt_image_error(message: impl Display) -> Error {
    Error::invalid_data(format!("the image is corrupt: {message}"))
}

fn make_decoder_error(source: ImageError) -> Error {
    match source {
        ImageError::Unsupported(_) => Error::unsupported(format!("the image cannot be decoded: {source}")),
        _ => make_corrupt_image_error(&source),
    }
    .with_source(source)
}

/// Returns the offset after the end-of-image marker, or `None` if there is none. Segments are skipped by their length
/// (ITU-T T.81, annex B), because they may contain a thumbnail with its own markers.
fn find_jpeg_end(bytes: &[u8]) -> Option<usize> {
    const MARKER_PREFIX: u8 = 0xff;
    const END_OF_IMAGE: u8 = 0xd9;
    let mut offset = 0;
    loop {
        offset += memchr::memchr(MARKER_PREFIX, bytes.get(offset..)?)? + 1;
        match *bytes.get(offset)? {
            END_OF_IMAGE => return Some(offset + 1),
            // Stuffed bytes, reserved codes, restart and start-of-image markers, and fill bytes have no length field.
            ..0xc0 | 0xd0..=0xd8 | MARKER_PREFIX => {}
            _ => offset += 1 + usize::from(u16::from_be_bytes(*bytes[offset + 1..].first_chunk()?)),
        }
    }
}
