//! The built-in scenes: the `scenes` directory with its textures and models, embedded in the binary.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::find_closest_match;
use super::{Scene, SceneOptions, build};
use crate::formats::MemorySource;
use crate::{Error, ErrorKind, Result};

macro_rules! embed_scenes {
    ($($name:literal),+) => {
        &[$(ShippedScene { name: $name, text: include_str!(concat!("../../scenes/", $name, ".toml")) }),+]
    };
}

macro_rules! embed_assets {
    ($($name:literal),+) => {
        &[$(($name, include_bytes!(concat!("../../scenes/", $name)))),+]
    };
}

static SCENES: &[ShippedScene] = embed_scenes![
    "arena",
    "chain",
    "diver",
    "dungeon",
    "floating",
    "gate",
    "lines-of-sight",
    "materials",
    "shapes",
    "ship",
    "showcase",
    "smoke",
    "stacked-boxes",
    "the-glass",
    "three-lights",
    "throw",
    "tower",
    "two-floors",
    "village"
];

static ASSETS: &[(&str, &[u8])] = embed_assets![
    "models/character.gltf",
    "textures/crate.png",
    "textures/grid.png",
    "textures/lattice.png",
    "textures/lava.png",
    "textures/pavement.png",
    "textures/stars.png",
    "textures/stones.png",
    "textures/stripes.png"
];

/// A built-in sample scene, which needs no files. [`Scene::load`] loads one by name.
///
/// ```
/// use alberti::scene::{Scene, ShippedScene};
///
/// assert!(ShippedScene::all().iter().any(|builtin| builtin.name == "showcase"));
/// assert!(Scene::load("showcase")?.files().is_empty());
/// # Ok::<(), alberti::Error>(())
/// ```
#[doc(alias = "BuiltinScene")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ShippedScene {
    /// The file name, without `.toml`.
    pub name: &'static str,
    /// The TOML source.
    pub text: &'static str,
}

impl ShippedScene {
    /// All built-in scenes, sorted by name.
    pub fn all() -> &'static [Self] {
        SCENES
    }

    /// Finds the built-in scene with exactly this `name`.
    pub fn find_by_name(name: &str) -> Option<Self> {
        SCENES.iter().copied().find(|scene| scene.name == name)
    }

    /// The first sentence of the scene's leading comment.
    pub fn summary(&self) -> String {
        let comment = self.text.lines().map_while(|line| line.strip_prefix("# ")).collect::<Vec<_>>().join(" ");
        comment.split_inclusive(". ").next().unwrap_or_default().trim().into()
    }

    /// The models and textures that the scene references: each one's path relative to the scene's directory, and its
    /// bytes.
    pub fn assets(&self) -> impl Iterator<Item = (&'static str, &'static [u8])> {
        ASSETS.iter().copied().filter(|(path, _)| self.text.contains(path))
    }

    pub(super) fn load_with(&self, options: &SceneOptions, decodes_images: bool) -> Result<Scene> {
        let mut source = MemorySource::new();
        for &(path, bytes) in ASSETS {
            source.insert(path, bytes);
        }
        let scene = build::parse_scene(self.text, self.name.as_ref(), Arc::new(source), options, decodes_images)?;
        Ok(Scene { files: Vec::new(), ..scene })
    }

    /// Fails with a suggestion if `path` does not exist and looks like an attempt to name a built-in scene.
    pub(super) fn reject_misspelled_name(path: &Path) -> Result<()> {
        let Some(source) = path.metadata().err().filter(|error| error.kind() == io::ErrorKind::NotFound) else {
            return Ok(());
        };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_bare_name = path.file_stem() == Some(path.as_os_str());
        let help = if is_bare_name {
            let toml_path = path.with_extension("toml");
            match find_closest_match(&stem, SCENES.iter().map(|scene| scene.name)) {
                _ if toml_path.is_file() => format!("did you mean `{}`?", toml_path.display()),
                Some(name) => format!("did you mean `{name}`?"),
                None => "`alberti scenes` lists the built-in scenes".into(),
            }
        } else if path.extension() == Some("toml".as_ref()) && Self::find_by_name(&stem).is_some() {
            format!("did you mean `{stem}`?")
        } else {
            return Ok(());
        };
        let message = format!("cannot be read: no such file or built-in scene: {help}");
        Err(Error::new(ErrorKind::Io, message).in_file(path).with_source(source))
    }
}
