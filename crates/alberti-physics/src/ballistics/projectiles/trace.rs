//! Traces one projectile through a step, segment by segment. A segment ends at a collision or at a water boundary.

use super::kind::{Bounce, ProjectileKind};
use super::projectile::{Impact, ProjectileMetadata};
use super::time_of_impact::{TrajectoryHit, TrajectorySegment, compute_skin_width};
use crate::ballistics::flight::{DragFactors, Flight};
use crate::compensation::add_compensated;
use crate::water::WaterSet;
use crate::{BodyId, RigidBody, Simulation, Water};
use alberti_core::bvh::SweptAabb;
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::{Aabb, Ray, Vec3};

/// After this many segments in one step, a projectile moves with the last body that it hit until the next step.
const MAX_SEGMENTS: usize = 32;
/// Initial overshoot past a water boundary, as a fraction of the timestep.
const WATER_OVERSHOOT_FRACTION: f32 = 0.001;
/// A segment shorter than this fraction of the timestep counts as a stall.
const STALL_FRACTION: f32 = 0.001;
/// After more consecutive stalls than this, a projectile is pushed out of the surface.
const MAX_STALLS: u32 = 2;
/// Up to this value of `drag × time`, the speed along a chord is treated as constant.
const NEGLIGIBLE_DRAG_EXPONENT: f32 = 1e-3;

/// The inputs of one step that every projectile of a set shares.
pub struct ProjectileStep<'a> {
    pub simulation: &'a Simulation,
    pub kind: ProjectileKind,
    /// The motion model outside water.
    pub air: Flight,
    pub dt: f32,
    /// The drag factors of `air` over `dt`.
    pub air_factors: DragFactors,
    /// In seconds on the clock of the set.
    pub start_time: f64,
    records_impacts: bool,
}

/// The state of a projectile partway through a step.
#[derive(Default)]
struct TraceState<'a> {
    position: Vec3,
    velocity: Vec3,
    /// Current time, in seconds from the start of the step.
    time: f32,
    /// The end of the step or of the lifetime, whichever is earlier.
    end_time: f32,
    /// The acceleration from the normal force and friction of the surface that it slides on.
    contact_acceleration: Vec3,
    /// A velocity away from the surface, which keeps rounding from causing penetration. It affects only the position.
    bias_velocity: Vec3,
    /// Number of consecutive collisions that occurred almost immediately.
    stall_count: u32,
    last_hit_body: Option<&'a RigidBody>,
    /// A body that the projectile has pushed ahead of itself. It receives the impulse only after the step.
    pushed_body: Option<BodyId>,
}

/// A contact between a projectile and a body.
#[derive(Clone, Copy)]
struct ProjectileContact {
    /// Unit outward normal of the body.
    normal: Vec3,
    /// From the body's center of mass to the contact point.
    lever_arm: Vec3,
    surface_velocity: Vec3,
    is_stationary: bool,
    /// Speed into the surface of the chord that found the contact.
    closing_speed: f32,
    /// The motion model of the surrounding air or water.
    medium: Flight,
    /// The projectile's acceleration into the surface.
    normal_acceleration: f32,
    skin_width: f32,
    dt: f32,
}

impl ProjectileContact {
    fn new(body: &RigidBody, hit: &TrajectoryHit, medium: Flight, dt: f32) -> Self {
        let TrajectoryHit { normal, lever_arm, closing_speed, .. } = *hit;
        let surface_velocity = body.velocity + body.angular_velocity.cross(lever_arm);
        Self {
            normal,
            lever_arm,
            surface_velocity,
            is_stationary: body.is_asleep(),
            closing_speed,
            medium,
            normal_acceleration: -medium.acceleration(surface_velocity).dot(normal),
            skin_width: compute_skin_width(hit.center.abs().max_element()),
            dt,
        }
    }

    /// Whether this is a resting contact: a bounce at `velocity` would land again within about two steps.
    fn is_resting(&self, velocity: Vec3) -> bool {
        let speed = (velocity - self.surface_velocity).dot(self.normal);
        let Self { normal_acceleration, dt, skin_width, .. } = *self;
        normal_acceleration > 0.0
            && speed * speed <= normal_acceleration * (normal_acceleration * dt * dt + 4.0 * skin_width)
    }
}

impl TraceState<'_> {
    /// Adds enough bias velocity to cancel the closing speed that remains after `velocity_loss`.
    fn add_separation_bias(&mut self, contact: &ProjectileContact, velocity_loss: Vec3) {
        let closing_speed = (contact.closing_speed + velocity_loss.dot(contact.normal)).max(0.0);
        self.bias_velocity += contact.normal * (closing_speed + contact.skin_width / contact.dt);
    }

    /// Selects the motion after a contact: separation, sliding with Coulomb friction, or rest.
    fn update_contact_motion(&mut self, contact: &ProjectileContact, friction: f32) {
        let (ProjectileContact { normal, medium, normal_acceleration, .. }, min_speed) =
            (*contact, contact.skin_width / contact.dt);
        let (relative_velocity, remaining_time) = (self.velocity - contact.surface_velocity, self.end_time - self.time);
        (self.contact_acceleration, self.bias_velocity) =
            (Vec3::ZERO, if relative_velocity.dot(normal) > min_speed { Vec3::ZERO } else { normal * min_speed });
        if contact.is_resting(self.velocity) && remaining_time > 0.0 {
            let tangent_velocity = relative_velocity.reject_from_normalized(normal);
            let velocity_factor = DragFactors::new(remaining_time, medium.drag).velocity_factor;
            self.velocity = contact.surface_velocity + tangent_velocity;
            let stopping_deceleration =
                tangent_velocity / velocity_factor + medium.acceleration(self.velocity).reject_from_normalized(normal);
            let deceleration = stopping_deceleration.clamp_length_max(friction * normal_acceleration);
            (self.contact_acceleration, self.bias_velocity) =
                (normal * normal_acceleration - deceleration, normal * min_speed);
            if deceleration == stopping_deceleration
                && contact.is_stationary
                && tangent_velocity.length() * remaining_time < contact.skin_width
            {
                (self.velocity, self.time) = (Vec3::ZERO, self.end_time);
            }
        }
    }
}

impl<'a> ProjectileStep<'a> {
    pub fn new(simulation: &'a Simulation, kind: ProjectileKind, start_time: f64, records_impacts: bool) -> Self {
        let (air, dt) = (kind.flight(&simulation.settings), simulation.settings.dt);
        Self { simulation, kind, air, dt, air_factors: DragFactors::new(dt, air.drag), start_time, records_impacts }
    }

    /// Returns the water volumes that affect this kind of projectile, or `None` if there are none.
    pub fn water_volumes(&self) -> Option<&'a WaterSet> {
        Some(&self.simulation.waters).filter(|waters| self.kind.water_scale > 0.0 && !waters.as_slice().is_empty())
    }

    /// Returns the position and velocity at the end of the step, and appends each impact with its lever arm. Returns
    /// `None` if the projectile hit a body without bouncing, or left the range of valid coordinates.
    pub fn trace_projectile(
        &self,
        (position, velocity): (Vec3, Vec3),
        metadata: &ProjectileMetadata,
        impacts: &mut Vec<(Impact, Vec3)>,
    ) -> Option<(Vec3, Vec3)> {
        let time = ((metadata.spawn_time - self.start_time) as f32).max(0.0);
        let end_time = self.dt.min((metadata.expiry_time() - self.start_time) as f32);
        let mut state = TraceState { position, velocity, time, end_time, ..TraceState::default() };
        // A segment overshoots a water boundary, twice as far at each attempt, so that it ends on the other side.
        let mut overshoot = WATER_OVERSHOOT_FRACTION * self.dt;
        for _ in 0..MAX_SEGMENTS {
            (state.position.abs().max_element() <= MAX_MAGNITUDE).then_some(())?;
            if state.time >= end_time {
                break;
            }
            let (medium, crossing_delay) = self.find_medium(state.position, state.velocity, end_time - state.time);
            let segment_end = crossing_delay.map_or(end_time, |delay| (state.time + delay + overshoot).min(end_time));
            overshoot *= if crossing_delay.is_some() { 2.0 } else { 1.0 };
            let (segment, end_velocity) = self.build_segment(&state, medium, segment_end);
            let Some((body, hit)) = self.find_first_hit(&segment, metadata) else {
                (state.position, state.velocity, state.time) =
                    (segment.end, end_velocity - state.bias_velocity, segment_end);
                continue;
            };
            state.stall_count =
                if hit.time - state.time < STALL_FRACTION * self.dt { state.stall_count + 1 } else { 0 };
            let time = segment.refine_impact_time(&hit, body);
            let (TrajectoryHit { point, normal, lever_arm, .. }, velocity) =
                (hit, segment.evaluate(time).1 - state.bias_velocity);
            (state.position, state.velocity, state.time) =
                (hit.center, segment.evaluate(hit.time).1 - state.bias_velocity, hit.time);
            if self.resolve_contact(&mut state, body, &ProjectileContact::new(body, &hit, medium, self.dt), velocity)
                && self.records_impacts
            {
                impacts.push((
                    Impact { projectile: metadata.id, body: body.id, point, normal, velocity, time },
                    lever_arm,
                ));
            }
            self.kind.bounce?;
        }
        if let Some(body) = state.last_hit_body.filter(|body| state.time < end_time && !body.is_asleep()) {
            state.position =
                (body.extrapolate_pose(end_time) * body.extrapolate_pose(state.time).inverse()).point(state.position);
        }
        Some((state.position, state.velocity))
    }

    /// Returns the state `end`, which a step reached from `start`, with its rounding errors compensated if the
    /// projectile flew freely. Each of the three is a position and a velocity.
    pub fn compensate_rounding(
        &self,
        start: (Vec3, Vec3),
        end: (Vec3, Vec3),
        remainders: &mut (Vec3, Vec3),
    ) -> (Vec3, Vec3) {
        let ((position, velocity), (medium, _)) = (start, self.find_medium(start.0, start.1, self.dt));
        let factors = DragFactors::new(self.dt, medium.drag);
        let integrate = |position| factors.integrate(position, velocity, medium.constant_acceleration, medium.drag);
        if integrate(position) != end {
            *remainders = Default::default();
            return end;
        }
        (
            add_compensated(position, integrate(Vec3::ZERO).0, &mut remainders.0),
            add_compensated(velocity, medium.acceleration(velocity) * factors.velocity_factor, &mut remainders.1),
        )
    }

    /// Applies the collision response. `impact_velocity` is the velocity at which the exact trajectory reaches the
    /// surface. Returns whether the contact is an impact, rather than a resting or repeated contact.
    fn resolve_contact(
        &self,
        state: &mut TraceState<'a>,
        body: &'a RigidBody,
        contact: &ProjectileContact,
        impact_velocity: Vec3,
    ) -> bool {
        let (Some(bounce), ProjectileContact { normal, lever_arm, .. }) = (self.kind.bounce, *contact) else {
            return true;
        };
        state.last_hit_body = Some(body);
        if state.pushed_body == Some(body.id) {
            state.add_separation_bias(contact, Vec3::ZERO);
            return false;
        }
        let is_impact = !contact.is_resting(impact_velocity);
        let kind = if is_impact {
            state.velocity += (impact_velocity - state.velocity).project_onto_normalized(normal);
            self.kind
        } else {
            ProjectileKind { mass: 0.0, bounce: Some(Bounce { restitution: 0.0, ..bounce }), ..self.kind }
        };
        let velocity_loss = kind.compute_velocity_loss(body, lever_arm, normal, state.velocity);
        state.velocity -= velocity_loss;
        if kind.applies_impulse_to(body) && (state.velocity - contact.surface_velocity).dot(normal) < 0.0 {
            state.pushed_body = Some(body.id);
            state.add_separation_bias(contact, velocity_loss);
        } else if state.stall_count > MAX_STALLS {
            // In a groove, or on a rotating surface, the path would collide again immediately.
            state.add_separation_bias(contact, velocity_loss);
        } else {
            state.update_contact_motion(contact, bounce.friction);
        }
        is_impact
    }

    /// Returns the unobstructed trajectory from `state` until `end_time`, and the velocity at its end.
    fn build_segment(&self, state: &TraceState, medium: Flight, end_time: f32) -> (TrajectorySegment, Vec3) {
        let flight =
            Flight { constant_acceleration: medium.constant_acceleration + state.contact_acceleration, ..medium };
        let start_velocity = state.velocity + state.bias_velocity;
        let is_precomputed = end_time - state.time == self.dt && flight.drag == self.air.drag;
        let factors =
            if is_precomputed { self.air_factors } else { DragFactors::new(end_time - state.time, flight.drag) };
        let (end, end_velocity) =
            factors.integrate(state.position, start_velocity, flight.constant_acceleration, flight.drag);
        (
            TrajectorySegment { flight, start: state.position, start_velocity, end, times: [state.time, end_time] },
            end_velocity,
        )
    }

    /// Returns the motion model at `position`, and the delay until the projectile crosses a water boundary, if it
    /// does so within `duration` seconds.
    fn find_medium(&self, position: Vec3, velocity: Vec3, duration: f32) -> (Flight, Option<f32>) {
        let Some(waters) = self.water_volumes() else { return (self.air, None) };
        let (level, point) = (self.simulation.settings.simd, Aabb::from_points([position]));
        let flight = waters.find_first(level, point, |_| Some(())).map_or(self.air, |(water, ())| {
            let drag = water.drag * self.kind.water_scale;
            Flight {
                constant_acceleration: self.air.constant_acceleration + water.current * drag,
                drag: self.air.drag + drag,
            }
        });
        let chord = Ray::from_points(position, flight.after(position, velocity, duration).0);
        let find_crossing = |water: &Water| match water.bounds.contains(position) {
            true => Ray::new(chord.at(1.0), -chord.direction).hit_box(water.bounds).map(|from_end| 1.0 - from_end),
            false => chord.hit_box(water.bounds),
        };
        let mut fraction = 1.0_f32;
        waters.query(level, &SweptAabb::moving(point, chord.direction, 1.0), |_, water| {
            fraction = fraction.min(find_crossing(water).unwrap_or(1.0));
        });
        // Under drag, the first part of the chord is covered sooner: solve `V(delay) = fraction × V(duration)`.
        let compute_delay = || match flight.drag * duration {
            exponent if exponent > NEGLIGIBLE_DRAG_EXPONENT => {
                -libm::log1pf(fraction * libm::expm1f(-exponent)) / flight.drag
            }
            _ => fraction * duration,
        };
        (flight, (fraction < 1.0).then(compute_delay))
    }

    /// Returns the earliest hit along `segment`, among the bodies that the broad phase finds.
    fn find_first_hit(
        &self,
        segment: &TrajectorySegment,
        metadata: &ProjectileMetadata,
    ) -> Option<(&'a RigidBody, TrajectoryHit)> {
        let (mut first_hit, mut max_time) = (None, segment.times[1]);
        let margin = self.kind.radius
            + segment.max_chord_deviation()
            + 2.0 * compute_skin_width(segment.start.abs().max(segment.end.abs()).max_element());
        let sweep =
            SweptAabb::moving(Aabb::from_points([segment.start]).expanded(margin), segment.end - segment.start, 1.0);
        self.simulation.query_bodies(&sweep, self.kind.filter, |body| {
            if metadata.shooter != Some(body.id)
                && let Some(hit) =
                    segment.intersect_body(body, self.kind.radius, max_time, self.simulation.settings.simd)
            {
                (first_hit, max_time) = (Some((body, hit)), hit.time);
            }
            (max_time - segment.times[0]) / (segment.times[1] - segment.times[0])
        });
        first_hit
    }
}
