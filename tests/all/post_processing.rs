//! Linear HDR output, bloom, emissive lines and the tint of water, compared with closed-form results.

use alberti::math::{Aabb, Color, DVec3, Vec3, Vec4, dvec3, vec3, vec4};
use alberti::model::{Material, MeshData, Topology};
use alberti::render::{Frame, Renderer, Shading, Tonemap, WaterVolume};

use crate::support::cli_fixture::{CliFixture, has_tools};
use crate::support::render_fixture::*;

const EMITTER_SCENE: &str = "
render = { size = '40x20', background = 'none', exposure = 2, antialias = 'off' }
camera = { position = [0, 0, 4], look_at = [0, 0, 0] }
light = [{ type = 'directional', direction = [0, 0, 1], intensity = 1 }]
object = [{ shape = 'box', size = 1, position = [0, 1, 0], material = 'lamp' }]
material.lamp = { color = 'black', emissive = '#ff00bc', emissive_intensity = 3 }
";

fn render_linear_frame(fixture: &RenderFixture) -> Frame {
    let mut frame = Frame::new(fixture.size[0], fixture.size[1]).unwrap();
    frame.enable_linear_pixels().unwrap();
    Renderer::new().render(&fixture.as_view(), &mut frame);
    frame
}

fn get_linear_pixel(frame: &Frame, x: u32, y: u32) -> Vec4 {
    frame.linear_pixels()[(y * frame.size()[0] + x) as usize].into()
}

/// Creates a square frame with an emitter of `radiance` at its center, an eighth as wide as the frame.
fn create_bloom_fixture(size: u32, radiance: Vec3) -> RenderFixture {
    let mut fixture = RenderFixture::new_orthographic(size, size);
    (fixture.settings.shading, fixture.settings.bloom) = (Shading::Pbr, 0.5);
    fixture.add_instance(&create_quad(0.125, 0.0), Material { emissive: radiance, ..create_material(Vec4::W) });
    fixture
}

#[test]
fn exr_holds_exposed_radiance() {
    if !has_tools(&["ffmpeg"]) {
        return;
    }
    let fixture = CliFixture::new();
    fixture.write_file("lamp.toml", EMITTER_SCENE);
    fixture.run_command("render lamp.toml -o out.exr");
    let bytes = fixture.decode_with_ffmpeg("out.exr", "gbrapf32le");
    let get_pixel = |x: usize, y: usize| {
        Vec4::from([2, 0, 1, 3].map(|plane| f32::from_le_bytes(bytes.as_chunks().0[(plane * 20 + y) * 40 + x])))
    };
    let (emitter, expected) = (get_pixel(20, 4), vec4(6.0, 0.0, 6.0 * 0.502_886, 1.0));
    assert!(emitter.abs_diff_eq(expected, 1e-3), "{emitter}");
    assert_eq!(get_pixel(20, 15), Vec4::ZERO);

    fixture.run_command("bench lamp.toml --frames 1 -o bench.exr");
    assert_eq!(fixture.read_file("bench.exr"), fixture.read_file("out.exr"));
}

#[test]
fn exr_sequence_resumes_until_bloom_changes() {
    let fixture = CliFixture::new();
    let command = "render moving.toml --frames 2 -o {frame}.exr --skip-existing";
    fixture.run_command(command);
    assert!(fixture.run_command(command).contains("2 files skipped"));
    assert!(!fixture.run_command(&format!("{command} --bloom 1")).contains("skipped"));
}

#[test]
fn exr_is_rejected_for_8_bit_images() {
    let fixture = CliFixture::new();
    fixture.assert_failure("render still.toml -o a.exr --reference b.png", 2, &["--reference", "EXR"]);
    for command in [
        "render still.toml -o a.png --reference b.png --difference c.exr",
        "simulate still.toml --plot c.exr",
        "path still.toml -o c.exr",
    ] {
        fixture.assert_failure(command, 1, &["c.exr", "must end in"]);
    }
    let error = Frame::new(2, 2).unwrap().save(fixture.get_path("a.exr")).unwrap_err();
    assert!(error.to_string().contains("enable_linear_pixels") && !fixture.get_path("a.exr").exists());
}

#[test]
fn bloom_adds_strength_times_radiance_above_white() {
    let frame = render_linear_frame(&create_bloom_fixture(256, vec3(5.0, 2.5, 0.0)));
    let sum: DVec3 = frame.linear_pixels().iter().map(|&pixel| Vec4::from(pixel).truncate().as_dvec3()).sum();
    let mean = sum / (32.0 * 32.0);
    assert!(mean.abs_diff_eq(dvec3(5.0 + 0.5 * 4.0, 2.5 + 0.5 * 2.0, 0.0), 0.02), "{mean}");
}

#[test]
fn bloom_is_independent_of_resolution() {
    let compute_profile = |size: u32| {
        let frame = render_linear_frame(&create_bloom_fixture(size, Vec3::splat(5.0)));
        // Each value is the mean of the two pixels beside a line at a fixed fraction of the width.
        [10, 11, 12]
            .map(|sixteenths| size * sixteenths / 16)
            .map(|x| (get_linear_pixel(&frame, x - 1, size / 2).x + get_linear_pixel(&frame, x, size / 2).x) / 2.0)
    };
    let expected = compute_profile(256);
    for size in [128, 352, 512] {
        let actual = compute_profile(size);
        // The absolute term covers the faint tail, whose shape depends on how the blurs align with pyramid levels.
        let is_near = |index: usize| (actual[index] - expected[index]).abs() < 0.2 * expected[index] + 0.002;
        assert!((0..3).all(is_near), "size {size}: expected {expected:?}, got {actual:?}");
    }
}

#[test]
fn bloom_screens_over_opaque_and_transparent_backgrounds() {
    let mut fixture = create_bloom_fixture(67, vec3(30.0, 15.0, 0.0));
    let (linear_frame, transparent_frame) = (render_linear_frame(&fixture), fixture.render_frame());
    assert_eq!(linear_frame.pixels(), transparent_frame.pixels());
    fixture.settings.background = Color::rgb(0, 0, 255);
    let opaque_frame = fixture.render_frame();
    for x in 40..48 {
        let glow = get_linear_pixel(&linear_frame, x, 33).as_dvec4();
        let opacity = glow.truncate().map(|channel| 1.0 - libm::exp(-channel));
        assert_color_near(opaque_frame.pixel(x, 33), opacity.with_z(1.0), 1.0);
        let pixel = transparent_frame.pixel(x, 33);
        assert_color_near(pixel, opacity / opacity.x, 1.0);
        assert!(pixel[3] > 0 && (f64::from(pixel[3]) - 255.0 * opacity.x).abs() < 1.0, "{pixel:?}");
        assert!((glow.w - opacity.x).abs() < 1e-4);
    }
}

#[test]
fn bloom_ignores_radiance_up_to_white() {
    for size in [1, 2, 3, 33] {
        create_bloom_fixture(size, Vec3::splat(9.0)).render_frame();
        let mut fixture = create_bloom_fixture(size, Vec3::ONE);
        fixture.settings.background = Color::rgb(255, 255, 255);
        let frame = fixture.render_frame();
        fixture.settings.bloom = 0.0;
        assert_eq!(frame, fixture.render_frame());
    }
}

#[test]
fn lines_and_points_without_normals_add_emission() {
    for topology in [Topology::Lines, Topology::Points] {
        let mut fixture = RenderFixture::new_orthographic(9, 9);
        (fixture.settings.shading, fixture.settings.tonemap) = (Shading::Pbr, Tonemap::Neutral);
        let material = Material {
            emissive: vec3(4.0, 4.0, 0.5),
            emissive_map: Some(create_srgb_texture([1, 1], 3, &[255, 0, 255])),
            ..create_material(vec4(0.25, 0.25, 0.25, 1.0))
        };
        let mut mesh = MeshData { topology, ..create_triangles(&[Vec3::ZERO, Vec3::X]) };
        mesh.uvs[0] = vec![Default::default(); 2];
        fixture.add_instance(&mesh, material);
        let frame = render_linear_frame(&fixture);
        let covered = Vec::from_iter(frame.linear_pixels().iter().filter(|pixel| pixel[3] > 0.0));
        let is_expected = |pixel: &&[f32; 4]| Vec4::from(**pixel).abs_diff_eq(vec4(4.25, 0.25, 0.75, 1.0), 1e-2);
        assert!(!covered.is_empty() && covered.iter().all(is_expected), "{topology:?}: {covered:?}");
    }
}

#[test]
fn water_tints_by_ray_length_inside_volume() {
    const BACK_FACE_DEPTH: f64 = 6.0;
    for (mut fixture, depth) in [
        (RenderFixture::new(16, 16), Some(2.0)),
        (RenderFixture::new(16, 16), Some(20.0)),
        (RenderFixture::new(16, 16), None),
        (RenderFixture::new_orthographic(16, 16), Some(3.0)),
        (RenderFixture::new_orthographic(16, 16), None),
    ] {
        let position = fixture.camera.position;
        let min = position - vec3(9.0, 9.0, BACK_FACE_DEPTH as f32);
        let volume = WaterVolume { bounds: Aabb { min, max: position + 9.0 }, color: Color([0, 0, 255, 153]) };
        (fixture.settings.water_volumes, fixture.settings.background) = ([volume].into(), Color::rgb(255, 255, 0));
        if let Some(depth) = depth {
            let material = create_material(vec4(1.0, 1.0, 0.0, 1.0));
            fixture.add_instance(&create_quad(30.0, position.z - depth as f32), material);
        }
        let frame = fixture.render_frame();
        for (x, y) in fixture.iter_pixel_coordinates() {
            let depth_in_water = depth.map_or(BACK_FACE_DEPTH, |depth| BACK_FACE_DEPTH.min(depth));
            let length = fixture.compute_pixel_ray(x, y).direction.length() * depth_in_water;
            let transmittance = libm::pow(0.4, length / 6.0);
            assert_color_near(frame.pixel(x, y), dvec3(transmittance, transmittance, 0.6 * (1.0 - transmittance)), 1.0);
        }
        fixture.camera.position.z += 10.0;
        assert_eq!(fixture.render_frame().pixel(8, 8), [255, 255, 0, 255]);
    }
}
