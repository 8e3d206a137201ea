//! View frustums, and the plane tests of frustum culling.

use super::{Aabb, Affine3, Plane, Sphere, Vec2, Vec3};

/// A view volume: the intersection of the positive half-spaces of six planes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frustum {
    /// The left, right, bottom, top, near and far planes, with inward normals.
    pub planes: [Plane; 6],
}

/// The result of testing a bounding volume against a frustum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Containment {
    /// Entirely behind at least one plane.
    Outside,
    /// Intersecting a plane. The test is conservative: near an edge of the frustum, the volume may be outside.
    #[doc(alias = "Intersecting")]
    Crossing,
    /// Entirely in front of every plane.
    Inside,
}

impl Frustum {
    /// The frustum of a perspective camera at the origin that looks along -Z, between the depths `near` and `far`.
    /// `far` may be infinite. `tan_half_fov` holds the tangents of half the horizontal and vertical fields of view.
    #[inline]
    pub fn perspective(tan_half_fov: Vec2, near: f32, far: f32) -> Self {
        let side_plane = |inward: Vec3, slope: f32| Plane::new(Vec3::ZERO, inward.with_z(-slope));
        Self::from_side_planes(side_plane, tan_half_fov, near, far)
    }

    /// The frustum of an orthographic camera that looks along -Z, and extends `half_size` from that axis.
    #[inline]
    pub fn orthographic(half_size: Vec2, near: f32, far: f32) -> Self {
        Self::from_side_planes(|normal, extent| Plane { normal, offset: -extent }, half_size, near, far)
    }

    fn from_side_planes(side_plane: impl Fn(Vec3, f32) -> Plane, extent: Vec2, near: f32, far: f32) -> Self {
        let (left, right) = (side_plane(Vec3::X, extent.x), side_plane(Vec3::NEG_X, extent.x));
        let (bottom, top) = (side_plane(Vec3::Y, extent.y), side_plane(Vec3::NEG_Y, extent.y));
        let (near, far) = (Plane { normal: Vec3::NEG_Z, offset: near }, Plane { normal: Vec3::Z, offset: -far });
        Self { planes: [left, right, bottom, top, near, far] }
    }

    /// Transforms the frustum to another space, such as world space. `transform` must be invertible.
    #[inline]
    pub fn transformed(self, transform: &Affine3) -> Self {
        let normal_matrix = transform.matrix3.inverse().transpose();
        let planes = self.planes.map(|plane| {
            let normal = normal_matrix * plane.normal;
            let (offset, length) = (plane.offset + normal.dot(transform.translation), normal.length());
            Plane { normal: normal / length, offset: offset / length }
        });
        Self { planes }
    }

    /// Whether `point` is inside or on the boundary.
    #[inline]
    pub fn contains(&self, point: Vec3) -> bool {
        self.classify(point, |_| 0.0) == Containment::Inside
    }

    /// Tests an AABB against the frustum. An empty AABB is outside.
    #[inline]
    pub fn classify_aabb(&self, bounds: Aabb) -> Containment {
        if bounds.is_empty() {
            return Containment::Outside;
        }
        let half_size = bounds.half_size();
        self.classify(bounds.center(), |normal| normal.abs().dot(half_size))
    }

    /// Tests a sphere against the frustum.
    #[inline]
    pub fn classify_sphere(&self, sphere: Sphere) -> Containment {
        self.classify(sphere.center, |_| sphere.radius)
    }

    /// Tests a volume whose projection onto a plane normal extends ±`projected_radius(normal)` from `center`.
    #[inline]
    fn classify(&self, center: Vec3, projected_radius: impl Fn(Vec3) -> f32) -> Containment {
        let classify_against = |plane: &Plane| match (plane.distance_to(center), projected_radius(plane.normal)) {
            (distance, radius) if distance >= radius => Containment::Inside,
            (distance, radius) if distance < -radius => Containment::Outside,
            _ => Containment::Crossing,
        };
        self.planes.iter().map(classify_against).fold(Containment::Inside, Ord::min)
    }
}
