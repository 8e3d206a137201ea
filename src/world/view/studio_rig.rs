//! The default studio light rig, for scenes that list no lights.

use std::borrow::Cow;
use std::f32::consts::PI;

use super::render_defaults::resolve_environment_rotation;
use crate::archive::Archive;
use crate::math::{Quat, Vec3, vec3};
use crate::render::{Light, LightKind, Settings};
use crate::scene::framing::{DEFAULT_ELEVATION, FramingSubject};
use crate::scene::{EnvironmentChoice, Scene};

/// The intensity scale of the studio when the models have their own lights. It only fills what those leave unlit.
const DIMMED_STUDIO_SCALE: f32 = 0.45;

/// The maximum radiance that the models' lights together produce on a diffuse surface, as a fraction of its albedo.
const MAX_MODEL_LIGHT_RESPONSE: f64 = 0.6;

/// The default lighting: directional lights placed relative to the camera, plus the models' own lights.
///
/// In studio space the ground is horizontal, and the camera is on the +Z side, pitched down as in the three-quarter
/// view.
#[derive(Clone, Debug, Archive)]
pub(in crate::world) struct StudioRig {
    lights: Cow<'static, [StudioLight]>,
    /// The rotation of the environment map in studio space, if it is the studio environment, which rotates with the
    /// rig.
    environment_rotation: Option<Quat>,
    /// The intensity scale of `lights`.
    intensity_scale: f32,
    /// The intensity scale of the models' lights.
    model_light_scale: f32,
}

#[derive(Clone, Debug, Archive)]
struct StudioLight {
    /// The direction toward the light, in studio space.
    to_light: Vec3,
    /// The radiance of a diffuse surface that faces the light, as a fraction of its albedo.
    color: Vec3,
}

/// The direction toward the key light: upper left, where the studio environment has its largest softbox.
const TO_KEY_LIGHT: Vec3 = vec3(-0.42, 0.85, 0.27);

/// The lights for the studio environment, which itself provides the fill and rim light.
const STUDIO_LIGHTS: [StudioLight; 1] = [StudioLight { to_light: TO_KEY_LIGHT, color: Vec3::splat(0.58) }];
/// The sun for the sky environment.
const SKY_LIGHTS: [StudioLight; 1] = [StudioLight { to_light: TO_KEY_LIGHT, color: vec3(0.92, 0.76, 0.45) }];
/// The key, fill and rim lights for a scene with no environment. With the ambient light, they sum to about white.
const THREE_POINT_LIGHTS: [StudioLight; 3] = [
    StudioLight { to_light: vec3(-0.42, 0.84, 0.34), color: Vec3::splat(0.78) },
    StudioLight { to_light: vec3(0.8, 0.21, 0.56), color: Vec3::splat(0.15) },
    StudioLight { to_light: vec3(0.45, 0.08, -0.89), color: Vec3::splat(0.45) },
];

impl StudioRig {
    /// Creates the rig for the scene's environment. If that is the studio environment, its intensity in `settings` is
    /// scaled by the same factor as the rig's lights.
    pub fn new(scene: &Scene, settings: &mut Settings) -> Self {
        let model_lights = &scene.contents.flattened.peak_lights;
        let intensity_scale = if model_lights.is_empty() { 1.0 } else { DIMMED_STUDIO_SCALE };
        let lights: &[StudioLight] = match scene.environment() {
            EnvironmentChoice::None => &THREE_POINT_LIGHTS,
            EnvironmentChoice::Studio => &STUDIO_LIGHTS,
            EnvironmentChoice::Sky => &SKY_LIGHTS,
            EnvironmentChoice::File(_) => &[],
        };
        let studio_environment =
            settings.environment_light.as_mut().filter(|_| matches!(scene.environment(), EnvironmentChoice::Studio));
        let environment_rotation = studio_environment.map(|environment| {
            environment.intensity *= intensity_scale;
            resolve_environment_rotation(scene)
        });
        Self {
            lights: lights.into(),
            environment_rotation,
            intensity_scale,
            model_light_scale: compute_model_light_scale(model_lights, scene.contents.framing_subject()),
        }
    }

    /// Orients the rig to a camera: replaces the contents of `lights`, and rotates the environment in `settings`.
    pub fn update_lights(
        &self,
        world_from_camera: Quat,
        model_lights: &[Light],
        lights: &mut Vec<Light>,
        settings: &mut Settings,
    ) {
        let world_from_studio = world_from_camera
            * Quat::from_rotation_x(DEFAULT_ELEVATION)
            * self.environment_rotation.unwrap_or_default();
        if let Some(environment) = settings.environment_light.as_mut().filter(|_| self.environment_rotation.is_some()) {
            environment.rotation = world_from_studio;
        }
        lights.clear();
        lights.extend(self.lights.iter().enumerate().map(|(index, light)| Light {
            kind: LightKind::Directional { direction: world_from_studio * -light.to_light },
            color: light.color,
            // π cancels the 1/π of the Lambertian BRDF.
            intensity: PI * self.intensity_scale,
            attenuation: Light::INVERSE_SQUARE,
            casts_shadows: index == 0,
        }));
        lights.extend(
            model_lights.iter().map(|&light| Light { intensity: light.intensity * self.model_light_scale, ..light }),
        );
    }
}

/// Computes the auto-exposure scale of the models' lights: `min(1, MAX_MODEL_LIGHT_RESPONSE · π / E)`, where `E` is
/// their total illuminance at the subject's center.
///
/// Model files use anything from 1 to 100,000 lux for a correctly exposed image. One scale for all lights prevents
/// overexposure and preserves their ratios.
fn compute_model_light_scale(model_lights: &[Light], subject: FramingSubject) -> f32 {
    let (center, radius) = (subject.center().as_dvec3(), f64::from(subject.radius()));
    let illuminances = model_lights.iter().map(|light| {
        let intensity = f64::from(light.intensity) * f64::from(light.color.max_element());
        let (LightKind::Point { position, .. } | LightKind::Spot { position, .. }) = light.kind else {
            return intensity;
        };
        intensity / center.distance_squared(position.as_dvec3()).max(radius * radius / 4.0)
    });
    (MAX_MODEL_LIGHT_RESPONSE * f64::from(PI) / illuminances.sum::<f64>().abs()).min(1.0) as f32
}
