//! One convex part of a collider, with its transform: the only input of collision detection.

use std::f32::consts::FRAC_1_SQRT_2;

use super::convex_hull::ConvexHull;
use super::polygon::Polygon;
use alberti_core::math::{Aabb, Affine3, Mat3, Segment, Vec3, vec3};

/// A cylinder rolls on its side if the cosine between its axis and the contact normal is below this (within about
/// 3 degrees of perpendicular).
const MAX_ROLLING_COSINE: f32 = 0.05;
/// A hull face contains the support vertex if it is within this fraction of the bounding radius of the face's plane.
const FACE_VERTEX_TOLERANCE: f32 = 1e-3;

/// A transformed convex shape: all points within `radius` of a core shape.
#[derive(Clone, Copy)]
pub struct ConvexProxy<'a> {
    pub core: CoreShape<'a>,
    /// Convex radius, in meters. Zero except for spheres and capsules.
    pub radius: f32,
    /// World-space position of the local origin, or a triangle's centroid.
    pub center: Vec3,
    /// Rotation from local to world space. Its columns are the local X, Y and Z axes.
    pub axes: Mat3,
}

/// The shape of a proxy before its convex radius is applied.
#[derive(Clone, Copy)]
pub enum CoreShape<'a> {
    Point,
    Segment {
        half_length: f32,
    },
    Box {
        half_size: Vec3,
    },
    Cylinder {
        radius: f32,
        half_length: f32,
    },
    Hull(&'a ConvexHull),
    /// `vertices` and `normal` are in world space. `adjacent_offsets` are in the mesh's local space.
    Triangle {
        vertices: [Vec3; 3],
        normal: Vec3,
        adjacent_offsets: &'a [Vec3; 3],
    },
    /// All points whose local y is at most zero.
    HalfSpace,
}

/// The face or edge of a proxy that best faces a direction.
#[derive(Default)]
pub struct SupportFace {
    /// World-space vertices, counterclockwise as seen from outside. Empty for a half-space.
    pub vertices: Polygon,
    /// Unit outward normal; zero for an edge.
    pub normal: Vec3,
}

impl<'a> ConvexProxy<'a> {
    #[inline]
    pub fn new(core: CoreShape<'a>, radius: f32, world_from_local: &Affine3) -> Self {
        Self { core, radius, center: world_from_local.translation, axes: world_from_local.matrix3 }
    }

    pub fn sphere(center: Vec3, radius: f32) -> Self {
        Self { core: CoreShape::Point, radius, center, axes: Mat3::IDENTITY }
    }

    /// Returns the proxy translated by `offset`. Not valid for a triangle, whose vertices are in world space.
    #[inline]
    pub fn translated(&self, offset: Vec3) -> Self {
        Self { center: self.center + offset, ..*self }
    }

    /// Returns the radius of the inscribed sphere about `center`; zero for a triangle or a half-space.
    pub fn inner_radius(&self) -> f32 {
        match self.core {
            CoreShape::Box { half_size } => half_size.min_element(),
            CoreShape::Cylinder { radius, half_length } => radius.min(half_length),
            CoreShape::Hull(hull) => hull.radii[0],
            _ => self.radius,
        }
    }

    /// Returns the core of a sphere or capsule, or the axis of a cylinder.
    #[inline]
    pub fn segment(&self) -> Segment {
        match self.core {
            CoreShape::Segment { half_length } | CoreShape::Cylinder { half_length, .. } => {
                Segment(self.center - self.axes.y_axis * half_length, self.center + self.axes.y_axis * half_length)
            }
            _ => Segment(self.center, self.center),
        }
    }

    /// Returns the world-space AABB. Not valid for a triangle or a half-space.
    #[inline(always)]
    pub fn bounds(&self) -> Aabb {
        let axis = self.axes.y_axis;
        let half_size = match self.core {
            CoreShape::Segment { half_length } => axis.abs() * half_length,
            CoreShape::Box { half_size } => self.axes.abs() * half_size,
            CoreShape::Cylinder { radius, half_length } => {
                axis.abs() * half_length + (1.0 - axis * axis).max(Vec3::ZERO).map(f32::sqrt) * radius
            }
            CoreShape::Hull(hull) => {
                return hull.bounds.transformed(&Affine3::from_mat3_translation(self.axes, self.center));
            }
            _ => Vec3::ZERO,
        };
        Aabb { min: self.center - half_size, max: self.center + half_size }.expanded(self.radius)
    }

    /// Support function: returns a point of the core that is farthest along `direction`.
    #[inline]
    pub fn support(&self, direction: Vec3) -> Vec3 {
        // Adding 0.0 converts -0.0 to +0.0.
        let signed_extent = |axis: Vec3, length: f32| axis * length.copysign(axis.dot(direction) + 0.0);
        let Mat3 { x_axis, y_axis, z_axis } = self.axes;
        match self.core {
            CoreShape::Point | CoreShape::HalfSpace => self.center,
            CoreShape::Segment { half_length } => self.center + signed_extent(y_axis, half_length),
            CoreShape::Box { half_size } => {
                self.center
                    + signed_extent(x_axis, half_size.x)
                    + signed_extent(y_axis, half_size.y)
                    + signed_extent(z_axis, half_size.z)
            }
            CoreShape::Cylinder { radius, half_length } => {
                self.center + signed_extent(y_axis, half_length) + self.radial_direction(direction) * radius
            }
            CoreShape::Hull(hull) => {
                self.center + self.axes * find_support_vertex(&hull.vertices, self.axes.transpose() * direction)
            }
            CoreShape::Triangle { ref vertices, .. } => find_support_vertex(vertices, direction),
        }
    }

    /// Returns the maximum of `(point - center) · direction` over the core.
    #[inline(always)]
    pub fn compute_extent(&self, direction: Vec3) -> f32 {
        match self.core {
            CoreShape::Point => 0.0,
            CoreShape::Segment { half_length } => self.axes.y_axis.dot(direction).abs() * half_length,
            CoreShape::Box { half_size } => (self.axes.transpose() * direction).abs().dot(half_size),
            _ => (self.support(direction) - self.center).dot(direction),
        }
    }

    /// Returns the unit vector perpendicular to local Y that is closest to `direction`.
    fn radial_direction(&self, direction: Vec3) -> Vec3 {
        self.axes * vec3(self.axes.x_axis.dot(direction), 0.0, self.axes.z_axis.dot(direction)).normalize_or(Vec3::X)
    }

    /// Returns the distance from the surface that faces the unit vector `direction` to the center of rolling. Zero
    /// for a shape that does not roll.
    #[inline]
    pub fn rolling_radius(&self, direction: Vec3) -> f32 {
        match self.core {
            CoreShape::Cylinder { radius, .. } if self.axes.y_axis.dot(direction).abs() < MAX_ROLLING_COSINE => radius,
            _ => self.radius,
        }
    }

    /// Overwrites `face` with the face or edge that best faces the unit vector `direction`.
    #[inline]
    pub fn compute_support_face(&self, direction: Vec3, face: &mut SupportFace) {
        face.vertices.clear();
        let mut add_vertex = |vertex: Vec3| face.vertices.push(vertex);
        face.normal = match self.core {
            CoreShape::Point | CoreShape::Segment { .. } => {
                let Segment(start, end) = self.segment();
                [start, end].into_iter().for_each(|endpoint| add_vertex(endpoint + direction * self.radius));
                Vec3::ZERO
            }
            CoreShape::Box { half_size } => {
                let local_direction = self.axes.transpose() * direction;
                let axis = local_direction.abs().max_position();
                let axes = [self.axes.x_axis, self.axes.y_axis, self.axes.z_axis];
                let [outward, right, up] =
                    [axis, (axis + 1) % 3, (axis + 2) % 3].map(|axis| axes[axis] * half_size[axis]);
                let sign = if local_direction[axis] < 0.0 { -1.0 } else { 1.0 };
                let (face_center, up) = (self.center + outward * sign, up * sign);
                [right + up, up - right, -right - up, right - up]
                    .into_iter()
                    .for_each(|offset| add_vertex(face_center + offset));
                axes[axis] * sign
            }
            CoreShape::Cylinder { radius, half_length } => {
                let (cosine, rim_offset) = (self.axes.y_axis.dot(direction), self.radial_direction(direction) * radius);
                if cosine.abs() < FRAC_1_SQRT_2 {
                    let Segment(start, end) = self.segment();
                    [start, end].into_iter().for_each(|endpoint| add_vertex(endpoint + rim_offset));
                    Vec3::ZERO
                } else {
                    // The cap is approximated by an octagon that has a vertex at the rim's support point.
                    let normal = if cosine < 0.0 { -self.axes.y_axis } else { self.axes.y_axis };
                    (0..8).fold(rim_offset, |offset, _| {
                        add_vertex(self.center + normal * half_length + offset);
                        (offset + normal.cross(offset)) * FRAC_1_SQRT_2
                    });
                    normal
                }
            }
            CoreShape::Hull(hull) => {
                let local_direction = self.axes.transpose() * direction;
                let support_vertex = find_support_vertex(&hull.vertices, local_direction);
                // The bonus of 2 spans the range of a cosine, so faces that contain the support vertex rank first.
                let score = |index: usize| {
                    let plane = hull.faces[index].0;
                    plane.normal.dot(local_direction)
                        + if plane.distance_to(support_vertex) > -FACE_VERTEX_TOLERANCE * hull.radii[1] {
                            2.0
                        } else {
                            0.0
                        }
                };
                let scores = (0..hull.faces.len()).map(|index| (score(index), index));
                let (_, best) = scores.fold((f32::MIN, 0), |best, next| if next.0 > best.0 { next } else { best });
                hull.faces[best].1.iter().for_each(|&vertex| add_vertex(self.center + self.axes * vertex));
                self.axes * hull.faces[best].0.normal
            }
            CoreShape::Triangle { vertices: [a, b, c], normal, .. } => {
                let is_front = normal.dot(direction) >= 0.0;
                (if is_front { [a, b, c] } else { [a, c, b] }).into_iter().for_each(add_vertex);
                if is_front { normal } else { -normal }
            }
            CoreShape::HalfSpace => self.axes.y_axis,
        };
    }
}

/// Returns the first of `vertices` that is farthest along `direction`.
fn find_support_vertex(vertices: &[Vec3], direction: Vec3) -> Vec3 {
    let mut best = (f32::NEG_INFINITY, vertices[0]);
    for &vertex in vertices {
        if vertex.dot(direction) > best.0 {
            best = (vertex.dot(direction), vertex);
        }
    }
    best.1
}
