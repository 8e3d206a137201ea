//! `alberti.DeformableMesh`.

use alberti::archive::Archive;
use alberti::formats::default_material;
use alberti::math::{DVec2, DVec3, Vec3};
use alberti::model::{self, MeshData, Model};
use pyo3::prelude::*;

use crate::arguments::Any;
use crate::arrays::{ANY, Array};
use crate::errors::{OrRaise, create_value_error};
use crate::mesh::Mesh;
use crate::pickling::impl_pickling;
use crate::threads::{Executor, run_interruptibly};

/// Triangles whose vertices move in every frame, such as cloth. `deform` is several times as fast as a new `Mesh`.
///
/// `vertices` (V, 3) are any typical pose. `faces` (F, 3) and `uvs` (V, 2) are as for `Mesh`, and never change.
#[pyclass(frozen, module = "alberti")]
#[derive(Archive)]
pub struct DeformableMesh(model::DeformableMesh);

#[pymethods]
impl DeformableMesh {
    #[new]
    #[pyo3(signature = (vertices, faces, *, uvs=None))]
    fn new(vertices: Any, faces: Any, uvs: Option<Any>) -> PyResult<Self> {
        let positions = read_vectors(&vertices, "vertices", ANY)?;
        let indices = Array::<i64>::read(&faces, "faces", &[ANY, 3])?.to_indices("faces", positions.len())?;
        if indices.is_empty() {
            return Err(create_value_error("faces", "must not be empty"));
        }
        let mut data = MeshData { positions, indices, ..MeshData::default() };
        if let Some(uvs) = uvs {
            let uvs = Array::read_finite(&uvs, "uvs", &[data.positions.len(), 2])?;
            data.uvs[0] = uvs.as_rows().iter().copied().map(DVec2::as_vec2).collect();
        }
        let mesh = run_interruptibly(vertices.py(), || model::DeformableMesh::new(data))?;
        mesh.map(Self).map_err(|error| create_value_error("vertices", format_args!("or `uvs` are too large: {error}")))
    }

    /// Returns a `Mesh` with these `vertices` (V, 3). Without `normals` (V, 3), it is flat-shaded.
    #[pyo3(signature = (vertices, normals=None))]
    fn deform(&self, vertices: Any, normals: Option<Any>) -> PyResult<Mesh> {
        let (count, executor) = (self.0.vertex_count(), Executor::select(false)?);
        let positions = read_vectors(&vertices, "vertices", count)?;
        let normals = normals.map_or(Ok(Vec::new()), |normals| read_vectors(&normals, "normals", count))?;
        let deform = || self.0.deform(&positions, &normals).map(|mesh| Model::from_part(mesh, default_material()));
        let model = vertices.py().detach(|| executor.run(deform)).or_raise_as(&[("positions", "vertices")])?;
        Ok(Mesh::from_model(model, None))
    }

    fn __repr__(&self) -> String {
        format!("<alberti.DeformableMesh with {} vertices>", self.0.vertex_count())
    }
}

impl_pickling!(DeformableMesh);

fn read_vectors(value: &Any, name: &str, count: usize) -> PyResult<Vec<Vec3>> {
    Ok(Array::read_finite(value, name, &[count, 3])?.as_rows().iter().copied().map(DVec3::as_vec3).collect())
}
