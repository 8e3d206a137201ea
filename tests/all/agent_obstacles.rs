//! Agents among dynamic and kinematic bodies, and their default radii.

use alberti::math::{Vec3, vec3};
use alberti::scene::Scene;
use alberti::world::{Input, State, World};

use crate::scene_bodies::assert_near;
use crate::scene_navigation::parse_scene;

const CAPSULE: &str = "shape = 'capsule', radius = 0.3, length = 1.2";

fn create_scene(objects: &str) -> Scene {
    let floor = "{ shape = 'box', size = [24, 1, 24], position = [0, -0.5, 0], body.type = 'static' }";
    parse_scene(&format!("object = [{floor}, {objects}]"))
}

fn get_position(state: &State, name: &str) -> Vec3 {
    state.movers().find(|mover| mover.name == name).unwrap().position
}

/// Walks an agent with `keys` past `obstacle`, which must not move. Returns the agent's largest deviation.
fn measure_deviation(keys: &str, obstacle: &str) -> f32 {
    let mut state = State::new(&create_scene(&format!(
        "{{ name = 'obstacle', {obstacle} }}, {{ name = 'guard', position = [0, 0.9, 4], agent.go_to = [0, 0, -4], {keys} }}"
    )));
    let (start, mut deviation) = (get_position(&state, "obstacle"), 0.0_f32);
    for _ in 0..540 {
        state.step(&Input::default());
        deviation = deviation.max(get_position(&state, "guard").x.abs());
    }
    assert_near(get_position(&state, "obstacle"), start, 0.05);
    assert_near(get_position(&state, "guard"), vec3(0.0, 0.9, -4.0), 0.02);
    deviation
}

#[test]
fn agent_goes_around_bodies_and_players() {
    let with_body = format!("{CAPSULE}, body.type = 'kinematic'");
    for keys in [CAPSULE, &with_body, "shape = 'box', size = [0.6, 1.8, 1.4], body.type = 'kinematic'"] {
        for (obstacle, half_width) in [
            ("shape = 'box', size = 1.5, position = [0, 0.75, 0], body.mass = 5", 0.75),
            ("shape = 'cylinder', radius = 0.5, length = 1, position = [0, 0.5, 0], body.type = 'kinematic'", 0.5),
            (&format!("{CAPSULE}, position = [0, 0.9, 0], controller.type = 'walker'"), 0.3),
        ] {
            let deviation = measure_deviation(keys, obstacle);
            assert!(deviation > half_width + 0.29, "{keys}; {obstacle}: {deviation}");
        }
    }
}

#[test]
fn agent_ignores_sensors_layers_and_bodies_outside_its_height() {
    for obstacle in [
        "position = [0, 0.5, 0], body = { type = 'kinematic', sensor = true }",
        "position = [0, 0.5, 0], body = { type = 'kinematic', ignores = ['default'] }",
        "position = [0, -0.3, 0], body.type = 'kinematic'",
        "position = [0, 2.5, 0], body.type = 'kinematic'",
    ] {
        assert!(measure_deviation(CAPSULE, &format!("shape = 'box', {obstacle}")) < 0.01, "{obstacle}");
    }
}

#[test]
fn chaser_reports_velocity_and_one_contact_at_touching_distance() {
    let mut world = World::new(&create_scene(&format!(
        "{{ name = 'player', {CAPSULE}, position = [0, 0.9, -4], controller.type = 'walker' }},
        {{ name = 'guard', {CAPSULE}, position = [0, 0.9, 0], agent.chase = 'player', body.type = 'kinematic' }}"
    )));
    let mut contact_count = 0;
    for step in 0..400 {
        world.step(&Input::default());
        contact_count += world.met_by("guard", "player").len();
        if step == 60 {
            let guard = world.state().movers().find(|mover| mover.name == "guard").unwrap();
            assert_near(guard.velocity, vec3(0.0, 0.0, -1.4), 0.01);
        }
    }
    assert_eq!(contact_count, 1);
    assert_near(get_position(world.state(), "guard"), vec3(0.0, 0.9, -3.38), 0.05);
}

#[test]
fn radius_defaults_to_shape() {
    let get_radius = |scene: &Scene| State::new(scene).crowd().members()[0].params().radius;
    for (keys, expected) in [
        ("shape = 'capsule', radius = 0.25, length = 1.3, agent = {}", 0.25),
        ("shape = 'box', size = [1.8, 1, 3.6], rotation = [0, 40, 0], agent = {}", 0.9),
        ("shape = 'box', size = [1.7, 1.8, 0.3], agent = {}", 0.3),
        ("shape = 'sphere', radius = 1, agent.radius = 0.2", 0.2),
        ("name = 'a', shape = 'box', agent = {} }, { parent = 'a', shape = 'box', size = 5, decoration = true", 0.5),
        ("agent = {}", 0.4),
    ] {
        assert_eq!(get_radius(&create_scene(&format!("{{ position = [0, 1, 0], {keys} }}"))), expected, "{keys}");
    }
    let text = "walking.radius = 0.35\nobject = [{ shape = 'plane', size = 9 }, { shape = 'sphere', agent = {} }]";
    assert_eq!(get_radius(&parse_scene(text)), 0.35);
}

#[test]
fn many_shape_sizes_share_navmeshes() {
    let agents = Vec::from_iter((0..10).map(|index| {
        let (radius, x) = (0.5 + 0.05 * f64::from(index), 2 * index - 9);
        format!("{{ shape = 'sphere', radius = {radius}, position = [{x}, {radius}, 0], agent = {{}} }}")
    }));
    assert_eq!(State::new(&create_scene(&agents.join(", "))).crowd().navmeshes().len(), 2);
}
