//! The edits of level objects that have not reached the navmeshes yet.
//!
//! An edit is applied before the next step. Further edits of the same object are debounced, so that one that is moved
//! in every step does not cause a rebuild in every step.

use std::collections::{BTreeMap, BTreeSet};

use crate::archive::Archive;
use crate::scene::ObjectId;

/// The interval between the rebuilds for an object that is edited continuously, in seconds.
const MIN_REBUILD_INTERVAL_SECONDS: f64 = 0.5;
/// The time without an edit after which debounced edits are applied, in seconds.
const DEBOUNCE_SECONDS: f64 = 0.1;

#[derive(Clone, Debug, Default, Archive)]
pub(crate) struct PendingEdits {
    objects: BTreeSet<ObjectId>,
    /// The objects that were rebuilt within the last [`MIN_REBUILD_INTERVAL_SECONDS`], with the time of that rebuild.
    rebuild_times: BTreeMap<ObjectId, f64>,
    has_new_edit: bool,
    last_edit_time: f64,
}

impl PendingEdits {
    pub fn insert(&mut self, object: ObjectId) {
        self.objects.insert(object);
        self.has_new_edit = true;
    }

    /// Returns whether the edits must be applied before the step that starts at `time`, in seconds.
    pub(super) fn poll(&mut self, time: f64) -> bool {
        if std::mem::take(&mut self.has_new_edit) {
            self.last_edit_time = time;
        }
        self.rebuild_times.retain(|_, rebuild_time| time - *rebuild_time < MIN_REBUILD_INTERVAL_SECONDS);
        let has_settled = time - self.last_edit_time >= DEBOUNCE_SECONDS;
        let is_due = self.objects.iter().any(|object| has_settled || !self.rebuild_times.contains_key(object));
        if is_due {
            self.rebuild_times.extend(self.objects.iter().map(|&object| (object, time)));
        }
        is_due
    }

    pub(super) fn take_objects(&mut self) -> BTreeSet<ObjectId> {
        std::mem::take(&mut self.objects)
    }
}
