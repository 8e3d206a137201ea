//! End-to-end tests of `preview` on an Xvfb display, with keyboard and mouse events from xdotool.

mod session;

use std::process::Command;

use alberti::Invalid;
use alberti::formats::Recording;
use alberti::scene::Scene;
use alberti::window::{Game, InputMap, Key, MouseButton, Rules};
use alberti::world::{Input, World};
use serde_json::Value;

use self::session::{PreviewSession, wait_until};
use crate::support::cli_fixture::{
    BACKGROUND_COLOR, BLUE, CliFixture, RED, STATIC_CAMERA, TWO_BOXES_SCENE, find_color_bounds, get_center_pixel,
    has_tools,
};

/// A red capsule with a walker controller on a floor, seen by a static camera.
const WALKER_SCENE: &str = r##"
[render]
size = "160x120"
shading = "unlit"
background = "#2060a0"

[camera]
position = [0, 3, 9]
look_at = [0, 1, 0]

[[object]]
shape = "box"
size = [400, 1, 400]
position = [0, -0.5, 0]
body = { type = "static" }

[[object]]
name = "player"
shape = "capsule"
radius = 0.4
length = 1
position = [0, 0.9, 0]
color = "red"
controller = { type = "walker" }
"##;

#[test]
fn preview_without_display_suggests_render() {
    CliFixture::new().assert_failure("preview still.toml", 1, &["no display", "alberti render"]);
}

#[test]
fn window_and_screenshot_at_any_size_match_render() {
    let Some(mut session) = PreviewSession::start("still") else { return };
    session.fixture.write_file("still-001.png", "existing contents");
    for (width, height) in [(160, 120), (301, 203), (64, 48)] {
        session.run_xdotool(&format!("windowsize WINDOW {width} {height}"));
        session.fixture.run_command(&format!("render still.toml --size {width}x{height} -o expected.png"));
        let image = session.take_screenshot();
        assert!(image == session.fixture.read_image("expected.png"), "at {width}x{height}");
        assert_eq!((get_center_pixel(&image), image.get_pixel(0, 0).0), (RED, BACKGROUND_COLOR));
        wait_until("the image on the screen", || session.is_displayed(&image).then_some(()));
    }
    assert_eq!(session.fixture.read_file("still-001.png"), b"existing contents");
    let has_frame_rate = |title: &String| title.starts_with("still.toml - alberti - ") && title.contains(" fps");
    wait_until("the frame rate", || Some(session.run_xdotool("getwindowname WINDOW")).filter(has_frame_rate));
    session.quit();
}

#[test]
fn antialiasing_is_off_in_motion_and_on_at_rest_unless_explicit() {
    // The front box has slanted edges, and the body behind the camera never stops.
    let boxes = TWO_BOXES_SCENE.replace("color = \"red\"", "color = 'red'\nrotation = [0, 0, 20]");
    let hidden_body =
        "[[object]]\nshape = 'box'\nposition = [0, 0, 9]\nbody = { type = 'kinematic', spin = [0, 90, 0] }";
    let scene_text = [&boxes, hidden_body, STATIC_CAMERA].concat();
    for (flags, motion_mode, rest_mode) in
        [("", "off", "4x"), ("--antialias off", "off", "off"), ("--antialias 4x", "4x", "4x")]
    {
        let Some(mut session) = PreviewSession::start_with_scene(&scene_text, flags) else { return };
        // The label of a paused preview is below this region.
        let crop_top = |image| image::imageops::crop_imm(&image, 0, 0, 160, 80).to_image();
        let [motion_image, rest_image] = [motion_mode, rest_mode].map(|mode| {
            session.fixture.run_command(&format!("render game.toml --antialias {mode} -o expected.png"));
            crop_top(session.fixture.read_image("expected.png"))
        });
        assert_eq!(motion_image == rest_image, motion_mode == rest_mode);
        wait_until("the frame in motion", || session.is_displayed(&motion_image).then_some(()));
        assert!(crop_top(session.take_screenshot()) == rest_image, "{flags}");
        session.run_xdotool("key Return");
        wait_until("the idle state", || session.run_xdotool("getwindowname WINDOW").ends_with("idle").then_some(()));
        assert!(session.is_displayed(&rest_image), "{flags}");
        session.run_xdotool("key Return");
        wait_until("the frame in motion again", || session.is_displayed(&motion_image).then_some(()));
        session.quit();
    }
}

#[test]
fn camera_at_rest_is_antialiased_without_further_input() {
    let Some(mut session) = PreviewSession::start("still") else { return };
    session.run_xdotool("click 4");
    wait_until("the idle state", || session.run_xdotool("getwindowname WINDOW").ends_with("idle").then_some(()));
    session.run_xdotool("click 4");
    // Two wheel notches bring the camera to 4 × 0.85² m.
    session.fixture.write_file("near.toml", [TWO_BOXES_SCENE, &STATIC_CAMERA.replace("4]", "2.89]")].concat());
    session.fixture.run_command("render near.toml -o expected.png");
    let expected = session.fixture.read_image("expected.png");
    assert!(expected.pixels().any(|pixel| ![RED, BACKGROUND_COLOR].contains(&pixel.0)));
    wait_until("the antialiased frame", || session.is_displayed(&expected).then_some(()));
    session.quit();
}

#[test]
fn title_shows_frame_rate_during_intermittent_input() {
    let Some(mut session) = PreviewSession::start("still") else { return };
    wait_until("the idle state", || session.run_xdotool("getwindowname WINDOW").ends_with("idle").then_some(()));
    wait_until("the frame rate", || {
        session
            .run_xdotool("click --delay 30 4 click --delay 30 5 getwindowname WINDOW")
            .ends_with("to draw")
            .then_some(())
    });
    session.quit();
}

#[test]
fn mouse_and_keys_move_camera() {
    let Some(mut session) = PreviewSession::start("still") else { return };
    let initial_bounds = Some([68, 48, 92, 72]);
    let find_red_bounds_after = |events| {
        session.run_xdotool(events);
        find_color_bounds(&session.take_screenshot(), RED)
    };
    // A drag of one image height orbits by 180°.
    assert_eq!(find_color_bounds(&session.drag_right(1, 120), BLUE), initial_bounds);
    assert_eq!(find_red_bounds_after("key r"), initial_bounds);
    // The pivot, at depth 4 m, pans by 15 pixels, so the face at depth 2.5 m pans by 24.
    assert_eq!(find_color_bounds(&session.drag_right(3, 15), RED).unwrap()[2], 92 + 24);
    assert_eq!(find_red_bounds_after("key r"), initial_bounds);
    // One wheel notch brings the face to 4 × 0.85 - 1.5 = 1.9 m, where it is 31.6 pixels high and fills 30.
    assert_eq!(find_red_bounds_after("click 4"), Some([65, 45, 95, 75]));
    session.run_xdotool("keydown s");
    wait_until("the camera to move backward", || {
        find_color_bounds(&session.take_screenshot(), RED).filter(|[left, ..]| *left > 68)
    });
    session.run_xdotool("keyup s");
    session.quit();
}

#[test]
fn camera_path_plays_until_user_input() {
    let Some(mut session) = PreviewSession::start("moving") else { return };
    for color in [BLUE, RED] {
        wait_until("the camera to reach the opposite side", || {
            (get_center_pixel(&session.take_screenshot()) == color).then_some(())
        });
    }
    session.run_xdotool("click 5");
    assert!(session.take_screenshot() == session.take_screenshot());
    session.quit();
}

#[test]
fn recording_replays_to_same_hash() {
    let Some(mut session) = PreviewSession::start_with_scene(WALKER_SCENE, "--record run.txt") else { return };
    session.run_xdotool("keydown d key space");
    wait_until("the player to move right", || {
        find_color_bounds(&session.take_screenshot(), RED).is_none_or(|[left, ..]| left > 90).then_some(())
    });
    session.run_xdotool("keyup d");
    session.drag_right(1, 30);
    session.wait_for_text("run.txt", "look");
    let report = session.quit_and_replay();
    assert!(report["bodies"][1]["position"][0].as_f64().unwrap() > 1.0);

    let fixture = &session.fixture;
    fixture.run_command("render game.toml --replay run.txt -o end.png");
    fixture.run_command(&format!("render game.toml --replay run.txt --time {} -o timed.png", report["time"]));
    fixture.run_command("render game.toml --replay run.txt --time 0 -o start.png");
    assert!(fixture.read_image("end.png") == fixture.read_image("timed.png"));
    assert!(fixture.read_image("end.png") != fixture.read_image("start.png"));
}

#[test]
fn recording_survives_sigint_and_sigkill() {
    for signal in ["INT", "KILL"] {
        let Some(mut session) = PreviewSession::start_with_scene(WALKER_SCENE, "--record run.txt") else { return };
        session.run_xdotool("keydown w");
        wait_until("three recorded movement lines", || {
            (session.fixture.get_path("run.txt").exists()
                && session.read_text("run.txt").matches("move 0 1").count() > 2)
                .then_some(())
        });
        Command::new("sh").args(["-c", "kill -s $0 $1", signal, &session.preview.0.id().to_string()]).status().unwrap();
        session.preview.0.wait().unwrap();
        let report = session.fixture.run_command("simulate game.toml --replay run.txt --json");
        let report: Value = serde_json::from_str(&report).unwrap();
        assert!(report["bodies"][1]["position"][2].as_f64().unwrap() < -0.5);
    }
}

#[test]
fn replay_sequence_matches_recording_duration_and_frames() {
    let fixture = CliFixture::new();
    fixture.write_file("game.toml", WALKER_SCENE);
    fixture.write_file("run.txt", "alberti recording 1\nscene any\n0 move 1 1\n30 jump\n59\n");
    fixture.run_command("render game.toml --replay run.txt --size 64x48 --fps 4 -o frame{frame}.png");
    let mut frame_names = fixture.list_file_names();
    frame_names.retain(|file_name| file_name.starts_with("frame"));
    assert_eq!(frame_names.len(), 4, "{frame_names:?}");
    fixture.run_command("render game.toml --replay run.txt --size 64x48 --time 0.75 -o played.png");
    fixture.run_command("render game.toml --size 64x48 --time 0.75 -o idle.png");
    assert!(fixture.read_image(&frame_names[3]) == fixture.read_image("played.png"));
    assert!(fixture.read_image(&frame_names[3]) != fixture.read_image("idle.png"));
}

#[test]
fn mismatched_replay_and_invalid_record_targets_are_rejected() {
    let fixture = CliFixture::new();
    fixture.write_file("game.toml", WALKER_SCENE);
    fixture.write_file("other.txt", "alberti recording 1\nscene 0123456789abcdef\n0 jump\n");
    for command in ["preview", "simulate", "render -o end.png"] {
        fixture.assert_failure(
            &format!("{command} game.toml --replay other.txt"),
            1,
            &["other.txt", "not recorded in"],
        );
    }
    fixture.write_file("any.txt", "alberti recording 1\nscene any\n0 jump\n");
    fixture.assert_failure("preview game.toml --replay any.txt --record ./any.txt", 1, &["any.txt"]);
    fixture.assert_failure("preview game.toml --record ./game.toml", 1, &["game.toml"]);
    fixture.assert_failure("preview still.toml --record run.txt", 1, &["nothing to record"]);
    assert_eq!(fixture.read_file("game.toml"), WALKER_SCENE.as_bytes());
}

#[test]
fn single_steps_while_paused_count_from_reset() {
    let Some(mut session) = PreviewSession::start_with_scene(WALKER_SCENE, "--record run.txt") else { return };
    session.wait_for_text("run.txt", "\n15");
    for key in ["Return", "r", "n", "n", "n"] {
        session.run_xdotool(&format!("key {key}"));
        session.take_screenshot();
    }
    assert_eq!(session.quit_and_replay()["steps"], 3);
}

#[test]
fn free_camera_captures_keys_from_controller() {
    let Some(mut session) = PreviewSession::start_with_scene(WALKER_SCENE, "--record run.txt") else { return };
    session.run_xdotool("key Tab");
    let initial_bounds = find_color_bounds(&session.take_screenshot(), RED);
    session.run_xdotool("keydown a");
    wait_until("the camera to move", || {
        (find_color_bounds(&session.take_screenshot(), RED) != initial_bounds).then_some(())
    });
    session.run_xdotool("keyup a");
    session.take_screenshot();
    assert!(!session.read_text("run.txt").contains("move"));
    session.run_xdotool("key Tab keydown s");
    session.wait_for_text("run.txt", "move 0 -1");
    session.quit_and_replay();
}

#[test]
fn hot_reload_with_invalid_scene_keeps_last_valid_scene() {
    let scene_text = [TWO_BOXES_SCENE, STATIC_CAMERA].concat().replace("160x120", "400x400");
    let Some(mut session) = PreviewSession::start_with_scene(&scene_text, "") else { return };
    session.run_xdotool("click 4");
    let valid_image = session.take_screenshot();
    session.fixture.write_file("game.toml", scene_text.replace("unlit", "unlid"));
    session.wait_for_text("stderr", "unlid");
    let error_image = session.take_screenshot();
    assert!(error_image.get_pixel(200, 240).0 == RED && error_image.get_pixel(0, 0).0 != BACKGROUND_COLOR);

    session.fixture.write_file("game.toml", scene_text.replace("\"red\"", "\"blue\""));
    session.wait_for_text("stderr", "reloaded");
    let reloaded_image = session.take_screenshot();
    assert_eq!(
        (find_color_bounds(&reloaded_image, BLUE), reloaded_image.get_pixel(0, 0).0),
        (find_color_bounds(&valid_image, RED), BACKGROUND_COLOR)
    );

    // The scene references a missing model, which is then written twice.
    session.fixture.write_file("game.toml", scene_text + "[[object]]\nmodel = 'wall.obj'\ncolor = 'blue'\n");
    session.wait_for_text("stderr", "wall.obj");
    for (depth, color) in [(2, BLUE), (-2, RED)] {
        session.fixture.write_file("wall.obj", format!("v -1 -1 {depth}\nv 1 -1 {depth}\nv 0 1 {depth}\nf 1 2 3\n"));
        let poll_model = || {
            Some(session.take_screenshot())
                .filter(|image| get_center_pixel(image) == color && image.get_pixel(0, 0).0 == BACKGROUND_COLOR)
        };
        wait_until("the model", poll_model);
    }
    session.quit();
}

#[test]
fn static_scene_idles_and_overlays_toggle() {
    let scene_text = [TWO_BOXES_SCENE, "name = 'far'\nbody = { type = 'static' }\n", STATIC_CAMERA].concat();
    let Some(mut session) = PreviewSession::start_with_scene(&scene_text.replace("160x120", "400x400"), "") else {
        return;
    };
    wait_until("the idle state", || session.run_xdotool("getwindowname WINDOW").ends_with("idle").then_some(()));
    let baseline_image = session.take_screenshot();
    for key in ["1", "2", "3", "4", "5", "i", "h", "F1"] {
        for is_enabled in [true, false] {
            session.run_xdotool(&format!("key {key}"));
            assert_eq!(session.take_screenshot() != baseline_image, is_enabled, "{key}");
        }
    }
    session.click_at([200, 200]);
    session.wait_for_text("stderr", "picked object 1, position 0.00 0.00 1.00, velocity 0.00 0.00 0.00");
    assert!(session.take_screenshot() != baseline_image);
    session.click_at([5, 200]);
    assert!(session.take_screenshot() == baseline_image);
    session.quit();
}

#[test]
fn click_during_play_fires_and_ctrl_click_picks() {
    let Some(mut session) = PreviewSession::start_with_scene(WALKER_SCENE, "--record run.txt") else { return };
    session.run_xdotool("keydown ctrl");
    session.click_at([80, 60]);
    session.wait_for_text("stderr", "picked player");
    session.run_xdotool("keyup ctrl key n");
    session.take_screenshot();
    assert!(!session.read_text("run.txt").contains("fire"));
    session.run_xdotool("key Return");
    session.click_at([80, 60]);
    session.wait_for_text("run.txt", "fire");
    session.quit_and_replay();
}

#[test]
fn character_keys_ignore_keyboard_layout() {
    /// The keycodes of the keys that the US layout calls S and P.
    const KEYCODES: [u32; 2] = [39, 33];
    let Some(mut session) = has_tools(&["setxkbmap"]).then(|| PreviewSession::start("still")).flatten() else { return };
    let mut previous_image = session.take_screenshot();
    for (index, layout) in (2..).zip(["ru", "us -variant dvorak"]) {
        // The first key event from xdotool replaces the server's layout, so the layout is set after it.
        let mut command = Command::new("setxkbmap");
        assert!(command.args(layout.split(' ')).env("DISPLAY", &session.display).status().unwrap().success());
        session.run_xdotool(&format!("keydown {0} sleep 0.3 keyup {0} key {1}", KEYCODES[0], KEYCODES[1]));
        let file_name = format!("still-{index:03}.png");
        wait_until(layout, || session.fixture.get_path(&file_name).exists().then_some(()));
        let image = session.fixture.read_image(&file_name);
        assert!(image != previous_image, "the camera did not move with layout {layout}");
        previous_image = image;
    }
    session.quit();
}

/// Has an action for each key and mouse button, and logs each press and release.
#[derive(Default)]
struct EdgeLogger {
    pressed: Vec<String>,
    released: Vec<String>,
}

impl Rules for EdgeLogger {
    fn bind_actions(input_map: &mut InputMap) -> Result<(), Invalid> {
        for &key in Key::ALL {
            input_map.bind(&format!("key_{key:?}"), key)?;
        }
        for button in MouseButton::ALL {
            input_map.bind(&format!("key_Mouse{button:?}"), button)?;
        }
        input_map.unbind(InputMap::RESTART).rebind(InputMap::QUIT, MouseButton::Forward)?;
        Ok(())
    }

    fn step(&mut self, _world: &mut World, input: &Input) {
        let names = || input.actions.names().filter(|name| name.starts_with("key_"));
        self.pressed.extend(names().filter(|name| input.was_pressed(name)).map(String::from));
        self.released.extend(names().filter(|name| input.was_released(name)).map(String::from));
    }

    fn status(&self) -> String {
        format!("{:?} {:?}", self.pressed, self.released)
    }
}

#[test]
fn game_receives_every_key_and_button_once_and_replays() {
    /// Set in the child process, which runs this test again to play the game on the private display.
    const CHILD_VARIABLE: &str = "ALBERTI_TEST_PLAY_GAME";
    let mut scene = Scene::parse(WALKER_SCENE, "game.toml").unwrap();
    let format_result = |game: &Game<EdgeLogger>| format!("{} {}", game.world().hash(), game.rules().status());
    if std::env::var_os(CHILD_VARIABLE).is_some() {
        let mut game = Game::with_recorder(&scene, "run.txt").unwrap();
        game.play("alberti").unwrap();
        return std::fs::write("result.txt", format_result(&game)).unwrap();
    }
    let (fixture, mut command) = (CliFixture::new(), Command::new(std::env::current_exe().unwrap()));
    command.args(["--exact", std::thread::current().name().unwrap()]);
    command.env(CHILD_VARIABLE, "1").current_dir(fixture.get_path(""));
    let Some(mut session) = PreviewSession::start_command(fixture, "game", command) else { return };
    session.wait_for_text("run.txt", "\n0");

    // These are the evdev keycodes of a 105-key keyboard and of F13 to F15. xdotool reads `9` as a keysym.
    let keycodes =
        (10..=91).chain(94..=96).chain(104..=108).chain(110..=119).chain([127, 133, 134, 135, 191, 192, 193]);
    let keys = Vec::from_iter(keycodes.map(|keycode| keycode.to_string()).chain(["Escape".into()]));
    for (index, chunk) in keys.chunks(16).enumerate() {
        session.run_xdotool(&format!("key --delay 0 {}", chunk.join(" ")));
        let expected_count = 16 * index + chunk.len();
        wait_until("the keys of a chunk", || {
            let text = session.read_text("run.txt");
            (text.matches("tap key_").count() + text.matches("release key_").count() >= expected_count).then_some(())
        });
    }
    session.run_xdotool("click --delay 0 1 click --delay 0 2 click --delay 0 3 mousedown 8");
    session.wait_for_text("run.txt", "hold key_MouseBack");
    session.run_xdotool("mouseup 8");
    session.wait_for_text("run.txt", "release key_MouseBack");
    session.run_xdotool("click --delay 0 9");
    assert!(wait_until("the process to exit", || session.preview.0.try_wait().unwrap()).success());

    scene.replay(Recording::load(session.fixture.get_path("run.txt")).unwrap()).unwrap();
    let mut game = Game::new(&scene).unwrap();
    game.run_replay().unwrap();
    assert_eq!(format_result(&game), session.read_text("result.txt"));
    let mut expected = Vec::from_iter(Key::ALL.iter().map(|key| format!("key_{key:?}")));
    expected.extend(["Left", "Middle", "Right", "Back"].map(|button| format!("key_Mouse{button}")));
    expected.sort();
    for mut names in [game.rules().pressed.clone(), game.rules().released.clone()] {
        names.sort();
        assert_eq!(names, expected);
    }
}

#[test]
fn frozen_frustum_marks_culled_objects() {
    let scene = format!("{TWO_BOXES_SCENE}{STATIC_CAMERA}far = 4").replace("160x120", "480x360");
    let Some(mut session) = PreviewSession::start_with_scene(&scene, "") else { return };
    let initial_image = session.take_screenshot();
    session.run_xdotool("key z");
    let image = session.take_screenshot();
    // The legend is below this region, and the blue box is beyond the far plane.
    let center = image::imageops::crop_imm(&image, 200, 140, 80, 80).to_image();
    for mark_color in [[40, 220, 80], [70, 140, 255]] {
        let is_mark = |pixel: &image::Rgba<u8>| (0..3).all(|index| pixel[index].abs_diff(mark_color[index]) < 40);
        assert!(center.pixels().any(is_mark), "no mark has the color {mark_color:?}");
    }
    session.run_xdotool("key z");
    assert!(session.take_screenshot() == initial_image);
    session.quit();
}

#[test]
fn crosshair_marks_launch_direction_of_moving_ship() {
    let text = "physics.gravity = [0, 0, 0]
        render.background = 'gray'
        [[object]]
        shape = 'box'
        body.velocity = [5, 0, 0]
        controller = { type = 'ship', camera = 'first-person' }
        launcher.speed = 20";
    let mut world = World::new(&Scene::parse(text, "ship.toml").unwrap());
    world.step(&Input { fire: true, ..Input::default() });
    let (camera, velocity) = (world.view().camera, world.state().launched().next().unwrap().velocity);
    let expected = camera.project(camera.position + velocity, [200, 200]).unwrap();
    assert!(expected.x > 130.0);
    let mut frame = alberti::render::Frame::new(200, 200).unwrap();
    alberti::window::draw_crosshair(&world, &mut frame);
    let [x, y] = expected.round().to_array().map(|coordinate| coordinate as u32);
    assert_eq!([frame.pixel(x + 8, y), frame.pixel(x + 8, y + 1)], [[255; 4], [0, 0, 0, 255]]);
    world.set_camera(Some(camera));
    assert_eq!(world.aim_direction(), None);
}
