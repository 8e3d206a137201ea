//! The TOML form of cameras: one table or several, image sizes, intrinsics and pose matrices.

use std::fmt;

use schemars::{Schema, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

use super::TomlValue;
use super::numbers::{Numbers, NumbersVisitor};
use super::render::widen_to_decimal;
use super::schema::{any_of_schema, array_schema, string_schema};
use super::value::{impl_toml_value, write_list, write_string};
use crate::math::{DMat3, DMat4};
use crate::render::Intrinsics;
use crate::scene::desc::CameraDesc;
use crate::scene::desc::rules::{ImageSize, Number, OneOrMany};
use crate::scene::render_options::deserialize_size;

const EXPECTED_INTRINSICS: &str = "[fx, fy, cx, cy], or [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] without skew";
const EXPECTED_POSE: &str = "a matrix of 4 rows, each a list of 4 numbers";

impl_toml_value! {
    impl[] Vec<CameraDesc> as OneOrMany {
        read: |deserializer| deserializer.deserialize_any(CamerasVisitor),
        write: |cameras, writer| write_list::<(), _>(cameras, writer),
        write_section: |cameras, header, writer| match &cameras[..] {
            [camera] => <CameraDesc as TomlValue>::write_section(camera, header, writer),
            _ => <Self as TomlValue>::write_section(cameras, header, writer),
        },
        schema: |generator| {
            any_of_schema(&[<CameraDesc as TomlValue>::get_schema(generator), <Self as TomlValue>::get_schema(generator)])
        },
    }
    impl[] [u32; 2] as ImageSize {
        read: |deserializer| deserialize_size(deserializer).map(Option::unwrap_or_default),
        write: |size, writer| write_string(&format!("{}x{}", size[0], size[1]), writer),
        schema: |_| string_schema(),
    }
    impl[] Intrinsics as () {
        read: |deserializer| {
            use Numbers::Scalar;
            let items = deserializer.deserialize_seq(ItemsVisitor(EXPECTED_INTRINSICS))?;
            let intrinsics = match items[..] {
                [Scalar(fx), Scalar(fy), Scalar(cx), Scalar(cy)] => Some(Self::new(fx as f32, fy as f32, cx as f32, cy as f32)),
                _ => to_rows(items).and_then(|rows| Self::from_matrix(DMat3::from_cols_array_2d(&rows).transpose().as_mat3())),
            };
            intrinsics.ok_or_else(|| de::Error::custom(format_args!("expected {EXPECTED_INTRINSICS}")))
        },
        write: |intrinsics, writer| {
            let Self { focal_length, principal_point } = intrinsics;
            let numbers = [focal_length.x, focal_length.y, principal_point.x, principal_point.y];
            write_list::<Number, _>(&numbers.map(widen_to_decimal), writer)
        },
        schema: |_| any_of_schema(&[get_row_schema(4), array_schema(3..=3, &get_row_schema(3))]),
    }
    impl[] DMat4 as () {
        read: |deserializer| {
            let rows = to_rows(deserializer.deserialize_seq(ItemsVisitor(EXPECTED_POSE))?);
            let rows = rows.ok_or_else(|| de::Error::custom(format_args!("expected {EXPECTED_POSE}")));
            rows.map(|rows| Self::from_cols_array_2d(&rows).transpose())
        },
        write: |matrix, writer| write_list::<Number, _>(&matrix.transpose().to_cols_array_2d().map(Vec::from), writer),
        schema: |_| array_schema(4..=4, &get_row_schema(4)),
    }
}

fn get_row_schema(length: u8) -> Schema {
    array_schema(length..=length, &json_schema!({ "type": "number" }))
}

/// Converts `items` to the rows of a square matrix; `None` if they have another shape.
fn to_rows<const N: usize>(items: Vec<Numbers>) -> Option<[[f64; N]; N]> {
    let rows = items.into_iter().map(|item| match item {
        Numbers::List(row) => row.try_into().ok(),
        Numbers::Scalar(_) => None,
    });
    rows.collect::<Option<Vec<[f64; N]>>>()?.try_into().ok()
}

/// Deserializes a list of numbers or of rows. The field describes the expected input for error messages.
#[derive(Clone, Copy)]
struct ItemsVisitor(&'static str);

impl<'de> Visitor<'de> for ItemsVisitor {
    type Value = Vec<Numbers>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.0)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| list.next_element_seed(self).transpose()).collect()
    }
}

/// Deserializes one item of the list.
impl<'de> de::DeserializeSeed<'de> for ItemsVisitor {
    type Value = Numbers;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Numbers, D::Error> {
        deserializer.deserialize_any(NumbersVisitor(self.0))
    }
}

struct CamerasVisitor;

impl<'de> Visitor<'de> for CamerasVisitor {
    type Value = Vec<CameraDesc>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("one table headed [camera], or several headed [[camera]]")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        <Vec<CameraDesc> as TomlValue>::read(SeqAccessDeserializer::new(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        <CameraDesc as TomlValue>::read(MapAccessDeserializer::new(table)).map(|camera| vec![camera])
    }
}
