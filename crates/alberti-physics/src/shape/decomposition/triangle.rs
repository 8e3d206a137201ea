//! Triangle soups.

use alberti_core::math::Vec3;

pub type Triangle = [Vec3; 3];

/// Returns the triangle's normal, scaled by twice its area.
pub fn compute_area_vector(&[a, b, c]: &Triangle) -> Vec3 {
    (b - a).cross(c - a)
}

/// Returns each distinct vertex once, in order of first occurrence.
pub fn collect_unique_vertices(triangles: &[Triangle]) -> Vec<Vec3> {
    let mut seen = foldhash::HashSet::default();
    seen.reserve(triangles.len());
    triangles.as_flattened().iter().copied().filter(|vertex| seen.insert(vertex.to_array().map(f32::to_bits))).collect()
}
