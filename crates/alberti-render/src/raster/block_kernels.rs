//! Fine rasterization: writes the listed blocks of 16 opaque triangles to the visibility buffer.

use super::{TriangleBlockList, TriangleSetup, VisibilityBuffer};
use crate::tiling::MAX_SAMPLES;
use alberti_core::simd::*;

/// Rasterizes `triangle_blocks` into a buffer with `SAMPLES` samples per pixel.
#[inline(never)]
pub fn rasterize_blocks<S: Simd, const SAMPLES: usize>(
    simd: S,
    setup: &TriangleSetup,
    triangle_blocks: &TriangleBlockList,
    visibility: &mut VisibilityBuffer,
) {
    kernel!(simd, {
        for &triangle_block in triangle_blocks.get_accepted() {
            visibility.fill_block::<S, SAMPLES>(simd, setup, triangle_block);
        }
        if setup.is_narrow {
            for &triangle_block in triangle_blocks.as_slice() {
                visibility.rasterize_block::<S, SAMPLES, true>(simd, setup, triangle_block, None);
            }
        } else {
            for &triangle_block in triangle_blocks.as_slice() {
                visibility.rasterize_block::<S, SAMPLES, false>(simd, setup, triangle_block, None);
            }
        }
    });
}

/// Rasterizes the MSAA samples and the pixel centers. Returns whether no depth test at a center was a tie.
#[inline(never)]
pub fn rasterize_blocks_with_centers<S: Simd>(
    simd: S,
    setup: &TriangleSetup,
    triangle_blocks: &TriangleBlockList,
    [visibility, centers]: [&mut VisibilityBuffer; 2],
) -> bool {
    kernel!(simd, {
        let mut ties = mask_from_bits(simd, 0);
        for &triangle_block in triangle_blocks.get_accepted() {
            let id = splat_i32(simd, setup.ids.0[triangle_block.triangle_lane()]);
            let increments = setup.evaluate_block::<S, false>(simd, triangle_block);
            visibility.fill_block::<S, MAX_SAMPLES>(simd, setup, triangle_block);
            ties |= centers.write_centers(triangle_block.block_index(), &increments, id);
        }
        for &triangle_block in triangle_blocks.as_slice() {
            let id = splat_i32(simd, setup.ids.0[triangle_block.triangle_lane()]);
            let increments = match setup.is_narrow {
                true => setup.evaluate_block::<S, true>(simd, triangle_block),
                false => setup.evaluate_block::<S, false>(simd, triangle_block),
            };
            visibility.write_samples::<S, MAX_SAMPLES>(triangle_block.block_index(), &increments, id, None);
            ties |= centers.write_centers(triangle_block.block_index(), &increments, id);
        }
        !ties.any_true()
    })
}
