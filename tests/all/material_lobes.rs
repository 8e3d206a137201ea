//! The lobes of the material extensions, compared with their specifications' formulas in `f64`.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use alberti::math::{Affine3, DVec3, Quat, Vec3, Vec4, dvec3, vec3};
use alberti::model::{
    ColorSpace, Environment, ExtensionMap, Material, MaterialExtensions, Shape, Texture, TextureBinding,
};
use alberti::render::{EnvironmentLight, Shading};

use crate::support::render_fixture::{RenderFixture, assert_color_near, create_directional_light, create_quad};

const BASE_COLOR: DVec3 = dvec3(0.6, 0.3, 0.1);
const ROUGHNESS: f64 = 0.5;

/// The unit vectors at a shaded point, in the space of a quad that faces +Z and whose tangent is +X.
#[derive(Clone, Copy)]
struct Directions {
    light: DVec3,
    view: DVec3,
    half: DVec3,
}

fn create_material(metallic: f32, extensions: MaterialExtensions) -> Material {
    let (base_color, extensions) = (BASE_COLOR.as_vec3().extend(1.0), Some(Box::new(extensions)));
    Material { base_color, metallic, roughness: ROUGHNESS as f32, extensions, ..Material::default() }
}

/// Lights a tilted quad from several directions, and compares it with `eval_brdf` times the cosine of incidence.
#[track_caller]
fn assert_matches_brdf(material: Material, light_side: f64, eval_brdf: impl Fn(Directions) -> DVec3) {
    for (tilt, light) in [(0.0, dvec3(0.3, 0.1, 1.0)), (0.6, dvec3(0.1, -0.6, 0.7)), (1.2, dvec3(-0.5, 0.8, 0.4))] {
        let (rotation, light) = (Quat::from_rotation_x(tilt), (light * dvec3(1.0, 1.0, light_side)).normalize());
        let mut fixture = RenderFixture::new_orthographic(9, 9);
        fixture.settings.shading = Shading::Pbr;
        fixture.add_instance(&create_quad(4.0, 0.0), material.clone()).world_from_object = Affine3::from_quat(rotation);
        fixture.lights.push(create_directional_light(rotation * -light.as_vec3(), 1.5));
        let view = (rotation.inverse() * Vec3::Z).as_dvec3();
        let expected = eval_brdf(Directions { light, view, half: (light + view).normalize() }) * light.z.abs() * 1.5;
        assert_color_near(fixture.render_frame().pixel(4, 4), expected, 1.0);
    }
}

fn eval_schlick(f0: DVec3, cosine: f64) -> DVec3 {
    f0 + (1.0 - f0) * libm::pow(1.0 - cosine, 5.0)
}

/// `D V` of appendix B of glTF 2.0.
fn eval_ggx(Directions { light, view, half }: Directions, roughness: f64) -> f64 {
    let alpha_squared = libm::pow(roughness, 4.0);
    let masking = |cosine: f64| cosine + (alpha_squared + (1.0 - alpha_squared) * cosine * cosine).sqrt();
    alpha_squared
        / (PI * libm::pow(half.z * half.z * (alpha_squared - 1.0) + 1.0, 2.0))
        / (masking(light.z) * masking(view.z))
}

fn eval_dielectric(directions: Directions, f0: DVec3, strength: f64) -> DVec3 {
    let fresnel = eval_schlick(f0, directions.view.dot(directions.half)) * strength;
    BASE_COLOR / PI * (1.0 - fresnel.max_element()) + fresnel * eval_ggx(directions, ROUGHNESS)
}

fn eval_default(directions: Directions) -> DVec3 {
    eval_dielectric(directions, DVec3::splat(0.04), 1.0)
}

#[test]
fn default_extensions_match_core_material() {
    assert_matches_brdf(create_material(0.0, MaterialExtensions::default()), 1.0, eval_default);
}

#[test]
fn specular_and_ior_set_dielectric_fresnel() {
    let mut extensions = MaterialExtensions { ior: 3.0, specular_color: vec3(0.2, 1.0, 8.0), ..Default::default() };
    let texture = Texture::new([1, 1], 4, &[0, 0, 0, 153], ColorSpace::Linear).unwrap();
    extensions[ExtensionMap::Specular] = Some(TextureBinding::new(Arc::new(texture)));
    assert_matches_brdf(create_material(0.0, extensions), 1.0, |directions| {
        eval_dielectric(directions, dvec3(0.05, 0.25, 1.0), 0.6)
    });
}

#[test]
fn clearcoat_mixes_second_lobe_by_fresnel() {
    let extensions = MaterialExtensions { clearcoat: 0.8, clearcoat_roughness: 0.3, ..Default::default() };
    assert_matches_brdf(create_material(0.0, extensions), 1.0, |directions| {
        let weight = 0.8 * eval_schlick(DVec3::splat(0.04), directions.view.z).x;
        eval_default(directions) * (1.0 - weight) + weight * eval_ggx(directions, 0.3)
    });
}

#[test]
fn sheen_adds_charlie_lobe_and_scales_base_by_its_albedo() {
    let eval_sheen = |light: DVec3, view: DVec3| {
        let (sine, alpha) = ((1.0 - libm::pow((light + view).normalize().z, 2.0)).sqrt(), 0.36);
        (2.0 + 1.0 / alpha) * libm::pow(sine, 1.0 / alpha) / TAU / (4.0 * (light.z + view.z - light.z * view.z))
    };
    let extensions =
        MaterialExtensions { sheen_color: vec3(0.1, 0.3, 0.5), sheen_roughness: 0.6, ..Default::default() };
    assert_matches_brdf(create_material(0.0, extensions), 1.0, |directions| {
        let samples = (0..4096).map(|index| {
            let (z, (y, x)) = ((f64::from(index / 64) + 0.5) / 64.0, libm::sincos(f64::from(index % 64) * TAU / 64.0));
            eval_sheen((dvec3(x, y, 0.0) * (1.0 - z * z).sqrt()).with_z(z), directions.view) * z
        });
        let albedo = samples.sum::<f64>() * TAU / 4096.0;
        eval_default(directions) * (1.0 - 0.5 * albedo)
            + dvec3(0.1, 0.3, 0.5) * eval_sheen(directions.light, directions.view)
    });
}

#[test]
fn anisotropy_stretches_lobe_along_rotated_tangent() {
    let extensions = MaterialExtensions { anisotropy: 0.8, anisotropy_rotation: 0.5, ..Default::default() };
    assert_matches_brdf(create_material(1.0, extensions), 1.0, |Directions { light, view, half }| {
        let (sine, cosine) = libm::sincos(0.5);
        let to_frame = |vector: DVec3| vector.truncate().rotate((cosine, -sine).into()).extend(vector.z);
        let alphas = dvec3(0.25 + 0.75 * 0.64, 0.25, 1.0);
        let distribution =
            1.0 / (PI * alphas.x * alphas.y * libm::pow((to_frame(half) / alphas).length_squared(), 2.0));
        let visibility =
            0.5 / (light.z * (to_frame(view) * alphas).length() + view.z * (to_frame(light) * alphas).length());
        eval_schlick(BASE_COLOR, view.dot(half)) * distribution * visibility
    });
}

#[test]
fn diffuse_transmission_moves_diffuse_light_to_other_side() {
    let color = dvec3(0.2, 0.9, 0.4);
    let extensions = MaterialExtensions {
        diffuse_transmission: 0.75,
        diffuse_transmission_color: color.as_vec3(),
        specular: 0.0,
        ..Default::default()
    };
    assert_matches_brdf(create_material(0.0, extensions.clone()), 1.0, |_| BASE_COLOR * 0.25 / PI);
    assert_matches_brdf(create_material(0.0, extensions), -1.0, |_| color * 0.75 / PI);
}

fn create_white_furnace(size: u32) -> RenderFixture {
    let mut fixture = RenderFixture::new_orthographic(size, size);
    let environment = Arc::new(Environment::new([8, 4], vec![Vec3::splat(0.5); 32]).unwrap());
    fixture.settings.environment_light = Some(EnvironmentLight { visible: true, ..EnvironmentLight::new(environment) });
    fixture.settings.shading = Shading::Pbr;
    fixture
}

/// The reference integrates Airy's reflectance over the visible spectrum, with the color matching functions of Wyman,
/// Sloan and Shirley (2013).
#[test]
fn iridescence_matches_spectral_interference() {
    let mut fixture = create_white_furnace(3);
    for thickness in [120.0, 250.0, 330.0, 420.0] {
        let (mut xyz, mut white) = (DVec3::ZERO, DVec3::ZERO);
        for wavelength in (380..780).map(f64::from) {
            let eval_lobe = |mean: f64, width: f64| libm::exp(-0.5 * libm::pow((wavelength - mean) / width, 2.0));
            let x = 1.065 * eval_lobe(595.8, 33.33) + 0.366 * eval_lobe(446.8, 19.44);
            let sensitivity = dvec3(x, 1.014 * eval_lobe(556.3, 41.7), 1.839 * eval_lobe(449.8, 22.9));
            let (top, bottom) = (-1.0 / 3.0_f64, 0.5 / 3.5_f64);
            let interference = 2.0 * top * bottom * libm::cos(2.0 * TAU * 2.0 * thickness / wavelength);
            xyz += sensitivity * (top * top + bottom * bottom + interference)
                / (1.0 + libm::pow(top * bottom, 2.0) + interference);
            white += sensitivity;
        }
        let xyz = xyz / white;
        let rows = [dvec3(3.2405, -1.5371, -0.4985), dvec3(-0.9693, 1.876, 0.0416), dvec3(0.0556, -0.204, 1.0572)];
        let mean = xyz.element_sum() / 3.0;
        let expected = DVec3::from(rows.map(|row| row.dot(xyz - mean) + mean));
        let film = MaterialExtensions {
            iridescence: 1.0,
            iridescence_ior: 2.0,
            iridescence_thickness: [0.0, thickness as f32],
            ..Default::default()
        };
        fixture.instances.clear();
        fixture.add_instance(&create_quad(4.0, 0.0), Material { base_color: Vec4::W, ..create_material(0.0, film) });
        assert_color_near(fixture.render_frame().pixel(1, 1), expected * 0.5, 9.0);
    }
}

#[test]
fn white_materials_vanish_in_white_furnace() {
    let (mut fixture, sphere) = (create_white_furnace(24), Shape::Sphere { radius: 0.9 }.mesh_data());
    let default = MaterialExtensions::default;
    let extensions = [
        None,
        Some(MaterialExtensions { ior: 2.4, specular: 0.7, anisotropy: 0.8, ..default() }),
        Some(MaterialExtensions { clearcoat: 1.0, sheen_color: Vec3::ONE, sheen_roughness: 0.4, ..default() }),
        Some(MaterialExtensions { transmission: 0.7, thickness: 0.5, diffuse_transmission: 0.5, ..default() }),
    ];
    for extensions in extensions {
        for (metallic, roughness) in [(0.0, 0.0), (0.0, 0.5), (0.0, 1.0), (0.5, 0.3), (1.0, 0.1), (1.0, 1.0)] {
            fixture.instances.clear();
            let extensions = extensions.clone().map(Box::new);
            fixture.add_instance(&sphere, Material { metallic, roughness, extensions, ..Material::default() });
            fixture.render_frame().pixels().iter().for_each(|&pixel| assert_color_near(pixel, DVec3::splat(0.5), 1.0));
        }
    }
}

#[test]
fn environment_sun_lights_by_cosine_and_leaves_shade_lit_by_sky() {
    let mut pixels = vec![Vec3::splat(0.1); 256 * 128];
    pixels[63 * 256 + 192] += 3000.0;
    let mut fixture = RenderFixture::new_orthographic(3, 3);
    fixture.settings.shading = Shading::Lambert;
    fixture.settings.environment_light =
        Some(EnvironmentLight::new(Arc::new(Environment::new([256, 128], pixels).unwrap())));
    let (sun_direction, sun_irradiance) = (dvec3(1.0, 0.012, 0.012), 3000.0 * (TAU / 256.0) * (PI / 128.0));
    for angle in [-1.3, -0.5, 0.0, 0.5, 1.3] {
        let rotation = Quat::from_rotation_y(angle);
        fixture.instances.clear();
        fixture.add_instance(&create_quad(9.0, 0.0), Material::default()).world_from_object =
            Affine3::from_quat(rotation);
        let cosine = (rotation * Vec3::Z).as_dvec3().dot(sun_direction).max(0.0);
        assert_color_near(fixture.render_frame().pixel(1, 1), DVec3::splat(0.1 + sun_irradiance / PI * cosine), 1.5);
    }
}
