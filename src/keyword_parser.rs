//! clap value parsers for keyword enums, whose defining crates do not depend on clap.

use alberti_core::keyword::Keyword;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

/// Returns a parser for the keywords of `T` that lists them with their descriptions in `--help`.
pub fn parse_keyword<T: Keyword>() -> impl TypedValueParser<Value = T> {
    build_parser(T::VARIANTS.iter().map(|variant| PossibleValue::new(variant.name).help(variant.description)))
}

/// Returns a parser for the keywords of `T` that lists only their names in `--help`, for self-explanatory keywords such
/// as `on` and `off`.
pub fn parse_keyword_without_descriptions<T: Keyword>() -> impl TypedValueParser<Value = T> {
    build_parser(T::VARIANTS.iter().map(|variant| PossibleValue::new(variant.name)))
}

fn build_parser<T: Keyword>(values: impl Iterator<Item = PossibleValue>) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values).map(|name| T::from_keyword(&name).expect("clap has validated the keyword"))
}
