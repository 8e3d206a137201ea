//! The closed-form solution of `a = a₀ − k v`: a constant acceleration `a₀` (gravity plus wind) and linear drag `k`.
//!
//! ```text
//! V(t) = (1 − exp(−k t)) / k        v(t) = v₀ + (a₀ − k v₀) V(t)
//! P(t) = (t − V(t)) / k             x(t) = x₀ + v₀ V(t) + a₀ P(t)
//! ```

use std::ops::{Add, Mul, Sub};

use crate::Settings;
use alberti_core::Invalid;
use alberti_core::math::Vec3;

/// Below this value of `k t` the closed form suffers from cancellation, and its Taylor series is used instead.
const SERIES_THRESHOLD: f64 = 1e-3;

/// A ballistic motion model. The acceleration is `constant_acceleration − drag × velocity`.
#[doc(alias = "BallisticModel", alias = "Trajectory")]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flight {
    /// The sum of gravity and wind, in meters per second squared.
    pub constant_acceleration: Vec3,
    /// Linear drag coefficient, in 1/s.
    pub drag: f32,
}

impl Flight {
    /// Creates a model with the unscaled gravity and wind of `settings`.
    pub fn new(settings: &Settings, drag: f32) -> Self {
        Self { constant_acceleration: settings.gravity + settings.wind, drag }
    }

    /// Validates the fields, and reports the first that is out of range.
    #[doc(alias = "validate")]
    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::check_finite(self.constant_acceleration, "constant_acceleration")?;
        Invalid::check_range(self.drag, 0.0..=1e6, "drag")
    }

    /// Returns the total acceleration at `velocity`.
    #[inline]
    pub fn acceleration(&self, velocity: Vec3) -> Vec3 {
        self.constant_acceleration - velocity * self.drag
    }

    /// Integrates `position` and `velocity` exactly over `time` seconds, and returns them in that order.
    #[doc(alias = "integrate")]
    #[inline]
    pub fn after(&self, position: Vec3, velocity: Vec3, time: f32) -> (Vec3, Vec3) {
        DragFactors::new(time, self.drag).integrate(position, velocity, self.constant_acceleration, self.drag)
    }
}

/// The factors that convert an initial acceleration, which decays under linear drag, to changes of velocity and
/// position over a time interval.
#[derive(Clone, Copy, Debug)]
pub struct DragFactors {
    /// `V(t)`, in seconds. It is `t` without drag.
    pub velocity_factor: f32,
    /// `P(t)`, in seconds squared. It is `t² / 2` without drag.
    pub position_factor: f32,
}

impl DragFactors {
    /// Computes the factors for `time` seconds and a `drag` coefficient in 1/s.
    #[inline(always)]
    pub fn new(time: f32, drag: f32) -> Self {
        if drag == 0.0 {
            return Self { velocity_factor: time, position_factor: 0.5 * time * time };
        }
        let [velocity_factor, position_factor] = Self::compute_f64(time.into(), drag.into());
        Self { velocity_factor: velocity_factor as f32, position_factor: position_factor as f32 }
    }

    /// Returns `[V(time), P(time)]` in double precision.
    #[inline]
    pub fn compute_f64(time: f64, drag: f64) -> [f64; 2] {
        let exponent = drag * time;
        if exponent.abs() < SERIES_THRESHOLD {
            let series = 0.5 - exponent * (1.0 / 6.0 - exponent * (1.0 / 24.0));
            return [time * (1.0 - exponent * series), time * time * series];
        }
        let velocity_factor = -libm::expm1(-exponent) / drag;
        [velocity_factor, (time - velocity_factor) / drag]
    }

    /// Returns the position and velocity at the end of the interval. `V` is one vector, or one for each SIMD lane.
    #[inline(always)]
    pub fn integrate<V>(self, position: V, velocity: V, constant_acceleration: V, drag: f32) -> (V, V)
    where
        V: Copy + Add<Output = V> + Sub<Output = V> + Mul<f32, Output = V>,
    {
        let displacement = velocity * self.velocity_factor + constant_acceleration * self.position_factor;
        (position + displacement, velocity + (constant_acceleration - velocity * drag) * self.velocity_factor)
    }
}
