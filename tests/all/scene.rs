//! Scene file semantics, and loading of the built-in scenes.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use alberti::math::{Color, DVec3, Rng, Vec3, Vec4, dvec3, vec2, vec3};
use alberti::model::AlphaMode;
use alberti::render::{Instance, LightKind, Shading};
use alberti::scene::{Background, RenderOptions, Scene};
use alberti::world::World;
use serde_json::json;

/// Parses `text` as a file in `scenes/`, so that it can reference the textures there.
pub fn parse_scene(text: &str) -> Scene {
    Scene::parse(text, "scenes/test.toml").unwrap()
}

/// Writes a single-sided glTF model with the triangle list `vertices`, in a node translated by `translation`.
pub fn write_model(path: &Path, vertices: &[Vec3], translation: DVec3) -> PathBuf {
    let bytes: &[u8] = bytemuck::cast_slice(vertices);
    let bounds = alberti::math::Aabb::from_points(vertices.iter().copied());
    let buffer_path = path.with_extension("bin");
    let document = json!({
        "asset": { "version": "2.0" },
        "scene": 0,
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0, "translation": translation.to_array() }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "accessors": [{
            "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": vertices.len(),
            "min": bounds.min.to_array(), "max": bounds.max.to_array(),
        }],
        "bufferViews": [{ "buffer": 0, "byteLength": bytes.len() }],
        "buffers": [{ "uri": buffer_path.file_name().unwrap().to_str(), "byteLength": bytes.len() }],
    });
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(buffer_path, bytes).unwrap();
    fs::write(path, document.to_string()).unwrap();
    path.into()
}

fn parse_instances(text: &str) -> Vec<Instance> {
    World::new(&parse_scene(text)).instances().to_vec()
}

#[test]
fn builtin_scenes_load_without_warnings() {
    let paths = fs::read_dir("scenes").unwrap().map(|entry| entry.unwrap().path());
    let scenes: Vec<_> = paths.filter(|path| path.is_file()).map(|path| Scene::load(path).unwrap()).collect();
    assert!(scenes.len() >= 5);
    assert!(scenes.iter().all(|scene| scene.warnings().is_empty() && scene.counts().triangles > 0));
}

#[test]
fn shape_bounds_match_dimensions() {
    for (keys, expected_size) in [
        ("shape = 'box'", [1.0, 1.0, 1.0]),
        ("shape = 'box'\nsize = [1, 2, 3]", [1.0, 2.0, 3.0]),
        ("shape = 'sphere'\nradius = 2", [4.0, 4.0, 4.0]),
        ("shape = 'capsule'\nradius = 0.3\nlength = 1", [0.6, 1.6, 0.6]),
        ("shape = 'capsule'\nlength = 0", [1.0, 1.0, 1.0]),
        ("shape = 'cylinder'\nradius = 2\nlength = 7", [4.0, 7.0, 4.0]),
        ("shape = 'cone'\nlength = 3", [1.0, 3.0, 1.0]),
        ("shape = 'plane'\nsize = [5, 2]", [5.0, 0.0, 2.0]),
        ("shape = 'torus'\nradius = 3\ntube_radius = 0.7", [7.4, 1.4, 7.4]),
    ] {
        let bounds = parse_scene(&format!("[[object]]\n{keys}")).bounds();
        assert!(bounds.size().abs_diff_eq(expected_size.into(), 1e-5), "{keys}: {bounds:?}");
        assert!(bounds.center().abs_diff_eq(DVec3::ZERO, 1e-6), "{keys}: {bounds:?}");
    }
}

#[test]
fn child_inherits_transform_of_later_parent() {
    for rotation in ["[0, 90, 0]", "[0, 3, 0, 3]"] {
        let scene = parse_scene(&format!(
            "[[object]]\nshape = 'box'\nparent = 'arm'\nposition = [1, 0, 0]\n\
             [[object]]\nname = 'arm'\nposition = [0, 5, 0]\nrotation = {rotation}\nscale = 2"
        ));
        assert!(scene.bounds().center().abs_diff_eq(dvec3(0.0, 5.0, -2.0), 1e-6));
        assert!(scene.bounds().size().abs_diff_eq(DVec3::splat(2.0), 1e-6));
    }
}

#[test]
fn deep_hierarchy_shares_mesh_and_material() {
    let mut text = String::new();
    for index in (1..50_000).rev() {
        let parent = index - 1;
        writeln!(
            text,
            "[[object]]\nname='{index}'\nparent='{parent}'\nshape='sphere'\nradius={index}e-5\nposition=[1,0,0]"
        )
        .unwrap();
    }
    let instances = parse_instances(&(text + "[[object]]\nname='0'\nshape='sphere'"));
    assert_eq!(instances.len(), 50_000);
    assert_eq!(instances[0].world_from_object.translation, vec3(49_999.0, 0.0, 0.0));
    assert!(instances.iter().all(|instance| Arc::ptr_eq(&instance.mesh, &instances[0].mesh)));
    assert!(instances.iter().all(|instance| Arc::ptr_eq(&instance.material, &instances[0].material)));
}

#[test]
fn materials_apply_keys_and_share_textures() {
    let instances = parse_instances(
        "object = [
            { shape = 'box', material = 'tiles' },
            { shape = 'cone', material = { texture = './textures/grid.png', repeat = [2, 3] } },
            { shape = 'box', material = 'tiles', color = 'red' },
            { shape = 'box', color = '#ffffff33' },
            { shape = 'box', material = { opacity = 0.5, alpha = 'mask', cutoff = 0.25, two_sided = true, unlit = true } },
        ]
        material.tiles = { texture = 'textures/grid.png', repeat = [2, 3] }",
    );
    let [named, inline, red, blended, masked] = [0, 1, 2, 3, 4].map(|index| &instances[index].material);
    let get_texture =
        |material: &alberti::model::Material| Arc::as_ptr(&material.base_color_map.as_ref().unwrap().texture);
    assert_eq!(get_texture(named), get_texture(inline));
    let [binding, red_binding] = [named, red].map(|material| material.base_color_map.as_ref().unwrap());
    assert!(Arc::ptr_eq(&binding.texture, &red_binding.texture));
    assert_eq!(binding.texture_from_uv.transform_point2(vec2(1.0, 1.0)), vec2(2.0, 3.0));
    assert_eq!((named.base_color, named.alpha_mode), (Vec4::ONE, AlphaMode::Opaque));
    assert_eq!(red.base_color, Vec4::X + Vec4::W);
    assert_eq!((blended.base_color.w, blended.alpha_mode), (0.2, AlphaMode::Blend));
    assert_eq!((masked.base_color.w, masked.alpha_mode), (0.5, AlphaMode::Mask { cutoff: 0.25 }));
    assert!(masked.two_sided && masked.unlit && !named.two_sided && !named.unlit);
}

#[test]
fn distant_model_loads_once_and_preserves_precision() {
    let directory = tempfile::tempdir().unwrap();
    let model = write_model(&directory.path().join("far.gltf"), &Vec3::AXES, dvec3(5e8 + 0.25, 0.0, 0.0));
    let path = directory.path().join("scene.TOML");
    let text =
        "[[object]]\nmodel = 'far.gltf'\nposition = [-5e8, 0, 0]\n[[object]]\nmodel = './far.gltf'\ncolor = 'blue'";
    fs::write(&path, text).unwrap();
    let scene = Scene::load(&path).unwrap();
    assert_eq!(scene.counts().triangles, 2);
    assert_eq!(scene.files()[..2], [path, model]);
    assert_eq!(scene.files().len(), 3);
    let world = World::new(&scene);
    let [recentered, blue] = world.instances() else { panic!("expected 2 instances") };
    assert!(Arc::ptr_eq(&recentered.mesh, &blue.mesh));
    assert_eq!(recentered.mesh.bounds().transformed(&recentered.world_from_object).min.x, 0.25);
    assert_eq!(blue.material.base_color, Vec4::Z + Vec4::W);
}

#[test]
fn explicit_lights_replace_default_lighting() {
    let world = World::new(&parse_scene(
        "[[light]]\ntype = 'spot'\nposition = [1, 2, 3]\ndirection = [0, 0, -4]\nouter_angle = 90\nrange = 7\n\
         color = 'red'\nintensity = 5",
    ));
    let [light] = world.view().lights else { panic!("expected 1 light") };
    let (position, outer_angle) = (vec3(1.0, 2.0, 3.0), std::f32::consts::FRAC_PI_2);
    assert_eq!(
        light.kind,
        LightKind::Spot { position, direction: Vec3::NEG_Z, range: 7.0, inner_angle: 0.0, outer_angle }
    );
    assert_eq!((light.color, light.intensity, world.view().settings.ambient), (Vec3::X, 5.0, 0.0));
}

#[test]
fn apply_options_overrides_only_set_fields() {
    assert_eq!(parse_scene("").size(), [1280, 720]);
    let mut scene = parse_scene("[render]\nsize = '64x48'\nshading = 'flat'\nbackground = 'red'\nambient = 1");
    scene
        .apply_options(&RenderOptions { background: Some(Background::Color(Color::NONE)), ..RenderOptions::default() })
        .unwrap();
    let settings = World::new(&scene).view().settings.clone();
    assert_eq!(scene.size(), [64, 48]);
    assert_eq!((settings.shading, settings.background, settings.ambient), (Shading::Flat, Color::NONE, 1.0));
}

#[test]
fn parse_empty_file_emits_warning() {
    assert_eq!(parse_scene("\n").warnings(), ["scenes/test.toml: the file is empty"]);
}

#[test]
fn parse_accepts_bom_crlf_and_backslash_paths() {
    let text = "\u{feff}[[object]]\r\nshape = 'box'\r\nsize = 4\r\nmaterial.texture = 'textures\\grid.png'\r\n";
    let scene = parse_scene(text);
    assert_eq!(scene.bounds().max, DVec3::splat(2.0));
    assert_eq!(scene.files(), [Path::new("scenes/textures/grid.png")]);
}

#[test]
fn parse_corrupt_text_returns_error_or_valid_camera() {
    let text = "[camera]\nfov = 50\npath = [{ time = 0, position = [1, 2, 3] }, { time = 2, position = [4, 2, 3] }]\n\
                [[light]]\ntype = 'point'\nposition = [0, 3, 0] # é\n\
                [[object]]\nname = 'a'\nshape = 'box'\nmaterial = { color = 'red' }\n[[object]]\nparent = 'a'\n";
    let mut rng = Rng::new(1);
    let truncated = (0..text.len()).map(|length| text.as_bytes()[..length].to_vec());
    let mutated = (0..1000).map(|_| {
        let (mut bytes, noise) = (text.as_bytes().to_vec(), b"0-e.[]{}'\"=,\n\r\x1b\xff");
        bytes[rng.next_index(text.len())] = noise[rng.next_index(noise.len())];
        bytes
    });
    for bytes in truncated.chain(mutated) {
        match Scene::parse(&String::from_utf8_lossy(&bytes), "corrupt.toml") {
            Ok(scene) => assert!(World::new(&scene).view().camera.rotation.is_normalized()),
            Err(error) => assert!(error.to_string().contains("corrupt.toml:") && !error.to_string().contains('\x1b')),
        }
    }
}

#[test]
fn objects_have_ids_and_names() {
    let world =
        World::new(&parse_scene("object = [{ name = 'a', shape = 'box' }, { name = 'group' }, { shape = 'cone' }]"));
    assert_eq!(Vec::from_iter(world.segments().map(|segment| segment.name())), ["a", ""]);
    assert_eq!(world.instances().iter().map(|instance| instance.object_id).collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn turntable_orbits_camera_target() {
    let mut world = World::new(&parse_scene("[camera]\nposition = [1, 2, 5]\nlook_at = [1, 0, 0]"));
    world.set_turntable_angle(std::f32::consts::FRAC_PI_2);
    let camera = world.view().camera;
    assert!(camera.position.abs_diff_eq(vec3(6.0, 2.0, 0.0), 1e-5));
    assert!(camera.project(Vec3::X, [100, 100]).unwrap().abs_diff_eq(vec2(50.0, 50.0), 1e-3));
}
