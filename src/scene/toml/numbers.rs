//! The TOML form of numbers and vectors.

use std::fmt;

use schemars::{Schema, json_schema};
use serde::de::{self, Deserializer, SeqAccess, Visitor};

use super::schema::{any_of_schema, array_schema, number_schema, scalar_or_array_schema};
use super::value::{Parsed, impl_toml_value, write_list, write_string};
use super::{TomlValue, Writer};
use crate::math::{DQuat, DVec2, DVec3};
use crate::scene::DescError;
use crate::scene::desc::rules::{COST_RANGE, Cost, Lengths, Number, NumericRule, Orientation};
use crate::scene::desc::{Rotation, ShapeSize};

/// One number, or a list of numbers.
pub(super) enum Numbers {
    Scalar(f64),
    List(Vec<f64>),
}

/// Deserializes [`Numbers`]. The field describes the expected input for error messages.
pub(super) struct NumbersVisitor(pub &'static str);

impl<'de> Visitor<'de> for NumbersVisitor {
    type Value = Numbers;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.0)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Numbers, E> {
        Ok(Numbers::Scalar(number as f64))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Numbers, E> {
        Ok(Numbers::Scalar(number))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Numbers, A::Error> {
        let mut numbers = Vec::new();
        while let Some(parsed) = list.next_element::<Parsed<Number, f64>>()? {
            numbers.push(parsed.0);
        }
        Ok(Numbers::List(numbers))
    }
}

/// Reads a number or a list, and converts it with `convert`, which returns `None` for a wrong length.
fn read_numbers<'de, R: NumericRule, T, D: Deserializer<'de>>(
    deserializer: D,
    convert: impl FnOnce(Numbers) -> Option<T>,
) -> Result<T, D::Error> {
    convert(deserializer.deserialize_any(NumbersVisitor(R::EXPECTED))?)
        .ok_or_else(|| de::Error::custom(format_args!("expected {}", R::EXPECTED)))
}

fn read_vector<'de, R: NumericRule, const N: usize, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<[f64; N], D::Error> {
    read_numbers::<R, _, D>(deserializer, |numbers| match numbers {
        Numbers::Scalar(number) => R::ALLOWS_SPLAT.then_some([number; N]),
        Numbers::List(numbers) => numbers.try_into().ok(),
    })
}

/// Deserializes a number of `[render]`.
pub(crate) fn deserialize_f32<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f32>, D::Error> {
    <f64 as TomlValue<Number>>::read(deserializer).map(|number| Some(number as f32))
}

/// Writes the shortest text that parses to the finite `number`.
fn write_number(number: f64, writer: &mut Writer) -> Result<(), DescError> {
    // An integer has no negative zero.
    let is_integer = number.fract() == 0.0 && (number != 0.0 || number.is_sign_positive());
    if is_integer {
        writer.append(number);
    } else {
        writer.append(format_args!("{number:?}"));
    }
    Ok(())
}

fn write_vector<R: NumericRule>(numbers: &[f64], writer: &mut Writer) -> Result<(), DescError> {
    if R::ALLOWS_SPLAT && numbers.iter().all(|number| number.to_bits() == numbers[0].to_bits()) {
        return write_number(numbers[0], writer);
    }
    write_list::<Number, _>(numbers, writer)
}

fn get_vector_schema<R: NumericRule>(length: u8) -> Schema {
    let (lengths, item) = (length..=length, number_schema(R::RANGE));
    if R::ALLOWS_SPLAT { scalar_or_array_schema(lengths, item) } else { array_schema(lengths, &item) }
}

impl_toml_value! {
    impl[R: NumericRule] f64 as R {
        read: |deserializer| read_numbers::<R, _, _>(deserializer, |numbers| match numbers {
            Numbers::Scalar(number) => Some(number),
            Numbers::List(_) => None,
        }),
        write: |number, writer| write_number(*number, writer),
        schema: |_| number_schema(R::RANGE),
    }
    impl[R: NumericRule] [f64; 2] as R {
        read: |deserializer| read_vector::<R, 2, _>(deserializer),
        write: |numbers, writer| write_vector::<R>(numbers, writer),
        schema: |_| get_vector_schema::<R>(2),
    }
    impl[R: NumericRule] DVec2 as R {
        read: |deserializer| read_vector::<R, 2, _>(deserializer).map(Self::from),
        write: |vector, writer| write_vector::<R>(&vector.to_array(), writer),
        schema: |_| get_vector_schema::<R>(2),
    }
    impl[R: NumericRule] DVec3 as R {
        read: |deserializer| read_vector::<R, 3, _>(deserializer).map(Self::from),
        write: |vector, writer| write_vector::<R>(&vector.to_array(), writer),
        schema: |_| get_vector_schema::<R>(3),
    }
    impl[] Rotation as () {
        read: |deserializer| read_numbers::<Orientation, _, _>(deserializer, |numbers| {
            let Numbers::List(numbers) = numbers else { return None };
            match numbers[..] {
                [x, y, z] => Some([x, y, z].into()),
                [x, y, z, w] => Some(DQuat::from_xyzw(x, y, z, w).into()),
                _ => None,
            }
        }),
        write: |rotation, writer| match rotation {
            Self::Degrees(degrees) => write_vector::<Orientation>(&degrees.to_array(), writer),
            Self::Quaternion(quaternion) => write_vector::<Orientation>(&quaternion.to_array(), writer),
        },
        schema: |_| array_schema(3..=4, &number_schema(Orientation::RANGE)),
    }
    impl[] ShapeSize as () {
        read: |deserializer| read_numbers::<Lengths, _, _>(deserializer, |numbers| match numbers {
            Numbers::Scalar(side) => Some(side.into()),
            Numbers::List(sides) => match sides[..] {
                [x, z] => Some([x, z].into()),
                [x, y, z] => Some([x, y, z].into()),
                _ => None,
            },
        }),
        write: |size, writer| match size {
            Self::Uniform(side) => write_number(*side, writer),
            Self::Plane(sides) => write_vector::<Lengths>(&sides.to_array(), writer),
            Self::Box(sides) => write_vector::<Lengths>(&sides.to_array(), writer),
        },
        schema: |_| scalar_or_array_schema(2..=3, number_schema(Lengths::RANGE)),
    }
    impl[] f64 as Cost {
        read: |deserializer| match serde::Deserialize::deserialize(deserializer) {
            Ok(toml::Value::String(keyword)) if keyword == "blocked" => Ok(f64::INFINITY),
            Ok(toml::Value::Integer(cost)) => Ok(cost as f64),
            Ok(toml::Value::Float(cost)) => Ok(cost),
            _ => Err(de::Error::custom(Cost::MESSAGE)),
        },
        write: |cost, writer| {
            if cost.is_finite() { write_number(*cost, writer) } else { write_string("blocked", writer) }
        },
        schema: |_| {
            any_of_schema(&[number_schema(COST_RANGE), json_schema!({ "type": "string", "enum": ["blocked"] })])
        },
    }
}
