//! The output files of one camera of one scene of a job: their paths, and whether existing ones are up to date.
//!
//! Each file is stamped with a fingerprint of the scene and of the settings that determine its contents.
//! `skip_existing` keeps a file only if its stamp matches.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use alberti_fs::StagedFile;
use alberti_fs::stamp::{has_matching_stamp, write_stamp};
use alberti_image::Format;

use super::job_context::JobContext;
use super::job_plan::{Output, OutputKind};
use super::paths::{PathPattern, ProtectedInputs, create_parent_directories, to_collision_key};
use super::timeline::Timeline;
use crate::scene::Scene;
use crate::{Error, Result};

pub(super) struct SceneOutputs<'a> {
    context: &'a JobContext<'a>,
    input: &'a Path,
    /// The value of `{camera}`.
    camera_name: String,
    pub timeline: Timeline,
    /// `None` if the scene's source cannot be identified, so that no file is up to date.
    scene_fingerprint: Option<u64>,
}

impl<'a> SceneOutputs<'a> {
    /// Fails if an output would overwrite a file that `scene` reads, or if a resumed sequence would be followed by
    /// frames of another job.
    pub fn new(context: &'a JobContext<'a>, input: &'a Path, scene: &Scene) -> Result<Self> {
        let create_timeline = if context.plan.is_sequence() { Timeline::for_sequence } else { Timeline::new };
        let timeline = create_timeline(scene, &context.plan.options.timing).map_err(|error| error.in_file(input))?;
        let outputs = Self {
            context,
            input,
            camera_name: scene.get_camera_file_name(),
            timeline,
            scene_fingerprint: scene.compute_render_fingerprint(),
        };
        outputs.check_paths(&ProtectedInputs::new(scene.files()))?;
        if context.plan.options.skip_existing {
            outputs.check_surplus_frames()?;
        }
        Ok(outputs)
    }

    /// Fails if any output would overwrite one of `protected_inputs`.
    pub fn check_paths(&self, protected_inputs: &ProtectedInputs) -> Result<()> {
        if protected_inputs.is_empty() {
            return Ok(());
        }
        self.list_files().try_for_each(|((_, pattern), frame_index)| {
            protected_inputs.check_output(&self.expand_pattern(pattern, frame_index))
        })
    }

    /// Fails if two of `cameras`, which belong to one scene, would write the same file.
    pub fn check_camera_collisions(cameras: &[Self]) -> Result<()> {
        let mut owners = BTreeMap::new();
        for camera in cameras.iter().filter(|_| cameras.len() > 1) {
            let plan = camera.context.plan;
            if plan.options.writes_to_stdout() {
                let message = format!("standard output accepts only one camera, got {}", cameras.len());
                return Err(Error::invalid_argument(message));
            }
            for path in plan.outputs.iter().map(|(_, pattern)| camera.expand_pattern(pattern, 0)) {
                if let Some(other) = owners.insert(to_collision_key(&path), &camera.camera_name) {
                    let name = &camera.camera_name;
                    let message = format!(
                        "would be written for both camera `{other}` and camera `{name}`: distinguish them with {{camera}}"
                    );
                    return Err(Error::invalid_argument(message).in_file(path));
                }
            }
        }
        Ok(())
    }

    /// Whether an output file exists, but is not up to date.
    pub fn has_outdated_file(&self) -> bool {
        self.list_files().any(|(output, frame_index)| {
            self.expand_pattern(&output.1, frame_index).is_file() && !self.is_up_to_date(output, frame_index)
        })
    }

    pub fn expand_pattern(&self, pattern: &PathPattern, frame_index: u32) -> PathBuf {
        pattern.with_camera(&self.camera_name).expand(self.input, frame_index, self.timeline.frame_count())
    }

    /// Like [`Self::prepare_path`], but counts the file as skipped and returns `None` if `skip_existing` applies to it.
    pub fn prepare_path_unless_skipped(&self, output: &Output, frame_index: u32) -> Result<Option<PathBuf>> {
        let (_, pattern) = output;
        if self.context.plan.options.skip_existing
            && pattern.0 != Path::new("-")
            && self.is_up_to_date(output, frame_index)
        {
            self.context.counters.skipped.fetch_add(1, Relaxed);
            return Ok(None);
        }
        self.prepare_path(pattern, frame_index).map(Some)
    }

    /// Expands `pattern`, and creates the parent directories if it has a placeholder.
    pub fn prepare_path(&self, pattern: &PathPattern, frame_index: u32) -> Result<PathBuf> {
        let path = self.expand_pattern(pattern, frame_index);
        if path != pattern.0 {
            create_parent_directories(&path)?;
        }
        Ok(path)
    }

    /// Stamps `files`, and commits all or none of them.
    pub fn commit_files(&self, files: Vec<(&Output, StagedFile)>, frame_index: u32) -> Result<()> {
        let plan = self.context.plan;
        let allows_sidecar =
            plan.options.skip_existing || plan.is_batch() || plan.is_sequence() && !plan.format.is_video();
        for (output, file) in &files {
            if let Some(fingerprint) = self.compute_fingerprint(output, frame_index) {
                // A file without a stamp is valid. A resumed job only renders it again.
                write_stamp(file, fingerprint, allows_sidecar).ok();
            }
        }
        let files: Vec<_> = files.into_iter().map(|(_, file)| file).collect();
        StagedFile::commit_all(&files)?;
        self.context.counters.written.fetch_add(files.len() as u64, Relaxed);
        Ok(())
    }

    /// The output and the frame index of every file, in all shards.
    fn list_files(&self) -> impl Iterator<Item = (&Output, u32)> {
        self.context.plan.file_outputs().iter().flat_map(|output| {
            let file_count = if output.1.has_frame_placeholder() { self.timeline.frame_count() } else { 1 };
            (0..file_count).map(move |frame_index| (output, frame_index))
        })
    }

    /// Fails if a file that continues the numbering after the last frame is not a later frame of the same sequence.
    fn check_surplus_frames(&self) -> Result<()> {
        let frame_count = self.timeline.frame_count();
        for output in self.context.plan.file_outputs().iter().filter(|(_, pattern)| pattern.has_frame_placeholder()) {
            let files = (frame_count..u32::MAX).map(|index| (index, self.expand_pattern(&output.1, index)));
            let mut surplus_files = files.take_while(|(_, path)| path.is_file());
            if let Some((_, path)) = surplus_files.find(|&(index, _)| !self.is_up_to_date(output, index)) {
                let message = format!(
                    "is from other inputs or settings, and this job's {frame_count} frames would not replace it: \
                     delete the old frames, or choose another output path"
                );
                return Err(Error::invalid_argument(message).in_file(path));
            }
        }
        Ok(())
    }

    fn is_up_to_date(&self, output: &Output, frame_index: u32) -> bool {
        let path = self.expand_pattern(&output.1, frame_index);
        self.compute_fingerprint(output, frame_index).is_some_and(|fingerprint| has_matching_stamp(&path, fingerprint))
    }

    /// Hashes only what determines one file, so that a job can be resumed with more frames or more outputs.
    fn compute_fingerprint(&self, output: &Output, frame_index: u32) -> Option<u64> {
        let (plan, timeline, (kind, pattern)) = (self.context.plan, &self.timeline, output);
        let mut hasher = DefaultHasher::new();
        (self.scene_fingerprint?, *kind as u8, pattern.0.extension()).hash(&mut hasher);
        match kind {
            OutputKind::Image | OutputKind::Video => {
                (plan.format as u8, (plan.format == Format::Jpeg).then(|| plan.jpeg_quality())).hash(&mut hasher);
            }
            OutputKind::Depth | OutputKind::Metadata => plan.depth_scale().to_bits().hash(&mut hasher),
            OutputKind::Normals | OutputKind::Ids | OutputKind::ClassIds | OutputKind::Difference => {}
        }
        if plan.is_per_frame(output) {
            let turntable_state = timeline.compute_turntable_state(frame_index);
            format!("{:?}", (frame_index, timeline.frame_time(frame_index), turntable_state)).hash(&mut hasher);
        } else {
            format!("{timeline:?}").hash(&mut hasher);
        }
        Some(hasher.finish())
    }
}
