//! The global parameters of a simulation.

use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::math::Vec3;
use alberti_core::simd::SimdLevel;

/// The global parameters of a simulation.
#[derive(Clone, Copy, Debug, Archive)]
pub struct Settings {
    /// The gravitational acceleration in m/s²; 9.81 along −Y by default.
    pub gravity: Vec3,
    /// The wind, `w` in `a = g + w − k v`, in m/s².
    pub wind: Vec3,
    /// The time step in seconds, in [0.00001, 1]; 1/60 by default.
    pub dt: f32,
    /// Whether steps skip resting bodies until something wakes them; true by default.
    pub sleep: bool,
    /// The instruction set. It affects speed only, never results.
    pub simd: SimdLevel,
}

impl Default for Settings {
    fn default() -> Self {
        Self { gravity: Vec3::Y * -9.81, wind: Vec3::ZERO, dt: 1.0 / 60.0, sleep: true, simd: SimdLevel::default() }
    }
}

impl Settings {
    /// Validates the settings, and returns the first field that is out of range.
    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::check_finite(self.gravity, "gravity")?;
        Invalid::check_finite(self.wind, "wind")?;
        Invalid::check_range(self.dt, 1e-5..=1.0, "dt")
    }
}
