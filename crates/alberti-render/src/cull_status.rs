//! Reports the result of frustum culling for single instances, for tools that visualize it.

use crate::camera::Camera;
use crate::frustum::{FAR_PLANE_INDEX, NEAR_PLANE_INDEX, compute_object_frustum, is_box_behind, is_box_outside};
use crate::instance_setup::{InstanceViewData, PassKind};
use crate::view::Instance;

/// The result of testing the bounding box of an instance against the view frustum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CullStatus {
    /// Not culled. The test is conservative and ignores occlusion, so the instance may still cover no pixel.
    Drawn,
    /// Entirely behind the near plane.
    Behind,
    /// Entirely beyond the far plane.
    TooFar,
    /// Entirely outside a side plane, and neither `Behind` nor `TooFar`.
    Outside,
}

impl Camera {
    /// Applies the renderer's frustum culling test to `instance`, for a frame of `size` pixels.
    pub fn classify_instance(&self, instance: &Instance, size: [u32; 2]) -> CullStatus {
        let (view_transform, bounds) = (self.to_view_transform(size), instance.mesh.bounds());
        let view_data = InstanceViewData::new(instance, &view_transform, PassKind::Color);
        let frustum = compute_object_frustum(&view_data.clip_from_object, &view_transform, view_data.half_width);
        if !is_box_outside(&frustum, bounds) {
            CullStatus::Drawn
        } else if is_box_behind(&frustum.planes[NEAR_PLANE_INDEX], bounds) {
            CullStatus::Behind
        } else if is_box_behind(&frustum.planes[FAR_PLANE_INDEX], bounds) {
            CullStatus::TooFar
        } else {
            CullStatus::Outside
        }
    }
}
