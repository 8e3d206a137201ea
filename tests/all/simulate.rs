//! `alberti simulate`, and the other commands on a scene with physics.

use serde_json::{Value, json};

use crate::support::cli_fixture::{CliFixture, find_color_bounds};

/// A ball falls through a sensor and lands at 1 s. A projectile hits the floor at 0.5 s.
const FALL_SCENE: &str = "
render = { size = '96x64', shading = 'unlit' }
physics = { gravity = [0, -10, 0], dt = 0.02, duration = 2 }
object = [
    { name = 'floor', shape = 'plane', size = 9, body.type = 'static' },
    { name = 'ball', shape = 'sphere', position = [0, 5.5, 0], color = 'red', body = {} },
    { name = 'gate', shape = 'box', position = [0, 3, 0], body = { type = 'static', sensor = true } },
]
projectile = [{ name = 'dart', position = [1, 1.25, 0], velocity = [4, 0, 0], radius = 0 }]
";

fn create_fixture() -> CliFixture {
    let fixture = CliFixture::new();
    fixture.write_file("fall.toml", FALL_SCENE);
    fixture
}

fn run_json_report(fixture: &CliFixture, arguments: &str) -> Value {
    serde_json::from_str(&fixture.run_command(&format!("simulate {arguments} --json"))).unwrap()
}

#[track_caller]
fn assert_near(actual: &Value, expected: f64, tolerance: f64) {
    assert!(
        (actual.as_f64().unwrap() - expected).abs() <= tolerance,
        "expected {expected} ± {tolerance}, got {actual}"
    );
}

#[test]
fn report_lists_bodies_hits_contacts_and_sensor_events() {
    let fixture = create_fixture();
    let partial_report = run_json_report(&fixture, "fall.toml --steps 25");
    assert_eq!(partial_report["bodies"][1]["name"], "ball");
    assert_near(&partial_report["bodies"][1]["position"][1], 4.25, 1e-3);
    assert_near(&partial_report["bodies"][1]["velocity"][1], -5.0, 1e-3);
    assert!(partial_report["ms_per_step"].as_f64().unwrap() > 0.0);
    assert_eq!(partial_report["hash"], run_json_report(&fixture, "fall.toml --time 0.5 --threads 1")["hash"]);

    let full_report = run_json_report(&fixture, "fall.toml");
    assert_ne!(full_report["hash"], partial_report["hash"]);
    assert_eq!((&full_report["steps"], &full_report["bodies"][1]["asleep"]), (&json!(100), &json!(true)));
    let (hit, contact) = (&full_report["hits"]["first"][0], &full_report["contacts"]["first"][0]);
    assert_eq!((&hit["projectile"], &hit["body"]), (&json!("dart"), &json!("floor")));
    assert_near(&hit["time"], 0.5, 2e-3);
    assert_near(&hit["point"][0], 3.0, 0.01);
    assert_eq!(contact["bodies"], json!(["ball", "floor"]));
    assert_near(&contact["time"], 1.0, 0.021);

    let summary = fixture.run_command("simulate fall.toml");
    for expected in ["2.000 s in 100 steps", "(1 asleep)", "dart hit floor", "ball entered gate", "ball left gate"] {
        assert!(summary.contains(expected), "expected {expected:?} in: {summary}");
    }
}

#[test]
fn trace_has_one_row_per_moving_object_per_step() {
    let fixture = create_fixture();
    fixture.run_command("simulate fall.toml --steps 15 --trace fall.csv");
    let text = String::from_utf8(fixture.read_file("fall.csv")).unwrap();
    let rows: Vec<_> = text.lines().collect();
    assert_eq!(
        rows[..2],
        ["step,time,name,x,y,z,qx,qy,qz,qw,vx,vy,vz", "0,0,ball,0.0,5.5,0.0,0.0,0.0,0.0,1.0,0.0,0.0,0.0"]
    );
    assert_eq!(rows.len(), 1 + 16 * 2);
    let last_row: Vec<f32> =
        rows[32].strip_prefix("15,0.3,dart,").unwrap().split(',').map(|field| field.parse().unwrap()).collect();
    let expected = [2.2, 0.8, 0.0, 0.0, 0.0, 0.0, 1.0, 4.0, -3.0, 0.0];
    assert!(last_row.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-4), "{last_row:?}");
}

#[test]
fn object_names_are_escaped_in_output() {
    let fixture = CliFixture::new();
    fixture.write_file("escapes.toml", r#"object = [{ name = "=a,\"b\"\n\u001b[2J", shape = "box", body = {} }]"#);
    assert!(!fixture.run_command("simulate escapes.toml --steps 0 --trace escapes.csv").contains('\u{1b}'));
    let text = String::from_utf8(fixture.read_file("escapes.csv")).unwrap();
    assert!(text.lines().nth(1).unwrap().starts_with(r#"0,0,"'=a,""b""\n\u{1b}[2J",0.0,"#), "{text}");
    assert_eq!(run_json_report(&fixture, "escapes.toml --steps 0")["bodies"][0]["name"], "=a,\"b\"\n\u{1b}[2J");
}

#[test]
fn large_scene_summary_is_truncated_and_deterministic() {
    let fixture = CliFixture::new();
    let format_sphere = |index: u32| {
        let position = [index % 10, 1 + index / 100, index / 10 % 10]
            .map(|coordinate| f64::from(coordinate) + f64::from(index % 7) / 99.0);
        format!("[[object]]\nshape = 'sphere'\nposition = {position:?}\nbody = {{}}\n")
    };
    let floor = "[[object]]\nbody = { type = 'static', collider = 'plane' }\n";
    fixture.write_file("spheres.toml", (0..600).map(format_sphere).collect::<String>() + floor);
    let summary = fixture.run_command("simulate spheres.toml --steps 30 --plot spheres.png");
    assert!(
        summary.lines().count() < 60 && summary.contains("object 20 ") && summary.contains("and 580 more"),
        "{summary}"
    );
    for thread_count in [1, 3] {
        let hash = &run_json_report(&fixture, &format!("spheres.toml --steps 30 --threads {thread_count}"))["hash"];
        assert!(summary.contains(hash.as_str().unwrap()));
    }
}

#[test]
fn plot_axes_have_equal_scale() {
    let fixture = CliFixture::new();
    // At a launch angle of 45°, the range is 4 times the apex height.
    fixture.write_file("throw.toml", "physics.gravity = [0, -10, 0]\nprojectile = [{ velocity = [0, 10, 10] }]");
    fixture.run_command("simulate throw.toml --time 2 --plot throw.png");
    let without_legend = image::imageops::crop_imm(&fixture.read_image("throw.png"), 0, 0, 1050, 720).to_image();
    let [left, top, right, bottom] = find_color_bounds(&without_legend, [0x00, 0x62, 0xc4, 0xff]).unwrap();
    assert!(right - left > 800 && (3.8..4.1).contains(&(f64::from(right - left) / f64::from(bottom - top))));
}

#[test]
fn invalid_arguments_fail_before_writing_output() {
    let fixture = create_fixture();
    fixture.write_file("flat.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    let initial_names = fixture.list_file_names();
    fixture.assert_failure("simulate fall.toml --trace ./fall.toml", 1, &["will not be overwritten"]);
    fixture.assert_failure("simulate fall.toml --trace a.png --plot ./a.png", 1, &["written twice"]);
    fixture.assert_failure("simulate fall.toml --trace a.csv --plot a.svg", 1, &["must end in"]);
    fixture.assert_failure("simulate fall.toml --trace a.csv --time 1e9", 1, &["exceeds the limit of 1000000 steps"]);
    fixture.assert_failure("simulate fall.toml --steps 99999999999", 2, &["0..=1000000"]);
    fixture.assert_failure("simulate fall.toml --time nan", 2, &["at least 0"]);
    fixture.assert_failure("simulate fall.toml --steps 1 --time 1", 2, &["cannot be used with"]);
    fixture.assert_failure("simulate flat.obj", 1, &["no physics"]);
    fixture.assert_failure("simulate still.toml --strict", 1, &["nothing in it can move"]);
    fixture.assert_failure("render fall.toml -o a.png --time 1e9", 1, &["exceeds the limit of 1000000 steps"]);
    fixture.assert_failure(
        "render fall.toml -o a.gif --time 0..1e9 --frames 2",
        1,
        &["exceeds the limit of 1000000 steps"],
    );
    assert_eq!((fixture.list_file_names(), fixture.read_file("fall.toml")), (initial_names, FALL_SCENE.into()));
}

#[test]
fn sequence_and_bench_frames_match_single_renders() {
    let fixture = create_fixture();
    assert!(fixture.run_command("render fall.toml -o {frame}.png --fps 8 --threads 3").contains("16 files"));
    fixture.run_command("render fall.toml -o single.png --time 0.875");
    assert!(fixture.read_image("single.png") == fixture.read_image("0007.png"));
    assert!(fixture.read_image("single.png") != fixture.read_image("0006.png"));
    fixture.run_command("bench fall.toml --frames 3 -o last.png");
    fixture.run_command("render fall.toml -o end.png --time 2");
    assert!(fixture.read_image("last.png") == fixture.read_image("end.png"));
    assert!(fixture.read_image("last.png") != fixture.read_image("0000.png"));
}
