//! Joints, compared with analytic results.

use std::f32::consts::TAU;

use alberti_core::math::{Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{Body, BodyId, Collider, Joint, JointKind, Locks, Motor, Settings, Simulation};

use crate::support::*;

const HINGE: JointKind = JointKind::Hinge { axis: Vec3::Z };

/// Simulates 20 s. Returns the mean period between upward zero crossings of `measure`, and its maximum in the last 5 s.
fn measure_oscillation(simulation: &mut Simulation, measure: impl Fn(&Simulation) -> f32) -> (f32, f32) {
    let (mut crossing_times, mut max_value) = (Vec::new(), 0.0_f32);
    for step in 0..1200 {
        let before = measure(simulation);
        simulation.step();
        let after = measure(simulation);
        crossing_times.extend((before < 0.0 && after >= 0.0).then(|| (step as f32 + before / (before - after)) / 60.0));
        max_value = if step >= 900 { max_value.max(after) } else { 0.0 };
    }
    ((crossing_times[crossing_times.len() - 1] - crossing_times[0]) / (crossing_times.len() - 1) as f32, max_value)
}

#[test]
fn pendulum_period_and_amplitude_match_analytic() {
    for kind in [JointKind::Ball, HINGE] {
        for (length, radius, angle) in [(1.0, 0.05, 0.1), (4.0, 0.02, 0.2), (0.5, 0.2, 0.1), (2.0, 0.1, 1.0)] {
            let (mut simulation, (sine, cosine)) = (Simulation::default(), libm::sincosf(angle));
            let bob = simulation.add(dynamic_sphere(radius).at(vec3(sine, -cosine, 0.0) * length)).unwrap();
            simulation.add_joint(Joint::new(kind, None, bob, Vec3::ZERO)).unwrap();
            let (period, amplitude) = measure_oscillation(&mut simulation, |simulation| simulation[bob].position().x);
            let large_angle_factor = 1.0 + angle * angle / 16.0 + 11.0 / 3072.0 * angle * angle * angle * angle;
            let expected = TAU * ((length + 0.4 * radius * radius / length) / G).sqrt() * large_angle_factor;
            assert_near(period, expected, 0.004 * expected);
            assert_near(amplitude, sine * length, 0.02 * sine * length);
        }
    }
}

fn spring_joint(end: Vec3, stiffness: f32, damping: f32) -> JointKind {
    JointKind::Spring { end, length: Some(1.0), stiffness, damping }
}

#[test]
fn spring_obeys_hookes_law() {
    let create_hanging_mass = |stiffness: f32, damping: f32| {
        let mut simulation = Simulation::new(Settings { sleep: false, ..Settings::default() }).unwrap();
        let weight = simulation.add(Body { mass: Some(2.0), ..dynamic_sphere(0.1) }.at(-Vec3::Y)).unwrap();
        let id = simulation
            .add_joint(Joint::new(spring_joint(-Vec3::Y, stiffness, damping), None, weight, Vec3::ZERO))
            .unwrap();
        (simulation, id)
    };
    let (mut simulation, id) = create_hanging_mass(50.0, 0.0);
    let (period, amplitude) = measure_oscillation(&mut simulation, |simulation| {
        simulation.joint_position(id).unwrap() - 1.0 - 2.0 * G / 50.0
    });
    assert_near(period, TAU / 5.0, 0.002);
    assert_near(amplitude, 2.0 * G / 50.0, 0.005);
    for (stiffness, damping) in [(50.0, 10.0), (2000.0, 50.0), (1e9, 0.0)] {
        let (mut simulation, id) = create_hanging_mass(stiffness, damping);
        run_steps(&mut simulation, 600);
        assert_near(simulation.joint_position(id).unwrap(), 1.0 + 2.0 * G / stiffness, 1e-3);
    }
}

#[test]
fn rope_limits_distance() {
    let mut simulation = Simulation::default();
    let weight = simulation.add(dynamic_sphere(0.1).at(Vec3::X * 0.5)).unwrap();
    let rope = Joint {
        limits: Some([0.0, 2.0]),
        ..Joint::new(spring_joint(Vec3::X * 0.5, 0.0, 0.0), None, weight, Vec3::ZERO)
    };
    simulation.add_joint(rope).unwrap();
    run_steps(&mut simulation, 30);
    assert_near(simulation[weight].position().y, -G / 8.0, 0.02);
    for _ in 0..200 {
        simulation.step();
        assert!(simulation[weight].position().length() < 2.005);
    }
}

/// Adds a horizontal 10 kg plank whose center is 1 m from the origin.
fn add_plank(simulation: &mut Simulation) -> BodyId {
    simulation
        .add(Body { mass: Some(10.0), ..Body::dynamic(Collider::cuboid(vec3(0.6, 0.1, 0.3))) }.at(Vec3::X))
        .unwrap()
}

#[test]
fn hinge_stops_at_limits() {
    for (limits, axis, expected) in
        [([-0.5, 0.2], Vec3::Z, -0.5), ([-4.0, 1.0], -Vec3::Z, 1.0), ([0.3, 0.6], Vec3::Z, 0.3)]
    {
        let mut simulation = Simulation::default();
        let joint = Joint::new(JointKind::Hinge { axis }, None, add_plank(&mut simulation), Vec3::ZERO);
        let id = simulation.add_joint(Joint { limits: Some(limits), ..joint }).unwrap();
        run_steps(&mut simulation, 120);
        assert_near(simulation.joint_position(id).unwrap(), expected, 0.005);
    }
}

#[test]
fn motor_holds_speed_up_to_max_torque() {
    for (speed, strength, reaches_speed) in
        [(0.0, 105.0, true), (0.01, 105.0, true), (0.7, 1000.0, true), (0.0, 90.0, false)]
    {
        let mut simulation = Simulation::default();
        let joint = Joint::new(HINGE, None, add_plank(&mut simulation), Vec3::ZERO);
        let id = simulation.add_joint(Joint { motor: Some(Motor { speed, strength }), ..joint }).unwrap();
        run_steps(&mut simulation, 180);
        let angle = simulation.joint_position(id).unwrap();
        assert_eq!((angle - 3.0 * speed).abs() < 0.01, reaches_speed, "{speed}, {strength}: {angle}");
        assert!(simulation.set_motor(id, Some(Motor { speed: -60.0, strength: 1e4 })));
        run_steps(&mut simulation, 60);
        assert_near(simulation[joint.bodies[1].unwrap()].spin().z, -60.0, 0.5);
    }
}

#[test]
fn slider_moves_along_axis_to_limit() {
    let (mut simulation, axis) = (Simulation::default(), vec3(0.6, -0.8, 0.0));
    let cart = add_plank(&mut simulation);
    let joint = Joint { limits: Some([-1.0, 5.0]), ..Joint::new(JointKind::Slider { axis }, None, cart, Vec3::Z) };
    let id = simulation.add_joint(joint).unwrap();
    run_steps(&mut simulation, 60);
    assert!(simulation[cart].position().distance(Vec3::X + axis * 0.4 * G) < 0.03);
    run_steps(&mut simulation, 60);
    assert!(
        simulation[cart].position().distance(Vec3::X + axis * 5.0) < 0.015 && simulation[cart].rotation().w > 0.9999
    );
    simulation.set_motor(id, Some(Motor { speed: -2.0, strength: 500.0 }));
    run_steps(&mut simulation, 60);
    assert_near(simulation.joint_position(id).unwrap(), 3.0, 0.07);
}

#[test]
fn fixed_joint_holds_until_removed() {
    let mut simulation = Simulation::default();
    let [inner, outer] = [0.5, 1.4].map(|x| simulation.add(dynamic_cube(1.0).at(Vec3::X * x)).unwrap());
    simulation.add_joint(Joint::new(JointKind::Fixed, inner, None, Vec3::ZERO)).unwrap();
    let id = simulation.add_joint(Joint::new(JointKind::Fixed, inner, outer, Vec3::X)).unwrap();
    run_steps(&mut simulation, 120);
    assert!(simulation[outer].position().distance(Vec3::X * 1.4) < 0.01 && simulation[outer].is_asleep());
    assert!(simulation.remove_joint(id) && !simulation.remove_joint(id));
    run_steps(&mut simulation, 120);
    assert!(simulation[outer].position().y < -1.0 && simulation[outer].position().x > 1.45);
    assert!(simulation.remove(inner));
    run_steps(&mut simulation, 2);
}

#[test]
fn chain_stays_connected_without_energy_gain() {
    let mut rng = Rng::new(5);
    for (kind, locks, end_mass) in [
        (JointKind::Ball, Locks::default(), 1.0),
        (HINGE, Locks::PLANE_XY, 1.0),
        (JointKind::Ball, Locks::default(), 50.0),
    ] {
        let (mut simulation, mut links, mut joints) = (Simulation::default(), Vec::new(), Vec::new());
        for index in 0..20 {
            let (mass, start) = (Some(if index == 19 { end_mass } else { 1.0 }), Vec3::X * 0.3 * index as f32);
            let link = Body { mass, locks, ..Body::dynamic(Collider::cuboid(vec3(0.3, 0.08, 0.08))) };
            let link = simulation.add(link.at(start + Vec3::X * 0.15).moving(rng.next_unit_vector() * 0.1)).unwrap();
            joints.push(simulation.add_joint(Joint::new(kind, links.last().copied(), link, start)).unwrap());
            links.push(link);
        }
        for _ in 0..600 {
            simulation.step();
            let max_joint_error = joints
                .iter()
                .map(|&id| simulation.joint_ends(id).unwrap())
                .fold(0.0, |max_error, [a, b]| a.distance(b).max(max_error));
            let total_energy: f32 = links.iter().map(|&id| compute_energy(&simulation, id)).sum();
            assert!(
                max_joint_error < 0.1 && total_energy < 0.02 * (19.0 * 3.0 + end_mass * 6.0) * G,
                "{kind:?} with {end_mass}: {max_joint_error} m, {total_energy} J"
            );
        }
    }
}

#[test]
fn add_invalid_joint_reports_field() {
    let mut simulation = Simulation::default();
    let [body, removed] = [0, 1].map(|_| add_plank(&mut simulation));
    simulation.remove(removed);
    let joint = |kind: JointKind| Joint::new(kind, body, None, Vec3::ZERO);
    for (joint, field) in [
        (Joint::new(HINGE, body, removed, Vec3::ZERO), "bodies"),
        (Joint::new(HINGE, body, body, Vec3::ZERO), "bodies"),
        (Joint::new(HINGE, None, None, Vec3::ZERO), "bodies"),
        (Joint::new(HINGE, body, None, Vec3::NAN), "anchor"),
        (joint(JointKind::Slider { axis: Vec3::ZERO }), "axis"),
        (joint(spring_joint(Vec3::X, -1.0, 0.0)), "stiffness"),
        (Joint { limits: Some([1.0, 0.0]), ..joint(HINGE) }, "limits"),
        (Joint { limits: Some([0.0, 1.0]), ..joint(JointKind::Ball) }, "limits"),
        (Joint { motor: Some(Motor::default()), ..joint(JointKind::Fixed) }, "motor"),
    ] {
        assert_eq!(simulation.add_joint(joint).unwrap_err().field, field);
    }
}
