//! PBR materials, image-based lighting (IBL), tone mapping and fog, compared with reference formulas.

use std::f64::consts::PI;
use std::sync::Arc;

use alberti::math::{Affine3, Color, DVec3, Quat, Rng, Vec3, Vec4, dvec3, vec3, vec4};
use alberti::model::{ColorSpace, Environment, Material, Shape, Texture, TextureBinding};
use alberti::render::{EnvironmentLight, Fog, Lens, Shading, Tonemap};

use crate::support::render_fixture::{
    RenderFixture, assert_color_near, create_directional_light, create_material, create_quad, create_srgb_texture,
};

fn create_linear_texture(channels: [u8; 3]) -> Option<TextureBinding> {
    Some(TextureBinding::new(Arc::new(Texture::new([1, 1], 3, &channels, ColorSpace::Linear).unwrap())))
}

/// Returns the BRDF of glTF 2.0, Appendix B, multiplied by the cosine between `normal` and `light`.
fn evaluate_reference_brdf(
    base_color: DVec3,
    metallic: f64,
    roughness: f64,
    [normal, view, light]: [DVec3; 3],
) -> DVec3 {
    let (half_vector, alpha_squared) = ((view + light).normalize(), libm::pow(roughness, 4.0));
    let distribution =
        alpha_squared / (PI * libm::pow(libm::pow(normal.dot(half_vector), 2.0) * (alpha_squared - 1.0) + 1.0, 2.0));
    let visibility =
        |cosine: f64| 1.0 / (cosine.abs() + (alpha_squared + (1.0 - alpha_squared) * cosine * cosine).sqrt());
    let specular = distribution * visibility(normal.dot(light)) * visibility(normal.dot(view));
    let fresnel = DVec3::splat(0.04)
        .lerp(base_color, metallic)
        .lerp(DVec3::ONE, libm::pow(1.0 - view.dot(half_vector).abs(), 5.0));
    ((1.0 - fresnel) * base_color * (1.0 - metallic) / PI + fresnel * specular) * normal.dot(light).max(0.0)
}

#[test]
fn pbr_matches_gltf_brdf_plus_ambient_and_emission() {
    let mut rng = Rng::new(8);
    for _ in 0..20 {
        let mut fixture = RenderFixture::new(37, 29);
        (fixture.settings.shading, fixture.settings.ambient) = (Shading::Pbr, 0.2);
        let (to_light, base_color) = (rng.next_unit_vector() + Vec3::Z * 1.1, rng.next_unit_vector().abs());
        let (metallic, roughness, emissive) =
            (rng.next_f32(), rng.next_in_range(0.3..1.0), rng.next_unit_vector().abs() * 0.1);
        fixture.lights.push(create_directional_light(-to_light, 1.5));
        let texture = create_linear_texture([102, 204, 153]);
        let material = Material {
            metallic,
            roughness,
            emissive,
            metallic_roughness_map: texture.clone(),
            occlusion_map: texture,
            ..create_material(base_color.extend(1.0))
        };
        fixture.add_instance(&create_quad(9.0, -2.0), material);
        let frame = fixture.render_frame();
        for (x, y) in fixture.iter_pixel_coordinates() {
            let view = -fixture.compute_pixel_ray(x, y).direction.normalize();
            let directions = [DVec3::Z, view, to_light.as_dvec3().normalize()];
            let direct_radiance = evaluate_reference_brdf(
                base_color.as_dvec3(),
                f64::from(metallic) * 0.6,
                f64::from(roughness) * 0.8,
                directions,
            );
            assert_color_near(
                frame.pixel(x, y),
                direct_radiance * 1.5 + base_color.as_dvec3() * 0.2 * 0.4 + emissive.as_dvec3(),
                0.8,
            );
        }
    }
}

#[test]
fn normal_map_with_and_without_tangents_matches_reference() {
    let (mapped_normal, to_light) = (dvec3(191.0, 166.0, 230.0) / 127.5 - 1.0, vec3(0.6, -0.3, 0.7));
    // Each transform, with the signs that it gives the tangent, bitangent and normal in camera space.
    let transforms = [
        (Affine3::IDENTITY, dvec3(1.0, 1.0, 1.0)),
        (Affine3::from_scale(vec3(-1.0, 1.0, 1.0)), dvec3(-1.0, 1.0, 1.0)),
        (Affine3::from_rotation_y(PI as f32), dvec3(1.0, -1.0, 1.0)),
    ];
    for ((world_from_object, signs), tangent_count) in
        transforms.into_iter().flat_map(|world_from_object| [(world_from_object, 0), (world_from_object, 4)])
    {
        let (mut fixture, mut mesh_data) = (RenderFixture::new_orthographic(24, 24), create_quad(1.0, 0.0));
        fixture.settings.shading = Shading::Pbr;
        fixture.lights.push(create_directional_light(-to_light, 2.0));
        mesh_data.tangents = vec![vec4(1.0, 0.0, 0.0, 1.0); tangent_count];
        fixture
            .add_instance(
                &mesh_data,
                Material { normal_map: create_linear_texture([191, 166, 230]), ..create_material(Vec4::ONE) },
            )
            .world_from_object = world_from_object;
        let directions = [(mapped_normal * signs).normalize(), DVec3::Z, to_light.as_dvec3().normalize()];
        let expected = evaluate_reference_brdf(DVec3::ONE, 0.0, 0.6, directions) * 2.0;
        fixture.render_frame().pixels().iter().for_each(|&pixel| assert_color_near(pixel, expected, 0.8));
    }
}

fn create_environment_light(radiance_from_direction: impl Fn(DVec3) -> DVec3) -> EnvironmentLight {
    let compute_texel = |index: u32| {
        let (azimuth, polar_angle) =
            ((f64::from(index % 512) + 0.5) / 256.0 * PI - PI, (f64::from(index / 512) + 0.5) / 256.0 * PI);
        radiance_from_direction(dvec3(
            libm::sin(azimuth) * libm::sin(polar_angle),
            libm::cos(polar_angle),
            -libm::cos(azimuth) * libm::sin(polar_angle),
        ))
        .as_vec3()
    };
    EnvironmentLight::new(Arc::new(Environment::new([512, 256], (0..512 * 256).map(compute_texel).collect()).unwrap()))
}

#[test]
fn white_furnace_conserves_energy() {
    let uniform_environment = create_environment_light(|_| DVec3::splat(0.5));
    for (shading, roughness) in [(Shading::Lambert, 1.0), (Shading::Pbr, 0.0), (Shading::Pbr, 0.4), (Shading::Pbr, 1.0)]
    {
        let mut fixture = RenderFixture::new_orthographic(32, 32);
        (fixture.settings.shading, fixture.settings.environment_light) =
            (shading, Some(EnvironmentLight { visible: true, ..uniform_environment.clone() }));
        fixture.add_instance(
            &Shape::Sphere { radius: 0.9 }.mesh_data(),
            Material { metallic: 1.0, roughness, ..Material::default() },
        );
        fixture.render_frame().pixels().iter().for_each(|&pixel| assert_color_near(pixel, DVec3::splat(0.5), 4.0));
    }
}

#[test]
fn rotated_environment_matches_in_background_specular_and_diffuse() {
    let (gradient, rotation) = (|direction: DVec3| 0.4 + 0.3 * direction, Quat::from_rotation_y(1.0));
    let compute_world_radiance = |direction: DVec3| gradient(rotation.inverse().as_dquat() * direction);
    let mut fixture = RenderFixture::new(48, 48);
    fixture.settings.environment_light =
        Some(EnvironmentLight { visible: true, rotation, ..create_environment_light(gradient) });
    fixture.add_instance(&create_quad(0.5, -2.0), Material { metallic: 1.0, roughness: 0.0, ..Material::default() });
    for shading in [Shading::Pbr, Shading::Lambert] {
        fixture.settings.shading = shading;
        let frame = fixture.render_frame();
        let compute_view_direction = |x: u32, y: u32| fixture.compute_pixel_ray(x, y).direction.normalize();
        assert_color_near(frame.pixel(3, 40), compute_world_radiance(compute_view_direction(3, 40)), 1.0);
        // Cosine convolution scales a linear gradient by 2/3.
        let lookup_direction = if shading == Shading::Pbr {
            compute_view_direction(30, 20).reflect(DVec3::Z)
        } else {
            DVec3::Z * 2.0 / 3.0
        };
        assert_color_near(frame.pixel(30, 20), compute_world_radiance(lookup_direction), 2.0);
    }
}

/// Coarse IBL interpolates between the corners of pixel blocks. Any roughness texture, even a constant one, forces
/// per-pixel evaluation.
#[test]
fn coarse_ibl_matches_per_pixel_ibl() {
    let striped_environment = create_environment_light(|direction| {
        DVec3::splat(if libm::sin(9.0 * direction.x + 5.0 * direction.y) > 0.6 { 3.0 } else { 0.1 })
    });
    let mut max_differences = Vec::new();
    for (roughness, fov) in [(0.05, 0.2), (0.3, 0.3), (0.5, 0.8), (1.0, 0.9)] {
        let mut fixture = RenderFixture::new(200, 200);
        fixture.camera.lens = Lens::Perspective { fov };
        (fixture.settings.shading, fixture.settings.environment_light) =
            (Shading::Pbr, Some(striped_environment.clone()));
        let material = Material { roughness, ..create_material(vec4(0.5, 0.2, 0.05, 1.0)) };
        fixture.add_instance(&create_quad(9.0, 0.0), material).world_from_object =
            Affine3::from_rotation_translation(Quat::from_rotation_x(-1.1), vec3(0.0, 0.0, -4.0));
        let coarse_frame = fixture.render_frame();
        Arc::make_mut(&mut fixture.instances[0].material).metallic_roughness_map =
            Some(create_srgb_texture([1, 1], 3, &[255; 3]));
        let per_pixel_frame = fixture.render_frame();
        let channel_pairs = coarse_frame.pixels().as_flattened().iter().zip(per_pixel_frame.pixels().as_flattened());
        max_differences.extend(channel_pairs.map(|(a, b)| a.abs_diff(*b)).max());
    }
    assert_eq!(max_differences.iter().max(), Some(&1), "{max_differences:?}");
}

#[test]
fn neutral_tonemap_matches_reference() {
    let apply_reference_tonemap = |light: DVec3| {
        let min_channel = light.min_element();
        let light = light - if min_channel < 0.08 { min_channel - 6.25 * min_channel * min_channel } else { 0.04 };
        let peak = light.max_element();
        let compressed_peak = if peak < 0.76 { peak } else { 1.0 - 0.24 * 0.24 / (peak - 0.52) };
        (light * compressed_peak / peak)
            .lerp(DVec3::splat(compressed_peak), 1.0 - 1.0 / (0.15 * (peak - compressed_peak) + 1.0))
    };
    for light in [vec3(0.5, 0.3, 0.1), vec3(0.05, 0.02, 0.3), vec3(0.9, 0.8, 0.2), vec3(9.0, 2.0, 0.0)] {
        let mut fixture = RenderFixture::new_orthographic(8, 4);
        (fixture.settings.shading, fixture.settings.tonemap, fixture.settings.exposure) =
            (Shading::Pbr, Tonemap::Neutral, 2.0);
        fixture.settings.background = Color::rgb(255, 250, 10);
        fixture.add_instance(&create_quad(1.0, 0.0), Material { emissive: light / 2.0, ..Material::default() });
        let frame = fixture.render_frame();
        assert_color_near(frame.pixel(4, 2), apply_reference_tonemap(light.as_dvec3()), 0.8);
        assert_eq!(frame.pixel(0, 0), [255, 250, 10, 255]);
    }
}

#[test]
fn fog_is_linear_between_start_and_end() {
    for (distance, fog_fraction) in [(5.0, 0.0), (20.0, 0.5), (40.0, 1.0)] {
        let mut fixture = RenderFixture::new(9, 9);
        fixture.settings.fog = Some(Fog { color: Color::rgb(0, 0, 255), start: 10.0, end: 30.0 });
        fixture.add_instance(&create_quad(1.0, -distance), create_material(vec4(1.0, 0.0, 0.0, 1.0)));
        assert_color_near(fixture.render_frame().pixel(4, 4), dvec3(1.0 - fog_fraction, 0.0, fog_fraction), 0.8);
    }
}
