//! The run-time state of a rigid body: pose, velocity, mass properties and per-step predictions.

use super::compensation::Remainders;
use super::proxy::PairLimit;
use super::proxy::Proxy;
use super::rotation::integrate_rotation;
use super::substep_level::SubstepLevel;
use super::{Body, BodyId, BodyKind, Collider};
use alberti_core::archive::Archive;
use alberti_core::math::{Aabb, Affine3, Isometry, Mat3, Quat, Vec3};

/// The largest distance at which speculative contacts are created, in meters. Box2D and Jolt use the same value.
const MAX_SPECULATIVE_MARGIN: f32 = 0.02;
/// The speculative margin of a small body, as a fraction of its bounding radius.
const MARGIN_FRACTION: f32 = 0.1;
/// The linear slop, as a fraction of the margin or the inradius, whichever is less.
const SLOP_FRACTION: f32 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive)]
pub(super) enum State {
    Awake,
    /// Skipped by steps. Static bodies are always in this state.
    Asleep,
    /// Its index stays reserved until the next step has ended its contacts.
    Removed,
}

/// A body in a [`Simulation`](super::Simulation), which has the methods that change it.
// The fields that the narrow phase reads for every pair come first, to fill one cache line. The others that
// `set_pose` accesses, up to `remainders`, are in the next few.
#[derive(Clone, Debug, Archive)]
#[repr(C, align(64))]
pub struct RigidBody {
    /// The center of mass in world space, in meters.
    pub(super) center: Vec3,
    /// The collider's radius for rotational sweeps, in meters: zero for a sphere. Cached for locality.
    pub(super) rotation_radius: f32,
    pub(super) rotation: Quat,
    /// The predicted displacement of the center of mass over the next step, without contacts, in meters.
    pub(super) displacement: Vec3,
    /// An upper bound on what rotation adds to `displacement` at any surface point, in meters.
    pub(super) angular_reach: f32,
    /// In kilograms; infinite unless the body is dynamic.
    pub(super) mass: f32,
    /// The speculative contact margin, in meters.
    pub(super) margin: f32,
    pub(super) kind: BodyKind,
    pub(super) state: State,
    pub(super) is_sensor: bool,
    /// Whether `proxy` has changed since the broad phase last found pairs.
    pub(super) has_moved: bool,
    /// The substep level of its island.
    pub(super) substep_level: SubstepLevel,
    /// Whether `restitution` is positive. Cached for locality.
    pub(super) has_restitution: bool,
    pub(super) pair_limit: PairLimit,
    /// Whether the user has changed it since its motion was predicted.
    pub(super) is_dirty: bool,

    /// The rotation as a matrix.
    pub(super) axes: Mat3,
    pub(super) velocity: Vec3,
    pub(super) angular_velocity: Vec3,
    pub(super) friction: f32,
    pub(super) restitution: f32,
    /// In kg/m³. It determines the mass of a dynamic body, unless `has_explicit_mass`.
    density: f32,
    pub(super) collider: Collider,
    pub(super) id: BodyId,
    /// The time for which it has been below the sleep threshold, in seconds.
    pub(super) sleep_timer: f32,
    /// The next body in the circular list of its sleeping island.
    pub(super) next_in_island: u32,
    pub(super) joint_count: u32,
    pub(super) remainders: Remainders,
    /// The changes of linear and angular velocity that external forces cause over the next step.
    pub(super) velocity_delta: Vec3,
    pub(super) angular_velocity_delta: Vec3,
    /// Per world axis: 1 if it is free, and 0 if it is locked.
    pub(super) linear_mask: Vec3,
    pub(super) angular_mask: Vec3,
    /// The body-space inertia tensor per kilogram, and its inverse.
    unit_inertia: [Mat3; 2],
    pub(super) bounce_state: BounceState,
    pub(super) external: ExternalForces,
    pub(super) proxy: Proxy,
    /// The mass of the body that dominates its island, divided by its own; 1 if there is none.
    pub(super) dominant_mass_ratio: f32,
    has_explicit_mass: bool,
    /// Whether its collider was replaced since the last step, so that its manifolds are stale.
    pub(super) has_new_collider: bool,
    /// Whether the inertia tensor is a multiple of the identity.
    is_isotropic: bool,
    pub(super) is_wet: bool,
    /// Whether it has sunk so far into a non-dynamic body that even slow motion must be swept.
    pub(super) is_deeply_penetrating: bool,
    /// Whether its velocity only serves a kinematic target, and is cleared after the step.
    pub(super) stops_after_step: bool,
    /// The linear and angular velocity with which it reached a kinematic target in the last step. They are reported
    /// until its velocity is set or the next step ends, and never move it.
    pub(super) arrival_velocities: Option<[Vec3; 2]>,
    /// For a character's body, the index of the dynamic body that it stands on and does not collide with; otherwise 0.
    pub(super) ground_index: u32,
}

/// The forces on a body other than contacts and joints.
#[derive(Clone, Debug, Archive)]
pub(super) struct ExternalForces {
    pub gravity_scale: f32,
    pub wind_scale: f32,
    pub drag: f32,
    pub spin_drag: f32,
    pub thrust: Vec3,
    /// The accumulated force and torque, which are cleared after each step.
    pub force: Vec3,
    pub torque: Vec3,
}

/// The effect of this step's bounces on a body. Bounces change its velocity at the start of the step, and the offsets
/// correct the pose for the time before each one.
#[derive(Clone, Copy, Debug, Default, Archive)]
pub(super) struct BounceState {
    /// The velocity that the bounces added, in meters per second.
    pub velocity_change: Vec3,
    /// The displacement relative to having had the new velocity from the start of the step, in meters.
    pub linear_offset: Vec3,
    /// The corresponding rotation vector, in radians.
    pub angular_offset: Vec3,
    /// The time of the last bounce, in seconds into the step. Zero means that there was none.
    pub time: f32,
}

impl BounceState {
    /// Returns the final linear and angular velocity of free flight minus those that the solver integrates.
    #[inline]
    pub fn get_deferred_changes(&self, dt: f32) -> [Vec3; 2] {
        [self.linear_offset, self.angular_offset].map(|offset| offset * -dt.recip())
    }
}

impl RigidBody {
    /// Creates a sleeping body. `body` must have passed [`Body::check`].
    pub(super) fn new(body: Body, id: BodyId) -> Self {
        let Body { kind, collider, gravity_scale, wind_scale, drag, spin_drag, thrust, .. } = body;
        let rotation = body.rotation.normalize();
        let to_mask = |locks: [bool; 3]| Vec3::from(locks.map(|is_locked| if is_locked { 0.0 } else { 1.0 }));
        let (linear_mask, angular_mask) = (to_mask(body.locks.position), to_mask(body.locks.rotation));
        let mut rigid_body = Self {
            center: body.position + rotation * collider.center_of_mass,
            rotation_radius: 0.0,
            rotation,
            displacement: Vec3::ZERO,
            angular_reach: 0.0,
            mass: body.mass.filter(|_| kind == BodyKind::Dynamic).unwrap_or(f32::INFINITY),
            restitution: body.restitution,
            margin: 0.0,
            kind,
            state: State::Asleep,
            is_sensor: body.sensor,
            has_moved: false,
            substep_level: SubstepLevel::default(),
            has_restitution: body.restitution > 0.0,
            pair_limit: PairLimit::None,
            axes: Mat3::from_quat(rotation),
            velocity: body.velocity * linear_mask,
            angular_velocity: body.spin * angular_mask,
            friction: body.friction,
            collider,
            velocity_delta: Vec3::ZERO,
            angular_velocity_delta: Vec3::ZERO,
            linear_mask,
            angular_mask,
            unit_inertia: [Mat3::IDENTITY; 2],
            bounce_state: BounceState::default(),
            remainders: Remainders::default(),
            external: ExternalForces {
                gravity_scale,
                wind_scale,
                drag,
                spin_drag,
                thrust,
                force: Vec3::ZERO,
                torque: Vec3::ZERO,
            },
            proxy: Proxy::new(body.layer, body.ignores),
            id,
            sleep_timer: 0.0,
            next_in_island: id.index,
            joint_count: 0,
            dominant_mass_ratio: 1.0,
            density: body.density,
            has_explicit_mass: body.mass.is_some(),
            has_new_collider: false,
            is_isotropic: true,
            is_wet: false,
            is_deeply_penetrating: false,
            is_dirty: false,
            stops_after_step: false,
            arrival_velocities: None,
            ground_index: 0,
        };
        rigid_body.update_shape_properties();
        rigid_body
    }

    /// Replaces the collider, and keeps the pose of the origin and the velocity field.
    pub(super) fn set_collider(&mut self, collider: Collider) {
        let offset = self.rotation * (collider.center_of_mass - self.collider.center_of_mass);
        self.velocity += self.angular_velocity.cross(offset) * self.linear_mask;
        (self.center, self.collider) = (self.center + offset, collider);
        self.update_shape_properties();
    }

    /// Computes the margin and the mass properties from the collider.
    fn update_shape_properties(&mut self) {
        let collider = &self.collider;
        self.rotation_radius = collider.angular_motion_radius;
        self.margin =
            (MARGIN_FRACTION * collider.bounding_radius).min(collider.inner_radius).min(MAX_SPECULATIVE_MARGIN);
        if self.is_dynamic() {
            let mass_properties = collider.mass_properties();
            let unit_inertia = mass_properties.inertia * mass_properties.volume.recip();
            self.unit_inertia = [unit_inertia, unit_inertia.as_dmat3().inverse().as_mat3()];
            self.is_isotropic = unit_inertia == Mat3::IDENTITY * unit_inertia.x_axis.x;
            if !self.has_explicit_mass {
                self.mass = self.density * mass_properties.volume;
            }
        }
    }

    /// The body's handle in its simulation.
    pub fn id(&self) -> BodyId {
        self.id
    }

    /// The motion type: static, kinematic or dynamic.
    pub fn kind(&self) -> BodyKind {
        self.kind
    }

    /// The collision shape.
    pub fn collider(&self) -> &Collider {
        &self.collider
    }

    /// The world position of the collider's origin, in meters.
    pub fn position(&self) -> Vec3 {
        self.center - self.rotation * self.collider.center_of_mass
    }

    /// The orientation in world space.
    pub fn rotation(&self) -> Quat {
        self.rotation
    }

    /// The transform from collider space to world space.
    pub fn pose(&self) -> Isometry {
        Isometry::new(self.position(), self.rotation)
    }

    /// The center of mass in world space, in meters.
    #[doc(alias = "center_of_mass")]
    pub fn center(&self) -> Vec3 {
        self.center
    }

    /// The linear velocity of the center of mass, in meters per second. For a body that has just reached a
    /// [kinematic target](super::Simulation::move_to), it is that of the last step.
    pub fn velocity(&self) -> Vec3 {
        self.arrival_velocities.map_or(self.velocity, |[linear, _]| linear)
    }

    /// The angular velocity in world space, in radians per second.
    #[doc(alias = "angular_velocity")]
    pub fn spin(&self) -> Vec3 {
        self.arrival_velocities.map_or(self.angular_velocity, |[_, angular]| angular)
    }

    /// The velocity of the body's material at the world position `point`.
    pub fn velocity_at(&self, point: Vec3) -> Vec3 {
        self.velocity() + self.spin().cross(point - self.center)
    }

    /// The velocity at the world position `point` with which the body begins the next step.
    #[inline]
    pub(super) fn predict_velocity_at(&self, point: Vec3) -> Vec3 {
        self.velocity + self.angular_velocity.cross(point - self.center)
    }

    /// The mass in kilograms; infinite unless the body is dynamic.
    pub fn mass(&self) -> f32 {
        self.mass
    }

    /// The world-space inertia tensor about the center of mass, in kg·m². It is finite only for a dynamic body.
    pub fn inertia(&self) -> Mat3 {
        self.to_world_tensor(&self.unit_inertia[0]) * self.mass
    }

    /// The world-space AABB of the collider.
    pub fn bounds(&self) -> Aabb {
        self.collider.bounds(&self.world_from_body())
    }

    /// Whether steps skip the body until something wakes it. A static body is always asleep.
    pub fn is_asleep(&self) -> bool {
        self.state != State::Awake
    }

    /// Whether a dynamic body is at least partly submerged.
    #[doc(alias = "is_submerged")]
    pub fn is_wet(&self) -> bool {
        self.is_wet
    }

    /// Whether it reports overlaps instead of colliding.
    pub fn is_sensor(&self) -> bool {
        self.is_sensor
    }

    /// The collision layer, in [0, 31].
    pub fn layer(&self) -> u32 {
        self.proxy.layer.trailing_zeros()
    }

    /// The bit mask of the layers that it does not collide with.
    #[doc(alias = "ignored_layers")]
    pub fn ignores(&self) -> u32 {
        self.proxy.ignores
    }

    #[inline]
    pub(super) fn is_dynamic(&self) -> bool {
        self.kind == BodyKind::Dynamic
    }

    /// Whether it is static and not a sensor.
    #[inline]
    pub(super) fn is_static_obstacle(&self) -> bool {
        self.kind == BodyKind::Static && !self.is_sensor
    }

    /// The diameter of the largest sphere that fits in every convex part, in meters; infinite unless it is dynamic.
    #[inline]
    pub(super) fn thickness(&self) -> f32 {
        if self.is_dynamic() { 2.0 * self.collider.inner_radius } else { f32::INFINITY }
    }

    /// The squared edge of the cube that has the body's least moment of inertia for its mass, in m².
    pub(super) fn width_squared(&self) -> f32 {
        6.0 * self.unit_inertia[0].diagonal().min_element()
    }

    /// The linear slop: the penetration that is too small to matter, in meters.
    #[inline]
    pub(super) fn slop(&self) -> f32 {
        SLOP_FRACTION * self.margin.min(self.collider.inner_radius)
    }

    /// The transform to world space from the collider's space, with the origin at the center of mass.
    #[inline]
    pub(super) fn world_from_body(&self) -> Affine3 {
        Affine3::from_mat3_translation(self.axes, self.center)
    }

    #[inline]
    pub(super) fn set_transform(&mut self, center: Vec3, rotation: Quat) {
        (self.center, self.rotation, self.axes) = (center, rotation, Mat3::from_quat(rotation));
    }

    /// The inverse mass along each world axis; zero along locked ones.
    #[inline]
    pub(super) fn inverse_mass(&self) -> Vec3 {
        self.linear_mask * self.mass.recip()
    }

    /// The world-space inverse inertia tensor, restricted to the axes that are not locked.
    #[inline]
    pub(super) fn inverse_inertia(&self) -> Mat3 {
        if !self.is_dynamic() {
            return Mat3::ZERO;
        }
        if self.angular_mask == Vec3::ONE {
            return self.to_world_tensor(&self.unit_inertia[1]) * self.mass.recip();
        }
        let [unlocked, locked] =
            [self.angular_mask, 1.0 - self.angular_mask].map(|axes| Mat3::from_diagonal(axes).as_dmat3());
        let inverse = (unlocked * self.to_world_tensor(&self.unit_inertia[0]).as_dmat3() * unlocked + locked).inverse();
        (unlocked * inverse * unlocked).as_mat3() * self.mass.recip()
    }

    #[inline]
    fn to_world_tensor(&self, local_tensor: &Mat3) -> Mat3 {
        if self.is_isotropic { *local_tensor } else { self.axes * *local_tensor * self.axes.transpose() }
    }

    /// Whether its angular velocity changes under zero torque.
    #[inline]
    pub(super) fn has_gyroscopic_motion(&self) -> bool {
        !self.is_isotropic && self.angular_mask == Vec3::ONE
    }

    /// Returns the orientation after torque-free rotation, where `rotation_vector` is angular velocity times duration.
    #[inline]
    pub(super) fn integrate_free_rotation(&self, rotation_vector: Vec3) -> Quat {
        let [precession, residual] = self.split_rotation(rotation_vector, 0.5);
        integrate_rotation(integrate_rotation(self.rotation, self.axes * residual), precession)
    }

    /// Splits a torque-free rotation into one about the angular momentum, in world space, and a residual in body space,
    /// which is evaluated at `fraction` of the rotation. That is exact for an axisymmetric body at any angular velocity.
    #[inline]
    pub(super) fn split_rotation(&self, rotation_vector: Vec3, fraction: f32) -> [Vec3; 2] {
        if !self.has_gyroscopic_motion() {
            return [rotation_vector, Vec3::ZERO];
        }
        let [unit_inertia, inverse] = &self.unit_inertia;
        let Vec3 { x, y, z } = inverse.diagonal();
        let (median, momentum) =
            (x.min(y).max(x.max(y).min(z)), *unit_inertia * (self.axes.transpose() * rotation_vector));
        let residual = |momentum: Vec3| *inverse * momentum - momentum * median;
        let later_momentum = integrate_rotation(Quat::IDENTITY, residual(momentum) * -fraction) * momentum;
        [self.axes * momentum * median, residual(later_momentum)]
    }

    /// Returns the change of angular velocity over a small torque-free rotation, for the duration `dt` at `spin`: Euler's
    /// equations, by the midpoint method.
    #[inline]
    pub(super) fn compute_gyroscopic_change(&self, spin: Vec3, dt: f32) -> Vec3 {
        let [unit_inertia, inverse] = &self.unit_inertia;
        let compute_change = |spin: Vec3| *inverse * (*unit_inertia * spin).cross(spin * dt);
        let local_spin = self.axes.transpose() * spin;
        let change = self.axes * compute_change(local_spin + compute_change(local_spin) * 0.5);
        // The change is in world space at the midpoint's orientation.
        change + (spin * (0.5 * dt)).cross(change)
    }

    /// Returns the angular velocity that has the same angular momentum once the body's orientation is `rotation`.
    #[inline]
    pub(super) fn conserve_angular_momentum(&self, spin: Vec3, rotation: Quat) -> Vec3 {
        let momentum = self.axes * (self.unit_inertia[0] * (self.axes.transpose() * spin));
        let new_velocity = rotation * (self.unit_inertia[1] * (rotation.conjugate() * momentum));
        // A rotation that is too large for one step must not add kinetic energy.
        let (energy, energy_after) = (spin.dot(momentum), new_velocity.dot(momentum));
        if energy_after > energy { new_velocity * (energy.max(0.0) / energy_after).sqrt() } else { new_velocity }
    }
}
