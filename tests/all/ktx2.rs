//! KTX2 images, and `KHR_texture_basisu`.
//!
//! The Basis Universal encoder made the files in `tests/data/ktx2` from the image of [`get_expected_pixel`].

use std::fs;
use std::path::{Path, PathBuf};

use alberti::formats::load_sprite;
use alberti_image::decode::DecodedImage;
use serde_json::json;

use crate::support::gltf_builder::{GltfBuilder, write_test_png};

const SIZE: [u32; 2] = [10, 7];
const FILE_NAMES: [&str; 4] = ["etc1s_rgb", "etc1s_rgba_mipmaps", "uastc_rgb", "uastc_rgba_zstd_mipmaps"];

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/data/ktx2/{name}.ktx2"))
}

fn read_fixture(name: &str) -> Vec<u8> {
    fs::read(get_fixture_path(name)).unwrap()
}

/// Each 4×4 block has its own color and alpha, and its odd rows are brighter.
fn get_expected_pixel(x: usize, y: usize, has_alpha: bool) -> [u8; 4] {
    let (column, row, offset) = (x as u8 / 4, y as u8 / 4, y as u8 % 2 * 32);
    [32 + 80 * column + offset, 48 + 128 * row + offset, 96 + offset, if has_alpha { 240 - 96 * column } else { 255 }]
}

#[test]
fn etc1s_and_uastc_match_source_image() {
    for name in FILE_NAMES {
        let image = DecodedImage::decode(&read_fixture(name)).unwrap();
        assert_eq!(image.size, SIZE);
        for (x, y) in (0..SIZE[1] as usize).flat_map(|y| (0..SIZE[0] as usize).map(move |x| (x, y))) {
            let (actual, expected) = (image.pixel(x, y), get_expected_pixel(x, y, name.contains("rgba")));
            let max_error = (0..4).map(|channel| actual[channel].abs_diff(expected[channel])).max().unwrap();
            assert!(max_error <= 10, "{name} at ({x}, {y}): expected {expected:?}, got {actual:?}");
        }
        load_sprite(get_fixture_path(name)).unwrap();
    }
}

#[test]
fn truncated_file_is_error_and_mutated_file_does_not_panic() {
    for bytes in FILE_NAMES.map(read_fixture) {
        assert!((0..bytes.len()).all(|length| DecodedImage::decode(&bytes[..length]).is_err()));
        for (offset, mask) in (0..bytes.len()).flat_map(|offset| [0x01, 0x08, 0x80, 0xff].map(|mask| (offset, mask))) {
            let mut mutant = bytes.clone();
            mutant[offset] ^= mask;
            _ = DecodedImage::decode(&mutant);
        }
    }
}

#[test]
fn invalid_header_field_is_named_in_error() {
    for (offset, value, expected) in [
        (12, 37_u32, "must be ETC1S or UASTC LDR, got vkFormat 37"),
        (20, 100_000, "must be at most 16384, got 100000x7"),
        (20, 16, "mip level 0 must have 128 bytes of UASTC, got 96"),
        (88, 1 << 30, "mip level 0 has 1073741824 bytes at offset"),
    ] {
        let (mut bytes, mut gltf) = (read_fixture("uastc_rgba_zstd_mipmaps"), GltfBuilder::rectangle());
        bytes[offset..][..4].copy_from_slice(&value.to_le_bytes());
        let texture = gltf.add_texture(&bytes);
        gltf.with_material(json!({ "emissiveTexture": texture, "emissiveFactor": [1, 1, 1] }))
            .assert_load_error(expected);
    }
}

#[test]
fn basisu_image_takes_precedence_over_fallback() {
    let mut gltf = GltfBuilder::textured("fallback.png");
    write_test_png(&gltf.directory.path().join("fallback.png"));
    gltf.add_texture(&read_fixture("etc1s_rgb"));
    let gltf = gltf.with_value("/textures/0/extensions", json!({ "KHR_texture_basisu": { "source": 1 } }));
    let model = gltf.load().unwrap().model;
    assert_eq!(model.primitives()[0].material.base_color_map.as_ref().unwrap().texture.size(), SIZE);
}
