//! The cameras from which the shadow maps of a light are rendered.
//!
//! A spot light has one map, and a point light one for each face of a cube. A directional light has one map with square
//! texels. At an elevation α, those are 1 / sin α times as long as wide on the ground, where they appear as steps
//! (projective aliasing). A low light therefore has further maps, whose rows are progressively denser than their
//! columns.

use std::f32::consts::FRAC_PI_4;

use super::map::BASE_SIZE;
use crate::camera::Camera;
use crate::view_transform::floor_to_power_of_two;
use alberti_asset::{Lens, LightKind};
use alberti_core::math::{Aabb, Vec3};

/// Maximum number of shadow maps of one light.
pub const MAX_MAPS: usize = CUBE_FACE_DIRECTIONS.len();
/// The view direction of each map of a point light, in world space.
const CUBE_FACE_DIRECTIONS: [Vec3; 6] = [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z];
/// The ratio of a texel's length to its width on a receiver that the filter hides: that of an elevation of 30°.
pub const MAX_TEXEL_ELONGATION: f32 = 2.0;
/// Maximum ratio of the density of rows to that of columns, which an elevation of 1.8° needs.
const MAX_ANISOTROPY: f32 = 16.0;
/// Distance to a point light's far plane, in ranges. It exceeds 1 because the bias moves a receiver.
const FAR_PER_RANGE: f32 = 2.0;

/// Height of a directional light's view, in bounding radii of the casters. Rounding down to a power of two leaves at
/// least 2.5 radii: the diameter, and a margin for snapping and the filter.
const DIRECTIONAL_HEIGHT_PER_RADIUS: f32 = 5.0;
/// Ratio of the width of a perspective view to that of its cone or cube face, as a margin for the filter.
const PERSPECTIVE_VIEW_SCALE: f32 = 1.15;
/// Bounds of a spot light's half angle, in radians. A perspective projection degenerates at 0 and at π/2.
const MIN_SPOT_ANGLE: f32 = 0.01;
const MAX_SPOT_ANGLE: f32 = 1.45;
/// Distance to a light's near plane, as a fraction of the largest distance at which it can reach a caster.
const NEAR_FRACTION: f32 = 1e-4;

/// Returns cameras that cover everything that `light` illuminates within `bounds`, with a margin for the filter. Unused
/// elements are last. All are `None` for empty or degenerate bounds.
pub fn fit_light_cameras(light: LightKind, bounds: Aabb) -> [Option<Camera>; MAX_MAPS] {
    let (radius, mut cameras) = (bounds.half_size().as_dvec3().length() as f32, [None; MAX_MAPS]);
    if bounds.is_empty() || !radius.is_normal() {
        return cameras;
    }
    let create_perspective_camera = |position: Vec3, direction: Vec3, half_angle: f32, range: f32| Camera {
        position,
        rotation: Camera::look_rotation(direction),
        lens: Lens::Perspective { fov: 2.0 * libm::atanf(PERSPECTIVE_VIEW_SCALE * libm::tanf(half_angle)) },
        near: floor_to_power_of_two(NEAR_FRACTION * range.min(position.distance(bounds.center()) + radius)),
        ..Camera::default()
    };
    match light {
        LightKind::Directional { direction } => {
            let elevation_sine = (Camera::look_rotation(direction) * Vec3::Z).y.abs();
            let mut anisotropy = (MAX_TEXEL_ELONGATION * elevation_sine).recip().clamp(1.0, MAX_ANISOTROPY);
            // The last map suits level ground exactly. Each one before it has half the anisotropy, down to 1.
            let last_index = (0..MAX_MAPS).take_while(|&index| ((1 << index) as f32) < anisotropy).count();
            for camera in cameras[..=last_index].iter_mut().rev() {
                *camera = Some(fit_orthographic_camera(direction, bounds, radius, anisotropy));
                anisotropy = (anisotropy / 2.0).max(1.0);
            }
        }
        LightKind::Point { position, range } => {
            cameras = CUBE_FACE_DIRECTIONS.map(|direction| {
                let camera = create_perspective_camera(position, direction, FRAC_PI_4, range);
                Some(Camera { far: FAR_PER_RANGE * range, ..camera }).filter(|camera| camera.near.is_normal())
            });
        }
        LightKind::Spot { position, direction, outer_angle, range, .. } => {
            let half_angle = outer_angle.clamp(MIN_SPOT_ANGLE, MAX_SPOT_ANGLE);
            cameras[0] = Some(create_perspective_camera(position, direction, half_angle, range));
        }
    }
    cameras
}

/// Returns a camera along `direction` that covers `bounds`, whose bounding radius is `radius`. Its texels are
/// `anisotropy` times as wide as high.
fn fit_orthographic_camera(direction: Vec3, bounds: Aabb, radius: f32, anisotropy: f32) -> Camera {
    // The size changes in powers of two and the position is snapped to texels, so that a moving caster does not make
    // other shadows shimmer.
    let (rotation, depth) =
        (Camera::look_rotation(direction), floor_to_power_of_two(DIRECTIONAL_HEIGHT_PER_RADIUS * radius));
    let half_height = (rotation * Vec3::Y).abs().dot(bounds.half_size()).min(radius);
    let width =
        depth * floor_to_power_of_two(DIRECTIONAL_HEIGHT_PER_RADIUS * half_height * anisotropy / depth).max(1.0);
    let height = width / anisotropy;
    let texel_size = Vec3::new(width, height, depth) / BASE_SIZE as f32;
    let center = (rotation.inverse() * bounds.center() / texel_size).round() * texel_size;
    Camera {
        position: rotation * (center + Vec3::Z * depth / 2.0),
        rotation,
        lens: Lens::Orthographic { height },
        focal_length_ratio: anisotropy.recip(),
        near: 0.0,
        ..Camera::default()
    }
}
