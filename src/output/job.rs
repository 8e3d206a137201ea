//! Batch rendering: distributes the inputs of a job over the frame workers.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use alberti_core::parallel::lock;
use rayon::prelude::*;

use super::Format;
use super::frame_workers::FrameWorker;
use super::job_context::{JobContext, JobCounters, WorkQueue};
use super::job_plan::JobPlan;
use super::job_status::{JobError, JobEvent, JobSummary};
use super::options::OutputOptions;
use super::paths::ProtectedInputs;
use super::scene_outputs::SceneOutputs;
use super::scene_task::SceneRenderTask;
use crate::Result;
use crate::math::{Color, SimdLevel};
use crate::scene::{Background, RenderOptions, Scene, Switch};

/// The maximum number of frames in flight. All threads render each frame, so more would only use more memory.
const MAX_FRAME_WORKERS: usize = 8;

/// A batch job that renders inputs to files, as `alberti render` does. Several frames are in flight at once, so that
/// loading, rendering and encoding overlap.
///
/// ```
/// use alberti::output::{Job, OutputOptions};
/// use alberti::scene::Scene;
///
/// let directory = tempfile::tempdir()?;
/// let mut options = OutputOptions { output: Some(directory.path().join("{name}-{frame}.png")), ..Default::default() };
/// options.timing.turntable = true;
/// options.timing.frames = Some(3);
/// let job = Job::new(vec!["scenes/showcase.toml".into()], options)?;
/// let summary = job.run(Default::default(), |path| Scene::load(path), |event| eprintln!("{event:?}"));
/// assert_eq!((summary.written, summary.failed), (3, 0));
/// assert!(directory.path().join("showcase-0002.png").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "RenderJob")]
#[derive(Clone, Debug)]
pub struct Job {
    plan: JobPlan,
}

impl Job {
    /// Checks that the options are consistent, and that no file would be written twice or over a reference image.
    pub fn new(inputs: Vec<PathBuf>, options: OutputOptions) -> Result<Self, JobError> {
        JobPlan::new(inputs, options).map(|plan| Self { plan })
    }

    /// Runs the job on the current rayon pool. `load_scene` may be called repeatedly for each input of a batch, because a
    /// file is overwritten only once it is known that no input reads it.
    pub fn run(
        &self,
        simd: SimdLevel,
        load_scene: impl Fn(&Path) -> Result<Scene> + Sync,
        on_event: impl Fn(JobEvent) + Sync,
    ) -> JobSummary {
        let plan = &self.plan;
        let context = JobContext {
            plan,
            on_event: &on_event,
            counters: JobCounters::default(),
            is_pipe_closed: AtomicBool::new(false),
        };

        let load_scene = |path: &Path| adapt_to_format(load_scene(path)?, plan.format);
        let worker_count = rayon::current_num_threads().min(MAX_FRAME_WORKERS);
        let mut workers: Vec<_> = (0..worker_count).map(|_| FrameWorker::new(simd)).collect();

        let mut inputs: Vec<_> =
            plan.input_shard().select_indices(plan.inputs.len()).map(|index| plan.inputs[index].as_path()).collect();
        // A resumed batch rarely overwrites a file, so it lists the protected files only if some input has to.
        if plan.is_batch() && plan.options.skip_existing {
            inputs = render_inputs(&context, &inputs, None, &mut workers, &load_scene);
        }
        let protected_inputs = collect_protected_inputs(plan, &inputs, &load_scene);
        render_inputs(&context, &inputs, Some(&protected_inputs), &mut workers, &load_scene);
        context.counters.into_summary()
    }

    /// Whether each input is rendered to an image sequence or a video.
    pub fn is_sequence(&self) -> bool {
        self.plan.is_sequence()
    }
}

/// Renders `inputs`. If `protected_inputs` is `None`, defers and returns those that would overwrite a file.
fn render_inputs<'a>(
    context: &JobContext,
    inputs: &[&'a Path],
    protected_inputs: Option<&ProtectedInputs>,
    workers: &mut [FrameWorker],
    load_scene: &(impl Fn(&Path) -> Result<Scene> + Sync),
) -> Vec<&'a Path> {
    let (plan, queue, deferred_inputs) = (context.plan, WorkQueue::new(inputs.iter()), Mutex::new(Vec::new()));
    let workers_per_input = (workers.len() / inputs.len().max(1)).max(1);
    workers.par_chunks_mut(workers_per_input).take(inputs.len()).for_each(|workers| {
        while let Some(&input) = queue.pop() {
            let mut is_deferred = false;
            let result = load_scene(input).and_then(|scene| {
                let scenes = scene.split_by_camera();
                let outputs = scenes.iter().map(|scene| SceneOutputs::new(context, input, scene));
                let outputs = outputs.collect::<Result<Vec<_>>>()?;
                SceneOutputs::check_camera_collisions(&outputs)?;
                match protected_inputs {
                    Some(protected_inputs) => {
                        outputs.iter().try_for_each(|outputs| outputs.check_paths(protected_inputs))?
                    }
                    None => is_deferred = outputs.iter().any(SceneOutputs::has_outdated_file),
                }
                let tasks = scenes.iter().zip(outputs);
                let tasks =
                    tasks.map(|(scene, outputs)| SceneRenderTask::new(context, input, scene, outputs, scenes.len()));
                if is_deferred { Ok(()) } else { SceneRenderTask::run_all(&mut Vec::from_iter(tasks), workers) }
            });
            if let Err(error) = result
                && !context.is_pipe_closed.load(Relaxed)
            {
                context.counters.failed.fetch_add(1, Relaxed);
                (context.on_event)(JobEvent::Failed { input: input.into(), error });
            }
            if is_deferred {
                lock(&deferred_inputs).push(input);
            } else if plan.is_batch() {
                let total = plan.input_shard().select_indices(plan.inputs.len()).len() as u64;
                (context.on_event)(JobEvent::Progress { total });
            }
        }
    });
    std::mem::take(&mut *lock(&deferred_inputs))
}

/// Changes the settings of a scene with a transparent background, if `format` cannot store partial transparency.
fn adapt_to_format(mut scene: Scene, format: Format) -> Result<Scene> {
    if matches!(scene.options().background, Some(Background::Color(Color([.., 0])))) {
        let mut overrides = RenderOptions::default();
        match format {
            // Compositing afterward would differ, because the default fog color is the background color.
            Format::Jpeg | Format::Mp4 => overrides.background = Some(Background::Color(Color::rgb(255, 255, 255))),
            Format::Gif => overrides.ground_shadow = Some(Switch::Off),
            Format::Png | Format::Webp | Format::Exr | Format::Apng => return Ok(scene),
        }
        scene.apply_options(&overrides)?;
    }
    Ok(scene)
}

/// Loads every input of a batch to list the files that it reads, because one input's output may be another's texture.
/// Loads nothing if `pending_inputs` cannot overwrite a file.
fn collect_protected_inputs(
    plan: &JobPlan,
    pending_inputs: &[&Path],
    load_scene: &(impl Fn(&Path) -> Result<Scene> + Sync),
) -> ProtectedInputs {
    let may_overwrite = |input: &&Path| {
        (plan.file_outputs().iter()).any(|(_, pattern)| {
            pattern.has_frame_placeholder()
                || pattern.has_camera_placeholder()
                || pattern.expand_first_frame(input).exists()
        })
    };
    if !plan.is_batch() || !pending_inputs.iter().any(may_overwrite) {
        return ProtectedInputs::default();
    }
    let list_files =
        |input: &PathBuf| load_scene(input).map_or_else(|_| vec![input.clone()], |scene| scene.files().to_vec());
    let chunks = plan.inputs.par_chunks(plan.inputs.len().div_ceil(MAX_FRAME_WORKERS));
    ProtectedInputs::new(&chunks.flat_map_iter(|inputs| inputs.iter().flat_map(list_files)).collect::<Vec<_>>())
}
