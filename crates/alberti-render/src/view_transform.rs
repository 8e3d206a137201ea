//! The transforms from world space through camera space and clip space to pixels, for one camera and frame size.

use alberti_core::math::{Mat3, Vec2, Vec3, Vec4, vec2, vec4};

/// Fractional bits of the fixed-point grid that projected vertices snap to.
pub const SUBPIXEL_BITS: u32 = 8;
/// Grid steps per pixel.
pub const SUBPIXELS_PER_PIXEL: i32 = 1 << SUBPIXEL_BITS;
/// Distance from the center of the frame, in subpixels, within which triangles need no clipping. With a wider guard
/// band, the edge functions would overflow 32 bits.
pub const GUARD_BAND: f32 = 16_000.0 * SUBPIXELS_PER_PIXEL as f32;

/// Relative increase of the inverse depth of lines and points, so that they pass the depth test against coplanar faces.
pub const LINE_DEPTH_BIAS: f32 = 2e-4;

/// The rows of the matrix that transforms a point to clip space. After division by `w`, `x` and `y` are subpixels right
/// of and below the center of [`ViewTransform::center_pixel`], and `z` is the inverse depth.
///
/// Inverse depth is a reversed-Z depth value: it increases toward the camera and is linear in screen space. With a
/// perspective lens it is `1 / depth`, which as a float has the same relative precision at every distance. With an
/// orthographic lens it is `-depth`.
#[derive(Clone, Copy, Default)]
pub struct ClipRows {
    pub x: Vec4,
    pub y: Vec4,
    pub z: Vec4,
    pub w: Vec4,
}

/// The view and projection of a camera for one frame size.
///
/// Camera space has the camera at its origin, looking along -Z. Its unit is a power of two near the scale of the view,
/// so that scenes from atomic to planetary scale stay within the range of an `f32`.
#[derive(Clone, Copy)]
pub struct ViewTransform {
    /// Width and height of the frame, in pixels.
    pub size: [i32; 2],
    /// The pixel whose center is the origin of clip space.
    pub center_pixel: [i32; 2],
    /// In world space, in meters.
    pub camera_position: Vec3,
    /// Rotates world-space directions into camera space.
    pub view_rotation: Mat3,
    /// Camera-space units per meter.
    pub units_per_meter: f32,
    pub is_perspective: bool,
    /// Pixels per camera-space unit on the image plane, which a perspective lens has at a depth of one unit.
    pub focal_length: Vec2,
    /// Intersection of the optical axis with the image, in pixels from the top left corner.
    pub principal_point: Vec2,
    pub clip_from_camera: ClipRows,
    /// Inverse depth of the near plane.
    pub near: f32,
    /// Inverse depth of the far plane.
    pub far: f32,
    /// The greatest error of a simplified mesh where `w` is 1, in camera-space units. Zero disables simplification.
    /// Zooming keeps it, so the SSAO pass selects the same triangles as the color pass.
    pub lod_tolerance: f32,
}

/// Returns the greatest power of two that does not exceed `value`, which must be positive.
pub fn floor_to_power_of_two(value: f32) -> f32 {
    f32::from_bits(value.to_bits() & f32::INFINITY.to_bits())
}

impl ViewTransform {
    /// Returns the transform of the image scaled by `zoom` and cropped to `size` pixels, starting at pixel `origin`.
    pub fn zoom_and_crop(self, zoom: f32, origin: Vec2, size: [i32; 2]) -> Self {
        let (focal_length, principal_point, center_pixel) =
            (self.focal_length * zoom, self.principal_point * zoom - origin, size.map(|side| side / 2));
        let (shift, w) =
            (principal_point - (vec2(center_pixel[0] as f32, center_pixel[1] as f32) + 0.5), self.clip_from_camera.w);
        let x = (vec4(focal_length.x, 0.0, 0.0, 0.0) + w * shift.x) * SUBPIXELS_PER_PIXEL as f32;
        let y = (vec4(0.0, -focal_length.y, 0.0, 0.0) + w * shift.y) * SUBPIXELS_PER_PIXEL as f32;
        Self {
            size,
            center_pixel,
            focal_length,
            principal_point,
            clip_from_camera: ClipRows { x, y, ..self.clip_from_camera },
            ..self
        }
    }

    /// Transforms `point` from world space to camera space.
    pub fn transform_to_camera(&self, point: Vec3) -> Vec3 {
        self.view_rotation * (point - self.camera_position) * self.units_per_meter
    }

    /// Projects a camera-space `point` to pixels from the top left corner. Returns `None` if it is closer than the near
    /// plane.
    pub fn project_to_pixel(&self, point: Vec3) -> Option<Vec2> {
        let (rows, point) = (self.clip_from_camera, point.extend(1.0));
        let w = rows.w.dot(point);
        (rows.z.dot(point) <= self.near * w)
            .then(|| self.principal_point + self.focal_length * vec2(point.x, -point.y) / w)
    }
}
