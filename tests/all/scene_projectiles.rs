//! Simulation and rendering of a scene's projectiles and particle emitters.

use alberti::math::{Vec3, vec3};
use alberti::render::{Frame, Renderer};
use alberti::scene::Scene;
use alberti::world::World;

use crate::scene_bodies::{assert_near, simulate_steps};

#[test]
fn aimed_projectile_reaches_target_with_wind_and_drag() {
    let text = "physics.wind = [-1, 0, 2]
        projectile = [{ time = 0.5, position = [0, 1, 0], target = [20, 3, -4], flight_time = 2, drag = 0.3 }]";
    assert_eq!(simulate_steps(text, 29).movers().count(), 0);
    assert_eq!(simulate_steps(text, 30).movers().next().unwrap().position, Vec3::Y);
    assert_near(simulate_steps(text, 150).movers().next().unwrap().position, vec3(20.0, 3.0, -4.0), 1e-3);
}

#[test]
fn low_and_high_arcs_launch_at_15_and_75_degrees() {
    let text = "physics.gravity = [0, -10, 0]
        projectile = [{ target = [20, 0, 0], speed = 20 }, { target = [20, 0, 0], speed = 20, arc = 'high' }]";
    let velocities: Vec<_> = simulate_steps(text, 0).movers().map(|mover| mover.velocity).collect();
    assert_near(velocities[0], vec3(19.319, 5.176, 0.0), 0.01);
    assert_near(velocities[1], vec3(5.176, 19.319, 0.0), 0.01);
}

#[test]
fn impact_removes_projectile_and_transfers_momentum() {
    let text = "physics.gravity = [0, 0, 0]
        object = [{ name = 'block', shape = 'box', position = [3, 0, 0], body.mass = 9 }]
        projectile = [{ name = 'slug', velocity = [100, 0, 0], mass = 1, radius = 0 }]";
    let state = simulate_steps(text, 2);
    let ((name, hit), block) = (state.impacts().next().unwrap(), state.body("block").unwrap());
    assert_eq!((name, hit.body), ("slug", block));
    assert_near(state.simulation()[block].velocity(), Vec3::X * 10.0, 0.01);
    assert_near(state.movers().last().unwrap().position, Vec3::X * 2.5, 0.01);
    assert_eq!(simulate_steps(text, 3).movers().count(), 1);
}

#[test]
fn emitter_follows_parent_and_affects_hash() {
    let text = "object = [{ name = 'cart', shape = 'box', rotation = [0, 0, 90], body = { type = 'kinematic', velocity = [0, 0, 4] } }]
        emitter = [{ type = 'sparks', parent = 'cart', position = [2, 0, 0], rate = 30, lifetime = 9 }]";
    let state = simulate_steps(text, 60);
    let particles = &state.particles()[0];
    assert_eq!(particles.len(), 30);
    assert_near(particles.emitter().position, vec3(0.0, 2.0, 4.0), 1e-3);
    assert_near(particles.emitter().direction, Vec3::NEG_X, 1e-3);
    assert_ne!(state.hash(), simulate_steps(&text.replace("rate = 30", "rate = 30, seed = 5"), 60).hash());
}

/// Renders the XY plane at `seconds`. Returns the red channel's centroid, in meters, and its sum.
fn measure_red_centroid(table: &str, seconds: f64) -> (Vec3, f32) {
    let text = format!(
        "render = {{ background = 'black', shading = 'unlit' }}
        camera = {{ position = [0, 0, 9], look_at = [0, 0, 0], projection = 'orthographic', height = 10, far = 99 }}
        physics.gravity = [0, 0, 0]\n{table}"
    );
    let (mut world, mut frame) =
        (World::new(&Scene::parse(&text, "test.toml").unwrap()), Frame::new(100, 100).unwrap());
    world.set_size([100, 100]);
    world.seek(seconds);
    Renderer::new().render(&world.view(), &mut frame);
    let (mut weighted_sum, mut red_sum) = (Vec3::ZERO, 0.0);
    for (index, pixel) in frame.pixels().iter().enumerate() {
        weighted_sum += vec3((index % 100) as f32 - 49.5, 49.5 - (index / 100) as f32, 0.0) * f32::from(pixel[0]);
        red_sum += f32::from(pixel[0]);
    }
    (0.1 * weighted_sum / red_sum, red_sum)
}

#[test]
fn projectiles_particles_and_water_render_at_their_positions() {
    let projectile = "projectile = [{ time = 1, velocity = [120, 0, 0], radius = 0.5, color = 'red' }]";
    assert_eq!(measure_red_centroid(projectile, 0.99).1, 0.0);
    assert_near(measure_red_centroid(projectile, 1.025).0, Vec3::X * 3.0, 0.05);
    for emitter_type in ["gas", "sparks"] {
        let keys = "burst = 1, radius = 0, spread = 0, variation = 0, drag = 0, speed = 2, lifetime = 2, size = 0.5";
        let emitter = format!("emitter = [{{ type = '{emitter_type}', color = 'red', {keys} }}]");
        assert_near(measure_red_centroid(&emitter, 1.0).0, Vec3::Y * 2.0, 0.15);
        assert_eq!(measure_red_centroid(&emitter, 2.1).1, 0.0);
    }
    assert_near(
        measure_red_centroid("water = [{ position = [2, -3, 0], size = 2, color = '#ff000080' }]", 0.0).0,
        vec3(2.0, -3.0, 0.0),
        0.05,
    );
}

#[test]
fn emitter_only_scene_is_framed() {
    let scene = Scene::parse("emitter = [{ type = 'gas', position = [50, 0, 0] }]", "test.toml").unwrap();
    let camera = World::new(&scene).view().camera;
    let [source, above] = [0.0, 2.0].map(|height| camera.project(vec3(50.0, height, 0.0), [1280, 720]).unwrap());
    assert!((360.0..720.0).contains(&source.y) && (0.0..360.0).contains(&above.y), "{source} to {above}");
}
