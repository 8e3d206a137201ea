//! The default render settings, for every option that a scene leaves unset.

use super::water;
use crate::math::{Color, Quat};
use crate::model::Topology;
use crate::render::{Antialias, Camera, EnvironmentLight, Fog, Settings, Shading, Tonemap, Wireframe};
use crate::scene::{Background, Scene, Switch, find_plane_normal};

/// The background with studio lighting: a middle gray, which contrasts with white, black and shadows.
const STUDIO_BACKGROUND: Color = Color::rgb(0x80, 0x88, 0x94);

/// The ambient light of studio lighting without an environment.
const STUDIO_AMBIENT: f32 = 0.15;

/// The ambient occlusion radius, as a fraction of the scene's radius.
const OCCLUSION_RADIUS_FRACTION: f32 = 0.12;

/// The penumbra width of a studio light's shadow, in pixels per 1000 pixels of image height.
const STUDIO_SHADOW_SOFTNESS: f32 = 12.0;

/// The maximum penumbra width, in pixels.
const MAX_SHADOW_SOFTNESS: f32 = 64.0;

/// The most texture taps per pixel: enough for full sharpness down to a grazing angle of 15°.
const DEFAULT_MAX_ANISOTROPY: u32 = 4;

/// The distance in front of the scene's center at which fog starts, as a fraction of the scene's radius.
const FOG_START_FRACTION: f32 = 0.6;

/// Resolves the options to render settings. The fog range is fitted to the scene as seen from `initial_camera`.
pub(in crate::world) fn resolve_render_settings(scene: &Scene, initial_camera: &Camera) -> Settings {
    let (options, defaults, is_studio) = (scene.options(), Settings::default(), scene.has_studio_lighting());
    let (shading, environment_light) = (resolve_shading(scene), build_environment_light(scene));
    let background = match options.background {
        Some(Background::Color(color)) => color,
        // Points and lines are often white and unlit, so they keep the dark default background.
        _ if is_studio && has_filled_triangles(scene) => STUDIO_BACKGROUND,
        _ => defaults.background,
    };
    let occlusion_radius =
        options.occlusion_radius.unwrap_or(OCCLUSION_RADIUS_FRACTION * scene.contents.framing_subject().radius());
    Settings {
        shading,
        background,
        ambient: options.ambient.unwrap_or(if is_studio && environment_light.is_none() { STUDIO_AMBIENT } else { 0.0 }),
        environment_light,
        shadows: Switch::is_on(options.shadows, true),
        shadow_softness: resolve_shadow_softness(scene, scene.size()),
        ambient_occlusion_radius: Switch::is_on(options.occlusion, is_studio).then_some(occlusion_radius),
        fog: Switch::is_on(options.fog, false).then(|| fit_fog(scene, initial_camera, background)),
        water_volumes: water::list_visible_volumes(&scene.simulation_setup.water_volumes, &scene.contents).collect(),
        bloom: options.bloom.unwrap_or(defaults.bloom),
        exposure: options.exposure.unwrap_or(defaults.exposure),
        tonemap: options.tonemap.unwrap_or(if shading == Shading::Pbr { Tonemap::Neutral } else { Tonemap::None }),
        output_encoding: options.output_encoding.unwrap_or(defaults.output_encoding),
        antialias: options.antialias.unwrap_or(Antialias::Msaa4x),
        max_anisotropy: options.max_anisotropy.unwrap_or(DEFAULT_MAX_ANISOTROPY),
        lod_error: options.lod_error.unwrap_or(defaults.lod_error),
        wireframe: options.wireframe.unwrap_or(defaults.wireframe),
        wireframe_color: options.wireframe_color.unwrap_or(defaults.wireframe_color),
    }
}

/// Returns the penumbra width in pixels, for an image of `size`.
pub(super) fn resolve_shadow_softness(scene: &Scene, size: [u32; 2]) -> f32 {
    let softness = if scene.has_studio_lighting() { STUDIO_SHADOW_SOFTNESS * size[1] as f32 / 1000.0 } else { 0.0 };
    scene.options().shadow_softness.unwrap_or(softness.clamp(Settings::default().shadow_softness, MAX_SHADOW_SOFTNESS))
}

/// Whether the ground shadow is enabled. By default it needs studio lighting with shadows, non-planar geometry,
/// and no simulation, because bodies could fall through it.
pub(in crate::world) fn has_ground_shadow(scene: &Scene) -> bool {
    let is_enabled_by_default = || {
        let has_shadows = resolve_shading(scene) != Shading::Unlit && Switch::is_on(scene.options().shadows, true);
        let is_static_studio = scene.has_studio_lighting() && !scene.contents.is_dynamic;
        is_static_studio
            && has_shadows
            && has_filled_triangles(scene)
            && find_plane_normal(scene.contents.framing_subject()).is_none()
    };
    scene.options().ground_shadow.map_or_else(is_enabled_by_default, |switch| switch == Switch::On)
}

/// Whether the reference grid is enabled. It is off by default.
pub(in crate::world) fn has_grid(scene: &Scene) -> bool {
    Switch::is_on(scene.options().grid, false)
}

fn resolve_shading(scene: &Scene) -> Shading {
    scene.options().shading.unwrap_or(Shading::Pbr)
}

fn has_filled_triangles(scene: &Scene) -> bool {
    // An empty scene counts, because it is the start of a world that is built from code.
    let instances = &scene.contents.flattened.instances;
    scene.options().wireframe != Some(Wireframe::Only)
        && (instances.is_empty() || instances.iter().any(|instance| instance.mesh.topology() == Topology::Triangles))
}

/// The rotation of the environment map in upright space.
pub(super) fn resolve_environment_rotation(scene: &Scene) -> Quat {
    Quat::from_rotation_y((scene.options().environment_rotation.unwrap_or(0.0) % 360.0).to_radians())
}

fn build_environment_light(scene: &Scene) -> Option<EnvironmentLight> {
    Some(EnvironmentLight {
        environment: scene.environment().environment()?,
        intensity: scene.options().environment_intensity.unwrap_or(1.0),
        rotation: scene.upright_basis().orient_rotation(resolve_environment_rotation(scene)),
        visible: scene.options().background == Some(Background::Environment),
    })
}

/// By default, fog starts inside the scene's bounding sphere and is opaque at the far side of it.
fn fit_fog(scene: &Scene, camera: &Camera, background: Color) -> Fog {
    let (options, subject) = (scene.options(), scene.contents.framing_subject());
    let (distance, radius) = (camera.position.distance(subject.center()), subject.radius());
    let start = (options.fog_start)
        .or(options.fog_end.map(|_| 0.0))
        .unwrap_or((distance - FOG_START_FRACTION * radius).max(0.0));
    let end = options.fog_end.unwrap_or((distance + radius).max(start + radius));
    // A transparent background would give black fog.
    let default_color = if background == Color::NONE { STUDIO_BACKGROUND } else { background };
    Fog { color: options.fog_color.unwrap_or(default_color), start, end }
}
