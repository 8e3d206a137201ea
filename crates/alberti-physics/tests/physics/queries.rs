//! Ray casts, shape casts and overlap queries, compared with independent `f64` signed distance functions.

use alberti_core::math::{Aabb, DVec3, Isometry, Quat, Ray, Vec3, dvec2, dvec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{Body, BodyId, BodyKind, Collider, Filter, Hit, Settings, Simulation};

const REGION: Aabb = Aabb { min: Vec3::splat(-6.0), max: Vec3::splat(6.0) };
const HALF_SIZE: DVec3 = dvec3(0.9, 0.3, 0.6);
const HULL_OFFSET: Vec3 = vec3(0.5, 0.25, 0.0);

#[derive(Clone, Copy, Debug)]
enum TestShape {
    Sphere,
    Box,
    Capsule,
    Cylinder,
    /// The convex hull of the box's vertices, offset from the origin.
    Hull,
    /// The box, with the sphere above it.
    Compound,
    /// A horizontal rectangle.
    Mesh,
    Plane,
}

const BOUNDED_SHAPES: [TestShape; 7] = [
    TestShape::Sphere,
    TestShape::Box,
    TestShape::Capsule,
    TestShape::Cylinder,
    TestShape::Hull,
    TestShape::Compound,
    TestShape::Mesh,
];

impl TestShape {
    fn collider(self) -> Collider {
        let corners = Aabb { min: -HALF_SIZE.as_vec3(), max: HALF_SIZE.as_vec3() }.corners();
        match self {
            Self::Sphere => Collider::sphere(0.7),
            Self::Box => Collider::cuboid(2.0 * HALF_SIZE.as_vec3()),
            Self::Capsule => Collider::capsule(0.4, 1.5),
            Self::Cylinder => Collider::cylinder(0.6, 1.0),
            Self::Hull => Collider::hull(&corners.map(|corner| corner + HULL_OFFSET)).unwrap(),
            Self::Compound => {
                let sphere = (Self::Sphere.collider(), (Vec3::Y * 1.5).into());
                Collider::compound(&[(Self::Box.collider(), Isometry::default()), sphere]).unwrap()
            }
            Self::Mesh => {
                Collider::mesh([[0, 4, 1], [1, 4, 5]].map(|indices| indices.map(|index| corners[index].with_y(0.0))))
                    .unwrap()
            }
            Self::Plane => Collider::plane(),
        }
    }

    /// Returns the signed distance to a local-space `point`; negative inside.
    fn distance(self, point: DVec3) -> f64 {
        let box_distance =
            |face_distances: DVec3| face_distances.max(DVec3::ZERO).length() + face_distances.max_element().min(0.0);
        match self {
            Self::Sphere => point.length() - 0.7,
            Self::Box => box_distance(point.abs() - HALF_SIZE),
            Self::Capsule => (point - DVec3::Y * point.y.clamp(-0.75, 0.75)).length() - 0.4,
            Self::Cylinder => box_distance(dvec3(dvec2(point.x, point.z).length() - 0.6, point.y.abs() - 0.5, -1.0)),
            Self::Hull => Self::Box.distance(point - HULL_OFFSET.as_dvec3()),
            Self::Compound => Self::Box.distance(point).min(Self::Sphere.distance(point - DVec3::Y * 1.5)),
            Self::Mesh => box_distance(point.abs() - HALF_SIZE.with_y(0.0)),
            Self::Plane => point.y,
        }
    }
}

struct QueryFixture {
    simulation: Simulation,
    shapes: Vec<(BodyId, TestShape)>,
}

fn random_pose(rng: &mut Rng) -> Isometry {
    Isometry::new(
        rng.next_point_in(REGION),
        Quat::from_scaled_axis(rng.next_unit_vector() * rng.next_in_range(0.0..3.0)),
    )
}

impl QueryFixture {
    /// Builds a fixture in which some bodies were stepped, and others were added, moved or removed after the last step.
    fn random(rng: &mut Rng) -> Self {
        let settings = Settings { gravity: Vec3::ZERO, ..Settings::default() };
        let mut fixture = Self { simulation: Simulation::new(settings).unwrap(), shapes: Vec::new() };
        for iteration in 0..4 {
            fixture.simulation.step();
            for shape in BOUNDED_SHAPES {
                let velocity = rng.next_unit_vector() * 40.0;
                let body = [Body::fixed(shape.collider()), Body::kinematic(shape.collider()).moving(velocity)];
                fixture.add(shape, body[rng.next_index(2)].clone(), random_pose(rng));
            }
            let moved = fixture.shapes[rng.next_index(fixture.shapes.len())].0;
            assert!(fixture.simulation.set_pose(moved, random_pose(rng)));
            assert!(fixture.simulation.remove(fixture.shapes.swap_remove(3 * iteration).0));
        }
        if rng.next_index(2) == 0 {
            fixture.simulation.refresh();
        }
        fixture
    }

    fn add(&mut self, shape: TestShape, body: Body, pose: Isometry) {
        let body = Body { position: pose.position, rotation: pose.rotation, ..body };
        self.shapes.push((self.simulation.add(body).unwrap(), shape));
    }

    fn with_slope(mut self) -> Self {
        let pose = Isometry::new(Vec3::Y * -8.0, Quat::from_rotation_x(0.2));
        self.add(TestShape::Plane, Body::fixed(Collider::plane()), pose);
        self
    }

    fn compute_distances(&self, point: DVec3) -> impl Iterator<Item = (f64, BodyId, TestShape)> {
        self.shapes.iter().map(move |&(id, shape)| {
            let Isometry { position, rotation } = self.simulation[id].pose();
            (shape.distance(rotation.as_dquat().normalize().inverse() * (point - position.as_dvec3())), id, shape)
        })
    }

    fn find_nearest(&self, point: DVec3) -> (f64, BodyId, TestShape) {
        self.compute_distances(point).min_by(|first, second| first.0.total_cmp(&second.0)).unwrap()
    }

    /// Returns the distance that a sphere travels along a unit `ray` before contact, or infinity beyond `max_distance`.
    fn sphere_trace(&self, ray: Ray, radius: f64, max_distance: f64) -> f64 {
        let mut distance = 0.0;
        while distance < max_distance {
            match self.find_nearest(ray.origin.as_dvec3() + ray.direction.as_dvec3() * distance).0 - radius {
                clearance if clearance < 1e-5 => return distance,
                clearance => distance += clearance,
            }
        }
        f64::INFINITY
    }

    /// Asserts that `hit` is on its body's surface, that its normal opposes the ray, and that no hit is closer.
    #[track_caller]
    fn assert_closest_hit(&self, ray: Ray, radius: f32, max_distance: f32, hit: Option<Hit>, tolerance: f64) {
        // From a distant origin, rounding lets a ray pass through a body's silhouette edge.
        let march_radius = if radius == 0.0 { (3e-4 - tolerance).min(0.0) } else { f64::from(radius) - tolerance };
        let reference_distance = self.sphere_trace(ray, march_radius, f64::from(max_distance).min(1e6));
        let Some(hit) = hit else {
            return assert!(
                reference_distance.is_infinite(),
                "{ray:?}: expected a hit at {reference_distance}, got none"
            );
        };
        let body_distance = |point: DVec3| self.compute_distances(point).find(|entry| entry.1 == hit.body).unwrap();
        let center = ray.origin.as_dvec3() + ray.direction.as_dvec3() * f64::from(hit.distance);
        let (clearance, _, shape) = body_distance(center);
        let context =
            format!("{shape:?}, radius {radius}: {hit:?} from {ray:?}, expected distance {reference_distance}");
        let overshoot = (f64::from(hit.distance) - reference_distance) * f64::from(-hit.normal.dot(ray.direction));
        assert!(overshoot <= tolerance && hit.distance <= max_distance, "{context}");
        assert!((clearance - f64::from(radius)).abs() <= tolerance, "clearance {clearance} for {context}");
        assert!(body_distance(hit.point.as_dvec3()).0.abs() <= tolerance, "{context}");
        assert!(hit.normal.is_normalized() && hit.normal.dot(ray.direction) < 0.0, "{context}");
        // A sphere that hits an internal edge near the boundary of a mesh may get the face normal.
        if !matches!(shape, TestShape::Mesh) || radius == 0.0 {
            let (step, normal_tolerance) = if radius == 0.0 { (0.1, 2.0 * tolerance) } else { (1e-4, 0.0) };
            let distance_gain = body_distance(center + hit.normal.as_dvec3() * step).0 - clearance;
            assert!(
                (distance_gain - step).abs() <= 0.01 * step + normal_tolerance,
                "{distance_gain} along the normal of {context}"
            );
        }
    }

    fn random_free_ray(&self, rng: &mut Rng, radius: f32) -> Ray {
        let is_clear = |origin: &Vec3| self.find_nearest(origin.as_dvec3()).0 > f64::from(radius) + 0.01;
        let origin = std::iter::repeat_with(|| rng.next_point_in(REGION)).find(is_clear).unwrap();
        Ray::new(origin, rng.next_unit_vector())
    }
}

#[test]
fn ray_and_sphere_casts_match_sphere_tracing() {
    let (mut rng, mut hit_count) = (Rng::new(1), 0);
    for iteration in 0..300 {
        let fixture = if iteration % 2 == 0 {
            QueryFixture::random(&mut rng)
        } else {
            QueryFixture::random(&mut rng).with_slope()
        };
        for max_distance in [3.0, 30.0, f32::INFINITY] {
            let (radius, filter) = (rng.next_in_range(0.01..0.8), Filter::default());
            let ray = fixture.random_free_ray(&mut rng, radius);
            let ray_hit = fixture.simulation.cast_ray(ray, max_distance, filter);
            let sphere_hit = fixture.simulation.cast(
                &Collider::sphere(radius),
                ray.origin.into(),
                ray.direction,
                max_distance,
                filter,
            );
            for (radius, hit) in [(0.0, ray_hit), (radius, sphere_hit)] {
                let range = hit.map_or(0.0, |hit| f64::from(hit.distance));
                fixture.assert_closest_hit(ray, radius, max_distance, hit, 2e-4 + 1e-6 * range);
                hit_count += usize::from(hit.is_some());
            }
        }
    }
    assert!(hit_count > 300);
}

#[test]
fn ray_cast_distant_origin_is_accurate_to_f32_precision() {
    let mut rng = Rng::new(2);
    for _ in 0..60 {
        let fixture = QueryFixture::random(&mut rng);
        for range in [300.0, 1e4] {
            for &(id, _) in &fixture.shapes[..7] {
                let direction = rng.next_unit_vector();
                let ray = Ray::new(fixture.simulation[id].center() - direction * range, direction);
                let hit = fixture.simulation.cast_ray(ray, f32::INFINITY, Filter::default());
                fixture.assert_closest_hit(ray, 0.0, f32::INFINITY, hit, 2e-4 + 4e-7 * f64::from(range));
            }
        }
    }
}

#[test]
fn sphere_overlap_matches_distance_functions() {
    let (mut rng, mut count) = (Rng::new(3), 0);
    for _ in 0..100 {
        let fixture = QueryFixture::random(&mut rng).with_slope();
        for radius in [0.0, 0.3, 1.0, 2.5, 6.0, 1e4, f32::INFINITY] {
            let point = rng.next_point_in(REGION);
            let bodies = fixture.simulation.within_reach(point, radius, Filter::default());
            for (distance, id, shape) in fixture.compute_distances(point.as_dvec3()) {
                let clearance = distance - f64::from(radius);
                assert!(
                    clearance.abs() < 1e-4 || bodies.contains(&id) == (clearance < 0.0),
                    "{shape:?}, {clearance} past {radius}"
                );
            }
            assert!(bodies.is_sorted() && bodies.iter().all(|&id| fixture.simulation.get(id).is_some()));
            count += bodies.len();
        }
    }
    assert!(count > 1000);
}

#[test]
fn shape_cast_at_sphere_matches_reversed_sphere_cast() {
    let (mut rng, mut hit_count) = (Rng::new(4), 0);
    for shape in BOUNDED_SHAPES[..6].iter().copied().cycle().take(900) {
        let (pose, mut fixture) =
            (random_pose(&mut rng), QueryFixture { simulation: Simulation::default(), shapes: Vec::new() });
        fixture.add(shape, Body::fixed(shape.collider()), pose);
        let (center, mut simulation) =
            (pose.position + rng.next_unit_vector() * rng.next_in_range(0.0..4.0), Simulation::default());
        let sphere = simulation.add(Body::dynamic(Collider::sphere(0.5)).at(center)).unwrap();
        let clearance = fixture.find_nearest(center.as_dvec3()).0 - 0.5;
        let overlaps = simulation.overlapping(&shape.collider(), pose, Filter::default()) == [sphere];
        assert!(clearance.abs() < 1e-4 || overlaps == (clearance < 0.0), "{shape:?} at {clearance}");
        if clearance > 0.01 {
            let direction = (center - pose.position + rng.next_unit_vector()).normalize();
            let hit = simulation.cast(&shape.collider(), pose, direction, 9.0, Filter::default());
            let relative_hit = hit.map(|hit| Hit {
                body: fixture.shapes[0].0,
                point: hit.point - direction * hit.distance,
                normal: -hit.normal,
                ..hit
            });
            fixture.assert_closest_hit(Ray::new(center, -direction), 0.5, 9.0, relative_hit, 1e-3);
            hit_count += usize::from(hit.is_some());
        }
    }
    assert!(hit_count > 100);
}

#[test]
fn shape_cast_stops_at_first_overlap() {
    let (mut rng, mut hit_count) = (Rng::new(5), 0);
    for shape in BOUNDED_SHAPES[..6].iter().cycle().take(600) {
        let (fixture, collider, filter) =
            (QueryFixture::random(&mut rng).with_slope(), shape.collider(), Filter::default());
        let (pose, direction) = (random_pose(&mut rng), rng.next_unit_vector());
        let overlapping =
            |offset: Vec3| fixture.simulation.overlapping(&collider, Isometry::from(offset) * pose, filter);
        if overlapping(Vec3::ZERO).is_empty() {
            let hit = fixture.simulation.cast(&collider, pose, direction, 12.0, filter);
            let clear_distance = hit.map_or(12.0, |hit| (hit.distance - 0.002).max(0.0));
            assert!(
                (1..=12).all(|sample| overlapping(direction * (clear_distance * sample as f32 / 12.0)).is_empty()),
                "{shape:?}"
            );
            if let Some(hit) = hit {
                let (body_distance, _, other) =
                    fixture.compute_distances(hit.point.as_dvec3()).find(|entry| entry.1 == hit.body).unwrap();
                let shape_distance =
                    shape.distance(pose.inverse().point(hit.point - direction * hit.distance).as_dvec3());
                assert!(
                    body_distance.abs().max(shape_distance.abs()) < 0.01,
                    "{shape:?} {shape_distance}, {other:?} {body_distance}"
                );
                assert!(overlapping(direction * (hit.distance + 0.01)).contains(&hit.body), "{shape:?} on {other:?}");
                hit_count += 1;
            }
        }
    }
    assert!(hit_count > 50);
}

#[test]
fn ray_cast_from_inside_shape_misses() {
    let mut rng = Rng::new(6);
    for shape in
        [TestShape::Sphere, TestShape::Box, TestShape::Capsule, TestShape::Cylinder, TestShape::Hull, TestShape::Plane]
    {
        let mut simulation = Simulation::default();
        simulation.add(Body::fixed(shape.collider())).unwrap();
        for _ in 0..50 {
            let ray = Ray::new(Vec3::Y * -0.03 + rng.next_unit_vector() * 0.015, rng.next_unit_vector());
            assert_eq!(simulation.cast_ray(ray, 50.0, Filter::default()), None, "{shape:?}");
        }
    }
}

#[test]
fn filter_excludes_layers_kinds_sensors_and_body() {
    let (mut simulation, sphere) = (Simulation::default(), Collider::sphere(0.4));
    let fixed = Body::fixed(sphere.clone());
    let bodies = [
        Body { sensor: true, ..fixed.clone() },
        Body { layer: 31, ..fixed },
        Body::kinematic(sphere.clone()),
        Body::dynamic(sphere.clone()),
    ];
    let ids: Vec<_> = (1..).zip(bodies).map(|(x, body)| simulation.add(body.at(Vec3::X * x as f32)).unwrap()).collect();
    for _ in 0..2 {
        let cases = [
            (Filter::default(), &ids[1..]),
            (Filter { include_sensors: true, ..Filter::default() }, &ids[..]),
            (Filter { ignores: 1 << 31, ..Filter::default() }, &ids[2..]),
            (Filter::excluding(ids[1]), &ids[2..]),
            (Filter { kind: Some(BodyKind::Dynamic), ..Filter::default() }, &ids[3..]),
            (Filter { ignores: !0, ..Filter::default() }, &[]),
        ];
        for (filter, expected) in cases {
            assert_eq!(simulation.within_reach(Vec3::ZERO, 9.0, filter), expected);
            let ray_hit = simulation.cast_ray(Ray::new(Vec3::ZERO, Vec3::X), 9.0, filter);
            let sphere_hit = simulation.cast(&sphere, Isometry::default(), Vec3::X, 9.0, filter);
            assert_eq!([ray_hit, sphere_hit].map(|hit| hit.map(|hit| hit.body)), [expected.first().copied(); 2]);
        }
        simulation.step();
    }
}

#[test]
fn cast_distance_scales_with_direction_and_invalid_queries_miss() {
    let (filter, sphere) = (Filter::default(), Collider::sphere(0.1));
    for shape in BOUNDED_SHAPES.into_iter().chain([TestShape::Plane]) {
        let mut simulation = Simulation::default();
        simulation.add(Body::fixed(shape.collider())).unwrap();
        let downward_ray = |length: f32| Ray::new(Vec3::Y * 5.0, Vec3::Y * -length);
        let clearance = shape.distance(DVec3::Y * 5.0) as f32;
        for length in [1e-6, 1.0, 1e6] {
            let hit = simulation.cast_ray(downward_ray(length), f32::INFINITY, filter).unwrap();
            assert!((hit.distance * length - clearance).abs() < 1e-4, "{shape:?} {hit:?}");
        }
        let nan_ray = Ray::new(Vec3::NAN, Vec3::Y);
        for (ray, max_distance) in [
            (downward_ray(0.0), 9.0),
            (downward_ray(f32::NAN), 9.0),
            (downward_ray(1.0), -1.0),
            (downward_ray(1.0), f32::NAN),
            (nan_ray, 9.0),
        ] {
            assert_eq!(simulation.cast_ray(ray, max_distance, filter), None, "{shape:?} {ray:?} {max_distance}");
            assert_eq!(simulation.cast(&sphere, ray.origin.into(), ray.direction, max_distance, filter), None);
        }
        for (point, radius) in [(Vec3::NAN, 9.0), (Vec3::ZERO, f32::NAN), (Vec3::ZERO, -0.01)] {
            assert_eq!(simulation.within_reach(point, radius, filter), [], "{shape:?} {radius}");
        }
    }
}
