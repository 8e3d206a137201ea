//! Color quantization to 255 colors, with ordered dithering.
//!
//! The palette comes from a variance-based variant of Heckbert's median cut ("Color Image Quantization for Frame Buffer
//! Display", 1982): the cluster with the largest squared error is repeatedly split at its mean. Each pixel is then
//! dithered between two entries with a Bayer matrix, which, unlike error diffusion, does not flicker in a video.

use std::array;

use alberti_core::math::Vec3;

use crate::blend::composite_over_white;

/// The palette index of pixels whose alpha is below 128.
pub const TRANSPARENT_INDEX: u8 = 0;
/// A color that covers more than `1 / DOMINANT_COLOR_DIVISOR` of the image, such as the background, is kept exactly.
const DOMINANT_COLOR_DIVISOR: usize = 64;
/// The dither thresholds, in sixteenths.
const BAYER_MATRIX: [[u8; 4]; 4] = [[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]];

type Rgb = [u8; 3];

/// Returns the palette, and the palette index of each pixel.
pub fn quantize(pixels: &[[u8; 4]], width: usize) -> ([Rgb; 256], Vec<u8>) {
    const CACHE_BITS: u32 = 16;
    /// 2³² divided by the golden ratio, for Fibonacci hashing.
    const HASH_MULTIPLIER: u32 = 0x9e37_79b1;
    let colors = select_colors(pixels);
    let palette = array::from_fn(|index| *colors.get(index.wrapping_sub(1)).unwrap_or(&[0; 3]));
    let channels = array::from_fn(|channel| colors.iter().map(|color| f32::from(color[channel])).collect());
    let mut cache = vec![(u32::MAX, DitherPair::default()); 1 << CACHE_BITS];
    let mut indices = Vec::with_capacity(pixels.len());
    for (row, thresholds) in pixels.chunks(width).zip(BAYER_MATRIX.iter().cycle()) {
        indices.extend(row.iter().enumerate().map(|(x, &pixel)| {
            let Some(key) = pack_color(pixel) else { return TRANSPARENT_INDEX };
            let slot = &mut cache[(key.wrapping_mul(HASH_MULTIPLIER) >> (32 - CACHE_BITS)) as usize];
            if slot.0 != key {
                *slot = (key, DitherPair::new(unpack_color(key), &channels));
            }
            1 + slot.1.indices[usize::from(thresholds[x % 4] < slot.1.second_weight)]
        }));
    }
    (palette, indices)
}

/// Packs the RGB channels into 24 bits. Returns `None` for a transparent pixel.
fn pack_color(pixel: [u8; 4]) -> Option<u32> {
    let [red, green, blue] = match pixel {
        [.., 0..128] => return None,
        // Translucent black is a shadow, which would otherwise become opaque black.
        [0, 0, 0, _] => composite_over_white(&pixel),
        [red, green, blue, _] => [red, green, blue],
    };
    Some(u32::from_le_bytes([red, green, blue, 0]))
}

fn unpack_color(key: u32) -> Rgb {
    let [red, green, blue, _] = key.to_le_bytes();
    [red, green, blue]
}

/// Selects at most 255 palette colors: the dominant colors, then the cluster means.
fn select_colors(pixels: &[[u8; 4]]) -> Vec<Rgb> {
    let runs = pixels.chunk_by(|a, b| a == b).filter_map(|run| Some((pack_color(run[0])?, run.len() as u32)));
    let mut runs: Vec<_> = runs.collect();
    runs.sort_unstable_by_key(|run| run.0);
    let histogram = runs
        .chunk_by(|a, b| a.0 == b.0)
        .map(|equal_runs| (unpack_color(equal_runs[0].0), equal_runs.iter().map(|run| run.1).sum()));
    let (dominant, remaining): (Vec<(Rgb, u32)>, _) =
        histogram.partition(|&(_, count)| count as usize > pixels.len() / DOMINANT_COLOR_DIVISOR);

    let mut clusters = vec![ColorCluster::new(remaining)];
    while dominant.len() + clusters.len() < 255 {
        let split_index =
            (0..clusters.len()).max_by(|&a, &b| clusters[a].squared_error.total_cmp(&clusters[b].squared_error));
        let Some(split_index) = split_index.filter(|&split_index| clusters[split_index].colors.len() > 1) else {
            break;
        };
        let ColorCluster { colors, mean, split_channel, .. } = clusters.swap_remove(split_index);
        let (low, high) =
            colors.into_iter().partition(|(color, _)| f64::from(color[split_channel]) <= mean[split_channel]);
        clusters.extend([low, high].map(ColorCluster::new));
    }
    let means = clusters.iter().map(|cluster| cluster.mean.map(|value| value.round() as u8));
    dominant.iter().map(|&(color, _)| color).chain(means).collect()
}

/// The colors that map to one palette entry.
struct ColorCluster {
    /// Each color with its pixel count.
    colors: Vec<(Rgb, u32)>,
    mean: [f64; 3],
    /// The sum of the pixels' squared distances from the mean.
    squared_error: f64,
    /// The channel with the largest variance.
    split_channel: usize,
}

impl ColorCluster {
    fn new(colors: Vec<(Rgb, u32)>) -> Self {
        let (mut pixel_count, mut sums, mut square_sums) = (0, [0; 3], [0; 3]);
        for &(color, count) in &colors {
            pixel_count += u64::from(count);
            for (channel, value) in color.map(u64::from).into_iter().enumerate() {
                sums[channel] += value * u64::from(count);
                square_sums[channel] += value * value * u64::from(count);
            }
        }
        let mean = sums.map(|sum| sum as f64 / pixel_count.max(1) as f64);
        let errors: [f64; 3] =
            array::from_fn(|channel| square_sums[channel] as f64 - sums[channel] as f64 * mean[channel]);
        let split_channel = (0..3).max_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap_or(0);
        Self { colors, mean, squared_error: errors.iter().sum(), split_channel }
    }
}

/// A color approximated by a blend of two palette entries.
#[derive(Clone, Copy, Default)]
struct DitherPair {
    indices: [u8; 2],
    /// The weight of the second entry, in sixteenths.
    second_weight: u8,
}

impl DitherPair {
    fn new(color: Rgb, channels: &[Vec<f32>; 3]) -> Self {
        let get_entry = |index: u8| Vec3::from(channels.each_ref().map(|channel| channel[usize::from(index)]));
        let color = Vec3::from(color.map(f32::from));
        let first = find_nearest_entry(color, channels);
        let residual = color - get_entry(first);
        // Search for the second entry on the opposite side of `color` from the first.
        let second = find_nearest_entry(color + residual * 2.0, channels);
        let step = get_entry(second) - get_entry(first);
        Self {
            indices: [first, second],
            second_weight: (16.0 * residual.dot(step) / step.length_squared().max(1.0)).round() as u8,
        }
    }
}

fn find_nearest_entry(color: Vec3, [reds, greens, blues]: &[Vec<f32>; 3]) -> u8 {
    // Non-negative floats order like their bit patterns. With the index in the low 8 bits, `min` acts as an argmin.
    let entries = reds.iter().zip(greens).zip(blues).zip(0..);
    let scores = entries.map(|(((&red, &green), &blue), index)| {
        (color.distance_squared(Vec3::new(red, green, blue)).to_bits() as i32 & !0xff) | index
    });
    scores.fold(i32::MAX, i32::min) as u8
}
