//! The settings of objects that respond to player input. Units are meters, seconds and radians unless stated.

use std::sync::Arc;

pub(crate) use super::desc::{CameraRigKind, FlipperSide, ProjectileShape};
use super::transform_source::TransformSource;
use super::{ObjectId, UprightBasis};
use crate::archive::Archive;
use crate::math::{Aabb, Isometry, Vec3};
use crate::model::Material;
use crate::physics::{BodyId, CharacterSettings, Projectiles};

/// An object with a controller, a launcher or a swing. Player space has its origin at the object's, and -Z forward
/// and +Y up in every world.
#[derive(Clone, Debug, Archive)]
pub(crate) struct Player {
    pub object: ObjectId,
    /// The basis in which look angles and headings are measured.
    pub basis: UprightBasis,
    /// The display name.
    pub name: String,
    /// The entity that moves the player. Without one, the player stays at `initial_pose`.
    pub transform_source: Option<TransformSource>,
    /// The body that the player's object belongs to.
    pub body: Option<BodyId>,
    /// The pose of the transform source when the player was spawned or teleported.
    pub rest_source_pose: Isometry,
    /// The transform from player space to world space at that time.
    pub initial_pose: Isometry,
    /// The transform from player space to the local space of the transform source.
    pub source_from_player: Isometry,
    /// The AABB of the object and its descendants in player space; for a walker, that of its
    /// [shape](super::build::character_shape::CharacterShape).
    pub bounds: Aabb,
    pub controller: Option<Controller>,
    pub camera: Option<CameraRig>,
    pub launcher: Option<Launcher>,
    pub swing: Option<Swing>,
}

#[derive(Clone, Copy, Debug, Archive)]
pub(crate) enum Controller {
    Paddle(Paddle),
    Flipper(Flipper),
    Car(Car),
    Character(WalkerSettings),
    Ship(Ship),
    ClickToMove,
}

#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct Paddle {
    pub speed: f32,
    /// The minimum and maximum X of the paddle's origin.
    pub range: [f32; 2],
}

#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct Flipper {
    pub side: FlipperSide,
    /// The center of rotation, in world space.
    pub pivot: Vec3,
    /// The world-space axis about which the flipper rises counterclockwise.
    pub axis: Vec3,
    /// The rotation when fully raised.
    pub max_angle: f32,
    pub angular_speed: f32,
}

#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct Car {
    pub max_speed: f32,
    pub acceleration: f32,
    pub turn_rate: f32,
}

/// The settings of a walker, other than its size.
#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct WalkerSettings {
    pub speed: f32,
    pub swim_speed: f32,
    pub jump_height: f32,
    pub step_height: f32,
    pub max_slope: f32,
    /// In kilograms.
    pub mass: f32,
    /// The maximum force applied to dynamic bodies, in newtons.
    pub max_push_force: f32,
}

#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct Ship {
    /// The acceleration at full thrust, in m/s².
    pub thrust: f32,
    pub turn_rate: f32,
}

/// The attachment of the camera to a player.
#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct CameraRig {
    pub kind: CameraRigKind,
    /// The distance from the player to a following or top-down camera.
    pub distance: f32,
}

#[derive(Clone, Debug, Archive)]
pub(crate) struct Launcher {
    /// An empty set of the launcher's projectile kind.
    pub projectiles: Projectiles,
    pub speed: f32,
    /// The minimum number of steps between launches.
    pub cooldown_steps: u64,
    pub material: Arc<Material>,
    pub shape: ProjectileShape,
}

/// A melee attack.
#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct Swing {
    pub range: f32,
    /// The impulse applied to each body that is hit, in newton-seconds.
    pub impulse: f32,
    /// The cosine of half the arc angle.
    pub cos_half_arc: f32,
    /// The minimum number of steps between swings.
    pub cooldown_steps: u64,
}

impl WalkerSettings {
    /// Builds the settings of the character of `player`, with its size clamped to the valid range.
    pub fn build_character_settings(self, player: &Player) -> CharacterSettings {
        let (size, (min, max)) = (player.bounds.size(), CharacterSettings::SIZE_RANGE.into_inner());
        CharacterSettings {
            up: player.basis.up(),
            radius: (0.5 * size.x.max(size.z)).max(min).min(max),
            height: size.y.max(min).min(max),
            center_height: player.bounds.center().y.max(-max).min(max),
            step_height: self.step_height,
            max_slope: self.max_slope,
            mass: self.mass.max(min).min(max),
            max_push_force: self.max_push_force,
        }
    }
}

impl Player {
    pub fn has_camera_rig(&self, kind: CameraRigKind) -> bool {
        self.camera.is_some_and(|rig| rig.kind == kind)
    }

    pub fn is_character(&self) -> bool {
        matches!(self.controller, Some(Controller::Character(_)))
    }
}
