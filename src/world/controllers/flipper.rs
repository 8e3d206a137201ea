//! The pinball flipper controller: a kinematic body that rotates about a pivot at a constant angular speed.

use super::smoothing::move_toward;
use crate::math::{Isometry, Quat};
use crate::model::Input;
use crate::scene::{Flipper, FlipperSide};

impl Flipper {
    /// Raises or lowers `angle` for `dt` seconds, and returns the world-space transform from the rest pose.
    pub(super) fn apply_input(self, angle: &mut f32, input: &Input, dt: f32) -> Isometry {
        let is_pressed = if self.side == FlipperSide::Left { input.left_flipper } else { input.right_flipper };
        *angle = move_toward(*angle, if is_pressed { self.max_angle } else { 0.0 }, self.angular_speed * dt);
        let rotation = Quat::from_axis_angle(self.axis, *angle);
        Isometry::new(self.pivot - rotation * self.pivot, rotation)
    }
}
