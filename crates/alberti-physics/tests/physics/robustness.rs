//! Common failure modes of physics engines: tunneling, energy drift, ghost collisions and unstable stacks.

use alberti_core::math::{Aabb, Isometry, Quat, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{Body, BodyId, Collider, Filter, Simulation};

use crate::support::*;

/// Returns a plane, a thick box, a thin box and a mesh, each with its top surface at y = 0.
fn floor_variants() -> [Body; 4] {
    let slab = |depth: f32| static_box(vec3(60.0, depth, 60.0), Vec3::Y * (-depth / 2.0));
    [Body::fixed(Collider::plane()), slab(2.0), slab(0.004), static_terrain(20, 1.5, |_, _| 0.0)]
}

/// Returns the peak heights of a body's next `count` bounces.
fn measure_peak_heights(simulation: &mut Simulation, id: BodyId, count: usize) -> Vec<f32> {
    let mut peaks = Vec::new();
    for _ in 0..400 * count {
        let previous_speed = simulation[id].velocity().y;
        simulation.step();
        let (height, speed) = (simulation[id].position().y, simulation[id].velocity().y);
        peaks.extend((previous_speed > 0.0 && speed <= 0.0).then_some(height + speed * speed / (2.0 * G)));
        if peaks.len() == count {
            return peaks;
        }
    }
    panic!("expected {count} bounces, got peak heights {peaks:?}");
}

#[test]
fn bounce_dropped_body_peaks_at_restitution_squared() {
    for floor in floor_variants() {
        for (body, rest_height) in [(dynamic_sphere(0.5), 0.5), (dynamic_sphere(0.02), 0.02), (dynamic_cube(0.4), 0.2)]
        {
            for (drop_height, restitution) in [(0.3, 0.9), (2.0, 0.5), (20.0, 0.8)] {
                let mut simulation = simulation_with(floor.clone());
                let id = simulation
                    .add(Body { restitution, ..body.clone() }.at(vec3(0.3, rest_height + drop_height, 0.1)))
                    .unwrap();
                let expected = drop_height * restitution * restitution;
                assert_near(
                    measure_peak_heights(&mut simulation, id, 1)[0] - rest_height,
                    expected,
                    0.002 + 0.002 * expected,
                );
            }
        }
    }
}

#[test]
fn bounce_elastic_sphere_keeps_peak_height() {
    for floor in floor_variants() {
        for (radius, drop_height) in [(0.5, 1.0), (0.05, 3.0), (0.2, 0.1)] {
            let mut simulation = simulation_with(floor.clone());
            let id = simulation
                .add(Body { restitution: 1.0, ..dynamic_sphere(radius) }.at(Vec3::Y * (radius + drop_height)))
                .unwrap();
            measure_peak_heights(&mut simulation, id, 40)
                .into_iter()
                .for_each(|peak| assert_near(peak - radius, drop_height, 0.002 * drop_height));
        }
    }
}

#[test]
fn bounce_slow_shallow_reflects_velocity() {
    for (tangent_speed, normal_speed) in [(0.5, 0.02), (3.0, 0.05), (0.1, 0.1), (40.0, 0.3)] {
        for has_floor in [false, true] {
            let mut simulation = if has_floor { ground_simulation() } else { zero_gravity_simulation() };
            simulation.add(static_box(vec3(400.0, 4.0, 1.0), Vec3::Z * 0.5)).unwrap();
            let body = Body { restitution: 1.0, friction: 0.0, ..dynamic_sphere(0.1) };
            let id = simulation
                .add(body.at(vec3(0.0, 0.1, -0.1 - normal_speed)).moving(vec3(tangent_speed, 0.0, normal_speed)))
                .unwrap();
            run_steps(&mut simulation, 120);
            assert!(
                simulation[id].velocity().abs_diff_eq(vec3(tangent_speed, 0.0, -normal_speed), 0.01 * normal_speed),
                "{}",
                simulation[id].velocity()
            );
            assert_near(simulation[id].position().z, -0.1 - normal_speed, 0.002);
        }
    }
}

#[test]
fn ccd_two_fast_bodies_collide() {
    for (speed, collider) in
        [50.0, 700.0, 20_000.0].into_iter().flat_map(|speed| sample_colliders(0.1).map(|collider| (speed, collider)))
    {
        for restitution in [0.0, 1.0] {
            let mut simulation = zero_gravity_simulation();
            let body = Body { restitution, ..Body::dynamic(collider.clone()) };
            let ids = [-1.0, 1.0]
                .map(|side| simulation.add(body.clone().at(Vec3::X * 3.3 * side).moving(Vec3::X * -speed * side)));
            run_steps(&mut simulation, 6);
            let [left, right] = ids.map(|id| simulation[id.unwrap()].velocity());
            assert!(left.x < 0.6 * speed && (left + right).length() < 1e-3 * speed, "{collider:?} at {speed}: {left}");
        }
    }
}

#[test]
fn restitution_sphere_row_transfers_velocity() {
    for speed in [2.0, 30.0, 300.0] {
        for spacing in [0.0, 0.3] {
            let mut simulation = zero_gravity_simulation();
            let body = |x: f32| Body { restitution: 1.0, ..dynamic_sphere(0.1) }.at(Vec3::X * x);
            let mut ids = vec![simulation.add(body(-0.7).moving(Vec3::X * speed)).unwrap()];
            ids.extend((0..4).map(|index| simulation.add(body(index as f32 * (0.2 + spacing))).unwrap()));
            run_steps(&mut simulation, 90);
            for (index, id) in ids.into_iter().enumerate() {
                assert_near(simulation[id].velocity().x, if index == 4 { speed } else { 0.0 }, 0.01 * speed);
            }
        }
    }
}

#[test]
fn ccd_spinning_thin_bodies_stay_above_thin_floor() {
    let mut rng = Rng::new(3);
    for floor in floor_variants() {
        let mut simulation = simulation_with(floor);
        let shapes =
            [Collider::cuboid(Vec3::splat(0.03)), Collider::cuboid(vec3(1.0, 0.01, 0.6)), Collider::capsule(0.01, 1.0)];
        let ids: Vec<_> = (shapes.into_iter().chain(sample_colliders(0.2)).cycle().take(45))
            .map(|collider| {
                let (spin, rotation) =
                    (rng.next_unit_vector() * rng.next_in_range(0.0..40.0), random_rotation(&mut rng));
                let body = Body { spin, rotation, layer: 1, ignores: 2, drag: 0.3, ..Body::dynamic(collider) };
                let position = rng.next_point_in(Aabb { min: vec3(-2.0, 1.0, -2.0), max: vec3(2.0, 3.0, 2.0) });
                simulation.add(body.at(position).moving(Vec3::Y * -rng.next_in_range(0.0..40.0))).unwrap()
            })
            .collect();
        for _ in 0..300 {
            simulation.step();
            let is_above_floor = |id: &&BodyId| simulation[**id].center().abs().max_element() < 28.0;
            assert!(ids.iter().filter(is_above_floor).all(|&id| simulation[id].center().y > -0.001));
        }
        let underground = Collider::cuboid(vec3(50.0, 1.0, 50.0));
        let penetrating_bodies =
            simulation.overlapping(&underground, (Vec3::Y * -0.506).into(), Filter { ignores: 1, ..Filter::default() });
        assert!(penetrating_bodies.is_empty(), "{:?}", simulation[penetrating_bodies[0]]);
    }
}

#[test]
fn ccd_thin_enclosure_contains_bodies_at_any_speed() {
    let mut rng = Rng::new(4);
    let room = Aabb { min: Vec3::splat(-2.0), max: Vec3::splat(2.0) };
    let faces = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]];
    let triangles = faces
        .iter()
        .flat_map(|&[a, b, c, d]| [[a, b, c], [a, c, d]].map(|triangle| triangle.map(|index| room.corners()[index])));
    let plates = Vec3::AXES
        .into_iter()
        .flat_map(|axis| [axis, -axis])
        .map(|normal| static_box(4.004 - normal.abs() * 4.002, normal * 2.001));
    for walls in [vec![Body::fixed(Collider::mesh(triangles).unwrap())], plates.collect()] {
        let mut simulation = Simulation::default();
        walls.into_iter().for_each(|wall| _ = simulation.add(wall).unwrap());
        for (index, collider) in sample_colliders(0.1).into_iter().cycle().take(42).enumerate() {
            let (restitution, speed) =
                ([0.0, 0.5, 1.0, 1.0, 0.9][index % 5], [30.0, 300.0, 3000.0, 1e5, 100.0, 1e7, 10.0][index % 7]);
            let body = Body { restitution, rotation: random_rotation(&mut rng), ..Body::dynamic(collider) };
            simulation
                .add(body.at(rng.next_point_in(room.expanded(-0.2))).moving(rng.next_unit_vector() * speed))
                .unwrap();
        }
        for step in 0..60 {
            simulation.step();
            let escaped = simulation
                .bodies()
                .find(|body| body.mass().is_finite() && !room.expanded(0.01).contains(body.center()));
            assert!(escaped.is_none(), "at step {step}: {escaped:?}");
        }
    }
}

#[test]
fn bounce_mid_step_uses_remaining_time() {
    for speed in [5.0, 77.0, 431.0, 2900.0] {
        let mut simulation = zero_gravity_simulation();
        [-2.1, 2.1].into_iter().for_each(|x| _ = simulation.add(static_box(vec3(0.1, 9.0, 9.0), Vec3::X * x)));
        let id = simulation.add(Body { restitution: 1.0, ..dynamic_sphere(0.05) }.moving(Vec3::X * speed)).unwrap();
        for step in 1..60 {
            simulation.step();
            let path_length = speed * step as f32 / 60.0;
            assert_near(
                simulation[id].position().x,
                2.0 - ((path_length + 2.0) % 8.0 - 4.0).abs(),
                0.003 + 2e-5 * path_length,
            );
        }
    }
}

#[test]
fn ccd_grazing_body_keeps_speed() {
    for floor in floor_variants() {
        for (body, rest_height) in [(dynamic_sphere(0.1), 0.1), (dynamic_cube(0.2), 0.1)] {
            for (height, descent_speed) in [(0.0, 0.0), (0.02, 1.0), (0.3, 4.0)] {
                let mut simulation = simulation_with(floor.clone());
                let body = Body { friction: 0.0, ..body.clone() }.at(vec3(-28.0, rest_height + height, 0.2));
                let id = simulation.add(body.moving(vec3(120.0, -descent_speed, 0.0))).unwrap();
                for step in 1..26 {
                    simulation.step();
                    assert_near(simulation[id].position().x, 2.0 * step as f32 - 28.0, 0.02);
                }
                assert_near(simulation[id].position().y, rest_height, 0.006);
            }
        }
    }
}

#[test]
fn sliding_over_internal_edges_has_no_ghost_collisions() {
    let tiles = || {
        (-20..20).flat_map(|x| (-2..2).map(move |z| static_box(Vec3::ONE, vec3(x as f32 + 0.5, -0.5, z as f32 + 0.5))))
    };
    let horizontal = Quat::from_rotation_z(std::f32::consts::FRAC_PI_2);
    let bodies = [
        (dynamic_cube(0.6), 0.3),
        (dynamic_sphere(0.3), 0.3),
        (Body { rotation: Quat::from_rotation_y(0.6), ..dynamic_cube(1.5) }, 0.75),
        (Body { rotation: horizontal, ..Body::dynamic(Collider::capsule(0.2, 0.8)) }, 0.2),
        (Body::dynamic(Collider::cylinder(0.4, 0.4)), 0.2),
    ];
    for (is_mesh, floor) in [(false, tiles().collect()), (true, vec![static_terrain(20, 1.0, |_, _| 0.0)])] {
        for (case, (body, rest_height)) in bodies.iter().enumerate() {
            for speed in [0.5, 3.0, 15.0] {
                let mut simulation = Simulation::default();
                floor.iter().for_each(|tile: &Body| _ = simulation.add(tile.clone()));
                let velocity = vec3(speed, 0.0, 0.02 * speed);
                let id = simulation
                    .add(Body { friction: 0.0, ..body.clone() }.at(vec3(-16.2, *rest_height, -0.35)).moving(velocity));
                for step in 0..120 {
                    simulation.step();
                    let body = &simulation[id.clone().unwrap()];
                    let is_smooth =
                        body.velocity().distance(velocity) < 0.03 && (body.position().y - rest_height).abs() < 0.002;
                    assert!(
                        is_smooth,
                        "mesh {is_mesh}, body {case}, step {step}: {} at {}",
                        body.velocity(),
                        body.position()
                    );
                }
            }
        }
    }
}

#[test]
fn rolling_bodies_on_mesh_settle_and_sleep() {
    let shapes = [Collider::sphere(0.3), Collider::capsule(0.2, 0.6), Collider::cylinder(0.3, 0.4)];
    for (case, collider) in shapes.into_iter().enumerate() {
        for slope in [0.0, 0.3] {
            let mut simulation = simulation_with(static_terrain(6, 1.0, |x, z| slope * (x.abs() + z.abs())));
            let body = Body { spin: Vec3::Y * 3.0, restitution: 0.3, ..Body::dynamic(collider.clone()) };
            let id = simulation.add(body.at(vec3(0.7, 1.5, 0.4))).unwrap();
            run_steps(&mut simulation, 1500);
            let body = &simulation[id];
            assert!(
                body.is_asleep() && body.position().y > 0.19,
                "shape {case} on slope {slope}: {} {}",
                body.velocity(),
                body.spin()
            );
        }
    }
}

#[test]
fn stack_mass_ratio_100_is_stable() {
    for (heavy_body, drop_height) in
        [(dynamic_cube(1.0), 0.0), (dynamic_cube(1.0), 1.0), (Body::dynamic(Collider::cylinder(0.4, 1.0)), 0.5)]
    {
        for (light_count, side) in [(1, 1.0), (3, 1.0), (1, 0.5)] {
            let mut simulation = ground_simulation();
            let light_body = |layer_index: usize| {
                Body { mass: Some(1.0), ..dynamic_cube(side) }.at(Vec3::Y * side * (layer_index as f32 + 0.5))
            };
            (0..light_count).for_each(|layer_index| _ = simulation.add(light_body(layer_index)));
            let rest_height = Vec3::Y * (light_count as f32 * side + 0.5);
            let heavy = simulation
                .add(Body { mass: Some(100.0), ..heavy_body.clone() }.at(rest_height + Vec3::Y * drop_height))
                .unwrap();
            run_steps(&mut simulation, 300);
            let heavy = &simulation[heavy];
            assert!(
                heavy.position().distance(rest_height) < 0.04 && heavy.is_asleep(),
                "{light_count} of {side} from {drop_height}: {}",
                heavy.position()
            );
        }
    }
}

#[test]
fn crushed_body_stays_above_thin_floor() {
    let mut simulation = simulation_with(floor_variants()[3].clone());
    let sphere = simulation.add(dynamic_sphere(0.05).at(Vec3::Y * 0.05)).unwrap();
    let mut piston = Body::kinematic(Collider::cuboid(Vec3::ONE)).at(Vec3::Y * 0.7).moving(Vec3::Y * -0.2);
    piston.friction = 1.0;
    simulation.add(piston).unwrap();
    for _ in 0..200 {
        simulation.step();
        assert!(simulation[sphere].position().y > 0.0);
    }
}

#[test]
fn sleeping_body_wakes_when_support_moves_or_is_removed() {
    let distant_pose = Isometry::from(vec3(9.0, 1.0, 0.0));
    type SupportChange<'a> = (fn(Collider) -> Body, &'a dyn Fn(&mut Simulation, BodyId) -> bool);
    let changes: [SupportChange; 6] = [
        (Body::fixed, &|simulation, id| simulation.remove(id)),
        (Body::fixed, &|simulation, id| simulation.set_pose(id, distant_pose)),
        (Body::kinematic, &|simulation, id| simulation.set_velocity(id, Vec3::Y * -3.0)),
        (Body::kinematic, &|simulation, id| simulation.set_pose(id, distant_pose)),
        (Body::dynamic, &|simulation, id| simulation.remove(id)),
        (Body::dynamic, &|simulation, id| simulation.set_pose(id, distant_pose)),
    ];
    for (case, (create_body, change)) in changes.into_iter().enumerate() {
        let mut simulation = ground_simulation();
        let support = simulation.add(create_body(Collider::cuboid(Vec3::splat(2.0))).at(Vec3::Y)).unwrap();
        let stack = [2.5, 3.5].map(|height| simulation.add(dynamic_cube(1.0).at(Vec3::Y * height)).unwrap());
        run_steps(&mut simulation, 90);
        assert!(simulation.bodies().all(|body| body.is_asleep()));
        assert!(change(&mut simulation, support));
        run_steps(&mut simulation, 120);
        assert!(simulation[stack[1]].position().y < 1.6, "case {case}");
    }
}

#[test]
fn ccd_bullet_spares_body_behind_wall() {
    for restitution in [0.0, 1.0] {
        let mut simulation = zero_gravity_simulation();
        simulation.add(static_box(vec3(0.02, 4.0, 4.0), Vec3::ZERO)).unwrap();
        let shielded = simulation.add(dynamic_cube(0.5).at(Vec3::X * 0.5)).unwrap();
        let bullet =
            simulation.add(Body { restitution, ..dynamic_sphere(0.02) }.at(-Vec3::X).moving(Vec3::X * 400.0)).unwrap();
        run_steps(&mut simulation, 5);
        assert_eq!(simulation[shielded].velocity(), Vec3::ZERO);
        assert_near(simulation[bullet].velocity().x, -400.0 * restitution, 0.01);
    }
}

#[test]
fn rough_mesh_ridges_are_not_penetrated() {
    let rough_height =
        |x: f32, z: f32| 0.5 * Rng::new((x * 131.0 + z + 9000.0) as u64).next_f32() + (x * x + z * z) / 40.0;
    let (mut simulation, mut rng) = (simulation_with(static_terrain(12, 1.0, rough_height)), Rng::new(7));
    let mut ids = Vec::new();
    for (collider, shrunk_collider) in
        sample_colliders(0.8).into_iter().zip(sample_colliders(0.72)).take(5).cycle().take(100)
    {
        let body = Body { layer: 1, ignores: 2, rotation: random_rotation(&mut rng), ..Body::dynamic(collider) };
        let position = vec3(rng.next_in_range(-6.0..6.0), 3.0, rng.next_in_range(-6.0..6.0));
        ids.push((simulation.add(body.at(position)).unwrap(), shrunk_collider));
    }
    run_steps(&mut simulation, 100);
    for _ in 0..20 {
        run_steps(&mut simulation, 5);
        for (id, shrunk_collider) in &ids {
            let ground_filter = Filter { ignores: 2, ..Filter::default() };
            assert!(
                simulation.overlapping(shrunk_collider, simulation[*id].pose(), ground_filter).is_empty(),
                "{shrunk_collider:?}"
            );
        }
    }
}
