//! Render settings: the shading model, lighting effects and antialiasing.

use std::sync::Arc;

use serde::Deserialize;

use alberti_asset::{Environment, EnvironmentCodec};
use alberti_core::archive::Archive;
use alberti_core::math::{Aabb, Color, Quat};

/// Render settings. The default is the fastest lit image: Lambert shading with every effect disabled.
#[derive(Clone, Debug, Archive)]
pub struct Settings {
    /// The shading model.
    pub shading: Shading,
    /// The color of uncovered pixels. It is never lit or tone-mapped. [`Color::NONE`] leaves them transparent.
    pub background: Color,
    /// Constant ambient light: the fraction of its base color that a surface shows without any other light.
    pub ambient: f32,
    /// Image-based lighting (IBL) from an environment map.
    pub environment_light: Option<EnvironmentLight>,
    /// Whether lights cast shadows.
    pub shadows: bool,
    /// Approximate width of the shadow filter, in pixels. Values below 2 count as 2.
    pub shadow_softness: f32,
    /// Radius of screen-space ambient occlusion (SSAO), in meters. It attenuates ambient and environment light. `None`
    /// disables it.
    pub ambient_occlusion_radius: Option<f32>,
    /// Distance fog.
    pub fog: Option<Fog>,
    /// The first of these volumes that contains the camera tints the view. Their surfaces are ordinary instances.
    pub water_volumes: Arc<[WaterVolume]>,
    /// Multiplies the radiance of lit surfaces and the environment before tone mapping.
    pub exposure: f32,
    /// The tone mapping operator. Unlit surfaces are never tone-mapped.
    pub tonemap: Tonemap,
    /// The strength of bloom: the multiple of the exposed radiance above 1 that is added as a glow. 0 disables it.
    pub bloom: f32,
    /// The transfer function of 8-bit color outputs.
    pub output_encoding: OutputEncoding,
    /// The antialiasing mode.
    pub antialias: Antialias,
    /// The most taps per pixel of anisotropic texture filtering, clamped to [1, 16]. 1 is trilinear filtering.
    pub max_anisotropy: u32,
    /// The error up to which meshes are simplified, in pixels, clamped to [0, 16]. 0 disables simplification. The first
    /// frame that enables it builds the levels of detail (LODs) of its meshes, which keep them. Wireframes, flat
    /// shading, and meshes with joints or morph targets are never simplified.
    pub lod_error: f32,
    /// Whether triangle edges are drawn.
    pub wireframe: Wireframe,
    /// The color of wireframe edges.
    pub wireframe_color: Color,
}

impl Settings {
    /// The upper limit of [`Settings::max_anisotropy`].
    pub const MAX_ANISOTROPY: u32 = 16;
    /// The upper limit of [`Settings::lod_error`].
    pub const MAX_LOD_ERROR: f32 = 16.0;
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            shading: Shading::Lambert,
            background: Color::rgb(0x2b, 0x2f, 0x36),
            ambient: 0.3,
            environment_light: None,
            shadows: false,
            shadow_softness: 3.0,
            ambient_occlusion_radius: None,
            fog: None,
            water_volumes: Arc::default(),
            exposure: 1.0,
            tonemap: Tonemap::None,
            bloom: 0.0,
            output_encoding: OutputEncoding::Srgb,
            antialias: Antialias::Off,
            max_anisotropy: 1,
            lod_error: 0.0,
            wireframe: Wireframe::Off,
            wireframe_color: Color::rgb(0xff, 0x9f, 0x1c),
        }
    }
}

/// An environment light: an environment map with an intensity and an orientation.
#[derive(Clone, Debug, Archive)]
pub struct EnvironmentLight {
    /// The radiance from each direction.
    #[archive(with = EnvironmentCodec)]
    pub environment: Arc<Environment>,
    /// Multiplies the radiance.
    pub intensity: f32,
    /// Rotates environment-space directions into world space.
    pub rotation: Quat,
    /// Whether the environment is drawn instead of the background color.
    pub visible: bool,
}

impl EnvironmentLight {
    /// Creates an unrotated light of intensity 1 that is not drawn as the background.
    pub fn new(environment: Arc<Environment>) -> Self {
        Self { environment, intensity: 1.0, rotation: Quat::IDENTITY, visible: false }
    }
}

/// Fog whose opacity rises by a smoothstep between two distances from the camera.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Fog {
    /// The color that distant surfaces fade to, usually the background color.
    pub color: Color,
    /// Distance at which the fog begins, in meters.
    pub start: f32,
    /// Distance at which the fog is opaque, in meters.
    pub end: f32,
}

/// A box of water. Seen from inside it, colors fade to the water's with the length of the view ray in the box.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct WaterVolume {
    /// The box, in world space.
    pub bounds: Aabb,
    /// The color, which is never lit or tone-mapped. Its alpha is the opacity of [`WaterVolume::REFERENCE_DISTANCE`]
    /// meters of water. Colors fade to it premultiplied by that alpha, since clearer water scatters less light.
    pub color: Color,
}

impl WaterVolume {
    /// The distance, in meters, over which the water has the opacity of its color.
    pub const REFERENCE_DISTANCE: f32 = 6.0;
}

alberti_core::keyword_enum! {
    /// The shading model.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
    #[serde(rename_all = "lowercase")]
    pub enum Shading {
        /// Base color only, without lighting
        Unlit = "unlit",
        /// Lambert diffuse with face normals
        Flat = "flat",
        /// Lambert diffuse with interpolated vertex normals
        Lambert = "lambert",
        /// The glTF metallic-roughness model, with emission and all texture maps
        Pbr = "pbr",
    }
}

alberti_core::keyword_enum! {
    /// The transfer function of 8-bit color.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
    #[serde(rename_all = "lowercase")]
    pub enum OutputEncoding {
        /// The sRGB curve, for display
        Srgb = "srgb",
        /// None: 255 times the color, as in renderers that light in gamma space
        Linear = "linear",
    }
}

alberti_core::keyword_enum! {
    /// The tone mapping operator, which maps radiance to the display range.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
    #[serde(rename_all = "lowercase")]
    pub enum Tonemap {
        /// Clamp each channel to [0, 1]
        None = "none",
        /// Khronos PBR Neutral: compresses highlights and preserves base colors
        Neutral = "neutral",
        /// The ACES filmic curve: more contrast, and highlights that fade to white
        Aces = "aces",
    }
}

alberti_core::keyword_enum! {
    /// The antialiasing mode.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
    #[serde(rename_all = "lowercase")]
    pub enum Antialias {
        /// One sample at the center of each pixel
        Off = "off",
        /// Multisampling (MSAA) with four samples per pixel
        #[serde(rename = "4x")]
        Msaa4x = "4x",
    }
}

alberti_core::keyword_enum! {
    /// Whether triangle edges are drawn.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
    #[serde(rename_all = "lowercase")]
    pub enum Wireframe {
        /// No wireframe
        Off = "off",
        /// Edges over the shaded surface
        Over = "over",
        /// Edges only, including hidden ones
        Only = "only",
    }
}
