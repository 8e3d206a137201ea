//! Prepares and commits the triggers of a batch.

use super::Entities;
use super::insertion::{SpawnBatch, SpawnError};
use crate::scene::desc::{ObjectRef, TriggerDesc};
use crate::scene::graph::Role;
use crate::scene::{DescError, ObjectId};
use crate::world::triggers::TriggerSettings;

/// Triggers whose names are resolved, each with the slot of its object.
pub(super) type PreparedTriggers = Vec<(u32, TriggerSettings)>;

impl Entities {
    pub(super) fn prepare_triggers(&self, batch: &SpawnBatch) -> Result<PreparedTriggers, SpawnError> {
        let mut triggers = Vec::new();
        for (index, desc) in batch.descs.iter().enumerate() {
            let Some(trigger) = &desc.trigger else { continue };
            let settings = self.build_trigger(trigger).map_err(|error| (index, error.in_field("trigger")))?;
            triggers.push((batch.slots[index], settings));
        }
        Ok(triggers)
    }

    pub(super) fn commit_triggers(&mut self, triggers: PreparedTriggers) {
        for (slot, settings) in triggers {
            self.state.triggers.add(self.graph[slot].body.expect("a trigger implies a body"), settings);
        }
    }

    fn build_trigger(&self, desc: &TriggerDesc) -> Result<TriggerSettings, DescError> {
        let activators = desc.by.as_ref().map(|references| {
            self.resolve_owners(
                references,
                "by",
                &[Role::Body, Role::Agent],
                "is neither an agent nor a non-static body",
            )
        });
        Ok(TriggerSettings {
            activators: activators.transpose()?,
            doors: self.resolve_owners(&desc.opens, "opens", &[Role::Door], "has no `door`")?,
            message: desc.message.clone(),
            teleport_position: desc.teleport.map(|position| position.as_vec3()),
            is_latching: desc.latch == Some(true),
        })
    }

    /// Returns the owner of each object in the list `key`. Fails with `reason` if one has none of `roles`.
    fn resolve_owners(
        &self,
        references: &[ObjectRef],
        key: &'static str,
        roles: &[Role],
        reason: &str,
    ) -> Result<Vec<ObjectId>, DescError> {
        let resolve_owner = |reference: &ObjectRef| {
            let owner = self.graph.get_owner(self.resolve_object(reference, "")?);
            let owner = owner.filter(|owner| roles.contains(&owner.role));
            owner.map(|owner| owner.id).ok_or_else(|| DescError::new("", format!("the object `{reference}` {reason}")))
        };
        let items = references.iter().enumerate();
        items.map(|(index, reference)| resolve_owner(reference).map_err(|error| error.in_item(key, index))).collect()
    }
}
