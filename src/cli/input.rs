//! The flags that select and load the input scene or model.

use std::path::{Path, PathBuf};

use crate::formats::{LoadOptions, Recording, UpAxis};
use crate::model::Environment;
use crate::scene::{ClipChoice, RenderOptions, Scene, SceneOptions};
use crate::{Error, Result};
use clap::Args;
use clap::error::ErrorKind;

use super::report;

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct InputArgs {
    /// A scene file (.toml), a built-in scene's name, or a model (.gltf, .glb, .obj, .stl, .ply) to frame and light
    #[arg(value_name = "INPUT")]
    pub path: PathBuf,

    /// Allow models to read buffers and textures from this directory, in addition to their own
    #[arg(long, value_name = "DIRECTORY")]
    asset_root: Option<PathBuf>,

    /// Treat warnings, such as a missing texture, as errors
    #[arg(long)]
    pub strict: bool,

    /// The up axis of a model file [default: z for STL, otherwise y]
    #[arg(long, ignore_case = true, value_parser = crate::keyword_parser::parse_keyword::<UpAxis>())]
    up: Option<UpAxis>,

    /// The material variant of a glTF model, as `info` lists it [default: the model's default materials]
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,

    /// Read the player's input from a recording that `preview --record` made in this scene
    #[arg(long, value_name = "FILE")]
    pub replay: Option<PathBuf>,
}

/// The input of a command that renders, and its animation clip.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct AnimatedInputArgs {
    #[command(flatten)]
    pub input: InputArgs,

    /// The animation clip to play [default: a bare model's first, or the scene's setting]
    #[arg(long, value_name = "NAME|INDEX|all|none")]
    clip: Option<ClipChoice>,
}

impl InputArgs {
    /// Loads the input, and prints its warnings.
    pub fn load(&self, clip: Option<ClipChoice>) -> Result<Scene> {
        self.load_path(&self.path, clip)
    }

    /// Like [`InputArgs::load`], for a command that renders no textures.
    pub fn load_without_textures(&self, clip: Option<ClipChoice>) -> Result<Scene> {
        self.finish_loading(Scene::load_without_textures(&self.path, &self.build_scene_options(clip))?)
    }

    /// Prints `warning`, or returns it as an error under `--strict`.
    pub fn report_warning(&self, warning: Error) -> Result<()> {
        if self.strict {
            return Err(warning);
        }
        report::print_warning(warning);
        Ok(())
    }

    fn load_path(&self, path: &Path, clip: Option<ClipChoice>) -> Result<Scene> {
        self.finish_loading(Scene::load_with(path, &self.build_scene_options(clip))?)
    }

    fn build_scene_options(&self, clip: Option<ClipChoice>) -> SceneOptions {
        let models = LoadOptions {
            asset_root: self.asset_root.clone(),
            strict: self.strict,
            up: self.up,
            variant: self.variant.clone(),
        };
        SceneOptions { models, clip }
    }

    /// Applies `--replay` to `scene`, and prints its warnings.
    fn finish_loading(&self, mut scene: Scene) -> Result<Scene> {
        self.replay.iter().try_for_each(|recording| scene.replay(Recording::load(recording)?))?;
        scene.warnings().iter().for_each(report::print_warning);
        Ok(scene)
    }
}

impl AnimatedInputArgs {
    /// Loads the input, and overrides its render settings with `render_options`. If those conflict with each other,
    /// exits the process with a usage error.
    pub fn load(&self, render_options: &RenderOptions) -> Result<Scene> {
        self.load_path(&self.input.path, render_options)
    }

    /// Like [`AnimatedInputArgs::load`], for any input of a batch.
    pub fn load_path(&self, path: &Path, render_options: &RenderOptions) -> Result<Scene> {
        if let Some(message) = render_options.find_conflict() {
            clap::Error::raw(ErrorKind::ArgumentConflict, format!("{message}\n")).exit();
        }
        // A model defaults to the studio environment, which an idle thread can prefilter while the file is parsed.
        let is_model = path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("toml"));
        if is_model && render_options.environment.is_none() {
            rayon::spawn(|| drop(Environment::studio()));
        }
        let mut scene = self.input.load_path(path, self.clip.clone())?;
        scene.apply_options(render_options)?;
        Ok(scene)
    }
}
