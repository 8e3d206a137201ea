//! The settings that a set of projectiles shares, and their collision response.

use crate::ballistics::flight::Flight;
use crate::restitution::{ImpulseResponse, compute_collision_impulse};
use crate::{Filter, RigidBody, Settings};
use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::Vec3;

/// The settings of a set of [`Projectiles`](crate::Projectiles). The default is a massless point that is removed at
/// its first impact.
#[doc(alias = "ProjectileSettings")]
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct ProjectileKind {
    /// Collision radius, in meters.
    pub radius: f32,
    /// Mass, in kilograms. If it is nonzero, an impact applies an impulse to a dynamic body.
    pub mass: f32,
    /// Time until a projectile is removed, in seconds, up to 1,000,000; 10 by default.
    pub lifetime: f32,
    /// Linear drag coefficient, in 1/s: the `k` in `a = g + w − k v`.
    pub drag: f32,
    /// Multiplier on gravity; 1 by default.
    pub gravity_scale: f32,
    /// Multiplier on wind; 1 by default.
    pub wind_scale: f32,
    /// Multiplier on the drag and current of water; 1 by default. Projectiles have no buoyancy.
    pub water_scale: f32,
    /// Collision response. With `None`, a projectile is removed at its first impact.
    pub bounce: Option<Bounce>,
    /// Selects the bodies that a projectile can hit.
    pub filter: Filter,
}

/// The collision response of a projectile. The restitution and friction of the body are ignored.
#[doc(alias = "CollisionResponse")]
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Bounce {
    /// Coefficient of restitution, in [0, 1]: the fraction of the normal speed that a bounce retains.
    pub restitution: f32,
    /// Coulomb friction coefficient. A projectile slides, and never rolls.
    pub friction: f32,
}

impl Default for ProjectileKind {
    fn default() -> Self {
        Self {
            radius: 0.0,
            mass: 0.0,
            lifetime: 10.0,
            drag: 0.0,
            gravity_scale: 1.0,
            wind_scale: 1.0,
            water_scale: 1.0,
            bounce: None,
            filter: Filter::default(),
        }
    }
}

impl ProjectileKind {
    /// Validates the fields, and reports the first that is out of range.
    #[doc(alias = "validate")]
    pub fn check(&self) -> Result<(), Invalid> {
        let Bounce { restitution, friction } = self.bounce.unwrap_or(Bounce { restitution: 0.0, friction: 0.0 });
        [
            (self.radius, 0.0..=1e6, "radius"),
            (if self.mass == 0.0 { 1.0 } else { self.mass }, 1e-9..=MAX_MAGNITUDE, "mass"),
            (self.lifetime, 1e-5..=1e6, "lifetime"),
            (self.drag, 0.0..=1e6, "drag"),
            (self.gravity_scale, -1000.0..=1000.0, "gravity_scale"),
            (self.wind_scale, -1000.0..=1000.0, "wind_scale"),
            (self.water_scale, 0.0..=1000.0, "water_scale"),
            (restitution, 0.0..=1.0, "restitution"),
            (friction, 0.0..=1000.0, "friction"),
        ]
        .into_iter()
        .try_for_each(|(value, range, field)| Invalid::check_range(value, range, field))
    }

    /// Returns the motion model in air under `settings`. Use it for aiming.
    pub fn flight(&self, settings: &Settings) -> Flight {
        Flight {
            constant_acceleration: settings.gravity * self.gravity_scale + settings.wind * self.wind_scale,
            drag: self.drag,
        }
    }

    pub(super) fn applies_impulse_to(&self, body: &RigidBody) -> bool {
        self.mass > 0.0 && body.is_dynamic() && !body.is_sensor
    }

    /// Returns the velocity that a projectile loses in an impact at `lever_arm` from the center of mass of `body`. The
    /// impulse on the body is that velocity times `mass`.
    pub(super) fn compute_velocity_loss(
        &self,
        body: &RigidBody,
        lever_arm: Vec3,
        normal: Vec3,
        velocity: Vec3,
    ) -> Vec3 {
        let response = self.applies_impulse_to(body).then(|| ImpulseResponse::new(body, lever_arm));
        let relative_change =
            |loss: Vec3| response.map_or(loss, |response| loss + response.point_velocity_change(loss * self.mass));
        let relative_velocity = velocity - body.velocity - body.angular_velocity.cross(lever_arm);
        match self.bounce {
            Some(Bounce { restitution, friction }) => {
                compute_collision_impulse(-normal, relative_velocity, restitution, friction, relative_change)
            }
            None => compute_collision_impulse(
                relative_velocity.normalize_or_zero(),
                relative_velocity,
                0.0,
                0.0,
                relative_change,
            ),
        }
    }
}
