//! [`Archive`] for reference-counted pointers. Those that share a value also share it after they are restored.

use std::sync::{Arc, Weak};

use super::{Archive, Layout, Reader, Writer};
use crate::Result;

impl<T: Archive + 'static> Archive for Arc<T> {
    fn write_archive(&self, writer: &mut Writer) {
        writer.write_shared(self, T::write_archive);
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        reader.read_shared(|reader| T::read_archive(reader).map(Self::new))
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("Arc", &[T::describe_layout]);
    }
}

impl<T: Archive + 'static> Archive for Arc<[T]> {
    fn write_archive(&self, writer: &mut Writer) {
        writer.write_shared(self, |values, writer| writer.write_slice(values));
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        reader.read_shared(|reader| Vec::read_archive(reader).map(Self::from))
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("Arc", &[Vec::<T>::describe_layout]);
    }
}

impl Archive for Arc<str> {
    fn write_archive(&self, writer: &mut Writer) {
        writer.write_shared(self, |text, writer| writer.write_slice(text.as_bytes()));
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        reader.read_shared(|reader| String::read_archive(reader).map(Self::from))
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("Arc", &[String::describe_layout]);
    }
}

/// A restored pointer can be upgraded only if the archive also holds an `Arc` of its value. Cycles are not supported.
impl<T: Archive + 'static> Archive for Weak<T> {
    fn write_archive(&self, writer: &mut Writer) {
        self.upgrade().write_archive(writer);
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        Ok(Option::<Arc<T>>::read_archive(reader)?.as_ref().map_or_else(Self::new, Arc::downgrade))
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("Weak", &[T::describe_layout]);
    }
}
