//! The broad phase: fat AABBs in two BVHs, one for static bodies and one for the rest, as in Box2D.
//!
//! Two bodies have a contact pair exactly while their fat AABBs overlap. A pair is therefore new if they overlap now
//! and did not before, and no hash set of pairs is needed. The one exception is described in `pair_limit`.

use super::proxy::ProxyBounds;
use super::proxy_tree::{ProxyTree, ProxyUpdate};
use super::rigid_body::State;
use super::{BodyKind, RigidBody};
use alberti_core::archive::Archive;
use alberti_core::bvh::{Bvh, BvhLeaf};
use alberti_core::math::Aabb;
use alberti_core::simd::SimdLevel;

/// How far a fat AABB extends beyond the body, in speculative margins.
const PADDING_MARGINS: f32 = 1.5;
/// The steps of motion that a fat AABB anticipates.
const PREDICTED_STEPS: f32 = 2.0;
/// How much larger than needed a fat AABB may be before it is shrunk, in paddings.
const MAX_EXCESS_PADDINGS: f32 = 5.0;
/// The mean number of entries for each body at which the move buffer is deduplicated.
const MAX_MOVES_PER_BODY: usize = 4;

impl RigidBody {
    /// Recomputes the fat AABBs if they no longer fit the next step's motion. Returns whether they changed.
    #[inline(always)]
    pub(super) fn update_proxy(&mut self) -> bool {
        let boxes = match (self.state, self.kind) {
            (State::Removed, _) => ProxyBounds::EMPTY,
            (_, BodyKind::Static) => ProxyBounds { swept: self.bounds(), near: self.bounds() },
            _ => {
                let (size, old) = (self.collider.bounding_radius, &self.proxy.bounds);
                let start = self
                    .collider
                    .bounds(&self.world_from_body())
                    .expanded(self.margin + self.angular_reach.min(size - self.collider.inner_radius));
                let (whole, near) =
                    (start.swept(self.displacement), start.swept(self.displacement.clamp_length_max(size)));
                let (padding, prediction) =
                    (PADDING_MARGINS * self.margin, (self.displacement * PREDICTED_STEPS).clamp_length_max(size));
                let fits = |old: Aabb, new: Aabb| {
                    let excess = (old.size() - new.size() - prediction.abs()).max_element();
                    old.contains(new.min) & old.contains(new.max) & (excess < MAX_EXCESS_PADDINGS * padding)
                };
                if fits(old.swept, whole) && fits(old.near, near) {
                    return false;
                }
                ProxyBounds {
                    swept: whole.swept(prediction).expanded(padding),
                    near: near.swept(prediction).expanded(padding),
                }
            }
        };
        if !std::mem::replace(&mut self.has_moved, true) {
            self.proxy.previous = self.proxy.bounds;
        }
        self.proxy.bounds = boxes;
        true
    }

    #[inline]
    pub(super) fn overlaps_proxy(&self, other: &Self) -> bool {
        self.proxy.bounds.overlap(&other.proxy.bounds, self.is_static_obstacle() || other.is_static_obstacle())
    }

    fn overlapped_proxy(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|body| if body.has_moved { &body.proxy.previous } else { &body.proxy.bounds });
        ours.overlap(theirs, self.is_static_obstacle() || other.is_static_obstacle())
    }

    /// Whether no step has searched for its pairs yet.
    pub(super) fn is_unstepped(&self) -> bool {
        (if self.has_moved { &self.proxy.previous } else { &self.proxy.bounds }).swept.is_empty()
    }

    /// Whether neither ignores the other's layer.
    #[inline]
    pub(super) fn should_collide(&self, other: &Self) -> bool {
        (self.proxy.layer & other.proxy.ignores) | (other.proxy.layer & self.proxy.ignores) == 0
    }

    pub(super) fn leaf(&self) -> BvhLeaf {
        let groups = if self.state == State::Removed { 0 } else { self.proxy.layer };
        BvhLeaf { id: self.id.index, bounds: self.proxy.bounds.swept, group_mask: groups }
    }
}

#[derive(Clone, Debug, Default, Archive)]
pub struct BroadPhase {
    /// Static bodies other than sensors.
    pub static_tree: ProxyTree,
    /// Every other body, including static sensors.
    pub dynamic_tree: ProxyTree,
    /// The bodies near limited ones, without those themselves. See `pair_limit`.
    pub neighbor_tree: Bvh,
    /// The move buffer: the bodies whose proxies have changed since pairs were last found. It may hold duplicates.
    pub moved: Vec<u32>,
}

impl BroadPhase {
    /// Applies `updates`, at most one for each body, to the trees.
    pub fn update(&mut self, bodies: &mut [RigidBody], updates: impl Iterator<Item = ProxyUpdate>) {
        for update in updates {
            let tree = if update.is_static_obstacle { &mut self.static_tree } else { &mut self.dynamic_tree };
            tree.update(bodies, update);
            self.moved.push(update.leaf.id);
        }
        // Only refreshes with no step between them can add this many duplicates.
        if self.moved.len() > MAX_MOVES_PER_BODY * bodies.len() {
            self.moved.sort_unstable();
            self.moved.dedup();
        }
        self.static_tree.commit(bodies, true);
        self.dynamic_tree.commit(bodies, false);
    }

    /// Calls `visit` with each new pair of the moved body `index`. The body that owns the pair comes first.
    #[inline]
    pub fn find_new_pairs(&self, level: SimdLevel, bodies: &[RigidBody], index: u32, mut visit: impl FnMut([u32; 2])) {
        let body = &bodies[index as usize];
        if body.state == State::Removed {
            return;
        }
        let mut test_pair = |other_index: u32| {
            let other = &bodies[other_index as usize];
            let is_reporter = !other.has_moved || index < other_index;
            if is_reporter && !body.overlapped_proxy(other) && body.overlaps_proxy(other) && can_pair(body, other) {
                visit(if owns_pair(body, other) { [index, other_index] } else { [other_index, index] });
            }
        };
        if body.pair_limit.selects_pairs() {
            self.neighbor_tree.query_aabb(level, body.proxy.bounds.swept, !body.proxy.ignores, &mut test_pair);
        } else {
            self.dynamic_tree.overlapping(level, body.proxy.bounds.swept, !body.proxy.ignores, &mut test_pair);
        }
        if body.kind != BodyKind::Static {
            self.static_tree.overlapping(level, body.proxy.bounds.near, !body.proxy.ignores, test_pair);
        }
    }
}

/// Whether `body` stores its pair with `other`. The smaller body does, so that no body has a long list.
#[inline]
pub fn owns_pair(body: &RigidBody, other: &RigidBody) -> bool {
    let rank = |body: &RigidBody| (body.kind as u8, -body.collider.bounding_radius, !body.id.index);
    rank(body) > rank(other)
}

/// Whether the bodies can collide, or one is a sensor that detects the other.
#[inline]
pub fn can_pair(a: &RigidBody, b: &RigidBody) -> bool {
    let is_sensed =
        |sensor: &RigidBody, body: &RigidBody| sensor.is_sensor && !body.is_sensor && body.kind != BodyKind::Static;
    let can_collide = !a.is_sensor && !b.is_sensor && (a.is_dynamic() || b.is_dynamic());
    a.should_collide(b) && (can_collide || is_sensed(a, b) || is_sensed(b, a))
}
