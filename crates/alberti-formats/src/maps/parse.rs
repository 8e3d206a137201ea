//! Parsing functions that the map and query formats share.

use std::path::Path;

use crate::text::{Scanner, decode_text, quote_token};
use alberti_core::{Error, Result};
use alberti_fs::read_bytes;

/// Reads the text file at `path` with `parse`. An error gets the file and the line at which the scanner stopped.
pub fn parse_file<T>(path: &Path, parse: impl FnOnce(&mut Scanner) -> Result<T>) -> Result<T> {
    let bytes = read_bytes(path)?;
    let text = decode_text(&bytes);
    // Trailing line terminators are removed so that a truncated file is reported at a line that exists.
    let mut scanner = Scanner::new(text.trim_end_matches(['\n', '\r']));
    parse(&mut scanner).map_err(|error| error.at(scanner.location()).in_file(path))
}

/// Reads an integer in `min..=max`. `description`, such as `a width`, names it in the error message.
#[inline]
pub fn read_bounded_integer(scanner: &mut Scanner, description: &str, [min, max]: [usize; 2]) -> Result<usize> {
    let checkpoint = *scanner;
    let value = scanner.read_integer().and_then(|value| usize::try_from(value).ok());
    value
        .filter(|value| (min..=max).contains(value))
        .ok_or_else(|| checkpoint.unexpected_token_error(&format!("{description} in [{min}, {max}]")))
}

#[inline]
pub fn expect_line_end(scanner: &mut Scanner) -> Result<()> {
    scanner.read_token().map_or(Ok(()), |token| {
        Err(Error::invalid_data(format!("expected the end of the line, found {}", quote_token(token))))
    })
}
