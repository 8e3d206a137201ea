//! Auto-framing for orthographic, orbiting and calibrated cameras, from the support function of a [`FramingSubject`].

use crate::formats::UpAxis;
use crate::math::{Quat, Vec2, Vec3, Vec4, vec2};
use crate::render::Intrinsics;
use crate::scene::camera_axes::to_upright;
use crate::scene::framing::{CameraFit, FILL_FRACTION, FramingSubject, MIN_FIT_FRACTION, compute_side_normals};

/// Fits an orthographic camera. Returns a position outside the subject, and the view height that contains it.
pub(super) fn fit_orthographic(
    subject: FramingSubject,
    rotation: Quat,
    aspect: f32,
    target: Option<Vec3>,
) -> (CameraFit, f32) {
    let (target, half_size) = subject.fit_cross_section(rotation, Vec2::ZERO, target);
    let height = 2.0 * half_size.y.max(half_size.x / aspect) / FILL_FRACTION;
    let distance = 3.0 * subject.radius() + (target - subject.center()).abs().element_sum();
    (CameraFit { target, distance }, height.max(subject.radius() * MIN_FIT_FRACTION))
}

/// Computes the minimum distance at which the subject fits at every angle about the vertical axis through `target`.
pub(super) fn fit_orbit_distance(
    subject: FramingSubject,
    rotation: Quat,
    slopes: Vec2,
    target: Vec3,
    up: UpAxis,
) -> f32 {
    (compute_orbit_half_size(subject, rotation, slopes, target, up) / slopes).max_element()
}

/// Computes the minimum orthographic height at which the subject fits at every angle about that axis.
pub(super) fn fit_orbit_height(subject: FramingSubject, rotation: Quat, aspect: f32, target: Vec3, up: UpAxis) -> f32 {
    2.0 * (compute_orbit_half_size(subject, rotation, Vec2::ZERO, target, up) / vec2(aspect, 1.0)).max_element()
        / FILL_FRACTION
}

/// Computes the half size of the frustum cross section at `target` that contains the subject at every orbit angle.
fn compute_orbit_half_size(subject: FramingSubject, rotation: Quat, slopes: Vec2, target: Vec3, up: UpAxis) -> Vec2 {
    // Relative to the camera, each vertex p sweeps a horizontal circle, whose support function is
    // h(n) = n.y · p.y + |n.xz| · |p.xz|.
    let normals = compute_side_normals(slopes).map(|normal| to_upright(up, rotation * normal));
    let vertical = Vec4::from(normals.map(|normal| normal.y));
    let radial = Vec4::from(normals.map(|normal| vec2(normal.x, normal.z).length()));
    let support = subject.compute_support(target, |point| {
        let point = to_upright(up, point);
        vertical * point.y + radial * vec2(point.x, point.z).length()
    });
    vec2(support.x, support.z).max(vec2(support.y, support.w))
}

/// Like [`compute_frustum_slopes`](crate::scene::framing::compute_frustum_slopes), measured from a calibrated
/// camera's principal point to the nearer image edges.
pub(super) fn compute_calibrated_slopes(
    Intrinsics { focal_length, principal_point }: Intrinsics,
    size: [u32; 2],
) -> Vec2 {
    let size = Vec2::from(size.map(|side| side as f32));
    // The lower limit handles a principal point on or outside an image edge, where no centered subject can fit.
    (principal_point + 0.5).min(size - principal_point - 0.5).max(size * 0.1) / focal_length * FILL_FRACTION
}
