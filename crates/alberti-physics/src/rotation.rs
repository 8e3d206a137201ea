//! Integration of an orientation by a rotation vector.

use alberti_core::math::{Quat, Vec3};

/// Applies `rotation_vector`, an axis scaled by its angle in radians, after `rotation`: the exponential map.
#[inline(always)]
pub fn integrate_rotation(rotation: Quat, rotation_vector: Vec3) -> Quat {
    let half_angle_squared = 0.25 * rotation_vector.length_squared();
    // Near zero the Taylor series are as accurate as `sincosf`, and much faster.
    let (sine_ratio, cosine) = if half_angle_squared < 0.1 {
        let series =
            |[a, b, c]: [f32; 3]| 1.0 - half_angle_squared * (a - half_angle_squared * (b - half_angle_squared * c));
        (series([1.0 / 6.0, 1.0 / 120.0, 1.0 / 5040.0]), series([0.5, 1.0 / 24.0, 1.0 / 720.0]))
    } else {
        let (sine, cosine) = libm::sincosf(half_angle_squared.sqrt());
        (sine / half_angle_squared.sqrt(), cosine)
    };
    Quat::from_vec4((rotation_vector * (0.5 * sine_ratio)).extend(cosine)) * rotation
}
