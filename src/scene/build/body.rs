//! Builds an object's rigid body.

use super::layers::Layers;
use super::values::{get_f32_or, get_vec3_or};
use crate::math::{Isometry, Vec3};
use crate::physics::{Body, BodyKind, Collider, Invalid};
use crate::scene::UprightBasis;
use crate::scene::desc::{BodyDesc, ColliderKind, ControllerKind, DescError, ObjectDesc};

impl ObjectDesc {
    /// Returns the object's `body`, with the absent keys set as its controller requires. A controller implies a body,
    /// and so do `keyframes` and a `trigger`.
    pub(crate) fn resolve_body(&self) -> Option<BodyDesc> {
        if let kind @ Some(_) = self.resolve_trigger_body_kind() {
            return Some(BodyDesc { kind, sensor: Some(true), ..self.body.clone().unwrap_or_default() });
        }
        if self.keyframes.is_some() {
            return Some(BodyDesc { kind: Some(BodyKind::Kinematic), ..self.body.clone().unwrap_or_default() });
        }
        let Some((controller, kind)) =
            self.controller.as_ref().and_then(|controller| Some((controller, controller.kind.body_kind()?)))
        else {
            return self.body.clone();
        };
        let mut body = BodyDesc { kind: Some(kind), ..self.body.clone().unwrap_or_default() };
        match controller.kind {
            ControllerKind::Paddle => {
                body.friction.get_or_insert(0.0);
                body.restitution.get_or_insert(1.0);
            }
            ControllerKind::Walker => {
                body.collider.get_or_insert(ColliderKind::Capsule);
            }
            ControllerKind::Car => {
                body.friction.get_or_insert(0.0);
            }
            ControllerKind::Ship => {
                body.drag = Some(controller.friction.unwrap_or(DEFAULT_SHIP_DAMPING));
                body.gravity_scale.get_or_insert(0.0);
            }
            ControllerKind::Flipper | ControllerKind::Send => {}
        }
        Some(body)
    }

    /// Returns `body` with the locks that keep a car level, if this object is one.
    pub(crate) fn lock_car_axes(&self, mut body: BodyDesc, basis: UprightBasis) -> BodyDesc {
        if self.controller.as_ref().is_some_and(|controller| controller.kind == ControllerKind::Car) {
            let locks = body.lock.get_or_insert_default();
            (0..3).for_each(|axis| locks.rotation[axis] |= basis.up()[axis] == 0.0);
        }
        body
    }

    /// Converts an error from building this object's collider or from adding its body.
    pub(crate) fn map_body_error(&self, invalid: Invalid) -> DescError {
        let is_object_key = match invalid.field {
            "position" => self.position.is_some(),
            "size" => self.size.is_some(),
            "radius" => self.radius.is_some(),
            "length" => self.length.is_some(),
            _ => false,
        };
        DescError::from_invalid(invalid).in_field(if is_object_key { "" } else { "body" })
    }
}

/// A ship's default linear damping, in 1/s.
const DEFAULT_SHIP_DAMPING: f64 = 0.5;

impl BodyDesc {
    /// Whether the collider needs an interior, which a triangle mesh lacks.
    pub(crate) fn needs_volume(&self) -> bool {
        self.kind.is_none_or(|kind| kind == BodyKind::Dynamic) || self.sensor == Some(true)
    }

    pub(crate) fn build_body(&self, collider: Collider, pose: Isometry, layers: &Layers) -> Body {
        let defaults = Body::new(self.kind.unwrap_or(BodyKind::Dynamic), collider);
        Body {
            position: pose.position,
            rotation: pose.rotation,
            velocity: get_vec3_or(self.velocity, Vec3::ZERO),
            spin: get_vec3_or(self.spin, Vec3::ZERO).map(f32::to_radians),
            density: get_f32_or(self.density, defaults.density),
            mass: self.mass.map(|mass| mass as f32),
            friction: get_f32_or(self.friction, defaults.friction),
            restitution: get_f32_or(self.restitution, defaults.restitution),
            drag: get_f32_or(self.drag, defaults.drag),
            spin_drag: get_f32_or(self.spin_drag, defaults.spin_drag),
            gravity_scale: get_f32_or(self.gravity_scale, defaults.gravity_scale),
            wind_scale: get_f32_or(self.wind_scale, defaults.wind_scale),
            thrust: get_vec3_or(self.thrust, Vec3::ZERO),
            layer: layers.get_index(self.layer.as_deref()),
            ignores: layers.get_mask(&self.ignores),
            sensor: self.sensor == Some(true),
            locks: self.lock.unwrap_or_default(),
            ..defaults
        }
    }

    pub(in crate::scene) fn check_physical_ranges(&self) -> Result<(), DescError> {
        let body = self.build_body(Collider::sphere(1.0), Isometry::default(), &Layers::default());
        body.check().map_err(DescError::from_invalid)
    }
}
