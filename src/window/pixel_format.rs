//! Conversion of a frame's RGBA bytes to the 0RGB `u32` pixels that minifb displays.

use alberti_core::simd::*;
use rayon::prelude::*;

use crate::render::Frame;

/// The side, in pixels, of a square of the checkerboard behind transparent pixels.
const CHECKER_SIZE: usize = 12;
/// The two sRGB gray levels of the checkerboard.
const CHECKER_GRAYS: [u32; 2] = [0x66, 0x80];

/// The minimum number of rows per rayon task, which amortizes the scheduling overhead.
const ROWS_PER_TASK: usize = 32;

/// `output` must have one element per pixel.
pub(super) fn convert_frame(frame: &Frame, output: &mut [u32]) {
    let (width, level) = (frame.size()[0] as usize, SimdLevel::default());
    let rows = frame.pixels().par_chunks_exact(width).zip(output.par_chunks_exact_mut(width));
    rows.enumerate().with_min_len(ROWS_PER_TASK).for_each(|(y, (row, output_row))| {
        let x = dispatch!(level, simd => swizzle_opaque_blocks(simd, row, output_row));
        blend_pixels([x, y], &row[x..], &mut output_row[x..]);
    });
}

/// Converts blocks of [`LANES`] pixels up to the first that is not opaque. Returns the number of pixels converted.
/// The SIMD is explicit, because this crate is optimized for size and so has no vectorized loops.
fn swizzle_opaque_blocks<S: Simd>(simd: S, row: &[[u8; 4]], output_row: &mut [u32]) -> usize {
    kernel!(simd, {
        let (byte_mask, green_mask, mut pixel_count) = (splat_i32(simd, 0xff), splat_i32(simd, 0xff00), 0);
        for (block, output_block) in row.as_chunks::<LANES>().0.iter().zip(output_row.as_chunks_mut::<LANES>().0) {
            let mut lanes = SimdArray::<i32>(bytemuck::cast(*block));
            let abgr = lanes.load(simd);
            if mask_to_bits(((abgr >> 24) & byte_mask).simd_eq(byte_mask)) != u16::MAX {
                break;
            }
            lanes.store(((abgr & byte_mask) << 16) | (abgr & green_mask) | ((abgr >> 16) & byte_mask));
            *output_block = bytemuck::cast(lanes.0);
            pixel_count += LANES;
        }
        pixel_count
    })
}

/// Composites `pixels`, which have straight alpha and start at column `start_x` of row `y`, over the checkerboard.
fn blend_pixels([start_x, y]: [usize; 2], pixels: &[[u8; 4]], output: &mut [u32]) {
    for ((pixel, output_pixel), x) in pixels.iter().zip(output).zip(start_x..) {
        let [red, green, blue, alpha] = pixel.map(u32::from);
        let weighted_background = CHECKER_GRAYS[(x / CHECKER_SIZE + y / CHECKER_SIZE) % 2] * (255 - alpha);
        let composite = |channel| (channel * alpha + weighted_background + 127) / 255;
        *output_pixel = composite(red) << 16 | composite(green) << 8 | composite(blue);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn convert_frame_mixed_alpha_composites_over_checkerboard() {
        let mut frame = Frame::new(16, 2).unwrap();
        frame.pixels_mut()[..17].fill([0x12, 0x34, 0x56, 0xff]);
        frame.pixels_mut()[17] = [0xff, 0, 0, 0x80];
        let mut output = [7; 32];
        convert_frame(&frame, &mut output);
        assert_eq!(output[..17], [0x123456; 17]);
        assert_eq!([output[17], output[18], output[31]], [0xb33333, 0x666666, 0x808080]);
    }
}
