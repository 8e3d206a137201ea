//! [`Archive`] for arrays, tuples and the standard collections.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

use super::{Archive, Layout, Reader, Writer};
use crate::Result;

/// The limit on the initial capacity of a collection in bytes, as a multiple of the archive's remaining bytes. It keeps
/// an invalid count from causing a large allocation. A collection whose elements need more grows as they are read.
const MAX_PREALLOCATION_RATIO: usize = 4;

/// Reads `count` values one by one.
pub(super) fn read_elements<T: Archive>(count: usize, reader: &mut Reader) -> Result<Vec<T>> {
    let max_bytes = reader.remaining_byte_count().saturating_mul(MAX_PREALLOCATION_RATIO);
    let mut values = Vec::with_capacity(count.min(max_bytes / size_of::<T>().max(1)));
    for _ in 0..count {
        values.push(T::read_archive(reader)?);
    }
    Ok(values)
}

impl<T: Archive, const N: usize> Archive for [T; N] {
    fn write_archive(&self, writer: &mut Writer) {
        T::write_archive_slice(self, writer);
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        T::read_archive_array(reader)
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("array", &[T::describe_layout]);
        layout.add_length(N);
    }

    fn write_archive_slice(values: &[Self], writer: &mut Writer) {
        T::write_archive_slice(values.as_flattened(), writer);
    }

    fn read_archive_vec(count: usize, reader: &mut Reader) -> Result<Vec<Self>> {
        T::read_archive_arrays(count, reader)
    }
}

/// Implements [`Archive`] for a type that dereferences to `[T]` and converts from a `Vec<T>`.
macro_rules! impl_contiguous {
    ($type:ty $(where T: $bound:path)?) => {
        impl<T: Archive $(+ $bound)?> Archive for $type {
            fn write_archive(&self, writer: &mut Writer) {
                writer.write_slice(self);
            }

            fn read_archive(reader: &mut Reader) -> Result<Self> {
                T::read_archive_vec(usize::read_archive(reader)?, reader).map(Self::from)
            }

            fn describe_layout(layout: &mut Layout) {
                layout.add_type("sequence", &[T::describe_layout]);
            }
        }
    };
}

impl_contiguous!(Vec<T>);
impl_contiguous!(Box<[T]>);
impl_contiguous!(Cow<'_, [T]> where T: Clone);

/// Implements [`Archive`] for a collection whose iterator yields `$element`: one part, or a key and a value.
macro_rules! impl_iterable {
    ($name:ident<$($parameter:ident),+>, $element:pat => $($part:ident: $part_type:ident),+; $($bounds:tt)*) => {
        impl<$($parameter),+> Archive for $name<$($parameter),+>
        where
            $($part_type: Archive,)+
            $($bounds)*
        {
            fn write_archive(&self, writer: &mut Writer) {
                self.len().write_archive(writer);
                for $element in self {
                    $($part.write_archive(writer);)+
                }
            }

            fn read_archive(reader: &mut Reader) -> Result<Self> {
                Vec::read_archive(reader).map(Self::from_iter::<Vec<_>>)
            }

            fn describe_layout(layout: &mut Layout) {
                layout.add_type(stringify!($name), &[$($part_type::describe_layout),+]);
            }
        }
    };
}

impl_iterable!(VecDeque<T>, value => value: T;);
impl_iterable!(BTreeSet<T>, value => value: T; T: Ord);
impl_iterable!(HashSet<T, S>, value => value: T; T: Eq + Hash, S: BuildHasher + Default);
impl_iterable!(BTreeMap<K, V>, (key, value) => key: K, value: V; K: Ord);
impl_iterable!(HashMap<K, V, S>, (key, value) => key: K, value: V; K: Eq + Hash, S: BuildHasher + Default);

macro_rules! impl_tuple {
    ($($index:tt: $type:ident),+) => {
        impl<$($type: Archive),+> Archive for ($($type,)+) {
            fn write_archive(&self, writer: &mut Writer) {
                $(self.$index.write_archive(writer);)+
            }

            fn read_archive(reader: &mut Reader) -> Result<Self> {
                Ok(($($type::read_archive(reader)?,)+))
            }

            fn describe_layout(layout: &mut Layout) {
                layout.add_type("tuple", &[$($type::describe_layout),+]);
            }
        }
    };
}

impl_tuple!(0: A);
impl_tuple!(0: A, 1: B);
impl_tuple!(0: A, 1: B, 2: C);
impl_tuple!(0: A, 1: B, 2: C, 3: D);
impl_tuple!(0: A, 1: B, 2: C, 3: D, 4: E);
impl_tuple!(0: A, 1: B, 2: C, 3: D, 4: E, 5: F);
