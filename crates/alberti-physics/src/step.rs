//! The stages of one simulation step.

use super::ccd::{is_blocked_by_static, is_fast, needs_rotational_sweep, sweep_body};
use super::contact_cache::ContactPair;
use super::contact_update::NarrowPhaseOutput;
use super::forces::predict_motion;
use super::impact::{IMPACT_DURATION, Impact};
use super::integrate::StepMotion;
use super::proxy_tree::ProxyUpdate;
use super::rigid_body::State;
use super::solver::{Constraint, SolverInput, create_joint_constraint};
use super::step_context::StepContext;
use super::step_scratch::{RefreshScratch, StepScratch};
use super::substepping::ActiveSet;
use super::{BodyKind, Event, EventKind, RigidBody, Simulation};
use alberti_core::parallel::SpinPool;
use alberti_core::simd::{prefetch_slice, prefetch_value};

/// The bodies in one parallel job.
const CHUNK_LEN: usize = 64;
/// How many bodies ahead of its use a body is prefetched.
const PREFETCH_DISTANCE: usize = 3;
/// The bodies for each thread that is used. With fewer, synchronization costs more than the thread gains.
const BODIES_PER_THREAD: usize = 128;
/// The steps between checks for islands that can sleep.
const SLEEP_CHECK_INTERVAL: u64 = 8;
/// The most times that an island is solved again in one step, each time at a higher substep level.
const MAX_REJECTIONS: usize = 4;

impl Simulation {
    /// Advances the simulation by [`Settings::dt`](crate::Settings::dt).
    pub fn step(&mut self) {
        self.refresh();
        self.discard_stale_manifolds();
        self.events.clear();
        let reported_event_count = self.emit_reported_events();
        self.steps += 1;
        if self.monitored.is_empty() && self.broad_phase.moved.is_empty() {
            return;
        }
        let mut scratch = self.scratch.take();
        SpinPool::scope(self.monitored.len() / BODIES_PER_THREAD, |pool| {
            self.find_pairs(&mut scratch, pool);
            self.find_contacts(&mut scratch, pool);
            scratch.restitution.resolve(
                &mut self.bodies,
                &mut self.contact_caches,
                scratch.narrow_phase[..scratch.chunk_count].iter().flat_map(|output| &output.bounce_candidates),
                self.settings.dt,
            );
            self.solve(&mut scratch, pool);
            self.limit_energy(&mut scratch);
            self.write_results(&mut scratch, pool);
            self.compute_motions(&mut scratch, pool);
            self.compensate_contact_impulses(&mut scratch);
            self.integrate_bodies(&mut scratch, pool);
        });
        self.discard_duplicate_events(reported_event_count);
        // Outside the scope, so that a large tree is built in parallel.
        self.broad_phase.update(&mut self.bodies, scratch.refitted.iter_mut().flat_map(|refitted| refitted.drain(..)));
        if self.settings.sleep && self.steps.is_multiple_of(SLEEP_CHECK_INTERVAL) {
            let contacts = scratch.narrow_phase[..scratch.chunk_count].iter().flat_map(|output| &output.constraints);
            self.sleep_resting_islands(&mut scratch.islands, contacts.chain(&scratch.joint_constraints));
        }
        self.scratch.restore(scratch);
    }

    /// Inserts the bodies that were added or changed since the last step into the broad phase. Each step begins with
    /// it. Queries are correct without it, but faster after it.
    pub fn refresh(&mut self) {
        // This must run while the newly awake bodies still have the AABBs with which they slept.
        self.monitor_neighbors();
        let mut scratch = self.refresh_scratch.take();
        let RefreshScratch { neighbors, updates } = &mut *scratch;
        for index in self.dirty_bodies.drain() {
            let body = &mut self.bodies[index as usize];
            body.is_dirty = false;
            predict_motion(body, &self.settings, &self.waters);
            let old = body.proxy.bounds.swept;
            if body.update_proxy() {
                let mut update = ProxyUpdate::new(body);
                update.is_discontinuous = body.state != State::Removed && !old.overlaps(update.leaf.bounds);
                updates.push(update);
            }
            // Wake the bodies that rested on it, that it now overlaps, or that are jointed to it.
            if body.kind == BodyKind::Static || body.state == State::Removed {
                if body.joint_count > 0 {
                    neighbors.extend(self.joints.iter_attached(index).flat_map(|(_, joint_state)| joint_state.bodies));
                }
                for bounds in [old, body.proxy.bounds.swept].into_iter().filter(|bounds| !bounds.is_empty()) {
                    self.broad_phase.dynamic_tree.overlapping(
                        self.settings.simd,
                        bounds,
                        !body.proxy.ignores,
                        |other| neighbors.push(other),
                    );
                }
            }
        }
        neighbors.drain(..).for_each(|index| self.wake_island(index));
        if !updates.is_empty() {
            self.broad_phase.update(&mut self.bodies, updates.drain(..));
        }
        self.refresh_scratch.restore(scratch);
    }

    fn find_pairs(&mut self, scratch: &mut StepScratch, pool: &mut SpinPool) {
        self.update_limited_pairs(pool);
        let mut moved = std::mem::take(&mut self.broad_phase.moved);
        if !moved.is_sorted_by(|first, second| first < second) {
            moved.sort();
            moved.dedup();
        }
        let chunks = pool.map_chunks(&mut moved, CHUNK_LEN, &mut scratch.new_pairs, |_, moved, pairs| {
            for &index in &*moved {
                self.broad_phase.find_new_pairs(self.settings.simd, &self.bodies, index, |pair| pairs.push(pair));
            }
        });
        for [owner, other] in chunks.iter_mut().flat_map(|pairs| pairs.drain(..)) {
            self.contact_caches[owner as usize].pairs.push(ContactPair::new(other));
            if self.awake.len() < self.non_static_count + self.removed.len() && self.bodies[owner as usize].is_asleep()
            {
                self.monitored.push(owner);
            }
        }
        self.broad_phase.moved = moved;
        // A static body that a sweep hit either has a pair now, which takes over the contact, or has been left behind.
        for [body, static_body] in self.sweep_hits.drain(..) {
            match self.contact_caches[body as usize].pairs.iter_mut().find(|pair| pair.other == static_body) {
                Some(pair) => pair.is_touching = true,
                None => self.events.push(Event::new(
                    EventKind::Ended,
                    &self.bodies[body as usize],
                    &self.bodies[static_body as usize],
                )),
            }
        }
    }

    /// Lists the joints and manifolds to solve, and repeats for as long as that wakes more bodies.
    fn find_contacts(&mut self, scratch: &mut StepScratch, pool: &mut SpinPool) {
        if !self.removed.is_empty() {
            self.awake.retain(|&index| self.bodies[index as usize].state == State::Awake);
        }
        let mut to_wake = Vec::new();
        loop {
            self.monitor_neighbors();
            scratch.are_joints_cached &= !std::mem::take(&mut self.are_joints_dirty);
            if !scratch.are_joints_cached {
                self.list_active_joints(scratch, &mut to_wake);
            }
            let context = StepContext {
                bodies: &self.bodies,
                joints: &self.joints,
                broad_phase: &self.broad_phase,
                settings: &self.settings,
            };
            let narrow_phase = pool.for_each_selected(
                (&mut self.contact_caches, &self.monitored),
                (CHUNK_LEN, &mut scratch.narrow_phase),
                |position, cache| cache.prefetch_for_update(&self.bodies, self.monitored[position] as usize),
                |position, cache, output| {
                    if position % CHUNK_LEN == 0 {
                        output.constraints.clear();
                        output.bounce_candidates.clear();
                        output.penetrating_links.clear();
                        output.idle.clear();
                        (output.read_count, output.levels, output.has_mixed_levels) = (0, 0, false);
                    }
                    cache.update(self.monitored[position], context, output);
                },
            );
            scratch.chunk_count = narrow_phase.len();
            for output in narrow_phase {
                self.events.append(&mut output.events);
                self.impacts.extend(output.impacted.drain(..).map(|body| Impact { body, step: self.steps }));
                to_wake.append(&mut output.to_wake);
            }
            if to_wake.is_empty() {
                break;
            }
            to_wake.drain(..).for_each(|index| self.wake_island(index));
        }
        // In parallel, so that each body stays in the cache of the thread that steps it.
        pool.for_each_selected(
            (&mut self.bodies, &self.broad_phase.moved),
            (4 * CHUNK_LEN, &mut Vec::new()),
            |_, _| {},
            |_, body, ()| body.has_moved = false,
        );
        self.broad_phase.moved.clear();
        self.recycle_removed_indices();
    }

    fn list_active_joints(&self, scratch: &mut StepScratch, to_wake: &mut Vec<u32>) {
        scratch.joint_constraints.clear();
        scratch.joint_indices.clear();
        if self.joints.attachments.is_empty() {
            return;
        }
        for &index in self.awake.iter().filter(|&&index| self.bodies[index as usize].joint_count > 0) {
            scratch.joint_indices.extend(self.joints.iter_attached(index).map(|(joint_index, _)| joint_index));
        }
        scratch.joint_indices.sort_unstable();
        scratch.joint_indices.dedup();
        for &index in &scratch.joint_indices {
            let joint_state = self.joints.get_attached(index);
            let bodies = joint_state.bodies.map(|index| &self.bodies[index as usize]);
            to_wake
                .extend(bodies.iter().filter(|body| body.is_asleep() && body.is_dynamic()).map(|body| body.id.index));
            scratch.joint_constraints.push(create_joint_constraint(joint_state, bodies, index));
        }
    }

    /// Solves every island at its substep level, and again at a higher one if it deforms too much.
    fn solve(&mut self, scratch: &mut StepScratch, pool: &mut SpinPool) {
        let StepScratch {
            narrow_phase,
            joint_constraints,
            are_joints_cached,
            joint_levels,
            solvers,
            substepping,
            impact_islands,
            ..
        } = scratch;
        let contacts = &mut narrow_phase[..scratch.chunk_count];
        // Joints that were just listed may connect bodies of different levels.
        let has_mixed_levels = !*are_joints_cached || contacts.iter().any(|output| output.has_mixed_levels);
        substepping.begin_step(self.get_active_set(contacts, joint_constraints), has_mixed_levels);
        let mut levels = contacts.iter().fold(*joint_levels, |levels, output| levels | output.levels);
        if has_mixed_levels {
            let (contact_levels, _) =
                copy_levels(&self.bodies, contacts.iter_mut().flat_map(|output| &mut output.constraints));
            let changed_levels;
            (*joint_levels, changed_levels) = copy_levels(&self.bodies, joint_constraints.iter_mut());
            *are_joints_cached &= changed_levels == 0;
            levels = contact_levels | *joint_levels;
        }
        let has_new_islands = std::mem::take(&mut self.has_new_islands);
        self.impacts.retain(|impact| {
            let age = (self.steps - impact.step) as f32 * self.settings.dt;
            age < IMPACT_DURATION && self.bodies[impact.body as usize].state == State::Awake
        });
        let impact_island_count = impact_islands.assign_numbers(
            (self.bodies.len(), &self.awake),
            &mut self.impacts,
            contacts,
            joint_constraints,
        );
        solvers.clear();
        for rejection_count in 0..=MAX_REJECTIONS {
            let context = StepContext {
                bodies: &self.bodies,
                joints: &self.joints,
                broad_phase: &self.broad_phase,
                settings: &self.settings,
            };
            let input = SolverInput { context, contact_caches: &self.contact_caches, impact_island_count };
            solvers.solve(&input, (contacts, joint_constraints), (levels, *are_joints_cached), pool);
            *are_joints_cached = true;
            let time = (self.steps, self.settings.dt);
            if !substepping.select_islands(
                self.get_active_set(contacts, joint_constraints),
                solvers,
                time,
                has_new_islands,
            ) {
                return;
            }
            let (settings, decay_step) = (self.settings, (rejection_count == 0).then_some(self.steps));
            let set = self.get_active_set(contacts, joint_constraints);
            let result = substepping.review(set, solvers, &settings, decay_step);
            *are_joints_cached = !result.has_changed_joints;
            if !result.is_rejected || rejection_count == MAX_REJECTIONS {
                return;
            }
            let (_, changed_contacts) =
                copy_levels(&self.bodies, contacts.iter_mut().flat_map(|output| &mut output.constraints));
            let changed_joints;
            (*joint_levels, changed_joints) = copy_levels(&self.bodies, joint_constraints.iter_mut());
            levels = changed_contacts | changed_joints;
        }
    }

    /// Removes the energy that bounces and penetration have added to the solver's results.
    fn limit_energy(&mut self, scratch: &mut StepScratch) {
        let StepScratch { narrow_phase, joint_constraints, restitution, energy_limiter, solvers, .. } = scratch;
        let (contacts, dt) = (&narrow_phase[..scratch.chunk_count], self.settings.dt);
        let set = self.get_active_set(contacts, joint_constraints);
        energy_limiter.limit_bounces(set, &restitution.bounced_bodies, solvers, dt);
        let penetrating_links = contacts.iter().flat_map(|output| &output.penetrating_links).copied();
        let set = self.get_active_set(contacts, joint_constraints);
        energy_limiter.limit_depenetration(set, penetrating_links, solvers, dt);
    }

    fn get_active_set<'a>(
        &'a mut self,
        contacts: &'a [NarrowPhaseOutput],
        joints: &'a [Constraint],
    ) -> ActiveSet<'a, impl Iterator<Item = &'a Constraint> + Clone> {
        let constraints = contacts.iter().flat_map(|output| &output.constraints).chain(joints);
        ActiveSet { bodies: &mut self.bodies, awake: &self.awake, constraints }
    }

    /// Writes the solver's forces back for warm starting, and emits contact events.
    fn write_results(&mut self, scratch: &mut StepScratch, pool: &mut SpinPool) {
        pool.for_each_selected(
            (&mut self.joints.joint_states, &scratch.joint_indices),
            (4 * CHUNK_LEN, &mut Vec::new()),
            |_, joint_state| prefetch_value(joint_state),
            |position, joint_state, ()| {
                joint_state.iter_mut().for_each(|joint_state| {
                    scratch.solvers.write_joint_forces(&scratch.joint_constraints[position], joint_state)
                });
            },
        );
        let narrow_phase = pool.for_each_selected(
            (&mut self.contact_caches, &self.monitored),
            (CHUNK_LEN, &mut scratch.narrow_phase),
            |_, cache| prefetch_slice(&cache.manifolds),
            |position, cache, output| {
                let index = self.monitored[position];
                while let Some(constraint) =
                    output.constraints.get(output.read_count).filter(|constraint| constraint.bodies[0] == index)
                {
                    scratch.solvers.write_contact_forces(constraint, &mut cache.manifolds[constraint.item as usize]);
                    output.read_count += 1;
                }
                cache.emit_events(index, &self.bodies, output);
            },
        );
        for output in &mut *narrow_phase {
            self.events.append(&mut output.events);
            output
                .deeply_penetrating
                .drain(..)
                .for_each(|index| self.bodies[index as usize].is_deeply_penetrating = true);
        }
        let mut idle = narrow_phase.iter().flat_map(|output| &output.idle).peekable();
        if idle.peek().is_some() {
            self.monitored.retain(|index| idle.next_if_eq(&index).is_none());
        }
    }

    fn compute_motions(&mut self, scratch: &mut StepScratch, pool: &mut SpinPool) {
        let context = StepContext {
            bodies: &self.bodies,
            joints: &self.joints,
            broad_phase: &self.broad_phase,
            settings: &self.settings,
        };
        scratch.step_motions.resize(self.awake.len(), StepMotion::default());
        let sweep_outputs = pool.map_chunks(
            &mut scratch.step_motions,
            CHUNK_LEN,
            &mut scratch.sweep_outputs,
            |first, step_motions, sweep_outputs| {
                for (position, (step_motion, &index)) in
                    (first..).zip(step_motions.iter_mut().zip(&self.awake[first..]))
                {
                    if let Some(&ahead) = self.awake.get(position + PREFETCH_DISTANCE) {
                        prefetch_value(&self.bodies[ahead as usize]);
                    }
                    let body = &self.bodies[index as usize];
                    *step_motion = scratch.solvers.get_step_motion(body, self.settings.dt);
                    if self.settings.sleep {
                        step_motion.apply_rolling_resistance(body);
                    }
                    if needs_rotational_sweep(body, step_motion) {
                        sweep_outputs.deferred_bodies.push(index);
                    } else if body.is_dynamic()
                        && !body.is_sensor
                        && (body.is_deeply_penetrating || is_fast(body, step_motion.displacement))
                    {
                        // Deflecting one body would pull its joints apart, so its whole mechanism is swept.
                        if body.joint_count > 0 && is_fast(body, step_motion.displacement) {
                            let is_blocked = is_blocked_by_static(body, step_motion.displacement, context);
                            sweep_outputs.deferred_bodies.extend(is_blocked.then_some(index));
                            continue;
                        }
                        sweep_body(
                            body,
                            step_motion,
                            (context, &scratch.solvers),
                            &self.contact_caches[index as usize],
                            sweep_outputs,
                        );
                    }
                }
            },
        );
        for event in sweep_outputs.iter_mut().flat_map(|sweep_outputs| sweep_outputs.events.drain(..)) {
            self.sweep_hits.push(event.bodies.map(|body| body.index));
            self.events.push(event);
        }
        let deferred_bodies = sweep_outputs.iter_mut().flat_map(|output| output.deferred_bodies.drain(..));
        scratch.rotational_sweeper.sweep_bodies(self, &mut scratch.step_motions, deferred_bodies);
    }

    /// Moves the bodies, and predicts their next step.
    fn integrate_bodies(&mut self, scratch: &mut StepScratch, pool: &mut SpinPool) {
        pool.for_each_selected(
            (&mut self.bodies, &self.awake),
            (CHUNK_LEN, &mut scratch.refitted),
            |_, body| prefetch_value(body),
            |position, body, refitted| {
                scratch.step_motions[position].apply(body, self.settings.dt);
                predict_motion(body, &self.settings, &self.waters);
                refitted.extend(body.update_proxy().then(|| ProxyUpdate::new(body)));
            },
        );
    }
}

/// Gives each constraint the level of its bodies. Returns a bit for each level in use, and a bit for each level that
/// gained or lost a constraint.
fn copy_levels<'a>(bodies: &[RigidBody], constraints: impl Iterator<Item = &'a mut Constraint>) -> (u32, u32) {
    constraints.fold((0, 0), |(used, changed), constraint| {
        let level = bodies[constraint.dynamic_body() as usize].substep_level;
        let previous = std::mem::replace(&mut constraint.level, level);
        (used | 1 << level.0, if previous == level { changed } else { changed | 1 << level.0 | 1 << previous.0 })
    })
}
