//! Converts `KHR_materials_pbrSpecularGlossiness` to metallic-roughness, by the method of the Khronos "convert between
//! workflows" example for that extension.
//!
//! It solves for the metalness `m` and the base color `c` with the same diffuse albedo and the same reflectance at
//! normal incidence, where `F0` is the reflectance of a dielectric:
//!
//! ```text
//! diffuse (1 - max(specular)) = c (1 - m) (1 - F0)
//! specular = F0 (1 - m) + c m
//! ```

use std::sync::LazyLock;

use rayon::prelude::*;

use super::document::SpecularGlossiness;
use alberti_asset::Material;
use alberti_core::math::{Vec3, Vec4, linear_from_srgb};
use alberti_image::decode::DecodedImage;

/// The reflectance of a dielectric at normal incidence.
const DIELECTRIC_F0: f32 = Material::DIELECTRIC_F0;
/// The factor by which a specular color may exceed [`DIELECTRIC_F0`] through rounding and still be a dielectric.
const DIELECTRIC_TOLERANCE: f32 = 1.001;
/// The lower bound of `m` and `1 - m` as divisors, which prevents division by zero.
const MIN_DIVISOR: f32 = 1e-6;

/// Specular-glossiness parameters, as linear values in [0, 1].
#[derive(Clone, Copy)]
pub struct SpecGlossParams {
    /// The diffuse color, with alpha in `w`.
    diffuse: Vec4,
    /// The specular color, with glossiness in `w`.
    specular: Vec4,
}

/// The equivalent metallic-roughness parameters.
pub struct MetalRoughParams {
    pub base_color: Vec4,
    pub metallic: f32,
    pub roughness: f32,
}

impl SpecGlossParams {
    pub fn new(desc: &SpecularGlossiness) -> Self {
        let specular = desc.specular_factor.map_or(Vec3::ONE, Vec3::from);
        Self {
            diffuse: desc.diffuse_factor.map_or(Vec4::ONE, Vec4::from).clamp(Vec4::ZERO, Vec4::ONE),
            specular: specular.extend(desc.glossiness_factor.unwrap_or(1.0)).clamp(Vec4::ZERO, Vec4::ONE),
        }
    }

    /// Whether the material is a dielectric for any diffuse color, so that its diffuse texture needs no conversion.
    pub fn is_dielectric(self) -> bool {
        compute_brightness(self.specular.truncate()) <= DIELECTRIC_F0 * DIELECTRIC_TOLERANCE
    }

    /// Returns the bits of the parameters, as an ordered map key.
    pub fn to_bits(self) -> [u32; 8] {
        bytemuck::cast([self.diffuse, self.specular])
    }

    pub fn convert(self) -> MetalRoughParams {
        let (diffuse, specular) = (self.diffuse.truncate(), self.specular.truncate());
        // The diffuse albedo, expressed as the base color of a dielectric: c (1 - m).
        let dielectric_color = diffuse * ((1.0 - specular.max_element()) / (1.0 - DIELECTRIC_F0));
        // Eliminating the base color gives F0 m² + b m + c = 0, in terms of perceived brightness.
        let b = compute_brightness(dielectric_color) + compute_brightness(specular) - 2.0 * DIELECTRIC_F0;
        let c = DIELECTRIC_F0 - compute_brightness(specular);
        let metallic = match c < 0.0 {
            true => (((b * b - 4.0 * DIELECTRIC_F0 * c).sqrt() - b) / (2.0 * DIELECTRIC_F0)).clamp(0.0, 1.0),
            false => 0.0,
        };
        let from_diffuse = dielectric_color / (1.0 - metallic).max(MIN_DIVISOR);
        let from_specular = (specular - DIELECTRIC_F0 * (1.0 - metallic)) / metallic.max(MIN_DIVISOR);
        let base_color = from_diffuse.lerp(from_specular, metallic * metallic).clamp(Vec3::ZERO, Vec3::ONE);
        MetalRoughParams { base_color: base_color.extend(self.diffuse.w), metallic, roughness: 1.0 - self.specular.w }
    }

    /// Converts each texel of a diffuse and a specular-glossiness image, multiplied by these parameters, and returns a
    /// base color image and a metallic-roughness image of `size` pixels.
    pub fn bake(
        self,
        size: [u32; 2],
        diffuse: Option<&DecodedImage>,
        specular: Option<&DecodedImage>,
    ) -> [DecodedImage; 2] {
        let [width, height] = size.map(|side| side as usize);
        let sample = |image: Option<&DecodedImage>, x: usize, y: usize| {
            image.map_or(Vec4::ONE, |image| {
                let [image_width, image_height] = image.size.map(|side| side as usize);
                let [red, green, blue, alpha] = image.pixel(x * image_width / width, y * image_height / height);
                Vec3::from([red, green, blue].map(|code| LINEAR_TABLE[usize::from(code)]))
                    .extend(f32::from(alpha) / 255.0)
            })
        };
        let (mut colors, mut metal_rough_texels) = (vec![[0; 4]; width * height], vec![[0; 3]; width * height]);
        let rows = colors.par_chunks_mut(width).zip(metal_rough_texels.par_chunks_mut(width));
        rows.enumerate().for_each(|(y, (colors, metal_rough_texels))| {
            for (x, (color, metal_rough_texel)) in colors.iter_mut().zip(metal_rough_texels).enumerate() {
                let (diffuse, specular) =
                    (self.diffuse * sample(diffuse, x, y), self.specular * sample(specular, x, y));
                let MetalRoughParams { base_color, metallic, roughness } = Self { diffuse, specular }.convert();
                *color = [
                    encode_srgb(base_color.x),
                    encode_srgb(base_color.y),
                    encode_srgb(base_color.z),
                    quantize_unorm8(base_color.w),
                ];
                *metal_rough_texel = [u8::MAX, quantize_unorm8(roughness), quantize_unorm8(metallic)];
            }
        });
        [(4, colors.into_flattened()), (3, metal_rough_texels.into_flattened())]
            .map(|(channel_count, pixels)| DecodedImage { size, channel_count, pixels })
    }
}

/// The linear value of each 8-bit sRGB code.
static LINEAR_TABLE: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|code| linear_from_srgb(code as f32 / 255.0)));

/// The linear values at the boundaries between consecutive 8-bit sRGB codes.
static SRGB_THRESHOLDS: LazyLock<[f32; 255]> =
    LazyLock::new(|| std::array::from_fn(|code| linear_from_srgb((code as f32 + 0.5) / 255.0)));

fn encode_srgb(linear: f32) -> u8 {
    SRGB_THRESHOLDS.partition_point(|&threshold| threshold < linear) as u8
}

fn quantize_unorm8(value: f32) -> u8 {
    (value * 255.0 + 0.5) as u8
}

/// Returns the perceived brightness: the root mean square of the channels with Rec. 601 luma weights.
fn compute_brightness(color: Vec3) -> f32 {
    (color * color).dot(Vec3::new(0.299, 0.587, 0.114)).sqrt()
}
