//! The state that the threads of a running job share.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use alberti_core::parallel::lock;

use super::job_plan::JobPlan;
use super::job_status::{JobEvent, JobSummary};

pub(super) struct JobContext<'a> {
    pub plan: &'a JobPlan,
    pub on_event: &'a (dyn Fn(JobEvent) + Sync),
    pub counters: JobCounters,
    /// Whether the reader of standard output has closed the pipe, which is not a failure.
    pub is_pipe_closed: AtomicBool,
}

/// The atomic counterpart of [`JobSummary`].
#[derive(Default)]
pub(super) struct JobCounters {
    pub written: AtomicU64,
    pub skipped: AtomicU64,
    pub failed: AtomicU64,
    pub different: AtomicU64,
    pub step_count: AtomicU64,
}

impl JobCounters {
    pub fn into_summary(self) -> JobSummary {
        let [written, skipped, failed, different, step_count] =
            [self.written, self.skipped, self.failed, self.different, self.step_count].map(AtomicU64::into_inner);
        JobSummary { written, skipped, failed, different, step_count }
    }
}

/// An iterator from which several threads take items.
pub(super) struct WorkQueue<I>(Mutex<I>);

impl<I: Iterator> WorkQueue<I> {
    pub fn new(items: I) -> Self {
        Self(Mutex::new(items))
    }

    /// Takes the next item. The lock is released on return, unlike a guard in a `while let` condition.
    pub fn pop(&self) -> Option<I::Item> {
        lock(&self.0).next()
    }
}

/// Standard output, which records a broken pipe before an encoder can wrap that error in one of its own.
pub(super) struct StdoutWriter<'a> {
    stdout: io::Stdout,
    is_pipe_closed: &'a AtomicBool,
}

impl<'a> StdoutWriter<'a> {
    pub fn new(is_pipe_closed: &'a AtomicBool) -> Self {
        Self { stdout: io::stdout(), is_pipe_closed }
    }

    fn record_error(&self, error: &io::Error) {
        self.is_pipe_closed.fetch_or(error.kind() == io::ErrorKind::BrokenPipe, Relaxed);
    }
}

impl Write for StdoutWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stdout.write(bytes).inspect_err(|error| self.record_error(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush().inspect_err(|error| self.record_error(error))
    }
}
