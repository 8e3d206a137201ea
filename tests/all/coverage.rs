//! Visibility: projection, culling, clipping, coverage and the depth test.

use alberti::math::{Aabb, Affine3, Color, Plane, Quat, Ray, Rng, Vec2, Vec3, Vec4, vec2, vec3, vec4};
use alberti::model::{AlphaMode, Material, MeshData, Shape, Topology};
use alberti::render::{Camera, Frame, Lens, Renderer};

use crate::support::render_fixture::{RenderFixture, create_material, create_quad, create_triangles};

const RED: Vec4 = vec4(1.0, 0.0, 0.0, 1.0);
const GREEN: Vec4 = vec4(0.0, 1.0, 0.0, 1.0);

fn count_covered_pixels(frame: &Frame) -> usize {
    frame.pixels().iter().filter(|pixel| pixel[3] > 0).count()
}

#[test]
fn random_triangles_match_ray_casting() {
    for seed in 0..24 {
        let (mut rng, mut fixture) = (Rng::new(seed), RenderFixture::new(151, 97));
        let bounds = Aabb { min: Vec3::splat(-4.0), max: Vec3::splat(4.0) };
        fixture.camera = Camera {
            near: 0.5,
            far: 6.0,
            ..Camera::looking_at(rng.next_point_in(bounds) * 0.5, rng.next_point_in(bounds))
        };
        if seed % 3 == 0 {
            fixture.camera.lens = Lens::Orthographic { height: 5.0 };
        }
        let triangle_soup: Vec<([Vec3; 3], bool)> = (0..40)
            .map(|index| {
                let (center, size) = (rng.next_point_in(bounds), [0.2, 1.0, 1.0, 3.0, 3.0, 3.0, 3.0, 300.0][index % 8]);
                ([(); 3].map(|()| center + rng.next_unit_vector() * size), index % 3 == 0)
            })
            .collect();
        for (index, &(vertices, two_sided)) in triangle_soup.iter().enumerate() {
            let base_color = Color::rgb(index as u8 + 1, 0, 0).to_linear();
            fixture
                .add_instance(&create_triangles(&vertices), Material { base_color, two_sided, ..Material::default() });
        }
        let find_visible_id = |x: f64, y: f64| {
            let ray = fixture.compute_view_ray(x, y);
            let hits = triangle_soup.iter().zip(1..).filter_map(|(&([a, b, c], two_sided), id)| {
                let (distance, barycentrics) = ray.intersect_triangle_plane([a, b, c]);
                let is_facing_camera = two_sided || (b - a).cross(c - a).as_dvec3().dot(ray.direction) < 0.0;
                (is_facing_camera && barycentrics.min_element() >= 0.0 && (0.5..=6.0).contains(&distance))
                    .then_some((distance, id))
            });
            hits.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, id): (f64, u8)| id)
        };
        let frame = fixture.render_frame();
        for (x, y) in fixture.iter_pixel_coordinates() {
            // Vertices snap to 1/256 pixel, so an edge may move by about that distance.
            let sample_offsets = [(0.5, 0.5), (0.49, 0.49), (0.49, 0.51), (0.51, 0.49), (0.51, 0.51)];
            let actual = frame.pixel(x, y)[0];
            let is_match =
                sample_offsets.iter().any(|(dx, dy)| find_visible_id(f64::from(x) + dx, f64::from(y) + dy) == actual);
            assert!(is_match, "seed {seed}, pixel ({x}, {y}) shows triangle {actual}");
        }
    }
}

/// Renders `mesh_data` blended with alpha 0.4 (102). A gap would give alpha 0, and an overlap 0.64.
fn assert_covered_once(fixture: &mut RenderFixture, mesh_data: &MeshData) {
    fixture.instances.clear();
    fixture.add_instance(
        mesh_data,
        Material { alpha_mode: AlphaMode::Blend, ..create_material(vec4(1.0, 1.0, 1.0, 0.4)) },
    );
    let frame = fixture.render_frame();
    let first_mismatch = fixture.iter_pixel_coordinates().find(|&(x, y)| frame.pixel(x, y)[3] != 102);
    assert_eq!(first_mismatch, None, "frame size {:?}", fixture.size);
}

#[test]
fn shared_edges_cover_each_pixel_once() {
    // Without jitter, the vertices lie exactly on pixel centers, and the edges pass through pixel centers.
    for (cell_count, jitter) in [(3, 0.2), (40, 0.0), (40, 0.2), (300, 0.2)] {
        let (mut rng, mut mesh_data, row_length) = (Rng::new(cell_count.into()), MeshData::default(), cell_count + 1);
        for (x, y) in (0..row_length).flat_map(|y| (0..row_length).map(move |x| (x, y))) {
            let position = vec3(x as f32, y as f32, 0.0) + rng.next_unit_vector() * jitter;
            mesh_data.positions.push(position * 4.0 / cell_count as f32 - vec3(2.0, 2.0, 0.0) + 0.0125);
            if x < cell_count && y < cell_count {
                mesh_data.indices.extend(
                    [0, 1, row_length, 1, row_length + 1, row_length].map(|offset| y * row_length + x + offset),
                );
            }
        }
        assert_covered_once(&mut RenderFixture::new_orthographic(80, 80), &mesh_data);
        assert_covered_once(&mut RenderFixture::new_orthographic(801, 703), &mesh_data);
    }
}

#[test]
fn closed_shapes_from_inside_are_watertight() {
    let mut rng = Rng::new(5);
    for shape in [Shape::Box { size: Vec3::splat(2.0) }, Shape::Sphere { radius: 1.0 }] {
        for _ in 0..12 {
            let mut fixture = RenderFixture::new(203, 157);
            fixture.camera = Camera::looking_at(rng.next_unit_vector() * 0.95, rng.next_unit_vector());
            fixture.camera.near = 0.001;
            assert_covered_once(&mut fixture, &shape.mesh_data());
        }
    }
}

#[test]
fn extreme_frame_sizes_are_fully_covered() {
    for (width, height) in [(1, 1), (1, 300), (3, 2), (129, 65), (16384, 3), (2, 16384)] {
        let mut fixture = RenderFixture::new(width, height);
        assert_covered_once(&mut fixture, &create_quad(1e5, -2.0));
        fixture.instances.clear();
        fixture.add_instance(&create_quad(1e5, -2.0), create_material(RED));
        assert!(fixture.render_frame().pixels().iter().all(|&pixel| pixel == [255, 0, 0, 255]));
    }
    assert!(Frame::new(0, 5).is_err() && Frame::new(5, 16385).is_err());
}

#[test]
fn depth_test_from_centimeters_to_kilometers_selects_nearest() {
    for distance in [0.011, 1.0, 100.0, 20_000.0] {
        for order in [[0, 1], [1, 0]] {
            let mut fixture = RenderFixture::new(64, 64);
            for layer in order {
                let mesh_data = create_quad(distance, -distance * (1.0 + 1e-5 * layer as f32));
                fixture.add_instance(&mesh_data, create_material([GREEN, RED][layer]));
            }
            assert!(fixture.render_frame().pixels().iter().all(|&pixel| pixel == [0, 255, 0, 255]), "at {distance} m");
        }
    }
}

#[test]
fn floor_crossing_near_plane_occludes_lower_floor() {
    let mut fixture = RenderFixture::new(320, 200);
    fixture.camera = Camera::looking_at(vec3(3.0, 1.7, 0.0), vec3(0.0, 1.0, -9.0));
    for (y_offset, color) in [(0.0, GREEN), (0.02, RED)] {
        let world_from_floor =
            Affine3::from_rotation_translation(Quat::from_rotation_x(-90_f32.to_radians()), Vec3::NEG_Y * y_offset);
        fixture.add_instance(&create_quad(5000.0, 0.0), create_material(color)).world_from_object = world_from_floor;
    }
    let frame = fixture.render_frame();
    assert!(count_covered_pixels(&frame) > 320 * 100);
    assert!(frame.pixels().iter().all(|pixel| pixel[0] == 0));
}

#[test]
fn projected_vertices_match_ray_image_plane_intersections() {
    let (camera_position, center) = (Vec3::splat(10.0), vec3(2.0, 4.0, 7.0));
    let mut fixture = RenderFixture::new(900, 600);
    fixture.camera = Camera::looking_at(camera_position, center);
    let forward = (center - camera_position).normalize();
    let (right_axis, image_plane_center) = (forward.cross(Vec3::Y).normalize(), camera_position + forward);
    let pixels_per_meter = 300.0 / libm::tanf(30_f32.to_radians());
    for vertex in (Aabb { min: center - 1.5, max: center + 1.5 }).corners() {
        let ray = Ray::from_points(camera_position, vertex);
        let image_point = ray.at(ray.hit_plane(Plane::new(image_plane_center, forward)).unwrap()) - image_plane_center;
        let expected = vec2(450.0, 300.0)
            + vec2(image_point.dot(right_axis), -image_point.dot(right_axis.cross(forward))) * pixels_per_meter;
        assert!(fixture.camera.project(vertex, fixture.size).unwrap().distance(expected) < 0.01);

        fixture.instances.clear();
        fixture.add_instance(&Shape::Sphere { radius: 0.2 }.mesh_data(), create_material(RED)).world_from_object =
            Affine3::from_translation(vertex);
        let frame = fixture.render_frame();
        let pixel_centers = fixture
            .iter_pixel_coordinates()
            .filter(|&(x, y)| frame.pixel(x, y)[3] > 0)
            .map(|(x, y)| vec2(x as f32, y as f32) + 0.5);
        assert!((pixel_centers.sum::<Vec2>() / count_covered_pixels(&frame) as f32).distance(expected) < 0.3);
    }
}

#[test]
fn triangles_outside_depth_range_are_culled_or_clipped() {
    let render_triangle = |z: [f32; 3]| {
        let mut fixture = RenderFixture::new(100, 100);
        (fixture.camera.near, fixture.camera.far) = (1.0, 50.0);
        fixture.add_instance(
            &create_triangles(&[vec3(-9.0, -0.3, z[0]), vec3(9.0, -0.3, z[1]), vec3(0.0, -0.3, z[2])]),
            create_material(RED),
        );
        fixture.render_frame_with(&mut Renderer::new())
    };
    for culled_z in [[1.0, 1.0, 5.0], [-51.0, -51.0, -90.0]] {
        let (frame, stats) = render_triangle(culled_z);
        assert_eq!((count_covered_pixels(&frame), stats.triangles_in, stats.triangles_drawn), (0, 1, 0));
    }
    // The clipped edge is at y = -0.3 m and depth 1 m, which is 26 pixels below the image center.
    let (frame, _) = render_triangle([5.0, 5.0, -9.0]);
    assert_eq!((frame.pixel(50, 75)[3], frame.pixel(50, 76)[3]), (255, 0));
}

#[test]
fn mirrored_instances_preserve_front_faces() {
    for (scale, is_visible) in [(Vec3::ONE, true), (vec3(-1.0, 1.0, 1.0), true), (vec3(1.0, 1.0, -1.0), false)] {
        let mut fixture = RenderFixture::new_orthographic(8, 8);
        fixture.add_instance(&create_quad(1.0, 0.0), Material::default()).world_from_object =
            Affine3::from_scale(scale);
        assert_eq!(count_covered_pixels(&fixture.render_frame()), if is_visible { 64 } else { 0 });
    }
}

#[test]
fn occluded_meshlets_are_not_rasterized() {
    let mut fixture = RenderFixture::new(256, 256);
    fixture.add_instance(&Shape::Sphere { radius: 1.0 }.mesh_data(), create_material(RED)).world_from_object =
        Affine3::from_translation(Vec3::NEG_Z * 5.0);
    fixture.add_instance(&create_quad(9.0, -2.0), create_material(GREEN));
    assert_eq!(fixture.render_frame_with(&mut Renderer::new()).1.triangles_drawn, 2);
}

#[test]
fn lines_crossing_near_plane_follow_projection() {
    let mut rng = Rng::new(3);
    for _ in 0..30 {
        let (mut fixture, start) = (RenderFixture::new(300, 200), vec3(0.0, 0.0, -3.0) + rng.next_unit_vector());
        let end = start + rng.next_unit_vector() * 6.0;
        fixture.add_instance(
            &MeshData { topology: Topology::Lines, ..create_triangles(&[start, end]) },
            create_material(RED),
        );
        let frame = fixture.render_frame();
        let projected_points =
            (0..=4000).filter_map(|step| fixture.camera.project(start.lerp(end, step as f32 / 4000.0), fixture.size));
        let visible_points: Vec<_> =
            projected_points.filter(|point| point.min_element() > 0.0 && point.x < 300.0 && point.y < 200.0).collect();
        let is_covered = |x: u32, y: u32| frame.pixel(x.min(299), y.min(199))[3] > 0;
        for point in &visible_points {
            let (x, y) = ((point.x - 0.5) as u32, (point.y - 0.5) as u32);
            let is_at_border = x == 0 || y == 0 || x >= 298 || y >= 198;
            assert!(
                is_at_border
                    || is_covered(x, y)
                    || is_covered(x + 1, y)
                    || is_covered(x, y + 1)
                    || is_covered(x + 1, y + 1)
            );
        }
        let length = visible_points[0].distance(visible_points[visible_points.len() - 1]);
        assert!(
            count_covered_pixels(&frame) as f32 <= 2.0 * length + 8.0,
            "{} pixels for length {length}",
            count_covered_pixels(&frame)
        );
    }
}

#[test]
fn points_on_coplanar_face_show_vertex_colors() {
    let mut fixture = RenderFixture::new_orthographic(256, 128);
    // The first point is on a corner shared by four tiles.
    let mut points = MeshData { topology: Topology::Points, ..create_triangles(&[Vec3::ZERO, vec3(1.5, 0.5, 0.0)]) };
    points.colors = vec![RED, GREEN];
    fixture.add_instance(&points, Material::default());
    fixture.add_instance(&create_quad(3.0, 0.0), create_material(Vec4::W));
    let frame = fixture.render_frame();
    assert_eq!((frame.pixel(127, 63), frame.pixel(224, 32)), ([255, 0, 0, 255], [0, 255, 0, 255]));
    assert_eq!(frame.pixels().iter().filter(|&&pixel| pixel != [0, 0, 0, 255]).count(), 2 * 16);
}
