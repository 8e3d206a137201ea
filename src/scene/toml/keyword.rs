//! The TOML form of keyword enums.

use alberti_core::keyword::Keyword;
use schemars::{JsonSchema, json_schema};
use serde::de::{self, Deserialize, Deserializer};

use super::Writer;
use super::value::{impl_toml_value, write_string};
use crate::formats::UpAxis;
use crate::physics::BodyKind;
use crate::scene::desc::rules::WorldUp;
use crate::scene::render_options::KeywordSchema;
use crate::scene::{DescError, Switch, TextureFilter, desc};

const BODY_KINDS: [BodyKind; 3] = [BodyKind::Static, BodyKind::Kinematic, BodyKind::Dynamic];
const BODY_KIND_NAMES: [&str; 3] = ["static", "kinematic", "dynamic"];

/// Reads one of `names`, and returns its index.
fn read_index<'de, D: Deserializer<'de>>(deserializer: D, names: &'static [&'static str]) -> Result<usize, D::Error> {
    let format_expected = || format!("expected a quoted string: one of `{}`", names.join("`, `"));
    let keyword = String::deserialize(deserializer).map_err(|_| de::Error::custom(format_expected()))?;
    names.iter().position(|&name| name == keyword).ok_or_else(|| de::Error::unknown_variant(&keyword, names))
}

pub(super) fn get_keyword<T: Keyword>(value: T) -> &'static str {
    T::VARIANTS.iter().find(|variant| variant.value == value).expect("every variant has a keyword").name
}

fn write_keyword(value: impl Keyword, writer: &mut Writer) -> Result<(), DescError> {
    write_string(get_keyword(value), writer)
}

macro_rules! impl_keywords {
    ($($type:ident),+) => {$(impl_toml_value! {
        impl[] desc::$type as () {
            read: |deserializer| {
                const NAMES: [&str; desc::$type::VARIANTS.len()] = {
                    let (mut names, mut index) = ([""; _], 0);
                    while index < desc::$type::VARIANTS.len() {
                        names[index] = desc::$type::VARIANTS[index].name;
                        index += 1;
                    }
                    names
                };
                read_index(deserializer, &NAMES).map(|index| Self::VARIANTS[index].value)
            },
            write: |value, writer| write_keyword(*value, writer),
            schema: |generator| KeywordSchema::<Self>::json_schema(generator),
        }
    })+};
}

impl_keywords!(ArrowEnds, KeyframeInterpolation, KeyframeRepeat);
impl_keywords!(AlphaKind, ArcKind, CameraRigKind, ColliderKind, ControllerKind, FlipperSide, JointKind, LightKind);
impl_keywords!(CameraConvention, ParticleKind, ProjectileShape, ProjectionKind, ShapeKind);

impl_toml_value! {
    impl[] BodyKind as () {
        read: |deserializer| read_index(deserializer, &BODY_KIND_NAMES).map(|index| BODY_KINDS[index]),
        write: |kind, writer| write_string(BODY_KIND_NAMES[*kind as usize], writer),
        schema: |_| json_schema!({ "type": "string", "enum": BODY_KIND_NAMES }),
    }
    impl[] UpAxis as () {
        read: |deserializer| Self::deserialize(deserializer),
        write: |axis, writer| write_keyword(*axis, writer),
        schema: |generator| KeywordSchema::<Self>::json_schema(generator),
    }
    impl[] UpAxis as WorldUp {
        read: |deserializer| Self::deserialize(deserializer),
        write: |axis, writer| write_keyword(*axis, writer),
        schema: |_| json_schema!({ "type": "string", "enum": ["y", "z"] }),
    }
    impl[] Switch as () {
        read: |deserializer| Self::deserialize(deserializer),
        write: |switch, writer| write_keyword(*switch, writer),
        schema: |generator| Self::json_schema(generator),
    }
    impl[] TextureFilter as () {
        read: |deserializer| Self::deserialize(deserializer),
        write: |filter, writer| write_keyword(*filter, writer),
        schema: |generator| Self::json_schema(generator),
    }
}
