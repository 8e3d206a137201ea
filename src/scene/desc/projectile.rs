//! The `[[projectile]]` tables.

use super::DescError;
use super::rules::{reject_key, reject_keys};
use super::table::define_desc;
use crate::math::{Color, DVec3};

define_desc! {
    /// A sphere with an analytic trajectory and continuous collision detection.
    #[validate = check_relations]
    pub struct ProjectileDesc {
        /// Name, unique among objects and projectiles.
        pub name: Option<String>,
        /// Launch time in seconds. Default: 0.
        pub time: Option<f64> as Seconds,
        /// Launch position in meters. Default: `[0, 0, 0]`.
        pub position: Option<DVec3> as Point,
        /// Launch velocity in m/s. Default: `[0, 0, 0]`.
        pub velocity: Option<DVec3> as Point,
        /// Point to aim at, instead of `velocity`. Requires `flight_time` or `speed`.
        pub target: Option<DVec3> as Point,
        /// Time to reach `target`, in seconds.
        pub flight_time: Option<f64> as Number,
        /// Launch speed when aiming at `target`, in m/s.
        pub speed: Option<f64> as Number,
        /// With `speed`: which of the two trajectories to use. Default: `low`.
        pub arc: Option<ArcKind>,
        /// Radius in meters. Default: 0.05.
        pub radius: Option<f64> as Number,
        /// Mass in kilograms. If nonzero, a hit applies an impulse to a dynamic body. Default: 0.
        pub mass: Option<f64> as Number,
        /// Projectile color. Default: orange.
        pub color: Option<Color>,
        /// Lifetime in seconds. Default: 10, plus the flight time with a `target`.
        pub lifetime: Option<f64> as Number,
        /// Linear drag in 1/s. Default: 0.
        pub drag: Option<f64> as Number,
        /// Multiplier for gravity. Default: 1.
        pub gravity_scale: Option<f64> as Number,
        /// Multiplier for wind. Default: 1.
        pub wind_scale: Option<f64> as Number,
        /// Coefficient of restitution. Without this or `friction`, the projectile is removed at its first hit.
        pub restitution: Option<f64> as Number,
        /// Friction coefficient. Without this or `restitution`, the projectile is removed at its first hit.
        pub friction: Option<f64> as Number,
        /// Collision layers that the projectile does not collide with.
        pub ignores: Vec<String>,
    }
}

alberti_core::keyword_enum! {
    /// One of the two trajectories that reach a target at a given speed.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum ArcKind {
        /// The flatter and faster trajectory.
        Low = "low",
        /// The steeper and slower trajectory.
        High = "high",
    }
}

impl ProjectileDesc {
    fn check_relations(&self) -> Result<(), DescError> {
        self.check_physical_ranges()?;
        if self.speed.is_none() {
            reject_keys!(self: arc; "a projectile with no `speed`");
        }
        if self.target.is_none() {
            let context = "a projectile with no `target`";
            reject_keys!(self: flight_time; context);
            return reject_key(&self.speed, "speed", context).map_err(|error| error.with_help("use `velocity`"));
        }
        reject_keys!(self: velocity; "a projectile with a `target`");
        if self.flight_time.is_some() {
            return reject_key(&self.speed, "speed", "a projectile with a `flight_time`");
        }
        self.speed.is_some().ok_or_else(|| DescError::new("target", "`target` requires a `flight_time` or a `speed`"))
    }
}
