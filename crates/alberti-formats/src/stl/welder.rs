//! Vertex welding by exact position.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::memory_guard::GrowthGuard;
use alberti_core::math::DVec3;
use alberti_core::{Result, huge_pages};

/// The substitute for every invalid position. Unlike NaN it equals itself, so it takes one entry in the hash table.
pub const INVALID_POSITION: DVec3 = DVec3::INFINITY;
/// The memory of a position and its entry in the hash table, in bytes.
const BYTES_PER_VERTEX: usize = 32;

/// Assigns the same index to equal positions. Indices follow insertion order, so they do not depend on the hash seed.
#[derive(Default)]
pub struct VertexWelder {
    positions: Vec<DVec3>,
    /// Indices into `positions`, hashed by position.
    indices: HashTable<u32>,
    hasher: RandomState,
    guard: GrowthGuard,
}

impl VertexWelder {
    pub fn reserve(&mut self, vertex_count: usize) {
        huge_pages::reserve(&mut self.positions, vertex_count);
        self.indices.reserve(vertex_count, |&index| hash_position(&self.hasher, self.positions[index as usize]));
    }

    /// Returns the index of `position`, adding it if it is new.
    #[inline]
    pub fn get_or_insert(&mut self, position: DVec3) -> Result<u32> {
        // Adding zero turns -0 into 0, so that equal positions have equal bits.
        let (position, vertex_count) = (position + 0.0, self.positions.len());
        let entry = self.indices.entry(
            hash_position(&self.hasher, position),
            |&index| self.positions[index as usize] == position,
            |&index| hash_position(&self.hasher, self.positions[index as usize]),
        );
        let push_position = || {
            self.positions.push(position);
            self.positions.len() as u32 - 1
        };
        let index = *entry.or_insert_with(push_position).get();
        if self.positions.len() > vertex_count {
            self.guard.add_bytes(BYTES_PER_VERTEX)?;
        }
        Ok(index)
    }

    /// Frees the hash table and returns the distinct positions.
    pub fn into_positions(self) -> Vec<DVec3> {
        self.positions
    }
}

#[inline]
fn hash_position(hasher: &RandomState, position: DVec3) -> u64 {
    hasher.hash_one((position.x.to_bits(), position.y.to_bits(), position.z.to_bits()))
}
