//! The conversion of the library's errors and warnings to those of `alberti/errors.py`.

use std::error::Error as _;
use std::ffi::CString;
use std::fmt::Display;
use std::io;

use alberti::scene::DescError;
use alberti::window;
use alberti::world::EditError;
use alberti::{Error, ErrorKind, Invalid};
use pyo3::exceptions::PyTypeError;
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(alberti.errors, AssetWarning);
import_exception!(alberti.errors, FormatError);
import_exception!(alberti.errors, InvalidArgumentError);
import_exception!(alberti.errors, LimitError);
import_exception!(alberti.errors, NoPathError);
import_exception!(alberti.errors, UnknownIdError);
import_exception!(alberti.errors, WindowError);

/// Creates the exception for a wrong value of the argument `name`.
pub fn create_value_error(name: &str, requirement: impl Display) -> PyErr {
    InvalidArgumentError::new_err(format!("`{name}` {requirement}"))
}

/// Creates the exception for the argument `name`, whose `value` is not of the `expected` type.
pub fn create_type_error(name: &str, expected: &str, value: &Bound<PyAny>) -> PyErr {
    let actual = value.get_type().name().map_or_default(|name| name.to_string());
    PyTypeError::new_err(format!("`{name}` must be {expected}, got {actual}"))
}

/// Creates the exception for the argument `name`, which refers to a `noun` that the world does not have.
pub fn create_id_error(name: &str, noun: &str, key: impl Display) -> PyErr {
    UnknownIdError::new_err(format!("`{name}`: {noun} {key} has been removed, or is not in this world"))
}

/// Reports each of `warnings` as an `AssetWarning`.
pub fn emit_warnings(py: Python, warnings: &[String]) -> PyResult<()> {
    let category = py.get_type::<AssetWarning>();
    warnings.iter().try_for_each(|warning| PyErr::warn(py, &category, &CString::new(warning.as_str())?, 1))
}

/// Pairs of a key of the scene format, and the Python argument that sets it.
pub type ArgumentNames = &'static [(&'static str, &'static str)];

/// An error of the library.
pub trait LibraryError {
    /// Converts the error, and replaces the keys in its message with their `names`.
    fn into_exception(self, names: ArgumentNames) -> PyErr;
}

impl LibraryError for Error {
    fn into_exception(self, names: ArgumentNames) -> PyErr {
        let message = names.iter().fold(self.to_string(), |message, (key, name)| {
            let message = message.replace(&format!("`{key}`"), &format!("`{name}`"));
            message.strip_prefix(&format!("{key}:")).map_or(message.clone(), |rest| format!("{name}:{rest}"))
        });
        match self.kind() {
            // PyO3 selects the subclass of `OSError` from the kind.
            ErrorKind::Io => {
                let mut sources = std::iter::successors(self.source(), |&source| source.source());
                let kind = sources.find_map(|source| source.downcast_ref().map(io::Error::kind));
                io::Error::new(kind.unwrap_or(io::ErrorKind::Other), message).into()
            }
            ErrorKind::InvalidArgument => InvalidArgumentError::new_err(message),
            ErrorKind::LimitExceeded => LimitError::new_err(message),
            _ => FormatError::new_err(message),
        }
    }
}

impl LibraryError for EditError {
    fn into_exception(self, names: ArgumentNames) -> PyErr {
        Error::from(self).into_exception(names)
    }
}

impl LibraryError for DescError {
    fn into_exception(self, names: ArgumentNames) -> PyErr {
        Error::from(self).into_exception(names)
    }
}

impl LibraryError for Invalid {
    fn into_exception(self, names: ArgumentNames) -> PyErr {
        DescError::from_invalid(self).into_exception(names)
    }
}

impl LibraryError for window::WindowError {
    fn into_exception(self, _: ArgumentNames) -> PyErr {
        WindowError::new_err(self.to_string())
    }
}

/// Converts the error of a library call to an exception.
pub trait OrRaise<T>: Sized {
    /// Like [`OrRaise::or_raise`], where arguments have other `names` than the library's keys.
    fn or_raise_as(self, names: ArgumentNames) -> PyResult<T>;

    fn or_raise(self) -> PyResult<T> {
        self.or_raise_as(&[])
    }
}

impl<T, E: LibraryError> OrRaise<T> for Result<T, E> {
    fn or_raise_as(self, names: ArgumentNames) -> PyResult<T> {
        self.map_err(|error| error.into_exception(names))
    }
}
