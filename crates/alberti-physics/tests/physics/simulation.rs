//! Simulation behavior: events, sensors, layers, sleeping, adding and removing bodies, and determinism.

use std::collections::BTreeSet;

use alberti_core::math::{Aabb, Quat, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_core::simd::SimdLevel;
use alberti_physics::{Body, BodyId, Collider, EventKind, Joint, JointKind, Motor, Settings, Simulation, Water};

use crate::support::*;

/// Runs `step_count` steps, and returns the kind of each event in order.
fn collect_event_kinds(simulation: &mut Simulation, step_count: usize) -> Vec<EventKind> {
    let mut kinds = Vec::new();
    for _ in 0..step_count {
        simulation.step();
        kinds.extend(simulation.events().iter().map(|event| event.kind));
    }
    kinds
}

#[test]
fn contact_event_landing_reports_point_and_speed_once() {
    for (radius, drop_height) in [(0.5, 2.0), (0.01, 30.0)] {
        let mut simulation = ground_simulation();
        let id = simulation.add(dynamic_sphere(radius).at(vec3(1.0, radius + drop_height, 2.0))).unwrap();
        while simulation.events().is_empty() {
            simulation.step();
        }
        let event = simulation.events()[0];
        assert!(
            event.kind == EventKind::Began && event.bodies[0] == id && event.normal == -Vec3::Y && !event.is_sensor
        );
        assert!(event.point.distance(vec3(1.0, 0.0, 2.0)) < 1e-3, "{event:?}");
        assert_near(event.speed, (2.0 * G * drop_height).sqrt(), 0.2);
        assert_eq!(collect_event_kinds(&mut simulation, 100), []);
        simulation.set_velocity(id, Vec3::Y * 3.0);
        assert_eq!(collect_event_kinds(&mut simulation, 100), [EventKind::Ended, EventKind::Began]);
        simulation.remove(id);
        assert_eq!(collect_event_kinds(&mut simulation, 3), [EventKind::Ended]);
    }
}

#[test]
fn sensor_any_speed_reports_without_blocking() {
    for speed in [2.0, 900.0] {
        for create_body in [Body::dynamic, Body::kinematic] {
            let mut simulation = zero_gravity_simulation();
            simulation.add(Body { sensor: true, ..static_box(vec3(0.01, 2.0, 2.0), Vec3::X * 2.0) }).unwrap();
            let [crossing, _passing] = [0.0, 1.2]
                .map(|y| simulation.add(create_body(Collider::sphere(0.1)).at(Vec3::Y * y).moving(Vec3::X * speed)));
            assert_eq!(collect_event_kinds(&mut simulation, 90), [EventKind::Began, EventKind::Ended]);
            assert_eq!(simulation[crossing.unwrap()].velocity(), Vec3::X * speed);
        }
    }
}

#[test]
fn collision_layers_ignored_by_either_body_do_not_collide() {
    for (floor_ignores, sphere_ignores, lands) in
        [(0, 0, true), (1 << 5, 0, false), (0, 1 << 31, false), (1 << 31, 1 << 5, true)]
    {
        let mut simulation =
            simulation_with(Body { layer: 31, ignores: floor_ignores, ..static_box(Vec3::ONE, Vec3::ZERO) });
        let id = simulation
            .add(Body { layer: 5, ignores: sphere_ignores, ..dynamic_sphere(0.1) }.at(Vec3::Y * 9.0))
            .unwrap();
        run_steps(&mut simulation, 120);
        assert_eq!(simulation[id].position().y > 0.0, lands);
    }
}

#[test]
fn sleeping_island_wakes_only_when_hit() {
    let mut simulation = ground_simulation();
    let towers =
        [0.0, 5.0].map(|x| [0.5, 1.5, 2.5].map(|y| simulation.add(dynamic_cube(1.0).at(vec3(x, y, 0.0))).unwrap()));
    run_steps(&mut simulation, 90);
    let before = simulation.hash();
    run_steps(&mut simulation, 90);
    assert_eq!(simulation.hash(), before);
    simulation.add(dynamic_sphere(0.6).at(vec3(0.0, 2.5, -2.0)).moving(Vec3::Z * 20.0)).unwrap();
    run_steps(&mut simulation, 20);
    assert!(
        towers[0].iter().all(|&id| !simulation[id].is_asleep())
            && towers[1].iter().all(|&id| simulation[id].is_asleep())
    );
    assert!(simulation[towers[0][2]].position().z > 1.0);
}

#[test]
fn stack_144_bodies_on_one_is_stable() {
    let mut simulation = ground_simulation();
    let tray = simulation
        .add(Body { mass: Some(1000.0), ..Body::dynamic(Collider::cuboid(vec3(8.0, 0.4, 8.0))) }.at(Vec3::Y * 0.2));
    let grid_position = |index: usize| vec3((index % 12) as f32 * 0.6 - 3.3, 0.66, (index / 12) as f32 * 0.6 - 3.3);
    let ids: Vec<_> =
        (0..144).map(|index| simulation.add(dynamic_cube(0.5).at(grid_position(index))).unwrap()).collect();
    run_steps(&mut simulation, 200);
    assert!(ids.iter().enumerate().all(|(index, &id)| simulation[id].position().distance(grid_position(index)) < 0.03));
    assert!(simulation[tray.unwrap()].is_asleep());
}

/// Builds a concave terrain with every shape, body kind and joint kind, and enough bodies to use several threads.
fn build_mixed_scene(simd: SimdLevel) -> (Simulation, Vec<BodyId>) {
    let (mut simulation, mut rng) = (Simulation::new(Settings { simd, ..Settings::default() }).unwrap(), Rng::new(9));
    simulation.add(static_terrain(12, 1.0, |x, z| (x * x + z * z) / 20.0)).unwrap();
    simulation.add(Body { sensor: true, ..static_box(Vec3::splat(3.0), Vec3::Y) }).unwrap();
    simulation.add(Body { spin: Vec3::Y, ..Body::kinematic(Collider::cuboid(vec3(4.0, 1.0, 0.2))) }).unwrap();
    simulation.add_water(Water::new(Aabb { min: Vec3::splat(-9.0), max: vec3(9.0, 0.8, 9.0) })).unwrap();
    let mut ids = Vec::new();
    for (index, collider) in sample_colliders(0.6).into_iter().cycle().take(400).enumerate() {
        let position = vec3((index % 10) as f32 - 4.5, (index / 100) as f32 + 3.0, (index / 10 % 10) as f32 - 4.5);
        let (restitution, density) = (rng.next_f32() * 0.5, if index == 399 { 50_000.0 } else { 900.0 });
        let body = Body { restitution, density, rotation: random_rotation(&mut rng), ..Body::dynamic(collider) };
        ids.push(simulation.add(body.at(position).moving(rng.next_unit_vector() - Vec3::Y * 4.0)).unwrap());
    }
    for (index, pair) in ids.chunks(2).take(30).enumerate() {
        let (axis, [anchor, end]) = (rng.next_unit_vector(), [0, 1].map(|side| simulation[pair[side]].center()));
        let spring = JointKind::Spring { end, length: None, stiffness: 900.0, damping: 9.0 };
        let kind = [JointKind::Hinge { axis }, JointKind::Slider { axis }, spring, JointKind::Ball, JointKind::Fixed]
            [index % 5];
        let (limits, motor) =
            ((index % 5 < 3).then_some([0.0, 1.2]), (index % 5 < 2).then_some(Motor { speed: 1.0, strength: 50.0 }));
        simulation.add_joint(Joint { limits, motor, ..Joint::new(kind, pair[0], pair[1], anchor) }).unwrap();
    }
    (simulation, ids)
}

#[test]
fn step_any_simd_level_and_thread_count_is_deterministic() {
    let simulate = |simd: SimdLevel, thread_count: usize| {
        rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap().install(|| {
            let mut simulation = build_mixed_scene(simd).0;
            (collect_event_kinds(&mut simulation, 60), simulation.hash())
        })
    };
    let expected = simulate(SimdLevel::default(), 1);
    assert!(expected.0.len() > 400);
    for (level, thread_count) in SimdLevel::available().into_iter().zip([2, 3, 1, 2, 3]) {
        assert!(simulate(level, thread_count) == expected, "{} on {thread_count} threads", level.name());
    }
}

#[test]
fn clone_replays_identically() {
    let mut simulation = build_mixed_scene(SimdLevel::default()).0;
    run_steps(&mut simulation, 30);
    let mut snapshot = simulation.clone();
    let expected_events = collect_event_kinds(&mut simulation, 20);
    assert_ne!(snapshot.hash(), simulation.hash());
    assert!(collect_event_kinds(&mut snapshot, 20) == expected_events && snapshot.hash() == simulation.hash());
}

#[test]
fn contact_events_alternate_during_add_and_remove() {
    let ((mut simulation, mut ids), mut rng) = (build_mixed_scene(SimdLevel::default()), Rng::new(6));
    // The bodies that remain have every shape, and one joint of each kind.
    let mut removed_ids = ids.split_off(90);
    removed_ids.extend(ids.drain(..50));
    removed_ids.into_iter().for_each(|id| assert!(simulation.remove(id) && simulation.get(id).is_none()));
    let mut touching = BTreeSet::new();
    for step in 0..400 {
        let (id, position) = (ids[rng.next_index(ids.len())], rng.next_unit_vector() * 3.0 + Vec3::Y * 6.0);
        match rng.next_index(if step % 200 < 75 { 3 } else { 200 }) {
            0 if simulation.remove(id) => ids.retain(|&other| other != id),
            1 => ids.push(simulation.add(dynamic_cube(0.3).at(position).moving(Vec3::Y * -60.0)).unwrap()),
            2 => assert!(simulation.set_pose(id, position.into())),
            _ => {}
        }
        simulation.step();
        for event in simulation.events() {
            let pair = BTreeSet::from(event.bodies);
            assert!(
                if event.kind == EventKind::Began { touching.insert(pair) } else { touching.remove(&pair) },
                "{step}: {event:?}"
            );
        }
        assert!(touching.iter().flatten().all(|&id| simulation.get(id).is_some()));
    }
    assert!(touching.len() > ids.len() / 2 && simulation.bodies().count() == ids.len() + 3);
}

#[test]
fn add_invalid_body_reports_field() {
    let mut simulation = Simulation::default();
    for (body, field) in [
        (Body { mass: Some(0.0), ..dynamic_sphere(1.0) }, "mass"),
        (Body { density: f32::NAN, ..dynamic_sphere(1.0) }, "density"),
        (Body { restitution: 1.1, ..dynamic_sphere(1.0) }, "restitution"),
        (Body { friction: -0.1, ..dynamic_sphere(1.0) }, "friction"),
        (Body { layer: 32, ..dynamic_sphere(1.0) }, "layer"),
        (Body { rotation: Quat::from_array([0.0; 4]), ..dynamic_sphere(1.0) }, "rotation"),
        (dynamic_sphere(0.0), "radius"),
        (dynamic_cube(f32::INFINITY), "size"),
        (dynamic_sphere(1.0).at(Vec3::NAN), "position"),
        (Body::fixed(Collider::plane()).moving(Vec3::X), "velocity"),
        (Body::dynamic(Collider::plane()), "collider"),
    ] {
        assert_eq!(simulation.add(body).unwrap_err().field, field);
    }
    assert!(Collider::hull(&[Vec3::X, Vec3::Y, Vec3::ZERO, Vec3::X + Vec3::Y]).is_err() && Collider::mesh([]).is_err());
    assert_eq!(Simulation::new(Settings { dt: 0.0, ..Settings::default() }).unwrap_err().field, "dt");
}

#[test]
fn step_extreme_values_stays_finite() {
    let mut rng = Rng::new(8);
    for iteration in 0..60 {
        let mut pick = |values: &[f32]| values[rng.next_index(values.len())];
        let settings = Settings {
            dt: pick(&[1e-5, 1e-5, 0.002, 0.002, 0.016, 0.1]),
            gravity: Vec3::Y * pick(&[0.0, -9.8, -1e9]),
            ..Settings::default()
        };
        let mut simulation = Simulation::new(settings).unwrap();
        simulation.add(Body::fixed(Collider::plane())).unwrap();
        let mut previous_body = None;
        for kind in 0..6 {
            let collider = sample_colliders(pick(&[1e-3, 1.0, 1e5]))[kind].clone();
            let (mass, spin) = (Some(pick(&[1e-9, 1.0, 1e18])), Vec3::ONE * pick(&[0.0, 1e3, 1e9]));
            let body = Body { mass, spin, restitution: pick(&[0.0, 1.0]), ..Body::dynamic(collider) };
            let id = simulation
                .add(body.at(Vec3::X * pick(&[0.0, 1.0, 1e9])).moving(Vec3::NEG_ONE * pick(&[0.0, 1e9])))
                .unwrap();
            simulation
                .add_joint(Joint::new(
                    JointKind::Ball,
                    previous_body.replace(id).filter(|_| kind % 2 == 0),
                    id,
                    Vec3::ZERO,
                ))
                .unwrap();
        }
        // These loads reach the highest substep rate, so the cost is proportional to the simulated time.
        run_steps(&mut simulation, if settings.dt < 0.1 { 5 } else { 2 });
        assert!(
            simulation
                .bodies()
                .all(|body| body.position().is_finite() && body.rotation().is_normalized() && body.spin().is_finite()),
            "iteration {iteration}"
        );
    }
}
