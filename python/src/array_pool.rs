//! Reuse of the arrays of frames that Python no longer refers to.
//!
//! The allocator returns a freed image to the operating system, and faulting its pages in again can take a quarter of a
//! frame's time.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use numpy::{Element, PyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::{MutexExt, PyOnceLock};
use pyo3::types::PyList;

use crate::arrays::create_empty_array;

/// The sizes of the arrays that are kept, in bytes. The allocator itself reuses smaller ones.
const POOLED_SIZES: std::ops::RangeInclusive<usize> = 1 << 16..=1 << 25;
/// Enough for two frames with four outputs: a loop holds one frame while it renders the next.
const MAX_ARRAY_COUNT: usize = 8;

/// One-dimensional arrays, the most recently used last. Callers receive views of them, and each view keeps a reference.
#[derive(Default)]
pub struct ArrayPool(Mutex<VecDeque<Py<PyAny>>>);

impl ArrayPool {
    /// Returns an array of the given `shape` with arbitrary contents, which nothing else refers to.
    pub fn take_array<'py, T: Element>(&self, py: Python<'py>, shape: &[usize]) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
        static GET_REFERENCE_COUNT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let length = shape.iter().product::<usize>();
        if !POOLED_SIZES.contains(&length.saturating_mul(size_of::<T>())) {
            return create_empty_array(py, shape);
        }
        let get_reference_count = GET_REFERENCE_COUNT.import(py, "sys", "getrefcount")?;
        let count_references = |object: &Py<PyAny>| get_reference_count.call1((object,))?.extract::<usize>();
        // The count includes those of the call itself, so it is compared with that of an object that has one owner.
        let unshared_count = count_references(&PyList::empty(py).into_any().unbind())?;
        let is_available = |array: &Py<PyAny>| {
            array.bind(py).cast::<PyArrayDyn<T>>().is_ok_and(|array| array.shape() == [length])
                && count_references(array).is_ok_and(|count| count == unshared_count)
        };
        let mut arrays = self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        let array = match arrays.iter().rposition(is_available).and_then(|index| arrays.remove(index)) {
            Some(array) => array,
            None => create_empty_array::<T>(py, &[length])?.into_any().unbind(),
        };
        arrays.retain_back(MAX_ARRAY_COUNT - 1);
        Ok(arrays.push_back_mut(array).bind(py).call_method1(pyo3::intern!(py, "reshape"), (shape,))?.cast_into()?)
    }
}
