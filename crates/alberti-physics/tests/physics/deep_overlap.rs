//! Many bodies that are created at one position.

use alberti_core::math::{Vec3, vec3};
use alberti_physics::{Body, Collider, EventKind, Simulation};

use crate::support::*;

/// Returns the least distance between the centers of two dynamic bodies.
fn compute_min_distance(simulation: &Simulation) -> f32 {
    let centers = Vec::from_iter(simulation.bodies().filter(|body| body.mass().is_finite()).map(|body| body.center()));
    let distances = (0..centers.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    distances.map(|(a, b)| centers[a].distance(centers[b])).fold(f32::MAX, f32::min)
}

/// Returns the change in the number of touching pairs in the last step.
fn count_new_contacts(simulation: &Simulation) -> isize {
    simulation.events().iter().map(|event| if event.kind == EventKind::Began { 1 } else { -1 }).sum()
}

#[test]
fn coincident_bodies_separate_with_few_contacts() {
    for (body, count) in [(dynamic_sphere(0.5), 500), (dynamic_cube(1.0), 100), (dynamic_sphere(0.5), 12)] {
        let (mut simulation, mut contact_count) = (ground_simulation(), 0);
        (0..count).for_each(|_| _ = simulation.add(body.clone().at(Vec3::Y)).unwrap());
        for _ in 0..120 {
            simulation.step();
            contact_count += count_new_contacts(&simulation);
            assert!((0..15 * count).contains(&contact_count), "{contact_count} contacts of {count} bodies");
        }
        assert!(compute_min_distance(&simulation) > 0.97);
    }
}

#[test]
fn teleported_bodies_separate_while_others_are_replaced() {
    let (mut simulation, mut contact_count) = (zero_gravity_simulation(), 0);
    let mut ids = Vec::from_iter((0..200).map(|x| simulation.add(dynamic_sphere(0.5).at(Vec3::X * x as f32)).unwrap()));
    for step in 0..120 {
        if step == 40 {
            assert!(ids.iter().all(|&id| simulation.set_pose(id, Vec3::ZERO.into())));
        } else if (41..60).contains(&step) {
            simulation.remove(ids[step]);
            ids[step] = simulation.add(dynamic_sphere(0.5)).unwrap();
        }
        simulation.step();
        contact_count += count_new_contacts(&simulation);
        assert!((0..3000).contains(&contact_count), "{contact_count} contacts");
    }
    assert!(compute_min_distance(&simulation) > 0.97);
    assert!(ids.iter().all(|&id| simulation.remove(id)));
    simulation.step();
    assert_eq!(contact_count + count_new_contacts(&simulation), 0);
}

#[test]
fn deck_touches_every_crate() {
    let (mut simulation, mut contact_count) = (ground_simulation(), 0);
    simulation.add(Body::dynamic(Collider::cuboid(vec3(22.0, 1.0, 22.0))).at(Vec3::Y * 0.5)).unwrap();
    for (x, z) in (-10..10).flat_map(|x| (-10..10).map(move |z| (x as f32, z as f32))) {
        simulation.add(dynamic_cube(0.5).at(vec3(x, 1.25, z))).unwrap();
    }
    for _ in 0..10 {
        simulation.step();
        contact_count += count_new_contacts(&simulation);
    }
    assert_eq!(contact_count, 401);
}
