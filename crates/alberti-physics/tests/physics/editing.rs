//! Adding, removing, teleporting and reshaping bodies between steps.

use std::collections::BTreeSet;

use alberti_core::math::{Aabb, Isometry, Quat, Ray, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{Body, BodyId, BodyKind, Collider, EventKind, Filter, Joint, JointKind, Simulation};

use crate::support::*;

const RADIUS: f32 = 0.5;

fn offset_sphere(radius: f32, center: Vec3) -> Collider {
    Collider::compound(&[(Collider::sphere(radius), center.into())]).unwrap()
}

/// Compares an overlap query and a ray cast near `target` with the spheres in `expected`.
#[track_caller]
fn assert_queries_match(simulation: &Simulation, expected: &[(BodyId, Vec3)], target: Vec3) {
    let found = BTreeSet::from_iter(simulation.within_reach(target, 8.0, Filter::default()));
    let select_within = |distance: f32| {
        BTreeSet::from_iter(expected.iter().filter(|entry| entry.1.distance(target) < distance).map(|entry| entry.0))
    };
    assert!(select_within(8.499).is_subset(&found) && found.is_subset(&select_within(8.501)));
    let hit = simulation.cast_ray(Ray::new(target.with_y(200.0), Vec3::NEG_Y), f32::MAX, Filter::default());
    let compute_height = |&(_, center): &(BodyId, Vec3)| {
        center.y + (RADIUS * RADIUS - (center - target).with_y(0.0).length_squared()).sqrt()
    };
    assert_near(hit.unwrap().point.y, expected.iter().map(compute_height).fold(f32::MIN, f32::max), 0.02);
}

#[test]
fn queries_match_brute_force_after_random_edits() {
    let (mut rng, domain) = (Rng::new(5), Aabb { min: Vec3::splat(-60.0), max: Vec3::splat(60.0) });
    let (mut simulation, mut expected) = (zero_gravity_simulation(), Vec::<(BodyId, Vec3)>::new());
    for edit_index in 0..9000 {
        let (position, index) = (rng.next_point_in(domain), rng.next_index(expected.len().max(1)));
        match if edit_index < 4000 { 0 } else { rng.next_index(3) } {
            0 => {
                let kind = [BodyKind::Static, BodyKind::Kinematic][rng.next_index(2)];
                expected
                    .push((simulation.add(Body::new(kind, Collider::sphere(RADIUS)).at(position)).unwrap(), position));
            }
            1 => assert!(simulation.remove(expected.swap_remove(index).0)),
            _ => {
                assert!(simulation.set_pose(expected[index].0, position.into()));
                expected[index].1 = position;
            }
        }
        // Phases of frequent steps alternate with phases of none.
        match rng.next_index(20) {
            0 if edit_index / 1000 % 2 == 0 => simulation.step(),
            1 if edit_index / 1000 % 2 == 0 => simulation.refresh(),
            2..5 => {
                let target =
                    expected[if rng.next_index(2) == 0 { expected.len() - 1 } else { index % expected.len() }].1;
                assert_queries_match(&simulation, &expected, target);
            }
            _ => {}
        }
    }
}

#[test]
fn bodies_added_to_large_world_collide() {
    let (mut simulation, mut ids) = (Simulation::default(), Vec::new());
    let get_position = |index: usize| vec3((index % 50) as f32, 0.0, (index / 50) as f32) * 3.0;
    let floors =
        Vec::from_iter((0..1500).map(|index| simulation.add(static_box(Vec3::ONE, get_position(index))).unwrap()));
    for (index, &floor) in floors.iter().enumerate().take(200) {
        let position = get_position(index) - Vec3::splat(500.0);
        assert!(simulation.set_pose(floor, position.into()));
        ids.push(simulation.add(dynamic_cube(0.5).at(position + Vec3::Y)).unwrap());
        simulation.step();
    }
    run_steps(&mut simulation, 90);
    ids.iter().for_each(|&id| assert_near(simulation[id].position().y, -499.25, 0.02));
}

#[test]
fn indices_are_recycled_without_steps() {
    for refresh_interval in [1, 7, usize::MAX] {
        let mut simulation = ground_simulation();
        let resting = simulation.add(dynamic_cube(1.0).at(Vec3::Y * 0.5)).unwrap();
        run_steps(&mut simulation, 60);
        let (mut previous, mut sizes) = (None, Vec::new());
        for index in 1..=8000 {
            let kind = [BodyKind::Static, BodyKind::Dynamic][index % 2];
            let id = simulation.add(Body::new(kind, Collider::sphere(0.1)).at(Vec3::Y * 5.0)).unwrap();
            simulation.set_collider(id, Collider::sphere(0.2)).unwrap();
            if index % refresh_interval == 0 {
                simulation.refresh();
            }
            if let Some(previous) = previous.replace(id) {
                assert!(simulation.remove(previous) && simulation.get(previous).is_none());
            }
            // The debug format includes every buffer's contents.
            sizes.extend((index % 1000 == 0).then(|| format!("{simulation:?}").len()));
        }
        assert!(sizes[7] < sizes[0] * 5 / 4, "{sizes:?}");
        run_steps(&mut simulation, 10);
        assert_eq!(simulation.bodies().count(), 3);
        assert_near(simulation[resting].position().y, 0.5, 0.01);
    }
}

#[test]
fn changing_support_wakes_resting_body() {
    let edits: [fn(&mut Simulation, BodyId) -> bool; 3] = [
        |simulation, id| simulation.remove(id),
        |simulation, id| simulation.set_pose(id, (Vec3::X * 50.0).into()),
        |simulation, id| simulation.set_collider(id, Collider::sphere(0.1)).is_ok(),
    ];
    for (edit, kind) in edits
        .into_iter()
        .flat_map(|edit| [BodyKind::Static, BodyKind::Kinematic, BodyKind::Dynamic].map(|kind| (edit, kind)))
    {
        let mut simulation = ground_simulation();
        let support = simulation.add(Body::new(kind, Collider::cuboid(Vec3::splat(2.0))).at(Vec3::Y)).unwrap();
        let id = simulation.add(dynamic_cube(0.5).at(vec3(0.6, 2.25, 0.0))).unwrap();
        run_steps(&mut simulation, 90);
        assert!(simulation[id].is_asleep() && edit(&mut simulation, support));
        simulation.step();
        assert!(simulation.events().iter().any(|event| event.kind == EventKind::Ended && event.other(id).is_some()));
        run_steps(&mut simulation, 90);
        assert_near(simulation[id].position().y, 0.25, 0.01);
    }
}

#[test]
fn teleported_static_body_wakes_jointed_body() {
    let mut simulation = zero_gravity_simulation();
    let base = simulation.add(static_box(Vec3::ONE, Vec3::ZERO)).unwrap();
    let id = simulation.add(dynamic_sphere(0.5).at(Vec3::X * 5.0)).unwrap();
    simulation.add_joint(Joint::new(JointKind::Fixed, base, id, Vec3::X * 5.0)).unwrap();
    run_steps(&mut simulation, 60);
    assert!(simulation[id].is_asleep() && simulation.set_pose(base, (Vec3::Y * 0.1).into()));
    run_steps(&mut simulation, 60);
    assert_near(simulation[id].position().y, 0.1, 0.01);
}

#[test]
fn set_collider_keeps_pose_velocity_field_and_anchors() {
    for mass in [None, Some(3.0)] {
        let (mut simulation, anchor) = (zero_gravity_simulation(), vec3(1.0, 3.0, 3.0));
        let definition = Body {
            rotation: Quat::from_rotation_z(0.7),
            spin: vec3(0.1, 0.2, 0.3),
            density: 50.0,
            layer: 7,
            ignores: 12,
            mass,
            ..dynamic_cube(1.0).at(vec3(1.0, 2.0, 3.0)).moving(Vec3::X)
        };
        let id = simulation.add(definition.clone()).unwrap();
        let joint = simulation.add_joint(Joint::new(JointKind::Ball, None, id, anchor)).unwrap();
        let (before, collider) = (simulation[id].clone(), offset_sphere(0.3, vec3(0.5, -1.0, 0.25)));
        simulation.set_collider(id, collider.clone()).unwrap();
        let reference = simulation_with(Body { collider, ..definition });
        let (body, expected) = (&simulation[id], reference.bodies().next().unwrap());
        assert_eq!(
            (body.mass(), body.inertia(), body.center()),
            (expected.mass(), expected.inertia(), expected.center())
        );
        assert_eq!((body.layer(), body.ignores()), (7, 12));
        assert!(body.position().abs_diff_eq(before.position(), 1e-6));
        assert!(body.velocity_at(anchor).abs_diff_eq(before.velocity_at(anchor), 1e-6));
        let [(joint_id, kind, anchors)] = Vec::from_iter(simulation.joints())[..] else { panic!("expected 1 joint") };
        assert!(
            (joint_id, kind) == (joint, JointKind::Ball) && anchors.iter().all(|end| end.abs_diff_eq(anchor, 1e-6))
        );
        run_steps(&mut simulation, 30);
        assert_near(simulation.joint_position(joint).unwrap(), 0.0, 0.005);
        assert!(simulation.contains_joint(joint) && simulation.remove(id) && !simulation.contains_joint(joint));
    }
}

#[test]
fn set_collider_regenerates_contacts_on_both_sides() {
    let mut simulation = Simulation::default();
    let floor = simulation.add(static_box(vec3(8.0, 2.0, 8.0), Vec3::NEG_Y)).unwrap();
    let id = simulation.add(dynamic_cube(1.0).at(Vec3::Y * 0.5)).unwrap();
    for (target, size, expected_height) in [(id, Vec3::splat(0.98), 0.49), (floor, vec3(8.0, 2.2, 8.0), 0.59)] {
        run_steps(&mut simulation, 60);
        simulation.set_collider(target, Collider::cuboid(size)).unwrap();
        run_steps(&mut simulation, 60);
        assert_near(simulation[id].position().y, expected_height, 0.003);
    }
}

#[test]
fn invalid_collider_changes_nothing() {
    let mut simulation = ground_simulation();
    let [id, removed] = [0.0, 5.0].map(|x| simulation.add(dynamic_cube(1.0).at(vec3(x, 0.5, 0.0))).unwrap());
    simulation.remove(removed);
    run_steps(&mut simulation, 60);
    let before = format!("{simulation:?}");
    for (id, collider) in [(id, Collider::plane()), (id, Collider::sphere(f32::NAN)), (removed, Collider::sphere(1.0))]
    {
        let error = simulation.check_collider(id, &collider).unwrap_err();
        assert_eq!(simulation.set_collider(id, collider), Err(error));
    }
    assert_eq!(format!("{simulation:?}"), before);
}

#[test]
fn sweep_wakes_body_with_lower_index() {
    let mut simulation = zero_gravity_simulation();
    let target = simulation.add(dynamic_sphere(0.05).at(vec3(0.0, 1.0, 0.0))).unwrap();
    run_steps(&mut simulation, 60);
    let rod = simulation.add(Body::dynamic(Collider::cuboid(vec3(4.0, 0.05, 0.05))).at(Vec3::X * 50.0)).unwrap();
    let bystander = simulation.add(dynamic_sphere(0.5).at(Vec3::Z * 20.0).moving(Vec3::Z)).unwrap();
    simulation.set_pose(rod, Isometry::from(Vec3::ZERO));
    simulation.set_spin(rod, Vec3::Z * 170.0);
    run_steps(&mut simulation, 3);
    assert!(simulation[target].velocity().length() > 1.0);
    assert_eq!(simulation[bystander].velocity(), Vec3::Z);
}
