//! Selects one of a model's material variants by name.

use crate::suggestions::find_closest_match;
use crate::text::quote_token;
use alberti_core::{Error, Result};

/// The maximum number of variant names that an error message lists.
const MAX_LISTED_NAMES: usize = 20;

/// The material variant to load. The default selects the model's default materials.
#[derive(Clone, Copy, Default)]
pub struct VariantChoice<'a> {
    /// The name of a variant that the model must have.
    pub required: Option<&'a str>,
    /// The name of a variant that overrides `required` if the model has it.
    pub preferred: Option<&'a str>,
}

impl VariantChoice<'_> {
    /// Returns the index of the selected variant in `names`, or an error if the required variant is not there.
    pub fn find_index(self, names: &[String]) -> Result<Option<usize>> {
        let find_name = |name: &str| names.iter().position(|candidate| candidate == name);
        let required = self.required.map(|name| find_name(name).ok_or_else(|| create_not_found_error(name, names)));
        let required = required.transpose()?;
        Ok(self.preferred.and_then(find_name).or(required))
    }
}

fn create_not_found_error(name: &str, names: &[String]) -> Error {
    let listed_names = Vec::from_iter(names.iter().take(MAX_LISTED_NAMES).map(|name| quote_token(name))).join(", ");
    let alternatives = match names.len() {
        0 => "there are no variants".into(),
        1..=MAX_LISTED_NAMES => format!("the variants are {listed_names}"),
        count => format!("the variants are {listed_names} and {} more", count - MAX_LISTED_NAMES),
    };
    let suggestion =
        find_closest_match(name, names).map_or_default(|name| format!("; did you mean {}?", quote_token(name)));
    Error::invalid_argument(format!("unknown material variant {}: {alternatives}{suggestion}", quote_token(name)))
}
