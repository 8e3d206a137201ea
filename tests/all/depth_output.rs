//! The accuracy of the depth output, and the independence of AOVs and color from each other.

use alberti::math::{Affine3, Quat, Rng, Vec3, Vec4, vec3};
use alberti::model::Shape;
use alberti::render::{Antialias, Camera, Frame, Lens, Renderer};

use crate::support::render_fixture::*;

fn render_with_aovs(fixture: &RenderFixture) -> Frame {
    let mut frame = Frame::with_aovs(fixture.size[0], fixture.size[1]).unwrap();
    Renderer::new().render(&fixture.as_view(), &mut frame);
    frame
}

fn sample_vector(rng: &mut Rng) -> Vec3 {
    Vec3::from([(); 3].map(|()| (rng.next_u64() % 2001) as f32 / 1000.0 - 1.0))
}

/// Compares the depth of object `index + 1` with the plane of the world-space `triangles[index]`. The error of a pixel
/// is in units of `f32::EPSILON`, and is divided by the condition number: 1 over the cosine of the angle of incidence.
#[track_caller]
fn assert_depth_matches_rays(fixture: &RenderFixture, triangles: &[[Vec3; 3]]) {
    let (frame, mut errors) = (render_with_aovs(fixture), Vec::new());
    for (((x, y), &depth), &id) in fixture.iter_pixel_coordinates().zip(frame.depths()).zip(frame.object_ids()) {
        let Some(&triangle) = triangles.get((id as usize).wrapping_sub(1)) else { continue };
        let (ray, [a, b, c]) = (fixture.compute_pixel_ray(x, y), triangle.map(Vec3::as_dvec3));
        let cosine = (b - a).cross(c - a).normalize().dot(ray.direction.normalize()).abs();
        errors.push((f64::from(depth) / ray.intersect_triangle_plane(triangle).0 - 1.0).abs() * cosine);
    }
    assert!(errors.len() > 500, "{} covered pixels", errors.len());
    errors.sort_by(f64::total_cmp);
    let [median, max] = [errors.len() / 2, errors.len() - 1].map(|index| errors[index] / f64::from(f32::EPSILON));
    assert!(median < 1.5 && max < 4.0, "median error {median}, maximum error {max}");
}

#[test]
fn depth_of_clipped_ground_plane_matches_rays() {
    let mut fixture = RenderFixture::new(160, 121);
    let ground = [vec3(-1000.0, 0.0, 1000.0), vec3(1000.0, 0.0, 1000.0), vec3(0.0, 0.0, -1000.0)];
    fixture.add_instance(&create_triangles(&ground), create_material(Vec4::ONE));
    for height in [0.2, 1.7, 40.0] {
        fixture.camera = Camera::looking_at(vec3(3.0, height, 5.0), vec3(-4.0, 0.9 * height, -30.0));
        assert_depth_matches_rays(&fixture, &[ground]);
    }
}

#[test]
fn depth_of_random_triangles_matches_rays() {
    let (mut fixture, mut rng) = (RenderFixture::new(97, 83), Rng::new(3));
    // The transforms are exact in `f32`. The second is mirrored, and the third is singular.
    for scale in [Vec3::ONE, vec3(-2.0, 1.0, 0.5), vec3(1.0, 1.0, 0.0)] {
        fixture.instances.clear();
        let triangles = Vec::from_iter((1..300).map(|id| {
            let center = sample_vector(&mut rng);
            let triangle = [(); 3].map(|()| center + sample_vector(&mut rng) * 0.3);
            let instance = fixture.add_instance(&create_triangles(&triangle), create_material(Vec4::ONE));
            (instance.object_id, instance.world_from_object) = (id, Affine3::from_scale(scale));
            triangle.map(|vertex| vertex * scale)
        }));
        let camera = Camera::looking_at(vec3(1.0, 2.0, 3.0), Vec3::ZERO);
        for camera in [camera, Camera { lens: Lens::Orthographic { height: 3.0 }, ..camera }] {
            fixture.camera = camera;
            assert_depth_matches_rays(&fixture, &triangles);
        }
    }
}

#[test]
fn depth_of_edge_on_slivers_stays_near_their_vertices() {
    let (mut fixture, mut rng) = (RenderFixture::new_orthographic(64, 64), Rng::new(5));
    let positions = Vec::from_iter((0..4000).flat_map(|_| {
        let [a, b] = [(); 2].map(|()| sample_vector(&mut rng).with_z(0.0));
        [a, b, a.midpoint(b) + vec3(1e-6, 1e-6, 0.1)]
    }));
    fixture.add_instance(&create_triangles(&positions), create_material(Vec4::ONE));
    let frame = render_with_aovs(&fixture);
    let depths = Vec::from_iter(frame.depths().iter().filter(|&&depth| depth != f32::INFINITY));
    assert!(depths.len() > 20 && depths.iter().all(|depth| (4.75..5.15).contains(*depth)), "{depths:?}");
}

#[test]
fn aovs_and_color_are_independent_with_msaa() {
    let (mut fixture, mut rng) = (RenderFixture::new(150, 110), Rng::new(7));
    fixture.camera = Camera::looking_at(Vec3::Z * 4.0, Vec3::ZERO);
    let shapes = [Shape::Sphere { radius: 0.3 }.mesh_data(), Shape::Box { size: vec3(0.9, 0.5, 0.01) }.mesh_data()];
    for id in 1..400 {
        let (position, color) = (sample_vector(&mut rng), sample_vector(&mut rng).abs().extend(1.0));
        // The quads on the left are coplanar, so the draw order decides between them.
        let (mesh_data, rotation, position) = match id % 3 {
            2 => (&create_quad(0.03 * (id % 5 + 1) as f32, 0.0), Quat::IDENTITY, position.with_z(0.0) - Vec3::X),
            index => (&shapes[index as usize], Quat::from_scaled_axis(color.truncate()), position + Vec3::X),
        };
        let instance = fixture.add_instance(mesh_data, create_material(color));
        (instance.object_id, instance.world_from_object) = (id, Affine3::from_rotation_translation(rotation, position));
    }
    let expected = render_with_aovs(&fixture);
    fixture.settings.antialias = Antialias::Msaa4x;
    let actual = render_with_aovs(&fixture);
    assert!(actual.object_ids() == expected.object_ids() && actual.depths() == expected.depths());
    assert!(actual.normals() == expected.normals() && actual.pixels() == fixture.render_frame().pixels());
}
