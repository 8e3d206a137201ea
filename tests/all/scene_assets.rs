//! Sharing and skipping of the textures that a scene's models and materials reference.

use std::sync::Arc;

use alberti::model::Texture;
use alberti::scene::{Scene, SceneOptions};
use base64::prelude::{BASE64_STANDARD, Engine};
use image::RgbaImage;
use serde_json::json;

use crate::support::cli_fixture::CliFixture;

const TRIANGLE_OBJ: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n";

/// Writes `atlas.png` with the given alpha, and a scene whose objects reference it as: two OBJ models, a glTF model in
/// `gltf_alpha_mode`, a scene material, and two OBJ models that combine it with an opacity map.
fn write_scene(fixture: &CliFixture, alpha: u8, gltf_alpha_mode: &str) {
    let atlas = RgbaImage::from_fn(32, 32, |x, y| [8 * x as u8, 8 * y as u8, (x * y) as u8, alpha].into());
    atlas.save(fixture.get_path("atlas.png")).unwrap();
    RgbaImage::from_pixel(32, 32, [128; 4].into()).save(fixture.get_path("mask.png")).unwrap();
    fixture.write_file("kit.mtl", "newmtl direct\nmap_Kd atlas.png\nnewmtl baked\nmap_Kd atlas.png\nmap_d mask.png");
    for (name, material) in [("a", "direct"), ("b", "direct"), ("c", "baked"), ("d", "baked")] {
        fixture.write_file(&format!("{name}.obj"), format!("mtllib kit.mtl\nusemtl {material}\n{TRIANGLE_OBJ}"));
    }
    let buffer = [0_f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0].map(f32::to_le_bytes).concat();
    let document = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "material": 0 }] }],
        "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } }, "alphaMode": gltf_alpha_mode }],
        "textures": [{ "source": 0 }],
        "images": [{ "uri": "atlas.png" }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3" },
            { "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC2" },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "buffers": [{ "byteLength": 36, "uri": format!("data:;base64,{}", BASE64_STANDARD.encode(buffer)) }],
    });
    fixture.write_file("e.gltf", document.to_string());
    fixture.write_file(
        "scene.toml",
        "object = [
            { model = 'a.obj' }, { model = 'b.obj' }, { model = 'e.gltf' },
            { shape = 'box', material = { texture = 'atlas.png' }, body = {} },
            { model = 'c.obj' }, { model = 'd.obj' }, { shape = 'plane', size = 10 },
        ]",
    );
}

fn collect_color_textures(scene: &Scene) -> Vec<Arc<Texture>> {
    let materials = scene.objects().iter().map(|object| &object.model.primitives()[0].material);
    materials.filter_map(|material| Some(material.base_color_map.as_ref()?.texture.clone())).collect()
}

#[test]
fn models_and_materials_share_texture() {
    let fixture = CliFixture::new();
    for (alpha, gltf_alpha_mode, expected_gltf_sharing) in
        [(255, "OPAQUE", true), (128, "BLEND", true), (128, "OPAQUE", false)]
    {
        write_scene(&fixture, alpha, gltf_alpha_mode);
        let textures = collect_color_textures(&Scene::load(fixture.get_path("scene.toml")).unwrap());
        let is_shared = [(0, 1), (0, 2), (0, 3), (4, 5)].map(|(a, b)| Arc::ptr_eq(&textures[a], &textures[b]));
        assert_eq!(is_shared, [true, expected_gltf_sharing, true, true], "alpha {alpha}, {gltf_alpha_mode}");
        assert_eq!([textures[0].has_alpha(), textures[2].has_alpha()], [alpha < 255, gltf_alpha_mode == "BLEND"]);
    }
}

#[test]
fn simulate_and_path_decode_no_texture() {
    let fixture = CliFixture::new();
    write_scene(&fixture, 255, "OPAQUE");
    // The header stays valid, so only a command that decodes the pixels fails.
    let mut bytes = fixture.read_file("atlas.png");
    let length = bytes.len();
    bytes[60..length - 20].fill(0xff);
    fixture.write_file("atlas.png", bytes);
    fixture.assert_failure("render scene.toml -o out.png", 1, &[]);
    fixture.run_command("simulate scene.toml --steps 1");
    fixture.run_command("path scene.toml --from 3,3 --to 3,-3");
    fixture.assert_failure("path scene.toml --from 3,3 --to 3,-3 -o atlas.png", 1, &[]);

    let scene = Scene::load_without_textures(fixture.get_path("scene.toml"), &SceneOptions::default()).unwrap();
    assert_eq!(Vec::from_iter(collect_color_textures(&scene).iter().map(|texture| texture.size())), [[1, 1]; 6]);
}
