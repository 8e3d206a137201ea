//! An object's `keyframes`.

use alberti_core::invalid::MAX_MAGNITUDE;

use super::rules::reject_keys;
use super::table::define_desc;
use super::{DescError, ObjectDesc, Rotation};
use crate::math::DVec3;
use crate::physics::BodyKind;

define_desc! {
    /// The pose of an object at one time, relative to its parent.
    #[validate = check_position]
    pub struct PoseKeyframeDesc {
        /// Seconds since the object was created. Times must be strictly increasing.
        #[required = true]
        pub time: f64 as Seconds,
        /// Position in meters. Default: the object's `position`.
        pub position: Option<DVec3> as Point,
        /// Euler angles in degrees, or a quaternion `[x, y, z, w]`. Default: the object's `rotation`.
        pub rotation: Option<Rotation>,
    }
}

alberti_core::keyword_enum! {
    /// How poses between keyframes are computed.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub enum KeyframeInterpolation {
        /// Constant velocity from each keyframe to the next.
        #[default]
        Linear = "linear",
        /// A cubic curve with continuous velocity, which never overshoots a keyframe.
        Smooth = "smooth",
    }
}

alberti_core::keyword_enum! {
    /// What follows the last keyframe.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub enum KeyframeRepeat {
        /// The object stays at the last keyframe.
        #[default]
        Hold = "hold",
        /// The motion restarts from the first keyframe.
        Loop = "loop",
        /// The motion alternates between forward and backward.
        PingPong = "ping-pong",
    }
}

impl PoseKeyframeDesc {
    /// Creates a keyframe with a `position`, at `time` in seconds.
    pub fn from_position(time: f64, position: impl Into<DVec3>) -> Self {
        Self { time, position: Some(position.into()), rotation: None }
    }

    /// Creates a keyframe with a `rotation`, at `time` in seconds.
    pub fn from_rotation(time: f64, rotation: impl Into<Rotation>) -> Self {
        Self { time, position: None, rotation: Some(rotation.into()) }
    }

    fn check_position(&self) -> Result<(), DescError> {
        let position = self.position.unwrap_or_default();
        (position.abs().max_element() <= MAX_MAGNITUDE.into()).ok_or_else(|| {
            DescError::new("position", format!("`position` must be within ±{MAX_MAGNITUDE:e}, got {position}"))
        })
    }
}

impl ObjectDesc {
    /// The position and the rotation of `keyframe`, with the object's own in place of absent ones.
    pub(crate) fn resolve_pose(&self, keyframe: Option<&PoseKeyframeDesc>) -> (DVec3, Option<Rotation>) {
        let (position, rotation) = keyframe.map_or_default(|keyframe| (keyframe.position, keyframe.rotation));
        (position.or(self.position).unwrap_or_default(), rotation.or(self.rotation))
    }

    pub(super) fn check_keyframes(&self) -> Result<(), DescError> {
        let Some(keyframes) = &self.keyframes else {
            reject_keys!(self: keyframe_interpolation, keyframe_repeat; "an object with no `keyframes`");
            return Ok(());
        };
        let context = "an object with `keyframes`";
        reject_keys!(self: agent, controller; context);
        if self.door.is_some() {
            reject_keys!(self: keyframe_repeat; "a door");
        }
        let min_count = if self.door.is_some() { 2 } else { 1 };
        if keyframes.len() < min_count {
            let message = format!("the number of `keyframes` must be at least {min_count}, got {}", keyframes.len());
            return Err(DescError::new("keyframes", message));
        }
        for (index, [previous, next]) in keyframes.array_windows().enumerate() {
            let (previous, next) = (previous.time, next.time);
            if next - previous < f32::MIN_POSITIVE.into() {
                let message = format!("`time` must be greater than the previous keyframe's ({previous}), got {next}");
                return Err(DescError::new("time", message).in_item("keyframes", index + 1));
            }
        }
        let Some(body) = &self.body else { return Ok(()) };
        let check_body = || {
            if body.kind.is_some_and(|kind| kind != BodyKind::Kinematic) {
                let message = format!("`type` must be \"kinematic\" for the body of {context}");
                return Err(DescError::new("type", message).with_help("remove `type`"));
            }
            if self.door.is_some() && body.sensor == Some(true) {
                return Err(DescError::new("sensor", "a door's `body` must not be a sensor"));
            }
            reject_keys!(body: velocity, spin; context);
            body.check_kind_keys(Some(BodyKind::Kinematic))
        };
        check_body().map_err(|error| error.in_field("body"))
    }
}
