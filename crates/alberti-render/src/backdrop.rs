//! The backdrop: an image in linear light of what is behind the transmissive surfaces, which they refract and blur.
//!
//! It is drawn only if such a surface is in view, and only for the tiles that one can sample. As in GPU renderers, it
//! holds no transmissive surface, so glass does not show other glass behind it.

use std::ops::Range;

use crate::pass::Pass;
use crate::pyramid::Pyramid;
use crate::varyings::Pair;
use crate::view_transform::ViewTransform;
use alberti_asset::{Float4, MaterialExtensions};
use alberti_core::Result;
use alberti_core::math::{Vec2, vec2};
use alberti_core::simd::*;

/// The base-2 logarithm of the frame height at which a roughness of `r` blurs over `2^(r · this)` pixels. It matches the
/// Khronos sample viewer, whose backdrop has 1,024 rows.
const LOG_REFERENCE_HEIGHT: f32 = 10.0;
/// The reach of a blur, in texels of its level: the filters of all finer levels, and the bilinear footprint.
const BLUR_REACH: f32 = 3.0;

/// The backdrop of a frame. Its color is premultiplied, and its alpha is 0 where only the background color is visible.
#[derive(Default)]
pub struct Backdrop {
    pyramid: Pyramid,
    /// The pixel of the frame at the top left of the pyramid.
    origin: Vec2,
    /// The frame's height divided by the reference height.
    blur_scale: f32,
}

impl Backdrop {
    /// Allocates the largest backdrop of a frame of `size`, or fails if it does not fit in memory.
    pub fn reserve_buffers(&mut self, size: [i32; 2]) -> Result<()> {
        // The widest blur is less than a pixel wider than the frame is high.
        self.pyramid.reserve(size, count_levels(size[1] as f32 + 1.0))
    }

    /// Finds the tiles that the transmissive instances of `pass` can sample, and calls `draw` with their bands, their
    /// columns and their pixels.
    pub fn update(&mut self, pass: &Pass, draw: impl FnOnce([Range<usize>; 2], &mut [Float4])) {
        let (view_transform, tile_size) = (&pass.view_transform, pass.tiling.tile_size);
        let frame_size = Vec2::from(view_transform.size.map(|side| side as f32));
        self.blur_scale = frame_size.y / libm::exp2f(LOG_REFERENCE_HEIGHT);
        let (mut min, mut max, mut max_blur_width) = (frame_size, Vec2::ZERO, 1.0_f32);
        for index in pass.instance_setup.iter_transmissive() {
            let (instance, view_data) = pass.instance(index);
            let Some(extensions) = &instance.material.extensions else { continue };
            let roughness = instance.material.roughness.clamp(0.0, 1.0) * get_roughness_scale(extensions);
            let blur_width = (libm::exp2f(LOG_REFERENCE_HEIGHT * roughness) - 1.0) * self.blur_scale + 1.0;
            let bounds = instance.mesh.bounds().transformed(&view_data.camera_from_object);
            let bounds = bounds.expanded(extensions.thickness * view_data.compute_mean_scale());
            let margin = Vec2::splat(2.0 * BLUR_REACH * blur_width);
            for corner in bounds.corners() {
                let pixel = view_transform.project_to_pixel(corner);
                min = min.min(pixel.map_or(Vec2::ZERO, |pixel| pixel - margin));
                max = max.max(pixel.map_or(frame_size, |pixel| pixel + margin));
            }
            max_blur_width = max_blur_width.max(blur_width);
        }
        let [columns, bands] = [0, 1].map(|axis| {
            let get_tile =
                |pixel: f32| ((pixel as i32).clamp(0, view_transform.size[axis] - 1) / tile_size[axis]) as usize;
            get_tile(min[axis])..get_tile(max[axis].max(min[axis])) + 1
        });
        let first = pass.tiling.get_tile_rect(bands.start, columns.start);
        let last = pass.tiling.get_tile_rect(bands.end - 1, columns.end - 1);
        self.origin = vec2(first.columns[0] as f32, first.rows[0] as f32);
        let size = [last.columns[1] + 1 - first.columns[0], last.rows[1] + 1 - first.rows[0]];
        draw([bands, columns], self.pyramid.reset(size, count_levels(max_blur_width)));
        self.pyramid.build_levels();
    }

    /// Returns the pyramid level that blurs as a surface of `roughness` does.
    #[inline(always)]
    pub fn compute_level<S: Simd>(&self, roughness: Floats<S>) -> Floats<S> {
        log2((exp2(roughness * LOG_REFERENCE_HEIGHT) - 1.0) * self.blur_scale + 1.0)
    }

    /// Samples the backdrop where the camera-space `point` appears.
    #[inline(always)]
    pub fn sample<S: Simd>(&self, view_transform: &ViewTransform, point: Vec3s<S>, level: Floats<S>) -> [Floats<S>; 4] {
        let ViewTransform { focal_length, principal_point, clip_from_camera, .. } = view_transform;
        let w_recip = splat_f32(level.simd, 1.0) / point.dot_affine_row(clip_from_camera.w).max_deterministic(1e-9);
        let center = principal_point - self.origin;
        let position: Pair<S> =
            [point.x * w_recip * focal_length.x + center.x, point.y * w_recip * -focal_length.y + center.y];
        self.pyramid.sample(position, level)
    }
}

/// Returns the number of pyramid levels for a blur of `blur_width` pixels.
fn count_levels(blur_width: f32) -> u32 {
    libm::log2f(blur_width).ceil() as u32 + 1
}

/// Returns the factor on the roughness of transmitted light. It falls to 0 with the difference between the indices of
/// refraction, since an interface that does not refract cannot blur.
pub fn get_roughness_scale(extensions: &MaterialExtensions) -> f32 {
    (2.0 * extensions.ior - 2.0).clamp(0.0, 1.0)
}
