//! Motion at the smallest `dt`, 100 m from the origin, against closed-form solutions.

use alberti_core::math::{Quat, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{Body, BodyId, Collider, Joint, JointKind, ProjectileKind, Projectiles, Settings, Simulation};

use crate::support::*;

const DT: f32 = 1e-5;
/// The simulated time, in seconds.
const TIME: f32 = 0.25;
const START: Vec3 = Vec3::splat(100.0);

fn create_simulation(gravity: Vec3) -> Simulation {
    Simulation::new(Settings { dt: DT, gravity, ..Settings::default() }).unwrap()
}

/// Creates a simulation with a ground plane through [`START`].
fn create_ground_simulation(gravity: Vec3, friction: f32) -> Simulation {
    let mut simulation = create_simulation(gravity);
    simulation.add(Body { friction, ..Body::fixed(Collider::plane()).at(START) }).unwrap();
    simulation
}

/// Simulates [`TIME`] seconds, and returns the displacement of the body `id`.
fn measure_displacement(simulation: &mut Simulation, id: BodyId) -> Vec3 {
    let start = simulation[id].center();
    run_steps(simulation, (TIME / DT).round() as usize);
    simulation[id].center() - start
}

#[track_caller]
fn assert_relative_error(actual: Vec3, expected: Vec3, tolerance: f32) {
    assert!(actual.distance(expected) <= tolerance * expected.length(), "expected {expected}, got {actual}");
}

#[test]
fn free_flight_matches_closed_form() {
    for (speed, gravity, drag) in
        [(0.3, 0.0, 0.0), (0.03, 0.0, 0.0), (0.0, G, 0.0), (20.0, 0.05, 0.0), (3.0, 0.0, 0.004)]
    {
        let mut simulation = create_simulation(Vec3::X * gravity);
        let id = simulation.add(Body { drag, ..dynamic_sphere(0.1).at(START).moving(Vec3::X * speed) }).unwrap();
        let (distance, end_speed) = match f64::from(drag) {
            0.0 => ((speed + gravity * TIME / 2.0) * TIME, speed + gravity * TIME),
            drag => (
                speed * (-libm::expm1(-drag * f64::from(TIME)) / drag) as f32,
                speed * libm::exp(-drag * f64::from(TIME)) as f32,
            ),
        };
        assert_relative_error(measure_displacement(&mut simulation, id), Vec3::X * distance, 1e-3);
        assert_relative_error(simulation[id].velocity(), Vec3::X * end_speed, 1e-5);
    }
}

#[test]
fn free_rotation_matches_default_timestep() {
    let mut rng = Rng::new(1);
    for (speed, spin_drag) in [(0.003, 0.0), (0.2, 0.0), (1.0, 0.005), (4.0, 0.0)] {
        let (rotation, spin) = (random_rotation(&mut rng), rng.next_unit_vector() * speed);
        let body = Body { rotation, spin, spin_drag, ..Body::dynamic(Collider::cuboid(vec3(0.2, 0.5, 1.0))).at(START) };
        let [actual, expected] = [(create_simulation(Vec3::ZERO), 25_000), (zero_gravity_simulation(), 15)].map(
            |(mut simulation, step_count)| {
                let id = simulation.add(body.clone()).unwrap();
                run_steps(&mut simulation, step_count);
                ((simulation[id].rotation() * rotation.conjugate()).xyz(), simulation[id].spin())
            },
        );
        assert_relative_error(actual.0, expected.0, 2e-3);
        assert_relative_error(actual.1, expected.1, 2e-3);
    }
}

#[test]
fn projectiles_match_closed_form() {
    let (mut simulation, speeds) = (create_simulation(Vec3::Y * -G), [0.05, 0.3, 20.0]);
    let mut projectiles = Projectiles::new(ProjectileKind::default()).unwrap();
    speeds.iter().for_each(|&speed| _ = projectiles.fire(START, Vec3::X * speed).unwrap());
    (0..20_000).for_each(|_| projectiles.step(&mut simulation));
    for (projectile, speed) in projectiles.iter().zip(speeds) {
        assert_relative_error(projectile.position - START, vec3(speed * 0.2, -G * 0.02, 0.0), 1e-3);
    }
}

#[test]
fn hinged_wheel_keeps_slow_spin() {
    let (mut simulation, rotation) = (create_simulation(Vec3::Y * -G), Quat::from_rotation_z(1.5));
    let id = simulation.add(Body { rotation, spin: Vec3::Z * 0.02, ..dynamic_sphere(0.3).at(START) }).unwrap();
    simulation.add_joint(Joint::new(JointKind::Hinge { axis: Vec3::Z }, None, id, START)).unwrap();
    run_steps(&mut simulation, 50_000);
    assert_relative_error((simulation[id].rotation() * rotation.conjugate()).xyz() * 2.0, Vec3::Z * 0.01, 0.01);
}

#[test]
fn ball_rolls_down_slope() {
    for (speed, slope) in [(0.3, 0.0), (0.0, 0.01), (5.0, 0.01)] {
        let mut simulation = create_ground_simulation(vec3(slope * G, -G, 0.0), 0.5);
        let ball = dynamic_sphere(0.1).at(START + Vec3::Y * 0.1).moving(Vec3::X * speed);
        let id = simulation.add(Body { spin: Vec3::Z * (-speed / 0.1), ..ball }).unwrap();
        let distance = (speed + 5.0 / 7.0 * slope * G * TIME / 2.0) * TIME;
        assert_relative_error(measure_displacement(&mut simulation, id), Vec3::X * distance, 0.01);
    }
}

#[test]
fn box_slides_against_friction() {
    for (speed, friction) in [(0.3, 0.0), (2.0, 0.5), (9.0, 0.05)] {
        let mut simulation = create_ground_simulation(Vec3::Y * -G, friction);
        let body = Body { friction, ..dynamic_cube(0.2).at(START + Vec3::Y * 0.1).moving(Vec3::X * speed) };
        let (id, time) = (simulation.add(body).unwrap(), (speed / (friction * G)).min(TIME));
        let distance = speed * time - friction * G * time * time / 2.0;
        assert_relative_error(measure_displacement(&mut simulation, id), Vec3::X * distance, 0.01);
    }
}

#[test]
fn resting_bodies_sleep() {
    for dt in [DT, 1e-4, 1.0 / 60.0] {
        let mut simulation = create_ground_simulation(Vec3::Y * -G, 0.5);
        simulation.set_settings(Settings { dt, ..Settings::default() }).unwrap();
        let rotation = Quat::from_rotation_y(0.7);
        for (body, position) in [
            (dynamic_sphere(0.1), vec3(5.0, 0.101, 0.0)),
            (dynamic_cube(0.03), vec3(-5.0, 0.016, 0.0)),
            (dynamic_cube(1.3), vec3(0.0, 0.651, 0.0)),
            (dynamic_cube(0.7), vec3(0.1, 1.652, 0.0)),
        ] {
            simulation.add(Body { rotation, ..body.at(START + position) }).unwrap();
        }
        run_steps(&mut simulation, (0.7 / dt) as usize);
        assert_eq!(Vec::from_iter(simulation.bodies().map(|body| body.is_asleep())), [true; 5], "dt = {dt}");
    }
}

/// An error in the deceleration becomes the same error in the distance by the time that the box stops.
#[test]
fn sliding_box_decelerates_by_friction() {
    for (velocity, friction) in [(Vec3::X * 9.0, 0.05), (Vec3::X * 20.0, 0.1), (vec3(3.0, 0.0, -4.0), 0.02)] {
        let mut simulation = create_ground_simulation(Vec3::Y * -G, friction);
        let body = Body { friction, ..dynamic_cube(0.2).at(START + Vec3::Y * 0.1).moving(velocity) };
        let id = simulation.add(body).unwrap();
        measure_displacement(&mut simulation, id);
        assert_near(
            velocity.length() - simulation[id].velocity().length(),
            friction * G * TIME,
            0.005 * friction * G * TIME,
        );
    }
}
