//! MikkTSpace tangents for glTF and OBJ meshes that store none.

use std::f32::consts::TAU;

use alberti::formats::LoadedModel;
use alberti::math::{Vec3, Vec4, vec3, vec4};
use image::ImageFormat::Png;
use serde_json::json;

use crate::support::gltf_builder::{GltfBuilder, encode_solid_image, write_test_png};

/// Builds a mesh from positions, normals and UVs, whose normal map uses `TEXCOORD_{uv_set}`.
fn build_gltf(vertices: &[([f32; 3], [f32; 3], [f32; 2])], indices: &[u32], uv_set: usize) -> GltfBuilder {
    let mut gltf = GltfBuilder::rectangle();
    let mut attributes = json!({
        "POSITION": gltf.add_float_accessor(&Vec::from_iter(vertices.iter().map(|vertex| vertex.0))),
        "NORMAL": gltf.add_float_accessor(&Vec::from_iter(vertices.iter().map(|vertex| vertex.1))),
        "TEXCOORD_0": gltf.add_float_accessor(&vec![[0.0; 2]; vertices.len()]),
    });
    attributes[format!("TEXCOORD_{uv_set}")] =
        gltf.add_float_accessor(&Vec::from_iter(vertices.iter().map(|vertex| vertex.2))).into();
    let view = gltf.add_buffer_view(indices);
    let indices = gltf
        .add_accessor(json!({ "bufferView": view, "componentType": 5125, "count": indices.len(), "type": "SCALAR" }));
    let mut texture = gltf.add_texture(&encode_solid_image([128, 128, 255, 255], Png));
    texture["texCoord"] = uv_set.into();
    gltf.with_value("/meshes/0/primitives", json!([{ "attributes": attributes, "indices": indices }]))
        .with_material(json!({ "normalTexture": texture }))
}

/// Returns the position and tangent of each vertex that has a tangent.
fn collect_tangents(loaded: LoadedModel) -> Vec<(Vec3, Vec4)> {
    let mesh = &loaded.model.primitives()[0].mesh;
    let vertices = mesh.position_u.iter().zip(&mesh.tangents).filter(|(_, tangent)| tangent[3] != 0.0);
    vertices.map(|(position, &tangent)| (Vec3::from_slice(position), tangent.into())).collect()
}

#[test]
fn mirror_seam_splits_vertices_in_any_uv_set() {
    // Two triangles share an edge on the Y axis, and U is |x|. The third triangle is degenerate.
    let vertices = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [-1.0, 0.0_f32]];
    let vertices = vertices.map(|[x, y]| ([x, y, 0.0], [0.0, 0.0, 2.0], [x.abs(), 1.0 - y]));
    for uv_set in [0, 1, 2] {
        let mut gltf = build_gltf(&vertices, &[0, 2, 1, 0, 1, 3, 0, 0, 1], uv_set);
        let deltas = gltf.add_float_accessor(&[[0.0, 0.0, 1.0]; 4]);
        let gltf = gltf.with_value("/meshes/0/primitives/0/targets", json!([{ "POSITION": deltas, "NORMAL": deltas }]));
        let tangents = collect_tangents(gltf.load().unwrap());
        for side in [-1.0, 1.0] {
            for position in [Vec3::ZERO, Vec3::Y, Vec3::X * side] {
                assert!(tangents.contains(&(position, vec4(side, 0.0, 0.0, side))), "{tangents:?}");
            }
        }
    }
}

#[test]
fn unindexed_cylinder_has_analytic_tangents_across_batches() {
    // With 72 × 64 quads, the welded vertices fill more than one batch. A face tangent would be off by 0.04.
    const SEGMENT_COUNT: u32 = 72;
    let create_vertex = |column: u32, row: u32| {
        let u = column as f32 / SEGMENT_COUNT as f32;
        let (sine, cosine) = libm::sincosf(TAU * u);
        ([sine, row as f32, cosine], [sine, 0.0, cosine], [u, -(row as f32)])
    };
    let create_quad = |index: u32| {
        [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)]
            .map(|(x, y)| create_vertex(index % SEGMENT_COUNT + x, index / SEGMENT_COUNT + y))
    };
    let vertices: Vec<_> = (0..SEGMENT_COUNT * 64).flat_map(create_quad).collect();
    let tangents =
        collect_tangents(build_gltf(&vertices, &Vec::from_iter(0..vertices.len() as u32), 0).load().unwrap());
    assert!(tangents.len() >= vertices.len());
    for (position, tangent) in tangents {
        assert!(tangent.abs_diff_eq(vec4(position.z, 0.0, -position.x, 1.0), 1e-3), "{position}: {tangent}");
    }
}

#[test]
fn tangents_are_generated_for_any_fan_but_only_with_normal_map() {
    let create_fan = |triangle_count: u32| {
        let points = (0..=triangle_count).map(|index| [index as f32, -1.0]).chain([[0.0; 2]]);
        let vertices: Vec<_> = points.map(|[x, y]| ([x, y, 0.0], [0.0, 0.0, 1.0], [x, -y])).collect();
        let indices: Vec<_> = (0..triangle_count).flat_map(|index| [index, index + 1, triangle_count + 1]).collect();
        build_gltf(&vertices, &indices, 0)
    };
    assert!(!collect_tangents(create_fan(8).load().unwrap()).is_empty());
    assert!(collect_tangents(create_fan(8).with_material(json!({})).load().unwrap()).is_empty());
    assert!(!collect_tangents(create_fan(20_000).load().unwrap()).is_empty());
}

#[test]
fn obj_with_normal_map_gets_tangents() {
    let gltf = GltfBuilder::rectangle();
    write_test_png(&gltf.directory.path().join("normal.png"));
    std::fs::write(gltf.directory.path().join("a.mtl"), "newmtl a\nnorm normal.png\n").unwrap();
    // U increases along +Y, and V, which points to the top of the image in OBJ, along -X.
    let obj =
        "mtllib a.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 1\nvt 0 0\nvt 1 1\nvn 0 0 1\nf 1/1/1 2/2/1 3/3/1\n";
    let tangents = collect_tangents(gltf.load_as("a.obj", obj).unwrap());
    assert!(!tangents.is_empty() && tangents.iter().all(|&(_, tangent)| tangent == vec3(0.0, 1.0, 0.0).extend(1.0)));
}
