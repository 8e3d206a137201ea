//! Selecting and listing the variants of `KHR_materials_variants`.

use alberti::formats::LoadOptions;
use alberti::scene::{Scene, SceneOptions};
use serde_json::{Value, json};

use crate::support::cli_fixture::CliFixture;
use crate::support::gltf_builder::GltfBuilder;

/// Creates a fixture with `sofa.glb`, which has variants, and `plain.glb`, which has none. The variant `Corrupt` has an
/// invalid image, and `Unmapped` replaces no material.
fn make_fixture() -> CliFixture {
    let (fixture, mut gltf) = (CliFixture::new(), GltfBuilder::rectangle());
    fixture.write_file("plain.glb", gltf.to_glb());
    let invalid_texture = gltf.add_texture(b"not an image");
    let materials = json!([
        { "name": "gray" },
        { "name": "velvet", "extensions": { "KHR_materials_sheen": { "sheenColorFactor": [1, 0, 0] } } },
        { "name": "navy" },
        { "emissiveTexture": invalid_texture },
    ]);
    let variants = ["Navy", "Velvet", "Corrupt", "Unmapped"].map(|name| json!({ "name": name }));
    let mappings =
        [(1, 1), (2, 0), (3, 2)].map(|(material, variant)| json!({ "material": material, "variants": [variant] }));
    let gltf = (gltf.with_material(json!({})).with_value("/materials", materials))
        .with_value("/extensions", json!({ "KHR_materials_variants": { "variants": variants } }))
        .with_value("/meshes/0/primitives/0/extensions", json!({ "KHR_materials_variants": { "mappings": mappings } }));
    fixture.write_file("sofa.glb", gltf.to_glb());
    fixture
}

#[test]
fn info_lists_variants_and_the_selected_materials() {
    let fixture = make_fixture();
    for (flag, name, extensions) in [
        ("", "gray", json!([])),
        ("--variant Velvet", "velvet", json!(["sheen"])),
        ("--variant Navy", "navy", json!([])),
        ("--variant Unmapped", "gray", json!([])),
    ] {
        let report: Value =
            serde_json::from_str(&fixture.run_command(&format!("info sofa.glb --json {flag}"))).unwrap();
        assert_eq!(report["variants"], json!(["Navy", "Velvet", "Corrupt", "Unmapped"]));
        assert_eq!(
            (&report["materials"][0]["name"], &report["materials"][0]["extensions"]),
            (&json!(name), &extensions)
        );
    }
    let text = fixture.run_command("info sofa.glb --variant Velvet");
    assert!(text.contains("velvet: opaque, sheen\nvariants   4\n   0  Navy\n"), "{text}");
    fixture.assert_failure("info sofa.glb --variant Corrupt", 1, &["images[0]"]);
}

#[test]
fn unknown_variant_is_an_error() {
    let fixture = make_fixture();
    fixture.assert_failure("info sofa.glb --variant velvt", 1, &["sofa.glb", "`Navy`", "did you mean `Velvet`?"]);
    fixture.write_file("a.obj", "v 0 0 0\n");
    for input in ["plain.glb", "a.obj", "still.toml"] {
        fixture.assert_failure(&format!("info {input} --variant Navy"), 1, &[input, "there are no variants"]);
    }
    fixture.write_file("a.toml", "[[object]]\nmodel = 'sofa.glb'\nvariant = 'navy'");
    fixture.assert_failure("info a.toml", 1, &["a.toml:3:", "did you mean `Navy`?"]);
    fixture.write_file("a.toml", "[[object]]\nshape = 'box'\nvariant = 'Navy'");
    fixture.assert_failure("info a.toml", 1, &["a.toml:3:", "`variant`"]);
}

#[test]
fn objects_select_variants_and_the_option_overrides_them() {
    let fixture = make_fixture();
    let objects = ["'sofa.glb'", "'sofa.glb'\nvariant = 'Navy'", "'plain.glb'"];
    fixture.write_file("a.toml", objects.map(|keys| format!("[[object]]\nmodel = {keys}\n")).concat());
    for (variant, expected) in [(None, ["gray", "navy", ""]), (Some("Velvet"), ["velvet", "velvet", ""])] {
        let models = LoadOptions { variant: variant.map(String::from), ..LoadOptions::default() };
        let scene = Scene::load_with(fixture.get_path("a.toml"), &SceneOptions { models, clip: None }).unwrap();
        let names = Vec::from_iter(scene.objects().iter().map(|object| &*object.model.primitives()[0].material.name));
        assert_eq!((names, scene.variants().len()), (expected.to_vec(), 4));
    }
}
