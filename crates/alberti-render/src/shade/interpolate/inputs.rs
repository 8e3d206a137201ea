//! The per-instance constants of attribute interpolation.

use crate::pass::Tile;
use crate::varyings::AttributeMask;
use alberti_asset::Mesh;
use alberti_core::math::{Affine3, Mat3, Vec2};

/// The constants for interpolating the attributes of one instance in one tile.
pub struct InterpolationInputs<'a> {
    pub mesh: &'a Mesh,
    pub attributes: AttributeMask,
    pub first_id: i32,
    pub(super) camera_from_object: Affine3,
    pub(super) normal_matrix: Mat3,
    /// 1, or -1 if the transform is mirrored.
    pub(super) winding: f32,
    pub(super) two_sided: bool,
    /// The pixel at tile coordinates `p` is at `(p + origin) * step` on the image plane.
    pub(super) origin: Vec2,
    pub(super) step: Vec2,
    /// Clip-space w is `z * w_per_z + w_at_camera`, for camera-space z.
    pub(super) w_per_z: f32,
    pub(super) w_at_camera: f32,
}

impl<'a> InterpolationInputs<'a> {
    pub fn new(tile: &'a Tile, instance_index: u32, attributes: AttributeMask) -> Self {
        let ((instance, view_data), view_transform) = (tile.pass.instance(instance_index), &tile.pass.view_transform);
        Self {
            mesh: view_data.mesh(instance),
            attributes,
            first_id: tile.pass.instance_setup.first_id(instance_index) as i32,
            camera_from_object: view_data.camera_from_object,
            normal_matrix: if attributes.normal.is_some() { view_data.compute_normal_matrix() } else { Mat3::ZERO },
            winding: if view_data.is_mirrored { -1.0 } else { 1.0 },
            two_sided: view_data.two_sided,
            origin: Vec2::new(tile.origin[0] as f32, tile.origin[1] as f32) + 0.5 - view_transform.principal_point,
            step: Vec2::new(1.0, -1.0) / view_transform.focal_length,
            w_per_z: view_transform.clip_from_camera.w.z,
            w_at_camera: view_transform.clip_from_camera.w.w,
        }
    }

    /// Returns the matrix that transforms object-space tangents to camera space, at a length of about 1.
    pub(super) fn compute_tangent_matrix(&self) -> Mat3 {
        let matrix = self.camera_from_object.matrix3;
        matrix / matrix.abs().to_cols_array().into_iter().fold(0.0, f32::max)
    }
}
