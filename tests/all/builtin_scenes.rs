//! Loading built-in scenes by name, and `alberti new`.

use std::fs;
use std::path::{Path, PathBuf};

use alberti::render::{Frame, Renderer};
use alberti::scene::{Scene, ShippedScene};
use alberti::world::World;
use serde_json::Value;

use crate::support::cli_fixture::CliFixture;

const SIZE_FLAG: &str = "--size 64x36";

/// Lists the files with `extension` in `directory`, which is relative to the package root, sorted by name.
pub fn list_files(directory: &str, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(directory)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension() == Some(extension.as_ref()));
    paths.sort();
    paths
}

#[test]
fn builtin_scenes_match_scene_directory() {
    let paths = list_files("scenes", "toml");
    let names: Vec<_> = paths.iter().map(|path| path.file_stem().unwrap().to_str().unwrap()).collect();
    assert_eq!(ShippedScene::all().iter().map(|scene| scene.name).collect::<Vec<_>>(), names);
    let render_pixels = |scene: &Scene| {
        let mut frame = Frame::new(48, 27).unwrap();
        Renderer::new().render(&World::new(scene).view(), &mut frame);
        frame.pixels().to_vec()
    };
    for (builtin, path) in ShippedScene::all().iter().zip(&paths) {
        let (by_name, by_path) = (Scene::load(builtin.name).unwrap(), Scene::load(path).unwrap());
        assert!(render_pixels(&by_name) == render_pixels(&by_path), "{}", builtin.name);
        assert_eq!((by_name.fingerprint(), by_name.files().len()), (by_path.fingerprint(), 0));
        let mut asset_paths = by_path.files()[1..].to_vec();
        asset_paths.sort();
        assert_eq!(builtin.assets().map(|(name, _)| path.with_file_name(name)).collect::<Vec<_>>(), asset_paths);
        assert!(builtin.summary().ends_with('.'), "the summary of {} must end with a period", builtin.name);
    }
}

#[test]
fn commands_load_builtin_name_without_reading_files() {
    let fixture = CliFixture::new();
    fs::create_dir(fixture.get_path("textures")).unwrap();
    fixture.write_file("textures/grid.png", "not a PNG");
    fixture.run_command(&format!("render three-lights -o textures/grid.png {SIZE_FLAG}"));
    // On the second iteration, a directory exists with each scene's name.
    for _ in 0..2 {
        fixture.run_command(&format!("render shapes the-glass -o {{name}}/{{name}}.png {SIZE_FLAG}"));
    }
    assert_ne!(fixture.read_image("shapes/shapes.png"), fixture.read_image("the-glass/the-glass.png"));
    for command in ["info showcase", "simulate tower --steps 2", "path gate", "bench shapes --frames 1 --size 8x8"] {
        assert!(!fixture.run_command(command).is_empty());
    }
    let listing: Value = serde_json::from_str(&fixture.run_command("scenes --json")).unwrap();
    assert_eq!(listing["scenes"].as_array().unwrap().len(), ShippedScene::all().len());
    assert!(fixture.run_command("scenes").contains("  The seven shapes in a row, seen without perspective.\n"));
}

#[test]
fn local_file_takes_precedence_over_builtin_name() {
    let fixture = CliFixture::new();
    fixture.write_file("tower.toml", fixture.read_file("still.toml"));
    assert_eq!(fixture.run_command("info tower"), fixture.run_command("info still.toml"));
    fixture.assert_failure("render tower --format png -o tower.toml", 1, &["will not be overwritten"]);
    fixture.write_file("gate", "");
    fixture.assert_failure("info gate", 1, &["unsupported model format"]);
}

#[test]
fn unknown_scene_name_reports_suggestion() {
    let fixture = CliFixture::new();
    fixture.assert_failure("info shocase", 1, &["shocase", "did you mean `showcase`?"]);
    fixture.assert_failure("path Village", 1, &["did you mean `village`?"]);
    fixture.assert_failure("simulate scenes/tower.toml", 1, &["did you mean `tower`?"]);
    fixture.assert_failure("info still", 1, &["did you mean `still.toml`?"]);
    fixture.assert_failure("info xyzzy", 1, &["`alberti scenes`"]);
    fixture.assert_failure("new --from towr", 2, &["similar value exists: 'tower'"]);
}

#[test]
fn new_template_runs_as_its_comments_describe() {
    let fixture = CliFixture::new();
    assert!(fixture.run_command("new").contains("alberti render scene.toml -o image.png"));
    fixture.run_command("new custom.toml");
    let text = String::from_utf8(fixture.read_file("custom.toml")).unwrap();
    assert!(text.contains("#   alberti render custom.toml") && !text.contains("scene.toml"));
    fixture.run_command(&format!("render custom.toml --strict -o {{frame}}.png --time 0..2 --frames 2 {SIZE_FLAG}"));
    assert_ne!(fixture.read_image("0000.png"), fixture.read_image("0001.png"));

    let text_with_camera_path = text.replacen("\nposition", "\n# position", 1).replace("# path = ", "path = ");
    assert_eq!(Scene::parse(&text_with_camera_path, "custom.toml").unwrap().camera_time_range(), 0.0..=4.0);
}

#[test]
fn new_from_builtin_copies_and_reuses_textures() {
    let fixture = CliFixture::new();
    fs::create_dir(fixture.get_path("custom")).unwrap();
    assert!(fixture.run_command("new custom/a.toml --from three-lights").contains("grid.png"));
    assert!(!fixture.run_command("new custom/b.toml --from three-lights").contains("grid.png"));
    fixture.run_command(&format!("render custom/b.toml three-lights --strict -o {{name}}.png {SIZE_FLAG}"));
    assert_eq!(fixture.read_file("b.png"), fixture.read_file("three-lights.png"));
}

#[test]
fn new_failure_leaves_directory_unchanged() {
    let fixture = CliFixture::new();
    fs::create_dir(fixture.get_path("textures")).unwrap();
    fixture.write_file("textures/stripes.png", "custom");
    let initial_state = (fixture.list_file_names(), fixture.read_file("still.toml"));
    fixture.assert_failure("new still.toml", 1, &["still.toml", "will not be overwritten"]);
    fixture.assert_failure("new --from showcase", 1, &["stripes.png", "will not be overwritten"]);
    fixture.assert_failure("new scene.txt", 1, &["must end in .toml"]);
    fixture.assert_failure("new absent/scene.toml", 1, &["there is no directory absent"]);
    assert_eq!((fixture.list_file_names(), fixture.read_file("still.toml")), initial_state);
    assert_eq!(fs::read_dir(fixture.get_path("textures")).unwrap().count(), 1);
    assert_eq!(fixture.read_file("textures/stripes.png"), b"custom");
}

#[test]
fn new_scenes_accept_appended_tables() {
    let addition = "[[object]]\nname = 'appended'\nshape = 'torus'\nbody.mass = 1\n\
        [[joint]]\ntype = 'ball'\nbodies = ['appended']\nanchor = [0, 1, 0]\n\
        [[light]]\ntype = 'directional'\ndirection = [0, -1, 0]\n\
        [[water]]\nposition = [0, -50, 0]\nsize = [1, 1, 1]\n[material.appended]\ncolor = 'red'\n";
    let fixture = CliFixture::new();
    let flags = ShippedScene::all().iter().map(|scene| format!(" --from {}", scene.name)).chain([String::new()]);
    for (index, flag) in flags.enumerate() {
        let path = fixture.get_path(&format!("{index}.toml"));
        fixture.run_command(&format!("new {index}.toml{flag}"));
        let text = fs::read_to_string(&path).unwrap();
        let [original, extended] =
            [text.clone(), text.clone() + addition].map(|text| Scene::parse(&text, &path).unwrap());
        assert_eq!(extended.objects().len(), original.objects().len() + 1, "{flag}");
        // Every list, including those that `addition` omits, gains one entry and keeps the others.
        for (key, value) in text.parse::<toml::Table>().unwrap() {
            let Some(entries) = value.as_array() else { continue };
            let extended: toml::Table = format!("{text}[[{key}]]\n").parse().unwrap();
            assert_eq!(extended[&key].as_array().unwrap().split_last().unwrap().1, entries, "{flag}");
        }
    }
}

#[test]
fn conflicting_table_header_error_names_first_definition() {
    for (text, expected) in [
        ("# é\nobject = [{ shape = 'box' }]\n[[object]]\n", "inline list `object = [...]` on line 2"),
        ("'light' = []\r\n[render]\r\n  [[ light ]] # sun\r\n", "inline list `light = [...]` on line 1"),
        ("object = [{ shape = 'box' }]\n[object.body]\n", "inline list `object = [...]` on line 1"),
        ("\n[render]\n[camera]\n[render]\n", "`render` is already defined on line 2"),
        ("[material]\nwall = {}\n[material.wall]\n", "`wall` is already defined on line 2"),
        ("material = { wall = {} }\n[material.floor]\n", "`material` is already defined on line 1"),
        ("[[object]]\n[[object]]\nbody = {}\n[object.body]\n", "`body` is already defined on line 3"),
        ("[render]\nambient = 1\nambient = 1\n", "duplicate key"),
    ] {
        let message = Scene::parse(text, "game.toml").err().unwrap().to_string();
        assert!(message.contains(expected) && message.contains("game.toml"), "{message}");
    }
}
