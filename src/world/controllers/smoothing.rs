//! Rate limiting and exponential smoothing.

/// Moves `current` toward `target` by at most `max_delta`.
pub(super) fn move_toward(current: f32, target: f32, max_delta: f32) -> f32 {
    if (target - current).abs() <= max_delta { target } else { current + max_delta.copysign(target - current) }
}

/// Computes `1 - exp(-rate * dt)`: the fraction of an error that exponential smoothing removes in `dt` seconds, with
/// `rate` in 1/s.
pub(super) fn compute_smoothing_factor(rate: f32, dt: f32) -> f32 {
    -libm::expm1f(-rate * dt)
}
