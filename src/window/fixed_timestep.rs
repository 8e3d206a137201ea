//! A fixed-timestep accumulator, which decouples the simulation rate from the frame rate.
//!
//! See Glenn Fiedler, "Fix Your Timestep!", 2004.

/// The maximum time that one frame adds to the accumulator, in seconds. On slower frames the simulation runs slower
/// than real time instead of accumulating an ever larger backlog.
const MAX_FRAME_SECONDS: f64 = 0.1;

/// A fixed-timestep accumulator: converts variable frame times to a whole number of simulation steps.
#[derive(Clone, Debug)]
#[doc(alias = "FixedTimestep")]
pub struct Clock {
    dt: f64,
    /// Elapsed time that has not been simulated yet, in seconds.
    accumulator: f64,
}

impl Clock {
    /// Creates an accumulator for steps of `dt` seconds.
    pub fn new(dt: f64) -> Self {
        Self { dt, accumulator: 0.0 }
    }

    /// Adds `delta_seconds` of elapsed time, and returns the number of steps to simulate for it.
    pub fn advance_time(&mut self, delta_seconds: f32) -> u32 {
        self.accumulator += f64::from(delta_seconds).min(MAX_FRAME_SECONDS.max(self.dt));
        let step_count = (self.accumulator / self.dt).floor();
        self.accumulator -= step_count * self.dt;
        step_count as u32
    }

    /// The fraction of a step, in [0, 1], that has elapsed since the last step. Use it to interpolate between the last
    /// two simulation states.
    pub fn interpolation_fraction(&self) -> f32 {
        (self.accumulator / self.dt) as f32
    }
}
