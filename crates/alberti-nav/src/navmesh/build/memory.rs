//! Memory checks for the stages of a navmesh build, so that a level that does not fit gives an error.

use std::collections::TryReserveError;

use alberti_core::Invalid;
use alberti_core::limits::check_memory_with_headroom;

/// A stage of the build needs more memory than is available.
pub struct OutOfMemory;

impl From<TryReserveError> for OutOfMemory {
    fn from(_: TryReserveError) -> Self {
        Self
    }
}

impl From<OutOfMemory> for Invalid {
    fn from(_: OutOfMemory) -> Self {
        Self::new("level", "requires more memory for its navmesh than is available: increase `radius`")
    }
}

/// Fails unless `count` items of `item_bytes` bytes each can be allocated.
pub fn check_memory(count: usize, item_bytes: usize) -> Result<(), OutOfMemory> {
    check_memory_with_headroom(count as u64 * item_bytes as u64).map_err(|_| OutOfMemory)
}

/// Reserves capacity for `additional` more items, and checks that headroom remains.
pub fn reserve_items<T>(items: &mut Vec<T>, additional: usize) -> Result<(), OutOfMemory> {
    // Amortized growth may request twice the size that is needed.
    items.try_reserve(additional).or_else(|_| items.try_reserve_exact(additional))?;
    check_memory(0, 0)
}
