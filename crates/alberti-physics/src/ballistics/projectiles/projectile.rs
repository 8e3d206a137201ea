//! The records that describe one projectile and its impacts.

use crate::BodyId;
use alberti_core::archive::Archive;
use alberti_core::math::Vec3;

/// Identifies a projectile within its set. Ids count from zero in firing order, and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Archive)]
pub struct ProjectileId(pub u64);

/// A snapshot of one projectile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projectile {
    /// The id that was returned when it was fired.
    pub id: ProjectileId,
    /// World-space position of the center, in meters.
    pub position: Vec3,
    /// Velocity, in meters per second.
    pub velocity: Vec3,
    /// Time since it was fired, in seconds.
    pub age: f32,
    /// The age at which it is removed, in seconds.
    pub lifetime: f32,
}

/// A collision of a projectile with a body.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Impact {
    /// The projectile that hit the body.
    pub projectile: ProjectileId,
    /// The body that was hit.
    pub body: BodyId,
    /// World-space position on the body's surface.
    pub point: Vec3,
    /// Unit outward normal of the body's surface.
    pub normal: Vec3,
    /// The projectile's velocity just before the impact, in meters per second.
    pub velocity: Vec3,
    /// Time of impact, in seconds from the start of the step.
    pub time: f32,
}

/// The data of a projectile that the SIMD integration does not read.
#[derive(Clone, Copy, Debug, Archive)]
pub struct ProjectileMetadata {
    pub id: ProjectileId,
    /// A body that the projectile never hits.
    pub shooter: Option<BodyId>,
    /// In seconds on the clock of the projectile's set.
    pub spawn_time: f64,
    pub lifetime: f32,
}

impl ProjectileMetadata {
    pub fn expiry_time(&self) -> f64 {
        self.spawn_time + f64::from(self.lifetime)
    }
}
