//! `alberti render`: renders scenes to images, videos and AOV files.

use std::fmt;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::escape_control_characters;
use crate::math::SimdLevel;
use crate::output::{Job, JobEvent, JobSummary, OutputOptions, Time};
use crate::scene::RenderOptions;
use clap::Args;
use serde::Serialize;

use super::input::AnimatedInputArgs;
use super::progress;
use super::report::{self, ReportArgs, format_quantity};
use super::status::{EXIT_FAILURE, EXIT_NEGATIVE_RESULT, EXIT_SUCCESS, ExitStatus, Result, reject_usage};

#[derive(Args)]
pub struct RenderArgs {
    #[command(flatten)]
    source: AnimatedInputArgs,

    /// More inputs, to render as a batch: put {name} in the output path
    #[arg(id = "more", value_name = "MORE", conflicts_with = "replay")]
    additional_inputs: Vec<PathBuf>,

    #[command(flatten)]
    report: ReportArgs,

    #[command(flatten, next_help_heading = "Output")]
    output_options: OutputOptions,

    #[command(flatten, next_help_heading = "Image")]
    render_options: RenderOptions,
}

#[derive(Serialize)]
struct RenderReport {
    output: String,
    /// Width and height in pixels, or `None` for a batch.
    size: Option<[u32; 2]>,
    /// Scene time in seconds, or `None` for a sequence.
    time: Option<f64>,
    written: u64,
    skipped: u64,
    failed: u64,
    different: u64,
}

pub fn run(args: &RenderArgs, simd: SimdLevel) -> Result<ExitStatus> {
    let mut options = args.output_options.clone();
    if options.writes_to_stdout() && (args.report.json || io::stdout().is_terminal()) {
        let help = if args.report.json { "omit --json" } else { "redirect it to a file or a pipe" };
        return reject_usage(&format!("-o - writes the image to standard output: {help}"));
    }
    let inputs: Vec<_> = [&args.source.input.path].into_iter().chain(&args.additional_inputs).cloned().collect();
    let mut job = Job::new(inputs.clone(), options.clone())?;
    // A single image of a replay defaults to its final state.
    let renders_replay_end = args.source.input.replay.is_some() && options.timing.time.is_none() && !job.is_sequence();
    let replay_scene = renders_replay_end.then(|| args.source.load(&args.render_options)).transpose()?;
    if let Some(scene) = &replay_scene {
        options.timing.time = Some(Time::At(scene.simulation_duration()));
        job = Job::new(inputs, options.clone())?;
    }
    let (size, is_batch) = (OnceLock::new(), !args.additional_inputs.is_empty());
    let load_scene = |path: &Path| {
        let scene = replay_scene.clone().map_or_else(|| args.source.load_path(path, &args.render_options), Ok)?;
        size.get_or_init(|| scene.size());
        Ok(scene)
    };
    let JobSummary { written, skipped, failed, different, .. } =
        job.run(simd, load_scene, |event| report_event(event, is_batch));
    progress::finish();

    let time = match options.timing.time {
        Some(Time::At(seconds)) => seconds,
        _ => 0.0,
    };
    let (size, time) = (size.into_inner().filter(|_| !is_batch), (!job.is_sequence()).then_some(time));
    let output = options.find_primary_path().map_or_default(|path| path.display().to_string());
    let report = RenderReport { output, size, time, written, skipped, failed, different };
    let print_result =
        if options.writes_to_stdout() || failed > 0 && !is_batch { Ok(()) } else { args.report.print(&report) };
    match (failed, different) {
        (0, 0) => print_result.map(|()| EXIT_SUCCESS),
        (0, _) => Ok(EXIT_NEGATIVE_RESULT),
        _ => Ok(EXIT_FAILURE),
    }
}

fn report_event(event: JobEvent, is_batch: bool) {
    let format_path = |path: &Path| escape_control_characters(&path.display().to_string());
    match event {
        JobEvent::Progress { total } => progress::advance(total),
        JobEvent::Failed { input, error } if is_batch && error.path() != Some(&input) => {
            report::print_error(format_args!("{}: {error}", format_path(&input)));
        }
        JobEvent::Failed { error, .. } => report::print_error(error),
        JobEvent::ReferenceMismatch {
            reference,
            difference,
            actual_size,
            expected_size,
            pixel_count,
            max_difference,
        } => {
            let details = if actual_size == expected_size {
                format!("in {}, by up to {max_difference} of 255", format_quantity(pixel_count, "pixel"))
            } else {
                format!(
                    "in size, {}x{} against {}x{}",
                    actual_size[0], actual_size[1], expected_size[0], expected_size[1]
                )
            };
            report::print_note(format_args!(
                "the image differs from {} {details}: see {}",
                format_path(&reference),
                format_path(&difference)
            ));
        }
    }
}

impl fmt::Display for RenderReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.written == 1 && self.skipped == 0 && !self.output.contains('{') {
            write!(formatter, "wrote {}", escape_control_characters(&self.output))?;
        } else {
            write!(formatter, "wrote {}", format_quantity(self.written, "file"))?;
        }
        if let Some([width, height]) = self.size {
            write!(formatter, " ({width}x{height})")?;
        }
        let counts = [
            (self.skipped, "file", "skipped"),
            (self.failed, "input", "failed"),
            (self.different, "image", "differed"),
        ];
        for (count, noun, verb) in counts.into_iter().filter(|&(count, ..)| count > 0) {
            write!(formatter, "; {} {verb}", format_quantity(count, noun))?;
        }
        writeln!(formatter)
    }
}
