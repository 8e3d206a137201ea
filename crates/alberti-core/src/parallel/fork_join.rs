//! Fork-join operations on the current rayon pool. Inside a [`SpinPool`](super::SpinPool) scope they run serially.

use std::sync::Mutex;

use rayon::prelude::*;

use super::lock;
use super::spin_pool::is_in_scope;
use crate::huge_pages;

/// Runs two closures, potentially in parallel.
pub fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    if is_in_scope() { (first(), second()) } else { rayon::join(first, second) }
}

/// Calls `task` on every item, in any order. Each item is one job, so it should be a chunk of work.
pub fn for_each<T>(items: impl ExactSizeIterator<Item = T> + Send, task: impl Fn(T) + Sync) {
    if is_in_scope() {
        return items.for_each(task);
    }
    let (item_count, items) = (items.len(), Mutex::new(items));
    (0..item_count).into_par_iter().for_each(|_| {
        let item = lock(&items).next();
        item.into_iter().for_each(&task);
    });
}

/// Collects `map(index)` for each index in `0..count`, in jobs of at least `min_chunk_len` indices.
pub fn map_indices<T: Send>(count: usize, min_chunk_len: usize, map: impl Fn(usize) -> T + Sync) -> Vec<T> {
    map_indices_with(count, min_chunk_len, |(), index| map(index))
}

/// Like [`map_indices`], with a default-initialized scratch value for each job.
pub fn map_indices_with<S: Default, T: Send>(
    count: usize,
    min_chunk_len: usize,
    map: impl Fn(&mut S, usize) -> T + Sync,
) -> Vec<T> {
    if is_in_scope() {
        let mut scratch = S::default();
        return (0..count).map(|index| map(&mut scratch, index)).collect();
    }
    huge_pages::collect((0..count).into_par_iter().with_min_len(min_chunk_len).map_init(S::default, &map))
}

/// Sorts `items`, without preserving the order of equal ones.
pub fn sort_unstable<T: Ord + Send>(items: &mut [T]) {
    if is_in_scope() { items.sort_unstable() } else { items.par_sort_unstable() }
}

/// Sorts `items` by `key`, preserving the order of equal ones.
pub fn sort_by_key<T: Send, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K + Sync) {
    if is_in_scope() { items.sort_by_key(key) } else { items.par_sort_by_key(key) }
}
