//! Time of impact of a translating convex proxy, by conservative advancement: Brian Mirtich, "Impulse-based Dynamic
//! Simulation of Rigid Body Systems", 1996.
//!
//! Each iteration advances the proxy to the current separating plane: `t += distance / (motion · normal)`.

use super::dispatch::compute_separation;
use super::internal_edge::correct_internal_edge;
use super::separation::Separation;
use crate::shape::{ConvexProxy, CoreShape};
use alberti_core::math::Vec3;

/// After this many iterations the current time is reported as an impact, which errs on the early side.
const MAX_ITERATIONS: i32 = 40;
/// Convergence tolerance near the origin, in meters. A term for `f32` rounding is added for larger coordinates.
const DISTANCE_TOLERANCE: f32 = 1e-5;

/// Returns the time, in multiples of `motion`, at which `a` first penetrates `b` by about `target_depth` meters, and
/// their separation at that time. Returns `None` if they are separating, or if the time exceeds `max_time`.
pub fn compute_time_of_impact(
    a: &ConvexProxy,
    b: &ConvexProxy,
    motion: Vec3,
    max_time: f32,
    target_depth: f32,
) -> Option<(f32, Separation)> {
    let (mut time, mut advanced) = (0.0, *a);
    for iteration in 1.. {
        let separation = compute_separation(&advanced, b, f32::MAX);
        let (closing_speed, remaining_distance) = (motion.dot(separation.normal), separation.distance + target_depth);
        if closing_speed <= 0.0 || remaining_distance > closing_speed * (max_time - time) {
            break;
        }
        let tolerance = DISTANCE_TOLERANCE + 4.0 * f32::EPSILON * advanced.center.abs().max_element();
        if remaining_distance <= 0.5 * target_depth + tolerance || iteration == MAX_ITERATIONS {
            return Some((time, separation));
        }
        time += remaining_distance / closing_speed;
        advanced.center = a.center + motion * time;
    }
    None
}

/// Like [`compute_time_of_impact`], but returns the earlier time at which the surfaces first touch, and the
/// separation at that time. A grazing contact that stays shallower than `min_depth` is therefore ignored.
#[inline]
pub fn compute_first_contact(
    a: &ConvexProxy,
    b: &ConvexProxy,
    motion: Vec3,
    max_time: f32,
    min_depth: f32,
) -> Option<(f32, Separation)> {
    let (impact_time, impact) = compute_time_of_impact(a, b, motion, max_time, min_depth)?;
    let closing_speed = motion.dot(impact.normal);
    let time = (impact_time + impact.distance.min(0.0) / closing_speed).max(0.0);
    if time < impact_time && matches!(a.core, CoreShape::Point | CoreShape::Segment { .. }) {
        let contact = compute_separation(&a.translated(motion * time), b, f32::MAX);
        if contact.normal.dot(motion) > 0.0 {
            return Some((time, contact));
        }
    }
    let (overshoot, distance) = (motion * (impact_time - time), impact.distance + closing_speed * (impact_time - time));
    Some((time, Separation { distance, witness_point: impact.witness_point.map(|point| point - overshoot), ..impact }))
}

/// Shape cast of `moving` against `target`, ignoring a mesh's internal edges. Returns the time of impact in multiples
/// of `motion`, the separation at that time, and the outward normal of `target`.
#[inline]
pub fn cast_proxy(
    moving: &ConvexProxy,
    target: &ConvexProxy,
    motion: Vec3,
    max_time: f32,
) -> Option<(f32, Separation, Vec3)> {
    let (time, separation) = compute_time_of_impact(moving, target, motion, max_time, 0.0)?;
    let normal =
        -correct_internal_edge(&moving.translated(motion * time), target, &separation).unwrap_or(separation).normal;
    (normal.dot(motion) < 0.0).then_some((time, separation, normal))
}
