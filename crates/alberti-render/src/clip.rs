//! Clipping against the near plane and the guard band, in homogeneous coordinates.
//!
//! Sutherland and Hodgman, "Reentrant Polygon Clipping", 1974.

use crate::view_transform::GUARD_BAND;
use alberti_core::math::Vec4;

/// Each of the five planes adds at most one vertex to a triangle. The remaining capacity is for vertices that rounding
/// adds.
const MAX_VERTICES: usize = 12;

/// A convex polygon in clip space.
#[derive(Clone, Copy, Default)]
pub struct Polygon {
    vertices: [Vec4; MAX_VERTICES],
    vertex_count: usize,
}

impl Polygon {
    pub fn vertices(&self) -> &[Vec4] {
        &self.vertices[..self.vertex_count]
    }

    fn push(&mut self, vertex: Vec4) {
        if self.vertex_count < MAX_VERTICES && vertex.is_finite() {
            self.vertices[self.vertex_count] = vertex;
            self.vertex_count += 1;
        }
    }

    /// Keeps the part of the polygon whose dot product with `plane` is not negative.
    #[inline]
    fn clip_to_plane(&mut self, plane: Vec4) {
        let is_inside = |vertex: Vec4| plane.dot(vertex) >= 0.0;
        if self.vertices().iter().all(|&vertex| is_inside(vertex)) {
            return;
        }
        let (input, vertex_count) = (self.vertices, std::mem::take(&mut self.vertex_count));
        let mut from = input[vertex_count - 1];
        for &to in &input[..vertex_count] {
            match (is_inside(from), is_inside(to)) {
                (true, true) => self.push(to),
                (true, false) => self.push(intersect_edge(from, to, plane)),
                (false, true) => {
                    self.push(intersect_edge(to, from, plane));
                    self.push(to);
                }
                (false, false) => {}
            }
            from = to;
        }
    }
}

/// Returns the intersection of an edge with `plane`.
///
/// It always interpolates from the inside endpoint, so that two triangles that share the edge get identical bits. It
/// uses `f64`, because an edge that is kilometers long may be clipped a centimeter from the camera.
fn intersect_edge(inside: Vec4, outside: Vec4, plane: Vec4) -> Vec4 {
    let [inside, outside, plane] = [inside, outside, plane].map(|vector| vector.as_dvec4());
    (inside + (outside - inside) * (plane.dot(inside) / plane.dot(inside - outside)).clamp(0.0, 1.0)).as_vec4()
}

/// Clips a clip-space triangle to the guard band and to the near plane, whose inverse depth is `near`.
pub fn clip_triangle(vertices: [Vec4; 3], near: f32) -> Polygon {
    let mut polygon = Polygon::default();
    vertices.into_iter().for_each(|vertex| polygon.push(vertex));
    get_clip_planes(near).for_each(|plane| polygon.clip_to_plane(plane));
    polygon
}

/// Clips a line segment like [`clip_triangle`]. Returns `None` if nothing remains.
pub fn clip_line(endpoints: [Vec4; 2], near: f32) -> Option<[Vec4; 2]> {
    get_clip_planes(near).try_fold(endpoints, |[a, b], plane| match (plane.dot(a) >= 0.0, plane.dot(b) >= 0.0) {
        (true, true) => Some([a, b]),
        (true, false) => Some([a, intersect_edge(a, b, plane)]),
        (false, true) => Some([intersect_edge(b, a, plane), b]),
        (false, false) => None,
    })
}

fn get_clip_planes(near: f32) -> impl Iterator<Item = Vec4> {
    let sides = [Vec4::X, Vec4::NEG_X, Vec4::Y, Vec4::NEG_Y].map(|side| Vec4::W * GUARD_BAND - side);
    [Vec4::W * near - Vec4::Z].into_iter().chain(sides)
}
