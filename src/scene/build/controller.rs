//! Builds an object's controller and camera rig.

use super::values::{get_f32_or, get_vec3_or};
use crate::math::{Aabb, Vec3};
use crate::scene::desc::{BodyDesc, CameraRigKind, ControllerDesc, ControllerKind, DescError, FlipperSide};
use crate::scene::player::{CameraRig, Car, Controller, Flipper, Paddle, Player, Ship, WalkerSettings};

/// The minimum extent of a character along each axis, in meters. A thinner one has a degenerate capsule.
const MIN_CHARACTER_SIZE: f32 = 1e-3;

impl ControllerDesc {
    /// Builds the controller of `player`, of which it reads the initial pose and the bounds. `body` is its object's.
    pub(crate) fn build_controller(&self, player: &Player, body: Option<&BodyDesc>) -> Result<Controller, DescError> {
        let size = player.bounds.size();
        if self.kind == ControllerKind::Walker && size.min_element() < MIN_CHARACTER_SIZE {
            let message = format!("a walker must be at least {MIN_CHARACTER_SIZE} m along each axis, got {size}");
            return Err(DescError::new("", message));
        }
        let speed = |default| get_f32_or(self.speed, default);
        let turn_rate = |default| get_f32_or(self.turn_rate, default).to_radians();
        Ok(match self.kind {
            ControllerKind::Paddle => {
                Controller::Paddle(Paddle { speed: speed(10.0), range: self.resolve_paddle_range(player)? })
            }
            ControllerKind::Flipper => {
                let side = self.side.unwrap_or(FlipperSide::Left);
                let axis = self.axis.map_or(player.basis.to_world(Vec3::Z), |axis| axis.normalize().as_vec3());
                let Aabb { min, max } = player.bounds;
                let (axis, end_x) = if side == FlipperSide::Left { (axis, min.x) } else { (-axis, max.x) };
                Controller::Flipper(Flipper {
                    side,
                    pivot: get_vec3_or(self.pivot, player.initial_pose.point(player.bounds.center().with_x(end_x))),
                    axis,
                    max_angle: get_f32_or(self.angle, 50.0).to_radians(),
                    angular_speed: speed(900.0).to_radians(),
                })
            }
            ControllerKind::Car => Controller::Car(Car {
                max_speed: speed(15.0),
                acceleration: get_f32_or(self.acceleration, 8.0),
                turn_rate: turn_rate(120.0),
            }),
            ControllerKind::Walker => Controller::Character(WalkerSettings {
                speed: speed(4.0),
                swim_speed: get_f32_or(self.swim_speed, 0.75 * speed(4.0)),
                jump_height: get_f32_or(self.jump_height, 1.0),
                step_height: get_f32_or(self.step, 0.4),
                max_slope: get_f32_or(self.slope, 45.0).to_radians(),
                mass: get_f32_or(self.mass.or(body.and_then(|body| body.mass)), 80.0),
                max_push_force: get_f32_or(self.push, 2000.0),
            }),
            ControllerKind::Ship => {
                Controller::Ship(Ship { thrust: get_f32_or(self.thrust, 10.0), turn_rate: turn_rate(120.0) })
            }
            ControllerKind::Send => Controller::ClickToMove,
        })
    }

    fn resolve_paddle_range(&self, player: &Player) -> Result<[f32; 2], DescError> {
        let Some(range) = self.range else { return Ok([f32::MIN, f32::MAX]) };
        let ([min, max], x) = (range.map(|bound| bound as f32), player.initial_pose.position.x);
        (min..=max).contains(&x).then_some([min, max]).ok_or_else(|| {
            DescError::new("range", format!("the paddle starts at x = {x}, outside its `range` [{min}, {max}]"))
        })
    }

    pub(crate) fn build_camera_rig(&self, player: &Player) -> Option<CameraRig> {
        let kind = self.camera?;
        let size_factor = match kind {
            CameraRigKind::FirstPerson => 0.0,
            CameraRigKind::Following => 2.5,
            CameraRigKind::TopDown => 10.0,
        };
        let default_distance = size_factor * player.bounds.size().max_element().max(0.1);
        Some(CameraRig { kind, distance: get_f32_or(self.camera_distance, default_distance) })
    }
}
