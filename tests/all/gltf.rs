//! Loading valid and invalid glTF and GLB files.

use std::fs;
use std::sync::Arc;

use alberti::formats::{LoadOptions, load_model};
use alberti::math::{DAabb, DVec3, Vec2, dvec3, vec2, vec3, vec4};
use alberti::model::{AlphaMode, FilterMode, WrapMode};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::gltf_builder::{GltfBuilder, RECTANGLE_BOUNDS, write_test_png};

#[test]
fn load_every_container_gives_same_model() {
    let gltf = GltfBuilder::rectangle().with_value("/accessors/1/count", json!(6.0));
    fs::write(gltf.directory.path().join("my é.bin"), &gltf.buffer).unwrap();
    let embedded =
        gltf.to_json(Some(&format!("data:application/gltf-buffer;base64,{}", BASE64_STANDARD.encode(&gltf.buffer))));
    let utf16: Vec<u8> = format!("\u{feff}{embedded}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (loaded, file_count) in [
        (gltf.load(), 1),
        (gltf.load_as("embedded.gltf", &embedded), 1),
        (gltf.load_as("bom.GLTF", format!("\u{feff}{embedded}\r\n")), 1),
        (gltf.load_as("utf16.gltf", utf16), 1),
        (gltf.load_as("external.gltf", gltf.to_json(Some("my%20%C3%A9.bin"))), 2),
    ] {
        let loaded = loaded.unwrap();
        assert_eq!((loaded.model.counts().triangles, loaded.model.bounds()), (2, RECTANGLE_BOUNDS));
        assert_eq!((loaded.files.len(), loaded.warnings), (file_count, vec![]));
    }
}

#[test]
fn primitive_modes_give_expected_counts() {
    for (mode, expected) in
        [(0, [6, 0, 0]), (1, [0, 3, 0]), (2, [0, 6, 0]), (3, [0, 5, 0]), (4, [0, 0, 2]), (5, [0, 0, 4])]
    {
        let model =
            GltfBuilder::rectangle().with_value("/meshes/0/primitives/0/mode", json!(mode)).load().unwrap().model;
        let counts = model.counts();
        assert_eq!(([counts.points, counts.lines, counts.triangles], model.bounds()), (expected, RECTANGLE_BOUNDS));
    }
}

#[test]
fn strips_and_fans_are_triangulated() {
    for mode in [5, 6] {
        let gltf = GltfBuilder::rectangle().with_value("/meshes/0/primitives/0/mode", json!(mode));
        let model = gltf.with_value("/meshes/0/primitives/0/indices", Value::Null).load().unwrap().model;
        assert_eq!((model.counts().triangles, model.bounds().max), (3, DVec3::splat(9.0)));
    }
}

#[test]
fn integer_positions_apply_stride_and_normalization() {
    fn load_z_range<T: bytemuck::Pod>(component_type: u32, normalized: bool, min: T, max: T) -> [f64; 2] {
        let mut gltf = GltfBuilder::rectangle();
        let view = gltf.add_buffer_view(&[[min; 4], [max; 4], [min; 4], [min; 4]]);
        let accessor = json!({ "bufferView": view, "componentType": component_type, "normalized": normalized, "count": 4, "type": "VEC3" });
        gltf.json["accessors"][0] = accessor;
        let bounds = gltf.with_value("/bufferViews/2/byteStride", json!(4 * size_of::<T>())).load_bounds();
        [bounds.min.z, bounds.max.z]
    }
    assert_eq!(load_z_range(5120, false, -128_i8, 127), [-128.0, 127.0]);
    assert_eq!(load_z_range(5120, true, -128_i8, 127), [-1.0, 1.0]);
    assert_eq!(load_z_range(5121, true, 0_u8, 255), [0.0, 1.0]);
    assert_eq!(load_z_range(5122, true, -32767_i16, 32767), [-1.0, 1.0]);
    assert_eq!(load_z_range(5123, false, 7_u16, 65535), [7.0, 65535.0]);
    assert_eq!(load_z_range(5125, false, 0_u32, 1 << 31), [0.0, 2_147_483_648.0]);
}

#[test]
fn sparse_accessor_overrides_elements() {
    let mut gltf = GltfBuilder::rectangle();
    let (indices, values) = (gltf.add_buffer_view(&[3_u32]), gltf.add_buffer_view(&[1_f32, 1.0, 7.0]));
    let sparse = json!({ "count": 1, "indices": { "bufferView": indices, "componentType": 5125 }, "values": { "bufferView": values } });
    let gltf = gltf.with_value("/accessors/0/sparse", sparse);
    assert_eq!(gltf.load_bounds().max, dvec3(3.0, 2.0, 7.0));
    assert_eq!(gltf.with_value("/accessors/0/bufferView", Value::Null).load_bounds().max, dvec3(1.0, 1.0, 7.0));
}

#[test]
fn primitive_bounds_exclude_unreferenced_vertices() {
    let mut gltf = GltfBuilder::rectangle();
    let view = gltf.add_buffer_view(&[4_u8, 1, 3]);
    gltf.json["accessors"][1] = json!({ "bufferView": view, "componentType": 5121, "count": 3, "type": "SCALAR" });
    assert_eq!(gltf.load_bounds(), DAabb { min: dvec3(3.0, 0.0, 0.0), max: DVec3::splat(9.0) });
}

#[test]
fn node_hierarchy_composes_transforms_and_shares_meshes() {
    let nodes = json!([
        { "name": "child", "mesh": 0, "rotation": [0, 0, 0.707, 0.707], "scale": [2, 1, 1] },
        { "name": "root", "mesh": 0, "children": [0], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 10, 0, 5, 1] },
    ]);
    let gltf = GltfBuilder::rectangle().with_value("/nodes", nodes).with_value("/scenes/0/nodes", json!([1]));
    let with_scene = gltf.load();
    for loaded in [with_scene, gltf.with_value("/scenes", json!([])).load()] {
        let model = loaded.unwrap().model;
        let tree: Vec<_> = model.nodes().iter().map(|node| (node.name.as_str(), node.parent)).collect();
        assert_eq!(tree, [("root", None), ("child", Some(0))]);
        assert_eq!((model.primitives().len(), model.counts().triangles), (1, 4));
        assert!(model.bounds().min.abs_diff_eq(dvec3(8.0, 0.0, 5.0), 1e-12));
        assert!(model.bounds().max.abs_diff_eq(dvec3(13.0, 6.0, 5.0), 1e-12));
    }
}

#[test]
fn model_far_from_origin_keeps_precision() {
    let mut gltf = GltfBuilder::rectangle().with_value("/nodes/0/translation", json!([1e9 + 0.125, 0, 0]));
    let view = gltf.add_buffer_view(&[
        [0_f32, 4e6, 0.0],
        [3.0, 4e6, 0.0],
        [0.0, 4e6 + 2.0, 0.0],
        [3.0, 4e6 + 2.0, 0.0],
        [0.0; 3],
    ]);
    let model = gltf.with_value("/accessors/0/bufferView", json!(view)).load().unwrap().model;
    let origin = dvec3(1e9 + 0.125, 4e6, 0.0);
    assert_eq!(model.bounds(), DAabb { min: origin, max: origin + RECTANGLE_BOUNDS.max });
    let (primitive, model_from_primitive) = model.rest_pose_primitives().next().unwrap();
    assert_eq!((model_from_primitive.translation, primitive.mesh.bounds().max), (origin, vec3(3.0, 2.0, 0.0)));
}

#[test]
fn material_and_sampler_fields_are_loaded() {
    let transform =
        json!({ "offset": [0, 1], "rotation": std::f32::consts::FRAC_PI_2, "scale": [0.5, 2], "texCoord": 1 });
    let texture = json!({ "index": 0, "extensions": { "KHR_texture_transform": transform } });
    let material = json!({
        "name": "leaf", "alphaMode": "MASK", "doubleSided": true, "extensions": { "KHR_materials_unlit": {} },
        "pbrMetallicRoughness": { "baseColorFactor": [0.5, 0.25, 1, 0.75], "baseColorTexture": texture },
    });
    let gltf = GltfBuilder::textured("leaf.png")
        .with_value("/materials", json!([material]))
        .with_value("/textures/0/sampler", json!(0))
        .with_value("/samplers", json!([{ "magFilter": 9728, "minFilter": 9985, "wrapS": 33071, "wrapT": 33648 }]));
    write_test_png(&gltf.directory.path().join("leaf.png"));

    let model = gltf.load().unwrap().model;
    let material = &model.primitives()[0].material;
    assert_eq!((material.name.as_str(), material.base_color), ("leaf", vec4(0.5, 0.25, 1.0, 0.75)));
    assert_eq!(
        (material.alpha_mode, material.two_sided, material.unlit),
        (AlphaMode::Mask { cutoff: 0.5 }, true, true)
    );
    let binding = material.base_color_map.as_ref().unwrap();
    assert_eq!(
        (binding.texture.size(), binding.wrap, binding.uv_set),
        ([2, 1], [WrapMode::Clamp, WrapMode::Mirror], 1)
    );
    assert_eq!(
        (binding.mag_filter, binding.min_filter, binding.mipmap_filter),
        (FilterMode::Nearest, FilterMode::Linear, Some(FilterMode::Nearest))
    );
    assert!(binding.texture_from_uv.transform_point2(Vec2::ONE).abs_diff_eq(vec2(2.0, 0.5), 1e-6));
}

#[test]
fn image_is_decoded_once_and_only_if_referenced() {
    let primitive = |material| json!({ "attributes": { "POSITION": 0 }, "indices": 1, "material": material });
    let material = |texture| json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": texture } } });
    let gltf = GltfBuilder::rectangle()
        .with_value("/meshes/0/primitives", json!([primitive(0), primitive(1)]))
        .with_value("/materials", json!([material(0), material(1), material(2)]))
        .with_value("/textures", json!([{ "source": 0 }, { "source": 1 }, { "source": 2 }]))
        .with_value("/images", json!([{ "uri": "a.png" }, { "uri": "a.png" }, { "uri": "absent.png" }]));
    write_test_png(&gltf.directory.path().join("a.png"));
    let loaded = gltf.load().unwrap();
    let [a, b] =
        [0, 1].map(|index| &loaded.model.primitives()[index].material.base_color_map.as_ref().unwrap().texture);
    assert!(Arc::ptr_eq(a, b) && loaded.warnings.is_empty());
}

#[test]
fn missing_image_warns_and_corrupt_image_returns_error() {
    let gltf = GltfBuilder::textured("a\u{1b}.png");
    let loaded = gltf.load().unwrap();
    assert!(loaded.warnings[0].contains(r"images[0]: a\u{1b}.png cannot be read"), "{:?}", loaded.warnings);
    assert!(loaded.model.primitives()[0].material.base_color_map.is_none());

    let gltf = GltfBuilder::textured("a.png");
    let path = gltf.directory.path().join("a.png");
    fs::write(&path, &write_test_png(&path)[..40]).unwrap();
    assert!(gltf.load().unwrap_err().to_string().contains("images[0]: a.png: the image is corrupt"));
}

#[test]
fn buffer_outside_model_directory_requires_asset_root() {
    let gltf = GltfBuilder::rectangle();
    let (root, model_directory) = (gltf.directory.path(), gltf.directory.path().join("inner"));
    fs::create_dir(&model_directory).unwrap();
    fs::write(root.join("data.bin"), &gltf.buffer).unwrap();
    let absolute = root.join("data.bin").display().to_string();
    let uris = ["../data.bin", "%2E%2E/data.bin", &absolute];
    #[cfg(unix)]
    let uris = uris
        .into_iter()
        .chain(std::os::unix::fs::symlink("../data.bin", model_directory.join("link.bin")).map(|()| "link.bin"));
    for uri in uris {
        let error = gltf.load_as("inner/model.gltf", gltf.to_json(Some(uri))).unwrap_err().to_string();
        assert!(error.contains("outside the model's directory"), "{error}");
        let with_asset_root = load_model(
            model_directory.join("model.gltf"),
            &LoadOptions { asset_root: Some(root.into()), ..LoadOptions::default() },
        );
        assert_eq!(with_asset_root.unwrap().model.bounds(), RECTANGLE_BOUNDS);
    }
    assert!(gltf.load_as("inner/model.gltf", gltf.to_json(Some(&format!("file://{absolute}")))).is_err());
}

#[test]
fn invalid_document_error_has_json_path() {
    for (pointer, value, expected) in [
        ("/asset/version", json!("1.0"), "asset: unsupported glTF version 1.0"),
        (
            "/extensionsRequired",
            json!(["X_magic"]),
            "extensionsRequired: the model requires unsupported extensions: X_magic",
        ),
        ("/scene", json!(3), "scene: scenes[3] does not exist"),
        ("/nodes/0/mesh", json!(1), "nodes[0].mesh: meshes[1] does not exist"),
        ("/nodes/0/mesh", json!(-1), "nodes[0].mesh: expected an integer"),
        ("/nodes/0/children", json!([0]), "nodes[0]: the node is reached twice"),
        ("/nodes/0/scale", json!([1e300, 1, 1]), "nodes[0]: the node's model-space transform overflows"),
        ("/nodes/0/rotation", json!([0, 0, 0, 0]), "nodes[0]: the rotation cannot be normalized"),
        ("/meshes/0/primitives/0/mode", json!(7), "meshes[0].primitives[0]: invalid mode 7"),
        ("/meshes/0/primitives/0/attributes/NORMAL", json!(1), "attributes.NORMAL: expected VEC3"),
        ("/accessors/0/count", json!(3), "meshes[0].primitives[0]: index 3 is out of range"),
        ("/accessors/0/count", json!(4e9), "accessors[0]: 4000000000 elements do not fit"),
        ("/accessors/1/count", json!(5), "must be a multiple of 3, got 5"),
        ("/accessors/1/count", json!(3e12), "accessors[1]: 3000000000000 elements do not fit"),
        ("/accessors/1/componentType", json!(5122), "accessors[1]: indices must be unsigned"),
        ("/bufferViews/0/byteStride", json!(4), "bufferViews[0] has a stride of 4"),
        ("/bufferViews/1/byteLength", json!(99), "bufferViews[1]: the view ends at byte 159"),
    ] {
        GltfBuilder::rectangle().with_value(pointer, value).assert_load_error(expected);
    }
}

#[test]
fn truncated_or_mutated_glb_never_panics() {
    let mut gltf = GltfBuilder::textured("");
    let png = write_test_png(&gltf.directory.path().join("a.png"));
    gltf.json["images"][0] = json!({ "bufferView": gltf.add_buffer_view(&png) });
    gltf.assert_survives_corruption();
}
