//! Rendered output for glTF edge cases.

use std::path::Path;

use image::{ImageFormat, RgbaImage};
use serde_json::json;

use crate::support::cli_fixture::{CliFixture, get_center_pixel};
use crate::support::gltf_builder::{GltfBuilder, encode_solid_image};

/// Renders `model` from +Z with a directional light from the right. Returns the image and the standard error text.
fn render_model(model: &Path, shading: &str, look_at: [f32; 2]) -> (RgbaImage, String) {
    let (fixture, [x, y], model) = (CliFixture::new(), look_at, json!(model));
    let scene = format!(
        "[render]\nsize = '96x96'\nshading = '{shading}'\nbackground = 'none'\ntonemap = 'none'\nantialias = 'off'\n\
         [camera]\nfov = 90\nposition = [{x}, {y}, 6]\nlook_at = [{x}, {y}, 0]\n\
         [[light]]\ntype = 'directional'\ndirection = [-1, 0, -2]\nintensity = 2\n[[object]]\nmodel = {model}\n"
    );
    fixture.write_file("scene.toml", scene);
    let output = fixture.build_command("render scene.toml -o out.png").output().unwrap();
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{warnings}");
    (fixture.read_image("out.png"), warnings)
}

fn render_data_file(name: &str, shading: &str, look_at: [f32; 2]) -> (RgbaImage, String) {
    render_model(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/gltf").join(name), shading, look_at)
}

fn render_center_pixel(gltf: &GltfBuilder, shading: &str) -> [u8; 4] {
    gltf.load().unwrap();
    get_center_pixel(&render_model(&gltf.directory.path().join("model.glb"), shading, [1.0, 1.0]).0)
}

#[test]
fn box_without_normals_is_flat_shaded_with_or_without_quantization() {
    let [unquantized, quantized] =
        ["box.gltf", "quantized.gltf"].map(|name| render_data_file(name, "lambert", [1.5, 1.0]).0);
    let front_color = get_center_pixel(&unquantized);
    assert!(front_color[0] > 100 && unquantized.pixels().all(|pixel| pixel[3] == 0 || pixel.0 == front_color));
    assert_eq!(get_center_pixel(&quantized), front_color);
}

#[test]
fn mirrored_node_is_lit_like_unmirrored_node() {
    let [left, right] =
        [-2.0, 2.0].map(|x| get_center_pixel(&render_data_file("mirrored_node.gltf", "lambert", [x, 1.0]).0));
    assert!(left == right && left[0] > 100, "{left:?} {right:?}");
}

#[test]
fn percent_encoded_uris_resolve_and_texture_is_upright() {
    let (image, warnings) = render_data_file("percent_uri.gltf", "unlit", [1.0, 1.0]);
    let threshold_pixel = |x, y| image.get_pixel(x, y).0.map(|channel| u8::from(channel > 150));
    let quadrants =
        [threshold_pixel(44, 44), threshold_pixel(51, 44), threshold_pixel(44, 51), threshold_pixel(51, 51)];
    assert_eq!((quadrants, &*warnings), ([[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 0, 1]], ""));
}

#[test]
fn missing_image_renders_base_color_with_warning() {
    let (image, warnings) = render_data_file("missing_image.gltf", "unlit", [1.0, 1.0]);
    let [red, green, blue, _] = get_center_pixel(&image);
    assert!(red > 200 && green < 100 && blue < 100 && warnings.contains("maps/absent.png"), "{warnings}");
}

#[test]
fn zero_normals_fall_back_to_flat_shading() {
    for last_normal_z in [0.0, 1.0] {
        let mut gltf = GltfBuilder::rectangle();
        let normals = gltf.add_float_accessor(&[[0.0; 3], [0.0; 3], [0.0; 3], [0.0, 0.0, last_normal_z], [0.0; 3]]);
        let gltf = gltf.with_value("/meshes/0/primitives/0/attributes/NORMAL", json!(normals));
        assert_eq!(render_center_pixel(&gltf, "lambert"), render_center_pixel(&GltfBuilder::rectangle(), "lambert"));
    }
}

#[test]
fn texture_channel_reduction_preserves_color() {
    for color in [[90, 90, 90, 255], [90, 90, 90, 3], [90, 10, 200, 3]] {
        let mut gltf = GltfBuilder::rectangle();
        let texture = gltf.add_texture(&encode_solid_image(color, ImageFormat::Png));
        let gltf = gltf.with_material(json!({ "pbrMetallicRoughness": { "baseColorTexture": texture } }));
        assert_eq!(render_center_pixel(&gltf, "unlit"), [color[0], color[1], color[2], 255]);
    }
}

#[test]
fn specular_texture_becomes_metal_base_color() {
    let (mut gltf, gold) = (GltfBuilder::rectangle(), [250, 200, 100, 255]);
    let textures = json!({
        "diffuseTexture": gltf.add_texture(&encode_solid_image([0, 0, 0, 255], ImageFormat::Png)),
        "specularGlossinessTexture": gltf.add_texture(&encode_solid_image(gold, ImageFormat::Png)),
    });
    let gltf = gltf.with_material(json!({ "extensions": { "KHR_materials_pbrSpecularGlossiness": textures } }));
    assert_eq!(render_center_pixel(&gltf, "unlit"), gold);
}
