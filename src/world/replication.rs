//! Copies the result of a simulation step to a replica: another world of the same scene, which then shows any time
//! within that step without simulating it. Neither world may have been edited.
//!
//! Unlike a clone, this leaves the replica's objects, instances and cached view in place.

use super::controllers::Viewpoint;
use super::{Input, State, World};
use crate::math::Isometry;
use crate::scene::PlaybackSnapshot;

/// Everything that steps change.
pub(crate) struct StepSnapshot {
    state: State,
    /// The pose of each simulated object before the last step.
    previous_poses: Vec<Isometry>,
    /// One for each object that has `locomotion`.
    playbacks: Vec<PlaybackSnapshot>,
    viewpoints: Option<[Viewpoint; 2]>,
}

impl World {
    /// Takes the steps that [`World::seek`] would take for `seconds`, and leaves the view and the time unchanged.
    pub(crate) fn simulate_until(&mut self, seconds: f64) {
        let (step_count, _) = self.entities.state.setup.count_steps_to(seconds);
        self.simulate_to(step_count, &Input::default());
    }

    pub(crate) fn save_step(&self) -> StepSnapshot {
        StepSnapshot {
            state: self.entities.state.clone(),
            previous_poses: self.entities.save_previous_poses(),
            playbacks: self.entities.save_locomotion_playbacks(),
            viewpoints: self.viewpoints,
        }
    }

    /// Replaces the simulation with `snapshot`. The view is out of date until a [`World::seek`] to a time in that step.
    pub(crate) fn restore_step(&mut self, snapshot: StepSnapshot) {
        if snapshot.state.step_count < self.entities.state.step_count {
            // An object that has not moved by that step must have its exact initial transform again.
            self.simulate_to(0, &Input::default());
        }
        (self.entities.state, self.viewpoints) = (snapshot.state, snapshot.viewpoints);
        self.entities.sync_objects_from(&snapshot.previous_poses);
        self.entities.restore_locomotion_playbacks(snapshot.playbacks);
    }
}
