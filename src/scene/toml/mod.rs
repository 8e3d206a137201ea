//! Scene files: conversion between TOML and [`SceneDesc`], the JSON Schema, and errors that show a line of the text.
//!
//! Deserialization checks only the types of values. A desc holds no spans: to show a [`DescError`], the text is parsed
//! again and its path is looked up.

mod anchor;
mod camera;
mod diagnostic;
mod keyword;
mod lock;
mod numbers;
mod redefinition;
mod render;
mod schema;
mod spans;
mod table;
mod value;
mod writer;

use std::path::Path;

pub(super) use diagnostic::format_desc_error;
pub(super) use numbers::deserialize_f32;
pub(super) use spans::find_link_lines;
pub(crate) use table::{Key, Table};
pub(crate) use value::{TomlValue, read_value};
pub(crate) use writer::{TableWriter, Writer, quote_key};

use super::desc::{ObjectDesc, SceneDesc};
use crate::{Error, Result, formats};

impl SceneDesc {
    /// Parses and validates the text of a scene file. `path` is not opened: error messages show it, and its parent
    /// becomes [`SceneDesc::directory`].
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let desc = toml::de::Deserializer::parse(text).and_then(<Self as TomlValue>::read);
        let desc = desc.map_err(|error| diagnostic::format_toml_error(error, text, path))?;
        desc.validate().map_err(|error| format_desc_error(error, text, path))?;
        Ok(Self { directory: path.parent().map_or_default(Path::to_path_buf), ..desc })
    }

    /// Reads a scene file if `path` ends in `.toml`. Any other path is a model file, which is not opened yet: the
    /// result has one object that shows it. Unlike a bare model from [`Scene::load`](super::Scene::load), that object
    /// has the defaults of any other: it is not centered, plays no clip and has one instance id.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            return Self::parse(&formats::read_text(path)?, path);
        }
        let name = path.file_name().and_then(|name| name.to_str());
        let name = name.ok_or_else(|| Error::invalid_argument("expected a file name in UTF-8").in_file(path))?;
        let directory = path.parent().map_or_default(Path::to_path_buf);
        Ok(Self { objects: vec![ObjectDesc::from_model(name)], directory, ..Self::default() })
    }

    /// Returns the text of a scene file that, saved in [`SceneDesc::directory`], parses to an equal desc. Fails if the
    /// desc is invalid, or has a value that TOML cannot express, such as an in-memory asset or an id.
    pub fn to_toml(&self) -> Result<String> {
        self.validate()?;
        let writer = Writer::write_document(self, false)?;
        Ok(writer.text)
    }

    /// Like [`SceneDesc::to_toml`] without validation, but writes a placeholder for each value that TOML cannot
    /// express.
    pub(super) fn to_lossy_toml(&self) -> Writer {
        Writer::write_document(self, true).expect("a lossy writer accepts every value")
    }
}
