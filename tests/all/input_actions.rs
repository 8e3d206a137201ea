//! Named actions: bindings, edges, and games that record and replay them without a window.

use alberti::formats::Recording;
use alberti::math::{Vec2, vec2};
use alberti::render::{Frame, Renderer};
use alberti::scene::Scene;
use alberti::window::{Controls, FrameInput, Game, InputMap, Key, MouseButton, Rules};
use alberti::world::{Actions, Input, World};
use alberti::{ErrorKind, Invalid};

const SCENE: &str = "object = [
    { shape = 'plane', size = 40, body = { type = 'static' } },
    { name = 'player', shape = 'capsule', position = [0, 1, 0], controller = { type = 'walker', camera = 'following' } },
]";

/// `H` if held, `P` if pressed and `R` if released.
fn format_state(input: &Input, action: &str) -> String {
    [(input.is_held(action), 'H'), (input.was_pressed(action), 'P'), (input.was_released(action), 'R')]
        .into_iter()
        .filter_map(|(is_set, letter)| is_set.then_some(letter))
        .collect()
}

fn create_key_frame(held: &[Key], pressed: &[Key]) -> FrameInput {
    FrameInput { held_keys: held.into(), pressed_keys: pressed.into(), ..FrameInput::default() }
}

/// Returns the input of each step, given the frames that precede it.
fn map_frames(input_map: InputMap, frames_per_step: &[&[FrameInput]]) -> Vec<Input> {
    let mut controls = Controls::new(input_map);
    let camera = World::new(&Scene::parse(SCENE, "game.toml").unwrap()).view().camera;
    Vec::from_iter(frames_per_step.iter().map(|frames| {
        frames.iter().for_each(|frame| controls.accumulate_input(frame, &camera, [64, 64]));
        controls.take_step_input()
    }))
}

#[test]
fn edges_occur_in_exactly_one_step() {
    use Key::{G, H};
    let mut input_map = InputMap::default();
    input_map.bind("dash", G).unwrap().bind("dash", H).unwrap().bind("dash", MouseButton::Back).unwrap();
    let mouse_tap = FrameInput { pressed_buttons: vec![MouseButton::Back], ..FrameInput::default() };
    let steps: [(&[FrameInput], &str); 12] = [
        (&[create_key_frame(&[], &[G])], "HPR"),
        (&[], ""),
        (&[create_key_frame(&[G], &[G]), create_key_frame(&[], &[]), create_key_frame(&[], &[])], "HPR"),
        (&[create_key_frame(&[G], &[G]), create_key_frame(&[G], &[])], "HP"),
        (&[], "H"),
        (&[create_key_frame(&[G, H], &[H])], "H"),
        (&[create_key_frame(&[H], &[])], "H"),
        (&[create_key_frame(&[H], &[H])], "HPR"),
        (&[], "H"),
        (&[create_key_frame(&[], &[])], "R"),
        (&[], ""),
        (&[mouse_tap], "HPR"),
    ];
    let inputs = map_frames(input_map, &steps.map(|step| step.0));
    assert_eq!(Vec::from_iter(inputs.iter().map(|input| format_state(input, "dash"))), steps.map(|step| step.1));
}

#[test]
fn built_in_actions_are_rebindable() {
    let mut input_map = InputMap::default();
    input_map.rebind("jump", Key::J).unwrap().rebind("move_left", Key::L).unwrap();
    let old_keys = create_key_frame(&[], &[Key::Space, Key::R]);
    let new_keys = create_key_frame(&[Key::L], &[Key::J, Key::L, Key::W]);
    let inputs = map_frames(input_map, &[&[old_keys], &[new_keys], &[]]);
    assert_eq!(inputs[0], Input::default());
    assert_eq!((inputs[1].jump, inputs[1].was_pressed("jump"), inputs[1].movement), (true, true, vec2(-1.0, 1.0)));
    assert_eq!((inputs[2].jump, inputs[2].movement), (false, Vec2::NEG_X));
}

#[test]
fn invalid_action_is_rejected_without_change() {
    let mut input = Input::default();
    for name in ["", "open door", "a\nb", "a\0", "#1", "a\\", "a\u{2028}", &"é".repeat(17)] {
        assert_eq!(input.set_action(name, true).unwrap_err().field, "action", "{name:?}");
        assert!(InputMap::default().bind(name, Key::A).is_err(), "{name:?}");
    }
    assert_eq!(input, Input::default());
    (0..Actions::MAX_ACTIVE).for_each(|index| input.set_action(&format!("slot_{index}"), true).unwrap());
    let full_input = input;
    assert!(input.set_action("jump", true).unwrap_err().to_string().contains("limit of 32"));
    assert_eq!(input, full_input);
}

/// Logs what it observes, and ends after three presses of `dash`.
#[derive(Default)]
struct Logger {
    log: Vec<(Input, f64)>,
    dash_count: usize,
}

impl Rules for Logger {
    fn bind_actions(input_map: &mut InputMap) -> Result<(), Invalid> {
        input_map.bind("dash", Key::R)?.rebind(InputMap::RESTART, Key::F5)?;
        Ok(())
    }

    fn step(&mut self, world: &mut World, input: &Input) {
        self.log.push((*input, world.time()));
        self.dash_count += usize::from(input.was_pressed("dash"));
    }

    fn status(&self) -> String {
        format!("Dashes: {}", self.dash_count)
    }

    fn ending(&self) -> Option<String> {
        (self.dash_count == 3).then(|| "Done".into())
    }
}

#[test]
fn game_replays_to_same_inputs_state_and_image() {
    let (directory, mut scene) = (tempfile::tempdir().unwrap(), Scene::parse(SCENE, "game.toml").unwrap());
    let path = directory.path().join("run.txt");
    let (mut original, mut input) = (Game::<Logger>::with_recorder(&scene, &path).unwrap(), Input::default());
    input.set_action("move_right", true).unwrap();
    for step in 0..70 {
        input.set_action("dash", step % 20 >= 15).unwrap();
        original.step(&input).unwrap();
        input.finish_step();
    }
    original.finish_recording().unwrap();
    // The third press is in step 55.
    assert_eq!(original.rules().log.len(), 56);
    assert!((original.rules().log[29].1 - 0.5).abs() < 1e-6);
    assert!(original.world().simulation()[original.world().body("player").unwrap()].position().x > 2.0);

    scene.replay(Recording::load(&path).unwrap()).unwrap();
    let mut replay = Game::<Logger>::new(&scene).unwrap();
    for _ in 0..2 {
        replay.restart().unwrap();
        replay.run_replay().unwrap();
        assert_eq!((&replay.rules().log, replay.world().hash()), (&original.rules().log, original.world().hash()));
    }
    let [expected, actual] = [original, replay].map(|mut game| {
        let mut frame = Frame::new(480, 270).unwrap();
        game.render(&mut Renderer::new(), &mut frame);
        frame
    });
    assert!(actual.pixels() == expected.pixels());
    let error = Game::<Logger>::with_recorder(&scene, &path).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
}

#[test]
fn handwritten_edges_apply_to_first_step_only() {
    let text = "alberti recording 3\nscene any\n0 press Dash tap jump hold move_left\n2 release Dash\n4\n";
    let recording = Recording::parse(text, "run.txt").unwrap();
    let inputs = [0, 1, 2, 3].map(|step| recording.input_at(step).unwrap());
    assert_eq!(inputs.map(|input| format_state(&input, "Dash")), ["HP", "H", "R", ""]);
    assert_eq!(
        inputs.map(|input| (input.jump, input.movement.x)),
        [(true, -1.0), (false, -1.0), (false, 0.0), (false, 0.0)]
    );
    assert!(!inputs[0].is_held("dash"));
}
