//! The unit meshes that all shapes share.

use std::hash::Hash;

use crate::archive::Archive;
use crate::math::{Vec2, Vec3, vec3};
use crate::model::{Mesh, Shape};
use crate::scene::desc::ShapeKind;

/// The upper bound on a capsule's `length / radius`, which keeps its unit mesh finite.
const MAX_CAPSULE_RATIO: f32 = 1e6;
/// The lower bound on a torus's `tube_radius / radius`, which is a divisor of its scale.
const MIN_TORUS_RATIO: f32 = 1e-6;

/// A shape of unit size. Every shape is a scaled unit shape, so the number of meshes does not grow with the number of
/// sizes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Archive)]
pub(crate) struct UnitShape {
    name: ShapeKind,
    /// The `f32` bits of a capsule's length or a torus's tube radius, relative to `radius`. Scaling cannot change it.
    ratio: u32,
}

impl UnitShape {
    /// Returns the unit shape for `shape`, and the scale that gives it the outer dimensions of `shape`.
    pub fn from_shape(shape: Shape) -> (Self, Vec3) {
        let (name, ratio, scale) = match shape {
            Shape::Box { size } => (ShapeKind::Box, 0.0, size),
            Shape::Plane { size } => (ShapeKind::Plane, 0.0, vec3(size.x, size.max_element(), size.y)),
            Shape::Sphere { radius } => (ShapeKind::Sphere, 0.0, Vec3::splat(radius)),
            Shape::Cylinder { radius, length } => (ShapeKind::Cylinder, 0.0, vec3(radius, length, radius)),
            Shape::Cone { radius, length } => (ShapeKind::Cone, 0.0, vec3(radius, length, radius)),
            Shape::Capsule { radius, length } => {
                let unit_length = quantize_ratio((length / radius).min(MAX_CAPSULE_RATIO));
                (ShapeKind::Capsule, unit_length, vec3(radius, (length + 2.0 * radius) / (unit_length + 2.0), radius))
            }
            Shape::Torus { radius, tube_radius } => {
                let unit_tube_radius = quantize_ratio((tube_radius / radius).max(MIN_TORUS_RATIO));
                let scale_xz = (radius + tube_radius) / (1.0 + unit_tube_radius);
                (ShapeKind::Torus, unit_tube_radius, vec3(scale_xz, tube_radius / unit_tube_radius, scale_xz))
            }
        };
        (Self { name, ratio: ratio.to_bits() }, scale)
    }

    pub fn build_mesh(self) -> Mesh {
        let ratio = f32::from_bits(self.ratio);
        let shape = match self.name {
            ShapeKind::Box => Shape::Box { size: Vec3::ONE },
            ShapeKind::Plane => Shape::Plane { size: Vec2::ONE },
            ShapeKind::Sphere => Shape::Sphere { radius: 1.0 },
            ShapeKind::Cylinder => Shape::Cylinder { radius: 1.0, length: 1.0 },
            ShapeKind::Cone => Shape::Cone { radius: 1.0, length: 1.0 },
            ShapeKind::Capsule => Shape::Capsule { radius: 1.0, length: ratio },
            ShapeKind::Torus => Shape::Torus { radius: 1.0, tube_radius: ratio },
        };
        shape.mesh().expect("a shape of finite size is a valid mesh")
    }
}

/// Rounds `ratio` to 8 mantissa bits, so that similar shapes share a mesh. The relative error, at most 0.2%, is
/// comparable to the tessellation error.
fn quantize_ratio(ratio: f32) -> f32 {
    f32::from_bits((ratio.to_bits() + (1 << 14)) & !((1 << 15) - 1))
}
