//! Dictionaries and keywords, read by the deserializers of the scene format.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::arguments::{Any, FromArgument};
use crate::errors::{InvalidArgumentError, create_type_error, create_value_error};

/// The maximum nesting of lists and dictionaries. It also stops at one that contains itself.
const MAX_DEPTH: usize = 16;

impl FromArgument for Value {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        convert_value(value, name, 0)
    }
}

impl FromArgument for Table {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        convert_table(value.cast().map_err(|_| create_type_error(name, "a dict", value))?, name, 0)
    }
}

fn convert_value(value: &Any, name: &str, depth: usize) -> PyResult<Value> {
    if depth > MAX_DEPTH {
        return Err(create_value_error(name, format_args!("is nested more than {MAX_DEPTH} levels deep")));
    }
    Ok(if value.is_instance_of::<PyBool>() {
        Value::Boolean(value.extract()?)
    } else if value.is_instance_of::<PyInt>() {
        Value::Integer(value.extract().map_err(|_| create_value_error(name, "must fit in 64 bits"))?)
    } else if value.is_instance_of::<PyFloat>() {
        Value::Float(value.extract()?)
    } else if value.is_instance_of::<PyString>() {
        Value::String(value.extract()?)
    } else if let Ok(dict) = value.cast::<PyDict>() {
        Value::Table(convert_table(dict, name, depth)?)
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        Value::Array(value.try_iter()?.map(|item| convert_value(&item?, name, depth + 1)).collect::<PyResult<_>>()?)
    } else if value.hasattr("tolist")? {
        convert_value(&value.call_method0("tolist")?, name, depth + 1)?
    } else if let Ok(path) = value.extract::<PathBuf>() {
        Value::String(path.to_string_lossy().into())
    } else {
        return Err(create_type_error(name, "a number, a string, a list or a dict", value));
    })
}

/// A key whose value is `None` is absent.
fn convert_table(dict: &Bound<PyDict>, name: &str, depth: usize) -> PyResult<Table> {
    let convert_entry = |(key, value): (Any, Any)| {
        let key: String = key.extract().map_err(|_| create_type_error(name, "a dict whose keys are strings", &key))?;
        let value = convert_value(&value, &join_path(name, &key), depth + 1)?;
        Ok((key, value))
    };
    dict.copy()?.iter().filter(|(_, value)| !value.is_none()).map(convert_entry).collect()
}

fn join_path(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.into() } else { format!("{parent}.{key}") }
}

/// Deserializes the argument `name`. An empty name stands for keyword arguments.
pub fn deserialize<T: DeserializeOwned>(value: impl Into<Value>, name: &str) -> PyResult<T> {
    serde_path_to_error::deserialize(value.into()).map_err(|error| {
        let is_root = error.path().iter().next().is_none();
        let path = if is_root { name.into() } else { join_path(name, &error.path().to_string()) };
        InvalidArgumentError::new_err(format!("`{path}`: {}", error.inner().message()))
    })
}

/// Deserializes a table from pairs of a key and the optional argument of that name.
pub fn deserialize_arguments<T: DeserializeOwned>(entries: &[(&str, &Option<Any>)]) -> PyResult<T> {
    let present_entries = entries.iter().filter_map(|(key, value)| Some((*key, value.as_ref()?)));
    let table = present_entries.map(|(key, value)| Ok((key.into(), Value::from_argument(value, key)?)));
    deserialize(table.collect::<PyResult<Table>>()?, "")
}

/// An argument that is written as in a scene file.
pub struct AsInFile<T>(pub T);

impl<T: DeserializeOwned> FromArgument for AsInFile<T> {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        deserialize(Value::from_argument(value, name)?, name).map(Self)
    }
}
