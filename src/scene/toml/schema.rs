//! The JSON Schema of scene files. Each value provides its schema through [`TomlValue::get_schema`].

use std::borrow::Cow;
use std::ops::RangeInclusive;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::TomlValue;
use crate::scene::desc::rules::{MAX_NUMBER, NumericRule, Positive};
use crate::scene::{Scene, SceneDesc};

impl Scene {
    /// Returns a JSON Schema (draft 7) of scene files, for completion and validation in editors. It describes the type
    /// of each key, but not the constraints between keys.
    pub fn schema() -> String {
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        let generator = settings.with_transform(RecursiveTransform(adapt_to_toml)).into_generator();
        let mut schema = generator.into_root_schema_for::<SceneDesc>();
        schema.insert("title".into(), "alberti scene".into());
        format!("{:#}\n", schema.as_value())
    }
}

/// Removes null, which TOML lacks, and the `format` names of Rust's numeric types, which validators do not recognize.
fn adapt_to_toml(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if let Some([value, null]) = keywords.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
        && null["type"] == "null"
    {
        let mut inner = value.as_object().cloned().unwrap_or_default();
        keywords.remove("anyOf");
        inner.append(keywords);
        *keywords = inner;
    }
    keywords.retain(|keyword, value| keyword != "format" && !value.is_null());
    if let Some(Value::Array(variants)) = keywords.get_mut("enum") {
        variants.retain(|variant| !variant.is_null());
    }
    if let Some(types) = keywords.get_mut("type").filter(|types| types[1] == "null") {
        *types = types[0].take();
    }
}

impl JsonSchema for SceneDesc {
    fn schema_name() -> Cow<'static, str> {
        "SceneDesc".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        <Self as TomlValue>::get_schema(generator)
    }
}

/// Omits the bounds that every number has.
pub(super) fn number_schema(range: RangeInclusive<f64>) -> Schema {
    if range == Positive::RANGE {
        json_schema!({ "type": "number", "exclusiveMinimum": 0 })
    } else if *range.start() == -MAX_NUMBER {
        json_schema!({ "type": "number" })
    } else {
        json_schema!({ "type": "number", "minimum": range.start(), "maximum": range.end() })
    }
}

pub(super) fn string_schema() -> Schema {
    json_schema!({ "type": "string" })
}

pub(super) fn array_schema(lengths: RangeInclusive<u8>, item: &Schema) -> Schema {
    json_schema!({ "type": "array", "items": item, "minItems": lengths.start(), "maxItems": lengths.end() })
}

pub(super) fn scalar_or_array_schema(lengths: RangeInclusive<u8>, item: Schema) -> Schema {
    let array = array_schema(lengths, &item);
    any_of_schema(&[item, array])
}

pub(super) fn any_of_schema(schemas: &[Schema]) -> Schema {
    json_schema!({ "anyOf": schemas })
}
