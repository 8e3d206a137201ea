//! Simulations with many water volumes, against simulations with only the volume that applies.

use alberti_core::math::{Aabb, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{ProjectileKind, Projectiles, Simulation, Water};

use crate::support::*;

/// Returns the velocities of a body and of a projectile that start at `position`, after one step in `waters`.
fn measure_velocities<'a>(waters: impl IntoIterator<Item = &'a Water>, position: Vec3) -> [Vec3; 2] {
    let (mut simulation, mut projectiles) =
        (Simulation::default(), Projectiles::new(ProjectileKind::default()).unwrap());
    waters.into_iter().for_each(|water| simulation.add_water(*water).unwrap());
    projectiles.fire(position, vec3(200.0, -50.0, 100.0)).unwrap();
    projectiles.step(&mut simulation);
    let id = simulation.add(dynamic_sphere(0.5).at(position)).unwrap();
    simulation.step();
    [simulation[id].velocity(), projectiles.iter().next().unwrap().velocity]
}

#[test]
fn first_overlapping_volume_applies() {
    let (mut rng, domain) = (Rng::new(3), Aabb { min: Vec3::ZERO, max: Vec3::splat(20.0) });
    let waters = Vec::from_iter((0..249).map(|_| {
        let bounds = Aabb::from_points([rng.next_point_in(domain)]).expanded(1.0 + 2.0 * rng.next_f32());
        Water { current: rng.next_unit_vector(), ..Water::new(bounds) }
    }));
    for _ in 0..200 {
        let position = rng.next_point_in(domain);
        let [body_velocity, projectile_velocity] = measure_velocities(&waters, position);
        let is_wetting =
            |water: &&Water| Aabb { max: water.bounds.max + Vec3::Y * 0.5, ..water.bounds }.contains(position);
        assert_eq!(body_velocity, measure_velocities(waters.iter().find(is_wetting), position)[0]);
        let path = Aabb::from_points([position, position + vec3(3.4, -0.9, 1.7)]).expanded(0.1);
        let nearby = waters.iter().filter(|water| water.bounds.overlaps(path));
        assert_eq!(projectile_velocity, measure_velocities(nearby, position)[1]);
    }
}

#[test]
fn add_water_wakes_only_touched_bodies() {
    let mut simulation = ground_simulation();
    let ids = [0.0, 10.0].map(|x| simulation.add(dynamic_cube(1.0).at(vec3(x, 0.5, 0.0))).unwrap());
    run_steps(&mut simulation, 60);
    simulation
        .add_water(Water { density: 3000.0, ..Water::new(Aabb::from_points([Vec3::ZERO]).expanded(2.0)) })
        .unwrap();
    assert_eq!(ids.map(|id| simulation[id].is_asleep()), [false, true]);
    run_steps(&mut simulation, 60);
    assert!(simulation[ids[0]].center().y > 1.0);
}
