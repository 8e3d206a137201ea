//! Rays, and their first intersections with triangles, AABBs and spheres.

use super::{Aabb, Affine3, DVec3, Sphere, Vec3};
use crate::archive::Archive;

/// The half-line `origin + t * direction` for `t ≥ 0`. Distances are values of `t`, so they are in meters if
/// `direction` is a unit vector.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Ray {
    /// The point at distance zero.
    pub origin: Vec3,
    /// The direction, which must be nonzero but need not be normalized.
    pub direction: Vec3,
}

/// The intersection of a ray with a triangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TriangleHit {
    /// The ray parameter of the hit point, in multiples of the ray's direction.
    pub distance: f32,
    /// The barycentric coordinates of the hit point, one per vertex. They sum to one.
    pub barycentrics: Vec3,
    /// Whether the vertices wind counterclockwise as seen from the ray's origin.
    pub is_front_face: bool,
}

impl Ray {
    /// Creates a ray. `direction` is not normalized.
    #[inline]
    pub fn new(origin: Vec3, direction: Vec3) -> Self {
        Self { origin, direction }
    }

    /// Creates the ray that is at `origin` at distance 0, and at `target` at distance 1.
    #[inline]
    pub fn from_points(origin: Vec3, target: Vec3) -> Self {
        Self::new(origin, target - origin)
    }

    /// The point `origin + direction * distance`.
    #[inline]
    pub fn at(self, distance: f32) -> Vec3 {
        self.origin + self.direction * distance
    }

    /// Transforms the ray to another space. The direction is not renormalized, so each point keeps its distance.
    #[inline]
    pub fn transformed(self, transform: &Affine3) -> Self {
        Self::new(transform.transform_point3(self.origin), transform.transform_vector3(self.direction))
    }

    /// Intersects the ray with a triangle, from either side and including its edges. The test is watertight: no ray
    /// passes between two triangles that share an edge. A ray that is coplanar with the triangle misses it.
    ///
    /// With the vertices relative to the origin, the edge function of edge `bc` is the scalar triple product
    /// `direction · (b × c)`, which is proportional to the barycentric coordinate of `a`. See Ericson, "Real-Time
    /// Collision Detection" (2005), section 5.3.4.
    #[doc(alias = "intersect_triangle")]
    #[inline]
    pub fn hit_triangle(self, vertices: [Vec3; 3]) -> Option<TriangleHit> {
        // In `f32`, the cross products of a small, distant triangle would cancel.
        let [a, b, c] = vertices.map(|vertex| vertex.as_dvec3() - self.origin.as_dvec3());
        let direction = self.direction.as_dvec3();
        // The adjacent triangle computes exactly the negated value for a shared edge.
        let edge_values = [b.cross(c), c.cross(a), a.cross(b)].map(|edge_normal| direction.dot(edge_normal));
        let edge_sum: f64 = edge_values.iter().sum();
        let barycentrics = DVec3::from(edge_values) / edge_sum;
        if edge_sum == 0.0 || barycentrics.min_element() < 0.0 {
            return None;
        }
        let distance =
            (a * barycentrics.x + b * barycentrics.y + c * barycentrics.z).dot(direction) / direction.length_squared();
        (distance >= 0.0).then(|| TriangleHit {
            distance: distance as f32,
            barycentrics: barycentrics.as_vec3(),
            is_front_face: edge_sum < 0.0,
        })
    }

    /// The distance to the intersection with a solid AABB, including its boundary. It is zero if the origin is inside.
    ///
    /// This is the slab test of Kay and Kajiya, "Ray Tracing Complex Scenes" (1986).
    #[doc(alias = "intersect_aabb")]
    #[inline]
    pub fn hit_box(self, bounds: Aabb) -> Option<f32> {
        let (mut entry, mut exit) = (0.0, f32::INFINITY);
        for axis in 0..3 {
            let (low, high) = (bounds.min[axis] - self.origin[axis], bounds.max[axis] - self.origin[axis]);
            let direction = self.direction[axis];
            if direction == 0.0 {
                if low > 0.0 || high < 0.0 {
                    return None;
                }
                continue;
            }
            let (near, far) =
                if direction > 0.0 { (low / direction, high / direction) } else { (high / direction, low / direction) };
            // Compare and select, because `max` and `min` order 0 and -0 differently on different platforms.
            entry = if near > entry { near } else { entry };
            exit = if far < exit { far } else { exit };
        }
        (entry <= exit).then_some(entry)
    }

    /// The distance to the intersection with a solid sphere. It is zero if the origin is inside.
    #[doc(alias = "intersect_sphere")]
    #[inline]
    pub fn hit_sphere(self, sphere: Sphere) -> Option<f32> {
        if sphere.contains(self.origin) {
            return Some(0.0);
        }
        // Subtracting half the chord from the closest approach is accurate for a distant sphere, where the quadratic
        // formula suffers from cancellation.
        let (to_center, direction_length_squared) = (sphere.center - self.origin, self.direction.length_squared());
        let closest = to_center.dot(self.direction) / direction_length_squared;
        let half_chord_squared = sphere.radius * sphere.radius - to_center.distance_squared(self.direction * closest);
        (closest > 0.0 && half_chord_squared >= 0.0)
            .then(|| (closest - (half_chord_squared / direction_length_squared).sqrt()).max(0.0))
    }
}
