//! Exact binary serialization of in-memory state, for transport between processes that run the same build.

mod collections;
mod envelope;
mod layout;
mod plain;
mod reader;
mod shared;
mod text;
mod wrappers;
mod writer;

pub use alberti_derive::Archive;
pub use envelope::{from_bytes, to_bytes};
pub use layout::Layout;
pub use reader::Reader;
pub use writer::Writer;

use crate::Result;

/// A type whose values [`to_bytes`] writes and [`from_bytes`] restores exactly. Derive it where possible.
#[doc(alias = "Serialize", alias = "pickle")]
pub trait Archive: Sized {
    /// Appends the value to `writer`. A value that cannot be archived calls [`Writer::set_error`].
    fn write_archive(&self, writer: &mut Writer);

    /// Reads a value that [`Archive::write_archive`] wrote.
    fn read_archive(reader: &mut Reader) -> Result<Self>;

    /// Adds the type, and every type that it writes, to `layout`.
    fn describe_layout(layout: &mut Layout);

    // Plain data overrides the following methods, to copy its elements in bulk.

    /// Writes `values`, without their count.
    #[doc(hidden)]
    fn write_archive_slice(values: &[Self], writer: &mut Writer) {
        for value in values {
            value.write_archive(writer);
        }
    }

    /// Reads `count` values.
    #[doc(hidden)]
    fn read_archive_vec(count: usize, reader: &mut Reader) -> Result<Vec<Self>> {
        collections::read_elements(count, reader)
    }

    /// Reads `N` values.
    #[doc(hidden)]
    fn read_archive_array<const N: usize>(reader: &mut Reader) -> Result<[Self; N]> {
        let mut values = [const { None }; N];
        for value in &mut values {
            *value = Some(Self::read_archive(reader)?);
        }
        Ok(values.map(|value| value.expect("every element was read")))
    }

    /// Reads `count` arrays of `N` values.
    #[doc(hidden)]
    fn read_archive_arrays<const N: usize>(count: usize, reader: &mut Reader) -> Result<Vec<[Self; N]>> {
        collections::read_elements(count, reader)
    }
}

/// An encoding for a field of type `T`, which `#[archive(with = Codec)]` selects instead of the type's own.
pub trait FieldCodec<T> {
    /// Like [`Archive::write_archive`].
    fn write_archive(value: &T, writer: &mut Writer);

    /// Like [`Archive::read_archive`].
    fn read_archive(reader: &mut Reader) -> Result<T>;

    /// Like [`Archive::describe_layout`].
    fn describe_layout(layout: &mut Layout);
}
