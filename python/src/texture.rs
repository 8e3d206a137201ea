//! `alberti.Texture`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use alberti::archive::Archive;
use alberti::formats::load_texture;
use alberti::model::{self, ColorSpace};
use alberti::{Error, Result};
use pyo3::prelude::*;

use crate::arguments::{Any, Parse, parse};
use crate::arrays::{ANY, Array};
use crate::errors::create_value_error;
use crate::pickling::impl_pickling;

/// An image that materials share.
///
/// `image` is a uint8 array of shape (H, W) or (H, W, C) with up to 4 channels, a Pillow image, or the path of an image
/// file. A color map is read as sRGB, and any other as linear data, unless `color_space` is "srgb" or "linear".
/// It is decoded when a material first uses it.
#[pyclass(frozen, module = "alberti")]
pub struct Texture {
    source: ImageSource,
    color_space: Option<ColorSpace>,
    /// For sRGB and for linear data.
    textures: [OnceLock<Arc<model::Texture>>; 2],
}

#[derive(Clone, Archive)]
enum ImageSource {
    File(PathBuf),
    Pixels { size: [u32; 2], channel_count: usize, pixels: Vec<u8> },
}

#[pymethods]
impl Texture {
    #[new]
    #[pyo3(signature = (image, *, color_space=None))]
    fn new(image: Any, color_space: Option<Any>) -> PyResult<Self> {
        parse!(color_space: Option<String>);
        let color_space = color_space.map(|name| match name.as_str() {
            "srgb" => Ok(ColorSpace::Srgb),
            "linear" => Ok(ColorSpace::Linear),
            _ => Err(create_value_error("color_space", format_args!("must be srgb or linear, got {name:?}"))),
        });
        Ok(Self { color_space: color_space.transpose()?, ..Self::read(&image, "image")? })
    }
}

impl_pickling!(Texture, |_py, texture| (texture.source.clone(), texture.color_space), |(source, color_space)| {
    Texture { color_space, ..Texture::from_source(source) }
});

impl Texture {
    fn from_source(source: ImageSource) -> Self {
        Self { source, color_space: None, textures: Default::default() }
    }

    /// Converts the argument `name`, which is a texture or an image.
    pub fn from_any(value: &Any, name: &str) -> PyResult<Py<Self>> {
        value.parse(name).or_else(|_| Py::new(value.py(), Self::read(value, name)?))
    }

    fn read(image: &Any, name: &str) -> PyResult<Self> {
        if let Ok(path) = image.extract::<PathBuf>() {
            return Ok(Self::from_source(ImageSource::File(std::path::absolute(path)?)));
        }
        // The array of a Pillow image may hold palette indices or CMYK.
        let image = if image.hasattr("getpalette")? { &image.call_method1("convert", ("RGBA",))? } else { image };
        let array = Array::<u8>::read_any_of(image, name, &[&[ANY, ANY], &[ANY, ANY, ANY]])?;
        let size = [1, 0].map(|axis| u32::try_from(array.shape()[axis]).unwrap_or(u32::MAX));
        let (channel_count, pixels) = (array.shape().get(2).copied().unwrap_or(1), array.as_slice());
        model::Texture::validate_size(size, channel_count, pixels.len())
            .map_err(|error| create_value_error(name, format_args!("is invalid: {error}")))?;
        Ok(Self::from_source(ImageSource::Pixels { size, channel_count, pixels: pixels.into() }))
    }

    pub fn get_or_build(&self, color_space: ColorSpace) -> Result<Arc<model::Texture>> {
        let color_space = self.color_space.unwrap_or(color_space);
        let cache = &self.textures[usize::from(color_space == ColorSpace::Linear)];
        if let Some(texture) = cache.get() {
            return Ok(texture.clone());
        }
        let texture = match &self.source {
            ImageSource::File(path) => load_texture(path, color_space)?,
            ImageSource::Pixels { size, channel_count, pixels } => {
                model::Texture::new(*size, *channel_count, pixels, color_space).map_err(Error::limit_exceeded)?
            }
        };
        Ok(cache.get_or_init(|| texture.into()).clone())
    }
}
