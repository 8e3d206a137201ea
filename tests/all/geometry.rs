//! Vector math and intersection tests, compared with textbook values and brute-force references.

use alberti::math::*;

const DOMAIN: Aabb = Aabb { min: Vec3::splat(-5.0), max: Vec3::splat(5.0) };

#[track_caller]
fn assert_near(actual: Vec3, expected: Vec3) {
    assert!(actual.abs_diff_eq(expected, 1e-4), "got {actual}, expected {expected}");
}

fn make_random_aabb(rng: &mut Rng) -> Aabb {
    Aabb::from_points([rng.next_point_in(DOMAIN), rng.next_point_in(DOMAIN)])
}

#[test]
fn vector_add_scale_and_length_are_exact() {
    assert_eq!(vec3(1.0, 2.0, 3.0) + vec3(4.0, 5.0, 6.0), vec3(5.0, 7.0, 9.0));
    assert_eq!(10.0 * vec3(9.0, 5.0, 2.0), vec3(90.0, 50.0, 20.0));
    assert_eq!(vec3(4.0, 2.0, 4.0).length(), 6.0);
}

#[test]
fn translation_offsets_point() {
    assert_eq!(Affine3::from_translation(5.0 * Vec3::Y).transform_point3(vec3(1.0, 2.0, 3.0)), vec3(1.0, 7.0, 3.0));
}

#[test]
fn rotation_about_z_matches_formula() {
    let mut rng = Rng::new(1);
    for _ in 0..100 {
        let (point, degrees) = (rng.next_point_in(DOMAIN), rng.next_in_range(-720.0..720.0));
        let (sin, cos) = libm::sincosf(degrees.to_radians());
        let expected = vec3(point.x * cos - point.y * sin, point.x * sin + point.y * cos, point.z);
        assert_near(rotation_from_degrees(degrees * Vec3::Z) * point, expected);
    }
}

#[test]
fn euler_rotation_order_is_x_y_z() {
    assert_near(rotation_from_degrees(vec3(90.0, 90.0, 0.0)) * Vec3::Y, Vec3::X);
    assert_near(rotation_from_degrees(vec3(0.0, 90.0, 90.0)) * Vec3::Z, Vec3::Y);
    assert_near(rotation_from_degrees(vec3(90.0, 0.0, 90.0)) * Vec3::Z, Vec3::X);
}

#[test]
fn polar_from_vector_gives_length_and_angle() {
    let polar = Polar::from_vector(vec2(6.0, 8.0));
    assert_eq!(polar.length, 10.0);
    assert!((polar.angle.to_degrees() - 53.13).abs() < 0.005);
    assert!(polar.to_vector().abs_diff_eq(vec2(6.0, 8.0), 1e-5));
    assert_eq!(Polar::from_vector(vec2(12.0, 5.0)).length, 13.0);
}

#[test]
fn sphere_contains_point_only_within_radius() {
    let (center, point) = (vec3(5.0, 5.0, 0.0), vec3(17.0, 10.0, 0.0));
    assert!(!Sphere { center, radius: 10.0 }.contains(point));
    assert!(Sphere { center, radius: 13.0 }.contains(point));
}

#[test]
fn line_plane_intersection_classifies_point_parallel_and_coplanar() {
    // x + 2y + 3z = 6
    let plane = Plane::through([6.0 * Vec3::X, 3.0 * Vec3::Y, 2.0 * Vec3::Z]).unwrap();
    let diverging_ray = Ray::new(Vec3::ZERO, Vec3::NEG_ONE);
    let LinePlaneIntersection::Point { point, distance } = plane.meet_line(diverging_ray) else {
        panic!("expected an intersection point")
    };
    assert_near(point, Vec3::ONE);
    assert!((distance + 1.0).abs() < 1e-6);
    assert_eq!(diverging_ray.hit_plane(plane), None);

    let in_plane_direction = vec3(1.0, 1.0, -1.0);
    assert_eq!(plane.meet_line(Ray::new(Vec3::ZERO, in_plane_direction)), LinePlaneIntersection::Parallel);
    assert_eq!(plane.meet_line(Ray::new(Vec3::ONE, in_plane_direction)), LinePlaneIntersection::Coplanar);
    assert_eq!(Plane::through([Vec3::ZERO, Vec3::ONE, Vec3::splat(2.0)]), None);
}

#[test]
fn ray_triangle_hit_matches_barycentrics() {
    let mut rng = Rng::new(2);
    for _ in 0..2000 {
        let [a, b, c, origin] = [(); 4].map(|()| rng.next_point_in(DOMAIN));
        let (u, v) = (rng.next_in_range(-0.5..1.0), rng.next_in_range(-0.5..1.0));
        let barycentrics = vec3(1.0 - u - v, u, v);
        let plane = Plane::through([a, b, c]).unwrap();
        if barycentrics.abs().min_element() < 0.01 || plane.distance_to(origin).abs() < 0.5 {
            continue;
        }
        let ray = Ray::from_points(origin, a * barycentrics.x + b * u + c * v);
        let hit = ray.hit_triangle([a, b, c]);
        assert_eq!(hit.is_some(), barycentrics.min_element() > 0.0);
        assert_eq!(Ray::new(origin, -ray.direction).hit_triangle([a, b, c]), None);
        if let Some(hit) = hit {
            assert_near(hit.barycentrics, barycentrics);
            assert!((hit.distance - 1.0).abs() < 1e-4);
            assert_eq!(hit.is_front_face, plane.distance_to(origin) > 0.0);
        }
    }
}

#[test]
fn ray_triangle_shared_edge_is_watertight() {
    let mut rng = Rng::new(3);
    for _ in 0..2000 {
        let [a, b, offset] = [(); 3].map(|()| rng.next_point_in(DOMAIN));
        let ray = Ray::from_points(rng.next_unit_vector() * 1000.0, a.lerp(b, rng.next_in_range(0.1..0.9)));
        let hits = [[a, b, a + offset], [b, a, a - offset]].map(|vertices| ray.hit_triangle(vertices));
        assert!(hits.iter().any(Option::is_some), "{ray:?}");
    }
}

/// Asserts that `actual` is the distance of the first hit, by marching along `ray` in steps of 0.05.
#[track_caller]
fn assert_first_hit(ray: Ray, actual: Option<f32>, signed_distance: impl Fn(Vec3) -> f32) {
    let steps =
        (0..400).map(|step| step as f32 * 0.05).take_while(|&distance| distance < actual.unwrap_or(f32::MAX) - 1e-3);
    assert!(
        steps.map(|distance| signed_distance(ray.at(distance))).all(|distance| distance > 0.0),
        "{ray:?} enters the shape before the reported hit"
    );
    assert!(
        actual.is_none_or(|distance| distance >= 0.0 && signed_distance(ray.at(distance)) < 1e-4),
        "{ray:?} reports a hit outside the shape"
    );
}

#[test]
fn ray_aabb_and_sphere_hits_match_ray_marching() {
    let (mut rng, mut hit_counts) = (Rng::new(4), [0; 2]);
    for iteration in 0..2000 {
        let mut ray = Ray::new(rng.next_point_in(DOMAIN), rng.next_unit_vector() * rng.next_in_range(1.0..2.0));
        if iteration % 2 == 0 {
            ray.direction[rng.next_index(3)] = 0.0;
        }
        let (bounds, sphere) = (
            make_random_aabb(&mut rng),
            Sphere { center: rng.next_point_in(DOMAIN), radius: rng.next_in_range(0.5..4.0) },
        );
        let actual = [ray.hit_box(bounds), ray.hit_sphere(sphere)];
        assert_first_hit(ray, actual[0], |point| bounds.closest_point(point).distance(point));
        assert_first_hit(ray, actual[1], |point| point.distance(sphere.center) - sphere.radius);
        hit_counts = [0, 1].map(|shape| hit_counts[shape] + usize::from(actual[shape].is_some()));
    }
    assert!(hit_counts.iter().all(|&count| count > 100), "{hit_counts:?}");
}

#[test]
fn ray_grazing_empty_and_distant_cases_are_exact() {
    assert_eq!(Ray::new(vec3(-7.0, 5.0, 5.0), Vec3::X).hit_box(DOMAIN), Some(2.0));
    assert_eq!(Ray::new(Vec3::ZERO, Vec3::ONE).hit_box(Aabb::EMPTY), None);
    let distant_sphere = Sphere { center: vec3(10_000.0, 0.0, 0.0), radius: 0.25 };
    assert_eq!(Ray::new(Vec3::ZERO, Vec3::X).hit_sphere(distant_sphere), Some(9_999.75));
}

#[test]
fn frustum_classification_matches_projection() {
    let mut rng = Rng::new(5);
    let mut observed_results = std::collections::BTreeSet::new();
    for iteration in 0..4000 {
        let rotation = rotation_from_degrees(rng.next_unit_vector() * 180.0);
        let world_from_camera = Affine3::from_rotation_translation(rotation, rng.next_point_in(DOMAIN));
        let (extent, far) =
            (vec2(rng.next_in_range(0.3..3.0), rng.next_in_range(0.3..3.0)), [8.0, f32::INFINITY][rng.next_index(2)]);
        let is_perspective = iteration % 2 == 0;
        let frustum = if is_perspective { Frustum::perspective } else { Frustum::orthographic }(extent, 0.5, far);
        let frustum = frustum.transformed(&world_from_camera);
        let is_visible = |point: Vec3| {
            let point = world_from_camera.inverse().transform_point3(point);
            let projected = point.truncate() / if is_perspective { -point.z } else { 1.0 };
            (0.5..=far).contains(&-point.z) && projected.abs().cmple(extent).all()
        };

        let bounds = make_random_aabb(&mut rng);
        let containment = frustum.classify_aabb(bounds);
        assert_eq!(containment == Containment::Inside, bounds.corners().into_iter().all(is_visible));
        let is_behind = |plane: &Plane| bounds.corners().iter().all(|&corner| plane.distance_to(corner) < 0.0);
        assert_eq!(containment == Containment::Outside, frustum.planes.iter().any(is_behind));
        let point = rng.next_point_in(bounds);
        assert_eq!(frustum.contains(point), is_visible(point));
        let sphere_containment = frustum.classify_sphere(Sphere::from_aabb(bounds));
        assert!(sphere_containment == containment || sphere_containment == Containment::Crossing);
        observed_results.insert(containment);
    }
    assert_eq!(observed_results.len(), 3);
}

#[test]
fn overlap_tests_include_touching() {
    let make_unit_aabb = |x: f32| Aabb { min: vec3(x, 0.0, 0.0), max: vec3(x + 1.0, 1.0, 1.0) };
    assert!(
        DOMAIN.overlaps(make_unit_aabb(5.0)) && !DOMAIN.overlaps(make_unit_aabb(5.1)) && !DOMAIN.overlaps(Aabb::EMPTY)
    );
    assert_eq!(DOMAIN.intersection(make_unit_aabb(4.5)).size(), vec3(0.5, 1.0, 1.0));
    let make_sphere = |radius| Sphere { center: vec3(8.0, 9.0, 0.0), radius };
    assert!(make_sphere(5.0).overlaps_aabb(DOMAIN) && !make_sphere(4.9).overlaps_aabb(DOMAIN));
    let other = Sphere { center: vec3(5.0, 5.0, 0.0), radius: 2.0 };
    assert!(make_sphere(3.0).overlaps(other) && !make_sphere(2.9).overlaps(other));
}

#[test]
fn rng_matches_splitmix64_and_is_uniform() {
    let mut rng = Rng::new(0);
    assert_eq!([rng.next_u64(), rng.next_u64()], [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
    let mut counts = [0; 6];
    (0..6000).for_each(|_| counts[rng.next_index(6)] += 1);
    assert!(counts.iter().all(|count| (900..1100).contains(count)), "{counts:?}");
    assert!((0..6000).map(|_| rng.next_unit_vector()).sum::<Vec3>().length() < 200.0);
}
