//! The TOML form of a line's anchor: a point, an object's name, or a table.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};

use super::TomlValue;
use super::schema::{any_of_schema, string_schema};
use super::value::impl_toml_value;
use crate::math::DVec3;
use crate::scene::desc::rules::{Point, PointOrObject};
use crate::scene::desc::{AnchorDesc, ObjectRef};

impl_toml_value! {
    impl[] AnchorDesc as PointOrObject {
        read: |deserializer| deserializer.deserialize_any(AnchorVisitor),
        write: |anchor, writer| match (&anchor.object, &anchor.offset) {
            (Some(object), None) => <ObjectRef as TomlValue>::write(object, writer),
            (None, Some(point)) => <DVec3 as TomlValue<Point>>::write(point, writer),
            _ => <Self as TomlValue>::write(anchor, writer),
        },
        schema: |generator| any_of_schema(&[
            string_schema(),
            <DVec3 as TomlValue<Point>>::get_schema(generator),
            <Self as TomlValue>::get_schema(generator),
        ]),
    }
}

struct AnchorVisitor;

impl<'de> Visitor<'de> for AnchorVisitor {
    type Value = AnchorDesc;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("[x, y, z], an object name, or a table such as { object = \"box\", offset = [0, 1, 0] }")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<AnchorDesc, E> {
        Ok(name.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<AnchorDesc, A::Error> {
        <DVec3 as TomlValue<Point>>::read(SeqAccessDeserializer::new(list)).map(AnchorDesc::from)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<AnchorDesc, A::Error> {
        <AnchorDesc as TomlValue>::read(MapAccessDeserializer::new(table))
    }
}
