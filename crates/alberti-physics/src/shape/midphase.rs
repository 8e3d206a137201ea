//! The midphase: selects the convex parts of a compound or a mesh that a query or another collider may touch.

use super::collider::{Collider, ColliderGeometry};
use super::convex_proxy::{ConvexProxy, CoreShape};
use alberti_core::bvh::SweptAabb;
use alberti_core::math::{Affine3, Mat3, Vec3};
use alberti_core::simd::SimdLevel;

/// The placement and relative motion of two colliders.
pub struct PairQuery {
    pub simd_level: SimdLevel,
    pub world_from_first: Affine3,
    pub world_from_second: Affine3,
    /// The world-space motion of the first collider relative to the second, in meters.
    pub displacement: Vec3,
    /// The separation, anywhere along `displacement`, up to which parts must be visited, in meters.
    pub max_distance: f32,
}

impl Collider {
    /// Calls `visit` with each world-space proxy that a swept AABB may intersect. `visit` returns the
    /// sweep's new maximum time. `get_sweep` is called only for geometry that has a BVH.
    #[inline]
    pub(crate) fn query_proxies<'a>(
        &'a self,
        simd_level: SimdLevel,
        world_from_local: &Affine3,
        get_sweep: impl FnOnce() -> SweptAabb,
        visit: impl FnMut(&ConvexProxy<'a>) -> f32,
    ) {
        self.query_proxies_local(simd_level, world_from_local, || to_local_sweep(get_sweep(), world_from_local), visit);
    }

    /// Calls `visit` with the world-space proxies of each part of `self` and each part of `second` that it may touch.
    /// Returns a lower bound on the distance between the parts that it skips, in meters.
    #[inline]
    pub(crate) fn query_proxy_pairs(
        &self,
        second: &Self,
        query: &PairQuery,
        mut visit: impl FnMut(&ConvexProxy, &ConvexProxy),
    ) -> f32 {
        let PairQuery { simd_level, world_from_first, world_from_second, displacement, max_distance } = query;
        // A BVH does not report the distance of the leaves that it skips.
        let queried_distance = if second.is_convex() { f32::MAX } else { 0.0 };
        let ColliderGeometry::Compound(compound) = &self.geometry else {
            self.for_each_proxy(world_from_first, |first| {
                let get_local_sweep = || {
                    let bounds = first.bounds().swept(*displacement).expanded(*max_distance);
                    to_local_sweep(SweptAabb::stationary(bounds), world_from_second)
                };
                second.query_overlaps(*simd_level, world_from_second, get_local_sweep, |proxy| visit(first, proxy));
            });
            return queried_distance;
        };
        // Children are tested in the local space of `second`, where its AABBs are tight.
        let second_from_world = world_from_second.matrix3.transpose();
        let second_from_first = Affine3::from_mat3_translation(
            second_from_world * world_from_first.matrix3,
            second_from_world * (world_from_first.translation - world_from_second.translation),
        );
        let (bounds, local_displacement) = (second.bounds(&Affine3::IDENTITY), second_from_world * *displacement);
        let (search_distance, mut skipped_distance) = (max_distance + displacement.length(), f32::MAX);
        for child in &compound.children {
            let center = second_from_first.transform_point3(child.transform.translation);
            let box_distance = center.distance(center.max(bounds.min).min(bounds.max));
            let distance = box_distance.max(center.length() - second.bounding_radius) - child.bounding_radius;
            if distance > search_distance {
                skipped_distance = skipped_distance.min(distance);
                continue;
            }
            skipped_distance = skipped_distance.min(queried_distance);
            let get_local_sweep = || {
                let child_bounds = child.to_proxy(&second_from_first).bounds();
                SweptAabb::stationary(child_bounds.swept(local_displacement).expanded(*max_distance))
            };
            let mut first = None;
            second.query_overlaps(*simd_level, world_from_second, get_local_sweep, |proxy| {
                visit(first.get_or_insert_with(|| child.to_proxy(world_from_first)), proxy);
            });
        }
        skipped_distance
    }

    /// Like [`Self::query_proxies_local`], for a stationary query, in which no visit prunes another.
    #[inline]
    fn query_overlaps(
        &self,
        simd_level: SimdLevel,
        world_from_local: &Affine3,
        get_local_sweep: impl FnOnce() -> SweptAabb,
        mut visit: impl FnMut(&ConvexProxy),
    ) {
        if let ColliderGeometry::Mesh(mesh) = &self.geometry {
            let is_rotated = world_from_local.matrix3 != Mat3::IDENTITY;
            return mesh.query_triangles(simd_level, &get_local_sweep(), |index| {
                visit(&mesh.triangle_proxy(index, world_from_local, is_rotated));
            });
        }
        self.query_proxies_local(simd_level, world_from_local, get_local_sweep, |proxy| {
            visit(proxy);
            0.0
        });
    }

    /// Like [`Self::query_proxies`], for a sweep in local space.
    #[inline]
    fn query_proxies_local<'a>(
        &'a self,
        simd_level: SimdLevel,
        world_from_local: &Affine3,
        get_local_sweep: impl FnOnce() -> SweptAabb,
        mut visit: impl FnMut(&ConvexProxy<'a>) -> f32,
    ) {
        match &self.geometry {
            ColliderGeometry::Convex(shape) => _ = visit(&shape.to_proxy(world_from_local)),
            ColliderGeometry::Plane(normal) => {
                _ = visit(&ConvexProxy::new(CoreShape::HalfSpace, 0.0, &normal.to_plane_transform(world_from_local)))
            }
            ColliderGeometry::Mesh(mesh) => {
                let is_rotated = world_from_local.matrix3 != Mat3::IDENTITY;
                mesh.bvh.cast_aabb(simd_level, &get_local_sweep(), !0, &mut |index| {
                    visit(&mesh.triangle_proxy(index, world_from_local, is_rotated))
                });
            }
            ColliderGeometry::Compound(compound) => {
                compound.bvh.cast_aabb(simd_level, &get_local_sweep(), !0, &mut |index| {
                    visit(&compound.children[index as usize].to_proxy(world_from_local))
                })
            }
        }
    }
}

/// Returns a sweep in local space that contains the world-space `sweep`.
#[inline(always)]
fn to_local_sweep(sweep: SweptAabb, world_from_local: &Affine3) -> SweptAabb {
    let local_from_world = world_from_local.matrix3.transpose();
    let center = local_from_world * (sweep.center - world_from_local.translation);
    let half_size = local_from_world.abs() * sweep.half_size;
    SweptAabb { center, half_size, velocity: local_from_world * sweep.velocity, ..sweep }
}
