//! The physical intensity of a model's lights, and the stored aspect ratio of its cameras.

use std::f64::consts::PI;

use alberti::math::DVec3;
use alberti::model::Lens;
use alberti::scene::{CameraOptions, RenderOptions, Scene};
use alberti::world::World;
use serde_json::{Value, json};

use crate::support::cli_fixture::{CliFixture, get_center_pixel};
use crate::support::gltf_builder::GltfBuilder;
use crate::support::render_fixture::assert_color_near;

/// Writes `model.glb`: a white rectangle, with a camera and a point light of 2000 cd that are 2 m from its center.
fn write_model(fixture: &CliFixture, camera: Value) {
    let light = json!({ "KHR_lights_punctual": { "light": 0 } });
    let model = GltfBuilder::rectangle()
        .with_material(json!({ "pbrMetallicRoughness": { "metallicFactor": 0 } }))
        .with_value("/nodes", json!([{ "mesh": 0 }, { "camera": 0, "translation": [1.5, 1, 2], "extensions": light }]))
        .with_value("/scenes", json!([{ "nodes": [0, 1] }]))
        .with_value("/cameras", json!([camera]))
        .with_value(
            "/extensions",
            json!({ "KHR_lights_punctual": { "lights": [{ "type": "point", "intensity": 2000 }] } }),
        );
    fixture.write_file("model.glb", model.to_glb());
}

#[test]
fn physical_model_lights_follow_inverse_square_law() {
    let fixture = CliFixture::new();
    write_model(&fixture, json!({ "perspective": { "yfov": 0.1, "znear": 0.1 } }));
    let scene = "object = [{ model = 'model.glb' }]\nlight = [{ type = 'directional', direction = [0, 0, -1], intensity = 100 }]";
    fixture.write_file("auto.toml", scene);
    fixture.write_file("physical.toml", format!("render.model_lights = 'physical'\n{scene}"));
    for (arguments, illuminance) in
        [("model.glb --model-lights physical", 500.0), ("auto.toml", 100.0), ("physical.toml", 600.0)]
    {
        fixture.run_command(&format!(
            "render {arguments} -o a.png --camera 0 --size 9x9 --shading lambert --exposure 0.004"
        ));
        assert_color_near(get_center_pixel(&fixture.read_image("a.png")), DVec3::splat(0.004 * illuminance / PI), 1.5);
    }
}

#[test]
fn image_contains_stored_view_at_every_size() {
    let fixture = CliFixture::new();
    // Both views have a half-width of 2 and a half-height of 1, at a distance of 1 m.
    for camera in [
        json!({ "perspective": { "yfov": PI / 2.0, "aspectRatio": 2, "znear": 0.1 } }),
        json!({ "orthographic": { "xmag": 2, "ymag": 1, "znear": 0.1, "zfar": 9 } }),
    ] {
        write_model(&fixture, camera);
        let mut scene = Scene::load(fixture.get_path("model.glb")).unwrap();
        let mut camera = CameraOptions { cameras: vec!["0".into()], ..Default::default() };
        scene.apply_options(&RenderOptions { camera: camera.clone(), ..Default::default() }).unwrap();
        let mut world = World::new(&scene);
        for (size, expected) in [([400, 100], 1.0), ([200, 100], 1.0), ([100, 100], 2.0), ([100, 400], 8.0)] {
            world.set_size(size);
            let half_height = match world.view().camera.lens {
                Lens::Perspective { fov } => libm::tanf(fov / 2.0),
                Lens::Orthographic { height } => height / 2.0,
            };
            assert!((half_height - expected).abs() < 1e-4, "{size:?}: {half_height}");
        }
        camera.fov = Some(40.0);
        scene.apply_options(&RenderOptions { camera, ..Default::default() }).unwrap();
        assert_eq!(World::new(&scene).view().camera.lens, Lens::Perspective { fov: 40_f32.to_radians() });
    }
}
