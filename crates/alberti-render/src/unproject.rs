//! Unprojection of a depth image to a point cloud.

use rayon::prelude::*;

use crate::camera::{Camera, Intrinsics};
use crate::target::{BufferLengthError, split_into_pixels};
use alberti_asset::Lens;
use alberti_core::math::{Mat3, Vec3};

/// The minimum number of pixels in a parallel task.
const MIN_TASK_PIXELS: usize = 1 << 15;

impl Camera {
    /// Writes the world-space point at the center of each pixel to `points`, 3 elements per pixel. `depth` is a
    /// row-major image of `size` pixels, in meters along the view axis, as
    /// [`RenderTarget::with_depth`](crate::RenderTarget::with_depth) requests it. A pixel whose depth is not finite,
    /// such as the background, gets three NaNs. For points in camera space, use a camera with the identity pose.
    ///
    /// ```
    /// use alberti_core::math::Vec3;
    /// use alberti_render::Camera;
    ///
    /// let mut point = [0.0; 3];
    /// Camera::looking_at(Vec3::Z * 4.0, Vec3::ZERO).unproject_depth(&[3.0], [1, 1], &mut point)?;
    /// assert_eq!(point, [0.0, 0.0, 1.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "point_cloud", alias = "backproject")]
    pub fn unproject_depth(&self, depth: &[f32], size: [u32; 2], points: &mut [f32]) -> Result<(), BufferLengthError> {
        BufferLengthError::check("depth", depth.len(), size, 1)?;
        let (points, width) = (split_into_pixels("points", points, size)?, size[0].max(1) as usize);
        let Intrinsics { focal_length, principal_point } = self.intrinsics(size);
        let (rotation, is_perspective) =
            (Mat3::from_quat(self.rotation), matches!(self.lens, Lens::Perspective { .. }));
        let (column_step, row_step) = (rotation.x_axis / focal_length.x, -rotation.y_axis / focal_length.y);
        let rows = points.par_chunks_mut(width).zip(depth.par_chunks(width)).enumerate();
        rows.with_min_len(MIN_TASK_PIXELS.div_ceil(width)).for_each(|(row, (points, depths))| {
            let row_offset = row_step * (row as f32 - principal_point.y);
            for (column, (point, &depth)) in points.iter_mut().zip(depths).enumerate() {
                let image_offset = row_offset + column_step * (column as f32 - principal_point.x);
                let offset = image_offset * if is_perspective { depth } else { 1.0 } - rotation.z_axis * depth;
                *point = if depth.is_finite() { self.position + offset } else { Vec3::NAN }.to_array();
            }
        });
        Ok(())
    }
}
