//! Size checks that run before memory is allocated.

use crate::{Error, Result};

/// Fails if `count` exceeds `limit`. `item_name` is the plural noun for the message, such as `triangles`.
pub fn check_count(item_name: &str, count: u64, limit: u64) -> Result<()> {
    (count <= limit).ok_or_else(|| Error::limit_exceeded(format!("{count} {item_name} exceed the limit of {limit}")))
}

/// Fails if the system rejects a trial allocation of `byte_count` bytes. An infallible allocation of that size would
/// abort the process.
pub fn check_available_memory(byte_count: u64) -> Result<()> {
    /// Smaller sizes are not tried: freeing such a block makes the allocator serve later ones from its heap instead of
    /// mapping them.
    const TRIAL_THRESHOLD_BYTES: u64 = 32 << 20;
    let mut trial = Vec::<u8>::new();
    if byte_count > TRIAL_THRESHOLD_BYTES
        && let Err(source) = trial.try_reserve_exact(usize::try_from(byte_count).unwrap_or(usize::MAX))
    {
        let message = format!("requires {} MiB of memory, which is more than is available", byte_count >> 20);
        return Err(Error::limit_exceeded(message).with_source(source));
    }
    std::hint::black_box(trial);
    Ok(())
}

/// Like [`check_available_memory`] for any `byte_count`, but also requires headroom for the small infallible
/// allocations that accompany a large one, such as per-thread scratch buffers.
pub fn check_memory_with_headroom(byte_count: u64) -> Result<()> {
    /// The allocator reserves address space in blocks of this size. It is above the trial threshold, so a trial always
    /// runs.
    const HEADROOM_BYTES: u64 = 64 << 20;
    check_available_memory(byte_count.saturating_add(HEADROOM_BYTES))
}
