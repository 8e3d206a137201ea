//! The threads that run library calls.
//!
//! rayon's global pool must never start, because its threads would not exist in a forked child. Every library call
//! therefore goes through this module: to the calling thread, or to a pool that belongs to the current process.
//!
//! Locks are taken only on Python's threads. A pool thread that waited for one could be needed by the lock's owner.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::arguments::{Any, parse};
use crate::errors::create_value_error;

const MAX_THREAD_COUNT: usize = 1024;
/// The most Python threads that become pools of their own. rayon never frees the few kilobytes of each.
const MAX_INLINE_POOL_COUNT: usize = 1024;
/// The approximate time between two checks for Ctrl-C in a long call.
const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// The process id, the requested thread count and the pool. The entries of a parent process are never dropped, because
/// that would wake threads that do not exist.
static POOLS: Mutex<Vec<(u32, usize, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
/// 0 selects one thread per core.
static DEFAULT_THREAD_COUNT: AtomicUsize = AtomicUsize::new(0);
static INLINE_POOL_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Sets the number of threads for physics, loading, queries and renderers without their own `threads`.
///
/// `None`, the default, selects one per core. The number never changes a result.
#[pyfunction]
pub fn set_thread_count(count: Option<Any>) -> PyResult<()> {
    parse!(count: Option<usize>);
    DEFAULT_THREAD_COUNT.store(check_thread_count(count, "count")?.unwrap_or(0), Ordering::Relaxed);
    Ok(())
}

pub fn check_thread_count(count: Option<usize>, name: &str) -> PyResult<Option<usize>> {
    match count.filter(|count| !(1..=MAX_THREAD_COUNT).contains(count)) {
        Some(count) => Err(create_value_error(name, format_args!("must be in [1, {MAX_THREAD_COUNT}], got {count}"))),
        None => Ok(count),
    }
}

/// Returns this process's pool of `thread_count` threads, or of the default number.
pub fn get_pool(thread_count: Option<usize>) -> PyResult<Arc<ThreadPool>> {
    let key = (std::process::id(), thread_count.unwrap_or(DEFAULT_THREAD_COUNT.load(Ordering::Relaxed)));
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((.., pool)) = pools.iter().find(|entry| (entry.0, entry.1) == key) {
        return Ok(pool.clone());
    }
    let pool = ThreadPoolBuilder::new().num_threads(key.1).thread_name(|index| format!("alberti-{index}")).build();
    let pool = pool.map_err(|error| PyOSError::new_err(format!("cannot start the worker threads: {error}")))?;
    Ok(pools.push_mut((key.0, key.1, Arc::new(pool))).2.clone())
}

/// Makes the calling thread the only member of a pool, on which parallel loops are serial. Returns whether it is one.
fn join_inline_pool() -> bool {
    let create_pool = || ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().map(std::mem::forget);
    rayon::current_thread_index().is_some()
        || INLINE_POOL_COUNT.fetch_add(1, Ordering::Relaxed) < MAX_INLINE_POOL_COUNT && create_pool().is_ok()
}

/// Where a library call runs.
pub enum Executor {
    /// On the calling thread, which saves the tens of microseconds that it takes to wake another.
    Inline,
    Pool(Arc<ThreadPool>),
}

impl Executor {
    /// Selects `thread_count` threads, or the default number.
    pub fn new(thread_count: Option<usize>) -> PyResult<Self> {
        let thread_count = thread_count.unwrap_or(DEFAULT_THREAD_COUNT.load(Ordering::Relaxed));
        if thread_count == 1 && join_inline_pool() {
            Ok(Self::Inline)
        } else {
            get_pool(Some(thread_count)).map(Self::Pool)
        }
    }

    /// Selects the default number of threads if `is_parallel`, and otherwise one.
    pub fn select(is_parallel: bool) -> PyResult<Self> {
        Self::new((!is_parallel).then_some(1))
    }

    pub fn thread_count(&self) -> usize {
        if let Self::Pool(pool) = self { pool.current_num_threads() } else { 1 }
    }

    pub fn run<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        if let Self::Pool(pool) = self { pool.install(job) } else { job() }
    }
}

/// Prepares the calling thread for library calls that cannot move to another, such as those of a window.
pub fn require_inline_pool() -> PyResult<()> {
    let message = format!("a window cannot be opened after {MAX_INLINE_POOL_COUNT} other threads have used alberti");
    join_inline_pool().ok_or_else(|| crate::errors::WindowError::new_err(message))
}

/// Runs `job` on the default pool without the GIL. After Ctrl-C it finishes in the background, and its result is dropped.
pub fn run_interruptibly<T: Send + 'static>(py: Python, job: impl FnOnce() -> T + Send + 'static) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::channel();
    get_pool(None)?.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(job)))));
    loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(SIGNAL_CHECK_INTERVAL)) {
            Ok(result) => return Ok(result.unwrap_or_else(|panic| resume_unwind(panic))),
            Err(_) => py.check_signals()?,
        }
    }
}

/// Calls `process` without the GIL for consecutive ranges of `0..count`, and checks for Ctrl-C between them. The first
/// range has `min_length` items, and later ones grow while they take little time.
pub fn run_in_slices(
    py: Python,
    count: usize,
    min_length: usize,
    mut process: impl FnMut(Range<usize>) -> PyResult<()> + Send,
) -> PyResult<()> {
    let (mut start, mut length) = (0, min_length);
    while start < count {
        if start > 0 {
            py.check_signals()?;
        }
        let (range, start_time) = (start..count.min(start.saturating_add(length)), Instant::now());
        start = range.end;
        py.detach(|| process(range))?;
        let is_short = start_time.elapsed() < SIGNAL_CHECK_INTERVAL;
        length = if is_short { length.saturating_mul(2) } else { min_length.max(length / 2) };
    }
    Ok(())
}
