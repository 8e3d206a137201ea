//! Builds scheduled projectiles.

use super::ballistics::{build_projectile_kind, create_projectile_material};
use super::layers::Layers;
use super::values::{get_f32_or, get_vec3_or};
use crate::math::{Color, DVec3, Vec3};
use crate::physics::{AimError, Flight, Invalid, Launch, ProjectileKind, Projectiles, Settings};
use crate::scene::ProjectileSetup;
use crate::scene::desc::{ArcKind, DescError, ProjectileDesc};
use crate::scene::simulation_setup::count_steps;

const DEFAULT_RADIUS_METERS: f32 = 0.05;
pub(super) const DEFAULT_COLOR: Color = Color::rgb(0xff, 0x8c, 0x1a);

impl ProjectileDesc {
    /// Returns the number of steps of `dt` seconds after which the launch is due, and the projectile. Its default name
    /// is `projectile N`, with N = `index` + 1.
    pub(crate) fn build_projectile(
        &self,
        index: usize,
        settings: &Settings,
        dt: f64,
        layers: &Layers,
    ) -> Result<(u64, ProjectileSetup), DescError> {
        let (mut kind, position) = (self.build_kind(layers), get_vec3_or(self.position, Vec3::ZERO));
        let launch = self.solve_launch(position, kind.flight(settings))?;
        if self.lifetime.is_none() {
            kind.lifetime += launch.time;
        }
        let mut projectiles = Projectiles::new(kind).map_err(map_invalid)?;
        projectiles.fire(position, launch.velocity).map_err(map_invalid)?;

        let (step, _) = count_steps(self.time.unwrap_or(0.0), dt);
        let setup = ProjectileSetup {
            name: self.name.clone().unwrap_or_else(|| format!("projectile {}", index + 1)),
            initial_set: projectiles,
            material: create_projectile_material(self.color.unwrap_or(DEFAULT_COLOR)),
            arrival_time: step as f64 * dt + f64::from(launch.time),
        };
        Ok((step, setup))
    }

    fn build_kind(&self, layers: &Layers) -> ProjectileKind {
        let defaults = ProjectileKind::default();
        let (radius, mass) = (get_f32_or(self.radius, DEFAULT_RADIUS_METERS), get_f32_or(self.mass, defaults.mass));
        build_projectile_kind!(self, ProjectileKind { radius, mass, ..defaults }, layers)
    }

    /// Solves for the launch velocity and the flight time to `target`. Without a `target`, the flight time is 0.
    fn solve_launch(&self, from: Vec3, flight: Flight) -> Result<Launch, DescError> {
        let Some(target) = self.target.map(DVec3::as_vec3) else {
            return Ok(Launch { velocity: get_vec3_or(self.velocity, Vec3::ZERO), time: 0.0 });
        };
        if let Some(time) = self.flight_time.map(|time| time as f32) {
            return Ok(Launch { velocity: flight.aim_in_time(from, target, time).map_err(map_invalid)?, time });
        }
        match flight.aim_at_speed(from, target, get_f32_or(self.speed, 0.0)) {
            Ok(arcs) => Ok(if self.arc == Some(ArcKind::High) { arcs.high } else { arcs.low }),
            Err(AimError::Invalid(invalid)) => Err(map_invalid(invalid)),
            Err(error) => Err(DescError::new("speed", error).with_help("increase `speed`, or use `flight_time`")),
        }
    }

    pub(in crate::scene) fn check_physical_ranges(&self) -> Result<(), DescError> {
        self.build_kind(&Layers::default()).check().map_err(map_invalid)
    }
}

fn map_invalid(invalid: Invalid) -> DescError {
    match invalid.field {
        "from" => DescError::from_invalid_at("position", invalid),
        "time" => DescError::from_invalid_at("flight_time", invalid),
        _ => DescError::from_invalid(invalid),
    }
}
