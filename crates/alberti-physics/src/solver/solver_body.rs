//! The solver's copy of each body, laid out for transposed SIMD loads.
//!
//! A body's inverse inertia is factored as `I⁻¹ = R Rᵀ` (Cholesky), and its angular velocity is stored as `R⁻¹ ω`. One
//! vector, `Rᵀ (r × n)`, then serves as both the angular Jacobian and the response to an impulse, which halves what a
//! batch must store.

use super::restart::ScaledTwist;
use crate::RigidBody;
use crate::integrate::StepMotion;
use alberti_core::math::{Mat3, Quat, Vec3, Vec4, vec3};
use alberti_core::simd::*;

pub type Float4 = [f32; 4];

/// A body during a step. Contacts read only its first cache line while they are solved.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct SolverBody {
    /// Linear and scaled angular velocity. `velocity[0][3]` is positive once a constraint has acted on the body.
    pub velocity: [Float4; 2],
    /// The integral of `velocity` over the substeps so far, plus the remainders of the body's pose.
    pub displacement: [Float4; 2],
    pub rotation: Float4,
    /// The initial center of mass and the inverse mass per axis, followed by `R.xx` and `R.yy` respectively.
    center: Float4,
    inverse_mass: Float4,
    /// The entries of `R` at yx, zx, zy and zz.
    inertia_factor: Float4,
    /// `velocity` at the start of this substep.
    previous_velocity: [Float4; 2],
}

/// Returns the lower triangular `R` with `R Rᵀ = matrix`. A locked axis gives a column of zeros.
#[inline]
fn compute_cholesky_factor(matrix: &Mat3) -> Mat3 {
    if *matrix == Mat3::IDENTITY * matrix.x_axis.x {
        return Mat3::IDENTITY * matrix.x_axis.x.sqrt();
    }
    let column = |remainder: Vec3, pivot: f32| if pivot > 0.0 { remainder * pivot.sqrt().recip() } else { Vec3::ZERO };
    let x = column(matrix.x_axis, matrix.x_axis.x);
    let y = (matrix.y_axis - x * x.y).with_x(0.0);
    let y = column(y, y.y);
    Mat3::from_cols(x, y, Vec3::Z * (matrix.z_axis.z - x.z * x.z - y.z * y.z).max(0.0).sqrt())
}

impl SolverBody {
    /// Copies `body`, with the external forces of the first substep applied.
    #[inline]
    pub fn new(body: &RigidBody, dt: f32, substep_count: usize) -> Self {
        let inertia_factor =
            if body.is_dynamic() { compute_cholesky_factor(&body.inverse_inertia()) } else { Mat3::IDENTITY };
        let Mat3 { x_axis: x, y_axis: y, z_axis: z } = inertia_factor;
        let pivots = vec3(x.x, y.y, z.z);
        let pivots = Vec3::select(pivots.cmpgt(Vec3::ZERO), pivots.recip(), Vec3::ZERO);
        let pack = |velocity: Vec3, angular_velocity: Vec3| {
            let first = angular_velocity.x * pivots.x;
            let second = (angular_velocity.y - x.y * first) * pivots.y;
            [
                velocity.extend(0.0).into(),
                [first, second, (angular_velocity.z - x.z * first - y.z * second) * pivots.z, 0.0],
            ]
        };
        // A body that bounces moves straight to its final position, and gets its true velocity back afterward.
        let (rate, substep_fraction) = (dt.recip(), (substep_count as f32).recip());
        let (velocity, angular_velocity) = (
            body.velocity + body.bounce_state.linear_offset * rate,
            body.angular_velocity + body.bounce_state.angular_offset * rate,
        );
        Self {
            velocity: pack(
                velocity + body.velocity_delta * substep_fraction,
                angular_velocity + body.angular_velocity_delta * substep_fraction,
            ),
            displacement: pack(body.remainders.center, body.remainders.rotation),
            rotation: body.rotation.into(),
            center: body.center.extend(x.x).into(),
            inverse_mass: body.inverse_mass().extend(y.y).into(),
            inertia_factor: [x.y, x.z, y.z, z.z],
            previous_velocity: pack(velocity, angular_velocity),
        }
    }

    /// Repeats the velocity change that forces and constraints caused in the last substep. That warm starts every
    /// constraint with its last impulse, without visiting any.
    #[inline]
    pub fn warm_start_substep(&mut self) {
        for (velocity, previous_velocity) in
            self.velocity.as_flattened_mut().iter_mut().zip(self.previous_velocity.as_flattened_mut())
        {
            *velocity += *velocity - std::mem::replace(previous_velocity, *velocity);
        }
    }

    #[inline]
    pub fn get_velocities(&self) -> ScaledTwist {
        self.velocity.map(|velocity| Vec3::from_slice(&velocity))
    }

    /// Returns the change of the velocities since the start of this substep.
    #[inline]
    pub fn get_substep_change(&self) -> ScaledTwist {
        [0, 1].map(|part| Vec3::from_slice(&self.velocity[part]) - Vec3::from_slice(&self.previous_velocity[part]))
    }

    #[inline]
    pub fn add_velocities(&mut self, changes: ScaledTwist) {
        for (velocity, change) in self.velocity.iter_mut().zip(changes) {
            (Vec3::from_slice(velocity) + change).write_to_slice(velocity);
        }
    }

    /// Moves the linear and angular velocity toward `frame_velocity` and zero, by `fraction` of the way.
    pub fn damp_velocities(&mut self, frame_velocity: Vec3, fraction: f32) {
        for (velocity, target) in self.velocity.iter_mut().zip([frame_velocity, Vec3::ZERO]) {
            let damped = Vec3::from_slice(velocity) * (1.0 - fraction) + target * fraction;
            damped.write_to_slice(velocity);
        }
    }

    #[inline]
    pub fn get_step_motion(&self, body: &RigidBody, dt: f32) -> Option<StepMotion> {
        let [yx, zx, zy, zz] = self.inertia_factor;
        let to_world = |[x, y, z, _]: Float4| {
            vec3(self.center[3] * x, yx * x + self.inverse_mass[3] * y, zx * x + zy * y + zz * z)
        };
        (self.velocity[0][3] > 0.0 && body.is_dynamic()).then(|| StepMotion {
            displacement: Vec4::from(self.displacement[0]).truncate() - body.remainders.center,
            rotation_vector: to_world(self.displacement[1]) - body.remainders.rotation,
            rotation: (body.joint_count > 0).then(|| Quat::from_array(self.rotation)),
            is_constrained: true,
            velocity: Vec4::from(self.velocity[0]).truncate() - body.bounce_state.linear_offset * dt.recip(),
            angular_velocity: to_world(self.velocity[1]) - body.bounce_state.angular_offset * dt.recip(),
        })
    }
}

/// Integrates positions over one substep, for whole vectors of bodies. Only the first `jointed_count` need
/// orientations.
#[inline(never)]
pub fn integrate_positions<S: Simd>(simd: S, bodies: &mut [SolverBody], jointed_count: usize, substep: f32) {
    kernel!(simd, {
        for (index, bodies) in bodies.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            for body in &mut *bodies {
                for (sum, velocity) in body.displacement.as_flattened_mut().iter_mut().zip(body.velocity.as_flattened())
                {
                    *sum += velocity * substep;
                }
            }
            if index * LANES >= jointed_count {
                continue;
            }
            let frame = BodyFrames::load(
                simd,
                #[inline(always)]
                |lane| &bodies[lane],
            );
            let angular_velocity = frame.inertia_factor.to_world(Vec3s::from_float4(gather_float4_with(
                simd,
                #[inline(always)]
                |lane| bodies[lane].velocity[1],
            )));
            let Quats { xyz, w } = Quats::from_scaled_axis(angular_velocity * substep).mul_quat(frame.rotation);
            scatter_float4_with(
                [xyz.x, xyz.y, xyz.z, w],
                #[inline(always)]
                |lane, quad| bodies[lane].rotation = quad,
            );
        }
    });
}

/// `R` in each lane: its diagonal, and its entries at yx, zx and zy.
#[derive(Clone, Copy)]
pub struct InertiaFactors<S: Simd>(pub Vec3s<S>, pub Vec3s<S>);

impl<S: Simd> InertiaFactors<S> {
    /// Returns `ω` from the stored `R⁻¹ ω`.
    #[inline(always)]
    fn to_world(self, scaled: Vec3s<S>) -> Vec3s<S> {
        let (Vec3s { x, y, z }, lower) = (self.0 * scaled, self.1);
        Vec3s::new(x, y + lower.x * scaled.x, z + lower.y * scaled.x + lower.z * scaled.y)
    }

    /// Returns `Rᵀ torque`: the change of the stored angular velocity for the angular impulse `torque`.
    #[inline(always)]
    pub fn transform_jacobian(self, torque: Vec3s<S>) -> Vec3s<S> {
        let (Vec3s { x, y, z }, lower) = (self.0 * torque, self.1);
        Vec3s::new(x + lower.x * torque.y + lower.y * torque.z, y + lower.z * torque.z, z)
    }
}

/// The pose and mass properties of a body in each lane.
#[derive(Clone, Copy)]
pub struct BodyFrames<S: Simd> {
    pub center: Vec3s<S>,
    pub rotation: Quats<S>,
    pub inverse_mass: Vec3s<S>,
    pub inertia_factor: InertiaFactors<S>,
}

impl<S: Simd> BodyFrames<S> {
    #[inline(always)]
    pub fn load<'a>(simd: S, body: impl Fn(usize) -> &'a SolverBody) -> Self {
        let rotation = Quats::from_float4(gather_float4_with(
            simd,
            #[inline(always)]
            |lane| body(lane).rotation,
        ));
        let center = gather_float4_with(
            simd,
            #[inline(always)]
            |lane| body(lane).center,
        );
        let inverse_mass = gather_float4_with(
            simd,
            #[inline(always)]
            |lane| body(lane).inverse_mass,
        );
        let inertia_factor = gather_float4_with(
            simd,
            #[inline(always)]
            |lane| body(lane).inertia_factor,
        );
        let inertia_factor = InertiaFactors(
            Vec3s::new(center[3], inverse_mass[3], inertia_factor[3]),
            Vec3s::from_float4(inertia_factor),
        );
        Self {
            center: Vec3s::from_float4(center),
            rotation,
            inverse_mass: Vec3s::from_float4(inverse_mass),
            inertia_factor,
        }
    }
}

/// A velocity or displacement in each lane, with the angular part scaled by `R⁻¹`.
#[derive(Clone, Copy)]
pub struct Velocities<S: Simd> {
    pub linear: Vec3s<S>,
    pub angular: Vec3s<S>,
    pub contact_flag: Floats<S>,
}
