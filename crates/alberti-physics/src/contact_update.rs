//! Updating the contact cache in each step: regenerating manifolds, listing constraints and emitting events.

use super::ccd::{is_blocked_by_static, is_fast};
use super::impact::is_impact;
use super::manifold::Manifold;
use super::narrow_phase::{ManifoldBuilder, test_sensor_overlap};
use super::restitution::{BounceCandidate, find_next_bounce};
use super::rigid_body::State;
use super::solver::Constraint;
use super::{BodyKind, Event, EventKind, RigidBody};
use alberti_core::math::Vec3;
use alberti_core::simd::{prefetch, prefetch_slice, prefetch_value};

use super::contact_cache::{ContactCache, ContactPair};
use super::step_context::StepContext;

/// The penetration into a non-dynamic body beyond which a body is always swept, as a fraction of its inradius.
const DEEP_PENETRATION: f32 = 0.3;
/// The penetration of a body with joints beyond which its island's energy is bounded, as a fraction of its margin.
const LINK_PENETRATION: f32 = 0.1;
/// The relative motion over which manifolds are recycled, as a fraction of the speculative margin.
const RECYCLE_FRACTION: f32 = 0.5;

/// The narrow phase's results for one chunk of bodies.
#[derive(Default)]
pub struct NarrowPhaseOutput {
    /// One for each manifold that is to be solved.
    pub constraints: Vec<Constraint>,
    pub bounce_candidates: Vec<BounceCandidate>,
    /// Sleeping bodies that awake ones touch.
    pub to_wake: Vec<u32>,
    /// Sleeping bodies with no awake neighbor.
    pub idle: Vec<u32>,
    pub deeply_penetrating: Vec<u32>,
    /// Bodies with joints that penetrate another body.
    pub penetrating_links: Vec<u32>,
    /// One body of each pair of dynamic bodies that has an impact.
    pub impacted: Vec<u32>,
    pub events: Vec<Event>,
    /// How many of `constraints` have had their forces written back.
    pub read_count: usize,
    /// A bit for the substep level of each constraint, and whether any joins bodies of different levels.
    pub levels: u32,
    pub has_mixed_levels: bool,
    builder: ManifoldBuilder,
}

impl AsMut<[Constraint]> for NarrowPhaseOutput {
    fn as_mut(&mut self) -> &mut [Constraint] {
        &mut self.constraints
    }
}

impl ContactCache {
    /// Prefetches what [`Self::update`] is likely to read of the cache and of its body, `bodies[index]`.
    #[inline]
    pub fn prefetch_for_update(&self, bodies: &[RigidBody], index: usize) {
        prefetch_slice(&self.pairs);
        if self.has_read_cold_data {
            prefetch_value(&bodies[index]);
            self.manifolds.iter().for_each(prefetch_value);
        } else {
            prefetch(bodies, index);
            prefetch_slice(&self.manifolds);
        }
    }

    /// Removes the pairs whose AABBs no longer overlap, updates the others' manifolds, and lists their constraints.
    #[inline]
    pub fn update(&mut self, index: u32, context: StepContext, output: &mut NarrowPhaseOutput) {
        let Self { pairs, manifolds, has_read_cold_data, touching_bits } = self;
        let (a, mut first_manifold) = (&context.bodies[index as usize], 0);
        pairs.iter().for_each(|pair| prefetch(context.bodies, pair.other as usize));
        *has_read_cold_data = false;
        let (mut bits, mut are_bits_complete) = (0_u32, true);
        let mut is_active = a.state == State::Awake;
        pairs.retain_mut(|pair| {
            let b = &context.bodies[pair.other as usize];
            let mut request_wake = |count: u8| {
                if count > 0 && a.state != b.state {
                    let sleeper = [a, b].into_iter().find(|body| body.state == State::Asleep && body.is_dynamic());
                    output.to_wake.extend(sleeper.map(|body| body.id.index));
                }
            };
            request_wake(pair.manifold_count);
            if (a.has_moved || b.has_moved) && !a.overlaps_proxy(b) {
                output.events.extend(pair.is_touching.then(|| Event::new(EventKind::Ended, a, b)));
                manifolds.drain(first_manifold..first_manifold + usize::from(pair.manifold_count));
                return false;
            }
            if pair.relative_motion_bound(a, b) > pair.recycle_distance {
                pair.update_manifolds([a, b], (manifolds, first_manifold), context, &mut output.builder);
                request_wake(pair.manifold_count);
                let new_manifolds = &manifolds[first_manifold..][..usize::from(pair.manifold_count)];
                if !pair.is_touching
                    && a.is_dynamic()
                    && b.is_dynamic()
                    && new_manifolds.iter().any(|manifold| is_impact(manifold, a, b, context.settings.dt))
                {
                    output.impacted.push(index);
                }
                *has_read_cold_data = true;
            }
            let range = first_manifold..first_manifold + usize::from(pair.manifold_count);
            first_manifold = range.end;
            let is_awake = a.state == State::Awake || b.state == State::Awake;
            is_active |= is_awake;
            are_bits_complete &= if range.is_empty() { !(pair.is_touching | pair.is_sensor_overlap) } else { is_awake };
            if !is_awake || range.is_empty() {
                return true;
            }
            output.levels |= 1 << a.substep_level.0;
            output.has_mixed_levels |= b.is_dynamic() && a.substep_level != b.substep_level;
            for item in range {
                bits = bits << 1 | u32::from(pair.is_touching);
                let (manifold, bodies) = (&manifolds[item], [index, pair.other]);
                output.constraints.push(Constraint::new(bodies, [a, b], item as u32, manifold.point_count as u8 - 1));
                if !b.is_dynamic() && manifold.distance < -DEEP_PENETRATION * a.collider.inner_radius {
                    output.deeply_penetrating.push(index);
                }
                if manifold.distance < -LINK_PENETRATION * a.margin && a.joint_count | b.joint_count != 0 {
                    let link = [a, b].into_iter().find(|body| body.is_dynamic() && body.joint_count > 0);
                    output.penetrating_links.extend(link.map(|body| body.id.index));
                }
                if a.has_restitution || b.has_restitution {
                    let time = find_next_bounce(manifold, a, b, context.settings.dt).map(|next| next.time);
                    output.bounce_candidates.push(BounceCandidate { bodies, manifold: item as u32, time });
                    *has_read_cold_data = true;
                }
            }
            true
        });
        *touching_bits = (are_bits_complete && manifolds.len() <= u32::BITS as usize).then_some(bits);
        output.idle.extend((!is_active).then_some(index));
    }

    /// Emits events for the pairs that began or ceased to touch. The manifolds must hold the solver's results.
    #[inline]
    pub fn emit_events(&mut self, index: u32, bodies: &[RigidBody], output: &mut NarrowPhaseOutput) {
        let (a, mut first_manifold) = (&bodies[index as usize], 0);
        // Most steps have no event, and then do not read the pairs.
        let is_unchanged = |bits: u32| {
            self.manifolds.iter().rev().enumerate().all(|(bit, manifold)| {
                let was_touching = bits >> bit & 1 != 0;
                manifold.bounce_speed == 0.0 && is_touching_at(manifold.distance, was_touching, a) == was_touching
            })
        };
        if self.touching_bits.is_some_and(is_unchanged) {
            return;
        }
        for pair in
            self.pairs.iter_mut().filter(|pair| pair.manifold_count > 0 || pair.is_touching || pair.is_sensor_overlap)
        {
            let manifolds = &mut self.manifolds[first_manifold..][..usize::from(pair.manifold_count)];
            first_manifold += manifolds.len();
            let (mut nearest, mut bounce_speed) = ((f32::MAX, 0), 0.0_f32);
            for (manifold_index, manifold) in manifolds.iter_mut().enumerate() {
                bounce_speed = bounce_speed.max(manifold.bounce_speed);
                let distance = if std::mem::take(&mut manifold.bounce_speed) > 0.0 { 0.0 } else { manifold.distance };
                nearest = if distance < nearest.0 { (distance, manifold_index) } else { nearest };
            }
            let b = &bodies[pair.other as usize];
            let is_touching = pair.is_sensor_overlap || is_touching_at(nearest.0, pair.is_touching, a);
            if is_touching == std::mem::replace(&mut pair.is_touching, is_touching) {
                continue;
            }
            let mut event = Event::new(if is_touching { EventKind::Began } else { EventKind::Ended }, a, b);
            if let Some(manifold) = manifolds.get(nearest.1).filter(|_| is_touching) {
                // The point is taken on the second body, since the first may not have reached it yet.
                let point =
                    b.center + manifold.arms(a, b).map(|arms| arms[1]).sum::<Vec3>() / manifold.point_count as f32;
                let approach_speed =
                    (a.predict_velocity_at(point) - b.predict_velocity_at(point)).dot(manifold.normal).max(0.0);
                (event.point, event.normal, event.speed) =
                    (point, manifold.normal, if bounce_speed > 0.0 { bounce_speed } else { approach_speed });
            }
            output.events.push(event);
        }
    }
}

/// Whether `body` touches another at `distance`. A contact that `was_touching` ends only beyond the slop.
#[inline]
fn is_touching_at(distance: f32, was_touching: bool, body: &RigidBody) -> bool {
    distance <= 0.0 || (was_touching && distance <= body.slop())
}

impl ContactPair {
    #[inline]
    fn update_manifolds(
        &mut self,
        [a, b]: [&RigidBody; 2],
        (manifolds, first_manifold): (&mut Vec<Manifold>, usize),
        context: StepContext,
        builder: &mut ManifoldBuilder,
    ) {
        (self.offset, self.rotations) = (b.center - a.center, [a.rotation, b.rotation]);
        // Only for convex shapes is the distance found that of the whole bodies.
        let are_convex = a.collider.is_convex() && b.collider.is_convex();
        if a.is_sensor || b.is_sensor {
            let (is_sensor_overlap, distance) = test_sensor_overlap(a, b, context.settings);
            self.is_sensor_overlap = is_sensor_overlap;
            self.recycle_distance =
                if are_convex && is_sensor_overlap == (distance < 0.0) { distance.abs() } else { 0.0 };
            return;
        }
        let min_recycle_distance = RECYCLE_FRACTION * a.margin.min(b.margin);
        if context.joints.disables_collision(a, b) || (b.kind == BodyKind::Kinematic && b.ground_index == a.id.index) {
            builder.manifolds.clear();
            self.recycle_distance = f32::MAX;
        } else {
            let distance = builder.build(a, b, context.settings);
            let is_separated = builder.manifolds.is_empty();
            // A fast body must not collide with what lies behind a static body.
            if distance > a.collider.inner_radius.min(b.collider.inner_radius) && !b.is_static_obstacle() {
                builder.manifolds.retain(|manifold| {
                    let time =
                        (manifold.distance / (a.displacement - b.displacement).dot(manifold.normal).max(1e-9)).min(1.0);
                    // The predicted displacement of a thin body at rest can reach its support, but it does not move.
                    ![a, b].iter().any(|body| {
                        body.is_dynamic()
                            && is_fast(body, body.velocity * context.settings.dt)
                            && is_blocked_by_static(body, body.displacement * time, context)
                    })
                });
            }
            self.recycle_distance = if is_separated {
                (builder.distance_bound - min_recycle_distance).max(min_recycle_distance)
            } else {
                min_recycle_distance
            };
        }
        let (range, new) = (first_manifold..first_manifold + usize::from(self.manifold_count), &mut builder.manifolds);
        manifolds[range.clone()].iter().for_each(|old| old.transfer_warm_start(new));
        self.manifold_count = new.len() as u8;
        if range.len() == new.len() {
            manifolds[range].copy_from_slice(new);
        } else {
            manifolds.splice(range, new.iter().copied());
        }
    }
}
