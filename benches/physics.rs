//! Simulation steps with projectiles, with few and many rigid bodies, and with sleeping bodies. Run with
//! `cargo bench --bench physics`; add `-- --quick` for a fast estimate.

use std::time::{Duration, Instant};

use alberti::math::{Aabb, Quat, Rng, Vec3, vec3};
use alberti::physics::{
    Body, BodyKind, Bounce, Collider, Emitter, Particles, ProjectileKind, Projectiles, Settings, Simulation, Water,
};
use criterion::{Criterion, SamplingMode};

/// Times single steps. It restores the initial state after every 60 steps, so that the workload stays constant.
fn bench_steps<T: Clone + Send>(criterion: &mut Criterion, name: &str, build: impl Fn() -> T, step: fn(&mut T)) {
    let (mut initial_state, mut group) = (None, criterion.benchmark_group("physics"));
    group.sampling_mode(SamplingMode::Flat).sample_size(10).bench_function(name, |bencher| {
        let initial_state: &T = initial_state.get_or_insert_with(&build);
        bencher.iter_custom(|step_count| {
            let mut total = Duration::ZERO;
            for first_step in (0..step_count).step_by(60) {
                let mut scene = initial_state.clone();
                // The first step of a clone allocates its scratch buffers, so it is not timed.
                step(&mut scene);
                total += rayon::scope(|_| {
                    let start_time = Instant::now();
                    (first_step..step_count).take(60).for_each(|_| step(&mut scene));
                    start_time.elapsed()
                });
            }
            total
        })
    });
}

fn make_simulation_with_ground(settings: Settings) -> Simulation {
    let mut simulation = Simulation::new(settings).unwrap();
    simulation.add(Body::fixed(Collider::plane())).unwrap();
    simulation
}

/// A million bouncing projectiles at random positions in an AABB that is raised by `min_height`, and
/// `static_body_count` static bodies in the lower half of the unraised AABB.
fn make_projectile_scene(
    mut simulation: Simulation,
    min_height: f32,
    static_body_count: usize,
) -> (Simulation, Projectiles) {
    let (mut rng, bounds) = (Rng::new(1), Aabb { min: vec3(-100.0, 0.0, -100.0), max: vec3(100.0, 100.0, 100.0) });
    for collider in [Collider::sphere(0.7), Collider::cuboid(Vec3::ONE)].iter().cycle().take(static_body_count) {
        simulation.add(Body::fixed(collider.clone()).at(rng.next_point_in(bounds) * vec3(1.0, 0.5, 1.0))).unwrap();
    }
    let bounce = Some(Bounce { restitution: 0.5, friction: 0.3 });
    let mut projectiles = Projectiles::new(ProjectileKind { drag: 0.1, bounce, ..ProjectileKind::default() }).unwrap();
    for _ in 0..1_000_000 {
        projectiles.fire(rng.next_point_in(bounds) + Vec3::Y * min_height, rng.next_unit_vector() * 20.0).unwrap();
    }
    simulation.step();
    (simulation, projectiles)
}

fn bench_projectiles(criterion: &mut Criterion) {
    let step = |(simulation, projectiles): &mut (Simulation, Projectiles)| projectiles.step(simulation);
    let make_ground = || make_simulation_with_ground(Settings::default());
    bench_steps(criterion, "projectiles/open air", || make_projectile_scene(Simulation::default(), 0.0, 0), step);
    bench_steps(
        criterion,
        "projectiles/above 10000 bodies",
        || make_projectile_scene(make_ground(), 100.0, 10_000),
        step,
    );
    for count in [0, 10, 100, 1000, 10_000] {
        bench_steps(
            criterion,
            &format!("projectiles/ground and {count} bodies"),
            || make_projectile_scene(make_ground(), 0.0, count),
            step,
        );
    }
    let make_terrain_scene = || {
        let mut simulation = Simulation::default();
        let vertex_at =
            |x: f32, z: f32| vec3(2.0 * x, 25.0 + 25.0 * libm::sinf(0.1 * x) * libm::cosf(0.1 * z), 2.0 * z);
        let cells = (-64..64).flat_map(|x| (-64..64).map(move |z| (x as f32, z as f32)));
        let cell_triangles = |(x, z)| {
            [vertex_at(x, z), vertex_at(x + 1.0, z + 1.0)]
                .map(|vertex| [vertex, vertex_at(x, z + 1.0), vertex_at(x + 1.0, z)])
        };
        simulation.add(Body::fixed(Collider::mesh(cells.flat_map(cell_triangles)).unwrap())).unwrap();
        make_projectile_scene(simulation, 0.0, 0)
    };
    bench_steps(criterion, "projectiles/hills of 32768 triangles", make_terrain_scene, step);
    let step = |(simulation, particles): &mut (Simulation, Particles)| particles.step(simulation);
    let make_particle_scene = || {
        let mut scene =
            (make_ground(), Particles::new(Emitter { rate: 66_667.0, ..Emitter::sparks().at(Vec3::Y) }).unwrap());
        (0..150).for_each(|_| step(&mut scene));
        scene
    };
    bench_steps(criterion, "projectiles/100000 sparks", make_particle_scene, step);
}

/// Pyramids of ten boxes each, after settling for two seconds.
fn make_pyramids(body_count: usize, sleep: bool) -> Simulation {
    let (mut simulation, pyramids_per_row) =
        (make_simulation_with_ground(Settings { sleep, ..Settings::default() }), (body_count / 10).isqrt());
    for pyramid in 0..body_count / 10 {
        let origin = vec3(6.0 * (pyramid % pyramids_per_row) as f32, 0.5, 3.0 * (pyramid / pyramids_per_row) as f32);
        for (row, column) in (0..4).flat_map(|row| (row..4).map(move |column| (row as f32, column as f32))) {
            let position = origin + vec3(column - row / 2.0, row, 0.0);
            simulation.add(Body::dynamic(Collider::cuboid(Vec3::ONE)).at(position)).unwrap();
        }
    }
    (0..120).for_each(|_| simulation.step());
    simulation
}

/// Elastic spheres that collide without gravity. Their number density is independent of `body_count`.
fn make_flying_spheres(body_count: usize) -> Simulation {
    let mut simulation = Simulation::new(Settings { gravity: Vec3::ZERO, ..Settings::default() }).unwrap();
    let (mut rng, bounds) =
        (Rng::new(2), Aabb { min: Vec3::ZERO, max: Vec3::splat(2.0 * libm::cbrtf(body_count as f32)) });
    for _ in 0..body_count {
        let sphere =
            Body::dynamic(Collider::sphere(0.4)).at(rng.next_point_in(bounds)).moving(rng.next_unit_vector() * 2.0);
        simulation.add(Body { restitution: 1.0, ..sphere }).unwrap();
    }
    (0..20).for_each(|_| simulation.step());
    simulation
}

/// Creates a bin into which 1,000 parts of 2 to 8 cm are falling, beside six stacks of 16 mm dice.
fn make_tabletop() -> Simulation {
    let (mut simulation, mut rng) =
        (make_simulation_with_ground(Settings { sleep: false, ..Settings::default() }), Rng::new(3));
    for direction in [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z] {
        let wall = Collider::cuboid(vec3(0.94, 3.0, 0.94) - direction.abs() * 0.92);
        simulation.add(Body::fixed(wall).at(direction * 0.46 + Vec3::Y * 1.5)).unwrap();
    }
    for index in 0..1000 {
        let size = rng.next_point_in(Aabb { min: Vec3::splat(0.02), max: Vec3::splat(0.08) });
        let collider = match index % 3 {
            0 => Collider::sphere(size.x / 2.0),
            1 => Collider::capsule(size.min_element() / 2.0, (size.max_element() - size.min_element()).max(0.002)),
            _ => Collider::cuboid(size),
        };
        let cell = vec3((index % 6) as f32 - 2.5, (index / 36) as f32 + 0.5, (index / 6 % 6) as f32 - 2.5);
        let body = Body::dynamic(collider).at(cell * vec3(0.14, 0.1, 0.14) + rng.next_unit_vector() * 0.005);
        simulation.add(Body { rotation: Quat::from_scaled_axis(rng.next_unit_vector() * 0.1), ..body }).unwrap();
    }
    for (stack, die_count) in [6, 8, 10, 12, 16, 20].into_iter().enumerate() {
        for row in 0..die_count {
            let position = vec3(0.7, 0.016 * (row as f32 + 0.5), 0.25 * stack as f32);
            simulation.add(Body::dynamic(Collider::cuboid(Vec3::splat(0.016))).at(position)).unwrap();
        }
    }
    (0..30).for_each(|_| simulation.step());
    simulation
}

/// Returns the positions of a square grid of `count` cells of 1 m at the height `y`, centered on the Y axis.
fn compute_grid_positions(count: usize, y: f32) -> impl Iterator<Item = Vec3> {
    let side = count.isqrt();
    let to_coordinate = move |cell: usize| cell as f32 - (side - 1) as f32 / 2.0;
    (0..count).map(move |index| vec3(to_coordinate(index % side), y, to_coordinate(index / side)))
}

/// Creates a deck of the given `kind` on which 4,096 crates have rested for a second.
fn make_deck(kind: BodyKind) -> Simulation {
    let mut simulation = make_simulation_with_ground(Settings { sleep: false, ..Settings::default() });
    simulation.add(Body::new(kind, Collider::cuboid(vec3(66.0, 1.0, 66.0))).at(Vec3::Y * 0.5)).unwrap();
    for position in compute_grid_positions(4096, 1.25) {
        simulation.add(Body::dynamic(Collider::cuboid(Vec3::splat(0.5))).at(position)).unwrap();
    }
    (0..60).for_each(|_| simulation.step());
    simulation
}

/// Creates `count` water volumes, with a floating ball in each.
fn make_water_volumes(count: usize) -> Simulation {
    let mut simulation = Simulation::new(Settings { sleep: false, ..Settings::default() }).unwrap();
    for position in compute_grid_positions(count, 0.0) {
        simulation.add(Body { density: 500.0, ..Body::dynamic(Collider::sphere(0.1)).at(position) }).unwrap();
        simulation.add_water(Water::new(Aabb::from_points([position]).expanded(0.4))).unwrap();
    }
    simulation
}

fn bench_bodies(criterion: &mut Criterion) {
    bench_steps(criterion, "bodies/tabletop", make_tabletop, Simulation::step);
    for (name, kind) in [("static", BodyKind::Static), ("dynamic", BodyKind::Dynamic)] {
        bench_steps(criterion, &format!("bodies/4096 crates on a {name} deck"), || make_deck(kind), Simulation::step);
    }
    for count in [500, 5000] {
        bench_steps(
            criterion,
            &format!("bodies/{count} water volumes"),
            || make_water_volumes(count),
            Simulation::step,
        );
    }
    for count in [2000, 20_000] {
        bench_steps(criterion, &format!("bodies/{count} stacked"), || make_pyramids(count, false), Simulation::step);
        bench_steps(criterion, &format!("bodies/{count} flying"), || make_flying_spheres(count), Simulation::step);
    }
}

/// These scenes are in a steady state, so they are not restored. A clone would take far longer than their steps.
fn bench_sleeping(criterion: &mut Criterion) {
    for (name, awake_count) in [("physics/asleep/20000 bodies", 0), ("physics/asleep/20000 bodies and one awake", 1)] {
        let mut simulation = None;
        criterion.bench_function(name, |bencher| {
            let simulation = simulation.get_or_insert_with(|| {
                let mut simulation = make_pyramids(20_000, true);
                let sphere = Body { restitution: 1.0, ..Body::dynamic(Collider::sphere(0.5)).at(vec3(-5.0, 3.0, 0.0)) };
                (0..awake_count).for_each(|_| _ = simulation.add(sphere.clone()).unwrap());
                simulation
            });
            bencher.iter(|| simulation.step());
            assert_eq!(simulation.bodies().filter(|body| !body.is_asleep()).count(), awake_count);
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    bench_projectiles(&mut criterion);
    bench_bodies(&mut criterion);
    bench_sleeping(&mut criterion);
    criterion.final_summary();
}
