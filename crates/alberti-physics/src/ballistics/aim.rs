//! Ballistic aiming: solves the trajectory equation for the launch velocity that reaches a target.
//!
//! With the factors `V(t)` and `P(t)` of [`DragFactors`], the displacement is `d = v₀ V(t) + a₀ P(t)`. For a given
//! time, `v₀ = (d − a₀ P) / V`. For a given speed, the time is a root of `|d − a₀ P(t)| − speed × V(t)`.

use std::fmt;

use super::flight::{DragFactors, Flight};
use alberti_core::Invalid;
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::{DVec3, Vec3};

/// The longest flight time that is searched, in seconds.
const MAX_FLIGHT_TIME: f32 = 1e6;
/// The smallest distance from the launch point to the target, in meters.
const MIN_TARGET_DISTANCE: f64 = 1e-6;
/// Enough iterations to narrow any time interval to the precision of the result.
const SEARCH_ITERATIONS: usize = 64;

/// A firing solution: a launch velocity that reaches the target.
#[doc(alias = "FiringSolution")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Launch {
    /// Initial velocity, in meters per second.
    pub velocity: Vec3,
    /// Time of flight, in seconds.
    pub time: f32,
}

/// The two firing solutions for one launch speed. They are equal if only one exists, as with zero acceleration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arcs {
    /// The solution with the shorter time of flight.
    pub low: Launch,
    /// The solution with the longer time of flight.
    pub high: Launch,
}

/// The reason that no firing solution exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AimError {
    /// No launch direction reaches the target at the given speed.
    #[doc(alias = "OutOfRange")]
    OutOfReach,
    /// An argument is outside its allowed range.
    Invalid(Invalid),
}

impl Flight {
    /// Returns the launch velocity at `from` that reaches `target` after `time` seconds.
    #[doc(alias = "solve_launch_velocity")]
    pub fn aim_in_time(&self, from: Vec3, target: Vec3, time: f32) -> Result<Vec3, Invalid> {
        let displacement = self.compute_displacement(from, target)?;
        Invalid::check_range(time, 1e-6..=MAX_FLIGHT_TIME, "time")?;
        let (residual, velocity_factor) = self.compute_residual(displacement, time.into());
        Ok((residual / velocity_factor).as_vec3())
    }

    /// Returns the firing solutions at `speed` that reach `target` within 1,000,000 seconds.
    ///
    /// ```
    /// use alberti_core::math::{Vec3, vec3};
    /// use alberti_physics::{AimError, Flight, Settings};
    ///
    /// let (flight, target) = (Flight::new(&Settings::default(), 0.1), vec3(30.0, 0.0, 0.0));
    /// let high = flight.aim_at_speed(Vec3::ZERO, target, 25.0)?.high;
    /// assert!(flight.after(Vec3::ZERO, high.velocity, high.time).0.distance(target) < 0.001);
    /// assert_eq!(flight.aim_at_speed(Vec3::ZERO, target, 10.0), Err(AimError::OutOfReach));
    /// # Ok::<(), AimError>(())
    /// ```
    #[doc(alias = "solve_ballistic_arc")]
    pub fn aim_at_speed(&self, from: Vec3, target: Vec3, speed: f32) -> Result<Arcs, AimError> {
        let displacement = self.compute_displacement(from, target)?;
        Invalid::check_range(speed, 1e-6..=MAX_MAGNITUDE, "speed")?;
        let distance = displacement.length();
        Invalid::check(
            distance >= MIN_TARGET_DISTANCE,
            "target",
            format_args!("must be at least {MIN_TARGET_DISTANCE} m from the launch point, got {distance} m"),
        )?;
        // The points that are reachable at one time form a sphere. The target's signed distance from that sphere is
        // convex in the drift of its center, so it has one minimum, and at most one root on each side of it.
        let miss_distance = |time: f64| {
            let (residual, velocity_factor) = self.compute_residual(displacement, time);
            residual.length() - f64::from(speed) * velocity_factor
        };
        // At `min_time`, the highest speed covers only half of the smallest distance, so every launch falls short.
        let (min_time, max_time) = (0.5e-6 / f64::from(MAX_MAGNITUDE), f64::from(MAX_FLIGHT_TIME));
        let best_time = find_minimum(miss_distance, min_time, max_time);
        if miss_distance(best_time) > 0.0 {
            return Err(AimError::OutOfReach);
        }
        let solve_launch = |bracket_time: f64| {
            let time = find_root(miss_distance, best_time, bracket_time);
            let velocity = self.compute_residual(displacement, time).0.normalize_or_zero() * f64::from(speed);
            Launch { velocity: velocity.as_vec3(), time: time as f32 }
        };
        let low = solve_launch(min_time);
        Ok(Arcs { low, high: if miss_distance(max_time) > 0.0 { solve_launch(max_time) } else { low } })
    }

    /// Validates `self` and both points, and returns `target − from`.
    fn compute_displacement(&self, from: Vec3, target: Vec3) -> Result<DVec3, Invalid> {
        self.check()?;
        Invalid::check_finite(from, "from")?;
        Invalid::check_finite(target, "target")?;
        Ok(target.as_dvec3() - from.as_dvec3())
    }

    /// Returns `d − a₀ P(time)`, the part of `displacement` that the launch velocity must cover, and `V(time)`.
    fn compute_residual(&self, displacement: DVec3, time: f64) -> (DVec3, f64) {
        let [velocity_factor, position_factor] = DragFactors::compute_f64(time, self.drag.into());
        (displacement - self.constant_acceleration.as_dvec3() * position_factor, velocity_factor)
    }
}

/// Minimizes a unimodal `function` on `[low, high]` by ternary search on a logarithmic scale. Both bounds must be
/// positive.
fn find_minimum(function: impl Fn(f64) -> f64, mut low: f64, mut high: f64) -> f64 {
    for _ in 0..SEARCH_ITERATIONS {
        let midpoint = (low * high).sqrt();
        let probes = [low, high].map(|bound| (midpoint * (midpoint * bound).sqrt()).sqrt());
        if function(probes[0]) < function(probes[1]) { high = probes[1] } else { low = probes[0] }
    }
    low
}

/// Finds a root by bisection on a logarithmic scale. Requires `function(below) <= 0 < function(above)`, with both
/// arguments positive.
fn find_root(function: impl Fn(f64) -> f64, mut below: f64, mut above: f64) -> f64 {
    for _ in 0..SEARCH_ITERATIONS {
        let midpoint = (below * above).sqrt();
        if function(midpoint) > 0.0 { above = midpoint } else { below = midpoint }
    }
    below
}

impl From<Invalid> for AimError {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(invalid)
    }
}

impl fmt::Display for AimError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OutOfReach => formatter.write_str("`target` is out of reach at the given `speed`"),
            Self::Invalid(invalid) => invalid.fmt(formatter),
        }
    }
}

impl std::error::Error for AimError {}
