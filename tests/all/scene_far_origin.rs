//! Scenes in map coordinates.

use alberti::math::{DVec3, dvec3};
use alberti::scene::Scene;
use alberti::world::World;

use crate::support::cli_fixture::CliFixture;

/// An easting, an elevation and a northing that `f32` cannot represent.
const UTM_ORIGIN: DVec3 = dvec3(500_000.37, 312.4, 5_000_000.21);

/// Writes two adjacent pyramids at `origin`, as `tile0.obj` and `tile1.obj`.
fn write_tiles(fixture: &CliFixture, origin: DVec3) {
    for index in 0..2 {
        let vertices = [[0.0, 0.0, 0.0], [3.1, 0.0, 0.0], [0.0, 0.0, 3.0], [1.0, 2.3, 1.0]].map(|offset| {
            let DVec3 { x, y, z } = origin + DVec3::from(offset) + DVec3::X * 3.1 * f64::from(index);
            format!("v {x} {y} {z}\n")
        });
        fixture.write_file(&format!("tile{index}.obj"), vertices.concat() + "f 1 4 2\nf 2 4 3\nf 3 4 1\nf 1 2 3\n");
    }
}

/// Returns scene tables and command-line flags that position objects, lights and cameras relative to `origin`.
fn format_cases(origin: DVec3) -> [(String, String); 6] {
    let [position, target, light] = [[4.3, 3.2, 7.1], [2.9, 0.7, 1.3], [2.2, 3.4, 3.3]].map(|offset| {
        let DVec3 { x, y, z } = origin + DVec3::from(offset);
        format!("{x},{y},{z}")
    });
    [
        (String::new(), String::new()),
        (String::new(), format!("--position {position} --look-at {target}")),
        (format!("[camera]\nlook_at = [{target}]"), String::new()),
        (format!("[camera]\npath = [{{ time = 0, position = [{position}] }}]"), String::new()),
        (
            format!("[[object]]\nshape = 'sphere'\nposition = [{light}]\n[camera]\nposition = [{position}]"),
            String::new(),
        ),
        (format!("[[light]]\ntype = 'point'\nintensity = 20\nposition = [{light}]"), String::new()),
    ]
}

#[test]
fn scene_at_utm_coordinates_renders_as_at_origin() {
    let fixture = CliFixture::new();
    let [expected_images, actual_images] = [DVec3::ZERO, UTM_ORIGIN].map(|origin| {
        write_tiles(&fixture, origin);
        format_cases(origin).map(|(tables, flags)| {
            let tiles = "[[object]]\nmodel = 'tile0.obj'\n[[object]]\nmodel = 'tile1.obj'";
            fixture.write_file("scene.toml", format!("{tiles}\n{tables}"));
            fixture.run_command(&format!("render scene.toml -o out.png --size 128x72 {flags}"));
            fixture.read_image("out.png")
        })
    });
    for (index, (expected, actual)) in expected_images.iter().zip(&actual_images).enumerate() {
        let mismatch_count = expected.iter().zip(actual.iter()).filter(|(a, b)| a.abs_diff(**b) > 8).count();
        assert!(mismatch_count <= 30, "case {index}: {mismatch_count} channel values differ");
    }
}

#[test]
fn far_scene_reports_file_coordinates() {
    let text = format!("[[object]]\nshape = 'box'\nposition = {UTM_ORIGIN}");
    let scene = Scene::parse(&text, "far.toml").unwrap();
    let world = World::new(&scene);
    assert!(scene.bounds().center().distance(UTM_ORIGIN) < 1e-6);
    assert!(world.file_from_world().transform_point3(world.camera_target().into()).distance(UTM_ORIGIN) < 0.5);
    assert!(scene.warnings().is_empty());

    let simulated = Scene::parse(&format!("{text}\nbody = {{}}"), "far.toml").unwrap();
    assert!(simulated.warnings()[0].contains("rounded to 0.5 m"), "{:?}", simulated.warnings());
}
