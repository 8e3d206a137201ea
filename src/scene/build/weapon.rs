//! Builds an object's launcher and swing.

use super::ballistics::{build_projectile_kind, create_projectile_material};
use super::layers::Layers;
use super::projectile::DEFAULT_COLOR;
use super::values::get_f32_or;
use crate::physics::{ProjectileKind, Projectiles};
use crate::scene::desc::{DescError, LauncherDesc, ProjectileShape, SwingDesc};
use crate::scene::player::{Launcher, Swing};
use crate::scene::simulation_setup::count_steps;

impl LauncherDesc {
    /// `dt` is the time step in seconds.
    pub(crate) fn build_launcher(&self, layers: &Layers, dt: f64) -> Result<Launcher, DescError> {
        Ok(Launcher {
            projectiles: Projectiles::new(self.build_kind(layers)).map_err(DescError::from_invalid)?,
            speed: get_f32_or(self.speed, 25.0),
            cooldown_steps: count_steps(self.interval.unwrap_or(0.25), dt).0,
            material: create_projectile_material(self.color.unwrap_or(DEFAULT_COLOR)),
            shape: self.shape.unwrap_or_default(),
        })
    }

    fn build_kind(&self, layers: &Layers) -> ProjectileKind {
        let radius = get_f32_or(self.radius, if self.shape == Some(ProjectileShape::Arrow) { 0.015 } else { 0.05 });
        let defaults = ProjectileKind { radius, mass: get_f32_or(self.mass, 1.0), ..ProjectileKind::default() };
        build_projectile_kind!(self, defaults, layers)
    }

    pub(in crate::scene) fn check_physical_ranges(&self) -> Result<(), DescError> {
        self.build_kind(&Layers::default()).check().map_err(DescError::from_invalid)
    }
}

impl SwingDesc {
    /// `dt` is the time step in seconds.
    pub(crate) fn build_swing(&self, dt: f64) -> Swing {
        Swing {
            range: get_f32_or(self.reach, 2.0),
            impulse: get_f32_or(self.impulse, 100.0),
            cos_half_arc: libm::cosf(get_f32_or(self.arc, 120.0).to_radians() / 2.0),
            cooldown_steps: count_steps(self.interval.unwrap_or(0.5), dt).0,
        }
    }
}
