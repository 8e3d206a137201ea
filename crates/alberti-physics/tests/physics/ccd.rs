//! Fast and spinning slender bodies against a thin wall.

use alberti_core::math::{Aabb, Isometry, Quat, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{Body, BodyKind, Collider, Joint, JointKind, Motor, RigidBody, Settings, Simulation};

use crate::support::*;

/// The wall's thickness is along its local X.
const WALL_SIZE: Vec3 = vec3(0.02, 12.0, 12.0);
/// The largest separation of a joint's anchors after an impact, as a fraction of the length of a link.
const MAX_JOINT_SEPARATION: f32 = 0.06;

/// Returns a capsule, box, L, T or dumbbell, and the vertices of its parts' cores in collider space.
fn create_slender_collider(shape_index: usize, thickness: f32, length: f32) -> (Collider, Vec<Vec3>) {
    let ends = [Vec3::Y * (length / 2.0), Vec3::Y * (-length / 2.0)];
    let capsule = Collider::capsule(thickness / 2.0, length);
    let (shaft, crossbar) = (vec3(thickness, length, thickness), vec3(length / 2.0, thickness, thickness));
    let boxes = match shape_index % 5 {
        0 => return (capsule, ends.to_vec()),
        1 => vec![(shaft, Vec3::ZERO)],
        2 => vec![(shaft, Vec3::ZERO), (crossbar, ends[0] + Vec3::X * (length / 4.0))],
        3 => vec![(shaft, Vec3::ZERO), (crossbar, ends[0])],
        _ => {
            let [first, second] = ends.map(|end| (Collider::sphere(1.5 * thickness), Isometry::from(end)));
            return (Collider::compound(&[(capsule, Vec3::ZERO.into()), first, second]).unwrap(), ends.to_vec());
        }
    };
    let get_vertices =
        |&(size, center): &(Vec3, Vec3)| Aabb { min: center - size / 2.0, max: center + size / 2.0 }.corners();
    let children: Vec<_> = boxes.iter().map(|&(size, center)| (Collider::cuboid(size), center.into())).collect();
    let collider = if boxes.len() == 1 { children[0].0.clone() } else { Collider::compound(&children).unwrap() };
    (collider, boxes.iter().flat_map(get_vertices).collect())
}

fn to_wall_space(wall: &RigidBody, body: &RigidBody, point: Vec3) -> Vec3 {
    wall.rotation().conjugate() * (body.position() + body.rotation() * point - wall.position())
}

/// Throws seeded bodies at a wall from −X, and checks in each step that no vertex has passed the wall's midplane.
fn assert_wall_stops_slender_bodies(seed: u64, create_wall: impl Fn(&mut Rng) -> Body) {
    let mut rng = Rng::new(seed);
    for case in 0..400 {
        let (thickness, length) = (rng.next_in_range(0.01..0.05), rng.next_in_range(0.2..2.0));
        let (collider, vertices) = create_slender_collider(case, thickness, length);
        let gravity = if case % 3 == 0 { Vec3::Y * -G } else { Vec3::ZERO };
        let mut simulation =
            Simulation::new(Settings { gravity, sleep: case % 2 == 0, ..Settings::default() }).unwrap();
        let wall = create_wall(&mut rng);
        let speed = 3.0 * libm::powf(100.0, rng.next_f32().sqrt());
        let body = Body {
            rotation: random_rotation(&mut rng),
            spin: rng.next_unit_vector() * rng.next_in_range(-40.0..200.0).max(0.0),
            restitution: rng.next_in_range(-0.5..1.2).clamp(0.0, 1.0),
            friction: rng.next_in_range(-0.2..1.0).max(0.0),
            ..Body::dynamic(collider)
        };
        let position = Vec3::X * -(1.1 * length + 0.1 + rng.next_f32() * speed / 60.0);
        let velocity = (Vec3::X + rng.next_unit_vector() * 0.4).normalize() * speed;
        // In some cases the wall moves instead of the body.
        let frame_velocity = if wall.kind != BodyKind::Static && case % 7 < 2 { velocity } else { Vec3::ZERO };
        let wall = simulation.add(Body { velocity: wall.velocity - frame_velocity, ..wall }).unwrap();
        let id = simulation.add(body.at(position).moving(velocity - frame_velocity)).unwrap();
        let initial_energy = compute_energy(&simulation, id);
        for step in 0..60 {
            let previous = simulation[id].clone();
            simulation.step();
            let (wall, body) = (&simulation[wall], &simulation[id]);
            let points = || vertices.iter().map(|&vertex| to_wall_space(wall, body, vertex));
            // A body that passes the wall's edge may go around it.
            if points().any(|point| point.y.abs().max(point.z.abs()) > WALL_SIZE.y / 2.0) {
                break;
            }
            let max_x = points().fold(f32::MIN, |max, point| point.x.max(max));
            assert!(max_x < 0.0, "case {case}, step {step}: a vertex is {max_x} m past the wall's midplane");
            let is_wedged = body.center().distance(previous.center()) < 1e-4
                && body.velocity().length().min(previous.velocity().length()) > 1.0;
            assert!(!is_wedged, "case {case}, step {step}: no motion at velocity {}", body.velocity());
            if wall.kind() != BodyKind::Kinematic && gravity == Vec3::ZERO && frame_velocity == Vec3::ZERO {
                let energy_ratio = compute_energy(&simulation, id) / initial_energy;
                assert!(energy_ratio < 1.02, "case {case}, step {step}: energy ratio {energy_ratio}");
            }
        }
    }
}

#[test]
fn slender_bodies_do_not_cross_static_wall() {
    assert_wall_stops_slender_bodies(1, |_| static_box(WALL_SIZE, Vec3::ZERO));
}

#[test]
fn slender_bodies_do_not_cross_mesh_wall() {
    let vertex = |y: i32, z: i32| vec3(-WALL_SIZE.x / 2.0, 2.0 * y as f32, 2.0 * z as f32);
    let cells = (-3..3).flat_map(|y| (-3..3).map(move |z| (y, z)));
    let triangles = cells.flat_map(|(y, z)| {
        [[vertex(y, z), vertex(y + 1, z), vertex(y, z + 1)], [vertex(y + 1, z), vertex(y + 1, z + 1), vertex(y, z + 1)]]
    });
    let wall = Body::fixed(Collider::mesh(triangles).unwrap());
    assert_wall_stops_slender_bodies(2, |_| wall.clone());
}

#[test]
fn slender_bodies_do_not_cross_kinematic_wall() {
    assert_wall_stops_slender_bodies(3, |rng| {
        let spin = rng.next_unit_vector() * rng.next_in_range(-2.0..2.0).max(0.0);
        Body { spin, ..Body::kinematic(Collider::cuboid(WALL_SIZE)) }
            .moving(Vec3::X * -rng.next_in_range(-30.0..60.0).max(0.0))
    });
}

#[test]
fn slender_bodies_do_not_cross_dynamic_wall() {
    assert_wall_stops_slender_bodies(4, |rng| Body {
        mass: Some(0.5 * libm::powf(4000.0, rng.next_f32())),
        ..Body::dynamic(Collider::cuboid(WALL_SIZE))
    });
}

#[test]
fn spinning_rod_does_not_separate_joint_of_struck_body() {
    let mut rng = Rng::new(5);
    for _ in 0..50 {
        let mut simulation = zero_gravity_simulation();
        let door = simulation.add(Body::dynamic(Collider::cuboid(vec3(0.02, 2.0, 2.0)))).unwrap();
        simulation.add_joint(Joint::new(JointKind::Hinge { axis: Vec3::Y }, None, door, Vec3::Z)).unwrap();
        let (rotation, spin) = (random_rotation(&mut rng), rng.next_unit_vector() * 100.0);
        let rod = Body { rotation, spin, ..Body::dynamic(Collider::capsule(0.01, 1.0)) };
        simulation.add(rod.at(-Vec3::X).moving(Vec3::X * 50.0)).unwrap();
        for _ in 0..10 {
            simulation.step();
            let anchor = simulation[door].position() + simulation[door].rotation() * Vec3::Z;
            assert_near(anchor.distance(Vec3::Z), 0.0, 0.01);
        }
        assert!(simulation[door].spin().y.abs() > 0.01);
    }
}

#[test]
fn colliding_slender_bodies_stay_inside_thin_enclosure() {
    let mut rng = Rng::new(6);
    let room = Aabb { min: Vec3::splat(-2.0), max: Vec3::splat(2.0) };
    for kind in [BodyKind::Static, BodyKind::Kinematic] {
        let mut simulation = Simulation::default();
        for normal in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
            simulation.add(Body::new(kind, Collider::cuboid(4.04 - normal.abs() * 4.02)).at(normal * 2.01)).unwrap();
        }
        let bodies: Vec<_> = (room.expanded(-1.0).corners().into_iter().enumerate())
            .map(|(index, position)| {
                let (collider, vertices) = create_slender_collider(index, rng.next_in_range(0.01..0.05), 1.0);
                let (rotation, spin) = (random_rotation(&mut rng), rng.next_unit_vector() * 200.0);
                let body = Body { rotation, spin, restitution: 0.3 * (index % 4) as f32, ..Body::dynamic(collider) };
                (simulation.add(body.at(position).moving(rng.next_unit_vector() * 300.0)).unwrap(), vertices)
            })
            .collect();
        for step in 0..300 {
            simulation.step();
            for (id, vertices) in &bodies {
                let body = &simulation[*id];
                let is_inside =
                    |&vertex: &Vec3| room.expanded(0.01).contains(body.position() + body.rotation() * vertex);
                assert!(vertices.iter().all(is_inside), "{kind:?}, step {step}: {id:?} is at {}", body.position());
            }
        }
    }
}

/// Swings seeded mechanisms at a wall from −X: a hinged body with or without a motor, one on a ball joint, a flail of
/// two links, and a free flail. `create_wall` is told whether the mechanism has a joint to the world.
fn assert_wall_stops_jointed_bodies(seed: u64, create_wall: impl Fn(&mut Rng, bool) -> Body) {
    let mut rng = Rng::new(seed);
    for case in 0..80 {
        let (thickness, length) = (rng.next_in_range(0.01..0.05), rng.next_in_range(0.2..1.5));
        let (collider, vertices) = create_slender_collider(case, thickness, length);
        let gravity = if case % 3 == 0 { Vec3::Y * -G } else { Vec3::ZERO };
        let mut simulation = Simulation::new(Settings { gravity, sleep: case % 7 < 3, ..Settings::default() }).unwrap();
        let (link_count, has_base) = ([1, 1, 2, 2][case % 4], case % 4 != 3);
        let wall = simulation.add(create_wall(&mut rng, has_base)).unwrap();
        let pivot = Vec3::X * -(0.1 + length * rng.next_in_range(0.55..0.9));
        let frame =
            Quat::from_rotation_x(rng.next_in_range(0.0..6.3)) * Quat::from_rotation_y(rng.next_in_range(-0.5..0.5));
        let (rotation, axis) = (frame * Quat::from_rotation_z(rng.next_in_range(0.1..3.0)), frame * Vec3::Z);
        let spin = axis * 10.0 * libm::powf(20.0, rng.next_f32());
        let kind = if case % 4 == 1 { JointKind::Ball } else { JointKind::Hinge { axis } };
        let (restitution, friction) = (rng.next_in_range(-0.5..1.0).max(0.0), rng.next_in_range(0.0..1.0));
        let (mut ids, mut joints) = (Vec::new(), Vec::new());
        for index in 0..link_count {
            let anchor = pivot + rotation * Vec3::Y * (length * index as f32);
            let body = Body { rotation, spin, restitution, friction, ..Body::dynamic(collider.clone()) };
            let body = body.at(anchor + rotation * Vec3::Y * (length / 2.0));
            let id = simulation.add(body).unwrap();
            simulation.set_velocity(id, spin.cross(simulation[id].center() - pivot));
            if has_base || index > 0 {
                let motor = (case % 8 == 0)
                    .then(|| Motor { speed: spin.length(), strength: 2000.0 * simulation[id].mass() * length });
                let joint = Joint { motor, ..Joint::new(kind, ids.last().copied(), id, anchor) };
                joints.push(simulation.add_joint(joint).unwrap());
            }
            ids.push(id);
        }
        for step in 0..20 {
            let previous = simulation[ids[0]].clone();
            simulation.step();
            let (wall, root) = (&simulation[wall], &simulation[ids[0]]);
            let points = || {
                ids.iter()
                    .flat_map(|&id| vertices.iter().map(move |&vertex| (id, vertex)))
                    .map(|(id, vertex)| to_wall_space(wall, &simulation[id], vertex))
            };
            if points().any(|point| point.y.abs().max(point.z.abs()) > WALL_SIZE.y / 2.0) {
                break;
            }
            let max_x = points().fold(f32::MIN, |max, point| point.x.max(max));
            assert!(max_x < 0.0, "case {case}, step {step}: a vertex is {max_x} m past the wall's midplane");
            let is_wedged = root.rotation().abs_diff_eq(previous.rotation(), 1e-4)
                && root.spin().length() > 5.0
                && root.spin().distance(previous.spin()) < 1.0;
            assert!(!is_wedged, "case {case}, step {step}: no rotation at angular velocity {}", root.spin());
            for [first, second] in joints.iter().map(|&joint| simulation.joint_ends(joint).unwrap()) {
                let separation = first.distance(second);
                assert!(
                    separation < MAX_JOINT_SEPARATION * length,
                    "case {case}, step {step}: anchors are {separation} m apart"
                );
            }
        }
    }
}

#[test]
fn jointed_bodies_do_not_cross_static_wall() {
    assert_wall_stops_jointed_bodies(7, |_, _| static_box(WALL_SIZE, Vec3::ZERO));
}

#[test]
fn jointed_bodies_do_not_cross_kinematic_wall() {
    assert_wall_stops_jointed_bodies(8, |rng, has_base| {
        // A wall that approached a base would crush its mechanism.
        let speeds = if has_base { 0.0..0.3 } else { -60.0..0.0 };
        Body::kinematic(Collider::cuboid(WALL_SIZE)).moving(Vec3::X * rng.next_in_range(speeds))
    });
}

#[test]
fn jointed_bodies_do_not_cross_dynamic_wall() {
    assert_wall_stops_jointed_bodies(9, |rng, _| Body {
        mass: Some(0.5 * libm::powf(4000.0, rng.next_f32())),
        ..Body::dynamic(Collider::cuboid(WALL_SIZE))
    });
}

#[test]
fn hinged_rod_that_clears_wall_keeps_its_speed() {
    for speed in [5.0, 20.0, 60.0] {
        let mut simulation = zero_gravity_simulation();
        simulation.add(static_box(WALL_SIZE, Vec3::X * 0.04)).unwrap();
        let rod = Body { spin: Vec3::X * speed, ..Body::dynamic(Collider::cuboid(vec3(0.02, 1.0, 0.02))) };
        let id = simulation.add(rod).unwrap();
        simulation.add_joint(Joint::new(JointKind::Hinge { axis: Vec3::X }, None, id, Vec3::ZERO)).unwrap();
        run_steps(&mut simulation, 60);
        assert_near(simulation[id].rotation().angle_between(Quat::from_rotation_x(speed)), 0.0, 0.01 * speed);
    }
}
