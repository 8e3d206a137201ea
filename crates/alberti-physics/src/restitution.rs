//! Restitution by Newton's impact law, `v⁺ = −e v⁻` along the normal.
//!
//! Bounces are resolved before the solver runs, each at its exact time of impact, so that they keep the right energy
//! and the bodies move on for the rest of the step. The solver integrates less exactly, and would stop a body that it
//! finds at the surface. A manifold that bounces in this step, or just after its end, therefore gets a clearance.
//! If the solver also acts on a body that bounces, `energy_limit` bounds the result.

use super::RigidBody;
use super::contact_cache::ContactCache;
use super::manifold::{Anchor, Manifold};
use super::rigid_body::BounceState;
use alberti_core::math::{Mat3, Vec3};

/// The most bodies through which an impact propagates in one step. The solver absorbs the remainder.
const MAX_ITERATIONS: u32 = 10;
/// The approach speed below which no body bounces, in speculative margins per second.
const MIN_BOUNCE_SPEED: f32 = 0.05;
/// The shortest rebound from a non-dynamic body, in steps. A shorter one could begin and end between two steps.
const MIN_FLIGHT_STEPS: f32 = 1.0;
/// A contact that is loaded, or between dynamic bodies, is at rest if its forces cancel its speed within this many
/// steps. The solver leaves such speeds in a stack.
const RESTING_STEP_COUNT: f32 = 2.0;
/// The least clearance, in meters. It covers rounding, and the linearization of rotation.
const MIN_CLEARANCE: f32 = 0.001;
/// The most by which the solver's substeps overshoot the parabola of an acceleration `a`, in units of `a dt²`.
const MAX_INTEGRATION_ERROR: f32 = 0.3;

/// A manifold with nonzero restitution.
#[derive(Clone, Copy)]
pub struct BounceCandidate {
    pub bodies: [u32; 2],
    pub manifold: u32,
    /// The time of its next bounce in seconds into the step, if there is one.
    pub time: Option<f32>,
}

pub struct PredictedBounce {
    pub time: f32,
    arms: [Vec3; 2],
}

/// An upper bound on how much closer than predicted the solver may bring two bodies along `normal`, in meters.
#[inline]
fn compute_clearance(normal: Vec3, a: &RigidBody, b: &RigidBody, dt: f32) -> f32 {
    let speed_change = a.velocity_delta.dot(normal).abs().max(b.velocity_delta.dot(normal).abs());
    // A dynamic body is predicted to fall by `a dt² / 2`, but its other contacts may support it.
    let support_error = if b.is_dynamic() { 0.5 } else { 0.0 };
    (speed_change * dt * (MAX_INTEGRATION_ERROR + support_error)).max(MIN_CLEARANCE)
}

/// Returns the approach speed below which two bodies come to rest instead of bouncing. `load_speed` is the speed that
/// their contact force gives to the lighter one in a step.
#[inline]
fn compute_min_bounce_speed(normal: Vec3, a: &RigidBody, b: &RigidBody, load_speed: f32) -> f32 {
    let speed_change = a.velocity_delta.dot(normal).abs().max(b.velocity_delta.dot(normal).abs());
    // A rebound at the speed `e v` lasts `2 e v / speed_change` steps.
    let step_count = match b.is_dynamic() {
        true => RESTING_STEP_COUNT,
        false => (0.5 * MIN_FLIGHT_STEPS / a.restitution.max(b.restitution)).min(RESTING_STEP_COUNT),
    };
    (step_count * speed_change).max(RESTING_STEP_COUNT * load_speed) + MIN_BOUNCE_SPEED * a.margin
}

/// Finds when two bodies next bounce at `manifold`, and the lever arms of the impact. The time exceeds `dt` only if
/// they end the step within the clearance of each other.
#[inline]
pub fn find_next_bounce(manifold: &Manifold, a: &RigidBody, b: &RigidBody, dt: f32) -> Option<PredictedBounce> {
    let (normal, now) = (manifold.normal, a.bounce_state.time.max(b.bounce_state.time));
    let acceleration = (a.velocity_delta - b.velocity_delta).dot(normal) / dt;
    let load_speed = manifold.forces.normal_forces.iter().sum::<f32>() * dt / a.mass.min(b.mass);
    let min_speed = compute_min_bounce_speed(normal, a, b, load_speed);
    let to_local_spin = |body: &RigidBody| body.axes.transpose() * normal.cross(body.angular_velocity);
    let (center_speed, spins) = ((a.velocity - b.velocity).dot(normal), [to_local_spin(a), to_local_spin(b)]);
    let approach_speed_at =
        |[anchor_a, anchor_b]: &[Anchor; 2]| center_speed + anchor_a.point.dot(spins[0]) - anchor_b.point.dot(spins[1]);
    let anchors = &manifold.anchors[..manifold.point_count as usize];
    let max_speed =
        anchors.iter().map(approach_speed_at).fold(f32::MIN, |max, speed| if speed > max { speed } else { max });
    // A bounce in the next step may already need its clearance in this one.
    if max_speed + acceleration.max(0.0) * 2.0 * dt <= min_speed {
        return None;
    }
    let offset_arm = |body: &RigidBody, arm: Vec3| {
        arm + body.bounce_state.linear_offset + body.bounce_state.angular_offset.cross(arm)
    };
    let mut hits = [(f32::MAX, 0.0, [Vec3::ZERO; 2]); 4];
    for ((hit, arms), approach_speed) in
        hits.iter_mut().zip(manifold.arms(a, b)).zip(anchors.iter().map(approach_speed_at))
    {
        let start = (b.center - a.center + offset_arm(b, arms[1]) - offset_arm(a, arms[0])).dot(normal);
        let (distance, approach_speed) =
            ((start - (approach_speed + 0.5 * acceleration * now) * now).max(0.0), approach_speed + acceleration * now);
        let speed = if distance == 0.0 {
            approach_speed
        } else {
            (approach_speed * approach_speed + 2.0 * acceleration * distance).max(0.0).sqrt()
        };
        if speed > min_speed && approach_speed + speed > 0.0 {
            *hit = (now + 2.0 * distance / (approach_speed + speed), speed, arms);
        }
    }
    let (time, speed) =
        hits.iter().fold((f32::MAX, 0.0), |first, hit| if hit.0 < first.0 { (hit.0, hit.1) } else { first });
    // A clearance would let the points that carry a load sink.
    let is_imminent =
        || time < f32::MAX && load_speed == 0.0 && (time - dt) * speed < compute_clearance(normal, a, b, dt);
    if time > dt && !is_imminent() {
        return None;
    }
    // Nearly simultaneous points merge into one impact, so that a box dropped flat rebounds flat.
    let (mut sums, mut count) = ([Vec3::ZERO; 2], 0.0);
    for (_, _, arms) in hits.iter().filter(|hit| hit.0 < f32::MAX && (hit.0 - time) * hit.1 <= 0.1 * a.slop()) {
        (sums, count) = ([sums[0] + arms[0], sums[1] + arms[1]], count + 1.0);
    }
    Some(PredictedBounce { time, arms: sums.map(|sum| sum / count) })
}

/// The response of a body to an impulse at one point.
#[derive(Clone, Copy)]
pub struct ImpulseResponse {
    inverse_mass: Vec3,
    inverse_inertia: Mat3,
    arm: Vec3,
}

impl ImpulseResponse {
    #[inline]
    pub fn new(body: &RigidBody, arm: Vec3) -> Self {
        Self { inverse_mass: body.inverse_mass(), inverse_inertia: body.inverse_inertia(), arm }
    }

    /// Returns the changes of linear and angular velocity.
    #[inline]
    pub fn velocity_changes(&self, impulse: Vec3) -> (Vec3, Vec3) {
        (self.inverse_mass * impulse, self.inverse_inertia * self.arm.cross(impulse))
    }

    /// Returns the change of velocity at the point.
    #[inline]
    pub fn point_velocity_change(&self, impulse: Vec3) -> Vec3 {
        let (velocity, spin) = self.velocity_changes(impulse);
        velocity + spin.cross(self.arm)
    }
}

/// Returns the impulse on the second body of a collision in which the first has the relative point velocity `velocity`.
///
/// `response` maps an impulse to the relative velocity that it removes. The normal impulse is applied first, and then
/// Coulomb friction; neither adds kinetic energy.
#[inline]
pub fn compute_collision_impulse(
    normal: Vec3,
    velocity: Vec3,
    restitution: f32,
    friction: f32,
    response: impl Fn(Vec3) -> Vec3,
) -> Vec3 {
    let stopping_impulse = |direction: Vec3, speed: f32, velocity_change: Vec3| {
        if velocity_change.dot(direction) > 0.0 { speed / velocity_change.dot(direction) } else { 0.0 }
    };
    let velocity_change = response(normal);
    let normal_impulse = stopping_impulse(normal, (1.0 + restitution) * velocity.dot(normal).max(0.0), velocity_change);
    if friction == 0.0 {
        return normal * normal_impulse;
    }
    let (direction, slip) =
        (velocity - velocity_change * normal_impulse).reject_from_normalized(normal).normalize_and_length();
    normal * normal_impulse
        + direction * stopping_impulse(direction, slip, response(direction)).min(friction * normal_impulse)
}

/// Scratch buffers for resolving bounces in order of time.
#[derive(Default)]
pub struct RestitutionSolver {
    pending: Vec<BounceCandidate>,
    /// For each body, whether it bounced in the last iteration.
    has_bounced: Vec<bool>,
    /// The dynamic bodies that bounced in this step, each listed once.
    pub bounced_bodies: Vec<u32>,
}

impl RestitutionSolver {
    /// Resolves the pending bounces, earliest first, and then those that they cause.
    pub fn resolve<'a>(
        &mut self,
        bodies: &mut [RigidBody],
        contact_caches: &mut [ContactCache],
        candidates: impl Iterator<Item = &'a BounceCandidate> + Clone,
        dt: f32,
    ) {
        self.pending.clear();
        self.bounced_bodies.clear();
        self.pending.extend(candidates.clone().filter(|candidate| candidate.time.is_some()));
        self.has_bounced.resize(bodies.len(), false);
        for _ in 0..MAX_ITERATIONS {
            if self.pending.is_empty() {
                break;
            }
            self.pending.sort_by_key(|candidate| candidate.time.map(f32::to_bits));
            for candidate in &self.pending {
                let [a, b] = candidate.bodies.map(|index| index as usize);
                let had_bounced = [a, b].map(|index| bodies[index].bounce_state.time > 0.0);
                if apply_restitution(bodies, [a, b], &mut contact_caches[a].manifolds[candidate.manifold as usize], dt)
                {
                    (self.has_bounced[a], self.has_bounced[b]) = (true, bodies[b].is_dynamic());
                    for (index, had_bounced) in candidate.bodies.into_iter().zip(had_bounced) {
                        self.bounced_bodies
                            .extend((!had_bounced && bodies[index as usize].is_dynamic()).then_some(index));
                    }
                }
            }
            let resolved_count = self.pending.len();
            for candidate in candidates
                .clone()
                .filter(|candidate| candidate.bodies.iter().any(|&index| self.has_bounced[index as usize]))
            {
                let [a, b] = candidate.bodies.map(|index| index as usize);
                let bounce = find_next_bounce(
                    &contact_caches[a].manifolds[candidate.manifold as usize],
                    &bodies[a],
                    &bodies[b],
                    dt,
                );
                self.pending.extend(bounce.map(|bounce| BounceCandidate { time: Some(bounce.time), ..*candidate }));
            }
            self.pending
                .drain(..resolved_count)
                .flat_map(|candidate| candidate.bodies)
                .for_each(|index| self.has_bounced[index as usize] = false);
        }
    }
}

/// Bounces two bodies at `manifold`. Returns false if that is not due within this step.
fn apply_restitution(bodies: &mut [RigidBody], indices: [usize; 2], manifold: &mut Manifold, dt: f32) -> bool {
    let Ok([a, b]) = bodies.get_disjoint_mut(indices) else { return false };
    let Some(PredictedBounce { time, arms }) = find_next_bounce(manifold, a, b, dt) else { return false };
    manifold.bounce_clearance = (compute_clearance(manifold.normal, a, b, dt) * 1e6) as u16;
    if time > dt {
        return false;
    }
    let point_velocity = |body: &RigidBody, arm: Vec3| {
        body.velocity + body.velocity_delta * (time / dt) + body.angular_velocity.cross(arm)
    };
    let (velocity, responses) = (
        point_velocity(a, arms[0]) - point_velocity(b, arms[1]),
        [ImpulseResponse::new(a, arms[0]), ImpulseResponse::new(b, arms[1])],
    );
    let velocity_change =
        |impulse: Vec3| responses[0].point_velocity_change(impulse) + responses[1].point_velocity_change(impulse);
    let impulse = compute_collision_impulse(
        manifold.normal,
        velocity,
        a.restitution.max(b.restitution),
        manifold.friction,
        velocity_change,
    );
    manifold.bounce_speed = manifold.bounce_speed.max(velocity.dot(manifold.normal));
    for (body, (linear_change, angular_change)) in
        [(a, responses[0].velocity_changes(-impulse)), (b, responses[1].velocity_changes(impulse))]
    {
        if body.is_dynamic() {
            let BounceState { velocity_change: previous_change, linear_offset, angular_offset, .. } = body.bounce_state;
            (body.velocity, body.angular_velocity) =
                (body.velocity + linear_change, body.angular_velocity + angular_change);
            // The time is kept positive, since zero means no bounce.
            let (linear_offset, angular_offset, time) =
                (linear_offset - linear_change * time, angular_offset - angular_change * time, time.max(1e-12));
            body.bounce_state =
                BounceState { velocity_change: previous_change + linear_change, linear_offset, angular_offset, time };
        }
    }
    true
}
