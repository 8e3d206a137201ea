//! The command's model options (`--clip`, `--up` and `--strict`), and the report of `alberti info`.

use image::ImageFormat;
use serde_json::{Value, json};

use crate::support::cli_fixture::{CliFixture, RED, find_color_bounds};
use crate::support::gltf_builder::{GltfBuilder, encode_solid_image};

fn make_fixture(gltf: &GltfBuilder) -> CliFixture {
    let fixture = CliFixture::new();
    fixture.write_file("a.glb", gltf.to_glb());
    fixture
}

/// A red rectangle with two 2 s clips: `right` translates it by its width, and `up` by its height.
fn make_animated_rectangle() -> GltfBuilder {
    let mut gltf = GltfBuilder::rectangle();
    let times = gltf.add_float_accessor(&[[0.0], [2.0]]);
    let clips = [("right", [3.0, 0.0, 0.0]), ("up", [0.0, 2.0, 0.0])].map(|(name, end)| {
        json!({
            "name": name,
            "samplers": [{ "input": times, "output": gltf.add_float_accessor(&[[0.0; 3], end]) }],
            "channels": [{ "sampler": 0, "target": { "node": 0, "path": "translation" } }],
        })
    });
    let material = json!({ "name": "paint", "pbrMetallicRoughness": { "baseColorFactor": [1, 0, 0, 1] } });
    gltf.with_material(material).with_value("/animations", json!(clips))
}

#[test]
fn clip_flag_selects_by_name_or_index() {
    let fixture = make_fixture(&make_animated_rectangle());
    let detect_motion = |clip: &str| {
        let [before, after] = [0, 1].map(|time| {
            fixture.run_command(&format!("render a.glb {clip} --time {time} --shading unlit --size 64x64 -o a.png"));
            find_color_bounds(&fixture.read_image("a.png"), RED).unwrap()
        });
        (after[0] > before[0] + 4, after[1] + 4 < before[1])
    };
    let (right, up) = ((true, false), (false, true));
    assert_eq!(["", "--clip right", "--clip up", "--clip 1"].map(detect_motion), [right, right, up, up]);
    fixture.assert_failure("render a.glb --clip sideways -o a.png", 1, &["right"]);
}

#[test]
fn up_flag_makes_axis_vertical() {
    let fixture = CliFixture::new();
    for (long_axis, size) in [("x", [9, 1, 1]), ("y", [1, 9, 1]), ("z", [1, 1, 9])] {
        let [x, y, z] = size;
        let vertices = format!("v 0 0 0 1 0 0\nv {x} 0 0 1 0 0\nv 0 {y} 0 1 0 0\nv 0 0 {z} 1 0 0\n");
        fixture.write_file("a.obj", vertices + "f 1 2 3\nf 1 2 4\nf 1 3 4\nf 2 3 4\n");
        for up_flag in ["x", "y", "z"] {
            fixture.run_command(&format!("render a.obj --up {up_flag} --shading unlit --size 64x64 -o a.png"));
            let [left, top, right, bottom] = find_color_bounds(&fixture.read_image("a.png"), RED).unwrap();
            assert_eq!(
                bottom - top > 2 * (right - left),
                up_flag == long_axis,
                "a model elongated along {long_axis} with --up {up_flag}"
            );
        }
    }
}

#[test]
fn strict_flag_turns_warning_into_error_without_output() {
    let fixture = CliFixture::new();
    fixture.write_file("a.obj", "mtllib absent.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    fixture.write_file("a.toml", "[[object]]\nmodel = 'a.obj'");
    for input in ["a.obj", "a.toml"] {
        let render = format!("render {input} --size 8x8 -o {input}.png");
        let output = fixture.build_command(&format!("{render} --strict")).output().unwrap();
        assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("absent.mtl"));
        assert!(!fixture.get_path(&format!("{input}.png")).exists());
        let output = fixture.build_command(&render).output().unwrap();
        assert!(output.status.success() && output.stderr.starts_with(b"warning: "));
    }
}

#[test]
fn load_empty_obj_emits_warning() {
    let fixture = CliFixture::new();
    fixture.write_file("a.obj", "# The export failed here.\n");
    fixture.assert_failure("info a.obj --strict", 1, &["a.obj", "no vertices"]);
}

#[test]
fn info_lists_model_contents() {
    let mut gltf = make_animated_rectangle();
    let png = encode_solid_image([9, 9, 9, 255], ImageFormat::Png);
    let (texture, uvs) = (gltf.add_texture(&png), gltf.add_float_accessor(&[[0.0; 2]; 5]));
    let gltf = gltf
        .with_value("/meshes/0/primitives/0/attributes/TEXCOORD_0", json!(uvs))
        .with_value("/materials/0/pbrMetallicRoughness/baseColorTexture", texture)
        .with_value("/cameras", json!([{ "type": "perspective", "perspective": { "yfov": 1, "znear": 1 } }]))
        .with_value(
            "/nodes",
            json!([{ "name": "wall", "mesh": 0, "children": [1] }, { "name": "stand", "camera": 0 }]),
        );
    let fixture = make_fixture(&gltf);
    let report: Value = serde_json::from_str(&fixture.run_command("info a.glb --json")).unwrap();
    let get_column = |array_name: &str, key| {
        Value::from_iter(report[array_name].as_array().unwrap().iter().map(|row| row[key].clone()))
    };
    assert_eq!(get_column("nodes", "name"), json!(["wall", "stand"]));
    assert_eq!(get_column("nodes", "parent"), json!([null, 0]));
    assert_eq!(get_column("materials", "textures"), json!([[0]]));
    assert_eq!(get_column("textures", "size"), json!([image::load_from_memory(&png).unwrap().to_rgb8().dimensions()]));
    assert_eq!(get_column("cameras", "name"), json!(["stand"]));
    assert_eq!(get_column("clips", "duration"), json!([2.0, 2.0]));
    let text = fixture.run_command("info a.glb");
    assert!(["wall", "stand", "paint", "right: 2 s"].iter().all(|phrase| text.contains(phrase)), "{text}");
}
