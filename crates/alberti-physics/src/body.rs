//! Body definitions: the parameters from which a simulation creates a rigid body.

use super::{Collider, Invalid};
use alberti_core::archive::Archive;
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::{Quat, Vec3};

/// A generational handle to a body, valid in its simulation and in clones of it until the body is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Archive)]
pub struct BodyId {
    pub(super) index: u32,
    pub(super) generation: u32,
}

impl BodyId {
    /// A small integer that no other current body of the simulation has, for indexing data that is stored per body.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// The motion type of a body.
#[doc(alias = "MotionType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive)]
pub enum BodyKind {
    /// Does not move, like the ground or a wall.
    Static,
    /// Moves at the velocity that it is given. It pushes dynamic bodies, and is unaffected by them.
    Kinematic,
    /// Moves under forces, contacts and joints.
    Dynamic,
}

impl BodyKind {
    /// Validates `collider` for a body of this kind.
    pub(super) fn check_collider(self, collider: &Collider) -> Result<(), Invalid> {
        collider.check()?;
        let has_volume = self != Self::Dynamic || collider.has_volume();
        Invalid::check(has_volume, "collider", "cannot be a mesh or a plane on a dynamic body: they have no volume")
    }
}

/// The world axes, X, Y and Z, along or about which a body cannot move.
#[doc(alias = "LockedAxes")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive)]
pub struct Locks {
    /// The axes of locked translation.
    pub position: [bool; 3],
    /// The axes of locked rotation.
    pub rotation: [bool; 3],
}

impl Locks {
    /// For a 2D game: translation along X and Y, and rotation about Z.
    pub const PLANE_XY: Self = Self { position: [false, false, true], rotation: [true, true, false] };
    /// Free translation and no rotation.
    pub const UPRIGHT: Self = Self { position: [false; 3], rotation: [true; 3] };
}

/// The definition of a body. Start from [`Body::dynamic`], [`Body::kinematic`] or [`Body::fixed`].
#[doc(alias = "BodyDef")]
#[derive(Clone, Debug)]
pub struct Body {
    /// The motion type.
    pub kind: BodyKind,
    /// The collision shape.
    pub collider: Collider,
    /// The world position of the collider's origin, in meters.
    pub position: Vec3,
    /// The orientation, as a unit quaternion.
    pub rotation: Quat,
    /// The linear velocity of the center of mass, in meters per second.
    pub velocity: Vec3,
    /// The angular velocity in world space, in radians per second.
    #[doc(alias = "angular_velocity")]
    pub spin: Vec3,
    /// The density in kg/m³. The default is 1000, that of water.
    pub density: f32,
    /// The mass in kilograms. If set, it overrides `density`.
    pub mass: Option<f32>,
    /// The Coulomb friction coefficient; 0.5 by default. A contact uses the geometric mean of its bodies' values.
    pub friction: f32,
    /// The coefficient of restitution, in [0, 1]; 0 by default. A contact uses the greater of its bodies' values.
    pub restitution: f32,
    /// The linear damping, `k` in `a = g + w − k v`, per second.
    #[doc(alias = "linear_damping")]
    pub drag: f32,
    /// The angular damping, per second. It also brings a rolling sphere to rest.
    #[doc(alias = "angular_damping")]
    pub spin_drag: f32,
    /// The multiplier of gravity; 1 by default.
    pub gravity_scale: f32,
    /// The multiplier of wind; 1 by default.
    pub wind_scale: f32,
    /// A constant force in body space, in newtons.
    pub thrust: Vec3,
    /// The collision layer, in [0, 31].
    pub layer: u32,
    /// A bit mask of the layers that it does not collide with. Two bodies do not collide if either ignores the other.
    pub ignores: u32,
    /// Whether it reports the bodies that enter and leave it instead of colliding with them.
    pub sensor: bool,
    /// The locked degrees of freedom.
    pub locks: Locks,
}

impl Body {
    /// Defines a body of any kind, at rest at the origin.
    pub fn new(kind: BodyKind, collider: Collider) -> Self {
        Self {
            kind,
            collider,
            position: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            velocity: Vec3::ZERO,
            spin: Vec3::ZERO,
            density: 1000.0,
            mass: None,
            friction: 0.5,
            restitution: 0.0,
            drag: 0.0,
            spin_drag: 0.0,
            gravity_scale: 1.0,
            wind_scale: 1.0,
            thrust: Vec3::ZERO,
            layer: 0,
            ignores: 0,
            sensor: false,
            locks: Locks::default(),
        }
    }

    /// Defines a dynamic body.
    pub fn dynamic(collider: Collider) -> Self {
        Self::new(BodyKind::Dynamic, collider)
    }

    /// Defines a kinematic body.
    pub fn kinematic(collider: Collider) -> Self {
        Self::new(BodyKind::Kinematic, collider)
    }

    /// Defines a static body.
    pub fn fixed(collider: Collider) -> Self {
        Self::new(BodyKind::Static, collider)
    }

    /// Returns the definition with `position` replaced.
    pub fn at(self, position: Vec3) -> Self {
        Self { position, ..self }
    }

    /// Returns the definition with `velocity` replaced.
    pub fn moving(self, velocity: Vec3) -> Self {
        Self { velocity, ..self }
    }

    /// Validates the definition, and returns the first field that is out of range. If it succeeds, so does
    /// [`Simulation::add`](crate::Simulation::add).
    pub fn check(&self) -> Result<(), Invalid> {
        self.kind.check_collider(&self.collider)?;
        let vectors = [self.position, self.velocity, self.spin, self.thrust];
        for (vector, field) in vectors.into_iter().zip(["position", "velocity", "spin", "thrust"]) {
            Invalid::check_finite(vector, field)?;
        }
        let length = self.rotation.length();
        Invalid::check(
            self.rotation.is_normalized(),
            "rotation",
            format_args!("must be a unit quaternion, got length {length}"),
        )?;
        for (value, range, field) in [
            (self.density, 1e-3..=MAX_MAGNITUDE, "density"),
            (self.mass.unwrap_or(1.0), 1e-9..=1e18, "mass"),
            (self.friction, 0.0..=1000.0, "friction"),
            (self.restitution, 0.0..=1.0, "restitution"),
            (self.drag, 0.0..=1e6, "drag"),
            (self.spin_drag, 0.0..=1e6, "spin_drag"),
            (self.gravity_scale, -1000.0..=1000.0, "gravity_scale"),
            (self.wind_scale, -1000.0..=1000.0, "wind_scale"),
            (self.layer as f32, 0.0..=31.0, "layer"),
        ] {
            Invalid::check_range(value, range, field)?;
        }
        let (is_static, is_dynamic) = (self.kind == BodyKind::Static, self.kind == BodyKind::Dynamic);
        for (vector, field) in [(self.velocity, "velocity"), (self.spin, "spin")] {
            Invalid::check(!is_static || vector == Vec3::ZERO, field, "needs a kinematic or dynamic body")?;
        }
        Invalid::check(is_dynamic || self.thrust == Vec3::ZERO, "thrust", "needs a dynamic body")
    }
}
