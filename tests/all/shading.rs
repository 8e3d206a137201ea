//! Texture sampling, interpolation, lighting and blending, compared with analytic results.

use std::f64::consts::PI;

use alberti::math::{Affine2, Affine3, Color, DVec3, Vec2, Vec3, Vec4, dvec3, vec2, vec3, vec4};
use alberti::model::{AlphaMode, FilterMode, Material, Shape, TextureBinding, WrapMode};
use alberti::render::{Camera, Lens, Light, LightKind, Shading};

use crate::support::render_fixture::{
    RenderFixture, assert_color_near, create_material, create_quad, create_srgb_texture, create_triangles,
};

fn create_textured_material(texture: TextureBinding) -> Material {
    Material { base_color_map: Some(texture), ..create_material(Vec4::ONE) }
}

#[test]
fn texture_at_native_size_is_reproduced_exactly() {
    for channel_count in 1..=4 {
        let texels: Vec<u8> = (0..256 * channel_count)
            .map(|index| (index / channel_count + 85 * (index % channel_count)) as u8)
            .collect();
        let mut fixture = RenderFixture::new_orthographic(16, 16);
        fixture.add_instance(
            &create_quad(1.0, 0.0),
            create_textured_material(create_srgb_texture([16, 16], channel_count, &texels)),
        );
        for (actual, texel) in fixture.render_frame().pixels().iter().zip(texels.chunks(channel_count)) {
            let expected = if channel_count < 3 { [texel[0]; 3] } else { [texel[0], texel[1], texel[2]] };
            assert_eq!(actual[..3], expected);
        }
    }
}

#[test]
fn minified_texture_is_filtered_in_linear_space() {
    for (texture_size, repeat_count) in [(2, 37.0), (64, 1.0), (64, 3.3), (99, 5.0)] {
        let checkerboard: Vec<u8> = (0..texture_size * texture_size)
            .map(|index| [0, 255][(index / texture_size + index % texture_size) as usize % 2])
            .collect();
        let mut fixture = RenderFixture::new_orthographic(16, 16);
        let texture_from_uv = Affine2::from_scale(Vec2::splat(repeat_count));
        fixture.add_instance(
            &create_quad(1.0, 0.0),
            create_textured_material(TextureBinding {
                texture_from_uv,
                ..create_srgb_texture([texture_size, texture_size], 1, &checkerboard)
            }),
        );
        fixture.render_frame().pixels().iter().for_each(|&pixel| assert_color_near(pixel, DVec3::splat(0.5), 1.5));
    }
}

#[test]
fn trilinear_filter_blends_levels_by_pixel_footprint() {
    // Stripes two texels wide are preserved in mip level 1, and average to gray in level 2.
    let stripes: Vec<u8> = (0..64 * 64).map(|index| [255, 0][index / 2 % 2]).collect();
    for (texels_per_pixel, gray_weight) in [(2.0, 0.0), (8_f32.sqrt(), 0.5), (4.0, 1.0)] {
        let mut fixture = RenderFixture::new_orthographic(32, 32);
        let texture_from_uv = Affine2::from_scale(vec2(1.0, texels_per_pixel / 2.0));
        fixture.add_instance(
            &create_quad(1.0, 0.0),
            create_textured_material(TextureBinding { texture_from_uv, ..create_srgb_texture([64, 64], 1, &stripes) }),
        );
        assert_color_near(fixture.render_frame().pixel(10, 9), DVec3::splat(1.0 - gray_weight / 2.0), 1.0);
    }
}

#[test]
fn wrap_modes_with_nearest_filter_select_expected_texels() {
    let cases = [
        (WrapMode::Repeat, [10, 200, 10, 200, 10, 200]),
        (WrapMode::Mirror, [200, 10, 10, 200, 200, 10]),
        (WrapMode::Clamp, [10, 10, 10, 200, 200, 200]),
    ];
    for (wrap, expected) in cases {
        let texture_from_uv = Affine2::from_scale_angle_translation(vec2(3.0, 1.0), 0.0, vec2(-1.0, 0.0));
        let mut fixture = RenderFixture::new_orthographic(24, 24);
        fixture.add_instance(
            &create_quad(1.0, 0.0),
            create_textured_material(TextureBinding {
                wrap: [wrap; 2],
                mag_filter: FilterMode::Nearest,
                texture_from_uv,
                ..create_srgb_texture([2, 1], 1, &[10, 200])
            }),
        );
        let frame = fixture.render_frame();
        assert!((0..24).all(|x| frame.pixel(x, 5)[0] == expected[x as usize / 4]), "{wrap:?}");
    }
}

#[test]
fn attributes_after_near_clipping_are_perspective_correct() {
    let vertices = [vec3(-3.0, -1.0, 2.0), vec3(4.0, -1.0, -1.0), vec3(0.0, 3.0, -12.0)];
    let (mut fixture, mut mesh_data) = (RenderFixture::new(120, 90), create_triangles(&vertices));
    mesh_data.colors = [Vec3::X, Vec3::Y, Vec3::Z].map(|color| color.extend(1.0)).to_vec();
    fixture.add_instance(&mesh_data, create_material(Vec4::ONE));
    let frame = fixture.render_frame();
    let covered_pixels: Vec<_> = fixture.iter_pixel_coordinates().filter(|&(x, y)| frame.pixel(x, y)[3] > 0).collect();
    assert!(covered_pixels.len() > 2000);
    for (x, y) in covered_pixels {
        let (_, barycentrics) = fixture.compute_pixel_ray(x, y).intersect_triangle_plane(vertices);
        assert_color_near(frame.pixel(x, y), barycentrics.max(DVec3::ZERO), 0.8);
    }
}

#[test]
fn light_kinds_match_attenuation_formulas() {
    let (position, direction) = (vec3(0.2, 0.1, 1.0), vec3(0.1, 0.2, -1.0));
    let kinds = [
        LightKind::Directional { direction },
        LightKind::Point { position, range: f32::INFINITY },
        LightKind::Point { position, range: 1.4 },
        LightKind::Spot { position, direction, range: f32::INFINITY, inner_angle: 0.3, outer_angle: 0.7 },
    ];
    for (kind, shading) in kinds.into_iter().flat_map(|kind| [(kind, Shading::Flat), (kind, Shading::Lambert)]) {
        let mut fixture = RenderFixture::new_orthographic(40, 40);
        (fixture.settings.shading, fixture.settings.ambient) = (shading, 0.1);
        fixture.lights.push(Light {
            kind,
            color: vec3(1.0, 0.5, 0.25),
            intensity: 2.0,
            attenuation: Light::INVERSE_SQUARE,
            casts_shadows: true,
        });
        // The camera sees the back face, which a two-sided material must light like a front face.
        fixture.add_instance(&create_quad(1.0, 0.0), create_material(vec4(0.8, 0.8, 0.8, 1.0))).world_from_object =
            Affine3::from_rotation_y(PI as f32);
        let frame = fixture.render_frame();
        for (x, y) in fixture.iter_pixel_coordinates() {
            let offset = position.as_dvec3() - fixture.compute_pixel_ray(x, y).origin.with_z(0.0);
            let (distance_squared, axis) = (offset.length_squared(), -direction.as_dvec3().normalize());
            let falloff = offset.normalize().z / distance_squared;
            let irradiance = match kind {
                LightKind::Directional { .. } => axis.z,
                LightKind::Point { range, .. } => {
                    falloff * (1.0 - libm::pow(distance_squared.sqrt() / f64::from(range), 4.0)).max(0.0)
                }
                LightKind::Spot { .. } => {
                    let cone_factor =
                        (offset.normalize().dot(axis) - libm::cos(0.7)) / (libm::cos(0.3) - libm::cos(0.7));
                    falloff * libm::pow(cone_factor.clamp(0.0, 1.0), 2.0)
                }
            };
            assert_color_near(frame.pixel(x, y), 0.8 * (0.1 + dvec3(1.0, 0.5, 0.25) * 2.0 * irradiance / PI), 0.8);
        }
    }
}

#[test]
fn normals_under_nonuniform_mirrored_scale_are_correct() {
    for scale in [1e-9, 1.0, 1e9] {
        let mut fixture = RenderFixture::new_orthographic(64, 64);
        fixture.camera = Camera { lens: Lens::Orthographic { height: 2.0 * scale }, near: scale, ..fixture.camera };
        fixture.camera.position *= scale;
        fixture.settings.shading = Shading::Lambert;
        fixture.lights.push(Light {
            kind: LightKind::Directional { direction: Vec3::NEG_X },
            color: Vec3::ONE,
            intensity: PI as f32,
            attenuation: Light::INVERSE_SQUARE,
            casts_shadows: true,
        });
        let world_from_object = Affine3::from_scale(vec3(-1.0, 1.0, 0.5) * scale);
        fixture.add_instance(&Shape::Sphere { radius: 1.0 }.mesh_data(), Material::default()).world_from_object =
            world_from_object;
        let (x, y) = (16.5 / 32.0, -0.5 / 32.0);
        let normal = dvec3(x, y, (1.0 - x * x - y * y).sqrt() / 0.5).normalize();
        assert_color_near(fixture.render_frame().pixel(48, 32), DVec3::splat(normal.x), 1.5);
    }
}

#[test]
fn alpha_mask_reveals_surface_behind() {
    let mut fixture = RenderFixture::new_orthographic(32, 32);
    let cutout_texture = TextureBinding {
        wrap: [WrapMode::Clamp; 2],
        ..create_srgb_texture([2, 1], 4, &[255, 0, 0, 255, 255, 0, 0, 0])
    };
    fixture.add_instance(
        &create_quad(1.0, 1.0),
        Material { alpha_mode: AlphaMode::Mask { cutoff: 0.25 }, ..create_textured_material(cutout_texture) },
    );
    fixture.add_instance(&create_quad(1.0, 0.0), create_material(vec4(0.0, 0.0, 1.0, 0.0)));
    let frame = fixture.render_frame();
    assert!(
        fixture
            .iter_pixel_coordinates()
            .all(|(x, y)| frame.pixel(x, y) == if x < 20 { [255, 0, 0, 255] } else { [0, 0, 255, 255] })
    );
}

#[test]
fn blending_is_depth_sorted_and_linear_with_straight_alpha() {
    let create_blended_material =
        |color: Vec3| Material { alpha_mode: AlphaMode::Blend, ..create_material(color.extend(0.5)) };
    for order in [[0, 1, 2], [2, 0, 1]] {
        let mut fixture = RenderFixture::new_orthographic(8, 8);
        for layer in order {
            fixture.add_instance(&create_quad(1.0, -(layer as f32)), create_blended_material(Vec3::AXES[layer]));
        }
        let pixel = fixture.render_frame().pixel(3, 3);
        assert_color_near(pixel, dvec3(0.5, 0.25, 0.125) / 0.875, 0.8);
        assert_eq!(pixel[3], 223);
        fixture.settings.background = Color::rgb(255, 255, 255);
        assert_color_near(fixture.render_frame().pixel(3, 3), dvec3(0.5, 0.25, 0.125) + 0.125, 0.8);
        fixture.add_instance(&create_quad(1.0, -0.5), create_material(Vec4::W));
        assert_color_near(fixture.render_frame().pixel(3, 3), dvec3(0.5, 0.0, 0.0), 0.8);
    }
}
