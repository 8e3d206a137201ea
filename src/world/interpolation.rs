//! Stepping and render interpolation as separate calls, for a real-time loop (Glenn Fiedler, "Fix Your Timestep!",
//! 2004).

use super::{Input, World};

/// The lower limit of the interpolation fraction: a time at the very start of a step would round to the end of the
/// previous step.
const MIN_STEP_FRACTION: f32 = 1e-3;

impl World {
    /// Advances the state by one step, and leaves the view and the time unchanged until [`World::update_view`]. Steps
    /// that are never rendered then cost no animation or transform updates.
    pub fn step_state(&mut self, input: &Input) {
        self.simulate_to(self.entities.state.step_count + 1, input);
    }

    /// Updates the view to `step_fraction` of the last step, in [0, 1], such as the remainder of a fixed-timestep
    /// accumulator. Motion is then smooth at any frame rate.
    pub fn update_view(&mut self, step_fraction: f32) {
        let remaining_fraction =
            1.0 - f64::from(if step_fraction > MIN_STEP_FRACTION { step_fraction.min(1.0) } else { MIN_STEP_FRACTION });
        (self.seek_time, self.steps_since_seek) =
            ((self.entities.state.step_count as f64 - remaining_fraction).max(0.0) * self.entities.state.setup.dt, 0);
        self.update_to_current_time(&Input::default());
    }
}
