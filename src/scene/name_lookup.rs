//! Lookup of a model's clips or cameras by name or index.

/// The maximum number of items that an error message lists.
const MAX_LISTED_NAMES: usize = 100;

/// Finds the index that `query` refers to: an exact name, else a decimal index, else a case-insensitive name.
pub(super) fn find_by_name_or_index(query: &str, names: &[&str]) -> Option<usize> {
    (names.iter().position(|&name| name == query))
        .or_else(|| query.parse().ok().filter(|&index| index < names.len()))
        .or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(query)))
}

/// Formats the valid indices and names for an error message.
pub(super) fn format_name_list(names: &[&str]) -> String {
    let format_entry = |(index, &name): (usize, &&str)| match name {
        "" => index.to_string(),
        name => format!("{index} `{name}`"),
    };
    let mut entries: Vec<_> = names.iter().enumerate().take(MAX_LISTED_NAMES).map(format_entry).collect();
    entries.extend((names.len() > MAX_LISTED_NAMES).then(|| format!("and {} more", names.len() - MAX_LISTED_NAMES)));
    if names.is_empty() { "none".into() } else { entries.join(", ") }
}
