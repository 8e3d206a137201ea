//! Terminal output. Results go to standard output, and all other messages to standard error.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::Mutex;

use crate::scene::find_closest_match;
use clap::Args;
use serde::Serialize;

use super::progress;
use super::status::Result;

/// The maximum number of rows per list in a text report. JSON reports are not truncated to it.
pub const MAX_LIST_ROWS: usize = 20;

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct ReportArgs {
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

impl ReportArgs {
    /// Prints `report` as text, or as JSON under `--json`.
    pub fn print(&self, report: &(impl Display + Serialize)) -> Result {
        print_result(if self.json { serde_json::to_string(report)? + "\n" } else { report.to_string() })
    }
}

/// Writes `text` to standard output, and flushes it.
pub fn print_result(text: impl AsRef<[u8]>) -> Result {
    let mut stdout = io::stdout();
    stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()).map_err(wrap_stdout_error)
}

/// Adds context to `error`. The result stays an [`io::Error`] of the same kind, so that `main` detects a broken pipe.
pub fn wrap_stdout_error(error: io::Error) -> Box<dyn Error> {
    io::Error::new(error.kind(), format!("cannot print the result: {error}")).into()
}

pub fn print_error(message: impl Display) {
    print_note(format_args!("error: {message}"));
}

/// Prints each distinct warning only once, because a batch may load the same file many times.
pub fn print_warning(message: impl Display) {
    static PRINTED_WARNINGS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if PRINTED_WARNINGS.lock().is_ok_and(|mut printed| printed.insert(message.to_string())) {
        print_note(format_args!("warning: {message}"));
    }
}

/// Writes a line to standard error.
pub fn print_note(message: impl Display) {
    // A write error is ignored: it cannot be reported, and the command can still complete.
    progress::suspend(|| drop(io::stderr().write_all(format!("{message}\n").as_bytes())));
}

/// Formats `count` with thousands separators, such as `262,267`.
pub fn format_count(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", format_count(count / 1000), count % 1000) }
}

/// Formats `count` with the singular or plural of `noun`, such as `1 file` or `1,200 files`.
pub fn format_quantity(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", format_count(count), if count == 1 { "" } else { "s" })
}

/// Writes a heading and up to [`MAX_LIST_ROWS`] of `rows`, which are the first of `total_count`. Writes nothing if
/// `total_count` is 0.
pub fn write_list<T>(
    formatter: &mut fmt::Formatter,
    title: &str,
    total_count: u64,
    rows: &[T],
    format_row: impl Fn(&T) -> String,
) -> fmt::Result {
    if total_count > 0 {
        writeln!(formatter, "\n{title}: {}", format_count(total_count))?;
    }
    rows.iter().take(MAX_LIST_ROWS).try_for_each(|row| writeln!(formatter, "  {}", format_row(row)))?;
    match total_count.saturating_sub(MAX_LIST_ROWS as u64) {
        0 => Ok(()),
        omitted_count => writeln!(formatter, "  and {} more", format_count(omitted_count)),
    }
}

/// Returns a message suffix that suggests the candidate closest to `unknown_name`, or an empty string if none is close.
pub fn format_suggestion(unknown_name: &str, candidates: impl IntoIterator<Item: AsRef<str>>) -> String {
    find_closest_match(unknown_name, candidates).map_or_default(|name| format!(": did you mean `{}`?", name.as_ref()))
}
