//! Plays the built-in scene `dungeon` with the inputs that the keyboard has.

use alberti::math::{Isometry, Vec2, Vec3, vec2, vec3};
use alberti::scene::Scene;
use alberti::world::{Input, State};

/// The time allowed for one stage, in steps.
const TIMEOUT_STEP_COUNT: u32 = 1200;
/// The Z coordinate of the middle of the low wall and of its crates. The guard starts at a lower one.
const BARRIER_Z: f32 = -8.5;

fn load_dungeon() -> State {
    State::new(&Scene::load("dungeon").unwrap())
}

fn get_position(state: &State, name: &str) -> Vec3 {
    state.simulation()[state.body(name).unwrap()].position()
}

fn get_ground_position(state: &State, name: &str) -> Vec2 {
    let position = get_position(state, name);
    vec2(position.x, position.z)
}

/// Steps with the input from `get_input` until `is_done`.
#[track_caller]
fn step_until(state: &mut State, get_input: impl Fn(&State) -> Input, is_done: impl Fn(&State) -> bool) {
    for _ in 0..TIMEOUT_STEP_COUNT {
        if is_done(state) {
            return;
        }
        state.step(&get_input(state));
    }
    let [player, guard] = ["player", "guard"].map(|name| get_position(state, name));
    panic!("timeout with the player at {player}, the guard at {guard} and the message {:?}", state.message());
}

#[track_caller]
fn wait_until(state: &mut State, is_done: impl Fn(&State) -> bool) {
    step_until(state, |_| Input::default(), is_done);
}

/// Moves the player, who faces -Z, through `waypoints` in the XZ plane, with the other keys of `held_input`.
#[track_caller]
fn follow_waypoints(state: &mut State, waypoints: &[[f32; 2]], held_input: Input) {
    for &waypoint in waypoints {
        let get_offset = |state: &State| Vec2::from(waypoint) - get_ground_position(state, "player");
        let get_input = |state: &State| {
            let movement = (get_offset(state).normalize() * vec2(1.0, -1.0)).round();
            Input { movement, ..held_input }
        };
        step_until(state, get_input, |state| get_offset(state).length() < 0.15);
    }
}

fn has_message(state: &State, text: &str) -> bool {
    state.message().is_some_and(|message| message.contains(text))
}

fn enter_hall(state: &mut State) {
    follow_waypoints(state, &[[-4.5, -5.5], [0.0, -5.5]], Input::default());
}

#[test]
fn player_reaches_the_ending() {
    let (state, walk) = (&mut load_dungeon(), Input::default());
    let (jump, dive) = (Input { jump: true, ..walk }, Input { dive: true, ..walk });
    // Draw the guard to the west end of the low wall, and cross it at the other side of the crates.
    follow_waypoints(state, &[[-4.5, -5.5], [-7.0, -7.0]], walk);
    wait_until(state, |state| get_ground_position(state, "guard").distance(vec2(-7.0, -9.5)) < 1.5);
    follow_waypoints(state, &[[5.0, -6.5]], walk);
    follow_waypoints(state, &[[6.0, -8.5]], jump);
    assert_eq!(state.is_door_open("portcullis"), Some(false));
    follow_waypoints(state, &[[6.0, -12.5], [7.5, -11.0]], walk);
    follow_waypoints(state, &[[7.5, -8.5]], jump);
    assert_eq!(state.is_door_open("portcullis"), Some(true));

    follow_waypoints(state, &[[6.5, -5.0], [6.5, -2.0]], walk);
    wait_until(state, |state| get_position(state, "platform").z > 1.0);
    wait_until(state, |state| get_position(state, "platform").z < 0.55);
    follow_waypoints(state, &[[6.5, 0.5]], walk);
    wait_until(state, |state| get_position(state, "platform").z > 5.45);
    assert!((get_position(state, "player").z - 5.45).abs() < 0.3);
    follow_waypoints(state, &[[6.5, 14.0], [2.0, 14.0]], walk);

    follow_waypoints(state, &[[-2.0, 14.0]], dive);
    wait_until(state, |state| get_position(state, "player").y > -0.65);
    assert!(!has_message(state, "You win"));
    follow_waypoints(state, &[[-5.5, 14.0]], walk);
    assert!(has_message(state, "You win"));
}

#[test]
fn crates_stop_the_guard_until_they_are_moved() {
    let state = &mut load_dungeon();
    enter_hall(state);
    let mut max_z = f32::MIN;
    for _ in 0..TIMEOUT_STEP_COUNT / 2 {
        state.step(&Input::default());
        max_z = max_z.max(get_position(state, "guard").z);
    }
    assert!((BARRIER_Z - 1.5..BARRIER_Z - 0.5).contains(&max_z), "the guard reached z = {max_z}");
    for (name, x) in [("left crate", 3.0), ("right crate", 4.5)] {
        let body = state.body(name).unwrap();
        state.simulation_mut().set_pose(body, Isometry::from(vec3(x, 0.5, -5.0)));
    }
    wait_until(state, |state| has_message(state, "caught"));
    assert!(get_position(state, "guard").z > BARRIER_Z && get_position(state, "player").z > 2.5);
}

#[test]
fn guard_passes_the_gap_after_the_player_pushes_the_crates() {
    let (state, walk) = (&mut load_dungeon(), Input::default());
    follow_waypoints(state, &[[-4.5, -5.5], [-7.0, -7.0]], walk);
    wait_until(state, |state| get_ground_position(state, "guard").distance(vec2(-7.0, -9.5)) < 1.5);
    follow_waypoints(state, &[[0.0, -7.0]], walk);
    let is_pushed = |state: &State| get_position(state, "left crate").z < BARRIER_Z - 2.0;
    step_until(
        state,
        |_| Input { movement: Vec2::Y, ..walk },
        |state| is_pushed(state) || has_message(state, "caught"),
    );
    assert!(is_pushed(state), "the guard caught the player with the crate at {}", get_position(state, "left crate"));
    wait_until(state, |state| has_message(state, "caught"));
    let has_guard_passed = |state: &State| get_position(state, "guard").z > BARRIER_Z + 1.0;
    let get_input = |state: &State| {
        let is_in_hall = get_position(state, "player").z < -5.5;
        Input { movement: if is_in_hall { Vec2::ZERO } else { Vec2::Y }, ..walk }
    };
    step_until(state, get_input, has_guard_passed);
}

#[test]
fn lava_returns_the_player_to_the_ledge() {
    let state = &mut load_dungeon();
    state.set_door("portcullis", true);
    enter_hall(state);
    follow_waypoints(state, &[[6.5, -5.0], [6.5, -2.0], [2.0, -2.0]], Input::default());
    step_until(state, |_| Input { movement: -Vec2::Y, ..Input::default() }, |state| has_message(state, "burns"));
    (0..60).for_each(|_| state.step(&Input::default()));
    assert!(get_position(state, "player").distance(vec3(6.5, 0.9, -2.5)) < 0.1);
}
