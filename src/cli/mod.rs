//! Command-line parsing, dispatch to the subcommands, and the mapping of their errors to exit statuses.

mod bench;
mod completions;
mod examples;
mod info;
mod info_report;
mod input;
mod new;
mod path;
#[cfg(feature = "window")]
mod preview;
mod progress;
mod render;
mod report;
mod runtime_args;
mod scenes;
mod schema;
#[cfg(unix)]
mod signals;
mod simulate;
mod simulate_report;
mod status;

use std::ffi::OsString;
use std::io;

use crate::output::JobError;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

#[cfg(feature = "window")]
pub use self::preview::preview_world;
use self::status::{EXIT_FAILURE, EXIT_SUCCESS, EXIT_USAGE, ExitStatus, Result};

/// A fast pure-CPU 3D rasterizer whose output is bit-identical on every CPU and thread count.
#[derive(Parser)]
#[command(name = "alberti", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten, next_help_heading = "Runtime")]
    runtime: runtime_args::RuntimeArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Render scenes or models to images, videos and data files
    Render(Box<render::RenderArgs>),
    /// View or play a scene or a model in a window
    #[cfg(feature = "window")]
    Preview(Box<preview::PreviewArgs>),
    /// Measure frames per second along the camera path
    Bench(Box<bench::BenchArgs>),
    /// List the contents and bounds of a scene or a model
    Info(info::InfoArgs),
    /// Run a scene's physics, and report the final state
    Simulate(simulate::SimulateArgs),
    /// Find lowest-cost routes on a tile map, a graph, a level or a scene
    Path(Box<path::PathArgs>),
    /// Write a commented starter scene file
    New(new::NewArgs),
    /// List the built-in scenes, which every command can open by name
    Scenes(report::ReportArgs),
    /// Print the JSON Schema of scene files, for completion and validation in an editor
    Schema(schema::SchemaArgs),
    /// Print a shell completion script
    Completions(completions::CompletionsArgs),
}

/// Runs the command with `arguments`, of which the first is the program's name. Returns 0 on success, 1 on failure, 2 on a
/// usage error and 3 on a negative result.
///
/// It is the whole work of a process: it starts rayon's global pool, handles signals, and may exit on a usage error.
pub fn run_command(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    match run(arguments.into_iter().collect()) {
        Ok(status) => status,
        // A reader that closes the pipe needs no more output, so this is not a failure.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => EXIT_SUCCESS,
        Err(error) => {
            report::print_error(&error);
            if let Some(JobError::Usage(_)) = error.downcast_ref() { EXIT_USAGE } else { EXIT_FAILURE }
        }
    }
}

fn run(arguments: Vec<OsString>) -> Result<ExitStatus> {
    let matches = examples::append_examples(Cli::command()).try_get_matches_from(arguments);
    let Cli { command, runtime } = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() => usage.exit(),
        Err(help) => return help.print().map(|()| EXIT_SUCCESS).map_err(report::wrap_stdout_error),
    };
    let simd = runtime.select_simd_level()?;
    runtime.start_thread_pool()?;
    #[cfg(unix)]
    signals::install_handlers()?;
    match command {
        Command::Render(args) => return render::run(&args, simd),
        #[cfg(feature = "window")]
        Command::Preview(args) => preview::run(&args, simd)?,
        Command::Bench(args) => bench::run(&args, simd)?,
        Command::Info(args) => info::run(&args)?,
        Command::Simulate(args) => simulate::run(&args, simd)?,
        Command::Path(args) => return path::run(&args, simd),
        Command::New(args) => new::run(&args)?,
        Command::Scenes(args) => scenes::run(&args)?,
        Command::Schema(args) => schema::run(&args)?,
        Command::Completions(args) => completions::run(&args, Cli::command())?,
    }
    Ok(EXIT_SUCCESS)
}
