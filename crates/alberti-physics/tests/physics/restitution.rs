//! Bounces over ranges of sizes, drop heights and coefficients of restitution.

use alberti_core::math::{Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{Body, Collider, Settings, Simulation};

use crate::support::*;

/// Drops a sphere on `floor`, whose top is at y = 0. Returns its energy head, the height that it could reach, at the
/// start and after each of up to 8 bounces. It stops at a head that is so low that the rebound would last about one step.
fn measure_bounce_heights(floor: &[Body], sphere: Body, radius: f32, settings: Settings) -> Vec<f32> {
    let mut simulation = Simulation::new(settings).unwrap();
    floor.iter().for_each(|body| _ = simulation.add(body.clone()).unwrap());
    let mut heights = vec![sphere.position.y - radius];
    let min_height = 0.14 * G * settings.dt * settings.dt / (sphere.restitution * sphere.restitution) + 2e-5;
    let id = simulation.add(sphere).unwrap();
    while heights.len() <= 8 && heights[heights.len() - 1] > min_height {
        let previous_speed = simulation[id].velocity().y;
        simulation.step();
        let (height, speed) = (simulation[id].position().y - radius, simulation[id].velocity().y);
        if speed > previous_speed - 0.5 * G * settings.dt {
            heights.push(height + speed * speed / (2.0 * G));
        }
    }
    heights
}

#[test]
fn bounce_any_size_and_height_reaches_restitution_squared() {
    let mut rng = Rng::new(1);
    let floors = [
        Body::fixed(Collider::plane()),
        static_box(vec3(200.0, 1.0, 200.0), Vec3::Y * -0.5),
        static_terrain(4, 0.5, |_, _| 0.0),
    ];
    for (case, floor) in floors.iter().cycle().take(1000).enumerate() {
        let radius = 0.005 * libm::powf(100.0, rng.next_f32());
        let height = 0.0004 * libm::powf(50_000.0, rng.next_f32());
        let restitution = rng.next_in_range(0.5..1.2).min(1.0);
        let position = vec3(rng.next_in_range(-1.0..1.0), radius + height, rng.next_in_range(-1.0..1.0));
        let sphere = Body { restitution, ..dynamic_sphere(radius) }.at(position);
        let dt = [1.0 / 60.0, 1.0 / 60.0, 1.0 / 60.0, 1.0 / 240.0, 1.0 / 20.0][case % 5];
        let settings = Settings { dt, sleep: case % 2 == 0, ..Settings::default() };
        let heights = measure_bounce_heights(std::slice::from_ref(floor), sphere, radius, settings);
        // A sphere that gravity moves by more than half its radius in a step is swept, which stops it 2.5% into the floor.
        let tolerance = if G * dt * dt > 0.5 * radius { 0.025 * radius } else { 1e-5 };
        for &[before, after] in heights.array_windows() {
            let expected = before * restitution * restitution;
            assert!(
                (after - expected).abs() < 0.01 * expected + tolerance,
                "case {case}: radius {radius}, restitution {restitution}, dt {dt}, heights {heights:?}"
            );
        }
    }
}

#[test]
fn bounce_on_resting_dynamic_body_is_not_lost() {
    let slab = Body::dynamic(Collider::cuboid(vec3(2.0, 0.5, 2.0))).at(Vec3::Y * -0.25);
    let floor = [Body::fixed(Collider::plane()).at(Vec3::Y * -0.5), slab];
    for index in 0..200 {
        let sphere = Body { restitution: 0.9, ..dynamic_sphere(0.05) }.at(Vec3::Y * (0.5 + 0.01 * index as f32));
        let heights = measure_bounce_heights(&floor, sphere, 0.05, Settings::default());
        assert!(heights[1] > 0.6 * heights[0], "{heights:?}");
    }
}

#[test]
fn bouncing_bodies_come_to_rest_and_sleep() {
    let mut rng = Rng::new(2);
    for case in 0..120 {
        let (size, restitution) = (0.02 * libm::powf(50.0, rng.next_f32()), rng.next_in_range(0.5..0.9));
        let body = Body::dynamic(sample_colliders(size)[case % 6].clone()).at(Vec3::Y * (0.5 * size + 0.01));
        let mut simulation = ground_simulation();
        let id = simulation.add(Body { restitution, ..body }).unwrap();
        run_steps(&mut simulation, 600);
        assert!(simulation[id].is_asleep(), "case {case}: size {size}, restitution {restitution}");
    }
}
