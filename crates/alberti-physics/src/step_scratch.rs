//! The buffers that a step reuses.

use alberti_core::math::Vec3;

use super::ccd::{RotationalSweeper, SweepOutput};
use super::contact_update::NarrowPhaseOutput;
use super::energy_limit::EnergyLimiter;
use super::impact::ImpactIslands;
use super::integrate::StepMotion;
use super::island::IslandBuilder;
use super::proxy_tree::ProxyUpdate;
use super::restitution::RestitutionSolver;
use super::solver::{Constraint, Solvers};
use super::substepping::SubstepController;

/// Scratch buffers for every stage of a step. Nothing in them affects a later step's result.
#[derive(Default)]
pub struct StepScratch {
    pub new_pairs: Vec<Vec<[u32; 2]>>,
    /// One for each chunk of monitored bodies. Only the first `chunk_count` belong to this step.
    pub narrow_phase: Vec<NarrowPhaseOutput>,
    pub chunk_count: usize,
    /// The active joints as constraints, and their indices in the joint set.
    pub joint_constraints: Vec<Constraint>,
    pub joint_indices: Vec<u32>,
    /// Whether `joint_constraints` is unchanged since the last step, levels included.
    pub are_joints_cached: bool,
    pub restitution: RestitutionSolver,
    pub energy_limiter: EnergyLimiter,
    pub impact_islands: ImpactIslands,
    pub islands: IslandBuilder,
    pub solvers: Solvers,
    pub substepping: SubstepController,
    /// A bit for the substep level of each of `joint_constraints`.
    pub joint_levels: u32,
    pub step_motions: Vec<StepMotion>,
    /// For each awake body, the sum of its contact forces in newtons. Only small timesteps use it.
    pub contact_forces: Vec<Vec3>,
    pub sweep_outputs: Vec<SweepOutput>,
    pub rotational_sweeper: RotationalSweeper,
    pub refitted: Vec<Vec<ProxyUpdate>>,
}

/// Scratch buffers for applying the user's changes to the broad phase. They are empty between calls.
#[derive(Default)]
pub struct RefreshScratch {
    /// The bodies to wake.
    pub neighbors: Vec<u32>,
    pub updates: Vec<ProxyUpdate>,
}
