//! The persistent contact cache: pairs of nearby bodies, and manifolds that are recycled until the bodies have moved.

use super::RigidBody;
use super::manifold::Manifold;
use alberti_core::archive::Archive;
use alberti_core::math::{Quat, Vec3};

/// Two bodies whose fat AABBs overlap. It is stored with the first of them.
#[derive(Clone, Debug, Default, Archive)]
pub struct ContactPair {
    pub other: u32,
    /// How many of the cache's manifolds belong to this pair.
    pub manifold_count: u8,
    /// Whether the last event for this pair was `Began`.
    pub is_touching: bool,
    /// Whether one body is a sensor, and the other overlaps it.
    pub is_sensor_overlap: bool,
    /// The relative motion after which the manifolds are regenerated, in meters. Negative forces that at once.
    pub recycle_distance: f32,
    /// The vector between the centers of mass, and both orientations, when the manifolds were generated.
    pub offset: Vec3,
    pub rotations: [Quat; 2],
}

impl ContactPair {
    pub fn new(other: u32) -> Self {
        Self { other, recycle_distance: -1.0, ..Self::default() }
    }

    /// An upper bound on the relative motion from manifold generation to the end of the next step, in meters.
    #[inline]
    pub fn relative_motion_bound(&self, a: &RigidBody, b: &RigidBody) -> f32 {
        // The four square roots compile to one vector instruction.
        let [drift, displacement, rotation_a, rotation_b] = [
            (b.center - a.center).distance_squared(self.offset),
            a.displacement.distance_squared(b.displacement),
            (a.rotation - self.rotations[0]).length_squared(),
            (b.rotation - self.rotations[1]).length_squared(),
        ]
        .map(f32::sqrt);
        let rotation_bound = |body: &RigidBody, change: f32| 2.0 * body.rotation_radius * change + body.angular_reach;
        drift + displacement + rotation_bound(a, rotation_a) + rotation_bound(b, rotation_b)
    }
}

/// The pairs that one body owns, and their manifolds in the same order.
#[derive(Clone, Debug, Default, Archive)]
pub struct ContactCache {
    pub pairs: Vec<ContactPair>,
    pub manifolds: Vec<Manifold>,
    /// A hint for prefetching: whether the last update read more than the first cache line of the body and of each
    /// manifold.
    pub has_read_cold_data: bool,
    /// `is_touching` of each manifold's pair at the last update, with the last manifold in bit 0. It is `None` if an
    /// event may depend on more: with over 32 manifolds, a sleeping pair, a sensor overlap, or a touching pair without
    /// a manifold.
    pub touching_bits: Option<u32>,
}

impl ContactCache {
    /// Discards the manifolds of the pairs whose other body `is_stale` accepts, so that the next update regenerates them
    /// without warm starting. Returns whether there is such a pair.
    pub fn discard_manifolds(&mut self, is_stale: impl Fn(u32) -> bool) -> bool {
        let (mut first_manifold, mut has_stale_pair) = (0, false);
        for pair in &mut self.pairs {
            if is_stale(pair.other) {
                self.manifolds.drain(first_manifold..first_manifold + usize::from(pair.manifold_count));
                (pair.manifold_count, pair.recycle_distance, has_stale_pair) = (0, -1.0, true);
            }
            first_manifold += usize::from(pair.manifold_count);
        }
        has_stale_pair
    }

    /// Whether it has a pair with the body `other` whose last event was `Began`.
    pub fn is_touching(&self, other: u32) -> bool {
        self.pairs.iter().any(|pair| pair.other == other && pair.is_touching)
    }
}
