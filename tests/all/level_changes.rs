//! Agents in a level that changes: doors, edits, resting bodies and partial routes.

use std::sync::Arc;

use alberti::math::{DVec3, Isometry, dvec3, vec3};
use alberti::pathfinding::{AgentStatus, CrowdAgent};
use alberti::scene::{RouteBlocker, Scene, Transform};
use alberti::world::{Input, State, World};

use crate::scene_navigation::parse_scene;
use crate::support::cli_fixture::CliFixture;

/// A 16 m floor, divided at x = 0 by a wall with 2 m doorways at z = 0 and z = 6.
const ROOMS: &str = "{ shape = 'box', size = [16, 1, 16], position = [0, -0.5, 0], body.type = 'static' },
    { shape = 'box', size = [0.4, 3, 7], position = [0, 1.5, -4.5] },
    { shape = 'box', size = [0.4, 3, 4], position = [0, 1.5, 3] },
    { shape = 'box', size = [0.4, 3, 1], position = [0, 1.5, 7.5] }";
const GUARD: &str = "{ name = 'guard', position = [-6, 0, 0], agent = { speed = 3, go_to = [6, 0, 0] } }";
const CRATE: &str = "name = 'crate', shape = 'box', size = 1.5, position = [0, 0.75, 0]";
const SIDE_DOOR: &str = "{ name = 'side', shape = 'box', size = [0.2, 3, 2], position = [0, 1.5, 6], door = {} }";
const MAIN_DOOR: &str = "{ name = 'main', shape = 'box', size = [0.2, 3, 2], position = [0, 1.5, 0], door = {} }";

fn create_scene(objects: &str) -> Scene {
    parse_scene(&format!("object = [{ROOMS}, {objects}]"))
}

fn get_guard(state: &State) -> &CrowdAgent {
    &state.crowd().members()[state.find_agent("guard").unwrap()]
}

/// Steps for `seconds`, and returns the guard's position after each step.
fn trace_guard(state: &mut State, seconds: usize) -> Vec<DVec3> {
    let step = |_| {
        state.step(&Input::default());
        get_guard(state).position()
    };
    (0..60 * seconds).map(step).collect()
}

/// The Z coordinate at which `trace` passes the wall.
fn find_crossing(trace: &[DVec3]) -> Option<f64> {
    trace.iter().find(|position| position.x > 0.0).map(|position| position.z)
}

#[test]
fn resting_crate_diverts_agent_unless_it_is_no_obstacle() {
    let find_doorway = |objects: &str| {
        let crossing = find_crossing(&trace_guard(&mut State::new(&create_scene(objects)), 5));
        (crossing.unwrap() / 6.0).round()
    };
    for (body, expected) in
        [("{ mass = 5000 }", 1.0), ("{ type = 'kinematic' }", 1.0), ("{ type = 'kinematic', sensor = true }", 0.0)]
    {
        assert_eq!(find_doorway(&format!("{GUARD}, {{ {CRATE}, body = {body} }}")), expected, "{body}");
    }
    let plank = "{ shape = 'box', size = [1.5, 0.2, 1.5], position = [0, 0.1, 0], body = {} }";
    assert_eq!(find_doorway(&format!("{GUARD}, {plank}")), 0.0);
    let ghost = "{ name = 'guard', shape = 'sphere', radius = 0.4, position = [-6, 0.4, 0],
        agent = { speed = 3, go_to = [6, 0, 0] }, body = { type = 'kinematic', ignores = ['props'] } }";
    assert_eq!(find_doorway(&format!("{ghost}, {{ {CRATE}, body.layer = 'props' }}")), 0.0);
}

#[test]
fn agent_waits_at_barricade_until_it_is_moved() {
    let scene = create_scene(&format!(
        "{GUARD}, {{ {CRATE}, body = {{}} }}, {{ shape = 'box', size = [0.4, 3, 2], position = [0, 1.5, 6] }}"
    ));
    let (mut state, mut world) = (State::new(&scene), World::new(&scene));
    assert_eq!(find_crossing(&trace_guard(&mut state, 4)), None);
    world.seek(4.0);
    assert_eq!(world.hash(), state.hash());
    assert!(get_guard(&state).is_route_partial() && get_guard(&state).position().x > -1.5);
    assert_eq!(state.find_route_blocker(0), Some(RouteBlocker::Body(Some("crate".into()))));
    let body = state.body("crate").unwrap();
    state.simulation_mut().set_pose(body, Isometry::from(vec3(5.0, 0.75, -5.0)));
    assert!(trace_guard(&mut state, 4).last().unwrap().distance(dvec3(6.0, 0.0, 0.0)) < 0.01);
    assert!(!get_guard(&state).is_route_partial() && get_guard(&state).status() == AgentStatus::Standing);
}

#[test]
fn agent_next_to_carved_body_walks_out() {
    let scene = create_scene(
        "{ name = 'guard', position = [-4, 0, 0.8], agent = {} },
        { shape = 'box', size = 1.5, position = [-4, 0.75, 0], body.type = 'kinematic' }",
    );
    let trace = trace_guard(&mut State::new(&scene), 2);
    assert!(trace.array_windows().all(|[from, to]| from.distance(*to) < 0.05));
    assert!(trace.last().unwrap().distance(dvec3(-4.0, 0.0, 1.15)) < 0.15, "{:?}", trace.last());
}

#[test]
fn door_replans_only_affected_agents() {
    let scene = create_scene(&format!("{}, {MAIN_DOOR}, {SIDE_DOOR}", GUARD.replace("[-6, 0, 0]", "[-6, 0, -3]")));
    let mut state = State::new(&scene);
    state.set_door("main", true);
    trace_guard(&mut state, 1);
    let mut toggled = state.clone();
    for is_open in [true, false, true] {
        toggled.set_door("side", is_open);
        assert_eq!(trace_guard(&mut toggled, 1), trace_guard(&mut state, 1));
    }

    let mut state = State::new(&scene);
    trace_guard(&mut state, 1);
    assert!(get_guard(&state).status() == AgentStatus::NoRoute && get_guard(&state).is_route_partial());
    assert_eq!(state.find_route_blocker(0).unwrap().to_string(), "the door `main` is closed");
    state.set_door("side", true);
    state.step(&Input::default());
    assert_eq!(get_guard(&state).status(), AgentStatus::Walking);
    assert!(find_crossing(&trace_guard(&mut state.clone(), 5)).unwrap() > 5.0);
    state.set_door("main", true);
    assert!(find_crossing(&trace_guard(&mut state, 5)).unwrap() < 1.0);
}

#[test]
fn continuous_edits_are_debounced_and_leave_distant_agents_unchanged() {
    let scene = create_scene(&format!("{GUARD}, {{ name = 'pillar', shape = 'box', position = [-6, 0.5, -6] }}"));
    let (mut world, mut reference, mut rebuild_count) = (World::new(&scene), World::new(&scene), 0);
    let pillar = world.find_object("pillar").unwrap();
    for step in 1..=70 {
        if step <= 60 {
            world.set_transform(pillar, Transform::from_position([-6.0 + f64::from(step) / 20.0, 0.5, -6.0])).unwrap();
        }
        let surface = world.state().crowd().navmeshes()[0].surface().clone();
        world.step(&Input::default());
        reference.step(&Input::default());
        rebuild_count += u32::from(!Arc::ptr_eq(&surface, world.state().crowd().navmeshes()[0].surface()));
        assert_eq!(get_guard(world.state()).position(), get_guard(reference.state()).position());
    }
    assert!((2..=4).contains(&rebuild_count), "{rebuild_count}");
    let navmesh = &world.state().crowd().navmeshes()[0];
    assert_eq!([-6.0, -3.0].map(|x| navmesh.cost_at(dvec3(x, 0.0, -5.3))), [Some(1.0), None]);
}

#[test]
fn removed_obstacle_no_longer_hides_chase_target() {
    let mut world = World::new(&create_scene(
        "{ name = 'guard', position = [-3, 0, 0], agent = { chase = 'thief', field_of_view = 360 } },
        { name = 'thief', position = [3, 0, 0], agent = {} },
        { name = 'screen', shape = 'box', size = [0.2, 3, 2], position = [0, 1.5, 0] }",
    ));
    world.step(&Input::default());
    assert_eq!(get_guard(world.state()).status(), AgentStatus::Standing);
    world.remove(world.find_object("screen").unwrap()).unwrap();
    world.step(&Input::default());
    assert_eq!(get_guard(world.state()).status(), AgentStatus::Chasing);
}

#[test]
fn commands_report_blocker() {
    let fixture = CliFixture::new();
    fixture.write_file("doors.toml", format!("object = [{ROOMS}, {GUARD}, {MAIN_DOOR}, {SIDE_DOOR}]"));
    fixture.write_file("open.toml", format!("object = [{ROOMS}]"));
    let report = fixture.run_command("simulate doors.toml --steps 60");
    assert!(report.contains("no route (partial route: the door `main` is closed)"), "{report}");
    for (arguments, expected) in
        [("doors.toml", "the door `main` is closed"), ("open.toml --radius 1.2", "a gap is too narrow or too low")]
    {
        let output = fixture.build_command(&format!("path {arguments} --from -6,0 --to 6,0")).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(expected), "{arguments}: {message}");
    }
}
