//! The entry points that load a model, with their options and result.

use std::path::{Path, PathBuf};

use crate::asset_resolver::AssetResolver;
use crate::asset_source::AssetSource;
use crate::errors::wrap_read_error;
use crate::file_system_source::FileSystemSource;
use crate::texture_cache::TextureCache;
use crate::variant::VariantChoice;
use crate::warnings::format_warnings;
use crate::{gltf, obj, ply, stl};
use alberti_asset::Model;
use alberti_core::archive::Archive;
use alberti_core::{Error, Result};

/// Options for [`load_model`] and [`load_model_from`].
#[derive(Clone, Debug, Default, Archive)]
pub struct LoadOptions {
    /// An additional directory from which a model may read its buffers, materials and textures. Without one, it may
    /// read only from its own directory and its subdirectories.
    pub asset_root: Option<PathBuf>,
    /// Whether warnings are errors.
    pub strict: bool,
    /// The model's up axis. `None` selects the default of its format.
    pub up: Option<UpAxis>,
    /// The name of the material variant to load, one of [`LoadedModel::variants`]. `None` selects the default materials.
    pub variant: Option<String>,
}

alberti_core::keyword_enum! {
    /// The up axis of a model file's coordinate system.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
    #[serde(rename_all = "lowercase")]
    pub enum UpAxis {
        /// +X.
        #[serde(alias = "X")]
        X = "x",
        /// +Y, the default for glTF, OBJ and PLY.
        #[default]
        #[serde(alias = "Y")]
        Y = "y",
        /// +Z, the default for STL.
        #[serde(alias = "Z")]
        Z = "z",
    }
}

/// A loaded model with its up axis, warnings and input files.
#[derive(Clone, Debug)]
pub struct LoadedModel {
    /// The model, in the coordinate system of its file.
    pub model: Model,
    /// The model's up axis, which is reported but not applied to `model`.
    pub up: UpAxis,
    /// The names of the file's material variants (`KHR_materials_variants`).
    pub variants: Vec<String>,
    /// One line for each item that was skipped or substituted, with control characters escaped.
    pub warnings: Vec<String>,
    /// The path of every file that was read, starting with the model file.
    pub files: Vec<PathBuf>,
}

/// Loads a glTF, GLB, OBJ, STL or PLY model from the file system, on the current rayon pool. The extension of `path`
/// selects the format.
///
/// A missing texture is skipped with a warning. Malformed data is an error.
pub fn load_model(path: impl AsRef<Path>, options: &LoadOptions) -> Result<LoadedModel> {
    load_model_from(&FileSystemSource, path, options)
}

/// Like [`load_model`], but reads the model and every file that it references from `source`. `path` and
/// [`LoadOptions::asset_root`] are paths in `source`.
pub fn load_model_from(source: &dyn AssetSource, path: impl AsRef<Path>, options: &LoadOptions) -> Result<LoadedModel> {
    let variant = VariantChoice { required: options.variant.as_deref(), preferred: None };
    load_model_cached(source, path.as_ref(), options, variant, &TextureCache::default())
}

/// Like [`load_model_from`], but shares the model's textures through `cache`, and loads `variant` instead of
/// [`LoadOptions::variant`].
pub fn load_model_cached(
    source: &dyn AssetSource,
    path: &Path,
    options: &LoadOptions,
    variant: VariantChoice,
    cache: &TextureCache,
) -> Result<LoadedModel> {
    read_model(source, path, options, variant, cache).map_err(|error| error.in_file(path))
}

fn read_model(
    source: &dyn AssetSource,
    path: &Path,
    options: &LoadOptions,
    variant: VariantChoice,
    cache: &TextureCache,
) -> Result<LoadedModel> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if let Some((prefix, file_size)) = source.read_prefix(path) {
        match extension.to_str() {
            Some("stl") => stl::check_prefix(&prefix, file_size)?,
            Some("ply") => ply::check_prefix(&prefix, file_size)?,
            _ => {}
        }
    }
    let bytes = source.read_file(path).map_err(|error| wrap_read_error("cannot be read", error))?;
    let resolver = AssetResolver::new(source, path, options.asset_root.as_deref(), cache)?;
    let (mut warnings, mut variants) = (Vec::new(), Vec::new());
    let (model, default_up) = match extension.to_str() {
        Some("gltf" | "glb") => (gltf::load(&bytes, &resolver, variant, &mut variants, &mut warnings)?, UpAxis::Y),
        Some("obj") => (obj::load(bytes, &resolver, &mut warnings)?, UpAxis::Y),
        Some("stl") => (stl::load(bytes, &mut warnings)?, UpAxis::Z),
        Some("ply") => (ply::load(bytes, &resolver, &mut warnings)?, UpAxis::Y),
        _ => {
            return Err(Error::unsupported(
                "unsupported model format: expected a .gltf, .glb, .obj, .stl or .ply file",
            ));
        }
    };
    // The formats other than glTF have no variants, so they cannot satisfy a required one.
    variant.find_index(&variants)?;
    warnings.extend(resolver.take_warnings());
    if options.strict && !warnings.is_empty() {
        return Err(warnings.swap_remove(0));
    }
    Ok(LoadedModel {
        model,
        up: options.up.unwrap_or(default_up),
        variants,
        warnings: format_warnings(path, warnings),
        files: [path.to_owned()].into_iter().chain(resolver.into_read_paths()).collect(),
    })
}
