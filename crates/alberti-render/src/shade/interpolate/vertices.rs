//! Gathering of the vertices of one triangle per lane.

use super::attribute::TriangleAttribute;
use crate::unroll::unroll;
use alberti_asset::{Float4, MAX_MESHLET_TRIANGLES, MAX_MESHLET_VERTICES, Mesh};
use alberti_core::simd::*;

/// The index buffer of a mesh, and the bounds of gathers from the mesh.
#[derive(Clone, Copy)]
pub struct TriangleSource<'a> {
    triangles: &'a [u8],
    last_triangle: u32,
    last_vertex: u32,
}

impl<'a> TriangleSource<'a> {
    #[inline(always)]
    pub fn new(mesh: &'a Mesh) -> Self {
        let triangles = mesh.triangles.as_flattened();
        Self {
            triangles,
            last_triangle: GatherIndices::max_index_in(triangles, 4),
            last_vertex: GatherIndices::max_index_in(bytemuck::cast_slice(&mesh.position_u), 8),
        }
    }
}

/// The locations of the vertices of 16 triangles. Each method depends on the previous one, and should run in a separate
/// loop over several packets to hide the latency.
#[derive(Clone, Copy, Default)]
pub struct TriangleVertices {
    triangles: GatherIndices,
    /// The offsets of the three vertices in the mesh's attribute arrays, in units of 8 bytes.
    vertex_offsets: [GatherIndices; 3],
}

impl TriangleVertices {
    /// Selects the triangles at the indices `slots` in the mesh.
    #[inline(always)]
    pub fn set_triangles<S: Simd>(&mut self, source: TriangleSource, slots: Ints<S>) {
        self.triangles.set(slots, source.last_triangle);
    }

    /// Reads the vertex indices. The arguments must equal those of [`TriangleVertices::set_triangles`].
    #[inline(always)]
    pub fn gather_offsets<S: Simd>(&mut self, source: TriangleSource, slots: Ints<S>) {
        let packed_indices = transpose_in_blocks(self.triangles.gather::<S, 4>(slots.simd, source.triangles))[0];
        let meshlet_index = slots >> MAX_MESHLET_TRIANGLES.ilog2() & (u32::MAX / MAX_MESHLET_TRIANGLES as u32) as i32;
        let first_vertex = meshlet_index << MAX_MESHLET_VERTICES.ilog2();
        let local_indices = [packed_indices & 0xff, packed_indices >> 8 & 0xff, packed_indices >> 16];
        for (offsets, local_index) in self.vertex_offsets.iter_mut().zip(local_indices) {
            offsets.set((first_vertex + local_index) << 1, source.last_vertex);
        }
    }

    /// Returns the four components of an attribute at the barycentric `weights` of the second and third vertices, and its
    /// w component at the three vertices. Evaluating before the transpose needs fewer registers than
    /// [`TriangleVertices::gather`].
    #[inline(always)]
    pub fn interpolate<S: Simd>(
        &self,
        attribute: &[Float4],
        weights: [Floats<S>; 2],
    ) -> ([Floats<S>; 4], TriangleAttribute<Floats<S>>) {
        let (simd, bytes, [a, b, c]) = (weights[0].simd, bytemuck::cast_slice(attribute), &self.vertex_offsets);
        let (a, b, c) =
            (a.check_bounds::<8, 1>([bytes]), b.check_bounds::<8, 1>([bytes]), c.check_bounds::<8, 1>([bytes]));
        let mut vectors = [[splat_i32(simd, 0); 4]; 4];
        unroll!(for index in [0, 1, 2, 3] {
            let ([a], [b], [c]) = (a.load(simd, index), b.load(simd, index), c.load(simd, index));
            let values = TriangleAttribute::<Floats<S>>::new(a.bitcast(), b.bitcast(), c.bitcast());
            let weights: [Floats<S>; 2] = [
                broadcast_in_blocks(weights[0].bitcast())[index].bitcast(),
                broadcast_in_blocks(weights[1].bitcast())[index].bitcast(),
            ];
            vectors[3][index] = values.evaluate(weights).bitcast();
            for (vectors, values) in vectors.iter_mut().zip(&values.0) {
                vectors[index] = values.bitcast();
            }
        });
        let [x, y, z, w] = transpose_in_blocks(vectors[3]);
        let [a, b, c] = [
            transpose_in_blocks(vectors[0])[3],
            transpose_in_blocks(vectors[1])[3],
            transpose_in_blocks(vectors[2])[3],
        ];
        (
            [x.bitcast(), y.bitcast(), z.bitcast(), w.bitcast()],
            TriangleAttribute([a.bitcast(), b.bitcast(), c.bitcast()]),
        )
    }

    /// Gathers the xyz and the w components of an attribute at the three vertices.
    #[inline(always)]
    pub fn gather<S: Simd>(
        &self,
        simd: S,
        attribute: &[Float4],
    ) -> (TriangleAttribute<Vec3s<S>>, TriangleAttribute<Floats<S>>) {
        let [a, b, c] = &self.vertex_offsets;
        let bytes = bytemuck::cast_slice(attribute);
        let [a, b, c] = [
            a.gather_float4::<S, 8>(simd, bytes),
            b.gather_float4::<S, 8>(simd, bytes),
            c.gather_float4::<S, 8>(simd, bytes),
        ];
        (
            TriangleAttribute::new(Vec3s::from_float4(a), Vec3s::from_float4(b), Vec3s::from_float4(c)),
            TriangleAttribute::new(a[3], b[3], c[3]),
        )
    }
}
