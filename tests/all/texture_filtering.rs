//! Anisotropic filtering, and the coverage of alpha-tested textures.

use std::f32::consts::PI;

use alberti::math::{Affine2, Affine3, DVec3, Vec2, Vec3, Vec4, vec2, vec3, vec4};
use alberti::model::{AlphaMode, FilterMode, Material, TextureBinding, WrapMode};
use alberti::render::{Antialias, Shading};

use crate::support::render_fixture::{
    RenderFixture, assert_color_near, create_directional_light, create_material, create_quad, create_srgb_texture,
};

const TEXTURE_SIZE: u32 = 256;

/// Creates a white texture whose alpha is `get_alpha(x, y)`, repeated `repeat_count` times.
fn create_cutout(repeat_count: f32, get_alpha: impl Fn(u32, u32) -> u8) -> TextureBinding {
    let texels: Vec<u8> = (0..TEXTURE_SIZE.pow(2))
        .flat_map(|index| [255, get_alpha(index % TEXTURE_SIZE, index / TEXTURE_SIZE)])
        .collect();
    let texture_from_uv = Affine2::from_scale(Vec2::splat(repeat_count));
    TextureBinding { texture_from_uv, ..create_srgb_texture([TEXTURE_SIZE; 2], 2, &texels) }
}

/// Returns white noise, uniform in [0, 255].
fn hash_texel(x: u32, y: u32) -> u8 {
    let mix = |value: u32| (value ^ value >> 15).wrapping_mul(0x2c1b_3c6d);
    (mix(mix(mix(y * TEXTURE_SIZE + x))) >> 24) as u8
}

fn create_mask_material(map: TextureBinding, cutoff: f32, factor: f32) -> Material {
    let alpha_mode = AlphaMode::Mask { cutoff };
    Material { base_color_map: Some(map), alpha_mode, ..create_material(vec4(1.0, 1.0, 1.0, factor)) }
}

/// Returns the alpha, in [0, 1], of each pixel of a 64×64 frame that a quad fills.
fn render_coverage(material: Material, vertex_alpha: f32, antialias: Antialias) -> Vec<f32> {
    let (mut fixture, mut quad) = (RenderFixture::new_orthographic(64, 64), create_quad(1.0, 0.0));
    quad.colors = vec![vec4(1.0, 1.0, 1.0, vertex_alpha); 4];
    fixture.settings.antialias = antialias;
    fixture.add_instance(&quad, material);
    fixture.render_frame().pixels().iter().map(|pixel| f32::from(pixel[3]) / 255.0).collect()
}

fn compute_mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

#[test]
fn anisotropic_filter_keeps_minor_axis_and_averages_major_axis() {
    // Red has stripes across the minor axis, and green across the major axis.
    let texels: Vec<u8> = (0..64 * 64).flat_map(|index| [[255, 0][index % 2], [255, 0][index / 64 % 2], 255]).collect();
    for (texels_per_pixel, max_anisotropy, is_sharp) in
        [(4.0, 1, false), (4.0, 4, true), (8.0, 4, false), (16.0, 99, true)]
    {
        let mut fixture = RenderFixture::new_orthographic(64, 64);
        fixture.settings.max_anisotropy = max_anisotropy;
        let texture_from_uv = Affine2::from_scale(vec2(1.0, texels_per_pixel));
        let base_color_map = Some(TextureBinding { texture_from_uv, ..create_srgb_texture([64, 64], 3, &texels) });
        fixture.add_instance(&create_quad(1.0, 0.0), Material { base_color_map, ..create_material(Vec4::ONE) });
        let frame = fixture.render_frame();
        for (x, y) in fixture.iter_pixel_coordinates() {
            let red = if is_sharp { f64::from(1 - x % 2) } else { 0.5 };
            assert_color_near(frame.pixel(x, y), DVec3::new(red, 0.5, 1.0), 1.5);
        }
    }
}

#[test]
fn minified_mask_keeps_coverage_of_texels() {
    let check = |name: &str, get_alpha: fn(u32, u32) -> u8| {
        for (cutoff, factor, vertex_alpha) in
            [(0.5, 1.0, 1.0), (0.1, 1.0, 1.0), (0.4, 0.5, 1.0), (0.4, 1.0, 0.5), (0.5, 1.0, 0.4)]
        {
            let passes = |index: &u32| {
                f32::from(get_alpha(index % TEXTURE_SIZE, index / TEXTURE_SIZE)) / 255.0 * factor * vertex_alpha
                    >= cutoff
            };
            let expected = (0..TEXTURE_SIZE.pow(2)).filter(passes).count() as f32 / TEXTURE_SIZE.pow(2) as f32;
            for (repeat_count, antialias) in [
                (1.03, Antialias::Off),
                (1.4, Antialias::Msaa4x),
                (3.1, Antialias::Off),
                (9.7, Antialias::Msaa4x),
                (99.3, Antialias::Off),
            ] {
                let material = create_mask_material(create_cutout(repeat_count, get_alpha), cutoff, factor);
                let actual = compute_mean(&render_coverage(material, vertex_alpha, antialias));
                assert!(
                    (actual - expected).abs() <= 0.35 * expected.min(1.0 - expected),
                    "{name}, cutoff {cutoff}, {repeat_count} repeats: expected {expected}, got {actual}"
                );
            }
        }
    };
    check("needles", |x, y| if hash_texel(x / 2, y) < 45 { 255 } else { 0 });
    check("fence", |x, y| if x % 8 == 0 || y % 8 == 0 { 255 } else { 0 });
    check("soft noise", hash_texel);
    check("constant", |_, _| 140);
}

#[test]
fn resolved_mask_edge_is_antialiased_without_noise() {
    for (repeat_count, mag_filter) in
        [(1.0, FilterMode::Linear), (0.125, FilterMode::Linear), (0.125, FilterMode::Nearest)]
    {
        // The edge is vertical, three quarters into pixel column 40.
        let texture_from_uv = Affine2::from_scale_angle_translation(
            Vec2::splat(repeat_count),
            0.0,
            vec2(0.5 - repeat_count * 40.75 / 64.0, 0.0),
        );
        let cutout = create_cutout(1.0, |x, _| if x < TEXTURE_SIZE / 2 { 255 } else { 0 });
        let map = TextureBinding { texture_from_uv, mag_filter, wrap: [WrapMode::Clamp; 2], ..cutout };
        let coverage = render_coverage(create_mask_material(map, 0.5, 1.0), 1.0, Antialias::Msaa4x);
        for (index, actual) in coverage.into_iter().enumerate() {
            let expected = (40.75 - (index % 64) as f32).clamp(0.0, 1.0);
            assert!((actual - expected).abs() < 0.01, "pixel {index}: expected {expected}, got {actual}");
        }
    }
}

#[test]
fn cutoff_of_one_keeps_opaque_texels_and_greater_cutoff_keeps_none() {
    for antialias in [Antialias::Off, Antialias::Msaa4x] {
        for (cutoff, expected) in [(1.0, 1.0), (1.0001, 0.0)] {
            for repeat_count in [0.07, 0.37] {
                let texture_from_uv =
                    Affine2::from_scale_angle_translation(Vec2::splat(repeat_count), 0.0, Vec2::splat(0.1));
                let map =
                    TextureBinding { texture_from_uv, ..create_cutout(1.0, |x, _| if x < 200 { 255 } else { 0 }) };
                let coverage = render_coverage(create_mask_material(map, cutoff, 1.0), 1.0, antialias);
                assert_eq!(compute_mean(&coverage), expected);
            }
        }
    }
}

#[test]
fn minified_mask_casts_shadow_of_its_coverage() {
    let mut fixture = RenderFixture::new_orthographic(64, 64);
    (fixture.settings.shading, fixture.settings.shadows) = (Shading::Lambert, true);
    fixture.lights.push(create_directional_light(Vec3::NEG_Z, PI));
    fixture.add_instance(&create_quad(1.5, 0.0), create_material(Vec4::ONE));
    // The caster is behind the camera, and a quarter of its texels are opaque.
    let cutout = create_cutout(20.0, |x, _| if x % 4 == 0 { 255 } else { 0 });
    fixture.add_instance(&create_quad(1.5, 0.0), create_mask_material(cutout, 0.5, 1.0)).world_from_object =
        Affine3::from_translation(vec3(0.0, 0.0, 6.0));
    let frame = fixture.render_frame();
    let light: Vec<f32> = frame.pixels().iter().map(|pixel| libm::powf(f32::from(pixel[0]) / 255.0, 2.2)).collect();
    assert!((compute_mean(&light) - 0.75).abs() < 0.06, "expected 0.75, got {}", compute_mean(&light));
}
