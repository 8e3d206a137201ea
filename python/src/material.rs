//! `alberti.Material`.

use std::sync::Arc;

use alberti::archive::Archive;
use alberti::math::{Color, Vec4};
use alberti::model;
use alberti::scene::MaterialTemplate;
use alberti::scene::desc::{MaterialChoice, MaterialDesc};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use toml::{Table, Value};

use crate::arguments::{Any, FromArgument, LinearColor, Parse};
use crate::errors::{ArgumentNames, OrRaise};
use crate::pickling::impl_pickling;
use crate::tables::deserialize;
use crate::texture::Texture;
use crate::threads::{Executor, run_interruptibly};

const ARGUMENT_NAMES: ArgumentNames = &[("color", "base_color"), ("texture", "base_color_texture")];

/// The appearance of a surface, in glTF's metallic-roughness model with its extensions.
///
/// The keywords are the keys of a scene file's material, with `base_color` for `color` and `base_color_texture` for
/// `texture`. A color is three or four linear numbers in [0, 1], or sRGB text such as "#708090". A texture is a `Texture`
/// or anything that one is made from. `anisotropy_rotation` is in radians.
#[pyclass(frozen, module = "alberti")]
#[derive(Archive)]
pub struct Material(Arc<MaterialTemplate>);

#[pymethods]
impl Material {
    #[new]
    #[pyo3(signature = (**keys))]
    fn new(py: Python, keys: Option<Bound<PyDict>>) -> PyResult<Self> {
        let (mut table, mut textures, mut base_color) = (Table::new(), Vec::new(), None);
        for (name, value) in keys.iter().flatten().filter(|(_, value)| !value.is_none()) {
            let name: String = name.extract()?;
            let key = ARGUMENT_NAMES.iter().find(|entry| entry.1 == name).map_or(name.as_str(), |entry| entry.0);
            if key == "color" {
                base_color = Some(LinearColor::from_argument(&value, &name)?.0);
            }
            let value = if key.ends_with("texture") {
                textures.push((key.to_string(), Texture::from_any(&value, &name)?));
                // Each texture has a distinct source.
                key.into()
            } else {
                convert_key(key, &value, &name)?
            };
            table.insert(key.into(), value);
        }
        let (desc, has_textures): (MaterialDesc, _) = (deserialize(table, "")?, !textures.is_empty());
        let build = move || {
            desc.build_with(|key, color_space| {
                let (_, texture) = textures.iter().find(|entry| entry.0 == key).expect("every texture was collected");
                texture.get().get_or_build(color_space)
            })
        };
        let material = if has_textures { run_interruptibly(py, build)? } else { Executor::select(false)?.run(build) };
        let mut template = material.or_raise_as(ARGUMENT_NAMES)?;
        // A desc rounds its colors to 8 bits.
        if let Some(color) = base_color {
            let material = Arc::make_mut(&mut template.material);
            material.base_color = color.with_w(material.base_color.w);
        }
        Ok(Self(Arc::new(template)))
    }

    /// The base color in linear RGBA, including `opacity`.
    #[getter]
    fn base_color(&self) -> (f32, f32, f32, f32) {
        Vec4::into(self.0.material.base_color)
    }

    /// The metallic factor, from 0 for a dielectric to 1 for a metal.
    #[getter]
    fn metallic(&self) -> f32 {
        self.0.material.metallic
    }

    /// The roughness factor, from 0 for a mirror to 1 for a matte surface.
    #[getter]
    fn roughness(&self) -> f32 {
        self.0.material.roughness
    }

    fn __repr__(&self) -> String {
        let (base_color, model::Material { metallic, roughness, .. }) = (self.base_color(), &*self.0.material);
        format!("Material(base_color={base_color:?}, metallic={metallic:?}, roughness={roughness:?})")
    }
}

impl_pickling!(Material);

/// Converts the argument `name` to the value of `key` in a scene file.
fn convert_key(key: &str, value: &Any, name: &str) -> PyResult<Value> {
    let convert_color = |value: &Any| Color::from_argument(value, name).map(|color| Value::from(color.to_string()));
    match key {
        "anisotropy_rotation" => f64::from_argument(value, name).map(|radians| radians.to_degrees().into()),
        "checker" if !value.is_instance_of::<PyString>() && value.len().is_ok() => {
            value.try_iter()?.map(|color| convert_color(&color?)).collect::<PyResult<_>>().map(Value::Array)
        }
        _ if key.ends_with("color") || key == "emissive" => convert_color(value),
        _ => value.parse(name),
    }
}

/// A `Material`, or the name of one of the scene file's.
impl FromArgument for MaterialChoice {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        let get_material =
            |_| Py::<Material>::from_argument(value, name).map(|material| Self::Template(material.get().0.clone()));
        value.extract().map(Self::Named).or_else(get_material)
    }
}
