//! A line-oriented tokenizer for the text formats.

use std::borrow::Cow;

use crate::errors::LineLocation;
use crate::memory_guard::check_headroom;
use alberti_core::{Error, Result};

/// The maximum number of characters of a token that an error message quotes.
const MAX_QUOTED_CHARS: usize = 40;

/// Decodes `bytes` as UTF-8, or as UTF-16 if they start with its byte order mark. Valid UTF-8 is not copied.
pub(crate) fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Like [`decode_text`], but fails if the text needs a copy that does not fit in memory.
pub(crate) fn try_decode_text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    /// An invalid byte decodes to U+FFFD, which takes three.
    const MAX_EXPANSION: u64 = 3;
    let without_bom = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match encoding_rs::UTF_8.decode_without_bom_handling_and_without_replacement(without_bom) {
        Some(text) => Ok(text),
        None => check_headroom(MAX_EXPANSION * bytes.len() as u64).map(|()| decode_text(bytes)),
    }
}

/// Returns `token` in backquotes, truncated to [`MAX_QUOTED_CHARS`] characters.
pub(crate) fn quote_token(token: &str) -> String {
    match token.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("`{}…`", &token[..end]),
        None => format!("`{token}`"),
    }
}

/// A cursor over whitespace-separated tokens in a text whose lines end with LF, CRLF or CR. Only [`Self::next_line`]
/// and [`Self::seek_token`] leave the current logical line. Copy the scanner to look ahead or to keep a checkpoint.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    text: &'a str,
    /// The cursor's byte offset in `text`.
    cursor: usize,
    line: usize,
    /// Whether `#` starts a comment.
    has_comments: bool,
    /// Whether a backslash at the end of a line continues the line.
    has_continuations: bool,
}

impl<'a> Scanner<'a> {
    /// Creates a scanner at the start of `text`.
    pub fn new(text: &'a str) -> Self {
        Self { text, cursor: 0, line: 1, has_comments: false, has_continuations: false }
    }

    /// Creates a scanner for Wavefront OBJ and MTL syntax: `#` starts a comment, and a backslash at the end of a line
    /// continues the line.
    pub fn new_wavefront(text: &'a str) -> Self {
        Self { has_comments: true, has_continuations: true, ..Self::new(text) }
    }

    /// Sets whether `#` starts a comment.
    pub(crate) fn set_comments(&mut self, has_comments: bool) {
        self.has_comments = has_comments;
    }

    /// The 1-based number of the current line.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The current line as an error location, such as `line 3`.
    pub fn location(&self) -> String {
        LineLocation(self.line).to_string()
    }

    /// The unread bytes.
    #[inline]
    pub fn remaining_bytes(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.cursor..]
    }

    /// Skips the remainder of the current line. Returns whether another line follows.
    #[inline(always)]
    pub fn next_line(&mut self) -> bool {
        if self.peek(0) != Some(b'\n') {
            self.cursor += self.remaining_line_length();
        }
        match (self.peek(0), self.peek(1)) {
            (Some(b'\r'), Some(b'\n')) => self.cursor += 2,
            (Some(_), _) => self.cursor += 1,
            (None, _) => return false,
        }
        self.line += 1;
        true
    }

    /// Advances to the next token, on this line or a later one. Returns whether there is one.
    #[inline(always)]
    pub fn seek_token(&mut self) -> bool {
        while self.at_line_end() {
            if !self.next_line() {
                return false;
            }
        }
        true
    }

    /// Skips whitespace, and returns whether the current line has no more tokens.
    #[inline(always)]
    pub fn at_line_end(&mut self) -> bool {
        loop {
            match self.peek(0) {
                Some(b' ' | b'\t' | 0x0b | 0x0c) => self.cursor += 1,
                None | Some(b'\n' | b'\r') => return true,
                Some(b'#') => return self.has_comments,
                Some(b'\\') if self.is_line_continuation(0) => {
                    self.next_line();
                }
                Some(_) => return false,
            }
        }
    }

    /// Reads the next token of the current line.
    #[inline]
    pub fn read_token(&mut self) -> Option<&'a str> {
        if self.at_line_end() {
            return None;
        }
        let start = self.cursor;
        while !self.is_token_end(0) {
            self.cursor += 1;
        }
        Some(&self.text[start..self.cursor])
    }

    /// Reads the next token of the current line if the entire token is a number, which may be infinite or NaN.
    #[inline(always)]
    pub fn read_float(&mut self) -> Option<f64> {
        if self.at_line_end() {
            return None;
        }
        let (number, length) = fast_float2::parse_partial(self.remaining_bytes()).ok()?;
        self.consume_token(length).then_some(number)
    }

    /// Like [`Self::read_float`], but also reads any runtime's notation for NaN or infinity, as NaN.
    #[inline(always)]
    pub(crate) fn read_float_or_nan(&mut self) -> Option<f64> {
        self.read_float().or_else(|| self.read_non_finite())
    }

    /// Reads MSVC's `1.#INF`, `-1.#IND`, `1.#QNAN0` and their rounded forms such as `1.#J` and `1.$`; C99's `nan(ind)`;
    /// AIX's `NaNQ` and `NaNS`; Solaris's `NaN0x7ff`; `qNaN` and `sNaN`; and .NET's `∞`.
    #[cold]
    fn read_non_finite(&mut self) -> Option<f64> {
        let mut lookahead = *self;
        let token = lookahead.read_token()?.trim_start_matches(['+', '-']).to_ascii_lowercase();
        let is_non_finite = ["1.#", "1.$", "nan(", "nan0x"].iter().any(|prefix| token.starts_with(prefix))
            || matches!(&*token, "nanq" | "nans" | "qnan" | "snan" | "∞");
        is_non_finite.then(|| {
            *self = lookahead;
            f64::NAN
        })
    }

    /// Reads the next token of the current line if the entire token is an integer of at most 18 digits.
    #[inline(always)]
    pub fn read_integer(&mut self) -> Option<i64> {
        if self.at_line_end() {
            return None;
        }
        let (integer, length) = parse_integer_prefix(self.remaining_bytes())?;
        self.consume_token(length).then_some(integer)
    }

    /// Advances by `length` bytes if a token ends there, and returns whether one does.
    #[inline(always)]
    pub fn consume_token(&mut self, length: usize) -> bool {
        // Old Microsoft C runtimes print NaN as `1.#IND`, which must not parse as 1 followed by a comment.
        let is_comment = || {
            self.has_comments && self.peek(length) == Some(b'#') && !self.remaining_bytes()[..length].ends_with(b".")
        };
        let is_token_end = self.is_token_end(length) || is_comment();
        self.cursor += if is_token_end { length } else { 0 };
        is_token_end
    }

    /// Reads the remainder of the current line verbatim, including any comment, without surrounding whitespace.
    pub fn read_rest_of_line(&mut self) -> &'a str {
        let start = self.cursor;
        self.cursor += self.remaining_line_length();
        self.text[start..self.cursor].trim()
    }

    /// Creates the error that the next token does not match `description`, such as `a number`. The error has no
    /// location.
    #[cold]
    pub fn unexpected_token_error(&self, description: &str) -> Error {
        let mut lookahead = *self;
        Error::invalid_data(match lookahead.read_token() {
            Some(token) if token.contains(',') && token.replace(',', ".").parse::<f64>().is_ok() => {
                format!("expected {description}, found {}: use a decimal point, not a comma", quote_token(token))
            }
            Some(token) => format!("expected {description}, found {}", quote_token(token)),
            None if lookahead.seek_token() => format!("expected {description}, found the end of the line"),
            None => format!("expected {description}, found the end of the file"),
        })
    }

    #[inline(always)]
    fn peek(&self, offset: usize) -> Option<u8> {
        self.text.as_bytes().get(self.cursor + offset).copied()
    }

    #[inline]
    fn remaining_line_length(&self) -> usize {
        match self.remaining_bytes() {
            [b'\r' | b'\n', ..] => 0,
            remaining => memchr::memchr2(b'\n', b'\r', remaining).unwrap_or(remaining.len()),
        }
    }

    #[inline(always)]
    fn is_token_end(&self, offset: usize) -> bool {
        match self.peek(offset) {
            None | Some(b' ' | b'\t'..=b'\r') => true,
            Some(b'\\') => self.is_line_continuation(offset),
            Some(_) => false,
        }
    }

    /// Whether the backslash at `offset` bytes after the cursor is a line continuation.
    #[cold]
    fn is_line_continuation(&self, offset: usize) -> bool {
        let next_byte = self.remaining_bytes()[offset + 1..].iter().find(|byte| !matches!(byte, b' ' | b'\t'));
        self.has_continuations && matches!(next_byte, None | Some(b'\n' | b'\r'))
    }
}

/// Parses the integer at the start of `bytes`, and returns it with its length in bytes. Accepts at most 18 digits,
/// which cannot overflow an `i64`.
#[inline(always)]
pub(crate) fn parse_integer_prefix(bytes: &[u8]) -> Option<(i64, usize)> {
    let sign = *bytes.first()?;
    let start = usize::from(matches!(sign, b'-' | b'+'));
    let (mut value, mut end) = (0i64, start);
    while let Some(digit @ 0..=9) = bytes.get(end).map(|byte| byte.wrapping_sub(b'0')) {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        end += 1;
    }
    (1..=18).contains(&(end - start)).then(|| (if sign == b'-' { -value } else { value }, end))
}
