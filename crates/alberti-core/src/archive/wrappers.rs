//! [`Archive`] for `bool`, for types that wrap one value, and for types that are recreated instead of written.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use super::{Archive, Layout, Reader, Writer};
use crate::Result;
use crate::parallel::lock;
use crate::scratch::Scratch;
use crate::simd::SimdLevel;

impl Archive for bool {
    #[inline]
    fn write_archive(&self, writer: &mut Writer) {
        writer.write_tag(u8::from(*self));
    }

    #[inline]
    fn read_archive(reader: &mut Reader) -> Result<Self> {
        match reader.read_tag()? {
            tag @ (0 | 1) => Ok(tag == 1),
            tag => Err(reader.create_tag_error(tag)),
        }
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("bool", &[]);
    }
}

fn write_option<T: Archive>(value: Option<&T>, writer: &mut Writer) {
    value.is_some().write_archive(writer);
    if let Some(value) = value {
        value.write_archive(writer);
    }
}

impl<T: Archive> Archive for Option<T> {
    fn write_archive(&self, writer: &mut Writer) {
        write_option(self.as_ref(), writer);
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        if bool::read_archive(reader)? { T::read_archive(reader).map(Some) } else { Ok(None) }
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("Option", &[T::describe_layout]);
    }
}

impl<T: Archive> Archive for OnceLock<T> {
    fn write_archive(&self, writer: &mut Writer) {
        write_option(self.get(), writer);
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        Ok(Option::<T>::read_archive(reader)?.map_or_else(Self::new, Self::from))
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("OnceLock", &[T::describe_layout]);
    }
}

impl<T: Archive> Archive for Box<T> {
    fn write_archive(&self, writer: &mut Writer) {
        T::write_archive(self, writer);
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        T::read_archive(reader).map(Self::new)
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("Box", &[T::describe_layout]);
    }
}

/// The mutex is locked while its value is written.
impl<T: Archive> Archive for Mutex<T> {
    fn write_archive(&self, writer: &mut Writer) {
        lock(self).write_archive(writer);
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        T::read_archive(reader).map(Self::new)
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("Mutex", &[T::describe_layout]);
    }
}

impl<T: Archive> Archive for Range<T> {
    fn write_archive(&self, writer: &mut Writer) {
        self.start.write_archive(writer);
        self.end.write_archive(writer);
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        Ok(T::read_archive(reader)?..T::read_archive(reader)?)
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("Range", &[T::describe_layout]);
    }
}

/// Implements [`Archive`] for a type that is not written, and is restored with `Default`.
macro_rules! impl_recreated {
    ($(#[$doc:meta])* $name:ident $(<$parameter:ident>)?) => {
        $(#[$doc])*
        impl$(<$parameter>)? Archive for $name$(<$parameter>)? {
            fn write_archive(&self, _: &mut Writer) {}

            fn read_archive(_: &mut Reader) -> Result<Self> {
                Ok(Self::default())
            }

            fn describe_layout(layout: &mut Layout) {
                layout.add_type(stringify!($name), &[]);
            }
        }
    };
}

impl_recreated! {
    /// It is restored empty, like a clone.
    Scratch<T>
}
impl_recreated! {
    /// It is restored as the fastest level of the reading CPU, which may not support the level that was in use.
    SimdLevel
}
