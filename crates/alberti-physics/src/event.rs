//! Contact and sensor events.

use super::{BodyId, RigidBody};
use alberti_core::archive::Archive;
use alberti_core::math::Vec3;

/// Whether a contact began or ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive)]
pub enum EventKind {
    /// Two bodies began to touch, or one entered a sensor.
    Began,
    /// Two bodies separated, one left a sensor, or one was removed.
    Ended,
}

/// A contact event. For any two bodies, `Began` and `Ended` alternate.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Event {
    /// Whether the contact began or ended.
    pub kind: EventKind,
    /// The two bodies. The first is never static.
    pub bodies: [BodyId; 2],
    /// Whether either body is a sensor.
    pub is_sensor: bool,
    /// The contact point in world space. For a sensor or `Ended`, the first body's center of mass.
    pub point: Vec3,
    /// The contact normal, from the first body toward the second. Zero for a sensor or `Ended`.
    pub normal: Vec3,
    /// The approach speed along the normal, in meters per second. Zero for a sensor or `Ended`.
    pub speed: f32,
}

impl Event {
    pub(super) fn new(kind: EventKind, a: &RigidBody, b: &RigidBody) -> Self {
        let is_sensor = a.is_sensor || b.is_sensor;
        Self { kind, bodies: [a.id, b.id], is_sensor, point: a.center, normal: Vec3::ZERO, speed: 0.0 }
    }

    /// Returns the other body of the pair, if `body` is one of the two.
    pub fn other(&self, body: BodyId) -> Option<BodyId> {
        self.bodies.iter().position(|&id| id == body).map(|side| self.bodies[1 - side])
    }
}
