//! Explosions: radial impulses that static bodies occlude.

use super::collision::compute_separation;
use super::shape::ConvexProxy;
use super::up_axis::UpAxis;
use super::{BodyKind, Filter, Invalid, Simulation};
use alberti_core::archive::Archive;
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::{Ray, Vec3};

/// How far from the center the occlusion ray starts, in meters.
const RAY_START_OFFSET: f32 = 0.01;

/// A radial impulse on dynamic bodies. Static bodies shield what is behind them.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Explosion {
    /// The center in world space, in meters.
    pub center: Vec3,
    /// The distance at which the impulse has fallen linearly to zero, in meters.
    pub radius: f32,
    /// The speed that a very light body gains at the center, in meters per second. A cubic meter of water gains half.
    pub speed: f32,
}

impl Explosion {
    /// Validates the explosion, and returns the first field that is out of range.
    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::check_finite(self.center, "center")?;
        Invalid::check_range(self.radius, 1e-4..=MAX_MAGNITUDE, "radius")?;
        Invalid::check_range(self.speed, -MAX_MAGNITUDE..=MAX_MAGNITUDE, "speed")
    }
}

impl Simulation {
    /// Applies an explosion's impulses immediately.
    pub fn explode(&mut self, explosion: Explosion) -> Result<(), Invalid> {
        explosion.check()?;
        self.refresh();
        let Explosion { center, radius, speed } = explosion;
        let up = UpAxis::from_gravity(self.settings.gravity).to_vector();
        let static_filter = Filter { kind: Some(BodyKind::Static), ..Filter::default() };
        for id in self.within_reach(center, radius, Filter { kind: Some(BodyKind::Dynamic), ..Filter::default() }) {
            let (body, mut nearest) = (&self[id], (radius, center));
            body.collider.for_each_proxy(&body.world_from_body(), |piece| {
                let gap = compute_separation(&ConvexProxy::sphere(center, 0.0), piece, f32::MAX);
                if gap.distance < nearest.0 {
                    nearest = (gap.distance.max(0.0), center + gap.normal * gap.distance.max(0.0));
                }
            });
            let (direction, distance) = ((body.center - center).normalize_or(up), body.center.distance(center));
            // The ray starts at an offset, so that the ground under the explosion does not occlude it.
            let start_offset = (0.5 * distance).min(RAY_START_OFFSET);
            if self
                .cast_ray(
                    Ray::new(center + direction * start_offset, direction),
                    distance - start_offset,
                    static_filter,
                )
                .is_none()
            {
                let side = libm::cbrtf(body.collider.volume());
                let falloff = (1.0 - nearest.0 / radius) / (1.0 + body.mass / (1000.0 * side * side));
                self.kick_at(id, direction * (body.mass * speed * falloff), nearest.1.lerp(body.center, 0.5));
            }
        }
        Ok(())
    }
}
