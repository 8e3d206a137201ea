//! The names of the bodies that belong to objects.

use std::collections::HashMap;
use std::sync::Arc;

use crate::archive::Archive;
use crate::physics::BodyId;
use crate::scene::ObjectId;

#[derive(Clone, Debug, Archive)]
pub(crate) struct NamedBody {
    pub id: BodyId,
    /// The display name.
    pub name: Arc<str>,
    pub object: ObjectId,
    pub is_static: bool,
}

#[derive(Clone, Debug, Default, Archive)]
pub(crate) struct BodyNames {
    /// By the index of the body's id. A removed body's entry lasts until that index is reused.
    entries: Vec<Option<NamedBody>>,
    /// The body of each named object that belongs to one.
    pub bodies_by_object_name: HashMap<Arc<str>, BodyId>,
}

impl BodyNames {
    pub fn insert(&mut self, body: NamedBody) {
        let index = body.id.index();
        self.entries.resize(self.entries.len().max(index + 1), None);
        self.entries[index] = Some(body);
    }

    pub fn get(&self, id: BodyId) -> Option<&NamedBody> {
        self.entries.get(id.index())?.as_ref().filter(|entry| entry.id == id)
    }

    /// The entries in order of creation, until a body is removed.
    pub fn iter(&self) -> impl Iterator<Item = &NamedBody> + Clone {
        self.entries.iter().flatten()
    }
}
