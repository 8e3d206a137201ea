//! Saving and restoring the whole state of a world.

use std::sync::Arc;

use super::World;
use crate::archive::Archive;

/// The whole state of a [`World`] at one time: its objects, lights, animations, simulation and clock. It shares the
/// meshes and textures, and a clone of it costs nothing.
#[derive(Clone, Debug, Archive)]
pub struct WorldSnapshot(Arc<World>);

impl World {
    /// Saves the whole state.
    pub fn save_state(&self) -> WorldSnapshot {
        WorldSnapshot(Arc::new(self.clone()))
    }

    /// Returns to a saved state. The same steps and edits then give the same bits, and the same ids, as they did
    /// after it was saved. An id that was issued after the save must not be used.
    pub fn restore_state(&mut self, snapshot: &WorldSnapshot) {
        self.clone_from(&snapshot.0);
    }
}
