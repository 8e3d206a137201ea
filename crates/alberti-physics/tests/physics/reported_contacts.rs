//! Reported contacts, and the velocity of a body that has reached a kinematic target.

use alberti_core::math::Vec3;
use alberti_physics::{Body, Collider, EventKind, Simulation};

use crate::support::{dynamic_cube, ground_simulation, run_steps};

fn step_and_list_events(simulation: &mut Simulation) -> Vec<EventKind> {
    simulation.step();
    simulation.events().iter().map(|event| event.kind).collect()
}

#[test]
fn reported_contact_begins_and_ends_once() {
    let mut simulation = Simulation::default();
    let floor = simulation.add(Body::fixed(Collider::plane())).unwrap();
    let id = simulation.add(Body::kinematic(Collider::sphere(0.5))).unwrap();
    run_steps(&mut simulation, 60);
    assert!(simulation.report_contact([floor, id], Vec3::ZERO, Vec3::Y, 2.0));
    assert!(simulation.report_contact([id, floor], Vec3::ZERO, Vec3::NEG_Y, 1.0));
    assert_eq!(step_and_list_events(&mut simulation), [EventKind::Began]);
    let event = simulation.events()[0];
    assert_eq!((event.bodies, event.normal, event.speed), ([id, floor], Vec3::NEG_Y, 2.0));
    simulation.report_contact([id, floor], Vec3::ZERO, Vec3::NEG_Y, 0.0);
    assert_eq!(step_and_list_events(&mut simulation), []);
    simulation.remove(floor);
    assert_eq!(step_and_list_events(&mut simulation), [EventKind::Ended]);
    assert_eq!(step_and_list_events(&mut simulation), []);
}

#[test]
fn reported_contact_does_not_duplicate_solver_events() {
    let mut simulation = ground_simulation();
    let floor = simulation.bodies().next().unwrap().id();
    let id = simulation.add(dynamic_cube(1.0).at(Vec3::Y * 0.6)).unwrap();
    let mut events = Vec::new();
    for step in 0..90 {
        if step < 30 || (50..70).contains(&step) {
            simulation.report_contact([id, floor], Vec3::ZERO, Vec3::NEG_Y, 0.0);
        }
        events.extend(step_and_list_events(&mut simulation));
    }
    assert_eq!(events, [EventKind::Began]);
}

#[test]
fn kinematic_target_reports_velocity_and_stops() {
    let mut simulation = Simulation::default();
    let id = simulation.add(Body::kinematic(Collider::sphere(0.5))).unwrap();
    simulation.move_to(id, Vec3::X.into());
    simulation.step();
    assert!(simulation[id].velocity().distance(Vec3::X / simulation.settings().dt) < 1e-3);
    simulation.step();
    assert_eq!(simulation[id].velocity(), Vec3::ZERO);
    assert!(simulation[id].position().distance(Vec3::X) < 1e-6);
}
