//! The flags of `alberti preview`.

use std::path::PathBuf;

use crate::output::check_not_input;
use crate::scene::{RenderOptions, Scene};
use crate::{Error, Result};
use clap::Args;

use super::key_help;
use crate::cli::input::AnimatedInputArgs;

#[derive(Args)]
#[command(after_help = key_help::format_all_bindings())]
pub struct PreviewArgs {
    #[command(flatten)]
    pub source: AnimatedInputArgs,

    /// Record the player's input to this file, for --replay
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Image")]
    render_options: RenderOptions,
}

impl PreviewArgs {
    pub fn load_scene(&self) -> Result<Scene> {
        let (scene, path) = (self.source.load(&self.render_options)?, &self.source.input.path);
        scene.check_time(*scene.camera_time_range().start()).map_err(|error| error.in_file(path))?;
        if let Some(record) = &self.record {
            check_not_input(record, scene.files())?;
            if scene.simulation_duration() == 0.0 {
                return Err(
                    Error::invalid_argument("nothing in it can move, so there is nothing to record").in_file(path)
                );
            }
        }
        Ok(scene)
    }
}
