//! A parallel map for fallible tasks of very unequal cost.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use alberti_core::Result;

/// Applies `run_task` to every task on all threads, starting the tasks in order. No task starts after one has failed.
/// The returned error is that of the failed task with the lowest index, so it does not depend on timing.
pub fn map_in_parallel<T: Sync, U: Send>(
    tasks: &[T],
    run_task: impl Fn(&T) -> Result<U> + Send + Sync,
) -> Result<Vec<U>> {
    let next_index = AtomicUsize::new(0);
    let run_next_task = || {
        let index = next_index.fetch_add(1, Ordering::Relaxed);
        Some((index, run_task(tasks.get(index)?).inspect_err(|_| next_index.store(tasks.len(), Ordering::Relaxed))))
    };
    let workers = (0..rayon::current_num_threads().min(tasks.len())).into_par_iter().with_max_len(1);
    let mut results: Vec<_> = workers.flat_map_iter(|_| std::iter::from_fn(run_next_task)).collect();
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
