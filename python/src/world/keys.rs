//! Arguments that refer to objects.

use std::fmt;

use alberti::archive::Archive;
use alberti::physics::BodyId;
use alberti::scene::ObjectId;
use alberti::world::{ObjectView, World};
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arguments::{Any, FromArgument};
use crate::arrays::{ANY, Array};
use crate::errors::{OrRaise, create_id_error, create_type_error, create_value_error};

/// An object's instance id or its name.
#[derive(Clone, Archive)]
pub enum ObjectKey {
    Id(i64),
    Name(String),
}

impl ObjectKey {
    /// Finds the object that the argument `name` refers to.
    pub fn resolve(&self, world: &World, name: &str) -> PyResult<ObjectId> {
        let id = match self {
            Self::Id(id) => u32::try_from(*id).ok().and_then(|id| world.find_object_by_instance_id(id)),
            Self::Name(object_name) => world.find_object(object_name),
        };
        id.ok_or_else(|| create_id_error(name, "object", self))
    }

    pub fn get_object<'a>(&self, world: &'a World, name: &str) -> PyResult<ObjectView<'a>> {
        world.object(self.resolve(world, name)?).or_raise()
    }

    /// Finds the body that the object belongs to.
    pub fn get_body(&self, world: &World, name: &str) -> PyResult<BodyId> {
        let body = self.get_object(world, name)?.body();
        body.ok_or_else(|| create_value_error(name, format_args!("must have a body, but object {self} has none")))
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Id(id) => write!(formatter, "{id}"),
            Self::Name(name) => write!(formatter, "{name:?}"),
        }
    }
}

impl FromArgument for ObjectKey {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        if value.is_instance_of::<PyString>() {
            return value.extract().map(Self::Name);
        }
        let id = value.extract().ok().filter(|_| !value.is_instance_of::<pyo3::types::PyBool>());
        id.map(Self::Id).ok_or_else(|| create_type_error(name, "an object's id or name", value))
    }
}

impl FromArgument for Vec<ObjectKey> {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        if value.is_instance_of::<PyUntypedArray>() {
            return Ok(Array::<i64>::read(value, name, &[ANY])?
                .as_slice()
                .iter()
                .copied()
                .map(ObjectKey::Id)
                .collect());
        }
        let items = value.try_iter().ok().filter(|_| !value.is_instance_of::<PyString>());
        let items = items.ok_or_else(|| create_type_error(name, "a sequence of object ids or names", value))?;
        items.map(|item| ObjectKey::from_argument(&item?, name)).collect()
    }
}

/// Finds the objects of the argument `name`.
pub fn resolve_all(keys: &[ObjectKey], world: &World, name: &str) -> PyResult<Vec<ObjectId>> {
    keys.iter().map(|key| key.resolve(world, name)).collect()
}

/// Finds the object of the optional argument `parent`.
pub fn resolve_parent(parent: Option<&ObjectKey>, world: &World) -> PyResult<Option<ObjectId>> {
    parent.map(|parent| parent.resolve(world, "parent")).transpose()
}

/// The instance id of the object that has `body`, or 0 if it has been removed.
pub fn find_body_owner(world: &World, body: BodyId) -> u32 {
    world.find_object_by_body(body).map_or(0, ObjectId::instance_id)
}
