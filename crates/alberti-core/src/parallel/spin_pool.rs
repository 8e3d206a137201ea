//! A pool of threads that spin between short parallel stages, with range-based work stealing.
//!
//! A physics step has over a hundred stages of a few microseconds each, which is less than rayon takes to wake a
//! thread. The pool borrows rayon's threads for a whole step. Each worker starts on the same range of every stage, so
//! its data stays in its cache. The owner never waits for a worker to start: it steals that worker's range instead.
//!
//! On two cores, a step is 1.4 times as fast as with a rayon parallel iterator for each stage on a pyramid of 5,050
//! boxes, and 1.6 times as fast on a net of 8,001 joints.
#![expect(unsafe_code, reason = "stages lend their data to threads that outlive them")]

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

use super::{UnsafeSlice, lock};

/// The iterations that a thread spins before it starts yielding to other processes: some tens of microseconds.
const MAX_SPIN_COUNT: u32 = 2000;
/// How many items before its use [`SpinPool::for_each_selected`] prefetches an item.
const PREFETCH_DISTANCE: usize = 3;

thread_local! {
    static IS_IN_SCOPE: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread owns or works for a spin pool, and so must not block in rayon.
pub(super) fn is_in_scope() -> bool {
    IS_IN_SCOPE.get()
}

/// Sets [`is_in_scope`] until it is dropped.
struct ScopeGuard {
    was_in_scope: bool,
}

impl ScopeGuard {
    fn enter() -> Self {
        Self { was_in_scope: IS_IN_SCOPE.replace(true) }
    }
}

impl Drop for ScopeGuard {
    fn drop(&mut self) {
        IS_IN_SCOPE.set(self.was_in_scope);
    }
}

/// The work of one stage, called with each chunk index.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

/// The unclaimed chunks of one worker, on cache lines of their own.
#[derive(Default)]
#[repr(align(128))]
struct WorkRange {
    /// The first chunk index in the low 32 bits, and the end in the high 32 bits.
    bounds: AtomicU64,
    /// Points to the stage's [`Job`].
    job: AtomicPtr<()>,
}

#[derive(Default)]
#[repr(align(128))]
struct PaddedCounter(AtomicUsize);

#[derive(Default)]
struct PoolState {
    /// Indexed by worker; the owner is worker 0.
    ranges: Vec<WorkRange>,
    /// The chunks that workers other than the owner have completed, over all stages.
    completed_count: PaddedCounter,
    is_shut_down: AtomicBool,
    has_panicked: AtomicBool,
    panic_payload: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Runs parallel stages on spinning threads. It exists only inside [`SpinPool::scope`].
pub struct SpinPool {
    /// `None` if the owner is the only worker.
    state: Option<Arc<PoolState>>,
}

impl SpinPool {
    /// Calls `body` with a pool of up to `max_worker_count` threads, this one included, taken from the current rayon
    /// pool. A nested scope has one worker.
    pub fn scope<R>(max_worker_count: usize, body: impl FnOnce(&mut Self) -> R) -> R {
        let is_parallel = max_worker_count > 1 && !is_in_scope();
        let worker_count = if is_parallel { max_worker_count.min(rayon::current_num_threads()) } else { 1 };
        let state = (worker_count > 1).then(|| {
            let ranges = (0..worker_count).map(|_| WorkRange::default()).collect();
            let state = Arc::new(PoolState { ranges, ..PoolState::default() });
            for worker_index in 1..worker_count {
                let state = state.clone();
                rayon::spawn(move || state.run_worker(worker_index));
            }
            state
        });
        let _guard = ScopeGuard::enter();
        body(&mut Self { state })
    }

    /// Calls `task(first_index, chunk)` on each chunk of `chunk_len` items.
    pub fn for_each_chunk<T: Send>(
        &mut self,
        items: &mut [T],
        chunk_len: usize,
        task: impl Fn(usize, &mut [T]) + Sync,
    ) {
        self.map_chunks(items, chunk_len, &mut Vec::new(), |first_index, chunk, ()| task(first_index, chunk));
    }

    /// Like [`SpinPool::for_each_chunk`], with an output for each chunk. Outputs keep their previous contents, so that
    /// their allocations are reused. Returns the outputs of this call.
    pub fn map_chunks<'a, T: Send, U: Send + Default>(
        &mut self,
        items: &mut [T],
        chunk_len: usize,
        outputs: &'a mut Vec<U>,
        task: impl Fn(usize, &mut [T], &mut U) + Sync,
    ) -> &'a mut [U] {
        let item_count = items.len();
        let chunk_start = |chunk_index: usize| (chunk_index * chunk_len).min(item_count);
        self.map_ranges(items, item_count.div_ceil(chunk_len), chunk_start, outputs, |chunk_index, chunk, output| {
            task(chunk_index * chunk_len, chunk, output);
        })
    }

    /// Calls `task(position, item, output)` on the items at the strictly increasing `indices`, in chunks of `chunk_len`
    /// with an output each. `position` indexes `indices`. `prefetch` is called on each item shortly before `task`.
    pub fn for_each_selected<'a, T: Send, U: Send + Default>(
        &mut self,
        (items, indices): (&mut [T], &[u32]),
        (chunk_len, outputs): (usize, &'a mut Vec<U>),
        prefetch: impl Fn(usize, &T) + Sync,
        task: impl Fn(usize, &mut T, &mut U) + Sync,
    ) -> &'a mut [U] {
        let item_count = items.len();
        let chunk_start =
            |chunk_index: usize| indices.get(chunk_index * chunk_len).map_or(item_count, |&index| index as usize);
        self.map_ranges(items, indices.len().div_ceil(chunk_len), chunk_start, outputs, |chunk_index, chunk, output| {
            let (first, offset) = (chunk_index * chunk_len, chunk_start(chunk_index));
            let end = indices.len().min(first + chunk_len);
            for ahead in first..end + PREFETCH_DISTANCE {
                if ahead < end {
                    prefetch(ahead, &chunk[indices[ahead] as usize - offset]);
                }
                if ahead >= first + PREFETCH_DISTANCE {
                    let position = ahead - PREFETCH_DISTANCE;
                    task(position, &mut chunk[indices[position] as usize - offset], output);
                }
            }
        })
    }

    /// Calls `task` on `items[chunk_start(i)..chunk_start(i + 1)]` for each `i` below `chunk_count`. `chunk_start` must
    /// be a pure function.
    fn map_ranges<'a, T: Send, U: Send + Default>(
        &mut self,
        items: &mut [T],
        chunk_count: usize,
        chunk_start: impl Fn(usize) -> usize + Sync,
        outputs: &'a mut Vec<U>,
        task: impl Fn(usize, &mut [T], &mut U) + Sync,
    ) -> &'a mut [U] {
        assert!((0..=chunk_count).map(&chunk_start).is_sorted());
        if outputs.len() < chunk_count {
            outputs.resize_with(chunk_count, U::default);
        }
        let (shared_items, shared_outputs) = (UnsafeSlice::new(items), UnsafeSlice::new(outputs));
        self.run_stage(chunk_count, &|chunk_index| {
            let range = chunk_start(chunk_index)..chunk_start(chunk_index + 1);
            // SAFETY: each chunk index is claimed once, and the assertion above makes the ranges disjoint.
            let (chunk, output) = unsafe { (shared_items.slice_mut(range), shared_outputs.get_mut(chunk_index)) };
            task(chunk_index, chunk, output);
        });
        &mut outputs[..chunk_count]
    }

    /// Calls `job` once with each index below `chunk_count`, and returns when all calls have finished.
    fn run_stage(&mut self, chunk_count: usize, job: Job) {
        let Some(state) = self.state.as_deref().filter(|_| chunk_count > 1) else {
            return (0..chunk_count).for_each(job);
        };
        let (worker_count, completed_before) = (state.ranges.len(), state.completed_count.0.load(Relaxed));
        for (worker_index, range) in state.ranges.iter().enumerate().rev() {
            let [first, end] =
                [worker_index, worker_index + 1].map(|index| (chunk_count * index).div_ceil(worker_count));
            range.job.store((&raw const job).cast_mut().cast(), Relaxed);
            range.bounds.store(first as u64 | (end as u64) << 32, Release);
        }
        let own_count = state.run_chunks(0);
        wait_until(|| state.completed_count.0.load(Acquire) - completed_before + own_count == chunk_count);
        if state.has_panicked.load(Relaxed)
            && let Some(payload) = lock(&state.panic_payload).take()
        {
            panic::resume_unwind(payload);
        }
    }
}

/// Returns the workers to rayon.
impl Drop for SpinPool {
    fn drop(&mut self) {
        if let Some(state) = &self.state {
            state.is_shut_down.store(true, Relaxed);
        }
    }
}

impl PoolState {
    fn run_worker(&self, worker_index: usize) {
        let _guard = ScopeGuard::enter();
        while !self.is_shut_down.load(Relaxed) {
            wait_until(|| {
                has_chunks(self.ranges[worker_index].bounds.load(Relaxed)) || self.is_shut_down.load(Relaxed)
            });
            self.completed_count.0.fetch_add(self.run_chunks(worker_index), Release);
        }
    }

    /// Runs the worker's own chunks from the front, then steals the others' from the back. Returns how many it ran.
    fn run_chunks(&self, worker_index: usize) -> usize {
        let mut completed_count = 0;
        for (distance, range) in self.ranges.iter().cycle().skip(worker_index).take(self.ranges.len()).enumerate() {
            let is_own = distance == 0;
            let claim = |bounds: u64| has_chunks(bounds).then(|| if is_own { bounds + 1 } else { bounds - (1 << 32) });
            while let Ok(bounds) = range.bounds.try_update(AcqRel, Acquire, claim) {
                let chunk_index = if is_own { bounds as u32 } else { (bounds >> 32) as u32 - 1 };
                // SAFETY: the job is stored before the bounds, and the owner keeps it alive until this chunk is counted.
                let job = unsafe { *range.job.load(Relaxed).cast::<Job>() };
                // Unwinding here would free data that other threads are still using.
                if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| job(chunk_index as usize))) {
                    *lock(&self.panic_payload) = Some(payload);
                    self.has_panicked.store(true, Relaxed);
                }
                completed_count += 1;
            }
        }
        completed_count
    }
}

/// Whether [`WorkRange::bounds`] holds a non-empty range.
fn has_chunks(bounds: u64) -> bool {
    (bounds as u32) < (bounds >> 32) as u32
}

fn wait_until(is_ready: impl Fn() -> bool) {
    let mut spin_count = 0_u32;
    while !is_ready() {
        spin_count = spin_count.saturating_add(1);
        if spin_count < MAX_SPIN_COUNT { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;
    use crate::parallel;

    fn run_in_pool(worker_count: usize, body: impl FnOnce(&mut SpinPool) + Send) {
        let threads = rayon::ThreadPoolBuilder::new().num_threads(worker_count).build().unwrap();
        threads.install(|| SpinPool::scope(worker_count, body));
    }

    #[test]
    fn each_stage_visits_every_item_once() {
        let (mut items, indices) = (vec![0; 300], Vec::from_iter((0..300).step_by(7)));
        run_in_pool(5, |pool| {
            for stage in 0..200 {
                pool.for_each_chunk(&mut items, 1 + stage % 40, |_, chunk| {
                    chunk.iter_mut().for_each(|item| *item += 1)
                });
                pool.for_each_selected(
                    (&mut items, &indices),
                    (4, &mut Vec::new()),
                    |_, _| {},
                    |_, item, ()| *item += 1,
                );
            }
        });
        assert!(items.iter().enumerate().all(|(index, &item)| item == if index % 7 == 0 { 400 } else { 200 }));
    }

    #[test]
    fn task_panic_propagates_to_owner() {
        let fail = |pool: &mut SpinPool| pool.for_each_chunk(&mut [0; 300], 10, |first, _| assert_ne!(first, 290));
        assert!(panic::catch_unwind(|| run_in_pool(5, fail)).is_err());
    }

    #[test]
    fn fork_join_inside_scope_stays_on_calling_thread() {
        let assert_serial = || {
            let threads = parallel::map_indices(1000, 1, |_| thread::current().id());
            assert!(is_in_scope() && threads.iter().all(|&id| id == thread::current().id()));
        };
        run_in_pool(3, |pool| {
            assert_serial();
            pool.for_each_chunk(&mut [0; 64], 1, |_, _| assert_serial());
            SpinPool::scope(3, |nested| assert!(nested.state.is_none()));
            assert_serial();
        });
        SpinPool::scope(1, |_| {});
        assert!(!is_in_scope());
    }
}
