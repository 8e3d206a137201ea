//! The interface for drawing diagnostic lines and points, modeled on Box2D's `b2DebugDraw`.

use crate::math::{Color, DAabb, DVec3};

/// Receives world-space lines and points, which are drawn over an image without a depth test.
///
/// Positions are 64-bit because navigation maps keep the coordinates of their files, which may be far from the origin.
/// Widths and diameters are in pixels, and do not depend on the distance from the camera.
pub trait DebugDraw {
    /// Draws a line segment that is `width` pixels wide.
    fn draw_line(&mut self, start: DVec3, end: DVec3, width: f32, color: Color);

    /// Draws a disk that is `diameter` pixels wide.
    fn draw_point(&mut self, position: DVec3, diameter: f32, color: Color);

    /// Draws a segment between each pair of consecutive vertices.
    fn draw_polyline(&mut self, vertices: &[DVec3], width: f32, color: Color) {
        for &[start, end] in vertices.array_windows() {
            self.draw_line(start, end, width, color);
        }
    }

    /// Draws the outline of a polygon. With fewer than three vertices, there is no closing edge.
    fn draw_polygon(&mut self, vertices: &[DVec3], width: f32, color: Color) {
        self.draw_polyline(vertices, width, color);
        if let &[first, _, .., last] = vertices {
            self.draw_line(last, first, width, color);
        }
    }

    /// Draws the 12 edges of an AABB, or nothing if it is empty.
    fn draw_aabb(&mut self, aabb: DAabb, width: f32, color: Color) {
        if aabb.is_empty() {
            return;
        }
        // Bit 1 of a corner's index selects the maximum Y. Both faces are listed in the same cyclic order.
        let corners = aabb.corners();
        let [bottom, top] = [[0, 1, 5, 4], [2, 3, 7, 6]].map(|face| face.map(|index| corners[index]));
        self.draw_polygon(&bottom, width, color);
        self.draw_polygon(&top, width, color);
        for (start, end) in bottom.into_iter().zip(top) {
            self.draw_line(start, end, width, color);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::dvec3;

    #[derive(Default)]
    struct LineRecorder(Vec<[DVec3; 2]>);

    impl DebugDraw for LineRecorder {
        fn draw_line(&mut self, start: DVec3, end: DVec3, _width: f32, _color: Color) {
            self.0.push([start, end]);
        }

        fn draw_point(&mut self, _position: DVec3, _diameter: f32, _color: Color) {}
    }

    #[test]
    fn draw_polygon_closes_outline_from_three_vertices() {
        for (vertex_count, expected_line_count) in [(0, 0), (1, 0), (2, 1), (3, 3)] {
            let mut recorder = LineRecorder::default();
            recorder.draw_polygon(&DVec3::AXES[..vertex_count], 1.0, Color::NONE);
            assert_eq!(recorder.0.len(), expected_line_count);
        }
    }

    #[test]
    fn draw_aabb_emits_four_distinct_edges_per_axis() {
        let (mut recorder, size) = (LineRecorder::default(), dvec3(1.0, 2.0, 3.0));
        recorder.draw_aabb(DAabb::EMPTY, 1.0, Color::NONE);
        recorder.draw_aabb(DAabb { min: DVec3::ZERO, max: size }, 1.0, Color::NONE);
        let edges: Vec<_> = recorder.0.into_iter().map(DAabb::from_points).collect();
        assert_eq!(edges.len(), 12);
        assert!(edges.iter().enumerate().all(|(index, edge)| !edges[..index].contains(edge)));
        for axis in DVec3::AXES {
            assert_eq!(edges.iter().filter(|edge| edge.size() == size * axis).count(), 4);
        }
    }
}
