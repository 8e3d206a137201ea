//! Triangle counts and stage timings of a frame. This is the only module that reads the clock.

use std::time::{Duration, Instant};

/// A stage of the pipeline that is timed when [profiling](crate::Renderer::set_profiling) is enabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Transforming instances to camera space, and culling and binning their meshlets.
    Cull,
    /// The half-resolution depth pass and SSAO. Its time is wall-clock time, not a sum over threads.
    AmbientOcclusion,
    /// Projecting, clipping and rasterizing triangles.
    Rasterize,
    /// Texturing, lighting and blending, including the shadow map pages that are rendered on demand.
    Shade,
    /// Encoding to sRGB and writing the outputs, and the wall-clock time of bloom.
    Encode,
}

impl Stage {
    /// Every stage, in pipeline order.
    pub const ALL: [Self; 5] = [Self::Cull, Self::AmbientOcclusion, Self::Rasterize, Self::Shade, Self::Encode];

    /// The lowercase name of the stage in reports.
    pub fn name(self) -> &'static str {
        ["cull", "occlusion", "fill", "shade", "encode"][self as usize]
    }
}

/// Triangle counts and timings of one frame, or their sums over a batch. They never affect the pixels.
///
/// All durations are zero unless [profiling](crate::Renderer::set_profiling) is enabled.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    /// Number of triangles in the view before culling, summed over instances.
    pub triangles_in: u64,
    /// Number of triangles that survived culling and were rasterized.
    pub triangles_drawn: u64,
    /// Wall-clock time before the first tile could start, excluding ambient occlusion. Only part of it is
    /// single-threaded, so it is an upper bound of the serial time.
    pub serial_time: Duration,
    pub(crate) stage_times: [Duration; Stage::ALL.len()],
}

impl Stats {
    /// The time spent in `stage`, summed over threads.
    pub fn stage_time(&self, stage: Stage) -> Duration {
        self.stage_times[stage as usize]
    }

    /// Adds the elapsed time of `stopwatch` to `stage`, and restarts the stopwatch.
    pub(crate) fn record_lap(&mut self, stage: Stage, stopwatch: &mut Stopwatch) {
        if let Some(start) = &mut stopwatch.0 {
            let now = Instant::now();
            self.stage_times[stage as usize] += now - std::mem::replace(start, now);
        }
    }
}

impl std::ops::AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.serial_time += other.serial_time;
        self.triangles_in += other.triangles_in;
        self.triangles_drawn += other.triangles_drawn;
        self.stage_times.iter_mut().zip(other.stage_times).for_each(|(time, other_time)| *time += other_time);
    }
}

impl std::iter::Sum for Stats {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        let mut sum = Self::default();
        terms.for_each(|term| sum += term);
        sum
    }
}

/// A timer that never reads the clock if it is disabled.
pub(crate) struct Stopwatch(Option<Instant>);

impl Stopwatch {
    pub fn start(is_enabled: bool) -> Self {
        Self(is_enabled.then(Instant::now))
    }

    /// Returns the time since the start or the last lap, or zero if the stopwatch is disabled.
    pub fn elapsed(&self) -> Duration {
        self.0.map_or_default(|start| start.elapsed())
    }
}
