//! The outputs of a render, and the NumPy arrays that receive them.

use alberti::render::RenderTarget;
use alberti::{Error, Result};
use bytemuck::{Pod, cast_slice_mut};
use numpy::{Element, PyArrayDyn, PyArrayMethods, PyReadwriteArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::arguments::{Any, FromArgument};
use crate::array_pool::ArrayPool;
use crate::arrays::format_shape;
use crate::errors::{create_type_error, create_value_error};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Rgb,
    Rgba,
    LinearColor,
    Depth,
    Normals,
    Points,
    Ids,
    ClassIds,
}

/// Each output, its name, and the dimensions of one pixel.
const OUTPUTS: [(Output, &str, &[usize]); 8] = [
    (Output::Rgb, "rgb", &[3]),
    (Output::Rgba, "rgba", &[4]),
    (Output::LinearColor, "linear_color", &[4]),
    (Output::Depth, "depth", &[]),
    (Output::Normals, "normals", &[3]),
    (Output::Points, "points", &[3]),
    (Output::Ids, "ids", &[]),
    (Output::ClassIds, "class_ids", &[]),
];

impl Output {
    fn name(self) -> &'static str {
        OUTPUTS[self as usize].1
    }

    pub fn pixel_shape(self) -> &'static [usize] {
        OUTPUTS[self as usize].2
    }

    /// Requests this output in `target`. Points are not rendered, but computed from depth.
    pub fn attach<'a>(self, target: RenderTarget<'a>, bytes: &'a mut [u8]) -> Result<RenderTarget<'a>> {
        let result = match self {
            Self::Rgb => target.with_rgb(bytes),
            Self::Rgba => target.with_rgba(bytes),
            Self::LinearColor => target.with_linear_color(cast_slice_mut(bytes)),
            Self::Depth => target.with_depth(cast_slice_mut(bytes)),
            Self::Normals => target.with_normals(cast_slice_mut(bytes)),
            Self::Points => Ok(target),
            Self::Ids => target.with_object_ids(cast_slice_mut(bytes)),
            Self::ClassIds => target.with_class_ids(cast_slice_mut(bytes)),
        };
        result.map_err(Error::from)
    }
}

impl FromArgument for Output {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        let text = value.cast::<PyString>().map_err(|_| create_type_error(name, "made of strings", value))?.to_str()?;
        OUTPUTS.iter().find(|entry| entry.1 == text).map(|entry| entry.0).ok_or_else(|| {
            let names = OUTPUTS.map(|entry| entry.1).join(", ");
            create_value_error(name, format_args!("must be among {names}, got {text:?}"))
        })
    }
}

/// One name or several. Duplicates are dropped.
impl FromArgument for Vec<Output> {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        if value.is_instance_of::<PyString>() {
            return Ok(vec![Output::from_argument(value, name)?]);
        }
        let mut outputs = Self::new();
        for item in value.try_iter().map_err(|_| create_type_error(name, "a sequence of strings", value))? {
            let output = Output::from_argument(&item?, name)?;
            outputs.extend((!outputs.contains(&output)).then_some(output));
        }
        if outputs.is_empty() { Err(create_value_error(name, "must name at least one output")) } else { Ok(outputs) }
    }
}

/// An exclusively borrowed array of any element type.
trait Buffer {
    fn as_bytes_mut(&mut self) -> &mut [u8];
}

impl<T: Element + Pod> Buffer for PyReadwriteArrayDyn<'_, T> {
    fn as_bytes_mut(&mut self) -> &mut [u8] {
        cast_slice_mut(self.as_slice_mut().expect("the array is contiguous"))
    }
}

/// The arrays that one call renders into.
pub struct OutputArrays<'py> {
    /// Each array by the name of its output.
    pub arrays: Bound<'py, PyDict>,
    buffers: Vec<(Output, Box<dyn Buffer + 'py>)>,
}

impl<'py> OutputArrays<'py> {
    /// Takes the array of each of `outputs` from `out`, or else from `pool`. `shape` is `(H, W)` or `(N, H, W)`.
    pub fn new(
        py: Python<'py>,
        outputs: Option<Any>,
        out: Option<Any<'py>>,
        shape: &[usize],
        pool: &ArrayPool,
    ) -> PyResult<Self> {
        let out = out.map(|out| {
            let arrays = out.getattr_opt(pyo3::intern!(py, "arrays"))?.unwrap_or(out.clone());
            arrays.cast_into::<PyDict>().map_err(|_| create_type_error("out", "a Frame or a dict of arrays", &out))
        });
        let out = out.transpose()?;
        let reused_outputs =
            out.as_ref().map(|out| Vec::<Output>::from_argument(out.keys().as_any(), "out")).transpose()?;
        let outputs = outputs.map(|outputs| Vec::from_argument(&outputs, "outputs")).transpose()?.or(reused_outputs);

        let mut result = Self { arrays: PyDict::new(py), buffers: Vec::new() };
        for output in outputs.unwrap_or(vec![Output::Rgb]) {
            let reused = out.as_ref().map(|out| out.get_item(output.name())).transpose()?.flatten();
            let shape = [shape, output.pixel_shape()].concat();
            match output {
                Output::Rgb | Output::Rgba => result.add_array::<u8>(output, reused, &shape, pool),
                Output::Ids | Output::ClassIds => result.add_array::<i32>(output, reused, &shape, pool),
                _ => result.add_array::<f32>(output, reused, &shape, pool),
            }?;
        }
        Ok(result)
    }

    fn add_array<T: Element + Pod>(
        &mut self,
        output: Output,
        reused: Option<Any<'py>>,
        shape: &[usize],
        pool: &ArrayPool,
    ) -> PyResult<()> {
        let (py, format_name) = (self.arrays.py(), || format!("out[{:?}]", output.name()));
        let array = match reused {
            Some(array) => array.cast_into::<PyArrayDyn<T>>().map_err(|_| {
                PyTypeError::new_err(format!("`{}` must be an array of dtype {}", format_name(), T::get_dtype(py)))
            })?,
            None => pool.take_array(py, shape)?,
        };
        let requirement = if array.shape() != shape {
            format!("must have shape {}, got {}", format_shape(shape), format_shape(array.shape()))
        } else if !(array.is_c_contiguous() && array.is_aligned()) {
            "must be C-contiguous and aligned".into()
        } else if let Ok(buffer) = array.try_readwrite() {
            self.buffers.push((output, Box::new(buffer)));
            return self.arrays.set_item(output.name(), array);
        } else {
            "must be writable, and not in use as another output".into()
        };
        Err(create_value_error(&format_name(), requirement))
    }

    /// Splits the arrays into the buffers of each of `view_count` views.
    pub fn split_by_view(&mut self, view_count: usize) -> Vec<Vec<(Output, &mut [u8])>> {
        let mut views = Vec::from_iter((0..view_count).map(|_| Vec::with_capacity(self.buffers.len())));
        for (output, buffer) in &mut self.buffers {
            let bytes = buffer.as_bytes_mut();
            let chunks = bytes.chunks_mut(bytes.len() / view_count);
            views.iter_mut().zip(chunks).for_each(|(buffers, chunk)| buffers.push((*output, chunk)));
        }
        views
    }
}
