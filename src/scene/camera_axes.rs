//! Camera rotations in a world whose up axis is +Y or +Z.
//!
//! Upright space has +Y up and its front toward +Z. In a +Z-up world it is rotated by 90° about X, so that the front is
//! toward -Y.

use std::f32::consts::FRAC_1_SQRT_2;

use crate::formats::UpAxis;
use crate::math::{Quat, Vec3, vec3};
use crate::render::Camera;

/// Converts `rotation` from upright space to world space.
pub(crate) fn rotate_to_world(up: UpAxis, rotation: Quat) -> Quat {
    if up == UpAxis::Z { Quat::from_xyzw(FRAC_1_SQRT_2, 0.0, 0.0, FRAC_1_SQRT_2) * rotation } else { rotation }
}

/// Converts `vector` from world space to upright space.
#[inline]
pub(crate) fn to_upright(up: UpAxis, vector: Vec3) -> Vec3 {
    if up == UpAxis::Z { vec3(vector.x, vector.z, -vector.y) } else { vector }
}

/// Returns the rotation that looks along `direction` without roll.
pub(crate) fn compute_look_rotation(up: UpAxis, direction: Vec3) -> Quat {
    rotate_to_world(up, Camera::look_rotation(to_upright(up, direction)))
}

/// Returns the rotation of a camera that views its target from `azimuth` and `elevation`, in radians.
pub(crate) fn compute_orbit_rotation(up: UpAxis, [azimuth, elevation]: [f32; 2]) -> Quat {
    rotate_to_world(up, Quat::from_rotation_y(azimuth) * Quat::from_rotation_x(-elevation))
}

/// The inverse of [`compute_orbit_rotation`]. Roll is discarded.
pub(crate) fn compute_orbit_angles(up: UpAxis, rotation: Quat) -> [f32; 2] {
    let [right, back] = [Vec3::X, Vec3::Z].map(|axis| to_upright(up, rotation * axis));
    [libm::atan2f(-right.z, right.x), libm::asinf(back.y.clamp(-1.0, 1.0))]
}

/// Returns `rotation` without roll, and with each of its azimuth and elevation that `degrees` has replaced. Returns
/// `None` if `degrees` has neither.
pub(crate) fn override_orbit_angles(up: UpAxis, rotation: Quat, degrees: [Option<f32>; 2]) -> Option<Quat> {
    degrees[0].or(degrees[1])?;
    let angles = compute_orbit_angles(up, rotation);
    let select_angle = |index: usize| degrees[index].map_or(angles[index], |angle| (angle % 360.0).to_radians());
    Some(compute_orbit_rotation(up, [0, 1].map(select_angle)))
}

/// Returns the rotation by `radians` about the up axis.
pub(crate) fn compute_yaw_rotation(up: UpAxis, radians: f32) -> Quat {
    if up == UpAxis::Z { Quat::from_rotation_z(radians) } else { Quat::from_rotation_y(radians) }
}
