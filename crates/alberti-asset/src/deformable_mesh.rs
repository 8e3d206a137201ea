//! Meshes whose vertices a program moves in every frame, such as cloth or a skin from another simulator.

use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::math::Vec3;

use crate::mesh::sanitize_normal;
use crate::meshlet::{MeshletBuilder, build_attribute};
use crate::{Mesh, MeshData, MeshError};

/// A mesh with fixed indices, UVs and colors, whose vertices move. It is partitioned into meshlets once, in its rest
/// pose, so [`DeformableMesh::deform`] is several times as fast as [`Mesh::new`].
#[derive(Clone, Debug, Archive)]
pub struct DeformableMesh {
    rest_mesh: Mesh,
    /// The index in the source data of each element of the mesh's vertex arrays.
    source_indices: Vec<u32>,
    vertex_count: usize,
}

impl DeformableMesh {
    /// Validates the rest pose `data`. Its normals, tangents, joint influences and morph targets are not used.
    pub fn new(data: MeshData) -> Result<Self, MeshError> {
        let MeshData { topology, positions, uvs, colors, indices, .. } = data;
        let data = MeshData { topology, positions, uvs, colors, indices, ..MeshData::default() };
        let mut meshlets = MeshletBuilder::default();
        Ok(Self {
            rest_mesh: Mesh::partition_with(&data, &mut meshlets)?.with_full_detail(),
            source_indices: build_attribute(&meshlets, true, |vertex| vertex as u32),
            vertex_count: data.positions.len(),
        })
    }

    /// The length of the arrays that [`DeformableMesh::deform`] takes.
    pub fn vertex_count(&self) -> usize {
        self.vertex_count
    }

    /// Returns the mesh with new `positions` and `normals`. If `normals` is empty, its triangles are flat-shaded.
    pub fn deform(&self, positions: &[Vec3], normals: &[Vec3]) -> Result<Mesh, Invalid> {
        self.validate_attribute(positions, "positions")?;
        if !normals.is_empty() {
            self.validate_attribute(normals, "normals")?;
        }
        let mut mesh = self.rest_mesh.clone();
        for (value, &index) in mesh.position_u.iter_mut().zip(&self.source_indices) {
            positions[index as usize].write_to_slice(value);
        }
        mesh.has_normals = !normals.is_empty();
        if mesh.has_normals {
            mesh.normal_v.resize(self.source_indices.len(), [0.0; 4]);
            for (value, &index) in mesh.normal_v.iter_mut().zip(&self.source_indices) {
                sanitize_normal(normals[index as usize]).write_to_slice(value);
            }
        }
        // As for skinning, normal cones would cost more than their culling saves.
        mesh.update_bounds(false);
        Ok(mesh)
    }

    fn validate_attribute(&self, values: &[Vec3], field: &'static str) -> Result<(), Invalid> {
        let (expected, length) = (self.vertex_count, values.len());
        Invalid::check(length == expected, field, format_args!("must have {expected} items, got {length}"))?;
        match values.iter().position(|value| !value.is_finite()) {
            Some(index) => Err(Invalid::new(field, format!("must be finite, got {} at index {index}", values[index]))),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use alberti_core::math::{vec2, vec3};
    use alberti_core::rng::Rng;

    use super::*;

    const SIDE: u32 = 30;

    fn create_grid() -> MeshData {
        let coordinates = (0..SIDE * SIDE).map(|index| vec2((index % SIDE) as f32, (index / SIDE) as f32));
        let corners = (0..SIDE * (SIDE - 1)).filter(|index| index % SIDE != SIDE - 1);
        MeshData {
            positions: coordinates.clone().map(|point| point.extend(0.0)).collect(),
            uvs: [coordinates.collect(), Vec::new()],
            indices: corners.flat_map(|first| [0, 1, SIDE, 1, SIDE + 1, SIDE].map(|offset| first + offset)).collect(),
            ..MeshData::default()
        }
    }

    #[test]
    fn deform_gives_each_vertex_its_position_normal_and_uv() {
        let (data, mut rng) = (create_grid(), Rng::new(1));
        let mut create_vectors =
            || Vec::from_iter((0..SIDE * SIDE).map(|_| vec3(rng.next_f32(), rng.next_f32(), 0.1) / 2.0));
        let (positions, normals) = (create_vectors(), create_vectors());
        let mesh = DeformableMesh::new(data.clone()).unwrap().deform(&positions, &normals).unwrap();
        assert!(mesh.meshlets.len() > 1);
        for meshlet in 0..mesh.meshlets.len() {
            let (center, half_size) = mesh.get_meshlet_bounds(meshlet);
            let vertices = mesh.meshlet_attribute(&mesh.position_u, meshlet).iter();
            for (&[x, y, z, u], normal_v) in vertices.zip(mesh.meshlet_attribute(&mesh.normal_v, meshlet)) {
                // The UV of a vertex is its column and row.
                let index = (u + normal_v[3] * SIDE as f32) as usize;
                assert_eq!((vec3(x, y, z), Vec3::from_slice(normal_v)), (positions[index], normals[index]));
                assert!((positions[index] - center).abs().cmple(half_size).all());
            }
        }
        let expected =
            data.indices.as_chunks().0.iter().map(|triangle| triangle.map(|index| positions[index as usize]));
        let actual = Vec::from_iter(mesh.triangle_positions());
        assert!(actual.len() == expected.len() && expected.into_iter().all(|triangle| actual.contains(&triangle)));
    }

    #[test]
    fn deform_with_invalid_attribute_names_it() {
        let data = create_grid();
        let (mut values, mesh) = (data.positions.clone(), DeformableMesh::new(data.clone()).unwrap());
        assert_eq!(mesh.deform(&values[1..], &[]).unwrap_err().field, "positions");
        values[7].y = f32::NAN;
        assert_eq!(mesh.deform(&data.positions, &values).unwrap_err().field, "normals");
    }
}
