//! Blending and transmission, compared with ray-traced and analytic results.

use alberti::math::{Affine3, Color, DVec3, Quat, Rng, Vec3, Vec4, dvec3, vec3, vec4};
use alberti::model::{AlphaMode, Material, MaterialExtensions};
use alberti::render::{Antialias, Frame, Renderer, Shading, Tonemap};

use crate::support::render_fixture::{
    RenderFixture, assert_color_near, create_directional_light, create_material, create_quad, create_srgb_texture,
    create_triangles,
};

fn create_blended(color: Vec4) -> Material {
    Material { alpha_mode: AlphaMode::Blend, ..create_material(color) }
}

/// Creates a smooth pane without specular reflection.
fn create_glass(color: Vec3, extensions: MaterialExtensions) -> Material {
    let extensions = Some(Box::new(MaterialExtensions { transmission: 1.0, specular: 0.0, ..extensions }));
    Material { roughness: 0.0, extensions, ..create_material(color.extend(1.0)) }
}

fn create_emitter(emissive: Vec3) -> Material {
    Material { emissive, ..create_material(Vec4::W) }
}

fn create_pbr_fixture(size: u32) -> RenderFixture {
    let mut fixture = RenderFixture::new_orthographic(size, size);
    (fixture.settings.shading, fixture.settings.background) = (Shading::Pbr, Color::rgb(0, 0, 0));
    fixture
}

#[test]
fn intersecting_triangles_blend_in_ray_order() {
    for seed in 0..6 {
        let (mut fixture, mut rng) = (RenderFixture::new(48, 48), Rng::new(seed));
        fixture.settings.background = Color::rgb(0, 0, 0);
        fixture.settings.antialias = if seed % 2 == 0 { Antialias::Off } else { Antialias::Msaa4x };
        let mut triangles = Vec::new();
        for _ in 0..6 {
            let color = vec4(rng.next_f32(), rng.next_f32(), rng.next_f32(), rng.next_in_range(0.2..0.8));
            let vertices = [(-9.0, -5.0), (9.0, -5.0), (0.0, 11.0)].repeat(2);
            let vertices = Vec::from_iter(vertices.into_iter().map(|(x, y)| vec3(x, y, rng.next_in_range(-4.0..-2.0))));
            triangles.extend(vertices.as_chunks::<3>().0.iter().map(|&triangle| (triangle, color.as_dvec4())));
            fixture.add_instance(&create_triangles(&vertices), create_blended(color));
        }
        let offsets: &[_] = match fixture.settings.antialias {
            Antialias::Off => &[(0.0, 0.0)],
            Antialias::Msaa4x => &[(-0.125, 0.375), (0.375, 0.125), (-0.375, -0.125), (0.125, -0.375)],
        };
        let (frame, mut compared_count) = (fixture.render_frame(), 0);
        for (x, y) in fixture.iter_pixel_coordinates() {
            let (mut sum, mut is_ambiguous) = (DVec3::ZERO, false);
            for (dx, dy) in offsets {
                let ray = fixture.compute_view_ray(f64::from(x) + 0.5 + dx, f64::from(y) + 0.5 + dy);
                let mut hits = Vec::from_iter(
                    triangles.iter().map(|&(triangle, color)| (ray.intersect_triangle_plane(triangle).0, color)),
                );
                hits.sort_by(|a, b| b.0.total_cmp(&a.0));
                is_ambiguous |= hits.array_windows().any(|[a, b]| a.0 - b.0 < 2e-4);
                sum += hits.iter().fold(DVec3::ZERO, |behind, (_, color)| behind.lerp(color.truncate(), color.w));
            }
            if !is_ambiguous {
                assert_color_near(frame.pixel(x, y), sum / offsets.len() as f64, 1.0);
                compared_count += 1;
            }
        }
        assert!(compared_count > 1500, "only {compared_count} pixels were compared");
    }
}

#[test]
fn lit_surfaces_blend_before_tone_mapping() {
    for tonemap in [Tonemap::None, Tonemap::Neutral, Tonemap::Aces] {
        let mut fixture = create_pbr_fixture(4);
        fixture.settings.tonemap = tonemap;
        fixture.add_instance(&create_quad(2.0, 0.0), create_emitter(vec3(1.0, 0.5, 0.2)));
        let expected = fixture.render_frame().pixel(1, 1);
        fixture.instances.clear();
        fixture.add_instance(&create_quad(2.0, 0.0), create_emitter(vec3(4.0, 2.0, 0.8)));
        fixture.add_instance(&create_quad(2.0, 1.0), create_blended(Vec4::W * 0.75));
        assert_eq!(fixture.render_frame().pixel(1, 1), expected, "{tonemap:?}");
    }
}

#[test]
fn aces_maps_middle_gray_as_published_fit() {
    let mut fixture = create_pbr_fixture(4);
    fixture.settings.tonemap = Tonemap::Aces;
    fixture.add_instance(&create_quad(2.0, 0.0), create_emitter(Vec3::splat(0.18)));
    let expected = (0.3 * (0.3 + 0.0245786) - 0.000090537) / (0.3 * (0.983729 * 0.3 + 0.432951) + 0.238081);
    assert_color_near(fixture.render_frame().pixel(1, 1), DVec3::splat(expected), 1.0);
}

#[test]
fn aovs_record_glass_and_alpha_of_at_least_half() {
    let cases = [
        (create_blended(Vec4::splat(0.45)), 1),
        (create_blended(Vec4::splat(0.55)), 2),
        (create_glass(Vec3::ONE, Default::default()), 2),
    ];
    for (material, expected_id) in cases {
        let mut fixture = create_pbr_fixture(4);
        fixture.add_instance(&create_quad(2.0, 0.0), create_emitter(Vec3::ONE));
        fixture.add_instance(&create_quad(2.0, 1.0), material).object_id = 2;
        let mut frame = Frame::with_aovs(4, 4).unwrap();
        Renderer::new().render(&fixture.as_view(), &mut frame);
        assert_eq!((frame.object_ids()[5], frame.depths()[5]), (expected_id, 6.0 - expected_id as f32));
        assert_eq!(frame.pixels(), fixture.render_frame().pixels());
    }
}

#[test]
fn only_opaque_texels_of_blended_surface_cast_shadows() {
    let mut fixture = create_pbr_fixture(32);
    (fixture.settings.shading, fixture.settings.shadows) = (Shading::Lambert, true);
    fixture.lights.push(create_directional_light(vec3(0.0, -1.0, -1.0), 2.0));
    fixture.add_instance(&create_quad(2.0, 0.0), create_material(Vec4::ONE));
    let texels = [[255, 255].repeat(8), [255, 200].repeat(8)].concat();
    let material =
        Material { base_color_map: Some(create_srgb_texture([16, 1], 2, &texels)), ..create_blended(Vec4::ONE) };
    fixture.add_instance(&create_quad(1.0, 0.0), material).world_from_object =
        Affine3::from_translation(vec3(0.0, 3.0, 3.0));
    let frame = fixture.render_frame();
    assert_color_near(frame.pixel(8, 16), DVec3::ZERO, 0.0);
    assert_color_near(frame.pixel(24, 16), DVec3::splat(2.0_f64.sqrt() / std::f64::consts::PI), 1.0);
}

#[test]
fn glass_tints_and_attenuates_with_blended_layers_on_both_sides() {
    let mut fixture = create_pbr_fixture(8);
    let volume = MaterialExtensions {
        thickness: 0.5,
        attenuation_distance: 0.5,
        attenuation_color: vec3(0.9, 0.5, 1.0),
        ..Default::default()
    };
    fixture.add_instance(&create_quad(2.0, -2.0), create_emitter(Vec3::splat(2.0)));
    fixture.add_instance(&create_quad(2.0, -1.0), create_blended(Vec4::W * 0.5));
    fixture.add_instance(&create_quad(1.0, 0.0), create_glass(vec3(1.0, 1.0, 0.4), volume)).world_from_object =
        Affine3::from_scale(Vec3::splat(2.0));
    fixture.add_instance(&create_quad(2.0, 1.0), create_blended(Vec4::W * 0.5));
    assert_color_near(fixture.render_frame().pixel(4, 4), dvec3(0.81, 0.25, 0.4) * 0.5, 1.0);
}

#[test]
fn volume_displaces_each_channel_by_snells_law() {
    let mut fixture = create_pbr_fixture(400);
    let tilt = 0.9;
    let volume = MaterialExtensions { thickness: 1.0, ior: 1.6, dispersion: 12.0, ..Default::default() };
    fixture.add_instance(&create_quad(3.0, 0.0), create_glass(Vec3::ONE, volume)).world_from_object =
        Affine3::from_quat(Quat::from_rotation_y(tilt));
    fixture.add_instance(&create_quad(3.0, 0.0), create_emitter(Vec3::ONE)).world_from_object =
        Affine3::from_translation(vec3(-3.0, 0.0, -4.0));
    let frame = fixture.render_frame();
    for (channel, ior) in [1.42, 1.6, 1.78].into_iter().enumerate() {
        let expected = 200.0 + 200.0 * libm::sinf(tilt - libm::asinf(libm::sinf(tilt) / ior));
        let edge = (0..400).filter(|&x| frame.pixel(x, 200)[channel] > 187).count();
        assert!((edge as f32 - expected).abs() <= 1.0, "channel {channel} has its edge at {edge}, expected {expected}");
    }
}

#[test]
fn rough_glass_blurs_edge_symmetrically() {
    let mut fixture = create_pbr_fixture(256);
    fixture.add_instance(
        &create_quad(3.0, 0.0),
        Material { roughness: 0.6, ..create_glass(Vec3::ONE, Default::default()) },
    );
    fixture.add_instance(&create_quad(3.0, 0.0), create_emitter(Vec3::ONE)).world_from_object =
        Affine3::from_translation(vec3(-3.0, 0.0, -1.0));
    let frame = fixture.render_frame();
    assert_color_near(frame.pixel(128, 128), DVec3::splat(0.5), 4.0);
    let row = Vec::from_iter((0..256).map(|x| frame.pixel(x, 128)[0]));
    assert!(
        row.is_sorted_by(|a, b| a >= b) && row[0] == 255 && row[120] < 245 && row[136] > 60 && row[255] == 0,
        "{row:?}"
    );
}

#[test]
fn glass_shows_background_color_or_transparency() {
    let mut fixture = create_pbr_fixture(4);
    fixture.settings.tonemap = Tonemap::Aces;
    fixture.add_instance(&create_quad(2.0, 0.0), create_glass(vec3(0.8, 0.6, 0.6), Default::default()));
    fixture.settings.background = Color::rgb(255, 255, 0);
    assert_color_near(fixture.render_frame().pixel(1, 1), dvec3(0.8, 0.6, 0.0), 1.0);
    fixture.settings.background = Color::NONE;
    let pixel = fixture.render_frame().pixel(1, 1);
    assert_eq!(pixel[3], 102);
    assert_color_near(pixel, dvec3(0.2 * 0.214 / 0.4, 0.0, 0.0), 1.0);
}
