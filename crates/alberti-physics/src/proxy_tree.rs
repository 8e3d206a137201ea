//! A set of body proxies with cheap insertion, removal and teleportation.
//!
//! A BVH can be refitted but cannot grow. New proxies therefore enter a small BVH, which is rebuilt at every change.
//! When that is full, it is merged into a sequence of BVHs of geometrically increasing capacity: Bentley and Saxe,
//! "Decomposable Searching Problems" (1980). All of them are merged into the main BVH once they hold a fixed fraction of
//! the proxies, so an insertion takes amortized `O(log² n)` time.

use super::RigidBody;
use super::proxy::TreeLocation;
use super::rigid_body::State;
use alberti_core::archive::Archive;
use alberti_core::bvh::{Bvh, BvhLeaf, SweptAabb};
use alberti_core::math::Aabb;
use alberti_core::simd::SimdLevel;

/// The leaves up to which the main BVH is small: it is cheap to rebuild and to traverse in any state, so it needs no
/// tiers, and its teleported leaves are refitted instead of reinserted.
const MAX_SMALL_LEAF_COUNT: usize = 1024;
/// The most leaves in the recent BVH, unless the main BVH is small.
const MAX_RECENT_LEAF_COUNT: usize = 32;
/// The ratio of the capacities of consecutive tiers, and of the main BVH's leaves to all the others.
const GROWTH_FACTOR: usize = 4;
/// The mean number of updates of each leaf after which a BVH is rebuilt. Each lowers the quality of the tree.
const MAX_UPDATES_PER_LEAF: usize = 16;

/// A body's new leaf. It is recorded by the thread that moves the body, so that the serial update of the trees does
/// not fetch the body from that thread's cache.
#[derive(Clone, Copy)]
pub struct ProxyUpdate {
    pub leaf: BvhLeaf,
    pub is_static_obstacle: bool,
    /// Whether the leaf is disjoint from the previous one. Refitting would stretch its ancestors across the gap.
    pub is_discontinuous: bool,
    location: TreeLocation,
}

impl ProxyUpdate {
    #[inline]
    pub fn new(body: &RigidBody) -> Self {
        Self {
            leaf: body.leaf(),
            is_static_obstacle: body.is_static_obstacle(),
            is_discontinuous: false,
            location: body.proxy.location,
        }
    }
}

/// One BVH of a [`ProxyTree`].
#[derive(Clone, Debug, Default, Archive)]
struct Subtree {
    bvh: Bvh,
    /// The body index of each leaf. The leaf of a body that was removed or reinserted is empty.
    indices: Vec<u32>,
    /// The leaf updates since the last build.
    update_count: usize,
}

impl Subtree {
    /// Moves the body indices to the end of `indices`, and removes all leaves.
    fn drain_into(&mut self, indices: &mut Vec<u32>) {
        indices.append(&mut self.indices);
        self.bvh.build(&mut []);
        self.update_count = 0;
    }

    /// Rebuilds the BVH, whose location is `target`, from the bodies in `indices` that `is_member` accepts.
    fn build(
        &mut self,
        bodies: &mut [RigidBody],
        target: TreeLocation,
        is_member: impl Fn(&RigidBody) -> bool,
        leaves: &mut Vec<BvhLeaf>,
    ) {
        // The order of the leaves affects that of the contact pairs.
        if target != TreeLocation::Recent {
            self.indices.sort();
            self.indices.dedup();
        }
        leaves.clear();
        self.indices.retain(|&index| {
            let body = &mut bodies[index as usize];
            let is_kept = is_member(body);
            if is_kept {
                body.proxy.location = target;
                leaves.push(body.leaf());
            }
            is_kept
        });
        self.bvh.build(leaves);
        self.update_count = 0;
    }
}

/// The proxies of one category of bodies.
#[derive(Clone, Debug, Default, Archive)]
pub struct ProxyTree {
    /// Its `update_count` includes the work on the other BVHs.
    main: Subtree,
    tiers: Vec<Subtree>,
    recent: Subtree,
    is_recent_dirty: bool,
    leaves: Vec<BvhLeaf>,
}

impl ProxyTree {
    /// Inserts, moves or removes a leaf. Call [`Self::commit`] before the next query.
    #[inline(always)]
    pub fn update(&mut self, bodies: &mut [RigidBody], update: ProxyUpdate) {
        let ProxyUpdate { leaf, is_discontinuous, location, .. } = update;
        self.main.update_count += 1;
        let needs_reinsertion = is_discontinuous && self.is_large();
        let bvh = match location {
            TreeLocation::Main => &mut self.main.bvh,
            TreeLocation::Tier(tier_index) => {
                let tier = &mut self.tiers[usize::from(tier_index)];
                tier.update_count += 1;
                &mut tier.bvh
            }
            TreeLocation::Recent => return self.is_recent_dirty = true,
            TreeLocation::None => return self.insert(&mut bodies[leaf.id as usize]),
        };
        if needs_reinsertion {
            bvh.update_leaf(BvhLeaf { bounds: Aabb::EMPTY, group_mask: 0, ..leaf });
            self.insert(&mut bodies[leaf.id as usize]);
        } else {
            bvh.update_leaf(leaf);
        }
    }

    fn insert(&mut self, body: &mut RigidBody) {
        self.recent.indices.push(body.id.index);
        (body.proxy.location, self.is_recent_dirty) = (TreeLocation::Recent, true);
    }

    fn is_large(&self) -> bool {
        self.main.indices.len() > MAX_SMALL_LEAF_COUNT
    }

    /// Refits or rebuilds the BVHs after updates. `is_static` is whether this is the tree of the static obstacles.
    pub fn commit(&mut self, bodies: &mut [RigidBody], is_static: bool) {
        // A listed index may have been reused by a body that is in the other tree, or in another BVH of this one.
        let is_member = |body: &RigidBody| body.is_static_obstacle() == is_static && body.state != State::Removed;
        let main_count = self.main.indices.len();
        let other_count = self.tiers.iter().chain([&self.recent]).map(|subtree| subtree.indices.len()).sum::<usize>();
        if other_count > main_count / GROWTH_FACTOR
            || self.main.update_count > MAX_UPDATES_PER_LEAF * main_count + bodies.len() / 4
        {
            for subtree in self.tiers.iter_mut().chain([&mut self.recent]) {
                subtree.drain_into(&mut self.main.indices);
            }
            self.is_recent_dirty = false;
            return self.main.build(bodies, TreeLocation::Main, is_member, &mut self.leaves);
        }
        self.main.bvh.refit();
        if self.is_large() && self.recent.indices.len() > MAX_RECENT_LEAF_COUNT {
            self.merge_recent(bodies, is_member);
        } else if self.is_recent_dirty {
            self.recent.build(bodies, TreeLocation::Recent, is_member, &mut self.leaves);
            self.main.update_count += self.leaves.len();
        }
        self.is_recent_dirty = false;
        for (tier_index, tier) in (0..).zip(&mut self.tiers).filter(|(_, tier)| tier.update_count > 0) {
            if tier.update_count > MAX_UPDATES_PER_LEAF * tier.indices.len() {
                let location = TreeLocation::Tier(tier_index);
                let is_in_tier = |body: &RigidBody| is_member(body) && body.proxy.location == location;
                tier.build(bodies, location, is_in_tier, &mut self.leaves);
            } else {
                tier.bvh.refit();
            }
        }
    }

    /// Merges the recent BVH and the smallest tiers into the first tier that has the capacity for all of them.
    fn merge_recent(&mut self, bodies: &mut [RigidBody], is_member: impl Fn(&RigidBody) -> bool) {
        let (mut source, mut capacity) = (&mut self.recent, MAX_RECENT_LEAF_COUNT);
        // The capacity of the last tier exceeds the number of leaves.
        let tier_count = (2 * bodies.len() / MAX_RECENT_LEAF_COUNT).ilog(GROWTH_FACTOR) as usize + 2;
        self.tiers.resize_with(tier_count.max(self.tiers.len()), Subtree::default);
        for (tier_index, tier) in (0..).zip(&mut self.tiers) {
            source.drain_into(&mut tier.indices);
            capacity *= GROWTH_FACTOR;
            if tier.indices.len() <= capacity {
                let is_merged = |body: &RigidBody| match body.proxy.location {
                    TreeLocation::Tier(index) => index <= tier_index && is_member(body),
                    location => location == TreeLocation::Recent && is_member(body),
                };
                return tier.build(bodies, TreeLocation::Tier(tier_index), is_merged, &mut self.leaves);
            }
            source = tier;
        }
    }

    /// Like [`Bvh::cast_aabb`].
    #[inline(always)]
    pub fn search(&self, level: SimdLevel, sweep: &SweptAabb, layers: u32, visit: &mut dyn FnMut(u32) -> f32) {
        self.main.bvh.cast_aabb(level, sweep, layers, visit);
        for tier in &self.tiers {
            tier.bvh.cast_aabb(level, sweep, layers, visit);
        }
        self.recent.bvh.cast_aabb(level, sweep, layers, visit);
    }

    /// Like [`Bvh::query_aabb`].
    #[inline(always)]
    pub fn overlapping(&self, level: SimdLevel, bounds: Aabb, layers: u32, mut visit: impl FnMut(u32)) {
        self.search(level, &SweptAabb::stationary(bounds), layers, &mut |index| {
            visit(index);
            0.0
        });
    }
}
