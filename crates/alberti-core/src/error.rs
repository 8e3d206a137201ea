//! The error type for loading, parsing, validating and writing.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Invalid;

/// A result whose error defaults to [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The category of an [`Error`], for programs that handle errors by cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system failed to read or write a file or to run a program. The source is usually an
    /// [`io::Error`].
    Io,
    /// The contents of a file are malformed, truncated or inconsistent.
    InvalidData,
    /// The input is valid, but uses a format or feature that is not implemented.
    Unsupported,
    /// The input exceeds a documented limit of size or nesting, or the available memory.
    LimitExceeded,
    /// An argument or option is out of range, or conflicts with another.
    InvalidArgument,
}

/// A failure, with its [`ErrorKind`], the file and the location in it where they are known, and the underlying error
/// as its [`source`](std::error::Error::source).
///
/// It displays as `path: location: message`. The text is complete without the source, and is safe to print on a
/// terminal because control characters are escaped.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    path: Option<PathBuf>,
    location: Option<String>,
    message: String,
    /// Whether `message` is a multi-line diagnostic that already includes the path and the location.
    is_preformatted: bool,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// Creates an error with no path, location or source.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { kind, path: None, location: None, message, is_preformatted: false, source: None }))
    }

    /// Creates an [`ErrorKind::InvalidData`] error.
    pub fn invalid_data(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidData, message)
    }

    /// Creates an [`ErrorKind::Unsupported`] error.
    pub fn unsupported(message: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// Creates an [`ErrorKind::LimitExceeded`] error.
    pub fn limit_exceeded(message: impl Display) -> Self {
        Self::new(ErrorKind::LimitExceeded, message)
    }

    /// Creates an [`ErrorKind::InvalidArgument`] error.
    pub fn invalid_argument(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// Creates an [`ErrorKind::Io`] error whose message is `context: source`, such as `cannot be read: …`.
    pub fn io(context: impl Display, source: io::Error) -> Self {
        Self::new(ErrorKind::Io, format_args!("{context}: {source}")).with_source(source)
    }

    /// Creates an error that displays as `diagnostic` alone, with its line breaks. The text must already include the
    /// path and the location.
    pub fn preformatted(kind: ErrorKind, diagnostic: impl Display) -> Self {
        let mut error = Self::new(kind, diagnostic);
        error.0.is_preformatted = true;
        error
    }

    /// Sets the file, unless one is already set: the innermost file is the one that caused the error.
    pub fn in_file(mut self, path: impl AsRef<Path>) -> Self {
        self.0.path.get_or_insert_with(|| path.as_ref().into());
        self
    }

    /// Sets the location in the file, such as `line 3` or `meshes[2]`.
    pub fn at(mut self, location: impl Display) -> Self {
        self.0.location = Some(location.to_string());
        self
    }

    /// Prefixes the message with `context: `.
    pub fn with_context(mut self, context: impl Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Sets the underlying error. The message does not change.
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file that caused the error, if there is one.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The message without the path and the location. Unlike the `Display` text, it is not escaped.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Details { path, location, message, is_preformatted, .. } = &*self.0;
        if *is_preformatted {
            return formatter.write_str(&message.lines().map(escape_control_characters).collect::<Vec<_>>().join("\n"));
        }
        let path = path.as_ref().map_or_default(|path| format!("{}: ", path.display()));
        let location = location.as_ref().map_or_default(|location| format!("{location}: "));
        formatter.write_str(&escape_control_characters(&format!("{path}{location}{message}")))
    }
}

/// The same text as `Display`, because `unwrap` and a failing `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(self, formatter)
    }
}

/// Compares everything but the source.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (&*self.0, &*other.0);
        (ours.kind, &ours.path, &ours.location, &ours.message)
            == (theirs.kind, &theirs.path, &theirs.location, &theirs.message)
    }
}

impl Eq for Error {}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::invalid_argument(&invalid).with_source(invalid)
    }
}

/// Escapes the control characters, line separators and bidirectional formatting characters in `text`. The result is a
/// single line that contains no terminal escape sequence.
pub fn escape_control_characters(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}
