//! The last shading stage, from the terms of a surface's light to the channels of a batch: emission, tone mapping,
//! wireframe overlay, fog and the tint of water.

use super::batch::{ALPHA, BACKGROUND_WEIGHT, Batch, ColorEncoding, DISPLAY, RADIANCE, RADIANCE_WEIGHT};
use super::brdf::Radiance;
use super::material::{Texels, load_rgb};
use super::shading_state::{Lighting, ShadingState};
use super::tonemap::{ToneMapper, clamp_radiance};
use crate::settings::Wireframe;
use crate::varyings::{BARYCENTRIC_SET, DifferentialPair, MAX_PACKETS, Varyings, load_pair};
use alberti_core::math::Vec3;
use alberti_core::simd::*;

/// The terms of the color of a lit batch.
#[derive(Clone, Copy)]
pub struct LitColorInputs<'a> {
    pub tone_mapper: ToneMapper,
    pub radiance: &'a Radiance,
    pub ambient: f32,
    /// The fraction of ambient light that reaches each pixel, or `None` if it is 1 everywhere.
    pub ambient_occlusion: Option<&'a [SimdArray<f32>; MAX_PACKETS]>,
    /// The emissive factor and the sampled emissive map.
    pub emissive: Option<(Vec3, Option<&'a Texels>)>,
    /// Whether tone mapping is left to the color tile.
    pub keeps_radiance: bool,
    pub transmitted_background: Option<TransmittedBackground<'a>>,
}

/// The fraction of each channel of the background that a transmissive surface passes, and the background's color.
type TransmittedBackground<'a> = (&'a [[SimdArray<f32>; 3]; MAX_PACKETS], Vec3);

impl LitColorInputs<'_> {
    #[inline(always)]
    fn compute_exposed_radiance<S: Simd>(&self, packet: usize, base_color: Vec3s<S>) -> Vec3s<S> {
        let simd = base_color.x.simd;
        let ambient = match self.ambient_occlusion {
            Some(ambient_occlusion) => ambient_occlusion[packet].load(simd) * self.ambient,
            None => splat_f32(simd, self.ambient),
        };
        let radiance = self.radiance.get(simd, packet) + base_color * ambient;
        self.tone_mapper.apply_exposure(match self.emissive {
            Some((emissive, Some(map))) => radiance + load_rgb(simd, &map[packet]) * emissive,
            Some((emissive, None)) => radiance + emissive,
            None => radiance,
        })
    }
}

/// Writes the final color and alpha of the packets in `packet_mask` to `batch`. Only those in `overlay_mask` can
/// have an overlay. Without `lit_inputs`, the color is the base color.
pub fn compute_final_colors<S: Simd>(
    simd: S,
    state: &ShadingState,
    (varyings, [packet_mask, overlay_mask]): (&[Varyings; MAX_PACKETS], [u32; 2]),
    base_color: &Texels,
    lit_inputs: Option<LitColorInputs>,
    batch: &mut Batch,
) {
    let base_color = (base_color, packet_mask);
    batch.encoding = ColorEncoding::Display;
    match lit_inputs {
        Some(inputs) if inputs.keeps_radiance => {
            batch.encoding = ColorEncoding::Radiance;
            write_colors(
                simd,
                (base_color, RADIANCE, batch),
                #[inline(always)]
                move |packet, color| clamp_radiance(inputs.compute_exposed_radiance(packet, color)),
            );
        }
        Some(inputs) => write_colors(
            simd,
            (base_color, DISPLAY, batch),
            #[inline(always)]
            move |packet, color| inputs.tone_mapper.apply_tonemap(inputs.compute_exposed_radiance(packet, color)),
        ),
        None => write_colors(
            simd,
            (base_color, DISPLAY, batch),
            #[inline(always)]
            |_, color| color.clamp_deterministic(0.0, 1.0),
        ),
    }
    let Some(lighting) = state.lighting else { return };
    let has_overlay =
        overlay_mask != 0 && (lighting.fog.is_some() || lighting.water.is_some() || state.wireframe != Wireframe::Off);
    let transmitted_background = lit_inputs.and_then(|inputs| inputs.transmitted_background);
    if batch.encoding == ColorEncoding::Radiance && (has_overlay || transmitted_background.is_some()) {
        expand_to_mixed(simd, packet_mask, transmitted_background, batch);
    }
    if has_overlay {
        apply_overlays(simd, lighting, state.wireframe, (varyings, overlay_mask), batch);
    }
}

/// Writes the alpha of `base_color`, and to `channels` the result of `compute_color(packet, base_color)`.
#[inline(never)]
fn write_colors<S: Simd>(
    simd: S,
    ((base_color, packet_mask), channels, batch): ((&Texels, u32), [usize; 3], &mut Batch),
    compute_color: impl Fn(usize, Vec3s<S>) -> Vec3s<S>,
) {
    kernel!(simd, {
        for packet in iter_set_bits(packet_mask) {
            let base_color = &base_color[packet % MAX_PACKETS];
            batch.set_color(packet, channels, compute_color(packet % MAX_PACKETS, load_rgb(simd, base_color)));
            batch.set_channel(packet, ALPHA, base_color[3].load(simd).clamp_deterministic(0.0, 1.0));
        }
    });
}

/// Converts a batch from the radiance encoding to the mixed one. What all channels of a transmissive surface pass of
/// the background is transparency, and the rest is a tint.
#[inline(never)]
fn expand_to_mixed<S: Simd>(simd: S, packet_mask: u32, background: Option<TransmittedBackground>, batch: &mut Batch) {
    static OPAQUE: [[SimdArray<f32>; 3]; MAX_PACKETS] = [[SimdArray([0.0; LANES]); 3]; MAX_PACKETS];
    let (weights, background_color) = background.unwrap_or((&OPAQUE, Vec3::ZERO));
    batch.encoding = ColorEncoding::Mixed;
    kernel!(simd, {
        for packet in iter_set_bits(packet_mask) {
            let weights = Vec3s::load(simd, &weights[packet % MAX_PACKETS]);
            batch.set_color(packet, DISPLAY, (weights - weights.min_element()) * background_color);
            batch.set_channel(packet, RADIANCE_WEIGHT, splat_f32(simd, 1.0));
            batch.set_channel(packet, BACKGROUND_WEIGHT, weights.min_element());
        }
    });
}

/// Draws the wireframe, the fog and the tint of water over the batch.
#[inline(never)]
fn apply_overlays<S: Simd>(
    simd: S,
    lighting: &Lighting,
    wireframe: Wireframe,
    (varyings, packet_mask): (&[Varyings; MAX_PACKETS], u32),
    batch: &mut Batch,
) {
    let (fog, water, (wireframe_color, half_width)) = (lighting.fog, lighting.water.as_ref(), lighting.wireframe_style);
    kernel!(simd, {
        for packet in iter_set_bits(packet_mask) {
            let packet_varyings = &varyings[packet % MAX_PACKETS];
            let point = Vec3s::load(simd, &packet_varyings.position);
            if wireframe != Wireframe::Off {
                let distance = compute_edge_distance(simd, &packet_varyings.uvs[BARYCENTRIC_SET]);
                let weight =
                    (splat_f32(simd, half_width + 0.5) - distance).clamp_deterministic(0.0, 1.0) * wireframe_color.w;
                let alpha = batch.get_channel(simd, packet, ALPHA);
                let (color_weight, alpha) = match wireframe {
                    Wireframe::Only => (splat_f32(simd, 1.0), weight),
                    _ => (weight, (alpha + (-alpha + 1.0) * weight).min_deterministic(1.0)),
                };
                batch.set_channel(packet, ALPHA, alpha);
                blend_overlay(packet, wireframe_color.truncate(), color_weight, batch);
            }
            if let Some((fog_color, start, range_recip)) = fog
                && point.dot(point).simd_gt(start * start.abs()).any_true()
            {
                let fraction = ((point.dot(point).sqrt() - start) * range_recip).clamp_deterministic(0.0, 1.0);
                blend_overlay(packet, fog_color, fraction * fraction * (fraction * -2.0 + 3.0), batch);
            }
            if let Some(water) = water {
                blend_overlay(packet, water.color, water.compute_opacity(point, 1.0), batch);
            }
        }
    });
}

/// Covers the fraction `weight` of each pixel of `packet` with the display color `color`.
#[inline(always)]
fn blend_overlay<S: Simd>(packet: usize, color: Vec3, weight: Floats<S>, batch: &mut Batch) {
    for (channel, value) in DISPLAY.into_iter().zip(color.to_array()) {
        let previous = batch.get_channel(weight.simd, packet, channel);
        batch.set_channel(packet, channel, (previous + (-previous + value) * weight).clamp_deterministic(0.0, 1.0));
    }
    if batch.encoding == ColorEncoding::Mixed {
        for channel in RADIANCE[0]..=BACKGROUND_WEIGHT {
            batch.set_channel(packet, channel, batch.get_channel(weight.simd, packet, channel) * (-weight + 1.0));
        }
    }
}

/// Returns the distance in pixels to the nearest edge of the triangle: the minimum of `|λ| / |∇λ|` over the three
/// barycentric coordinates. `barycentrics` holds the second and third.
#[inline(always)]
fn compute_edge_distance<S: Simd>(simd: S, barycentrics: &DifferentialPair) -> Floats<S> {
    let ([b, c], dx, dy) =
        (load_pair(simd, &barycentrics.value), load_pair(simd, &barycentrics.dx), load_pair(simd, &barycentrics.dy));
    let mut min_distance = splat_f32(simd, f32::MAX);
    for [weight, dx, dy] in [[b, dx[0], dy[0]], [c, dx[1], dy[1]], [-b - c + 1.0, dx[0] + dx[1], dy[0] + dy[1]]] {
        min_distance = (weight.abs() / (dx * dx + dy * dy).sqrt()).min_deterministic(min_distance);
    }
    min_distance
}
