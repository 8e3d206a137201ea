//! Material evaluation: base color, normal mapping, occlusion, roughness and metalness from varyings and sampled
//! textures.

use crate::varyings::{MAX_PACKETS, Varyings};
use alberti_asset::Material;
use alberti_core::math::{Vec3, Vec4};
use alberti_core::simd::*;

/// RGBA values for each packet of a batch.
pub type Texels = [[SimdArray<f32>; 4]; MAX_PACKETS];

/// Minimum z of a tangent-space normal, which keeps the mapped normal above the surface.
const MIN_MAPPED_NORMAL_Z: f32 = 1e-3;
/// Lower bound of the squared tangent length, so that a zero tangent gives the unmapped normal.
const MIN_TANGENT_LENGTH_SQUARED: f32 = 1e-30;

/// The inputs and intermediate terms of the specular BRDF for 16 pixels.
#[derive(Clone, Copy, Default)]
pub struct SpecularInputs {
    pub roughness: SimdArray<f32>,
    pub metallic: SimdArray<f32>,
    /// Unit direction to the camera.
    pub view: [SimdArray<f32>; 3],
    /// Numerator and denominator of π·D·V for the current light.
    pub lobe_fraction: [SimdArray<f32>; 2],
    /// `|l + v|²` for the current light: the squared length of the unnormalized half vector.
    pub half_length_squared: SimdArray<f32>,
    /// The fraction of environment light that the specular lobe reflects, and that is left for the diffuse lobe.
    pub albedo: [SimdArray<f32>; 3],
    pub diffuse_weight: SimdArray<f32>,
}

/// The per-pixel inputs of lighting for a batch, after its textures are sampled.
#[derive(Clone, Copy)]
pub struct ShadingInputs<'a> {
    pub varyings: &'a [Varyings; MAX_PACKETS],
    pub base_color: &'a Texels,
    /// Whether `Varyings::mapped_normal` is valid and replaces the interpolated normal.
    pub has_normal_map: bool,
    /// Bit mask of the packets to light.
    pub packet_mask: u32,
}

impl ShadingInputs<'_> {
    #[inline(always)]
    pub fn normal<S: Simd>(&self, simd: S, packet: usize) -> Vec3s<S> {
        let packet_varyings = &self.varyings[packet % MAX_PACKETS];
        Vec3s::load(simd, if self.has_normal_map { &packet_varyings.mapped_normal } else { &packet_varyings.normal })
    }

    #[inline(always)]
    pub fn color<S: Simd>(&self, simd: S, packet: usize) -> Vec3s<S> {
        load_rgb(simd, &self.base_color[packet % MAX_PACKETS])
    }
}

#[inline(always)]
pub fn load_rgb<S: Simd>(simd: S, [red, green, blue, _]: &[SimdArray<f32>; 4]) -> Vec3s<S> {
    Vec3s::new(red.load(simd), green.load(simd), blue.load(simd))
}

/// Sets `base_color` to `constant_color` if there is one, and multiplies it by the vertex color if `has_vertex_color`.
#[inline(never)]
pub fn compute_base_color<S: Simd>(
    simd: S,
    constant_color: Option<Vec4>,
    has_vertex_color: bool,
    (varyings, packet_mask): (&[Varyings; MAX_PACKETS], u32),
    base_color: &mut Texels,
) {
    kernel!(simd, {
        for packet in iter_set_bits(packet_mask) {
            let (packet_varyings, base_color) =
                (&varyings[packet % MAX_PACKETS], &mut base_color[packet % MAX_PACKETS]);
            for (channel, (base_color, vertex_color)) in
                base_color.iter_mut().zip(&packet_varyings.vertex_color).enumerate()
            {
                let color = match constant_color {
                    Some(factor) => splat_f32(simd, factor[channel]),
                    None => base_color.load(simd),
                };
                base_color.store(if has_vertex_color { color * vertex_color.load(simd) } else { color });
            }
        }
    });
}

/// Returns a mask of the packets in `packet_mask` in which any pixel has an alpha above zero.
#[inline(never)]
pub fn find_nontransparent_packets<S: Simd>(simd: S, base_color: &Texels, packet_mask: u32) -> u32 {
    kernel!(simd, {
        let mut nontransparent_mask = 0;
        for packet in iter_set_bits(packet_mask) {
            let [.., alpha] = &base_color[packet % MAX_PACKETS];
            nontransparent_mask |= u32::from(alpha.load(simd).simd_gt(0.0).any_true()) << packet;
        }
        nontransparent_mask
    })
}

/// Computes the mapped normals of the packets in `packet_mask` from the tangent-space normals in `map`. `scale`
/// multiplies their x and y.
#[inline(never)]
pub fn apply_normal_map<S: Simd>(
    simd: S,
    scale: f32,
    map: &Texels,
    packet_mask: u32,
    varyings: &mut [Varyings; MAX_PACKETS],
) {
    kernel!(simd, {
        for packet in iter_set_bits(packet_mask) {
            let (packet_varyings, texels) = (&mut varyings[packet % MAX_PACKETS], &map[packet % MAX_PACKETS]);
            let (normal, tangent) =
                (Vec3s::load(simd, &packet_varyings.normal), load_rgb(simd, &packet_varyings.tangent));
            let (tangent, tangent_normal) =
                (tangent - normal * normal.dot(tangent), load_rgb(simd, texels) * 2.0 - 1.0);
            let bitangent_weight =
                (tangent_normal.y * scale) * splat_f32(simd, 1.0).copysign(packet_varyings.tangent[3].load(simd));
            let normal_weight = tangent_normal.z.max_deterministic(MIN_MAPPED_NORMAL_Z)
                * tangent.dot(tangent).max_deterministic(MIN_TANGENT_LENGTH_SQUARED).sqrt();
            (tangent * (tangent_normal.x * scale) + normal.cross(tangent) * bitangent_weight + normal * normal_weight)
                .store(&mut packet_varyings.mapped_normal);
        }
        for packet in iter_set_bits(packet_mask) {
            let packet_varyings = &mut varyings[packet % MAX_PACKETS];
            Vec3s::load(simd, &packet_varyings.mapped_normal).normalized().store(&mut packet_varyings.mapped_normal);
        }
    });
}

/// Sets `ambient_occlusion` to `1 + strength * (red - 1)` from the occlusion `map`, or to 1 without one.
#[inline(never)]
pub fn apply_occlusion_map<S: Simd>(
    simd: S,
    strength: f32,
    map: Option<&Texels>,
    ambient_occlusion: &mut [SimdArray<f32>],
) {
    kernel!(simd, {
        for (packet, ambient_occlusion) in ambient_occlusion.iter_mut().enumerate() {
            ambient_occlusion.store(match map {
                Some(map) => map[packet % MAX_PACKETS][0].load(simd) * strength + (1.0 - strength),
                None => splat_f32(simd, 1.0),
            });
        }
    });
}

/// Computes the roughness, metalness and view direction of the packets in `packet_mask`.
#[inline(never)]
pub fn compute_specular_inputs<S: Simd>(
    simd: S,
    material: &Material,
    is_perspective: bool,
    map: Option<&Texels>,
    packet_mask: u32,
    varyings: &[Varyings; MAX_PACKETS],
    specular: &mut [SpecularInputs; MAX_PACKETS],
) {
    let (roughness, metallic) = (material.roughness.clamp(0.0, 1.0), material.metallic);
    kernel!(simd, {
        for packet in iter_set_bits(packet_mask) {
            let (specular, mut roughness, mut metallic) =
                (&mut specular[packet % MAX_PACKETS], splat_f32(simd, roughness), splat_f32(simd, metallic));
            if let Some(map) = map {
                let [_, green, blue, _] = &map[packet % MAX_PACKETS];
                (roughness, metallic) = (roughness * green.load(simd), metallic * blue.load(simd));
            }
            specular.roughness.store(roughness);
            specular.metallic.store(metallic);
            let mut view = Vec3s::splat(simd, Vec3::Z);
            if is_perspective {
                let point = Vec3s::load(simd, &varyings[packet % MAX_PACKETS].position);
                view = point * -point.length_recip();
            }
            view.store(&mut specular.view);
        }
    });
}

impl SpecularInputs {
    /// Returns the diffuse color and the reflectance at normal incidence, F0, for `base_color`.
    #[inline(always)]
    pub fn split_base_color<S: Simd>(&self, base_color: Vec3s<S>) -> (Vec3s<S>, Vec3s<S>) {
        let metallic = self.metallic.load(base_color.x.simd);
        let metal_color = base_color * metallic;
        (base_color - metal_color, metal_color + (metallic * -Material::DIELECTRIC_F0 + Material::DIELECTRIC_F0))
    }
}
