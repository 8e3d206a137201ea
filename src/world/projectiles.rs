//! The run-time state of a scene's `[[projectile]]` entries.

use crate::archive::Archive;
use crate::math::Vec3;
use crate::physics::{Impact, Projectiles, Simulation};
use crate::scene::ProjectileSetup;

/// A scene projectile after its launch.
#[derive(Clone, Debug, Archive)]
pub(super) struct ActiveProjectile {
    /// The index among the scene's projectiles.
    pub index: usize,
    /// A set with only this projectile, because each has its own kind. Empty after the step in which it stops.
    set: Projectiles,
    pub position: Vec3,
    pub velocity: Vec3,
    /// The position at the start of the last step, and the fraction of that step spent in flight.
    last_segment: Option<(Vec3, f32)>,
}

impl ActiveProjectile {
    pub fn launch(index: usize, setup: &ProjectileSetup) -> Self {
        let initial = setup.initial_set.iter().next().expect("the initial set holds one projectile");
        Self {
            index,
            set: setup.initial_set.clone(),
            position: initial.position,
            velocity: initial.velocity,
            last_segment: None,
        }
    }

    /// Advances through the step that `simulation` is about to take. Returns `false` if the lifetime expires, or if
    /// the projectile stopped in an earlier step.
    pub fn step(&mut self, simulation: &mut Simulation) -> bool {
        if self.set.is_empty() {
            return false;
        }
        self.set.step(simulation);
        let (position, velocity, flight_fraction) = match (self.set.iter().next(), self.set.impacts().last()) {
            (Some(projectile), _) => (projectile.position, projectile.velocity, 1.0),
            (None, Some(hit)) => {
                (hit.point + hit.normal * self.set.kind().radius, Vec3::ZERO, hit.time / simulation.settings().dt)
            }
            (None, None) => return false,
        };
        (self.last_segment, self.position, self.velocity) =
            (Some((self.position, flight_fraction)), position, velocity);
        true
    }

    /// The impacts of the last step.
    pub fn impacts(&self) -> &[Impact] {
        self.set.impacts()
    }

    /// Returns the position at `step_fraction` of the last step; `None` if that is before the launch.
    pub fn interpolate_position(&self, step_fraction: f32) -> Option<Vec3> {
        match self.last_segment {
            Some((previous, flight_fraction)) if step_fraction < flight_fraction => {
                Some(previous.lerp(self.position, step_fraction / flight_fraction))
            }
            None if step_fraction < 1.0 => None,
            _ => Some(self.position),
        }
    }

    pub fn hash(&self) -> u64 {
        self.set.hash()
    }
}
