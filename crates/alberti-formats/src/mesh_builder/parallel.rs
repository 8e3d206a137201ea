//! The task granularity of the mesh builder's parallel loops.

/// The minimum number of items per rayon task. Below it, scheduling costs more than another thread saves.
pub(super) const MIN_TASK_SIZE: usize = 8192;
