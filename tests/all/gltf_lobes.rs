//! Loading the `KHR_materials_*` extensions that add lobes, and the index of refraction in an MTL file.

use alberti::math::{Vec2, Vec3, vec3};
use alberti::model::{ColorSpace, ExtensionMap, MaterialExtensions, Texture, WrapMode};
use image::ImageFormat::Png;
use serde_json::{Value, json};

use crate::obj::{TRIANGLE_VERTICES, load_obj};
use crate::support::cli_fixture::CliFixture;
use crate::support::gltf_builder::{GltfBuilder, encode_solid_image};

/// Gives `gltf` a material with `extensions`, whose keys lack the prefix `KHR_materials_`.
fn with_lobes(gltf: GltfBuilder, extensions: Value) -> GltfBuilder {
    let entries = extensions.as_object().unwrap().iter();
    let extensions = Value::from_iter(entries.map(|(name, value)| (format!("KHR_materials_{name}"), value.clone())));
    gltf.with_material(json!({ "extensions": extensions }))
}

fn load_lobes(gltf: &GltfBuilder) -> Option<Box<MaterialExtensions>> {
    let loaded = gltf.load().unwrap();
    assert_eq!(loaded.warnings, [""; 0]);
    loaded.model.primitives()[0].material.extensions.clone()
}

#[track_caller]
fn assert_factors(extensions: Value, expected: MaterialExtensions) {
    let actual = load_lobes(&with_lobes(GltfBuilder::rectangle(), extensions)).unwrap();
    assert_eq!(format!("{actual:?}"), format!("{expected:?}"));
}

#[test]
fn every_factor_is_loaded() {
    let extensions = json!({
        "ior": { "ior": 2.4 },
        "specular": { "specularFactor": 0.1, "specularColorFactor": [1, 2, 3] },
        "transmission": { "transmissionFactor": 0.2 },
        "volume": { "thicknessFactor": 4, "attenuationDistance": 5, "attenuationColor": [0.1, 0.2, 0.3] },
        "dispersion": { "dispersion": 6 },
        "diffuse_transmission": { "diffuseTransmissionFactor": 0.3, "diffuseTransmissionColorFactor": [0.4, 0.5, 0.6] },
        "clearcoat": { "clearcoatFactor": 0.4, "clearcoatRoughnessFactor": 0.5 },
        "sheen": { "sheenColorFactor": [0.7, 0.8, 0.9], "sheenRoughnessFactor": 0.6 },
        "iridescence": {
            "iridescenceFactor": 0.7,
            "iridescenceIor": 1.8,
            "iridescenceThicknessMinimum": 50,
            "iridescenceThicknessMaximum": 900,
        },
        "anisotropy": { "anisotropyStrength": 0.8, "anisotropyRotation": -2 },
    });
    let expected = MaterialExtensions {
        ior: 2.4,
        specular: 0.1,
        specular_color: vec3(1.0, 2.0, 3.0),
        transmission: 0.2,
        thickness: 4.0,
        attenuation_distance: 5.0,
        attenuation_color: vec3(0.1, 0.2, 0.3),
        dispersion: 6.0,
        diffuse_transmission: 0.3,
        diffuse_transmission_color: vec3(0.4, 0.5, 0.6),
        clearcoat: 0.4,
        clearcoat_roughness: 0.5,
        sheen_color: vec3(0.7, 0.8, 0.9),
        sheen_roughness: 0.6,
        iridescence: 0.7,
        iridescence_ior: 1.8,
        iridescence_thickness: [50.0, 900.0],
        anisotropy: 0.8,
        anisotropy_rotation: -2.0,
        ..MaterialExtensions::default()
    };
    assert_factors(extensions, expected);
}

#[test]
fn out_of_range_factors_are_clamped() {
    let extensions = json!({
        "ior": { "ior": 0.5 },
        "transmission": { "transmissionFactor": 1e60 },
        "volume": { "thicknessFactor": -1, "attenuationDistance": 0, "attenuationColor": [-1, 2, 0.5] },
        "iridescence": { "iridescenceIor": 0 },
    });
    let expected = MaterialExtensions {
        ior: 1.0,
        transmission: 1.0,
        attenuation_color: vec3(0.0, 1.0, 0.5),
        iridescence_ior: 1.0,
        ..MaterialExtensions::default()
    };
    assert_factors(extensions, expected);
    assert_factors(json!({ "ior": { "ior": 0 } }), MaterialExtensions { ior: 0.0, ..MaterialExtensions::default() });
}

#[test]
fn every_texture_has_its_sampler_transform_and_channels() {
    let mut gltf = GltfBuilder::rectangle();
    gltf.add_texture(&encode_solid_image([10, 20, 30, 40], Png));
    let gltf = gltf.with_value("/samplers", json!([{ "wrapS": 33071 }])).with_value("/textures/0/sampler", json!(0));
    // The U offset identifies the texture.
    let make_info = |map: ExtensionMap| {
        let transform = json!({ "offset": [map as usize, 0] });
        json!({ "index": 0, "texCoord": 1, "scale": 0.5, "extensions": { "KHR_texture_transform": transform } })
    };
    use ExtensionMap::*;
    let extensions = json!({
        "specular": { "specularTexture": make_info(Specular), "specularColorTexture": make_info(SpecularColor) },
        "transmission": { "transmissionFactor": 1, "transmissionTexture": make_info(Transmission) },
        "volume": { "thicknessFactor": 1, "thicknessTexture": make_info(Thickness) },
        "diffuse_transmission": {
            "diffuseTransmissionFactor": 1,
            "diffuseTransmissionTexture": make_info(DiffuseTransmission),
            "diffuseTransmissionColorTexture": make_info(DiffuseTransmissionColor),
        },
        "clearcoat": {
            "clearcoatFactor": 1,
            "clearcoatTexture": make_info(Clearcoat),
            "clearcoatRoughnessTexture": make_info(ClearcoatRoughness),
            "clearcoatNormalTexture": make_info(ClearcoatNormal),
        },
        "sheen": {
            "sheenColorFactor": [0, 0, 1],
            "sheenColorTexture": make_info(SheenColor),
            "sheenRoughnessTexture": make_info(SheenRoughness),
        },
        "iridescence": {
            "iridescenceFactor": 1,
            "iridescenceTexture": make_info(Iridescence),
            "iridescenceThicknessTexture": make_info(IridescenceThickness),
        },
        "anisotropy": { "anisotropyStrength": 1, "anisotropyTexture": make_info(Anisotropy) },
    });
    let lobes = *load_lobes(&with_lobes(gltf, extensions)).unwrap();
    assert_eq!((lobes.clearcoat_normal_scale, lobes.sheen_color), (0.5, Vec3::Z));
    for map in ExtensionMap::ALL {
        let binding = lobes[map].as_ref().unwrap();
        assert_eq!(binding.texture_from_uv.translation, Vec2::X * map as usize as f32);
        assert_eq!((binding.uv_set, binding.wrap), (1, [WrapMode::Clamp, WrapMode::Repeat]));
        // The linear maps share one texture, of which three read the alpha channel.
        let expected = match map {
            SpecularColor | DiffuseTransmissionColor | SheenColor => {
                Texture::new([2, 2], 3, &[10, 20, 30].repeat(4), ColorSpace::Srgb)
            }
            _ => Texture::new([2, 2], 4, &[10, 20, 30, 40].repeat(4), ColorSpace::Linear),
        };
        assert_eq!(binding.texture.get_mip_chain(0), expected.unwrap().get_mip_chain(0), "{map:?}");
    }
}

#[test]
fn inactive_lobes_are_loaded_only_with_animation_pointers() {
    let mut gltf = GltfBuilder::rectangle();
    let texture = gltf.add_texture(&encode_solid_image([255; 4], Png));
    let extensions = json!({
        "ior": { "ior": 1.5 },
        "specular": {},
        "volume": { "thicknessFactor": 1, "thicknessTexture": texture },
        "clearcoat": { "clearcoatRoughnessFactor": 0.5, "clearcoatTexture": texture },
    });
    let gltf = with_lobes(gltf, extensions);
    assert!(load_lobes(&gltf).is_none());

    let gltf = gltf.with_value("/materials/0/extensions/KHR_materials_ior/ior", json!(2));
    assert!(load_lobes(&gltf).unwrap().maps.iter().all(Option::is_none));

    let gltf = gltf.with_value("/extensionsUsed", json!(["KHR_animation_pointer"]));
    assert_eq!(load_lobes(&gltf).unwrap().maps.iter().flatten().count(), 2);

    assert!(load_lobes(&gltf.with_value("/materials/0/extensions/KHR_materials_unlit", json!({}))).is_none());
}

#[test]
fn blender_4_mtl_sets_the_ior() {
    let fixture = CliFixture::new();
    for (header, ior, expected) in [
        ("# Blender 4.2.0 MTL File: 'None'", 2.0, Some(2.0)),
        ("# Blender 4.2.0 MTL File: 'None'", 1.45, None),
        ("# Blender 3.6.0 MTL File: 'None'", 2.0, None),
        ("", 2.0, None),
    ] {
        fixture.write_file("a.mtl", format!("{header}\nnewmtl m\nNi {ior}\n"));
        let model = load_obj(&fixture, format!("mtllib a.mtl\nusemtl m\n{TRIANGLE_VERTICES}f 1 2 3\n")).unwrap().model;
        assert_eq!(model.primitives()[0].material.extensions.as_ref().map(|lobes| lobes.ior), expected, "{header}");
    }
}
