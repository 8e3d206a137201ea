//! Parallelism for the physics and navigation crates, which do not depend on rayon themselves.
//!
//! A [`SpinPool`] occupies rayon's threads with jobs that spin until its owner releases them. If that owner blocked in
//! rayon meanwhile, it could steal one of those jobs and wait for itself forever. That cannot happen here: a pool exists
//! only inside [`SpinPool::scope`], its users reach rayon only through this module, and inside a scope every function
//! of this module runs serially instead.

mod fork_join;
mod spin_pool;
mod unsafe_slice;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use fork_join::{for_each, join, map_indices, map_indices_with, sort_by_key, sort_unstable};
pub use spin_pool::SpinPool;
pub use unsafe_slice::UnsafeSlice;

/// Locks `mutex`, ignoring poisoning: rayon propagates the panic that caused it in any case.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
