//! Packing of 8-bit RGBA pixels into RGB.

use fearless_simd::u8x64;
use rayon::prelude::*;

use crate::tiling::write_pixels;
use alberti_core::simd::*;

/// The minimum number of pixels in a parallel task.
const TASK_PIXELS: usize = 1 << 16;

/// Returns four groups of four RGBA `pixels`. The first `4 * CHANNELS` bytes of a group are its packed pixels, which
/// have no alpha if `CHANNELS` is 3.
#[inline(always)]
pub fn pack_channels<S: Simd, const CHANNELS: usize>(mut pixels: Ints<S>) -> [[u8; 16]; 4] {
    const RGB_BYTE_INDICES: [u8; 16] = [0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0];
    if CHANNELS == 3 {
        let indices = u8x64::load_array(pixels.simd, bytemuck::cast([RGB_BYTE_INDICES; 4]));
        pixels = pixels.swizzle_dyn_within_blocks(indices);
    }
    bytemuck::cast::<[i32; LANES], _>(pixels.into())
}

/// Copies the color channels of `rgba` to `rgb`, which must have the same length or be empty.
pub fn copy_to_rgb(simd: SimdLevel, rgba: &[[u8; 4]], rgb: &mut [[u8; 3]]) {
    (rgb.par_chunks_mut(TASK_PIXELS).zip(rgba.par_chunks(TASK_PIXELS)))
        .for_each(|(rgb, rgba)| dispatch!(simd, simd => copy_chunk(simd, rgba, rgb)));
}

#[inline(never)]
fn copy_chunk<S: Simd>(simd: S, rgba: &[[u8; 4]], rgb: &mut [[u8; 3]]) {
    kernel!(simd, {
        let (packets, remainder) = rgba.as_chunks::<LANES>();
        let mut last_packet = [[0; 4]; LANES];
        last_packet[..remainder.len()].copy_from_slice(remainder);
        for (rgb, packet) in rgb.chunks_mut(LANES).zip(packets.iter().chain([&last_packet])) {
            let groups = pack_channels::<S, 3>(Ints::load_array(simd, bytemuck::cast(*packet)));
            let mut pixels = [[0; 3]; LANES];
            for (pixels, group) in pixels.as_chunks_mut::<4>().0.iter_mut().zip(&groups) {
                pixels.as_flattened_mut().copy_from_slice(&group[..12]);
            }
            write_pixels(rgb, &pixels);
        }
    });
}
