//! "Did you mean" suggestions by Jaro-Winkler similarity (William Winkler, "String Comparator Metrics and Enhanced
//! Decision Rules in the Fellegi-Sunter Model of Record Linkage", 1990).

/// The similarity, in [0, 1], that a candidate must exceed to be suggested.
const SIMILARITY_THRESHOLD: f64 = 0.75;
/// The number of leading characters that are compared. The cost is proportional to the product of the two lengths.
const MAX_COMPARED_CHARS: usize = 64;

/// Finds the candidate that is most similar to `input`, ignoring case; `None` if no candidate is similar enough.
///
/// ```
/// assert_eq!(alberti_formats::find_closest_match("Colors", ["shape", "color"]), Some("color"));
/// ```
pub fn find_closest_match<T: AsRef<str>>(input: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let normalize = |word: &str| word.chars().take(MAX_COMPARED_CHARS).collect::<String>().to_lowercase();
    let input = normalize(input);
    let scored = candidates.into_iter().map(|word| (strsim::jaro_winkler(&input, &normalize(word.as_ref())), word));
    scored
        .filter(|(similarity, _)| *similarity > SIMILARITY_THRESHOLD)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, word)| word)
}
