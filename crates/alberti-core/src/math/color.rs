//! 8-bit sRGB colors, their CSS syntax, and their conversion to linear RGB.

use std::fmt;
use std::str::FromStr;

use super::{Vec3, Vec4};
use crate::archive::Archive;

/// Decodes one sRGB channel in [0, 1] to linear, with the transfer function of IEC 61966-2-1.
#[inline]
pub fn linear_from_srgb(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { libm::powf((value + 0.055) / 1.055, 2.4) }
}

/// An 8-bit sRGB color with straight alpha. It parses from CSS syntax, such as `"#708090"` or `"slategray"`, and from
/// `"none"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive)]
pub struct Color(pub [u8; 4]);

impl Color {
    /// Transparent black. As a background, it leaves uncovered pixels transparent.
    #[doc(alias = "TRANSPARENT")]
    pub const NONE: Self = Self([0; 4]);

    /// Creates an opaque color.
    #[inline]
    pub const fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self([red, green, blue, 255])
    }

    /// Rounds linear RGB with straight alpha, each clamped to [0, 1], to the nearest color.
    pub fn from_linear(color: Vec4) -> Self {
        let encode = |value: f32| {
            if value <= 0.003_130_8 { 12.92 * value } else { 1.055 * libm::powf(value, 1.0 / 2.4) - 0.055 }
        };
        Self(color.truncate().map(encode).extend(color.w).to_array().map(|channel| (channel * 255.0 + 0.5) as u8))
    }

    /// Converts to linear RGB with straight alpha, each in [0, 1].
    #[inline]
    pub fn to_linear(self) -> Vec4 {
        let [red, green, blue, alpha] = self.0.map(|channel| f32::from(channel) / 255.0);
        Vec3::new(red, green, blue).map(linear_from_srgb).extend(alpha)
    }
}

/// Formats as `#rrggbb`, or as `#rrggbbaa` if the color is not opaque.
impl fmt::Display for Color {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let bits = u32::from_be_bytes(self.0);
        if self.0[3] == u8::MAX { write!(formatter, "#{:06x}", bits >> 8) } else { write!(formatter, "#{bits:08x}") }
    }
}

impl FromStr for Color {
    type Err = ParseColorError;

    fn from_str(text: &str) -> Result<Self, ParseColorError> {
        if text.trim().eq_ignore_ascii_case("none") {
            return Ok(Self::NONE);
        }
        csscolorparser::parse(text)
            .map(|color| Self(color.to_rgba8()))
            .map_err(|source| ParseColorError { text: text.into(), source })
    }
}

/// The error for text that is not a [`Color`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseColorError {
    text: String,
    source: csscolorparser::ParseColorError,
}

impl fmt::Display for ParseColorError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if !self.text.is_empty() {
            write!(formatter, "cannot parse {:?}: ", self.text)?;
        }
        formatter.write_str("expected a color such as \"#708090\" or a CSS color name")
    }
}

impl std::error::Error for ParseColorError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_unknown_name_reports_text_and_source() {
        let error = "blurple".parse::<Color>().unwrap_err();
        assert!(error.to_string().starts_with("cannot parse \"blurple\": expected a color"), "{error}");
        assert!(std::error::Error::source(&error).is_some());
    }
}
