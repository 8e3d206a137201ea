//! A 16-wide bounding volume hierarchy (BVH), in which one SIMD test covers all the children of a node.
//!
//! The node layout follows Wald, Benthin and Boulos, "Getting Rid of Packets: Efficient SIMD Single-Ray Traversal using
//! Multi-branching BVHs" (2008). The build is top-down, and splits near the median centroid on the longest axis. Casts
//! use the slab test of Kay and Kajiya, "Ray Tracing Complex Scenes" (1986).

use crate::archive::Archive;
use crate::math::{Aabb, Vec3};
use crate::simd::*;

/// The node count up to which a tree is assumed to be in the L2 cache, and is not prefetched: 256 kB.
const MAX_CACHED_NODES: usize = 512;
/// Relative bound on the rounding error of the few operations in an overlap or slab test.
const RELATIVE_TOLERANCE: f32 = 4.0 * f32::EPSILON;
/// Padding of a query in meters, for points near the origin, where the relative tolerance vanishes.
const ABSOLUTE_TOLERANCE: f32 = 1e-9;
/// Padding of the root AABB relative to its distance from the origin. It covers the rounding error of the center.
const ROOT_PADDING: f32 = 1e-6;
/// Scale of the extents in the early rejection test, which keeps that test conservative.
const EARLY_REJECTION_SCALE: f32 = 1.001;
/// Bound on the reciprocal of a velocity component. Infinity would give NaN in the slab test, as `0 * ∞`.
const MAX_INVERSE_VELOCITY: f32 = 1e30;
/// The leaf count above which the two halves of a split are partitioned in parallel.
const PARALLEL_LEAF_THRESHOLD: usize = 16_384;

/// An object in a [`Bvh`].
#[derive(Clone, Copy, Debug, Archive)]
pub struct BvhLeaf {
    /// The id that queries report. It must be unique and below 2³¹, and it indexes an array, so keep ids dense.
    pub id: u32,
    /// The AABB of the object.
    pub bounds: Aabb,
    /// One bit per group that the object belongs to. A query skips subtrees that contain none of its groups.
    pub group_mask: u32,
}

/// The query volume of a cast: an AABB at constant, possibly zero, velocity. A ray has a `half_size` of zero.
#[derive(Clone, Copy, Debug)]
pub struct SweptAabb {
    /// The center at time zero.
    pub center: Vec3,
    /// The half extent on each axis.
    pub half_size: Vec3,
    /// The displacement per unit of time.
    pub velocity: Vec3,
    /// The time at which the sweep ends.
    pub max_time: f32,
}

impl SweptAabb {
    /// Creates a sweep with zero velocity, for an overlap query.
    #[inline]
    pub fn stationary(bounds: Aabb) -> Self {
        Self::moving(bounds, Vec3::ZERO, 0.0)
    }

    /// Creates a sweep that starts at `bounds` and moves at `velocity` until `max_time`.
    #[inline]
    pub fn moving(bounds: Aabb, velocity: Vec3, max_time: f32) -> Self {
        Self { center: bounds.center(), half_size: bounds.half_size(), velocity, max_time }
    }
}

/// An internal node, with one child slot per lane.
#[derive(Clone, Debug, Archive)]
struct Node {
    min: [SimdArray<f32>; 3],
    max: [SimdArray<f32>; 3],
    /// The union of the group masks in each child's subtree. It is zero for an unused slot.
    group_masks: SimdArray<i32>,
    /// A node index, or the bitwise complement of a leaf id, which is negative.
    children: SimdArray<i32>,
}

impl Node {
    const EMPTY: Self = Self {
        min: [SimdArray([f32::INFINITY; LANES]); 3],
        max: [SimdArray([f32::NEG_INFINITY; LANES]); 3],
        group_masks: SimdArray([0; LANES]),
        children: SimdArray([0; LANES]),
    };

    #[inline]
    fn set_child(&mut self, lane: usize, bounds: Aabb, group_mask: u32) {
        for axis in 0..3 {
            (self.min[axis].0[lane], self.max[axis].0[lane]) = (bounds.min[axis], bounds.max[axis]);
        }
        self.group_masks.0[lane] = group_mask as i32;
    }

    /// The union of the children's AABBs, and the union of their group masks.
    fn merge_children(&self) -> (Aabb, u32) {
        // Pairwise reduction, which compiles to vector instructions.
        fn reduce(SimdArray(mut lanes): SimdArray<f32>, is_better: impl Fn(f32, f32) -> bool) -> f32 {
            for width in [LANES / 2, LANES / 4, LANES / 8, LANES / 16] {
                for lane in 0..width {
                    let (low, high) = (lanes[lane], lanes[lane + width]);
                    lanes[lane] = if is_better(low, high) { low } else { high };
                }
            }
            lanes[0]
        }
        let bounds = Aabb {
            min: Vec3::from(self.min.map(|lanes| reduce(lanes, |a, b| a < b))),
            max: Vec3::from(self.max.map(|lanes| reduce(lanes, |a, b| a > b))),
        };
        (bounds, self.group_masks.0.iter().fold(0, |union, &group_mask| union | group_mask as u32))
    }
}

/// A bounding volume hierarchy. Leaves can be updated and the tree refitted, but adding leaves takes a rebuild.
#[derive(Clone, Debug, Default, Archive)]
pub struct Bvh {
    /// The nodes in depth-first preorder, so the root is first.
    nodes: Vec<Node>,
    /// The slot of each node in its parent, encoded as `parent_index * LANES + lane`.
    parent_slots: Vec<u32>,
    /// The slot of each leaf, indexed by id.
    leaf_slots: Vec<u32>,
    /// The queue of nodes whose slots in their parents are stale.
    dirty_nodes: Vec<u32>,
    is_dirty: Vec<bool>,
    /// The union of every group mask that a leaf has had since the last build.
    group_mask: u32,
    /// The center and half size of the padded root AABB, for early rejection.
    padded_root: (Vec3, Vec3),
}

impl Bvh {
    /// Builds a tree whose leaf ids are the indices in `aabbs`. Every leaf belongs to every group.
    pub fn from_aabbs(aabbs: impl Iterator<Item = Aabb>) -> Self {
        let mut tree = Self::default();
        tree.build(
            &mut (0..).zip(aabbs).map(|(id, bounds)| BvhLeaf { id, bounds, group_mask: !0 }).collect::<Vec<_>>(),
        );
        tree
    }

    /// Rebuilds the tree from `leaves`, which it reorders into depth-first order.
    pub fn build(&mut self, leaves: &mut [BvhLeaf]) {
        self.nodes.clear();
        self.parent_slots.clear();
        self.dirty_nodes.clear();
        self.group_mask = leaves.iter().fold(0, |union, leaf| union | leaf.group_mask);
        // It never shrinks, so that rebuilding a few leaves with large ids takes constant time.
        self.leaf_slots
            .resize(leaves.iter().map(|leaf| leaf.id as usize + 1).fold(self.leaf_slots.len(), usize::max), 0);
        if leaves.is_empty() {
            return;
        }
        let mut child_capacity = 1;
        while child_capacity * LANES < leaves.len() {
            child_capacity *= LANES;
        }
        partition_leaves(leaves, child_capacity);
        self.add_node(leaves, child_capacity, 0);
        self.is_dirty.clear();
        self.is_dirty.resize(self.nodes.len(), false);
        self.refit();
    }

    /// Appends the subtree of `leaves`, with up to `child_capacity` leaves per child, and returns its node index.
    fn add_node(&mut self, leaves: &[BvhLeaf], child_capacity: usize, parent_slot: u32) -> usize {
        let index = self.nodes.len();
        self.nodes.push(Node::EMPTY);
        self.parent_slots.push(parent_slot);
        for (lane, leaves) in leaves.chunks(child_capacity).enumerate() {
            let slot = (index * LANES + lane) as u32;
            let (child, (bounds, group_mask)) = if let [leaf] = leaves {
                self.leaf_slots[leaf.id as usize] = slot;
                (!leaf.id as i32, (leaf.bounds, leaf.group_mask))
            } else {
                let child = self.add_node(leaves, child_capacity / LANES, slot);
                (child as i32, self.nodes[child].merge_children())
            };
            self.nodes[index].set_child(lane, bounds, group_mask);
            self.nodes[index].children.0[lane] = child;
        }
        index
    }

    /// Replaces the leaf with the same id, which must be in the tree. Call [`Bvh::refit`] before the next query.
    #[inline]
    pub fn update_leaf(&mut self, leaf: BvhLeaf) {
        self.group_mask |= leaf.group_mask;
        self.set_slot(self.leaf_slots[leaf.id as usize], leaf.bounds, leaf.group_mask);
    }

    #[inline]
    fn set_slot(&mut self, slot: u32, bounds: Aabb, group_mask: u32) {
        let node = slot as usize / LANES;
        self.nodes[node].set_child(slot as usize % LANES, bounds, group_mask);
        if node != 0 && !std::mem::replace(&mut self.is_dirty[node], true) {
            self.dirty_nodes.push(node as u32);
        }
    }

    /// Recomputes the AABBs and group masks of the ancestors of updated leaves.
    pub fn refit(&mut self) {
        let mut queue_index = 0;
        while let Some(&node) = self.dirty_nodes.get(queue_index) {
            let (bounds, group_mask) = self.nodes[node as usize].merge_children();
            self.is_dirty[node as usize] = false;
            self.set_slot(self.parent_slots[node as usize], bounds, group_mask);
            queue_index += 1;
        }
        self.dirty_nodes.clear();
        let bounds = self.bounds();
        self.padded_root = (bounds.center(), bounds.half_size() + bounds.center().abs() * ROOT_PADDING);
    }

    /// The AABB of all leaves.
    pub fn bounds(&self) -> Aabb {
        self.nodes.first().map_or(Aabb::EMPTY, |root| root.merge_children().0)
    }

    /// Calls `visit` with the id of each leaf in `group_mask` that `sweep` intersects. If the sweep moves, the children
    /// of a node are visited in order of entry time. `visit` returns the new maximum time, which prunes later leaves.
    #[inline(always)]
    pub fn cast_aabb(&self, level: SimdLevel, sweep: &SweptAabb, group_mask: u32, visit: &mut dyn FnMut(u32) -> f32) {
        let query_half_size = sweep.half_size + (sweep.velocity * sweep.max_time).abs();
        let is_disjoint = |(center, half_size): (Vec3, Vec3)| {
            (center - sweep.center).abs().cmpgt((half_size + query_half_size) * EARLY_REJECTION_SCALE).any()
        };
        if self.group_mask & group_mask != 0 && !is_disjoint(self.padded_root) {
            let mut traversal = Traversal::new(sweep, group_mask, visit);
            dispatch!(level, simd => traversal.visit_node(simd, &self.nodes, 0));
        }
    }

    /// Calls `visit` with the id of each leaf in `group_mask` whose AABB overlaps `bounds`.
    #[inline(always)]
    pub fn query_aabb(&self, level: SimdLevel, bounds: Aabb, group_mask: u32, mut visit: impl FnMut(u32)) {
        self.cast_aabb(level, &SweptAabb::stationary(bounds), group_mask, &mut |id| {
            visit(id);
            0.0
        });
    }
}

/// The state of one cast.
struct Traversal<'a> {
    /// The query's AABB at time zero.
    bounds: Aabb,
    /// The reciprocal of its velocity, or `None` if it is stationary.
    inverse_velocity: Option<Vec3>,
    max_time: f32,
    group_mask: i32,
    visit: &'a mut dyn FnMut(u32) -> f32,
}

impl<'a> Traversal<'a> {
    #[inline(always)]
    fn new(sweep: &SweptAabb, group_mask: u32, visit: &'a mut dyn FnMut(u32) -> f32) -> Self {
        // Pad by the rounding error, so that no grazing intersection is missed.
        let half_size =
            sweep.half_size + (sweep.center.abs() + sweep.half_size) * RELATIVE_TOLERANCE + ABSOLUTE_TOLERANCE;
        let limit = Vec3::splat(MAX_INVERSE_VELOCITY);
        Self {
            bounds: Aabb { min: sweep.center - half_size, max: sweep.center + half_size },
            inverse_velocity: (sweep.velocity != Vec3::ZERO).then(|| sweep.velocity.recip().clamp(-limit, limit)),
            max_time: sweep.max_time,
            group_mask: group_mask as i32,
            visit,
        }
    }

    /// Visits the subtree of `nodes[index]`. It recurses at most eight levels deep, since ids are below 2³¹.
    #[inline(never)]
    fn visit_node<S: Simd>(&mut self, simd: S, nodes: &[Node], index: usize) {
        kernel!(simd, {
            let (node, Aabb { min, max }) = (&nodes[index], self.bounds);
            let (mut hit_mask, mut entry_time) =
                ((node.group_masks.load(simd) & self.group_mask).simd_ne(0), splat_f32(simd, 0.0));
            if let Some(inverse_velocity) = self.inverse_velocity {
                let mut exit_time = splat_f32(simd, self.max_time);
                for axis in 0..3 {
                    let min_plane_time = (node.min[axis].load(simd) - max[axis]) * inverse_velocity[axis];
                    let max_plane_time = (node.max[axis].load(simd) - min[axis]) * inverse_velocity[axis];
                    entry_time = entry_time.max_deterministic(min_plane_time.min_deterministic(max_plane_time));
                    exit_time = exit_time.min_deterministic(min_plane_time.max_deterministic(max_plane_time));
                }
                hit_mask &= entry_time.simd_le(exit_time * (1.0 + RELATIVE_TOLERANCE));
            } else {
                for axis in 0..3 {
                    hit_mask &=
                        node.min[axis].load(simd).simd_le(max[axis]) & node.max[axis].load(simd).simd_ge(min[axis]);
                }
            }
            let (mut hit_bits, mut entry_times) = (mask_to_bits(hit_mask), SimdArray::<f32>::default());
            entry_times.store(entry_time);
            // Later children are fetched while the first is visited.
            if hit_bits & hit_bits.wrapping_sub(1) != 0 && nodes.len() > MAX_CACHED_NODES {
                iter_set_bits(hit_bits)
                    .filter_map(|lane| nodes.get(node.children.0[lane % LANES] as usize))
                    .for_each(prefetch_value);
            }
            while hit_bits != 0 {
                // The nearest child is next, and the highest lane among equals.
                let mut nearest = hit_bits.ilog2() as usize % LANES;
                if self.inverse_velocity.is_some() {
                    for lane in iter_set_bits(hit_bits) {
                        nearest =
                            if entry_times.0[lane % LANES] <= entry_times.0[nearest] { lane % LANES } else { nearest };
                    }
                }
                if entry_times.0[nearest] > self.max_time {
                    break;
                }
                hit_bits &= !(1 << nearest);
                match node.children.0[nearest] {
                    leaf @ ..0 => self.max_time = (self.visit)(!leaf as u32),
                    child => self.visit_node(simd, nodes, child as usize),
                }
            }
        });
    }
}

/// Reorders `leaves` so that each chunk of `child_capacity` is spatially compact, and likewise at each deeper level.
fn partition_leaves(leaves: &mut [BvhLeaf], mut child_capacity: usize) {
    if leaves.len() <= LANES {
        return;
    }
    while child_capacity >= leaves.len() {
        child_capacity /= LANES;
    }
    let centroid_extent = Aabb::from_points(leaves.iter().map(|leaf| leaf.bounds.min + leaf.bounds.max)).size();
    let (axis, split_index) =
        (centroid_extent.max_position(), leaves.len().div_ceil(child_capacity) / 2 * child_capacity);
    // The key is the centroid as an order-preserving integer. Ids break ties, so that the result does not depend on the
    // selection algorithm of the standard library.
    let key = |leaf: &BvhLeaf| {
        let centroid_bits = (leaf.bounds.min[axis] + leaf.bounds.max[axis] + 0.0).to_bits() as i32;
        i64::from(centroid_bits ^ (centroid_bits >> 31 & i32::MAX)) << 32 | i64::from(leaf.id)
    };
    leaves.select_nth_unstable_by_key(split_index, key);
    let (is_parallel, (low, high)) = (leaves.len() > PARALLEL_LEAF_THRESHOLD, leaves.split_at_mut(split_index));
    let partition_half = |half: &mut [BvhLeaf]| match half.len() <= LANES {
        true => half.sort_unstable_by_key(|leaf| leaf.id),
        false => partition_leaves(half, child_capacity),
    };
    if is_parallel {
        crate::parallel::join(|| partition_half(low), || partition_half(high));
    } else {
        partition_half(low);
        partition_half(high);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Ray;
    use crate::rng::Rng;

    #[test]
    fn query_after_refit_matches_brute_force() {
        let (mut rng, domain) = (Rng::new(7), Aabb { min: Vec3::splat(-20.0), max: Vec3::splat(20.0) });
        let random_aabb = |rng: &mut Rng| {
            let min = rng.next_point_in(domain);
            Aabb { min, max: min + rng.next_unit_vector().abs() * 5.0 }
        };
        for count in [0, 1, 16, 17, 257, 1000] {
            let mut aabbs: Vec<_> = (0..count).map(|_| random_aabb(&mut rng)).collect();
            let mut tree = Bvh::from_aabbs(aabbs.iter().copied());
            for id in (0..count).step_by(3) {
                aabbs[id] = random_aabb(&mut rng);
                tree.update_leaf(BvhLeaf { id: id as u32, bounds: aabbs[id], group_mask: 1 });
            }
            tree.refit();
            for level in SimdLevel::available() {
                let (region, ray) =
                    (random_aabb(&mut rng), Ray::new(rng.next_point_in(domain), rng.next_unit_vector()));
                let (mut overlap_hits, mut ray_hits) = (Vec::new(), Vec::new());
                tree.query_aabb(level, region, 2, |id| overlap_hits.push(id as usize));
                tree.cast_aabb(
                    level,
                    &SweptAabb::moving(Aabb::from_points([ray.origin]), ray.direction, 30.0),
                    1,
                    &mut |id| {
                        ray_hits.push(id as usize);
                        30.0
                    },
                );
                overlap_hits.sort_unstable();
                ray_hits.sort_unstable();
                let brute_force =
                    |predicate: &dyn Fn(usize) -> bool| (0..count).filter(|&id| predicate(id)).collect::<Vec<_>>();
                assert_eq!(overlap_hits, brute_force(&|id| id % 3 != 0 && aabbs[id].overlaps(region)));
                assert_eq!(
                    ray_hits,
                    brute_force(&|id| ray.hit_box(aabbs[id]).is_some_and(|distance| distance <= 30.0))
                );
            }
        }
    }
}
