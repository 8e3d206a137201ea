//! Projectiles and emitters, compared with analytic results.

use std::collections::BTreeMap;
use std::f32::consts::PI;

use alberti_core::math::{Aabb, Isometry, Quat, Ray, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_core::simd::SimdLevel;
use alberti_physics::{
    Body, Bounce, Collider, Emitter, Filter, Impact, Particles, ProjectileKind, Projectiles, Settings, Simulation,
    Water,
};

const DT: f32 = 1.0 / 60.0;

#[track_caller]
fn assert_vec3_near(actual: Vec3, expected: Vec3, tolerance: f32) {
    assert!(actual.distance(expected) <= tolerance, "expected {expected} ± {tolerance}, got {actual}");
}

#[track_caller]
fn assert_near(actual: f32, expected: f32, tolerance: f32) {
    assert!((actual - expected).abs() <= tolerance, "expected {expected} ± {tolerance}, got {actual}");
}

fn create_simulation(gravity: f32, bodies: impl IntoIterator<Item = Body>) -> Simulation {
    let mut simulation = Simulation::new(Settings { gravity: Vec3::Y * -gravity, ..Settings::default() }).unwrap();
    bodies.into_iter().for_each(|body| _ = simulation.add(body).unwrap());
    simulation
}

fn point_kind() -> ProjectileKind {
    ProjectileKind::default()
}

fn bouncing_kind(restitution: f32, friction: f32) -> ProjectileKind {
    ProjectileKind { bounce: Some(Bounce { restitution, friction }), ..point_kind() }
}

fn fire_projectiles(kind: ProjectileKind, shots: impl IntoIterator<Item = (Vec3, Vec3)>) -> Projectiles {
    let mut projectiles = Projectiles::new(kind).unwrap();
    shots.into_iter().for_each(|(position, velocity)| _ = projectiles.fire(position, velocity).unwrap());
    projectiles
}

/// Runs `step_count` steps. Returns every impact, with its time measured from the start of the first step.
fn run_steps(simulation: &mut Simulation, projectiles: &mut Projectiles, step_count: usize) -> Vec<Impact> {
    let mut impacts = Vec::new();
    for step in 0..step_count {
        projectiles.step(simulation);
        let start = step as f32 * simulation.settings().dt;
        impacts.extend(projectiles.impacts().iter().map(|&impact| Impact { time: start + impact.time, ..impact }));
        simulation.step();
    }
    impacts
}

fn get_single_state(projectiles: &Projectiles) -> (Vec3, Vec3) {
    assert_eq!(projectiles.len(), 1);
    projectiles.iter().map(|projectile| (projectile.position, projectile.velocity)).next().unwrap()
}

/// Creates a horizontal mesh of 1 m cells, from `-half_size` to `half_size` along X and Z.
fn grid_mesh(half_size: i32) -> Collider {
    let vertices =
        (-half_size..half_size).flat_map(|x| (-half_size..half_size).map(move |z| vec3(x as f32, 0.0, z as f32)));
    let cell_triangles = |position: Vec3| {
        [
            [position, position + Vec3::Z, position + Vec3::X],
            [position + Vec3::X, position + Vec3::Z, position + Vec3::X + Vec3::Z],
        ]
    };
    Collider::mesh(vertices.flat_map(cell_triangles)).unwrap()
}

/// Creates the closed mesh `|x| + |y| + |z| = size`.
fn octahedron(size: f32) -> Collider {
    let vertices = Aabb { min: Vec3::splat(-size), max: Vec3::splat(size) }.corners();
    Collider::mesh(vertices.map(|vertex| [Vec3::X * vertex, Vec3::Y * vertex, Vec3::Z * vertex])).unwrap()
}

#[test]
fn projectile_impact_matches_parabola() {
    let slab = Body::fixed(Collider::cuboid(vec3(40.0, 0.01, 40.0))).at(Vec3::Y * -0.005);
    for ground in [Body::fixed(Collider::plane()), Body::fixed(grid_mesh(16)), slab] {
        for (radius, dt) in [(0.0, DT), (0.25, DT), (0.0, 0.5)] {
            let mut simulation = create_simulation(9.81, [ground.clone()]);
            simulation.set_settings(Settings { dt, ..Settings::default() }).unwrap();
            let mut projectile =
                fire_projectiles(ProjectileKind { radius, ..point_kind() }, [(Vec3::Y * 2.0, vec3(6.0, 8.0, 1.0))]);
            let [hit] = run_steps(&mut simulation, &mut projectile, 150)[..] else {
                panic!("expected exactly 1 impact")
            };
            let speed = (64.0 + 2.0 * 9.81 * (2.0 - radius)).sqrt();
            let time = (8.0 + speed) / 9.81;
            assert_near(hit.time, time, 5e-5);
            assert_vec3_near(hit.point, vec3(6.0, 0.0, 1.0) * time, 1e-3);
            assert_vec3_near(hit.velocity, vec3(6.0, -speed, 1.0), 1e-3);
            assert_vec3_near(hit.normal, Vec3::Y, 1e-4);
            assert!(projectile.is_empty() && hit.body == simulation.bodies().next().unwrap().id());
        }
    }
}

#[test]
fn projectile_collides_along_curve_not_chord() {
    // In one 1 s step the projectile rises 1.25 m and returns. It clears a low wall, but hits a ceiling.
    let hits = |body: Body| {
        let mut simulation = create_simulation(10.0, [body]);
        simulation.set_settings(Settings { dt: 1.0, ..*simulation.settings() }).unwrap();
        run_steps(&mut simulation, &mut fire_projectiles(point_kind(), [(Vec3::ZERO, vec3(4.0, 5.0, 0.0))]), 1)
    };
    assert_eq!(hits(Body::fixed(Collider::cuboid(vec3(0.1, 2.4, 2.0))).at(Vec3::X * 2.0)), []);
    assert_near(hits(Body::fixed(grid_mesh(4)).at(Vec3::Y * 1.2))[0].time, 0.4, 2e-4);
}

#[test]
fn projectile_any_speed_hits_thin_wall() {
    let (size, rotation) = (vec3(4.0, 0.001, 4.0), Quat::from_rotation_z(PI / 2.0));
    let vertices = Aabb { min: -size / 2.0, max: size / 2.0 }.corners();
    let plate = Collider::cuboid(size);
    let compound = Collider::compound(&[(plate.clone(), Isometry::default())]).unwrap();
    for collider in [plate, compound, grid_mesh(2), Collider::cylinder(2.0, 0.001), Collider::hull(&vertices).unwrap()]
    {
        let mut simulation = create_simulation(0.0, [Body { rotation, ..Body::fixed(collider).at(Vec3::X * 5.0) }]);
        let speeds = [20.0, 900.0, 1e4, 1e5, 1e6];
        let hits = run_steps(
            &mut simulation,
            &mut fire_projectiles(point_kind(), speeds.map(|speed| (Vec3::ZERO, Vec3::X * speed))),
            20,
        );
        assert_eq!(hits.iter().map(|hit| hit.projectile.0).collect::<Vec<_>>(), [4, 3, 2, 1, 0]);
        for hit in hits {
            assert_vec3_near(hit.point, Vec3::X * 5.0, 0.002);
            assert_vec3_near(hit.normal, -Vec3::X, 0.01);
            assert_near(hit.time * hit.velocity.x, 5.0, 0.02);
        }
    }
}

#[test]
fn projectile_stays_inside_distant_or_moving_closed_mesh() {
    let enclosure = Body::kinematic(octahedron(3.0));
    let enclosures = [
        Body::fixed(octahedron(3.0)),
        Body::fixed(octahedron(3.0)).at(vec3(3000.0, -500.0, 900.0)),
        Body { spin: vec3(1.0, 3.0, -2.0), ..enclosure.moving(vec3(5.0, 2.0, 0.0)) },
    ];
    let mut rng = Rng::new(1);
    for enclosure in enclosures {
        for kind in [
            bouncing_kind(1.0, 0.0),
            bouncing_kind(0.0, 0.0),
            ProjectileKind { radius: 0.1, ..bouncing_kind(0.5, 0.5) },
        ] {
            let mut simulation = create_simulation(9.81, [enclosure.clone()]);
            // The first directions point exactly at vertices and edges.
            let directions = [Vec3::X, -Vec3::Y, vec3(1.0, 1.0, 0.0), vec3(0.0, -1.0, 1.0)].into_iter();
            let directions: Vec<_> =
                directions.chain((0..20).map(|_| rng.next_unit_vector() * rng.next_f32())).collect();
            let mut projectiles =
                fire_projectiles(kind, directions.iter().map(|&direction| (enclosure.position, direction * 300.0)));
            run_steps(&mut simulation, &mut projectiles, 120);
            let local_from_world = simulation.bodies().next().unwrap().pose().inverse();
            let inside_count = projectiles
                .iter()
                .filter(|projectile| local_from_world.point(projectile.position).abs().element_sum() < 3.0)
                .count();
            assert_eq!(inside_count, directions.len(), "{kind:?} at {}, {}", enclosure.position, enclosure.velocity);
        }
    }
}

#[test]
fn projectile_hits_moving_body_at_extrapolated_pose() {
    let crossing = Body::kinematic(Collider::sphere(0.5)).at(vec3(0.0, 0.0, -3.0)).moving(Vec3::Z * 300.0);
    let shots =
        [(Vec3::X * -6.5, Vec3::X * 600.0), (vec3(-1.0, 0.0, -3.0), Vec3::X * 100.0), (Vec3::Z * 9.0, Vec3::ZERO)];
    let hits = run_steps(&mut create_simulation(0.0, [crossing]), &mut fire_projectiles(point_kind(), shots), 5);
    assert_eq!(hits.iter().map(|hit| hit.projectile.0).collect::<Vec<_>>(), [0, 2]);
    assert_near(hits[0].time, 0.01, 1e-6);
    assert_vec3_near(hits[0].point, Vec3::X * -0.5, 1e-3);
    assert_near(hits[1].time, 11.5 / 300.0, 1e-6);
}

#[test]
fn projectile_hit_by_rotating_body_leaves_at_twice_surface_speed() {
    let paddle = Body { spin: Vec3::Z * 30.0, ..Body::kinematic(Collider::cuboid(vec3(4.0, 0.001, 1.0))) };
    let rotation = Quat::from_rotation_z(0.8);
    let mut ball = fire_projectiles(bouncing_kind(1.0, 0.0), [(rotation * Vec3::X, Vec3::ZERO)]);
    let [hit] = run_steps(&mut create_simulation(0.0, [paddle]), &mut ball, 3)[..] else {
        panic!("expected exactly 1 impact")
    };
    assert_near(hit.time, 0.8 / 30.0, 1e-4);
    assert_vec3_near(get_single_state(&ball).1, rotation * Vec3::Y * 60.0, 0.2);
}

#[test]
fn projectile_bounces_use_remaining_step_time() {
    let walls = [-1.005, 1.005].map(|x| Body::fixed(Collider::cuboid(vec3(0.01, 50.0, 50.0))).at(Vec3::X * x));
    let mut ball = fire_projectiles(bouncing_kind(1.0, 0.0), [(Vec3::ZERO, vec3(60.0 * 12.5, 60.0, 0.0))]);
    assert_eq!(run_steps(&mut create_simulation(0.0, walls), &mut ball, 1).len(), 6);
    assert_vec3_near(get_single_state(&ball).0, vec3(0.5, 1.0, 0.0), 0.003);
}

#[test]
fn projectile_drop_peaks_at_restitution_squared() {
    for (restitution, bounces) in [(0.5_f32, 1), (0.8, 3), (1.0, 7)] {
        let mut ball = fire_projectiles(bouncing_kind(restitution, 0.0), [(Vec3::Y * 2.0, Vec3::ZERO)]);
        let hits = run_steps(&mut create_simulation(9.81, [Body::fixed(Collider::plane())]), &mut ball, 599);
        let height = hits[bounces].velocity.length_squared() / (2.0 * 9.81);
        assert_near(height, 2.0 * libm::powf(restitution, 2.0 * bounces as f32), 1e-3);
    }
}

#[test]
fn projectile_slide_matches_friction_across_internal_edges() {
    for ground in [Collider::plane(), grid_mesh(8)] {
        for radius in [0.0, 0.2] {
            let mut projectile = fire_projectiles(
                ProjectileKind { radius, ..bouncing_kind(0.3, 0.25) },
                [(Vec3::Y * radius + 1e-4, Vec3::X * 5.0)],
            );
            assert_eq!(
                run_steps(&mut create_simulation(10.0, [Body::fixed(ground.clone())]), &mut projectile, 180),
                []
            );
            assert_vec3_near(get_single_state(&projectile).0, vec3(5.0, radius, 0.0), 0.02);
            assert_eq!(get_single_state(&projectile).1, Vec3::ZERO);
        }
    }
    for angle in [0.4_f32, 0.6] {
        let rotation = Quat::from_rotation_z(-angle);
        let mut projectile = fire_projectiles(bouncing_kind(0.0, 0.5), [(Vec3::Y * 1e-4, Vec3::ZERO)]);
        run_steps(
            &mut create_simulation(10.0, [Body { rotation, ..Body::fixed(Collider::plane()) }]),
            &mut projectile,
            120,
        );
        let distance = 0.5 * 10.0 * (libm::sinf(angle) - 0.5 * libm::cosf(angle)).max(0.0) * 4.0;
        assert_vec3_near(get_single_state(&projectile).0, rotation * Vec3::X * distance, 0.03);
    }
}

#[test]
fn projectile_slide_continues_along_groove() {
    let tilted_plane = |angle: f32| Body { rotation: Quat::from_rotation_x(angle), ..Body::fixed(Collider::plane()) };
    for angle in [0.2, 0.8, 1.2] {
        let mut projectile = fire_projectiles(bouncing_kind(0.0, 0.0), [(vec3(0.0, 0.3, 0.05), Vec3::X * 2.0)]);
        run_steps(&mut create_simulation(10.0, [tilted_plane(angle), tilted_plane(-angle)]), &mut projectile, 300);
        assert_vec3_near(get_single_state(&projectile).0, Vec3::X * 10.0, 0.02);
    }
}

#[test]
fn projectile_impact_transfers_momentum() {
    let block = Body { mass: Some(3.0), ..Body::dynamic(Collider::cuboid(Vec3::ONE)) };
    let fire_at_block = |kind: ProjectileKind, height: f32, count: usize| {
        let mut simulation = create_simulation(0.0, [block.clone()]);
        let mut shots = fire_projectiles(kind, vec![(vec3(-2.0, height, 0.0), Vec3::X * 40.0); count]);
        run_steps(&mut simulation, &mut shots, 3);
        (simulation.bodies().next().unwrap().clone(), shots)
    };
    assert_eq!(fire_at_block(point_kind(), 0.0, 1).0.velocity(), Vec3::ZERO);
    let inelastic = ProjectileKind { mass: 1.0, ..point_kind() };
    assert_vec3_near(fire_at_block(inelastic, 0.0, 1).0.velocity(), Vec3::X * 10.0, 1e-3);
    assert_vec3_near(fire_at_block(inelastic, 0.0, 500).0.velocity(), Vec3::X * 40.0, 1e-3);

    let (block, ball) = fire_at_block(ProjectileKind { mass: 1.0, ..bouncing_kind(1.0, 0.0) }, 0.1, 1);
    let (velocity, momentum) = (get_single_state(&ball).1, block.inertia() * block.spin());
    assert_vec3_near(velocity + block.velocity() * 3.0, Vec3::X * 40.0, 1e-3);
    assert_near(momentum.z - 0.1 * velocity.x, -0.1 * 40.0, 1e-3);
    let twice_energy = velocity.length_squared() + 3.0 * block.velocity().length_squared() + momentum.dot(block.spin());
    assert_near(twice_energy, 1600.0, 0.1);
}

#[test]
fn heavy_projectile_hits_light_body_once_without_tunneling() {
    let light_body = Body { mass: Some(1.0), ..Body::dynamic(Collider::cuboid(vec3(0.05, 1.0, 1.0))) };
    let ball = fire_projectiles(
        ProjectileKind { mass: 3.0, radius: 0.02, ..bouncing_kind(0.2, 0.3) },
        [(-Vec3::X, Vec3::X * 12.5)],
    );
    let (mut simulation, mut free) = (create_simulation(0.0, [light_body.clone()]), ball.clone());
    assert_eq!(run_steps(&mut simulation, &mut free, 30).len(), 1);
    assert_vec3_near(get_single_state(&free).1, Vec3::X * 8.75, 1e-3);
    assert_vec3_near(simulation.bodies().next().unwrap().velocity(), Vec3::X * 11.25, 1e-3);

    let (wall, mut stopped) = (Body::fixed(Collider::cuboid(Vec3::splat(2.0))).at(Vec3::X * 1.025), ball);
    run_steps(&mut create_simulation(0.0, [light_body, wall]), &mut stopped, 60);
    assert!(
        get_single_state(&stopped).0.x < -0.025 && get_single_state(&stopped).1.x < 0.05,
        "{:?}",
        get_single_state(&stopped)
    );
}

#[test]
fn projectile_ignores_shooter_sensors_and_filtered_layers() {
    let sphere_at = |x: f32| Body::fixed(Collider::sphere(0.4)).at(Vec3::X * x);
    let mut simulation = create_simulation(
        0.0,
        [sphere_at(0.0), Body { sensor: true, ..sphere_at(1.0) }, Body { layer: 3, ..sphere_at(2.0) }, sphere_at(3.0)],
    );
    let ids: Vec<_> = simulation.bodies().map(|body| body.id()).collect();
    let kind = ProjectileKind { filter: Filter { ignores: 1 << 3, ..Filter::default() }, ..point_kind() };
    let mut shots = fire_projectiles(kind, [(-Vec3::X, Vec3::X * 500.0)]);
    shots.fire_from(ids[0], -Vec3::X, Vec3::X * 500.0).unwrap();
    let hits = run_steps(&mut simulation, &mut shots, 1);
    assert_eq!(hits.iter().map(|hit| (hit.projectile.0, hit.body)).collect::<Vec<_>>(), [(0, ids[0]), (1, ids[3])]);
}

#[test]
fn projectile_lifetime_expires_within_step() {
    let mut simulation = create_simulation(0.0, [Body::fixed(Collider::plane())]);
    let mut shots = fire_projectiles(
        ProjectileKind { lifetime: 0.01, ..point_kind() },
        [0.9, 1.1].map(|y| (Vec3::Y * y, Vec3::Y * -100.0)),
    );
    assert_eq!((run_steps(&mut simulation, &mut shots, 1).len(), shots.len()), (1, 0));

    simulation.set_settings(Settings { dt: 0.02, ..*simulation.settings() }).unwrap();
    let mut stream = fire_projectiles(ProjectileKind { lifetime: 1.0, ..point_kind() }, []);
    for step in 0..120_u64 {
        stream.fire(Vec3::Y, Vec3::X * step as f32).unwrap();
        stream.step(&mut simulation);
        assert_eq!(stream.len() as u64, (step + 1).min(49));
        stream
            .iter()
            .for_each(|projectile| assert_near(projectile.position.x, projectile.id.0 as f32 * projectile.age, 1e-3));
    }
    stream.retain(|projectile| projectile.id.0 % 2 == 0 && projectile.velocity.x == projectile.id.0 as f32);
    assert_eq!(stream.len(), 24);
}

#[test]
fn projectile_in_water_slows_only_inside_volume() {
    let mut simulation = create_simulation(0.0, []);
    let bounds = Aabb { min: vec3(1.0, -5.0, -5.0), max: vec3(4.0, 5.0, 5.0) };
    simulation.add_water(Water { drag: 20.0, ..Water::new(bounds) }).unwrap();
    let mut shots = fire_projectiles(point_kind(), [40.0, 200.0].map(|speed| (Vec3::ZERO, Vec3::X * speed)));
    run_steps(&mut simulation, &mut shots, 60);
    // Under linear drag, the speed lost per meter is constant.
    let [stopped, passed] = shots.iter().collect::<Vec<_>>()[..] else { panic!("expected exactly 2 projectiles") };
    assert_vec3_near(stopped.position, Vec3::X * 3.0, 0.01);
    assert_vec3_near(passed.velocity, Vec3::X * 140.0, 1.0);
}

fn random_static_bodies(rng: &mut Rng, count: usize) -> Vec<Body> {
    let region = Aabb { min: Vec3::splat(-10.0), max: Vec3::splat(10.0) };
    let shapes = [Collider::sphere(0.5), Collider::cuboid(vec3(1.0, 0.1, 2.0)), Collider::capsule(0.3, 1.0)];
    let body = |shape: &Collider| Body {
        rotation: Quat::from_scaled_axis(rng.next_unit_vector() * 2.0),
        ..Body::fixed(shape.clone()).at(rng.next_point_in(region))
    };
    shapes.iter().cycle().take(count).map(body).collect()
}

#[test]
fn projectile_hits_match_ray_casts_for_any_body_count() {
    let mut rng = Rng::new(5);
    for count in [10, 150, 600, 1500] {
        let slope = Body { rotation: Quat::from_rotation_x(0.3), ..Body::fixed(Collider::plane()).at(Vec3::Y * -20.0) };
        let mut simulation = create_simulation(0.0, random_static_bodies(&mut rng, count).into_iter().chain([slope]));
        let rays: Vec<_> = (0..2500)
            .map(|_| (rng.next_unit_vector() * 13.0, rng.next_unit_vector() * 30.0))
            .map(|(position, offset)| Ray::new(position, offset - position * 3.0))
            .collect();
        let mut shots = fire_projectiles(point_kind(), rays.iter().map(|ray| (ray.origin, ray.direction)));
        let hits: BTreeMap<_, _> =
            run_steps(&mut simulation, &mut shots, 40).into_iter().map(|hit| (hit.projectile.0, hit)).collect();
        let is_clear = |ray: &Ray| simulation.within_reach(ray.origin, 0.001, Filter::default()).is_empty();
        let mismatches = (0..).zip(&rays).filter(|(_, ray)| is_clear(ray)).filter(|&(id, &ray)| {
            match (simulation.cast_ray(ray, 40.0 * DT, Filter::default()), hits.get(&id)) {
                (Some(ray_hit), Some(hit)) => ray_hit.body != hit.body || ray_hit.point.distance(hit.point) > 0.01,
                (ray_hit, hit) => ray_hit.is_some() != hit.is_some(),
            }
        });
        // A projectile's skin width may hit an edge that a ray narrowly misses.
        assert!(mismatches.count() <= 4 && hits.len() > 100);
        assert_eq!(hits.len() + shots.len(), rays.len());
    }
}

#[test]
fn projectile_result_is_independent_of_set_size() {
    let mut rng = Rng::new(8);
    let roof = Body { rotation: Quat::from_rotation_z(0.4), ..Body::fixed(grid_mesh(8)) };
    let crossing = Body::kinematic(grid_mesh(3)).moving(Vec3::Y * 9.0);
    let mut start = create_simulation(30.0, random_static_bodies(&mut rng, 60).into_iter().chain([roof, crossing]));
    start.add_water(Water::new(Aabb { min: Vec3::splat(2.0), max: Vec3::splat(6.0) })).unwrap();
    for (radius, dt, speed) in [(0.0, DT, 10.0), (0.3, DT, 400.0), (0.0, 0.2, 5.0)] {
        start.set_settings(Settings { dt, ..*start.settings() }).unwrap();
        let kind = ProjectileKind { radius, drag: 0.5, ..bouncing_kind(0.7, 0.1) };
        let shots: Vec<_> = (0..4000)
            .map(|_| (rng.next_unit_vector() * rng.next_in_range(0.0..12.0), rng.next_unit_vector() * speed))
            .collect();
        let final_states = |shots: &[(Vec3, Vec3)]| {
            let mut projectiles = fire_projectiles(kind, shots.iter().copied());
            run_steps(&mut start.clone(), &mut projectiles, 3);
            projectiles.iter().map(|projectile| (projectile.position, projectile.velocity)).collect::<Vec<_>>()
        };
        assert!(final_states(&shots) == shots.chunks(40).flat_map(final_states).collect::<Vec<_>>(), "at {speed} m/s");
    }
}

#[test]
fn projectiles_any_simd_level_thread_count_and_clone_are_deterministic() {
    let simulate = |simd: SimdLevel| {
        let mut rng = Rng::new(9);
        let dynamic_body = Body::dynamic(Collider::sphere(2.0)).at(Vec3::Y * 13.0);
        let mut simulation =
            create_simulation(9.81, random_static_bodies(&mut rng, 40).into_iter().chain([dynamic_body]));
        simulation.set_settings(Settings { simd, wind: Vec3::X, ..Settings::default() }).unwrap();
        let kind = ProjectileKind { mass: 0.1, drag: 0.2, ..bouncing_kind(0.6, 0.2) };
        let mut shots =
            fire_projectiles(kind, (0..3001).map(|_| (rng.next_unit_vector() * 15.0, rng.next_unit_vector() * 40.0)));
        let mut hits = run_steps(&mut simulation, &mut shots, 10);
        let mut snapshot = (simulation.clone(), shots.clone());
        hits.extend(run_steps(&mut simulation, &mut shots, 10));
        run_steps(&mut snapshot.0, &mut snapshot.1, 10);
        assert!(hits.len() > 20 && snapshot.1.hash() == shots.hash());
        let mut sparks = Particles::new(Emitter { rate: 9000.0, speed: 20.0, ..Emitter::sparks() }).unwrap();
        (0..20).for_each(|_| sparks.step(&mut simulation));
        (shots.hash(), simulation.hash(), sparks.hash(), hits)
    };
    let expected = simulate(SimdLevel::default());
    for (simd, thread_count) in SimdLevel::available().into_iter().zip([1, 2, 3, 5]) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        assert!(pool.install(|| simulate(simd)) == expected, "{simd} on {thread_count} threads");
    }
}

fn run_emitter(emitter: Emitter, simulation: &mut Simulation, step_count: usize) -> Particles {
    let mut particles = Particles::new(emitter).unwrap();
    (0..step_count).for_each(|_| particles.step(simulation));
    particles
}

#[test]
fn emitter_count_matches_rate_burst_and_timing() {
    let emitter = Emitter { rate: 100.0, burst: 30, start: 0.505, duration: 0.5, variation: 0.0, ..Emitter::sparks() };
    let counts = [30, 45, 90, 121, 151]
        .map(|step_count| run_emitter(emitter, &mut create_simulation(9.81, []), step_count).len());
    assert_eq!(counts, [0, 55, 80, 49, 0]);
    assert_eq!(emitter.peak_particle_count(), 80);
}

#[test]
fn emitter_samples_cone_uniformly_by_seed() {
    let (direction, particle) = (vec3(1.0, 2.0, -2.0), point_kind());
    for spread in [0.01, 0.5, PI] {
        let emitter = Emitter { rate: 0.0, burst: 2000, direction, spread, particle, ..Emitter::sparks() };
        let [particles, others] =
            [0, 1].map(|seed| run_emitter(Emitter { seed, ..emitter }, &mut create_simulation(0.0, []), 1));
        assert!(particles.iter().all(|projectile| projectile.velocity.angle_between(direction) <= spread + 1e-3));
        assert!(particles.iter().all(|projectile| (3.0..=7.0).contains(&projectile.velocity.length())));
        let mean = particles.iter().map(|projectile| projectile.velocity).sum::<Vec3>() / 2000.0;
        assert_vec3_near(mean, direction / 3.0 * 5.0 * (1.0 + libm::cosf(spread)) / 2.0, 0.25);
        assert_ne!(particles.hash(), others.hash());
    }
}

#[test]
fn moving_emitter_spaces_particles_evenly() {
    let emitter =
        Emitter { rate: 600.0, spread: 0.0, variation: 0.0, speed: 60.0, particle: point_kind(), ..Emitter::sparks() };
    let mut particles = Particles::new(emitter).unwrap();
    particles.move_to(Vec3::X).unwrap();
    particles.set_direction(Vec3::Z).unwrap();
    particles.step(&mut create_simulation(0.0, []));
    assert_eq!(particles.len(), 10);
    for projectile in particles.iter() {
        let fraction = (projectile.id as f32 + 0.5) / 10.0;
        assert_vec3_near(projectile.position, vec3(fraction, 0.0, 1.0 - fraction), 1e-4);
    }
}

#[test]
fn sparks_bounce_above_ground() {
    let emitter = Emitter { direction: -Vec3::Y, ..Emitter::sparks().at(Vec3::Y) };
    let sparks = run_emitter(emitter, &mut create_simulation(9.81, [Body::fixed(grid_mesh(12))]), 240);
    assert!((270..330).contains(&sparks.len()));
    assert!(
        sparks.iter().all(|projectile| projectile.position.y > 0.0)
            && sparks.iter().any(|projectile| projectile.velocity.y > 1.0)
    );
}

#[test]
fn gas_rises_drifts_grows_fades_and_stops_at_ceiling() {
    let mut simulation = Simulation::new(Settings { wind: Vec3::X * 2.0, ..Settings::default() }).unwrap();
    let gas = run_emitter(Emitter { variation: 0.0, ..Emitter::gas() }, &mut simulation, 360);
    let mut particles: Vec<_> = gas.iter().collect();
    particles.sort_by_key(|particle| particle.id);
    assert!(particles.is_sorted_by(|old, new| old.size > new.size && old.opacity < new.opacity && old.age > new.age));
    assert_vec3_near(particles[0].velocity, vec3(2.0, 0.981, 0.0), 0.03);
    assert!(particles[0].opacity < 0.001 && particles[0].size > 1.49 && particles[0].position.y > 4.0);

    simulation.add(Body::fixed(grid_mesh(16)).at(Vec3::Y)).unwrap();
    let confined = run_emitter(Emitter::gas(), &mut simulation, 360);
    assert!(
        confined.iter().all(|particle| particle.position.y < 1.0)
            && confined.iter().any(|particle| particle.position.x > 8.0)
    );
}

#[test]
fn invalid_projectile_values_report_field() {
    let kinds = [
        ProjectileKind { radius: -1.0, ..point_kind() },
        ProjectileKind { mass: f32::NAN, ..point_kind() },
        ProjectileKind { lifetime: 0.0, ..point_kind() },
        bouncing_kind(1.5, 0.0),
    ];
    assert_eq!(
        kinds.map(|kind| Projectiles::new(kind).unwrap_err().field),
        ["radius", "mass", "lifetime", "restitution"]
    );
    assert_eq!(fire_projectiles(point_kind(), []).fire(Vec3::ZERO, Vec3::INFINITY).unwrap_err().field, "velocity");
    let gas = Emitter::gas();
    let emitters = [
        Emitter { rate: 1e6, ..gas },
        Emitter { burst: u32::MAX, ..gas },
        Emitter { direction: Vec3::ZERO, ..gas },
        Emitter { duration: f32::NAN, ..gas },
        Emitter { spread: 45.0, ..gas },
    ];
    let fields = emitters.map(|emitter| Particles::new(emitter).unwrap_err().field);
    assert_eq!(fields, ["rate", "burst", "direction", "duration", "spread"]);
}

#[test]
fn projectile_out_of_bounds_is_removed() {
    let mut shots = fire_projectiles(point_kind(), [(Vec3::Y, Vec3::X * 1e9), (Vec3::Y, Vec3::X)]);
    run_steps(&mut create_simulation(0.0, [Body::fixed(Collider::sphere(0.1))]), &mut shots, 70);
    assert_eq!(get_single_state(&shots).1, Vec3::X);
}
