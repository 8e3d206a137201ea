//! Renders errors in a scene file in the style of compiler diagnostics.

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::redefinition::explain_redefinition;
use super::spans::{find_path, find_span};
use crate::scene::DescError;
use crate::scene::desc::format_path;
use crate::{Error, ErrorKind, escape_control_characters};

/// Renders `error`, which is about the desc that was parsed from `text`, with the line that its path refers to.
pub(crate) fn format_desc_error(error: DescError, text: &str, path: &Path) -> Error {
    let rendered = render_snippet(&error, &error.path(), find_span(text, error.segments()), text, path);
    error.move_source_to(rendered)
}

/// Renders an error from parsing `text`. A conflict with an earlier definition names that definition.
pub(super) fn format_toml_error(source: toml::de::Error, text: &str, path: &Path) -> Error {
    let span = source.span().unwrap_or_default();
    let is_conflict = ["duplicate key", "cannot extend"].iter().any(|prefix| source.message().starts_with(prefix));
    let error = match is_conflict.then(|| explain_redefinition(text, span.start)).flatten() {
        Some((message, help)) => DescError::new("", message).with_help(help),
        None => translate_message(&source),
    };
    render_snippet(&error, &format_path(&find_path(text, span.start)), span, text, path).with_source(source)
}

/// Renders `field_path`, the message, `path` and the first line of `span` in `text`, with the span underlined.
fn render_snippet(error: &DescError, field_path: &str, span: Range<usize>, text: &str, path: &Path) -> Error {
    let start = text.floor_char_boundary(span.start);
    let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |length| start + length);
    let span = start..text.floor_char_boundary(span.end).clamp(start, line_end);
    // Text pasted from a web page can contain Unicode spaces, for which the parser reports an unrelated error.
    let unicode_space = text[span.start..].chars().next().filter(|first| first.is_whitespace() && !first.is_ascii());
    let help = match unicode_space {
        Some(space) => Some(format!("this is U+{:04X}, not an ASCII space", u32::from(space))),
        None => error.help().map(escape_control_characters),
    };
    let snippet = Snippet::source(text)
        .path(escape_control_characters(&path.to_string_lossy()))
        .annotation(AnnotationKind::Primary.span(span).label(help));
    let title =
        if field_path.is_empty() { error.message().into() } else { format!("{field_path}: {}", error.message()) };
    let report = [Level::ERROR.no_name().primary_title(escape_control_characters(&title)).element(snippet)];
    // An argument that came from the scene file is invalid data for the caller.
    let kind = if error.kind() == ErrorKind::InvalidArgument { ErrorKind::InvalidData } else { error.kind() };
    Error::preformatted(kind, Renderer::plain().render(&report)).in_file(path)
}

/// Translates serde's terms (field, variant, map, sequence) to those of scene files (key, value, table, list).
fn translate_message(error: &toml::de::Error) -> DescError {
    let message = [
        ("unknown field", "unknown key"),
        ("missing field", "missing key"),
        ("unknown variant", "unknown value"),
        ("invalid type: map, expected a sequence", "expected a list: each table of a list is headed [[like this]]"),
        ("invalid type: map", "found a table"),
        ("invalid type: sequence", "found a list"),
        ("invalid type:", "found"),
        ("string values must be quoted, expected literal string", "a string, such as a name or a color, needs quotes"),
        ("invalid mantissa, expected digits", "a number needs a digit on each side of its decimal point"),
        ("wanted string or table", "expected a quoted string"),
    ]
    .into_iter()
    .find_map(|(prefix, replacement)| Some(format!("{replacement}{}", error.message().strip_prefix(prefix)?)))
    .unwrap_or_else(|| error.message().to_owned());

    let translated = DescError::new("", message);
    // serde exposes the candidates only in its message: "unknown field `a`, expected one of `b`, `c`".
    let mut quoted_words = error.message().split('`').skip(1).step_by(2);
    match quoted_words.next() {
        Some(word) if error.message().starts_with("unknown") => translated.with_suggestion(word, quoted_words),
        _ => translated,
    }
}
