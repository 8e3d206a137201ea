//! Polls a scene's files for changes, with debouncing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const POLL_INTERVAL: Duration = Duration::from_millis(150);
const MIN_RETRY_DELAY: Duration = Duration::from_secs(1);
/// The retry delay is at least this multiple of the load duration, which bounds the time spent on failing loads.
const RETRY_DELAY_FACTOR: u32 = 20;

/// The modification time and length of a file, or `None` if it does not exist.
type FileSignature = Option<(SystemTime, u64)>;

pub struct FileWatcher {
    signatures: BTreeMap<PathBuf, FileSignature>,
    last_poll_time: Instant,
    /// Whether the last poll found a change.
    is_changing: bool,
    retry_time: Option<Instant>,
}

fn read_signature(path: &Path) -> FileSignature {
    path.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok()
}

impl FileWatcher {
    /// Call this before loading the scene, so that a save during the load is not missed.
    pub fn new(path: &Path) -> Self {
        Self {
            signatures: [(path.into(), read_signature(path))].into(),
            last_poll_time: Instant::now(),
            is_changing: false,
            retry_time: None,
        }
    }

    /// Replaces the watched files with those of a newly loaded scene, and cancels any retry.
    pub fn set_files(&mut self, files: &[PathBuf]) {
        let get_signature = |path: &PathBuf| self.signatures.get(path).copied().unwrap_or_else(|| read_signature(path));
        (self.signatures, self.retry_time) =
            (files.iter().map(|path| (path.clone(), get_signature(path))).collect(), None);
    }

    /// Schedules another load after one that failed. It runs even without a detected change, because the error may be
    /// in a file that is not yet watched, such as a model that has not been exported.
    pub fn schedule_retry(&mut self, load_duration: Duration) {
        self.retry_time = Some(Instant::now() + MIN_RETRY_DELAY.max(load_duration * RETRY_DELAY_FACTOR));
    }

    /// Whether a retry is due, or files have changed and then been stable for one poll, so that writing is complete.
    pub fn should_reload(&mut self) -> bool {
        if self.last_poll_time.elapsed() < POLL_INTERVAL {
            return false;
        }
        self.last_poll_time = Instant::now();
        let was_changing = std::mem::take(&mut self.is_changing);
        for (path, previous) in &mut self.signatures {
            let current = read_signature(path);
            self.is_changing |= std::mem::replace(previous, current) != current;
        }
        !self.is_changing
            && (was_changing || self.retry_time.is_some_and(|retry_time| retry_time <= self.last_poll_time))
    }
}
