//! The validated inputs and outputs of a job.

use std::collections::BTreeMap;
use std::path::PathBuf;

use alberti_image::{AovFormat, DEFAULT_JPEG_QUALITY, Format};

use super::job_status::JobError;
use super::options::{DEFAULT_DEPTH_SCALE, OutputOptions, Shard};
use super::paths::{PathPattern, check_extension, check_writable, to_collision_key};
use crate::{Error, Result, escape_control_characters};

/// The content of an output file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OutputKind {
    Image,
    Video,
    Depth,
    Normals,
    Ids,
    ClassIds,
    Metadata,
    Difference,
}

pub(super) type Output = (OutputKind, PathPattern);

/// The immutable description of a job.
#[derive(Clone, Debug)]
pub(super) struct JobPlan {
    pub inputs: Vec<PathBuf>,
    pub options: OutputOptions,
    /// The format of the image or video.
    pub format: Format,
    /// Never empty. The image or video, if any, is first, and the difference image, if any, is last.
    pub outputs: Vec<Output>,
    pub reference: Option<PathPattern>,
}

impl JobPlan {
    pub fn new(inputs: Vec<PathBuf>, options: OutputOptions) -> Result<Self, JobError> {
        let needs_color = options.reference.is_some() || options.format.is_some() || options.quality.is_some();
        if options.output.is_none() && (needs_color || options.find_primary_path().is_none()) {
            let message = if needs_color {
                "--reference, --format and --quality apply to the color image: add --output"
            } else {
                "there is no file to write: add --output"
            };
            return Err(JobError::Usage(message.into()));
        }
        let color_path = options.output.as_ref().filter(|_| !options.writes_to_stdout());
        let format = options.format.map_or_else(|| color_path.map_or(Ok(Format::Png), Format::from_path), Ok)?;
        let difference = options.reference.as_ref().map(|reference| {
            let base_path = color_path.unwrap_or(reference);
            options.difference.clone().unwrap_or_else(|| base_path.with_extension("diff.png"))
        });
        let outputs = [
            (if format.is_video() { OutputKind::Video } else { OutputKind::Image }, options.output.clone()),
            (OutputKind::Depth, options.depth.clone()),
            (OutputKind::Normals, options.normals.clone()),
            (OutputKind::Ids, options.ids.clone()),
            (OutputKind::ClassIds, options.class_ids.clone()),
            (OutputKind::Metadata, options.metadata.clone()),
            (OutputKind::Difference, difference),
        ];
        let outputs = outputs.into_iter().filter_map(|(kind, path)| Some((kind, PathPattern(path?)))).collect();
        let plan = Self { inputs, reference: options.reference.clone().map(PathPattern), options, format, outputs };
        plan.check_usage()?;
        plan.check_output_files()?;
        plan.check_path_collisions()?;
        Ok(plan)
    }

    pub fn is_sequence(&self) -> bool {
        self.options.timing.is_sequence() || self.format.is_video() || self.outputs[0].1.has_frame_placeholder()
    }

    pub fn is_batch(&self) -> bool {
        self.inputs.len() > 1
    }

    /// The shard of the inputs. Only a batch is sharded by input.
    pub fn input_shard(&self) -> Shard {
        self.options.shard.filter(|_| self.is_batch()).unwrap_or_default()
    }

    /// The shard of each input's frames. Only a single input is sharded by frame.
    pub fn frame_shard(&self) -> Shard {
        self.options.shard.filter(|_| !self.is_batch()).unwrap_or_default()
    }

    /// The outputs other than standard output.
    pub fn file_outputs(&self) -> &[Output] {
        &self.outputs[usize::from(self.options.writes_to_stdout())..]
    }

    /// Whether an output has a file for each frame, as opposed to one file for a whole sequence.
    pub fn is_per_frame(&self, (kind, pattern): &Output) -> bool {
        match kind {
            OutputKind::Video => false,
            OutputKind::Metadata => pattern.has_frame_placeholder() || !self.is_sequence(),
            _ => true,
        }
    }

    /// Depth file units per meter.
    pub fn depth_scale(&self) -> f64 {
        let is_png = self.options.depth.as_ref().is_some_and(|path| AovFormat::from_path(path) == Ok(AovFormat::Png));
        if is_png { self.options.depth_scale.unwrap_or(DEFAULT_DEPTH_SCALE) } else { 1.0 }
    }

    pub fn jpeg_quality(&self) -> u8 {
        self.options.quality.unwrap_or(DEFAULT_JPEG_QUALITY)
    }

    fn check_usage(&self) -> Result<(), JobError> {
        let reject = |message: &str| Err(JobError::Usage(escape_control_characters(message)));
        let is_video = self.format.is_video();
        if self.options.writes_to_stdout() && (self.is_batch() || self.is_sequence() && !is_video) {
            return reject("standard output accepts only one image or one video (--format gif, apng or mp4)");
        }
        if is_video && self.reference.is_some() {
            return reject("a video cannot be compared with --reference: write an image sequence with {frame}");
        }
        if self.format == Format::Exr && self.reference.is_some() {
            return reject("--reference compares 8-bit color, and an EXR image has none: write .png or .webp");
        }
        if is_video && self.frame_shard() != Shard::default() {
            return reject("a single video cannot be split into shards: write an image sequence with {frame}");
        }
        for (kind, pattern) in self.file_outputs() {
            let (path, holds_all_frames) =
                (pattern.0.display(), matches!(kind, OutputKind::Video | OutputKind::Metadata));
            if self.is_batch() && !pattern.has_input_placeholder() {
                return reject(&format!("every input would write {path}: put {{name}} in that path"));
            } else if self.is_sequence() && !holds_all_frames && !pattern.has_frame_placeholder() {
                let alternative = if *kind == OutputKind::Image { ", or write .gif, .apng or .mp4" } else { "" };
                return reject(&format!("every frame would write {path}: put {{frame}} in that path{alternative}"));
            } else if *kind == OutputKind::Video && pattern.has_frame_placeholder() {
                return reject(&format!("a video is one file: remove {{frame}} from {path}"));
            } else if (self.is_batch() || pattern.has_camera_placeholder()) && pattern.is_ambiguous() {
                return reject(&format!("adjacent placeholders make {path} ambiguous: put a - between them"));
            }
        }
        Ok(())
    }

    /// Checks the extension of each output, and that those without placeholders are writable.
    fn check_output_files(&self) -> Result<()> {
        for (kind, pattern @ PathPattern(path)) in self.file_outputs() {
            match kind {
                OutputKind::Image | OutputKind::Video => {}
                OutputKind::Depth | OutputKind::Normals | OutputKind::Ids | OutputKind::ClassIds => {
                    _ = AovFormat::from_path(path)?
                }
                OutputKind::Difference => _ = Format::from_8_bit_path(path)?,
                OutputKind::Metadata => check_extension(path, "json")?,
            }
            let is_skipped = self.options.skip_existing && path.is_file();
            if !(pattern.has_input_placeholder()
                || pattern.has_frame_placeholder()
                || pattern.has_camera_placeholder()
                || is_skipped)
            {
                check_writable(path)?;
            }
        }
        Ok(())
    }

    /// Checks the entire batch regardless of the shard, because all shards write to the same directories.
    fn check_path_collisions(&self) -> Result<()> {
        let references =
            self.reference.iter().flat_map(|pattern| self.inputs.iter().map(|input| pattern.expand_first_frame(input)));
        // The input that writes each path, or `None` for a reference image.
        let mut owners: BTreeMap<_, Option<&PathBuf>> =
            references.map(|path| (to_collision_key(&path), None)).collect();
        for input in &self.inputs {
            for path in self.file_outputs().iter().map(|(_, pattern)| pattern.expand_first_frame(input)) {
                let message = match owners.insert(to_collision_key(&path), Some(input)) {
                    None => continue,
                    Some(None) => "is the reference, so it will not be overwritten: choose another output path".into(),
                    Some(Some(other)) if other == input => format!("would be written twice for {}", input.display()),
                    Some(Some(other)) => format!(
                        "would be written for both {} and {}: distinguish them with {{name}}, {{ext}} or {{folder}}",
                        other.display(),
                        input.display()
                    ),
                };
                return Err(Error::invalid_argument(message).in_file(path));
            }
        }
        Ok(())
    }
}
