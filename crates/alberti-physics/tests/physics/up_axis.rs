//! Worlds whose up direction is not +Y, against the same worlds with +Y up.

use std::f32::consts::{FRAC_PI_2, PI};

use alberti_core::math::{Aabb, Quat, Vec3, vec3};
use alberti_physics::{Body, Collider, Explosion, Flight, ProjectileKind, Projectiles, Settings, Simulation, Water};

use crate::support::*;

/// Simulates a world that is rotated by `rotation`, and returns positions and axes with that rotation undone.
fn simulate_rotated(rotation: Quat) -> Vec<Vec3> {
    let settings = Settings { gravity: rotation * vec3(0.0, -G, 0.0), ..Settings::default() };
    let (mut simulation, mut projectiles) =
        (Simulation::new(settings).unwrap(), Projectiles::new(ProjectileKind::default()).unwrap());
    let bounds = Aabb::from_points([vec3(-2.0, -4.0, -3.0), vec3(20.0, 1.0, 5.0)].map(|corner| rotation * corner));
    simulation.add_water(Water { current: rotation * Vec3::Z * 0.2, ..Water::new(bounds) }).unwrap();
    simulation.add(Body { rotation, ..Body::fixed(Collider::plane()).at(rotation * Vec3::Y * -4.0) }).unwrap();
    for (index, collider) in (0_u8..).zip(sample_colliders(1.0)) {
        let body = Body::dynamic(collider).at(rotation * vec3(3.0 * f32::from(index), 1.5, 0.0));
        simulation.add(Body { rotation: rotation * Quat::from_rotation_x(0.3), density: 400.0, ..body }).unwrap();
    }
    let center = rotation * vec3(-10.0, 0.0, 0.0);
    simulation.add(Body { rotation, ..dynamic_sphere(0.5).at(center) }).unwrap();
    simulation.explode(Explosion { center, radius: 2.0, speed: 5.0 }).unwrap();
    let [start, target] = [vec3(-8.0, 2.0, 3.0), vec3(4.0, 1.0, 3.0)].map(|point| rotation * point);
    let launch = Flight::new(&settings, 0.0).aim_at_speed(start, target, 15.0).unwrap().low;
    projectiles.fire(start, launch.velocity).unwrap();
    for _ in 0..90 {
        projectiles.step(&mut simulation);
        simulation.step();
    }
    let bodies = simulation.bodies().flat_map(|body| [body.center(), body.rotation() * Vec3::Y]);
    let vectors = bodies.chain(projectiles.iter().map(|projectile| projectile.position));
    vectors.map(|vector| rotation.conjugate() * vector).collect()
}

#[test]
fn rotated_world_matches_original() {
    let expected = simulate_rotated(Quat::IDENTITY);
    assert_eq!(expected.len(), 17);
    for (axis, angle) in
        [(Vec3::X, FRAC_PI_2), (Vec3::X, -FRAC_PI_2), (Vec3::Z, FRAC_PI_2), (Vec3::Z, -FRAC_PI_2), (Vec3::X, PI)]
    {
        let actual = simulate_rotated(Quat::from_axis_angle(axis, angle));
        assert_eq!(actual.len(), expected.len());
        for (index, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
            assert!(
                actual.abs_diff_eq(*expected, 0.005),
                "vector {index} at {angle} about {axis}: {actual} != {expected}"
            );
        }
    }
}
