//! `CameraOptions` and the corresponding flags, which override a scene's camera.

use alberti::formats::{LoadOptions, UpAxis};
use alberti::math::{DVec3, Vec3, dvec3, vec2, vec3};
use alberti::render::{Intrinsics, Lens};
use alberti::scene::{CameraOptions, RenderOptions, Scene, SceneOptions};
use alberti::world::World;
use serde_json::{Value, json};

use crate::scene::{parse_scene, write_model};
use crate::scene_camera::measure_ndc_extent;
use crate::support::cli_fixture::CliFixture;

const BOX_SCENE: &str = "[[object]]\nshape = 'box'\nsize = [4, 1, 1]";

fn create_world(mut scene: Scene, camera: CameraOptions) -> World {
    scene.apply_options(&RenderOptions { camera, ..RenderOptions::default() }).unwrap();
    World::new(&scene)
}

#[test]
fn position_and_look_at_use_file_coordinates() {
    let fixture = CliFixture::new();
    let path = write_model(&fixture.get_path("far.gltf"), &Vec3::AXES, dvec3(6e8, 20.0, 30.0));
    let models = LoadOptions { up: Some(UpAxis::Z), ..LoadOptions::default() };
    let scene = Scene::load_with(path, &SceneOptions { models, clip: None }).unwrap();
    let (position, look_at) = (dvec3(6e8 + 1.0, 15.0, 32.0), dvec3(6e8, 20.0, 30.0));
    let options = CameraOptions { position: Some(position), look_at: Some(look_at), ..Default::default() };
    let world = create_world(scene, options);
    let to_file_space = |point: Vec3| world.file_from_world().transform_point3(point.as_dvec3());
    assert_eq!([world.view().camera.position, world.camera_target()].map(to_file_space), [position, look_at]);
}

#[test]
fn azimuth_elevation_and_zoom_set_direction_and_scale() {
    let side_view = CameraOptions { azimuth: Some(90.0), elevation: Some(0.0), ..Default::default() };
    for (orthographic, zoom) in [(false, 1.0), (true, 1.0), (false, 0.5), (true, 2.0)] {
        let options = CameraOptions { orthographic, zoom: Some(zoom), ..side_view.clone() };
        let world = create_world(parse_scene(BOX_SCENE), options);
        assert!((world.view().camera.rotation * Vec3::Z).abs_diff_eq(Vec3::X, 1e-6));
        assert!((measure_ndc_extent(&world, [1280, 720]).max_element() / zoom - 0.92).abs() < 1e-3);
    }
    let world = create_world(parse_scene("camera = { position = [0, 3, 4], look_at = [0, 0, 0] }"), side_view);
    assert!(world.view().camera.position.abs_diff_eq(Vec3::X * 5.0, 1e-5));
}

#[test]
fn turntable_preserves_distance_and_framing() {
    for orthographic in [false, true] {
        let mut world = create_world(parse_scene(BOX_SCENE), CameraOptions { orthographic, ..Default::default() });
        world.set_turntable_angle(0.0);
        let (distance, mut max_extent) = (world.view().camera.position.length(), 0.0);
        for step in 0..100 {
            world.set_turntable_angle(step as f32 * 0.063);
            assert!((world.view().camera.position.length() - distance).abs() < 1e-4);
            max_extent = measure_ndc_extent(&world, [1280, 720]).max_element().max(max_extent);
        }
        assert!((0.9..0.93).contains(&max_extent), "{max_extent}");
    }
}

#[test]
fn intrinsics_projection_matches_pinhole_model() {
    let intrinsics = Some(Intrinsics { focal_length: vec2(500.0, 400.0), principal_point: vec2(600.0, 300.0) });
    let (position, look_at) = (Some(DVec3::Z * 10.0), Some(DVec3::ZERO));
    let world =
        create_world(parse_scene(BOX_SCENE), CameraOptions { intrinsics, position, look_at, ..Default::default() });
    let pixel = world.view().camera.project(vec3(2.0, 1.0, 0.0), [1280, 720]).unwrap();
    assert!((pixel - 0.5).abs_diff_eq(vec2(700.0, 260.0), 1e-2), "{pixel}");
}

#[test]
fn model_camera_selected_by_name_or_index_is_animated() {
    let fixture = CliFixture::new();
    let path = write_model(&fixture.get_path("a.gltf"), &[Vec3::ZERO, Vec3::Z, Vec3::Z * 5.0], DVec3::ZERO);
    fixture.write_file("times.bin", bytemuck::cast_slice(&[0_f32, 1.0, 2.0]));
    let mut document: Value = serde_json::from_slice(&fixture.read_file("a.gltf")).unwrap();
    for (key, element) in [
        ("nodes", json!({ "camera": 0 })),
        ("buffers", json!({ "uri": "times.bin", "byteLength": 12 })),
        ("bufferViews", json!({ "buffer": 1, "byteLength": 12 })),
        ("accessors", json!({ "bufferView": 1, "componentType": 5126, "type": "SCALAR", "count": 3 })),
    ] {
        document[key].as_array_mut().unwrap().push(element);
    }
    document["scenes"][0]["nodes"] = json!([0, 1]);
    document["cameras"] =
        json!([{ "name": "Dolly", "type": "perspective", "perspective": { "yfov": 0.5, "znear": 0.25 } }]);
    let channel = json!({ "sampler": 0, "target": { "node": 1, "path": "translation" } });
    document["animations"] = json!([{ "samplers": [{ "input": 1, "output": 0 }], "channels": [channel] }]);
    fixture.write_file("a.gltf", document.to_string());
    for selector in ["Dolly", "0"] {
        let options = CameraOptions { cameras: vec![selector.into()], ..Default::default() };
        let mut world = create_world(Scene::load(&path).unwrap(), options);
        world.seek(1.5);
        let camera = world.view().camera;
        assert_eq!(world.file_from_world().transform_point3(camera.position.as_dvec3()), DVec3::Z * 3.0);
        assert_eq!((camera.lens, camera.near), (Lens::Perspective { fov: 0.5 }, 0.25));
    }
    fixture.assert_failure("render a.gltf -o a.png --camera 1", 1, &["no camera `1`", "0 `Dolly`"]);
}

#[test]
fn invalid_or_conflicting_flags_exit_with_usage_error() {
    let fixture = CliFixture::new();
    for (flags, expected_message) in [
        ("--position 1,2,3 --azimuth 4", "cannot be used with"),
        ("--fov 40 --orthographic", "cannot be used with"),
        ("--camera 0 --target 0,0,0", "cannot be used with"),
        ("--intrinsics 5,5,0,0 --zoom 2", "cannot be used with"),
        ("--position -1,2,3 --target -1,2,3", "must differ from `look_at`"),
        ("--near 2 --far 1", "greater than"),
        ("--position 1,2", "three numbers"),
    ] {
        fixture.assert_failure(&format!("render still.toml -o a.png {flags}"), 2, &[expected_message]);
    }
}
