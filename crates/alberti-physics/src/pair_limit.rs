//! Limiting the contact pairs among bodies that were created or teleported inside each other.
//!
//! `n` coincident bodies have `n² / 2` pairs, but a few for each body are enough to separate them. A body that is added
//! or teleported into many others becomes *limited*, until it overlaps none of them deeply. Of its pairs with other
//! limited bodies, it keeps only the nearest few, which are selected again in each step. All its other pairs remain.
//! Bodies that merely touch are never limited, however many they are.

use super::broad_phase::{BroadPhase, can_pair, owns_pair};
use super::contact_cache::ContactPair;
use super::proxy::PairLimit;
use super::rigid_body::State;
use super::{Event, EventKind, RigidBody, Simulation};
use alberti_core::bvh::{Bvh, BvhLeaf, SweptAabb};
use alberti_core::math::Aabb;
use alberti_core::parallel::SpinPool;
use alberti_core::rng::Rng;
use alberti_core::simd::SimdLevel;

/// The deep overlaps at which a body becomes limited. With fewer, all of its pairs are affordable.
const MIN_DEEP_OVERLAPS: usize = 8;
/// The most pairs that a limited body owns with other limited bodies.
const MAX_LIMITED_PAIRS: usize = 2;
/// The first radius of the search for the nearest bodies, in linear slops.
const INITIAL_SEARCH_RADIUS: f32 = 0.05;
/// The most times that the radius doubles. It then exceeds the size of any body that is not extremely thin.
const MAX_SEARCH_COUNT: usize = 24;
/// The bodies in one parallel job.
const CHUNK_LEN: usize = 32;

impl Simulation {
    /// Schedules a test of whether the body `index`, which was added or teleported, is inside many others.
    #[inline]
    pub(super) fn schedule_overlap_test(&mut self, index: u32) {
        let body = &mut self.bodies[index as usize];
        if body.is_dynamic() && !body.is_sensor {
            match body.pair_limit {
                PairLimit::None => {
                    body.pair_limit = PairLimit::Untested;
                    self.pair_limited.push(index);
                }
                PairLimit::Released => body.pair_limit = PairLimit::Limited,
                PairLimit::Untested | PairLimit::Limited => {}
            }
        }
    }

    /// Updates which bodies are limited, and the pairs among them. It must precede the search for new pairs.
    pub(super) fn update_limited_pairs(&mut self, pool: &mut SpinPool) {
        let is_idle = |body: &RigidBody| body.state == State::Asleep && !body.has_moved;
        if self.pair_limited.iter().all(|&index| is_idle(&self.bodies[index as usize])) {
            return;
        }
        let mut indices = std::mem::take(&mut self.pair_limited);
        indices.retain(|&index| self.update_pair_limit(index) != PairLimit::None);
        let (level, bodies) = (self.settings.simd, &self.bodies);
        self.broad_phase.build_neighbor_tree(level, bodies, &indices);
        let centers = build_center_tree(bodies, &indices);
        let mut outputs = Vec::<Vec<[u32; 2]>>::new();
        let chunks = pool.map_chunks(&mut indices, CHUNK_LEN, &mut outputs, |_, indices, pairs| {
            for body in indices.iter().map(|&index| &bodies[index as usize]) {
                match body.pair_limit {
                    PairLimit::Limited => find_nearest_pairs(level, bodies, &centers, body, pairs),
                    _ => self.broad_phase.find_released_pairs(level, bodies, body, pairs),
                }
            }
        });
        let mut pairs = chunks.concat();
        pairs.sort_unstable();
        pairs.dedup();
        for &index in &indices {
            let owned =
                pairs[pairs.partition_point(|pair| pair[0] < index)..].iter().take_while(|pair| pair[0] == index);
            self.replace_limited_pairs(index, owned.map(|pair| pair[1]).collect());
        }
        self.pair_limited = indices;
    }

    /// Updates and returns the `pair_limit` of the body `index`.
    fn update_pair_limit(&mut self, index: u32) -> PairLimit {
        let has_overlaps = |count| self.broad_phase.has_deep_overlaps(self.settings.simd, &self.bodies, index, count);
        let previous = self.bodies[index as usize].pair_limit;
        let limit = match previous {
            PairLimit::Untested if has_overlaps(MIN_DEEP_OVERLAPS) => PairLimit::Limited,
            PairLimit::Limited if has_overlaps(1) => PairLimit::Limited,
            PairLimit::Limited => PairLimit::Released,
            _ => PairLimit::None,
        };
        let body = &mut self.bodies[index as usize];
        body.pair_limit = limit;
        if (previous, limit) == (PairLimit::Untested, PairLimit::Limited) {
            // Exactly coincident bodies would all have the same contact normal, and separate along one line.
            body.center += Rng::new(index.into()).next_unit_vector() * body.linear_mask * body.slop();
        }
        if limit.selects_pairs() && body.state == State::Asleep {
            self.wake_island(index);
        }
        limit
    }

    /// Makes `others` the only bodies, of those whose pairs this module selects, with which `index` owns a pair.
    fn replace_limited_pairs(&mut self, index: u32, mut others: Vec<u32>) {
        let (cache, body, mut first_manifold) =
            (&mut self.contact_caches[index as usize], &self.bodies[index as usize], 0);
        cache.pairs.retain(|pair| {
            let (other, end) = (&self.bodies[pair.other as usize], first_manifold + usize::from(pair.manifold_count));
            let position = others.iter().position(|&other| other == pair.other);
            let is_kept =
                position.map(|position| others.swap_remove(position)).is_some() || !other.pair_limit.selects_pairs();
            if is_kept {
                first_manifold = end;
            } else {
                self.events.extend(pair.is_touching.then(|| Event::new(EventKind::Ended, body, other)));
                cache.manifolds.drain(first_manifold..end);
            }
            is_kept
        });
        cache.pairs.extend(others.into_iter().map(ContactPair::new));
    }
}

impl BroadPhase {
    /// Whether the body `index` overlaps at least `min_count` dynamic bodies deeply.
    fn has_deep_overlaps(&self, level: SimdLevel, bodies: &[RigidBody], index: u32, min_count: usize) -> bool {
        let (body, mut count) = (&bodies[index as usize], 0);
        let query = SweptAabb::stationary(Aabb::from_points([body.center]));
        self.dynamic_tree.search(level, &query, !body.proxy.ignores, &mut |other_index| {
            let other = &bodies[other_index as usize];
            let is_obstacle = other_index != index && other.is_dynamic() && !other.is_sensor;
            count += usize::from(is_obstacle && is_deep_overlap(body, other) && body.should_collide(other));
            // A negative time ends the query.
            if count < min_count { 0.0 } else { -1.0 }
        });
        count >= min_count && body.state != State::Removed
    }

    /// Builds `neighbor_tree`, for the limited and released bodies in `indices`.
    fn build_neighbor_tree(&mut self, level: SimdLevel, bodies: &[RigidBody], indices: &[u32]) {
        let bounds =
            indices.iter().map(|&index| bodies[index as usize].proxy.bounds.swept).fold(Aabb::EMPTY, Aabb::union);
        let mut leaves = Vec::new();
        if !bounds.is_empty() {
            self.dynamic_tree.overlapping(level, bounds, !0, |index| {
                let body = &bodies[index as usize];
                leaves.extend((!body.pair_limit.selects_pairs()).then(|| body.leaf()));
            });
        }
        self.neighbor_tree.build(&mut leaves);
    }

    /// Appends every pair of the released `body` with a limited or released body, owner first.
    fn find_released_pairs(&self, level: SimdLevel, bodies: &[RigidBody], body: &RigidBody, pairs: &mut Vec<[u32; 2]>) {
        if body.state == State::Removed {
            return;
        }
        self.dynamic_tree.overlapping(level, body.proxy.bounds.swept, !body.proxy.ignores, |other_index| {
            let (index, other) = (body.id.index, &bodies[other_index as usize]);
            if other_index != index
                && other.pair_limit.selects_pairs()
                && body.overlaps_proxy(other)
                && can_pair(body, other)
            {
                pairs.push(if owns_pair(body, other) { [index, other_index] } else { [other_index, index] });
            }
        });
    }
}

/// Builds a BVH of the centers of the limited bodies in `indices`. Their AABBs all overlap, so a BVH of those is useless.
fn build_center_tree(bodies: &[RigidBody], indices: &[u32]) -> Bvh {
    let limited =
        indices.iter().map(|&index| &bodies[index as usize]).filter(|body| body.pair_limit == PairLimit::Limited);
    let mut tree = Bvh::default();
    tree.build(&mut Vec::from_iter(
        limited.map(|body| BvhLeaf { bounds: Aabb::from_points([body.center]), ..body.leaf() }),
    ));
    tree
}

/// Appends the pairs that the limited `body` owns with the nearest bodies in `centers`, by a search of doubling radius.
fn find_nearest_pairs(
    level: SimdLevel,
    bodies: &[RigidBody],
    centers: &Bvh,
    body: &RigidBody,
    pairs: &mut Vec<[u32; 2]>,
) {
    let mut radius = INITIAL_SEARCH_RADIUS * body.slop();
    // Each is the bits of a squared distance, which sort as it does, and a body index.
    let mut found = Vec::new();
    for _ in 0..MAX_SEARCH_COUNT {
        found.clear();
        centers.query_aabb(level, Aabb::from_points([body.center]).expanded(radius), !body.proxy.ignores, |index| {
            let other = &bodies[index as usize];
            if owns_pair(body, other) && body.overlaps_proxy(other) && can_pair(body, other) {
                found.push((body.center.distance_squared(other.center).to_bits(), index));
            }
        });
        if found.len() > MAX_LIMITED_PAIRS {
            found.select_nth_unstable(MAX_LIMITED_PAIRS);
            break;
        }
        radius *= 2.0;
    }
    pairs.extend(found.iter().take(MAX_LIMITED_PAIRS).map(|&(_, index)| [body.id.index, index]));
}

/// Whether the center of `body` is well inside `other`, or the two nearly coincide. Contacts prevent both.
fn is_deep_overlap(body: &RigidBody, other: &RigidBody) -> bool {
    let (a, b, distance) = (&body.collider, &other.collider, body.center.distance(other.center));
    if a.is_convex() && b.is_convex() {
        distance < b.inner_radius
    } else {
        // Concave bodies of different sizes can share a center without touching, as the rings of a gimbal do.
        distance + (a.bounding_radius - b.bounding_radius).abs() < a.inner_radius.min(b.inner_radius)
    }
}
