//! Adding, finding, moving and changing objects.

use alberti::math::{Color, DMat4, DQuat, DVec3};
use alberti::scene::desc::{BodyDesc, MaterialChoice, ObjectDesc};
use alberti::scene::{ObjectId, Transform};
use alberti::world::EditError;
use pyo3::prelude::*;

use super::keys::{resolve_all, resolve_parent};
use super::{ObjectKey, World};
use crate::arguments::{Any, PerAxis, parse};
use crate::arrays::{Array, create_matrix, create_vector};
use crate::errors::{ArgumentNames, InvalidArgumentError, LibraryError, OrRaise};
use crate::mesh::Mesh;
use crate::tables::AsInFile;
use crate::threads::Executor;

const ARGUMENT_NAMES: ArgumentNames = &[("rotation", "orientation"), ("model", "mesh")];

#[pymethods]
impl World {
    /// Adds an object, and returns its id. `mesh` is a `Mesh` or a trimesh object; without one the object is a group.
    ///
    /// `material` replaces the mesh's materials, and `color` their base color. `orientation` is a quaternion (x, y, z, w),
    /// and `scale` one factor or three. They and `position` are relative to `parent`. `body` is a `RigidBody` or its type.
    /// `class_id` is the object's value in `Frame.class_ids`.
    ///
    /// `scene_keys` has any other keys of an `[[object]]` table, such as `agent`, `controller`, `keyframes` or `node_ids`,
    /// written as in a scene file.
    #[pyo3(signature = (
        mesh=None, *, material=None, color=None, position=None, orientation=None, scale=None, name=None, parent=None,
        body=None, visible=None, class_id=None, scene_keys=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keyword arguments")]
    fn add_object(
        &self,
        py: Python,
        mesh: Option<Any>,
        material: Option<Any>,
        color: Option<Any>,
        position: Option<Any>,
        orientation: Option<Any>,
        scale: Option<Any>,
        name: Option<Any>,
        parent: Option<Any>,
        body: Option<Any>,
        visible: Option<Any>,
        class_id: Option<Any>,
        scene_keys: Option<Any>,
    ) -> PyResult<u32> {
        parse!(material: Option<MaterialChoice>, color: Option<Color>, position: Option<DVec3>, orientation: Option<DQuat>);
        parse!(scale: Option<PerAxis<3>>, name: Option<String>, parent: Option<ObjectKey>, body: Option<BodyDesc>);
        parse!(visible: Option<bool>, class_id: Option<u32>, scene_keys: Option<AsInFile<ObjectDesc>>);
        let mut desc = scene_keys.map_or_default(|keys| keys.0);
        if let Some(mesh) = mesh {
            desc = Mesh::from_any(&mesh, "mesh")?.get().assign_to(desc);
        }
        let mut desc = ObjectDesc {
            material: material.or(desc.material),
            color: color.or(desc.color),
            position: position.or(desc.position),
            rotation: orientation.map(Into::into).or(desc.rotation),
            scale: scale.map(|scale| scale.0.into()).or(desc.scale),
            name: name.or(desc.name),
            body: body.or(desc.body),
            visible: visible.or(desc.visible),
            class_id: class_id.or(desc.class_id),
            ..desc
        };
        // Building a model's collider or a navmesh is parallel.
        let executor = Executor::select(desc.model.is_some() && desc.body.is_some() || desc.agent.is_some())?;
        self.edit_detached(py, &executor, |world| {
            desc.parent = resolve_parent(parent.as_ref(), world)?.map(Into::into).or(desc.parent.take());
            world.spawn(&desc).map(ObjectId::instance_id).or_raise_as(ARGUMENT_NAMES)
        })
    }

    /// Removes an object and its descendants, with their bodies, joints and lights.
    fn remove_object(&self, py: Python, object: Any) -> PyResult<()> {
        parse!(object: ObjectKey);
        self.edit(py, |world| world.remove(object.resolve(world, "object")?).or_raise())
    }

    /// The ids of all objects, in ascending order.
    #[getter]
    fn objects(&self, py: Python) -> PyResult<Vec<u32>> {
        self.read(py, |world| Ok(world.objects().into_iter().map(ObjectId::instance_id).collect()))
    }

    /// Returns the id of the object called `name`, or `None`.
    fn find_object(&self, py: Python, name: Any) -> PyResult<Option<u32>> {
        parse!(name: String);
        self.read(py, |world| Ok(world.find_object(&name).map(ObjectId::instance_id)))
    }

    /// The name of each value that `Frame.ids` can have. In a loaded model, each node has its own value.
    #[getter]
    fn segment_names(&self, py: Python) -> PyResult<std::collections::BTreeMap<u32, String>> {
        self.read(py, |world| {
            Ok(world.segments().map(|segment| (segment.instance_id, segment.name().into())).collect())
        })
    }

    /// Returns an object's name, or `None`.
    fn get_name(&self, py: Python, object: Any) -> PyResult<Option<String>> {
        parse!(object: ObjectKey);
        self.read(py, |world| Ok(object.get_object(world, "object")?.name().map(String::from)))
    }

    /// Returns an object's position and orientation, relative to its parent.
    fn get_pose<'py>(&self, py: Python<'py>, object: Any) -> PyResult<(Any<'py>, Any<'py>)> {
        parse!(object: ObjectKey);
        let transform = self.read(py, |world| Ok(object.get_object(world, "object")?.transform()))?;
        Ok((create_vector(py, transform.position.to_array()), create_vector(py, transform.rotation.to_array())))
    }

    /// Like `get_pose`, for N `objects`. Returns arrays of shapes (N, 3) and (N, 4).
    fn get_poses<'py>(&self, py: Python<'py>, objects: Any) -> PyResult<(Any<'py>, Any<'py>)> {
        parse!(objects: Vec<ObjectKey>);
        let transforms: Vec<Transform> = self
            .read(py, |world| objects.iter().map(|key| Ok(key.get_object(world, "objects")?.transform())).collect())?;
        let positions = create_matrix(py, transforms.iter().map(|transform| transform.position.to_array()))?;
        Ok((positions, create_matrix(py, transforms.iter().map(|transform| transform.rotation.to_array()))?))
    }

    /// Returns the 4×4 matrix from an object to the world, including its scale and its ancestors' transforms.
    fn get_world_matrix<'py>(&self, py: Python<'py>, object: Any) -> PyResult<Any<'py>> {
        parse!(object: ObjectKey);
        let transform = self.read(py, |world| Ok(object.get_object(world, "object")?.world_from_object()))?;
        create_matrix(py, DMat4::from(transform).transpose().to_cols_array_2d())
    }

    /// Changes the given parts of an object's transform, relative to its parent. A body is teleported, and keeps its velocity.
    #[pyo3(signature = (object, position=None, orientation=None, scale=None))]
    fn set_pose(
        &self,
        py: Python,
        object: Any,
        position: Option<Any>,
        orientation: Option<Any>,
        scale: Option<Any>,
    ) -> PyResult<()> {
        parse!(object: ObjectKey, position: Option<DVec3>, orientation: Option<DQuat>, scale: Option<PerAxis<3>>);
        self.edit(py, |world| {
            let object = object.get_object(world, "object")?;
            let (id, current) = (object.id(), object.transform());
            let transform = Transform {
                position: position.unwrap_or(current.position),
                rotation: orientation.unwrap_or(current.rotation),
                scale: scale.map_or(current.scale, |scale| scale.0.into()),
            };
            world.set_transform(id, transform).map_err(|error| convert_transform_error(error, false))
        })
    }

    /// Like `set_pose`, for N `objects`. `positions` and `scales` have shape (N, 3), and `orientations` (N, 4).
    #[pyo3(signature = (objects, positions=None, orientations=None, scales=None))]
    fn set_poses(
        &self,
        py: Python,
        objects: Any,
        positions: Option<Any>,
        orientations: Option<Any>,
        scales: Option<Any>,
    ) -> PyResult<()> {
        parse!(objects: Vec<ObjectKey>);
        let count = objects.len();
        let positions = positions.map(|array| Array::read_finite(&array, "positions", &[count, 3])).transpose()?;
        let orientations =
            orientations.map(|array| Array::read_finite(&array, "orientations", &[count, 4])).transpose()?;
        let scales = scales.map(|array| Array::read_finite(&array, "scales", &[count, 3])).transpose()?;
        let [positions, scales] = [&positions, &scales].map(|array| array.as_ref().map(Array::as_rows::<DVec3>));
        let rotations = orientations.as_ref().map(Array::as_rows::<DQuat>);
        self.edit(py, |world| {
            let ids = resolve_all(&objects, world, "objects")?;
            let result = world.update_transforms(&ids, |index, current| Transform {
                position: positions.map_or(current.position, |rows| rows[index]),
                rotation: rotations.map_or(current.rotation, |rows| rows[index]),
                scale: scales.map_or(current.scale, |rows| rows[index]),
            });
            result.map_err(|error| convert_transform_error(error, true))
        })
    }

    /// Returns the id of an object's parent, or `None`.
    fn get_parent(&self, py: Python, object: Any) -> PyResult<Option<u32>> {
        parse!(object: ObjectKey);
        self.read(py, |world| Ok(object.get_object(world, "object")?.parent().map(ObjectId::instance_id)))
    }

    /// Attaches an object to `parent`, or detaches it with `None`. Its pose is then relative to the new parent.
    fn set_parent(&self, py: Python, object: Any, parent: Option<Any>) -> PyResult<()> {
        parse!(object: ObjectKey, parent: Option<ObjectKey>);
        self.edit(py, |world| {
            world.set_parent(object.resolve(world, "object")?, resolve_parent(parent.as_ref(), world)?).or_raise()
        })
    }

    /// Returns whether neither an object nor an ancestor is hidden.
    fn is_visible(&self, py: Python, object: Any) -> PyResult<bool> {
        parse!(object: ObjectKey);
        self.read(py, |world| Ok(object.get_object(world, "object")?.is_visible()))
    }

    /// Shows or hides an object, with its descendants and its lights. A hidden body still collides.
    fn set_visible(&self, py: Python, object: Any, visible: Any) -> PyResult<()> {
        parse!(object: ObjectKey, visible: bool);
        self.edit(py, |world| world.set_visible(object.resolve(world, "object")?, visible).or_raise())
    }

    /// Replaces every material of an object, or restores its mesh's with `None`.
    fn set_material(&self, py: Python, object: Any, material: Option<Any>) -> PyResult<()> {
        parse!(object: ObjectKey, material: Option<MaterialChoice>);
        self.edit(py, |world| world.set_material(object.resolve(world, "object")?, material.as_ref()).or_raise())
    }

    /// Overrides the base color of every material of an object, or restores it with `None`.
    fn set_color(&self, py: Python, object: Any, color: Option<Any>) -> PyResult<()> {
        parse!(object: ObjectKey, color: Option<Color>);
        self.edit(py, |world| world.set_color(object.resolve(world, "object")?, color).or_raise())
    }

    /// Sets an object's value in `Frame.class_ids`. With `None` it has its parent's, or else 0.
    fn set_class_id(&self, py: Python, object: Any, class_id: Option<Any>) -> PyResult<()> {
        parse!(object: ObjectKey, class_id: Option<u32>);
        self.edit(py, |world| world.set_class_id(object.resolve(world, "object")?, class_id).or_raise())
    }
}

/// Names the argument in an error whose path is like `transforms[1].rotation`: `orientation`, or `orientations[1]`.
fn convert_transform_error(error: EditError, is_batch: bool) -> PyErr {
    let EditError::InvalidValue(details) = &error else { return error.into_exception(ARGUMENT_NAMES) };
    let [path, message] = [&details.path(), details.message()].map(|text| text.replace("rotation", "orientation"));
    let Some((index, key)) = path.strip_prefix("transforms").and_then(|rest| rest.split_once('.')) else {
        return error.into_exception(ARGUMENT_NAMES);
    };
    InvalidArgumentError::new_err(if is_batch { format!("{key}s{index}: {message}") } else { message })
}
