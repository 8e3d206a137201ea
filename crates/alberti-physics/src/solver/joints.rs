//! Joint constraints, for sixteen joints of one type.
//!
//! A joint has up to six rows: locked rows, and possibly a last, free row that carries its motor, spring and limits.
//!
//! ```text
//! linear row along u:     C = (x_b + r_b − xₐ − rₐ) · u      J = [−u, −rₐ × u, u, r_b × u]
//! angular row about u:    C = θ · u                          J = [0, −u, 0, u]
//! ```
//!
//! Here `θ` is the rotation from the first joint frame to the second. The rows are solved as one block, by factoring `J
//! M⁻¹ Jᵀ = L D Lᵀ`, and are rebuilt after every substep.

use super::batch::{Batch, Deformation, Pass, SolverInput, SubstepParams, invert_or_zero};
use super::body_access::{BatchBodies, InverseMasses};
use super::constraint_graph::{BatchPlan, Constraint, FIRST_JOINT_CLASS};
use super::jacobian::{JacobianRow, Vec3Lanes};
use super::solver_body::{Float4, InertiaFactors, Velocities};
use crate::joint::JointState;
use crate::{JointKind, RigidBody};
use alberti_core::math::{Quat, Vec3};
use alberti_core::simd::*;

const MAX_ROWS: usize = 6;
/// A limit that is never reached.
const NO_LIMIT: f32 = 1e12;
/// Lower bounds on the pivots of `D`, as fractions of the bodies' inverse mass, of their inverse inertia, and of the
/// row's own diagonal entry. They are just above `f32` rounding error, and keep redundant rows finite.
const LINEAR_REGULARIZATION: f32 = 1e-6;
const ANGULAR_REGULARIZATION: f32 = 1e-7;
const PIVOT_REGULARIZATION: f32 = 2e-6;
/// The angular error, in radians, that counts as much as a spring's phase advance of one radian per substep. It keeps
/// the phase advance under 0.25, where semi-implicit Euler has an amplitude error below 1%.
const SPRING_PHASE_WEIGHT: f32 = 0.032;
/// The squared phase advance per substep above which a spring is integrated partly implicitly.
const MAX_EXPLICIT_PHASE_SQUARED: f32 = 0.25;
/// A torque counts as the force that exerts it at the end of a hundred links.
const LEVER_WEIGHT: f32 = 0.01;

const BALL: usize = 0;
const FIXED: usize = 1;
const HINGE: usize = 2;
const SLIDER: usize = 3;
const SPRING: usize = 4;

#[inline(always)]
fn count_rows(class: usize) -> usize {
    match class {
        BALL => 3,
        SPRING => 1,
        _ => MAX_ROWS,
    }
}

/// Whether a row constrains translation, and not rotation.
#[inline(always)]
fn is_linear_row(class: usize, row_index: usize) -> bool {
    if class == SLIDER { matches!(row_index, 0 | 1 | 5) } else { row_index < 3 }
}

pub fn create_joint_constraint(joint_state: &JointState, bodies: [&RigidBody; 2], index: u32) -> Constraint {
    let class = match joint_state.joint.kind {
        JointKind::Ball => BALL,
        JointKind::Fixed => FIXED,
        JointKind::Hinge { .. } => HINGE,
        JointKind::Slider { .. } => SLIDER,
        JointKind::Spring { .. } => SPRING,
    };
    let mut constraint = Constraint::new(joint_state.bodies, bodies, index, FIRST_JOINT_CLASS + class as u8);
    constraint.is_driven |= joint_state.joint.motor.is_some() || class == SPRING;
    constraint.has_running_motor = joint_state.joint.motor.is_some_and(|motor| motor.speed != 0.0);
    constraint
}

#[derive(Default)]
struct JointRow {
    jacobian: [Vec3Lanes; 3],
    /// The position error `C`; for the free row, the joint coordinate.
    error: SimdArray<f32>,
    impulse: SimdArray<f32>,
    /// The reciprocal of its entry of `D`, and its row of `L`.
    inverse_pivot: SimdArray<f32>,
    lower: [SimdArray<f32>; MAX_ROWS - 1],
}

/// The motor or spring, and the limits, of the free row.
#[derive(Default)]
struct AxisDrive {
    /// A motor's target speed and maximum impulse, or a spring's stiffness and damping.
    settings: [SimdArray<f32>; 2],
    limits: [SimdArray<f32>; 2],
    /// The part of the row's impulse that the limits apply.
    limit_impulse: SimdArray<f32>,
}

#[derive(Default)]
#[repr(C)]
pub struct JointBatch {
    class: usize,
    masses: [InverseMasses; 2],
    /// The vector from the first center of mass to the second, at the start of the step.
    offset: Vec3Lanes,
    anchors: [Vec3Lanes; 2],
    inertia_factors: [[Vec3Lanes; 2]; 2],
    /// The lower bound on a pivot, for linear rows and for angular rows.
    min_inverse_mass: [SimdArray<f32>; 2],
    /// Warm starting repeats the last impulses along the old rows. This impulse moves them to the current rows.
    correction: [Vec3Lanes; 3],
    forces: [[Float4; 2]; LANES],
    rows: [JointRow; MAX_ROWS],
    frames: [[SimdArray<f32>; 4]; 2],
    drive: AxisDrive,
    deformations: Deformation<SimdArray<f32>>,
}

impl Batch for JointBatch {
    #[inline(never)]
    fn prepare<S: Simd>(
        &mut self,
        simd: S,
        plan: &BatchPlan,
        input: &SolverInput,
        bodies: &BatchBodies,
        params: &SubstepParams,
    ) {
        // Unused lanes repeat the first, between two bodies that cannot move.
        let get_joint = |lane: usize| {
            input.context.joints.joint_states[plan.lanes[if lane < plan.len { lane } else { 0 }].item as usize].as_ref()
        };
        let joint_states: [&JointState; LANES] =
            std::array::from_fn(|lane| get_joint(lane).expect("only joints that exist are linked"));
        self.class = plan.class;
        self.deformations.length_scale = SimdArray(joint_states.map(|joint_state| joint_state.length_scale));
        // Unused lanes must report no strain.
        self.deformations.length_scale.0[plan.len..].fill(f32::MAX);
        if plan.class != BALL {
            (0..LANES).for_each(|lane| self.prepare_lane(lane, joint_states[lane], input.context.bodies, params));
        }
        kernel!(simd, {
            let frames = [
                bodies.load_frames(simd, plan, 0, &mut self.masses[0]),
                bodies.load_frames(simd, plan, 1, &mut self.masses[1]),
            ];
            (frames[1].center - frames[0].center).store(&mut self.offset);
            let mut min_inverse_mass = [splat_f32(simd, 0.0); 2];
            for (side, frame) in frames.iter().enumerate() {
                min_inverse_mass[0] += frame.inverse_mass.dot_uniform(Vec3::splat(LINEAR_REGULARIZATION));
                min_inverse_mass[1] += frame.inertia_factor.0.dot(frame.inertia_factor.0)
                    * self.masses[side].inertia_scale.load(simd)
                    * ANGULAR_REGULARIZATION;
                let anchors = gather_float4_with(
                    simd,
                    #[inline(always)]
                    |lane| joint_states[lane].anchors[side].extend(0.0).into(),
                );
                Vec3s::from_float4(anchors).store(&mut self.anchors[side]);
                frame.inertia_factor.0.store(&mut self.inertia_factors[side][0]);
                frame.inertia_factor.1.store(&mut self.inertia_factors[side][1]);
            }
            self.min_inverse_mass[0].store(min_inverse_mass[0]);
            self.min_inverse_mass[1].store(min_inverse_mass[1]);
            let forces = gather_float8_with(
                simd,
                #[inline(always)]
                |lane| bytemuck::cast_ref(&joint_states[lane].forces),
            );
            let row_count = count_rows(self.class);
            for (row, &force) in self.rows.iter_mut().zip(forces.as_flattened()).take(row_count) {
                row.impulse.store(force * params.substep);
            }
            self.drive.limit_impulse.store(forces[1][3] * params.substep);
        });
    }

    #[inline(always)]
    fn solve<S: Simd>(&mut self, simd: S, pass: Pass, bodies: &mut BatchBodies, params: &SubstepParams) {
        // Ball joints are the most numerous, so they get a specialized kernel.
        match self.class {
            BALL => self.solve_pass::<S, true>(simd, pass, bodies, params),
            _ => self.solve_pass::<S, false>(simd, pass, bodies, params),
        }
    }

    fn deformations(&self) -> &Deformation<SimdArray<f32>> {
        &self.deformations
    }

    #[inline(never)]
    fn store_results<S: Simd>(&mut self, simd: S, params: &SubstepParams) {
        kernel!(simd, {
            self.measure_deformations(simd, params);
            let mut forces = [[splat_f32(simd, 0.0); 4]; 2];
            for (force, row) in forces.as_flattened_mut().iter_mut().zip(&self.rows).take(count_rows(self.class)) {
                *force = row.impulse.load(simd) * params.substep.recip();
            }
            forces[1][3] = self.drive.limit_impulse.load(simd) * params.substep.recip();
            scatter_float8_with(
                forces,
                #[inline(always)]
                |lane, forces| self.forces[lane] = forces,
            );
        });
    }
}

impl JointBatch {
    /// Measures the errors of the locked rows, and estimates how far the load has displaced a motor or a limit.
    #[inline(always)]
    fn measure_deformations<S: Simd>(&mut self, simd: S, params: &SubstepParams) {
        let (zero, row_count) = (splat_f32(simd, 0.0), count_rows(self.class));
        let length_scale = self.deformations.length_scale.load(simd);
        let (mut distance, mut angle, mut impulse) = (zero, zero, zero);
        for (row_index, row) in self.rows.iter().enumerate().take(row_count) {
            let mut error = row.error.load(simd).abs();
            if self.class >= HINGE && row_index + 1 == row_count {
                let inverse_mass = invert_or_zero(row.inverse_pivot.load(simd));
                let rigid_impulse = if self.class == SPRING { &self.drive.limit_impulse } else { &row.impulse };
                error = rigid_impulse.load(simd).abs() * inverse_mass * params.joint.compliance;
                if self.class == SPRING {
                    // Its phase advance per substep, squared, scales with the substep as an error does.
                    let phase_squared =
                        self.drive.settings[0].load(simd) * inverse_mass * (params.substep * params.substep);
                    angle = phase_squared * SPRING_PHASE_WEIGHT;
                }
            }
            if is_linear_row(self.class, row_index) {
                (distance, impulse) =
                    (distance.max_deterministic(error), impulse.max_deterministic(row.impulse.load(simd).abs()));
            } else {
                (angle, impulse) = (
                    angle.max_deterministic(error),
                    impulse.max_deterministic(row.impulse.load(simd).abs() / length_scale * LEVER_WEIGHT),
                );
            }
        }
        self.deformations.strain.store(distance / length_scale);
        self.deformations.peak_strain.store(distance / length_scale);
        self.deformations.angle.store(angle);
        self.deformations.force.store(impulse * params.substep.recip());
    }

    #[inline(never)]
    fn solve_pass<S: Simd, const IS_BALL: bool>(
        &mut self,
        simd: S,
        pass: Pass,
        bodies: &mut BatchBodies,
        params: &SubstepParams,
    ) {
        if pass != Pass::Solve {
            self.build_rows::<S, IS_BALL>(simd, bodies, pass);
        }
        kernel!(simd, {
            let mut velocities = [bodies.load_velocities(simd, 0), bodies.load_velocities(simd, 1)];
            if pass != Pass::Relax {
                self.apply(&mut velocities, JacobianRow::load(simd, &self.correction));
            }
            if pass == Pass::WarmStart {
                JacobianRow::zero_row(simd).store(&mut self.correction);
            } else {
                let jacobian =
                    self.solve_rows(simd, if IS_BALL { BALL } else { self.class }, &velocities, pass, params);
                self.apply(&mut velocities, jacobian);
            }
            bodies.store_velocities(0, Velocities { contact_flag: velocities[0].contact_flag + 1.0, ..velocities[0] });
            bodies.store_velocities(1, Velocities { contact_flag: velocities[1].contact_flag + 1.0, ..velocities[1] });
        });
    }

    /// Prepares the frames, limits and drive of one lane. Ball joints have none.
    fn prepare_lane(&mut self, lane: usize, joint_state: &JointState, bodies: &[RigidBody], params: &SubstepParams) {
        let (mut frames, mut limits) = (joint_state.frames, joint_state.joint.limits.unwrap_or([-NO_LIMIT, NO_LIMIT]));
        let mut settings =
            joint_state.joint.motor.map_or([0.0; 2], |motor| [motor.speed, motor.strength * params.substep]);
        // The free row is measured from a spring's rest length, or from a hinge's current angle.
        let origin = match joint_state.joint.kind {
            JointKind::Spring { length, stiffness, damping, .. } => {
                settings = [stiffness, damping];
                frames[0].x = length.unwrap_or(0.0);
                frames[0].x
            }
            JointKind::Hinge { .. } if joint_state.joint.limits.is_some() => {
                let angle = joint_state.position(bodies);
                frames[1] *= Quat::from_rotation_x(-angle);
                angle
            }
            _ => 0.0,
        };
        limits = limits.map(|limit| limit - origin);
        for side in 0..2 {
            self.frames[side].iter_mut().zip(frames[side].to_array()).for_each(|(row, value)| row.0[lane] = value);
            (self.drive.settings[side].0[lane], self.drive.limits[side].0[lane]) = (settings[side], limits[side]);
        }
    }

    /// Returns `Jᵀ λ` over the first `row_count` rows.
    #[inline(always)]
    fn sum_impulses<S: Simd>(&self, simd: S, row_count: usize) -> JacobianRow<S> {
        let mut sum = JacobianRow::zero_row(simd);
        for row in self.rows.iter().take(row_count) {
            sum = sum.add_scaled(JacobianRow::load(simd, &row.jacobian), row.impulse.load(simd));
        }
        sum
    }

    /// Returns the change of relative velocity that an impulse causes.
    #[inline(always)]
    fn apply_inverse_mass<S: Simd>(&self, simd: S, jacobian: JacobianRow<S>) -> JacobianRow<S> {
        let [a, b] = &self.masses;
        let linear = jacobian.linear * (Vec3s::load(simd, &a.inverse_mass) + Vec3s::load(simd, &b.inverse_mass));
        JacobianRow {
            linear,
            angular: [
                jacobian.angular[0] * a.inertia_scale.load(simd),
                jacobian.angular[1] * b.inertia_scale.load(simd),
            ],
        }
    }

    #[inline(always)]
    fn apply<S: Simd>(&self, [a, b]: &mut [Velocities<S>; 2], jacobian: JacobianRow<S>) {
        let (simd, angular) = (a.contact_flag.simd, self.apply_inverse_mass(a.contact_flag.simd, jacobian).angular);
        a.linear = a.linear - jacobian.linear * Vec3s::load(simd, &self.masses[0].inverse_mass);
        b.linear = b.linear + jacobian.linear * Vec3s::load(simd, &self.masses[1].inverse_mass);
        (a.angular, b.angular) = (a.angular - angular[0], b.angular + angular[1]);
    }

    /// Builds and factors the rows for the bodies' current poses.
    #[inline(never)]
    fn build_rows<S: Simd, const IS_BALL: bool>(&mut self, simd: S, bodies: &BatchBodies, pass: Pass) {
        kernel!(simd, {
            let class = if IS_BALL { BALL } else { self.class };
            let (row_count, zero_row) = (count_rows(class), JacobianRow::zero_row(simd));
            let previous = if pass == Pass::WarmStart { zero_row } else { self.sum_impulses(simd, row_count) };
            let (a, b) = (bodies.load_poses(simd, 0), bodies.load_poses(simd, 1));
            let (mut arm_a, arm_b) = (
                a.1.rotate_vector(Vec3s::load(simd, &self.anchors[0])),
                b.1.rotate_vector(Vec3s::load(simd, &self.anchors[1])),
            );
            let separation = Vec3s::load(simd, &self.offset) + (b.0 - a.0) + (arm_b - arm_a);
            let world = [Vec3s::splat(simd, Vec3::X), Vec3s::splat(simd, Vec3::Y), Vec3s::splat(simd, Vec3::Z)];
            // The direction and error of each row, with linear rows before angular ones.
            let mut rows = [
                (world[0], separation.x),
                (world[1], separation.y),
                (world[2], separation.z),
                (separation, separation.x),
                (separation, separation.x),
                (separation, separation.x),
            ];
            if class == SPRING {
                let linear = separation.normalized();
                rows[0] = (linear, separation.dot(linear) - self.frames[0][0].load(simd));
            } else if class != BALL {
                let frames = [
                    a.1.mul_quat(Quats::load(simd, &self.frames[0])),
                    b.1.mul_quat(Quats::load(simd, &self.frames[1])),
                ];
                let [x, y, z] = [
                    frames[0].rotate_vector(world[0]),
                    frames[0].rotate_vector(world[1]),
                    frames[0].rotate_vector(world[2]),
                ];
                if class == HINGE {
                    let (tilt, sine) =
                        (x.cross(frames[1].rotate_vector(world[0])), frames[1].rotate_vector(world[1]).dot(z));
                    [rows[3], rows[4], rows[5]] =
                        [(y, tilt.dot(y)), (z, tilt.dot(z)), (x, sine + sine * sine * sine * (1.0 / 6.0))];
                } else {
                    let Quats { xyz, w } = frames[0].inverse().mul_quat(frames[1]);
                    let rotation_error = xyz * w.simd_lt(0.0).select(splat_f32(simd, -2.0), splat_f32(simd, 2.0));
                    [rows[3], rows[4], rows[5]] = [(y, rotation_error.y), (z, rotation_error.z), (x, rotation_error.x)];
                }
                if class == SLIDER {
                    [rows[0], rows[1], rows[2], rows[5]] =
                        [(y, separation.dot(y)), (z, separation.dot(z)), rows[5], (x, separation.dot(x))];
                    arm_a = arm_a + separation;
                }
            }
            for (row_index, &(linear, error)) in rows.iter().enumerate().take(row_count) {
                let mut jacobian = match is_linear_row(class, row_index) {
                    true => JacobianRow { linear, angular: [arm_a.cross(linear), arm_b.cross(linear)] },
                    false => JacobianRow { linear: zero_row.linear, angular: [linear; 2] },
                };
                for (row_part, inertia_factor) in jacobian.angular.iter_mut().zip(&self.inertia_factors) {
                    *row_part =
                        InertiaFactors(Vec3s::load(simd, &inertia_factor[0]), Vec3s::load(simd, &inertia_factor[1]))
                            .transform_jacobian(*row_part);
                }
                jacobian.store(&mut self.rows[row_index].jacobian);
                self.rows[row_index].error.store(error);
                self.factor(
                    row_index,
                    jacobian,
                    self.min_inverse_mass[usize::from(!is_linear_row(class, row_index))].load(simd),
                );
            }
            self.sum_impulses(simd, row_count).add_scaled(previous, splat_f32(simd, -1.0)).store(&mut self.correction);
        });
    }

    /// Computes one row of `L` and `D` from the rows above it.
    #[inline(always)]
    fn factor<S: Simd>(&mut self, row_index: usize, jacobian: JacobianRow<S>, min_inverse_mass: Floats<S>) {
        let simd = min_inverse_mass.simd;
        let (response, zero) = (self.apply_inverse_mass(simd, jacobian), splat_f32(simd, 0.0));
        let (inverse_mass, mut scaled) = (response.dot(jacobian), [zero; MAX_ROWS]);
        let mut pivot = inverse_mass;
        for above in 0..row_index {
            let mut entry = response.dot(JacobianRow::load(simd, &self.rows[above].jacobian));
            for (&scaled, lower) in scaled.iter().zip(&self.rows[above].lower).take(above) {
                entry -= scaled * lower.load(simd);
            }
            let lower = entry * self.rows[above].inverse_pivot.load(simd);
            self.rows[row_index].lower[above].store(lower);
            (scaled[above], pivot) = (entry, pivot - entry * lower);
        }
        // Locked body axes leave rows that depend on others, and rows that are zero but for rounding. The latter are
        // dropped, since solving them would amplify that rounding.
        self.rows[row_index].inverse_pivot.store(
            inverse_mass.simd_gt(min_inverse_mass.max_deterministic(1e-30)).select(
                splat_f32(simd, 1.0) / pivot.max_deterministic(inverse_mass * PIVOT_REGULARIZATION + min_inverse_mass),
                zero,
            ),
        );
    }

    /// Solves the block by forward and back substitution. Returns `Jᵀ Δλ`.
    #[inline(always)]
    fn solve_rows<S: Simd>(
        &mut self,
        simd: S,
        class: usize,
        [a, b]: &[Velocities<S>; 2],
        pass: Pass,
        params: &SubstepParams,
    ) -> JacobianRow<S> {
        let (row_count, zero) = (count_rows(class), splat_f32(simd, 0.0));
        let locked_count = if class >= HINGE { row_count - 1 } else { row_count };
        let (bias_rate, mass_scale) =
            if pass == Pass::Solve { (params.joint.bias_rate, params.joint.mass_scale) } else { (0.0, 1.0) };
        let velocity = JacobianRow { linear: b.linear - a.linear, angular: [a.angular * -1.0, b.angular] };
        let (mut speeds, mut changes) = ([zero; MAX_ROWS], [zero; MAX_ROWS]);
        for (row_index, row) in self.rows.iter().enumerate().take(row_count) {
            let mut speed = JacobianRow::load(simd, &row.jacobian).dot(velocity);
            if row_index < locked_count {
                speed = (speed + row.error.load(simd) * bias_rate) * mass_scale;
            }
            for (&above, lower) in speeds.iter().zip(&row.lower).take(row_index) {
                speed -= above * lower.load(simd);
            }
            (speeds[row_index], changes[row_index]) = (speed, -speed * row.inverse_pivot.load(simd));
        }
        if locked_count < row_count {
            // The impulse that the soft rows release would otherwise make the free row creep.
            let released_speed = self
                .apply_inverse_mass(simd, self.sum_impulses(simd, locked_count))
                .dot(JacobianRow::load(simd, &self.rows[locked_count].jacobian))
                * (1.0 - mass_scale);
            changes[locked_count] = self.drive.solve(
                &self.rows[locked_count],
                speeds[locked_count] - released_speed,
                (class == SPRING, pass),
                params,
            );
        }
        let mut jacobian = JacobianRow::zero_row(simd);
        for (row_index, row) in self.rows.iter_mut().enumerate().take(row_count).rev() {
            let (own_change, impulse) = (changes[row_index], row.impulse.load(simd));
            for (above, lower) in changes.iter_mut().zip(&row.lower).take(row_index) {
                *above -= own_change * lower.load(simd);
            }
            let change = if row_index < locked_count { own_change - impulse * (1.0 - mass_scale) } else { own_change };
            row.impulse.store(impulse + change);
            jacobian = jacobian.add_scaled(JacobianRow::load(simd, &row.jacobian), change);
        }
        jacobian
    }

    #[inline]
    pub fn write_back(&self, lane: usize, joint_state: &mut JointState) {
        joint_state.forces = bytemuck::cast(self.forces[lane % LANES]);
    }
}

impl AxisDrive {
    /// Returns the impulse change of the free row, given its `speed` once the other rows are satisfied.
    #[inline(always)]
    fn solve<S: Simd>(
        &mut self,
        row: &JointRow,
        speed: Floats<S>,
        (is_spring, pass): (bool, Pass),
        params: &SubstepParams,
    ) -> Floats<S> {
        let (simd, substep) = (speed.simd, params.substep);
        let (inverse_pivot, position, limit_impulse, zero) =
            (row.inverse_pivot.load(simd), row.error.load(simd), self.limit_impulse.load(simd), splat_f32(simd, 0.0));
        let (previous, [first, second]) =
            (row.impulse.load(simd) - limit_impulse, [self.settings[0].load(simd), self.settings[1].load(simd)]);
        let drive = match (is_spring, pass) {
            (false, _) => {
                (previous - (speed - first) * inverse_pivot).max_deterministic(-second).min_deterministic(second)
            }
            (true, Pass::Solve) => {
                // A soft spring is integrated explicitly, which conserves its energy. A stiff one must be integrated
                // implicitly, or it would overshoot.
                let inverse_mass = invert_or_zero(inverse_pivot);
                let phase_squared = first * inverse_mass * (substep * substep);
                let lookahead =
                    ((phase_squared - MAX_EXPLICIT_PHASE_SQUARED) * 2.0).max_deterministic(0.0).min_deterministic(1.0)
                        * substep;
                let resistance = (first * lookahead + second) * substep;
                (resistance * (previous * inverse_mass - speed) - first * position * substep)
                    / (resistance * inverse_mass + 1.0)
            }
            (true, _) => previous,
        };
        // The impulse that would stop the row, from which each limit's impulse follows.
        let (stopping_impulse, mut new_limit_impulse) =
            (limit_impulse - speed * inverse_pivot - (drive - previous), zero);
        for (limit, side) in self.limits.iter().zip([1.0, -1.0]) {
            let clearance = (position - limit.load(simd)) * side;
            let (bias_rate, mass_scale) =
                if pass == Pass::Solve { (params.joint.bias_rate, params.joint.mass_scale) } else { (0.0, 1.0) };
            let (speculative, active) = (
                stopping_impulse * side - clearance * inverse_pivot * substep.recip(),
                (stopping_impulse * side - clearance * inverse_pivot * bias_rate) * mass_scale,
            );
            new_limit_impulse += clearance.simd_gt(0.0).select(speculative, active).max_deterministic(0.0) * side;
        }
        self.limit_impulse.store(new_limit_impulse);
        (drive - previous) + (new_limit_impulse - limit_impulse)
    }
}
