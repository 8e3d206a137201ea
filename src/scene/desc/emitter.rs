//! The `[[emitter]]` tables.

use super::ObjectRef;
use super::table::define_desc;
use crate::math::{Color, DVec3};

define_desc! {
    /// A particle emitter.
    #[validate = check_physical_ranges]
    pub struct EmitterDesc {
        /// Particle type. Sparks render as streaks, and gas as soft billboards.
        #[key = "type"]
        #[required = true]
        pub kind: ParticleKind,
        /// Name of the object that the emitter is attached to.
        pub parent: Option<ObjectRef>,
        /// Position in meters, relative to `parent`. Default: `[0, 0, 0]`.
        pub position: Option<DVec3> as Point,
        /// Emission direction. Default: up.
        pub direction: Option<DVec3> as Direction,
        /// Radius of the spawn volume in meters. Default: 0 for sparks, 0.1 for gas.
        pub radius: Option<f64> as Number,
        /// Half-angle of the emission cone in degrees, up to 180. Default: 34.
        pub spread: Option<f64> as Number,
        /// Initial speed in m/s. Default: 5 for sparks, 1 for gas.
        pub speed: Option<f64> as Number,
        /// Random variation of speed and lifetime, as a fraction. Default: 0.4 for sparks, 0.3 for gas.
        pub variation: Option<f64> as Number,
        /// Particles per second. Default: 200 for sparks, 60 for gas, or 0 with a `burst`.
        pub rate: Option<f64> as Number,
        /// Number of particles emitted at once at the start time. Default: 0.
        pub burst: Option<u32>,
        /// Start time in seconds. Default: 0.
        pub time: Option<f64> as Number,
        /// Emission duration in seconds. Default: unlimited.
        pub duration: Option<f64> as Number,
        /// Initial particle diameter in meters. Default: 0.03 for sparks, 0.25 for gas.
        pub size: Option<f64> as Number,
        /// Final particle diameter in meters. Default: `size` / 3 for sparks, 6 × `size` for gas.
        pub end_size: Option<f64> as Number,
        /// Initial particle color; alpha is opacity. Default: yellow for sparks, translucent gray for gas.
        pub color: Option<Color>,
        /// Final particle color. Default: `color`, if that is set.
        pub end_color: Option<Color>,
        /// Random seed. Default: the emitter's index.
        pub seed: Option<u64>,
        /// Particle lifetime in seconds. Default: 1.5 for sparks, 5 for gas.
        pub lifetime: Option<f64> as Number,
        /// Linear drag in 1/s. Default: 0.5 for sparks, 1 for gas.
        pub drag: Option<f64> as Number,
        /// Multiplier for gravity. Default: 1 for sparks, -0.1 for gas.
        pub gravity_scale: Option<f64> as Number,
        /// Multiplier for wind. Default: 1.
        pub wind_scale: Option<f64> as Number,
        /// Coefficient of restitution. Default: 0.4 for sparks, 0 for gas.
        pub restitution: Option<f64> as Number,
        /// Friction coefficient. Default: 0.3 for sparks, 0 for gas.
        pub friction: Option<f64> as Number,
        /// Collision layers that particles do not collide with.
        pub ignores: Vec<String>,
    }
}

alberti_core::keyword_enum! {
    /// The type of particle that an emitter creates.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub enum ParticleKind {
        /// Fast particles that bounce, rendered as streaks.
        #[default]
        Sparks = "sparks",
        /// Slow particles that rise, rendered as soft billboards.
        Gas = "gas",
    }
}

impl EmitterDesc {
    /// Creates an emitter of `kind` with default parameters.
    pub fn new(kind: ParticleKind) -> Self {
        Self { kind, ..Self::default() }
    }
}
