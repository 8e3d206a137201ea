//! Compares the distance algorithms with a random search over axes, which uses only the shapes' support distances.

use super::{FaceClipper, compute_separation};
use crate::shape::{Collider, ConvexProxy};
use alberti_core::math::{Aabb, Affine3, Quat, Vec3, vec3};
use alberti_core::{bvh::SweptAabb, rng::Rng, simd::SimdLevel};

/// A reference shape: the convex hull of the points, inflated by the radius.
struct PointCloud(Vec<Vec3>, f32);

fn random_shape(kind: usize, rng: &mut Rng) -> (Collider, PointCloud) {
    let size = rng.next_point_in(Aabb { min: Vec3::splat(0.1), max: Vec3::ONE });
    let mut random_points = |count: usize| (0..count).map(|_| rng.next_unit_vector() * size).collect::<Vec<_>>();
    let rim_points = |step: usize| {
        let (sine, cosine) = libm::sincosf(step as f32 * std::f32::consts::TAU / 200.0);
        [-1.0, 1.0].map(|sign| vec3(sine * size.x, sign * size.y, cosine * size.x))
    };
    match kind {
        0 => (Collider::sphere(size.x), PointCloud(vec![Vec3::ZERO], size.x)),
        1 => (Collider::capsule(size.x, 2.0 * size.y), PointCloud(vec![Vec3::Y * size.y, Vec3::Y * -size.y], size.x)),
        2 => (Collider::cuboid(size * 2.0), PointCloud(Aabb { min: -size, max: size }.corners().into(), 0.0)),
        3 => (Collider::cylinder(size.x, 2.0 * size.y), PointCloud((0..200).flat_map(rim_points).collect(), 0.0)),
        4 => {
            let points = random_points(12);
            (Collider::hull(&points).unwrap(), PointCloud(points, 0.0))
        }
        _ => {
            let points = random_points(3);
            (Collider::mesh([[points[0], points[1], points[2]]]).unwrap(), PointCloud(points, 0.0))
        }
    }
}

fn compute_axis_separation(normal: Vec3, a: &PointCloud, b: &PointCloud) -> f32 {
    let support_distance = |cloud: &PointCloud, direction: Vec3| {
        cloud.0.iter().fold(f32::MIN, |max_distance, point| point.dot(direction).max(max_distance)) + cloud.1
    };
    -support_distance(a, normal) - support_distance(b, -normal)
}

/// Returns the maximum separation over random axes: uniform at first, then ever closer to the best so far.
fn search_max_separation(a: &PointCloud, b: &PointCloud, rng: &mut Rng) -> f32 {
    let mut best = (f32::MIN, Vec3::X);
    for iteration in 0..1500 {
        let axis = (best.1
            + rng.next_unit_vector()
                * if iteration < 500 { 1000.0 } else { libm::expf((500 - iteration) as f32 / 150.0) })
        .normalize();
        best = std::cmp::max_by(best, (compute_axis_separation(axis, a, b), axis), |first, second| {
            first.0.total_cmp(&second.0)
        });
    }
    best.0
}

#[test]
fn separation_random_pairs_matches_axis_search() {
    let (mut rng, mut clipper) = (Rng::new(11), FaceClipper::default());
    for case in 0..900 {
        let [a, b] = [case % 5, case / 5 % 6].map(|kind| {
            let (collider, PointCloud(points, radius)) = random_shape(kind, &mut rng);
            let rotation = Quat::from_vec4(rng.next_unit_vector().extend(rng.next_in_range(-1.0..1.0))).normalize();
            let transform =
                Affine3::from_rotation_translation(rotation, rng.next_unit_vector() * rng.next_in_range(0.2..0.9));
            let cloud = PointCloud(
                points.iter().map(|&point| transform.transform_point3(point - collider.center_of_mass)).collect(),
                radius,
            );
            (collider, transform, cloud)
        });
        let enclosing_sweep = || SweptAabb::stationary(Aabb::from_points([Vec3::ZERO]).expanded(9.0));
        let mut proxies = Vec::new();
        a.0.for_each_proxy(&a.1, |proxy| proxies.push(*proxy));
        b.0.query_proxies(SimdLevel::default(), &b.1, enclosing_sweep, |proxy| {
            proxies.push(*proxy);
            0.0
        });
        let (actual, expected) =
            (compute_separation(&proxies[0], &proxies[1], f32::MAX), search_max_separation(&a.2, &b.2, &mut rng));
        assert!(
            (compute_axis_separation(actual.normal, &a.2, &b.2) - actual.distance).abs() < 1e-3,
            "case {case}: the distance does not match the normal in {actual:?}"
        );
        // The distance is only a lower bound for disjoint boxes, and for a capsule whose segment crosses a triangle.
        let is_lower_bound =
            (actual.witness_point.is_none() && expected > 0.0) || (case % 30 == 26 && expected < -proxies[0].radius);
        assert!(
            if is_lower_bound {
                (actual.distance > 0.0) == (expected > 0.0)
            } else {
                actual.distance > expected - 1e-3
            },
            "case {case}: expected distance {expected}, got {actual:?}"
        );

        let mut contact_count = 0;
        clipper.for_each_contact_point(&proxies[0], &proxies[1], &actual, 0.0, |contact| {
            contact_count += 1;
            for (proxy, point) in
                [(&proxies[0], contact.point), (&proxies[1], contact.point + actual.normal * contact.distance)]
            {
                let error = compute_separation(&ConvexProxy::sphere(point, 0.0), proxy, f32::MAX).distance;
                assert!(
                    error.abs() < 0.01 + 0.5 * actual.distance.abs(),
                    "case {case}: a contact point is {error} m from its surface"
                );
            }
        });
        assert!(
            contact_count > 0 || actual.distance > -1e-3 || actual.distance < -0.1,
            "case {case}: no contact points for {actual:?}"
        );
    }
}
