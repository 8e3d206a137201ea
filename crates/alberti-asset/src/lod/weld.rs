//! Recovering the connectivity of a mesh, whose meshlets each have their own copy of a shared vertex.

use alberti_core::math::Vec3;
use rayon::prelude::*;

use crate::{Float4, MAX_MESHLET_VERTICES, Mesh};

/// The attributes of a vertex. Those that the mesh lacks are zero.
pub struct Vertex {
    pub position: Vec3,
    pub normal: [f32; 3],
    pub uvs: [[f32; 2]; 2],
    pub color: Float4,
    pub tangent: Float4,
}

impl Vertex {
    /// Reads element `index` of the vertex arrays of `mesh`.
    pub fn read(mesh: &Mesh, index: u32) -> Self {
        let [[x, y, z, u], [normal @ .., v], [second_uv @ .., _, _], color, tangent] = read_attributes(mesh, index);
        Self { position: Vec3::new(x, y, z), normal, uvs: [[u, v], second_uv], color, tangent }
    }
}

fn read_attributes(mesh: &Mesh, index: u32) -> [Float4; 5] {
    [&mesh.position_u, &mesh.normal_v, &mesh.second_uv, &mesh.colors, &mesh.tangents]
        .map(|attribute| attribute.get(index as usize).copied().unwrap_or_default())
}

/// Returns bits that are equal for equal values, including zeros of opposite sign.
fn to_canonical_bits(value: f32) -> u32 {
    (value + 0.0).to_bits()
}

/// The relation of one element of a mesh's vertex arrays to the others.
#[derive(Clone, Copy, Default)]
pub struct WeldedVertex {
    /// The index that represents all vertices with the same attributes.
    pub vertex_index: u32,
    /// The index that represents all vertices with the same position.
    pub position_index: u32,
    /// Whether the vertices at this position differ in their UVs, color or bitangent sign.
    pub is_on_seam: bool,
}

/// Returns one element for each element of the vertex arrays of `mesh`.
pub fn weld_vertices(mesh: &Mesh) -> Vec<WeldedVertex> {
    let mut keys: Vec<([u32; 3], u32)> = (mesh.meshlets.iter().enumerate())
        .flat_map(|(index, meshlet)| (index * MAX_MESHLET_VERTICES..).take(meshlet.vertex_count.into()))
        .map(|index| ([0, 1, 2].map(|axis| to_canonical_bits(mesh.position_u[index][axis])), index as u32))
        .collect();
    keys.par_sort_unstable();

    let get_seam_key = |index| {
        let Vertex { uvs, color, tangent: [.., sign], .. } = Vertex::read(mesh, index);
        (uvs, color, sign)
    };
    let (mut welded, mut copies) = (vec![WeldedVertex::default(); mesh.position_u.len()], Vec::new());
    for coincident in keys.chunk_by(|first, second| first.0 == second.0) {
        let position_index = coincident[0].1;
        let is_on_seam = coincident[1..].iter().any(|&(_, index)| get_seam_key(index) != get_seam_key(position_index));
        copies.clear();
        copies.extend(coincident.iter().map(|&(_, index)| {
            (read_attributes(mesh, index).map(|attribute| attribute.map(to_canonical_bits)), index)
        }));
        copies.sort_unstable();
        for equal in copies.chunk_by(|first, second| first.0 == second.0) {
            for &(_, index) in equal {
                welded[index as usize] = WeldedVertex { vertex_index: equal[0].1, position_index, is_on_seam };
            }
        }
    }
    welded
}
