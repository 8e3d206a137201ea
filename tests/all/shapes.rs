//! The meshes of the primitive shapes, compared with analytic values.

use std::collections::BTreeMap;
use std::f32::consts::PI;

use alberti::math::{Aabb, Affine3, Vec2, Vec3, Vec4, vec2, vec3};
use alberti::model::{Mesh, MeshData, Shape};
use alberti::render::{Renderer, Wireframe};

use crate::support::render_fixture::{RenderFixture, create_material};

/// Returns each closed shape with its volume and the size of its AABB.
fn make_solid_cases() -> [(Shape, f32, Vec3); 7] {
    [
        (Shape::Box { size: vec3(1.0, 2.0, 3.0) }, 6.0, vec3(1.0, 2.0, 3.0)),
        (Shape::Sphere { radius: 3.0 }, 36.0 * PI, Vec3::splat(6.0)),
        (Shape::Capsule { radius: 3.0, length: 2.0 }, 54.0 * PI, vec3(6.0, 8.0, 6.0)),
        (Shape::Capsule { radius: 3.0, length: 0.0 }, 36.0 * PI, Vec3::splat(6.0)),
        (Shape::Cylinder { radius: 2.0, length: 3.0 }, 12.0 * PI, vec3(4.0, 3.0, 4.0)),
        (Shape::Cone { radius: 2.0, length: 3.0 }, 4.0 * PI, vec3(4.0, 3.0, 4.0)),
        (Shape::Torus { radius: 2.0, tube_radius: 0.5 }, PI * PI, vec3(5.0, 1.0, 5.0)),
    ]
}

fn gather_triangles<T: Copy>(mesh: &MeshData, attribute: &[T]) -> Vec<[T; 3]> {
    mesh.indices.as_chunks::<3>().0.iter().map(|vertices| vertices.map(|index| attribute[index as usize])).collect()
}

#[test]
fn solid_meshes_are_watertight() {
    for (shape, ..) in make_solid_cases() {
        let (mesh, mut edge_counts) = (shape.mesh_data(), BTreeMap::new());
        for vertices in gather_triangles(&mesh, &mesh.positions) {
            let [a, b, c] = vertices.map(|vertex| vertex.to_array().map(f32::to_bits));
            for edge in [(a, b), (b, c), (c, a)] {
                *edge_counts.entry(edge).or_insert(0) += 1;
            }
        }
        assert!(
            edge_counts.iter().all(|(&(a, b), &count)| a != b && count == 1 && edge_counts.contains_key(&(b, a))),
            "{shape:?}"
        );
    }
}

#[test]
fn solid_meshes_match_analytic_volume_and_size() {
    for (shape, volume, size) in make_solid_cases() {
        let mesh = shape.mesh_data();
        let mesh_volume: f32 =
            gather_triangles(&mesh, &mesh.positions).iter().map(|[a, b, c]| a.dot(b.cross(*c)) / 6.0).sum();
        assert!((mesh_volume / volume - 1.0).abs() < 0.01, "{shape:?} has volume {mesh_volume}, expected {volume}");
        assert_eq!(Mesh::new(&mesh).unwrap().bounds(), Aabb { min: -size / 2.0, max: size / 2.0 }, "{shape:?}");
    }
}

#[test]
fn normals_point_outward_and_uvs_are_not_mirrored() {
    for shape in make_solid_cases().map(|(shape, ..)| shape).into_iter().chain([Shape::Plane { size: vec2(2.0, 3.0) }])
    {
        let mesh = shape.mesh_data();
        for ([a, b, c], normals) in
            gather_triangles(&mesh, &mesh.positions).into_iter().zip(gather_triangles(&mesh, &mesh.normals))
        {
            let face_normal = (b - a).cross(c - a).normalize();
            assert!(normals.iter().all(|normal| normal.normalize().dot(face_normal) > 0.99), "{shape:?}");
        }
        // V points down, so a counterclockwise triangle has a negative signed area in UV space.
        assert!(
            gather_triangles(&mesh, &mesh.uvs[0]).iter().all(|&[a, b, c]| (b - a).perp_dot(c - a) < 0.0),
            "{shape:?}"
        );
        assert!(mesh.uvs[0].iter().all(|uv| uv.clamp(Vec2::ZERO, Vec2::ONE) == *uv), "{shape:?}");
    }
}

#[test]
fn plane_is_horizontal_with_upward_normals() {
    let mesh = Shape::Plane { size: vec2(2.0, 4.0) }.mesh_data();
    assert_eq!(Aabb::from_points(mesh.positions), Aabb { min: vec3(-1.0, 0.0, -2.0), max: vec3(1.0, 0.0, 2.0) });
    assert_eq!(mesh.normals, [Vec3::Y; 4]);
}

#[test]
fn sphere_lod_reduces_triangles_within_fifth_of_pixel() {
    let (sphere, mut fixture) = (Shape::Sphere { radius: 1.0 }, RenderFixture::new_orthographic(128, 128));
    fixture.add_instance(&sphere.mesh_data(), create_material(Vec4::ONE)).mesh = sphere.mesh().unwrap().into();
    for radius in [1.5, 3.0, 6.0, 9.0, 14.0, 25.0, 50.0] {
        let (rotation, center) = (Affine3::from_rotation_x(radius), vec2(64.3, 63.6));
        fixture.instances[0].world_from_object = Affine3::from_translation(vec3(0.3, 0.4, 0.0) / 64.0)
            * Affine3::from_scale(Vec3::splat(radius / 64.0))
            * rotation;
        let frame = fixture.render_frame();
        for (x, y) in fixture.iter_pixel_coordinates() {
            let signed_distance = (vec2(x as f32, y as f32) + 0.5).distance(center) - radius;
            assert!(
                signed_distance.abs() < 0.205 || (signed_distance < 0.0) == (frame.pixel(x, y)[3] > 0),
                "{radius}: {x}, {y}"
            );
        }
    }
    let count_triangles = |fixture: &RenderFixture| fixture.render_frame_with(&mut Renderer::new()).1.triangles_drawn;
    fixture.instances[0].world_from_object = Affine3::from_scale(Vec3::splat(11.0 / 64.0));
    let lod_triangle_count = count_triangles(&fixture);
    fixture.settings.wireframe = Wireframe::Over;
    assert!(lod_triangle_count * 2 < count_triangles(&fixture), "{lod_triangle_count} triangles");
}

#[test]
fn lod_keeps_thin_band_outside_inner_shape() {
    let band = Shape::Cylinder { radius: 1.004, length: 2.0 };
    for inner_shape in [Shape::Cylinder { radius: 1.0, length: 6.0 }, Shape::Capsule { radius: 1.0, length: 6.0 }] {
        let mut fixture = RenderFixture::new_orthographic(64, 64);
        for (shape, color) in [(inner_shape, Vec4::ONE), (band, Vec4::W)] {
            fixture.add_instance(&shape.mesh_data(), create_material(color)).mesh = shape.mesh().unwrap().into();
        }
        for radius in [2_u8, 4, 7, 12, 20] {
            let world_from_object = Affine3::from_scale(Vec3::splat(f32::from(radius) / 32.0));
            fixture.instances.iter_mut().for_each(|instance| instance.world_from_object = world_from_object);
            let (frame, columns) = (fixture.render_frame(), 32 - u32::from(radius)..32 + u32::from(radius));
            assert!(columns.into_iter().all(|x| frame.pixel(x, 32) == [0, 0, 0, 255]), "{inner_shape:?} at {radius}");
        }
    }
}
