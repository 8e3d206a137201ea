//! Small glTF files that exceed resource limits.

use image::ImageFormat;
use serde_json::{Value, json};

use crate::support::gltf_builder::{GltfBuilder, encode_solid_image};

/// The rectangle at the end of a chain of `depth` nodes, in which each ancestor translates by 1 along +X.
fn make_node_chain(depth: usize) -> GltfBuilder {
    let ancestors = (1..depth).map(|child| json!({ "children": [child], "translation": [1, 0, 0] }));
    GltfBuilder::rectangle().with_value("/nodes", ancestors.chain([json!({ "mesh": 0 })]).collect())
}

#[test]
fn node_depth_is_accepted_up_to_limit() {
    assert_eq!(make_node_chain(5001).load_bounds().min.x, 5000.0);
    make_node_chain(100_001).assert_load_error("nodes[100000]: 100001 levels of nesting exceed the limit");
}

#[test]
fn accessor_count_without_data_returns_error() {
    let gltf = GltfBuilder::rectangle()
        .with_value("/accessors/0/bufferView", Value::Null)
        .with_value("/accessors/0/count", json!(9e6));
    gltf.assert_load_error("accessors[0]: the accessor has 9000000 elements, but data for only 0");
    let sparse =
        json!({ "count": 9e6, "indices": { "bufferView": 1, "componentType": 5125 }, "values": { "bufferView": 0 } });
    gltf.with_value("/accessors/0/sparse", sparse).assert_load_error("accessors[0]: 9000000 elements do not fit");
}

/// `node_count` nodes that each have 10,000 instances of a strip of `triangle_count` triangles.
fn make_instanced_strip(node_count: usize, triangle_count: usize) -> GltfBuilder {
    let mut gltf = GltfBuilder::rectangle();
    let (view, translations) =
        (gltf.add_buffer_view(&vec![0_u16; triangle_count + 2]), gltf.add_float_accessor(&vec![[0.0; 3]; 10_000]));
    let extensions = json!({ "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": translations } } });
    gltf.with_value("/meshes/0/primitives/0/mode", json!(5))
        .with_value("/accessors/1/bufferView", json!(view))
        .with_value("/accessors/1/count", json!(triangle_count + 2))
        .with_value("/scenes", json!([]))
        .with_value("/nodes", vec![json!({ "mesh": 0, "extensions": extensions }); node_count].into())
}

#[test]
fn instances_count_toward_limits() {
    assert_eq!(make_instanced_strip(1, 10_000).load().unwrap().model.counts().triangles, 100_000_000);
    make_instanced_strip(3, 10_000).assert_load_error("meshes[0]: 300000000 triangles");
    make_instanced_strip(2000, 1).assert_load_error("meshes[0]: 20000000 primitive instances exceed the limit");
}

#[test]
fn image_with_oversized_header_returns_error() {
    for (dimension, expected) in
        [(16384_u16, "cannot hold 16384x16384 pixels"), (16385, "width and height must be at most 16384")]
    {
        let mut jpeg = encode_solid_image([9, 9, 9, 255], ImageFormat::Jpeg);
        let sof_offset = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
        jpeg[sof_offset + 5..][..4].copy_from_slice([dimension.to_be_bytes(); 2].as_flattened());
        let mut gltf = GltfBuilder::rectangle();
        let texture = gltf.add_texture(&jpeg);
        gltf.with_material(json!({ "normalTexture": texture })).assert_load_error(expected);
    }
}

#[test]
fn total_texture_memory_is_checked_before_decoding() {
    let mut webp = encode_solid_image([9, 9, 9, 255], ImageFormat::WebP);
    // A lossless WebP header stores width - 1 and height - 1 in 14 bits each.
    webp[21..25].copy_from_slice(&(16000_u32 << 14 | 16000).to_le_bytes());
    let mut gltf = GltfBuilder::rectangle();
    let materials: Value = (0..30).map(|_| json!({ "emissiveTexture": gltf.add_texture(&webp) })).collect();
    let primitive = |material| json!({ "attributes": { "POSITION": 0 }, "indices": 1, "material": material });
    let gltf =
        gltf.with_value("/materials", materials).with_value("/meshes/0/primitives", (0..30).map(primitive).collect());
    gltf.assert_load_error("more memory than the limit");
}
