//! The normals and colors of point clouds.

use crate::support::cli_fixture::CliFixture;
use alberti::formats::{LoadOptions, load_model};
use alberti::math::{Rng, Vec3};

/// Encodes random points on the unit sphere, with the extra `properties` whose values `get_values` returns.
fn encode_sphere_ply(properties: &[&str], get_values: impl Fn(Vec3) -> Vec<f32>) -> Vec<u8> {
    const POINT_COUNT: usize = 8000;
    let declarations: String =
        ["x", "y", "z"].iter().chain(properties).map(|name| format!("property float {name}\n")).collect();
    let header =
        format!("ply\nformat binary_little_endian 1.0\nelement vertex {POINT_COUNT}\n{declarations}end_header\n");
    let mut rng = Rng::new(1);
    let points = (0..POINT_COUNT).map(|_| rng.next_unit_vector());
    let values = points.flat_map(|point| point.to_array().into_iter().chain(get_values(point)));
    header.bytes().chain(values.flat_map(f32::to_le_bytes)).collect()
}

#[test]
fn estimated_normals_of_sphere_are_radial() {
    let fixture = CliFixture::new();
    fixture.write_file("a.ply", encode_sphere_ply(&[], |_| vec![]));
    let model = load_model(fixture.get_path("a.ply"), &LoadOptions::default()).unwrap().model;
    let mesh = &model.primitives()[0].mesh;
    let normals = (0..mesh.meshlets.len()).flat_map(|meshlet| mesh.meshlet_attribute(&mesh.normal_v, meshlet));
    assert!(mesh.has_normals);
    for (position, normal) in mesh.positions().zip(normals) {
        assert!(position.dot(Vec3::from_slice(normal)).abs() > 0.97, "{normal:?} at {position}");
    }
}

#[test]
fn points_with_normals_are_lit_from_both_sides() {
    let fixture = CliFixture::new();
    let [outward, inward] = [1.0, -1.0].map(|sign| {
        fixture.write_file("a.ply", encode_sphere_ply(&["nx", "ny", "nz"], |point| (point * sign).to_array().into()));
        fixture.run_command("render a.ply --size 64x64 -o a.png");
        fixture.read_image("a.png")
    });
    assert!(outward == inward);
    // The key light is above the sphere.
    let [top, bottom] =
        [8, 56].map(|row| (24..40).map(|column| u32::from(outward[(column, row)][1])).sum::<u32>() / 16);
    assert!(top > bottom + 15, "top {top}, bottom {bottom}");
}

#[test]
fn gaussian_splat_color_is_decoded_from_dc_coefficients() {
    let fixture = CliFixture::new();
    let properties = ["nx", "ny", "nz", "f_dc_0", "f_dc_1", "f_dc_2"];
    fixture.write_file("a.ply", encode_sphere_ply(&properties, |_| vec![0.0, 0.0, 0.0, 9.0, 1.0, -1.0]));
    fixture.run_command("render a.ply --size 64x64 --tonemap none -o a.png");
    // 255 (0.5 ± 0.2821) is 199 and 56.
    assert!(fixture.read_image("a.png").pixels().filter(|pixel| pixel.0 == [255, 199, 56, 255]).count() > 1000);
}
