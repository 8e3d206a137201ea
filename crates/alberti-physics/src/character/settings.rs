//! The dimensions and limits of a character, and its input for one step.

use std::f32::consts::FRAC_PI_2;

use crate::Invalid;
use alberti_core::archive::Archive;
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::{Quat, Vec3};

/// The dimensions and limits of a [`Character`](super::Character). The default is a person whose body's origin is at
/// its center.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct CharacterSettings {
    /// The unit vector along its axis. It falls with the component of gravity along it.
    pub up: Vec3,
    /// The radius of its cylinder, in meters; 0.3 by default.
    pub radius: f32,
    /// The height of its cylinder, in meters; 1.8 by default.
    pub height: f32,
    /// The height of the cylinder's center above the origin of its body, in meters.
    pub center_height: f32,
    /// The maximum height that it steps up, or steps down without falling, in meters; 0.4 by default.
    pub step_height: f32,
    /// The steepest walkable slope, in radians; 45° by default.
    pub max_slope: f32,
    /// In kilograms; 80 by default.
    pub mass: f32,
    /// The maximum force with which it pushes a dynamic body, in newtons; 2000 by default.
    pub max_push_force: f32,
}

impl Default for CharacterSettings {
    fn default() -> Self {
        Self {
            up: Vec3::Y,
            radius: 0.3,
            height: 1.8,
            center_height: 0.0,
            step_height: 0.4,
            max_slope: 45_f32.to_radians(),
            mass: 80.0,
            max_push_force: 2000.0,
        }
    }
}

impl CharacterSettings {
    /// The range of `radius` and `height` in meters, and of `mass` in kilograms.
    pub const SIZE_RANGE: std::ops::RangeInclusive<f32> = 1e-4..=MAX_MAGNITUDE;

    pub(super) fn check(&self) -> Result<(), Invalid> {
        Invalid::check(self.up.is_normalized(), "up", format_args!("must be a unit vector, got {}", self.up))?;
        Invalid::check_range(self.radius, Self::SIZE_RANGE, "radius")?;
        Invalid::check_range(self.height, Self::SIZE_RANGE, "height")?;
        Invalid::check_range(self.center_height, -MAX_MAGNITUDE..=MAX_MAGNITUDE, "center_height")?;
        Invalid::check_range(self.step_height, 0.0..=MAX_MAGNITUDE, "step_height")?;
        Invalid::check_range(self.max_slope, 0.0..=FRAC_PI_2, "max_slope")?;
        Invalid::check_range(self.mass, Self::SIZE_RANGE, "mass")?;
        Invalid::check_range(self.max_push_force, 0.0..=MAX_MAGNITUDE, "max_push_force")
    }

    /// Returns `vector` without its component along `up`.
    pub(super) fn project_horizontally(&self, vector: Vec3) -> Vec3 {
        vector.reject_from_normalized(self.up)
    }
}

/// The motion requested of a [`Character`](super::Character) for one step. The default stands still.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CharacterInput {
    /// The velocity relative to the ground, in meters per second. Its component along the up axis is ignored.
    pub velocity: Vec3,
    /// If positive, a grounded character jumps at this speed relative to its ground, in meters per second.
    pub jump_speed: f32,
    /// If set, it replaces gravity and jumping, as for swimming or climbing a ladder.
    pub vertical_drive: Option<VerticalDrive>,
    /// The orientation of the body after the step; unchanged by default. The cylinder stays upright.
    pub rotation: Option<Quat>,
}

/// Direct control of a character's motion along its up axis.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct VerticalDrive {
    /// The upward speed, in meters per second.
    pub speed: f32,
    /// The height above its feet of the highest ledge that it climbs onto, in meters.
    pub ledge_height: f32,
}

impl CharacterInput {
    /// Whether every value is within ±[`MAX_MAGNITUDE`], and `rotation` is a unit quaternion.
    pub(super) fn is_valid(&self) -> bool {
        let VerticalDrive { speed, ledge_height } = self.vertical_drive.unwrap_or_default();
        let mut values = self.velocity.to_array().into_iter().chain([self.jump_speed, speed, ledge_height]);
        values.all(|value| value.abs() <= MAX_MAGNITUDE) && self.rotation.is_none_or(Quat::is_normalized)
    }
}
