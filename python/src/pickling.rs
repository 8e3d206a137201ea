//! Pickling, in the library's archive format.

use alberti::archive::{Archive, from_bytes, to_bytes};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::Any;
use crate::errors::OrRaise;
use crate::threads::Executor;

/// The result of `__reduce__`: a function, and the arguments from which it restores the object.
pub type Reduced<'py> = (Any<'py>, (Bound<'py, PyBytes>,));

/// Reduces `object`, whose class has a `_from_archive` method, to an archive of `value`.
pub fn reduce<'py>(object: &Any<'py>, value: &(impl Archive + Sync)) -> PyResult<Reduced<'py>> {
    let (py, executor) = (object.py(), Executor::select(false)?);
    let bytes = py.detach(|| executor.run(|| to_bytes(value))).or_raise()?;
    Ok((object.get_type().getattr("_from_archive")?, (PyBytes::new(py, &bytes),)))
}

pub fn restore<T: Archive + Send>(py: Python, bytes: &[u8]) -> PyResult<T> {
    let executor = Executor::select(false)?;
    py.detach(|| executor.run(|| from_bytes(bytes))).or_raise()
}

/// Makes a class picklable. It must implement `Archive`, or name conversions to and from a type that does.
macro_rules! impl_pickling {
    ($class:ty) => {
        $crate::pickling::impl_pickling!($class, |_py, object| *object, std::convert::identity);
    };
    ($class:ty, |$py:ident, $object:ident| $to_value:expr, $from_value:expr) => {
        #[pymethods]
        impl $class {
            fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<$crate::pickling::Reduced<'py>> {
                let ($py, $object) = (this.py(), this.get());
                $crate::pickling::reduce(this.as_any(), &$to_value)
            }

            #[classmethod]
            fn _from_archive(class: &Bound<pyo3::types::PyType>, archive: &[u8]) -> PyResult<Self> {
                $crate::pickling::restore(class.py(), archive).map($from_value)
            }
        }
    };
}
pub(crate) use impl_pickling;
