//! The conventions of exporters: Blender's MTL, faces stored once for each side, and texture formats.

use std::io::Cursor;
use std::sync::Arc;

use alberti::math::{Vec3, Vec4};
use alberti::model::{AlphaMode, Material};
use image::{DynamicImage, ImageFormat, Rgb, Rgb32FImage, RgbImage, Rgba, RgbaImage};
use serde_json::json;

use crate::obj::{load_obj, render_front_view};
use crate::support::cli_fixture::CliFixture;
use crate::support::gltf_builder::GltfBuilder;

const SQUARE_VERTICES: &str = "v 0 0 0\nv 2 0 0\nv 2 2 0\nv 0 2 0\n";
const CPP_HEADER: &str = "# Blender 4.2.0 MTL File: 'None'\n# www.blender.org";
const PYTHON_HEADER: &str = "# Blender MTL File: 'None'\n# Material Count: 1";

/// Loads a square with one material. `headers` are those of the OBJ and the MTL file.
#[track_caller]
fn load_material(fixture: &CliFixture, headers: [&str; 2], statements: &str) -> Arc<Material> {
    fixture.write_file("a.mtl", format!("{}\n\nnewmtl m\n{statements}\n", headers[1]));
    let text = format!("{}\nmtllib a.mtl\nusemtl m\n{SQUARE_VERTICES}vt 0 0\nf 1/1 2/1 3/1 4/1\n", headers[0]);
    let loaded = load_obj(fixture, text).unwrap();
    assert_eq!(loaded.warnings, [""; 0], "{statements}");
    loaded.model.primitives()[0].material.clone()
}

fn encode_image(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

#[test]
fn blender_version_selects_roughness_and_metallic_conversion() {
    let fixture = CliFixture::new();
    for (headers, statements, expected) in [
        (["", CPP_HEADER], "Ns 250\nKa 1 1 1\nillum 2", (0.5, 0.0)),
        (["", CPP_HEADER], "Ns 1000\nKa .25 .25 .25\nillum 3", (0.0, 0.25)),
        (["", CPP_HEADER], "Ns 0\nKa 1 1 1\nd .5\nillum 6", (1.0, 1.0)),
        (["", CPP_HEADER], "Pr .2\nPm .3\nillum 3", (0.2, 0.3)),
        (["# Blender v3.1.2 OBJ File: ''", PYTHON_HEADER], "Ns 250", (0.5, 0.0)),
        (["# Blender v2.93.1 OBJ File: ''", PYTHON_HEADER], "Ns 225", (0.5, 0.0)),
        (["# Blender v2.79 (sub 0) OBJ File: ''", PYTHON_HEADER], "Ns 30\nKa 1 1 1\nillum 3", (0.5, 0.0)),
        (["# Blender 4.2.0", "# Blender cannot open this"], "Ns 30\nKa 1 1 1\nillum 3", (0.5, 0.0)),
    ] {
        let material = load_material(&fixture, headers, statements);
        assert_eq!((material.roughness, material.metallic), expected, "{headers:?}: {statements}");
    }
}

#[test]
fn blender_colors_are_linear_and_textures_replace_factors() {
    let fixture = CliFixture::new();
    let material = load_material(&fixture, ["", CPP_HEADER], "Kd .6 .2 .05\nKe 4 2 0");
    assert_eq!((material.base_color, material.emissive), (Vec4::new(0.6, 0.2, 0.05, 1.0), Vec3::new(4.0, 2.0, 0.0)));

    RgbaImage::from_pixel(2, 2, Rgba([9, 9, 9, 128])).save(fixture.get_path("a.png")).unwrap();
    for maps in ["map_Ns a.png\nmap_refl a.png", "map_Ns a.png\nrefl a.png"] {
        let material =
            load_material(&fixture, ["", PYTHON_HEADER], &format!("Ns 250\nKd .8 .8 .8\nmap_Kd a.png\n{maps}"));
        assert_eq!((material.base_color, material.roughness, material.metallic), (Vec4::ONE, 1.0, 1.0));
        assert!(material.metallic_roughness_map.is_some() && material.alpha_mode == AlphaMode::Opaque);
        assert!(load_material(&fixture, ["", ""], maps).metallic_roughness_map.is_none());
    }
}

#[test]
fn map_d_with_diffuse_image_uses_alpha_channel() {
    let fixture = CliFixture::new();
    for (alpha, expected) in [(255, AlphaMode::Opaque), (128, AlphaMode::Blend)] {
        RgbaImage::from_pixel(2, 2, Rgba([200, 40, 30, alpha])).save(fixture.get_path("a.png")).unwrap();
        for header in ["", CPP_HEADER] {
            assert_eq!(load_material(&fixture, ["", header], "map_Kd a.png\nmap_d ./a.png").alpha_mode, expected);
        }
    }
}

#[test]
fn obj_face_with_reversed_copy_shows_front_material() {
    let fixture = CliFixture::new();
    fixture.write_file("a.mtl", "newmtl front\nKd 1 0 0\nnewmtl back\nKd 0 0 1\n");
    // The copies have separate vertices and different fan diagonals, and they share a normal.
    let (front, back) = ("usemtl front\nf 1//1 2//1 3//1 4//1\n", "usemtl back\nf 8//1 7//1 6//1 5//1\n");
    for (faces, normal) in [([front, back], 1), ([back, front], 1), ([front, back], -1), ([back, front], -1)] {
        let text = format!("mtllib a.mtl\n{SQUARE_VERTICES}{SQUARE_VERTICES}vn 0 0 {normal}\n{}", faces.concat());
        load_obj(&fixture, text).unwrap();
        assert!(render_front_view(&fixture.get_path("a.obj")).pixels().all(|pixel| pixel.0 == [255, 0, 0, 255]));
    }
}

#[test]
fn obj_faces_without_reversed_copy_stay_double_sided() {
    let fixture = CliFixture::new();
    fixture.write_file("a.mtl", "newmtl front\nnewmtl back\n");
    // Enough faces that only a sample is looked up at first.
    let vertices: String = (0..5002).map(|index| format!("v {} {} 0\n", index / 2, index % 2)).collect();
    let front: String = (1..=5000).map(|index| format!("f {index} {} {}\n", index + 1, index + 2)).collect();
    let text = format!("mtllib a.mtl\n{vertices}usemtl front\n{front}usemtl back\nf 4 3 2\nf 6 5 4\n");
    let model = load_obj(&fixture, text).unwrap().model;
    let summary =
        model.primitives().iter().map(|primitive| (primitive.mesh.primitive_count(), primitive.material.two_sided));
    assert_eq!(Vec::from_iter(summary), [(4998, true), (2, false), (2, false)]);
}

#[test]
fn ply_face_with_reversed_copy_shows_front_color() {
    let fixture = CliFixture::new();
    let header = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n\
        element face 2\nproperty list uchar int vertex_indices\nproperty uchar red\nproperty uchar green\n\
        property uchar blue\nend_header\n0 0 0\n2 0 0\n2 2 0\n0 2 0\n";
    let (front, back) = ("4 0 1 2 3 255 0 0\n", "4 3 2 1 0 0 0 255\n");
    for faces in [[front, back], [back, front]] {
        fixture.write_file("a.ply", format!("{header}{}", faces.concat()));
        assert!(render_front_view(&fixture.get_path("a.ply")).pixels().all(|pixel| pixel.0 == [255, 0, 0, 255]));
    }
}

#[test]
fn gltf_primitive_covered_by_reversed_copies_is_single_sided() {
    for (back_triangle_count, offset, expected) in [(2, 0, [false, false]), (1, 0, [true, false]), (2, 1, [true, true])]
    {
        let mut gltf = GltfBuilder::rectangle().with_material(json!({ "doubleSided": true }));
        let view = gltf.add_buffer_view(&[2_u16, 1, 0, 2, 3, 1]);
        let count = 3 * back_triangle_count;
        let indices =
            gltf.add_accessor(json!({ "bufferView": view, "componentType": 5123, "count": count, "type": "SCALAR" }));
        let back = json!({ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": indices, "material": 0 }] });
        gltf.json["meshes"].as_array_mut().unwrap().push(back);
        let gltf = gltf
            .with_value("/nodes", json!([{ "mesh": 0 }, { "mesh": 1, "translation": [0, 0, offset] }]))
            .with_value("/scenes/0/nodes", json!([0, 1]));
        let model = gltf.load().unwrap().model;
        assert_eq!([0, 1].map(|index| model.primitives()[index].material.two_sided), expected);
    }
}

#[test]
fn texture_formats_decode_in_obj_and_gltf_and_reject_truncation() {
    let fixture = CliFixture::new();
    let image = DynamicImage::from(RgbImage::from_pixel(4, 4, Rgb([255, 188, 0])));
    let formats = [ImageFormat::Tiff, ImageFormat::Gif, ImageFormat::Qoi, ImageFormat::Tga, ImageFormat::Ico];
    let mut files = formats.map(|format| encode_image(image.to_rgba8(), format)).to_vec();
    files.push(encode_image(image.to_rgb16(), ImageFormat::Tiff));
    files.push(encode_image(Rgb32FImage::from_pixel(4, 4, Rgb([2.0, 0.503, -1.0])), ImageFormat::Tiff));
    files.push([b"P6 4 4 255\n", image.as_bytes()].concat());
    for (index, bytes) in files.iter().enumerate() {
        fixture.write_file("image", bytes);
        load_material(&fixture, ["", ""], "map_Kd image");
        assert_eq!(render_front_view(&fixture.get_path("a.obj"))[(30, 30)].0, [255, 188, 0, 255], "file {index}");
        for (length, is_valid) in [(bytes.len(), true), (bytes.len() / 2, false)] {
            let mut gltf = GltfBuilder::rectangle();
            let texture = gltf.add_texture(&bytes[..length]);
            let result = gltf.with_material(json!({ "pbrMetallicRoughness": { "baseColorTexture": texture } })).load();
            assert_eq!(result.is_ok(), is_valid, "file {index}");
        }
    }
}

#[test]
fn jpeg_ends_at_first_end_marker_outside_segments() {
    let fixture = CliFixture::new();
    let jpeg = encode_image(RgbImage::from_fn(16, 16, |x, y| Rgb([(x * y) as u8; 3])), ImageFormat::Jpeg);
    // A comment segment that contains an end marker, as a thumbnail does.
    let jpeg = [&jpeg[..2], b"\xff\xfe\x00\x04\xff\xd9", &jpeg[2..]].concat();
    let is_valid = |bytes: &[u8]| {
        fixture.write_file("a.jpg", bytes);
        alberti::formats::load_texture(fixture.get_path("a.jpg"), alberti::model::ColorSpace::Srgb).is_ok()
    };
    assert!(is_valid(&[&jpeg[..], b"trailer\xff\xda\x00\x08data"].concat()));
    assert!((0..jpeg.len()).all(|length| !is_valid(&jpeg[..length])));
}
