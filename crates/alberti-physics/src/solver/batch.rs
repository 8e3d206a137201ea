//! The interface between the solver's loop and each kind of constraint.

use alberti_core::simd::*;

use super::body_access::BatchBodies;
use super::constraint_graph::BatchPlan;
use super::softness::Softness;
use crate::contact_cache::ContactCache;
use crate::step_context::StepContext;
use crate::substep_level::SubstepLevel;

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Applies the last step's impulses.
    WarmStart,
    /// Solves with the soft position bias.
    Solve,
    /// Solves rigidly, with no position bias.
    Relax,
}

/// The parameters that are common to all batches.
#[derive(Clone, Copy)]
pub struct SubstepParams {
    /// The substep duration, in seconds.
    pub substep: f32,
    pub joint: Softness,
    pub level: SubstepLevel,
}

/// How far the load deformed a constraint in a step. `T` is `f32`, or one value for each lane.
#[derive(Clone, Copy, Default)]
pub struct Deformation<T = f32> {
    /// The penetration of a contact, or the separation of a joint's anchors, at the end of the step, as a fraction of
    /// `length_scale`. It counts only what the force accounts for, and not an overlap that is being resolved.
    pub strain: T,
    /// The greatest `strain` during the step.
    pub peak_strain: T,
    /// The thickness of a contact's thinner body, or the length of a joint's links, in meters.
    pub length_scale: T,
    /// The angular error of a joint, in radians.
    pub angle: T,
    /// The magnitude of the force, in newtons.
    pub force: T,
}

impl Deformation<SimdArray<f32>> {
    pub fn get_lane(&self, lane: usize) -> Deformation {
        let [strain, peak_strain, length_scale, angle, force] =
            [&self.strain, &self.peak_strain, &self.length_scale, &self.angle, &self.force]
                .map(|values| values.0[lane]);
        Deformation { strain, peak_strain, length_scale, angle, force }
    }
}

/// Sixteen constraints of one class and color.
pub trait Batch: Default + Send {
    /// Computes the Jacobians and effective masses, and loads the last step's impulses.
    fn prepare<S: Simd>(
        &mut self,
        simd: S,
        plan: &BatchPlan,
        input: &SolverInput,
        bodies: &BatchBodies,
        params: &SubstepParams,
    );
    fn solve<S: Simd>(&mut self, simd: S, pass: Pass, bodies: &mut BatchBodies, params: &SubstepParams);
    /// Measures the deformations, and transposes the forces so that each lane's can be written back.
    fn store_results<S: Simd>(&mut self, simd: S, params: &SubstepParams);
    fn deformations(&self) -> &Deformation<SimdArray<f32>>;
}

/// What batches are prepared from.
pub struct SolverInput<'a> {
    pub context: StepContext<'a>,
    pub contact_caches: &'a [ContactCache],
    /// The highest `impact_island` of any constraint.
    pub impact_island_count: usize,
}

/// Converts between an effective mass and its inverse. Zero, for a row along which neither body can move, stays zero.
#[inline(always)]
pub fn invert_or_zero<S: Simd>(value: Floats<S>) -> Floats<S> {
    value.simd_gt(1e-30).select(splat_f32(value.simd, 1.0) / value, splat_f32(value.simd, 0.0))
}
