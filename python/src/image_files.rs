//! Encoding, saving and measuring the arrays of a frame.

use std::io;
use std::path::{Path, PathBuf};

use alberti::output::{Aov, Format, write_gray_png};
use alberti::render::{self, Frame, FrameSizeError};
use alberti::{Error, Result};
use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::{Any, parse};
use crate::arrays::{ANY, Array, Scalar, get_result_type, to_untyped_array};
use crate::errors::{OrRaise, create_value_error};
use crate::outputs::Output;
use crate::threads::Executor;

/// The JPEG quality, which PNG ignores.
const UNUSED_QUALITY: u8 = 100;

/// Writes `image` atomically, in the format that the extension of `path` selects.
///
/// `output` names the kind of image, which has the shape of that array of a `Frame`. Colors may be PNG, WebP or JPEG, and
/// "linear_color" is EXR. The others may be EXR or PNG. A depth PNG has 16 bits, and `depth_scale` units per meter.
#[pyfunction]
#[pyo3(signature = (path, image, output=None, *, depth_scale=1000.0))]
pub fn save_image(path: Any, image: Any, output: Option<Any>, depth_scale: f64) -> PyResult<()> {
    parse!(path: PathBuf, output: Option<Output>);
    let output = output.unwrap_or(Output::Rgb);
    let (py, shape, executor) = (image.py(), [&[ANY, ANY], output.pixel_shape()].concat(), Executor::select(true)?);
    let save_aov = |aov: Aov, size| py.detach(|| executor.run(|| aov.save(&path, size))).or_raise();
    match output {
        Output::Rgb | Output::Rgba => {
            let frame = read_color_image(&image)?;
            let save_frame = || Format::from_8_bit_path(&path).and_then(|_| frame.save(&path));
            py.detach(|| executor.run(save_frame)).or_raise()
        }
        Output::LinearColor => {
            let array = Array::<f32>::read(&image, "image", &shape)?;
            let (pixels, size) = (array.as_rows(), get_image_size(array.shape()));
            py.detach(|| executor.run(|| save_linear_color(&path, pixels, size))).or_raise()
        }
        Output::Depth | Output::Normals => {
            let array = Array::<f32>::read(&image, "image", &shape)?;
            let (values, is_depth) = (array.as_slice(), output == Output::Depth);
            let aov =
                if is_depth { Aov::Depth { meters: values, png_scale: depth_scale } } else { Aov::Normals(values) };
            save_aov(aov, get_image_size(array.shape()))
        }
        Output::Ids | Output::ClassIds => {
            let (ids, size) = read_ids(&image, "image")?;
            save_aov(if output == Output::Ids { Aov::ObjectIds(&ids) } else { Aov::ClassIds(&ids) }, size)
        }
        Output::Points => Err(create_value_error("output", "must not be \"points\", which has no image format")),
    }
}

/// Encodes a uint8 image of shape (H, W, 3) or (H, W, 4) as PNG, or a uint8 or uint16 one of shape (H, W) as grayscale PNG.
#[pyfunction]
pub fn encode_png(image: Any) -> PyResult<Bound<PyBytes>> {
    let array = to_untyped_array(&image, "image")?;
    let bytes = match (array.ndim(), array.dtype().itemsize()) {
        (2, 1) => encode_gray_png::<u8>(&array)?,
        (2, _) => encode_gray_png::<u16>(&array)?,
        _ => {
            let frame = read_color_image(&array)?;
            write_to_memory(image.py(), |bytes| frame.write(bytes, Format::Png, UNUSED_QUALITY))?
        }
    };
    Ok(PyBytes::new(image.py(), &bytes))
}

fn encode_gray_png<T: Scalar + Into<u16>>(image: &Any) -> PyResult<Vec<u8>> {
    let array = Array::<T>::read(image, "image", &[ANY, ANY])?;
    let (samples, size) = (array.as_slice(), get_image_size(array.shape()));
    FrameSizeError::check(size).map_err(create_size_error)?;
    write_to_memory(image.py(), |bytes| write_gray_png(bytes, size, samples))
}

fn write_to_memory(py: Python, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()> + Send) -> PyResult<Vec<u8>> {
    let (executor, mut bytes) = (Executor::select(true)?, Vec::new());
    py.detach(|| executor.run(|| write(&mut bytes)))?;
    Ok(bytes)
}

fn create_size_error(error: FrameSizeError) -> PyErr {
    create_value_error("image", format_args!("is invalid: {error}"))
}

/// Returns the pixel count and the bounding box of each nonzero value of `ids`, of shape (H, W), in ascending order.
#[pyfunction]
pub fn measure_segments(ids: Any) -> PyResult<Vec<Any>> {
    let (py, (ids, size), executor) = (ids.py(), read_ids(&ids, "ids")?, Executor::select(false)?);
    let segments =
        py.detach(|| executor.run(|| render::measure_segments(&ids, size))).map_err(Error::from).or_raise()?;
    let segment_type = get_result_type(py, "Segment")?;
    let convert = |render::Segment { id, pixel_count, min, max }| {
        segment_type.call1((id, pixel_count, (min[0], min[1], max[0] - min[0], max[1] - min[1])))
    };
    segments.into_iter().map(convert).collect()
}

fn get_image_size(shape: &[usize]) -> [u32; 2] {
    [shape[1], shape[0]].map(|side| u32::try_from(side).unwrap_or(u32::MAX))
}

fn read_ids(ids: &Any, name: &str) -> PyResult<(Vec<u32>, [u32; 2])> {
    let array = Array::<i64>::read(ids, name, &[ANY, ANY])?;
    Ok((array.to_indices(name, u32::MAX as usize)?, get_image_size(array.shape())))
}

/// Copies the argument `image`, a gray, RGB or RGBA array.
pub fn read_color_image(image: &Any) -> PyResult<Frame> {
    let array = Array::<u8>::read_any_of(image, "image", &[&[ANY, ANY, 3], &[ANY, ANY, 4], &[ANY, ANY]])?;
    let [width, height] = get_image_size(array.shape());
    let mut frame = Frame::new(width, height).map_err(create_size_error)?;
    let sources = array.as_slice().chunks(array.shape().get(2).copied().unwrap_or(1));
    for (pixel, source) in frame.pixels_mut().iter_mut().zip(sources) {
        *pixel = match *source {
            [red, green, blue, alpha] => [red, green, blue, alpha],
            [red, green, blue] => [red, green, blue, u8::MAX],
            _ => [source[0], source[0], source[0], u8::MAX],
        };
    }
    Ok(frame)
}

fn save_linear_color(path: &Path, pixels: &[[f32; 4]], [width, height]: [u32; 2]) -> Result<()> {
    if Format::from_path(path)? != Format::Exr {
        return Err(Error::invalid_argument("`path` must end in .exr for linear color").in_file(path));
    }
    let mut frame = Frame::new(width, height)?;
    frame.enable_linear_pixels()?;
    frame.buffers_mut().1.copy_from_slice(pixels);
    frame.save(path)
}
