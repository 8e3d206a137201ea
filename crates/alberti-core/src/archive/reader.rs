//! The input cursor of an archive.

use std::any::Any;
use std::sync::Arc;

use super::Archive;
use crate::{Error, Result};

/// The source of [`Archive::read_archive`].
pub struct Reader<'a> {
    remaining_bytes: &'a [u8],
    /// Each `Arc` in order of its first reference, or `None` while its contents are being read.
    shared_values: Vec<Option<Box<dyn Any>>>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { remaining_bytes: bytes, shared_values: Vec::new() }
    }

    pub(super) fn remaining_byte_count(&self) -> usize {
        self.remaining_bytes.len()
    }

    /// Reads the next `byte_count` bytes.
    #[inline]
    pub fn read_bytes(&mut self, byte_count: usize) -> Result<&'a [u8]> {
        self.remaining_bytes.split_off(..byte_count).ok_or_else(create_truncation_error)
    }

    /// Reads the index of an enum's variant.
    #[inline]
    pub fn read_tag(&mut self) -> Result<u8> {
        Ok(self.read_bytes(1)?[0])
    }

    /// Creates the error for a `tag` that is not the index of a variant.
    #[cold]
    pub fn create_tag_error(&self, tag: u8) -> Error {
        let byte_count = self.remaining_byte_count();
        Error::invalid_data(format!("the archive has the invalid tag {tag}, {byte_count} bytes before its end"))
    }

    /// Reads a reference that [`Writer::write_shared`](super::Writer::write_shared) wrote, and calls `read_contents` if
    /// it is the first one to its value.
    pub fn read_shared<T: ?Sized + 'static>(
        &mut self,
        read_contents: fn(&mut Self) -> Result<Arc<T>>,
    ) -> Result<Arc<T>> {
        let index = usize::read_archive(self)?;
        if index != self.shared_values.len() {
            let value = self.shared_values.get(index).and_then(|value| value.as_ref()?.downcast_ref());
            return value.cloned().ok_or_else(|| create_reference_error(index));
        }
        self.shared_values.push(None);
        let value = read_contents(self)?;
        self.shared_values[index] = Some(Box::new(value.clone()));
        Ok(value)
    }
}

#[cold]
fn create_truncation_error() -> Error {
    Error::invalid_data("the archive is truncated")
}

#[cold]
fn create_reference_error(index: usize) -> Error {
    Error::invalid_data(format!("the archive has an invalid or cyclic reference to the shared value {index}"))
}
