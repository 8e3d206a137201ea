//! Axis-aligned bounding boxes (AABBs), in single and double precision.

use super::{Affine3, DAffine3, DVec3, Vec3};
use crate::archive::Archive;

macro_rules! define_aabb {
    ($(#[$doc:meta])* $name:ident, $scalar:ident, $vector:ident, $transform:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Archive)]
        pub struct $name {
            /// The minimum coordinate on each axis.
            pub min: $vector,
            /// The maximum coordinate on each axis.
            pub max: $vector,
        }

        impl $name {
            /// The AABB that contains no point. It is the identity of [`Self::union`].
            pub const EMPTY: Self = Self { min: $vector::INFINITY, max: $vector::NEG_INFINITY };

            /// The smallest AABB that contains `points`, or [`Self::EMPTY`] if there are none.
            #[inline]
            pub fn from_points(points: impl IntoIterator<Item = $vector>) -> Self {
                points.into_iter().fold(Self::EMPTY, |bounds, point| bounds.union(Self { min: point, max: point }))
            }

            /// The smallest AABB that contains both `self` and `other`.
            #[inline]
            pub fn union(self, other: Self) -> Self {
                Self { min: self.min.min(other.min), max: self.max.max(other.max) }
            }

            /// Whether `min` exceeds `max` on any axis. An AABB of a single point is not empty.
            #[inline]
            pub fn is_empty(self) -> bool {
                self.min.cmpgt(self.max).any()
            }

            /// The midpoint of `min` and `max`.
            #[inline]
            pub fn center(self) -> $vector {
                self.min * 0.5 + self.max * 0.5
            }

            /// The half extent on each axis.
            #[inline]
            pub fn half_size(self) -> $vector {
                self.max * 0.5 - self.min * 0.5
            }

            /// The eight corners. Bits 0, 1 and 2 of the index select `max` on the X, Y and Z axes.
            #[inline]
            pub fn corners(self) -> [$vector; 8] {
                std::array::from_fn(|index| {
                    $vector::select([index & 1 != 0, index & 2 != 0, index & 4 != 0].into(), self.max, self.min)
                })
            }

            /// The smallest AABB that contains this one after `transform`. An empty AABB stays empty.
            #[inline]
            pub fn transformed(self, transform: &$transform) -> Self {
                if self.is_empty() {
                    return self;
                }
                // Arvo, "Transforming Axis-Aligned Bounding Boxes" (1990), in center and half extent form.
                let center = transform.transform_point3(self.center());
                let half_size = transform.matrix3.abs() * self.half_size();
                Self { min: center - half_size, max: center + half_size }
            }

            /// The AABB with each face moved outward by `margin`.
            #[inline]
            pub fn expanded(self, margin: $scalar) -> Self {
                Self { min: self.min - margin, max: self.max + margin }
            }

            /// The AABB of the volume that this one sweeps when it is translated by `displacement`.
            #[inline]
            pub fn swept(self, displacement: $vector) -> Self {
                Self {
                    min: self.min + displacement.min($vector::ZERO),
                    max: self.max + displacement.max($vector::ZERO),
                }
            }

            /// The extent on each axis, `max - min`.
            #[inline]
            pub fn size(self) -> $vector {
                self.max - self.min
            }

            /// Whether `point` is inside or on the boundary.
            #[inline]
            pub fn contains(self, point: $vector) -> bool {
                point.cmpge(self.min).all() && point.cmple(self.max).all()
            }

            /// The AABB of the points in both `self` and `other`, or [`Self::EMPTY`] if they are disjoint.
            #[inline]
            pub fn intersection(self, other: Self) -> Self {
                let overlap = Self { min: self.min.max(other.min), max: self.max.min(other.max) };
                if overlap.is_empty() { Self::EMPTY } else { overlap }
            }

            /// Whether the AABBs intersect. Touching boundaries count.
            #[inline]
            pub fn overlaps(self, other: Self) -> bool {
                (self.min.max(other.min).cmple(self.max.min(other.max))).all()
            }

            /// The point of the AABB that is closest to `point`, which is `point` itself if it is inside.
            #[inline]
            pub fn closest_point(self, point: $vector) -> $vector {
                point.max(self.min).min(self.max)
            }
        }
    };
}

define_aabb! {
    /// An axis-aligned bounding box. It includes its boundary.
    Aabb, f32, Vec3, Affine3
}

define_aabb! {
    /// A double-precision axis-aligned bounding box, for the possibly large coordinates of a model file.
    DAabb, f64, DVec3, DAffine3
}
