//! Fixtures and assertions for the rigid body tests.

use alberti_core::math::{Quat, Vec3, vec3, vec4};
use alberti_core::rng::Rng;
use alberti_physics::{Body, BodyId, Collider, Settings, Simulation};

/// Default gravity, in meters per second squared.
pub const G: f32 = 9.81;

pub fn zero_gravity_simulation() -> Simulation {
    Simulation::new(Settings { gravity: Vec3::ZERO, ..Settings::default() }).unwrap()
}

/// Creates a simulation with a ground plane at y = 0.
pub fn ground_simulation() -> Simulation {
    simulation_with(Body::fixed(Collider::plane()))
}

pub fn simulation_with(body: Body) -> Simulation {
    let mut simulation = Simulation::default();
    simulation.add(body).unwrap();
    simulation
}

pub fn dynamic_cube(size: f32) -> Body {
    Body::dynamic(Collider::cuboid(Vec3::splat(size)))
}

pub fn dynamic_sphere(radius: f32) -> Body {
    Body::dynamic(Collider::sphere(radius))
}

pub fn static_box(size: Vec3, position: Vec3) -> Body {
    Body::fixed(Collider::cuboid(size)).at(position)
}

pub fn run_steps(simulation: &mut Simulation, step_count: usize) {
    (0..step_count).for_each(|_| simulation.step());
}

/// Creates a square heightfield mesh, centered on the origin, with `2 × half_cell_count` cells on each side.
pub fn static_terrain(half_cell_count: i32, cell_size: f32, height: impl Fn(f32, f32) -> f32) -> Body {
    let vertex = |x: i32, z: i32| {
        vec3(x as f32 * cell_size, height(x as f32 * cell_size, z as f32 * cell_size), z as f32 * cell_size)
    };
    let cells =
        (-half_cell_count..half_cell_count).flat_map(|x| (-half_cell_count..half_cell_count).map(move |z| (x, z)));
    let cell_triangles = |(x, z)| {
        [[vertex(x, z), vertex(x, z + 1), vertex(x + 1, z)], [vertex(x, z + 1), vertex(x + 1, z + 1), vertex(x + 1, z)]]
    };
    Body::fixed(Collider::mesh(cells.flat_map(cell_triangles)).unwrap())
}

pub fn random_rotation(rng: &mut Rng) -> Quat {
    Quat::from_vec4(vec4(rng.next_f32(), rng.next_f32(), rng.next_f32(), rng.next_f32()) - 0.5).normalize()
}

/// Returns a sphere, box, capsule, cylinder, hull and compound, each about `size` meters wide.
pub fn sample_colliders(size: f32) -> [Collider; 6] {
    let hull_points = [Vec3::X, -Vec3::X, Vec3::Y * 0.8, Vec3::Y * -0.6, Vec3::Z, -Vec3::Z, Vec3::splat(0.55)];
    let box_child = |size: Vec3, position: Vec3| (Collider::cuboid(size), position.into());
    let t_shape = [
        box_child(vec3(1.0, 0.4, 0.4) * size, Vec3::ZERO),
        box_child(vec3(0.4, 0.5, 0.4) * size, Vec3::Y * 0.45 * size),
    ];
    [
        Collider::sphere(size / 2.0),
        Collider::cuboid(vec3(1.0, 0.7, 0.85) * size),
        Collider::capsule(0.3 * size, 0.5 * size),
        Collider::cylinder(0.4 * size, 0.7 * size),
        Collider::hull(&hull_points.map(|point| point * size / 2.0)).unwrap(),
        Collider::compound(&t_shape).unwrap(),
    ]
}

/// Returns a body's kinetic plus potential energy, in joules.
pub fn compute_energy(simulation: &Simulation, id: BodyId) -> f32 {
    let body = &simulation[id];
    let twice_kinetic_energy =
        body.mass() * body.velocity().length_squared() + body.spin().dot(body.inertia() * body.spin());
    0.5 * twice_kinetic_energy - body.mass() * simulation.settings().gravity.dot(body.center())
}

#[track_caller]
pub fn assert_near(actual: f32, expected: f32, tolerance: f32) {
    assert!((actual - expected).abs() <= tolerance, "expected {expected} ± {tolerance}, got {actual}");
}
