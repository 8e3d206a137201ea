//! The scene keys that set `MaterialExtensions`.

use std::f32::consts::FRAC_PI_2;
use std::sync::Arc;

use alberti::math::{Affine2, Vec2, Vec3};
use alberti::model::{ExtensionMap, FilterMode, Material, MaterialExtensions};
use alberti::scene::Scene;
use alberti::world::World;
use image::RgbaImage;
use serde_json::json;

use crate::support::cli_fixture::CliFixture;
use crate::support::gltf_builder::GltfBuilder;

/// The texture keys without their suffix, in the order of `ExtensionMap::ALL`.
const TEXTURE_KEYS: &str = "specular specular_color transmission thickness diffuse_transmission \
    diffuse_transmission_color clearcoat clearcoat_roughness clearcoat_normal sheen_color sheen_roughness iridescence \
    iridescence_thickness anisotropy";

/// Returns the material of each instance of the scene `text`, which may use `model.glb`.
fn load_materials(fixture: &CliFixture, text: &str) -> Vec<Arc<Material>> {
    fixture.write_file("model.glb", GltfBuilder::rectangle().with_material(json!({})).to_glb());
    let scene = Scene::parse(&format!("render.ground_shadow = false\n{text}"), fixture.get_path("a.toml")).unwrap();
    World::new(&scene).view().instances.iter().map(|instance| instance.material.clone()).collect()
}

#[test]
fn extension_keys_set_parameters_of_shapes_and_models() {
    let text = "object = [{ shape = 'box', material = 'a' }, { model = 'model.glb', material = 'a', color = 'red' }]
        [material.a]
        ior = 1.7
        specular = 0.1
        specular_color = 'red'
        transmission = 0.2
        thickness = 3
        attenuation_color = 'lime'
        attenuation_distance = 4
        dispersion = 5
        diffuse_transmission = 0.3
        diffuse_transmission_color = 'blue'
        clearcoat = 0.4
        clearcoat_roughness = 0.5
        sheen_color = 'yellow'
        sheen_roughness = 0.6
        iridescence = 0.7
        iridescence_ior = 1.8
        iridescence_thickness = 250
        anisotropy = 0.8
        anisotropy_rotation = 90";
    let expected = MaterialExtensions {
        ior: 1.7,
        specular: 0.1,
        specular_color: Vec3::X,
        transmission: 0.2,
        thickness: 3.0,
        attenuation_color: Vec3::Y,
        attenuation_distance: 4.0,
        dispersion: 5.0,
        diffuse_transmission: 0.3,
        diffuse_transmission_color: Vec3::Z,
        clearcoat: 0.4,
        clearcoat_roughness: 0.5,
        sheen_color: Vec3::X + Vec3::Y,
        sheen_roughness: 0.6,
        iridescence: 0.7,
        iridescence_ior: 1.8,
        iridescence_thickness: [100.0, 250.0],
        anisotropy: 0.8,
        anisotropy_rotation: FRAC_PI_2,
        ..Default::default()
    };
    let materials = load_materials(&CliFixture::new(), text);
    assert_eq!(materials.len(), 2);
    for material in materials {
        assert_eq!(format!("{:?}", material.extensions.as_ref().unwrap()), format!("{expected:?}"));
    }
}

#[test]
fn equal_materials_are_shared_and_core_keys_add_no_extensions() {
    let text = "object = [
        { shape = 'box', material.metallic = 1 },
        { shape = 'box', material.clearcoat = 1 },
        { shape = 'sphere', radius = 3, material.clearcoat = 1 },
    ]";
    let materials = load_materials(&CliFixture::new(), text);
    assert!(materials[0].extensions.is_none());
    assert!(Arc::ptr_eq(&materials[1], &materials[2]));
}

#[test]
fn texture_keys_bind_their_maps_and_default_factors_to_one() {
    let fixture = CliFixture::new();
    let mut text = "[[object]]\nshape = 'box'\n[object.material]\nrepeat = 2\nfilter = 'nearest'
        clearcoat_normal_scale = 3\niridescence_thickness_min = 50\n"
        .to_owned();
    // The width of each image identifies it.
    for (width, key) in (1..).zip(TEXTURE_KEYS.split(' ')) {
        RgbaImage::from_pixel(width, 1, [128; 4].into()).save(fixture.get_path(&format!("{key}.png"))).unwrap();
        text += &format!("{key}_texture = '{key}.png'\n");
    }
    let extensions = load_materials(&fixture, &text)[0].extensions.clone().unwrap();
    for (width, map) in (1..).zip(ExtensionMap::ALL) {
        let binding = extensions[map].as_ref().unwrap();
        assert_eq!(binding.texture.size(), [width, 1]);
        assert_eq!(binding.texture_from_uv, Affine2::from_scale(Vec2::splat(2.0)));
        assert_eq!(binding.mag_filter, FilterMode::Nearest);
    }
    let MaterialExtensions { transmission, thickness, diffuse_transmission, clearcoat, .. } = *extensions;
    let MaterialExtensions { clearcoat_roughness, sheen_roughness, iridescence, anisotropy, .. } = *extensions;
    assert_eq!([transmission, thickness, diffuse_transmission, clearcoat], [1.0; 4]);
    assert_eq!([clearcoat_roughness, sheen_roughness, iridescence, anisotropy], [1.0; 4]);
    assert_eq!((extensions.sheen_color, extensions.clearcoat_normal_scale), (Vec3::ONE, 3.0));
    assert_eq!(extensions.iridescence_thickness, [50.0, 400.0]);
}

#[test]
fn thickness_of_shape_is_in_meters() {
    let fixture = CliFixture::new();
    // Over its thickness, the glass transmits `attenuation_color` of the white wall.
    for size in ["[1, 1, 1]", "[8, 4, 0.1]"] {
        let text = format!(
            "render = {{ size = '9x9', tonemap = 'none', environment = 'none' }}
            camera = {{ position = [0, 0, 5], look_at = [0, 0, 0], fov = 5 }}
            [[object]]\nshape = 'box'\nsize = 4\nposition = [0, 0, -5]\nmaterial = {{ color = 'white', unlit = true }}
            [[object]]\nshape = 'box'\nsize = {size}
            [object.material]\ncolor = 'white'\nroughness = 0\nspecular = 0\ntransmission = 1\nthickness = 0.5
            attenuation_color = '#4080c0'\nattenuation_distance = 0.5"
        );
        fixture.write_file("glass.toml", text);
        fixture.run_command("render glass.toml -o glass.png");
        let pixel = fixture.read_image("glass.png")[(4, 4)].0;
        assert!(
            pixel.iter().zip([0x40, 0x80, 0xc0]).all(|(value, expected)| value.abs_diff(expected) <= 2),
            "{pixel:?}"
        );
    }
}

#[test]
fn invalid_or_unused_extension_key_reports_its_line() {
    for (line, expected) in [
        ("ior = 0.5", "at least 1"),
        ("clearcoat = 2", "in [0, 1]"),
        ("thickness = -1", "non-negative"),
        ("attenuation_distance = 0", "greater than 0"),
        ("sheen_color = 'velvet'", "color"),
        ("transmision = 1", "did you mean `transmission`?"),
        ("thickness = 1", "no `transmission` or `diffuse_transmission`"),
        ("attenuation_color = 'red'", "no `thickness`"),
        ("clearcoat_roughness = 0.1", "no `clearcoat`"),
        ("sheen_roughness = 0.1", "no `sheen_color`"),
        ("iridescence_ior = 2", "no `iridescence`"),
        ("anisotropy_rotation = 90", "no `anisotropy`"),
        ("clearcoat_texture = 'absent.png'", "absent.png: cannot be read"),
    ] {
        let message = Scene::parse(&format!("[material.a]\nmetallic = 0\n{line}"), "a.toml").unwrap_err().to_string();
        assert!(message.contains(expected) && message.contains("a.toml:3:"), "{message}");
    }
}
