//! Errors in a scene description, located by a field path.

use std::fmt::{self, Display, Write};

use crate::scene::find_closest_match;
use crate::{Error, ErrorKind, Invalid, escape_control_characters};

/// An invalid value in a desc. It displays as `path: message (help)`, with a path such as `object[3].body.mass`.
#[derive(Clone, Debug, PartialEq)]
pub struct DescError(Box<Details>);

#[derive(Clone, Debug, PartialEq)]
struct Details {
    kind: ErrorKind,
    /// From the outermost desc to the value.
    segments: Vec<PathSegment>,
    message: String,
    help: Option<String>,
    source: Option<ErrorSource>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PathSegment {
    Key(String),
    Index(usize),
}

/// The underlying error. Its concrete type is kept so that callers can downcast [`std::error::Error::source`].
#[derive(Clone, Debug, PartialEq)]
enum ErrorSource {
    Validation(Invalid),
    Library(Error),
}

impl DescError {
    /// Creates an [`ErrorKind::InvalidArgument`] error. `field` is a key, several keys joined by `.`, or empty for the
    /// desc itself.
    #[cold]
    pub fn new(field: &str, message: impl Display) -> Self {
        let (kind, message) = (ErrorKind::InvalidArgument, message.to_string());
        Self(Box::new(Details { kind, segments: Vec::new(), message, help: None, source: None })).in_field(field)
    }

    /// Creates an error for a value that makes the scene exceed a size limit.
    pub fn limit_exceeded(field: &str, message: impl Display) -> Self {
        Self::new(field, message).with_kind(ErrorKind::LimitExceeded)
    }

    /// Converts a validation error from physics or pathfinding whose field has the name of a key.
    pub fn from_invalid(invalid: Invalid) -> Self {
        Self::from_invalid_at(invalid.field, invalid)
    }

    /// Converts a validation error from physics or pathfinding whose value comes from `field`.
    pub fn from_invalid_at(field: &str, invalid: Invalid) -> Self {
        let key = field.rsplit('.').next().filter(|key| !key.is_empty()).unwrap_or(invalid.field);
        Self::new(field, format_args!("`{key}` {}", invalid.message)).with_source(ErrorSource::Validation(invalid))
    }

    /// Converts a validation error that `field` causes indirectly. The message is `context: invalid`.
    pub(crate) fn from_invalid_in(field: &str, context: &str, invalid: Invalid) -> Self {
        Self::new(field, format_args!("{context}: {invalid}")).with_source(ErrorSource::Validation(invalid))
    }

    /// Wraps an error from loading the file that `field` names, or from applying `field`.
    pub fn from_error(field: &str, error: Error) -> Self {
        Self::new(field, &error).with_kind(error.kind()).with_source(ErrorSource::Library(error))
    }

    /// Adds a suggested fix.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Replaces the help with the candidate that is most similar to `word`, if any is similar enough.
    pub fn with_suggestion<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match find_closest_match(word, candidates) {
            Some(candidate) => self.with_help(format!("did you mean `{candidate}`?")),
            None => self,
        }
    }

    /// Prefixes the path with `field`, which has the same form as in [`DescError::new`].
    pub fn in_field(self, field: &str) -> Self {
        field.rsplit('.').filter(|key| !key.is_empty()).fold(self, |error, key| error.in_entry("", key))
    }

    /// Prefixes the path with `list[index]`.
    pub fn in_item(mut self, list: &str, index: usize) -> Self {
        self.0.segments.insert(0, PathSegment::Index(index));
        self.in_field(list)
    }

    /// Prefixes the path with `map.name`. Unlike a field, `name` may contain any character.
    pub fn in_entry(mut self, map: &str, name: &str) -> Self {
        self.0.segments.insert(0, PathSegment::Key(name.into()));
        self.in_field(map)
    }

    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The path of the value, such as `object[3].body.mass`. It is empty for the desc itself.
    pub fn path(&self) -> String {
        format_path(&self.0.segments)
    }

    /// The message without the path and the help.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// A suggested fix.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    pub(crate) fn segments(&self) -> &[PathSegment] {
        &self.0.segments
    }

    /// Gives `error` the source of this error, if it has one.
    pub(crate) fn move_source_to(self, error: Error) -> Error {
        match self.0.source {
            Some(ErrorSource::Validation(source)) => error.with_source(source),
            Some(ErrorSource::Library(source)) => error.with_source(source),
            None => error,
        }
    }

    fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    fn with_source(mut self, source: ErrorSource) -> Self {
        self.0.source = Some(source);
        self
    }
}

/// Formats `segments` as in `object[3].body.mass`, quoting the keys that TOML would quote.
pub(crate) fn format_path(segments: &[PathSegment]) -> String {
    let mut path = String::new();
    for segment in segments {
        let separator = if path.is_empty() { "" } else { "." };
        let result = match segment {
            PathSegment::Key(key) => write!(path, "{separator}{}", crate::scene::toml::quote_key(key)),
            PathSegment::Index(index) => write!(path, "[{index}]"),
        };
        result.expect("writing to a string cannot fail");
    }
    path
}

impl Display for DescError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.0.segments.is_empty() { "" } else { ": " };
        let help = self.help().map_or_default(|help| format!(" ({help})"));
        formatter.write_str(&escape_control_characters(&format!("{}{separator}{}{help}", self.path(), self.message())))
    }
}

impl std::error::Error for DescError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self.0.source.as_ref()? {
            ErrorSource::Validation(source) => Some(source),
            ErrorSource::Library(source) => Some(source),
        }
    }
}

/// The [`DescError`] is the source of the result, so its path stays available.
impl From<DescError> for Error {
    fn from(error: DescError) -> Self {
        Self::new(error.kind(), &error).with_source(error)
    }
}
