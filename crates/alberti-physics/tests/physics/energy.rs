//! Impacts never add mechanical energy to bodies that nothing drives.

use alberti_core::math::{Quat, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{Body, BodyId, Collider, Joint, JointKind, Settings, Simulation};

use crate::support::*;

/// The height and width of the wall, in meters.
const WALL_SIZE: f32 = 100.0;

/// Creates a simulation with a floor at y = 0 and a wall at x = 0. Bodies belong at positive x and y.
fn create_corner(case: usize) -> Simulation {
    let gravity = if case.is_multiple_of(3) { Vec3::Y * -G } else { Vec3::ZERO };
    let mut simulation = Simulation::new(Settings { gravity, sleep: case % 7 < 3, ..Settings::default() }).unwrap();
    simulation.add(Body::fixed(Collider::plane())).unwrap();
    simulation.add(static_box(vec3(0.1, WALL_SIZE, WALL_SIZE), Vec3::X * -0.05)).unwrap();
    simulation
}

/// Returns the highest mechanical energy of `ids` in `step_count` steps, as a multiple of the initial energy.
fn measure_peak_energy_ratio(simulation: &mut Simulation, ids: &[BodyId], step_count: usize) -> f32 {
    let sum_energies = |simulation: &Simulation| ids.iter().map(|&id| compute_energy(simulation, id)).sum::<f32>();
    let initial_energy = sum_energies(simulation);
    let ratios = (0..step_count).map(|_| {
        simulation.step();
        for center in ids.iter().map(|&id| simulation[id].center()) {
            let is_beyond_wall = center.abs().max_element() > 0.45 * WALL_SIZE;
            assert!(center.x.min(center.y) > 0.0 || is_beyond_wall, "a body has left the corner, at {center}");
        }
        sum_energies(simulation) / initial_energy
    });
    ratios.fold(0.0, f32::max)
}

fn sample_restitution(rng: &mut Rng) -> f32 {
    rng.next_in_range(0.3..1.3).min(1.0)
}

/// Returns a slender or compact collider that fits within `length` along Y.
fn sample_link_collider(rng: &mut Rng, shape_index: usize, length: f32) -> Collider {
    let thickness = length * rng.next_in_range(0.02..0.1);
    match shape_index % 5 {
        0 => Collider::capsule(0.5 * thickness, length - thickness),
        1 => Collider::cuboid(vec3(thickness, length, thickness)),
        2 => Collider::cuboid(vec3(thickness, length, 0.4 * length)),
        3 => Collider::sphere(length * rng.next_in_range(0.1..0.4)),
        _ => Collider::cuboid(Vec3::splat(length * rng.next_in_range(0.2..0.5))),
    }
}

/// Swings a pendulum, a flail or a chain into the corner, and returns its peak energy ratio.
fn swing_mechanism(case: usize) -> f32 {
    let (rng, mut simulation) = (&mut Rng::new(case as u64), create_corner(case));
    let (link_count, has_base) = ([1, 1, 2, 2, 3, 5, 1, 4][case % 8], !matches!(case % 8, 3 | 7));
    let length = rng.next_in_range(0.2..1.5);
    let collider = sample_link_collider(rng, case, length);
    let pivot = vec3(rng.next_in_range(0.4..0.9), rng.next_in_range(0.4..2.0), 0.0) * length;
    let rotation = Quat::from_rotation_z(rng.next_in_range(-1.5..0.0));
    let axis = rotation * Quat::from_rotation_y(rng.next_in_range(-0.5..0.5)) * Vec3::Z;
    let spin = axis * 3.0 * libm::powf(60.0, rng.next_f32()) / link_count as f32;
    let kind = if rng.next_f32() < 0.5 { JointKind::Ball } else { JointKind::Hinge { axis } };
    let (restitution, friction) = (sample_restitution(rng), rng.next_in_range(-0.3..1.0).max(0.0));
    let mut ids = Vec::new();
    for index in 0..link_count {
        let anchor = pivot + rotation * Vec3::Y * (length * index as f32);
        let center = anchor + rotation * Vec3::Y * (0.5 * length);
        let body = Body { rotation, spin, restitution, friction, ..Body::dynamic(collider.clone()) };
        let id = simulation.add(body.at(center).moving(spin.cross(center - pivot))).unwrap();
        if has_base || index > 0 {
            simulation.add_joint(Joint::new(kind, ids.last().copied(), id, anchor)).unwrap();
        }
        ids.push(id);
    }
    measure_peak_energy_ratio(&mut simulation, &ids, 40)
}

/// Throws one to three free bodies into the corner, and returns their peak energy ratio.
fn throw_free_bodies(case: usize) -> f32 {
    let (rng, mut simulation) = (&mut Rng::new(case as u64), create_corner(case));
    let (size, speed) = (rng.next_in_range(0.1..1.0), libm::powf(100.0, rng.next_f32()));
    let ids = Vec::from_iter((0..[1, 1, 2, 3][case % 4]).map(|index| {
        let collider = match (rng.next_f32() * 9.0) as usize {
            shape_index @ 0..6 => sample_colliders(size)[shape_index].clone(),
            shape_index => sample_link_collider(rng, shape_index - 6, size),
        };
        let body = Body {
            rotation: random_rotation(rng),
            spin: rng.next_unit_vector() * rng.next_in_range(-1.0..2.0).max(0.0) * speed / size,
            restitution: sample_restitution(rng),
            friction: rng.next_in_range(-0.5..1.0).max(0.0),
            ..Body::dynamic(collider)
        };
        let position = vec3(1.0, 1.0, 0.0) * size * (1.0 + 1.5 * index as f32 + 0.3 * rng.next_f32());
        let direction = (vec3(-1.0, -1.0, 0.0) + rng.next_unit_vector() * 0.5).normalize();
        simulation.add(body.at(position).moving(direction * speed)).unwrap()
    }));
    measure_peak_energy_ratio(&mut simulation, &ids, 40)
}

/// Drops a cube or a sphere on a stack of `plate_count` plates, each `mass_ratio` times lighter. Returns the most
/// mechanical energy that it has after landing, as a fraction of that of the drop.
fn drop_heavy_body(case: usize, mass_ratio: f32, plate_count: usize) -> f32 {
    let rng = &mut Rng::new(case as u64);
    let mut simulation = Simulation::new(Settings { sleep: case.is_multiple_of(2), ..Settings::default() }).unwrap();
    simulation.add(Body::fixed(Collider::plane())).unwrap();
    let thickness = 0.002 * libm::powf(250.0, rng.next_f32());
    let width = thickness * libm::powf(30.0, rng.next_f32());
    let drop_height = (width * rng.next_in_range(0.5..3.0)).clamp(0.02, 3.0);
    let plate = Body { mass: Some(1.0), ..Body::dynamic(Collider::cuboid(vec3(width, thickness, width))) };
    for index in 0..plate_count {
        simulation.add(plate.clone().at(Vec3::Y * (index as f32 + 0.5) * thickness)).unwrap();
    }
    let rest_height = plate_count as f32 * thickness + 0.5 * width;
    let heavy = if case % 3 == 2 { dynamic_sphere(0.5 * width) } else { dynamic_cube(width) };
    let id =
        simulation.add(Body { mass: Some(mass_ratio), ..heavy }.at(Vec3::Y * (rest_height + drop_height))).unwrap();
    let (mut has_landed, mut rebound) = (false, 0.0_f32);
    for _ in 0..70 {
        let previous_speed = simulation[id].velocity().y;
        simulation.step();
        let speed = simulation[id].velocity().y;
        has_landed |= speed > previous_speed;
        if has_landed {
            rebound = rebound.max(simulation[id].position().y - rest_height + speed.max(0.0) * speed / (2.0 * G));
        }
    }
    rebound / drop_height
}

#[test]
fn jointed_bodies_do_not_gain_energy_in_impacts() {
    // In the listed cases a compact link hits the wall within one step, or two links penetrate each other.
    for case in (0..150).chain([373, 460, 775, 789, 1573, 1858, 1999]) {
        let ratio = swing_mechanism(case);
        assert!(ratio < 1.01, "case {case}: energy ratio {ratio}");
    }
}

#[test]
fn free_bodies_do_not_gain_energy_in_impacts() {
    // In the listed cases a contact follows a bounce within one step.
    for case in (0..500).chain([1115, 1160, 1571, 2561]) {
        let ratio = throw_free_bodies(case);
        assert!(ratio < 1.005, "case {case}: energy ratio {ratio}");
    }
}

#[test]
fn heavy_body_does_not_rebound_from_light_body() {
    for case in (0..5).chain([26]) {
        let rebound = drop_heavy_body(case, 1000.0, 1);
        assert!(rebound < 0.01, "case {case}: the rebound is {rebound} of the drop");
    }
}

#[test]
fn body_does_not_rebound_at_moderate_mass_ratios() {
    for mass_ratio in [1.0, 4.0, 10.0, 30.0, 99.0] {
        // In cases 23 and 36 the impact ends a step in deep penetration. In 3 and 295 the plate is thinner than twice
        // the distance that it would fall in a step.
        for case in [0, 1, 2, 3, 23, 33, 36, 49, 295] {
            let rebound = drop_heavy_body(case, mass_ratio, 1);
            assert!(rebound < 0.02, "case {case}, mass ratio {mass_ratio}: the rebound is {rebound} of the drop");
        }
    }
}

#[test]
fn body_does_not_rebound_from_stack() {
    for (case, mass_ratio) in [1.0, 2.0, 4.0, 10.0, 30.0].into_iter().cycle().take(15).enumerate() {
        let rebound = drop_heavy_body(case, mass_ratio, 3);
        assert!(rebound < 0.03, "case {case}, mass ratio {mass_ratio}: the rebound is {rebound} of the drop");
    }
}
