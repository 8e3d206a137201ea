//! Time of impact between a curved trajectory segment and one body, which may translate and rotate.

use crate::RigidBody;
use crate::ballistics::flight::Flight;
use crate::collision::{Separation, cast_proxy};
use crate::shape::{ConvexProxy, CoreShape};
use alberti_core::bvh::SweptAabb;
use alberti_core::math::{Affine3, Isometry, Quat, Ray, Vec3};
use alberti_core::simd::SimdLevel;

/// The maximum deviation of a chord from the trajectory, in meters.
const CHORD_TOLERANCE: f32 = 5e-4;
/// Limit on the chords of one segment against one body. It takes precedence over [`CHORD_TOLERANCE`].
const MAX_CHORDS: f32 = 64.0;
/// The skin width at the origin, in meters.
const MIN_SKIN_WIDTH: f32 = 5e-5;
/// Drag reduces the acceleration exponentially, so it is taken to act for at most this many time constants.
const MAX_TIME_CONSTANTS: f32 = 3.0;
/// Enlarges the bounding sphere test, so that rounding cannot reject a hit.
const BOUNDING_RADIUS_SCALE: f32 = 1.01;
/// The most penetration that one hit corrects, as a fraction of the skin width.
const MAX_DEPENETRATION: f32 = 0.25;

/// Returns the minimum collision radius at coordinates up to `max_coordinate`, in meters. It keeps a point projectile
/// on its own side of a triangle despite rounding.
#[inline]
pub fn compute_skin_width(max_coordinate: f32) -> f32 {
    MIN_SKIN_WIDTH + 8.0 * f32::EPSILON * max_coordinate
}

/// A part of a trajectory over which the motion model is constant.
pub struct TrajectorySegment {
    pub flight: Flight,
    pub start: Vec3,
    pub start_velocity: Vec3,
    pub end: Vec3,
    /// Start and end times, in seconds from the start of the step.
    pub times: [f32; 2],
}

/// A hit of one chord of a [`TrajectorySegment`] on a body. Vectors are in world space.
#[derive(Clone, Copy)]
pub struct TrajectoryHit {
    /// Time of impact along the chord, in seconds from the start of the step.
    pub time: f32,
    /// Start and end times of the chord.
    chord_times: [f32; 2],
    /// The projectile's center.
    pub center: Vec3,
    /// The contact point on the body.
    pub point: Vec3,
    /// Unit outward normal of the body.
    pub normal: Vec3,
    /// From the body's center of mass to `point`.
    pub lever_arm: Vec3,
    /// The chord's speed into the surface, in meters per second.
    pub closing_speed: f32,
}

impl RigidBody {
    pub(super) fn is_plane(&self) -> bool {
        self.collider.is_convex() && !self.collider.has_volume()
    }

    /// Returns the center of mass and rotation `time` seconds into the next step, at constant linear and angular
    /// velocity.
    pub(super) fn extrapolate_pose(&self, time: f32) -> Isometry {
        let is_rotating = self.angular_velocity != Vec3::ZERO;
        let rotation = if is_rotating {
            Quat::from_scaled_axis(self.angular_velocity * time) * self.rotation
        } else {
            self.rotation
        };
        Isometry::new(self.center + self.velocity * time, rotation)
    }
}

impl TrajectorySegment {
    /// Returns the position and velocity at `time` seconds from the start of the step.
    pub fn evaluate(&self, time: f32) -> (Vec3, Vec3) {
        self.flight.after(self.start, self.start_velocity, time - self.times[0])
    }

    /// Like [`Self::evaluate`], but returns the stored endpoints exactly.
    fn evaluate_position(&self, time: f32) -> Vec3 {
        match time {
            _ if time == self.times[0] => self.start,
            _ if time == self.times[1] => self.end,
            _ => self.evaluate(time).0,
        }
    }

    /// Returns a bound on the deviation from uniform motion between the endpoints, `|a| t² / 8`, in meters.
    pub fn max_chord_deviation(&self) -> f32 {
        let duration = self.times[1] - self.times[0];
        let effective_time = if self.flight.drag * duration > MAX_TIME_CONSTANTS {
            MAX_TIME_CONSTANTS / self.flight.drag
        } else {
            duration
        };
        self.flight.acceleration(self.start_velocity).length() * effective_time * effective_time / 8.0
    }

    /// Returns the time interval in which the segment's chord is within `radius` of the center of mass of `body`.
    fn clip_to_sphere(&self, body: &RigidBody, radius: f32) -> Option<[f32; 2]> {
        let [start_time, end_time] = self.times;
        let offset = self.start - body.center - body.velocity * start_time;
        let velocity = (self.end - self.start) / (end_time - start_time) - body.velocity;
        let inverse_speed_squared = velocity.length_squared().max(1e-12).recip();
        let closest_time = -offset.dot(velocity) * inverse_speed_squared;
        // This is NaN if the chord misses the sphere, and both comparisons are then false.
        let half_span =
            ((radius * radius - (offset + velocity * closest_time).length_squared()) * inverse_speed_squared).sqrt();
        (closest_time + half_span >= 0.0 && closest_time - half_span <= end_time - start_time).then(|| {
            [
                (start_time + closest_time - half_span).max(start_time),
                (start_time + closest_time + half_span).min(end_time),
            ]
        })
    }

    /// Returns the first hit of a sphere of `radius` on `body`, up to `max_time` seconds from the start of the step.
    ///
    /// The trajectory is approximated by chords in the body's local space, where the body is stationary. The chords
    /// of consecutive steps therefore join, and a moving body cannot tunnel between them.
    pub fn intersect_body(
        &self,
        body: &RigidBody,
        radius: f32,
        max_time: f32,
        simd_level: SimdLevel,
    ) -> Option<TrajectoryHit> {
        let body_radius = if body.is_plane() { 0.0 } else { body.collider.bounding_radius };
        let max_coordinate = self.start.abs().max(self.end.abs()).max(body.center.abs()).max_element();
        let sphere_radius = radius.max(compute_skin_width(max_coordinate + body_radius));
        let (deviation, duration) = (self.max_chord_deviation(), self.times[1] - self.times[0]);
        let bounding_radius = BOUNDING_RADIUS_SCALE * (body.collider.bounding_radius + sphere_radius + deviation);
        let [start_time, end_time] =
            if body.is_plane() { self.times } else { self.clip_to_sphere(body, bounding_radius)? };

        // The body's rotation adds Coriolis and centrifugal terms to the deviation, which falls with the square of
        // the chord count.
        let (span, angle) = (end_time - start_time, body.angular_velocity.length() * (end_time - start_time));
        let path_length = ((self.end - self.start) / duration - body.velocity).length() * span;
        let rotation_radius = if body.is_plane() { self.start.distance(body.center) } else { body_radius };
        let local_deviation = deviation * (span / duration) * (span / duration)
            + angle * (2.0 * path_length + angle * rotation_radius) / 8.0;
        let chord_count = (local_deviation / CHORD_TOLERANCE).sqrt().ceil().clamp(1.0, MAX_CHORDS) as u32;

        // A sample is a time and a position in the body's local space.
        let sample_at = |time: f32| {
            let pose = body.extrapolate_pose(time);
            (time, pose.rotation.conjugate() * (self.evaluate_position(time) - pose.position))
        };
        let mut from = sample_at(start_time);
        for chord in 1..=chord_count {
            (from.0 <= max_time).then_some(())?;
            let to = sample_at(if chord == chord_count {
                end_time
            } else {
                start_time + span * (chord as f32 / chord_count as f32)
            });
            let (sphere, motion, mut closest, mut fraction) =
                (ConvexProxy::sphere(from.1, sphere_radius), to.1 - from.1, None, 1.0);
            let get_sweep = || SweptAabb::moving(sphere.bounds(), motion, 1.0);
            body.collider.query_proxies(simd_level, &Affine3::IDENTITY, get_sweep, |proxy| {
                let hit = cast_proxy(&sphere, proxy, motion, fraction)
                    .or_else(|| cast_rays_at_triangle(&sphere, proxy, motion, fraction));
                if let Some((hit_fraction, separation, normal)) = hit {
                    (closest, fraction) = (Some((separation, normal)), hit_fraction);
                }
                fraction
            });
            if let Some((separation, normal)) = closest {
                let (time, center) = (from.0 + (to.0 - from.0) * fraction, from.1 + motion * fraction);
                let (pose, closing_speed) =
                    (body.extrapolate_pose(time), -motion.dot(normal) / (to.0 - from.0).max(1e-9));
                let lever_arm = pose.rotation * (center + separation.normal * (sphere_radius + separation.distance));
                // Penetration from rounding is corrected gradually, a little at each hit.
                let center = center
                    + normal
                        * (-separation.distance)
                            .clamp(0.0, MAX_DEPENETRATION * compute_skin_width(max_coordinate + body_radius));
                let (center, point, normal) = (pose.point(center), pose.position + lever_arm, pose.rotation * normal);
                return (time <= max_time).then_some(TrajectoryHit {
                    time,
                    chord_times: [from.0, to.0],
                    center,
                    point,
                    normal,
                    lever_arm,
                    closing_speed,
                });
            }
            from = to;
        }
        None
    }

    /// Returns the time at which the exact trajectory reaches the surface that its chord hit, so that a bounce
    /// conserves energy. It solves `height = closing_speed × delay + normal_acceleration × delay² / 2`.
    pub fn refine_impact_time(&self, hit: &TrajectoryHit, body: &RigidBody) -> f32 {
        let (position, velocity) = self.evaluate(hit.time);
        let height = (position - hit.center).dot(hit.normal);
        let closing_speed = (body.velocity + body.angular_velocity.cross(hit.lever_arm) - velocity).dot(hit.normal);
        let normal_acceleration = -self.flight.acceleration(velocity).dot(hit.normal);
        let impact_speed = (closing_speed * closing_speed + 2.0 * normal_acceleration * height).max(0.0).sqrt();
        let delay = match (closing_speed > 0.0, normal_acceleration > 0.0) {
            (true, _) => 2.0 * height / (closing_speed + impact_speed),
            (false, true) => (impact_speed - closing_speed) / normal_acceleration,
            (false, false) => 0.0,
        };
        (hit.time + delay).min(hit.chord_times[1]).max(hit.chord_times[0])
    }
}

/// A fallback for [`cast_proxy`] that uses only ray-triangle tests. Very close to an edge, the separating axis is
/// dominated by rounding error, and a tiny sphere could otherwise tunnel.
fn cast_rays_at_triangle(
    sphere: &ConvexProxy,
    proxy: &ConvexProxy,
    motion: Vec3,
    max_time: f32,
) -> Option<(f32, Separation, Vec3)> {
    let CoreShape::Triangle { vertices, normal, .. } = proxy.core else { return None };
    let normal = if normal.dot(motion) < 0.0 { normal } else { -normal };
    let (height, closing_speed) = ((sphere.center - vertices[0]).dot(normal), -motion.dot(normal));
    (height > -sphere.radius && height - sphere.radius < closing_speed * max_time && closing_speed > 0.0)
        .then_some(())?;
    // The ray starts `offset` meters from the sphere's center, toward the triangle's plane.
    let ray_hits = |offset: f32| {
        Ray::new(sphere.center - normal * offset, motion)
            .hit_triangle(vertices)
            .is_some_and(|hit| hit.distance <= max_time)
    };
    let time = ((height - sphere.radius) / closing_speed).max(0.0);
    (height > 0.0 && ray_hits(sphere.radius.min(0.9 * height)) || ray_hits(0.0))
        .then(|| (time, Separation::along_axis(-normal, &sphere.translated(motion * time), proxy), normal))
}
