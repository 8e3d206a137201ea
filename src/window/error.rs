//! The error type of the windowing backend.

use std::error::Error;
use std::fmt;

/// A failure to open a window, to present a frame, or to start or record the game in it.
#[derive(Debug)]
pub struct WindowError {
    /// The complete text, including the source's.
    message: String,
    source: Box<dyn Error + Send + Sync>,
}

impl WindowError {
    /// Wraps `source`, keeping its message.
    pub(super) fn from_source(source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        let source = source.into();
        Self { message: source.to_string(), source }
    }
}

impl fmt::Display for WindowError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl Error for WindowError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.source)
    }
}

impl From<minifb::Error> for WindowError {
    fn from(error: minifb::Error) -> Self {
        match &error {
            minifb::Error::WindowCreate(reason) => {
                let message = format!("cannot open a window: there is no display, or it cannot be used ({reason})");
                Self { message, source: error.into() }
            }
            _ => Self::from_source(error),
        }
    }
}
