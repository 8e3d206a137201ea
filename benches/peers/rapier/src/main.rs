//! Runs six scenes on alberti and on Rapier, and prints the speed and quality of both.

mod alberti_engine;
mod overlap;
mod quality;
mod rapier_engine;
mod scenes;

use std::error::Error;
use std::num::NonZeroUsize;
use std::time::Instant;

use alberti_engine::Alberti;
use clap::Parser;
use quality::PoseRecord;
use rapier_engine::Rapier;
use scenes::{DT, Scene, SceneName};

type BoxError = Box<dyn Error + Send + Sync>;

/// The steps per frame that `--equal-quality` tries.
const STEP_COUNTS: [usize; 7] = [1, 2, 4, 8, 16, 32, 64];

/// Runs six scenes on alberti and on Rapier, and prints the speed and quality of both.
#[derive(Parser)]
struct Options {
    /// The scenes to run
    #[arg(long, value_delimiter = ',', default_value = "pyramid,pile,terrain,bullets,net,tabletop")]
    scenes: Vec<SceneName>,
    /// The thread counts to run each scene with
    #[arg(long, value_delimiter = ',', default_value = "1,2")]
    threads: Vec<NonZeroUsize>,
    /// The number of runs per row; each frame keeps its minimum time
    #[arg(long, default_value = "3")]
    repeats: NonZeroUsize,
    /// The engine steps into which each frame of 1/60 s is divided
    #[arg(long, default_value = "1")]
    steps_per_frame: NonZeroUsize,
    /// Runs `tabletop` on each engine with the fewest steps per frame that give acceptable quality
    #[arg(long, conflicts_with_all = ["scenes", "steps_per_frame"])]
    equal_quality: bool,
    /// Rapier's `length_unit` in `tabletop`, which scales its tolerances
    #[arg(long, default_value = "0.02")]
    length_unit: f32,
    /// Enables joint warm starting in Rapier, which is off by default
    #[arg(long)]
    warm_joints: bool,
}

/// A physics engine that simulates one scene.
trait Engine: Sized {
    const NAME: &str;

    fn new(scene: &Scene, dt: f32, options: &Options) -> Result<Self, BoxError>;

    /// Advances by one timestep on the current rayon pool.
    fn step(&mut self);

    /// The poses of the scene's bodies, in scene order.
    fn poses(&self) -> impl Iterator<Item = PoseRecord>;
}

/// The measurements of one engine on one scene.
struct Measurements {
    steps_per_frame: usize,
    /// The minimum time of each frame, in seconds.
    seconds: Vec<f64>,
    /// Every pose after every frame of the last run.
    records: Vec<PoseRecord>,
}

impl Measurements {
    fn new(scene: &Scene, steps_per_frame: usize) -> Self {
        Self { steps_per_frame, seconds: vec![f64::INFINITY; scene.frame_count], records: Vec::new() }
    }

    fn add_run<E: Engine>(&mut self, scene: &Scene, options: &Options) -> Result<(), BoxError> {
        let mut engine = E::new(scene, DT / self.steps_per_frame as f32, options)?;
        self.records.clear();
        for min_seconds in &mut self.seconds {
            let start = Instant::now();
            (0..self.steps_per_frame).for_each(|_| engine.step());
            *min_seconds = min_seconds.min(start.elapsed().as_secs_f64());
            self.records.extend(engine.poses());
        }
        Ok(())
    }

    fn ms_per_frame(&self) -> f64 {
        1e3 * self.seconds.iter().sum::<f64>() / self.seconds.len() as f64
    }
}

/// Returns the least of [`STEP_COUNTS`] at which `E` meets the tabletop's quality, or else the greatest. Prints the
/// quality at each count that it rejects.
fn find_steps_per_frame<E: Engine>(scene: &Scene, options: &Options) -> Result<usize, BoxError> {
    for step_count in STEP_COUNTS {
        let mut measurements = Measurements::new(scene, step_count);
        measurements.add_run::<E>(scene, options)?;
        if quality::meets_tabletop_quality(scene, &measurements.records) {
            return Ok(step_count);
        }
        let metrics = quality::format_metrics(scene, &measurements.records);
        println!("{} misses the quality at {step_count} steps per frame: {metrics}", E::NAME);
    }
    let max_step_count = STEP_COUNTS[STEP_COUNTS.len() - 1];
    println!("{} never meets the quality; its rows use {max_step_count} steps per frame", E::NAME);
    Ok(max_step_count)
}

/// Prints a row for each engine. `steps_per_frame` has Rapier's count, and then alberti's.
fn compare_engines(scene: &Scene, steps_per_frame: [usize; 2], options: &Options) -> Result<(), BoxError> {
    let [mut rapier, mut alberti] = steps_per_frame.map(|step_count| Measurements::new(scene, step_count));
    // The engines alternate so that background load affects both equally.
    for _ in 0..options.repeats.get() {
        rapier.add_run::<Rapier>(scene, options)?;
        alberti.add_run::<Alberti>(scene, options)?;
    }
    for (engine, measurements) in [(Rapier::NAME, &rapier), (Alberti::NAME, &alberti)] {
        println!(
            "{:<8} {:>7} {engine:<8} {:>5} {:>8.3} {:>5.2}x {:08x} {}",
            format!("{:?}", scene.name).to_lowercase(),
            rayon::current_num_threads(),
            measurements.steps_per_frame,
            measurements.ms_per_frame(),
            rapier.ms_per_frame() / measurements.ms_per_frame(),
            quality::hash_last_frame(scene, &measurements.records),
            quality::format_metrics(scene, &measurements.records),
        );
    }
    Ok(())
}

fn main() -> Result<(), BoxError> {
    let options = Options::parse();
    println!("Rapier {}, and alberti on {}", rapier3d::VERSION, alberti_core::simd::SimdLevel::default());
    let (names, steps_per_frame) = if options.equal_quality {
        let scene = Scene::new(SceneName::Tabletop);
        let step_counts =
            [find_steps_per_frame::<Rapier>(&scene, &options)?, find_steps_per_frame::<Alberti>(&scene, &options)?];
        (vec![scene.name], step_counts)
    } else {
        (options.scenes.clone(), [options.steps_per_frame.get(); 2])
    };
    println!("scene    threads engine   steps ms/frame  speed hash     quality");
    for name in names {
        let scene = Scene::new(name);
        for threads in &options.threads {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads.get())
                .build()?
                .install(|| compare_engines(&scene, steps_per_frame, &options))?;
        }
    }
    Ok(())
}
