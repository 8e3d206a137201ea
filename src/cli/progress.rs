//! A progress bar on standard error. It appears only on a terminal, and only for long-running work.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// The bar appears this long after the first step, so that short commands show none.
const DISPLAY_DELAY: Duration = Duration::from_millis(300);

static BAR: OnceLock<ProgressBar> = OnceLock::new();

/// Counts one completed step out of `total`.
pub fn advance(total: u64) {
    static START_TIME: LazyLock<Instant> = LazyLock::new(Instant::now);
    static COMPLETED_STEPS: AtomicU64 = AtomicU64::new(0);
    let completed_steps = COMPLETED_STEPS.fetch_add(1, Relaxed) + 1;
    if START_TIME.elapsed() > DISPLAY_DELAY {
        let style =
            || ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left").expect("the template is valid");
        BAR.get_or_init(|| ProgressBar::new(total).with_style(style()).with_elapsed(START_TIME.elapsed()))
            .set_position(completed_steps);
    }
}

/// Hides the bar while `print` runs.
pub fn suspend(print: impl FnOnce()) {
    match BAR.get() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

/// Removes the bar from the terminal.
pub fn finish() {
    if let Some(bar) = BAR.get() {
        bar.finish_and_clear();
    }
}
