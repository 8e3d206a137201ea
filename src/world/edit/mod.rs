//! The methods that edit a [`World`] between two steps. `docs/worlds.md` introduces them.

mod agents;
mod animation;
mod attachments;
mod cameras;
mod controllers;
mod error;
mod lines;
mod objects;

pub use self::animation::ClipOptions;
pub use self::controllers::{WalkerGround, WalkerStatus};
pub use self::error::EditError;
use super::World;
use crate::scene::desc::ObjectRef;

impl World {
    /// Fails with [`EditError::StaleObject`] if one of `references` is the id of a removed object.
    pub(super) fn check_references<'a>(
        &self,
        references: impl IntoIterator<Item = &'a ObjectRef>,
    ) -> Result<(), EditError> {
        references.into_iter().try_for_each(|reference| match reference {
            ObjectRef::Id(id) => self.entities.get_node(*id).map(drop),
            ObjectRef::Name(_) => Ok(()),
        })
    }
}
