//! The result type and exit statuses of the commands.

use std::error::Error;

use crate::escape_control_characters;
use crate::output::JobError;

/// The concrete type of the error selects the exit status.
pub type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

pub type ExitStatus = u8;

pub const EXIT_SUCCESS: u8 = 0;
/// Bad input, or a failure.
pub const EXIT_FAILURE: u8 = 1;
/// Invalid or conflicting arguments. clap exits with the same status.
pub const EXIT_USAGE: u8 = 2;
/// The command ran, but an image differs from its reference or no route exists.
pub const EXIT_NEGATIVE_RESULT: u8 = 3;

/// Returns an error that exits with [`EXIT_USAGE`].
pub fn reject_usage<T>(message: &str) -> Result<T> {
    Err(JobError::Usage(escape_control_characters(message)).into())
}
