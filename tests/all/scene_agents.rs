//! Scene agents: movement, patrols, chasing, doors, and the transforms of their objects.

use alberti::math::{Affine3, Vec3, dvec3, vec3};
use alberti::pathfinding::{AgentStatus, CrowdAgent, Task};
use alberti::scene::Scene;
use alberti::world::{Input, State, World};
use serde_json::Value;

use crate::scene_bodies::assert_near;
use crate::scene_errors::assert_rejected;
use crate::scene_navigation::{GROUND_PLANE, parse_scene};
use crate::support::cli_fixture::CliFixture;

/// A wall across [`GROUND_PLANE`] at x = 0, with a 2 m doorway.
const WALL: &str = "{ shape = 'box', size = [0.4, 6, 10], position = [0, 0, 6] }, { shape = 'box', size = [0.4, 6, 10], position = [0, 0, -6] }";

fn create_scene(objects: &str) -> Scene {
    parse_scene(&format!("object = [{GROUND_PLANE}, {objects}]"))
}

/// Steps `state` until its time reaches `seconds`.
fn step_until(state: &mut State, seconds: f64) {
    while state.time() < seconds - 1e-9 {
        state.step(&Input::default());
    }
}

fn simulate_until(scene: &Scene, seconds: f64) -> State {
    let mut state = State::new(scene);
    step_until(&mut state, seconds);
    state
}

fn get_agent<'a>(state: &'a State, name: &str) -> &'a CrowdAgent {
    &state.crowd().members()[state.find_agent(name).unwrap()]
}

fn get_foot_position(state: &State, name: &str) -> Vec3 {
    get_agent(state, name).position().as_vec3()
}

#[test]
fn agent_moves_at_speed_with_its_children() {
    let scene = create_scene(
        "{ name = 'ann', shape = 'box', size = [0.5, 2, 0.5], agent = { speed = 2, go_to = 'flag' } },
        { parent = 'ann', shape = 'sphere', radius = 0.1, position = [0, 0.5, -0.3] },
        { name = 'flag', position = [8, 0, 0] }",
    );
    let mut world = World::new(&scene);
    let get_positions = |world: &World| [1, 2].map(|index| world.instances()[index].world_from_object.translation);
    assert_near(get_positions(&world)[0], Vec3::Y, 1e-5);

    world.seek(2.0);
    let [parent_position, child_position] = get_positions(&world);
    assert_near(parent_position, vec3(4.0, 1.0, 0.0), 0.4);
    assert_near(child_position - parent_position, vec3(0.3, 0.5, 0.0), 1e-3);
    let snapshot = world.clone();
    world.seek(2.01);
    assert_near(get_positions(&world)[0] - parent_position, Vec3::X * 0.02, 1e-4);

    world.seek(6.0);
    assert_near(get_foot_position(world.state(), "ann"), Vec3::X * 8.0, 0.01);
    assert_eq!(get_agent(world.state(), "ann").status(), AgentStatus::Standing);
    world.seek(2.0);
    assert_eq!((world.hash(), get_positions(&world)), (snapshot.hash(), get_positions(&snapshot)));
}

#[test]
fn agent_heading_starts_at_object_rotation_and_obeys_turn_rate() {
    let scene = create_scene("{ name = 'a', rotation = [0, 90, 0], agent = { turn_rate = 45, go_to = [0, 0, -9] } }");
    let get_forward = |seconds| simulate_until(&scene, seconds).movers().next().unwrap().rotation * Vec3::NEG_Z;
    assert_near(get_forward(0.0), Vec3::NEG_X, 1e-5);
    assert_near(get_forward(1.0), vec3(-1.0, 0.0, -1.0).normalize(), 0.03);
}

#[test]
fn patrol_loops_until_task_is_replaced() {
    let mut state =
        State::new(&create_scene("{ name = 'a', agent = { speed = 4, patrol = [[4, 0, 0], [4, 0, 4], [0, 0, 0]] } }"));
    for waypoint in [vec3(4.0, 0.0, 0.0), vec3(4.0, 0.0, 4.0), Vec3::ZERO].repeat(2) {
        let step_and_check_arrival = |_| {
            state.step(&Input::default());
            get_foot_position(&state, "a").distance(waypoint) < 0.5
        };
        assert!((0..150).any(step_and_check_arrival), "the agent did not reach {waypoint} in 150 steps");
    }
    state.crowd_mut().set_task(0, Task::GoTo(dvec3(-3.0, 0.0, 0.0)));
    step_until(&mut state, 12.0);
    assert_near(get_foot_position(&state, "a"), Vec3::X * -3.0, 0.01);
}

#[test]
fn go_to_obstacle_stops_at_its_boundary() {
    let scene = create_scene(
        "{ name = 'hut', shape = 'box', size = [6, 2, 6], position = [0, 1, 0] },
        { name = 'a', position = [8, 0, 1], agent.go_to = 'hut' }",
    );
    assert_near(get_foot_position(&simulate_until(&scene, 5.0), "a"), vec3(3.45, 0.0, 1.0), 0.15);
}

#[test]
fn water_crossing_requires_swims_or_agent_cost() {
    let scene = parse_scene(&format!(
        "object = [{GROUND_PLANE},
            {{ name = 'cat', position = [-3, 0, -4], agent.go_to = [3, 0, -4] }},
            {{ name = 'duck', position = [-3, 0, 0], agent = {{ go_to = [3, 0, 0], swims = true }} }},
            {{ name = 'dog', position = [-3, 0, 4], agent = {{ go_to = [3, 0, 4], costs.water = 3 }} }},
            {{ name = 'swan', position = [-3, 0, 8], agent.swims = true }}]
        water = [{{ size = [2, 0.4, 22] }}]"
    ));
    let state = simulate_until(&scene, 6.0);
    assert_eq!((get_agent(&state, "cat").status(), state.crowd().navmeshes().len()), (AgentStatus::NoRoute, 3));
    assert_eq!(["cat", "duck", "dog"].map(|name| get_foot_position(&state, name).x.round()), [-1.0, 3.0, 3.0]);
}

#[test]
fn door_blocks_and_is_visible_only_while_closed() {
    let scene = parse_scene(&format!(
        "physics.gravity = [0, 0, 0]
        object = [{GROUND_PLANE}, {{ name = 'door', shape = 'box', size = [0.2, 6, 2], door.times = [2, 7], body.type = 'static' }}, {WALL},
            {{ name = 'a', position = [-3, 0, 3], agent = {{ speed = 2, go_to = [3, 0, 3] }} }},
            {{ name = 'early', shape = 'sphere', radius = 0.1, position = [-1, 1, 0], body.velocity = [1, 0, 0] }},
            {{ name = 'timely', shape = 'sphere', radius = 0.1, position = [-4, 1.5, 0], body.velocity = [1, 0, 0] }},
            {{ name = 'late', shape = 'sphere', radius = 0.1, position = [-8, 2, 0], body.velocity = [1, 0, 0] }}]"
    ));
    let mut world = World::new(&scene);
    let is_visible = |world: &World| world.instances()[1].world_from_object != Affine3::ZERO;
    world.seek(1.9);
    assert!(is_visible(&world) && get_agent(world.state(), "a").status() == AgentStatus::NoRoute);
    world.seek(2.0);
    assert!(!is_visible(&world) && world.state().is_door_open("door") == Some(true));
    world.seek(9.0);
    assert!(is_visible(&world));
    assert_near(get_foot_position(world.state(), "a"), vec3(3.0, 0.0, 3.0), 0.01);
    let has_passed = |name| world.simulation()[world.body(name).unwrap()].position().x > 0.0;
    assert_eq!(["early", "timely", "late"].map(has_passed), [false, true, false]);

    let hash = world.hash();
    assert!(world.state_mut().set_door("door", true) && !world.state_mut().set_door("a", true));
    assert_ne!(world.hash(), hash);
    world.step(&Input::default());
    assert!(!is_visible(&world));
}

#[test]
fn opening_door_drops_resting_body() {
    let scene = parse_scene(
        "object = [{ shape = 'box', door.times = [3], body.type = 'static' }, { name = 'crate', shape = 'box', position = [0, 1, 0], body = {} }]",
    );
    let get_height_at = |seconds| simulate_until(&scene, seconds).movers().next().unwrap().position.y;
    assert!(get_height_at(2.9) > 0.9 && get_height_at(4.0) < -3.0);
}

#[test]
fn chase_requires_range_field_of_view_and_line_of_sight() {
    let is_chasing = |target_position: &str, keys: &str, other_objects: &str| {
        let scene = create_scene(&format!(
            "{{ name = 'guard', position = [-3, 0, 0], rotation = [0, -90, 0], agent = {{ chase = 'thief', {keys} }} }},
            {{ name = 'thief', position = {target_position}, agent = {{}} }}, {other_objects}"
        ));
        get_agent(&simulate_until(&scene, 0.5), "guard").status() != AgentStatus::Standing
    };
    assert!(is_chasing("[3, 0, 0]", "sight = 6.5", WALL) && !is_chasing("[3, 0, 0]", "sight = 5.5", WALL));
    assert!(is_chasing("[3, 0, 4]", "sight = 9", "") && !is_chasing("[3, 0, 4]", "sight = 9", WALL));
    assert!(
        is_chasing("[-7, 0, 0]", "field_of_view = 360", "") && !is_chasing("[-7, 0, 0]", "field_of_view = 350", "")
    );
    assert!(is_chasing("[0, 0, 3]", "field_of_view = 92", "") && !is_chasing("[0, 0, 3]", "field_of_view = 88", ""));
    let is_chasing_past_box =
        |keys: &str| is_chasing("[3, 0, 0]", "sight = 9", &format!("{{ shape = 'box', {keys} }}"));
    assert!(is_chasing_past_box("size = [1, 2, 3]") && !is_chasing_past_box("size = [1, 4, 3]"));
    assert!(
        is_chasing_past_box("size = [1, 4, 3], door.open = true")
            && !is_chasing_past_box("size = [1, 4, 3], door = {}")
    );
}

#[test]
fn chase_visits_last_seen_position_then_resumes_go_to() {
    let scene = create_scene(
        "{ name = 'guard', agent = { speed = 2, chase = 'bird', sight = 6, go_to = [0, 0, 0] } },
        { name = 'bird', shape = 'sphere', position = [0, 1.62, -5], body = { type = 'kinematic', velocity = [0, 20, 0] } }",
    );
    let mut state = simulate_until(&scene, 1.0);
    assert_eq!(get_agent(&state, "guard").status(), AgentStatus::Chasing);
    step_until(&mut state, 2.6);
    assert_near(get_foot_position(&state, "guard"), Vec3::Z * -5.0, 0.5);
    step_until(&mut state, 7.0);
    assert_near(get_foot_position(&state, "guard"), Vec3::ZERO, 0.01);
}

#[test]
fn chase_stops_adjacent_to_target() {
    let scene = create_scene(
        "{ name = 'guard', agent.chase = 'thief' }, { name = 'thief', position = [0, 0, -4], agent = {} }",
    );
    let state = simulate_until(&scene, 10.0);
    assert_near(get_foot_position(&state, "thief"), Vec3::Z * -4.0, 0.3);
    assert_near(get_foot_position(&state, "guard"), get_foot_position(&state, "thief"), 1.25);
}

#[test]
fn agent_avoids_bodies_and_moves_child_emitter() {
    let scene = parse_scene(
        "object = [{ shape = 'plane', size = 20, body.type = 'static' },
            { name = 'a', shape = 'box', position = [0, 0.2, 0], body.type = 'kinematic', agent.go_to = [0, 0, -5] },
            { name = 'crate', shape = 'box', position = [0, 0.5, -2], body.density = 100 }]
        emitter = [{ type = 'gas', parent = 'a', position = [0, 1, 0] }]",
    );
    let state = simulate_until(&scene, 6.0);
    let movers: Vec<_> = state.movers().collect();
    assert_eq!(
        movers.iter().map(|mover| (mover.name, mover.agent)).collect::<Vec<_>>(),
        [("a", Some(0)), ("crate", None)]
    );
    assert_near(movers[0].position, vec3(0.0, 0.5, -5.0), 0.01);
    assert_near(movers[1].position, vec3(0.0, 0.5, -2.0), 0.01);
    assert_near(state.particles()[0].emitter().position, vec3(0.0, 1.5, -5.0), 0.01);
}

fn compute_min_separation(state: &State) -> f64 {
    let positions: Vec<_> = state.crowd().members().iter().map(CrowdAgent::position).collect();
    let distances = positions
        .iter()
        .enumerate()
        .flat_map(|(index, position)| positions[..index].iter().map(|other| position.distance(*other)));
    distances.fold(f64::INFINITY, f64::min)
}

#[test]
fn count_spawns_agents_on_walkable_area() {
    let create_crowd_scene = |seed: u32| {
        create_scene(&format!(
            "{{ shape = 'box', size = [2, 6, 2] }},
            {{ name = 'sheep', shape = 'sphere', radius = 0.3, agent = {{ count = 50, area = [12, 8], seed = {seed} }} }}"
        ))
    };
    let world = World::new(&create_crowd_scene(1));
    assert_eq!((world.instances().len(), world.find_segment(52).unwrap().name()), (52, "sheep 50"));
    assert!(compute_min_separation(world.state()) >= 0.6 - 1e-6);
    for (ordinal, instance) in (1..).zip(&world.instances()[2..]) {
        let foot_position = get_foot_position(world.state(), &format!("sheep {ordinal}"));
        assert_near(instance.world_from_object.translation, foot_position + 0.3 * Vec3::Y, 1e-4);
        assert!(
            foot_position.abs().cmple(vec3(6.0, 1e-4, 4.0)).all() && foot_position.abs().max_element() > 1.3,
            "{foot_position}"
        );
    }
    assert!(
        State::new(&create_crowd_scene(1)).hash() == world.hash()
            && State::new(&create_crowd_scene(2)).hash() != world.hash()
    );
}

#[test]
fn crowd_is_deterministic_across_thread_counts() {
    let text = format!(
        "walking.radius = 0.2
        object = [{GROUND_PLANE}, {WALL}, {{ shape = 'box', size = [0.2, 6, 2], door.times = [0.1] }},
            {{ position = [-5, 0, 0], agent = {{ count = 400, area = [8, 16], speed = 3, go_to = [8, 0, 0] }} }}]"
    );
    let compute_hash = |thread_count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        pool.install(|| simulate_until(&parse_scene(&text), 1.0).hash())
    };
    assert_eq!([compute_hash(2), compute_hash(3)], [compute_hash(1); 2]);
}

#[test]
fn builtin_gate_crowd_crosses_without_overlap() {
    let mut state = State::new(&Scene::load("scenes/gate.toml").unwrap());
    let get_z_signs =
        |state: &State| Vec::from_iter(state.crowd().members().iter().map(|agent| agent.position().z.signum()));
    let initial_signs = get_z_signs(&state);
    for second in 1..=45 {
        step_until(&mut state, second.into());
        assert!(
            compute_min_separation(&state) > 0.48,
            "two agents of radius 0.32 m are {} m apart at {second} s",
            compute_min_separation(&state)
        );
    }
    assert!(initial_signs.iter().zip(get_z_signs(&state)).all(|(initial, current)| *initial != current));
}

#[test]
fn simulate_reports_and_traces_agents() {
    let fixture = CliFixture::new();
    fixture.write_file("walk.toml", format!("object = [{GROUND_PLANE}, {{ name = 'ann', agent.go_to = [3, 0, 0] }}]"));
    let report: Value =
        serde_json::from_str(&fixture.run_command("simulate walk.toml --steps 60 --json --trace walk.csv")).unwrap();
    let agent = &report["agents"][0];
    assert!(agent["name"] == "ann" && agent["progress"] == "walking" && report["projectiles"][0].is_null(), "{report}");
    assert!((agent["velocity"][0].as_f64().unwrap() - 1.4).abs() < 0.01);
    assert_eq!(String::from_utf8(fixture.read_file("walk.csv")).unwrap().matches(",ann,").count(), 61);
    assert!(fixture.run_command("simulate walk.toml").contains("agents    1 standing"));
}

#[test]
fn invalid_agent_reports_line_and_message() {
    let prefix = "[[region]]\nname = 'marsh'\ncost = 2\noutline = [[0, 0], [1, 0], [1, 1]]
        [[object]]\nname = 'field'\nshape = 'plane'\nsize = 6\n[[object]]\nname = 'ann'\nshape = 'box'";
    for (suffix, expected_message) in [
        ("agent.sped = 1", "did you mean `speed`?"),
        ("agent.speed = 0", "`speed` must be in ["),
        ("agent = { speed = 1e5 }", "`speed` * `dt` / `radius` must be at most"),
        ("agent.radius = -1", "`radius` must be in ["),
        ("agent = { radius = 5 }", "has no floor"),
        ("agent.turn_rate = -1", "`turn_rate` must be in ["),
        ("agent.go_to = [1, 2]", "[x, y, z]"),
        ("agent.go_to = 'feild'", "did you mean `field`?"),
        ("agent.patrol = []", "at least 1 point"),
        ("agent.go_to = 'field'\nagent.patrol = ['field']", "does not apply to an agent with a `go_to`"),
        ("agent.sight = 3", "does not apply to an agent with no `chase`"),
        ("agent.chase = 'ann'", "this agent itself"),
        ("agent.chase = 'field'", "use `go_to`"),
        ("agent = {}\n[[object]]\nagent.chase = 'ann'\nagent.field_of_view = 400", "in [0, 360]"),
        ("agent = { count = 2, area = 4 }\n[[object]]\nagent.chase = 'ann'", "is a crowd"),
        ("agent.costs.mars = 1", "did you mean `marsh`?"),
        ("agent.count = 5", "requires a spawn `area`"),
        ("agent = { count = 0, area = 2 }", "at least 1"),
        ("agent = { count = 50, area = 2 }", "fits 4 agents"),
        ("agent = { count = 200000, area = 2 }", "100000 agents"),
        ("agent = { count = 2, area = 4 }\nbody.type = 'kinematic'", "does not apply to an agent with a `count`"),
        ("agent = {}\nbody = {}", "must be kinematic"),
        ("agent = {}\ndoor = {}", "does not apply to an agent"),
        ("position = [9, 0, 0]\nagent = {}", "the nearest walkable point is at [2."),
    ] {
        assert_rejected(&[(&format!("{prefix}\n{suffix}"), expected_message)]);
    }
}
