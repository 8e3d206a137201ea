//! Error constructors that the loaders share.
//!
//! A parser creates an error from a kind and a message. The caller that knows the line, byte offset or JSON path adds
//! it as the location, and the public entry point adds the file. A warning is an [`Error`] that is collected instead of
//! returned.

use std::fmt::{self, Display};
use std::io;

use alberti_core::{Error, ErrorKind};

/// A 1-based line number, which displays as the location of an error.
pub(crate) struct LineLocation(pub usize);

impl Display for LineLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "line {}", self.0)
    }
}

/// Converts a decoder's or validator's error to [`ErrorKind::InvalidData`], with the same message.
pub(crate) fn wrap_invalid_data(source: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::invalid_data(&source).with_source(source)
}

/// Converts the error of a failed read to [`ErrorKind::Io`], or to the kind of the [`Error`] that it wraps, as when a
/// file exceeds the size limit.
pub(crate) fn wrap_read_error(context: impl Display, source: io::Error) -> Error {
    let kind = source.get_ref().and_then(|inner| inner.downcast_ref()).map_or(ErrorKind::Io, Error::kind);
    Error::new(kind, format_args!("{context}: {source}")).with_source(source)
}

/// Appends `; note` to the message of `error`. The result has the same kind, and no file or location.
pub(crate) fn append_note(error: Error, note: impl Display) -> Error {
    Error::new(error.kind(), format_args!("{}; {note}", error.message())).with_source(error)
}

/// Converts an error about a referenced file to the warning that the model is loaded without that file.
pub(crate) fn warn_skipped_file(error: Error) -> Error {
    append_note(error, "the model is drawn without it")
}
