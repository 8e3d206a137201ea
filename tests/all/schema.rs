//! The JSON Schema of scene files, checked against its metaschema, the repository's scenes and the scene parser.

use std::fs;

use alberti::scene::Scene;
use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::{Value, json};

use crate::builtin_scenes::list_files;
use crate::support::cli_fixture::CliFixture;

/// Embedded in `boon`.
const DRAFT_7_METASCHEMA_URL: &str = "http://json-schema.org/draft-07/schema#";
const SCENE_SCHEMA_URL: &str = "urn:alberti:scene";

fn get_schema() -> Value {
    serde_json::from_str(&Scene::schema()).unwrap()
}

struct Validator {
    schemas: Schemas,
    root_index: SchemaIndex,
}

impl Validator {
    fn new(schema_url: &str) -> Self {
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        // No URL scheme is registered, so an external `$ref` is an error and is never fetched.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.add_resource(SCENE_SCHEMA_URL, get_schema()).unwrap();
        let root_index = compiler.compile(schema_url, &mut schemas).unwrap_or_else(|error| panic!("{error:#}"));
        Self { schemas, root_index }
    }

    fn validate_json(&self, instance: &Value) -> Result<(), String> {
        self.schemas.validate(instance, self.root_index).map_err(|error| format!("{error:#}"))
    }

    fn validate_toml(&self, text: &str) -> Result<(), String> {
        self.validate_json(&toml::from_str(text).unwrap())
    }
}

#[test]
fn schema_conforms_to_draft_7_metaschema() {
    let (validator, schema) = (Validator::new(DRAFT_7_METASCHEMA_URL), get_schema());
    assert_eq!(schema["$schema"], DRAFT_7_METASCHEMA_URL);
    assert_eq!(validator.validate_json(&schema), Ok(()));
    assert!(validator.validate_json(&json!({ "type": "table" })).is_err());
}

#[test]
fn schema_accepts_builtin_example_and_template_scenes() {
    let (fixture, validator) = (CliFixture::new(), Validator::new(SCENE_SCHEMA_URL));
    fixture.run_command("new");
    let paths = [list_files("scenes", "toml"), list_files("examples", "toml"), vec![fixture.get_path("scene.toml")]];
    for path in paths.concat() {
        assert_eq!(validator.validate_toml(&fs::read_to_string(&path).unwrap()), Ok(()), "{}", path.display());
    }
}

#[test]
fn schema_and_parser_reject_invalid_scenes() {
    let validator = Validator::new(SCENE_SCHEMA_URL);
    for text in [
        "objects = []",
        "render.azimuth = 30",
        "render.shading = 'phong'",
        "render.exposure = 'high'",
        "camera.fov = 180",
        "light = [{ intensity = 1 }]",
        "material.a.roughness = 2",
        "object = [{ shape = 'cube' }]",
        "object = [{ shape = 'box', colour = 'red' }]",
        "object = [{ shape = 'box', position = [1, 2] }]",
        "object = [{ shape = 'box', size = 0 }]",
        "object = [{ shape = 'box', material.metalic = 1 }]",
        "object = [{ shape = 'box', body.lock = ['w'] }]",
        "tiles = { rows = ['.'], costs.S = 'wall' }",
    ] {
        assert!(validator.validate_toml(text).is_err(), "the schema accepts: {text}");
        assert!(Scene::parse(text, "scene.toml").is_err(), "the parser accepts: {text}");
    }
}

/// Recursively compares the keys and enum values of `schema` with the parser's, and returns the number of keys.
/// `build_document` nests a value at the location of `schema` in a scene document.
fn check_against_parser(schema: &Value, build_document: &dyn Fn(Value) -> Value) -> usize {
    let get_parse_error = |value| {
        let text = toml::to_string(&build_document(value)).unwrap();
        Scene::parse(&text, "scene.toml").err().map(|error| error.to_string()).unwrap_or_default()
    };
    let iter_elements = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    for variant in iter_elements("enum") {
        assert!(!get_parse_error(variant.clone()).contains("unknown"), "{}", build_document(variant.clone()));
    }
    let mut key_count = iter_elements("anyOf").map(|subschema| check_against_parser(subschema, build_document)).sum();
    if let Some(item_schema) = schema.get("items") {
        key_count += check_against_parser(item_schema, &|value| build_document(json!([value])));
    }
    if let Some(properties) = schema["properties"].as_object() {
        assert_eq!(schema["additionalProperties"], false);
        // The error for an unknown key lists every key that the parser accepts.
        let message = get_parse_error(json!({ "?": 0 }));
        let mut parser_keys: Vec<_> = message.lines().next().unwrap().split('`').skip(3).step_by(2).collect();
        parser_keys.sort_unstable();
        assert_eq!(parser_keys, properties.keys().collect::<Vec<_>>(), "{message}");
        for (key, subschema) in properties {
            assert!(subschema["description"].is_string(), "`{key}` has no description");
            key_count += 1 + check_against_parser(subschema, &|value| build_document(json!({ key: value })));
        }
    }
    key_count
}

#[test]
fn schema_keys_match_parser_and_have_descriptions() {
    assert!(check_against_parser(&get_schema(), &|document| document) > 250);
}

#[test]
fn schema_command_writes_to_stdout_or_file() {
    let fixture = CliFixture::new();
    fixture.run_command("schema -o scene.schema.json");
    assert_eq!(fixture.run_command("schema"), Scene::schema());
    assert_eq!(fixture.read_file("scene.schema.json"), Scene::schema().as_bytes());
    fixture.assert_failure("schema -o still.toml", 1, &["must end in .json"]);
}
