//! `alberti schema`: prints the JSON Schema of scene files.

use std::path::PathBuf;

use crate::escape_control_characters;
use crate::formats::write_atomically;
use crate::output::check_extension;
use crate::scene::Scene;
use clap::Args;

use super::report;
use super::status::Result;

#[derive(Args)]
#[command(after_help = "An editor with Taplo or Even Better TOML uses it in a scene whose first line is:
  #:schema ./scene.schema.json")]
pub struct SchemaArgs {
    /// Write the schema to this file, instead of standard output
    #[arg(short, long, value_name = "FILE.json")]
    output: Option<PathBuf>,
}

pub fn run(args: &SchemaArgs) -> Result {
    let Some(path) = &args.output else { return report::print_result(Scene::schema()) };
    // This prevents overwriting a scene file that is passed by mistake.
    check_extension(path, "json")?;
    write_atomically(path, |writer| writer.write_all(Scene::schema().as_bytes()))?;
    report::print_result(escape_control_characters(&format!("wrote {}", path.display())) + "\n")
}
