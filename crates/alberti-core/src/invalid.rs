//! The validation error for a parameter of a simulation or a map.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use crate::math::Vec3;

/// The largest magnitude of a size, coordinate, speed or other parameter. Its square, and a product of four such
/// values, still fit in an `f32`.
pub const MAX_MAGNITUDE: f32 = 1e9;

/// A validation error: a parameter of a simulation or a map is out of range.
#[doc(alias = "ValidationError")]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// The name of the field or argument, such as `mass`.
    pub field: &'static str,
    /// The violated requirement and the value, such as `must be in [0, 1], got 2`.
    pub message: String,
}

#[doc(hidden)]
impl Invalid {
    /// Creates an error that displays as `` `field` message ``.
    #[cold]
    pub fn new(field: &'static str, message: impl Display) -> Self {
        Self { field, message: message.to_string() }
    }

    /// Fails with `message` unless `is_valid`. With `format_args!`, the message is formatted only on failure.
    #[inline]
    pub fn check(is_valid: bool, field: &'static str, message: impl Display) -> Result<(), Self> {
        is_valid.ok_or_else(|| Self::new(field, message))
    }

    /// Fails unless `value` is in `range`. NaN is in no range.
    #[inline]
    pub fn check_range(value: f32, range: RangeInclusive<f32>, field: &'static str) -> Result<(), Self> {
        range.contains(&value).ok_or_else(|| {
            let [min, max, value] = [*range.start(), *range.end(), value].map(format_number);
            Self::new(field, format_args!("must be in [{min}, {max}], got {value}"))
        })
    }

    /// Fails unless every component of `vector` is within ±[`MAX_MAGNITUDE`].
    #[inline]
    pub fn check_finite(vector: Vec3, field: &'static str) -> Result<(), Self> {
        let check_component = |value| Self::check_range(value, -MAX_MAGNITUDE..=MAX_MAGNITUDE, field);
        vector.to_array().into_iter().try_for_each(check_component)
    }
}

impl Display for Invalid {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "`{}` {}", self.field, self.message)
    }
}

impl std::error::Error for Invalid {}

/// Formats `value` in exponent notation if its magnitude is at least 1e7, and in decimal notation otherwise.
#[cold]
fn format_number(value: f32) -> String {
    if value.abs() >= 1e7 { format!("{value:e}") } else { value.to_string() }
}
