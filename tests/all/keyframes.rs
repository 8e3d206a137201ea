//! Objects and doors that follow keyframes.

use alberti::math::{Quat, Vec3, dvec3, vec3};
use alberti::scene::{Scene, Transform};
use alberti::world::{Input, State, World};

const FLOOR: &str = "{ shape = 'box', size = [20, 1, 20], position = [0, -0.5, 0], body = { type = 'static' } }";

fn parse_objects(objects: &str) -> alberti::Result<Scene> {
    Scene::parse(&format!("object = [{objects}]"), "keyframes.toml")
}

fn step_world(world: &mut World, step_count: u32) {
    (0..step_count).for_each(|_| world.step(&Input::default()));
}

fn get_position(world: &World, name: &str) -> Vec3 {
    world.object(world.find_object(name).unwrap()).unwrap().world_from_object().translation.as_vec3()
}

#[track_caller]
fn assert_near(actual: Vec3, expected: Vec3, tolerance: f32) {
    assert!(actual.abs_diff_eq(expected, tolerance), "expected {expected}, got {actual}");
}

#[test]
fn interpolation_and_repeat_match_closed_forms() {
    // The motion covers 4 m from 1 s to 3 s. A smoothstep at 1/4 is 5/32.
    for (keys, step_count, expected_x) in [
        ("", 30, 0.0),
        ("", 90, 1.0),
        ("", 210, 4.0),
        ("keyframe_repeat = 'loop',", 210, 1.0),
        ("keyframe_repeat = 'ping-pong',", 210, 3.0),
        ("keyframe_interpolation = 'smooth',", 90, 4.0 * 5.0 / 32.0),
    ] {
        let keyframes = "keyframes = [{ time = 1 }, { time = 3, position = [4, 0, 0] }]";
        let mut state =
            State::new(&parse_objects(&format!("{{ name = 'a', shape = 'box', {keys} {keyframes} }}")).unwrap());
        (0..step_count).for_each(|_| state.step(&Input::default()));
        assert_near(state.simulation()[state.body("a").unwrap()].position(), Vec3::X * expected_x, 1e-4);
    }
}

#[test]
fn descendants_follow_a_full_turn() {
    let scene = parse_objects(
        "{ name = 'hub', keyframes = [{ time = 0 }, { time = 4, rotation = [0, 360, 0] }] },
         { name = 'marker', parent = 'hub', position = [2, 0, 0] },
         { name = 'slider', parent = 'hub', shape = 'box', keyframes = [{ time = 0 }, { time = 4, position = [4, 0, 0] }] }",
    );
    let mut world = World::new(&scene.unwrap());
    step_world(&mut world, 180);
    assert_near(get_position(&world, "marker"), vec3(0.0, 0.0, 2.0), 1e-3);
    assert_near(get_position(&world, "slider"), vec3(0.0, 0.0, 3.0), 1e-3);
}

#[test]
fn set_transform_moves_the_path() {
    let scene = parse_objects(
        "{ name = 'a', shape = 'box', keyframes = [{ time = 0 }, { time = 20, position = [20, 0, 0] }] }",
    );
    let scene = scene.unwrap();
    let mut world = World::new(&scene);
    assert_eq!((scene.simulation_duration(), world.bounds().max.x), (25.0, 20.5));
    step_world(&mut world, 60);
    let (object, rotation) = (world.find_object("a").unwrap(), Quat::from_rotation_y(90_f32.to_radians()).as_dquat());
    world.set_transform(object, Transform { rotation, ..Transform::from_position(dvec3(0.0, 5.0, 0.0)) }).unwrap();
    step_world(&mut world, 60);
    assert_near(get_position(&world, "a"), vec3(0.0, 5.0, -1.0), 1e-4);
    assert_near(world.object(object).unwrap().velocity(), Vec3::NEG_Z, 1e-3);
    assert_near(world.state().movers().next().unwrap().velocity, Vec3::NEG_Z, 1e-3);
    world.remove(object).unwrap();
    step_world(&mut world, 1);
}

#[test]
fn carries_and_pushes_bodies_and_characters() {
    let motion = "keyframe_interpolation = 'smooth', keyframes = [{ time = 0.5 }, { time = 3.5, position";
    for rider in ["body = {}", "controller = { type = 'walker' }"] {
        let platform = format!("{{ shape = 'box', size = [3, 1, 3], {motion} = [3, 1, 0] }}] }}");
        let scene =
            parse_objects(&format!("{platform}, {{ name = 'a', shape = 'box', position = [0, 1.01, 0], {rider} }}"));
        let mut world = World::new(&scene.unwrap());
        step_world(&mut world, 240);
        assert_near(get_position(&world, "a"), vec3(3.0, 2.0, 0.0), 0.05);

        let wall = format!("{{ shape = 'box', size = [1, 4, 4], position = [-2, 0, 0], {motion} = [3, 0, 0] }}] }}");
        let object = format!("{{ name = 'a', shape = 'box', position = [0, 0.51, 0], {rider} }}");
        let mut world = World::new(&parse_objects(&format!("{FLOOR}, {wall}, {object}")).unwrap());
        step_world(&mut world, 240);
        assert_near(get_position(&world, "a"), vec3(4.0, 0.5, 0.0), 0.05);
    }
}

#[test]
fn door_slides_reverses_and_blocks_agents_until_fully_open() {
    let scene = parse_objects(&format!(
        "{FLOOR}, {{ name = 'door', shape = 'box', size = [0.2, 2, 22], position = [0, 1, 0], door = {{}}, \
           keyframes = [{{ time = 0 }}, {{ time = 2, position = [0, 5, 0] }}] }},
         {{ name = 'agent', shape = 'capsule', position = [-2, 1, 0], agent = {{ go_to = [3, 0, 0] }} }}"
    ));
    let mut world = World::new(&scene.unwrap());
    world.state_mut().set_door("door", true);
    step_world(&mut world, 60);
    assert_near(get_position(&world, "door"), vec3(0.0, 3.0, 0.0), 1e-4);
    world.state_mut().set_door("door", false);
    step_world(&mut world, 1);
    assert!((3.0..3.03).contains(&get_position(&world, "door").y));
    step_world(&mut world, 120);
    assert_near(get_position(&world, "door"), vec3(0.0, 1.0, 0.0), 1e-4);

    world.state_mut().set_door("door", true);
    step_world(&mut world, 115);
    assert!(get_position(&world, "agent").x < 0.0);
    step_world(&mut world, 300);
    assert!(get_position(&world, "agent").x > 2.5);
    assert_near(get_position(&world, "door"), vec3(0.0, 5.0, 0.0), 1e-4);
    let door = world.object(world.find_object("door").unwrap()).unwrap();
    assert_near(door.instances()[0].world_from_object.translation, vec3(0.0, 5.0, 0.0), 1e-4);

    // An edit rebuilds the navmesh while the door is raised. It must still block the floor once it has closed.
    let agent = world.find_object("agent").unwrap();
    world.spawn(&alberti::scene::desc::ObjectDesc::from_shape(alberti::model::Shape::Sphere { radius: 0.1 })).unwrap();
    world.state_mut().set_door("door", false);
    world.set_transform(agent, Transform::from_position(dvec3(-2.0, 1.0, 0.0))).unwrap();
    step_world(&mut world, 300);
    assert!(get_position(&world, "agent").x < 0.0);
}

#[test]
fn initially_open_door_starts_at_last_keyframe() {
    let scene = parse_objects(
        "{ name = 'hinge', door = { open = true, times = [1] }, keyframes = [{ time = 0 }, { time = 1, rotation = [0, 90, 0] }] },
         { name = 'leaf', parent = 'hinge', shape = 'box', position = [1, 0, 0] }",
    );
    let mut world = World::new(&scene.unwrap());
    assert_near(get_position(&world, "leaf"), Vec3::NEG_Z, 1e-4);
    step_world(&mut world, 90);
    assert_near(get_position(&world, "leaf"), vec3(1.0, 0.0, -1.0).normalize(), 1e-3);
}

#[test]
fn invalid_keyframes_are_rejected() {
    for (keys, expected) in [
        ("keyframes = []", "at least 1"),
        ("keyframes = [{ time = 1 }, { time = 1 }]", "greater than the previous"),
        ("keyframes = [{ time = 0 }], body = { type = 'dynamic' }", "\"kinematic\""),
        ("keyframes = [{ time = 0 }], door = {}", "at least 2"),
        ("keyframes = [{ time = 0 }], agent = {}", "`agent` does not apply"),
        ("keyframe_repeat = 'loop'", "no `keyframes`"),
    ] {
        let message = parse_objects(&format!("{{ shape = 'box', {keys} }}")).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn door_blocks_line_of_sight_until_fully_open() {
    let scene = parse_objects(&format!(
        "{FLOOR}, {{ shape = 'box', size = [0.2, 4, 22], door = {{ times = [1] }}, \
           keyframes = [{{ time = 0 }}, {{ time = 1, position = [0, 5, 0] }}] }},
         {{ name = 'target', shape = 'capsule', position = [4, 1, 0], agent = {{}} }},
         {{ name = 'guard', shape = 'capsule', position = [-4, 1, 0], agent = {{ chase = 'target', field_of_view = 360 }} }}"
    ));
    let mut world = World::new(&scene.unwrap());
    step_world(&mut world, 115);
    assert_near(get_position(&world, "guard"), vec3(-4.0, 1.0, 0.0), 0.05);
    step_world(&mut world, 300);
    assert!(get_position(&world, "guard").x > 1.0);
}
