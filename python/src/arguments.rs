//! The conversion of Python arguments to the library's types. Every error names its argument.

use std::path::PathBuf;

use alberti::math::{Color, DQuat, DVec3, Vec2, Vec3, Vec4};
use pyo3::PyClass;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyList, PyString, PyTuple};

use crate::arrays::{ANY, Array};
use crate::errors::{create_type_error, create_value_error};

/// An argument that has not been converted yet.
pub type Any<'py> = Bound<'py, PyAny>;

pub trait FromArgument: Sized {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self>;
}

/// Converts a required or an optional argument.
pub trait Parse<T> {
    fn parse(&self, name: &str) -> PyResult<T>;
}

impl<T: FromArgument> Parse<T> for Any<'_> {
    fn parse(&self, name: &str) -> PyResult<T> {
        T::from_argument(self, name)
    }
}

impl<T: FromArgument> Parse<Option<T>> for Option<Any<'_>> {
    fn parse(&self, name: &str) -> PyResult<Option<T>> {
        self.as_ref().map(|value| T::from_argument(value, name)).transpose()
    }
}

/// Shadows each listed argument with its value as the given type, or returns the error.
macro_rules! parse {
    ($($name:ident: $type:ty),+ $(,)?) => {
        $(let $name: $type = $crate::arguments::Parse::parse(&$name, stringify!($name))?;)+
    };
}
pub(crate) use parse;

/// Implements [`FromArgument`] with PyO3's conversion.
macro_rules! impl_by_extraction {
    ($($type:ty: $expected:literal),+) => {$(
        impl FromArgument for $type {
            fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
                value.extract().map_err(|_| create_type_error(name, $expected, value))
            }
        }
    )+};
}

impl_by_extraction!(bool: "True or False", String: "a string", PathBuf: "a path", Vec<String>: "a sequence of strings");

macro_rules! impl_for_integers {
    ($($type:ty),+) => {$(
        impl FromArgument for $type {
            fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
                value.extract().ok().filter(|_| !value.is_instance_of::<PyBool>()).ok_or_else(|| {
                    if value.is_instance_of::<PyBool>() || !value.hasattr("__index__").unwrap_or(false) {
                        return create_type_error(name, "an integer", value);
                    }
                    create_value_error(name, format_args!("must be in [{}, {}], got {value}", Self::MIN, Self::MAX))
                })
            }
        }
    )+};
}

impl_for_integers!(u32, u64, usize);

impl FromArgument for f64 {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        let number: Self = value.extract().map_err(|_| create_type_error(name, "a number", value))?;
        if number.is_nan() { Err(create_value_error(name, "must be a number, got NaN")) } else { Ok(number) }
    }
}

impl FromArgument for f32 {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        f64::from_argument(value, name).map(|number| number as Self)
    }
}

impl<const N: usize> FromArgument for [f64; N] {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        // A short sequence is read faster than NumPy converts it.
        if (value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyList>())
            && let Ok(numbers) = value.extract::<Self>()
            && numbers.iter().all(|number| number.is_finite())
        {
            return Ok(numbers);
        }
        Array::read_finite(value, name, &[N]).map(|array| array.as_slice().as_chunks().0[0])
    }
}

impl FromArgument for DVec3 {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        <[f64; 3]>::from_argument(value, name).map(Self::from)
    }
}

impl FromArgument for Vec3 {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        /// The largest magnitude that the physics accepts in a force.
        const MAX_MAGNITUDE: f64 = 1e18;
        let vector = DVec3::from_argument(value, name)?;
        (vector.abs().max_element() <= MAX_MAGNITUDE)
            .then(|| vector.as_vec3())
            .ok_or_else(|| create_value_error(name, format_args!("must have components of at most {MAX_MAGNITUDE:e}")))
    }
}

impl FromArgument for Vec2 {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        <[f64; 2]>::from_argument(value, name).map(|numbers| numbers.map(|number| number as f32).into())
    }
}

impl FromArgument for DQuat {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        let quaternion = <[f64; 4]>::from_argument(value, name).map(Self::from_array)?;
        (quaternion.length_squared().is_normal().then_some(quaternion))
            .ok_or_else(|| create_value_error(name, "must be a nonzero quaternion (x, y, z, w)"))
    }
}

/// One factor or length for all axes, or one for each.
pub struct PerAxis<const N: usize>(pub [f64; N]);

impl<const N: usize> FromArgument for PerAxis<N> {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        Ok(Self(if value.len().is_ok() { value.parse(name)? } else { [value.parse(name)?; N] }))
    }
}

/// Linear RGBA, from three or four linear numbers or from sRGB text.
pub struct LinearColor(pub Vec4);

impl FromArgument for LinearColor {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        if value.is_instance_of::<PyString>() {
            return Color::from_argument(value, name).map(|color| Self(color.to_linear()));
        }
        let array = Array::read_finite(value, name, &[ANY])?;
        let channels = match *array.as_slice() {
            [red, green, blue] => [red, green, blue, 1.0],
            [red, green, blue, alpha] => [red, green, blue, alpha],
            ref numbers => {
                return Err(create_value_error(name, format_args!("must have 3 or 4 channels, got {}", numbers.len())));
            }
        };
        if !channels.iter().all(|channel| (0.0..=1.0).contains(channel)) {
            return Err(create_value_error(
                name,
                format_args!("must have channels in [0, 1], got {:?}", array.as_slice()),
            ));
        }
        Ok(Self(channels.map(|channel| channel as f32).into()))
    }
}

impl FromArgument for Color {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        match value.cast::<PyString>().map(|text| text.to_string_lossy()) {
            Ok(text) => text.parse().map_err(|error| create_value_error(name, format_args!("is invalid: {error}"))),
            Err(_) => LinearColor::from_argument(value, name).map(|color| Self::from_linear(color.0)),
        }
    }
}

impl<T: PyClass> FromArgument for Py<T> {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        let instance = value.cast::<T>().map(|instance| instance.clone().unbind());
        instance.map_err(|_| create_type_error(name, &format!("an alberti.{}", <T as PyClass>::NAME), value))
    }
}
