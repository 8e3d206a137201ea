//! Contact constraints, for sixteen manifolds with the same number of points.
//!
//! With normal `n` and lever arms `rₐ` and `r_b`, each point has the constraint
//!
//! ```text
//! C = (x_b + r_b − xₐ − rₐ) · n ≥ 0        J = [−n, −rₐ × n, n, r_b × n]        λ ≥ 0
//! ```
//!
//! `C` is linearized over the step. A separated point is speculative: its bias is `C / h`, which lets it close within
//! the substep `h` and no further. Friction acts once per manifold, at the centroid of the points, with two tangent
//! rows limited to `|λₜ| ≤ μ Σλ` and a twist row limited to `μ ρ Σλ` for a patch of mean radius `ρ`.

use super::batch::{Batch, Deformation, Pass, SolverInput, SubstepParams, invert_or_zero};
use super::body_access::{BatchBodies, InverseMasses};
use super::constraint_graph::BatchPlan;
use super::jacobian::Vec3Lanes;
use super::restart::ScaledTwist;
use super::softness::Softness;
use super::solver_body::{BodyFrames, Float4, Velocities};
use crate::manifold::{ContactForces, Manifold};
use crate::substep_level::SubstepLevel;
use alberti_core::math::Vec3;
use alberti_core::simd::*;

/// The highest speed at which penetration is resolved, in meters per second. It keeps deep overlaps from exploding.
const MAX_PUSH_SPEED: f32 = 3.0;
/// The same limit for each second of substep, in m/s², so that shorter substeps do not push a jammed body any harder.
const MAX_PUSH_ACCELERATION: f32 = 720.0;
/// The penetration, as a fraction of the thinner body, up to which that second limit does not apply. It is above the
/// tolerance of a resting contact, which must bear any load.
const MAX_ELASTIC_STRAIN: f32 = 0.03;
/// The contact patch radius of a round body, as a fraction of its own radius. It gives the body twist friction.
const ROUND_PATCH_FRACTION: f32 = 0.05;
/// The height above the deepest point at which a point has no weight in the friction centroid, in meters.
const FRICTION_LIFT_DISTANCE: f32 = 0.005;
/// The least inverse mass along a normal, as a fraction of the sum over the three axes.
const MIN_INVERSE_MASS_FRACTION: f32 = 1e-3;

/// The angular part of one constraint row, and its accumulated impulse.
#[derive(Default)]
struct AngularRow {
    /// `Rᵀ (r × n)` for each body.
    jacobians: [Vec3Lanes; 2],
    impulse: SimdArray<f32>,
}

impl AngularRow {
    /// Stores the Jacobians, and returns the angular part of the inverse effective mass.
    #[inline(always)]
    fn prepare<S: Simd>(
        &mut self,
        frames: &[BodyFrames<S>; 2],
        torques: [Vec3s<S>; 2],
        inertia_scale: Floats<S>,
    ) -> Floats<S> {
        let (a, b) = (
            frames[0].inertia_factor.transform_jacobian(torques[0]),
            frames[1].inertia_factor.transform_jacobian(torques[1]),
        );
        a.store(&mut self.jacobians[0]);
        b.store(&mut self.jacobians[1]);
        a.dot(a) + b.dot(b) * inertia_scale
    }

    /// Returns the angular part of `J v`.
    #[inline(always)]
    fn relative_speed<S: Simd>(&self, simd: S, [a, b]: &[Velocities<S>; 2]) -> Floats<S> {
        Vec3s::load(simd, &self.jacobians[1]).dot(b.angular) - Vec3s::load(simd, &self.jacobians[0]).dot(a.angular)
    }

    #[inline(always)]
    fn apply<S: Simd>(&self, [a, b]: &mut [Velocities<S>; 2], impulse: Floats<S>, inertia_scale: Floats<S>) {
        a.angular = a.angular - Vec3s::load(impulse.simd, &self.jacobians[0]) * impulse;
        b.angular = b.angular + Vec3s::load(impulse.simd, &self.jacobians[1]) * (impulse * inertia_scale);
    }

    /// Sets the accumulated impulse, applies the change to the angular velocities, and returns the change.
    #[inline(always)]
    fn update_impulse<S: Simd>(
        &mut self,
        velocities: &mut [Velocities<S>; 2],
        impulse: Floats<S>,
        inertia_scale: Floats<S>,
    ) -> Floats<S> {
        let change = impulse - self.impulse.load(impulse.simd);
        self.impulse.store(impulse);
        self.apply(velocities, change, inertia_scale);
        change
    }
}

#[derive(Default)]
struct ContactPoint {
    row: AngularRow,
    effective_mass: SimdArray<f32>,
    /// The separation at the start of the step and after the last substep, in meters.
    initial_separation: SimdArray<f32>,
    separation: SimdArray<f32>,
}

#[derive(Default)]
#[repr(C)]
struct FrictionRows {
    tangent: Vec3Lanes,
    /// The tangent, bitangent and twist rows.
    rows: [AngularRow; 3],
    /// The lesser effective mass of the two tangent rows, so that friction stays opposite to the slip.
    effective_mass: SimdArray<f32>,
    twist_mass: SimdArray<f32>,
    coefficient: SimdArray<f32>,
    twist_coefficient: SimdArray<f32>,
}

#[derive(Default)]
#[repr(C)]
pub struct ContactBatch {
    point_count: usize,
    masses: [InverseMasses; 2],
    normal: Vec3Lanes,
    /// The linear part of the inverse effective mass along the normal.
    inverse_effective_mass: SimdArray<f32>,
    /// The greatest normal impulse, and the least separation, of any substep.
    peak_impulse: SimdArray<f32>,
    min_separation: SimdArray<f32>,
    softness: Softness<SimdArray<f32>>,
    max_push_speed: SimdArray<f32>,
    friction: FrictionRows,
    points: [ContactPoint; 4],
    forces: [[Float4; 2]; LANES],
    deformations: Deformation<SimdArray<f32>>,
}

/// Returns a unit vector perpendicular to each normal: Duff et al., "Building an Orthonormal Basis, Revisited" (2017).
#[inline(always)]
fn compute_tangent<S: Simd>(normal: Vec3s<S>) -> Vec3s<S> {
    let sign = normal.z.simd_lt(0.0).select(splat_f32(normal.z.simd, -1.0), splat_f32(normal.z.simd, 1.0));
    let scale = normal.y / (sign + normal.z);
    Vec3s::new(-normal.x * scale, sign - normal.y * scale, -normal.y)
}

impl Batch for ContactBatch {
    #[inline(never)]
    fn prepare<S: Simd>(
        &mut self,
        simd: S,
        plan: &BatchPlan,
        input: &SolverInput,
        bodies: &BatchBodies,
        params: &SubstepParams,
    ) {
        kernel!(simd, {
            let unused = Manifold::default();
            let mut manifolds = [&unused; LANES];
            for (index, lane) in plan.lanes.iter().enumerate().take(plan.len) {
                manifolds[index] = &input.contact_caches[lane.first_body as usize].manifolds[lane.item as usize];
                prefetch(std::slice::from_ref(manifolds[index]), 0);
                prefetch(&manifolds[index].anchors, plan.class.min(1));
                prefetch(&manifolds[index].anchors, plan.class);
            }
            let frames = [
                bodies.load_frames(simd, plan, 0, &mut self.masses[0]),
                bodies.load_frames(simd, plan, 1, &mut self.masses[1]),
            ];
            let ([a, b], inertia_scale, zero) =
                (&frames, self.masses[1].inertia_scale.load(simd), splat_f32(simd, 0.0));
            let normal_and_friction = gather_float4_with(
                simd,
                #[inline(always)]
                |lane| manifolds[lane].normal.extend(manifolds[lane].friction).into(),
            );
            let [normal_forces, friction_force] = gather_float8_with(
                simd,
                #[inline(always)]
                |lane| bytemuck::cast_ref(&manifolds[lane].forces),
            );
            let (normal, inverse_mass) = (Vec3s::from_float4(normal_and_friction), a.inverse_mass + b.inverse_mass);
            // Along a locked axis the inverse mass would be rounding error, which gives enormous impulses.
            let inverse_effective_mass = (inverse_mass * normal)
                .dot(normal)
                .max_deterministic(inverse_mass.dot_uniform(Vec3::splat(MIN_INVERSE_MASS_FRACTION)));
            self.point_count = plan.class + 1;
            let mut min_mass_ratio = SimdArray([1.0; LANES]);
            // An island with a dominant mass leaves the lowest level as soon as that mass loads it.
            if params.level > SubstepLevel::default() {
                for (ratio, lane) in min_mass_ratio.0.iter_mut().zip(&plan.lanes) {
                    *ratio = input.context.bodies[lane.first_body as usize].dominant_mass_ratio;
                }
            }
            self.softness.set_for_contact(
                [a.inverse_mass.dot_uniform(Vec3::ONE), b.inverse_mass.dot_uniform(Vec3::ONE)],
                min_mass_ratio.load(simd),
                params.substep,
            );
            normal.store(&mut self.normal);
            self.inverse_effective_mass.store(inverse_effective_mass);
            self.peak_impulse.store(zero);
            self.min_separation.store(zero);

            let mut clearance = SimdArray::<f32>::default();
            for ((clearance, thickness), manifold) in
                clearance.0.iter_mut().zip(&mut self.deformations.length_scale.0).zip(manifolds)
            {
                *thickness = manifold.thickness.max(f32::MIN_POSITIVE);
                *clearance = f32::from(manifold.bounce_clearance) * 1e-6;
            }
            let elastic_speed =
                self.softness.bias_rate.load(simd) * self.deformations.length_scale.load(simd) * MAX_ELASTIC_STRAIN;
            self.max_push_speed.store(
                elastic_speed
                    .clamp_deterministic((MAX_PUSH_ACCELERATION * params.substep).min(MAX_PUSH_SPEED), MAX_PUSH_SPEED),
            );
            let remainders = [bodies.load_displacements(simd, 0), bodies.load_displacements(simd, 1)];
            let (mut arms, mut min_separation, mut radius) = ([[normal; 2]; 4], splat_f32(simd, f32::MAX), zero);
            for (index, point) in self.points.iter_mut().enumerate().take(self.point_count) {
                let [anchor_a, anchor_b] = gather_float8_with(
                    simd,
                    #[inline(always)]
                    |lane| bytemuck::cast_ref(&manifolds[lane].anchors[index]),
                );
                let arm_a = a.rotation.rotate_vector(Vec3s::from_float4(anchor_a)) + normal * anchor_a[3];
                let arm_b = b.rotation.rotate_vector(Vec3s::from_float4(anchor_b)) - normal * anchor_b[3];
                let separation = (b.center - a.center + arm_b - arm_a).dot(normal) + clearance.load(simd);
                point.effective_mass.store(invert_or_zero(
                    inverse_effective_mass
                        + point.row.prepare(&frames, [arm_a.cross(normal), arm_b.cross(normal)], inertia_scale),
                ));
                point.row.impulse.store(normal_forces[index] * params.substep);
                point.initial_separation.store(separation);
                let separation = separation
                    + (remainders[1].linear - remainders[0].linear).dot(normal)
                    + point.row.relative_speed(simd, &remainders);
                point.separation.store(separation);
                (arms[index], min_separation, radius) =
                    ([arm_a, arm_b], min_separation.min_deterministic(separation), anchor_a[3]);
            }

            let (mut friction_arms, mut patch_radius) = (arms[0], radius * ROUND_PATCH_FRACTION);
            if self.point_count > 1 {
                let (mut weights, mut total) = ([zero; 4], zero);
                for (weight, point) in weights.iter_mut().zip(&self.points).take(self.point_count) {
                    let is_loaded = point.row.impulse.load(simd).simd_gt(0.0);
                    *weight = is_loaded.select(
                        splat_f32(simd, FRICTION_LIFT_DISTANCE),
                        (min_separation - point.separation.load(simd) + FRICTION_LIFT_DISTANCE).max_deterministic(0.0),
                    );
                    total += *weight;
                }
                let (scale, mut mean) = (invert_or_zero(total), zero);
                friction_arms = [normal * zero; 2];
                for (arms, &weight) in arms.iter().zip(&weights).take(self.point_count) {
                    friction_arms =
                        [friction_arms[0] + arms[0] * (weight * scale), friction_arms[1] + arms[1] * (weight * scale)];
                }
                for (arms, &weight) in arms.iter().zip(&weights).take(self.point_count) {
                    mean += (arms[0] - friction_arms[0]).dot(arms[0] - friction_arms[0]).sqrt() * (weight * scale);
                }
                patch_radius = patch_radius.max_deterministic(mean);
            }

            let (friction, tangent) = (&mut self.friction, compute_tangent(normal));
            let mut max_inverse_mass = zero;
            for (row, direction) in friction.rows.iter_mut().zip([tangent, normal.cross(tangent)]) {
                let angular_term = row.prepare(
                    &frames,
                    [friction_arms[0].cross(direction), friction_arms[1].cross(direction)],
                    inertia_scale,
                );
                max_inverse_mass =
                    max_inverse_mass.max_deterministic(angular_term + (inverse_mass * direction).dot(direction));
                row.impulse.store(Vec3s::from_float4(friction_force).dot(direction) * params.substep);
            }
            let [tangent_row, bitangent_row, twist_row] = &mut friction.rows;
            let coupling = Vec3s::load(simd, &tangent_row.jacobians[0])
                .dot(Vec3s::load(simd, &bitangent_row.jacobians[0]))
                + Vec3s::load(simd, &tangent_row.jacobians[1]).dot(Vec3s::load(simd, &bitangent_row.jacobians[1]))
                    * inertia_scale;
            friction.effective_mass.store(invert_or_zero(max_inverse_mass + coupling.abs()));
            friction.twist_mass.store(invert_or_zero(twist_row.prepare(&frames, [normal; 2], inertia_scale)));
            twist_row.impulse.store(friction_force[3] * params.substep);
            tangent.store(&mut friction.tangent);
            friction.coefficient.store(normal_and_friction[3]);
            friction.twist_coefficient.store(normal_and_friction[3] * patch_radius);
        });
    }

    #[inline(always)]
    fn solve<S: Simd>(&mut self, simd: S, pass: Pass, bodies: &mut BatchBodies, params: &SubstepParams) {
        match pass {
            Pass::WarmStart => self.warm_start(simd, bodies),
            Pass::Solve => self.solve_pass::<S, false>(simd, bodies, params),
            Pass::Relax => self.solve_pass::<S, true>(simd, bodies, params),
        }
    }

    fn deformations(&self) -> &Deformation<SimdArray<f32>> {
        &self.deformations
    }

    #[inline(never)]
    fn store_results<S: Simd>(&mut self, simd: S, params: &SubstepParams) {
        kernel!(simd, {
            self.measure_deformations(simd, params);
            let (inverse_substep, mut normal_forces) = (params.substep.recip(), [splat_f32(simd, 0.0); 4]);
            let mut min_separation =
                self.peak_impulse.load(simd).simd_gt(0.0).select(splat_f32(simd, 0.0), splat_f32(simd, f32::MAX));
            for (force, point) in normal_forces.iter_mut().zip(&self.points).take(self.point_count) {
                (*force, min_separation) = (
                    point.row.impulse.load(simd) * inverse_substep,
                    min_separation.min_deterministic(point.separation.load(simd)),
                );
            }
            let (friction_force, twist) = (
                self.friction_impulse(simd) * inverse_substep,
                self.friction.rows[2].impulse.load(simd) * inverse_substep,
            );
            scatter_float8_with(
                [normal_forces, [friction_force.x, friction_force.y, friction_force.z, twist]],
                #[inline(always)]
                |lane, forces| self.forces[lane] = forces,
            );
            self.points[0].separation.store(min_separation);
        });
    }
}

impl ContactBatch {
    /// Takes the lesser of each penetration and the penetration that its force would sustain.
    #[inline(always)]
    fn measure_deformations<S: Simd>(&mut self, simd: S, params: &SubstepParams) {
        let (zero, compliance) = (splat_f32(simd, 0.0), self.softness.compliance.load(simd));
        let (mut penetration, mut effective_mass) = (zero, splat_f32(simd, f32::MIN_POSITIVE));
        for point in self.points.iter().take(self.point_count) {
            let mass = point.effective_mass.load(simd).max_deterministic(f32::MIN_POSITIVE);
            let sustained = point.row.impulse.load(simd) * compliance / mass;
            penetration = penetration.max_deterministic(sustained.min_deterministic(-point.separation.load(simd)));
            effective_mass = effective_mass.max_deterministic(mass);
        }
        let peak_impulse = self.peak_impulse.load(simd);
        let peak = (peak_impulse * compliance / effective_mass).min_deterministic(-self.min_separation.load(simd));
        let inverse_thickness = splat_f32(simd, 1.0) / self.deformations.length_scale.load(simd);
        self.deformations.strain.store(penetration * inverse_thickness);
        self.deformations.peak_strain.store(peak * inverse_thickness);
        self.deformations.force.store(peak_impulse * params.substep.recip());
    }

    /// The accumulated tangential impulse, in world space.
    #[inline(always)]
    fn friction_impulse<S: Simd>(&self, simd: S) -> Vec3s<S> {
        let (tangent, [tangent_row, bitangent_row, _]) =
            (Vec3s::load(simd, &self.friction.tangent), &self.friction.rows);
        tangent * tangent_row.impulse.load(simd)
            + Vec3s::load(simd, &self.normal).cross(tangent) * bitangent_row.impulse.load(simd)
    }

    /// Applies `impulse` to the linear velocities, and stores the bodies' velocities.
    #[inline(always)]
    fn store<S: Simd>(
        &self,
        bodies: &mut BatchBodies,
        [mut a, mut b]: [Velocities<S>; 2],
        impulse: Vec3s<S>,
        normal_impulse: Floats<S>,
    ) {
        a.linear = a.linear - Vec3s::load(normal_impulse.simd, &self.masses[0].inverse_mass) * impulse;
        b.linear = b.linear + Vec3s::load(normal_impulse.simd, &self.masses[1].inverse_mass) * impulse;
        bodies.store_velocities(0, Velocities { contact_flag: a.contact_flag + normal_impulse, ..a });
        bodies.store_velocities(1, Velocities { contact_flag: b.contact_flag + normal_impulse, ..b });
    }

    #[inline(never)]
    fn warm_start<S: Simd>(&mut self, simd: S, bodies: &mut BatchBodies) {
        kernel!(simd, {
            let mut velocities = [bodies.load_velocities(simd, 0), bodies.load_velocities(simd, 1)];
            let (inertia_scale, mut normal_impulse) = (self.masses[1].inertia_scale.load(simd), splat_f32(simd, 0.0));
            for point in self.points.iter().take(self.point_count) {
                point.row.apply(&mut velocities, point.row.impulse.load(simd), inertia_scale);
                normal_impulse += point.row.impulse.load(simd);
            }
            for row in &self.friction.rows {
                row.apply(&mut velocities, row.impulse.load(simd), inertia_scale);
            }
            self.store(
                bodies,
                velocities,
                Vec3s::load(simd, &self.normal) * normal_impulse + self.friction_impulse(simd),
                splat_f32(simd, 0.0),
            );
        });
    }

    #[inline(never)]
    fn solve_pass<S: Simd, const IS_RELAX: bool>(&mut self, simd: S, bodies: &mut BatchBodies, params: &SubstepParams) {
        kernel!(simd, {
            let (normal, inertia_scale, zero) =
                (Vec3s::load(simd, &self.normal), self.masses[1].inertia_scale.load(simd), splat_f32(simd, 0.0));
            if IS_RELAX {
                let displacements = [bodies.load_displacements(simd, 0), bodies.load_displacements(simd, 1)];
                let linear_separation = (displacements[1].linear - displacements[0].linear).dot(normal);
                let mut min_separation = self.min_separation.load(simd);
                for point in self.points.iter_mut().take(self.point_count) {
                    let separation = point.initial_separation.load(simd)
                        + linear_separation
                        + point.row.relative_speed(simd, &displacements);
                    point.separation.store(separation);
                    min_separation = min_separation.min_deterministic(separation);
                }
                self.min_separation.store(min_separation);
            }
            let (bias_rate, mass_scale) = (self.softness.bias_rate.load(simd), self.softness.mass_scale.load(simd));
            let max_push_speed = self.max_push_speed.load(simd);
            let mut velocities = [bodies.load_velocities(simd, 0), bodies.load_velocities(simd, 1)];
            let (linear_speed, inverse_effective_mass) =
                ((velocities[1].linear - velocities[0].linear).dot(normal), self.inverse_effective_mass.load(simd));
            let (mut impulse_change, mut normal_impulse, inverse_substep) = (zero, zero, params.substep.recip());
            for point in self.points.iter_mut().take(self.point_count) {
                let (separation, old_impulse) = (point.separation.load(simd), point.row.impulse.load(simd));
                let is_separated = separation.simd_gt(0.0);
                // A speculative point may close its separation within the substep, and no more.
                let bias = is_separated.select(
                    separation * inverse_substep,
                    if IS_RELAX { zero } else { (separation * bias_rate).max_deterministic(-max_push_speed) },
                );
                let mass_scale = match IS_RELAX {
                    // Points that have not touched yet are left for the next substep, which may contain a bounce.
                    true => (is_separated & old_impulse.simd_eq(0.0)).select(zero, splat_f32(simd, 1.0)),
                    false => is_separated.select(splat_f32(simd, 1.0), mass_scale),
                };
                let relative_speed = (linear_speed + bias + inverse_effective_mass * impulse_change)
                    + point.row.relative_speed(simd, &velocities);
                let impulse = (old_impulse * mass_scale
                    - relative_speed * (point.effective_mass.load(simd) * mass_scale))
                    .max_deterministic(0.0);
                impulse_change += point.row.update_impulse(&mut velocities, impulse, inertia_scale);
                normal_impulse += impulse;
            }
            let mut impulse = normal * impulse_change;
            if IS_RELAX {
                let inverse_mass =
                    Vec3s::load(simd, &self.masses[0].inverse_mass) + Vec3s::load(simd, &self.masses[1].inverse_mass);
                let velocity = velocities[1].linear - velocities[0].linear + inverse_mass * impulse;
                impulse = impulse
                    + self.friction.solve_friction(&mut velocities, (normal, velocity), normal_impulse, inertia_scale);
            } else {
                self.peak_impulse.store(self.peak_impulse.load(simd).max_deterministic(normal_impulse));
            }
            self.store(bodies, velocities, impulse, normal_impulse);
        });
    }

    /// Returns the linear and scaled angular impulse of the normal rows of `lane` on each body, and the sum of each
    /// row's impulse times its bias.
    #[inline]
    pub fn sum_normal_impulses(&self, lane: usize, substep: f32) -> ([ScaledTwist; 2], f32) {
        let get_vector = |lanes: &Vec3Lanes| Vec3::from(lanes.each_ref().map(|values| values.0[lane % LANES]));
        let (mut normal_impulse, mut angular, mut bias_work) = (0.0, [Vec3::ZERO; 2], 0.0);
        for point in self.points.iter().take(self.point_count) {
            let impulse = point.row.impulse.0[lane % LANES];
            normal_impulse += impulse;
            angular = [0, 1].map(|side| angular[side] + get_vector(&point.row.jacobians[side]) * impulse);
            let separation = point.separation.0[lane % LANES];
            let push_bias = (separation * self.get_bias_rate(lane)).max(-self.max_push_speed.0[lane % LANES]);
            bias_work += impulse * if separation > 0.0 { separation / substep } else { push_bias };
        }
        let linear = get_vector(&self.normal) * normal_impulse;
        ([[-linear, -angular[0]], [linear, angular[1]]], bias_work)
    }

    pub fn get_bias_rate(&self, lane: usize) -> f32 {
        self.softness.bias_rate.0[lane % LANES]
    }

    /// Sets the bias rate of `lane` to at most `max_rate`, so that `deceleration` cancels the push speed of its deepest
    /// point at the surface.
    #[inline]
    pub fn limit_push_speed(&mut self, lane: usize, max_rate: f32, deceleration: f32) {
        let separations = self.points.iter().take(self.point_count).map(|point| point.separation.0[lane % LANES]);
        let penetration = separations.fold(0.0, |max, separation| if -separation > max { -separation } else { max });
        self.softness.bias_rate.0[lane % LANES] = (2.0 * deceleration / penetration).sqrt().min(max_rate);
    }

    /// Scales the accumulated impulses of `lane`, and leaves the bodies' velocities unchanged.
    #[inline]
    pub fn scale_impulses(&mut self, lane: usize, scale: f32) {
        let normal_rows = self.points.iter_mut().take(self.point_count).map(|point| &mut point.row);
        normal_rows.chain(&mut self.friction.rows).for_each(|row| row.impulse.0[lane % LANES] *= scale);
    }

    #[inline]
    pub fn write_back(&self, lane: usize, manifold: &mut Manifold) {
        manifold.forces = bytemuck::cast::<_, ContactForces>(self.forces[lane % LANES]);
        manifold.bounce_clearance = 0;
        manifold.distance = self.points[0].separation.0[lane % LANES];
    }
}

impl FrictionRows {
    /// Solves the three friction rows, given the relative linear `velocity`. Updates the angular velocities, and
    /// returns the linear impulse that remains to be applied.
    #[inline(always)]
    fn solve_friction<S: Simd>(
        &mut self,
        velocities: &mut [Velocities<S>; 2],
        (normal, velocity): (Vec3s<S>, Vec3s<S>),
        normal_impulse: Floats<S>,
        inertia_scale: Floats<S>,
    ) -> Vec3s<S> {
        let (simd, [tangent_row, bitangent_row, twist_row]) = (normal_impulse.simd, &mut self.rows);
        let max_twist = self.twist_coefficient.load(simd) * normal_impulse;
        let twist =
            twist_row.impulse.load(simd) - twist_row.relative_speed(simd, velocities) * self.twist_mass.load(simd);
        twist_row.update_impulse(
            velocities,
            twist.max_deterministic(-max_twist).min_deterministic(max_twist),
            inertia_scale,
        );

        let (tangent, effective_mass) = (Vec3s::load(simd, &self.tangent), self.effective_mass.load(simd));
        let bitangent = normal.cross(tangent);
        let first = tangent_row.impulse.load(simd)
            - (velocity.dot(tangent) + tangent_row.relative_speed(simd, velocities)) * effective_mass;
        let second = bitangent_row.impulse.load(simd)
            - (velocity.dot(bitangent) + bitangent_row.relative_speed(simd, velocities)) * effective_mass;
        let scale = (self.coefficient.load(simd) * normal_impulse / (first * first + second * second).sqrt())
            .min_deterministic(1.0);
        tangent * tangent_row.update_impulse(velocities, first * scale, inertia_scale)
            + bitangent * bitangent_row.update_impulse(velocities, second * scale, inertia_scale)
    }
}
