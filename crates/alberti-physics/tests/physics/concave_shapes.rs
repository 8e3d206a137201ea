//! Convex decompositions and tori, compared with the surfaces and solids that they approximate.

use std::f32::consts::{PI, TAU};

use alberti_core::math::{Aabb, Isometry, Quat, Ray, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{Body, Collider, Filter, Locks, Settings, Simulation, Water};

use crate::support::{
    G, assert_near, compute_energy, dynamic_sphere, ground_simulation, random_rotation, run_steps, simulation_with,
    static_box, static_terrain,
};

type Triangles = Vec<[Vec3; 3]>;

/// Revolves the polyline `profile` of (radius, y) points about Y.
fn revolve(profile: &[(f32, f32)], segment_count: usize) -> Triangles {
    let mut triangles = Vec::new();
    for segment in 0..segment_count {
        let vertex = |(radius, y): (f32, f32), offset: usize| {
            Quat::from_rotation_y(TAU * (segment + offset) as f32 / segment_count as f32) * vec3(radius, y, 0.0)
        };
        for &[start, end] in profile.array_windows() {
            let [a, b, c, d] = [vertex(start, 0), vertex(start, 1), vertex(end, 1), vertex(end, 0)];
            triangles.extend([[a, b, c], [a, c, d]]);
        }
    }
    triangles
}

/// Returns `step_count + 1` profile points on a circle about (`center`, 0), from its lowest point through `angle`.
fn build_arc(center: f32, radius: f32, angle: f32, step_count: usize) -> Vec<(f32, f32)> {
    let angles = (0..=step_count).map(|step| angle * step as f32 / step_count as f32);
    angles.map(|angle| (center + radius * libm::sinf(angle), -radius * libm::cosf(angle))).collect()
}

fn transform(triangles: Triangles, map_vertex: impl Fn(Vec3) -> Vec3) -> Triangles {
    triangles.into_iter().map(|triangle| triangle.map(&map_vertex)).collect()
}

fn build_box(min: Vec3, max: Vec3) -> Triangles {
    let prism = revolve(&[(0.0, 0.0), (0.5_f32.sqrt(), 0.0), (0.5_f32.sqrt(), 1.0), (0.0, 1.0)], 4);
    transform(prism, |vertex| min + (Quat::from_rotation_y(PI / 4.0) * vertex + vec3(0.5, 0.0, 0.5)) * (max - min))
}

/// A mug of radius 0.4 and height 1, with a floor at y = 0.06, and a ring handle that overlaps the wall.
fn build_mug(segment_count: usize) -> Triangles {
    let cup = revolve(&[(0.0, 0.0), (0.4, 0.0), (0.4, 1.0), (0.36, 1.0), (0.36, 0.06), (0.0, 0.06)], segment_count);
    let ring = revolve(&build_arc(0.2, 0.04, TAU, segment_count / 2), segment_count);
    [cup, transform(ring, |vertex| Quat::from_rotation_x(PI / 2.0) * vertex + vec3(0.61, 0.5, 0.0))].concat()
}

/// A hemispherical sheet of radius 1, below y = 0.
fn build_bowl(segment_count: usize) -> Triangles {
    revolve(&build_arc(0.0, 1.0, PI / 2.0, segment_count / 4), segment_count)
}

/// Two boxes that share part of a face, so that the mesh is not manifold.
fn build_l_shape() -> Triangles {
    [build_box(Vec3::ZERO, vec3(1.0, 0.3, 0.4)), build_box(vec3(0.0, 0.3, 0.0), vec3(0.3, 1.0, 0.4))].concat()
}

fn build_table() -> Triangles {
    let legs = [(0.05, 0.05), (1.39, 0.05), (0.05, 0.79), (1.39, 0.79)]
        .map(|(x, z)| build_box(vec3(x, 0.0, z), vec3(x + 0.06, 0.7, z + 0.06)));
    [build_box(vec3(0.0, 0.7, 0.0), vec3(1.5, 0.74, 0.9)), legs.concat()].concat()
}

/// A pin of length 62 mm, with a head of radius 16 mm and a shaft of radius 8 mm.
fn build_pin(segment_count: usize) -> Triangles {
    let profile = [(0.0, 0.0), (16.0, 0.0), (16.0, 12.0), (8.0, 12.0), (8.0, 62.0), (0.0, 62.0)];
    transform(revolve(&profile, segment_count), |vertex| vertex * 0.001)
}

fn decompose(triangles: &Triangles) -> Collider {
    Collider::convex_decomposition(triangles.iter().copied()).unwrap()
}

fn collect_wireframe(collider: &Collider) -> Vec<[Vec3; 2]> {
    let mut lines = Vec::new();
    collider.for_each_wireframe_line(Isometry::default(), |start, end| lines.push([start, end]));
    lines
}

/// Asserts that the surface of the mesh is covered by the collider, and that rays hit the collider only near the mesh.
#[track_caller]
fn assert_matches_surface(name: &str, triangles: &Triangles) {
    let bounds = Aabb::from_points(triangles.as_flattened().iter().copied());
    let (size, mut rng) = (bounds.size().max_element(), Rng::new(1));
    let actual = simulation_with(Body::fixed(decompose(triangles)));
    let expected = simulation_with(Body::fixed(Collider::mesh(triangles.iter().copied()).unwrap()));
    let is_near = |simulation: &Simulation, point: Vec3, fraction: f32| {
        !simulation.within_reach(point, fraction * size, Filter::default()).is_empty()
    };
    for _ in 0..2000 {
        let direction = rng.next_unit_vector();
        let ray = Ray::new(rng.next_point_in(bounds) - direction * 2.0 * size, direction);
        if let Some(hit) = expected.cast_ray(ray, f32::INFINITY, Filter::default()) {
            assert!(is_near(&actual, hit.point, 0.004), "{name}: the collider does not cover {}", hit.point);
        }
        if let Some(hit) = actual.cast_ray(ray, f32::INFINITY, Filter::default()) {
            assert!(is_near(&expected, hit.point, 0.025), "{name}: the mesh is not near {}", hit.point);
        }
    }
}

#[test]
fn decomposition_matches_surface_at_any_scale_and_rotation() {
    let mut rng = Rng::new(2);
    for (name, mesh) in
        [("mug", build_mug(32)), ("bowl", build_bowl(32)), ("L shape", build_l_shape()), ("table", build_table())]
    {
        assert_matches_surface(name, &mesh);
        for scale in [0.1, 20.0] {
            let rotation = random_rotation(&mut rng);
            assert_matches_surface(name, &transform(mesh.clone(), |vertex| (rotation * vertex + 3.0) * scale));
        }
    }
}

#[test]
fn decomposition_ignores_winding_and_duplicate_triangles() {
    let mut mesh = build_mug(24);
    mesh.iter_mut().step_by(3).for_each(|triangle| triangle.reverse());
    mesh.extend_from_within(..100);
    assert_matches_surface("mug", &mesh);
    assert_eq!(collect_wireframe(&decompose(&mesh)), collect_wireframe(&decompose(&mesh)));
}

#[test]
fn convex_mesh_gives_one_hull() {
    let sphere = revolve(&build_arc(0.0, 1.0, PI, 16), 32);
    let sphere_with_hole = revolve(&build_arc(0.0, 1.0, PI - 0.1, 16), 32);
    for mesh in [build_box(Vec3::ZERO, vec3(1.0, 0.002, 3.0)), sphere, sphere_with_hole] {
        let expected = Collider::hull(mesh.as_flattened()).unwrap();
        assert_near(decompose(&mesh).volume() / expected.volume(), 1.0, 0.005);
        let line_counts = [&decompose(&mesh), &expected].map(|collider| collect_wireframe(collider).len() as f32);
        assert_near(line_counts[0] / line_counts[1], 1.0, 0.1);
    }
}

#[test]
fn decomposition_has_mass_of_solid_or_shell() {
    let (l_shape, mut simulation) = (build_l_shape(), Simulation::default());
    let mirrored = transform(l_shape.clone(), |vertex| vertex * vec3(1.0, 1.0, -1.0));
    assert_near(decompose(&mirrored).volume(), 0.204, 1e-4);
    // The mass properties also hold for a child of a compound.
    let nested = Collider::compound(&[(decompose(&l_shape), Vec3::Z.into())]).unwrap();
    let id = simulation.add(Body::dynamic(nested)).unwrap();
    assert_near(simulation[id].mass(), 204.0, 0.1);
    assert_near(simulation[id].center().distance(vec3(0.0726 / 0.204, 0.0726 / 0.204, 1.2)), 0.0, 1e-4);
    let shell_thickness = decompose(&build_bowl(32)).volume() / TAU;
    assert!((0.01..0.05).contains(&shell_thickness), "the bowl is {shell_thickness} m thick");
}

#[test]
fn decomposition_thickens_sheets_and_rejects_invalid_meshes() {
    let mut rng = Rng::new(3);
    for size in [0.001, 1.0, 1000.0] {
        for triangle_count in [1, 2, 30] {
            let soup = (0..triangle_count).map(|_| [(); 3].map(|()| rng.next_unit_vector() * size)).collect();
            let mut simulation = ground_simulation();
            let id = simulation.add(Body::dynamic(decompose(&soup)).at(Vec3::Y * size)).unwrap();
            run_steps(&mut simulation, 3);
            assert!(simulation[id].mass() > 0.0 && simulation[id].position().is_finite());
        }
    }
    for vertex in [Vec3::NAN, Vec3::X * 2.0, Vec3::Y * 1e30] {
        assert!(Collider::convex_decomposition([[Vec3::ZERO, Vec3::X, vertex]]).is_err(), "{vertex}");
    }
    assert!(Collider::convex_decomposition([]).is_err());
}

#[test]
fn ball_drops_into_dynamic_mug() {
    for scale in [0.1, 1.0] {
        let mut simulation = ground_simulation();
        let mug = simulation.add(Body::dynamic(decompose(&transform(build_mug(32), |vertex| vertex * scale)))).unwrap();
        let ball = simulation.add(dynamic_sphere(0.2 * scale).at(vec3(0.05, 1.5, 0.0) * scale)).unwrap();
        run_steps(&mut simulation, 120);
        assert_near(simulation[ball].position().y / scale, 0.26, 0.025);
        assert_near(simulation[mug].position().length() / scale, 0.0, 0.02);
    }
}

#[test]
fn ball_rests_in_crease_of_open_trough() {
    let build_side = |x: f32| {
        let [a, b, c, d] = [vec3(x, 2.0, -2.0), vec3(x, 2.0, 2.0), Vec3::Z * 2.0, Vec3::Z * -2.0];
        [[a, b, c], [a, c, d]]
    };
    let trough = Body::dynamic(decompose(&[-2.0, 2.0].map(build_side).concat()));
    let mut simulation = simulation_with(Body { locks: Locks { position: [true; 3], rotation: [false; 3] }, ..trough });
    let ball = simulation.add(Body { mass: Some(0.01), ..dynamic_sphere(0.1).at(Vec3::Y * 2.2) }).unwrap();
    run_steps(&mut simulation, 90);
    assert_near(simulation[ball].position().distance(Vec3::Y * 0.16), 0.0, 0.02);
}

#[test]
fn torus_matches_analytic_surface_and_mesh_inertia() {
    let mut rng = Rng::new(4);
    for (radius, tube_radius) in [(0.5, 0.125), (2.0, 0.1), (0.03, 0.03)] {
        let mut simulation = Simulation::default();
        let id = simulation.add(Body::dynamic(Collider::torus(radius, tube_radius).unwrap())).unwrap();
        for _ in 0..2000 {
            let point = rng.next_unit_vector() * vec3(1.0, 0.3, 1.0) * rng.next_in_range(0.0..2.2 * radius);
            let distance = libm::hypotf(point.with_y(0.0).length() - radius, point.y) - tube_radius;
            let is_inside = !simulation.within_reach(point, 0.0, Filter::default()).is_empty();
            assert!(is_inside == (distance < 0.0) || distance.abs() < 0.02 * radius, "{point} is {distance} m away");
        }
        let mesh = decompose(&revolve(&build_arc(radius, tube_radius, TAU, 64), 64));
        let expected = simulation.add(Body::dynamic(mesh)).unwrap();
        let ratios = simulation[id].inertia().diagonal() / simulation[expected].inertia().diagonal();
        assert!(ratios.abs_diff_eq(Vec3::ONE, 0.01), "{ratios}");
    }
    assert!(
        [(1.0, 1.1), (1.0, 0.0), (f32::NAN, 0.1)].iter().all(|&(major, minor)| Collider::torus(major, minor).is_err())
    );
}

#[test]
fn torus_of_half_water_density_floats_half_submerged() {
    let mut simulation = Simulation::default();
    simulation.add_water(Water::new(Aabb { min: Vec3::splat(-9.0), max: vec3(9.0, 0.0, 9.0) })).unwrap();
    let id = simulation.add(Body { density: 500.0, ..Body::dynamic(Collider::torus(0.5, 0.125).unwrap()) }).unwrap();
    run_steps(&mut simulation, 120);
    assert_near(simulation[id].position().y, 0.0, 0.003);
}

#[test]
fn tori_stack_around_post() {
    let mut simulation = ground_simulation();
    simulation.add(Body::fixed(Collider::capsule(0.35, 6.0))).unwrap();
    let ids = [0.0, 1.0, 2.0].map(|level| {
        simulation.add(Body::dynamic(Collider::torus(0.5, 0.125).unwrap()).at(Vec3::Y * (0.3 + level))).unwrap()
    });
    run_steps(&mut simulation, 180);
    for (level, id) in ids.into_iter().enumerate() {
        assert_near(simulation[id].position().y, 0.125 + 0.25 * level as f32, 0.015);
    }
}

/// Drops `collider` in random orientations onto a plane, a box and a mesh. Asserts that it sleeps within 10 s, and that
/// after the first second its energy never rises by more than that of a lift by `max_lift` meters.
#[track_caller]
fn assert_comes_to_rest(name: &str, collider: &Collider, step_rate: usize, max_lift: f32) {
    let mut rng = Rng::new(5);
    let grounds = [
        ("plane", Body::fixed(Collider::plane())),
        ("box", static_box(vec3(6.0, 1.0, 6.0), Vec3::Y * -0.5)),
        ("mesh", static_terrain(10, 0.3, |_, _| 0.0)),
    ];
    for (ground_name, ground) in grounds {
        for drop_index in 0..4 {
            let case = format!("{name} on a {ground_name} at {step_rate} Hz, drop {drop_index}");
            let mut simulation =
                Simulation::new(Settings { dt: 1.0 / step_rate as f32, ..Settings::default() }).unwrap();
            simulation.add(ground.clone()).unwrap();
            let body = Body { rotation: random_rotation(&mut rng), ..Body::dynamic(collider.clone()) };
            let id = simulation.add(body.at(Vec3::Y * 0.15)).unwrap();
            run_steps(&mut simulation, step_rate);
            let mut min_energy = compute_energy(&simulation, id);
            for _ in 0..9 * step_rate {
                simulation.step();
                let energy = compute_energy(&simulation, id);
                let lift = (energy - min_energy) / (simulation[id].mass() * G);
                assert!(lift <= max_lift, "{case}: the energy rose by that of a {lift} m lift");
                min_energy = min_energy.min(energy);
            }
            assert!(simulation[id].is_asleep(), "{case}: awake at {} rad/s", simulation[id].spin().length());
        }
    }
}

#[test]
fn faceted_pin_comes_to_rest_without_energy_gain() {
    for segment_count in [6, 8, 12, 24] {
        let pin = decompose(&build_pin(segment_count));
        for step_rate in [60, 120, 240] {
            assert_comes_to_rest(&format!("pin of {segment_count} segments"), &pin, step_rate, 5e-5);
        }
    }
}

#[test]
fn compound_of_prisms_comes_to_rest_without_energy_gain() {
    let prisms = [(0.016, 0.0, 0.012, 8), (0.008, 0.012, 0.05, 8), (0.014, 0.05, 0.062, 7)];
    let children = prisms.map(|(radius, bottom, top, segment_count)| {
        let prism = revolve(&[(radius, bottom), (radius, top)], segment_count);
        (Collider::hull(prism.as_flattened()).unwrap(), Isometry::default())
    });
    assert_comes_to_rest("dumbbell", &Collider::compound(&children).unwrap(), 60, 5e-5);
}

#[test]
fn thin_walled_decompositions_come_to_rest() {
    for (name, mesh, scale) in [("mug", build_mug(16), 0.08), ("bowl", build_bowl(16), 0.05)] {
        assert_comes_to_rest(name, &decompose(&transform(mesh, |vertex| vertex * scale)), 60, 5e-4);
    }
}
