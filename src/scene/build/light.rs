//! Builds lights.

use super::values::get_f32_or;
use crate::math::Vec3;
use crate::render::{self, Light};
use crate::scene::Switch;
use crate::scene::UprightBasis;
use crate::scene::desc::LightDesc;
use crate::scene::desc::LightKind;

impl LightDesc {
    /// Builds the light relative to its `parent`.
    pub(crate) fn build_light(&self, basis: UprightBasis) -> Light {
        let position = self.position.unwrap_or_default().as_vec3();
        let direction = self.direction.map_or(basis.to_world(Vec3::NEG_Y), |direction| direction.normalize().as_vec3());
        let (range, [inner_angle, outer_angle]) = (get_f32_or(self.range, f32::INFINITY), self.resolve_cone_angles());
        Light {
            kind: match self.kind {
                LightKind::Directional => render::LightKind::Directional { direction },
                LightKind::Point => render::LightKind::Point { position, range },
                LightKind::Spot => render::LightKind::Spot { position, direction, range, inner_angle, outer_angle },
            },
            color: self.color.map_or(Vec3::ONE, |color| color.to_linear().truncate()),
            // The default intensity cancels the 1/π of the Lambert BRDF.
            intensity: get_f32_or(self.intensity, std::f32::consts::PI),
            attenuation: self.attenuation.map_or(Light::INVERSE_SQUARE, |coefficients| coefficients.as_vec3()),
            casts_shadows: Switch::is_on(self.shadows, true),
        }
    }
}
