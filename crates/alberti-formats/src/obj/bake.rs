//! Packs MTL's separate image for each property into the textures of the metallic-roughness model.

use alberti_asset::AlphaMode;
use alberti_core::math::Vec3;
use alberti_image::decode::DecodedImage;

/// The height difference between white and black in a bump map, as a fraction of the image width. MTL specifies no
/// unit.
const BUMP_HEIGHT: f32 = 1.0 / 128.0;

/// The one or two images that a texture is built from.
pub type SourceImages<'a> = [Option<&'a DecodedImage>; 2];

/// Packs the diffuse color with opacity in alpha. The opacity is the alpha channel of the opacity image if that channel
/// is in use, and otherwise its green channel.
pub fn pack_base_color([diffuse, opacity]: SourceImages) -> DecodedImage {
    let uses_alpha_channel = opacity.is_some_and(|opacity| detect_alpha_mode(opacity) != AlphaMode::Opaque);
    combine_images([diffuse, opacity], |[red, green, blue, _], opacity| {
        [red, green, blue, opacity[if uses_alpha_channel { 3 } else { 1 }]]
    })
}

/// Packs roughness in green and metalness in blue, as in glTF. Each is read from the same channel of its source, which
/// works for both grayscale and already packed images.
pub fn pack_metallic_roughness(sources: SourceImages) -> DecodedImage {
    combine_images(sources, |roughness, metallic| [u8::MAX, roughness[1], metallic[2]])
}

/// Chooses an alpha mode from a histogram of the alpha channel. An image whose texels are mostly opaque or fully
/// transparent is alpha-tested, which needs no sorting.
pub fn detect_alpha_mode(image: &DecodedImage) -> AlphaMode {
    if !image.channel_count.is_multiple_of(2) {
        return AlphaMode::Opaque;
    }
    let (mut transparent_count, mut partial_count, mut opaque_count) = (0u64, 0u64, 0u64);
    for pixel in image.pixels.chunks_exact(image.channel_count) {
        match pixel[image.channel_count - 1] {
            0..16 => transparent_count += 1,
            16..240 => partial_count += 1,
            240.. => opaque_count += 1,
        }
    }
    match (transparent_count, partial_count, opaque_count) {
        // An all-zero alpha channel is padding, as in many BMP and TGA files.
        (0, 0, _) | (_, 0, 0) => AlphaMode::Opaque,
        _ if transparent_count > 0 && partial_count * 4 < opaque_count => AlphaMode::Mask { cutoff: 0.5 },
        _ => AlphaMode::Blend,
    }
}

/// Whether a bump image is a tangent-space normal map. `bump` specifies a height map, but Blender and other exporters
/// reference normal maps with it. Those average to +Z, so blue dominates their mean color.
pub fn is_normal_map(image: &DecodedImage) -> bool {
    /// The number of samples along each axis.
    const SAMPLES_PER_AXIS: usize = 32;
    /// The margin of mean blue over red and green, in 8-bit steps: about 127 for a flat normal map and 0 for gray.
    const MIN_BLUE_MARGIN: f32 = 32.0;
    let sample = |index: usize| {
        sample_nearest(Some(image), [SAMPLES_PER_AXIS as u32; 2], index % SAMPLES_PER_AXIS, index / SAMPLES_PER_AXIS)
    };
    let sum: Vec3 =
        (0..SAMPLES_PER_AXIS * SAMPLES_PER_AXIS).map(|index| Vec3::from_slice(&sample(index).map(f32::from))).sum();
    let mean = sum / (SAMPLES_PER_AXIS * SAMPLES_PER_AXIS) as f32;
    mean.z > mean.x.max(mean.y) + MIN_BLUE_MARGIN
}

/// Converts a height map to a tangent-space normal map by central differences, wrapping at the edges.
pub fn convert_heights_to_normals(heights: &DecodedImage) -> DecodedImage {
    let [width, height] = heights.size.map(|side| side as usize);
    let get_height = |x, y| f32::from(heights.pixel(x % width, y % height)[1]) * (BUMP_HEIGHT / 255.0 * width as f32);
    generate_image(heights.size, |x, y| {
        let (left, right, above, below) =
            (get_height(x + width - 1, y), get_height(x + 1, y), get_height(x, y + height - 1), get_height(x, y + 1));
        let normal = Vec3::new(left - right, below - above, 2.0).normalize();
        normal.to_array().map(|value| (value * 127.5 + 128.0) as u8)
    })
}

/// Returns the size that has the most pixels.
pub fn find_largest_size(sizes: impl IntoIterator<Item = [u32; 2]>) -> [u32; 2] {
    sizes.into_iter().max_by_key(|[width, height]| width * height).unwrap_or([1, 1])
}

fn combine_images<const CHANNELS: usize>(
    sources: SourceImages,
    combine_pixels: impl Fn([u8; 4], [u8; 4]) -> [u8; CHANNELS],
) -> DecodedImage {
    let size = find_largest_size(sources.iter().flatten().map(|image| image.size));
    generate_image(size, |x, y| {
        combine_pixels(sample_nearest(sources[0], size, x, y), sample_nearest(sources[1], size, x, y))
    })
}

/// Samples the nearest pixel of `image` scaled to `size`. An absent image is opaque white.
fn sample_nearest(image: Option<&DecodedImage>, size: [u32; 2], x: usize, y: usize) -> [u8; 4] {
    let Some(image) = image else { return [u8::MAX; 4] };
    if image.size == size {
        return image.pixel(x, y);
    }
    let scale_coordinate =
        |index: usize, axis: usize| (2 * index + 1) * image.size[axis] as usize / (2 * size[axis] as usize);
    image.pixel(scale_coordinate(x, 0), scale_coordinate(y, 1))
}

fn generate_image<const CHANNELS: usize>(
    size: [u32; 2],
    compute_pixel: impl Fn(usize, usize) -> [u8; CHANNELS],
) -> DecodedImage {
    let [width, height] = size.map(|side| side as usize);
    let mut pixels = Vec::with_capacity(width * height);
    for y in 0..height {
        pixels.extend((0..width).map(|x| compute_pixel(x, y)));
    }
    DecodedImage { size, channel_count: CHANNELS, pixels: pixels.into_flattened() }
}
