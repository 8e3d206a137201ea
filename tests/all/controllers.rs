//! Player controllers, driven by recorded input.

use alberti::formats::Recording;
use alberti::math::{Affine3, Vec3, vec2, vec3};
use alberti::physics::RigidBody;
use alberti::render::Camera;
use alberti::scene::Scene;
use alberti::world::{Input, State, Weapon, World};

use crate::scene_bodies::assert_near;

const FLOOR: &str =
    "{ name = 'floor', shape = 'box', size = [200, 1, 200], position = [0, -0.5, 0], body = { type = 'static' } }";
/// Y coordinate of the walker's center when it stands on [`FLOOR`].
const STANDING_HEIGHT: f32 = 0.9;

/// Parses a scene of `objects` and `tables` that replays `input_lines`, the body of a recording.
fn create_scene(objects: &str, tables: &str, input_lines: &str) -> Scene {
    let mut scene = Scene::parse(&format!("object = [{objects}]\n{tables}"), "x.toml").unwrap();
    scene.replay(Recording::parse(&format!("alberti recording 1\nscene any\n{input_lines}\n"), "x").unwrap()).unwrap();
    scene
}

/// Returns the state after each step of the scene's recording.
fn replay_steps(scene: &Scene) -> Vec<State> {
    let mut state = State::new(scene);
    let step_count = scene.count_steps_to(scene.simulation_duration()).unwrap();
    let run_step = |_| {
        state.step(&Input::default());
        state.clone()
    };
    (0..step_count).map(run_step).collect()
}

fn replay_to_end(objects: &str, tables: &str, input_lines: &str) -> State {
    replay_steps(&create_scene(objects, tables, input_lines)).pop().unwrap()
}

fn get_body<'a>(state: &'a State, name: &str) -> &'a RigidBody {
    &state.simulation()[state.body(name).unwrap()]
}

fn get_player_position(state: &State) -> Vec3 {
    get_body(state, "player").position()
}

fn format_static_box(size: [f32; 3], position: [f32; 3], pitch_degrees: f32) -> String {
    format!(
        "{{ shape = 'box', size = {size:?}, position = {position:?}, rotation = [{pitch_degrees}, 0, 0], body = {{ type = 'static' }} }}"
    )
}

/// Returns a walker object 1.8 m tall and 0.6 m wide.
fn format_walker(position: [f32; 3], controller_keys: &str, keys: &str) -> String {
    let shape = format!("name = 'player', shape = 'capsule', radius = 0.3, length = 1.2, position = {position:?}");
    format!("{{ {shape}, controller = {{ type = 'walker' {controller_keys} }} {keys} }}")
}

fn format_walker_on_floor(controller_keys: &str, keys: &str, other_objects: &str) -> String {
    format!("{FLOOR}, {}, {other_objects}", format_walker([0.0, STANDING_HEIGHT, 0.0], controller_keys, keys))
}

const PADDLE: &str = "{ name = 'player', shape = 'box', size = [4, 0.5, 0.5], controller = { type = 'paddle', speed = 6, range = [-3, 5] } }";

#[test]
fn paddle_movement_is_clamped_to_range() {
    assert_near(get_player_position(&replay_to_end(PADDLE, "", "0 move 1 1\n29 move 1 1")), vec3(3.0, 0.0, 0.0), 1e-4);
    assert_near(get_player_position(&replay_to_end(PADDLE, "", "0 move -1 0\n59")), vec3(-3.0, 0.0, 0.0), 1e-4);
}

#[test]
fn paddle_deflection_depends_on_contact_offset() {
    for normal in [Vec3::Y, Vec3::NEG_Z] {
        let measure_angle = |x: f32, input_lines: &str| {
            let (position, velocity) = ((Vec3::X * x + normal * 1.45).to_array(), (normal * -10.0).to_array());
            let ball = format!(
                "{{ name = 'ball', shape = 'sphere', radius = 0.2, position = {position:?}, body = {{ velocity = {velocity:?} }} }}"
            );
            let state = replay_to_end(&format!("{PADDLE}, {ball}"), "physics.gravity = [0, 0, 0]", input_lines);
            let velocity = get_body(&state, "ball").velocity();
            assert!((velocity.length() - 10.0).abs() < 1e-3, "{velocity}");
            libm::atan2f(velocity.x, velocity.dot(normal)).to_degrees()
        };
        // A contact at either end, 2 m from the center, deflects by 60 degrees.
        for (x, expected) in [(0.0, 0.0), (0.4, 12.0), (-1.8, -54.0)] {
            assert!((measure_angle(x, "20") - expected).abs() < 0.5, "{x}: {}", measure_angle(x, "20"));
        }
        // At contact the paddle has moved 0.6 m, and it transfers 0.3 of its 6 m/s.
        let moving_angle = measure_angle(0.6, "0 move 1 0\n20");
        assert!((moving_angle - libm::atan2f(1.8, 10.0).to_degrees()).abs() < 3.5, "{moving_angle}");
        assert!(measure_angle(2.5, "0 move 1 0\n20") <= 65.01);
    }
}

#[test]
fn flipper_rotates_on_its_input_and_launches_ball() {
    let format_flipper = |side: &str, x: f32| {
        format!(
            "{{ name = '{side}', shape = 'box', size = [2, 0.2, 1], position = [{x}, 0, 0], controller = {{ type = 'flipper', side = '{side}', pivot = [{}, 0, 0], angle = 30, speed = 600 }} }}",
            1.5 * x
        )
    };
    let ball = "{ name = 'ball', shape = 'sphere', radius = 0.2, position = [-1.5, 0.3, 0], body = {} }";
    let objects = format!("{}, {}, {ball}", format_flipper("left", -2.0), format_flipper("right", 2.0));
    let states = replay_steps(&create_scene(&objects, "", "0 left\n10 right\n20"));
    let raised_position = vec3(3.0 - 0.75_f32.sqrt(), 0.5, 0.0);
    assert_near(get_body(&states[9], "left").position(), raised_position * vec3(-1.0, 1.0, 1.0), 1e-3);
    assert_near(get_body(&states[9], "right").position(), vec3(2.0, 0.0, 0.0), 1e-3);
    assert_near(get_body(&states[19], "left").position(), vec3(-2.0, 0.0, 0.0), 1e-3);
    assert_near(get_body(&states[19], "right").position(), raised_position, 1e-3);
    assert!(get_body(&states[9], "ball").velocity().y > 10.0);
}

fn format_car(yaw_degrees: f32, other_objects: &str) -> String {
    let shape = format!(
        "name = 'player', shape = 'box', size = [2, 1, 4], position = [0, 0.5, 0], rotation = [0, {yaw_degrees}, 0]"
    );
    format!(
        "{FLOOR}, {{ {shape}, controller = {{ type = 'car', speed = 13, acceleration = 10, turn_rate = 90 }} }}, {other_objects}"
    )
}

#[test]
fn car_accelerates_steers_brakes_and_collides() {
    let get_final_velocity =
        |input_lines| get_body(&replay_to_end(&format_car(0.0, ""), "", input_lines), "player").velocity();
    assert_near(get_final_velocity("0 move 0 1\n59 move 0 1"), vec3(0.0, 0.0, -10.0), 0.01);
    assert_near(get_final_velocity("0 move 0 1\n60 jump\n74 jump"), vec3(0.0, 0.0, -5.0), 0.01);
    assert_near(get_final_velocity("0 move 0 1\n120 move 1 1\n179 move 1 1"), vec3(13.0, 0.0, 0.0), 0.1);
    assert_near(
        get_body(&replay_to_end(&format_car(0.0, ""), "", "0 move 1 0\n59"), "player").rotation() * Vec3::Z,
        Vec3::Z,
        1e-4,
    );
    for state in &replay_steps(&create_scene(&format_car(0.0, ""), "", "0 move -1 1\n99"))[10..] {
        let car = get_body(state, "player");
        assert_near(car.velocity().normalize(), car.rotation() * Vec3::NEG_Z, 0.01);
    }
    let wall = format_static_box([40.0, 4.0, 1.0], [0.0, 2.0, -20.5], 0.0);
    assert_near(
        get_player_position(&replay_to_end(&format_car(0.0, &wall), "", "0 move 0 1\n299")),
        vec3(0.0, 0.5, -18.0),
        0.05,
    );
}

#[test]
fn car_velocity_is_parallel_to_heading() {
    let state = replay_to_end(&format_car(-libm::atan2f(12.0, 5.0).to_degrees(), ""), "", "0 move 0 1\n119 move 0 1");
    let car = get_body(&state, "player");
    assert_near(car.velocity(), vec3(12.0, 0.0, -5.0), 0.01);
    let forward = car.rotation() * Vec3::NEG_Z;
    assert!(
        (car.velocity().length() - 13.0).abs() < 0.01
            && (libm::atan2f(-forward.z, forward.x) - libm::atan2f(5.0, 12.0)).abs() < 1e-3
    );
}

#[test]
fn ship_accelerates_coasts_and_decelerates() {
    let format_ship = |friction| {
        format!(
            "{{ name = 'player', shape = 'box', controller = {{ type = 'ship', thrust = 4, turn_rate = 90, friction = {friction} }} }}"
        )
    };
    // 1 s of thrust covers 2 m; 1 s of coasting while rotating covers another 4 m.
    let state = replay_to_end(&format_ship(0.0), "", "0 move 0 1\n60 move 1 0\n119 move 1 0");
    assert_near(get_player_position(&state), vec3(0.0, 0.0, -6.0), 1e-3);
    assert_near(get_body(&state, "player").rotation() * Vec3::NEG_Z, Vec3::X, 1e-3);
    let decay_factor = libm::expf(-0.5);
    assert_near(
        get_body(&replay_to_end(&format_ship(0.5), "", "0 move 0 1\n60\n119"), "player").velocity(),
        Vec3::NEG_Z * 8.0 * (1.0 - decay_factor) * decay_factor,
        1e-3,
    );
}

#[test]
fn walker_moves_relative_to_view_and_jumps_to_jump_height() {
    let objects = format_walker_on_floor(", jump_height = 1.5", "", "");
    let input_lines = "0 move 0 1\n60 look 1.5707964 0\n61 move 0 1\n91";
    assert_near(get_player_position(&replay_to_end(&objects, "", input_lines)), vec3(2.0, STANDING_HEIGHT, -4.0), 0.01);
    assert!(
        (get_player_position(&replay_to_end(&objects, "", "0 move 1 1\n60")).with_y(0.0).length() - 4.0).abs() < 0.01
    );
    let heights: Vec<_> = replay_steps(&create_scene(&objects, "", "5 jump\n6\n90"))
        .iter()
        .map(|state| get_player_position(state).y - STANDING_HEIGHT)
        .collect();
    assert!((heights.iter().copied().fold(0.0, f32::max) - 1.5).abs() < 0.01 && heights[90].abs() < 0.01);
}

#[test]
fn walker_climbs_only_within_step_and_slope_limits() {
    let get_final_position = |obstacle: String| {
        get_player_position(&replay_to_end(&format_walker_on_floor("", "", &obstacle), "", "0 move 0 1\n90"))
    };
    let format_step = |height: f32| format_static_box([9.0, 2.0 * height, 20.0], [0.0, 0.0, -12.0], 0.0);
    assert_near(get_final_position(format_step(0.35)), vec3(0.0, STANDING_HEIGHT + 0.35, -6.0), 0.02);
    assert_near(get_final_position(format_step(0.45)), vec3(0.0, STANDING_HEIGHT, -1.7), 0.02);
    // The ramp intersects the floor at z = -2, and the walker's radius is 0.3 m.
    let format_ramp = |degrees: f32| format_static_box([9.0, 0.002, 30.0], [0.0, 0.0, -2.0], degrees);
    assert_near(
        get_final_position(format_ramp(40.0)),
        vec3(0.0, STANDING_HEIGHT + 4.3 * libm::tanf(40_f32.to_radians()), -6.0),
        0.05,
    );
    assert_near(get_final_position(format_ramp(50.0)), vec3(0.0, STANDING_HEIGHT, -1.7), 0.05);
    for state in &replay_steps(&create_scene(
        &format_walker_on_floor("", "", &format_ramp(40.0)),
        "",
        "0 move 0 1\n90 move 0 -1\n170",
    ))[90..]
    {
        let ground_height = (-get_player_position(state).z - 1.7).max(0.0) * libm::tanf(40_f32.to_radians());
        assert!(
            (get_player_position(state).y - STANDING_HEIGHT - ground_height).abs() < 0.02,
            "the walker is airborne at {}",
            get_player_position(state)
        );
    }
    // The walker slides along a wall that it hits obliquely.
    let position = get_player_position(&replay_to_end(
        &format_walker_on_floor("", "", &format_step(3.0)),
        "",
        "0 move 0.6 0.8\n90",
    ));
    assert_near(position, vec3(3.6, STANDING_HEIGHT, -1.7), 0.02);
}

#[test]
fn walker_moves_with_platform_and_pushes_bodies() {
    for velocity in [vec3(1.0, 0.5, 0.0), vec3(0.0, -1.0, 2.0)] {
        let platform = format!(
            "{{ shape = 'box', size = [3, 1, 3], position = [0, -0.5, 0], body = {{ type = 'kinematic', velocity = {velocity} }} }}"
        );
        let states = replay_steps(&create_scene(
            &format!("{platform}, {}", format_walker([0.0, STANDING_HEIGHT + 0.05, 0.0], "", "")),
            "",
            "150",
        ));
        assert_near(get_player_position(&states[150]) - get_player_position(&states[30]), 2.0 * velocity, 0.01);
    }
    let measure_displacement = |mass: f32| {
        let crate_object =
            format!("{{ name = 'crate', shape = 'box', position = [0, 0.5, -2], body = {{ mass = {mass} }} }}");
        let state = replay_to_end(&format_walker_on_floor("", "", &crate_object), "", "0 move 0 1\n120");
        assert!(get_player_position(&state).z - get_body(&state, "crate").position().z > 0.78);
        -2.0 - get_body(&state, "crate").position().z
    };
    // The walker's 2000 N push is less than the friction force on 1000 kg.
    assert!(
        measure_displacement(30.0) > 4.0 && measure_displacement(1000.0) < 0.02,
        "{} {}",
        measure_displacement(30.0),
        measure_displacement(1000.0)
    );
}

#[test]
fn walker_pushed_into_corner_does_not_penetrate_walls() {
    let walls = [
        format_static_box([9.0, 9.0, 1.0], [0.0, 0.0, -0.81], 0.0),
        format_static_box([1.0, 9.0, 9.0], [0.81, 0.0, 0.0], 0.0),
    ];
    let kinematic_capsule =
        "{ shape = 'capsule', radius = 0.3, position = [-0.4, 0.8, 0.2], body = { type = 'kinematic' } }";
    let objects = format_walker_on_floor("", "", &format!("{}, {kinematic_capsule}", walls.join(", ")));
    for state in replay_steps(&create_scene(&objects, "", "0 move 0 1 look 0.02 0\n600")) {
        assert!(
            get_player_position(&state).x < 0.012 && get_player_position(&state).z > -0.012,
            "{}",
            get_player_position(&state)
        );
    }
}

const WATER_TABLE: &str = "water = [{ size = [400, 40, 400], position = [0, -20, 0] }]";

#[test]
fn walker_is_slower_in_water() {
    for (y, expected) in [(100.0, [52.0, 54.0, 56.0]), (-20.0, [51.5, 53.0, 54.5])] {
        let walker = format_walker([50.0, y, 0.0], ", speed = 2", "");
        let states =
            replay_steps(&create_scene(&walker, &format!("{WATER_TABLE}\nphysics.dt = 1"), "0 move 1 0\n2 move 1 0"));
        assert_eq!(states.iter().map(|state| get_player_position(state).x).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn walker_falls_dives_floats_and_exits_water() {
    let get_final_height = |y: f32, input_lines| {
        get_player_position(&replay_to_end(&format_walker([0.0, y, 0.0], "", ""), WATER_TABLE, input_lines)).y
    };
    assert!((get_final_height(20.0, "59") - (20.0 - 9.81 / 2.0)).abs() < 1e-3);
    // The walker accelerates for 1/6 s, and floats with 0.7 of its height submerged.
    assert!(
        (get_final_height(-10.0, "0 dive\n119 dive") + 15.5).abs() < 0.05
            && (get_final_height(-10.0, "0 jump\n119 jump") + 4.5).abs() < 0.05
    );
    assert!((get_final_height(-5.0, "600") + 0.36).abs() < 0.01 && (get_final_height(5.0, "600") + 0.36).abs() < 0.01);
    let objects = format!(
        "{}, {}",
        format_walker([0.0, -0.36, 0.0], "", ""),
        format_static_box([9.0, 10.0, 40.0], [0.0, -4.7, -22.0], 0.0)
    );
    assert!(
        (get_player_position(&replay_to_end(&objects, WATER_TABLE, "0 move 0 1\n120")).y - 0.3 - STANDING_HEIGHT).abs()
            < 0.01
    );
}

#[test]
fn agent_moves_to_click_or_chases_walker() {
    let floor = "{ shape = 'plane', size = 20, body = { type = 'static' } }";
    let format_agent = |keys| format!("{{ shape = 'box', size = 0.5, position = [5, 0.25, 5], {keys} }}");
    let get_agent_position = |state: &State| state.crowd().members()[0].position().as_vec3();
    let objects = format!("{floor}, {}", format_agent("agent = { speed = 5 }, controller = { type = 'send' }"));
    assert_near(
        get_agent_position(&replay_to_end(&objects, "", "0 click 0 10 0 -0.3 -1 0.2\n1\n200")),
        vec3(-3.0, 0.0, 2.0),
        0.1,
    );
    assert_near(
        get_agent_position(&replay_to_end(&objects, "", "0 click 0 10 0 0 1 0\n1\n20")),
        vec3(5.0, 0.0, 5.0),
        0.1,
    );
    let guard = format_agent("agent = { speed = 5, chase = 'player', sight = 30, field_of_view = 360 }");
    let state = replay_to_end(
        &format!("{floor}, {guard}, {}", format_walker([0.0, STANDING_HEIGHT, 0.0], "", "")),
        "",
        "0 move 0 1\n60\n300",
    );
    assert!(
        (0.5..0.7).contains(&get_agent_position(&state).distance(vec3(0.0, 0.0, -4.0))),
        "{}",
        get_agent_position(&state)
    );
}

fn collect_strikes(states: &[State]) -> Vec<(Weapon, &str, Vec3)> {
    let strikes =
        states.iter().flat_map(|state| state.strikes().map(move |(attacker, strike)| (state, attacker, strike)));
    strikes
        .inspect(|(_, attacker, _)| assert_eq!(*attacker, "player"))
        .map(|(state, _, strike)| (strike.weapon, state.name_of(strike.body).unwrap(), strike.point))
        .collect()
}

#[test]
fn launcher_projectiles_drift_in_wind_and_transfer_momentum() {
    let launcher = "{ name = 'player', shape = 'box', launcher = { speed = 20, mass = 2, interval = 0.25 } }";
    let states = replay_steps(&create_scene(launcher, "physics.wind = [4, 0, 0]", "0 fire\n59 fire"));
    assert_eq!(states[59].launched().count(), 4);
    assert_near(states[59].launched().next().unwrap().position, vec3(2.0, -9.81 / 2.0, -20.0), 1e-3);

    let target = "{ name = 'target', shape = 'box', position = [0, 0, -5], body = { mass = 38 } }";
    let states =
        replay_steps(&create_scene(&format!("{launcher}, {target}"), "physics.gravity = [0, 0, 0]", "0 fire\n1\n30"));
    let [(Weapon::Launcher, "target", point)] = collect_strikes(&states)[..] else {
        panic!("{:?}", collect_strikes(&states))
    };
    assert_near(point, vec3(0.0, 0.0, -4.5), 0.01);
    assert_near(get_body(&states[30], "target").velocity(), Vec3::NEG_Z, 0.06);

    let states = replay_steps(&create_scene(
        &format_walker_on_floor("", ", launcher = {}", ""),
        "",
        "0 fire click 8 10 3 0 -1 0\n1\n60",
    ));
    assert_near(collect_strikes(&states)[0].2, vec3(8.0, 0.0, 3.0), 0.4);
}

#[test]
fn swing_hits_only_within_reach_and_arc() {
    let simulate_swing = |reach: f32, yaw_degrees: f32| {
        let attacker = format!(
            "{{ name = 'player', position = [5, 0, 5], rotation = [0, {yaw_degrees}, 0], swing = {{ reach = {reach}, impulse = 26 }} }}"
        );
        let enemy = "{ name = 'enemy', shape = 'sphere', radius = 0.01, position = [17, 0, 10], body = { mass = 2 } }";
        let states = replay_steps(&create_scene(
            &format!("{attacker}, {enemy}"),
            "physics.gravity = [0, 0, 0]",
            "0 swing\n9 swing",
        ));
        (collect_strikes(&states).len(), get_body(&states[9], "enemy").velocity())
    };
    // The enemy is at a distance of 13 m.
    assert_eq!(
        [simulate_swing(10.0, -90.0), simulate_swing(12.9, -90.0), simulate_swing(13.1, 90.0)],
        [(0, Vec3::ZERO); 3]
    );
    assert_eq!(simulate_swing(13.1, -90.0).0, 1);
    assert_near(simulate_swing(13.1, -90.0).1, vec3(12.0, 0.0, 5.0), 1e-3);
}

#[test]
fn controller_camera_follows_player() {
    let create_world = |camera: &str, other_objects: &str, seconds: f64| {
        let mut world = World::new(&create_scene(
            &format_walker_on_floor(&format!(", camera = '{camera}'"), "", other_objects),
            "",
            "0 move 0 1\n99",
        ));
        world.seek(seconds);
        world
    };
    let is_visible = |world: &World| world.instances()[1].world_from_object != Affine3::ZERO;
    // 1.01 s is between two steps, so the camera is interpolated.
    let mut first_person = create_world("first-person", "", 1.01);
    assert_near(first_person.view().camera.position, vec3(0.0, 0.92 * 1.8, -4.04), 0.01);
    assert!(!is_visible(&first_person));
    first_person.set_camera(Some(Camera::default()));
    assert!(is_visible(&first_person));

    let top_down = create_world("top-down", "", 1.0);
    assert_near(top_down.view().camera.position, vec3(0.0, STANDING_HEIGHT + 18.0, -4.0), 0.01);
    assert_near(top_down.view().camera.rotation * Vec3::Y, Vec3::NEG_Z, 1e-4);
    let following = create_world("following", "", 0.0);
    assert!(
        is_visible(&following)
            && (following.view().camera.position.distance(following.camera_target()) - 4.5).abs() < 1e-3
    );
    let obstructed = create_world("following", &format_static_box([9.0, 20.0, 1.0], [0.0, 0.0, 2.5], 0.0), 0.0);
    assert!((1.5..2.0).contains(&obstructed.view().camera.position.z));
}

#[test]
fn removed_body_is_hidden_until_rewind() {
    let mut world = World::new(&create_scene(&format_walker_on_floor(", camera = 'following'", "", ""), "", "9"));
    let count_visible =
        |world: &World| world.instances().iter().filter(|instance| instance.world_from_object != Affine3::ZERO).count();
    for (name, expected_count) in [("floor", 1), ("player", 0)] {
        let id = world.body(name).unwrap();
        world.simulation_mut().remove(id);
        world.step(&Input::default());
        assert_eq!((count_visible(&world), world.state().name_of(id)), (expected_count, Some(name)));
    }
    world.seek(0.0);
    assert_eq!(count_visible(&world), 2);
}

#[test]
fn hash_includes_view_and_non_finite_input_is_sanitized() {
    let objects = format_walker_on_floor("", "", "");
    let compute_hash = |input_lines| replay_to_end(&objects, "", input_lines).hash();
    assert!(
        compute_hash("0 look 0 0.1\n1") != compute_hash("1") && compute_hash("0 jump\n9") == compute_hash("0 jump\n9")
    );
    let mut state = State::new(&Scene::parse(&format!("object = [{objects}]"), "x.toml").unwrap());
    state.step(&Input { movement: vec2(f32::NAN, 1e30), look: vec2(f32::INFINITY, f32::NAN), ..Input::default() });
    assert_near(get_player_position(&state), vec3(0.0, STANDING_HEIGHT, -4.0 / 60.0), 0.005);
}

#[test]
fn documented_example_walker_moves_forward() {
    let snippet =
        include_str!("../../docs/controllers.md").split("```toml").nth(1).unwrap().split("```").next().unwrap();
    let mut state = State::new(&Scene::parse(snippet, "x.toml").unwrap());
    (0..60).for_each(|_| state.step(&Input { movement: vec2(0.0, 1.0), ..Input::default() }));
    assert_near(get_body(&state, "player").position(), vec3(0.0, 1.0, -4.0), 0.01);
}

#[test]
fn invalid_controller_reports_line_and_message() {
    for (keys, expected_message) in [
        ("controller = { type = 'tank' }", "unknown value `tank`"),
        ("controller = { type = 'car', speed = -1 }", "`speed` must be in [0, "),
        ("controller = { type = 'car', slope = 1 }", "`slope` does not apply to a car"),
        ("controller = { type = 'walker', slope = 90 }", "`slope` must be in [0, 89]"),
        ("controller = { type = 'paddle', range = [2, -2] }", "min <= max"),
        ("controller = { type = 'paddle', range = [2, 3] }", "outside its `range`"),
        ("controller = { type = 'flipper' }", "requires `side`"),
        ("controller = { type = 'send' }", "requires an `agent`"),
        ("body = { type = 'static' }\ncontroller = { type = 'ship' }", "must be \"dynamic\" for the body of a ship"),
        ("launcher = { radius = -1 }", "`radius`"),
        ("swing = { arc = 400 }", "`arc` must be in [0, 360]"),
    ] {
        let error = Scene::parse(&format!("[[object]]\nshape = 'box'\n{keys}"), "x.toml").unwrap_err().to_string();
        assert!(error.contains(expected_message) && error.contains("x.toml:3:"), "{error}");
    }
}

#[test]
fn has_controller_is_true_only_for_player_objects() {
    let has_controller = |text| Scene::parse(text, "x.toml").unwrap().has_controller();
    assert!(has_controller("object = [{ swing = {} }]") && !has_controller("object = [{ shape = 'box', body = {} }]"));
}
