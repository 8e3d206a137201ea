//! Token syntax that OBJ and MTL share.

use std::borrow::Cow;

use crate::text::{Scanner, quote_token};
use alberti_core::{Error, Result};

/// Returns the first token of a statement in lowercase, or an empty string for a comment.
pub fn normalize_keyword(token: &str) -> Result<Cow<'_, str>> {
    // Concatenated files contain byte order marks, and DOS files end with Ctrl-Z.
    let token = token.trim_matches(['\u{feff}', '\u{1a}']);
    if token.starts_with('#') {
        return Ok("".into());
    }
    if token.contains('\0') {
        return Err(Error::invalid_data(
            "the file contains NUL bytes: it is corrupt, binary, or UTF-16 without a byte order mark",
        ));
    }
    if token.contains(|character: char| character.is_whitespace() || matches!(character, ',' | ';')) {
        return Err(Error::invalid_data(format!(
            "{} is not a statement: separate tokens with ASCII spaces or tabs",
            quote_token(token)
        )));
    }
    Ok(if token.contains(|character: char| character.is_ascii_uppercase()) {
        token.to_ascii_lowercase().into()
    } else {
        token.into()
    })
}

/// Reads the remainder of the line as a name, which may contain spaces. A `#` starts a comment only if whitespace
/// surrounds it, because 3ds Max writes names such as `Material #25`.
pub fn read_name<'a>(scanner: &mut Scanner<'a>) -> &'a str {
    let line = scanner.read_rest_of_line();
    let is_boundary = |character: Option<char>| character.is_none_or(char::is_whitespace);
    let is_comment_start = |&offset: &usize| {
        is_boundary(line[..offset].chars().next_back()) && is_boundary(line[offset + 1..].chars().next())
    };
    line.match_indices('#')
        .map(|(offset, _)| offset)
        .find(is_comment_start)
        .map_or(line, |offset| line[..offset].trim_end())
}

/// Removes a trailing comment such as `#note`, for a second lookup when the result of [`read_name`] matches nothing. A
/// `#` before a digit, as in `#25`, does not start a comment.
pub fn strip_comment(name: &str) -> &str {
    let mut splits = name.match_indices('#').map(|(offset, _)| (&name[..offset], &name[offset + 1..]));
    let comment = splits.find(|(before, after)| before.ends_with([' ', '\t']) && !after.starts_with(char::is_numeric));
    comment.map_or(name, |(before, _)| before.trim_end())
}

pub fn strip_quotes(name: &str) -> &str {
    name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).filter(|name| !name.contains('"')).unwrap_or(name)
}

/// Reads a number that is finite as an `f32`.
#[inline]
pub fn read_finite(scanner: &mut Scanner) -> Result<f32> {
    let checkpoint = *scanner;
    let number = scanner.read_float().map(|number| number as f32);
    number.filter(|number| number.is_finite()).ok_or_else(|| checkpoint.unexpected_token_error("a finite number"))
}
