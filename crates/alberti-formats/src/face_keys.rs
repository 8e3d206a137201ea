//! Finds coincident faces with opposite winding, by hashing.
//!
//! The key of a face is the shoelace sum Σ (xᵢ yᵢ₊₁ − xᵢ₊₁ yᵢ) modulo 2⁶⁴, where xᵢ and yᵢ are hashes of the position
//! of vertex i. It does not depend on which vertex is first, and reversing the winding negates it.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use rayon::prelude::*;

use alberti_core::math::DVec3;

/// The approximate number of faces that are looked up to decide whether a model has any reversed copies. Their hash
/// set fits in the L2 cache.
const SAMPLE_COUNT: usize = 4096;

pub(crate) type FaceKey = u64;

#[inline]
pub(crate) fn hash_position(position: DVec3) -> u64 {
    // Adding zero converts -0 to +0.
    FixedState::default().hash_one((position + 0.0).to_array().map(f64::to_bits))
}

/// Computes the key of a face from [`hash_position`] of each vertex. A face with only two distinct positions has key 0.
#[inline]
pub(crate) fn compute_face_key(hashes: impl DoubleEndedIterator<Item = u64> + Clone) -> FaceKey {
    let multiply = |a: u64, b: u64| a.wrapping_mul(b.rotate_left(32));
    let last = hashes.clone().next_back().unwrap_or_default();
    let add_edge = |(sum, start): (u64, u64), end| {
        (sum.wrapping_add(multiply(start, end)).wrapping_sub(multiply(end, start)), end)
    };
    hashes.fold((0, last), add_edge).0
}

/// Returns the keys of the faces that have a reversed copy in any group.
///
/// To spare ordinary models a hash set of all faces, the result is empty unless a sampled face has such a copy. The
/// sample has the first face of every group, and every face of a small model.
pub(crate) fn find_reversed_keys(group_keys: &[Vec<FaceKey>]) -> HashSet<FaceKey> {
    let find_matches = |stride: usize| -> HashSet<FaceKey> {
        let samples = group_keys.iter().flat_map(|keys| keys.iter().step_by(stride));
        let reversed: HashSet<FaceKey> = samples.filter(|&&key| key != 0).map(|key| key.wrapping_neg()).collect();
        let chunks = group_keys.par_iter().flat_map(|keys| keys.par_chunks(SAMPLE_COUNT));
        chunks.flat_map_iter(|keys| keys.iter().copied().filter(|key| reversed.contains(key))).collect()
    };
    let stride = group_keys.iter().map(Vec::len).sum::<usize>() / SAMPLE_COUNT + 1;
    let matches = find_matches(stride);
    if stride == 1 || matches.is_empty() { matches } else { find_matches(1) }
}
