//! Writes descs as TOML. The root's tables get headers, and deeper ones are inline.

use std::fmt::{Display, Write};

use super::{Table, TomlValue};
use crate::scene::DescError;

/// The text of a document, as it is being written.
pub(crate) struct Writer {
    pub text: String,
    /// Whether a value that TOML cannot express becomes a placeholder instead of an error.
    is_lossy: bool,
    /// Whether `text` contains a placeholder.
    pub has_placeholders: bool,
}

impl Writer {
    pub fn write_document(table: &impl Table, is_lossy: bool) -> Result<Self, DescError> {
        let mut writer = Self { text: String::new(), is_lossy, has_placeholders: false };
        table.write_keys(&mut TableWriter::new(&mut writer, Layout::Root))?;
        Ok(writer)
    }

    /// Appends `text` verbatim.
    pub(super) fn append(&mut self, text: impl Display) {
        write!(self.text, "{text}").expect("writing to a string cannot fail");
    }

    pub(super) fn append_string(&mut self, string: &str) {
        self.text += &quote_string(string);
    }

    /// Handles a value that TOML cannot express. `description` is a noun phrase.
    pub(super) fn append_unsupported(&mut self, description: &str) -> Result<(), DescError> {
        if !self.is_lossy {
            return Err(DescError::new("", format_args!("a scene file cannot express {description}")));
        }
        self.has_placeholders = true;
        self.append_string(description);
        Ok(())
    }

    /// Appends the header line `[name]`, after a blank line.
    pub(super) fn append_header(&mut self, name: impl Display) {
        let separator = if self.text.is_empty() { "" } else { "\n" };
        self.append(format_args!("{separator}[{name}]\n"));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// Each table gets a header, so keys with other values must come first.
    Root,
    /// One key per line.
    Lines,
    /// `{ key = value, ... }`, without the braces.
    Inline,
}

/// Writes the keys of one table.
pub(crate) struct TableWriter<'a> {
    writer: &'a mut Writer,
    layout: Layout,
    is_empty: bool,
}

impl<'a> TableWriter<'a> {
    pub(super) fn new(writer: &'a mut Writer, layout: Layout) -> Self {
        Self { writer, layout, is_empty: true }
    }

    /// Writes an inline table with the keys from `write_keys`.
    pub(super) fn write_inline(
        writer: &'a mut Writer,
        write_keys: impl FnOnce(&mut Self) -> Result<(), DescError>,
    ) -> Result<(), DescError> {
        writer.append('{');
        let mut table = Self::new(writer, Layout::Inline);
        write_keys(&mut table)?;
        table.writer.append(if table.is_empty { "}" } else { " }" });
        Ok(())
    }

    /// Handles the key `name`, whose value TOML cannot express. The table must not be inline.
    pub(super) fn write_unsupported(&mut self, name: &str, description: &str) -> Result<(), DescError> {
        self.writer.append(format_args!("{name} = "));
        self.writer.append_unsupported(description).map_err(|error| error.in_field(name))?;
        self.writer.append('\n');
        Ok(())
    }

    pub fn write_key<R, T: TomlValue<R>>(&mut self, name: &str, value: &T) -> Result<(), DescError> {
        let (key, is_first) = (quote_key(name), std::mem::take(&mut self.is_empty));
        let result = match self.layout {
            Layout::Root => value.write_section(&key, self.writer),
            Layout::Lines => write_line(&key, value, self.writer),
            Layout::Inline => {
                self.writer.append(format_args!("{} {key} = ", if is_first { "" } else { "," }));
                value.write(self.writer)
            }
        };
        result.map_err(|error| error.in_entry("", name))
    }
}

/// Writes the line `key = value`.
pub(super) fn write_line<R, T: TomlValue<R>>(key: &str, value: &T, writer: &mut Writer) -> Result<(), DescError> {
    writer.append(format_args!("{key} = "));
    value.write(writer)?;
    writer.append('\n');
    Ok(())
}

/// Quotes `key` unless it is a bare key.
pub(crate) fn quote_key(key: &str) -> String {
    let is_bare = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_bare { key.into() } else { quote_string(key) }
}

/// Returns a single-line TOML string. That is a JSON string in which DEL is escaped too.
fn quote_string(string: &str) -> String {
    serde_json::Value::from(string).to_string().replace('\x7f', "\\u007f")
}
