//! The output options of a job. With the `cli` feature they are also the output flags of `alberti render`, and their
//! doc comments are the `--help` text.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use alberti_image::Format;

use super::timeline::TimingOptions;
use crate::{Error, Result};

/// Depth PNG units per meter: millimeters.
pub(super) const DEFAULT_DEPTH_SCALE: f64 = 1000.0;

/// The files to write. In each path, `{name}`, `{ext}` and `{folder}` expand to the input's file stem, extension and
/// directory name, `{camera}` to the name of the camera, and `{frame}` to the frame index.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
pub struct OutputOptions {
    /// The image (.png, .jpg, .webp, .exr) or video (.gif, .apng, .mp4) to write, or - for standard output.
    /// In every path, {name} is the input's file stem, {camera} is the camera's name and {frame} is the frame index
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "FILE"))]
    #[cfg_attr(feature = "cli", arg(required_unless_present_any = ["depth", "normals", "ids", "class_ids", "metadata"]))]
    pub output: Option<PathBuf>,

    /// The output format [default: from the extension; png for standard output]
    #[cfg_attr(feature = "cli", arg(long, value_parser = parse_format, value_name = "png|jpeg|webp|exr|gif|apng|mp4"))]
    pub format: Option<Format>,

    /// JPEG quality, from 1 to 100 [default: 90]
    #[cfg_attr(feature = "cli", arg(long, value_parser = clap::value_parser!(u8).range(1..=100)))]
    pub quality: Option<u8>,

    /// Keep intact output files from the same inputs and settings, to resume a job
    #[cfg_attr(feature = "cli", arg(long, conflicts_with = "reference"))]
    pub skip_existing: bool,

    /// Render only shard K of N: every Nth input, or every Nth frame of a single input. K starts at 1
    #[cfg_attr(feature = "cli", arg(long, value_name = "K/N"))]
    pub shard: Option<Shard>,

    /// Write depth: meters in .exr, or 16-bit integers in .png
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = "Data"))]
    pub depth: Option<PathBuf>,

    /// Units per meter in a depth PNG [default: 1000]
    #[cfg_attr(feature = "cli", arg(long, value_name = "UNITS", requires = "depth", help_heading = "Data"))]
    #[cfg_attr(feature = "cli", arg(value_parser = parse_depth_scale))]
    pub depth_scale: Option<f64>,

    /// Write world-space normals, as .exr or .png
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = "Data"))]
    pub normals: Option<PathBuf>,

    /// Write object ids: 32-bit in .exr, or 16-bit in .png
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = "Data"))]
    pub ids: Option<PathBuf>,

    /// Write each object's class_id: 32-bit in .exr, or 16-bit in .png
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = "Data"))]
    pub class_ids: Option<PathBuf>,

    /// Write camera matrices, and each object's name, pose, 2D box and pixel count, as .json
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = "Data"))]
    pub metadata: Option<PathBuf>,

    /// Compare with this reference image, and exit with status 3 if they differ
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = "Comparison"))]
    pub reference: Option<PathBuf>,

    /// The maximum difference per channel, from 0 to 255, at which pixels count as equal
    #[cfg_attr(feature = "cli", arg(long, value_name = "LEVELS", requires = "reference", help_heading = "Comparison"))]
    #[cfg_attr(feature = "cli", arg(default_value_t = 0))]
    pub tolerance: u8,

    /// The maximum number of pixels that may differ
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", requires = "reference", help_heading = "Comparison"))]
    #[cfg_attr(feature = "cli", arg(default_value_t = 0))]
    pub allow_pixels: u64,

    /// The difference image to write [default: the output path with the extension .diff.png]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", requires = "reference", help_heading = "Comparison"))]
    pub difference: Option<PathBuf>,

    /// The times at which frames are rendered.
    #[cfg_attr(feature = "cli", command(flatten, next_help_heading = "Time"))]
    pub timing: TimingOptions,
}

impl OutputOptions {
    /// Whether the image or video is written to standard output.
    pub fn writes_to_stdout(&self) -> bool {
        self.output.as_deref() == Some(Path::new("-"))
    }

    /// The path of the image or video, or else of the first data file.
    pub fn find_primary_path(&self) -> Option<&Path> {
        let paths = [&self.output, &self.depth, &self.normals, &self.ids, &self.class_ids, &self.metadata];
        paths.into_iter().find_map(Option::as_deref)
    }
}

#[cfg(feature = "cli")]
fn parse_format(name: &str) -> Result<Format> {
    Format::from_name(name).ok_or_else(|| Error::invalid_argument("expected png, jpeg, webp, exr, gif, apng or mp4"))
}

#[cfg(feature = "cli")]
fn parse_depth_scale(text: &str) -> Result<f64> {
    let scale = text.trim().parse().ok().filter(|scale: &f64| scale.is_finite() && *scale > 0.0);
    scale.ok_or_else(|| Error::invalid_argument("expected a finite number above 0, such as 1000"))
}

/// One of N interleaved partitions of a job, parsed from text such as `2/8`. The default is the entire job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// Zero-based, and less than `count`.
    index: usize,
    count: usize,
}

impl Shard {
    /// Returns the indices in `0..item_count` that belong to this shard.
    pub(super) fn select_indices(self, item_count: usize) -> impl ExactSizeIterator<Item = usize> + Clone + Send {
        (self.index..item_count).step_by(self.count)
    }

    pub(super) fn contains(self, item_index: usize) -> bool {
        item_index % self.count == self.index
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.split_once('/')
            .and_then(|(ordinal, count)| ordinal.trim().parse().ok().zip(count.trim().parse().ok()))
            .filter(|&(ordinal, count): &(usize, usize)| (1..=count).contains(&ordinal))
            .map(|(ordinal, count)| Self { index: ordinal - 1, count })
            .ok_or_else(|| {
                Error::invalid_argument(format!("expected K/N with K from 1 to N, such as 2/8, got `{text}`"))
            })
    }
}
