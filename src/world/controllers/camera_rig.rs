//! A player's look angles, and the first-person, following and top-down camera rigs.

use std::f32::consts::TAU;

use super::smoothing::compute_smoothing_factor;
use crate::archive::Archive;
use crate::math::{Isometry, Quat, Vec2, Vec3};
use crate::physics::{BodyKind, Collider, Filter, Simulation};
use crate::scene::{CameraRig, CameraRigKind, Player};

/// The maximum pitch up or down, in radians.
const MAX_PITCH: f32 = 89_f32.to_radians();
/// The initial pitch of a following camera, in radians.
const INITIAL_FOLLOW_PITCH: f32 = -18_f32.to_radians();
/// The smoothing rate at which a following camera's yaw approaches the player's heading, in 1/s.
const FOLLOW_YAW_RATE: f32 = 5.0;
/// The eye height, as a fraction of the player's height.
const EYE_HEIGHT_FRACTION: f32 = 0.92;
/// The collision radius of a following camera, as a fraction of the player's smallest extent.
const COLLISION_RADIUS_FRACTION: f32 = 0.25;
/// The lower limit of that radius, in meters.
const MIN_COLLISION_RADIUS: f32 = 0.02;

/// The view direction in upright space, in radians. A yaw of zero faces -Z, positive yaw turns left, and positive pitch
/// looks up.
#[derive(Clone, Copy, Debug, Archive)]
pub(super) struct LookAngles {
    pub yaw: f32,
    pub pitch: f32,
}

/// A camera pose and the distance to its look-at point, in meters.
#[derive(Clone, Copy, Debug, Archive)]
pub(in crate::world) struct Viewpoint {
    pub pose: Isometry,
    pub target_distance: f32,
}

impl LookAngles {
    pub fn new(player: &Player) -> Self {
        let yaw = if player.has_camera_rig(CameraRigKind::TopDown) {
            0.0
        } else {
            compute_heading(player, player.initial_pose)
        };
        Self { yaw, pitch: if player.has_camera_rig(CameraRigKind::Following) { INITIAL_FOLLOW_PITCH } else { 0.0 } }
    }

    /// Applies `look_delta` for a character. For any other player, the yaw follows the heading of `player_pose`.
    pub fn update(&mut self, player: &Player, player_pose: Isometry, look_delta: Vec2, dt: f32) {
        if player.has_camera_rig(CameraRigKind::TopDown) {
            return;
        }
        if player.is_character() {
            self.yaw = libm::remainderf(self.yaw - look_delta.x, TAU);
            self.pitch = (self.pitch + look_delta.y).clamp(-MAX_PITCH, MAX_PITCH);
        } else {
            let yaw_delta = compute_yaw_delta(self.yaw, compute_heading(player, player_pose));
            self.yaw = libm::remainderf(self.yaw + yaw_delta * compute_smoothing_factor(FOLLOW_YAW_RATE, dt), TAU);
        }
    }

    fn rotation(self, player: &Player) -> Quat {
        player.basis.orient_rotation(Quat::from_rotation_y(self.yaw) * Quat::from_rotation_x(self.pitch))
    }

    /// Computes the pose that projectiles are launched from. Its -Z axis is the aim direction.
    pub fn compute_aim_pose(self, player: &Player, player_pose: Isometry) -> Isometry {
        if player.has_camera_rig(CameraRigKind::FirstPerson) {
            Isometry::new(
                compute_eye_position(player, player_pose),
                if player.is_character() { self.rotation(player) } else { player_pose.rotation },
            )
        } else {
            Isometry::new(player_pose.point(player.bounds.center()), player_pose.rotation)
        }
    }

    /// Computes the camera's viewpoint. A following camera is a spring arm: a sphere cast from the player shortens it.
    /// `filter` must exclude the player's body.
    pub fn compute_viewpoint(
        self,
        player: &Player,
        rig: CameraRig,
        player_pose: Isometry,
        (simulation, filter): (&Simulation, Filter),
    ) -> Viewpoint {
        let place_behind = |target: Vec3, rotation: Quat, target_distance: f32| Viewpoint {
            pose: Isometry::new(target + rotation * Vec3::Z * target_distance, rotation),
            target_distance,
        };
        match rig.kind {
            CameraRigKind::FirstPerson => {
                Viewpoint { pose: self.compute_aim_pose(player, player_pose), target_distance: 1.0 }
            }
            CameraRigKind::TopDown => place_behind(
                player_pose.point(player.bounds.center()),
                player.basis.orient_rotation(Quat::from_rotation_x(-0.25 * TAU)),
                rig.distance,
            ),
            CameraRigKind::Following => {
                let (target, rotation) = (compute_eye_position(player, player_pose), self.rotation(player));
                let sphere = Collider::sphere(
                    (COLLISION_RADIUS_FRACTION * player.bounds.size().min_element()).max(MIN_COLLISION_RADIUS),
                );
                // Moving bodies pass too quickly for the camera to avoid them.
                let filter = Filter { kind: Some(BodyKind::Static), ..filter };
                let hit = simulation.cast(&sphere, target.into(), rotation * Vec3::Z, rig.distance, filter);
                place_behind(target, rotation, hit.map_or(rig.distance, |hit| hit.distance))
            }
        }
    }
}

impl Viewpoint {
    /// Interpolates the pose toward `end` by `fraction` in [0, 1]. The target distance is that of `end`.
    pub fn lerp(self, end: Self, fraction: f32) -> Self {
        let (a, b) = (self.pose, end.pose);
        let pose = Isometry::new(a.position.lerp(b.position, fraction), a.rotation.lerp(b.rotation, fraction));
        if fraction < 1.0 { Self { pose, ..end } } else { end }
    }
}

fn compute_eye_position(player: &Player, player_pose: Isometry) -> Vec3 {
    player_pose.point(player.bounds.center().with_y(player.bounds.min.y + EYE_HEIGHT_FRACTION * player.bounds.size().y))
}

/// Computes the yaw of the forward direction of `player_pose`, in radians.
pub(in crate::world) fn compute_heading(player: &Player, player_pose: Isometry) -> f32 {
    compute_yaw(player.basis.to_upright(player_pose.rotation * Vec3::NEG_Z))
}

/// Computes the yaw that faces the upright `direction`, in radians.
pub(in crate::world) fn compute_yaw(direction: Vec3) -> f32 {
    libm::atan2f(-direction.x, -direction.z)
}

/// Computes the shortest signed angle from `from` to `to`, in [-π, π].
pub(super) fn compute_yaw_delta(from: f32, to: f32) -> f32 {
    libm::remainderf(to - from, TAU)
}
