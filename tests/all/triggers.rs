//! Triggers that open doors, show messages and teleport bodies.

use alberti::math::{Vec2, dvec3};
use alberti::scene::{Scene, SceneDesc, Transform};
use alberti::world::{Input, State, World};

const FLOOR: &str = "{ shape = 'box', size = [40, 1, 40], position = [0, -0.5, 0], body = { type = 'static' } }";
const GATE: &str = "{ name = 'gate', shape = 'box', position = [9, 0.5, 0], door = {} }";
/// It walks along -Z at 4 m/s.
const PLAYER: &str = "{ name = 'player', shape = 'capsule', position = [0, 1, 0], controller = { type = 'walker' } }";

fn parse_objects(objects: &str) -> alberti::Result<Scene> {
    Scene::parse(&format!("object = [{FLOOR}, {GATE}, {objects}]"), "triggers.toml")
}

/// Formats a pressure plate that spans 2 m around `z`.
fn format_plate(z: f32, keys: &str) -> String {
    format!("{{ shape = 'box', size = [2, 0.2, 2], position = [0, 0.1, {z}], trigger = {{ {keys} }} }}")
}

fn walk_forward(state: &mut State, step_count: u32) {
    (0..step_count).for_each(|_| state.step(&Input { movement: Vec2::Y, ..Input::default() }));
}

#[test]
fn door_is_open_while_occupied_or_latched() {
    for (keys, expected) in [("", [false, true, false]), (", latch = true", [false, true, true])] {
        let plate = format_plate(-4.0, &format!("opens = ['gate']{keys}"));
        let mut state = State::new(&parse_objects(&format!("{PLAYER}, {plate}")).unwrap());
        // The player is at z = -2, -4 and -6.
        let actual = [30, 30, 30].map(|step_count| {
            walk_forward(&mut state, step_count);
            state.is_door_open("gate").unwrap()
        });
        assert_eq!(actual, expected, "{keys}");
    }
}

#[test]
fn sleeping_body_holds_door_after_other_trigger_is_left() {
    let [near, far] = [-4.0, 8.0].map(|z| format_plate(z, "opens = ['gate']"));
    let weight = "{ name = 'weight', shape = 'box', position = [0, 0.5, 8], body = {} }";
    let mut world = World::new(&parse_objects(&format!("{PLAYER}, {near}, {far}, {weight}")).unwrap());
    (0..180).for_each(|_| world.step(&Input { movement: Vec2::Y, ..Input::default() }));
    assert!(world.simulation()[world.body("weight").unwrap()].is_asleep());
    assert_eq!(world.state().is_door_open("gate"), Some(true));
    world.remove(world.find_object("weight").unwrap()).unwrap();
    world.step(&Input::default());
    assert_eq!(world.state().is_door_open("gate"), Some(false));
}

#[test]
fn agent_without_body_activates_unless_excluded() {
    let agent = "{ name = 'guard', shape = 'capsule', position = [0, 1, -8], agent = { go_to = [0, 0, -4] } }";
    for (keys, expected) in [("", true), (", by = ['guard']", true), (", by = ['player']", false)] {
        let plate = format_plate(-4.0, &format!("opens = ['gate'], message = 'text'{keys}"));
        let mut state = State::new(&parse_objects(&format!("{PLAYER}, {agent}, {plate}")).unwrap());
        (0..240).for_each(|_| state.step(&Input::default()));
        assert_eq!((state.is_door_open("gate"), state.message()), (Some(expected), None), "{keys}");
    }
}

#[test]
fn latest_message_is_shown_until_timeout() {
    let (first, second) = (format_plate(-2.0, "message = 'first'"), format_plate(-4.0, "message = 'second'"));
    let mut state = State::new(&parse_objects(&format!("{PLAYER}, {second}, {first}")).unwrap());
    // The player leaves the second plate after about 80 steps.
    for (step_count, expected) in
        [(1, None), (29, Some("first")), (15, Some("second")), (205, Some("second")), (20, None)]
    {
        walk_forward(&mut state, step_count);
        assert_eq!(state.message(), expected, "step {}", state.step_count());
    }
}

#[test]
fn teleport_moves_falling_body_and_walker_at_rest() {
    let net = "{ shape = 'box', size = [9, 1, 9], position = [30, -20, 0], trigger = { teleport = [0, 1, 0] } }";
    for keys in ["body = {}", "controller = { type = 'walker' }"] {
        let object = format!("{{ name = 'a', shape = 'capsule', position = [30, 1, 0], {keys} }}");
        let mut state = State::new(&parse_objects(&format!("{object}, {net}")).unwrap());
        (0..130).for_each(|_| state.step(&Input::default()));
        let position = state.simulation()[state.body("a").unwrap()].position();
        assert!(position.as_dvec3().distance(dvec3(0.0, 1.0, 0.0)) < 0.05, "{keys}: {position}");
    }
}

#[test]
fn spawned_trigger_follows_edits_in_z_up_world() {
    let text = "up = 'z'\nobject = [{ shape = 'plane', size = 20 }, { name = 'gate', shape = 'box', position = [5, 5, 0.5], door = {} },
        { name = 'guard', shape = 'capsule', position = [0, 4, 1], agent = {} }]";
    let mut world = World::new(&Scene::parse(text, "z_up.toml").unwrap());
    let desc = SceneDesc::parse("[[object]]\nshape = 'box'\ntrigger = { opens = ['gate'] }", "plate.toml").unwrap();
    let step_and_get_door = |world: &mut World| {
        world.step(&Input::default());
        world.state().is_door_open("gate").unwrap()
    };
    let trigger = world.spawn(&desc.objects[0]).unwrap();
    assert!(!step_and_get_door(&mut world));
    world.set_transform(trigger, Transform { position: dvec3(0.0, 4.0, 0.0), ..Transform::default() }).unwrap();
    assert!(step_and_get_door(&mut world));
    let mut copy = world.clone();
    world.remove(trigger).unwrap();
    assert!(!step_and_get_door(&mut world) && step_and_get_door(&mut copy));
}

#[test]
fn invalid_trigger_reports_cause() {
    for (keys, expected) in [
        ("trigger = { opens = ['gat'] }", "did you mean `gate`?"),
        ("trigger = { opens = ['player'] }", "the object `player` has no `door`"),
        ("trigger = { by = ['gate'] }", "neither an agent nor a non-static body"),
        ("trigger = { by = [] }", "at least 1 name"),
        ("trigger = { latch = true }", "`latch` does not apply"),
        ("trigger = { teleport = [1e14, 0, 0] }", "`teleport` must be within"),
        ("trigger = {}, door = {}", "`door` does not apply"),
        ("trigger = {}, body = { sensor = false }", "must be a sensor"),
        ("trigger = {}, agent = { count = 2, area = 4 }", "`trigger` does not apply"),
    ] {
        let message = parse_objects(&format!("{PLAYER}, {{ shape = 'box', {keys} }}")).err().unwrap().to_string();
        assert!(message.contains(expected) && message.contains("triggers.toml"), "{keys}: {message}");
    }
}
