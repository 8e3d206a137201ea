//! NumPy arrays as arguments and as results.

use bytemuck::Pod;
use numpy::{Element, PyArray, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use crate::arguments::Any;
use crate::errors::{InvalidArgumentError, create_value_error};

/// In an expected shape, a dimension of any length.
pub const ANY: usize = usize::MAX;

/// The element type of an argument.
pub trait Scalar: Element + Copy {
    const DESCRIPTION: &str;

    /// Whether an array with this kind and size of element converts to the type.
    fn accepts(kind: u8, size: usize) -> bool;
}

macro_rules! impl_scalar {
    ($($type:ty: $description:literal, $pattern:pat),+) => {$(
        impl Scalar for $type {
            const DESCRIPTION: &str = $description;

            fn accepts(kind: u8, size: usize) -> bool {
                matches!((kind, size), $pattern)
            }
        }
    )+};
}

impl_scalar! {
    f64: "real numbers", (b'f' | b'i' | b'u', _),
    f32: "floats", (b'f', _),
    i64: "integers", (b'i' | b'u', _),
    u16: "uint16 values", (b'u', 2),
    u8: "uint8 values", (b'u', 1)
}

/// A contiguous argument. It is the caller's array if that has the right layout and type, and otherwise a copy.
pub struct Array<'py, T: Element>(PyReadonlyArrayDyn<'py, T>);

impl<'py, T: Scalar> Array<'py, T> {
    /// Reads an array or a nested sequence of the given `shape`.
    pub fn read(value: &Any<'py>, name: &str, shape: &[usize]) -> PyResult<Self> {
        Self::read_any_of(value, name, &[shape])
    }

    /// Like [`Array::read`], for one of several `shapes`. An empty sequence matches a list of rows of a fixed length.
    pub fn read_any_of(value: &Any<'py>, name: &str, shapes: &[&[usize]]) -> PyResult<Self> {
        let array = match value.cast::<PyArrayDyn<T>>() {
            Ok(array) if array.is_c_contiguous() && array.is_aligned() => array.clone(),
            _ => convert_array(value, name)?,
        };
        let actual = array.shape();
        let is_match = |shape: &&[usize]| {
            shape.len() == actual.len() && shape.iter().zip(actual).all(|(&a, &b)| a == ANY || a == b)
                || actual == [0] && matches!(shape, [ANY | 0, 0..ANY])
        };
        if !shapes.iter().any(is_match) {
            let expected = Vec::from_iter(shapes.iter().map(|shape| format_shape(shape))).join(" or ");
            return Err(create_value_error(
                name,
                format_args!("must have shape {expected}, got {}", format_shape(actual)),
            ));
        }
        array.try_readonly().map(Self).map_err(|_| create_value_error(name, "is being written by another call"))
    }

    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    pub fn as_slice(&self) -> &[T] {
        self.0.as_slice().expect("the array is contiguous")
    }

    /// Views the array as rows, such as vectors.
    pub fn as_rows<Row: Pod>(&self) -> &[Row]
    where
        T: Pod,
    {
        if self.as_slice().is_empty() { &[] } else { bytemuck::cast_slice(self.as_slice()) }
    }
}

impl<'py> Array<'py, f64> {
    /// Like [`Array::read`], and rejects NaN and infinity.
    pub fn read_finite(value: &Any<'py>, name: &str, shape: &[usize]) -> PyResult<Self> {
        Self::read(value, name, shape)?.check_finite(name)
    }

    pub fn check_finite(self, name: &str) -> PyResult<Self> {
        let Some(index) = self.as_slice().iter().position(|number| !number.is_finite()) else { return Ok(self) };
        let (number, row) = (self.as_slice()[index], index / self.shape()[1..].iter().product::<usize>());
        Err(create_value_error(name, format_args!("must be finite, got {number} at index {row}")))
    }
}

impl Array<'_, i64> {
    /// Converts the elements, which must be in `0..end`.
    pub fn to_indices(&self, name: &str, end: usize) -> PyResult<Vec<u32>> {
        let convert = |&index: &i64| {
            let converted = u32::try_from(index).ok().filter(|&index| (index as usize) < end);
            converted
                .ok_or_else(|| create_value_error(name, format_args!("must have values in [0, {end}), got {index}")))
        };
        self.as_slice().iter().map(convert).collect()
    }
}

/// Converts any array or nested sequence, without changing its element type.
pub fn to_untyped_array<'py>(value: &Any<'py>, name: &str) -> PyResult<Bound<'py, PyUntypedArray>> {
    static ASARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = ASARRAY.import(value.py(), "numpy", "asarray")?.call1((value,));
    let array = array.map_err(|error| InvalidArgumentError::new_err(format!("`{name}` must be an array: {error}")))?;
    Ok(array.cast_into()?)
}

fn convert_array<'py, T: Scalar>(value: &Any<'py>, name: &str) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    let array = to_untyped_array(value, name)?;
    let dtype = array.dtype();
    if !T::accepts(dtype.kind(), dtype.itemsize()) && !array.is_empty() {
        return Err(PyTypeError::new_err(format!(
            "`{name}` must be an array of {}, got dtype {dtype}",
            T::DESCRIPTION
        )));
    }
    Ok(array.call_method1("astype", (T::get_dtype(value.py()), "C"))?.cast_into()?)
}

/// Formats a shape as Python does, with `N` for [`ANY`].
pub fn format_shape(shape: &[usize]) -> String {
    let lengths = shape.iter().map(|&length| if length == ANY { "N".into() } else { length.to_string() });
    format!("({}{})", Vec::from_iter(lengths).join(", "), if shape.len() == 1 { "," } else { "" })
}

/// Creates an uninitialized array. It raises `MemoryError` where the constructors of the `numpy` crate would panic.
pub fn create_empty_array<'py, T: Element>(py: Python<'py>, shape: &[usize]) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    Ok(EMPTY.import(py, "numpy", "empty")?.call1((PyTuple::new(py, shape)?, T::get_dtype(py)))?.cast_into()?)
}

/// Moves `values` into an array of the given `shape`.
pub fn create_array<'py, T: Element>(py: Python<'py>, values: Vec<T>, shape: &[usize]) -> PyResult<Any<'py>> {
    let array = PyArray::from_vec(py, values);
    Ok(if shape.len() == 1 { array.into_any() } else { array.reshape(shape)?.into_any() })
}

/// Creates an array of shape `(N,)`.
pub fn create_vector<T: Element, const N: usize>(py: Python, components: [T; N]) -> Any {
    PyArray::from_slice(py, &components).into_any()
}

/// Creates an array with one row for each of `rows`.
pub fn create_matrix<T: Element, const N: usize>(py: Python, rows: impl IntoIterator<Item = [T; N]>) -> PyResult<Any> {
    let rows = Vec::from_iter(rows);
    let shape = [rows.len(), N];
    create_array(py, rows.into_flattened(), &shape)
}

/// Returns a class of `alberti.results`.
pub fn get_result_type<'py>(py: Python<'py>, name: &str) -> PyResult<Any<'py>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    MODULE.get_or_try_init(py, || py.import("alberti.results").map(Bound::unbind))?.bind(py).getattr(name)
}
