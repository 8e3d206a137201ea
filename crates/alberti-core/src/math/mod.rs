//! Vectors, transforms, colors, geometric primitives and their intersection tests.
//!
//! Space is right-handed with +Y up, in meters. Transforms are named destination first, so that
//! adjacent spaces match in a product such as `camera_from_world * world_from_object`.

mod aabb;
mod angles;
mod color;
mod frustum;
mod isometry;
mod plane;
mod ray;
mod segment;
mod sphere;

pub use aabb::{Aabb, DAabb};
pub use angles::{Polar, rotation_from_degrees};
pub use color::{Color, ParseColorError, linear_from_srgb};
pub use frustum::{Containment, Frustum};
pub use glam::{
    Affine2, Affine3, DAffine3, DMat3, DMat4, DQuat, DVec2, DVec3, EulerRot, Mat3, Mat4, Quat, Vec2, Vec3, Vec4, dvec2,
    dvec3, vec2, vec3, vec4,
};
pub use isometry::Isometry;
pub use plane::{LinePlaneIntersection, Plane};
pub use ray::{Ray, TriangleHit};
pub use segment::Segment;
pub use sphere::Sphere;
