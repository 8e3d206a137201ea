//! The sweep of slender bodies, with rotation, against static, kinematic and dynamic bodies.
//!
//! Bodies are swept one at a time, heaviest first. At an impact both bodies exchange momentum, but only the lighter one
//! changes its trajectory within the step. Every pair is therefore swept against a trajectory that is final, and no
//! impact undoes an earlier sweep. Bodies with joints are swept before all others, and then keep their trajectories.

use std::cmp::Reverse;
use std::ops::Range;

use super::advancement::{MovingBody, PartImpact, find_first_impact};
use super::criteria::{FAST_MOTION_FRACTION, MAX_BOUNCES, can_hit};
use super::scratch::{BodyRecord, RotationalSweeper, SweepOrder};
use super::trajectory::TrajectorySegment;
use crate::collision::{FaceClipper, correct_internal_edge};
use crate::integrate::StepMotion;
use crate::restitution::{ImpulseResponse, compute_collision_impulse};
use crate::step_context::StepContext;
use crate::{Event, EventKind, RigidBody, Simulation};
use alberti_core::bvh::SweptAabb;
use alberti_core::math::{Aabb, Vec3};

/// The ratio of bounding radius to inradius above which a body is slender. A cube has 1.73.
const MIN_SLENDERNESS: f32 = 2.5;
/// The bounces after which a body moves rigidly with whatever it hits, so that a moving body cannot overrun it.
const MAX_FREE_BOUNCES: usize = MAX_BOUNCES - 4;

/// Whether `body` is slender, and `motion` moves its surface too far for contacts alone.
#[inline]
pub fn needs_rotational_sweep(body: &RigidBody, motion: &StepMotion) -> bool {
    let inner_radius = body.collider.inner_radius;
    body.collider.bounding_radius > MIN_SLENDERNESS * inner_radius
        && body.is_dynamic()
        && !body.is_sensor
        && motion.displacement.length() + motion.rotation_vector.length() * body.rotation_radius
            > FAST_MOTION_FRACTION * inner_radius
}

#[inline]
pub(super) fn can_deflect(body: &RigidBody) -> bool {
    body.is_dynamic() && !body.is_sensor && body.joint_count == 0
}

fn get_sweep_order(body: &RigidBody) -> SweepOrder {
    (Reverse(body.mass.to_bits()), body.id.index)
}

/// An impact of the swept body, in world space.
pub(super) struct Impact {
    pub other: u32,
    /// The other body's motion from the time of impact.
    pub other_segment: TrajectorySegment,
    pub point: Vec3,
    /// From the swept body toward the other.
    pub normal: Vec3,
    pub push_distance: f32,
    /// False if the advancement ran out of iterations before the bodies met.
    is_touching: bool,
}

impl RotationalSweeper {
    /// Sweeps the bodies in `indices` and any lighter ones that they hit. Corrects `motions`, which has an entry for
    /// each awake body.
    pub fn sweep_bodies(
        &mut self,
        simulation: &mut Simulation,
        motions: &mut Vec<StepMotion>,
        indices: impl Iterator<Item = u32>,
    ) {
        for body in indices.map(|index| &simulation.bodies[index as usize]) {
            match body.joint_count {
                0 => _ = self.queue.insert(get_sweep_order(body)),
                _ => self.jointed_bodies.push(body.id.index),
            }
        }
        if self.queue.is_empty() && self.jointed_bodies.is_empty() {
            return;
        }
        simulation.sweep_hits.sort_unstable();
        self.linear_hit_count = simulation.sweep_hits.len();
        self.records.resize(simulation.bodies.len(), BodyRecord::default());
        self.segments.clear();
        self.deferred_pairs.clear();
        self.index_motions(&simulation.awake, 0);
        let initial_count = motions.len();
        if !self.jointed_bodies.is_empty() {
            self.sweep_mechanisms(simulation, motions);
        }
        while let Some((_, index)) = self.queue.pop_first() {
            self.sweep_body(simulation, motions, index);
        }
        if motions.len() > initial_count {
            // This sorts the awake bodies, and the motions must be in the same order.
            simulation.monitor_neighbors();
            *motions = simulation.awake.iter().map(|&index| self.get_motion(index, motions)).collect();
        }
        simulation.awake.iter().for_each(|&index| self.records[index as usize] = BodyRecord::default());
    }

    fn index_motions(&mut self, awake: &[u32], first: usize) {
        for (motion_index, &index) in (first as u32..).zip(&awake[first..]) {
            self.records[index as usize].motion_index = Some(motion_index);
        }
    }

    /// Returns the index in `motions` of a dynamic body, and wakes it if it has none.
    fn get_or_add_motion(&mut self, simulation: &mut Simulation, motions: &mut Vec<StepMotion>, index: u32) -> usize {
        if self.records[index as usize].motion_index.is_none() {
            simulation.wake_island(index);
            self.index_motions(&simulation.awake, motions.len());
            motions.resize(simulation.awake.len(), StepMotion::default());
        }
        self.records[index as usize].motion_index.expect("a dynamic body is awake after `wake_island`") as usize
    }

    /// Returns the motion of the body `index`, which is zero unless it is awake.
    pub(super) fn get_motion(&self, index: u32, motions: &[StepMotion]) -> StepMotion {
        self.records[index as usize].motion_index.map(|index| motions[index as usize]).unwrap_or_default()
    }

    /// The motion that the solver gave to a body. It is valid until the body's first impact.
    fn get_initial_segment(&self, body: &RigidBody, motions: &[StepMotion]) -> TrajectorySegment {
        TrajectorySegment::from_step_motion(body, &self.get_motion(body.id.index, motions))
    }

    fn sweep_body(&mut self, simulation: &mut Simulation, motions: &mut Vec<StepMotion>, index: u32) {
        let (first_event, dt) = (simulation.events.len(), simulation.settings.dt);
        let motion_index = self.get_or_add_motion(simulation, motions, index);
        let body = &simulation.bodies[index as usize];
        let mut segment = self.get_initial_segment(body, motions);
        for bounce_count in 1..=MAX_BOUNCES {
            let Some(impact) = self.find_next_impact(simulation, motions, index, &segment) else { break };
            self.completed_segments.push(segment);
            segment = segment.advanced_to(impact.other_segment.start_time);
            if bounce_count == MAX_BOUNCES {
                segment = TrajectorySegment::stationary(segment.start_time, segment.start);
            } else if impact.is_touching {
                let (speed, changes) = self.exchange_momentum(simulation, motions, index, &segment, &impact);
                if simulation.sweep_hits[..self.linear_hit_count].binary_search(&[index, impact.other]).is_err() {
                    report_impact(simulation, first_event, index, &impact, speed);
                }
                let body = &simulation.bodies[index as usize];
                segment.add_velocities(body, changes.0 * dt, changes.1 * dt);
                deflect_segment(&mut segment, body, &impact, bounce_count > MAX_FREE_BOUNCES);
            }
        }
        let end = segment.pose_at(1.0);
        motions[motion_index].rotation = Some(end.rotation.normalize());
        if !self.completed_segments.is_empty() {
            let first = self.segments.len() as u32;
            self.segments.append(&mut self.completed_segments);
            self.segments.push(segment);
            self.records[index as usize].segments = first..self.segments.len() as u32;
            motions[motion_index].displacement = end.position - simulation.bodies[index as usize].center;
        }
    }

    /// Lists the bodies that `body` may hit along `segment`, before `end_time`.
    pub(super) fn find_candidates(
        &mut self,
        body: &RigidBody,
        segment: &TrajectorySegment,
        end_time: f32,
        simulation: &Simulation,
    ) {
        let Simulation { bodies, joints, broad_phase, settings, .. } = simulation;
        let context = StepContext { bodies, joints, broad_phase, settings };
        let (index, bounds) = (body.id.index, Aabb::from_points([segment.start.position]));
        let displacement = segment.velocity * (end_time - segment.start_time);
        let sweep = SweptAabb::moving(bounds.expanded(body.collider.bounding_radius), displacement, 1.0);
        self.candidates.clear();
        self.candidates.extend(self.deferred_pairs.range([index, 0]..=[index, u32::MAX]).map(|pair| pair[1]));
        for tree in [&context.broad_phase.static_tree, &context.broad_phase.dynamic_tree] {
            tree.search(context.settings.simd, &sweep, !body.proxy.ignores, &mut |other| {
                self.candidates.extend(can_hit(body, &context.bodies[other as usize], context).then_some(other));
                1.0
            });
        }
        // Static bodies come first and so win ties, or a moving body could push this one through them.
        self.candidates.sort_unstable_by_key(|&other| (!context.bodies[other as usize].is_static_obstacle(), other));
        self.candidates.dedup();
    }

    /// Finds the first impact along `segment` that deflects the body `index`, and queues the lighter bodies in its path.
    fn find_next_impact(
        &mut self,
        simulation: &Simulation,
        motions: &[StepMotion],
        index: u32,
        segment: &TrajectorySegment,
    ) -> Option<Impact> {
        let body = &simulation.bodies[index as usize];
        self.find_candidates(body, segment, 1.0, simulation);
        let initial_pose = self.completed_segments.first().unwrap_or(segment).start;
        let must_yield = |other: &RigidBody| can_deflect(other) && get_sweep_order(other) > get_sweep_order(body);
        self.find_candidate_impact(simulation, motions, MovingBody { body, segment, initial_pose }, 1.0, must_yield)
    }

    /// Finds the first impact of `moving` with one of `candidates` before `end_time`. Those in its path for which
    /// `must_yield` is true are queued instead.
    pub(super) fn find_candidate_impact(
        &mut self,
        simulation: &Simulation,
        motions: &[StepMotion],
        moving: MovingBody,
        mut end_time: f32,
        must_yield: impl Fn(&RigidBody) -> bool,
    ) -> Option<Impact> {
        let Simulation { bodies, settings, .. } = simulation;
        let (index, segment, mut first) = (moving.body.id.index, moving.segment, None);
        for other in self.candidates.iter().map(|&other| &bodies[other as usize]) {
            let order = get_sweep_order(other);
            let is_deferred = must_yield(other);
            if is_deferred && self.queue.contains(&order) {
                self.deferred_pairs.insert([other.id.index, index]);
                continue;
            }
            let Range { start, end } = self.records[other.id.index as usize].segments;
            let trajectory = match start == end {
                true => &[self.get_initial_segment(other, motions)],
                false => &self.segments[start as usize..end as usize],
            };
            for (position, other_segment) in trajectory.iter().enumerate() {
                let times = (
                    segment.start_time.max(other_segment.start_time),
                    trajectory.get(position + 1).map_or(end_time, |next| next.start_time.min(end_time)),
                );
                let target = MovingBody { body: other, segment: other_segment, initial_pose: trajectory[0].start };
                if times.0 < times.1
                    && let Some(impact) = find_first_impact([moving, target], times, settings.simd)
                {
                    if is_deferred {
                        self.queue.insert(order);
                        self.deferred_pairs.insert([other.id.index, index]);
                    } else {
                        (end_time, first) = (impact.time, Some(Impact::new(&impact, target, &mut self.clipper)));
                    }
                    break;
                }
            }
        }
        first
    }

    /// Moves the dynamic bodies of `impact` to their poses at its time, and applies the collision impulse. Returns the
    /// approach speed, and the changes of linear and angular velocity of the body `index`.
    fn exchange_momentum(
        &mut self,
        simulation: &mut Simulation,
        motions: &mut Vec<StepMotion>,
        index: u32,
        segment: &TrajectorySegment,
        impact: &Impact,
    ) -> (f32, (Vec3, Vec3)) {
        let other = &simulation.bodies[impact.other as usize];
        if self.records[impact.other as usize].segments.is_empty() && other.is_dynamic() {
            let first = self.segments.len() as u32;
            self.segments.push(self.get_initial_segment(other, motions));
            self.records[impact.other as usize].segments = first..first + 1;
        }
        let sides = [(index, segment), (impact.other, &impact.other_segment)].map(|(index, segment)| {
            let is_dynamic = simulation.bodies[index as usize].is_dynamic();
            let motion_index = is_dynamic.then(|| self.get_or_add_motion(simulation, motions, index));
            let (body, arm) = (&mut simulation.bodies[index as usize], impact.point - segment.start.position);
            let velocity = match motion_index.map(|index| &mut motions[index]) {
                Some(motion) => {
                    move_to_segment_start(body, motion, segment);
                    motion.velocity_before_end(body, 1.0 - segment.start_time) + motion.angular_velocity.cross(arm)
                }
                None => segment.velocity_at(impact.point) / simulation.settings.dt,
            };
            (motion_index, ImpulseResponse::new(body, arm), velocity)
        });
        let [a, b] = [index, impact.other].map(|index| &simulation.bodies[index as usize]);
        let [(_, response_a, velocity_a), (_, response_b, velocity_b)] = sides;
        let impulse = compute_collision_impulse(
            impact.normal,
            velocity_a - velocity_b,
            a.restitution.max(b.restitution),
            (a.friction * b.friction).sqrt(),
            |impulse| response_a.point_velocity_change(impulse) + response_b.point_velocity_change(impulse),
        );
        let changes = [response_a.velocity_changes(-impulse), response_b.velocity_changes(impulse)];
        for ((motion_index, ..), (linear_change, angular_change)) in sides.into_iter().zip(changes) {
            if let Some(motion) = motion_index.map(|index| &mut motions[index]) {
                motion.velocity += linear_change;
                motion.angular_velocity += angular_change;
            }
        }
        ((velocity_a - velocity_b).dot(impact.normal).max(0.0), changes[0])
    }
}

impl Impact {
    fn new(impact: &PartImpact, other: MovingBody, clipper: &mut FaceClipper) -> Self {
        let PartImpact { time, parts: [part, other_part], gap, push_distance } = impact;
        let other_segment = other.segment.advanced_to(*time);
        let (pose, point) = (other_segment.start, clipper.compute_contact_center(part, other_part, gap));
        Self {
            other: other.body.id.index,
            other_segment,
            point: pose.position + pose.rotation * point,
            normal: pose.rotation * correct_internal_edge(part, other_part, gap).unwrap_or(*gap).normal,
            push_distance: *push_distance,
            is_touching: gap.distance <= 0.0,
        }
    }
}

/// Moves `body` to the start of `segment`, and changes `motion` so that it still ends in the same state.
fn move_to_segment_start(body: &mut RigidBody, motion: &mut StepMotion, segment: &TrajectorySegment) {
    let pose = segment.start;
    if body.has_gyroscopic_motion() {
        motion.angular_velocity = body.conserve_angular_momentum(motion.angular_velocity, pose.rotation);
    }
    motion.displacement -= pose.position - body.center;
    motion.rotation.get_or_insert_with(|| segment.pose_at(1.0).rotation.normalize());
    body.set_transform(pose.position, pose.rotation);
}

/// Pushes `segment` back from `impact`, and removes any approach that the collision impulse has left in it. If
/// `is_attached`, it takes the other body's motion instead.
fn deflect_segment(segment: &mut TrajectorySegment, body: &RigidBody, impact: &Impact, is_attached: bool) {
    let Impact { other_segment, point, normal, .. } = *impact;
    let (linear_change, angular_change) = if is_attached {
        *segment = TrajectorySegment::stationary(segment.start_time, segment.start);
        (
            other_segment.velocity_at(body.center) * body.linear_mask,
            other_segment.angular_velocity() * body.angular_mask,
        )
    } else {
        let response = ImpulseResponse::new(body, point - body.center);
        let velocity = segment.velocity_at(point) - other_segment.velocity_at(point);
        let get_velocity_change = |impulse| response.point_velocity_change(impulse);
        response.velocity_changes(-compute_collision_impulse(normal, velocity, 0.0, 0.0, get_velocity_change))
    };
    segment.add_velocities(body, linear_change, angular_change);
    segment.start.position -= normal * body.linear_mask * impact.push_distance;
}

/// Emits the events of an impact of the body `index`, unless the pair is touching or has some since `first_event`.
fn report_impact(simulation: &mut Simulation, first_event: usize, index: u32, impact: &Impact, speed: f32) {
    let [body, other] = [index, impact.other].map(|index| &simulation.bodies[index as usize]);
    let is_touching = |owner: u32, other: u32| simulation.contact_caches[owner as usize].is_touching(other);
    if is_touching(index, impact.other)
        || is_touching(impact.other, index)
        || simulation.events[first_event..].iter().any(|event| event.bodies[1] == other.id)
    {
        return;
    }
    let began = Event::new(EventKind::Began, body, other);
    simulation.events.push(Event { point: impact.point, normal: impact.normal, speed, ..began });
    if other.is_static_obstacle() {
        simulation.sweep_hits.push([index, impact.other]);
    } else {
        // Either body may own their pair, which reports any lasting contact from the next step on.
        simulation.events.push(Event::new(EventKind::Ended, body, other));
    }
}
