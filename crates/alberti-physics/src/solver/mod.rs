//! The constraint solver: sequential impulses with substeps and soft constraints, on sixteen constraints at a time.
//!
//! It follows Catto, "Soft Constraints" (GDC 2011) and "Solver2D" (2024). For a constraint `C(x) = 0` with Jacobian
//! `J`, each visit changes the accumulated impulse `λ` and the velocities `v` by
//!
//! ```text
//! Δλ = −s m (J v + β C) − (1 − s) λ        m = 1 / (J M⁻¹ Jᵀ)
//! Δv = M⁻¹ Jᵀ Δλ
//! ```
//!
//! where `M` is the mass matrix, `m` the effective mass, and the bias rate `β` and mass scale `s` come from a
//! `Softness`. Each substep solves every constraint once, integrates positions, and then relaxes: it solves again with
//! `β = 0` and `s = 1`, which removes the velocity that the bias added.
//!
//! The constraint graph is colored so that no two constraints of a color share a dynamic body. Lanes and threads can
//! then divide a color in any way and get the same bits.

mod batch;
mod body_access;
mod constraint_graph;
mod contacts;
mod jacobian;
mod joints;
mod restart;
mod softness;
mod solver_body;

use std::ops::Range;

use crate::substep_level::SubstepLevel;
pub use batch::Deformation;
pub use batch::SolverInput;
use batch::{Batch, Pass, SubstepParams};
use body_access::{BatchBodies, BodyIndices};
pub use constraint_graph::Constraint;
use constraint_graph::{BodyMap, ConstraintGraph};
use contacts::ContactBatch;
use joints::JointBatch;
pub use joints::create_joint_constraint;
use restart::ReboundLimiter;
use softness::Softness;
use solver_body::SolverBody;

use super::RigidBody;
use super::integrate::StepMotion;
use super::joint::JointState;
use super::manifold::Manifold;
use alberti_core::math::Vec3;
use alberti_core::parallel::{SpinPool, UnsafeSlice};
use alberti_core::simd::*;

/// The batches in one parallel job.
const CHUNK_LEN: usize = 4;

/// A batch, and the solver bodies that its lanes access.
#[derive(Default)]
#[repr(C)]
struct IndexedBatch<B> {
    indices: BodyIndices,
    /// The greatest peak strain of its lanes.
    peak_strain: f32,
    batch: B,
}

/// All the contact constraints, or all the joint constraints.
#[derive(Default)]
struct ConstraintSet<B> {
    graph: ConstraintGraph,
    /// Sorted by color. Any beyond the graph's length are unused, and kept for their memory.
    batches: Vec<IndexedBatch<B>>,
}

#[expect(unsafe_code, reason = "the batches of a color write their bodies concurrently")]
impl<B: Batch> ConstraintSet<B> {
    /// Returns the batch and lane of `constraint`.
    #[inline]
    fn locate(&self, constraint: &Constraint) -> (&B, usize) {
        let (batch_index, lane) = self.graph.locate(constraint);
        (&self.batches[batch_index].batch, lane)
    }

    fn max_peak_strain(&self) -> f32 {
        self.batches[..self.graph.len()].iter().fold(0.0, |max, batch| batch.peak_strain.max(max))
    }

    /// Prepares and warm starts every batch.
    fn prepare<S: Simd>(
        &mut self,
        simd: S,
        input: &SolverInput,
        bodies: &mut [SolverBody],
        params: &SubstepParams,
        pool: &mut SpinPool,
    ) {
        let (body_count, bodies) = (bodies.len(), UnsafeSlice::new(bodies));
        self.batches.resize_with(self.batches.len().max(self.graph.len()), Default::default);
        // Chunked as in `solve`, so that each batch is prepared by the thread that will solve it.
        for color in self.graph.colors() {
            pool.for_each_chunk(&mut self.batches[color.clone()], CHUNK_LEN, |first, batches| {
                for (index, IndexedBatch { indices, batch, .. }) in (color.start + first..).zip(batches) {
                    indices.assign(self.graph.plan(index), body_count);
                    // SAFETY: `assign` has checked the bounds, and only batches of this color are running.
                    let bodies = &mut unsafe { BatchBodies::new(&bodies, indices) };
                    batch.prepare(simd, self.graph.plan(index), input, bodies, params);
                    batch.solve(simd, Pass::WarmStart, bodies, params);
                }
            });
        }
    }

    /// Runs one pass over every batch.
    ///
    /// # Safety
    /// `prepare` must have been called with the same `bodies` since the graph was last built.
    unsafe fn solve<S: Simd>(
        &mut self,
        simd: S,
        (pass, is_last): (Pass, bool),
        bodies: &mut [SolverBody],
        params: &SubstepParams,
        pool: &mut SpinPool,
    ) {
        let bodies = UnsafeSlice::new(bodies);
        for Range { start, end } in self.graph.colors() {
            pool.for_each_chunk(&mut self.batches[start..end], CHUNK_LEN, |_, batches| {
                for IndexedBatch { indices, peak_strain, batch } in batches {
                    // SAFETY: `prepare` has checked the bounds, and only batches of this color are running.
                    batch.solve(simd, pass, &mut unsafe { BatchBodies::new(&bodies, indices) }, params);
                    if is_last {
                        batch.store_results(simd, params);
                        *peak_strain = batch.deformations().peak_strain.0.into_iter().fold(0.0, f32::max);
                    }
                }
            });
        }
    }
}

/// The constraint solver for the islands of one substep level.
#[derive(Default)]
struct Solver {
    body_map: BodyMap,
    /// One for each entry of `body_map`, padded to whole vectors, and then a dummy body for each batch.
    bodies: Vec<SolverBody>,
    contacts: ConstraintSet<ContactBatch>,
    joints: ConstraintSet<JointBatch>,
    /// The number of bodies with joints. They come first.
    jointed_count: usize,
    rebound_limiter: ReboundLimiter,
}

impl Solver {
    /// Colors and batches the constraints of `level`. If `joints` is `None`, the last joint batches are reused.
    pub fn build_graph<'a>(
        &mut self,
        body_count: usize,
        level: SubstepLevel,
        contacts: impl Iterator<Item = &'a mut [Constraint]>,
        joints: Option<&'a mut Vec<Constraint>>,
    ) {
        self.body_map.truncate(if joints.is_some() { 0 } else { self.jointed_count }, body_count);
        if let Some(joints) = joints {
            self.joints.graph.build_graph(std::iter::once(&mut joints[..]), level, &mut self.body_map);
            self.jointed_count = self.body_map.bodies.len();
        }
        self.contacts.graph.build_graph(contacts, level, &mut self.body_map);
        let (used_count, joint_batch_count) =
            (self.body_map.bodies.len().next_multiple_of(LANES), self.joints.graph.len());
        self.joints.graph.assign_dummy_bodies(used_count);
        self.contacts.graph.assign_dummy_bodies(used_count + joint_batch_count);
        self.bodies.resize(used_count + joint_batch_count + self.contacts.graph.len(), SolverBody::default());
        debug_assert!(self.joints.graph.is_valid_coloring() && self.contacts.graph.is_valid_coloring());
    }

    #[expect(unsafe_code, reason = "see `ConstraintSet::solve`")]
    fn run_substeps<S: Simd>(&mut self, simd: S, input: &SolverInput, level: SubstepLevel, pool: &mut SpinPool) {
        let Self { body_map, bodies, contacts, joints, jointed_count, rebound_limiter } = self;
        let dt = input.context.settings.dt;
        let substep_count = level.substep_count(dt);
        let substep = dt / substep_count as f32;
        let params = SubstepParams { substep, level, joint: Softness::for_joint(level, substep) };
        let (used_count, chunk_len) = (body_map.bodies.len().next_multiple_of(LANES), 8 * LANES);

        pool.for_each_chunk(&mut bodies[..used_count], chunk_len, |first, bodies| {
            for (index, solver_body) in (first..).zip(bodies) {
                let body =
                    |index: usize| &input.context.bodies[body_map.bodies.get(index).map_or(0, |&body| body as usize)];
                prefetch_value(body(index + 3));
                *solver_body = SolverBody::new(body(index), dt, substep_count);
            }
        });
        rebound_limiter.record_external_changes(bodies);
        joints.prepare(simd, input, bodies, &params, pool);
        contacts.prepare(simd, input, bodies, &params, pool);
        for index in 0..substep_count {
            if index > 0 {
                pool.for_each_chunk(&mut bodies[..used_count], chunk_len, |_, bodies| {
                    bodies.iter_mut().for_each(SolverBody::warm_start_substep)
                });
            }
            rebound_limiter.limit_push_speeds(&mut contacts.batches);
            rebound_limiter.limit_warm_starts(bodies, &mut contacts.batches, substep);
            // SAFETY: both sets were prepared above.
            unsafe {
                joints.solve(simd, (Pass::Solve, false), bodies, &params, pool);
                contacts.solve(simd, (Pass::Solve, false), bodies, &params, pool);
            }
            pool.for_each_chunk(&mut bodies[..used_count], chunk_len, |first, bodies| {
                solver_body::integrate_positions(simd, bodies, jointed_count.saturating_sub(first), params.substep)
            });
            // SAFETY: both sets were prepared above.
            unsafe {
                joints.solve(simd, (Pass::Relax, index + 1 == substep_count), bodies, &params, pool);
                contacts.solve(simd, (Pass::Relax, index + 1 == substep_count), bodies, &params, pool);
            }
        }
    }
}

/// One solver for each substep level.
#[derive(Default)]
pub struct Solvers {
    by_level: [Solver; SubstepLevel::COUNT],
    /// A bit for each level that has constraints in this step.
    active_levels: u32,
    /// A bit for each level whose joint batches match the current list of joints.
    cached_joint_levels: u32,
    constraint_count: usize,
}

impl Solvers {
    /// Solves one step for the constraints whose levels have a bit in `levels`, and keeps the other levels' results.
    pub fn solve(
        &mut self,
        input: &SolverInput,
        (contacts, joints): (&mut [impl AsMut<[Constraint]>], &mut Vec<Constraint>),
        (levels, are_joints_cached): (u32, bool),
        pool: &mut SpinPool,
    ) {
        self.active_levels |= levels;
        let cached_levels = if are_joints_cached { self.cached_joint_levels } else { 0 };
        self.cached_joint_levels = cached_levels | levels;
        self.constraint_count = joints.len() + contacts.iter_mut().map(|chunk| chunk.as_mut().len()).sum::<usize>();
        for level in SubstepLevel::all().filter(|level| levels >> level.0 & 1 != 0) {
            let solver = &mut self.by_level[usize::from(level.0)];
            let chunks = contacts.iter_mut().map(AsMut::as_mut);
            solver.build_graph(
                input.context.bodies.len(),
                level,
                chunks,
                (cached_levels >> level.0 & 1 == 0).then_some(joints),
            );
            let constraints = contacts.iter_mut().flat_map(|chunk| &*chunk.as_mut());
            solver.rebound_limiter.select_contacts(
                constraints.filter(|constraint| constraint.level == level),
                input,
                &solver.contacts.graph,
                &solver.body_map,
            );
            if solver.contacts.graph.len() + solver.joints.graph.len() > 0 {
                dispatch!(input.context.settings.simd, simd => solver.run_substeps(simd, input, level, pool));
            }
        }
    }

    /// Discards the last step's results.
    pub fn clear(&mut self) {
        self.active_levels = 0;
    }

    fn iter_active(&self) -> impl Iterator<Item = &Solver> {
        let mut levels = self.active_levels;
        std::iter::from_fn(move || {
            let solver = self.by_level.get(levels.trailing_zeros() as usize)?;
            levels &= levels - 1;
            Some(solver)
        })
    }

    pub fn constraint_count(&self) -> usize {
        self.constraint_count
    }

    /// The greatest [`Deformation::peak_strain`] of any constraint.
    pub fn max_peak_strain(&self) -> f32 {
        let strains =
            self.iter_active().flat_map(|solver| [solver.contacts.max_peak_strain(), solver.joints.max_peak_strain()]);
        strains.fold(0.0, f32::max)
    }

    pub fn get_deformation(&self, constraint: &Constraint) -> Deformation {
        let solver = &self.by_level[usize::from(constraint.level.0)];
        if constraint.is_joint() {
            let (batch, lane) = solver.joints.locate(constraint);
            batch.deformations().get_lane(lane)
        } else {
            let (batch, lane) = solver.contacts.locate(constraint);
            batch.deformations().get_lane(lane)
        }
    }

    /// Returns the motion of `body` over the step: the solver's, or its free flight if no constraint acted on it.
    #[inline(always)]
    pub fn get_step_motion(&self, body: &RigidBody, dt: f32) -> StepMotion {
        let solver_body =
            self.iter_active().find_map(|solver| Some(&solver.bodies[solver.body_map.solver_index_of(body.id.index)?]));
        solver_body
            .and_then(|solver_body| solver_body.get_step_motion(body, dt))
            .unwrap_or_else(|| StepMotion::from_free_flight(body, dt))
    }

    /// Moves the final linear and angular velocity of `body` toward `frame_velocity` and zero, by `fraction` of the way.
    pub fn damp_velocities(&mut self, body: &RigidBody, frame_velocity: Vec3, fraction: f32) {
        let location = (0..SubstepLevel::COUNT)
            .filter(|level| self.active_levels >> level & 1 != 0)
            .find_map(|level| Some((level, self.by_level[level].body_map.solver_index_of(body.id.index)?)));
        if let Some((level, index)) = location {
            self.by_level[level].bodies[index].damp_velocities(frame_velocity, fraction);
        }
    }

    #[inline]
    pub fn write_contact_forces(&self, constraint: &Constraint, manifold: &mut Manifold) {
        let (batch, lane) = self.by_level[usize::from(constraint.level.0)].contacts.locate(constraint);
        batch.write_back(lane, manifold);
    }

    #[inline]
    pub fn write_joint_forces(&self, constraint: &Constraint, joint_state: &mut JointState) {
        let (batch, lane) = self.by_level[usize::from(constraint.level.0)].joints.locate(constraint);
        batch.write_back(lane, joint_state);
    }
}
