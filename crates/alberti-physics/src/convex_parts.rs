//! Queries for the convex parts of bodies, as support functions.

use super::shape::{ConvexProxy, CoreShape};
use super::{Filter, RigidBody, Simulation};
use alberti_core::bvh::SweptAabb;
use alberti_core::math::{Aabb, Vec3};

/// A convex shape of a collider or a triangle of its mesh, in world space: all points within a radius of a core shape.
#[derive(Clone, Copy)]
pub struct ConvexPart<'a>(ConvexProxy<'a>);

impl ConvexPart<'_> {
    /// Returns a point of the core shape that is farthest along `direction`.
    pub fn find_support_point(&self, direction: Vec3) -> Vec3 {
        self.0.support(direction)
    }

    /// The convex radius in meters. It is zero except for spheres and capsules.
    pub fn radius(&self) -> f32 {
        self.0.radius
    }
}

impl Simulation {
    /// Broad-phase query: calls `visit` with each body that may intersect `bounds`, in no particular order.
    pub fn for_each_body_near(&self, bounds: Aabb, filter: Filter, mut visit: impl FnMut(&RigidBody)) {
        self.query_bodies(&SweptAabb::stationary(bounds), filter, |body| {
            visit(body);
            0.0
        });
    }

    /// Calls `visit` with each convex part of `body` that may intersect `bounds`. A plane has none.
    pub fn for_each_convex_part(&self, body: &RigidBody, bounds: Aabb, mut visit: impl FnMut(ConvexPart)) {
        let get_sweep = || SweptAabb::stationary(bounds);
        body.collider.query_proxies(self.settings.simd, &body.world_from_body(), get_sweep, |proxy| {
            if !matches!(proxy.core, CoreShape::HalfSpace) {
                visit(ConvexPart(*proxy));
            }
            0.0
        });
    }
}
