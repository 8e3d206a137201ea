//! Adaptive substepping: choosing each island's substep level from the deformation of its constraints.
//!
//! It works like the error control of an ODE solver. Every solve measures how far the load deforms each constraint.
//! Deformation falls with the square of the substep frequency `f`, so an island whose deformation is `r` times
//! its tolerance needs the frequency `f √r`. If that is far above the frequency used, the result is rejected and
//! the island is solved again. Levels fall gradually, once the load has gone.
//!
//! There are two sets of tolerances. The *required* ones hold for every island. The *precise* ones keep slender stacks
//! from buckling and jointed structures from sagging, and hold up to a budget of work for each island.

use alberti_core::math::{Aabb, Vec3};

use super::island::IslandBuilder;
use super::solver::{Constraint, Deformation, Solvers};
use super::substep_level::SubstepLevel;
use super::{RigidBody, Settings};

/// The tolerance for the penetration of a contact at the end of a step, as a fraction of the thinner body. It is
/// required of an island at rest, and is a precise tolerance for one that is driven.
const MAX_CONTACT_STRAIN: f32 = 0.016;
/// The required tolerance for the deformation of any constraint at any time, as a fraction of its length scale.
const MAX_PEAK_STRAIN: f32 = 0.3;
/// If one body has more than this fraction of its island's mass, the precise tolerances apply to impacts too. A deep
/// impact would otherwise tilt it as it rebounds from the light bodies under it.
const DOMINANT_MASS_FRACTION: f32 = 0.9;
/// The precise tolerance for the separation of a joint's anchors, as a fraction of its length scale.
const MAX_JOINT_STRAIN: f32 = 0.001;
/// The precise tolerance for the angular error of a joint, in radians, divided by the links across its island. The
/// errors of a cantilever add up to a sag of about half of this, as a fraction of its length.
const MAX_JOINT_ANGLE: f32 = 0.004;
/// The precise tolerance for `δ H² / (w² t)`, for penetration `δ` under a body of width `w` and thickness `t`, in an
/// island of height `H`. A column buckles under its own weight at about 0.5 (Greenhill, 1881).
const MAX_BUCKLING_LOAD: f32 = 0.1;
/// An island is at rest if the variance of its velocities is at most this fraction of `g H`, for its height `H`.
const MAX_RESTING_ENERGY: f32 = 0.002;
/// The work that the precise tolerances may ask of one island, in constraints times substeps per second: a few
/// milliseconds for each step of 1/60 s.
const WORK_BUDGET: f32 = 1.8e6;
/// A constraint counts as carrying at most this many times the force that would stop its whole island within a step.
/// Any excess is internal stress, from bodies that are jammed, and a higher stiffness would only raise it.
const MAX_LOAD_FACTOR: f32 = 4.0;
/// The constraints per step that the regular reviews of one island, or of all free bodies, may visit on average.
const REVIEW_BUDGET: usize = 512;
/// The seconds between opportunities for a level to fall, and the most between reviews.
const DECAY_INTERVAL: f32 = 0.25;
/// How many times longer that interval is for a moving mechanism. Stiffening a loaded joint adds elastic energy, so a
/// level that followed a periodic load would drive the motion.
const MECHANISM_DECAY_FACTOR: f32 = 16.0;
/// A level falls only to one whose frequency is this many times what is needed, so that it does not oscillate.
const DECAY_MARGIN: f32 = 1.2;
/// A solve is rejected if its island needs this many times the frequency that it had.
const REJECTION_RATIO: f32 = 1.3;

/// What the review gathers about one island.
#[derive(Clone, Copy)]
struct IslandLoad {
    level: SubstepLevel,
    constraint_count: u32,
    bounds: Aabb,
    /// The sum of the external forces, and of the forces that would stop each body within a step.
    total_force: f32,
    /// The sums over its bodies of `m`, `m v` and `m v²`.
    mass: f32,
    momentum: Vec3,
    twice_energy: f32,
    /// Whether its bodies barely move relative to each other.
    is_resting: bool,
    has_joints: bool,
    /// Whether a motor, a spring or a kinematic body can load it with a force of any size.
    is_driven: bool,
    max_mass: f32,
    /// The greatest ratio of a deformation to its required tolerance, and to its precise tolerance.
    required_ratio: f32,
    precise_ratio: f32,
}

/// Scratch buffers for assigning levels. The levels themselves persist in the bodies.
#[derive(Default)]
pub struct SubstepController {
    islands: IslandBuilder,
    /// Whether `islands` is that of this step.
    has_islands: bool,
    /// Indexed by each island's root body.
    loads: Vec<IslandLoad>,
    /// How many constraints of each island are [couplings](Constraint::is_coupling), indexed by its root body.
    coupling_counts: Vec<u32>,
    /// The bodies of the islands to review, which are marked in `islands`.
    selected: Vec<u32>,
    /// The first step at which one of the islands of the last selection needs another review.
    next_due_step: u64,
}

#[derive(Default)]
pub struct ReviewResult {
    /// Whether an island must be solved again.
    pub is_rejected: bool,
    /// Whether the level of an island with joints changed.
    pub has_changed_joints: bool,
}

/// The bodies and constraints of a step.
pub struct ActiveSet<'a, I> {
    pub bodies: &'a mut [RigidBody],
    pub awake: &'a [u32],
    pub constraints: I,
}

impl SubstepController {
    /// Starts a step. If `has_mixed_levels`, some constraint joins bodies of different levels, and each island is raised
    /// to the highest level of its bodies.
    pub fn begin_step<'a>(&mut self, set: ActiveSet<impl Iterator<Item = &'a Constraint>>, has_mixed_levels: bool) {
        self.has_islands = has_mixed_levels;
        if has_mixed_levels {
            self.islands.build(set.bodies.len(), set.awake, set.constraints);
            for &index in set.awake {
                let (root, level) = (self.islands.find_root(index), set.bodies[index as usize].substep_level);
                set.bodies[root].substep_level = level.max(set.bodies[root].substep_level);
            }
            for &index in set.awake {
                set.bodies[index as usize].substep_level = set.bodies[self.islands.find_root(index)].substep_level;
            }
        }
    }

    /// Selects the islands whose levels need a review after a solve in step number `step`. Returns whether there are any.
    ///
    /// The interval between an island's reviews grows with its own size, so that other islands do not affect its
    /// accuracy. Free bodies, which have no structure to lose, share one interval.
    pub fn select_islands<'a>(
        &mut self,
        set: ActiveSet<impl Iterator<Item = &'a Constraint> + Clone>,
        solvers: &Solvers,
        (step, dt): (u64, f32),
        has_new_islands: bool,
    ) -> bool {
        let ActiveSet { bodies, awake, constraints } = set;
        let selects_all = has_new_islands
            || is_interval_step(step, DECAY_INTERVAL, dt)
            || solvers.max_peak_strain() > MAX_PEAK_STRAIN * REJECTION_RATIO * REJECTION_RATIO;
        let find_due_step = |size: usize, min_step: u64| {
            let interval = (size / REVIEW_BUDGET) as u64 + 1;
            if interval as f32 * dt < 0.5 * DECAY_INTERVAL { min_step.next_multiple_of(interval) } else { u64::MAX }
        };
        let is_due = |size: usize| selects_all || find_due_step(size, step) == step;
        let selects_free_bodies = is_due(solvers.constraint_count().max(awake.len()));
        if !selects_free_bodies && step < self.next_due_step {
            return false;
        }
        let couplings = constraints.clone().filter(|constraint| constraint.is_coupling());
        if !std::mem::replace(&mut self.has_islands, true) {
            self.islands.build(bodies.len(), awake, constraints);
        }
        self.coupling_counts.resize(bodies.len(), 0);
        awake.iter().for_each(|&index| self.coupling_counts[index as usize] = 0);
        couplings.for_each(|constraint| self.coupling_counts[self.islands.find_root(constraint.dynamic_body())] += 1);
        self.selected.clear();
        self.next_due_step = u64::MAX;
        for &index in awake {
            if self.islands.is_root(index) {
                let count = self.coupling_counts[index as usize] as usize;
                if count > 0 {
                    self.next_due_step = self.next_due_step.min(find_due_step(count, step + 1));
                }
                if (count == 0 && selects_free_bodies) || (count > 0 && is_due(count)) {
                    self.islands.mark(index);
                }
            }
            if self.islands.is_marked(index) {
                self.selected.push(index);
            }
        }
        !self.selected.is_empty()
    }

    /// Updates the selected islands' levels from the results in `solvers`.
    /// `decay_step` is the step number, or `None` if no level may fall.
    pub fn review<'a>(
        &mut self,
        set: ActiveSet<impl Iterator<Item = &'a Constraint> + Clone>,
        solvers: &Solvers,
        settings: &Settings,
        decay_step: Option<u64>,
    ) -> ReviewResult {
        let ActiveSet { bodies, constraints, .. } = set;
        self.measure_islands(bodies, constraints.clone(), settings);
        for constraint in constraints {
            if !self.islands.is_marked(constraint.dynamic_body()) {
                continue;
            }
            let load = &mut self.loads[self.islands.find_root(constraint.dynamic_body())];
            load.add_deformation(constraint, solvers.get_deformation(constraint), bodies, settings);
        }
        let mut result = ReviewResult::default();
        // A root has the lowest index of its island, so it comes first.
        for &index in &self.selected {
            let root = self.islands.find_root(index);
            let load = &mut self.loads[root];
            if root == index as usize {
                let interval = if load.has_joints && !load.is_resting {
                    DECAY_INTERVAL * MECHANISM_DECAY_FACTOR
                } else {
                    DECAY_INTERVAL
                };
                let may_decay = decay_step.is_some_and(|step| is_interval_step(step, interval, settings.dt));
                let previous_level = load.level;
                result.is_rejected |= load.update_level(settings.dt, may_decay);
                result.has_changed_joints |= load.has_joints && load.level != previous_level;
            }
            let body = &mut bodies[index as usize];
            body.substep_level = load.level;
            body.dominant_mass_ratio = if load.has_dominant_mass() { load.max_mass / body.mass } else { 1.0 };
        }
        result
    }

    fn measure_islands<'a>(
        &mut self,
        bodies: &[RigidBody],
        constraints: impl Iterator<Item = &'a Constraint>,
        settings: &Settings,
    ) {
        let dt = settings.dt;
        self.loads.resize(bodies.len(), IslandLoad::new(SubstepLevel::default()));
        for &index in &self.selected {
            let (root, body) = (self.islands.find_root(index), &bodies[index as usize]);
            let load = &mut self.loads[root];
            if root == index as usize {
                *load = IslandLoad::new(body.substep_level);
            }
            if body.is_dynamic() {
                load.bounds = load.bounds.union(Aabb::from_points([body.center]).expanded(body.collider.inner_radius));
                load.total_force += body.mass * estimate_speed(body) / dt;
                (load.mass, load.max_mass) = (load.mass + body.mass, load.max_mass.max(body.mass));
                load.momentum += body.velocity * body.mass;
                load.twice_energy += body.mass * body.velocity.length_squared();
            }
        }
        for &index in self.selected.iter().filter(|&&index| self.islands.is_root(index)) {
            let load = &mut self.loads[index as usize];
            let velocity_variance = load.twice_energy / load.mass - (load.momentum / load.mass).length_squared();
            load.is_resting = velocity_variance <= MAX_RESTING_ENERGY * load.bounds.size().dot(settings.gravity.abs());
        }
        for constraint in constraints {
            if !self.islands.is_marked(constraint.dynamic_body()) {
                continue;
            }
            let load = &mut self.loads[self.islands.find_root(constraint.dynamic_body())];
            load.constraint_count += 1;
            load.has_joints |= constraint.is_joint();
            load.is_driven |= constraint.is_driven;
        }
    }
}

/// Whether step number `step` ends one of a series of intervals of `interval` seconds.
fn is_interval_step(step: u64, interval: f32, dt: f32) -> bool {
    let base_step_count = ((DECAY_INTERVAL / dt).round() as u64).max(1);
    step.is_multiple_of(base_step_count * (interval / DECAY_INTERVAL) as u64)
}

/// An upper estimate of the speed of any point of `body` at the end of the step, in meters per second.
fn estimate_speed(body: &RigidBody) -> f32 {
    let angular_speed = body.angular_velocity.abs().element_sum() + body.angular_velocity_delta.abs().element_sum();
    (body.velocity.abs() + body.velocity_delta.abs()).element_sum() + angular_speed * body.collider.bounding_radius
}

impl IslandLoad {
    fn new(level: SubstepLevel) -> Self {
        Self {
            level,
            constraint_count: 0,
            bounds: Aabb::EMPTY,
            total_force: 0.0,
            mass: 0.0,
            momentum: Vec3::ZERO,
            twice_energy: 0.0,
            is_resting: false,
            has_joints: false,
            is_driven: false,
            max_mass: 0.0,
            required_ratio: 0.0,
            precise_ratio: 0.0,
        }
    }

    fn has_dominant_mass(&self) -> bool {
        self.max_mass > DOMINANT_MASS_FRACTION * self.mass
    }

    /// The highest level within [`WORK_BUDGET`].
    fn max_precise_level(&self) -> SubstepLevel {
        let max_rate = WORK_BUDGET / self.constraint_count as f32;
        SubstepLevel::all().rfind(|level| level.rate() <= max_rate).unwrap_or_default()
    }

    fn add_deformation(
        &mut self,
        constraint: &Constraint,
        deformation: Deformation,
        bodies: &[RigidBody],
        settings: &Settings,
    ) {
        let Deformation { strain, peak_strain, length_scale, angle, force } = deformation;
        let external_fraction =
            if self.is_driven { 1.0 } else { (MAX_LOAD_FACTOR * self.total_force / force).min(1.0) };
        let required_strain = if constraint.is_joint() || !self.is_resting { 0.0 } else { strain / MAX_CONTACT_STRAIN };
        self.required_ratio =
            self.required_ratio.max(required_strain.max(peak_strain / MAX_PEAK_STRAIN) * external_fraction);
        if self.constraint_count as f32 * SubstepLevel(1).rate() > WORK_BUDGET {
            return;
        }
        let precise_ratio = if constraint.is_joint() {
            let link_count = (self.bounds.size().length() / length_scale).max(2.0);
            (strain / MAX_JOINT_STRAIN).max(angle * link_count / MAX_JOINT_ANGLE)
        } else {
            let height = self.bounds.size().dot(settings.gravity.normalize_or(Vec3::Y).abs());
            let width_squared = bodies[constraint.bodies[0] as usize].width_squared();
            let inverse_tolerance =
                (height * height / (width_squared * MAX_BUCKLING_LOAD)).max(MAX_CONTACT_STRAIN.recip());
            if self.has_dominant_mass() && constraint.is_dynamic[1] {
                peak_strain * inverse_tolerance
            } else if self.is_resting || self.is_driven {
                strain * inverse_tolerance
            } else {
                // Bodies that tumble freely have no structure to preserve.
                0.0
            }
        };
        self.precise_ratio = self.precise_ratio.max(precise_ratio * external_fraction);
    }

    /// Moves `level` toward what the deformations need. Returns whether the last solve is rejected.
    fn update_level(&mut self, dt: f32, may_decay: bool) -> bool {
        if self.level == SubstepLevel(0) && self.required_ratio.max(self.precise_ratio) <= 1.0 {
            return false;
        }
        let frequency = self.level.frequency(dt);
        let precise = (frequency * self.precise_ratio.sqrt()).min(self.max_precise_level().frequency(dt));
        let needed = precise.max(frequency * self.required_ratio.sqrt());
        let previous = self.level;
        if needed > frequency {
            self.level = SubstepLevel::with_frequency(needed, dt);
        } else if may_decay {
            let target = SubstepLevel::with_frequency(needed * DECAY_MARGIN, dt).min(previous);
            self.level = SubstepLevel(previous.0.midpoint(target.0));
        }
        self.level > previous && needed > frequency * REJECTION_RATIO
    }
}
