//! Polygon triangulation. A polygon with n vertices always yields n - 2 triangles with the polygon's winding.
//!
//! Each polygon is projected along the dominant axis of its area-weighted normal (Newell's method). It becomes a
//! triangle fan if possible, and is otherwise triangulated by ear clipping (Eberly, "Triangulation by Ear Clipping",
//! 2002).

use earcut::Earcut;

use super::faces::{ABSENT, Faces, get_or_absent, push_sparse};
use crate::limits::MAX_CONCAVE_VERTICES;
use alberti_core::Result;
use alberti_core::limits;
use alberti_core::math::{DVec2, DVec3, dvec2};

pub(super) fn triangulate(faces: Faces, positions: &[DVec3]) -> Result<Faces> {
    if faces.vertex_counts.is_empty() {
        return Ok(faces);
    }
    let mut triangles = Faces::default();
    triangles.positions.reserve_exact(3 * faces.triangle_count());
    let (mut triangulator, mut start) = (Triangulator::default(), 0);
    for face in 0..faces.count {
        let vertex_count = faces.vertex_counts.get(face).map_or(3, |&vertex_count| vertex_count as usize);
        let polygon = faces.positions[start..start + vertex_count].iter().map(|&index| positions[index as usize]);
        for triangle in triangulator.triangulate_polygon(polygon)? {
            push_sparse(&mut triangles.colors, triangles.count, get_or_absent(&faces.colors, face), ABSENT);
            let face_vertices = triangle.map(|vertex| faces.get_face_vertex(start + vertex as usize));
            triangles.push(&face_vertices, get_or_absent(&faces.smoothing_groups, face));
        }
        start += vertex_count;
    }
    Ok(triangles)
}

/// Scratch buffers that are reused from polygon to polygon.
#[derive(Default)]
struct Triangulator {
    /// The polygon's vertices, relative to the first.
    polygon: Vec<DVec3>,
    /// The vertices projected along the dominant axis of the normal, in counterclockwise order.
    projected: Vec<DVec2>,
    /// The output: three indices into `polygon` per triangle.
    indices: Vec<u32>,
    earcut: Earcut<f64>,
}

impl Triangulator {
    fn triangulate_polygon(&mut self, polygon: impl Iterator<Item = DVec3>) -> Result<&[[u32; 3]]> {
        self.project(polygon);
        // Any fan covers a convex polygon, and one of these two covers any quad that is not self-intersecting.
        if !self.try_fan(0) && !self.try_fan(1) {
            limits::check_count("vertices in one concave face", self.projected.len() as u64, MAX_CONCAVE_VERTICES)?;
            self.clip_ears();
        }
        Ok(self.indices.as_chunks().0)
    }

    fn project(&mut self, polygon: impl Iterator<Item = DVec3>) {
        let mut first = None;
        self.polygon.clear();
        self.polygon.extend(polygon.map(|point| point - *first.get_or_insert(point)));
        let normal: DVec3 = self.polygon[1..].windows(2).map(|edge| edge[0].cross(edge[1])).sum();
        let axis = normal.abs().max_position();
        let (u_axis, v_axis, sign) = ((axis + 1) % 3, (axis + 2) % 3, normal[axis].signum());
        self.projected.clear();
        self.projected.extend(self.polygon.iter().map(|point| dvec2(point[u_axis], point[v_axis] * sign)));
    }

    /// Triangulates as a fan around the vertex `apex`. Returns `false` if a triangle would be outside the polygon.
    fn try_fan(&mut self, apex: u32) -> bool {
        let vertex_count = self.projected.len() as u32;
        self.indices.clear();
        (apex + 1..apex + vertex_count - 1).all(|vertex| {
            let triangle = [apex, vertex, if vertex + 1 == vertex_count { 0 } else { vertex + 1 }];
            self.indices.extend(triangle);
            !is_clockwise(&self.projected, triangle)
        })
    }

    fn clip_ears(&mut self) {
        self.earcut.earcut(self.projected.iter().map(DVec2::to_array), &[], &mut self.indices);
        for triangle in self.indices.as_chunks_mut().0 {
            if is_clockwise(&self.projected, *triangle) {
                triangle.swap(1, 2);
            }
        }
        // Ear clipping skips collinear vertices. Degenerate triangles pad the count to n - 2.
        self.indices.resize(3 * (self.projected.len() - 2), 0);
    }
}

fn is_clockwise(points: &[DVec2], triangle: [u32; 3]) -> bool {
    let [a, b, c] = triangle.map(|vertex| points[vertex as usize]);
    (b - a).perp_dot(c - a) < 0.0
}
