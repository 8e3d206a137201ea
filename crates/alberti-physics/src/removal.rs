//! Removing bodies, and recycling their indices.
//!
//! The index of a removed body stays reserved until the next step has ended its contacts. A body that has never been in
//! a step has none, so such bodies are also recycled in batches, which bounds the memory when no step is taken.

use super::proxy::PairLimit;
use super::rigid_body::State;
use super::{BodyId, BodyKind, Simulation};

/// The fewest bodies that are recycled between steps at a time.
const MIN_BATCH_LEN: usize = 256;
/// The most list entries that a batch scans for each of its bodies.
const MAX_SCANNED_ENTRIES_PER_BODY: usize = 8;

impl Simulation {
    /// Removes a body and its joints, and wakes its neighbors. Returns whether it existed.
    pub fn remove(&mut self, id: BodyId) -> bool {
        let Some(body) = self.get(id) else { return false };
        let (is_static, is_unstepped) = (body.kind == BodyKind::Static, body.is_unstepped());
        self.non_static_count -= usize::from(!is_static);
        self.remove_attached_joints(id.index);
        self.mark_dirty(id.index);
        self.bodies[id.index as usize].state = State::Removed;
        self.removed.push(id.index);
        self.unstepped_removed_count += usize::from(is_unstepped);
        let entry_count = self.monitored.len() + self.broad_phase.moved.len() + self.removed.len();
        if self.unstepped_removed_count >= MIN_BATCH_LEN.max(entry_count / MAX_SCANNED_ENTRIES_PER_BODY) {
            self.recycle_unstepped_indices();
        }
        true
    }

    /// Frees the indices of the removed bodies that have never been in a step.
    fn recycle_unstepped_indices(&mut self) {
        self.refresh();
        let is_recycled = |index: u32| {
            let body = &self.bodies[index as usize];
            body.state == State::Removed && body.is_unstepped()
        };
        for list in [
            &mut self.awake,
            &mut self.monitored,
            &mut self.broad_phase.moved,
            &mut self.pair_limited,
            &mut self.new_colliders,
        ] {
            list.retain(|&index| !is_recycled(index));
        }
        self.free_indices.extend(self.removed.extract_if(.., |&mut index| is_recycled(index)));
        self.unstepped_removed_count = 0;
    }

    /// Frees the indices of all removed bodies. The narrow phase must have removed their pairs.
    pub(super) fn recycle_removed_indices(&mut self) {
        if self.removed.iter().any(|&index| self.bodies[index as usize].pair_limit != PairLimit::None) {
            self.pair_limited.retain(|&index| self.bodies[index as usize].state != State::Removed);
        }
        self.free_indices.append(&mut self.removed);
        self.unstepped_removed_count = 0;
    }
}
