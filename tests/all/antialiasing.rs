//! MSAA, wireframes, camera intrinsics, and AOVs, which are never antialiased.

use alberti::math::{Affine3, Color, DVec3, Rng, Vec3, Vec4, vec2, vec3, vec4};
use alberti::model::{AlphaMode, Material, Shape};
use alberti::render::{Antialias, Camera, Frame, Intrinsics, Renderer, Wireframe};

use crate::support::render_fixture::{
    RenderFixture, assert_color_near, create_material, create_quad, create_triangles,
};

#[test]
fn msaa_alpha_matches_sample_coverage_without_fringe() {
    let mut rng = Rng::new(2);
    for _ in 0..10 {
        let (mut fixture, vertices) =
            (RenderFixture::new(70, 50), [(); 3].map(|()| rng.next_unit_vector() * 2.0 - Vec3::Z * 3.0));
        fixture.settings.antialias = Antialias::Msaa4x;
        fixture.add_instance(&create_triangles(&vertices), create_material(Color::rgb(250, 120, 30).to_linear()));
        let frame = fixture.render_frame();
        for (x, y) in fixture.iter_pixel_coordinates() {
            let count_covered_samples = |margin: f64| {
                let sample_offsets = [(0.375, 0.875), (0.875, 0.625), (0.125, 0.375), (0.625, 0.125)];
                let is_inside = |(dx, dy): &(f64, f64)| {
                    let ray = fixture.compute_view_ray(f64::from(x) + dx, f64::from(y) + dy);
                    ray.intersect_triangle_plane(vertices).1.min_element() > margin
                };
                sample_offsets.into_iter().filter(is_inside).count()
            };
            let [red, green, blue, alpha] = frame.pixel(x, y);
            assert!(
                (count_covered_samples(2e-3)..=count_covered_samples(-2e-3))
                    .any(|count| [0, 64, 128, 191, 255][count] == alpha)
            );
            assert!(alpha == 0 || [red, green, blue] == [250, 120, 30]);
        }
    }
}

#[test]
fn msaa_resolve_is_seamless_and_linear() {
    let mut fixture = RenderFixture::new_orthographic(10, 10);
    (fixture.settings.antialias, fixture.settings.background) = (Antialias::Msaa4x, Color::rgb(0, 0, 0));
    fixture.add_instance(
        &create_quad(0.7, 0.0),
        Material { alpha_mode: AlphaMode::Blend, ..create_material(vec4(1.0, 1.0, 1.0, 0.5)) },
    );
    fixture.add_instance(&create_quad(0.5, -1.0), create_material(Vec4::ONE));
    let frame = fixture.render_frame();
    for (x, y, expected_linear) in [(5, 5, 1.0), (4, 5, 1.0), (2, 5, 0.75), (1, 5, 0.25), (0, 5, 0.0)] {
        assert_color_near(frame.pixel(x, y), DVec3::splat(expected_linear), 0.8);
    }
}

#[test]
fn aovs_match_single_surface_in_meters() {
    for antialias in [Antialias::Off, Antialias::Msaa4x] {
        let mut fixture = RenderFixture::new(203, 101);
        fixture.settings.antialias = antialias;
        fixture.camera = Camera::looking_at(vec3(1.0, 2.0, 6.0), Vec3::ZERO);
        let slanted_triangle = [vec3(-3.0, -2.0, 1.0), vec3(3.0, -1.0, -1.0), vec3(0.0, 2.0, -2.0)];
        fixture.add_instance(&create_triangles(&slanted_triangle), create_material(Vec4::ONE)).object_id = 70_000;
        let sphere = fixture.add_instance(&Shape::Sphere { radius: 0.6 }.mesh_data(), Material::default());
        (sphere.object_id, sphere.world_from_object) = (2, Affine3::from_translation(Vec3::Z));
        fixture.add_instance(
            &create_quad(9.0, 3.0),
            Material { alpha_mode: AlphaMode::Blend, ..create_material(Vec4::splat(0.4)) },
        );
        let mut frame = Frame::with_aovs(203, 101).unwrap();
        Renderer::new().render(&fixture.as_view(), &mut frame);
        assert_eq!(frame.pixels(), fixture.render_frame().pixels());

        let (mut pixel_counts, triangle_normal) = (
            [0; 3],
            (slanted_triangle[1] - slanted_triangle[0]).cross(slanted_triangle[2] - slanted_triangle[0]).normalize(),
        );
        for (index, (x, y)) in fixture.iter_pixel_coordinates().enumerate() {
            let (depth, normal) = (frame.depths()[index], Vec3::from(frame.normals()[index]));
            let ray = fixture.compute_pixel_ray(x, y);
            let sphere_offset = (ray.origin + ray.direction * f64::from(depth)).as_vec3() - Vec3::Z;
            let (surface_index, is_correct) = match frame.object_ids()[index] {
                0 => (0, (depth, normal) == (f32::INFINITY, Vec3::ZERO)),
                2 => (1, (sphere_offset.length() - 0.6).abs() < 0.01 && normal.dot(sphere_offset.normalize()) > 0.98),
                70_000 => (
                    2,
                    (f64::from(depth) - ray.intersect_triangle_plane(slanted_triangle).0).abs() < 1e-4
                        && normal.distance(triangle_normal) < 1e-4,
                ),
                _ => (0, false),
            };
            assert!(is_correct, "depth {depth}, normal {normal} at ({x}, {y})");
            pixel_counts[surface_index] += 1;
        }
        assert!(pixel_counts.iter().all(|&count| count > 100));
    }
}

#[test]
fn camera_with_intrinsics_matches_opencv_projection() {
    let (mut fixture, intrinsics) = (
        RenderFixture::new(320, 240),
        Intrinsics { focal_length: vec2(500.0, 420.0), principal_point: vec2(100.0, 150.0) },
    );
    fixture.camera = fixture.camera.with_intrinsics(intrinsics, fixture.size);
    // In OpenCV's axes this is (0.4, -0.5, 5), so it projects to (500 × 0.08 + 100, 420 × -0.1 + 150).
    fixture.add_instance(&create_quad(0.004, 0.0), create_material(Vec4::ONE)).world_from_object =
        Affine3::from_translation(vec3(0.4, 0.5, -5.0));
    let frame = fixture.render_frame();
    assert_eq!(
        fixture.iter_pixel_coordinates().filter(|&(x, y)| frame.pixel(x, y)[3] > 0).collect::<Vec<_>>(),
        [(140, 108)]
    );
    let actual = fixture.camera.intrinsics(fixture.size);
    assert!(
        actual.focal_length.distance(intrinsics.focal_length) < 1e-2
            && actual.principal_point.distance(intrinsics.principal_point) < 1e-3
    );
}

#[test]
fn wireframe_modes_draw_triangle_edges() {
    let mut fixture = RenderFixture::new_orthographic(40, 40);
    fixture.settings.wireframe_color = Color::rgb(0, 255, 0);
    fixture.add_instance(&create_quad(0.775, 0.0), create_material(vec4(1.0, 0.0, 0.0, 1.0)));
    fixture.add_instance(&create_quad(0.275, -1.0), Material::default()).world_from_object =
        Affine3::from_rotation_y(std::f32::consts::PI);
    fixture.instances[1].world_from_object.translation.z = -3.0;
    for (wireframe, interior_color, occluded_edge_color) in
        [(Wireframe::Over, [255, 0, 0, 255], [255, 0, 0, 255]), (Wireframe::Only, [0; 4], [0, 255, 0, 255])]
    {
        fixture.settings.wireframe = wireframe;
        let frame = fixture.render_frame();
        assert_eq!([frame.pixel(4, 30), frame.pixel(9, 9)], [[0, 255, 0, 255]; 2]);
        assert_eq!([frame.pixel(9, 28), frame.pixel(14, 21)], [interior_color, occluded_edge_color]);
    }
}
