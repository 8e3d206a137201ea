use std::f64::consts::TAU;

use super::faces::{ABSENT, FaceVertex, Faces};
use super::soup::rebase_positions;
use super::{normals, triangulate};
use alberti_core::math::{DVec3, Vec3, dvec3};
use alberti_core::rng::Rng;

fn create_faces(polygons: impl IntoIterator<Item = Vec<u32>>, smoothing_group: u32) -> Faces {
    let mut faces = Faces::default();
    for polygon in polygons {
        faces.push(&polygon.into_iter().map(FaceVertex::from_position).collect::<Vec<_>>(), smoothing_group);
    }
    faces
}

fn sample_unit_circle(step: u32, steps: u32) -> DVec3 {
    let (sine, cosine) = libm::sincos(TAU * f64::from(step) / f64::from(steps));
    dvec3(cosine, sine, 0.0)
}

/// Builds a prism along Z with one end cap, and returns the position, face normal and generated normal of each face
/// vertex.
fn build_prism(side_count: u32, smoothing_group: u32, is_reversed: fn(u32) -> bool) -> Vec<[Vec3; 3]> {
    let positions: Vec<_> =
        (0..2 * side_count).map(|index| sample_unit_circle(index / 2, side_count).with_z((index % 2).into())).collect();
    let side_faces = (0..side_count).map(|side| {
        let steps = if is_reversed(side) { [0, 1, 3, 2] } else { [0, 2, 3, 1] };
        steps.map(|step| (2 * side + step) % (2 * side_count)).to_vec()
    });
    let faces = create_faces(side_faces.chain([(0..side_count).map(|side| 2 * side + 1).collect()]), smoothing_group);
    let mut triangles = triangulate::triangulate(faces, &positions).unwrap();
    let (positions, mut normals) = (rebase_positions(DVec3::ZERO, positions), Vec::new());
    normals::repair_normals(&positions, 2.0, &mut normals, &mut triangles);
    let position = |face_vertex: usize| positions[triangles.positions[face_vertex] as usize];
    let get_attributes = |(face_vertex, &normal): (usize, &u32)| {
        let [a, b, c] = [0, 1, 2].map(|local_index| position(face_vertex / 3 * 3 + local_index));
        [position(face_vertex), (b - a).cross(c - a).normalize(), normals[normal as usize]]
    };
    triangles.normals.iter().enumerate().map(get_attributes).collect()
}

#[test]
fn cylinder_with_any_winding_has_smooth_side_and_flat_cap() {
    for face_vertices in [
        build_prism(12, ABSENT, |_| false),
        build_prism(12, ABSENT, |side| side % 3 == 0),
        build_prism(6, 1, |_| false),
    ] {
        assert!(!face_vertices.is_empty());
        for [position, face, normal] in face_vertices {
            let outward = position.with_z(0.0);
            let expected = if face.z > 0.5 { Vec3::Z } else { outward * outward.dot(face).signum() };
            assert!(normal.abs_diff_eq(expected, 1e-5), "{normal} at {position}");
        }
    }
}

#[test]
fn flat_shaded_mesh_has_no_normals() {
    assert!(build_prism(4, 1, |_| false).is_empty());
    assert!(build_prism(8, ABSENT, |side| side == 2).is_empty());
    assert!(build_prism(32, 0, |_| false).is_empty());
}

#[test]
fn repair_normals_keeps_only_usable_normals() {
    let repair_triangle = |normal: Vec3| {
        let mut triangles = Faces::from_triangles(vec![0, 1, 2]);
        triangles.normals = vec![0; 3];
        normals::repair_normals(&[Vec3::ZERO, Vec3::X, Vec3::Y], 1.0, &mut vec![normal], &mut triangles);
        (triangles.positions, triangles.normals.len())
    };
    assert_eq!(repair_triangle(Vec3::new(1.0, 0.0, 9.0)), (vec![0, 1, 2], 3));
    assert_eq!(repair_triangle(Vec3::NEG_Z), (vec![0, 2, 1], 3));
    for unusable_normal in [Vec3::ZERO, Vec3::NAN, Vec3::X] {
        assert_eq!(repair_triangle(unusable_normal), (vec![0, 1, 2], 0));
    }
}

#[test]
fn triangulate_concave_polygon_preserves_area() {
    let mut rng = Rng::new(7);
    for vertex_count in (3..40).cycle().take(500) {
        let normal = rng.next_unit_vector().as_dvec3().normalize();
        let rotation = alberti_core::math::DQuat::from_rotation_arc(DVec3::Z, normal);
        let star: Vec<_> = (0..vertex_count)
            .map(|index| rotation * sample_unit_circle(index, vertex_count) * f64::from(rng.next_in_range(0.1..1.0)))
            .collect();
        let area: f64 = (0..star.len()).map(|index| star[index].cross(star[(index + 1) % star.len()]).length()).sum();
        let triangles = triangulate::triangulate(create_faces([(0..vertex_count).collect()], ABSENT), &star).unwrap();
        assert_eq!(triangles.count(), vertex_count as usize - 2);
        let mut covered = 0.0;
        for face_vertices in triangles.positions.as_chunks::<3>().0 {
            let [a, b, c] = face_vertices.map(|face_vertex| star[face_vertex as usize]);
            covered += (b - a).cross(c - a).dot(normal).max(0.0);
        }
        assert!((covered - area).abs() < 1e-9, "{vertex_count} vertices: area {covered}, expected {area}");
    }
}
