//! The paths that depend on a triangle's size on screen: micro-triangles, and the terms that are evaluated on a lattice
//! instead of at every pixel.

use std::f32::consts::PI;
use std::sync::Arc;

use alberti::math::{Affine3, Color, DVec3, Rng, Vec3, Vec4, vec3, vec4};
use alberti::model::{AlphaMode, ColorSpace, Material, Shape, Texture, TextureBinding};
use alberti::render::{Camera, Frame, Light, LightKind, Shading};

use crate::support::render_fixture::{
    RenderFixture, assert_color_near, create_directional_light, create_material, create_quad, create_srgb_texture,
    create_triangles,
};

fn create_floor_fixture(material: Material) -> RenderFixture {
    let mut fixture = RenderFixture::new(320, 240);
    fixture.camera = Camera::looking_at(vec3(0.0, 4.0, 4.0), Vec3::ZERO);
    (fixture.settings.shading, fixture.settings.ambient) = (Shading::Lambert, 0.05);
    fixture.add_instance(&create_quad(50.0, 0.0), material).world_from_object = Affine3::from_rotation_x(-PI / 2.0);
    fixture
}

fn find_floor_point(fixture: &RenderFixture, x: u32, y: u32) -> DVec3 {
    let ray = fixture.compute_pixel_ray(x, y);
    ray.origin - ray.direction * ray.origin.y / ray.direction.y
}

fn create_white_light(kind: LightKind, intensity: f32) -> Light {
    Light { kind, color: Vec3::ONE, intensity, attenuation: Light::INVERSE_SQUARE, casts_shadows: false }
}

fn compute_max_difference(first: &Frame, second: &Frame) -> u8 {
    let channels = first.pixels().as_flattened().iter().zip(second.pixels().as_flattened());
    channels.map(|(first, second)| first.abs_diff(*second)).max().unwrap()
}

#[test]
fn micro_triangles_match_ray_casting() {
    for seed in 0..4 {
        let (mut rng, mut fixture) = (Rng::new(seed), RenderFixture::new_orthographic(70, 40));
        // Triangles of up to 6 pixels, on both sides of the size limit, that cross tile boundaries and the frame's edges.
        let triangles = Vec::from_iter((0..900).map(|_| {
            let center = vec3(rng.next_in_range(-1.9..1.9), rng.next_in_range(-1.1..1.1), rng.next_in_range(-1.0..1.0));
            let size = rng.next_in_range(0.02..0.15);
            [(); 3].map(|()| center + rng.next_unit_vector() * size)
        }));
        for (group, id) in triangles.chunks(100).zip(1..) {
            let material = create_material(Color::rgb(id, 0, 0).to_linear());
            fixture.add_instance(&create_triangles(group.as_flattened()), material);
        }
        let find_visible_id = |x: f64, y: f64| {
            let ray = fixture.compute_view_ray(x, y);
            let is_near = |(_, triangle): &(usize, &[Vec3; 3])| {
                (f64::from(triangle[0].x) - ray.origin.x).abs() < 0.31
                    && (f64::from(triangle[0].y) - ray.origin.y).abs() < 0.31
            };
            let hits = triangles.iter().enumerate().filter(is_near).filter_map(|(index, &triangle)| {
                let (distance, barycentrics) = ray.intersect_triangle_plane(triangle);
                (barycentrics.min_element() >= 0.0).then_some((distance, (index / 100 + 1) as u8))
            });
            hits.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, id)| id)
        };
        let frame = fixture.render_frame();
        for (x, y) in fixture.iter_pixel_coordinates() {
            // Vertices snap to 1/256 pixel, so an edge may move by about that distance.
            let offsets = [(0.5, 0.5), (0.495, 0.495), (0.495, 0.505), (0.505, 0.495), (0.505, 0.505)];
            let actual = frame.pixel(x, y)[0];
            let is_match =
                offsets.iter().any(|(dx, dy)| find_visible_id(f64::from(x) + dx, f64::from(y) + dy) == actual);
            assert!(is_match, "seed {seed}, pixel ({x}, {y}) shows instance {actual}");
        }
        assert!(frame.pixels().iter().filter(|pixel| pixel[3] > 0).count() > 500);
    }
}

#[test]
fn many_ranged_lights_match_attenuation_formula() {
    let (mut fixture, mut rng) = (create_floor_fixture(create_material(Vec4::ONE)), Rng::new(3));
    // From lights that fill the view to ones whose lit disc is a few pixels wide.
    let lights = Vec::from_iter((0..32).map(|index| {
        let range = [0.1, 0.4, 1.5, 6.0][index % 4];
        (vec3(rng.next_in_range(-6.0..6.0), range * rng.next_in_range(0.1..0.9), rng.next_in_range(-6.0..4.0)), range)
    }));
    let get_intensity = |position: Vec3| position.y * position.y;
    fixture.lights.extend(
        lights.iter().map(|&(position, range)| {
            create_white_light(LightKind::Point { position, range }, get_intensity(position))
        }),
    );
    let frame = fixture.render_frame();
    for (x, y) in fixture.iter_pixel_coordinates().step_by(7) {
        let point = find_floor_point(&fixture, x, y);
        let irradiance = lights.iter().map(|&(position, range)| {
            let offset = position.as_dvec3() - point;
            let window = (1.0 - libm::pow(offset.length() / f64::from(range), 4.0)).max(0.0);
            f64::from(get_intensity(position)) * window * offset.normalize().y / offset.length_squared()
        });
        assert_color_near(frame.pixel(x, y), DVec3::splat(0.05 + irradiance.sum::<f64>() / f64::from(PI)), 1.2);
    }
}

#[test]
fn spot_narrower_than_lattice_spacing_is_drawn() {
    for step in 0..8 {
        let mut fixture = create_floor_fixture(create_material(Vec4::ONE));
        let position = vec3(step as f32 * 0.02, 5.0, step as f32 * 0.03);
        let kind = LightKind::Spot {
            position,
            direction: Vec3::NEG_Y,
            range: f32::INFINITY,
            inner_angle: 0.0,
            outer_angle: 0.008,
        };
        fixture.lights.push(create_white_light(kind, 40_000.0));
        let brightest = fixture.render_frame().pixels().iter().map(|pixel| pixel[0]).max().unwrap();
        assert!(brightest > 100, "at step {step}, the brightest pixel is {brightest}");
    }
}

/// A white metallic-roughness map changes no value, but makes the surface be lit at every pixel.
#[test]
fn interpolated_specular_light_matches_per_pixel_light() {
    let white_map = TextureBinding::new(Arc::new(Texture::new([1, 1], 3, &[255; 3], ColorSpace::Linear).unwrap()));
    for (roughness, metallic) in [(0.05, 0.0), (0.3, 0.0), (0.3, 1.0), (0.8, 0.0)] {
        let base_color_map = Some(create_srgb_texture([2, 1], 3, &[250, 40, 10, 20, 90, 200]));
        let material = Material { roughness, metallic, base_color_map, ..Material::default() };
        let frames = [None, Some(white_map.clone())].map(|metallic_roughness_map| {
            let mut fixture = create_floor_fixture(Material { metallic_roughness_map, ..material.clone() });
            fixture.settings.shading = Shading::Pbr;
            fixture.lights.push(create_directional_light(vec3(0.1, -1.0, 1.0), 2.0));
            fixture
                .lights
                .push(create_white_light(LightKind::Point { position: vec3(-2.0, 1.0, 0.0), range: 5.0 }, 3.0));
            fixture.render_frame()
        });
        let difference = compute_max_difference(&frames[0], &frames[1]);
        assert!(difference <= 1, "roughness {roughness}, metallic {metallic}: pixels differ by {difference}");
    }
}

#[test]
fn shadow_of_thin_wire_has_no_gaps() {
    for angle in [0.0, 0.2, 0.8] {
        let mut fixture = create_floor_fixture(create_material(Vec4::ONE));
        fixture.settings.shadows = true;
        fixture.lights.push(create_directional_light(Vec3::NEG_Y, 2.0));
        let wire = Shape::Box { size: vec3(0.1, 0.1, 30.0) }.mesh_data();
        fixture.add_instance(&wire, Material::default()).world_from_object =
            Affine3::from_translation(Vec3::Y * 9.0) * Affine3::from_rotation_y(angle);
        let frame = fixture.render_frame();
        for y in 90..200 {
            let row = Vec::from_iter((0..320).map(|x| frame.pixel(x, y)[0]));
            let (darkest, lit) = (row.iter().min().unwrap(), row.iter().max().unwrap());
            assert!(lit - darkest > 20, "at angle {angle}, row {y} has no shadow");
        }
    }
}

/// The large triangles of one instance are shaded as whole blocks, and its small ones per pixel.
#[test]
fn blended_triangles_of_mixed_sizes_composite_in_depth_order() {
    let (mut fixture, mut rng) = (RenderFixture::new_orthographic(64, 64), Rng::new(5));
    fixture.settings.background = Color::rgb(0, 0, 0);
    let layers = Vec::from_iter((0..12).map(|index| {
        let center = vec3(rng.next_in_range(-0.5..0.5), rng.next_in_range(-0.5..0.5), -0.1 * index as f32);
        let size = [0.06, 9.0, 0.2][index % 3];
        let triangle =
            [vec3(-1.0, -0.7, 0.0), vec3(1.0, -0.6, 0.0), vec3(0.1, 1.0, 0.0)].map(|vertex| center + vertex * size);
        (triangle, vec4(rng.next_f32(), rng.next_f32(), rng.next_f32(), 0.4))
    }));
    let mut mesh_data = create_triangles(&Vec::from_iter(layers.iter().flat_map(|layer| layer.0)));
    mesh_data.colors = layers.iter().flat_map(|layer| [layer.1; 3]).collect();
    fixture.add_instance(&mesh_data, Material { alpha_mode: AlphaMode::Blend, ..create_material(Vec4::ONE) });
    let frame = fixture.render_frame();
    for (x, y) in fixture.iter_pixel_coordinates() {
        let get_margin = |triangle| fixture.compute_pixel_ray(x, y).intersect_triangle_plane(triangle).1.min_element();
        if layers.iter().all(|layer| get_margin(layer.0).abs() > 0.005) {
            let hits = layers.iter().rev().filter(|layer| get_margin(layer.0) > 0.0);
            let expected = hits.fold(DVec3::ZERO, |behind, (_, color)| behind.lerp(color.truncate().as_dvec3(), 0.4));
            assert_color_near(frame.pixel(x, y), expected, 1.0);
        }
    }
}
