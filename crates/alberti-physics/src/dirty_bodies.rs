//! The bodies whose broad-phase proxies are stale, and a spatial index of them that queries build on demand.
//!
//! Changing a body only appends to a list. The index is a sequence of BVHs of geometrically decreasing size (Bentley and
//! Saxe, "Decomposable Searching Problems", 1980), so changes and queries can alternate at amortized polylogarithmic
//! cost. It is separate from the broad phase, so that queries never affect the simulation.

use std::sync::{Arc, PoisonError, RwLock};

use super::RigidBody;
use alberti_core::archive::Archive;
use alberti_core::bvh::{Bvh, SweptAabb};
use alberti_core::simd::SimdLevel;

/// The most bodies that a query tests one by one.
const MAX_UNINDEXED_COUNT: usize = 32;
/// The most entries in the index for each dirty body. With more it is discarded, since most of them are obsolete.
const MAX_ENTRIES_PER_BODY: usize = 4;

/// A BVH of bodies at the poses that they had when it was built.
#[derive(Debug)]
struct IndexTree {
    bvh: Bvh,
    /// The body index of each leaf id.
    indices: Vec<u32>,
}

/// A body has an entry for each of its changes. The obsolete ones are false positives.
#[derive(Clone, Debug, Default)]
struct SpatialIndex {
    trees: Vec<Arc<IndexTree>>,
    /// The bodies that have changed since the last tree was built.
    unindexed: Vec<u32>,
    entry_count: usize,
}

impl SpatialIndex {
    /// Merges the unindexed bodies and the smallest trees into one tree.
    fn index_changes(&mut self, bodies: &[RigidBody]) {
        let mut indices = std::mem::take(&mut self.unindexed);
        while let Some(tree) = self.trees.pop_if(|tree| tree.indices.len() < 2 * indices.len()) {
            indices.extend(&tree.indices);
        }
        indices.sort_unstable();
        indices.dedup();
        let bodies = indices.iter().map(|&index| &bodies[index as usize]);
        let bvh = Bvh::from_aabbs(bodies.map(|body| body.bounds().expanded(body.margin)));
        self.trees.push(Arc::new(IndexTree { bvh, indices }));
    }

    fn find_candidates(&self, level: SimdLevel, sweep: &SweptAabb) -> Vec<u32> {
        let mut candidates = self.unindexed.clone();
        for tree in &self.trees {
            tree.bvh.cast_aabb(level, sweep, !0, &mut |id| {
                candidates.push(tree.indices[id as usize]);
                sweep.max_time
            });
        }
        // The order decides ties between hits, so it must not depend on when the trees were built.
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }
}

/// The bodies that the user has added, changed or removed since the last refresh.
#[derive(Debug, Default, Archive)]
pub struct DirtyBodies {
    indices: Vec<u32>,
    #[archive(skip)]
    spatial_index: RwLock<Option<SpatialIndex>>,
}

impl DirtyBodies {
    /// Records a change of the body `index`, and sets its `is_dirty` flag.
    #[inline]
    pub fn insert(&mut self, index: u32, is_dirty: &mut bool) {
        if !std::mem::replace(is_dirty, true) {
            self.indices.push(index);
        }
        let entry = self.spatial_index.get_mut().unwrap_or_else(PoisonError::into_inner);
        if let Some(spatial_index) = entry {
            spatial_index.unindexed.push(index);
            spatial_index.entry_count += 1;
            if spatial_index.entry_count > MAX_ENTRIES_PER_BODY * self.indices.len() {
                *entry = None;
            }
        }
    }

    /// Removes all body indices, and returns them in the order of their first changes.
    pub fn drain(&mut self) -> impl Iterator<Item = u32> {
        self.spatial_index = RwLock::default();
        self.indices.drain(..)
    }

    /// Calls `visit` once with the index of each dirty body that `sweep` may intersect.
    #[inline]
    pub fn query(&self, level: SimdLevel, bodies: &[RigidBody], sweep: &SweptAabb, visit: impl FnMut(u32)) {
        let candidates;
        let indices = if self.indices.len() <= MAX_UNINDEXED_COUNT {
            &self.indices
        } else {
            candidates = self.find_candidates(level, bodies, sweep);
            &candidates
        };
        indices.iter().copied().for_each(visit);
    }

    fn find_candidates(&self, level: SimdLevel, bodies: &[RigidBody], sweep: &SweptAabb) -> Vec<u32> {
        let mut updated = match &*self.spatial_index.read().unwrap_or_else(PoisonError::into_inner) {
            Some(index) if index.unindexed.len() <= MAX_UNINDEXED_COUNT => return index.find_candidates(level, sweep),
            Some(index) => index.clone(),
            None => {
                SpatialIndex { trees: Vec::new(), unindexed: self.indices.clone(), entry_count: self.indices.len() }
            }
        };
        // The lock is not held, since a thread that waits for a parallel build may run another query.
        updated.index_changes(bodies);
        let candidates = updated.find_candidates(level, sweep);
        *self.spatial_index.write().unwrap_or_else(PoisonError::into_inner) = Some(updated);
        candidates
    }
}

impl Clone for DirtyBodies {
    fn clone(&self) -> Self {
        Self { indices: self.indices.clone(), spatial_index: RwLock::default() }
    }
}
