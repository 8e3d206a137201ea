//! Transforms the lights and cameras attached to a model's nodes to world space.

use crate::math::{DAffine3, DMat3, DQuat, DVec3, Vec2, Vec3};
use crate::model::{Lens, Light, LightKind, NodeCamera, NodeLight};
use crate::render::Camera;
use alberti_asset::Pose;

/// The minimum ratio of a camera's far distance to its near distance, which clips animate independently.
const MIN_FAR_NEAR_RATIO: f32 = 1.0 + f32::EPSILON;

/// Transforms a model's light to world space. As glTF specifies, the node's scale does not affect its range or
/// intensity. The object's scale does, so that a model is lit identically at any size.
pub(crate) fn transform_node_light(node_light: &NodeLight, pose: &Pose, world_from_model: &DAffine3) -> Light {
    let world_from_node = *world_from_model * pose.model_from_node(node_light.node);
    let transform_point = |point: Vec3| world_from_node.transform_point3(point.as_dvec3()).as_vec3();
    let transform_direction =
        |direction: Vec3| world_from_node.transform_vector3(direction.as_dvec3()).normalize_or_zero().as_vec3();
    let (mut light, scale) = (node_light.light, compute_mean_scale(world_from_model));
    if let LightKind::Directional { direction } | LightKind::Spot { direction, .. } = &mut light.kind {
        *direction = transform_direction(*direction);
    }
    if let LightKind::Point { position, range } | LightKind::Spot { position, range, .. } = &mut light.kind {
        (*position, *range) = (transform_point(*position), *range * scale);
        light.intensity *= scale * scale;
    }
    light
}

/// Transforms a model's camera to world space. Its lens and clip planes scale with the object, but not with the node.
pub(crate) fn transform_node_camera(node_camera: &NodeCamera, pose: &Pose, world_from_model: &DAffine3) -> Camera {
    let world_from_node = *world_from_model * pose.model_from_node(node_camera.node);
    let back = world_from_node.matrix3.z_axis.normalize_or(DVec3::Z);
    let right = world_from_node.matrix3.y_axis.cross(back).try_normalize();
    let right = right.unwrap_or_else(|| back.any_orthonormal_vector());
    let scale = compute_mean_scale(world_from_model);
    Camera {
        lens_shift: Vec2::ZERO,
        focal_length_ratio: 1.0,
        position: world_from_node.translation.as_vec3(),
        rotation: DQuat::from_mat3(&DMat3::from_cols(right, back.cross(right), back)).normalize().as_quat(),
        lens: match node_camera.lens {
            Lens::Orthographic { height } => Lens::Orthographic { height: height * scale },
            perspective => perspective,
        },
        near: node_camera.near * scale,
        far: (node_camera.far * scale).max(node_camera.near * scale * MIN_FAR_NEAR_RATIO),
    }
}

/// Computes the geometric mean of the three scale factors: `∛|det|`.
fn compute_mean_scale(transform: &DAffine3) -> f32 {
    libm::cbrt(transform.matrix3.determinant().abs()) as f32
}
