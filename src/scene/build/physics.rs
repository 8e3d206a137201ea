//! Builds the simulation settings and explosions.

use super::values::{get_f32_or, get_vec3_or};
use crate::math::Vec3;
use crate::physics::{Explosion, Settings};
use crate::scene::UprightBasis;
use crate::scene::desc::{DescError, ExplosionDesc, PhysicsDesc};
use crate::scene::simulation_setup::{DEFAULT_DT, count_steps};

impl PhysicsDesc {
    /// Returns the time step in seconds.
    pub(crate) fn resolve_dt(&self) -> f64 {
        self.dt.unwrap_or(DEFAULT_DT)
    }

    pub(crate) fn build_settings(&self, basis: UprightBasis) -> Settings {
        let defaults = Settings::default();
        Settings {
            gravity: get_vec3_or(self.gravity, basis.to_world(defaults.gravity)),
            wind: get_vec3_or(self.wind, defaults.wind),
            dt: self.resolve_dt() as f32,
            sleep: self.sleep.unwrap_or(defaults.sleep),
            ..defaults
        }
    }

    pub(in crate::scene) fn check_physical_ranges(&self) -> Result<(), DescError> {
        self.build_settings(UprightBasis::default()).check().map_err(DescError::from_invalid)
    }
}

impl ExplosionDesc {
    /// Returns the number of steps of `dt` seconds after which the explosion is due, and the explosion.
    pub(crate) fn build_explosion(&self, dt: f64) -> (u64, Explosion) {
        let explosion = Explosion {
            center: get_vec3_or(self.position, Vec3::ZERO),
            radius: get_f32_or(self.radius, 5.0),
            speed: get_f32_or(self.speed, 10.0),
        };
        (count_steps(self.time.unwrap_or(0.0), dt).0, explosion)
    }

    pub(in crate::scene) fn check_physical_ranges(&self) -> Result<(), DescError> {
        self.build_explosion(DEFAULT_DT).1.check().map_err(|invalid| match invalid.field {
            "center" => DescError::from_invalid_at("position", invalid),
            _ => DescError::from_invalid(invalid),
        })
    }
}
