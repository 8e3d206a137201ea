//! Admission control for encoders. The codec libraries abort if an allocation fails, so an upper bound on their memory
//! use is checked before they start.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use alberti_core::limits::check_available_memory;

/// The sum of all live reservations. Concurrent encoders may not have allocated theirs yet.
static RESERVED_BYTES: AtomicU64 = AtomicU64::new(0);

/// A claim on memory, which is released on drop.
#[must_use]
pub struct MemoryReservation(u64);

impl MemoryReservation {
    /// Fails unless `byte_count` bytes are available, in addition to the other live reservations.
    pub fn new(byte_count: usize) -> io::Result<Self> {
        let reservation = Self(byte_count as u64);
        let total_bytes = RESERVED_BYTES.fetch_add(reservation.0, Relaxed) + reservation.0;
        check_available_memory(total_bytes).map_err(|error| io::Error::other(error.with_context("encoding")))?;
        Ok(reservation)
    }
}

impl Drop for MemoryReservation {
    fn drop(&mut self) {
        RESERVED_BYTES.fetch_sub(self.0, Relaxed);
    }
}
