//! The texture coordinates, level of detail and anisotropic taps of each pixel.
//!
//! With `uv` in texels, the major axis of a pixel's footprint is the longer of `∂uv/∂x` and `∂uv/∂y`, and its anisotropy
//! is `|major|² / |∂uv/∂x × ∂uv/∂y|`. The level of detail is `log₂ max(|major| / anisotropy, 1)`, and trilinear taps of
//! equal weight are spread along the major axis. See `EXT_texture_filter_anisotropic`, and McCormack et al., "Feline:
//! Fast Elliptical Lines for Anisotropic Texture Mapping", 1999.

use super::{SamplerState, WEIGHT_ONE};
use crate::settings::Settings;
use crate::varyings::{DifferentialPair, MAX_PACKETS, Pair, Varyings, load_pair};
use alberti_asset::{FilterMode, TextureBinding, WrapMode};
use alberti_core::math::{Affine2, Vec2};
use alberti_core::simd::*;

/// A footprint whose anisotropy is at most this takes one tap, since a second would barely sharpen it.
const MAX_SINGLE_TAP_ANISOTROPY: f32 = 1.5;

/// The texture coordinates and level of detail of a packet.
#[derive(Clone, Copy, Default)]
pub struct SampleCoordinates {
    /// Wrapped to [0, 1].
    pub uv: [SimdArray<f32>; 2],
    /// In units of `1 / WEIGHT_ONE`.
    pub lod: SimdArray<i32>,
}

impl SampleCoordinates {
    #[inline(always)]
    fn set_uv<S: Simd>(&mut self, uv: Pair<S>, wrap: [WrapMode; 2]) {
        self.uv[0].store(wrap_coordinate(uv[0], wrap[0]));
        self.uv[1].store(wrap_coordinate(uv[1], wrap[1]));
    }

    /// Sets the level of detail, in units of `1 / WEIGHT_ONE`. Returns whether any lane is between two levels.
    #[inline(always)]
    pub fn set_lod<S: Simd>(&mut self, lod: Ints<S>) -> bool {
        self.lod.store(lod);
        (lod & (WEIGHT_ONE - 1)).simd_ne(0).any_true()
    }
}

/// The taps of a packet, evenly spaced along the major axis of each pixel.
#[derive(Clone, Copy, Default)]
pub struct AnisotropicTaps {
    /// The unwrapped coordinates of the first tap.
    first_uv: [SimdArray<f32>; 2],
    step: [SimdArray<f32>; 2],
    last_index: SimdArray<f32>,
    /// The weight of the current tap in the running mean. It is zero for a pixel that has had its last tap.
    pub weight: SimdArray<f32>,
}

/// The constants from which the level of detail of one texture is selected.
#[derive(Clone, Copy)]
pub struct LodSelector {
    size: [f32; 2],
    max_lod: i32,
    is_nearest_level: bool,
    max_anisotropy: f32,
}

/// The level of detail and the taps of 16 footprints.
pub struct LodSelection<S: Simd> {
    /// In units of `1 / WEIGHT_ONE`.
    pub lod: Ints<S>,
    /// Bit mask of the lanes in which the texture is minified.
    pub minified: u16,
    /// If any lane has several taps: the step between taps, and the index of the last. They are centered on the pixel.
    pub taps: Option<(Pair<S>, Floats<S>)>,
}

impl LodSelector {
    pub fn new(map: &TextureBinding, max_anisotropy: u32) -> Self {
        let (layout, has_mipmaps) = (map.texture.layout, map.mipmap_filter.is_some());
        Self {
            size: layout.size.map(|side| side as f32),
            max_lod: if has_mipmaps { layout.last_level as i32 * WEIGHT_ONE } else { 0 },
            is_nearest_level: map.mipmap_filter == Some(FilterMode::Nearest),
            max_anisotropy: if has_mipmaps { max_anisotropy.min(Settings::MAX_ANISOTROPY) as f32 } else { 1.0 },
        }
    }

    /// Selects from the derivatives of the texture coordinates per column and per row.
    #[inline(always)]
    pub fn select<S: Simd>(&self, uv_dx: Pair<S>, uv_dy: Pair<S>) -> LodSelection<S> {
        // The squared size of a pixel in texels.
        let (simd, [width, height]) = (uv_dx[0].simd, self.size);
        let (dx, dy) = ([uv_dx[0] * width, uv_dx[1] * height], [uv_dy[0] * width, uv_dy[1] * height]);
        let (dx_squared, dy_squared) = (dx[0] * dx[0] + dx[1] * dx[1], dy[0] * dy[0] + dy[1] * dy[1]);
        let mut size_squared = dx_squared.max_deterministic(dy_squared).max_deterministic(1.0);
        let (minified, mut taps) = (mask_to_bits(size_squared.simd_gt(1.0)), None);

        if self.max_anisotropy > 1.0
            && let area = (dx[0] * dy[1] - dx[1] * dy[0]).abs()
            && let needs_taps = size_squared.simd_gt(
                (area * MAX_SINGLE_TAP_ANISOTROPY)
                    .max_deterministic(MAX_SINGLE_TAP_ANISOTROPY * MAX_SINGLE_TAP_ANISOTROPY),
            )
            && needs_taps.any_true()
        {
            let anisotropy =
                needs_taps.select(compute_anisotropy(size_squared, area, self.max_anisotropy), splat_f32(simd, 1.0));
            let is_x_major = dx_squared.simd_gt(dy_squared);
            taps = Some(distribute_taps(
                [is_x_major.select(uv_dx[0], uv_dy[0]), is_x_major.select(uv_dx[1], uv_dy[1])],
                anisotropy,
            ));
            size_squared = (size_squared / (anisotropy * anisotropy)).max_deterministic(1.0);
        }

        // The bits of a float approximate its base-2 logarithm.
        let logarithm = size_squared.bitcast::<Ints<S>>() - 1_f32.to_bits() as i32;
        let mut lod = (logarithm >> (24 - WEIGHT_ONE.ilog2())).min(self.max_lod);
        if self.is_nearest_level {
            lod = (lod + WEIGHT_ONE / 2) & -WEIGHT_ONE;
        }
        LodSelection { lod, minified, taps }
    }
}

/// Spreads taps so that their filters span `major_axis`. Returns the step between them, and the index of the last.
#[inline(always)]
fn distribute_taps<S: Simd>(major_axis: Pair<S>, anisotropy: Floats<S>) -> (Pair<S>, Floats<S>) {
    let (zero, is_anisotropic) = (splat_f32(anisotropy.simd, 0.0), anisotropy.simd_gt(1.0));
    let last_index = (anisotropy - 0.5).floor().max_deterministic(1.0);
    let step_fraction = (anisotropy - 1.0) / (anisotropy * last_index);
    let step = [
        is_anisotropic.select(major_axis[0] * step_fraction, zero),
        is_anisotropic.select(major_axis[1] * step_fraction, zero),
    ];
    (step, is_anisotropic.select(last_index, zero))
}

impl SamplerState {
    /// Computes the level of detail of each pixel of the packets in `packet_mask`, and the coordinates of its first tap.
    #[inline(never)]
    pub(super) fn compute_coordinates<S: Simd>(
        &mut self,
        simd: S,
        (map, uv_set): (&TextureBinding, usize),
        selector: LodSelector,
        (varyings, packet_mask): (&[Varyings], u32),
    ) {
        let (transform, wrap, taps) = (get_transform(map), map.wrap, &mut *self.taps);
        let (packet_coordinates, minified) = (&mut self.packet_coordinates, &mut self.minified);
        let (min_lod, two_level_mask, anisotropic_mask) = kernel!(simd, {
            let (mut min_lod, mut two_level_mask, mut anisotropic_mask) = (splat_i32(simd, i32::MAX), 0, 0);
            for packet in iter_set_bits(packet_mask).map(|packet| packet % MAX_PACKETS) {
                let [mut uv, dx, dy] = load_transformed(simd, &varyings[packet].uvs[uv_set % 3], transform);
                let (selection, coordinates) = (selector.select(dx, dy), &mut packet_coordinates[packet]);
                if let Some((step, last_index)) = selection.taps {
                    for axis in 0..2 {
                        uv[axis] -= step[axis] * last_index * 0.5;
                        taps[packet].first_uv[axis].store(uv[axis]);
                        taps[packet].step[axis].store(step[axis]);
                    }
                    taps[packet].last_index.store(last_index);
                    anisotropic_mask |= 1 << packet;
                }
                coordinates.set_uv(uv, wrap);
                (minified[packet], min_lod) = (selection.minified, min_lod.min(selection.lod));
                two_level_mask |= u32::from(coordinates.set_lod(selection.lod)) << packet;
            }
            (min_lod.reduce_min(), two_level_mask, anisotropic_mask)
        });
        self.finest_level = self.finest_level.min((min_lod / WEIGHT_ONE) as u32);
        self.two_level_mask |= two_level_mask;
        self.anisotropic_mask |= anisotropic_mask;
    }

    /// Moves the packets in `packet_mask` to the tap at `tap_index`. Returns a mask of those that have another.
    #[inline(never)]
    pub(super) fn move_to_tap<S: Simd>(
        &mut self,
        simd: S,
        wrap: [WrapMode; 2],
        tap_index: u32,
        packet_mask: u32,
    ) -> u32 {
        let (tap_index, weight) = (tap_index as f32, 1.0 / (tap_index + 1) as f32);
        kernel!(simd, {
            let mut next_mask = 0;
            for packet in iter_set_bits(packet_mask) {
                let taps = &mut self.taps[packet % MAX_PACKETS];
                let (first_uv, step) = (load_pair(simd, &taps.first_uv), load_pair(simd, &taps.step));
                let last_index = taps.last_index.load(simd);
                // A pixel that has finished repeats its last tap, whose texels are in the cache.
                let index = last_index.min_deterministic(tap_index);
                self.packet_coordinates[packet % MAX_PACKETS]
                    .set_uv([first_uv[0] + step[0] * index, first_uv[1] + step[1] * index], wrap);
                taps.weight.store(last_index.simd_ge(tap_index).select(splat_f32(simd, weight), splat_f32(simd, 0.0)));
                next_mask |= u32::from(last_index.simd_gt(tap_index).any_true()) << packet;
            }
            next_mask
        })
    }

    /// Moves the packets in `packet_mask` to `offset` pixels from their centers.
    #[inline(never)]
    pub(super) fn move_to_offset<S: Simd>(
        &mut self,
        simd: S,
        (map, uv_set): (&TextureBinding, usize),
        varyings: &[Varyings],
        offset: Vec2,
        packet_mask: u32,
    ) {
        let (transform, wrap) = (get_transform(map), map.wrap);
        kernel!(simd, {
            for packet in iter_set_bits(packet_mask) {
                let [mut uv, dx, dy] = load_transformed(simd, &varyings[packet].uvs[uv_set % 3], transform);
                for axis in 0..2 {
                    uv[axis] += dx[axis] * offset.x + dy[axis] * offset.y;
                }
                self.packet_coordinates[packet % MAX_PACKETS].set_uv(uv, wrap);
            }
        });
    }

    /// Returns the level of detail at which `packet` was last sampled, or `None` if no pixel is minified.
    #[inline(always)]
    pub fn get_minified_lod<S: Simd>(&self, simd: S, packet: usize) -> Option<Floats<S>> {
        if self.minified[packet % MAX_PACKETS] == 0 {
            return None;
        }
        Some(to_floats(self.packet_coordinates[packet % MAX_PACKETS].lod.load(simd)) * (1.0 / WEIGHT_ONE as f32))
    }
}

/// Returns the anisotropy to filter with, from the squared major axis and the `area` of a footprint, in texels.
#[inline(always)]
fn compute_anisotropy<S: Simd>(major_squared: Floats<S>, area: Floats<S>, max_anisotropy: f32) -> Floats<S> {
    // The minor axis counts as at least one texel.
    let anisotropy = major_squared / area.max_deterministic(major_squared.sqrt());
    // A ramp from 1 hides the boundary with the pixels that take one tap.
    let ramp = (anisotropy - MAX_SINGLE_TAP_ANISOTROPY) * 2.0 + 1.0;
    anisotropy.min_deterministic(ramp).clamp_deterministic(1.0, max_anisotropy)
}

/// Returns the texture transform of `map`, unless it is the identity.
pub fn get_transform(map: &TextureBinding) -> Option<&Affine2> {
    (map.texture_from_uv != Affine2::IDENTITY).then_some(&map.texture_from_uv)
}

/// Returns the coordinates and their derivatives per column and per row, after `transform`.
#[inline(always)]
pub fn load_transformed<S: Simd>(simd: S, uv: &DifferentialPair, transform: Option<&Affine2>) -> [Pair<S>; 3] {
    let (value, dx, dy) = (load_pair(simd, &uv.value), load_pair(simd, &uv.dx), load_pair(simd, &uv.dy));
    let Some(transform) = transform else { return [value, dx, dy] };
    [transform_point(transform, value), transform_vector(transform, dx), transform_vector(transform, dy)]
}

#[inline(always)]
pub fn transform_point<S: Simd>(transform: &Affine2, uv: Pair<S>) -> Pair<S> {
    let [u, v] = transform_vector(transform, uv);
    [u + transform.translation.x, v + transform.translation.y]
}

/// Applies the linear part of `transform`.
#[inline(always)]
fn transform_vector<S: Simd>(transform: &Affine2, [u, v]: [Floats<S>; 2]) -> [Floats<S>; 2] {
    let matrix = transform.matrix2;
    [u * matrix.x_axis.x + v * matrix.y_axis.x, u * matrix.x_axis.y + v * matrix.y_axis.y]
}

/// Maps `coordinate` to [0, 1].
#[inline(always)]
pub fn wrap_coordinate<S: Simd>(coordinate: Floats<S>, wrap: WrapMode) -> Floats<S> {
    match wrap {
        WrapMode::Repeat => (coordinate - coordinate.floor()).max_deterministic(0.0),
        WrapMode::Mirror => (coordinate - (coordinate * 0.5).round_ties_even() * 2.0).abs().min_deterministic(1.0),
        WrapMode::Clamp => coordinate.clamp_deterministic(0.0, 1.0),
    }
}
