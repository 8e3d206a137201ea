//! An object's `body` table.

use super::DescError;
use super::rules::{reject_key, reject_keys};
use super::table::define_desc;
use crate::math::DVec3;
use crate::physics::{BodyKind, Locks};

define_desc! {
    /// A rigid body.
    #[validate = check_relations]
    pub struct BodyDesc {
        /// `dynamic` (the default) responds to forces and contacts; `kinematic` keeps its velocity; `static` never
        /// moves.
        #[key = "type"]
        pub kind: Option<BodyKind>,
        /// A single collision shape for the whole body. Default: derived from the rendered geometry.
        pub collider: Option<ColliderKind>,
        /// Density in kg/m³. Default: 1000.
        pub density: Option<f64> as Number,
        /// Dynamic bodies and walkers only: mass in kilograms, instead of `density`.
        pub mass: Option<f64> as Number,
        /// Friction coefficient. A contact uses the geometric mean of its two bodies' values. Default: 0.5.
        pub friction: Option<f64> as Number,
        /// Coefficient of restitution: the fraction of normal speed kept in a bounce. Default: 0.
        pub restitution: Option<f64> as Number,
        /// Initial linear velocity in m/s.
        pub velocity: Option<DVec3> as Point,
        /// Initial angular velocity about the world axes, in degrees per second.
        pub spin: Option<DVec3> as Point,
        /// Dynamic only: linear damping in 1/s. Default: 0.
        pub drag: Option<f64> as Number,
        /// Dynamic only: angular damping in 1/s. Default: 0.
        pub spin_drag: Option<f64> as Number,
        /// Dynamic only: multiplier for gravity. Default: 1.
        pub gravity_scale: Option<f64> as Number,
        /// Dynamic only: multiplier for wind. Default: 1.
        pub wind_scale: Option<f64> as Number,
        /// Dynamic only: constant force in body space, in newtons.
        pub thrust: Option<DVec3> as Point,
        /// Collision layer name, for use in `ignores`. Default: `default`.
        pub layer: Option<String>,
        /// Collision layers that the body does not collide with.
        pub ignores: Vec<String>,
        /// Whether the body is a sensor, which reports overlaps and has no collision response.
        pub sensor: Option<bool>,
        /// Locked degrees of freedom: a keyword or a list. `2d` constrains the body to the XY plane.
        pub lock: Option<Locks>,
    }
}

alberti_core::keyword_enum! {
    /// The type of a single collider around all the geometry of a body.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum ColliderKind {
        /// The bounding box.
        Box = "box",
        /// A sphere fitted to the bounding box.
        Sphere = "sphere",
        /// A capsule along the up axis, fitted to the bounding box.
        Capsule = "capsule",
        /// A cylinder along the up axis, fitted to the bounding box.
        Cylinder = "cylinder",
        /// The convex hull.
        Hull = "hull",
        /// The triangles, which have no volume.
        Mesh = "mesh",
        /// The infinite XZ plane of the body.
        Plane = "plane",
    }
}

impl BodyDesc {
    /// Creates a body of type `kind` with default properties.
    pub fn new(kind: BodyKind) -> Self {
        Self { kind: Some(kind), ..Self::default() }
    }

    /// Whether the body is static and not a sensor.
    pub(crate) fn is_static_obstacle(&self) -> bool {
        self.kind == Some(BodyKind::Static) && self.sensor != Some(true)
    }

    fn check_relations(&self) -> Result<(), DescError> {
        // The keys of a kinematic body depend on its object's controller.
        if self.kind != Some(BodyKind::Kinematic) {
            self.check_kind_keys(self.kind)?;
        }
        self.check_physical_ranges()
    }

    /// Rejects the keys that do not apply to a body of type `kind`.
    pub(super) fn check_kind_keys(&self, kind: Option<BodyKind>) -> Result<(), DescError> {
        let context = match kind.unwrap_or(BodyKind::Dynamic) {
            BodyKind::Static => "a static body",
            BodyKind::Kinematic => "a kinematic body",
            BodyKind::Dynamic if self.mass.is_some() => {
                return reject_key(&self.density, "density", "a body with a `mass`");
            }
            BodyKind::Dynamic => return Ok(()),
        };
        reject_keys!(self: mass, drag, spin_drag, gravity_scale, wind_scale; context);
        Ok(())
    }
}
