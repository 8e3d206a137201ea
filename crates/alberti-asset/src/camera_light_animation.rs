//! The parameters of cameras and lights that clips can animate, as in glTF's `KHR_animation_pointer`.

use std::f32::consts::{FRAC_PI_2, PI};

use alberti_core::archive::Archive;
use alberti_core::math::{Vec3, Vec4};

use crate::{Lens, Light, LightKind, NodeCamera};

/// The upper bound of an animated intensity or length. Its square is finite.
const MAX_MAGNITUDE: f32 = 1e18;
/// The lower bound of an animated length that must be positive, in meters.
const MIN_LENGTH: f32 = 1e-6;
/// The margin of an animated field of view from 0 and from π, where the projection is singular, in radians.
const FOV_MARGIN: f32 = 1e-4;

/// The light parameter that a channel animates. It has no effect on a type of light that lacks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive)]
pub enum LightProperty {
    /// The color, in linear RGB.
    Color,
    /// The intensity, in lux or candela.
    Intensity,
    /// The range, in meters.
    Range,
    /// The inner angle of a spot light, in radians.
    InnerAngle,
    /// The outer angle of a spot light, in radians.
    OuterAngle,
}

/// The camera parameter that a channel animates. It has no effect on a type of lens that lacks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive)]
pub enum CameraProperty {
    /// The vertical field of view of a perspective lens, in radians.
    Fov,
    /// Half the height of an orthographic view volume, in meters.
    HalfHeight,
    /// The distance to the near clip plane, in meters.
    Near,
    /// The distance to the far clip plane, in meters.
    Far,
}

impl LightProperty {
    /// The property of `light` in the leading components; zero if its type lacks the property.
    pub(crate) fn get_value(self, light: &Light) -> Vec4 {
        Vec4::ZERO.with_x(match (self, light.kind) {
            (Self::Color, _) => return light.color.extend(0.0),
            (Self::Intensity, _) => light.intensity,
            (Self::Range, LightKind::Point { range, .. } | LightKind::Spot { range, .. }) => range,
            (Self::InnerAngle, LightKind::Spot { inner_angle, .. }) => inner_angle,
            (Self::OuterAngle, LightKind::Spot { outer_angle, .. }) => outer_angle,
            _ => 0.0,
        })
    }

    /// Sets the property of `light` to the leading components of `value`, clamped to its range.
    pub(crate) fn set_value(self, light: &mut Light, value: Vec4) {
        let scalar = value.x.clamp(0.0, MAX_MAGNITUDE);
        match (self, &mut light.kind) {
            (Self::Color, _) => light.color = value.truncate().clamp(Vec3::ZERO, Vec3::ONE),
            (Self::Intensity, _) => light.intensity = scalar,
            (Self::Range, LightKind::Point { range, .. } | LightKind::Spot { range, .. }) => {
                *range = scalar.max(MIN_LENGTH);
            }
            (Self::InnerAngle, LightKind::Spot { inner_angle: angle, .. })
            | (Self::OuterAngle, LightKind::Spot { outer_angle: angle, .. }) => *angle = scalar.min(FRAC_PI_2),
            _ => {}
        }
    }
}

impl CameraProperty {
    /// The property of `camera`; zero if its lens lacks the property.
    pub(crate) fn get_value(self, camera: &NodeCamera) -> f32 {
        match (self, camera.lens) {
            (Self::Fov, Lens::Perspective { fov }) => fov,
            (Self::HalfHeight, Lens::Orthographic { height }) => 0.5 * height,
            (Self::Near, _) => camera.near,
            (Self::Far, _) => camera.far,
            _ => 0.0,
        }
    }

    /// Sets the property of `camera` to `value`, clamped to its range.
    pub(crate) fn set_value(self, camera: &mut NodeCamera, value: f32) {
        let clamp_length = |length: f32| length.clamp(MIN_LENGTH, MAX_MAGNITUDE);
        match (self, &mut camera.lens) {
            (Self::Fov, Lens::Perspective { fov }) => *fov = value.clamp(FOV_MARGIN, PI - FOV_MARGIN),
            (Self::HalfHeight, Lens::Orthographic { height }) => *height = 2.0 * clamp_length(value.abs()),
            (Self::Near, _) => camera.near = clamp_length(value),
            (Self::Far, _) => camera.far = clamp_length(value),
            _ => {}
        }
    }
}
