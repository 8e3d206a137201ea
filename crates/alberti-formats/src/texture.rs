//! Converts image files and decoded images to textures.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use crate::asset_source::AssetSource;
use crate::errors::{wrap_invalid_data, wrap_read_error};
use crate::file_system_source::FileSystemSource;
use crate::texture_cache::{AlphaUsage, TextureCache};
use alberti_asset::{ColorSpace, Texture};
use alberti_core::Result;
use alberti_core::limits::check_available_memory;
use alberti_image::decode::{DecodedImage, ImageHeader};

/// Loads an image file as a texture. The format is detected from the contents.
pub fn load_texture(path: impl AsRef<Path>, color_space: ColorSpace) -> Result<Texture> {
    load_texture_from(&FileSystemSource, path, color_space)
}

/// Like [`load_texture`], but reads the file at `path` from `source`.
pub fn load_texture_from(source: &dyn AssetSource, path: impl AsRef<Path>, color_space: ColorSpace) -> Result<Texture> {
    read_image_file(source, path.as_ref(), |bytes| decode_texture(bytes, color_space))
}

/// Like [`load_texture_from`], but shares the texture through `cache`.
pub fn load_texture_cached(
    source: &dyn AssetSource,
    path: &Path,
    color_space: ColorSpace,
    cache: &TextureCache,
) -> Result<Arc<Texture>> {
    read_image_file(source, path, |bytes| {
        ImageHeader::read(&bytes)?;
        decode_texture_cached(bytes, color_space, cache)
    })
}

/// Reads the file at `path` and passes it to `decode`. The error has that path.
fn read_image_file<T>(source: &dyn AssetSource, path: &Path, decode: impl FnOnce(Cow<[u8]>) -> Result<T>) -> Result<T> {
    let bytes = source.read_file(path).map_err(|error| wrap_read_error("cannot be read", error));
    bytes.and_then(decode).map_err(|error| error.in_file(path))
}

/// Like [`decode_texture`], but shares the texture through `cache`.
pub(crate) fn decode_texture_cached(
    bytes: Cow<[u8]>,
    color_space: ColorSpace,
    cache: &TextureCache,
) -> Result<Arc<Texture>> {
    let id = cache.identify_image(&bytes);
    Ok(cache.get_or_decode(id, color_space, AlphaUsage::Keep, move || DecodedImage::decode(&bytes))?.texture)
}

/// Decodes the contents of an image file as a texture. Owned `bytes` are freed before the mipmaps are
/// built. The error has no path.
pub fn decode_texture(bytes: Cow<[u8]>, color_space: ColorSpace) -> Result<Texture> {
    let image = DecodedImage::decode(&bytes)?;
    drop(bytes);
    build_texture(image, color_space, true)
}

/// Builds a texture without redundant channels (green and blue in a grayscale image, and alpha that is opaque or
/// unused), because a smaller texture is faster to build and to sample.
pub(crate) fn build_texture(mut image: DecodedImage, color_space: ColorSpace, uses_alpha: bool) -> Result<Texture> {
    let pixels = || image.pixels.chunks_exact(image.channel_count);
    let has_color = image.channel_count > 2 && pixels().any(|pixel| pixel[0] != pixel[1] || pixel[1] != pixel[2]);
    let has_alpha = uses_alpha && has_transparency(&image);
    match (image.channel_count, has_color, has_alpha) {
        (4, true, false) => retain_channels::<4, 3>(&mut image, [0, 1, 2]),
        (4, false, true) => retain_channels::<4, 2>(&mut image, [0, 3]),
        (4, false, false) => retain_channels::<4, 1>(&mut image, [0]),
        (3, false, _) => retain_channels::<3, 1>(&mut image, [0]),
        (2, _, false) => retain_channels::<2, 1>(&mut image, [0]),
        _ => {}
    }
    check_available_memory(Texture::required_bytes(image.size, image.channel_count, color_space) as u64)?;
    Texture::new_deferred(image.size, image.channel_count, image.pixels, color_space).map_err(wrap_invalid_data)
}

/// Whether any pixel of `image` has an alpha below 255.
pub(crate) fn has_transparency(image: &DecodedImage) -> bool {
    let channel_count = image.channel_count;
    channel_count.is_multiple_of(2)
        && image.pixels.chunks_exact(channel_count).any(|pixel| pixel[channel_count - 1] != u8::MAX)
}

/// Compacts `image` in place from `OLD` channels to the `NEW` channels listed in `channel_indices`.
fn retain_channels<const OLD: usize, const NEW: usize>(image: &mut DecodedImage, channel_indices: [usize; NEW]) {
    const BLOCK_PIXELS: usize = 1024;
    let (pixel_count, mut block) = (image.pixels.len() / OLD, [[0; NEW]; BLOCK_PIXELS]);
    for start in (0..pixel_count).step_by(BLOCK_PIXELS) {
        let block = &mut block[..BLOCK_PIXELS.min(pixel_count - start)];
        for (new_pixel, old_pixel) in block.iter_mut().zip(&image.pixels.as_chunks::<OLD>().0[start..]) {
            *new_pixel = std::array::from_fn(|channel| old_pixel[channel_indices[channel]]);
        }
        image.pixels.as_chunks_mut().0[start..][..block.len()].copy_from_slice(block);
    }
    image.pixels.truncate(pixel_count * NEW);
    image.channel_count = NEW;
}
