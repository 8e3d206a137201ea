//! Conversion of the optional numbers of descs to `f32`.

use crate::math::{DVec3, Vec3};

/// Returns `value`, or `default` if it is absent.
pub(super) fn get_f32_or(value: Option<f64>, default: f32) -> f32 {
    value.map_or(default, |number| number as f32)
}

/// Returns `value`, or `default` if it is absent.
pub(super) fn get_vec3_or(value: Option<DVec3>, default: Vec3) -> Vec3 {
    value.map_or(default, DVec3::as_vec3)
}
