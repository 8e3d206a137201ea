//! Planes, and their intersections with lines and rays.

use super::{Ray, Vec3};
use crate::archive::Archive;

/// Bound on the rounding error of a dot product, relative to the sum of the magnitudes of its terms.
const DOT_PRODUCT_TOLERANCE: f32 = 4.0 * f32::EPSILON;

/// The points `p` for which `normal · p = offset`.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Plane {
    /// The unit normal, which points to the front side.
    pub normal: Vec3,
    /// The signed distance from the origin to the plane, along `normal`.
    pub offset: f32,
}

/// The intersection of an infinite line with a plane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinePlaneIntersection {
    /// The line intersects the plane at one point.
    Point {
        /// The intersection point.
        point: Vec3,
        /// The line parameter of `point`, in multiples of the line's direction. It is negative behind the origin.
        distance: f32,
    },
    /// The line is parallel to the plane and does not intersect it.
    Parallel,
    /// The line lies in the plane.
    Coplanar,
}

impl Plane {
    /// Creates the plane through `point` with the given `normal`, which must be nonzero but need not be normalized.
    #[inline]
    pub fn new(point: Vec3, normal: Vec3) -> Self {
        let normal = normal.normalize();
        Self { normal, offset: normal.dot(point) }
    }

    /// Creates the plane through three points, which wind counterclockwise as seen from its front. Returns `None` if
    /// they are collinear.
    #[doc(alias = "from_points")]
    #[inline]
    pub fn through([a, b, c]: [Vec3; 3]) -> Option<Self> {
        (b - a).cross(c - a).try_normalize().map(|normal| Self { normal, offset: normal.dot(a) })
    }

    /// The signed distance to `point`, which is positive in front of the plane.
    #[doc(alias = "signed_distance")]
    #[inline]
    pub fn distance_to(self, point: Vec3) -> f32 {
        self.normal.dot(point) - self.offset
    }

    /// The orthogonal projection of `point` onto the plane.
    #[inline]
    pub fn closest_point(self, point: Vec3) -> Vec3 {
        point - self.normal * self.distance_to(point)
    }

    /// Intersects the plane with the infinite line that contains the ray `line`, at the parameter
    /// `t = (offset - normal · origin) / (normal · direction)`. A line within rounding error of parallel is parallel.
    #[doc(alias = "intersect_line")]
    #[inline]
    pub fn meet_line(self, line: Ray) -> LinePlaneIntersection {
        let error_bound = |vector: Vec3| DOT_PRODUCT_TOLERANCE * self.normal.abs().dot(vector.abs());
        let (origin_distance, normal_speed) = (self.distance_to(line.origin), self.normal.dot(line.direction));
        if normal_speed.abs() > error_bound(line.direction) {
            let distance = -origin_distance / normal_speed;
            LinePlaneIntersection::Point { point: line.at(distance), distance }
        } else if origin_distance.abs() > error_bound(line.origin) {
            LinePlaneIntersection::Parallel
        } else {
            LinePlaneIntersection::Coplanar
        }
    }
}

impl Ray {
    /// The distance to the intersection with `plane`, from either side. It is zero if the ray lies in the plane.
    #[doc(alias = "intersect_plane")]
    #[inline]
    pub fn hit_plane(self, plane: Plane) -> Option<f32> {
        match plane.meet_line(self) {
            LinePlaneIntersection::Point { distance, .. } => (distance >= 0.0).then_some(distance),
            LinePlaneIntersection::Parallel => None,
            LinePlaneIntersection::Coplanar => Some(0.0),
        }
    }
}
