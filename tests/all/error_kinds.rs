//! The `kind` and `source` of the [`Error`] that each class of load failure returns.

use std::error::Error as _;
use std::{fs, io};

use alberti::formats::{LoadOptions, load_model, read_text};
use alberti::{Error, ErrorKind};
use serde_json::json;
use tempfile::tempdir;

use crate::support::gltf_builder::GltfBuilder;

/// Writes `contents` to the file `name`, and returns the error of loading it, which must have that file's path.
#[track_caller]
fn get_load_error(name: &str, contents: impl AsRef<[u8]>) -> Error {
    let directory = tempdir().unwrap();
    let path = directory.path().join(name);
    fs::write(&path, contents).unwrap();
    let error = load_model(&path, &LoadOptions::default()).unwrap_err();
    assert_eq!(error.path(), Some(&*path));
    error
}

#[test]
fn missing_file_is_io_with_io_error_source() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("absent.obj");
    for error in [load_model(&path, &LoadOptions::default()).unwrap_err(), read_text(&path).unwrap_err()] {
        assert_eq!((error.kind(), error.path()), (ErrorKind::Io, Some(&*path)), "{error}");
        let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
        assert_eq!(source.map(io::Error::kind), Some(io::ErrorKind::NotFound), "{error}");
    }
}

#[test]
fn corrupt_json_is_invalid_data_with_parser_source() {
    let error = get_load_error("a.gltf", r#"{ "asset": { "version": "#);
    assert_eq!(error.kind(), ErrorKind::InvalidData, "{error}");
    let source = error.source().and_then(|source| source.downcast_ref::<serde_json::Error>());
    assert!(source.is_some_and(serde_json::Error::is_eof), "{error}");
}

#[test]
fn truncated_glb_is_invalid_data_without_source() {
    let error = get_load_error("a.glb", &GltfBuilder::rectangle().to_glb()[..40]);
    assert_eq!(error.kind(), ErrorKind::InvalidData, "{error}");
    assert!(error.source().is_none(), "{error}");
}

#[test]
fn unknown_extension_is_unsupported_without_source() {
    let error = get_load_error("a.xyz", "v 0 0 0\n");
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    assert!(error.source().is_none(), "{error}");
}

#[test]
fn node_depth_over_limit_is_limit_exceeded_without_source() {
    const MAX_NODE_DEPTH: usize = 100_000;
    let ancestors = (1..=MAX_NODE_DEPTH).map(|child| json!({ "children": [child] }));
    let gltf = GltfBuilder::rectangle().with_value("/nodes", ancestors.chain([json!({ "mesh": 0 })]).collect());
    let error = get_load_error("a.glb", gltf.to_glb());
    assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{error}");
    assert!(error.source().is_none(), "{error}");
}
