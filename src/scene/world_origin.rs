//! Selects the origin of world space for a scene file.
//!
//! World space is `f32`, whose spacing is 0.5 m at a UTM northing of 5,000 km. File coordinates are `f64`, so a scene
//! that is far from their origin keeps its precision if it is translated before it is rounded.

use crate::Error;
use crate::math::{Aabb, DAabb, DVec3};

/// The maximum distance from the origin at which a scene is not translated, in meters. The spacing of `f32` is 1 mm
/// there.
const MAX_DISTANCE_METERS: f64 = 10_000.0;
/// The same limit for a small scene, in diagonals of its AABB. The spacing of `f32` is then far below one pixel.
const MAX_DISTANCE_DIAGONALS: f64 = 256.0;
/// The distance from the origin at which a simulation produces a warning, in meters. The spacing of `f32` exceeds 1 cm
/// beyond it.
const MAX_SIMULATION_DISTANCE_METERS: f32 = 131_072.0;

/// Returns the file coordinates at which to place the world's origin, or `None` if the file's origin is near enough.
///
/// `bounds` is the scene's AABB, rounded to `f32`. `camera_point` is a point near which precision matters most.
pub(super) fn select_world_origin(
    bounds: Aabb,
    camera_point: Option<DVec3>,
    compute_exact_bounds: impl FnOnce() -> DAabb,
) -> Option<DVec3> {
    if bounds.is_empty() {
        return None;
    }
    let bounds = DAabb { min: bounds.min.into(), max: bounds.max.into() };
    let distance = bounds.closest_point(camera_point.unwrap_or_default()).abs().max_element();
    let is_far = distance > MAX_DISTANCE_METERS.min(MAX_DISTANCE_DIAGONALS * bounds.size().length());
    let bounds = is_far.then(compute_exact_bounds).filter(|bounds| !bounds.is_empty())?;
    Some(camera_point.map_or(bounds.center(), |point| bounds.closest_point(point)))
}

/// Returns a warning if `bounds` is too far from the origin for a simulation, which runs in `f32` file coordinates.
pub(super) fn check_simulation_distance(bounds: Aabb) -> Option<Error> {
    let distance = (!bounds.is_empty()).then(|| bounds.closest_point(Default::default()).abs().max_element())?;
    (distance >= MAX_SIMULATION_DISTANCE_METERS).then(|| {
        let spacing = distance.next_up() - distance;
        Error::invalid_data(format!(
            "the scene is simulated {distance:.0} m from the origin, where positions are rounded to {spacing} m: \
             move its objects to the origin with `position`"
        ))
    })
}
