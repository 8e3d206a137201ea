//! The output buffer of an archive.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;

use super::Archive;
use crate::{Error, Result};

/// The destination of [`Archive::write_archive`].
pub struct Writer {
    bytes: Vec<u8>,
    /// The index in `shared_values` of each `Arc` that was written, by address and type.
    shared_indices: HashMap<(usize, TypeId), usize>,
    /// A clone of each `Arc` that was written, which prevents the reuse of its address.
    shared_values: Vec<Box<dyn Any>>,
    error: Option<Error>,
}

impl Writer {
    pub(super) fn new() -> Self {
        Self { bytes: Vec::new(), shared_indices: HashMap::new(), shared_values: Vec::new(), error: None }
    }

    pub(super) fn into_bytes(self) -> Result<Vec<u8>> {
        self.error.map_or(Ok(self.bytes), Err)
    }

    /// Makes [`to_bytes`](super::to_bytes) fail with `error`, unless an error is already set.
    pub fn set_error(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// Appends `bytes`, without their length.
    #[inline]
    pub fn write_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Appends the index of an enum's variant.
    #[inline]
    pub fn write_tag(&mut self, tag: u8) {
        self.bytes.push(tag);
    }

    /// Appends `values` with their count, in the encoding of a `Vec<T>`.
    pub fn write_slice<T: Archive>(&mut self, values: &[T]) {
        values.len().write_archive(self);
        T::write_archive_slice(values, self);
    }

    /// Appends a reference to `value`, and calls `write_contents` if it is the first one.
    pub fn write_shared<T: ?Sized + 'static>(&mut self, value: &Arc<T>, write_contents: fn(&T, &mut Self)) {
        if self.write_shared_index(Arc::as_ptr(value).addr(), TypeId::of::<T>()) {
            self.shared_values.push(Box::new(value.clone()));
            write_contents(value, self);
        }
    }

    /// Appends the index of the value at `address`, and returns whether the index is new.
    fn write_shared_index(&mut self, address: usize, type_id: TypeId) -> bool {
        let next_index = self.shared_values.len();
        let index = *self.shared_indices.entry((address, type_id)).or_insert(next_index);
        index.write_archive(self);
        index == next_index
    }
}
