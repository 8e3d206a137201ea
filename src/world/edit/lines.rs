//! Adding and removing lines and arrows.

use super::EditError;
use crate::scene::LineId;
use crate::scene::desc::LineDesc;
use crate::world::World;

impl World {
    /// Adds a line, an arrow or a dot. It follows the objects that it refers to, and is removed with any of them.
    pub fn add_line(&mut self, desc: &LineDesc) -> Result<LineId, EditError> {
        self.check_references(desc.iter_objects())?;
        let id = self.entities.add_line(desc)?;
        self.present_last_line();
        Ok(id)
    }

    /// Every line, in order of creation.
    pub fn lines(&self) -> impl ExactSizeIterator<Item = LineId> {
        self.entities.lines.iter().map(|line| line.id)
    }

    /// Removes a line.
    pub fn remove_line(&mut self, line: LineId) -> Result<(), EditError> {
        self.entities.remove_line(line).map(|()| self.update_camera_dependents())
    }
}
