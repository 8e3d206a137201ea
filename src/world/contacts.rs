//! Contact queries by object name, for game logic.

use super::World;
use crate::physics::{BodyId, EventKind};

impl World {
    /// Returns the bodies whose names start with `prefix` and that began contact with the object called `name` in the
    /// last step. Entering a sensor counts as a contact.
    #[doc(alias = "find_new_contacts")]
    pub fn met_by(&self, name: &str, prefix: &str) -> Vec<BodyId> {
        let (body, begin_events) =
            (self.body(name), self.simulation().events().iter().filter(|event| event.kind == EventKind::Began));
        let has_prefix = |other: &BodyId| self.state().name_of(*other).is_some_and(|name| name.starts_with(prefix));
        begin_events.filter_map(|event| event.other(body?)).filter(has_prefix).collect()
    }
}
