//! The debug draw backend that projects through a camera and draws directly into a frame.

use alberti_core::debug_draw::DebugDraw;

use crate::math::{Color, DVec3, Isometry, Vec2, Vec3, vec2};
use crate::render::{Camera, Frame, Intrinsics, Lens};

/// Draws world-space lines and points into a frame as they are submitted, clipped to the camera's near plane.
pub struct ImmediateDebugDraw<'a> {
    frame: &'a mut Frame,
    camera: Camera,
    camera_from_world: Isometry,
    intrinsics: Intrinsics,
}

impl<'a> ImmediateDebugDraw<'a> {
    /// Starts drawing over `frame`, which was rendered with `camera`.
    pub fn new(frame: &'a mut Frame, camera: Camera) -> Self {
        let camera_from_world = Isometry::new(camera.position, camera.rotation).inverse();
        Self { intrinsics: camera.intrinsics(frame.size()), frame, camera, camera_from_world }
    }

    /// Returns the world-space height of one pixel at `position`, for level-of-detail decisions. With a perspective
    /// camera it is negative behind the camera.
    pub fn compute_pixel_size(&self, position: Vec3) -> f32 {
        self.perspective_divisor(self.camera_from_world.point(position)) / self.intrinsics.focal_length.y
    }

    /// Projects a camera-space point to pixels. Intrinsics have pixel centers at integers, and frames at half-integers.
    fn project(&self, point: Vec3) -> Vec2 {
        self.intrinsics.principal_point
            + 0.5
            + self.intrinsics.focal_length * vec2(point.x, -point.y) / self.perspective_divisor(point)
    }

    /// The depth of a camera-space point, or 1 for an orthographic camera.
    fn perspective_divisor(&self, point: Vec3) -> f32 {
        if matches!(self.camera.lens, Lens::Perspective { .. }) { -point.z } else { 1.0 }
    }
}

impl DebugDraw for ImmediateDebugDraw<'_> {
    fn draw_line(&mut self, start: DVec3, end: DVec3, width: f32, color: Color) {
        let [mut nearer, mut farther] = [start, end].map(|point| self.camera_from_world.point(point.as_vec3()));
        if nearer.z < farther.z {
            std::mem::swap(&mut nearer, &mut farther);
        }
        let near_z = -self.camera.near;
        if farther.z >= near_z {
            return;
        }
        if nearer.z > near_z {
            nearer = farther.lerp(nearer, (near_z - farther.z) / (nearer.z - farther.z)).with_z(near_z);
        }
        let (start, end) = (self.project(farther), self.project(nearer));
        let frame_size = Vec2::from(self.frame.size().map(|length| length as f32));
        if start.max(end).cmpgt(Vec2::splat(-width)).all() && start.min(end).cmplt(frame_size + width).all() {
            self.frame.line(start, end, width, color);
        }
    }

    fn draw_point(&mut self, position: DVec3, diameter: f32, color: Color) {
        // Lines have round caps, so one of zero length is a disk.
        self.draw_line(position, position, diameter, color);
    }
}
