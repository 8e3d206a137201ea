//! Shadow maps, compared with ray casting, and SSAO.

use std::f32::consts::PI;
use std::sync::Arc;

use alberti::math::{Aabb, Affine3, Quat, Ray, Rng, Vec3, Vec4, vec3, vec4};
use alberti::model::{AlphaMode, Material, Mesh, Shape};
use alberti::render::{Camera, Frame, Lens, Light, LightKind, Renderer, Shading};
use alberti::scene::Scene;
use alberti::world::World;

use crate::support::render_fixture::{
    RenderFixture, create_directional_light, create_material, create_quad, create_srgb_texture,
};

fn add_floor(fixture: &mut RenderFixture, half_size: f32) {
    fixture.add_instance(&create_quad(half_size, 0.0), create_material(Vec4::ONE)).world_from_object =
        Affine3::from_rotation_x(-PI / 2.0);
}

fn add_box(fixture: &mut RenderFixture, bounds: Aabb) {
    let mesh_data = Shape::Box { size: bounds.half_size() * 2.0 }.mesh_data();
    fixture.add_instance(&mesh_data, Material::default()).world_from_object =
        Affine3::from_translation(bounds.center());
}

fn create_point_light(position: Vec3, intensity: f32) -> Light {
    Light {
        kind: LightKind::Point { position, range: f32::INFINITY },
        color: Vec3::ONE,
        intensity,
        attenuation: Light::INVERSE_SQUARE,
        casts_shadows: true,
    }
}

/// Asserts that the floor is black where `boxes` block the ray along `get_light_direction`, and unshadowed elsewhere,
/// except within `margin` meters of a shadow's edge.
fn assert_floor_matches_ray_casting(
    fixture: &mut RenderFixture,
    boxes: &[Aabb],
    margin: f32,
    get_light_direction: impl Fn(Vec3) -> Vec3,
) {
    boxes.iter().for_each(|&bounds| add_box(fixture, bounds));
    let frame = fixture.render_frame();
    fixture.settings.shadows = false;
    let (unshadowed_frame, mut checked_counts) = (fixture.render_frame(), [0; 2]);
    let is_blocked = |ray: Ray| boxes.iter().any(|&bounds| ray.hit_box(bounds).is_some());
    let is_in_shadow = |point: Vec3| is_blocked(Ray::new(point, get_light_direction(point)));
    for (x, y) in fixture.iter_pixel_coordinates().step_by(3) {
        let ray = fixture.compute_pixel_ray(x, y);
        let point = (ray.origin - ray.direction * ray.origin.y / ray.direction.y).as_vec3();
        let mut offsets = (-2..=2).flat_map(|a| (-2..=2).map(move |b| vec3(a as f32, 0.0, b as f32) * margin / 2.0));
        if !is_blocked(Ray::new(ray.origin.as_vec3(), ray.direction.as_vec3()))
            && offsets.all(|offset| is_in_shadow(point + offset) == is_in_shadow(point))
        {
            let expected = if is_in_shadow(point) { 0 } else { unshadowed_frame.pixel(x, y)[0] };
            assert!(frame.pixel(x, y)[0].abs_diff(expected) <= 1, "at {point}: {:?}", frame.pixel(x, y));
            checked_counts[usize::from(is_in_shadow(point))] += 1;
        }
    }
    assert!(checked_counts.iter().all(|&count| count > 200), "{checked_counts:?}");
}

/// Creates a view from above of 8 m × 6 m of a floor, at 2 cm per pixel.
fn create_top_view_fixture(floor_half_size: f32) -> RenderFixture {
    let mut fixture = create_shadow_fixture(1.0);
    fixture.camera =
        Camera { lens: Lens::Orthographic { height: 6.0 }, ..Camera::looking_at(Vec3::Y * 9.0, Vec3::ZERO) };
    add_floor(&mut fixture, floor_half_size);
    fixture
}

fn create_shadow_fixture(scale: f32) -> RenderFixture {
    let mut fixture = RenderFixture::new(400, 300);
    fixture.camera = Camera { near: 0.01 * scale, ..Camera::looking_at(vec3(1.0, 3.0, 4.0) * scale, Vec3::ZERO) };
    (fixture.settings.shading, fixture.settings.shadows) = (Shading::Lambert, true);
    fixture
}

/// Away from shadow edges, a floor pixel is black if it is in shadow, and otherwise equals the unshadowed frame.
#[test]
fn shadows_at_any_scale_match_ray_casting() {
    for (seed, (scale, floor_half_size)) in
        (0..).zip([(0.05, 1.0), (1.0, 8.0), (0.3, 1000.0), (200.0, 3000.0), (1.0, 8.0), (1e-7, 1e-6)])
    {
        let (mut rng, mut fixture) = (Rng::new(seed), create_shadow_fixture(scale));
        let (direction, position) = (vec3(0.6, -0.7, 0.3), vec3(-3.0, 5.0, -1.0) * scale);
        let spot = LightKind::Spot {
            position,
            direction: -position,
            range: f32::INFINITY,
            inner_angle: 0.6,
            outer_angle: 0.9,
        };
        fixture.lights.push(if seed == 4 {
            Light { kind: spot, ..create_directional_light(direction, 90.0) }
        } else {
            create_directional_light(direction, 2.5)
        });
        add_floor(&mut fixture, floor_half_size);
        let boxes: Vec<Aabb> = (0..4)
            .map(|_| vec3(rng.next_in_range(-2.0..1.0), 0.0, rng.next_in_range(-2.0..1.0)))
            .map(|min| Aabb { min: min * scale, max: (min + vec3(0.7, 1.0, 0.5)) * scale })
            .collect();
        boxes.iter().for_each(|&bounds| add_box(&mut fixture, bounds));
        let frame = fixture.render_frame();
        fixture.settings.shadows = false;
        let unshadowed_frame = fixture.render_frame();

        let is_blocked = |ray: Ray| boxes.iter().any(|&bounds| ray.hit_box(bounds).is_some());
        let mut checked_counts = [0; 2];
        for (x, y) in fixture.iter_pixel_coordinates().step_by(7) {
            let ray = fixture.compute_pixel_ray(x, y);
            let distance = -ray.origin.y / ray.direction.y;
            let point = (ray.origin - ray.direction * ray.origin.y / ray.direction.y).as_vec3();
            let is_in_shadow =
                |point: Vec3| is_blocked(Ray::new(point, if seed == 4 { position - point } else { -direction }));
            let margin = 7.0 * distance as f32 / 260.0;
            let neighbor_offsets =
                (-4..=4).flat_map(|a| (-4..=4).map(move |b| vec3(a as f32, 0.0, b as f32) * margin / 4.0));
            let is_occluded = is_blocked(Ray::new(ray.origin.as_vec3(), ray.direction.as_vec3()));
            let is_far_from_shadow_edge =
                neighbor_offsets.clone().all(|offset| is_in_shadow(point + offset) == is_in_shadow(point));
            if distance > 0.0 && point.abs().max_element() < 4.0 * scale && !is_occluded && is_far_from_shadow_edge {
                let expected = if is_in_shadow(point) { 0 } else { unshadowed_frame.pixel(x, y)[0] };
                assert!(
                    frame.pixel(x, y)[0].abs_diff(expected) <= 1,
                    "seed {seed}, pixel ({x}, {y}): {:?}",
                    frame.pixel(x, y)
                );
                checked_counts[usize::from(is_in_shadow(point))] += 1;
            }
        }
        assert!(checked_counts[0] > 2000 && checked_counts[1] > 40, "seed {seed}: {checked_counts:?}");
    }
}

/// The boxes straddle the edges and corners of the cube faces. Each rotation of the scene uses other faces.
#[test]
fn point_light_shadows_on_all_cube_faces_match_ray_casting() {
    let position = vec3(0.1, 1.5, -0.1);
    let boxes = [vec3(1.0, 0.0, 0.7), vec3(-1.4, 0.0, -0.4), vec3(-0.2, 0.0, -1.5), vec3(-0.9, 0.0, 1.0)]
        .map(|min| Aabb { min, max: min + vec3(0.5, 0.6, 0.5) });
    let mut fixture = create_top_view_fixture(20.0);
    fixture.lights.push(create_point_light(position, 20.0));
    assert_floor_matches_ray_casting(&mut fixture, &boxes, 0.3, |point| position - point);

    fixture.settings.shadows = true;
    let expected = fixture.render_frame();
    let rotation = Quat::from_rotation_x(PI);
    fixture.lights[0] = create_point_light(rotation * position, 20.0);
    (fixture.camera.position, fixture.camera.rotation) =
        (rotation * fixture.camera.position, rotation * fixture.camera.rotation);
    for instance in &mut fixture.instances {
        instance.world_from_object = Affine3::from_quat(rotation) * instance.world_from_object;
    }
    let frame = fixture.render_frame();
    let difference_count =
        frame.pixels().iter().zip(expected.pixels()).filter(|(a, b)| a[0].abs_diff(b[0]) > 40).count();
    assert!(difference_count < 100, "{difference_count} pixels differ in the inverted scene");
}

#[test]
fn point_light_passes_through_its_luminous_bulb_only() {
    let (mut fixture, mut renderer) = (create_top_view_fixture(20.0), Renderer::new());
    fixture.lights.push(create_point_light(Vec3::Y, 20.0));
    add_box(&mut fixture, Aabb { min: vec3(-0.1, 0.9, -0.1), max: vec3(0.1, 1.1, 0.1) });
    let emissive = Material { emissive: Vec3::ONE, two_sided: true, ..Material::default() };
    let unlit = Material { unlit: true, ..Material::default() };
    for (material, is_lit) in [(emissive, true), (Material::default(), false), (unlit, true)] {
        fixture.instances[1].material = Arc::new(material);
        assert_eq!(fixture.render_frame_with(&mut renderer).0.pixel(250, 150)[0] > 0, is_lit);
    }
    // The same unlit box casts a shadow from a light outside it.
    fixture.lights[0] = create_point_light(vec3(-1.0, 2.0, 0.0), 20.0);
    assert_eq!(fixture.render_frame().pixel(250, 150)[0], 0);
}

/// Each light needs a page on five cube faces, which exceeds the shared budget of 4096 pages.
#[test]
fn many_point_lights_match_one_light_of_their_total_intensity() {
    const LIGHT_COUNT: usize = 1024;
    let mut fixture = RenderFixture { size: [32, 24], ..create_top_view_fixture(20.0) };
    add_box(&mut fixture, Aabb { min: vec3(0.5, 0.0, 0.0), max: vec3(1.0, 0.6, 1.0) });
    fixture.lights = vec![create_point_light(Vec3::Y, 8.0)];
    let expected = fixture.render_frame();
    fixture.lights = vec![create_point_light(Vec3::Y, 8.0 / LIGHT_COUNT as f32); LIGHT_COUNT];
    let mut renderer = Renderer::new();
    for _ in 0..2 {
        let frame = fixture.render_frame_with(&mut renderer).0;
        assert!(frame.pixels().iter().zip(expected.pixels()).all(|(a, b)| a[0].abs_diff(b[0]) <= 1));
    }
}

/// With square texels, the end of a shadow at 2° would be displaced and stepped over more than 2 m.
#[test]
fn low_sun_shadow_edges_match_ray_casting() {
    for (degrees, floor_half_size) in [(2.0_f32, 20.0), (2.0, 1000.0), (5.0, 100.0), (10.0, 20.0)] {
        let slope = libm::tanf(degrees.to_radians());
        let (direction, mut fixture) = (vec3(0.8, -slope, 0.6), create_top_view_fixture(floor_half_size));
        fixture.lights.push(create_directional_light(direction, 2.0 / slope));
        let bounds = Aabb { min: vec3(-2.5, 0.0, -2.5), max: vec3(-1.0, 3.0 * slope, -0.5) };
        assert_floor_matches_ray_casting(&mut fixture, &[bounds], 0.4, |_| -direction);
    }
}

#[test]
fn single_plane_at_any_light_angle_has_no_shadow_acne() {
    for (light_height, softness) in [(3.0, 3.0), (0.4, 2.0), (0.08, 3.0), (0.5, 14.0)] {
        let mut fixture = create_shadow_fixture(1.0);
        fixture.settings.shadow_softness = softness;
        fixture.lights.push(create_directional_light(vec3(0.8, -light_height, 0.6), 3.0));
        add_floor(&mut fixture, 50.0);
        let frame = fixture.render_frame();
        fixture.settings.shadows = false;
        let acne_pixel_count =
            frame.pixels().iter().zip(fixture.render_frame().pixels()).filter(|(a, b)| a[0].abs_diff(b[0]) > 1).count();
        assert_eq!(acne_pixel_count, 0, "light height {light_height}");
    }
}

#[test]
fn only_opaque_surfaces_cast_shadows_including_back_faces() {
    let alpha_tested = Material {
        base_color_map: Some(create_srgb_texture([1, 1], 4, &[9, 9, 9, 0])),
        alpha_mode: AlphaMode::Mask { cutoff: 0.5 },
        ..Material::default()
    };
    let blended = Material { alpha_mode: AlphaMode::Blend, ..create_material(vec4(1.0, 1.0, 1.0, 0.9)) };
    for (material, is_lit) in [(alpha_tested, true), (blended, true), (Material::default(), false)] {
        let mut fixture = create_shadow_fixture(1.0);
        fixture.lights.push(create_directional_light(Vec3::NEG_Y, PI));
        add_floor(&mut fixture, 5.0);
        // The caster is above the camera, and its back face is toward the light.
        fixture.add_instance(&create_quad(1.0, -6.0), material).world_from_object = Affine3::from_rotation_x(PI / 2.0);
        assert_eq!(fixture.render_frame().pixel(200, 150)[0], if is_lit { 255 } else { 0 });
    }
}

#[test]
fn shadow_cache_after_each_change_matches_new_renderer() {
    let (mut fixture, mut renderer) = (create_shadow_fixture(1.0), Renderer::new());
    fixture.lights.push(create_directional_light(vec3(0.6, -0.7, 0.3), 2.5));
    add_floor(&mut fixture, 6.0);
    add_box(&mut fixture, Aabb { min: Vec3::ZERO, max: Vec3::ONE });
    let changes: [fn(&mut RenderFixture); 7] = [
        |_| {},
        |fixture| fixture.camera.position.x += 0.5,
        |fixture| fixture.instances[1].world_from_object.translation.x -= 0.5,
        |fixture| fixture.lights[0] = create_directional_light(vec3(-0.6, -0.7, 0.3), 2.5),
        |fixture| fixture.instances[1].mesh = Mesh::new(&Shape::Sphere { radius: 0.5 }.mesh_data()).unwrap().into(),
        |fixture| Arc::make_mut(&mut fixture.instances[1].material).alpha_mode = AlphaMode::Mask { cutoff: 2.0 },
        |fixture| drop(fixture.instances.pop()),
    ];
    for (change_index, change) in changes.into_iter().enumerate() {
        change(&mut fixture);
        assert!(fixture.render_frame_with(&mut renderer).0 == fixture.render_frame(), "after change {change_index}");
    }
}

#[test]
fn shadow_cache_with_moving_casters_matches_new_renderer() {
    for seed in 0..6 {
        let (mut rng, mut fixture, mut renderer) = (Rng::new(seed), create_shadow_fixture(1.0), Renderer::new());
        let (position, direction, range) = (vec3(-2.0, 2.5, 0.0), vec3(0.6, -0.7, 0.3), f32::INFINITY);
        let spot = LightKind::Spot { position, direction, range, inner_angle: 0.9, outer_angle: 1.3 };
        let directional = create_directional_light(direction, 2.5);
        fixture.lights.push(match seed {
            0 | 2 => directional,
            1 | 3 => Light { kind: spot, intensity: 30.0, ..directional },
            4 => create_point_light(vec3(0.0, 1.0, -1.0), 10.0),
            _ => create_directional_light(direction.with_y(-0.05), 20.0),
        });
        add_floor(&mut fixture, if seed < 2 { 8.0 } else { 500.0 });
        let spawn_bounds = Aabb { min: vec3(-3.0, 0.0, -4.0), max: vec3(3.0, 2.5, 2.0) };
        for step in 0..16 {
            let (min, instance_index) = (rng.next_point_in(spawn_bounds), 1 + rng.next_index(fixture.instances.len()));
            match fixture.instances.get_mut(instance_index) {
                Some(_) if step % 5 == 4 => drop(fixture.instances.remove(instance_index)),
                Some(instance) if step > 3 => instance.world_from_object.translation += rng.next_unit_vector() * 0.3,
                _ => add_box(&mut fixture, Aabb { min, max: min + rng.next_in_range(0.02..0.6) }),
            }
            assert!(fixture.render_frame_with(&mut renderer).0 == fixture.render_frame(), "seed {seed}, step {step}");
        }
    }
}

#[test]
fn ssao_darkens_creases_but_not_open_surfaces() {
    let mut fixture = create_shadow_fixture(1.0);
    (fixture.settings.ambient, fixture.settings.ambient_occlusion_radius) = (1.0, Some(0.5));
    add_floor(&mut fixture, 20.0);
    add_box(&mut fixture, Aabb { min: vec3(-1.0, 0.0, -1.0), max: vec3(1.0, 1.0, 0.0) });
    let frame = fixture.render_frame();
    let get_brightness = |point: Vec3| {
        fixture.camera.project(point, fixture.size).map(|pixel| frame.pixel(pixel.x as u32, pixel.y as u32)[0]).unwrap()
    };
    assert!(get_brightness(vec3(0.0, 0.0, 0.04)) < 215 && get_brightness(vec3(0.0, 0.04, 0.0)) < 215);
    assert!(get_brightness(vec3(0.0, 0.0, 0.04)) < get_brightness(vec3(0.0, 0.0, 0.3)));
    assert_eq!(
        [
            get_brightness(vec3(0.0, 0.0, 1.5)),
            get_brightness(vec3(0.0, 1.0, -0.5)),
            get_brightness(vec3(0.0, 0.0, -4.0))
        ],
        [255; 3]
    );
}

/// Occlusion decreases with the distance from a crease, so along a column of the floor it has no oscillation.
#[test]
fn ssao_at_grazing_angles_and_frame_edges_has_no_streaks() {
    let mut fixture = RenderFixture::new(640, 360);
    fixture.camera = Camera::looking_at(vec3(0.0, 0.5, 0.0), vec3(0.0, 0.5, -10.0));
    fixture.settings.shading = Shading::Lambert;
    (fixture.settings.ambient, fixture.settings.ambient_occlusion_radius) = (1.0, Some(0.5));
    add_floor(&mut fixture, 100.0);
    assert!(fixture.render_frame().pixels()[640 * 190..].iter().all(|pixel| pixel[0] == 255));

    add_box(&mut fixture, Aabb { min: vec3(1.0, 0.0, -50.0), max: vec3(2.0, 3.0, 0.0) });
    let frame = fixture.render_frame();
    for x in 380..640 {
        // The crease is at y = 180 + (x − 320) / 2.
        let levels: Vec<u8> = (188 + (x - 320) / 2..360).map(|y| frame.pixel(x, y)[0]).collect();
        let total_decrease: u32 = levels.windows(2).map(|pair| u32::from(pair[0].saturating_sub(pair[1]))).sum();
        assert!(total_decrease <= 3, "column {x}: {levels:?}");
    }
}

#[test]
fn ground_shadow_of_blended_object_matches_opaque() {
    let render_shadow_alpha = |material: &str| {
        let scene_text = format!(
            "render.background = 'none'\ncamera = {{ position = [0, 4, 3], look_at = [0, 0, 0] }}\n\
             object = [{{ shape = 'box', position = [0, 0.5, 0], material = {{ {material} }} }}]"
        );
        let (world, mut frame) =
            (World::new(&Scene::parse(&scene_text, "test.toml").unwrap()), Frame::new(200, 200).unwrap());
        Renderer::new().render(&world.view(), &mut frame);
        let pixel = world.view().camera.project(vec3(0.0, 0.0, 0.58), [200, 200]).unwrap().as_uvec2();
        frame.pixel(pixel.x, pixel.y)[3]
    };
    let expected = render_shadow_alpha("");
    assert!((10..200).contains(&expected), "{expected}");
    assert_eq!(["alpha = 'blend'", "opacity = 0.9", "opacity = 0.1"].map(render_shadow_alpha), [expected, expected, 0]);
}
