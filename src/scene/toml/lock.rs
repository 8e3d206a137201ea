//! A body's `lock` key: a keyword or a list of keywords that select the locked degrees of freedom.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, IntoDeserializer, SeqAccess, Visitor};

use super::schema::any_of_schema;
use super::value::{impl_toml_value, write_list};
use crate::physics::Locks;

#[derive(Clone, Copy, Default)]
struct AxisLocks(Locks);

/// One `lock` keyword.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LockKeyword {
    X,
    Y,
    Z,
    SpinX,
    SpinY,
    SpinZ,
    Position,
    Spin,
    #[serde(rename = "2d", alias = "2D")]
    Planar,
}

impl AxisLocks {
    /// Adds the axes that `keyword` locks.
    fn with_keyword(Self(mut locks): Self, keyword: LockKeyword) -> Self {
        match keyword {
            LockKeyword::X | LockKeyword::Y | LockKeyword::Z => locks.position[keyword as usize] = true,
            LockKeyword::SpinX | LockKeyword::SpinY | LockKeyword::SpinZ => {
                locks.rotation[keyword as usize - LockKeyword::SpinX as usize] = true
            }
            LockKeyword::Position => locks.position = [true; 3],
            LockKeyword::Spin => locks.rotation = [true; 3],
            LockKeyword::Planar => {
                return [LockKeyword::Z, LockKeyword::SpinX, LockKeyword::SpinY]
                    .into_iter()
                    .fold(Self(locks), Self::with_keyword);
            }
        }
        Self(locks)
    }
}

impl_toml_value! {
    impl[] Locks as () {
        read: |deserializer| deserializer.deserialize_any(AxisLocks::default()).map(|locks| locks.0),
        write: |locks, writer| {
            let flags = [locks.position, locks.rotation].concat();
            let axes = ["x", "y", "z", "spin_x", "spin_y", "spin_z"].into_iter().zip(flags);
            let keywords = axes.filter(|&(_, is_locked)| is_locked).map(|(keyword, _)| keyword.to_owned());
            write_list::<(), _>(&Vec::from_iter(keywords), writer)
        },
        schema: |generator| {
            any_of_schema(&[LockKeyword::json_schema(generator), Vec::<LockKeyword>::json_schema(generator)])
        },
    }
}

impl<'de> Visitor<'de> for AxisLocks {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a keyword such as \"2d\", or a list such as [\"y\", \"spin_x\"]")
    }

    fn visit_str<E: de::Error>(self, keyword: &str) -> Result<Self, E> {
        LockKeyword::deserialize(keyword.into_deserializer()).map(|keyword| Self::with_keyword(self, keyword))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut keywords: A) -> Result<Self, A::Error> {
        while let Some(keyword) = keywords.next_element()? {
            self = Self::with_keyword(self, keyword);
        }
        Ok(self)
    }
}
