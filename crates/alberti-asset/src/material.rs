//! PBR materials and their texture bindings.

use std::sync::Arc;

use alberti_core::archive::Archive;
use alberti_core::math::{Affine2, Vec3, Vec4};

use crate::{MaterialExtensions, Texture};

/// The parameters of glTF's metallic-roughness BRDF.
#[derive(Clone, Debug, Archive)]
pub struct Material {
    /// The name in the source file, or empty.
    pub name: String,
    /// The base color factor, in linear RGBA. It multiplies `base_color_map` and the vertex colors.
    pub base_color: Vec4,
    /// An sRGB texture of base color and alpha.
    pub base_color_map: Option<TextureBinding>,
    /// The metalness, from 0 for a dielectric to 1 for a metal.
    pub metallic: f32,
    /// The perceptual roughness, from 0 for a mirror to 1 for a fully rough surface.
    pub roughness: f32,
    /// A linear texture whose green channel multiplies `roughness`, and whose blue channel multiplies `metallic`.
    pub metallic_roughness_map: Option<TextureBinding>,
    /// A linear texture of tangent-space normals, with green toward the top of the image.
    pub normal_map: Option<TextureBinding>,
    /// The factor on the X and Y components of the normals in `normal_map`.
    pub normal_scale: f32,
    /// A linear texture whose red channel attenuates indirect light.
    pub occlusion_map: Option<TextureBinding>,
    /// The weight of `occlusion_map`, in [0, 1].
    pub occlusion_strength: f32,
    /// The emitted radiance, in linear RGB.
    pub emissive: Vec3,
    /// An sRGB texture that multiplies `emissive`.
    pub emissive_map: Option<TextureBinding>,
    /// How the alpha of the base color is interpreted.
    pub alpha_mode: AlphaMode,
    /// Whether back faces are drawn, and lit like front faces. Front faces wind counterclockwise.
    pub two_sided: bool,
    /// Whether the base color is output without lighting.
    pub unlit: bool,
    /// Whether the surface casts shadows and occludes ambient light, unless it is translucent.
    pub casts_shadows: bool,
    /// Transmission, clearcoat, sheen and the other lobes beyond metallic-roughness.
    pub extensions: Option<Box<MaterialExtensions>>,
}

/// An opaque, single-sided, white dielectric with a roughness of 0.6.
impl Default for Material {
    fn default() -> Self {
        Self {
            name: String::new(),
            base_color: Vec4::ONE,
            base_color_map: None,
            metallic: 0.0,
            roughness: 0.6,
            metallic_roughness_map: None,
            normal_map: None,
            normal_scale: 1.0,
            occlusion_map: None,
            occlusion_strength: 1.0,
            emissive: Vec3::ZERO,
            emissive_map: None,
            alpha_mode: AlphaMode::Opaque,
            two_sided: false,
            unlit: false,
            casts_shadows: true,
            extensions: None,
        }
    }
}

impl Material {
    /// The reflectance of a dielectric at normal incidence (F0), for a refractive index of 1.5.
    #[doc(hidden)]
    pub const DIELECTRIC_F0: f32 = 0.04;

    /// The texture bindings that are present.
    pub fn texture_bindings(&self) -> impl Iterator<Item = &TextureBinding> {
        [&self.base_color_map, &self.metallic_roughness_map, &self.normal_map, &self.occlusion_map, &self.emissive_map]
            .into_iter()
            .chain(self.extensions.iter().flat_map(|extensions| &extensions.maps))
            .flatten()
    }

    /// Whether what is behind the surface shows through it by specular transmission.
    #[inline]
    pub fn is_transmissive(&self) -> bool {
        self.extensions.as_ref().is_some_and(|extensions| extensions.transmission > 0.0 && !self.unlit)
    }
}

/// How a material's alpha is interpreted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive)]
pub enum AlphaMode {
    /// Alpha is ignored.
    #[default]
    Opaque,
    /// Alpha testing: fragments whose alpha is below `cutoff` are discarded.
    Mask {
        /// The minimum alpha that is drawn.
        cutoff: f32,
    },
    /// Alpha blending: the surface is composited over what is behind it.
    Blend,
}

/// A texture with its sampler state and UV mapping.
#[derive(Clone, Debug, Archive)]
pub struct TextureBinding {
    /// The texture. Coordinate (0, 0) is its top left corner, and (1, 1) its bottom right.
    pub texture: Arc<Texture>,
    /// The wrap modes for U and V.
    pub wrap: [WrapMode; 2],
    /// The magnification filter, used where texels are larger than pixels.
    pub mag_filter: FilterMode,
    /// The minification filter, used where texels are smaller than pixels.
    pub min_filter: FilterMode,
    /// The filter between mip levels. `None` samples only level 0.
    pub mipmap_filter: Option<FilterMode>,
    /// The index of the mesh's UV set: 0 or 1.
    pub uv_set: usize,
    /// The transform applied to the mesh's UVs before sampling.
    pub texture_from_uv: Affine2,
}

impl TextureBinding {
    /// Binds `texture` to UV set 0, with repeat wrapping and trilinear filtering.
    pub fn new(texture: Arc<Texture>) -> Self {
        Self {
            texture,
            wrap: [WrapMode::Repeat; 2],
            mag_filter: FilterMode::Linear,
            min_filter: FilterMode::Linear,
            mipmap_filter: Some(FilterMode::Linear),
            uv_set: 0,
            texture_from_uv: Affine2::IDENTITY,
        }
    }
}

/// How texture coordinates outside [0, 1] are addressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive)]
pub enum WrapMode {
    /// The texture repeats.
    Repeat,
    /// The texture repeats, and every second copy is mirrored.
    Mirror,
    /// Coordinates are clamped to the edge texels.
    Clamp,
}

/// The filter between adjacent texels or mip levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive)]
pub enum FilterMode {
    /// Nearest-neighbor sampling.
    Nearest,
    /// Linear interpolation, in linear color space.
    Linear,
}
