//! Converts the cameras and `KHR_lights_punctual` lights that are attached to nodes.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use super::context::Context;
use super::document::{self, Camera};
use super::nodes::NodeTree;
use alberti_asset::{Lens, Light, LightKind, NodeCamera, NodeLight};
use alberti_core::math::Vec3;
use alberti_core::{Error, Result};

/// Returns the scene's cameras, in the order of the `cameras` array. One with an invalid projection is skipped with a
/// warning.
pub fn read_cameras(context: &Context, tree: &NodeTree, warnings: &mut Vec<Error>) -> Result<Vec<NodeCamera>> {
    let mut cameras = Vec::new();
    for (entry, node) in &tree.scene_nodes {
        let Some(index) = entry.camera else { continue };
        let camera = context.get::<Camera>(index, format_args!("{entry}.camera"))?;
        let name = entry.name.as_ref().or(camera.name.as_ref()).cloned().unwrap_or_default();
        let aspect_ratio = read_aspect_ratio(&camera);
        match convert_projection(&camera) {
            Some((lens, near, far)) => {
                cameras.push((camera.index, NodeCamera { name, node: *node, lens, aspect_ratio, near, far }))
            }
            None => warnings.push(
                Error::invalid_data(
                    "the camera is skipped because its projection or its near and far planes are invalid",
                )
                .at(&camera),
            ),
        }
    }
    cameras.sort_by_key(|&(index, _)| index);
    Ok(cameras.into_iter().map(|(_, camera)| camera).collect())
}

/// Returns the projection and the near and far distances, or `None` if they are invalid.
fn convert_projection(camera: &Camera) -> Option<(Lens, f32, f32)> {
    let (lens, near, far) = match (&camera.perspective, &camera.orthographic) {
        (Some(projection), _) if projection.yfov > 0.0 && projection.yfov < PI && projection.znear > 0.0 => {
            (Lens::Perspective { fov: projection.yfov }, projection.znear, projection.zfar.unwrap_or(f32::INFINITY))
        }
        (None, Some(projection)) if (2.0 * projection.ymag).is_normal() && projection.znear >= 0.0 => {
            (Lens::Orthographic { height: 2.0 * projection.ymag.abs() }, projection.znear, projection.zfar)
        }
        _ => return None,
    };
    (near < far).then_some((lens, near, far))
}

/// Returns the width of the view divided by its height. Some exporters write 0 for an unspecified width.
fn read_aspect_ratio(camera: &Camera) -> Option<f32> {
    let aspect_ratio = match (&camera.perspective, &camera.orthographic) {
        (Some(projection), _) => projection.aspect_ratio?,
        (None, projection) => {
            projection.as_ref().and_then(|projection| Some(projection.xmag? / projection.ymag))?.abs()
        }
    };
    (aspect_ratio > 0.0 && aspect_ratio.is_finite()).then_some(aspect_ratio)
}

pub fn read_lights(context: &Context, tree: &NodeTree) -> Result<Vec<NodeLight>> {
    let mut lights = Vec::new();
    for (entry, node) in &tree.scene_nodes {
        let Some(node_light) = &entry.extensions.punctual else { continue };
        let desc = context.get::<document::Light>(node_light.light, entry)?;
        let light = convert_light(&desc);
        if !(light.color * light.intensity).is_finite() {
            return Err(Error::invalid_data("the light's color times its intensity overflows a 32-bit float").at(desc));
        }
        lights.push(NodeLight { node: *node, light });
    }
    Ok(lights)
}

fn convert_light(desc: &document::Light) -> Light {
    let (position, direction) = (Vec3::ZERO, Vec3::NEG_Z);
    // Some exporters write 0 for an unlimited range.
    let range = desc.range.filter(|&range| range > 0.0).unwrap_or(f32::INFINITY);
    let outer_angle = desc.spot.outer_cone_angle.unwrap_or(FRAC_PI_4).clamp(0.0, FRAC_PI_2);
    let inner_angle = desc.spot.inner_cone_angle.clamp(0.0, outer_angle);
    Light {
        kind: match desc.kind {
            document::LightKind::Directional => LightKind::Directional { direction },
            document::LightKind::Point => LightKind::Point { position, range },
            document::LightKind::Spot => LightKind::Spot { position, direction, range, inner_angle, outer_angle },
        },
        color: desc.color.map_or(Vec3::ONE, Vec3::from).max(Vec3::ZERO),
        intensity: desc.intensity.unwrap_or(1.0).max(0.0),
        attenuation: Light::INVERSE_SQUARE,
        casts_shadows: true,
    }
}
