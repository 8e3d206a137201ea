//! The link from a scene object to the simulated entity that drives it.

use super::ObjectId;
use crate::archive::Archive;
use crate::physics::BodyId;

/// The simulated entity that determines an object's pose or visibility.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub(crate) enum TransformSource {
    Body(BodyId),
    /// The agent of this object.
    Agent(ObjectId),
    /// The door of this object. Its followers are hidden while it is open.
    Door(ObjectId),
}
