//! Resolution of the file paths in a model: access restrictions, and fallbacks for incorrect paths.

use std::assert_matches;
use std::fs;
use std::path::PathBuf;

use alberti::formats::{LoadOptions, LoadedModel, load_model};

use crate::support::cli_fixture::CliFixture;
use crate::support::gltf_builder::write_test_png;

/// Creates a fixture with a `model` directory and a PNG image at each of `paths`.
fn make_fixture(paths: &[&str]) -> CliFixture {
    let fixture = CliFixture::new();
    fs::create_dir(fixture.get_path("model")).unwrap();
    for path in paths.iter().map(|path| fixture.get_path(path)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        write_test_png(&path);
    }
    fixture
}

fn load_with_texture(fixture: &CliFixture, texture: &str, asset_root: Option<PathBuf>) -> LoadedModel {
    fixture.write_file("model/a.obj", "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n");
    fixture.write_file("model/a.mtl", format!("newmtl m\nmap_Kd {texture}\n"));
    load_model(fixture.get_path("model/a.obj"), &LoadOptions { asset_root, ..LoadOptions::default() }).unwrap()
}

fn find_loaded_png(loaded: &LoadedModel) -> Option<&PathBuf> {
    loaded.files.iter().find(|file| file.extension().is_some_and(|extension| extension == "png"))
}

#[test]
fn resolve_ignores_separator_style_and_case() {
    let fixture = make_fixture(&["model/Maps/Écorce.png"]);
    let absolute = fixture.get_path("model/Maps/Écorce.png").display().to_string();
    for name in [r".\Maps\Écorce.png", r"maps\\éCORCE.PNG", "../model/Maps/Écorce.png", &absolute] {
        let loaded = load_with_texture(&fixture, name, None);
        assert!(loaded.model.primitives()[0].material.base_color_map.is_some(), "{name}");
        assert_eq!(loaded.warnings, [""; 0], "{name}");
    }
}

#[test]
fn resolve_foreign_path_uses_longest_suffix_or_texture_directory() {
    let fixture = make_fixture(&["model/a.png", "model/wood/a.png", "model/textures/b c.png"]);
    for (name, expected_path) in [
        (r"C:\Users\x\Wood\A.png", "model/wood/a.png"),
        ("/home/x/stone/a.png", "model/a.png"),
        (r"\\server\share\a.png", "model/a.png"),
        ("../../wood/a.png", "model/wood/a.png"),
        ("file:///C:/x/b%20c.png", "model/textures/b c.png"),
        ("b c.png", "model/textures/b c.png"),
    ] {
        let loaded = load_with_texture(&fixture, name, None);
        assert_eq!(find_loaded_png(&loaded), Some(&fixture.get_path(expected_path)), "{name}");
        assert_matches!(&loaded.warnings[..], [warning] if warning.contains(name) && warning.contains("is used"), "{name}");
    }
}

#[test]
fn resolve_texture_is_relative_to_mtl_directory() {
    let fixture = make_fixture(&["model/a.png", "model/paint/a.png"]);
    fixture.write_file("model/a.obj", "mtllib PAINT\\a.mtl\nusemtl m\nv 0 0 0\np 1\n");
    fixture.write_file("model/paint/a.mtl", "newmtl m\nmap_Kd a.png\n");
    let loaded = load_model(fixture.get_path("model/a.obj"), &LoadOptions::default()).unwrap();
    assert!(find_loaded_png(&loaded).unwrap().ends_with("paint/a.png"));
}

#[cfg(unix)]
#[test]
fn resolve_outside_model_directory_requires_asset_root() {
    use std::os::unix::fs::symlink;
    let fixture = make_fixture(&["private/s.png", "model-two/s.png"]);
    symlink("../private/s.png", fixture.get_path("model/link.png")).unwrap();
    symlink("../private", fixture.get_path("model/linked")).unwrap();
    let absolute = fixture.get_path("private/s.png").display().to_string();
    let uri = format!("file://{absolute}");
    let relative = ["../private/s.png", r"..\PRIVATE\s.png", "../model-two/s.png", "x/../../private/s.png"];
    for name in relative.into_iter().chain([&absolute, &uri, "link.png", "LINK.png", "linked/s.png"]) {
        let rejected = load_with_texture(&fixture, name, None);
        assert_eq!(find_loaded_png(&rejected), None, "{name}");
        assert!(rejected.warnings[0].contains(name) && rejected.warnings[0].contains("--asset-root"), "{name}");

        let allowed = load_with_texture(&fixture, name, Some(fixture.get_path("")));
        assert!(find_loaded_png(&allowed).is_some() && allowed.warnings.is_empty(), "{name}");
    }
    assert_eq!(find_loaded_png(&load_with_texture(&fixture, "C:/x/linked/s.png", None)), None);
}

#[test]
fn resolve_outside_model_directory_does_not_reveal_existence() {
    let fixture = make_fixture(&["private/s.png"]);
    let get_warning = |name| load_with_texture(&fixture, name, None).warnings.concat().replace(name, "");
    assert_eq!(get_warning("../private/s.png"), get_warning("../absent/t.png"));
}
