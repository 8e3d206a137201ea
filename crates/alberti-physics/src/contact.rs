//! The contact points of the last step, with their forces.

use super::manifold::Manifold;
use super::{BodyId, RigidBody, Simulation};
use alberti_core::math::Vec3;

/// A point at which two bodies touch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contact {
    /// The two bodies.
    pub bodies: [BodyId; 2],
    /// The position in world space, midway between the two surfaces.
    pub point: Vec3,
    /// The unit normal, from the first body toward the second.
    pub normal: Vec3,
    /// The separation in meters, which is negative for penetration.
    pub distance: f32,
    /// The normal and friction force on the first body, in newtons. It excludes the impulse of a bounce.
    pub force: Vec3,
}

impl Contact {
    /// Returns the contact with `body` as its first, if it is one of the two.
    pub fn seen_from(self, body: BodyId) -> Option<Self> {
        let [first, second] = self.bodies;
        let reverse = || Self { bodies: [second, first], normal: -self.normal, force: -self.force, ..self };
        if first == body { Some(self) } else { (second == body).then(reverse) }
    }
}

impl Simulation {
    /// Iterates over the points that carried a force in the last step or penetrate, including those of sleeping bodies.
    pub fn contacts(&self) -> impl Iterator<Item = Contact> {
        let get_live_body = |index: usize| self.get(self.bodies[index].id);
        self.contact_caches.iter().enumerate().flat_map(move |(index, cache)| {
            let pairs = cache.pairs.iter().flat_map(|pair| std::iter::repeat_n(pair, pair.manifold_count.into()));
            let manifolds = pairs.zip(&cache.manifolds).filter_map(move |(pair, manifold)| {
                Some((manifold, get_live_body(index)?, get_live_body(pair.other as usize)?))
            });
            manifolds.flat_map(|(manifold, first, second)| list_contacts(manifold, first, second))
        })
    }
}

/// The solver stores one friction force for a manifold, so its points share that in proportion to their normal forces.
fn list_contacts(manifold: &Manifold, first: &RigidBody, second: &RigidBody) -> impl Iterator<Item = Contact> {
    let (normal, forces) = (manifold.normal, manifold.forces);
    let total_force = forces.normal_forces[..manifold.point_count.into()].iter().sum::<f32>().max(f32::MIN_POSITIVE);
    manifold.arms(first, second).zip(forces.normal_forces).filter_map(move |(arms, normal_force)| {
        let points = [first.center + arms[0], second.center + arms[1]];
        let distance = (points[1] - points[0]).dot(normal);
        (normal_force > 0.0 || distance <= 0.0).then(|| Contact {
            bodies: [first.id, second.id],
            point: points[0].midpoint(points[1]),
            normal,
            distance,
            force: -(normal * normal_force + forces.friction_force * (normal_force / total_force)),
        })
    })
}
