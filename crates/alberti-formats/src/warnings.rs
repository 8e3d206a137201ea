//! Formats and deduplicates the warnings of one model.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use alberti_core::Error;

/// The maximum number of reported warnings that differ only in their digits.
const MAX_WARNINGS_PER_PATTERN: usize = 10;
/// The maximum total number of reported warnings.
const MAX_WARNINGS: usize = 50;

/// Returns one line for each distinct warning, in order, followed by a count of those over the limits. Warnings that
/// have no file are attributed to `model_path`.
pub(crate) fn format_warnings(model_path: &Path, warnings: Vec<Error>) -> Vec<String> {
    let format_line = |warning: Error| warning.in_file(model_path).to_string();
    let (mut distinct_lines, mut pattern_counts) = (BTreeSet::new(), BTreeMap::<String, usize>::new());
    let mut lines = Vec::new();
    for line in warnings.into_iter().map(format_line).filter(|line| distinct_lines.insert(line.clone())) {
        let count = pattern_counts.entry(line.replace(|character: char| character.is_ascii_digit(), "")).or_default();
        *count += 1;
        if *count <= MAX_WARNINGS_PER_PATTERN && lines.len() < MAX_WARNINGS {
            lines.push(line);
        }
    }
    if distinct_lines.len() > lines.len() {
        let omitted_count = distinct_lines.len() - lines.len();
        lines.push(format_line(Error::invalid_data(format!("{omitted_count} more warnings are omitted"))));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::errors::LineLocation;

    #[test]
    fn format_warnings_over_pattern_limit_keeps_other_patterns() {
        let repeated = (1..=1000).map(|line| Error::invalid_data("invalid").at(LineLocation(line)));
        let warnings = repeated.chain(["missing"; 2].map(Error::invalid_data)).collect();
        let lines = format_warnings("a".as_ref(), warnings);
        assert_eq!(lines[9..], ["a: line 10: invalid", "a: missing", "a: 990 more warnings are omitted"]);
    }
}
