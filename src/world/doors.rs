//! The states of a world's doors, and the schedule on which they open and close.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::archive::Archive;
use crate::math::{Isometry, Vec3};
use crate::physics::{BodyId, Simulation};
use crate::scene::ObjectId;

/// The translation, in meters, that takes an open door's body out of collision range.
const OPEN_DOOR_OFFSET: Vec3 = Vec3::new(0.0, -1e5, 0.0);

#[derive(Clone, Debug, Archive)]
pub(crate) struct DoorState {
    pub name: Option<Arc<str>>,
    pub is_open: bool,
    /// Whether the door is out of the way once it is open. With keyframes, that is only at the last one.
    pub is_clear: bool,
    /// The door's body, with its pose while the door is closed. `None` if keyframes move it.
    pub body: Option<(BodyId, Isometry)>,
    /// The door's body, whatever moves it.
    pub body_id: Option<BodyId>,
}

#[derive(Clone, Debug, Default, Archive)]
pub(crate) struct Doors {
    pub states: BTreeMap<ObjectId, DoorState>,
    /// `(step, door, ordinal, is_open)`. An event is due after `step` steps. `ordinal` orders one door's events.
    events: BTreeSet<(u64, ObjectId, usize, bool)>,
}

impl DoorState {
    /// Moves the door's body to where its state requires.
    pub fn sync_body(&self, simulation: &mut Simulation) {
        if let Some((body, closed_pose)) = self.body {
            let offset = if self.is_open { OPEN_DOOR_OFFSET } else { Vec3::ZERO };
            simulation.set_pose(body, Isometry::from(offset) * closed_pose);
        }
    }
}

impl Doors {
    /// Adds a door that toggles after each of `toggle_steps` steps.
    pub fn add(&mut self, object: ObjectId, state: DoorState, toggle_steps: &[u64], simulation: &mut Simulation) {
        let changes = toggle_steps.iter().zip([!state.is_open, state.is_open].into_iter().cycle()).enumerate();
        self.events.extend(changes.map(|(ordinal, (&step, is_open))| (step, object, ordinal, is_open)));
        if state.is_open {
            state.sync_body(simulation);
        }
        self.states.insert(object, state);
    }

    /// Whether agents can pass and see through `door`.
    pub fn is_open(&self, door: ObjectId) -> bool {
        self.states.get(&door).is_none_or(|state| state.is_open && state.is_clear)
    }

    /// Sets [`DoorState::is_clear`], if `door` is one. Returns whether that changed [`Doors::is_open`].
    pub fn set_clear(&mut self, door: ObjectId, is_clear: bool) -> bool {
        let state = self.states.get_mut(&door);
        state.is_some_and(|state| std::mem::replace(&mut state.is_clear, is_clear) != is_clear && state.is_open)
    }

    pub fn find_by_name(&self, name: &str) -> Option<ObjectId> {
        self.states.iter().find(|(_, state)| state.name.as_deref() == Some(name)).map(|(&object, _)| object)
    }

    /// Opens or closes `door`. Returns whether that changed [`Doors::is_open`].
    pub fn set_open(&mut self, door: ObjectId, is_open: bool, simulation: &mut Simulation) -> bool {
        let Some(state) = self.states.get_mut(&door).filter(|state| state.is_open != is_open) else { return false };
        state.is_open = is_open;
        state.sync_body(simulation);
        state.is_clear
    }

    /// Applies and removes the events that are due after `step_count` steps. Returns whether any door changed.
    pub fn run_events(&mut self, step_count: u64, simulation: &mut Simulation) -> bool {
        let mut has_changed = false;
        while let Some(&(_, door, _, is_open)) = self.events.first().filter(|event| event.0 <= step_count) {
            self.events.pop_first();
            has_changed |= self.set_open(door, is_open, simulation);
        }
        has_changed
    }

    /// The step of the last pending event.
    pub fn get_last_event_step(&self) -> Option<u64> {
        self.events.last().map(|event| event.0)
    }
}
