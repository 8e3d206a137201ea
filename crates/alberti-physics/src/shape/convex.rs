//! Convex shapes that have a volume.

use std::f32::consts::PI;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::convex_hull::ConvexHull;
use super::convex_proxy::{ConvexProxy, CoreShape};
use super::mass_properties::MassProperties;
use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::math::{Affine3, Mat3, Vec3, vec2, vec3};

/// The supported radii and lengths, in meters.
pub const SIZE_RANGE: RangeInclusive<f32> = 1e-4..=1e6;

/// A convex shape whose center of mass is at the origin, and whose axis is Y.
#[derive(Clone, Debug, Archive)]
pub enum ConvexShape {
    Sphere { radius: f32 },
    Capsule { radius: f32, half_length: f32 },
    Box { half_size: Vec3 },
    Cylinder { radius: f32, half_length: f32 },
    Hull(Arc<ConvexHull>),
}

impl ConvexShape {
    /// Fails if a dimension is outside [`SIZE_RANGE`].
    pub fn check(&self) -> Result<(), Invalid> {
        let check_size = |value: f32, field| Invalid::check_range(value, SIZE_RANGE, field);
        match *self {
            Self::Sphere { radius } => check_size(radius, "radius"),
            Self::Capsule { radius, half_length } | Self::Cylinder { radius, half_length } => {
                check_size(radius, "radius").and(check_size(2.0 * half_length, "length"))
            }
            Self::Box { half_size } => {
                half_size.to_array().into_iter().try_for_each(|half| check_size(2.0 * half, "size"))
            }
            Self::Hull(ref hull) => hull.radii.into_iter().try_for_each(|radius| check_size(2.0 * radius, "size")),
        }
    }

    #[inline]
    pub fn to_proxy(&self, world_from_local: &Affine3) -> ConvexProxy<'_> {
        let (core, radius) = match *self {
            Self::Sphere { radius } => (CoreShape::Point, radius),
            Self::Capsule { radius, half_length } => (CoreShape::Segment { half_length }, radius),
            Self::Box { half_size } => (CoreShape::Box { half_size }, 0.0),
            Self::Cylinder { radius, half_length } => (CoreShape::Cylinder { radius, half_length }, 0.0),
            Self::Hull(ref hull) => (CoreShape::Hull(hull), 0.0),
        };
        ConvexProxy::new(core, radius, world_from_local)
    }

    /// Returns the radii of the inscribed sphere and of the bounding sphere, both about the center of mass.
    pub fn radii(&self) -> [f32; 2] {
        match *self {
            Self::Sphere { radius } => [radius; 2],
            Self::Capsule { radius, half_length } => [radius, radius + half_length],
            Self::Box { half_size } => [half_size.min_element(), half_size.length()],
            Self::Cylinder { radius, half_length } => [radius.min(half_length), vec2(radius, half_length).length()],
            Self::Hull(ref hull) => hull.radii,
        }
    }

    pub fn mass_properties(&self) -> MassProperties {
        // `moments` are the principal moments of inertia per unit mass.
        let from_moments =
            |volume: f32, moments: Vec3| MassProperties { volume, inertia: Mat3::from_diagonal(moments * volume) };
        match *self {
            Self::Sphere { radius } => {
                from_moments(4.0 / 3.0 * PI * radius * radius * radius, Vec3::splat(0.4 * radius * radius))
            }
            Self::Box { half_size } => {
                let Vec3 { x, y, z } = half_size * half_size / 3.0;
                from_moments(8.0 * half_size.element_product(), vec3(y + z, x + z, x + y))
            }
            Self::Cylinder { radius, half_length } => {
                let transverse = radius * radius / 4.0 + half_length * half_length / 3.0;
                from_moments(
                    2.0 * PI * radius * radius * half_length,
                    vec3(transverse, radius * radius / 2.0, transverse),
                )
            }
            Self::Capsule { radius, half_length } => {
                let caps = Self::Sphere { radius }.mass_properties();
                let cylinder = Self::Cylinder { radius, half_length }.mass_properties();
                // Parallel axis theorem. A hemisphere's center of mass is 3/8 of the radius from its flat face.
                let cap_offset =
                    from_moments(caps.volume, vec3(1.0, 0.0, 1.0) * half_length * (half_length + 0.75 * radius));
                MassProperties {
                    volume: caps.volume + cylinder.volume,
                    inertia: caps.inertia + cylinder.inertia + cap_offset.inertia,
                }
            }
            Self::Hull(ref hull) => hull.mass_properties,
        }
    }
}
