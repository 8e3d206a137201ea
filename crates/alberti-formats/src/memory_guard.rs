//! Trial allocations that turn an exhausted address space into an error. `Vec` aborts the process if it cannot grow.

use alberti_core::{Result, limits};

/// Allocations below this size are not checked, so small models cost no system call.
pub(crate) const MIN_CHECKED_BYTES: u64 = 1 << 20;

/// Fails unless `byte_count` more bytes can be allocated, with a margin.
pub(crate) fn check_headroom(byte_count: u64) -> Result<()> {
    if byte_count < MIN_CHECKED_BYTES { Ok(()) } else { limits::check_memory_with_headroom(byte_count) }
}

/// Checks the memory of growing arrays whose final size is unknown, a logarithmic number of times.
#[derive(Default)]
pub struct GrowthGuard {
    total_bytes: u64,
    /// The value of `total_bytes` up to which the last check is valid.
    checked_bytes: u64,
}

impl GrowthGuard {
    /// Accounts for `byte_count` bytes that are about to be appended.
    #[inline(always)]
    pub fn add_bytes(&mut self, byte_count: usize) -> Result<()> {
        self.total_bytes += byte_count as u64;
        if self.total_bytes > self.checked_bytes { self.check_growth() } else { Ok(()) }
    }

    /// Checks that every array can be reallocated at twice its size.
    #[cold]
    fn check_growth(&mut self) -> Result<()> {
        self.checked_bytes = self.total_bytes + self.total_bytes / 8;
        check_headroom(2 * self.checked_bytes)
    }
}
