//! Point masses and aiming, compared with worked examples and with numerical integration at a small timestep.

use alberti_core::math::{Aabb, DVec3, Polar, Vec3, vec2, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{
    AimError, Body, Collider, Filter, Flight, Integrator, PointMass, ProjectileKind, Projectiles, Settings, Simulation,
    Water,
};

const INTEGRATORS: [Integrator; 3] = [Integrator::ExplicitEuler, Integrator::SemiImplicitEuler, Integrator::Exact];
const GRAVITY: Vec3 = vec3(0.0, -9.81, 0.0);

#[track_caller]
fn assert_near(actual: Vec3, expected: Vec3, tolerance: f32) {
    assert!(actual.distance(expected) <= tolerance, "expected {expected} ± {tolerance}, got {actual}");
}

/// Yields the state of `point` after each step.
fn iterate_steps(mut point: PointMass, dt: f32) -> impl Iterator<Item = PointMass> {
    std::iter::repeat_with(move || point.step(dt).map(|()| point).unwrap())
}

#[track_caller]
fn assert_heights(point: PointMass, dt: f32, heights: &[f32], tolerance: f32) {
    iterate_steps(point, dt)
        .zip(heights)
        .for_each(|(point, &height)| assert_near(point.position, Vec3::Y * height, tolerance));
}

/// Returns the position after `time` seconds, from 4,000 steps of the midpoint method in `f64`.
fn integrate_midpoint(flight: Flight, from: Vec3, velocity: Vec3, time: f32) -> Vec3 {
    let (mut position, mut velocity, dt) = (from.as_dvec3(), velocity.as_dvec3(), f64::from(time) / 4000.0);
    let acceleration = |velocity: DVec3| flight.constant_acceleration.as_dvec3() - velocity * f64::from(flight.drag);
    for _ in 0..4000 {
        let midpoint_velocity = velocity + acceleration(velocity) * (dt / 2.0);
        (position, velocity) = (position + midpoint_velocity * dt, velocity + acceleration(midpoint_velocity) * dt);
    }
    position.as_vec3()
}

#[test]
fn point_mass_constant_velocity_matches_for_all_integrators() {
    for integrator in INTEGRATORS {
        let (position, velocity) = (vec3(100.0, 150.0, 150.0), vec3(5.0, 2.0, 0.0));
        let point = PointMass { position, velocity, integrator, ..PointMass::default() };
        assert_eq!(iterate_steps(point, 0.5).nth(19).unwrap().position, vec3(150.0, 170.0, 150.0));
    }
}

#[test]
fn explicit_euler_updates_position_first() {
    let integrator = Integrator::ExplicitEuler;
    let point = PointMass { velocity: Vec3::Y * 4.0, acceleration: GRAVITY, integrator, ..PointMass::default() };
    assert_heights(point, 0.2, &[0.8, 1.2076, 1.2228, 0.8456, 0.076, -1.086], 1e-5);
}

#[test]
fn semi_implicit_euler_updates_velocity_first() {
    let integrator = Integrator::SemiImplicitEuler;
    let point = PointMass { acceleration: Vec3::Y * 5.0, integrator, ..PointMass::default() };
    assert_heights(point, 1.0, &[5.0, 15.0, 30.0, 50.0], 0.0);
}

#[test]
fn default_integrator_is_exact() {
    let five_mph_in_feet = 5.0 * 5280.0 / 3600.0;
    let point = PointMass { force: Vec3::Y * (900.0 * five_mph_in_feet), mass: 900.0, ..PointMass::default() };
    assert_heights(point, 1.0, &[3.67, 14.67, 33.0, 58.67], 0.005);
}

#[test]
fn exact_integrator_is_independent_of_timestep() {
    let (velocity, acceleration) = (vec3(12.0, 20.0, -3.0), vec3(2.0, -9.81, 1.0));
    for drag in [0.0, 1e-7, 4e-4, 6e-4, 0.05, 1.0, 30.0] {
        let point = PointMass { velocity, acceleration, drag, ..PointMass::default() };
        let expected = integrate_midpoint(point.flight(), Vec3::ZERO, velocity, 2.0);
        for count in [1, 7, 120] {
            assert_near(iterate_steps(point, 2.0 / count as f32).nth(count - 1).unwrap().position, expected, 2e-4);
        }
    }
}

#[test]
fn drag_converges_to_terminal_velocity() {
    let acceleration = GRAVITY + vec3(3.0, 0.0, -1.0);
    let point = PointMass { velocity: vec3(-20.0, 30.0, 0.0), acceleration, drag: 0.5, ..PointMass::default() };
    for integrator in INTEGRATORS {
        let last = iterate_steps(PointMass { integrator, ..point }, 0.1).nth(400).unwrap();
        assert_near(last.velocity, acceleration / 0.5, 1e-3);
    }
    let high_drag = iterate_steps(PointMass { drag: 1e5, ..point }, 1.0).nth(1).unwrap();
    assert_near(high_drag.velocity, acceleration / 1e5, 1e-8);
}

#[test]
fn sphere_overlap_includes_body_only_within_radius() {
    let (mut simulation, query_center) = (Simulation::default(), vec3(5.0, 5.0, 0.0));
    let target = simulation.add(Body::kinematic(Collider::sphere(0.001)).at(vec3(17.0, 10.0, 0.0))).unwrap();
    let results = [10.0, 12.99, 13.0].map(|reach| simulation.within_reach(query_center, reach, Filter::default()));
    assert_eq!(results, [vec![], vec![], vec![target]]);
}

#[test]
fn speed_equals_velocity_magnitude() {
    let point =
        iterate_steps(PointMass { velocity: vec3(12.0, 5.0, 0.0), ..PointMass::default() }, 1.0).next().unwrap();
    let Polar { length, angle } = Polar::from_vector(vec2(point.position.x, point.position.y));
    assert_eq!((length, point.velocity.length()), (13.0, 13.0));
    assert!((angle - libm::atan2f(5.0, 12.0)).abs() < 1e-6);
}

#[test]
fn kinematic_body_moves_at_set_velocity() {
    let settings = Settings { gravity: Vec3::ZERO, dt: 1.0, ..Settings::default() };
    // Each speed is 1 m/s of propulsion plus the speed of the medium.
    let measure_path = |from: Vec3, direction: Vec3, speed: f32| {
        let mut simulation = Simulation::new(settings).unwrap();
        let body = Body::kinematic(Collider::sphere(0.5)).at(from).moving(direction * speed);
        let body = simulation.add(body).unwrap();
        [(); 3].map(|()| {
            simulation.step();
            simulation[body].position().dot(direction)
        })
    };
    assert_eq!(measure_path(Vec3::X * 50.0, Vec3::X, 1.0 + 1.0), [52.0, 54.0, 56.0]);
    assert_eq!(measure_path(Vec3::X * 50.0, Vec3::X, 1.0 + 0.5), [51.5, 53.0, 54.5]);
    assert!((measure_path(Vec3::Y * -30.0, -Vec3::Y, 1.05)[2] - 33.15).abs() < 1e-4);
    assert!((measure_path(Vec3::Y * -70.0, -Vec3::Y, 0.95)[2] - 72.85).abs() < 1e-4);
}

#[test]
fn buoyant_body_falls_in_air_and_rises_in_water() {
    let mut simulation = Simulation::default();
    simulation.add_water(Water::new(Aabb { min: Vec3::splat(-50.0), max: vec3(50.0, 0.0, 50.0) })).unwrap();
    let body = Body { density: 500.0, ..Body::dynamic(Collider::sphere(0.5)) };
    let bodies =
        [vec3(-2.0, 3.0, 0.0), vec3(2.0, -3.0, 0.0)].map(|position| simulation.add(body.clone().at(position)).unwrap());
    simulation.step();
    assert_eq!(bodies.map(|body| simulation[body].velocity().y.signum()), [-1.0, 1.0]);
    (0..900).for_each(|_| simulation.step());
    assert!(bodies.iter().all(|&body| simulation[body].position().y.abs() < 0.03));
}

#[test]
fn aim_in_time_arrives_at_given_time() {
    let (from, target) = (vec3(100.0, 150.0, 150.0), vec3(240.0, 640.0, 143.0));
    assert_eq!(Flight::default().aim_in_time(from, target, 7.0), Ok(vec3(20.0, 70.0, -1.0)));

    let mut simulation = Simulation::new(Settings { wind: vec3(3.0, 0.0, -2.0), ..Settings::default() }).unwrap();
    let kind = ProjectileKind { drag: 0.3, ..ProjectileKind::default() };
    let mut projectiles = Projectiles::new(kind).unwrap();
    projectiles.fire(from, kind.flight(simulation.settings()).aim_in_time(from, target, 7.0).unwrap()).unwrap();
    (0..420).for_each(|_| projectiles.step(&mut simulation));
    assert_near(projectiles.iter().next().unwrap().position, target, 0.005);
}

#[test]
fn aim_at_speed_without_drag_matches_analytic_angles_and_range() {
    let flight = Flight::new(&Settings::default(), 0.0);
    let arcs = flight.aim_at_speed(Vec3::ZERO, Vec3::X * 30.0, 20.0).unwrap();
    let (sine, cosine) = libm::sincosf(0.5 * libm::asinf(9.81 * 30.0 / 400.0));
    assert_near(arcs.low.velocity, vec3(cosine, sine, 0.0) * 20.0, 1e-4);
    assert_near(arcs.high.velocity, vec3(sine, cosine, 0.0) * 20.0, 1e-4);
    for max_range_target in [Vec3::X * (400.0 / 9.81), Vec3::Y * (200.0 / 9.81)] {
        assert!(flight.aim_at_speed(Vec3::ZERO, max_range_target * 0.9999, 20.0).is_ok());
        assert_eq!(flight.aim_at_speed(Vec3::ZERO, max_range_target * 1.0001, 20.0), Err(AimError::OutOfReach));
    }
}

#[test]
fn aim_at_speed_without_acceleration_has_one_drag_limited_solution() {
    for drag in [0.0, 0.1, 0.19] {
        let arcs =
            Flight { constant_acceleration: Vec3::ZERO, drag }.aim_at_speed(Vec3::ZERO, Vec3::Z * 50.0, 10.0).unwrap();
        let time = if drag == 0.0 { 5.0 } else { -libm::logf(1.0 - 5.0 * drag) / drag };
        assert!(arcs.low == arcs.high && arcs.low.velocity == Vec3::Z * 10.0 && (arcs.low.time - time).abs() < 1e-4);
    }
    let high_drag = Flight { constant_acceleration: Vec3::ZERO, drag: 0.21 };
    assert_eq!(high_drag.aim_at_speed(Vec3::ZERO, Vec3::Z * 50.0, 10.0), Err(AimError::OutOfReach));
}

#[test]
fn aim_at_speed_random_trajectory_hits_target() {
    let mut rng = Rng::new(3);
    for iteration in 0..200 {
        let drag = if iteration % 4 == 0 { 0.0 } else { rng.next_in_range(0.0..1.5) };
        let flight =
            Flight { constant_acceleration: GRAVITY + rng.next_unit_vector() * rng.next_in_range(0.0..8.0), drag };
        let (from, speed, time) =
            (rng.next_unit_vector() * 20.0, rng.next_in_range(2.0..80.0), rng.next_in_range(0.05..5.0));
        let target = integrate_midpoint(flight, from, rng.next_unit_vector() * (0.999 * speed), time);
        let arcs = flight.aim_at_speed(from, target, speed).unwrap();
        assert!(arcs.low.time <= time && time <= arcs.high.time);
        for launch in [arcs.low, arcs.high] {
            assert!((launch.velocity.length() - speed).abs() < 1e-4);
            assert_near(integrate_midpoint(flight, from, launch.velocity, launch.time), target, 0.01);
        }
    }
}

#[test]
fn invalid_ballistic_values_report_field() {
    let (point, flight) = (PointMass::default(), Flight::default());
    let fields = [
        PointMass { mass: 0.0, ..point }.step(0.1),
        PointMass { force: Vec3::NAN, ..point }.step(0.1),
        PointMass { drag: -1.0, ..point }.step(0.1),
        { point }.step(f32::INFINITY),
        flight.aim_in_time(Vec3::ZERO, Vec3::X, 0.0).map(drop),
        flight.aim_in_time(Vec3::ZERO, Vec3::NAN, 1.0).map(drop),
    ];
    assert_eq!(fields.map(|result| result.unwrap_err().field), ["mass", "force", "drag", "dt", "time", "target"]);
    for (target, speed, field) in [(Vec3::X, -1.0, "speed"), (Vec3::ZERO, 1.0, "target")] {
        let result = flight.aim_at_speed(Vec3::ZERO, target, speed);
        std::assert_matches!(result, Err(AimError::Invalid(invalid)) if invalid.field == field);
    }
}
