//! The errors, events and summary that a job reports.

use std::fmt;
use std::path::PathBuf;

use crate::Error;

/// The reason that a job cannot start.
#[derive(Clone, Debug)]
pub enum JobError {
    /// The options conflict with each other.
    Usage(String),
    /// An output file cannot be written.
    File(Error),
}

/// A notification from a running job. It may be sent from any thread.
#[derive(Clone, Debug)]
pub enum JobEvent {
    /// One more input of a batch, or one more frame of a single input, is complete.
    Progress {
        /// The total number of inputs or frames.
        total: u64,
    },
    /// An input could not be loaded, or its outputs could not be written. The job continues with the other inputs.
    Failed {
        /// The path of the input.
        input: PathBuf,
        /// The error, whose path may be that of an output or of a dependency of the input.
        error: Error,
    },
    /// An image differs from its reference image.
    ReferenceMismatch {
        /// The path of the reference image.
        reference: PathBuf,
        /// The path of the difference image.
        difference: PathBuf,
        /// Width and height of the rendered image, in pixels.
        actual_size: [u32; 2],
        /// Width and height of the reference image, in pixels.
        expected_size: [u32; 2],
        /// The number of pixels that differ by more than the tolerance.
        pixel_count: u64,
        /// The maximum difference in any channel.
        max_difference: u8,
    },
}

/// The counts of a finished job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JobSummary {
    /// The number of files written.
    pub written: u64,
    /// The number of files skipped because they were up to date.
    pub skipped: u64,
    /// The number of inputs that failed.
    pub failed: u64,
    /// The number of images that differ from their reference images.
    pub different: u64,
    /// The number of simulation steps taken, over all inputs and threads.
    pub step_count: u64,
}

impl From<Error> for JobError {
    fn from(error: Error) -> Self {
        Self::File(error)
    }
}

impl fmt::Display for JobError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Usage(message) => message.fmt(formatter),
            Self::File(error) => error.fmt(formatter),
        }
    }
}

impl std::error::Error for JobError {}
