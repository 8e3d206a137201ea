//! Bounds on the energy of the solver's results, for the two cases in which its impulses can add some.
//!
//! Passive constraints do no positive work, so the final velocities `v` and positions `x` of an island must satisfy
//!
//! ```text
//! ½ |v|² ≤ ½ |v_free|² + F · (x − x_free)
//! ```
//!
//! The norms are weighted by mass and inertia, `v_free` and `x_free` are the results of free flight, and `F` is the
//! external forces. Where that fails, `v` becomes `v − r d`, for a direction `d` and the least sufficient `r` in [0, 1].
//! One `r` for a whole island conserves its linear momentum.
//!
//! - **Bounces.** The solver moves a body that bounces at its mean velocity over the step, and the rest of the bounce
//!   is deferred: it is added to the solver's result. If a joint or a contact has changed that result, the deferred
//!   velocity change does work that no force accounts for. It is `d`.
//! - **Penetration in a mechanism.** Joints can lever the speed at which penetration is resolved into much higher
//!   speeds, in directions from which relaxation does not remove them. `d` is the velocity relative to the island's frame.

use alberti_core::math::Vec3;

use super::RigidBody;
use super::integrate::StepMotion;
use super::island::IslandBuilder;
use super::solver::{Constraint, Solvers};
use super::substepping::ActiveSet;

/// A linear and an angular velocity.
type Twist = [Vec3; 2];

/// The sums over the bodies of one island.
#[derive(Clone, Copy, Default)]
struct IslandEnergy {
    /// The energy above the bound is `excess − slope r + ½ curvature r²`, in joules.
    excess: f32,
    slope: f32,
    curvature: f32,
    /// The sum of `d · (v − v_free)`: the work of `d` that is due to the constraints' impulses.
    coupling_work: f32,
    mass: f32,
    momentum: Vec3,
    /// Whether it has a constraint with a non-dynamic body.
    is_anchored: bool,
    /// Whether a motor, a spring or a kinematic body can add energy to it.
    is_driven: bool,
}

impl IslandEnergy {
    /// Adds `body`, whose part of `d` is `direction`.
    fn add_body(&mut self, body: &RigidBody, motion: &StepMotion, direction: Twist, dt: f32) {
        let (free, inertia) = (StepMotion::from_free_flight(body, dt), body.inertia());
        let dot = |a: Twist, b: Twist| body.mass * a[0].dot(b[0]) + a[1].dot(inertia * b[1]);
        let velocity = [motion.velocity, motion.angular_velocity];
        let change = [motion.velocity - free.velocity, motion.angular_velocity - free.angular_velocity];
        let external_work = dot(
            [body.velocity_delta, body.angular_velocity_delta],
            [motion.displacement - free.displacement, motion.rotation_vector - free.rotation_vector],
        ) / dt;
        self.excess += dot(change, velocity) - 0.5 * dot(change, change) - external_work;
        self.slope += dot(direction, velocity);
        self.curvature += dot(direction, direction);
        self.coupling_work += dot(direction, change);
    }

    /// Returns the least `r` that removes `energy`, or else the one that removes the most.
    fn compute_removed_fraction(&self, energy: f32) -> f32 {
        if !(energy > 0.0 && self.slope > 0.0) {
            return 0.0;
        }
        let discriminant = self.slope * self.slope - 2.0 * self.curvature * energy;
        let fraction = match discriminant > 0.0 {
            true => 2.0 * energy / (self.slope + discriminant.sqrt()),
            false => self.slope / self.curvature,
        };
        fraction.min(1.0)
    }

    /// Returns the velocity of the center of mass, or zero if the island is anchored.
    fn get_frame_velocity(&self) -> Vec3 {
        if self.is_anchored { Vec3::ZERO } else { self.momentum / self.mass }
    }
}

/// Scratch buffers for bounding the energy of islands.
#[derive(Default)]
pub struct EnergyLimiter {
    islands: IslandBuilder,
    /// Indexed by each island's root body.
    energies: Vec<IslandEnergy>,
    /// The bodies of the islands that are marked in `islands`, each with its root.
    selected: Vec<[usize; 2]>,
}

impl EnergyLimiter {
    /// Reduces the deferred velocity changes of the `bounced` bodies where they add energy to the results in `solvers`.
    pub fn limit_bounces<'a>(
        &mut self,
        set: ActiveSet<impl Iterator<Item = &'a Constraint>>,
        bounced: &[u32],
        solvers: &Solvers,
        dt: f32,
    ) {
        let ActiveSet { bodies, awake, constraints } = set;
        let is_constrained = |&index: &u32| solvers.get_step_motion(&bodies[index as usize], dt).is_constrained;
        self.select_islands(bodies.len(), awake, constraints, bounced.iter().copied().filter(is_constrained));
        for &[index, root] in &self.selected {
            let body = &bodies[index];
            let deferred_changes = body.bounce_state.get_deferred_changes(dt);
            self.energies[root].add_body(body, &solvers.get_step_motion(body, dt), deferred_changes, dt);
        }
        for &[index, root] in &self.selected {
            let energy = &self.energies[root];
            // Any further excess is the work of motors, springs and kinematic bodies.
            let fraction = energy.compute_removed_fraction(energy.excess.min(energy.coupling_work));
            remove_deferred_changes(&mut bodies[index], fraction, dt);
        }
    }

    /// Scales down the velocities in `solvers` of each island that has one of `penetrating_links` and has gained energy,
    /// unless it is driven.
    pub fn limit_depenetration<'a>(
        &mut self,
        set: ActiveSet<impl Iterator<Item = &'a Constraint> + Clone>,
        penetrating_links: impl Iterator<Item = u32>,
        solvers: &mut Solvers,
        dt: f32,
    ) {
        let ActiveSet { bodies, awake, constraints } = set;
        self.select_islands(bodies.len(), awake, constraints.clone(), penetrating_links);
        if self.selected.is_empty() {
            return;
        }
        for constraint in constraints {
            let energy = &mut self.energies[self.islands.find_root(constraint.dynamic_body())];
            energy.is_anchored |= constraint.is_dynamic != [true; 2];
            energy.is_driven |= constraint.is_driven;
        }
        self.selected.retain(|&[_, root]| !self.energies[root].is_driven);
        for &[index, root] in &self.selected {
            let (body, energy) = (&bodies[index], &mut self.energies[root]);
            energy.mass += body.mass;
            energy.momentum += solvers.get_step_motion(body, dt).velocity * body.mass;
        }
        for &[index, root] in &self.selected {
            let (motion, energy) = (solvers.get_step_motion(&bodies[index], dt), &mut self.energies[root]);
            let velocity = (motion.velocity - energy.get_frame_velocity()) * bodies[index].linear_mask;
            energy.add_body(&bodies[index], &motion, [velocity, motion.angular_velocity], dt);
        }
        for &[index, root] in &self.selected {
            let (body, energy) = (&mut bodies[index], &self.energies[root]);
            let fraction = energy.compute_removed_fraction(energy.excess);
            if fraction > 0.0 {
                solvers.damp_velocities(body, energy.get_frame_velocity() * body.linear_mask, fraction);
                remove_deferred_changes(body, fraction, dt);
            }
        }
    }

    /// Lists the bodies of the islands that contain any of the dynamic bodies `indices`, and resets their sums.
    fn select_islands<'a>(
        &mut self,
        body_count: usize,
        awake: &[u32],
        constraints: impl Iterator<Item = &'a Constraint>,
        indices: impl Iterator<Item = u32>,
    ) {
        self.selected.clear();
        let mut indices = indices.peekable();
        if indices.peek().is_none() {
            return;
        }
        self.islands.build(body_count, awake, constraints);
        self.energies.resize(body_count, IslandEnergy::default());
        indices.for_each(|index| self.islands.mark(index));
        for &index in awake {
            if self.islands.is_marked(index) {
                self.energies[index as usize] = IslandEnergy::default();
                self.selected.push([index as usize, self.islands.find_root(index)]);
            }
        }
    }
}

/// Removes `fraction` of the deferred velocity changes of `body`. Its mean velocity, and so its final pose, is unchanged.
fn remove_deferred_changes(body: &mut RigidBody, fraction: f32, dt: f32) {
    let state = &mut body.bounce_state;
    if fraction > 0.0 && state.time > 0.0 {
        let [linear, angular] = state.get_deferred_changes(dt).map(|change| change * fraction);
        body.velocity -= linear;
        body.angular_velocity -= angular;
        state.velocity_change -= linear;
        state.linear_offset *= 1.0 - fraction;
        state.angular_offset *= 1.0 - fraction;
    }
}
