//! Reflected light that is linear within each block, fitted to its values on a lattice.
//!
//! A surface reflects `base_color · scale + offset`. Both terms are independent of the base color's texture, so they
//! can be interpolated while that is still sampled at every pixel.

use super::batch::Batch;
use super::brdf::Radiance;
use super::material::{Texels, load_rgb};
use crate::lattice::{LATTICE_SPACING, compute_differences, select_columns, select_rows};
use crate::tiling::{BLOCK_SIZE, LANE_COLUMNS, LANE_ROWS};
use crate::varyings::MAX_PACKETS;
use alberti_core::math::Vec3;
use alberti_core::simd::*;

/// The largest error of a fit is this fraction of the value, plus [`ABSOLUTE_TOLERANCE`]. Each is at most a third of an
/// 8-bit sRGB step.
const RELATIVE_TOLERANCE: f32 = 0.003;
const ABSOLUTE_TOLERANCE: f32 = 1e-4;
/// A bound of the error of a fit, as a fraction of the sum of the second differences of the lattice.
const ERROR_PER_CURVATURE: f32 = 0.25;
/// The offset of a block's center from its first pixel, in pixels.
const BLOCK_CENTER: f32 = (BLOCK_SIZE - 1) as f32 / 2.0;

/// The indices of the two terms of the reflected light.
pub const SCALE: usize = 0;
pub const OFFSET: usize = 1;

/// A linear function for each block of a cell.
#[derive(Clone, Copy)]
pub struct BlockPlanes<S: Simd> {
    /// The value at the block's center.
    center: Floats<S>,
    /// The increments per column and per row.
    slopes: [Floats<S>; 2],
    /// Bit mask of the blocks in which the value at the center alone is within the tolerance.
    constant_blocks: u16,
    /// Bit mask of the blocks in which the function is within the tolerance.
    pub accurate_blocks: u16,
}

impl<S: Simd> BlockPlanes<S> {
    /// Fits the planes to `values` on a lattice. A value of 1 gives an exposed radiance of at most `gain`.
    #[inline(always)]
    pub fn fit(values: Floats<S>, gain: f32) -> Self {
        let (simd, [dx, dy]) = (values.simd, compute_differences(values));
        let tolerance = values * RELATIVE_TOLERANCE + ABSOLUTE_TOLERANCE / gain;
        let curvature = (dx - select_columns(dx, [1, 0, 3, 2])).abs()
            + (dy - select_rows(dy, [1, 0, 3, 2])).abs()
            + (dx - select_rows(dx, [1, 0, 3, 2])).abs();
        let slopes = [dx * (1.0 / LATTICE_SPACING as f32), dy * (1.0 / LATTICE_SPACING as f32)];
        // The point of the block in column or row `i` is `i` pixels from the block's first pixel.
        let (x, y) =
            (-to_floats(LANE_COLUMNS.load(simd)) + BLOCK_CENTER, -to_floats(LANE_ROWS.load(simd)) + BLOCK_CENTER);
        let error = curvature * ERROR_PER_CURVATURE;
        Self {
            center: values + slopes[0] * x + slopes[1] * y,
            slopes,
            constant_blocks: mask_to_bits(
                (error + (slopes[0].abs() + slopes[1].abs()) * BLOCK_CENTER).simd_le(tolerance),
            ),
            accurate_blocks: mask_to_bits(error.simd_le(tolerance)),
        }
    }
}

/// One value for each channel of each block of a run.
type BlockColors = [SimdArray<f32>; 3];

/// The sum of several lights' terms for each run of a batch.
#[derive(Default)]
pub struct LinearLight {
    /// For each run and term: the values at the block centers, and the increments per column and per row.
    planes: [[[BlockColors; 3]; 2]; MAX_PACKETS],
    /// For each term, bit masks of the runs whose values and whose increments are valid. The others are zero.
    value_masks: [u32; 2],
    slope_masks: [u32; 2],
    /// Bit mask of the packets that have received light.
    pub packet_mask: u32,
}

impl LinearLight {
    pub fn clear(&mut self) {
        (self.value_masks, self.slope_masks, self.packet_mask) = ([0; 2], [0; 2], 0);
    }

    /// Adds `planes` times `color` to `term` of the blocks in `block_mask` of a run.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        (run_index, block_mask): (usize, u16),
        term: usize,
        planes: &BlockPlanes<S>,
        color: Vec3,
    ) {
        let (simd, [values, dx, dy]) = (planes.center.simd, &mut self.planes[run_index % MAX_PACKETS][term]);
        let (selected, run_bit) = (mask_from_bits(simd, block_mask), 1 << run_index);
        accumulate(values, self.value_masks[term] & run_bit != 0, selected, planes.center, color);
        self.value_masks[term] |= run_bit;
        if block_mask & !planes.constant_blocks != 0 {
            accumulate(dx, self.slope_masks[term] & run_bit != 0, selected, planes.slopes[0], color);
            accumulate(dy, self.slope_masks[term] & run_bit != 0, selected, planes.slopes[1], color);
            self.slope_masks[term] |= run_bit;
        }
    }

    /// Sets `term` of a run to a fit of `values`, whose exposure is `gain`. Returns a bit mask of the blocks in which the
    /// fit is within the tolerance. Only those in `block_mask` need to be.
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, run_index: usize, term: usize, values: Vec3s<S>, block_mask: u16, gain: f32) -> u16 {
        let ([centers, dx, dy], mut accurate_blocks) = (&mut self.planes[run_index % MAX_PACKETS][term], u16::MAX);
        for (channel, values) in [values.x, values.y, values.z].into_iter().enumerate() {
            let planes = BlockPlanes::fit(values, gain);
            centers[channel].store(planes.center);
            dx[channel].store(planes.slopes[0]);
            dy[channel].store(planes.slopes[1]);
            accurate_blocks &= planes.accurate_blocks;
            self.slope_masks[term] |= u32::from(block_mask & !planes.constant_blocks != 0) << run_index;
        }
        self.value_masks[term] |= 1 << run_index;
        accurate_blocks
    }

    /// Adds this light, times `gain`, to `sum` for the run at `run_index`.
    #[inline(always)]
    pub fn add_to<S: Simd>(&self, simd: S, run_index: usize, gain: f32, sum: &mut RunLight) {
        let has_run = |masks: [u32; 2], term: usize| masks[term] >> run_index & 1 != 0;
        for (term, planes) in self.planes[run_index % MAX_PACKETS].iter().enumerate() {
            if has_run(self.value_masks, term) {
                (Vec3s::load(simd, &sum.planes[term][0]) + Vec3s::load(simd, &planes[0]) * gain)
                    .store(&mut sum.planes[term][0]);
            }
            if has_run(self.slope_masks, term) {
                if !std::mem::replace(&mut sum.is_sloped, true) {
                    sum.planes.iter_mut().for_each(|[_, dx, dy]| [*dx, *dy] = Default::default());
                }
                for (sums, slopes) in sum.planes[term].iter_mut().zip(planes).skip(1) {
                    (Vec3s::load(simd, sums) + Vec3s::load(simd, slopes) * gain).store(sums);
                }
            }
        }
    }

    /// Adds the light that `base_color` reflects to `radiance`, for the packets of `batch` in `packet_mask`.
    #[inline(never)]
    pub fn add_radiance<S: Simd>(
        &self,
        simd: S,
        (batch, packet_mask): (&Batch, u32),
        base_color: &Texels,
        ambient_occlusion: Option<&[SimdArray<f32>; MAX_PACKETS]>,
        radiance: &mut Radiance,
    ) {
        let (packet_mask, blocks) = (packet_mask & self.packet_mask, batch.uniform_blocks());
        kernel!(simd, {
            let mut light = RunLight::default();
            for (run_index, run) in
                batch.runs().iter().enumerate().filter(|(_, run)| run.packet_mask & packet_mask != 0)
            {
                light.reset(simd, 0.0);
                self.add_to(simd, run_index, 1.0, &mut light);
                radiance.add(
                    simd,
                    run.packet_mask & packet_mask,
                    #[inline(always)]
                    |packet| {
                        let reflected = light.reflect(blocks[packet].lane(), load_rgb(simd, &base_color[packet]));
                        match ambient_occlusion {
                            Some(factors) => reflected * factors[packet].load(simd),
                            None => reflected,
                        }
                    },
                );
            }
        });
    }
}

/// The light of the blocks of one run, in the form in which it is applied to pixels.
#[derive(Default)]
pub struct RunLight {
    /// As in [`LinearLight`]. The increments are valid only if `is_sloped`.
    planes: [[BlockColors; 3]; 2],
    is_sloped: bool,
}

impl RunLight {
    /// Sets the light to that which reflects the fraction `ambient` of the base color.
    #[inline(always)]
    pub fn reset<S: Simd>(&mut self, simd: S, ambient: f32) {
        Vec3s::splat(simd, Vec3::splat(ambient)).store(&mut self.planes[SCALE][0]);
        Vec3s::splat(simd, Vec3::ZERO).store(&mut self.planes[OFFSET][0]);
        self.is_sloped = false;
    }

    /// Returns the light that `base_color` reflects in each pixel of the block in `lane`.
    #[inline(always)]
    pub fn reflect<S: Simd>(&self, lane: usize, base_color: Vec3s<S>) -> Vec3s<S> {
        let (simd, [scale, offset]) = (base_color.x.simd, &self.planes);
        let mut channels = [base_color.x, base_color.y, base_color.z];
        if self.is_sloped {
            let x = to_floats(LANE_COLUMNS.load(simd)) - BLOCK_CENTER;
            let y = to_floats(LANE_ROWS.load(simd)) - BLOCK_CENTER;
            for (channel, values) in channels.iter_mut().enumerate() {
                let get_plane =
                    |planes: &[BlockColors; 3]| planes.each_ref().map(|colors| colors[channel].0[lane % LANES]);
                let (scale, offset) = (get_plane(scale), get_plane(offset));
                *values =
                    *values * (x * scale[1] + scale[0] + y * scale[2]) + (x * offset[1] + offset[0] + y * offset[2]);
            }
        } else {
            for (channel, values) in channels.iter_mut().enumerate() {
                *values = *values * scale[0][channel].0[lane % LANES] + offset[0][channel].0[lane % LANES];
            }
        }
        Vec3s::new(channels[0], channels[1], channels[2])
    }
}

/// Adds the `selected` lanes of `values` times `color` to `sums`, which count as zero unless `is_valid`.
#[inline(always)]
fn accumulate<S: Simd>(sums: &mut BlockColors, is_valid: bool, selected: Mask<S>, values: Floats<S>, color: Vec3) {
    let term = Vec3s::from_scalar(selected.select(values, splat_f32(values.simd, 0.0))) * color;
    (if is_valid { Vec3s::load(values.simd, sums) + term } else { term }).store(sums);
}
