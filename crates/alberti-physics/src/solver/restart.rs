//! Adaptive restart of the warm start, after O'Donoghue and Candès, "Adaptive Restart for Accelerated Gradient Schemes"
//! (2015).
//!
//! One iteration cannot stop a body that lands on a lighter one, so the impulses `λ` accumulate over several substeps,
//! and peak when it stops. Warm starting with them would then launch it, as a compressed spring does. Rigid contacts do
//! no positive work, so an island in an impact scales its warm start by `1 − r`, for the least `r` in [0, 1] with
//!
//! ```text
//! λ · (J v + b) − r λ · J Δv ≤ 0
//! ```
//!
//! over its normal rows. `v` is the velocities after the warm start, `Δv` the change that it made, and `b` each row's
//! bias. One `r` for the whole island keeps the impulses on a light body in balance, and friction within its limits.
//!
//! Nor can one relaxation remove the speed that the bias gives to the heavy body. That speed is therefore limited to one
//! that gravity cancels before the body leaves the surface.

use alberti_core::math::Vec3;

use super::constraint_graph::{BodyMap, Constraint, ConstraintGraph};
use super::contacts::ContactBatch;
use super::solver_body::SolverBody;
use super::{IndexedBatch, SolverInput};

/// The fraction of gravity that must suffice to cancel a contact's push speed within its penetration. The speeds of
/// contacts in series add up, so this allows for four.
const PUSH_GRAVITY_FRACTION: f32 = 0.25;
/// The least gravity that is assumed for that, in m/s², so that penetration is resolved without gravity too.
const MIN_GRAVITY: f32 = 1.0;

/// The linear and angular parts of a velocity or an impulse. The angular part is scaled as in [`SolverBody`].
pub type ScaledTwist = [Vec3; 2];

struct RestartContact {
    island: usize,
    batch: usize,
    lane: usize,
    solver_indices: [usize; 2],
    /// The bias rate that the batch was prepared with, per second.
    max_bias_rate: Option<f32>,
}

#[derive(Clone, Copy, Default)]
struct IslandWork {
    /// `λ · (J v + b)` and `λ · J Δv`, in joules.
    excess: f32,
    slope: f32,
}

impl IslandWork {
    /// Returns `r`.
    fn compute_removed_fraction(self) -> f32 {
        if self.excess > 0.0 && self.slope > 0.0 { (self.excess / self.slope).min(1.0) } else { 0.0 }
    }
}

/// The contacts and bodies of one solver's islands that have an impact.
#[derive(Default)]
pub struct ReboundLimiter {
    contacts: Vec<RestartContact>,
    /// The solver index and the island of each dynamic body.
    bodies: Vec<[usize; 2]>,
    /// For each solver body in `bodies`, the velocity change that external forces cause in a substep.
    external_changes: Vec<ScaledTwist>,
    works: Vec<IslandWork>,
    /// The deceleration that must cancel a push speed within its penetration, in m/s².
    push_deceleration: f32,
}

impl ReboundLimiter {
    /// Selects those of `constraints` that have an [impact island](Constraint::impact_island). They must be in `graph`.
    pub fn select_contacts<'a>(
        &mut self,
        constraints: impl Iterator<Item = &'a Constraint>,
        input: &SolverInput,
        graph: &ConstraintGraph,
        body_map: &BodyMap,
    ) {
        self.contacts.clear();
        self.bodies.clear();
        self.works.resize(input.impact_island_count, IslandWork::default());
        if self.works.is_empty() {
            return;
        }
        self.push_deceleration = input.context.settings.gravity.length().max(MIN_GRAVITY) * PUSH_GRAVITY_FRACTION;
        for constraint in constraints {
            let Some(number) = constraint.impact_island else { continue };
            let (island, (batch, lane)) = (usize::from(number.get() - 1), graph.locate(constraint));
            // The other bodies are at rest, like the fixed world.
            let solver_indices = [0, 1].map(|side| {
                body_map.solver_index_of(constraint.bodies[side]).filter(|_| constraint.is_dynamic[side]).unwrap_or(0)
            });
            self.contacts.push(RestartContact { island, batch, lane, solver_indices, max_bias_rate: None });
            self.bodies.extend(solver_indices.into_iter().filter(|&index| index != 0).map(|index| [index, island]));
        }
        self.bodies.sort_unstable();
        self.bodies.dedup();
    }

    /// Records the external forces. `bodies` must not have been warm started yet.
    pub fn record_external_changes(&mut self, bodies: &[SolverBody]) {
        if let Some(&[max_index, _]) = self.bodies.last() {
            self.external_changes.resize(max_index + 1, ScaledTwist::default());
        }
        for &[index, _] in &self.bodies {
            self.external_changes[index] = bodies[index].get_substep_change();
        }
    }

    /// Limits the speed at which the contacts resolve penetration, so that gravity stops a body at the surface.
    pub fn limit_push_speeds(&mut self, batches: &mut [IndexedBatch<ContactBatch>]) {
        for contact in &mut self.contacts {
            let batch = &mut batches[contact.batch].batch;
            let max_rate = *contact.max_bias_rate.get_or_insert_with(|| batch.get_bias_rate(contact.lane));
            batch.limit_push_speed(contact.lane, max_rate, self.push_deceleration);
        }
    }

    /// Scales down the warm start that was just applied to `bodies`, in each island where it does positive work.
    pub fn limit_warm_starts(
        &mut self,
        bodies: &mut [SolverBody],
        batches: &mut [IndexedBatch<ContactBatch>],
        substep: f32,
    ) {
        if self.contacts.is_empty() {
            return;
        }
        let get_warm_start_change = |body: &SolverBody, index: usize| {
            let ([linear, angular], external) = (body.get_substep_change(), self.external_changes[index]);
            [linear - external[0], angular - external[1]]
        };
        self.works.fill(IslandWork::default());
        for contact in &self.contacts {
            let (impulses, bias_work) = batches[contact.batch].batch.sum_normal_impulses(contact.lane, substep);
            let work = &mut self.works[contact.island];
            work.excess += bias_work;
            for (index, impulse) in contact.solver_indices.into_iter().zip(impulses).filter(|&(index, _)| index != 0) {
                let compute_work = |[linear, angular]: ScaledTwist| impulse[0].dot(linear) + impulse[1].dot(angular);
                work.excess += compute_work(bodies[index].get_velocities());
                work.slope += compute_work(get_warm_start_change(&bodies[index], index));
            }
        }
        for &[index, island] in &self.bodies {
            let fraction = self.works[island].compute_removed_fraction();
            if fraction > 0.0 {
                let changes = get_warm_start_change(&bodies[index], index).map(|change| change * -fraction);
                bodies[index].add_velocities(changes);
            }
        }
        for contact in &self.contacts {
            let fraction = self.works[contact.island].compute_removed_fraction();
            if fraction > 0.0 {
                batches[contact.batch].batch.scale_impulses(contact.lane, 1.0 - fraction);
            }
        }
    }
}
