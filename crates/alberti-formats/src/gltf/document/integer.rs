//! Non-negative integers in glTF's JSON.

use serde::Deserialize;

use alberti_core::{Error, Result};

/// An index, count, byte offset or enum code. glTF allows these to be written as `1.0` or `1e3`.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub struct JsonInteger(pub usize);

impl TryFrom<f64> for JsonInteger {
    type Error = Error;

    fn try_from(value: f64) -> Result<Self> {
        // Integers above 2⁵³ are not exact in an `f64`.
        let is_valid = value.fract() == 0.0 && (0.0..=(1_u64 << 53) as f64).contains(&value);
        is_valid
            .then_some(Self(value as usize))
            .ok_or_else(|| Error::invalid_data(format!("expected an integer in [0, 2^53], found {value:?}")))
    }
}
