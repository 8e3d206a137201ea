//! An object's `controller` table.

use std::ops::RangeInclusive;

use super::DescError;
use super::rules::{check_order, check_range, reject_key, reject_keys};
use super::table::define_desc;
use crate::math::DVec3;
use crate::physics::BodyKind;

/// The allowed range of speeds, accelerations, forces and lengths, each in its key's unit.
const PARAMETER_RANGE: RangeInclusive<f32> = 0.0..=1e6;

define_desc! {
    /// The response of an object to player input.
    #[validate = check_relations]
    pub struct ControllerDesc {
        /// Controller type.
        #[key = "type"]
        #[required = true]
        pub kind: ControllerKind,
        /// Camera rig attached to the object. Default: the scene's camera.
        pub camera: Option<CameraRigKind>,
        /// Camera distance in meters. Default: 2.5 times the object's longest side, or 10 times for `top-down`.
        pub camera_distance: Option<f64> as Number,
        /// Speed in m/s. Default: 4 for a walker, 15 for a car, 10 for a paddle; for a flipper, 900 degrees per second.
        pub speed: Option<f64> as Number,
        /// Paddle: `[min, max]` X coordinate of its position. Default: unbounded.
        pub range: Option<[f64; 2]> as Interval,
        /// Flipper (required): `left` rotates counterclockwise about the axis, and `right` clockwise.
        pub side: Option<FlipperSide>,
        /// Flipper: center of rotation in world space. Default: its left or right end, according to `side`.
        pub pivot: Option<DVec3> as Point,
        /// Flipper: axis of rotation. Default: `[0, 0, 1]` (Z-up: `[0, -1, 0]`).
        pub axis: Option<DVec3> as Direction,
        /// Flipper: stroke angle in degrees, up to 180. Default: 50.
        pub angle: Option<f64> as Number,
        /// Car: acceleration in m/s². Default: 8.
        pub acceleration: Option<f64> as Number,
        /// Car and ship: turn rate in degrees per second. Default: 120.
        pub turn_rate: Option<f64> as Number,
        /// Walker: swimming speed in m/s. Default: 0.75 times `speed`.
        pub swim_speed: Option<f64> as Number,
        /// Walker: jump height in meters. Default: 1.
        pub jump_height: Option<f64> as Number,
        /// Walker: maximum step height in meters. Default: 0.4.
        pub step: Option<f64> as Number,
        /// Walker: maximum walkable slope in degrees, up to 89. Default: 45.
        pub slope: Option<f64> as Number,
        /// Walker: force applied to dynamic bodies in its path, in newtons. Default: 2000.
        pub push: Option<f64> as Number,
        /// Walker: radius of its cylinder in meters. Default: from its own geometry.
        pub radius: Option<f64> as Number,
        /// Walker: height of its cylinder in meters, from the bottom of its geometry. Default: that of its own geometry.
        pub height: Option<f64> as Number,
        /// Walker: mass in kilograms. Default: its body's `mass`, or 80.
        pub mass: Option<f64> as Number,
        /// Ship: acceleration in m/s², independent of mass. Default: 10.
        pub thrust: Option<f64> as Number,
        /// Ship: linear damping in 1/s. Default: 0.5.
        pub friction: Option<f64> as Number,
    }
}

alberti_core::keyword_enum! {
    /// The type of a controller.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub enum ControllerKind {
        /// A character that walks, jumps and swims.
        #[default]
        Walker = "walker",
        /// A kinematic body that slides along X.
        Paddle = "paddle",
        /// A kinematic body that rotates about a pivot.
        Flipper = "flipper",
        /// A dynamic body that accelerates and steers.
        Car = "car",
        /// A dynamic body with thrust and no gravity.
        Ship = "ship",
        /// An agent that walks to the point that is clicked.
        Send = "send",
    }
}

alberti_core::keyword_enum! {
    /// The end of a flipper at which it pivots.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum FlipperSide {
        /// Rotates counterclockwise about the axis.
        Left = "left",
        /// Rotates clockwise about the axis.
        Right = "right",
    }
}

alberti_core::keyword_enum! {
    /// The type of camera that is attached to a player.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum CameraRigKind {
        /// At the player's eyes.
        FirstPerson = "first-person",
        /// Behind the player.
        Following = "following",
        /// Above the player.
        TopDown = "top-down",
    }
}

impl ControllerKind {
    /// The controller's name in error messages.
    pub(super) fn display_name(self) -> &'static str {
        match self {
            Self::Paddle => "a paddle",
            Self::Flipper => "a flipper",
            Self::Car => "a car",
            Self::Walker => "a walker",
            Self::Ship => "a ship",
            Self::Send => "a `send` controller",
        }
    }

    /// The type of body that this controller moves, or `None` if it moves an agent.
    pub(crate) fn body_kind(self) -> Option<BodyKind> {
        match self {
            Self::Paddle | Self::Flipper | Self::Walker => Some(BodyKind::Kinematic),
            Self::Car | Self::Ship => Some(BodyKind::Dynamic),
            Self::Send => None,
        }
    }

    /// The type-specific keys that apply to this controller.
    fn allowed_keys(self) -> &'static [&'static str] {
        match self {
            Self::Paddle => &["speed", "range"],
            Self::Flipper => &["side", "pivot", "axis", "angle", "speed"],
            Self::Car => &["speed", "acceleration", "turn_rate"],
            Self::Walker => {
                &["speed", "swim_speed", "jump_height", "step", "slope", "push", "radius", "height", "mass"]
            }
            Self::Ship => &["thrust", "turn_rate", "friction"],
            Self::Send => &[],
        }
    }
}

impl ControllerDesc {
    /// Creates a controller of type `kind` with default parameters.
    pub fn new(kind: ControllerKind) -> Self {
        Self { kind, ..Self::default() }
    }

    fn check_relations(&self) -> Result<(), DescError> {
        let (context, allowed_keys) = (self.kind.display_name(), self.kind.allowed_keys());
        macro_rules! reject_unless_allowed {
            ($($key:ident),+) => {$(
                if !allowed_keys.contains(&stringify!($key)) {
                    reject_key(&self.$key, stringify!($key), context)?;
                }
            )+};
        }
        reject_unless_allowed!(speed, range, side, pivot, axis, angle, acceleration, turn_rate);
        reject_unless_allowed!(swim_speed, jump_height, step, slope, push, radius, height, mass, thrust, friction);
        if self.kind == ControllerKind::Flipper && self.side.is_none() {
            return Err(DescError::new("", "a flipper requires `side`: \"left\" or \"right\""));
        }
        match self.camera {
            None => reject_keys!(self: camera_distance; "a controller with no `camera`"),
            Some(CameraRigKind::FirstPerson) => reject_keys!(self: camera_distance; "a first-person camera"),
            Some(_) => check_range(self.camera_distance, "camera_distance", 0.01..=1e6)?,
        }
        let parameters = [
            (self.speed, "speed"),
            (self.acceleration, "acceleration"),
            (self.turn_rate, "turn_rate"),
            (self.swim_speed, "swim_speed"),
            (self.jump_height, "jump_height"),
            (self.step, "step"),
            (self.push, "push"),
            (self.thrust, "thrust"),
            (self.friction, "friction"),
        ];
        parameters.into_iter().try_for_each(|(value, key)| check_range(value, key, PARAMETER_RANGE))?;
        let sizes = [(self.radius, "radius"), (self.height, "height"), (self.mass, "mass")];
        sizes.into_iter().try_for_each(|(value, key)| check_range(value, key, 1e-3..=1e6))?;
        check_range(self.angle, "angle", 0.0..=180.0)?;
        check_range(self.slope, "slope", 0.0..=89.0)?;
        check_order(self.range, "range")
    }
}
