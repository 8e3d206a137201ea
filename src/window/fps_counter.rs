//! A frame rate counter that averages over an interval long enough for the value to be readable.

use std::fmt;
use std::time::{Duration, Instant};

const REPORT_INTERVAL: Duration = Duration::from_millis(500);

/// Accumulates frame statistics since the last report.
pub(super) struct FpsCounter {
    interval_start: Instant,
    frame_count: u32,
    render_time: Duration,
}

/// Averages over one report interval. The render time shows the headroom that the frame rate limit hides.
pub(super) struct FpsReport {
    frames_per_second: f64,
    render_time: Duration,
}

impl FpsCounter {
    pub(super) fn new(now: Instant) -> Self {
        Self { interval_start: now, frame_count: 0, render_time: Duration::ZERO }
    }

    /// Excludes `duration`, in which no frame was due, from the current interval.
    pub(super) fn exclude_time(&mut self, duration: Duration) {
        self.interval_start += duration;
    }

    /// Records a frame that was rendered from `start` to `end`. Returns a report if the interval has elapsed.
    pub(super) fn record_frame(&mut self, start: Instant, end: Instant) -> Option<FpsReport> {
        self.frame_count += 1;
        self.render_time += end - start;
        let elapsed = end - self.interval_start;
        (elapsed >= REPORT_INTERVAL).then(|| {
            let Self { frame_count, render_time, .. } = std::mem::replace(self, Self::new(end));
            FpsReport {
                frames_per_second: f64::from(frame_count) / elapsed.as_secs_f64(),
                render_time: render_time / frame_count,
            }
        })
    }
}

impl fmt::Display for FpsReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.0} fps, {:.1} ms to draw", self.frames_per_second, self.render_time.as_secs_f64() * 1e3)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn record_frame_constant_rate_reports_mean_per_interval() {
        let origin = Instant::now();
        let instant_at = |milliseconds| origin + Duration::from_millis(milliseconds);
        let mut counter = FpsCounter::new(origin);
        let reports: Vec<_> =
            (1..=50).filter_map(|n| counter.record_frame(instant_at(n * 20 - 4), instant_at(n * 20))).collect();
        assert_eq!(reports.iter().map(FpsReport::to_string).collect::<Vec<_>>(), ["50 fps, 4.0 ms to draw"; 2]);
    }
}
