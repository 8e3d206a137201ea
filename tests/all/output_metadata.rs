//! Per-object metadata, class ids, runs without a color file, and the scene keys that label and hide objects.

use std::sync::Arc;

use alberti::formats::MemorySource;
use alberti::math::{DMat4, DVec3, dvec3};
use alberti::output::{Aov, FrameMetadata, SceneMetadata};
use alberti::render::{Frame, LightKind, Renderer};
use alberti::scene::{Scene, SceneDesc};
use alberti::world::World;
use serde_json::{Value, json};

use crate::support::cli_fixture::{CliFixture, STATIC_CAMERA, TWO_BOXES_SCENE};
use crate::support::gltf_builder::GltfBuilder;

/// Boxes with ids 1 and 2 that inherit and override a class id, and a hidden box with id 3 in front of them.
const LABELED_SCENE: &str = r#"
render = { size = "160x120" }
camera = { fov = 90, position = [0, 0, 4], look_at = [0, 0, 0] }
object = [
    { name = "7", shape = "box", parent = "group", position = [0, 0, 1] },
    { shape = "box", parent = "group", position = [3, 0, 0], rotation = [0, 90, 0], scale = [1, 2, 3], class_id = 9 },
    { shape = "box", parent = "hidden", position = [0, 0, 2] },
    { name = "group", class_id = 300 },
    { name = "hidden", visible = false },
]
"#;

fn read_json(fixture: &CliFixture, file_name: &str) -> Value {
    serde_json::from_slice(&fixture.read_file(file_name)).unwrap()
}

fn read_ids(fixture: &CliFixture, file_name: &str) -> Vec<u16> {
    image::open(fixture.get_path(file_name)).unwrap().into_luma16().into_raw()
}

#[track_caller]
fn assert_maps_point(rows: &Value, point: DVec3, expected: DVec3) {
    let matrix = DMat4::from_cols_array_2d(&serde_json::from_value(rows.clone()).unwrap()).transpose();
    let actual = matrix.transform_point3(point);
    assert!(actual.abs_diff_eq(expected, 1e-4), "{actual} != {expected}");
}

#[test]
fn metadata_has_poses_boxes_and_class_ids() {
    let fixture = CliFixture::new();
    fixture.write_file("a.toml", LABELED_SCENE);
    assert_eq!(fixture.run_command("render a.toml --metadata a.json"), "wrote a.json (160x120)\n");
    fixture.run_command("render a.toml --ids ids.png --class-ids classes.png");
    let (metadata, ids) = (read_json(&fixture, "a.json"), read_ids(&fixture, "ids.png"));
    assert_eq!(read_ids(&fixture, "classes.png"), Vec::from_iter(ids.iter().map(|&id| [0, 300, 9][usize::from(id)])));
    assert_eq!(metadata["objects"][0], json!({ "id": 1, "name": "7", "class_id": 300 }));

    let objects = &metadata["frames"][0]["objects"];
    let get_pixel_fields = |index: usize| json!([objects[index]["pixel_count"], objects[index]["bbox"]]);
    assert_eq!(get_pixel_fields(0), json!([24 * 24, [68, 48, 24, 24]]));
    assert_eq!(get_pixel_fields(2), json!([0, null]));
    assert_eq!(objects[1]["pixel_count"], ids.iter().filter(|&&id| id == 2).count());
    assert_maps_point(&objects[1]["world_from_object"], DVec3::ONE, dvec3(6.0, 2.0, -1.0));
    assert_maps_point(&objects[1]["camera_from_object"], DVec3::ONE, dvec3(6.0, 2.0, -5.0));
    assert_maps_point(&objects[1]["opencv_from_object"], DVec3::ONE, dvec3(6.0, -2.0, 5.0));
    let actual = ["position", "rotation", "scale"].iter().flat_map(|&key| objects[1][key].as_array().unwrap());
    let expected = [3.0, 0.0, 0.0, 0.0, 0.5_f64.sqrt(), 0.0, 0.5_f64.sqrt(), 1.0, 2.0, 3.0];
    assert!(actual.zip(expected).all(|(actual, expected)| (actual.as_f64().unwrap() - expected).abs() < 1e-6));
}

#[test]
fn class_id_above_16_bits_is_exact_in_exr_and_rejected_in_png() {
    let fixture = CliFixture::new();
    fixture.write_file("a.toml", LABELED_SCENE.replace("300", "70000"));
    fixture.assert_failure("render a.toml --class-ids c.png", 1, &["c.png", "class id 70000", ".exr"]);
    fixture.run_command("render a.toml --class-ids c.exr --size 1x1");
    assert!(fixture.read_file("c.exr").ends_with(&70_000_u32.to_le_bytes()));
    assert!(Aov::ClassIds(&[1; 3]).save(fixture.get_path("short.png"), [2, 2]).is_err());
}

#[test]
fn aovs_do_not_depend_on_color_output() {
    let fixture = CliFixture::new();
    fixture.run_command("render still.toml -o out.png --depth d0.exr --normals n0.exr --ids i0.exr");
    fixture.run_command("render still.toml --depth d1.exr --normals n1.exr --ids i1.exr");
    for prefix in ["d", "n", "i"] {
        assert!(fixture.read_file(&format!("{prefix}0.exr")) == fixture.read_file(&format!("{prefix}1.exr")));
    }
    fixture.assert_failure("render still.toml --ids i.png --reference out.png", 2, &["add --output"]);
    fixture.assert_failure("render still.toml", 2, &["required"]);
}

#[test]
fn sequence_metadata_is_interpolated_and_equal_for_shards_videos_and_resumed_jobs() {
    let fixture = CliFixture::new();
    let ball = "[physics]\ngravity = [0, 0, 0]\ndt = 0.1\n\
                [[object]]\nshape = 'sphere'\nbody = { velocity = [2, 0, 0] }\n";
    fixture.write_file("a.toml", [TWO_BOXES_SCENE, STATIC_CAMERA, ball].concat());
    let render = |flags: &str| fixture.run_command(&format!("render a.toml --time 0..1 --frames 8 {flags}"));
    render("--ids i{frame}.png --metadata all.json --threads 3");
    let frames = &read_json(&fixture, "all.json")["frames"];
    for index in 0..8 {
        let (ball, ids) = (&frames[index]["objects"][2], read_ids(&fixture, &format!("i000{index}.png")));
        assert_maps_point(&ball["world_from_object"], DVec3::ZERO, DVec3::X * 0.25 * index as f64);
        assert_eq!(ball["pixel_count"], ids.iter().filter(|&&id| id == 3).count());
    }
    for flags in ["-o s{frame}.png --shard 2/3", "-o a.gif", "--ids i{frame}.png --skip-existing"] {
        render(&format!("{flags} --metadata other.json"));
        assert!(fixture.read_file("other.json") == fixture.read_file("all.json"), "{flags}");
        std::fs::remove_file(fixture.get_path("other.json")).unwrap();
    }
    let shard_files = fixture.list_file_names().into_iter().filter(|name| name.starts_with("s0"));
    assert_eq!(Vec::from_iter(shard_files), ["s0001.png", "s0004.png", "s0007.png"]);
    render("--metadata m{frame}.json --shard 2/2");
    assert_eq!(read_json(&fixture, "m0003.json")["frames"], json!([frames[3]]));
}

#[test]
fn model_nodes_have_own_ids_and_animated_poses() {
    let mut builder = GltfBuilder::rectangle();
    let input = builder.add_float_accessor(&[[0.0], [2.0]]);
    let output = builder.add_float_accessor(&[[0.0, 0.0, 0.0], [0.0, 4.0, 0.0]]);
    let channel = json!({ "sampler": 0, "target": { "node": 1, "path": "translation" } });
    let model = builder
        .with_value("/nodes", json!([{ "name": "fixed", "mesh": 0 }, { "name": "moving", "mesh": 0 }]))
        .with_value("/scenes", json!([{ "nodes": [0, 1] }]))
        .with_value(
            "/animations",
            json!([{ "samplers": [{ "input": input, "output": output }], "channels": [channel] }]),
        );
    let fixture = CliFixture::new();
    fixture.write_file("a.glb", model.to_glb());
    fixture.write_file("a.toml", "[[object]]\nmodel = 'a.glb'\nclip = 0\nnode_ids = true\nscale = 2\nclass_id = 4");
    fixture.run_command("render a.toml --time 0.5 --size 64x64 --metadata scene.json");
    let metadata = read_json(&fixture, "scene.json");
    assert_eq!(metadata["objects"][1], json!({ "id": 2, "name": "moving", "class_id": 4 }));
    assert_maps_point(&metadata["frames"][0]["objects"][1]["world_from_object"], DVec3::X, dvec3(2.0, 2.0, 0.0));

    fixture.run_command("render a.glb --time 0.5 --size 64x64 --metadata bare.json");
    let metadata = read_json(&fixture, "bare.json");
    let position = serde_json::from_value(metadata["frames"][0]["objects"][1]["position"].clone()).unwrap();
    assert_maps_point(&metadata["file_from_world"], DVec3::from_array(position), DVec3::Y);
}

#[test]
fn metadata_of_edited_world_keeps_id_gaps() {
    let mut world = World::new(&Scene::parse(LABELED_SCENE, "a.toml").unwrap());
    world.remove(world.find_object("7").unwrap()).unwrap();
    assert_eq!(Vec::from_iter(SceneMetadata::new(&world, [2, 1]).objects.iter().map(|label| label.id)), [2, 3]);
    let frame = FrameMetadata::new(0, &world, world.view().camera, &[0, 3], [2, 1]).unwrap();
    assert_eq!(Vec::from_iter(frame.objects.iter().map(|object| object.bbox)), [None, Some([1, 0, 1, 1])]);
}

#[test]
fn light_follows_parent_and_names_are_unique() {
    let light = "[[light]]\ntype = 'point'\nname = 'lamp'\nparent = 'post'\nposition = [1, 0, 0]\n";
    let post = "[[object]]\nname = 'post'\nshape = 'box'\nposition = [0, 2, 0]\nrotation = [0, 90, 0]\n";
    let world = World::new(&Scene::parse(&[light, post].concat(), "a.toml").unwrap());
    let LightKind::Point { position, .. } = world.view().lights[0].kind else { panic!("expected a point light") };
    assert!(position.as_dvec3().abs_diff_eq(dvec3(0.0, 2.0, -1.0), 1e-5), "{position}");
    assert!(Scene::parse(&[light, light, post].concat(), "a.toml").unwrap_err().to_string().contains("`lamp`"));
    assert!(Scene::parse(light, "a.toml").unwrap_err().to_string().contains("`post`"));
}

fn render_scene(scene: &Scene) -> Frame {
    let mut frame = Frame::with_aovs(64, 36).unwrap();
    Renderer::new().render(&World::new(scene).view(), &mut frame);
    frame
}

#[test]
fn desc_of_model_file_builds_framed_scene() {
    let fixture = CliFixture::new();
    fixture.write_file("a.obj", "v 100 0 0\nv 101 0 0\nv 100 1 0\nf 1 2 3");
    let scene = Scene::from_desc(&SceneDesc::load(fixture.get_path("a.obj")).unwrap()).unwrap();
    assert_eq!((scene.bounds().max, scene.files()), (dvec3(101.0, 1.0, 0.0), &[fixture.get_path("a.obj")][..]));
    assert!(render_scene(&scene).object_ids().iter().filter(|&&id| id == 1).count() > 50);
    let error = Scene::from_desc(&SceneDesc::load(fixture.get_path("missing.obj")).unwrap()).unwrap_err();
    assert!(error.to_string().contains("missing.obj"), "{error}");
}

#[test]
fn environment_is_read_from_asset_source() {
    let text = "[render]\nenvironment = 'red.hdr'\nbackground = 'environment'\ntonemap = 'none'";
    let desc = SceneDesc::parse(text, "assets/a.toml").unwrap();
    let mut source = MemorySource::new();
    source.insert("assets/red.hdr", b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n\x80\0\0\x81\x80\0\0\x81");
    let scene = Scene::from_desc_with(&desc, Arc::new(source), &Default::default()).unwrap();
    assert!(matches!(render_scene(&scene).pixel(0, 0), [200..=255, 0, 0, 255]));
    let error = Scene::from_desc_with(&desc, Arc::new(MemorySource::new()), &Default::default()).unwrap_err();
    assert!(error.to_string().contains("red.hdr"), "{error}");
}
