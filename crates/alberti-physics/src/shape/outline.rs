//! Point sets that approximate the convex parts of a collider.

use alberti_core::math::{Isometry, Vec3};

use super::collider::{Collider, ColliderGeometry};

/// A mesh with more triangles than this counts as one part.
const MAX_SEPARATE_TRIANGLES: usize = 256;

impl Collider {
    /// Returns world-space points on each convex part, for a body at `pose`. The convex hull of each set approximates
    /// its part. The parts of a mesh are its triangles, or the whole mesh if it has more than 256. A plane has none.
    pub fn collect_part_points(&self, pose: Isometry) -> Vec<Vec<Vec3>> {
        let mut parts = Vec::new();
        self.for_each_convex(|shape, transform| {
            let mut points = Vec::new();
            shape.draw_wireframe(&mut |start, end| {
                points.extend([start, end].map(|end| transform.transform_point3(end)))
            });
            parts.push(points);
        });
        if let ColliderGeometry::Mesh(mesh) = &self.geometry {
            let part_size = if mesh.triangles.len() > MAX_SEPARATE_TRIANGLES { mesh.triangles.len() } else { 1 };
            for triangles in mesh.triangles.chunks(part_size) {
                parts.push(triangles.iter().flat_map(|triangle| &triangle[..3]).copied().collect());
            }
        }
        parts.iter_mut().flatten().for_each(|point| *point = pose.point(*point + self.center_of_mass));
        parts
    }
}
