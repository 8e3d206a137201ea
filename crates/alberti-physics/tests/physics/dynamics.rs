//! Rigid body dynamics, compared with analytic results.

use std::f32::consts::{PI, TAU};

use alberti_core::math::{Aabb, Quat, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{Body, BodyId, Collider, Explosion, Locks, Settings, Simulation, Water};

use crate::support::*;

/// Returns the total linear momentum, and the total angular momentum about the origin.
fn compute_momentum(simulation: &Simulation) -> [Vec3; 2] {
    simulation.bodies().fold([Vec3::ZERO; 2], |[linear, angular], body| {
        let body_momentum = body.velocity() * body.mass();
        [linear + body_momentum, angular + body.center().cross(body_momentum) + body.inertia() * body.spin()]
    })
}

#[test]
fn free_flight_matches_closed_form() {
    let wind = vec3(2.0, 0.0, -1.0);
    for drag in [0.0, 0.7] {
        let mut simulation = Simulation::new(Settings { wind, ..Settings::default() }).unwrap();
        let (launch_velocity, acceleration) = (vec3(3.0, 20.0, 0.0), wind - Vec3::Y * G);
        let id = simulation.add(Body { drag, ..dynamic_cube(1.0) }.moving(launch_velocity)).unwrap();
        run_steps(&mut simulation, 180);
        let displacement_with_drag = || {
            acceleration / drag * 3.0 + (launch_velocity - acceleration / drag) * (1.0 - libm::expf(-3.0 * drag)) / drag
        };
        assert!(
            simulation[id].position().distance(if drag == 0.0 {
                launch_velocity * 3.0 + acceleration * 4.5
            } else {
                displacement_with_drag()
            }) < 1e-3
        );
    }
}

#[test]
fn collision_conserves_momentum_without_energy_gain() {
    let mut rng = Rng::new(1);
    for (first, second) in
        sample_colliders(1.0).into_iter().flat_map(|first| sample_colliders(0.8).map(|second| (first.clone(), second)))
    {
        for (restitution, friction) in [(0.0, 0.5), (0.6, 0.3), (1.0, 0.0)] {
            let mut simulation = zero_gravity_simulation();
            let ids = [(&first, -1.0), (&second, 1.0)].map(|(collider, side)| {
                let (rotation, spin) = (random_rotation(&mut rng), rng.next_unit_vector());
                let body = Body { restitution, friction, rotation, spin, ..Body::dynamic(collider.clone()) };
                simulation
                    .add(body.at(Vec3::X * side + rng.next_unit_vector() * 0.1).moving(Vec3::X * -2.0 * side))
                    .unwrap()
            });
            let total_energy =
                |simulation: &Simulation| ids.iter().map(|&id| compute_energy(simulation, id)).sum::<f32>();
            let (before, energy_before, total_mass) = (
                compute_momentum(&simulation),
                total_energy(&simulation),
                simulation[ids[0]].mass() + simulation[ids[1]].mass(),
            );
            run_steps(&mut simulation, 60);
            let (after, energy_ratio) = (compute_momentum(&simulation), total_energy(&simulation) / energy_before);
            assert!(simulation[ids[0]].velocity().distance(Vec3::X * 2.0) > 0.1, "expected the bodies to collide");
            assert!(
                after[0].distance(before[0]) < 1e-4 * total_mass && after[1].distance(before[1]) < 0.05 * total_mass,
                "{before:?} {after:?}"
            );
            assert!(
                energy_ratio < 1.02 && (restitution < 1.0 || energy_ratio > 0.9),
                "energy ratio {energy_ratio} at restitution {restitution}"
            );
        }
    }
}

#[test]
fn collision_unequal_masses_matches_analytic_velocities() {
    for restitution in [0.0, 0.5, 1.0] {
        let mut simulation = zero_gravity_simulation();
        let body = |mass: f32| Body { mass: Some(mass), restitution, ..dynamic_sphere(0.5) };
        let ids =
            [body(1.0).moving(Vec3::X * 4.0), body(3.0).at(Vec3::X * 2.0)].map(|body| simulation.add(body).unwrap());
        run_steps(&mut simulation, 60);
        assert_near(simulation[ids[0]].velocity().x, 1.0 - 3.0 * restitution, 0.01);
        assert_near(simulation[ids[1]].velocity().x, 1.0 + restitution, 0.01);
    }
}

#[test]
fn tumbling_box_conserves_angular_momentum_and_flips() {
    let mut simulation = zero_gravity_simulation();
    let id = simulation
        .add(Body { spin: vec3(0.05, 5.0, 0.0), ..Body::dynamic(Collider::cuboid(vec3(0.2, 1.0, 2.0))) })
        .unwrap();
    let (before, energy_before, mut min_axis_y) =
        (compute_momentum(&simulation)[1], compute_energy(&simulation, id), 1.0_f32);
    for _ in 0..600 {
        simulation.step();
        min_axis_y = min_axis_y.min((simulation[id].rotation() * Vec3::Y).y);
    }
    assert!(compute_momentum(&simulation)[1].distance(before) < 0.01 * before.length() && min_axis_y < -0.99);
    assert_near(compute_energy(&simulation, id) / energy_before, 1.0, 0.01);
}

/// Places `body` on a slope that descends toward -X. Returns its start position minus its position after 2 s, in the
/// slope's space.
fn simulate_slope(body: Body, rest_height: f32, degrees: f32, friction: f32) -> Vec3 {
    let rotation = Quat::from_rotation_z(degrees.to_radians());
    let mut simulation = simulation_with(Body { rotation, friction, ..Body::fixed(Collider::plane()) });
    let start = rotation * Vec3::Y * rest_height;
    let id = simulation.add(Body { rotation: rotation * body.rotation, friction, ..body }.at(start)).unwrap();
    run_steps(&mut simulation, 120);
    rotation.inverse() * (start - simulation[id].position())
}

#[test]
fn box_on_slope_slides_only_above_friction_angle() {
    for friction in [0.2, 0.5, 0.9] {
        for yaw in [0.0, 0.7] {
            let angle = libm::atanf(friction).to_degrees();
            let body =
                Body { rotation: Quat::from_rotation_y(yaw), ..Body::dynamic(Collider::cuboid(vec3(2.0, 0.4, 0.8))) };
            assert!(simulate_slope(body.clone(), 0.2, angle - 1.0, friction).length() < 0.003, "{friction}");
            for degrees in [angle + 1.0, angle + 15.0] {
                let (sine, cosine) = libm::sincosf(degrees.to_radians());
                let expected = Vec3::X * 2.0 * G * (sine - friction * cosine);
                let actual = simulate_slope(body.clone(), 0.2, degrees, friction);
                assert!(
                    actual.distance(expected) < 0.02 + 0.02 * expected.x,
                    "friction {friction} at {degrees} degrees: expected {expected}, got {actual}"
                );
            }
        }
    }
}

#[test]
fn rolling_on_slope_matches_moment_of_inertia() {
    let wheel = Body { rotation: Quat::from_rotation_x(PI / 2.0), ..Body::dynamic(Collider::cylinder(0.5, 0.6)) };
    for (body, acceleration_fraction) in [(dynamic_sphere(0.5), 5.0 / 7.0), (wheel, 2.0 / 3.0)] {
        let expected = 2.0 * G * acceleration_fraction * libm::sinf(20_f32.to_radians());
        assert!(simulate_slope(body, 0.5, 20.0, 0.5).distance(Vec3::X * expected) < 0.01 * expected);
    }
}

#[test]
fn stacks_remain_stable_and_sleep() {
    let [.., irregular_hull, _] = sample_colliders(1.0);
    let cube_hull = Collider::hull(&Aabb { min: Vec3::splat(-0.5), max: Vec3::splat(0.5) }.corners()).unwrap();
    for (collider, side, count) in [
        (dynamic_cube(1.0).collider, 1.0, 12),
        (dynamic_cube(0.05).collider, 0.05, 4),
        (Collider::cylinder(0.6, 1.0), 1.0, 6),
        (cube_hull, 1.0, 6),
    ] {
        let mut simulation = ground_simulation();
        let stack_position = |index: usize| vec3(0.02 * (index % 3) as f32, index as f32 + 0.5, 0.0) * side;
        let ids: Vec<_> = (0..count)
            .map(|index| simulation.add(Body::dynamic(collider.clone()).at(stack_position(index))).unwrap())
            .collect();
        simulation.add(Body::dynamic(irregular_hull.clone()).at(vec3(5.0, 1.0, 0.0))).unwrap();
        run_steps(&mut simulation, 600);
        assert!(
            simulation[ids[count - 1]].position().distance(stack_position(count - 1)) < 0.003 + 0.03 * side,
            "{count}: {}",
            simulation[ids[count - 1]].position()
        );
        assert!(simulation.bodies().all(|body| body.is_asleep()), "{count} of {side}");
    }
}

fn pool_simulation() -> Simulation {
    let mut simulation = simulation_with(Body::fixed(Collider::plane()).at(Vec3::Y * -5.0));
    simulation.add_water(Water::new(Aabb { min: vec3(-20.0, -5.0, -20.0), max: vec3(20.0, 0.0, 20.0) })).unwrap();
    simulation
}

#[test]
fn buoyancy_waterline_matches_density() {
    for density in [2.0, 100.0, 500.0, 900.0] {
        let mut simulation = pool_simulation();
        let raft = Body {
            density,
            rotation: Quat::from_rotation_x(0.3),
            ..Body::dynamic(Collider::cuboid(vec3(3.0, 1.0, 3.0)))
        };
        let raft = simulation.add(raft.at(Vec3::Y * 2.0)).unwrap();
        let buoy = simulation.add(Body { density, ..dynamic_sphere(1.0) }.at(vec3(8.0, -3.0, 0.0))).unwrap();
        let stone = simulation
            .add(Body { density: 1000.0 + density * 2.0, ..dynamic_cube(1.0) }.at(vec3(-8.0, -4.0, 0.0)))
            .unwrap();
        run_steps(&mut simulation, 2400);
        assert_near(0.5 - simulation[raft].position().y, density / 1000.0, 0.01);
        assert!(
            (simulation[raft].rotation() * Vec3::Y).y > 0.999
                && simulation[raft].is_wet()
                && simulation[raft].is_asleep()
        );
        let depth = 1.0 - simulation[buoy].position().y;
        assert_near(depth * depth * (3.0 - depth) / 4.0, density / 1000.0, 0.01);
        assert!(density < 10.0 || (simulation[stone].position().y + 4.5).abs() < 0.01);
    }
}

#[test]
fn water_drag_converges_to_current() {
    let mut simulation = Simulation::default();
    let water = Water { current: Vec3::Z, ..Water::new(Aabb { min: Vec3::splat(-50.0), max: Vec3::splat(50.0) }) };
    simulation.add_water(water).unwrap();
    let id = simulation.add(dynamic_sphere(0.5).moving(Vec3::X * 10.0)).unwrap();
    run_steps(&mut simulation, 60);
    let remaining_fraction = libm::expf(-water.drag);
    assert!(simulation[id].velocity().distance(vec3(10.0 * remaining_fraction, 0.0, 1.0 - remaining_fraction)) < 1e-3);
}

#[test]
fn thrust_force_and_impulse_match_newtons_second_law() {
    let mut simulation = zero_gravity_simulation();
    let rotation = Quat::from_rotation_y(PI / 2.0);
    let ship = simulation.add(Body { mass: Some(2.0), thrust: Vec3::Z * -6.0, rotation, ..dynamic_cube(1.0) }).unwrap();
    let rock = simulation.add(Body { mass: Some(6.0), ..dynamic_cube(1.0) }.at(Vec3::Y * 9.0)).unwrap();
    run_steps(&mut simulation, 60);
    assert!(simulation[ship].position().distance(Vec3::X * -1.5) < 1e-4);
    assert!(
        simulation.push(rock, Vec3::X * 360.0, Vec3::ZERO)
            && simulation.kick_at(rock, Vec3::Z * 6.0, vec3(0.5, 9.0, 0.0))
    );
    run_steps(&mut simulation, 2);
    assert!(simulation[rock].velocity().distance(vec3(1.0, 0.0, 1.0)) < 1e-5);
    assert!(simulation[rock].spin().distance(Vec3::Y * -3.0) < 1e-4);
    assert!(!simulation.kick(rock, Vec3::NAN) && !simulation.move_to(rock, Vec3::ZERO.into()));
}

#[test]
fn explosion_affects_unoccluded_bodies_in_radius() {
    let mut simulation = zero_gravity_simulation();
    simulation.add(static_box(vec3(9.0, 9.0, 0.1), Vec3::Z)).unwrap();
    let positions = [Vec3::X * 2.0, Vec3::X * -4.0, Vec3::Y * 9.0, Vec3::Z * 2.0];
    let ids: [BodyId; 4] = positions.map(|position| simulation.add(dynamic_cube(1.0).at(position)).unwrap());
    simulation.explode(Explosion { center: Vec3::ZERO, radius: 6.0, speed: 24.0 }).unwrap();
    for (id, expected) in ids.into_iter().zip([Vec3::X * 9.0, Vec3::X * -5.0, Vec3::ZERO, Vec3::ZERO]) {
        assert!(simulation[id].velocity().distance(expected) < 1e-3);
    }
}

#[test]
fn locked_bodies_stay_in_plane() {
    let (mut simulation, mut rng) = (ground_simulation(), Rng::new(2));
    simulation.add(Body { rotation: random_rotation(&mut rng), ..static_box(Vec3::ONE, Vec3::Z * 0.3) }).unwrap();
    let mut ids = Vec::new();
    for (index, collider) in sample_colliders(1.0).into_iter().cycle().take(12).enumerate() {
        let body = Body {
            locks: Locks::PLANE_XY,
            restitution: 0.4,
            rotation: random_rotation(&mut rng),
            ..Body::dynamic(collider)
        };
        let body = body.at(vec3(rng.next_f32(), 2.0 + 1.5 * index as f32, 0.0)).moving(rng.next_unit_vector());
        ids.extend(simulation.add(body).map(|id| (id, simulation[id].center().z, simulation[id].rotation())));
    }
    run_steps(&mut simulation, 400);
    for (id, z, rotation) in ids {
        let (body, relative_rotation) = (&simulation[id], simulation[id].rotation() * rotation.inverse());
        assert!(
            body.center().z == z && (relative_rotation * Vec3::Z).z > 0.999_99 && (0.1..4.0).contains(&body.center().y),
            "{body:?}"
        );
    }
}

#[test]
fn kinematic_body_carries_and_strikes_dynamic_bodies() {
    let mut simulation = Simulation::default();
    let disc = Body { spin: Vec3::Y * (TAU / 8.0), ..Body::kinematic(Collider::cylinder(4.0, 1.0)) };
    simulation.add(disc.moving(Vec3::Y * 0.5)).unwrap();
    let carried_body =
        simulation.add(Body { spin: Vec3::Y * (TAU / 8.0), ..dynamic_cube(1.0) }.at(vec3(2.0, 1.0, 0.0)).moving(vec3(
            0.0,
            0.5,
            -TAU / 4.0,
        )));
    run_steps(&mut simulation, 240);
    assert!(
        simulation[carried_body.clone().unwrap()].position().distance(vec3(-2.0, 3.0, 0.0)) < 0.15,
        "{}",
        simulation[carried_body.unwrap()].position()
    );

    let mut simulation = zero_gravity_simulation();
    let paddle = simulation.add(Body::kinematic(Collider::cuboid(vec3(0.02, 1.0, 1.0)))).unwrap();
    let id = simulation.add(Body { restitution: 1.0, ..dynamic_sphere(0.05) }.at(Vec3::X)).unwrap();
    assert!(simulation.move_to(paddle, (Vec3::X * 2.0).into()));
    run_steps(&mut simulation, 2);
    assert_near(simulation[id].velocity().x, 240.0, 0.1);
    assert_near(simulation[paddle].position().x, 2.0, 1e-5);
}
