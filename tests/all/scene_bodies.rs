//! The scene keys of bodies, joints, water and explosions.

use std::f32::consts::PI;

use alberti::math::{Quat, Vec3, vec3};
use alberti::physics::RigidBody;
use alberti::scene::Scene;
use alberti::world::{Input, State};

use crate::support::cli_fixture::CliFixture;

const FLOOR: &str = "{ body = { type = 'static', collider = 'plane', layer = 'ground' } }";

/// Parses the scene `text`, and returns its state after `step_count` steps.
pub fn simulate_steps(text: &str, step_count: u32) -> State {
    let mut state = State::new(&Scene::parse(text, "test.toml").unwrap());
    (0..step_count).for_each(|_| state.step(&Input::default()));
    state
}

fn get_body<'a>(state: &'a State, name: &str) -> &'a RigidBody {
    &state.simulation()[state.body(name).unwrap()]
}

#[track_caller]
pub fn assert_near(actual: Vec3, expected: Vec3, tolerance: f32) {
    assert!(actual.distance(expected) <= tolerance, "expected {expected} ± {tolerance}, got {actual}");
}

#[test]
fn bodies_use_scene_gravity_wind_and_timestep() {
    let text = "physics = { gravity = [0, -2, 0], wind = [1, 0, 0], dt = 0.02 }
        object = [
            { name = 'a', shape = 'box', body = { velocity = [0, 0, 3], spin = [0, 45, 0] } },
            { name = 'b', shape = 'box', position = [9, 0, 0], body = { gravity_scale = 2, wind_scale = 0 } },
            { name = 'c', shape = 'box', position = [0, 9, 0], rotation = [0, 0, 90], body = { mass = 2, thrust = [4, 0, 0] } },
        ]";
    let state = simulate_steps(text, 100);
    assert_eq!(state.time(), 2.0);
    assert_near(get_body(&state, "a").position(), vec3(2.0, -4.0, 6.0), 1e-3);
    assert_near(get_body(&state, "a").rotation() * Vec3::X, Vec3::NEG_Z, 1e-3);
    assert_near(get_body(&state, "b").position(), vec3(9.0, -8.0, 0.0), 1e-3);
    assert_near(get_body(&state, "c").position(), vec3(2.0, 9.0, 0.0), 1e-3);
}

#[test]
fn collider_volume_and_bounds_match_shape() {
    let unit_sphere_volume = 4.0 / 3.0 * PI;
    for (keys, collider, expected_volume, expected_size, tolerance) in [
        ("shape = 'box', size = [1, 2, 3], scale = [2, -1, 1]", "", 12.0, vec3(2.0, 2.0, 3.0), 1e-5),
        ("shape = 'sphere', scale = 2", "", unit_sphere_volume, Vec3::splat(2.0), 1e-5),
        ("shape = 'sphere', scale = [2, 4, 6]", "", 6.0 * unit_sphere_volume, vec3(2.0, 4.0, 6.0), 0.08),
        ("shape = 'capsule', radius = 1, length = 2", "", unit_sphere_volume + 2.0 * PI, vec3(2.0, 4.0, 2.0), 1e-5),
        ("shape = 'cylinder', scale = [2, 3, 2], rotation = [0, 0, 90]", "", 3.0 * PI, vec3(3.0, 2.0, 2.0), 1e-3),
        ("shape = 'cylinder', scale = [2, 1, 4]", "", 2.0 * PI, vec3(2.0, 1.0, 4.0), 0.01),
        ("shape = 'cone', radius = 1, length = 3", "", PI, vec3(2.0, 3.0, 2.0), 0.01),
        ("shape = 'torus', radius = 2, tube_radius = 0.5", "", PI * PI, vec3(5.0, 1.0, 5.0), 0.03),
        (
            "shape = 'torus', radius = 2, tube_radius = 0.5, scale = [1, 3, 2]",
            "",
            6.0 * PI * PI,
            vec3(5.0, 3.0, 10.0),
            0.03,
        ),
        ("shape = 'cone', radius = 1, length = 3", "collider = 'box'", 12.0, vec3(2.0, 3.0, 2.0), 1e-5),
        ("shape = 'box', size = 2", "collider = 'sphere'", unit_sphere_volume, Vec3::splat(2.0), 1e-5),
        (
            "shape = 'box', size = [2, 4, 1]",
            "collider = 'capsule'",
            unit_sphere_volume + 2.0 * PI,
            vec3(2.0, 4.0, 2.0),
            1e-5,
        ),
        ("shape = 'torus', radius = 0.8", "collider = 'cylinder'", 0.4 * PI, vec3(2.0, 0.4, 2.0), 1e-3),
    ] {
        let state = simulate_steps(&format!("object = [{{ name = 'a', {keys}, body = {{ {collider} }} }}]"), 0);
        let body = get_body(&state, "a");
        assert!((body.mass() / (1000.0 * expected_volume) - 1.0).abs() < tolerance, "{keys}: {} kg", body.mass());
        assert_near(body.bounds().size(), expected_size, tolerance * expected_size.length());
    }
}

#[test]
fn children_without_body_form_compound_collider() {
    let text = "object = [
        { name = 'tip', parent = 'arm', shape = 'box', position = [1, 0, 0] },
        { name = 'arm', parent = 'root', position = [1, 0, 0] },
        { name = 'root', shape = 'box', scale = 2, rotation = [0, 0, 90], position = [5, 0, 0], body.density = 1 },
        { name = 'separate', parent = 'root', shape = 'box', position = [0, 3, 0], body = {} },
    ]";
    let state = simulate_steps(text, 0);
    assert_eq!(state.body("tip"), state.body("root"));
    assert!((get_body(&state, "root").mass() - 16.0).abs() < 1e-3);
    assert_near(get_body(&state, "root").center(), vec3(5.0, 2.0, 0.0), 1e-4);
    assert_near(get_body(&state, "root").position(), vec3(5.0, 0.0, 0.0), 1e-4);
    assert_near(get_body(&state, "separate").position(), vec3(-1.0, 0.0, 0.0), 1e-4);
}

#[test]
fn plane_is_finite_unless_collider_is_plane() {
    let check_supported = |collider: &str| {
        let text = format!(
            "object = [
                {{ shape = 'plane', size = 4, body = {{ type = 'static', {collider} }} }},
                {{ name = 'on', shape = 'sphere', position = [1, 1, 0], body = {{}} }},
                {{ name = 'off', shape = 'sphere', position = [3, 1, 0], body = {{}} }},
            ]"
        );
        let state = simulate_steps(&text, 60);
        ["on", "off"].map(|name| (get_body(&state, name).position().y - 0.5).abs() < 0.02)
    };
    assert_eq!((check_supported(""), check_supported("collider = 'plane'")), ([true, false], [true, true]));
}

#[test]
fn model_collider_is_triangle_mesh_decomposition_or_convex_hull() {
    let fixture = CliFixture::new();
    fixture
        .write_file("trough.obj", "v -1 1 -1\nv -1 1 1\nv 0 0 1\nv 0 0 -1\nv 1 1 -1\nv 1 1 1\nf 1 2 3 4\nf 4 3 6 5\n");
    for (keys, expected_height) in [
        ("type = 'static'", 0.141),
        ("type = 'static', collider = 'hull'", 2.1),
        ("lock = 'position'", 0.16),
        ("lock = 'position', collider = 'hull'", 2.1),
    ] {
        let text = format!(
            "object = [
                {{ model = 'trough.obj', scale = 2, body = {{ {keys} }} }},
                {{ name = 'ball', shape = 'sphere', radius = 0.1, position = [0, 2.2, 0], body.mass = 0.01 }},
            ]"
        );
        let mut state = State::new(&Scene::parse(&text, fixture.get_path("test.toml")).unwrap());
        (0..90).for_each(|_| state.step(&Input::default()));
        assert_near(get_body(&state, "ball").position(), Vec3::Y * expected_height, 0.03);
    }
}

#[test]
fn layers_filter_collisions_and_locks_constrain_axes() {
    let text = format!(
        "object = [{FLOOR},
            {{ name = 'filtered', shape = 'box', position = [0, 1, 0], body.ignores = ['unused', 'ground'] }},
            {{ name = 'colliding', shape = 'box', position = [3, 1, 0], body.ignores = ['unused'] }},
            {{ name = 'locked', shape = 'box', position = [9, 9, 0], body = {{ lock = ['2d', 'y'], velocity = [1, 1, 1], spin = [90, 90, 90] }} }},
        ]"
    );
    let state = simulate_steps(&text, 60);
    assert!(get_body(&state, "filtered").position().y < -3.0);
    assert_near(get_body(&state, "colliding").position(), vec3(3.0, 0.5, 0.0), 0.02);
    assert_near(get_body(&state, "locked").position(), vec3(10.0, 9.0, 0.0), 1e-3);
    assert!(get_body(&state, "locked").rotation().angle_between(Quat::from_rotation_z(0.5 * PI)) < 0.01);
}

#[test]
fn joints_use_degrees_and_meters() {
    let simulate_joint = |joint: &str, step_count| {
        let text = format!(
            "object = [{{ name = 'a', shape = 'box', position = [1, 0, 0], body.mass = 1 }}]\n[[joint]]\nbodies = ['a']\n{joint}"
        );
        get_body(&simulate_steps(&text, step_count), "a").position()
    };
    let hinge = "type = 'hinge'\nanchor = [0, 0, 0]\naxis = [0, 1, 0]\nmotor = { speed = 90, strength = 1000 }";
    assert_near(simulate_joint(hinge, 60), Vec3::NEG_Z, 0.05);
    assert_near(simulate_joint(&format!("{hinge}\nlimits = [0, 60]"), 120), vec3(0.5, 0.0, -0.866), 0.05);
    assert_near(simulate_joint("type = 'slider'\naxis = [0, 1, 0]\nlimits = [-2, 0]", 120), vec3(1.0, -2.0, 0.0), 0.02);
    assert_near(simulate_joint("type = 'fixed'", 60), Vec3::X, 0.01);
    assert!((simulate_joint("type = 'ball'\nanchor = [0, 0, 0]", 30).length() - 1.0).abs() < 0.01);
    let spring = "type = 'spring'\nanchor = [1, 2, 0]\nlength = 1.5\nstiffness = 9.81\ndamping = 6";
    assert_near(simulate_joint(spring, 300), vec3(1.0, -0.5, 0.0), 0.03);
}

#[test]
fn buoyancy_equilibrium_matches_density_ratio() {
    let text = "water = [{ position = [0, -2, 0], size = [9, 4, 9], density = 2000 }]
        object = [{ name = 'raft', shape = 'box', size = [3, 1, 3], body.density = 500 }]";
    assert_near(get_body(&simulate_steps(text, 600), "raft").position(), Vec3::Y * 0.25, 0.02);
}

#[test]
fn unsorted_explosions_trigger_at_their_times() {
    let text = "physics.gravity = [0, 0, 0]
        explosion = [{ time = 1, position = [1, 0, -2] }, { time = 0.5, position = [-2, 0, 0], speed = 4 }]
        object = [{ name = 'a', shape = 'sphere', body = {} }]";
    let get_velocity_after = |step_count| get_body(&simulate_steps(text, step_count), "a").velocity();
    assert_eq!(get_velocity_after(30), Vec3::ZERO);
    assert!(get_velocity_after(31).x > 1.0 && get_velocity_after(60).z == 0.0 && get_velocity_after(61).z > 1.0);
    assert_eq!(Scene::parse(text, "test.toml").unwrap().simulation_duration(), 6.0);
}
