//! `alberti simulate`: steps a scene's physics and agents without rendering.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::Error;
use crate::formats::write_atomically;
use crate::math::SimdLevel;
use crate::output::{Format, TraceWriter, TrajectoryPlot, check_distinct_outputs, check_not_input, check_writable};
use crate::scene::Scene;
use crate::world::{Input, State};
use clap::{Args, value_parser};

use super::input::InputArgs;
use super::progress;
use super::report::ReportArgs;
use super::simulate_report::{EventLog, SimulateReport};
use super::status::Result;

#[derive(Args)]
#[command(mut_arg("path", |input| input.value_name("SCENE").help("A scene file (.toml), or a built-in scene's name")))]
pub struct SimulateArgs {
    #[command(flatten)]
    input: InputArgs,

    /// The number of steps [default: enough for the scene's duration]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(..=Scene::MAX_STEPS))]
    steps: Option<u64>,

    /// The simulated duration, instead of --steps
    #[arg(long, value_name = "SECONDS", conflicts_with = "steps", value_parser = parse_seconds)]
    #[arg(allow_negative_numbers = true)]
    time: Option<f64>,

    /// Write the pose and velocity of every moving object, at each step, to this file
    #[arg(long, value_name = "FILE.csv")]
    trace: Option<PathBuf>,

    /// Plot the trajectory of every moving object, over the scene, to this image
    #[arg(long, value_name = "FILE.png")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    report: ReportArgs,
}

fn parse_seconds(text: &str) -> crate::Result<f64> {
    let seconds = text.trim().parse().ok().filter(|seconds: &f64| seconds.is_finite() && *seconds >= 0.0);
    seconds.ok_or_else(|| Error::invalid_argument("expected a finite number of seconds, at least 0"))
}

/// The simulation state, and the data that is recorded at each step.
struct SimulationRunner {
    state: State,
    event_log: EventLog,
    plot: Option<TrajectoryPlot>,
    /// Wall-clock time in the steps, excluding tracing and plotting.
    step_duration: Duration,
}

pub fn run(args: &SimulateArgs, simd: SimdLevel) -> Result {
    let outputs = [&args.trace, &args.plot].into_iter().flatten();
    args.plot.as_ref().map(Format::from_8_bit_path).transpose()?;
    outputs.clone().try_for_each(|output| check_writable(output))?;
    if let (Some(trace), Some(plot)) = (&args.trace, &args.plot) {
        check_distinct_outputs(trace, plot)?;
    }
    let scene = if args.plot.is_some() { args.input.load(None)? } else { args.input.load_without_textures(None)? };
    outputs.clone().try_for_each(|output| check_not_input(output, scene.files()))?;
    check_has_physics(&scene, &args.input)?;
    let step_count =
        args.steps.map_or_else(|| scene.count_steps_to(args.time.unwrap_or(scene.simulation_duration())), Ok);
    let step_count = step_count.map_err(|error| error.in_file(&args.input.path))?;

    let mut runner = SimulationRunner {
        plot: args.plot.as_ref().map(|_| TrajectoryPlot::new(&scene, step_count)),
        state: State::with_simd(&scene, simd),
        event_log: EventLog::default(),
        step_duration: Duration::ZERO,
    };
    match &args.trace {
        Some(path) => write_atomically(path, |writer| runner.run_steps(step_count, Some(writer)))?,
        None => runner.run_steps(step_count, None)?,
    }
    progress::finish();
    if let (Some(path), Some(plot)) = (&args.plot, &runner.plot) {
        plot.render(&scene, simd).save(path)?;
    }
    args.report.print(&SimulateReport::new(&runner.state, &runner.event_log, runner.step_duration))
}

/// Rejects a bare model, and warns about a scene in which nothing can move.
fn check_has_physics(scene: &Scene, input: &InputArgs) -> crate::Result<()> {
    if scene.is_bare_model() {
        let message = "a bare model has no physics: add it to a scene file, and give it a `body`";
        return Err(Error::invalid_argument(message).in_file(&input.path));
    }
    if scene.simulation_duration() == 0.0 {
        let message = "nothing in it can move: give an object `body = { type = \"dynamic\" }`";
        input.report_warning(Error::invalid_argument(message).in_file(&input.path))?;
    }
    Ok(())
}

impl SimulationRunner {
    fn run_steps(&mut self, step_count: u64, trace: Option<&mut dyn Write>) -> io::Result<()> {
        let mut trace = trace.map(TraceWriter::new).transpose()?;
        loop {
            trace.as_mut().map_or(Ok(()), |trace| trace.write_step(&self.state))?;
            self.plot.iter_mut().for_each(|plot| plot.record_step(&self.state));
            if self.state.step_count() == step_count {
                return Ok(());
            }
            let start = Instant::now();
            self.state.step(&Input::default());
            self.step_duration += start.elapsed();
            self.event_log.record_step(&self.state);
            progress::advance(step_count);
        }
    }
}
