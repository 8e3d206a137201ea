//! Loads Radiance `.hdr` (RGBE) images as environment maps.

use std::path::Path;

use image::ImageDecoder;
use image::codecs::hdr::HdrDecoder;

use crate::asset_source::AssetSource;
use crate::errors::{wrap_invalid_data, wrap_read_error};
use crate::file_system_source::FileSystemSource;
use crate::limits::MAX_TEXTURE_SIDE;
use alberti_asset::Environment;
use alberti_core::ErrorKind;
use alberti_core::limits::check_available_memory;
use alberti_core::math::Vec3;
use alberti_core::{Error, Result};

/// The maximum plausible compression ratio. Run-length encoding packs at most 16 pixels into a byte; the margin allows
/// for the rare older encoding.
const MAX_PIXELS_PER_BYTE: u64 = 256;

/// Loads an equirectangular Radiance `.hdr` image as an environment map.
pub fn load_environment(path: impl AsRef<Path>) -> Result<Environment> {
    load_environment_from(&FileSystemSource, path)
}

/// Like [`load_environment`], but reads the file from `source`.
pub fn load_environment_from(source: &dyn AssetSource, path: impl AsRef<Path>) -> Result<Environment> {
    let bytes = source.read_file(path.as_ref()).map_err(|error| wrap_read_error("cannot be read", error));
    bytes.and_then(|bytes| decode_environment(&bytes)).map_err(|error| error.in_file(path))
}

fn decode_environment(bytes: &[u8]) -> Result<Environment> {
    if !bytes.starts_with(b"#?") {
        return Err(Error::invalid_data("not a Radiance image: expected the signature `#?`"));
    }
    let wrap_decode_error = |error| wrap_invalid_data(error).with_context("invalid image data");
    // The strict decoder accepts only one of the signatures in use.
    let decoder = HdrDecoder::new_nonstrict(bytes).map_err(wrap_decode_error)?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_TEXTURE_SIDE).contains(&width) || !(1..=MAX_TEXTURE_SIDE).contains(&height) {
        let kind = if width.min(height) == 0 { ErrorKind::InvalidData } else { ErrorKind::LimitExceeded };
        let message = format!("image width and height must be in [1, {MAX_TEXTURE_SIDE}], got {width}x{height}");
        return Err(Error::new(kind, message));
    }
    let pixel_count = u64::from(width) * u64::from(height);
    if pixel_count / MAX_PIXELS_PER_BYTE > bytes.len() as u64 {
        return Err(Error::invalid_data(format!(
            "invalid image data: {} bytes cannot hold {width}x{height} pixels",
            bytes.len()
        )));
    }
    // The decoded pixels and the texture built from them are in memory at the same time.
    check_available_memory(2 * decoder.total_bytes())?;
    let mut pixels = vec![Vec3::ZERO; pixel_count as usize];
    decoder.read_image(bytemuck::cast_slice_mut(&mut pixels)).map_err(wrap_decode_error)?;
    Environment::new([width, height], pixels).map_err(wrap_invalid_data)
}
