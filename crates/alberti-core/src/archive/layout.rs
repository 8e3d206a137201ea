//! The fingerprint of a type's encoding, which detects an archive of another type or from another build.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// A hash of the names and the structure of a type and of every type that it contains.
pub struct Layout {
    hasher: DefaultHasher,
    /// The order in which the composite types were first added, by type name.
    composite_indices: HashMap<&'static str, usize>,
}

impl Layout {
    /// Plain data is written in native byte order and with the native `usize`, on which the hash also depends.
    pub(super) fn compute_fingerprint(describe_layout: fn(&mut Self)) -> u64 {
        let mut layout = Self { hasher: DefaultHasher::new(), composite_indices: HashMap::new() };
        layout.hasher.write_usize(1);
        describe_layout(&mut layout);
        layout.hasher.finish()
    }

    /// Adds a type called `name` that writes values of other types, whose `describe_layout` functions are `parts`.
    pub fn add_type(&mut self, name: &str, parts: &[fn(&mut Self)]) {
        name.hash(&mut self.hasher);
        self.add_parts(parts);
    }

    /// Adds a struct or an enum, which may be recursive. `name_hash` covers its name and those of its variants and
    /// fields. `type_name` only identifies a repeated type, and is not hashed.
    #[doc(hidden)]
    pub fn add_composite(&mut self, type_name: &'static str, name_hash: u64, fields: &[fn(&mut Self)]) {
        let next_index = self.composite_indices.len();
        let index = *self.composite_indices.entry(type_name).or_insert(next_index);
        (name_hash, index).hash(&mut self.hasher);
        if index == next_index {
            self.add_parts(fields);
        }
    }

    /// Adds the `length` of an array.
    pub(super) fn add_length(&mut self, length: usize) {
        self.hasher.write_usize(length);
    }

    fn add_parts(&mut self, parts: &[fn(&mut Self)]) {
        self.add_length(parts.len());
        for describe_layout in parts {
            describe_layout(self);
        }
    }
}
