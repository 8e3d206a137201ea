//! The normals of skinned meshes and the colors of morphed meshes, compared with analytic values.

use alberti::math::{Affine3, Vec3, vec3};
use alberti::model::{JointInfluence, Mesh, MeshData};
use serde_json::json;

use crate::support::gltf_builder::GltfBuilder;

#[test]
fn skinned_normal_stays_perpendicular_under_nonuniform_scale() {
    let mesh = Mesh::new(&MeshData {
        positions: Vec3::AXES.into(),
        normals: vec![Vec3::ONE.normalize(); 3],
        influences: vec![vec![JointInfluence { joints: [0; 4], weights: [1.0, 0.0, 0.0, 0.0] }; 3]],
        indices: vec![0, 1, 2],
        ..MeshData::default()
    })
    .unwrap();
    let mut posed = mesh.clone();
    // The plane x + y + z = 1 becomes x / a + y / b + z / c = 1.
    for scale in [vec3(4.0, 1.0, 0.5), vec3(-2.0, 1.0, 3.0), vec3(1e-3, 2e-3, 1e-3)] {
        mesh.deform_into(&mut posed, &[Affine3::from_scale(scale)], &[]);
        let normal = Vec3::from_slice(&posed.normal_v[0]);
        assert!(normal.abs_diff_eq(scale.recip().normalize(), 1e-6), "scale {scale}: {normal}");
    }
}

#[test]
fn morph_targets_change_vertex_colors_and_alpha_range() {
    let mut gltf = GltfBuilder::rectangle();
    let colors = gltf.add_float_accessor(&[[0.5, 0.5, 0.5, 0.75]; 5]);
    let (rgb_deltas, rgba_deltas) =
        (gltf.add_float_accessor(&[[1.0, -0.25, 0.0]; 5]), gltf.add_float_accessor(&[[0.0, 0.0, 0.5, -1.0]; 5]));
    let gltf = gltf
        .with_value("/meshes/0/primitives/0/attributes/COLOR_0", json!(colors))
        .with_value("/meshes/0/primitives/0/targets", json!([{ "COLOR_0": rgb_deltas }, { "COLOR_0": rgba_deltas }]))
        .with_value("/meshes/0/weights", json!([1, 0.5]));
    let (primitive, _) = gltf.load().unwrap().model.rest_pose_primitives().next().unwrap();
    assert_eq!((primitive.mesh.colors[0], primitive.mesh.alpha_range), ([1.0, 0.25, 0.75, 0.25], [0.25; 2]));
}
