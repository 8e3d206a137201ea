//! An object's `launcher` and `swing` tables.

use super::DescError;
use super::rules::check_range;
use super::table::define_desc;
use crate::math::Color;

define_desc! {
    /// A weapon with which the player launches projectiles.
    #[validate = check_relations]
    pub struct LauncherDesc {
        /// Launch speed in m/s. Default: 25.
        pub speed: Option<f64> as Number,
        /// Minimum time between launches, in seconds. Default: 0.25.
        pub interval: Option<f64> as Seconds,
        /// Rendered shape of the projectiles. Default: `ball`.
        pub shape: Option<ProjectileShape>,
        /// Projectile radius in meters. Default: 0.05, or 0.015 for an arrow.
        pub radius: Option<f64> as Number,
        /// Projectile mass in kilograms. If nonzero, a hit applies an impulse to a dynamic body. Default: 1.
        pub mass: Option<f64> as Number,
        /// Projectile color. Default: orange.
        pub color: Option<Color>,
        /// Projectile lifetime in seconds. Default: 10.
        pub lifetime: Option<f64> as Number,
        /// Linear drag on projectiles, in 1/s. Default: 0.
        pub drag: Option<f64> as Number,
        /// Multiplier for gravity on projectiles. Default: 1.
        pub gravity_scale: Option<f64> as Number,
        /// Multiplier for wind on projectiles. Default: 1.
        pub wind_scale: Option<f64> as Number,
        /// Coefficient of restitution. Without this or `friction`, a projectile is removed at its first hit.
        pub restitution: Option<f64> as Number,
        /// Friction coefficient. Without this or `restitution`, a projectile is removed at its first hit.
        pub friction: Option<f64> as Number,
        /// Collision layers that projectiles do not collide with.
        pub ignores: Vec<String>,
    }
}

define_desc! {
    /// A melee attack on the bodies in front of the player.
    #[validate = check_relations]
    pub struct SwingDesc {
        /// Maximum distance from the object's center to the closest point of a body, in meters. Default: 2.
        pub reach: Option<f64> as Number,
        /// Impulse applied to a dynamic body, away from the object, in N·s. Default: 100.
        pub impulse: Option<f64> as Number,
        /// Full horizontal angle of the swing in degrees, up to 360. Default: 120.
        pub arc: Option<f64> as Number,
        /// Minimum time between swings, in seconds. Default: 0.5.
        pub interval: Option<f64> as Seconds,
    }
}

alberti_core::keyword_enum! {
    /// The rendered shape of a launcher's projectiles.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub enum ProjectileShape {
        /// A sphere.
        #[default]
        Ball = "ball",
        /// A shaft along the velocity.
        Arrow = "arrow",
    }
}

impl LauncherDesc {
    fn check_relations(&self) -> Result<(), DescError> {
        check_range(self.speed, "speed", 0.0..=1e6)?;
        self.check_physical_ranges()
    }
}

impl SwingDesc {
    fn check_relations(&self) -> Result<(), DescError> {
        check_range(self.reach, "reach", 0.0..=1e6)?;
        check_range(self.impulse, "impulse", 0.0..=1e9)?;
        check_range(self.arc, "arc", 0.0..=360.0)
    }
}
