//! A small defect in a model's geometry gives one warning instead of an error.

use std::assert_matches;

use alberti::formats::{LoadOptions, LoadedModel, load_model};
use alberti::math::dvec3;
use serde_json::json;

use crate::support::cli_fixture::CliFixture;
use crate::support::gltf_builder::GltfBuilder;

const OBJ_VERTICES: &str = "v 0 0 0\nv 3 0 0\nv 0 2 0\n";
const STL_FACET: &str = "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 3 0 0\nvertex 0 2 0\nendloop\nendfacet\n";

fn load_file(name: &str, contents: impl AsRef<[u8]>) -> LoadedModel {
    let fixture = CliFixture::new();
    fixture.write_file(name, contents);
    load_model(fixture.get_path(name), &LoadOptions::default()).unwrap()
}

#[track_caller]
fn assert_repaired(LoadedModel { model, warnings, .. }: LoadedModel, triangle_count: u64, expected: &str) {
    assert_eq!((model.counts().triangles, model.bounds().size()), (triangle_count, dvec3(3.0, 2.0, 0.0)));
    assert_matches!(&warnings[..], [warning] if warning.contains(expected));
}

#[test]
fn non_finite_text_in_any_notation_is_dropped_or_replaced() {
    for token in ["nan", "-NaN", "inf", "1e999", "-1.#IND00", "1.#QNAN0e+000", "1.#J", "-nan(ind)", "NaNQ", "-∞"] {
        let obj = format!(
            "{OBJ_VERTICES}v 9 {token} 9 1 {token} 0\nvt {token} 0\nvn 0 0 {token}\nf 1 2 4\nf 1/1/1 2/1/1 3/1/1\nl 1 4\n"
        );
        assert_repaired(load_file("a.obj", obj), 1, "1 position, 1 normal, 1 texture coordinate, 1 color; 2 of 3");
        let stl = format!("solid\n{}{STL_FACET}endsolid", STL_FACET.replace("3 0", &format!("9 {token}")));
        assert_repaired(load_file("a.stl", stl), 1, "1 position; 1 of 2");
        let ply = format!(
            "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n\
            property float s\nproperty float t\nelement face 2\nproperty list uchar int vertex_indices\nend_header\n\
            0 0 0 0 0\n3 0 0 {token} 0\n0 2 0 0 1\n9 9 {token} 1 1\n3 0 1 3\n3 0 1 2\n"
        );
        assert_repaired(load_file("a.ply", ply), 1, "1 position, 1 texture coordinate; 1 of 2");
    }
}

#[test]
fn binary_stl_triangle_with_nan_is_dropped() {
    let mut bytes = [&[0; 80][..], &2_u32.to_le_bytes()].concat();
    for x in [f32::NAN, 3.0] {
        bytes.extend([0.0, 0.0, 1.0, 0.0, 0.0, 0.0, x, 0.0, 0.0, 0.0, 2.0, 0.0].into_iter().flat_map(f32::to_le_bytes));
        bytes.extend([0, 0]);
    }
    assert_repaired(load_file("a.stl", bytes), 1, "byte 108: values are not finite");
}

#[test]
fn gltf_non_finite_attributes_are_dropped_or_interpolated() {
    let mut gltf = GltfBuilder::rectangle();
    gltf.buffer[..4].copy_from_slice(&f32::NAN.to_le_bytes());
    assert_repaired(gltf.load().unwrap(), 1, "1 position; 1 of 2");

    let mut gltf = GltfBuilder::rectangle();
    let (red, blue) = ([1.0, 0.0, 0.0], [0.0, 0.0, 1.0]);
    let colors = gltf.add_float_accessor(&[[f32::INFINITY; 3], red, blue, red, red]);
    let loaded = gltf.with_value("/meshes/0/primitives/0/attributes/COLOR_0", json!(colors)).load().unwrap();
    assert!(loaded.model.primitives()[0].mesh.colors.contains(&[0.5, 0.0, 0.5, 1.0]));
    assert_repaired(loaded, 2, "1 color; they are replaced");
}

#[test]
fn obj_indices_of_undefined_attributes_are_ignored() {
    for face in ["f 1/1/1 2/2/1 3/3/1\n", "f -3/-3/-1 -2/-2/-1 -1/-1/-1\n"] {
        assert_repaired(load_file("a.obj", [OBJ_VERTICES, face].concat()), 1, "3 `vt` indices and 3 `vn` indices");
    }
}

#[test]
fn ascii_stl_comments_are_skipped() {
    for comment in [" # a b\\\n", "#a b\n", "\n# vertex 9 9 9\n"] {
        let text = format!("# a\nsolid Part #2 # b\n{}endsolid\n# c", STL_FACET.replace('\n', comment));
        let LoadedModel { model, warnings, .. } = load_file("a.stl", text);
        assert_eq!((model.counts().triangles, &*model.nodes()[0].name, warnings), (1, "Part #2", vec![]));
    }
}
