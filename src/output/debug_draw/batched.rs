//! The debug draw backend that projects primitives into an [`OverlayMesh`].

use alberti_core::debug_draw::DebugDraw;

use super::overlay_mesh::OverlayMesh;
use crate::math::{Color, DVec3, Vec2};

/// An orthographic view of a scene or a navigation map. Lines need no near-plane clipping in it.
pub trait ScreenProjection {
    /// Projects `point` to pixels: origin top left, +Y down.
    fn project(&self, point: DVec3) -> Vec2;

    /// Whether scene geometry lies between `point` and the camera.
    fn is_occluded(&self, _point: DVec3) -> bool {
        false
    }
}

/// Appends world-space lines and points to an [`OverlayMesh`]. Single lines have butt caps, and take two triangles
/// each; polylines have round caps and joins.
pub struct BatchedDebugDraw<'a, P> {
    mesh: &'a mut OverlayMesh,
    projection: &'a P,
}

impl<'a, P: ScreenProjection> BatchedDebugDraw<'a, P> {
    pub fn new(mesh: &'a mut OverlayMesh, projection: &'a P) -> Self {
        Self { mesh, projection }
    }
}

impl<P: ScreenProjection> DebugDraw for BatchedDebugDraw<'_, P> {
    fn draw_line(&mut self, start: DVec3, end: DVec3, width: f32, color: Color) {
        self.mesh.add_segment([start, end].map(|point| self.projection.project(point)), width, color);
    }

    fn draw_point(&mut self, position: DVec3, diameter: f32, color: Color) {
        self.mesh.add_disk(self.projection.project(position), diameter, color);
    }

    fn draw_polyline(&mut self, vertices: &[DVec3], width: f32, color: Color) {
        let pixels: Vec<_> = vertices.iter().map(|&vertex| self.projection.project(vertex)).collect();
        self.mesh.add_polyline(&pixels, width, color);
    }
}
