//! The input recording file format.

use alberti::formats::{Recorder, Recording};
use alberti::math::{Ray, Rng, Vec2, vec2};
use alberti::scene::Scene;
use alberti::world::{Input, State};

use crate::support::cli_fixture::CliFixture;

fn generate_random_inputs(rng: &mut Rng) -> Vec<Input> {
    let mut generate_repeated_input = |_| {
        let [jump, dive, fire, swing, left_flipper, right_flipper, has_click] = [0; 7].map(|_| rng.next_index(4) == 0);
        let (movement, look) = (vec2(rng.next_in_range(-1.0..1.0), 1.0), vec2(rng.next_f32() * 1e-9, -rng.next_f32()));
        let click = has_click.then(|| Ray::new(rng.next_unit_vector() * 1e5, rng.next_unit_vector()));
        std::iter::repeat_n(
            Input { movement, look, click, jump, dive, fire, swing, left_flipper, right_flipper, ..Input::default() },
            rng.next_index(40),
        )
    };
    (0..12).flat_map(&mut generate_repeated_input).collect()
}

#[test]
fn recording_round_trips_and_tolerates_truncation() {
    let (directory, inputs) = (tempfile::tempdir().unwrap(), generate_random_inputs(&mut Rng::new(1)));
    let path = directory.path().join("run.txt");
    let mut recorder = Recorder::create(&path, 7).unwrap();
    inputs.iter().for_each(|input| recorder.record_input(input).unwrap());
    let collect_inputs = |recording: Recording| Vec::from_iter((0..).map_while(|step| recording.input_at(step)));
    assert!(collect_inputs(Recording::load(&path).unwrap()).len() + 15 >= inputs.len());
    recorder.finish().unwrap();
    assert_eq!(collect_inputs(Recording::load(&path).unwrap()), inputs);

    let text = std::fs::read_to_string(&path).unwrap();
    assert_eq!(
        collect_inputs(Recording::parse(&text.replace('\n', "\r\n\r\n").to_uppercase(), "run").unwrap()),
        inputs
    );
    for length in "alberti recording 1\nscene 0000000000000007\n".len()..text.len() {
        assert!(
            inputs.starts_with(&collect_inputs(Recording::parse(&text[..length], "run").unwrap())),
            "truncated to {length} bytes"
        );
    }
}

#[test]
fn random_actions_round_trip_bit_identically() {
    let (directory, mut rng, mut input) = (tempfile::tempdir().unwrap(), Rng::new(2), Input::default());
    let names = ["dash", "Dash", "jump", "move", "move_left", "move_right", "7", "ダッシュ", "a\"b"];
    let inputs = Vec::from_iter((0..2000).map(|_| {
        input.finish_step();
        while rng.next_index(3) == 0 {
            for _ in 0..=rng.next_index(3) {
                input.set_action(names[rng.next_index(names.len())], rng.next_index(2) == 0).unwrap();
            }
        }
        match rng.next_index(30) {
            0 => Input { jump: !input.jump, ..input },
            1 => Input { movement: Vec2::ZERO, look: vec2(-0.0, 0.0), ..input },
            _ => input,
        }
    }));
    let path = directory.path().join("run.txt");
    let mut recorder = Recorder::create(&path, 7).unwrap();
    inputs.iter().for_each(|input| recorder.record_input(input).unwrap());
    let error = recorder.record_input(&Input { look: Vec2::NAN, ..input }).unwrap_err();
    assert!(error.to_string().contains("`look`"), "{error}");
    recorder.finish().unwrap();
    let recording = Recording::load(&path).unwrap();
    assert_eq!(recording.step_count(), 2000);
    for (step, expected) in (0..).zip(inputs) {
        // The text distinguishes the signs of zero.
        assert_eq!(format!("{:?}", recording.input_at(step).unwrap()), format!("{expected:?}"), "step {step}");
    }
}

#[test]
fn formats_1_and_2_hold_buttons_until_next_line() {
    for version in [1, 2] {
        let text = format!("alberti recording {version}\nscene any\n0 move 0 1 fire left\n2\n");
        let recording = Recording::parse(&text, "run.txt").unwrap();
        let expected = Input { movement: Vec2::Y, fire: true, left_flipper: true, ..Input::default() };
        assert_eq!([0, 1, 2].map(|step| recording.input_at(step).unwrap()), [expected, expected, Input::default()]);
        assert!(expected.is_held("left_flipper"));
    }
}

/// Format 1 and its fingerprint must remain readable.
#[test]
fn fingerprint_ignores_formatting_and_appearance() {
    let parse_scene = |text: &str| Scene::parse(text, "a.toml").unwrap();
    let original = parse_scene("[[object]]\nshape = 'box'\nsize = 2\nbody = {}");
    assert_eq!(original.fingerprint(), 0xf866_a6e5_aad4_d223);
    let text = format!("alberti recording 1\nscene {:x}\n2 move 0 1 jump\n5\n", original.fingerprint());
    let recording = Recording::parse(&text, "run.txt").unwrap();
    assert_eq!(
        [1, 2, 4, 5, 6].map(|step| recording.input_at(step).map(|input| input.movement)),
        [Some(Vec2::ZERO), Some(Vec2::Y), Some(Vec2::Y), Some(Vec2::ZERO), None]
    );

    let mut restyled = parse_scene(
        "# A box.\r\nrender.ambient = 1\r\nobject = [{ size = 2.0, color = 'red', shape = \"box\", body = {} }]",
    );
    restyled.replay(recording.clone()).unwrap();
    assert_eq!(restyled.count_steps_to(restyled.simulation_duration()), Ok(6));
    let error =
        parse_scene("[[object]]\nshape = 'box'\nsize = 3\nbody = {}").replay(recording).unwrap_err().to_string();
    assert!(error.contains("run.txt") && error.contains("not recorded in a.toml"), "{error}");
}

#[test]
fn invalid_recording_reports_line_and_message() {
    for (text, expected_line, expected_message) in [
        ("[camera]\n", "line 1", "not a recording"),
        ("alberti recording 4\n", "line 1", "format 4"),
        ("alberti recording 3\nscene any\n0 press\n", "line 3", "name of an action"),
        ("alberti recording 3\nscene any\n0 press a hold a\n", "line 3", "twice"),
        ("alberti recording 3\nscene any\n0 hold a\u{1}\n", "line 3", "control characters"),
        ("alberti recording 3\nscene any\n0 not dash\n", "line 3", "`not` needs"),
        ("alberti recording 1\n0 jump\n", "line 2", "expected `scene`"),
        ("alberti recording 1\nscene any\n4\n4\n", "line 4", "must increase"),
        ("alberti recording 1\nscene any\n0 move 0 nan\n", "line 3", "2 numbers"),
        ("alberti recording 1\nscene 1f\n0 jmup\n1\n", "line 3", "`jmup`"),
    ] {
        let error = Recording::parse(text, "run.txt").unwrap_err().to_string();
        assert!(
            error.contains("run.txt") && error.contains(expected_line) && error.contains(expected_message),
            "{error}"
        );
    }
}

#[test]
fn stored_format_1_recording_replays_in_scene_with_model() {
    let mut scene = Scene::load("tests/data/recordings/ramp.toml").unwrap();
    scene.replay(Recording::load("tests/data/recordings/ramp-format-1.txt").unwrap()).unwrap();
    assert_eq!(scene.count_steps_to(scene.simulation_duration()), Ok(60));
    let mut state = State::new(&scene);
    (0..60).for_each(|_| state.step(&Input::default()));
    let position = state.simulation()[state.body("player").unwrap()].position();
    assert!(position.z < -1.0 && position.x.abs() < 0.01, "{position}");
}

#[test]
fn recording_of_version_0_1_0_replays_in_each_built_in_scene() {
    let released_fingerprints = [
        ("arena", "7024bd7db79087ae"),
        ("chain", "5d725d828ffd03c4"),
        ("diver", "3298fd88f73836ae"),
        ("floating", "6e8579220c82becd"),
        ("gate", "4b987bfa78fd63ba"),
        ("lines-of-sight", "8097a5cc55c03dda"),
        ("materials", "c5557c1df61ced28"),
        ("shapes", "bf03aac8f48658fd"),
        ("ship", "23c53cd1f656c2d9"),
        ("showcase", "0293d5aa440566ae"),
        ("smoke", "584eb3e952491151"),
        ("stacked-boxes", "2e49bc7c212840bf"),
        ("the-glass", "c2c282dc3eedfe96"),
        ("three-lights", "7e279a3cdf85497f"),
        ("throw", "282d554b2e5a1517"),
        ("tower", "fa11ed39e1c0db9a"),
        ("two-floors", "5b9d6fce233dd28f"),
        ("village", "88ace20bec349200"),
    ];
    let parse_recording =
        |fingerprint| Recording::parse(&format!("alberti recording 1\nscene {fingerprint}\n0\n"), "run.txt").unwrap();
    for (name, fingerprint) in released_fingerprints {
        let result = Scene::load(name).unwrap().replay(parse_recording(fingerprint));
        assert!(result.is_ok(), "{name}: {result:?}");
    }
    let (_, tower_fingerprint) = released_fingerprints.into_iter().find(|entry| entry.0 == "tower").unwrap();
    assert!(Scene::load("smoke").unwrap().replay(parse_recording(tower_fingerprint)).is_err());
}

#[test]
fn recording_is_rejected_only_if_simulated_geometry_changes() {
    let fixture = CliFixture::new();
    let format_model = |height: f32| format!("v -4 0 4\nv 4 0 4\nv 0 0 -4\nv 0 {height} -5\nf 1 2 3\nf 3 2 4\n");
    let ball = "{ shape = 'sphere', body = {} }";
    let agent = "{ shape = 'plane', size = 20 }, { shape = 'box', position = [6, 0.5, 6], agent = { go_to = 'goal' } }";
    let goal = "{ name = 'goal', position = [-6, 0, 6] }";
    for (objects, is_simulated) in [
        (format!("{ball}, {{ model = 'a.obj' }}"), false),
        (format!("{ball}, {{ model = 'a.obj', body = {{ type = 'static' }} }}"), true),
        ("{ name = 'body', body = {} }, { model = 'a.obj', parent = 'body' }".into(), true),
        (format!("{agent}, {goal}, {{ model = 'a.obj' }}"), true),
        (format!("{agent}, {goal}, {{ model = 'a.obj', decoration = true }}"), false),
        (format!("{agent}, {goal}, {{ model = 'a.obj', decoration = true, parent = 'goal' }}"), true),
    ] {
        fixture.write_file("scene.toml", format!("object = [{objects}]"));
        fixture.write_file("a.obj", format_model(1.0));
        let fingerprint = Scene::load(fixture.get_path("scene.toml")).unwrap().fingerprint();
        Recorder::create(fixture.get_path("run.txt"), fingerprint).unwrap().record_input(&Input::default()).unwrap();
        let command = "simulate scene.toml --replay run.txt";

        fixture.write_file("a.mtl", "newmtl red\nKd 1 0 0");
        fixture.write_file("a.obj", format!("# Recolored.\nmtllib a.mtl\nusemtl red\n{}", format_model(1.0)));
        fixture.run_command(command);

        fixture.write_file("a.obj", format_model(1.001));
        if is_simulated {
            fixture.assert_failure(command, 1, &["run.txt", "a model that affects the simulation", "a.obj"]);
        } else {
            fixture.run_command(command);
        }
    }
}
