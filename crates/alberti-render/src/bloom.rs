//! Bloom: the glow around surfaces that are brighter than white.
//!
//! After Jimenez, "Next Generation Post Processing in Call of Duty: Advanced Warfare", 2014. The radiance above white is
//! filtered into a pyramid, and the glow is a weighted sum of its levels. The weights depend on the frame's height, so
//! that the glow covers the same fraction of the frame at every resolution.
//!
//! Linear color gains the glow `g` by addition. Display color `c` becomes `c + (1 − c)(1 − e⁻ᵍ)`, a screen blend. Tone
//! mapping the sum instead would change the background and unlit surfaces, and would alias bright edges.

use std::array::from_fn;
use std::f32::consts::LOG2_E;
use std::sync::LazyLock;

use rayon::prelude::*;

use crate::pyramid::{MAX_LEVEL_COUNT, Pyramid, PyramidLevel};
use crate::settings::{OutputEncoding, Settings};
use crate::shade::Background;
use crate::srgb::encode_pixels;
use crate::tiling::write_pixels;
use alberti_asset::Float4;
use alberti_core::Result;
use alberti_core::math::Color;
use alberti_core::simd::*;

/// The radiance above which a pixel glows. It is display white, so unlit surfaces and the background color never do.
const THRESHOLD: f32 = 1.0;
/// The maximum radiance that a pixel contributes, so that a subpixel highlight does not flash between frames.
const MAX_EXCESS_RADIANCE: f32 = 100.0;
/// The texel size of the narrowest blur, as a fraction of the frame's height.
const MIN_BLUR_FRACTION: f32 = 1.0 / 256.0;
/// The number of blurs, which have equal weights. Each is twice as wide as the one before it.
const BLUR_COUNT: u32 = 6;
/// A glow below this is less than half a step of 8-bit sRGB, even near black.
const MIN_VISIBLE_GLOW: f32 = 1e-4;
/// The minimum number of rows in a parallel task.
const MIN_TASK_ROWS: usize = 8;

/// The linear value of each 8-bit value, for each [`OutputEncoding`].
static DECODING_TABLES: LazyLock<[[f32; 256]; 2]> =
    LazyLock::new(|| [from_fn(|value| Color([value as u8; 4]).to_linear().x), from_fn(|value| value as f32 / 255.0)]);

/// The buffers of the bloom pass, which are reused between frames.
#[derive(Default)]
pub struct Bloom {
    /// Level 0 has half the resolution of the frame.
    pyramid: Pyramid,
}

impl Bloom {
    /// Allocates the buffers for a frame of `size`, or fails if they do not fit in memory.
    pub fn reserve_buffers(&mut self, size: [i32; 2]) -> Result<()> {
        self.pyramid.reserve(halve_size(size), compute_level_weights(size[1], 1.0).1)
    }

    /// Computes the glow of `linear_pixels`, an image of `size`. Returns `None` if no pixel exceeds the threshold.
    pub fn compute_glow(
        &mut self,
        simd: SimdLevel,
        settings: &Settings,
        size: [i32; 2],
        linear_pixels: &[Float4],
    ) -> Option<Glow<'_>> {
        let (weights, level_count) = compute_level_weights(size[1], settings.bloom);
        let (width, half_size) = (size[0] as usize, halve_size(size));
        let has_excess = (self.pyramid.reset(half_size, level_count).par_chunks_mut(half_size[0] as usize))
            .zip(linear_pixels.par_chunks(2 * width))
            .with_min_len(MIN_TASK_ROWS)
            .map(|(texels, rows)| {
                let rows = [&rows[..width], &rows[rows.len() - width..]];
                dispatch!(simd, simd => extract_excess_row(simd, rows, texels))
            })
            .reduce(|| false, |first, second| first || second);
        if !has_excess {
            return None;
        }
        self.pyramid.build_levels();
        Some(Glow {
            half_resolution: self.pyramid.collapse(&weights),
            width,
            output_encoding: settings.output_encoding,
        })
    }
}

/// The glow of a frame.
pub struct Glow<'a> {
    half_resolution: PyramidLevel<'a>,
    /// The width of the frame, in pixels.
    width: usize,
    output_encoding: OutputEncoding,
}

impl Glow<'_> {
    /// Adds the glow to the frame's 8-bit `pixels`, and to its `linear_pixels`, which may be empty.
    pub fn add_to_frame(&self, simd: SimdLevel, pixels: &mut [[u8; 4]], linear_pixels: &mut [Float4]) {
        pixels.par_chunks_mut(self.width).enumerate().with_min_len(MIN_TASK_ROWS).for_each(|(row, pixels)| {
            dispatch!(simd, simd => self.add_to_display_row(simd, row, pixels));
        });
        linear_pixels.par_chunks_mut(self.width).enumerate().with_min_len(MIN_TASK_ROWS).for_each(|(row, pixels)| {
            dispatch!(simd, simd => self.add_to_linear_row(simd, row, pixels));
        });
    }

    #[inline(never)]
    fn add_to_display_row<S: Simd>(&self, simd: S, row: usize, pixels: &mut [[u8; 4]]) {
        let table = &DECODING_TABLES[self.output_encoding as usize];
        kernel!(simd, {
            for (packet, pixels) in pixels.chunks_mut(LANES).enumerate() {
                let glow = self.load_packet(simd, row, packet);
                if glow.max_element().simd_lt(MIN_VISIBLE_GLOW).all_true() {
                    continue;
                }
                let straight = gather_float4_with(
                    simd,
                    #[inline(always)]
                    |lane| {
                        let [red, green, blue, alpha] = pixels[lane.min(pixels.len() - 1)];
                        [table[usize::from(red)], table[usize::from(green)], table[usize::from(blue)], alpha.into()]
                    },
                );
                let alpha = straight[3] / 255.0;
                let (color, opacity) = (Vec3s::from_float4(straight) * alpha, compute_opacity(glow));
                let transmittance = (-alpha + 1.0) * (-opacity.max_element() + 1.0);
                let unencoded = Background::TRANSPARENT.composite(color + opacity - color * opacity, transmittance);
                let [encoded, _] = encode_pixels([unencoded; 2], self.output_encoding);
                write_pixels(pixels, &bytemuck::cast::<[i32; LANES], [[u8; 4]; LANES]>(encoded.into()));
            }
        });
    }

    #[inline(never)]
    fn add_to_linear_row<S: Simd>(&self, simd: S, row: usize, pixels: &mut [Float4]) {
        kernel!(simd, {
            for (packet, pixels) in pixels.chunks_mut(LANES).enumerate() {
                let (glow, pixel) = (self.load_packet(simd, row, packet), gather_clamped(simd, pixels, 0, 1));
                let alpha = pixel[3] + (-pixel[3] + 1.0) * compute_opacity(glow).max_element();
                store_packet(pixels, Vec3s::from_float4(pixel) + glow, alpha);
            }
        });
    }

    #[inline(always)]
    fn load_packet<S: Simd>(&self, simd: S, row: usize, packet: usize) -> Vec3s<S> {
        Vec3s::from_float4(gather_clamped(simd, &self.half_resolution.upsample_packet(row, packet), 0, 1))
    }
}

fn halve_size(size: [i32; 2]) -> [i32; 2] {
    size.map(|side| (side + 1) / 2)
}

/// Returns the weight of each pyramid level, and the number of levels. The weights sum to `strength`.
fn compute_level_weights(frame_height: i32, strength: f32) -> ([f32; MAX_LEVEL_COUNT], u32) {
    let (mut weights, mut level_count) = ([0.0; MAX_LEVEL_COUNT], 0);
    let (first_level, blur_weight) =
        (libm::log2f(0.5 * frame_height as f32 * MIN_BLUR_FRACTION), strength / BLUR_COUNT as f32);
    for blur_index in 0..BLUR_COUNT {
        let level = (first_level + blur_index as f32).max(0.0);
        // The mixture of two levels has the blur's variance, which grows by a factor of 4 with each level.
        let coarse_fraction = (libm::exp2f(2.0 * level.fract()) - 1.0) / 3.0;
        weights[level as usize] += blur_weight * (1.0 - coarse_fraction);
        weights[level as usize + 1] += blur_weight * coarse_fraction;
        level_count = level.ceil() as u32 + 1;
    }
    (weights, level_count)
}

/// Writes the mean radiance above the threshold of each 2×2 pixels of `rows` to `texels`, and returns whether there is
/// any. All channels are scaled alike, which preserves the hue.
#[inline(never)]
fn extract_excess_row<S: Simd>(simd: S, rows: [&[Float4]; 2], texels: &mut [Float4]) -> bool {
    kernel!(simd, {
        let (zero, mut has_excess) = (splat_f32(simd, 0.0), false);
        for (packet, texels) in texels.chunks_mut(LANES).enumerate() {
            let mut sum = Vec3s::from_scalar(zero);
            for corner in 0..4 {
                let color =
                    Vec3s::from_float4(gather_clamped(simd, rows[corner / 2], 2 * LANES * packet + corner % 2, 2));
                let peak = color.max_element().max_deterministic(THRESHOLD);
                sum = sum + color * ((peak - THRESHOLD).min_deterministic(MAX_EXCESS_RADIANCE) / peak);
            }
            has_excess |= sum.max_element().simd_gt(0.0).any_true();
            store_packet(texels, sum * 0.25, zero);
        }
        has_excess
    })
}

/// Returns `1 − e⁻ᵍ` for each channel `g` of `glow`.
#[inline(always)]
fn compute_opacity<S: Simd>(glow: Vec3s<S>) -> Vec3s<S> {
    glow.map(
        #[inline(always)]
        |channel| -exp2(channel * -LOG2_E) + 1.0,
    )
}

/// Gathers every `stride`th element of `pixels` from index `start`. The last pixel repeats beyond the end.
#[inline(always)]
fn gather_clamped<S: Simd>(simd: S, pixels: &[Float4], start: usize, stride: usize) -> [Floats<S>; 4] {
    gather_float4_with(
        simd,
        #[inline(always)]
        |lane| pixels[(start + stride * lane).min(pixels.len() - 1)],
    )
}

/// Stores as many lanes as fit in `pixels`.
#[inline(always)]
fn store_packet<S: Simd>(pixels: &mut [Float4], color: Vec3s<S>, alpha: Floats<S>) {
    let mut packet = [[0.0; 4]; LANES];
    scatter_float4_with(
        [color.x, color.y, color.z, alpha],
        #[inline(always)]
        |lane, pixel| packet[lane] = pixel,
    );
    write_pixels(pixels, &packet);
}
