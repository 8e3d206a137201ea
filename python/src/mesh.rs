//! `alberti.Mesh`.

use std::path::PathBuf;
use std::sync::Arc;

use alberti::archive::Archive;
use alberti::formats::{LoadOptions, LoadedModel, MemorySource, MeshArrays, UpAxis, load_model, load_model_from};
use alberti::math::{Color, DVec2, DVec3, Vec4};
use alberti::model::{Model, Topology};
use alberti::scene::desc::{ModelSource, ObjectDesc, ShapeKind};
use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::arguments::{Any, Parse, PerAxis, parse};
use crate::arrays::{ANY, Array, create_matrix, to_untyped_array};
use crate::errors::{OrRaise, create_type_error, create_value_error, emit_warnings};
use crate::pickling::impl_pickling;
use crate::tables::AsInFile;
use crate::threads::{Executor, run_interruptibly};

/// Geometry that any number of objects and worlds can share: arrays, a model with its materials, or a primitive shape.
///
/// `vertices` has shape (V, 3). `faces` has shape (F, 3) for triangles, counterclockwise from the front, or (F, 2) for
/// lines; without it the vertices are a point cloud. `normals` (V, 3) are smoothed up to sharp edges by default. `uvs`
/// (V, 2) have their origin at the top left of a texture. `colors` (V, 3) or (V, 4) are sRGB if their dtype is uint8, and
/// otherwise linear in [0, 1]. Their alpha is ignored.
#[pyclass(frozen, module = "alberti")]
#[derive(Archive)]
pub struct Mesh {
    /// Only the keys that select the geometry.
    desc: ObjectDesc,
}

#[pymethods]
impl Mesh {
    #[new]
    #[pyo3(signature = (vertices, faces=None, *, normals=None, uvs=None, colors=None))]
    fn new(
        vertices: Any,
        faces: Option<Any>,
        normals: Option<Any>,
        uvs: Option<Any>,
        colors: Option<Any>,
    ) -> PyResult<Self> {
        let positions = Array::read_finite(&vertices, "vertices", &[ANY, 3])?.as_rows().to_vec();
        let (count, mut arrays) =
            (positions.len(), MeshArrays { positions, topology: Topology::Points, ..MeshArrays::default() });
        if let Some(faces) = faces {
            let faces = Array::<i64>::read_any_of(&faces, "faces", &[&[ANY, 3], &[ANY, 2]])?;
            arrays.topology = if faces.shape().get(1) == Some(&2) { Topology::Lines } else { Topology::Triangles };
            arrays.indices = faces.to_indices("faces", count)?;
        }
        if let Some(normals) = normals {
            let normals = Array::read_finite(&normals, "normals", &[count, 3])?;
            arrays.normals = normals.as_rows().iter().copied().map(DVec3::as_vec3).collect();
        }
        if let Some(uvs) = uvs {
            arrays.uvs =
                Array::read_finite(&uvs, "uvs", &[count, 2])?.as_rows().iter().copied().map(DVec2::as_vec2).collect();
        }
        if let Some(colors) = colors {
            arrays.colors = read_colors(&colors, count)?;
        }
        let model = run_interruptibly(vertices.py(), || arrays.build_model())?;
        model.or_raise_as(&[("positions", "vertices"), ("indices", "faces")]).map(|model| Self::from_model(model, None))
    }

    /// Loads a glTF, GLB, OBJ, STL or PLY file, with its materials, nodes and animation clips.
    ///
    /// An object rotates the model's `up_axis` to the world's. It is "z" for STL and "y" otherwise, as in a scene file.
    /// `variant` selects a glTF material variant. With `strict`, an `AssetWarning` is an error. The model may read files
    /// only below its own directory, or below `asset_root`.
    #[staticmethod]
    #[pyo3(signature = (path, *, up_axis=None, variant=None, strict=false, asset_root=None))]
    fn load(
        path: Any,
        up_axis: Option<Any>,
        variant: Option<Any>,
        strict: bool,
        asset_root: Option<Any>,
    ) -> PyResult<Self> {
        let (py, options) = (path.py(), read_load_options(up_axis, variant, strict, asset_root)?);
        parse!(path: PathBuf);
        let LoadedModel { model, up, warnings, .. } =
            run_interruptibly(py, move || load_model(path, &options))?.or_raise()?;
        emit_warnings(py, &warnings).map(|()| Self::from_model(model, Some(up)))
    }

    /// Converts a `trimesh.Trimesh`, `trimesh.Scene` or `trimesh.PointCloud`, with its colors and textures.
    #[staticmethod]
    fn from_trimesh(geometry: Any) -> PyResult<Self> {
        Self::read_trimesh(&geometry, "geometry")
    }

    /// Creates a box. `size` is one edge length or three.
    #[staticmethod]
    #[pyo3(name = "box")]
    fn create_box(size: Any) -> PyResult<Self> {
        parse!(size: PerAxis<3>);
        Self::from_shape(ShapeKind::Box, ObjectDesc { size: Some(size.0.into()), ..ObjectDesc::default() })
    }

    /// Creates a rectangle that faces up. `size` is one edge length or two.
    #[staticmethod]
    fn plane(size: Any) -> PyResult<Self> {
        parse!(size: PerAxis<2>);
        Self::from_shape(ShapeKind::Plane, ObjectDesc { size: Some(size.0.into()), ..ObjectDesc::default() })
    }

    /// Creates a sphere.
    #[staticmethod]
    fn sphere(radius: Any) -> PyResult<Self> {
        Self::from_round_shape(ShapeKind::Sphere, radius, None, None)
    }

    /// Creates a capsule along the up axis. `length` excludes its caps.
    #[staticmethod]
    fn capsule(radius: Any, length: Any) -> PyResult<Self> {
        Self::from_round_shape(ShapeKind::Capsule, radius, Some(length), None)
    }

    /// Creates a cylinder along the up axis.
    #[staticmethod]
    fn cylinder(radius: Any, length: Any) -> PyResult<Self> {
        Self::from_round_shape(ShapeKind::Cylinder, radius, Some(length), None)
    }

    /// Creates a cone that points up, centered at half its `length`.
    #[staticmethod]
    fn cone(radius: Any, length: Any) -> PyResult<Self> {
        Self::from_round_shape(ShapeKind::Cone, radius, Some(length), None)
    }

    /// Creates a torus around the up axis.
    #[staticmethod]
    fn torus(radius: Any, tube_radius: Any) -> PyResult<Self> {
        Self::from_round_shape(ShapeKind::Torus, radius, None, Some(tube_radius))
    }

    /// The number of triangles. For a shape, it is that of its finest level of detail.
    #[getter]
    fn triangle_count(&self) -> PyResult<u64> {
        Ok(self.get_model()?.counts().triangles)
    }

    /// The minimum and maximum corners of the bounding box, of shape (2, 3). The axis of a shape is Y here.
    #[getter]
    fn bounds<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let (model, executor) = (self.get_model()?, Executor::select(false)?);
        let bounds = executor.run(|| model.bounds());
        create_matrix(py, [bounds.min.to_array(), bounds.max.to_array()])
    }

    /// The names of the model's animation clips.
    #[getter]
    fn clip_names(&self) -> PyResult<Vec<String>> {
        Ok(self.get_model()?.clips().iter().map(|clip| clip.name.clone()).collect())
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<alberti.Mesh with {} triangles>", self.triangle_count()?))
    }
}

impl_pickling!(Mesh);

impl Mesh {
    /// Converts the argument `name`, which is a mesh or a trimesh object.
    pub fn from_any(value: &Any, name: &str) -> PyResult<Py<Self>> {
        value.parse(name).or_else(|_| Py::new(value.py(), Self::read_trimesh(value, name)?))
    }

    /// Returns `object` with this geometry.
    pub fn assign_to(&self, object: ObjectDesc) -> ObjectDesc {
        let ObjectDesc { shape, up, size, radius, length, tube_radius, .. } = self.desc;
        ObjectDesc { model: self.desc.model.clone(), shape, up, size, radius, length, tube_radius, ..object }
    }

    pub fn from_model(model: Model, up: Option<UpAxis>) -> Self {
        Self { desc: ObjectDesc { up, ..ObjectDesc::from_model(model) } }
    }

    fn from_shape(kind: ShapeKind, dimensions: ObjectDesc) -> PyResult<Self> {
        let desc = ObjectDesc { shape: Some(kind), ..dimensions };
        desc.validate().or_raise().map(|()| Self { desc })
    }

    fn from_round_shape(kind: ShapeKind, radius: Any, length: Option<Any>, tube_radius: Option<Any>) -> PyResult<Self> {
        parse!(radius: f64, length: Option<f64>, tube_radius: Option<f64>);
        Self::from_shape(kind, ObjectDesc { radius: Some(radius), length, tube_radius, ..ObjectDesc::default() })
    }

    /// Loads what trimesh exports: PLY, whose colors are sRGB like trimesh's, or GLB for textures and scenes.
    fn read_trimesh(geometry: &Any, name: &str) -> PyResult<Self> {
        let py = geometry.py();
        if !(geometry.hasattr("export")? && geometry.hasattr("bounds")?) {
            return Err(create_type_error(name, "an alberti.Mesh or a trimesh object", geometry));
        }
        let has_materials = geometry.hasattr("graph")? || geometry.getattr("visual")?.hasattr("material")?;
        let extension = if has_materials { "glb" } else { "ply" };
        let bytes = geometry.call_method("export", (), Some(&[("file_type", extension)].into_py_dict(py)?))?;
        let (path, mut source) = (format!("{name}.{extension}"), MemorySource::new());
        source.insert(&path, bytes.extract::<Vec<u8>>()?);
        let loaded =
            run_interruptibly(py, move || load_model_from(&source, path, &LoadOptions::default()))?.or_raise()?;
        emit_warnings(py, &loaded.warnings).map(|()| Self::from_model(loaded.model, None))
    }

    fn get_model(&self) -> PyResult<Arc<Model>> {
        if let Some(ModelSource::Memory(model)) = &self.desc.model {
            return Ok(model.clone());
        }
        let shape = self.desc.resolve_shape().expect("a mesh without a model is a shape");
        let mesh =
            Executor::select(false)?.run(|| shape.mesh()).map_err(alberti::Error::invalid_argument).or_raise()?;
        Ok(Arc::new(Model::from_part(mesh, alberti::model::Material::default())))
    }
}

pub fn read_load_options(
    up_axis: Option<Any>,
    variant: Option<Any>,
    strict: bool,
    asset_root: Option<Any>,
) -> PyResult<LoadOptions> {
    parse!(up_axis: Option<AsInFile<UpAxis>>, variant: Option<String>, asset_root: Option<PathBuf>);
    Ok(LoadOptions { asset_root, strict, up: up_axis.map(|axis| axis.0), variant })
}

fn read_colors(colors: &Any, count: usize) -> PyResult<Vec<Color>> {
    let (shapes, dtype): ([&[usize]; 2], _) = ([&[count, 3], &[count, 4]], to_untyped_array(colors, "colors")?.dtype());
    if (dtype.kind(), dtype.itemsize()) == (b'u', 1) {
        let array = Array::<u8>::read_any_of(colors, "colors", &shapes)?;
        let convert = |row: &[u8]| Color(std::array::from_fn(|index| row.get(index).copied().unwrap_or(u8::MAX)));
        return Ok(array.as_slice().chunks(array.shape().get(1).copied().unwrap_or(3)).map(convert).collect());
    }
    let array = Array::<f64>::read_any_of(colors, "colors", &shapes)?;
    if let Some(channel) = array.as_slice().iter().find(|channel| !(0.0..=1.0).contains(*channel)) {
        return Err(create_value_error("colors", format_args!("must be in [0, 1] or have dtype uint8, got {channel}")));
    }
    let convert =
        |row: &[f64]| Vec4::from(std::array::from_fn(|index| row.get(index).map_or(1.0, |&channel| channel as f32)));
    Ok(array
        .as_slice()
        .chunks(array.shape().get(1).copied().unwrap_or(3))
        .map(convert)
        .map(Color::from_linear)
        .collect())
}
