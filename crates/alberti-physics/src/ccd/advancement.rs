//! The time of impact of two bodies that translate and rotate, by conservative advancement: Brian Mirtich,
//! "Impulse-based Dynamic Simulation of Rigid Body Systems", 1996.
//!
//! Along the current separating axis `n`, two convex parts approach no faster than
//! `(vₐ − v_b) · n + |ωₐ × n| rₐ + |ω_b × n| r_b`. Each iteration advances by the time in which that speed would take
//! them to the depth limit. The limit is less than their thickness, so no part can pass to the far side of another.

use super::criteria::{FAST_MOTION_FRACTION, INNER_SPHERE_FRACTION};
use super::trajectory::TrajectorySegment;
use crate::RigidBody;
use crate::collision::{Separation, compute_separation};
use crate::shape::{ConvexProxy, CoreShape};
use alberti_core::bvh::SweptAabb;
use alberti_core::math::{Affine3, Isometry, Vec3};
use alberti_core::simd::SimdLevel;

/// After this many iterations the current time is reported as an impact, which errs on the early side.
const MAX_ITERATIONS: usize = 256;
/// The depth limit of two parts, as a fraction of the sum of their inradii. Shallower contacts are left to the solver.
const DEPTH_FRACTION: f32 = 0.25;
/// The largest depth limit, as a fraction of the swept body's bounding radius, and in meters.
const MAX_DEPTH_FRACTION: f32 = 0.025;
const MAX_DEPTH: f32 = 0.005;
/// The distance from the depth limit at which an impact is reported, as a fraction of the limit.
const TOLERANCE_FRACTION: f32 = 0.25;
/// The distance from the depth limit to which an impact is pushed back, as a fraction of the limit. It exceeds the
/// tolerance, so that the next sweep can advance.
const CLEARANCE_FRACTION: f32 = 0.75;

/// A body, and the segment of its trajectory that is being swept.
#[derive(Clone, Copy)]
pub struct MovingBody<'a> {
    pub body: &'a RigidBody,
    pub segment: &'a TrajectorySegment,
    /// The center of mass and the orientation at the start of the step.
    pub initial_pose: Isometry,
}

/// An impact of two convex parts, in the body space of the second.
pub struct PartImpact<'a> {
    /// As a fraction of the step.
    pub time: f32,
    pub parts: [ConvexProxy<'a>; 2],
    pub gap: Separation,
    /// How far the first body must move back along the normal before it is swept again, in meters.
    pub push_distance: f32,
}

/// Returns the body-space `part` of a body at `pose`, in the space of a body at `other_pose`.
#[inline]
fn transform_part<'a>(part: &ConvexProxy<'a>, pose: Isometry, other_pose: Isometry) -> ConvexProxy<'a> {
    let other_from_world = other_pose.rotation.conjugate();
    let other_from_body = Affine3::from(Isometry::new(
        other_from_world * (pose.position - other_pose.position),
        other_from_world * pose.rotation,
    ));
    let axes = other_from_body.matrix3;
    ConvexProxy { center: other_from_body.translation + axes * part.center, axes: axes * part.axes, ..*part }
}

/// The terms of the bound on the approach speed of one part and another body, per step.
struct SpeedBound {
    velocity: Vec3,
    /// Each body's precession times its longest lever arm.
    precessions: [Vec3; 2],
    spin_speed: f32,
}

impl SpeedBound {
    #[inline]
    fn along(&self, normal: Vec3) -> f32 {
        let [first, second] = self.precessions.map(|precession| precession.cross(normal).length());
        self.velocity.dot(normal) + first + second + self.spin_speed
    }

    fn in_any_direction(&self) -> f32 {
        self.velocity.length() + self.precessions[0].length() + self.precessions[1].length() + self.spin_speed
    }
}

/// Finds the first impact of `a` and `b` between `start_time` and `end_time`. `a` must have a volume.
pub fn find_first_impact<'a>(
    [a, b]: [MovingBody<'a>; 2],
    (start_time, mut end_time): (f32, f32),
    level: SimdLevel,
) -> Option<PartImpact<'a>> {
    let (poses, duration) = ([a.segment.pose_at(start_time), b.segment.pose_at(start_time)], end_time - start_time);
    let velocity = a.segment.velocity - b.segment.velocity;
    // Points of `b` beyond this distance from its center cannot touch `a`.
    let reach =
        poses[0].position.distance(poses[1].position) + velocity.length() * duration + a.body.collider.bounding_radius;
    let other_spin_speed = match b.segment.spin == Vec3::ZERO {
        true => 0.0,
        false => b.segment.max_spin_speed(b.body.collider.bounds(&Affine3::IDENTITY)),
    };
    let other_precession = b.segment.precession * reach.min(b.body.rotation_radius);
    let frame_motion = (b.segment.precession.length() + b.segment.spin.length()) * duration;
    let mut first = None;
    a.body.collider.for_each_proxy(&Affine3::IDENTITY, |part| {
        let core_bounds = part.bounds().expanded(-part.radius);
        let radius = core_bounds.min.abs().max(core_bounds.max.abs()).length().min(a.body.rotation_radius);
        let spin_speed = a.segment.max_spin_speed(core_bounds);
        let bound = SpeedBound {
            velocity,
            precessions: [a.segment.precession * radius, other_precession],
            spin_speed: spin_speed + other_spin_speed,
        };
        let get_sweep = || {
            let rotation_reach = ((bound.precessions[0].length() + spin_speed) * duration).min(2.0 * radius);
            let bounds = transform_part(part, poses[0], poses[1]).bounds();
            let displacement = poses[1].rotation.conjugate() * velocity * duration;
            SweptAabb::moving(bounds.expanded(rotation_reach + frame_motion.min(2.0) * reach), displacement, 1.0)
        };
        let (max_speed, inner_radius) = (bound.in_any_direction(), part.inner_radius());
        if max_speed <= FAST_MOTION_FRACTION * inner_radius {
            return;
        }
        b.body.collider.query_proxies(level, &Affine3::IDENTITY, get_sweep, |other_part| {
            if let Some(impact) = advance_parts([a, b], [part, other_part], &bound, (start_time, end_time)) {
                (end_time, first) = (impact.time, Some(impact));
            }
            1.0
        });
    });
    first
}

/// Advances two body-space parts from `time` until they reach their depth limit, if that is before `end_time`.
fn advance_parts<'a>(
    [a, b]: [MovingBody; 2],
    [part, other_part]: [&ConvexProxy<'a>; 2],
    bound: &SpeedBound,
    (mut time, mut end_time): (f32, f32),
) -> Option<PartImpact<'a>> {
    let depth = (DEPTH_FRACTION * (part.inner_radius() + other_part.inner_radius()))
        .min(MAX_DEPTH_FRACTION * a.body.collider.bounding_radius)
        .min(MAX_DEPTH);
    let (tolerance, mut initial_depth, mut sphere_impact) = (TOLERANCE_FRACTION * depth, None, None);
    for iteration in 1..=MAX_ITERATIONS {
        let other_pose = b.segment.pose_at(time);
        let moved = transform_part(part, a.segment.pose_at(time), other_pose);
        let gap = compute_separation(&moved, other_part, f32::MAX);
        let mut remaining_distance = gap.distance + depth;
        if remaining_distance <= tolerance {
            // Parts that began the step beyond the limit may keep that depth.
            let initial_depth = *initial_depth.get_or_insert_with(|| {
                let initial = transform_part(part, a.initial_pose, b.initial_pose);
                let initial_depth = -compute_separation(&initial, other_part, f32::MAX).distance;
                // A part that starts deep in a thin wall may appear to be leaving through the far side.
                let radius = INNER_SPHERE_FRACTION * part.inner_radius();
                if initial_depth > radius && !matches!(part.core, CoreShape::Point) {
                    let sphere = ConvexProxy::sphere(part.center, radius);
                    sphere_impact = advance_parts([a, b], [&sphere, other_part], bound, (time, end_time));
                    end_time = sphere_impact.as_ref().map_or(end_time, |impact| impact.time);
                }
                initial_depth
            });
            // Joints may hold a part at that depth, and it must still be able to move.
            let slack = if a.body.joint_count > 0 { 2.0 * tolerance } else { 0.0 };
            remaining_distance = gap.distance + depth.max(initial_depth + slack);
        }
        if remaining_distance <= tolerance || iteration == MAX_ITERATIONS {
            let push_distance = (CLEARANCE_FRACTION * depth - remaining_distance).clamp(0.0, depth);
            return Some(PartImpact { time, parts: [moved, *other_part], gap, push_distance });
        }
        let speed = bound.along(other_pose.rotation * gap.normal);
        if speed * (end_time - time) <= remaining_distance {
            break;
        }
        time += remaining_distance / speed;
    }
    sphere_impact
}
