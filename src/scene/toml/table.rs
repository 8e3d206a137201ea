//! The TOML form of desc structs.

use std::fmt;
use std::marker::PhantomData;

use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};

use super::writer::Layout;
use super::{TableWriter, TomlValue, Writer};
use crate::scene::DescError;

pub(super) const EXPECTED_TABLE: &str = "one table, headed [like this] or written { like = \"this\" }";

/// A struct whose fields are the keys of a table. `define_desc!` implements it.
pub(crate) trait Table: Default {
    const DESCRIPTION: &str;
    /// The name of each of [`Table::KEYS`]. There are at most 128.
    const NAMES: &[&str];
    const KEYS: &[Key];

    /// Reads the next value of `map` into the field for the key `name`.
    fn read_key<'de, A: MapAccess<'de>>(&mut self, name: &str, map: &mut A) -> Result<(), A::Error>;

    /// Writes the required keys, and those that differ from the default.
    fn write_keys(&self, writer: &mut TableWriter) -> Result<(), DescError>;
}

/// The properties of one key of a [`Table`].
pub(crate) struct Key {
    pub description: &'static str,
    pub is_required: bool,
    pub get_schema: fn(&mut SchemaGenerator) -> Schema,
}

impl<T: Table> Table for Box<T> {
    const DESCRIPTION: &str = T::DESCRIPTION;
    const NAMES: &[&str] = T::NAMES;
    const KEYS: &[Key] = T::KEYS;

    fn read_key<'de, A: MapAccess<'de>>(&mut self, name: &str, map: &mut A) -> Result<(), A::Error> {
        T::read_key(self, name, map)
    }

    fn write_keys(&self, writer: &mut TableWriter) -> Result<(), DescError> {
        T::write_keys(self, writer)
    }
}

impl<T: Table> TomlValue for T {
    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TableVisitor(PhantomData))
    }

    fn write(&self, writer: &mut Writer) -> Result<(), DescError> {
        TableWriter::write_inline(writer, |table| self.write_keys(table))
    }

    fn write_section(&self, header: &str, writer: &mut Writer) -> Result<(), DescError> {
        writer.append_header(header);
        self.write_keys(&mut TableWriter::new(writer, Layout::Lines))
    }

    fn get_schema(generator: &mut SchemaGenerator) -> Schema {
        let (mut properties, mut required_names) = (serde_json::Map::new(), Vec::new());
        for (&name, key) in T::NAMES.iter().zip(T::KEYS) {
            let mut schema = (key.get_schema)(generator);
            schema.insert("description".into(), key.description.trim().into());
            properties.insert(name.into(), schema.into());
            required_names.extend(key.is_required.then_some(name));
        }
        let mut schema = json_schema!({
            "type": "object",
            "description": T::DESCRIPTION.trim(),
            "properties": properties,
            "additionalProperties": false,
        });
        if !required_names.is_empty() {
            schema.insert("required".into(), required_names.into());
        }
        schema
    }
}

struct TableVisitor<T>(PhantomData<T>);

impl<'de, T: Table> Visitor<'de> for TableVisitor<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(EXPECTED_TABLE)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let (mut table, mut present_mask) = (T::default(), 0_u128);
        while let Some(index) = map.next_key_seed(KeyIndex(T::NAMES))? {
            table.read_key(T::NAMES[index], &mut map)?;
            present_mask |= 1 << index;
        }
        match (0..T::KEYS.len()).find(|&index| T::KEYS[index].is_required && present_mask & 1 << index == 0) {
            Some(index) => Err(de::Error::missing_field(T::NAMES[index])),
            None => Ok(table),
        }
    }
}

/// Deserializes a key as its index among the names.
struct KeyIndex(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for KeyIndex {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<usize, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl Visitor<'_> for KeyIndex {
    type Value = usize;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<usize, E> {
        self.0.iter().position(|&name| name == key).ok_or_else(|| E::unknown_field(key, self.0))
    }
}
