//! The primitive order of a mesh, and generated normals.

use std::f32::consts::TAU;

use alberti::formats::{LoadOptions, load_model};
use alberti::math::{Vec3, vec3};
use alberti::model::{Mesh, MeshData, Topology};

#[test]
fn mesh_shuffled_points_on_line_are_in_stable_morton_order() {
    for point_count in [200, 3000, 40_000] {
        // X is the cell. Y, which stays within one cell, identifies the point.
        let get_x = |index: u32| if index == 0 { 1023 } else { (index - 1) * 7919 % 1021 % (1 + index % 3 * 510) };
        let mut expected =
            Vec::from_iter((0..point_count).map(|index| vec3(get_x(index) as f32, index as f32 * 1e-5, 0.0)));
        let (positions, indices) = (expected.clone(), (0..point_count).collect());
        let mesh = Mesh::new(&MeshData { topology: Topology::Points, positions, indices, ..MeshData::default() });
        expected.sort_by(|a, b| a.x.total_cmp(&b.x));
        assert!(mesh.unwrap().positions().eq(expected), "{point_count}");
    }
}

#[test]
fn normals_pyramid_apex_is_smooth_only_below_crease_angle() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("pyramid.obj");
    // The dihedral angles are 20° and 50°, and every face is more than 20° from the axis.
    for (side_count, height, is_smooth) in [(10, 0.6, true), (4, 0.53, false)] {
        let mut text = format!("v 0 0 {height}\n");
        for side in 0..side_count {
            let (sine, cosine) = libm::sincosf(TAU * side as f32 / side_count as f32);
            text += &format!("v {cosine} {sine} 0\n");
        }
        text.extend((0..side_count).map(|side| format!("f 1 {} {}\n", side + 2, (side + 1) % side_count + 2)));
        std::fs::write(&path, text).unwrap();
        let model = load_model(&path, &LoadOptions::default()).unwrap().model;
        let mesh = &model.primitives()[0].mesh;
        let apex_indices = Vec::from_iter((0..).zip(mesh.positions()).filter(|(_, position)| position.z > 0.0));
        if is_smooth {
            assert_eq!(apex_indices.len(), 1);
            assert!(Vec3::from_slice(&mesh.normal_v[apex_indices[0].0]).abs_diff_eq(Vec3::Z, 1e-5));
        } else {
            assert!(!mesh.has_normals, "every face must be flat shaded");
        }
    }
}
