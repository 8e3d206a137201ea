//! Run-time detection and selection of the SIMD instruction set.

use std::fmt;

use fearless_simd::Level;

/// A SIMD instruction set that this CPU supports. All levels give bit-identical results and differ only in speed.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel(#[doc(hidden)] pub Level);

impl SimdLevel {
    /// Every level that this CPU supports, fastest first. The last is `scalar`.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        let vector_levels = cfg_select! {
            target_arch = "x86_64" => [
                best.as_avx512().map(Level::Avx512),
                best.as_avx2().map(Level::Avx2),
                best.as_sse4_2().map(Level::Sse4_2),
            ],
            target_arch = "aarch64" => [best.as_neon().map(Level::Neon)],
            _ => [None::<Level>.and(Some(best))],
        };
        vector_levels.into_iter().flatten().chain([Level::fallback()]).map(Self).collect()
    }

    /// Finds the level named `avx512`, `avx2`, `sse`, `neon` or `scalar`, or the fastest for `auto`. Returns `None` if
    /// `name` is unknown or this CPU does not support the level.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::available().into_iter().find(|level| name == "auto" || name == level.name())
    }

    /// The name that [`SimdLevel::from_name`] accepts.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Sse4_2(_) => "sse",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            _ => "scalar",
        }
    }
}

/// The fastest level that this CPU supports.
impl Default for SimdLevel {
    fn default() -> Self {
        Self::available()[0]
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
