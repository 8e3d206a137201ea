//! Contacts that a character controller or a crowd reports, and the events that are derived from them.
//!
//! Two bodies touch while they are reported or while the solver has them touching. During the steps in which a pair is
//! reported, the solver's own events for it are discarded, so `Began` and `Ended` still alternate.

use super::{BodyId, BodyKind, Event, EventKind, Simulation};
use alberti_core::archive::Archive;
use alberti_core::math::Vec3;

#[derive(Clone, Debug, Default, Archive)]
pub(super) struct ReportedContacts {
    /// The `Began` event of each report for the next step.
    pending: Vec<Event>,
    /// Those of the last step, one for each pair, sorted by [`get_pair_key`].
    active: Vec<Event>,
}

fn get_pair_key(event: &Event) -> [BodyId; 2] {
    let [first, second] = event.bodies;
    [first.min(second), first.max(second)]
}

fn contains_pair(sorted_events: &[Event], event: &Event) -> bool {
    sorted_events.binary_search_by_key(&get_pair_key(event), get_pair_key).is_ok()
}

impl Simulation {
    /// Reports that two bodies touch in the next step. Call it before each step for as long as they do: the first such
    /// step emits [`EventKind::Began`], and the first step without a report emits [`EventKind::Ended`].
    ///
    /// It serves contacts that the solver does not see, such as those of a kinematic body with a static one. A contact
    /// that the solver also sees, or that is reported twice, is not duplicated. `point` is in world space, `normal`
    /// points from the first body toward the second, and `speed` is the approach speed in meters per second.
    ///
    /// Returns false and does nothing if a body has been removed or is a sensor, or if both are static or the same.
    pub fn report_contact(&mut self, bodies: [BodyId; 2], point: Vec3, normal: Vec3, speed: f32) -> bool {
        let [Some(first), Some(second)] = bodies.map(|id| self.get(id).filter(|body| !body.is_sensor)) else {
            return false;
        };
        let (bodies, normal) = match (first.kind, second.kind) {
            _ if first.id == second.id => return false,
            (BodyKind::Static, BodyKind::Static) => return false,
            (BodyKind::Static, _) => ([second.id, first.id], -normal),
            _ => (bodies, normal),
        };
        let event = Event { kind: EventKind::Began, bodies, is_sensor: false, point, normal, speed };
        self.reported_contacts.pending.push(event);
        true
    }

    /// Emits an event for each pair that is newly reported or no longer reported, unless the solver has it touching.
    /// It must run before the step updates any pair. Returns the number of events.
    pub(super) fn emit_reported_events(&mut self) -> usize {
        let ReportedContacts { mut pending, mut active } = std::mem::take(&mut self.reported_contacts);
        pending.retain(|event| event.bodies.iter().all(|&id| self.get(id).is_some()));
        // The fastest report of each pair is kept.
        pending.sort_unstable_by(|a, b| get_pair_key(a).cmp(&get_pair_key(b)).then(b.speed.total_cmp(&a.speed)));
        pending.dedup_by_key(|event| get_pair_key(event));
        for event in active.iter().filter(|event| !contains_pair(&pending, event)) {
            if !self.is_touching_in_solver(event) {
                let [first, second] = event.bodies.map(|id| &self.bodies[id.index as usize]);
                self.events.push(Event::new(EventKind::Ended, first, second));
            }
        }
        for event in pending.iter().filter(|event| !contains_pair(&active, event)) {
            if !self.is_touching_in_solver(event) {
                self.events.push(*event);
            }
        }
        active.clear();
        self.reported_contacts = ReportedContacts { pending: active, active: pending };
        self.events.len()
    }

    /// Discards the events from `first_index` on whose pairs are reported in this step.
    pub(super) fn discard_duplicate_events(&mut self, first_index: usize) {
        let active = &self.reported_contacts.active;
        if !active.is_empty() {
            self.events.extract_if(first_index.., |event| contains_pair(active, event)).for_each(drop);
        }
    }

    /// Whether the solver's last event for the bodies of `event` was `Began`.
    fn is_touching_in_solver(&self, event: &Event) -> bool {
        let [first, second] = event.bodies.map(|id| id.index);
        [[first, second], [second, first]].into_iter().any(|[owner, other]| {
            let pairs = &self.contact_caches[owner as usize].pairs;
            pairs.iter().any(|pair| pair.other == other && pair.is_touching)
                || self.sweep_hits.contains(&[owner, other])
        })
    }
}
