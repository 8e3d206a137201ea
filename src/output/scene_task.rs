//! Renders the frames of one scene of a job, and writes its output files.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use alberti_fs::{StagedFile, make_write_error};
use alberti_image::Film;
use rayon::prelude::*;

use super::frame_buffers::FrameBuffers;
use super::frame_workers::{FrameWorker, SceneWorkers};
use super::job_context::{JobContext, StdoutWriter};
use super::job_plan::{Output, OutputKind};
use super::job_status::JobEvent;
use super::metadata::{FrameMetadata, SceneMetadata};
use super::metadata_spool::MetadataSpool;
use super::options::Shard;
use super::scene_outputs::SceneOutputs;
use super::timeline::Timeline;
use crate::render::Frame;
use crate::scene::Scene;
use crate::world::World;
use crate::{Error, Result};

/// The maximum number of cameras whose videos or metadata files are written at once. Each takes file descriptors and a
/// level of recursion.
const MAX_OPEN_SEQUENCES: usize = 64;
/// The number of frames whose existing files are verified in parallel, ahead of rendering.
const RESUME_CHUNK_SIZE: usize = 64;

/// What one camera renders and writes for one frame.
struct FramePlan<'a> {
    frame_index: u32,
    /// The per-frame files that are not skipped.
    files: Vec<(&'a Output, PathBuf)>,
    /// The outputs that need this frame. If there are none, it is not rendered.
    kinds: Vec<OutputKind>,
}

/// The work for one camera, which is the active one of `scene`.
pub(super) struct SceneRenderTask<'a> {
    context: &'a JobContext<'a>,
    input: &'a Path,
    scene: &'a Scene,
    timeline: Timeline,
    outputs: SceneOutputs<'a>,
    /// The number of tasks of this scene.
    camera_count: usize,
    /// The frames' entries for a metadata file that covers the whole sequence, while one is being written.
    metadata_spool: Option<MetadataSpool>,
}

impl<'a> SceneRenderTask<'a> {
    pub fn new(
        context: &'a JobContext<'a>,
        input: &'a Path,
        scene: &'a Scene,
        outputs: SceneOutputs<'a>,
        camera_count: usize,
    ) -> Self {
        Self { context, input, scene, timeline: outputs.timeline, outputs, camera_count, metadata_spool: None }
    }

    /// Runs the tasks of the cameras of one scene. They have the same timeline, and share each simulated frame.
    pub fn run_all(tasks: &mut [Self], workers: &mut [FrameWorker]) -> Result<()> {
        let first = &tasks[0];
        let worker_count = workers.len().min(first.frame_indices().len().max(1));
        let mut workers =
            SceneWorkers::new(first.scene, &mut workers[..worker_count], &first.context.counters.step_count);
        let main_output = &first.context.plan.outputs[0];
        let is_video = main_output.0 == OutputKind::Video;
        let chunk_size =
            if is_video || first.find_sequence_metadata().is_some() { MAX_OPEN_SEQUENCES } else { tasks.len() };
        for tasks in tasks.chunks_mut(chunk_size) {
            tasks.iter_mut().try_for_each(Self::open_metadata_spool)?;
            let mut paths = Vec::new();
            for (index, task) in tasks.iter().enumerate().filter(|_| is_video) {
                paths.extend(task.outputs.prepare_path_unless_skipped(main_output, 0)?.map(|path| (index, path)));
            }
            let mut videos = Vec::from_iter(tasks.iter().map(|_| None));
            if paths.is_empty() {
                Self::render_frames(tasks, &mut workers)?;
            } else {
                Self::stage_videos(tasks, &paths, Vec::new(), &mut workers, &mut videos)?;
            }
            for (task, video) in tasks.iter_mut().zip(videos) {
                task.commit_sequence_files(video, workers.world())?;
            }
        }
        Ok(())
    }

    /// Opens a video for each of `paths` recursively, renders all of them, and stores them in `videos`. Each path and
    /// each open writer has the index of its task.
    fn stage_videos(
        tasks: &[Self],
        paths: &[(usize, PathBuf)],
        writers: Vec<(usize, &mut dyn Write)>,
        workers: &mut SceneWorkers,
        videos: &mut [Option<StagedFile>],
    ) -> Result<()> {
        let ((index, path), remaining_paths) = paths.split_first().expect("there is a video to write");
        videos[*index] = tasks[*index].stage_main_output(path, |writer| {
            // The cast shortens the lifetime of the trait object to that of `writer`.
            let mut writers = Vec::from_iter(writers.into_iter().map(|(index, open)| (index, open as &mut dyn Write)));
            writers.push((*index, writer));
            match remaining_paths {
                [] => Self::render_videos(tasks, writers, workers),
                _ => Self::stage_videos(tasks, remaining_paths, writers, workers, videos).map_err(io::Error::other),
            }
        })?;
        Ok(())
    }

    /// The metadata output, if it is one file for the whole sequence.
    fn find_sequence_metadata(&self) -> Option<&'a Output> {
        let plan = self.context.plan;
        plan.outputs.iter().find(|output| output.0 == OutputKind::Metadata && !plan.is_per_frame(output))
    }

    fn open_metadata_spool(&mut self) -> Result<()> {
        if let Some(output) = self.find_sequence_metadata()
            && let Some(path) = self.outputs.prepare_path_unless_skipped(output, 0)?
        {
            self.metadata_spool = Some(MetadataSpool::new(path, self.timeline.frame_count())?);
        }
        Ok(())
    }

    /// Writes the metadata of a whole sequence, and commits it together with `video`.
    fn commit_sequence_files(&mut self, video: Option<StagedFile>, world: &World) -> Result<()> {
        let mut sequence_files = Vec::from_iter(video.map(|file| (&self.context.plan.outputs[0], file)));
        if let Some((output, spool)) = self.find_sequence_metadata().zip(self.metadata_spool.take()) {
            let frames = (0..self.timeline.frame_count()).map(|frame_index| spool.read_record(frame_index));
            sequence_files.push((output, self.stage_metadata(&spool.path, world, frames)?));
        }
        self.outputs.commit_files(sequence_files, 0)
    }

    /// Seeks `world` to a frame, and activates this task's camera.
    fn seek_to_frame(&self, world: &mut World, frame_index: u32) {
        self.timeline.seek_to_frame(world, frame_index);
        world.activate_camera_setup(self.scene.get_active_camera());
    }

    /// The frames of this shard, or all frames if there is a spool: every shard writes the same, complete metadata file.
    fn frame_indices(&self) -> impl ExactSizeIterator<Item = u32> + Send + use<> {
        let shard = if self.metadata_spool.is_some() { Shard::default() } else { self.context.plan.frame_shard() };
        shard.select_indices(self.timeline.frame_count() as usize).map(|index| index as u32)
    }

    /// Plans the frames of `tasks` lazily and in order, for [`SceneWorkers::render_frames`]. `has_video` tells whether
    /// the task with an index writes one.
    fn plan_frames(
        tasks: &[Self],
        has_video: impl Fn(usize) -> bool + Copy + Send + Sync,
    ) -> impl Iterator<Item = (Option<f64>, Result<Vec<FramePlan<'a>>>)> + Send {
        let longest_task = tasks.iter().find(|task| task.metadata_spool.is_some()).unwrap_or(&tasks[0]);
        let plan_all_cameras = move |frame_index| {
            let plans = tasks.iter().enumerate().map(|(index, task)| task.plan_frame(frame_index, has_video(index)));
            let plans = plans.collect::<Result<Vec<_>>>();
            let is_rendered = plans.iter().flatten().any(|plan| !plan.kinds.is_empty());
            (is_rendered.then(|| longest_task.timeline.frame_time(frame_index)), plans)
        };
        let chunk_size = if longest_task.context.plan.options.skip_existing { RESUME_CHUNK_SIZE } else { 1 };
        let mut frame_indices = longest_task.frame_indices();
        let chunks = std::iter::from_fn(move || {
            let chunk = Vec::from_iter(frame_indices.by_ref().take(chunk_size));
            (!chunk.is_empty()).then(|| chunk.into_par_iter().map(plan_all_cameras).collect::<Vec<_>>())
        });
        chunks.flatten()
    }

    /// Frames complete in any order: each worker takes the next frame as soon as it is idle.
    fn render_frames(tasks: &[Self], workers: &mut SceneWorkers) -> Result<()> {
        workers.render_frames(Self::plan_frames(tasks, |_| false), |worker, world, plans| {
            tasks.iter().zip(plans?).try_for_each(|(task, plan)| task.render_frame(worker, world, &plan))
        })
    }

    /// A two-stage pipeline: the workers render and encode one batch of frames while the previous batch is written.
    /// Each of `writers` has the index of its task.
    fn render_videos(
        tasks: &[Self],
        writers: Vec<(usize, &mut dyn Write)>,
        workers: &mut SceneWorkers,
    ) -> io::Result<()> {
        let (timeline, format) = (tasks[0].timeline, tasks[0].context.plan.format);
        let (frame_count, batch_size) = (timeline.frame_count(), workers.worker_count());
        let (mut videos, mut encoders) = (Vec::new(), Vec::from_iter(tasks.iter().map(|_| None)));
        for (index, writer) in writers {
            let video = Film::start(writer, format, tasks[index].scene.size(), frame_count, timeline.fps())?;
            encoders[index] = Some(video.encoder());
            videos.push(video);
        }
        let mut frames = Self::plan_frames(tasks, |index| encoders[index].is_some());
        // For each frame of a batch, one encoded frame per video.
        let mut encoded_batch = Vec::new();
        for batch_start in (0..frame_count as usize + batch_size).step_by(batch_size) {
            let frames_in_batch = batch_size.min((frame_count as usize).saturating_sub(batch_start));
            let previous_batch =
                std::mem::replace(&mut encoded_batch, Vec::from_iter((0..frames_in_batch).map(|_| Vec::new())));
            let batch =
                encoded_batch.iter_mut().zip(&mut frames).map(|(output, (time, plans))| (time, (plans, output)));
            let mut render_result = io::Result::Ok(());
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| {
                    render_result = workers.render_frames(batch, |worker, world, (plans, encoded_frames)| {
                        for ((task, encoder), plan) in tasks.iter().zip(&encoders).zip(plans.map_err(io::Error::other)?)
                        {
                            task.render_frame(worker, world, &plan).map_err(io::Error::other)?;
                            if let Some(encoder) = encoder {
                                encoded_frames.push(encoder.encode(worker.buffers.color(), plan.frame_index)?);
                            }
                        }
                        Ok(())
                    });
                });
                previous_batch.into_iter().try_for_each(|frames| {
                    videos.iter_mut().zip(frames).try_for_each(|(video, frame)| video.add_encoded_frame(frame))
                })
            })?;
            render_result?;
        }
        videos.into_iter().try_for_each(|video| video.finish())
    }

    /// Finds the outputs that need a frame, and counts the per-frame files that are skipped.
    fn plan_frame(&self, frame_index: u32, is_video_frame: bool) -> Result<FramePlan<'a>> {
        let plan = self.context.plan;
        let (mut files, is_in_shard) = (Vec::new(), plan.frame_shard().contains(frame_index as usize));
        for output in (plan.outputs.iter())
            .filter(|output| is_in_shard && output.0 != OutputKind::Difference && plan.is_per_frame(output))
        {
            files.extend(self.outputs.prepare_path_unless_skipped(output, frame_index)?.map(|path| (output, path)));
        }

        let mut kinds = Vec::from_iter(files.iter().map(|(output, _)| output.0));
        kinds.extend(is_video_frame.then_some(OutputKind::Video));
        kinds.extend(self.metadata_spool.as_ref().map(|_| OutputKind::Metadata));
        kinds.extend((is_in_shard && plan.reference.is_some()).then_some(OutputKind::Difference));
        Ok(FramePlan { frame_index, files, kinds })
    }

    /// Renders a frame, unless all of its outputs are skipped, and writes all or none of its per-frame files.
    fn render_frame(
        &self,
        FrameWorker { renderer, buffers }: &mut FrameWorker,
        world: &mut World,
        &FramePlan { frame_index, ref files, ref kinds }: &FramePlan,
    ) -> Result<()> {
        let plan = self.context.plan;
        if !kinds.is_empty() {
            self.seek_to_frame(world, frame_index);
            let result = buffers.render(renderer, &world.view(), self.scene.size(), plan.format, kinds);
            result.map_err(|error| error.in_file(self.input))?;
        }
        if let Some(spool) = &self.metadata_spool {
            let record = self.format_frame_metadata(buffers, world, frame_index);
            let result = record.and_then(|record| spool.write_record(frame_index, &record));
            result.map_err(|source| make_write_error(&spool.path, source))?;
        }
        self.write_frame_files(buffers, world, frame_index, files)?;
        if kinds.contains(&OutputKind::Difference) {
            self.compare_with_reference(buffers.color(), frame_index)?;
        }
        if !plan.is_batch() && (plan.frame_shard().contains(frame_index as usize) || !kinds.is_empty()) {
            (self.context.on_event)(JobEvent::Progress {
                total: (self.frame_indices().len() * self.camera_count) as u64,
            });
        }
        Ok(())
    }

    fn write_frame_files(
        &self,
        buffers: &FrameBuffers,
        world: &World,
        frame_index: u32,
        files: &[(&Output, PathBuf)],
    ) -> Result<()> {
        let plan = self.context.plan;
        let stage_image = |path: &Path| {
            self.stage_main_output(path, |writer| buffers.color().write(writer, plan.format, plan.jpeg_quality()))
        };
        // Standard output cannot be rolled back, so it is written after every file is staged.
        let writes_to_stdout = plan.options.writes_to_stdout();
        let results = files.par_iter().map(|&(output, ref path)| {
            let file = match output.0 {
                OutputKind::Image if !writes_to_stdout => stage_image(path)?,
                kind => {
                    let aov = buffers.get_aov(kind, plan.depth_scale());
                    aov.map(|aov| aov.stage(path, self.scene.size())).transpose()?
                }
            };
            Ok(file.map(|file| (output, file)))
        });
        let mut staged_files = results.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
        let find_file = |kind| files.iter().find(|(output, _)| output.0 == kind);
        if let Some(&(output, ref path)) = find_file(OutputKind::Metadata) {
            let frames = std::iter::once(self.format_frame_metadata(buffers, world, frame_index));
            staged_files.push((output, self.stage_metadata(path, world, frames)?));
        }
        if let Some((_, path)) = find_file(OutputKind::Image).filter(|_| writes_to_stdout) {
            match stage_image(path) {
                Err(error) if !self.context.is_pipe_closed.load(Relaxed) => return Err(error),
                _ => {}
            }
        }
        self.outputs.commit_files(staged_files, frame_index)
    }

    fn compare_with_reference(&self, frame: &Frame, frame_index: u32) -> Result<()> {
        let plan = self.context.plan;
        let (Some(reference), Some((OutputKind::Difference, pattern))) = (&plan.reference, plan.outputs.last()) else {
            return Ok(());
        };
        let reference = self.outputs.expand_pattern(reference, frame_index);
        let expected = Frame::load(&reference)?;
        let comparison = frame
            .try_compare(&expected, plan.options.tolerance)
            .map_err(|error| Error::from(error).in_file(&reference))?;
        if comparison.pixels > plan.options.allow_pixels || frame.size() != expected.size() {
            let difference = self.outputs.prepare_path(pattern, frame_index)?;
            comparison.picture.save(&difference)?;
            self.context.counters.written.fetch_add(1, Relaxed);
            self.context.counters.different.fetch_add(1, Relaxed);
            (self.context.on_event)(JobEvent::ReferenceMismatch {
                reference,
                difference,
                actual_size: frame.size(),
                expected_size: expected.size(),
                pixel_count: comparison.pixels,
                max_difference: comparison.largest,
            });
        }
        Ok(())
    }

    /// Returns the JSON text that describes the frame in `buffers`, which must have object ids.
    fn format_frame_metadata(&self, buffers: &FrameBuffers, world: &World, frame_index: u32) -> io::Result<Vec<u8>> {
        let size = self.scene.size();
        let metadata = FrameMetadata::new(frame_index, world, world.view().camera, buffers.object_ids(), size);
        metadata.map_err(io::Error::other)?.to_json(size)
    }

    fn stage_metadata(
        &self,
        path: &Path,
        world: &World,
        frames: impl Iterator<Item = io::Result<Vec<u8>>>,
    ) -> Result<StagedFile> {
        let depth_scale = self.context.plan.depth_scale();
        SceneMetadata { depth_scale, ..SceneMetadata::new(world, self.scene.size()) }.stage(path, frames)
    }

    /// Stages the image or video for `path`, or writes it to standard output and returns `None`.
    fn stage_main_output(
        &self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Option<StagedFile>> {
        if !self.context.plan.options.writes_to_stdout() {
            return StagedFile::write(path, write).map(Some);
        }
        let mut stdout = BufWriter::new(StdoutWriter::new(&self.context.is_pipe_closed));
        let result = write(&mut stdout).and_then(|()| stdout.flush());
        result.map_err(|source| make_write_error(Path::new("standard output"), source))?;
        self.context.counters.written.fetch_add(1, Relaxed);
        Ok(None)
    }
}
