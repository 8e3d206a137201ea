//! Builds particle emitters.

use super::ballistics::build_projectile_kind;
use super::layers::Layers;
use super::values::get_f32_or;
use crate::math::{Color, DAffine3, DVec3, Vec3};
use crate::physics::{BodyId, Emitter, Invalid, Particles};
use crate::scene::desc::{DescError, EmitterDesc, ParticleKind};

impl EmitterDesc {
    /// Builds the emitter in file coordinates. Its particles do not collide with `excluded_body`.
    pub(crate) fn build_particles(
        &self,
        file_from_parent: &DAffine3,
        excluded_body: Option<BodyId>,
        default_seed: u64,
        layers: &Layers,
    ) -> Result<Particles, DescError> {
        Particles::new(self.build_emitter(file_from_parent, excluded_body, default_seed, layers)).map_err(map_invalid)
    }

    /// Returns the particle color at the start and at the end of its lifetime.
    pub(crate) fn resolve_colors(&self) -> [Color; 2] {
        let defaults = match self.kind {
            ParticleKind::Sparks => [Color::rgb(0xff, 0xf2, 0xb0), Color::rgb(0xff, 0x4a, 0x00)],
            ParticleKind::Gas => [Color([0xd8, 0xd8, 0xd8, 0x50]); 2],
        };
        [self.color.unwrap_or(defaults[0]), self.end_color.or(self.color).unwrap_or(defaults[1])]
    }

    fn build_emitter(
        &self,
        file_from_parent: &DAffine3,
        excluded_body: Option<BodyId>,
        default_seed: u64,
        layers: &Layers,
    ) -> Emitter {
        let mut defaults = match self.kind {
            ParticleKind::Sparks => Emitter::sparks(),
            ParticleKind::Gas => Emitter::gas(),
        };
        defaults.particle.filter.excluded_body = excluded_body;
        let particle = build_projectile_kind!(self, defaults.particle, layers);
        let direction = self.direction.map_or(DVec3::Y, DVec3::normalize);
        Emitter {
            position: file_from_parent.transform_point3(self.position.unwrap_or_default()).as_vec3(),
            radius: get_f32_or(self.radius, defaults.radius),
            direction: file_from_parent.transform_vector3(direction).normalize_or_zero().as_vec3(),
            spread: self.spread.map_or(defaults.spread, |spread| spread.to_radians() as f32),
            speed: get_f32_or(self.speed, defaults.speed),
            variation: get_f32_or(self.variation, defaults.variation),
            rate: get_f32_or(self.rate, if self.burst.is_some() { 0.0 } else { defaults.rate }),
            burst: self.burst.unwrap_or(defaults.burst),
            start: get_f32_or(self.time, defaults.start),
            duration: get_f32_or(self.duration, defaults.duration),
            size: get_f32_or(self.size, defaults.size),
            end_size: get_f32_or(
                self.end_size,
                defaults.end_size * get_f32_or(self.size, defaults.size) / defaults.size,
            ),
            particle,
            seed: self.seed.unwrap_or(default_seed),
        }
    }

    pub(in crate::scene) fn check_physical_ranges(&self) -> Result<(), DescError> {
        let mut emitter = self.build_emitter(&DAffine3::IDENTITY, None, 0, &Layers::default());
        if self.parent.is_some() {
            // The range of the position applies after the parent's transform.
            emitter.position = Vec3::ZERO;
        }
        emitter.check().map_err(map_invalid)
    }
}

fn map_invalid(invalid: Invalid) -> DescError {
    match invalid.field {
        "start" => DescError::from_invalid_at("time", invalid),
        _ => DescError::from_invalid(invalid),
    }
}
