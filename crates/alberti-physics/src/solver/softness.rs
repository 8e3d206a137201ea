//! Soft constraints: the coefficients that make a constraint act as a damped spring, whatever its effective mass `m`.
//!
//! For natural frequency `ω`, damping ratio `ζ` and substep `h`, the spring has the dimensionless stiffness `k = (hω)²`
//! and damping `c = 2ζhω`. Both are bounded. The solver's iterations act as a further spring of about `2 m / h²` in
//! series, so stacks jitter above `k = 2`. A body `R` times heavier than its support rebounds from that spring, unless
//! `k` is well below 2 and `c` is between `√(R / 2)` and `√R`.

use std::ops::{Add, Div, Mul};

use alberti_core::simd::*;

use crate::substep_level::SubstepLevel;

/// `k` of a joint at each of the lowest substep levels; the last value serves the rest. The first is at the limit of
/// stability, where a heavy load would gain energy, but such a load raises the level.
const JOINT_STIFFNESSES: [f32; 3] = [2.25, 1.4, 1.0];
/// `c` of a joint.
const JOINT_DAMPING: f32 = 6.0;
/// `k` and `c` of a contact between similar masses. It is overdamped, so that resolving penetration causes no bounce.
const CONTACT_STIFFNESS: f32 = 1.5;
const CONTACT_DAMPING: f32 = 25.0;
/// The mass ratio above which a contact is softened, and the least `c` that it then gets.
const MAX_SIMILAR_MASS_RATIO: f32 = 4.0;
const MIN_CONTACT_DAMPING: f32 = 6.0;
/// The mass ratio above which a contact is tuned for the least rebound, at the cost of more substeps, and its `k` and
/// greatest `c`. That `k` is the least that bears a mass ratio of 1,000 within 0.1 mm at the highest substep level.
const MIN_EXTREME_MASS_RATIO: f32 = 100.0;
const EXTREME_RATIO_STIFFNESS: f32 = 0.052;
const MAX_EXTREME_RATIO_DAMPING: f32 = 32.0;

/// The solver's coefficients for a spring. `T` is `f32`, or one value for each lane.
#[derive(Clone, Copy, Default)]
pub struct Softness<T = f32> {
    /// `β = k / (h (c + k))`: the fraction of the position error that is corrected per second.
    pub bias_rate: T,
    /// `s = (c + k) / (1 + c + k)`: the fraction of the rigid impulse that is applied.
    pub mass_scale: T,
    /// `h / k`: the steady deformation, in meters, for each unit of `λ / m`.
    pub compliance: T,
}

impl<T: Copy + Add<Output = T> + Add<f32, Output = T> + Mul<Output = T> + Div<Output = T>> Softness<T> {
    #[inline(always)]
    fn new(stiffness: T, damping: T, substep: T) -> Self {
        let sum = damping + stiffness;
        Self { bias_rate: stiffness / (substep * sum), mass_scale: sum / (sum + 1.0), compliance: substep / stiffness }
    }
}

impl Softness {
    pub fn for_joint(level: SubstepLevel, substep: f32) -> Self {
        let stiffness = JOINT_STIFFNESSES[usize::from(level.0).min(JOINT_STIFFNESSES.len() - 1)];
        Self::new(stiffness, JOINT_DAMPING, substep)
    }
}

impl Softness<SimdArray<f32>> {
    /// Sets each lane for a contact between bodies with the inverse masses `a` and `b`. `b` may be zero.
    /// `min_mass_ratio` accounts for a heavier body that loads them from elsewhere.
    #[inline(always)]
    pub fn set_for_contact<S: Simd>(&mut self, [a, b]: [Floats<S>; 2], min_mass_ratio: Floats<S>, substep: f32) {
        let (simd, min) = (a.simd, a.min_deterministic(b));
        let mass_ratio =
            min.simd_gt(0.0).select(a.max_deterministic(b) / min, min_mass_ratio).max_deterministic(min_mass_ratio);
        // The stiffness falls with the ratio to the power of 3/4.
        let root = (splat_f32(simd, MAX_SIMILAR_MASS_RATIO) / mass_ratio).min_deterministic(1.0).sqrt();
        let stiffness = root * root.sqrt() * CONTACT_STIFFNESS;
        let matched_damping = (mass_ratio * 0.5).sqrt().clamp_deterministic(MIN_CONTACT_DAMPING, CONTACT_DAMPING);
        let damping =
            mass_ratio.simd_gt(MAX_SIMILAR_MASS_RATIO).select(matched_damping, splat_f32(simd, CONTACT_DAMPING));
        let is_extreme = mass_ratio.simd_gt(MIN_EXTREME_MASS_RATIO);
        let stiffness = is_extreme.select(splat_f32(simd, EXTREME_RATIO_STIFFNESS), stiffness);
        let damping = is_extreme.select(mass_ratio.sqrt().min_deterministic(MAX_EXTREME_RATIO_DAMPING), damping);
        let softness = Softness::new(stiffness, damping, splat_f32(simd, substep));
        self.bias_rate.store(softness.bias_rate);
        self.mass_scale.store(softness.mass_scale);
        self.compliance.store(softness.compliance);
    }
}
