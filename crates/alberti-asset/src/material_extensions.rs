//! The parameters of glTF's `KHR_materials_*` extensions: glass, coatings, cloth, thin films and brushed metal.

use std::ops::{Index, IndexMut};

use alberti_core::archive::Archive;
use alberti_core::math::Vec3;

use crate::{ColorSpace, TextureBinding};

/// The lobes that extend a [`Material`](crate::Material) under PBR shading. The default changes nothing.
///
/// Each parameter has the meaning and the default that its glTF extension specifies. Colors are linear RGB.
#[derive(Clone, Debug, Archive)]
pub struct MaterialExtensions {
    /// The index of refraction: at least 1, or 0 for a surface that reflects fully at every angle.
    pub ior: f32,
    /// The strength of a dielectric's specular reflection, in [0, 1].
    pub specular: f32,
    /// The factor on a dielectric's reflectance at normal incidence.
    pub specular_color: Vec3,
    /// The fraction of the light that enters the surface and passes through it specularly, as in glass, in [0, 1].
    pub transmission: f32,
    /// The thickness of the volume under the surface, in object space. At 0 it is a thin wall, which does not refract.
    pub thickness: f32,
    /// The distance in meters after which white light in the volume has `attenuation_color`. It may be infinite.
    pub attenuation_distance: f32,
    /// The color of white light after `attenuation_distance`.
    pub attenuation_color: Vec3,
    /// The chromatic dispersion of refraction: 20 divided by the Abbe number.
    pub dispersion: f32,
    /// The fraction of diffuse light that leaves on the opposite side, as in paper or a leaf, in [0, 1].
    pub diffuse_transmission: f32,
    /// The color of diffusely transmitted light.
    pub diffuse_transmission_color: Vec3,
    /// The strength of a clear layer over the whole material, as in car paint, in [0, 1].
    pub clearcoat: f32,
    /// The perceptual roughness of the clearcoat, in [0, 1].
    pub clearcoat_roughness: f32,
    /// The factor on the X and Y components of the normals in [`ExtensionMap::ClearcoatNormal`].
    pub clearcoat_normal_scale: f32,
    /// The color that fibers scatter at grazing angles, as in velvet. Black disables the sheen.
    pub sheen_color: Vec3,
    /// The perceptual roughness of the sheen, in [0, 1].
    pub sheen_roughness: f32,
    /// The strength of thin-film interference, as in a soap bubble, in [0, 1].
    pub iridescence: f32,
    /// The film's index of refraction, at least 1.
    pub iridescence_ior: f32,
    /// The film's thickness in nanometers where [`ExtensionMap::IridescenceThickness`] is 0, and where it is 1 or absent.
    pub iridescence_thickness: [f32; 2],
    /// How far highlights stretch along the tangent, as on brushed metal, in [0, 1].
    pub anisotropy: f32,
    /// The angle from the tangent toward the bitangent along which highlights stretch, in radians.
    pub anisotropy_rotation: f32,
    /// The textures. Index the struct itself with an [`ExtensionMap`] to access one.
    pub maps: [Option<TextureBinding>; ExtensionMap::ALL.len()],
}

impl MaterialExtensions {
    /// The limit on the magnitude of a parameter that has no specified maximum, which keeps products of parameters finite.
    pub const MAX_MAGNITUDE: f32 = 1e6;
    /// The index of refraction at which the reflectance is within one 8-bit step of 1.
    pub const MAX_IOR: f32 = 1000.0;
    /// The dispersion at which the index of refraction of red light falls to 1.
    pub const MAX_DISPERSION: f32 = 40.0;
}

impl Default for MaterialExtensions {
    fn default() -> Self {
        Self {
            ior: 1.5,
            specular: 1.0,
            specular_color: Vec3::ONE,
            transmission: 0.0,
            thickness: 0.0,
            attenuation_distance: f32::INFINITY,
            attenuation_color: Vec3::ONE,
            dispersion: 0.0,
            diffuse_transmission: 0.0,
            diffuse_transmission_color: Vec3::ONE,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            clearcoat_normal_scale: 1.0,
            sheen_color: Vec3::ZERO,
            sheen_roughness: 0.0,
            iridescence: 0.0,
            iridescence_ior: 1.3,
            iridescence_thickness: [100.0, 400.0],
            anisotropy: 0.0,
            anisotropy_rotation: 0.0,
            maps: Default::default(),
        }
    }
}

impl Index<ExtensionMap> for MaterialExtensions {
    type Output = Option<TextureBinding>;

    fn index(&self, map: ExtensionMap) -> &Self::Output {
        &self.maps[map as usize]
    }
}

impl IndexMut<ExtensionMap> for MaterialExtensions {
    fn index_mut(&mut self, map: ExtensionMap) -> &mut Self::Output {
        &mut self.maps[map as usize]
    }
}

/// A texture of [`MaterialExtensions`]. Unless noted, it multiplies the parameter of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive)]
pub enum ExtensionMap {
    /// In the alpha channel.
    Specular,
    /// In sRGB.
    SpecularColor,
    /// In the red channel.
    Transmission,
    /// In the green channel.
    Thickness,
    /// In the alpha channel.
    DiffuseTransmission,
    /// In sRGB.
    DiffuseTransmissionColor,
    /// In the red channel.
    Clearcoat,
    /// In the green channel.
    ClearcoatRoughness,
    /// The tangent-space normals of the clearcoat.
    ClearcoatNormal,
    /// In sRGB.
    SheenColor,
    /// In the alpha channel.
    SheenRoughness,
    /// In the red channel.
    Iridescence,
    /// The green channel interpolates between the two thicknesses.
    IridescenceThickness,
    /// Red and green hold a tangent-space direction, and blue multiplies the strength.
    Anisotropy,
}

impl ExtensionMap {
    /// Every map, in the order of [`MaterialExtensions::maps`].
    pub const ALL: [Self; 14] = [
        Self::Specular,
        Self::SpecularColor,
        Self::Transmission,
        Self::Thickness,
        Self::DiffuseTransmission,
        Self::DiffuseTransmissionColor,
        Self::Clearcoat,
        Self::ClearcoatRoughness,
        Self::ClearcoatNormal,
        Self::SheenColor,
        Self::SheenRoughness,
        Self::Iridescence,
        Self::IridescenceThickness,
        Self::Anisotropy,
    ];

    /// The color space of the map's images.
    pub fn color_space(self) -> ColorSpace {
        match self {
            Self::SpecularColor | Self::DiffuseTransmissionColor | Self::SheenColor => ColorSpace::Srgb,
            _ => ColorSpace::Linear,
        }
    }

    /// Whether the map is read from the alpha channel.
    pub fn uses_alpha(self) -> bool {
        matches!(self, Self::Specular | Self::DiffuseTransmission | Self::SheenRoughness)
    }
}
