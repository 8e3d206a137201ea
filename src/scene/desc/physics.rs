//! The `[physics]`, `[[water]]` and `[[explosion]]` tables.

use super::table::define_desc;
use crate::math::{Color, DVec3};

define_desc! {
    /// Global simulation settings.
    #[validate = check_physical_ranges]
    pub struct PhysicsDesc {
        /// Gravitational acceleration in m/s². Default: 9.81 downward.
        pub gravity: Option<DVec3> as Point,
        /// Wind acceleration in m/s². Default: `[0, 0, 0]`.
        pub wind: Option<DVec3> as Point,
        /// Time step in seconds, in [0.00001, 1]. Default: 1/60.
        pub dt: Option<f64> as Number,
        /// Whether bodies at rest sleep until they are disturbed. Default: true.
        pub sleep: Option<bool>,
        /// Length of a simulation or video in seconds. Default: 5 after the last event, or 30 with agents.
        pub duration: Option<f64> as Seconds,
    }
}

define_desc! {
    /// An axis-aligned volume of water.
    #[validate = check_physical_ranges]
    pub struct WaterDesc {
        /// Center of the water's box, whose top face is the surface. Default: `[0, 0, 0]`.
        pub position: Option<DVec3> as Point,
        /// Size of the box in meters: one length or `[x, y, z]`.
        #[required = true]
        pub size: DVec3 as BoxSize,
        /// Density in kg/m³. Bodies with a lower density float. Default: 1000.
        pub density: Option<f64> as Number,
        /// Drag in 1/s on a fully submerged body with the water's density. Default: 2.
        pub drag: Option<f64> as Number,
        /// Flow velocity in m/s. Default: `[0, 0, 0]`.
        pub current: Option<DVec3> as Point,
        /// Water color; `none` hides the water. Default: translucent blue.
        pub color: Option<Color>,
    }
}

define_desc! {
    /// A radial impulse on dynamic bodies.
    #[validate = check_physical_ranges]
    pub struct ExplosionDesc {
        /// Detonation time in seconds. Default: 0.
        pub time: Option<f64> as Seconds,
        /// Center of the explosion, in meters. Default: `[0, 0, 0]`.
        pub position: Option<DVec3> as Point,
        /// Distance in meters at which the impulse falls to 0. Default: 5.
        pub radius: Option<f64> as Number,
        /// Velocity change of the lightest bodies at the center, in m/s. Default: 10.
        pub speed: Option<f64> as Number,
    }
}
