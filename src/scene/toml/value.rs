//! The TOML form of values: containers, strings, colors and references.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::schema::{any_of_schema, array_schema, string_schema};
use super::table::EXPECTED_TABLE;
use super::writer::{TableWriter, Writer, quote_key, write_line};
use crate::math::{Color, DVec3};
use crate::scene::desc::rules::{NameOrTable, Point};
use crate::scene::desc::{Goal, MaterialChoice, MaterialDesc, ModelSource, NodeDesc, ObjectRef, TextureSource};
use crate::scene::render_options::deserialize_from_str;
use crate::scene::{ClipChoice, DescError};

/// A value that has a TOML form under the rule `R`.
pub(crate) trait TomlValue<R = ()>: Sized {
    /// Deserializes the value without validating it.
    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;

    /// Writes the value inline.
    fn write(&self, writer: &mut Writer) -> Result<(), DescError>;

    /// Writes the value of a root key. A table is written under the header `[header]`.
    fn write_section(&self, header: &str, writer: &mut Writer) -> Result<(), DescError> {
        write_line::<R, Self>(header, self, writer)
    }

    fn get_schema(generator: &mut SchemaGenerator) -> Schema;
}

/// Adapts [`TomlValue::read`] to serde.
pub(super) struct Parsed<R, T>(pub T, PhantomData<R>);

impl<'de, R, T: TomlValue<R>> Deserialize<'de> for Parsed<R, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::read(deserializer).map(|value| Self(value, PhantomData))
    }
}

/// Reads the next value of `map`.
pub(crate) fn read_value<'de, R, T: TomlValue<R>, A: MapAccess<'de>>(map: &mut A) -> Result<T, A::Error> {
    map.next_value::<Parsed<R, T>>().map(|parsed| parsed.0)
}

/// Implements [`TomlValue`] from the bodies of `read`, `write` and `get_schema`, and optionally of `write_section`.
macro_rules! impl_toml_value {
    ($(impl[$($generics:tt)*] $type:ty as $rule:ty {
        read: |$deserializer:ident| $read:expr,
        write: |$value:ident, $writer:ident| $write:expr,
        $(write_section: |$section:ident, $header:ident, $section_writer:ident| $write_section:expr,)?
        schema: |$generator:pat_param| $schema:expr,
    })+) => {$(
        impl<$($generics)*> $crate::scene::toml::TomlValue<$rule> for $type {
            fn read<'de, D: serde::Deserializer<'de>>($deserializer: D) -> Result<Self, D::Error> {
                $read
            }

            fn write(&self, $writer: &mut $crate::scene::toml::Writer) -> Result<(), $crate::scene::DescError> {
                let $value = self;
                $write
            }

            $(fn write_section(
                &self,
                $header: &str,
                $section_writer: &mut $crate::scene::toml::Writer,
            ) -> Result<(), $crate::scene::DescError> {
                let $section = self;
                $write_section
            })?

            fn get_schema($generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                $schema
            }
        }
    )+};
}
pub(super) use impl_toml_value;

macro_rules! impl_primitives {
    ($($type:ty),+) => {$(impl_toml_value! {
        impl[] $type as () {
            read: |deserializer| Self::deserialize(deserializer),
            write: |value, writer| {
                writer.append(value);
                Ok(())
            },
            schema: |generator| Self::json_schema(generator),
        }
    })+};
}

impl_primitives!(bool, u32, u64);

pub(super) fn write_string(string: &str, writer: &mut Writer) -> Result<(), DescError> {
    writer.append_string(string);
    Ok(())
}

pub(super) fn write_list<R, T: TomlValue<R>>(items: &[T], writer: &mut Writer) -> Result<(), DescError> {
    writer.append('[');
    for (index, item) in items.iter().enumerate() {
        writer.append(if index == 0 { "" } else { ", " });
        item.write(writer).map_err(|error| error.in_item("", index))?;
    }
    writer.append(']');
    Ok(())
}

impl_toml_value! {
    impl[R, T: TomlValue<R>] Option<T> as R {
        read: |deserializer| T::read(deserializer).map(Some),
        write: |option, writer| option.iter().try_for_each(|value| value.write(writer)),
        write_section: |option, header, writer| option.iter().try_for_each(|value| value.write_section(header, writer)),
        schema: |generator| T::get_schema(generator),
    }
    impl[R, T: TomlValue<R>] Vec<T> as R {
        read: |deserializer| {
            Ok(Vec::<Parsed<R, T>>::deserialize(deserializer)?.into_iter().map(|parsed| parsed.0).collect())
        },
        write: |items, writer| write_list(items, writer),
        write_section: |tables, header, writer| {
            let header = format!("[{header}]");
            tables.iter().enumerate().try_for_each(|(index, table)| {
                table.write_section(&header, writer).map_err(|error| error.in_item("", index))
            })
        },
        schema: |generator| json_schema!({ "type": "array", "items": T::get_schema(generator) }),
    }
    impl[R, T: TomlValue<R>] BTreeMap<String, T> as R {
        read: |deserializer| deserializer.deserialize_map(MapVisitor::<R, T>(PhantomData)),
        write: |entries, writer| TableWriter::write_inline(writer, |table| {
            entries.iter().try_for_each(|(name, value)| table.write_key(name, value))
        }),
        write_section: |tables, header, writer| tables.iter().try_for_each(|(name, table)| {
            let header = format!("{header}.{}", quote_key(name));
            table.write_section(&header, writer).map_err(|error| error.in_entry("", name))
        }),
        schema: |generator| json_schema!({ "type": "object", "additionalProperties": T::get_schema(generator) }),
    }
    impl[] String as () {
        read: |deserializer| Self::deserialize(deserializer),
        write: |string, writer| write_string(string, writer),
        schema: |_| string_schema(),
    }
    impl[] Color as () {
        read: |deserializer| Ok(deserialize_from_str(deserializer)?.unwrap_or(Self::NONE)),
        write: |color, writer| write_string(&color.to_string(), writer),
        schema: |_| string_schema(),
    }
    impl[] [Color; 2] as () {
        read: |deserializer| Self::try_from(<Vec<Color> as TomlValue>::read(deserializer)?).map_err(|colors| {
            let count = colors.len();
            de::Error::custom(format!("`checker` must have 2 colors, such as [\"white\", \"gray\"], got {count}"))
        }),
        write: |colors, writer| write_list::<(), _>(colors, writer),
        schema: |_| array_schema(2..=2, &string_schema()),
    }
    impl[] ObjectRef as () {
        read: |deserializer| String::deserialize(deserializer).map(Self::Name),
        write: |object, writer| match object {
            Self::Name(name) => write_string(name, writer),
            Self::Id(_) => writer.append_unsupported("an object id"),
        },
        schema: |_| string_schema(),
    }
    impl[] ModelSource as () {
        read: |deserializer| String::deserialize(deserializer).map(Self::Path),
        write: |source, writer| match source {
            Self::Path(path) => write_string(path, writer),
            Self::Memory(_) => writer.append_unsupported("an in-memory model"),
        },
        schema: |_| string_schema(),
    }
    impl[] TextureSource as () {
        read: |deserializer| String::deserialize(deserializer).map(Self::Path),
        write: |source, writer| match source {
            Self::Path(path) => write_string(path, writer),
            Self::Memory(_) => writer.append_unsupported("an in-memory texture"),
        },
        schema: |_| string_schema(),
    }
    impl[] MaterialChoice as () {
        read: |deserializer| {
            let expected = "the name of a material, or a table such as { color = \"red\" }";
            read_name_or::<(), _, _, _>(deserializer, expected, Self::Named, Self::Inline)
        },
        write: |choice, writer| match choice {
            Self::Named(name) => write_string(name, writer),
            Self::Inline(desc) => <MaterialDesc as TomlValue>::write(desc, writer),
            Self::Memory(_) | Self::Template(_) => writer.append_unsupported("an in-memory material"),
        },
        schema: |generator| any_of_schema(&[string_schema(), <MaterialDesc as TomlValue>::get_schema(generator)]),
    }
    impl[] Goal as () {
        read: |deserializer| {
            let expected = "an object name, or three numbers, [x, y, z]";
            read_name_or::<Point, _, _, _>(deserializer, expected, Self::from, Self::Point)
        },
        write: |goal, writer| match goal {
            Self::Object(object) => <ObjectRef as TomlValue>::write(object, writer),
            Self::Point(point) => <DVec3 as TomlValue<Point>>::write(point, writer),
        },
        schema: |generator| any_of_schema(&[string_schema(), <DVec3 as TomlValue<Point>>::get_schema(generator)]),
    }
    impl[] NodeDesc as NameOrTable {
        read: |deserializer| {
            let from_name = |name| Self { name, position: None };
            read_name_or::<(), _, _, _>(deserializer, "a node name, or a table", from_name, |node| node)
        },
        write: |node, writer| match node.position {
            Some(_) => <Self as TomlValue>::write(node, writer),
            None => write_string(&node.name, writer),
        },
        schema: |generator| any_of_schema(&[string_schema(), <Self as TomlValue>::get_schema(generator)]),
    }
    impl[] ClipChoice as () {
        read: |deserializer| Self::deserialize(deserializer),
        write: |choice, writer| match choice {
            Self::Index(index) => <u64 as TomlValue>::write(&(*index as u64), writer),
            Self::Named(name) if name.parse().as_ref() != Ok(choice) => {
                writer.append_unsupported("a clip whose name is a keyword")
            }
            _ => write_string(&choice.to_string(), writer),
        },
        schema: |generator| any_of_schema(&[string_schema(), u32::json_schema(generator)]),
    }
}

struct MapVisitor<R, T>(PhantomData<(R, T)>);

impl<'de, R, T: TomlValue<R>> Visitor<'de> for MapVisitor<R, T> {
    type Value = BTreeMap<String, T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(EXPECTED_TABLE)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = BTreeMap::new();
        while let Some(name) = map.next_key()? {
            entries.insert(name, read_value::<R, T, A>(&mut map)?);
        }
        Ok(entries)
    }
}

/// Reads a string or a `T`. Unlike an untagged enum, it preserves the error message and span of an invalid `T`.
fn read_name_or<'de, R, T: TomlValue<R>, V, D: Deserializer<'de>>(
    deserializer: D,
    expected: &'static str,
    from_name: fn(String) -> V,
    from_other: fn(T) -> V,
) -> Result<V, D::Error> {
    deserializer.deserialize_any(NameOrVisitor::<R, T, V> { expected, from_name, from_other, rule: PhantomData })
}

struct NameOrVisitor<R, T, V> {
    expected: &'static str,
    from_name: fn(String) -> V,
    from_other: fn(T) -> V,
    rule: PhantomData<R>,
}

impl<'de, R, T: TomlValue<R>, V> Visitor<'de> for NameOrVisitor<R, T, V> {
    type Value = V;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.expected)
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<V, E> {
        Ok((self.from_name)(name.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<V, A::Error> {
        T::read(SeqAccessDeserializer::new(list)).map(self.from_other)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<V, A::Error> {
        T::read(MapAccessDeserializer::new(table)).map(self.from_other)
    }
}
