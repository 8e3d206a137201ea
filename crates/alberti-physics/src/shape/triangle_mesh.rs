//! Triangle mesh shapes, with a BVH and edge adjacency.

use super::convex_proxy::{ConvexProxy, CoreShape};
use alberti_core::archive::Archive;
use alberti_core::bvh::{Bvh, SweptAabb};
use alberti_core::math::{Aabb, Affine3, Plane, Vec3};
use alberti_core::simd::{SimdLevel, prefetch};
use alberti_core::{Invalid, parallel};

/// The most triangles that an overlap query prefetches at once.
const PREFETCH_BATCH_LEN: usize = 16;

#[derive(Debug, Archive)]
pub struct TriangleMesh {
    /// Three vertices and the unit normal of each triangle.
    pub triangles: Vec<[Vec3; 4]>,
    /// For the edge that starts at each vertex: the offset from the triangle's centroid to the opposite vertex of the
    /// adjacent triangle. Zero unless exactly two triangles share the edge.
    adjacent_offsets: Vec<[Vec3; 3]>,
    pub bvh: Bvh,
    pub bounds: Aabb,
}

impl TriangleMesh {
    /// Builds the mesh, discarding degenerate triangles.
    pub fn new(input_triangles: impl IntoIterator<Item = [Vec3; 3]>) -> Result<Self, Invalid> {
        let mut triangles = Vec::new();
        for [a, b, c] in input_triangles {
            [a, b, c].into_iter().try_for_each(|vertex| Invalid::check_finite(vertex, "triangles"))?;
            triangles.extend(Plane::through([a, b, c]).map(|plane| [a, b, c, plane.normal]));
        }
        Invalid::check(!triangles.is_empty(), "collider", "must have at least 1 triangle of nonzero area, got 0")?;
        let aabbs = triangles.iter().map(|&[a, b, c, _]| Aabb::from_points([a, b, c]));
        let (bvh, adjacent_offsets) =
            parallel::join(|| Bvh::from_aabbs(aabbs), || compute_adjacent_offsets(&triangles));
        Ok(Self { bounds: bvh.bounds(), triangles, adjacent_offsets, bvh })
    }

    /// Calls `visit` with the index of each triangle whose AABB the local `sweep` intersects. The triangles of a
    /// batch are prefetched before any is visited, so that their cache misses overlap.
    #[inline]
    pub fn query_triangles(&self, simd_level: SimdLevel, sweep: &SweptAabb, mut visit: impl FnMut(u32)) {
        let (mut batch, mut batch_len) = ([0; PREFETCH_BATCH_LEN], 0);
        let mut visit_batch = |batch: &[u32]| batch.iter().for_each(|&index| visit(index));
        self.bvh.cast_aabb(simd_level, sweep, !0, &mut |index| {
            if batch_len == PREFETCH_BATCH_LEN {
                visit_batch(&batch);
                batch_len = 0;
            }
            // An element may span two cache lines, and then ends in the first line of the next element.
            for index in [index as usize, index as usize + 1] {
                prefetch(&self.triangles, index);
                prefetch(&self.adjacent_offsets, index);
            }
            (batch[batch_len], batch_len) = (index, batch_len + 1);
            sweep.max_time
        });
        visit_batch(&batch[..batch_len]);
    }

    /// Returns the world-space proxy of triangle `index`. `is_rotated` is false if `world_from_local` only translates.
    #[inline(always)]
    pub fn triangle_proxy(&self, index: u32, world_from_local: &Affine3, is_rotated: bool) -> ConvexProxy<'_> {
        let [a, b, c, normal] = self.triangles[index as usize];
        // Most terrain is not rotated, and skips the matrix product.
        let rotate = |vector: Vec3| if is_rotated { world_from_local.matrix3 * vector } else { vector };
        let translation = world_from_local.translation;
        let vertices = [rotate(a) + translation, rotate(b) + translation, rotate(c) + translation];
        let core = CoreShape::Triangle {
            vertices,
            normal: rotate(normal),
            adjacent_offsets: &self.adjacent_offsets[index as usize],
        };
        ConvexProxy {
            center: (vertices[0] + vertices[1] + vertices[2]) * (1.0 / 3.0),
            ..ConvexProxy::new(core, 0.0, world_from_local)
        }
    }
}

/// Matches edges by the positions of their endpoints, because model files duplicate a vertex wherever its normal or
/// texture coordinates change. An edge's index is `3 × triangle + start vertex`.
fn compute_adjacent_offsets(triangles: &[[Vec3; 4]]) -> Vec<[Vec3; 3]> {
    let get_endpoints = |edge: usize| [0, 1].map(|endpoint| triangles[edge / 3][(edge + endpoint) % 3]);
    let compute_key = |edge: usize| {
        // Adding 0.0 converts -0.0 to +0.0, so that equal positions have equal bits.
        let [start, end] = get_endpoints(edge).map(|endpoint| (endpoint + 0.0).to_array().map(f32::to_bits));
        (start.min(end), start.max(end))
    };
    let compute_offset = |edge: usize, twin_edge: usize| {
        triangles[twin_edge / 3][(twin_edge + 2) % 3] - triangles[edge / 3][..3].iter().sum::<Vec3>() / 3.0
    };
    let mut edges: Vec<_> = parallel::map_indices(3 * triangles.len(), 1, |edge| (compute_key(edge), edge as u32));
    parallel::sort_unstable(&mut edges);
    let mut offsets = vec![[Vec3::ZERO; 3]; triangles.len()];
    for coincident_edges in edges.chunk_by(|first, second| first.0 == second.0) {
        if let [(_, first), (_, second)] = *coincident_edges {
            offsets.as_flattened_mut()[first as usize] = compute_offset(first as usize, second as usize);
            offsets.as_flattened_mut()[second as usize] = compute_offset(second as usize, first as usize);
        }
    }
    offsets
}
