//! `KHR_animation_pointer` and `KHR_node_visibility`.

use std::assert_matches;
use std::collections::BTreeSet;
use std::f32::consts::FRAC_PI_2;
use std::fs;
use std::sync::Arc;

use alberti::math::{Color, Vec2, Vec3, Vec4, vec2, vec3, vec4};
use alberti::model::{AlphaMode, FilterMode, Lens, LightKind, Material};
use alberti::render::{Frame, Renderer};
use alberti::scene::{Background, CameraOptions, RenderOptions, Scene, TextureFilter};
use alberti::world::World;
use image::ImageFormat;
use serde_json::{Value, json};

use crate::support::gltf_builder::{GltfBuilder, encode_solid_image};

const BASE_COLOR: &str = "/materials/0/pbrMetallicRoughness/baseColorFactor";
const ROOT_VISIBILITY: &str = "/nodes/0/extensions/KHR_node_visibility/visible";

/// Adds a channel to the only clip. The accessor `output` holds its values at 0 and 2 seconds.
fn add_sampled_channel(gltf: &mut GltfBuilder, pointer: &str, output: usize, interpolation: &str) {
    let input = gltf.add_float_accessor(&[[0.0], [2.0]]);
    if gltf.json["animations"].is_null() {
        gltf.json["animations"] = json!([{ "samplers": [], "channels": [] }]);
    }
    let clip = &mut gltf.json["animations"][0];
    let samplers = clip["samplers"].as_array_mut().unwrap();
    samplers.push(json!({ "input": input, "output": output, "interpolation": interpolation }));
    let target = json!({ "path": "pointer", "extensions": { "KHR_animation_pointer": { "pointer": pointer } } });
    let channel = json!({ "sampler": samplers.len() - 1, "target": target });
    clip["channels"].as_array_mut().unwrap().push(channel);
}

fn add_channel<const N: usize>(gltf: &mut GltfBuilder, pointer: &str, values: [[f32; N]; 2]) {
    let output = gltf.add_float_accessor(&values);
    add_sampled_channel(gltf, pointer, output, "LINEAR");
}

fn add_visibility_channel(gltf: &mut GltfBuilder, values: [u8; 2]) {
    let view = gltf.add_buffer_view(&[values, [0; 2]]);
    let output = gltf.add_accessor(json!({ "bufferView": view, "componentType": 5121, "count": 2, "type": "SCALAR" }));
    add_sampled_channel(gltf, ROOT_VISIBILITY, output, "STEP");
}

fn create_world(gltf: &GltfBuilder, options: &RenderOptions, seconds: f64) -> World {
    let loaded = gltf.load().unwrap();
    let mut scene = Scene::from_model(loaded.model);
    scene.apply_options(options).unwrap();
    let mut world = World::new(&scene);
    world.seek(seconds);
    world
}

fn sample_material(gltf: &GltfBuilder, seconds: f64) -> Arc<Material> {
    create_world(gltf, &RenderOptions::default(), seconds).instances()[0].material.clone()
}

fn count_covered_pixels(world: &World) -> usize {
    let mut frame = Frame::new(32, 18).unwrap();
    Renderer::new().render(&world.view(), &mut frame);
    frame.pixels().iter().filter(|[.., alpha]| *alpha != 0).count()
}

/// A root with the given visibility, whose child is visible and has the rectangle, a spot light and a camera.
fn make_hierarchy(is_root_visible: bool) -> GltfBuilder {
    let extensions = json!({ "KHR_node_visibility": { "visible": true }, "KHR_lights_punctual": { "light": 0 } });
    let nodes = json!([
        { "children": [1], "extensions": { "KHR_node_visibility": { "visible": is_root_visible } } },
        { "mesh": 0, "camera": 0, "extensions": extensions },
    ]);
    let light = json!({ "type": "spot", "range": 1, "spot": {} });
    GltfBuilder::rectangle()
        .with_value("/nodes", nodes)
        .with_value("/cameras", json!([{ "perspective": { "yfov": 1, "znear": 1, "zfar": 9 } }]))
        .with_value("/extensions", json!({ "KHR_lights_punctual": { "lights": [light] } }))
}

fn make_fading_rectangle() -> GltfBuilder {
    let mut gltf = GltfBuilder::rectangle().with_material(json!({ "pbrMetallicRoughness": {}, "alphaMode": "BLEND" }));
    add_channel(&mut gltf, BASE_COLOR, [[1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 4.0, 0.5]]);
    gltf
}

#[test]
fn visibility_is_inherited_by_meshes_and_lights() {
    let options = RenderOptions { background: Some(Background::Color(Color::NONE)), ..RenderOptions::default() };
    let get_visibility = |world: &World| {
        let is_drawn = count_covered_pixels(world) > 0;
        assert_eq!(world.view().lights.last().unwrap().intensity > 0.0, is_drawn);
        assert_eq!(!world.find_segment(1).unwrap().compute_bounds().is_empty(), is_drawn);
        is_drawn
    };
    for is_visible in [false, true] {
        let mut gltf = make_hierarchy(is_visible);
        assert_eq!(gltf.load().unwrap().model.cameras().len(), 1);
        assert_eq!(get_visibility(&create_world(&gltf, &options, 0.0)), is_visible);

        add_visibility_channel(&mut gltf, [0, 7]);
        let mut world = create_world(&gltf, &options, 0.0);
        assert_eq!(world.bounds().size(), vec3(3.0, 2.0, 0.0));
        for (seconds, expected) in [(1.9, false), (2.0, true), (0.5, false), (2.0, true)] {
            world.seek(seconds);
            assert_eq!(get_visibility(&world), expected, "at {seconds} s");
        }
    }
}

#[test]
fn pointers_animate_node_transforms_and_weights() {
    for pointer in ["/nodes/0/weights", "/nodes/0/weights/0", "/meshes/0/weights", "/meshes/0/weights/0"] {
        let mut gltf = GltfBuilder::rectangle();
        let deltas = gltf.add_float_accessor(&[[0.0, 0.0, 4.0]; 5]);
        gltf = gltf.with_value("/meshes/0/primitives/0/targets", json!([{ "POSITION": deltas }]));
        add_channel(&mut gltf, pointer, [[0.0], [1.0]]);
        add_channel(&mut gltf, "/nodes/0/translation", [[0.0; 3], [2.0, 0.0, 0.0]]);
        let world = create_world(&gltf, &RenderOptions::default(), 1.0);
        let center = world.find_segment(1).unwrap().compute_bounds().center();
        assert_eq!(world.file_from_world().transform_point3(center.into()).as_vec3(), vec3(2.5, 1.0, 2.0), "{pointer}");
    }
}

#[test]
fn pointers_animate_material_factors_within_their_ranges() {
    assert_eq!(sample_material(&make_fading_rectangle(), 1.0).base_color, vec4(0.5, 0.5, 1.0, 0.75));

    let extensions =
        json!({ "KHR_materials_emissive_strength": { "emissiveStrength": 4 }, "KHR_materials_volume": {} });
    let mut gltf = GltfBuilder::rectangle().with_material(json!({ "alphaMode": "MASK", "extensions": extensions }));
    add_channel(&mut gltf, "/materials/0/alphaCutoff", [[0.0], [0.5]]);
    add_channel(&mut gltf, "/materials/0/emissiveFactor", [[0.0; 3], [1.0, 0.5, -1.0]]);
    add_channel(&mut gltf, "/materials/0/extensions/KHR_materials_volume/thicknessFactor", [[0.0], [6.0]]);
    let material = sample_material(&gltf, 1.0);
    assert_eq!((material.alpha_mode, material.emissive), (AlphaMode::Mask { cutoff: 0.25 }, vec3(2.0, 1.0, 0.0)));
    assert_eq!(material.extensions.as_ref().unwrap().thickness, 3.0);

    add_channel(&mut gltf, "/materials/0/extensions/KHR_materials_emissive_strength/emissiveStrength", [[0.0], [20.0]]);
    assert_eq!(sample_material(&gltf, 1.0).emissive, vec3(5.0, 2.5, 0.0));
}

#[test]
fn animated_uv_rotation_keeps_stored_offset_and_filter_override() {
    let mut gltf = GltfBuilder::rectangle();
    let mut texture = gltf.add_texture(&encode_solid_image([255; 4], ImageFormat::Png));
    texture["extensions"] = json!({ "KHR_texture_transform": { "offset": [5, 7], "scale": [2, 3] } });
    gltf = gltf.with_material(json!({ "emissiveTexture": texture }));
    add_channel(
        &mut gltf,
        "/materials/0/emissiveTexture/extensions/KHR_texture_transform/rotation",
        [[0.0], [FRAC_PI_2]],
    );
    let options = RenderOptions { filter: Some(TextureFilter::Nearest), ..RenderOptions::default() };
    let mut world = create_world(&gltf, &options, 1.0);
    world.seek(2.0);
    let binding = world.instances()[0].material.emissive_map.as_ref().unwrap();
    assert!(binding.texture_from_uv.transform_point2(Vec2::ONE).abs_diff_eq(vec2(8.0, 5.0), 1e-5));
    assert_eq!(binding.mag_filter, FilterMode::Nearest);
}

#[test]
fn animated_material_alternates_between_two_allocations() {
    let mut world = create_world(&make_fading_rectangle(), &RenderOptions::default(), 0.1);
    let (mut addresses, mut held_material) = (BTreeSet::new(), world.instances()[0].material.clone());
    for step in 2..10 {
        world.seek(0.1 * f64::from(step));
        let previous = std::mem::replace(&mut held_material, world.instances()[0].material.clone());
        assert!(held_material.base_color.x < previous.base_color.x);
        addresses.insert(Arc::as_ptr(&held_material));
    }
    assert_eq!(addresses.len(), 2);
}

#[test]
fn scene_objects_animate_independently_unless_overridden() {
    let gltf = make_fading_rectangle();
    fs::write(gltf.directory.path().join("fade.glb"), gltf.to_glb()).unwrap();
    let object_keys = ["clip = 0", "", "clip = 0\ncolor = '#0000ff'", "clip = 0\nmaterial = { color = '#ff0000' }"];
    let text = object_keys.map(|keys| format!("[[object]]\nmodel = 'fade.glb'\n{keys}\n")).concat();
    let mut world = World::new(&Scene::parse(&text, gltf.directory.path().join("scene.toml")).unwrap());
    world.seek(2.0);
    let colors = Vec::from_iter(world.instances().iter().map(|instance| instance.material.base_color));
    assert_eq!(colors, [vec4(0.0, 1.0, 1.0, 0.5), Vec4::ONE, Vec3::Z.extend(1.0), Vec3::X.extend(1.0)]);
}

#[test]
fn pointers_animate_lights_and_cameras() {
    let (mut gltf, light) = (make_hierarchy(true), "/extensions/KHR_lights_punctual/lights/0");
    add_channel(&mut gltf, &format!("{light}/color"), [[1.0; 3], [1.0, 0.0, 0.0]]);
    add_channel(&mut gltf, &format!("{light}/intensity"), [[0.0], [5000.0]]);
    add_channel(&mut gltf, &format!("{light}/range"), [[1.0], [5.0]]);
    add_channel(&mut gltf, &format!("{light}/spot/innerConeAngle"), [[0.0], [2.0]]);
    add_channel(&mut gltf, &format!("{light}/spot/outerConeAngle"), [[0.0], [1.0]]);
    add_channel(&mut gltf, "/cameras/0/perspective/yfov", [[1.0], [2.0]]);
    add_channel(&mut gltf, "/cameras/0/perspective/znear", [[1.0], [3.0]]);
    add_channel(&mut gltf, "/cameras/0/perspective/zfar", [[10.0], [30.0]]);
    let camera = CameraOptions { cameras: vec!["0".into()], ..CameraOptions::default() };
    let mut options = RenderOptions { camera, ..RenderOptions::default() };
    let mut world = create_world(&gltf, &options, 1.0);
    let (camera, light) = (world.view().camera, *world.view().lights.last().unwrap());
    assert_eq!((camera.lens, camera.near, camera.far), (Lens::Perspective { fov: 1.5 }, 2.0, 20.0));
    assert_eq!(light.color, vec3(1.0, 0.5, 0.5));
    assert_matches!(light.kind, LightKind::Spot { range: 3.0, inner_angle: 0.5, outer_angle: 0.5, .. });

    // The studio exposes for the peak intensity, not for the zero at the start.
    world.seek(2.0);
    let peak_intensity = world.view().lights.last().unwrap().intensity;
    assert!(peak_intensity == 2.0 * light.intensity && (1.0..10.0).contains(&peak_intensity), "{peak_intensity}");

    (options.camera.fov, options.camera.far) = (Some(90.0), Some(50.0));
    let camera = create_world(&gltf, &options, 1.0).view().camera;
    assert_eq!((camera.lens, camera.near, camera.far), (Lens::Perspective { fov: FRAC_PI_2 }, 2.0, 50.0));
}

fn make_pointer_model(pointer: &str) -> GltfBuilder {
    let extensions: Value = json!({ "ACME_materials_glow": {}, "KHR_materials_ior": {} });
    let mut gltf = make_hierarchy(true).with_material(json!({ "extras": { "wear": 0 }, "extensions": extensions }));
    add_channel(&mut gltf, pointer, [[0.0], [1.0]]);
    gltf
}

#[test]
fn invalid_pointer_is_an_error() {
    for (pointer, expected) in [
        ("", "animations[0].channels[0]: invalid pointer \"\": it must start with `/`"),
        ("/materials/1/alphaCutoff", "the file has no object at \"/materials/1\""),
        ("/materials/00/alphaCutoff", "the file has no object at"),
        ("/materials/0/normalTexture/scale", "the file has no object at \"/materials/0/normalTexture\""),
        ("/materials/0/glow", "the object has no property \"glow\""),
        ("/materials/0/extras/rust", "the object has no property \"rust\""),
        ("/materials/0/extensions/KHR_materials_ior/index", "the object has no property \"index\""),
        ("/cameras/0/orthographic/ymag", "the file has no object at"),
        ("/nodes/1/mesh", "the property cannot be animated"),
        ("/nodes/1/weights/0", "there are 0 morph targets"),
        ("/materials/0/emissiveFactor", "animations[0].samplers[0].output: expected VEC3, but accessors[2] is SCALAR"),
        (ROOT_VISIBILITY, "`visible` requires STEP interpolation"),
    ] {
        make_pointer_model(pointer).assert_load_error(expected);
    }
}

#[test]
fn pointer_to_undrawn_property_is_a_warning() {
    for pointer in ["/materials/0/extras/wear", "/materials/0/extensions/ACME_materials_glow/glowFactor"] {
        let warnings = make_pointer_model(pointer).load().unwrap().warnings;
        assert_matches!(&warnings[..], [warning] if warning.contains("channels[0]") && warning.contains(pointer));
    }
}
