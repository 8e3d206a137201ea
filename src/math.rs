//! Vectors, transforms, colors, geometric primitives and their intersection tests, a seeded random number generator,
//! and SIMD level selection.
//!
//! Space is right-handed with +Y up, in meters. Transforms are named destination first, so that
//! adjacent spaces match in a product such as `camera_from_world * world_from_object`.
//!
//! ```
//! use alberti::math::{Plane, Ray, Vec3, vec3};
//!
//! let (ray, floor) = (Ray::new(vec3(0.0, 5.0, 0.0), vec3(1.0, -1.0, 0.0)), Plane::new(Vec3::ZERO, Vec3::Y));
//! assert_eq!(ray.hit_plane(floor).map(|distance| ray.at(distance)), Some(vec3(5.0, 0.0, 0.0)));
//! ```

pub use alberti_core::math::{
    Aabb, Affine2, Affine3, Color, Containment, DAabb, DAffine3, DMat3, DMat4, DQuat, DVec2, DVec3, EulerRot, Frustum,
    Isometry, LinePlaneIntersection, Mat3, Mat4, ParseColorError, Plane, Polar, Quat, Ray, Segment, Sphere,
    TriangleHit, Vec2, Vec3, Vec4, dvec2, dvec3, linear_from_srgb, rotation_from_degrees, vec2, vec3, vec4,
};
pub use alberti_core::rng::Rng;
pub use alberti_core::simd::SimdLevel;
