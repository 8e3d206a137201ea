//! Punctual light sources, as in glTF's `KHR_lights_punctual`.

use alberti_core::archive::Archive;
use alberti_core::math::Vec3;

/// A directional, point or spot light.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Light {
    /// The type of the light, with its position and direction.
    pub kind: LightKind,
    /// The color, in linear RGB.
    pub color: Vec3,
    /// The irradiance on a surface that faces the light. For point and spot lights, it is measured at one meter.
    pub intensity: f32,
    /// The coefficients `(c, l, q)` of a point or spot light, whose intensity is divided by `c + l d + q d²` at `d` meters.
    pub attenuation: Vec3,
    /// Whether the light casts shadows when they are enabled.
    pub casts_shadows: bool,
}

impl Light {
    /// The physical [`Light::attenuation`].
    pub const INVERSE_SQUARE: Vec3 = Vec3::Z;
}

/// The type of a light. Point and spot lights have inverse-square attenuation, as in glTF.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub enum LightKind {
    /// Parallel rays, as from the sun.
    Directional {
        /// The direction in which the light travels. It need not be normalized.
        direction: Vec3,
    },
    /// Rays in every direction.
    Point {
        /// The position of the light.
        position: Vec3,
        /// The distance in meters at which the attenuation reaches zero. It may be infinite.
        range: f32,
    },
    /// Rays in a cone.
    Spot {
        /// The position of the light.
        position: Vec3,
        /// The axis of the cone. It need not be normalized.
        direction: Vec3,
        /// The distance in meters at which the attenuation reaches zero. It may be infinite.
        range: f32,
        /// The angle from the axis within which the intensity is full, in radians.
        inner_angle: f32,
        /// The angle from the axis beyond which the intensity is zero, in radians.
        outer_angle: f32,
    },
}

/// A light attached to a node of a model.
#[derive(Clone, Debug, Archive)]
pub struct NodeLight {
    /// The index of the node that the light is attached to.
    pub node: usize,
    /// The light in node space, where glTF lights are at the origin and point along -Z. The intensity is in lux for a
    /// directional light, and otherwise in candela.
    pub light: Light,
}
