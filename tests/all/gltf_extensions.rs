//! glTF materials, and the extensions for materials, compression and instancing.

use std::assert_matches;
use std::sync::Arc;

use alberti::math::{DAabb, Vec4, dvec3, vec3, vec4};
use alberti::model::Material;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::ImageFormat::{Png, WebP};
use meshoptimizer_rs::Workspace;
use meshoptimizer_rs::codec::{self, IndexEncoding, VertexEncoding};
use serde_json::{Value, json};

use crate::support::gltf_builder::{GltfBuilder, RECTANGLE_BOUNDS, encode_solid_image};

fn load_material(gltf: &GltfBuilder) -> Arc<Material> {
    gltf.load().unwrap().model.primitives()[0].material.clone()
}

#[test]
fn material_factors_and_textures_are_loaded() {
    let default = load_material(&GltfBuilder::rectangle());
    assert_eq!((default.base_color, default.metallic, default.roughness), (Vec4::ONE, 1.0, 1.0));

    let mut gltf = GltfBuilder::rectangle();
    let texture = gltf.add_texture(&encode_solid_image([10, 20, 30, 40], Png));
    let material = load_material(&gltf.with_material(json!({
        "pbrMetallicRoughness": {
            "baseColorTexture": texture, "metallicRoughnessTexture": texture,
            "metallicFactor": 0.25, "roughnessFactor": 7,
        },
        "normalTexture": { "index": 0, "scale": 2, "texCoord": 3 },
        "occlusionTexture": { "index": 0, "strength": 0.5 },
        "emissiveTexture": texture, "emissiveFactor": [1, 0.5, 0],
        "extensions": { "KHR_materials_emissive_strength": { "emissiveStrength": 4 } },
    })));
    assert_eq!((material.metallic, material.roughness, material.emissive), (0.25, 1.0, vec3(4.0, 2.0, 0.0)));
    assert_eq!((material.normal_scale, material.occlusion_strength), (2.0, 0.5));
    let bindings: Vec<_> = material.texture_bindings().collect();
    assert_eq!(Vec::from_iter(bindings.iter().map(|binding| binding.uv_set)), [0, 0, 1, 0, 0]);
    // The sRGB bindings share one texture, and the linear bindings share another.
    let is_color = bindings.iter().map(|binding| Arc::ptr_eq(&binding.texture, &bindings[0].texture));
    assert_eq!(Vec::from_iter(is_color), [true, false, false, false, true]);
}

#[test]
fn texture_alpha_is_kept_only_if_used() {
    for (alpha, mode, expected) in [(9, "MASK", true), (9, "BLEND", true), (9, "OPAQUE", false), (255, "BLEND", false)]
    {
        let mut gltf = GltfBuilder::rectangle();
        let texture = gltf.add_texture(&encode_solid_image([1, 2, 3, alpha], Png));
        let gltf =
            gltf.with_material(json!({ "alphaMode": mode, "pbrMetallicRoughness": { "baseColorTexture": texture } }));
        assert_eq!(load_material(&gltf).base_color_map.as_ref().unwrap().texture.has_alpha(), expected, "{mode}");
    }
}

#[test]
fn specular_glossiness_converts_to_metallic_roughness() {
    let convert = |diffuse: Value, specular: Value| {
        let factors = json!({ "diffuseFactor": diffuse, "specularFactor": specular, "glossinessFactor": 0.75 });
        let material = json!({ "extensions": { "KHR_materials_pbrSpecularGlossiness": factors } });
        let material = load_material(&GltfBuilder::rectangle().with_material(material));
        assert_eq!(material.roughness, 0.25);
        (material.base_color, material.metallic)
    };
    let (color, metallic) = convert(json!([0.8, 0.2, 0.1, 0.5]), json!([0.04, 0.04, 0.04]));
    assert!(color.abs_diff_eq(vec4(0.8, 0.2, 0.1, 0.5), 1e-3) && metallic < 1e-3, "{color} {metallic}");
    let (color, metallic) = convert(json!([0, 0, 0, 1]), json!([1, 0.77, 0.34]));
    assert!(color.abs_diff_eq(vec4(1.0, 0.77, 0.34, 1.0), 1e-3) && metallic > 0.999, "{color} {metallic}");
}

#[test]
fn webp_image_takes_precedence_over_fallback() {
    let mut gltf = GltfBuilder::rectangle();
    let texture = gltf.add_texture(b"never read");
    gltf.add_texture(&encode_solid_image([1, 2, 3, 255], WebP));
    let gltf = gltf
        .with_value("/extensionsRequired", json!(["EXT_texture_webp"]))
        .with_value("/textures/0/extensions", json!({ "EXT_texture_webp": { "source": 1 } }))
        .with_material(json!({ "pbrMetallicRoughness": { "baseColorTexture": texture } }));
    assert_eq!(load_material(&gltf).base_color_map.as_ref().unwrap().texture.size(), [2, 2]);
    gltf.assert_survives_corruption();
}

#[test]
fn unsupported_visual_extensions_emit_one_warning() {
    let extensions_used = json!([
        "KHR_materials_subsurface",
        "KHR_materials_variants",
        "KHR_xmp_json_ld",
        "EXT_lights_ies",
        "KHR_materials_unlit"
    ]);
    let warnings = GltfBuilder::rectangle().with_value("/extensionsUsed", extensions_used).load().unwrap().warnings;
    assert_matches!(&warnings[..], [warning] if warning.ends_with("without EXT_lights_ies, KHR_materials_subsurface"));
}

#[test]
fn gpu_instancing_transforms_are_relative_to_node() {
    let mut gltf = GltfBuilder::rectangle().with_value("/nodes/0/scale", json!([1, 1, 2]));
    let attributes = json!({
        "TRANSLATION": gltf.add_float_accessor(&[[0.0, 0.0, 1.0], [0.0, 0.0, 5.0]]),
        "ROTATION": gltf.add_float_accessor(&[[0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 0.0]]),
        "SCALE": gltf.add_float_accessor(&[[1.0; 3], [2.0; 3]]),
    });
    let gltf =
        gltf.with_value("/nodes/0/extensions", json!({ "EXT_mesh_gpu_instancing": { "attributes": attributes } }));
    let model = gltf.load().unwrap().model;
    assert_eq!((model.counts().triangles, model.primitives().len()), (4, 1));
    assert_eq!(model.bounds(), DAabb { min: dvec3(-6.0, -4.0, 2.0), max: dvec3(3.0, 2.0, 10.0) });
    gltf.assert_survives_corruption();
    gltf.with_value("/accessors/4/count", json!(1))
        .assert_load_error("nodes[0]: the node's instance attributes have different counts");
}

#[test]
fn meshopt_buffer_views_are_decoded() {
    for (extension, version) in [("EXT_meshopt_compression", 0), ("KHR_meshopt_compression", 1)] {
        let (mut gltf, workspace) = (GltfBuilder::rectangle(), &mut Workspace::default());
        // The exponential filter stores a 24-bit mantissa below an 8-bit base-2 exponent, which is -1 here.
        let positions = [0_u32, 0, 0, 6, 0, 0, 0, 4, 0, 6, 4, 0, 0, 0, 0].map(|mantissa| 0xff00_0000 | mantissa);
        let encoding = VertexEncoding::new(version, 2).unwrap();
        let vertices = codec::encode_vertex_buffer(bytemuck::cast_slice(&positions), 5, 12, encoding, workspace);
        let triangles = codec::encode_index_buffer(&[0_u32, 1, 2, 1, 3, 2], IndexEncoding::default(), workspace);
        let views = [(vertices, "ATTRIBUTES", "EXPONENTIAL", 5, 12), (triangles, "TRIANGLES", "NONE", 6, 2)];
        gltf.buffer.clear();
        for (view, (bytes, mode, filter, count, stride)) in views.into_iter().enumerate() {
            let (bytes, offset) = (bytes.unwrap(), gltf.buffer.len());
            gltf.buffer.extend(&bytes);
            gltf.json["bufferViews"][view]["extensions"] = json!({ extension: {
                "buffer": 0, "byteOffset": offset, "byteLength": bytes.len(),
                "mode": mode, "filter": filter, "count": count, "byteStride": stride,
            } });
        }
        let gltf = gltf.with_value("/extensionsRequired", json!([extension]));
        assert_eq!(gltf.load_bounds(), RECTANGLE_BOUNDS);
        gltf.assert_survives_corruption();
        let count_pointer = format!("/bufferViews/0/extensions/{extension}/count");
        gltf.with_value(&count_pointer, json!(1e6)).assert_load_error("bufferViews[0]: invalid meshopt data");
    }
}

/// The rectangle, compressed by the reference Draco encoder.
const DRACO_RECTANGLE: &str = "RFJBQ08CAgEBAAAABAIAAgAAAR//AREB/wAAAQAJAwAAAgEBAQAPAwEQLwEwAwAoggDAqgoABACsKgAAAKyqAAAAAAAAAP8/AAAAAAAAAAAAAAAAAAAAAEBADg==";

#[test]
fn draco_primitives_are_decoded() {
    let mut gltf = GltfBuilder::rectangle();
    gltf.buffer.clear();
    let view = gltf.add_buffer_view(&BASE64_STANDARD.decode(DRACO_RECTANGLE).unwrap());
    let extensions = json!({ "KHR_draco_mesh_compression": { "bufferView": view, "attributes": { "POSITION": 0 } } });
    let gltf = gltf
        .with_value("/meshes/0/primitives/0/extensions", extensions)
        .with_value("/accessors/0/bufferView", Value::Null)
        .with_value("/accessors/1/bufferView", Value::Null);
    let model = gltf.load().unwrap().model;
    assert_eq!((model.counts().triangles, model.bounds().min), (2, RECTANGLE_BOUNDS.min));
    assert!(model.bounds().max.abs_diff_eq(RECTANGLE_BOUNDS.max, 1e-3));
    gltf.assert_survives_corruption();
    gltf.with_value("/bufferViews/2/byteLength", json!(30)).assert_load_error("primitives[0]: invalid Draco data");
}
