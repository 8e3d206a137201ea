//! Substep levels: the substep rates at which an island can be solved.
//!
//! One solver iteration cannot make a constraint stiffer than about `m / h²`, for effective mass `m` and substep `h`. A
//! force `F` therefore deforms it by about `F h² / m`, and only a shorter substep reduces that.

use alberti_core::archive::Archive;

/// The substep rate of the lowest level, in hertz.
const BASE_RATE: f32 = 240.0;

/// An index into the substep rates, which are 1, 1.5, 2, 3, 4, 6, … 256 times [`BASE_RATE`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Archive)]
pub struct SubstepLevel(pub u8);

impl SubstepLevel {
    pub const COUNT: usize = 17;

    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    /// The lowest level whose [`frequency`](Self::frequency) is at least `min_frequency`, or else the highest.
    pub fn with_frequency(min_frequency: f32, dt: f32) -> Self {
        Self::all().find(|level| level.frequency(dt) >= min_frequency).unwrap_or(Self(Self::COUNT as u8 - 1))
    }

    /// The nominal substep rate, in hertz.
    pub fn rate(self) -> f32 {
        BASE_RATE * f32::from((2 + u16::from(self.0 % 2)) << (self.0 / 2)) / 2.0
    }

    pub fn substep_count(self, dt: f32) -> usize {
        ((dt * self.rate()).round() as usize).max(2)
    }

    /// The actual substep rate, in hertz: whole substeps fill a step of `dt` seconds.
    pub fn frequency(self, dt: f32) -> f32 {
        self.substep_count(dt) as f32 / dt
    }
}
