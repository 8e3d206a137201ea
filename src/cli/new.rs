//! `alberti new`: writes a starter scene file, or a copy of a built-in scene.

use std::fs;
use std::path::{Path, PathBuf};

use crate::formats::write_if_absent;
use crate::output::{check_extension, check_writable};
use crate::scene::ShippedScene;
use crate::{Error, escape_control_characters};
use clap::Args;
use clap::builder::PossibleValuesParser;

use super::report;
use super::status::Result;

const STARTER_SCENE: &str = include_str!("starter.toml");
/// The file name that the comments in [`STARTER_SCENE`] use. It is replaced with the actual name.
const DEFAULT_FILE_NAME: &str = "scene.toml";

#[derive(Args)]
pub struct NewArgs {
    /// The scene file to create; an existing file is never overwritten
    #[arg(value_name = "FILE", default_value = DEFAULT_FILE_NAME)]
    path: PathBuf,

    /// Copy this built-in scene with its textures and models, instead of the starter scene
    #[arg(long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(ShippedScene::all().iter().map(|scene| scene.name)))]
    from: Option<String>,
}

/// The files and directories created so far, oldest first. They are removed on drop, unless committed.
#[derive(Default)]
struct RollbackGuard(Vec<PathBuf>);

pub fn run(args: &NewArgs) -> Result {
    let (path, builtin) = (&args.path, args.from.as_deref().and_then(ShippedScene::find_by_name));
    check_extension(path, "toml")?;
    let exists_error =
        || Error::invalid_argument("already exists, and will not be overwritten: choose another name").in_file(path);
    if path.symlink_metadata().is_ok() {
        return Err(exists_error().into());
    }
    check_writable(path)?;

    let (name, mut guard) = (quote_for_shell(path), RollbackGuard::default());
    let text = match builtin {
        Some(builtin) => builtin.text.replace(&format!("scenes/{}.toml", builtin.name), &name),
        None => STARTER_SCENE.replace(DEFAULT_FILE_NAME, &name),
    };
    // The scene file is written last, so that it never exists without its assets.
    for (asset_path, bytes) in builtin.iter().flat_map(ShippedScene::assets) {
        guard.write_asset(&path.with_file_name(asset_path), bytes)?;
    }
    if !write_if_absent(path, text.as_bytes())? {
        return Err(exists_error().into());
    }

    let files = guard.commit().into_iter().filter(|path| path.is_file()).chain([path.clone()]);
    let written: String =
        files.map(|path| escape_control_characters(&format!("wrote {}", path.display())) + "\n").collect();
    let preview = if cfg!(feature = "window") { format!("  alberti preview {name}\n") } else { String::new() };
    report::print_result(format!(
        "{written}\nEdit it, and view it with:\n{preview}  alberti render {name} -o image.png\n"
    ))
}

/// Formats `path` as one argument of a POSIX shell command.
fn quote_for_shell(path: &Path) -> String {
    let text = escape_control_characters(&path.display().to_string());
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    let is_safe = |character: char| {
        character.is_alphanumeric() || "._-".contains(character) || std::path::is_separator(character)
    };
    if text.chars().all(is_safe) { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

impl RollbackGuard {
    /// Accepts an existing file only if it has the same bytes, as it does after an earlier copy of the scene.
    fn write_asset(&mut self, path: &Path, bytes: &[u8]) -> Result {
        if let Some(directory) = path.parent().filter(|directory| !directory.is_dir()) {
            fs::create_dir(directory)
                .map_err(|error| Error::io("its directory cannot be created", error).in_file(path))?;
            self.0.push(directory.into());
        }
        if write_if_absent(path, bytes)? {
            self.0.push(path.into());
        } else if !(path.is_file() && fs::read(path).is_ok_and(|existing| existing == bytes)) {
            let message =
                "differs from the built-in scene's file, and will not be overwritten: choose another directory";
            return Err(Error::invalid_argument(message).in_file(path).into());
        }
        Ok(())
    }

    /// Keeps everything that was created, and returns its paths.
    fn commit(mut self) -> Vec<PathBuf> {
        std::mem::take(&mut self.0)
    }
}

impl Drop for RollbackGuard {
    fn drop(&mut self) {
        for path in self.0.iter().rev() {
            fs::remove_file(path).or_else(|_| fs::remove_dir(path)).ok();
        }
    }
}
