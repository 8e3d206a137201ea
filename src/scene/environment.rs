//! Selection and loading of the environment map for image-based lighting.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use crate::archive::Archive;
use crate::formats::{AssetSource, load_environment_from};
use crate::model::Environment;
use crate::{Error, Result};

/// The environment map that lights a scene. It parses from `none`, `studio`, `sky` or the path of an `.hdr` file.
#[derive(Clone, Debug, PartialEq, Archive)]
pub enum EnvironmentChoice {
    /// No image-based lighting.
    None,
    /// [`Environment::studio`].
    Studio,
    /// [`Environment::sky`].
    Sky,
    /// An equirectangular Radiance HDR image.
    File(EnvironmentFile),
}

/// A lazily loaded `.hdr` file. Clones share the loaded data, so the file is read once for any number of scenes.
#[derive(Clone, Debug, Archive)]
pub struct EnvironmentFile {
    pub(super) path: PathBuf,
    cache: Arc<OnceLock<Arc<Environment>>>,
}

impl EnvironmentFile {
    /// Stores `path` without reading the file.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), cache: Arc::default() }
    }

    /// Reads the file from `source`, unless it is already loaded.
    pub fn load(&self, source: &dyn AssetSource) -> Result<()> {
        // Load outside the lock: loading uses rayon, which could steal a job that blocks on this lock and deadlock.
        if self.cache.get().is_none() {
            let environment = Arc::new(load_environment_from(source, &self.path)?);
            self.cache.get_or_init(|| environment);
        }
        Ok(())
    }
}

/// Compares the paths.
impl PartialEq for EnvironmentFile {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl EnvironmentChoice {
    /// The selected environment map. For a file, [`EnvironmentFile::load`] must have succeeded.
    pub(crate) fn environment(&self) -> Option<Arc<Environment>> {
        match self {
            Self::None => None,
            Self::Studio => Some(Environment::studio()),
            Self::Sky => Some(Environment::sky()),
            Self::File(file) => file.cache.get().cloned(),
        }
    }
}

impl FromStr for EnvironmentChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "none" => Ok(Self::None),
            "studio" => Ok(Self::Studio),
            "sky" => Ok(Self::Sky),
            name if Path::new(name).extension() == Some("hdr".as_ref()) => Ok(Self::File(EnvironmentFile::new(text))),
            _ => Err(Error::invalid_argument("expected \"studio\", \"sky\", \"none\" or the path of an .hdr file")),
        }
    }
}
