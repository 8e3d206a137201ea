//! `alberti bench`: measures the frame rate along the camera path.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::math::SimdLevel;
use crate::output::check_not_input;
use crate::output::{Format, check_writable};
use crate::render::{Frame, Renderer, Stage, Stats};
use crate::scene::RenderOptions;
use crate::world::World;
use clap::{Args, value_parser};
use serde::Serialize;

use super::input::AnimatedInputArgs;
use super::report::{ReportArgs, format_count};
use super::status::Result;

/// The warm-up allocates the buffers and wakes the cores. It ends at the first of these two limits.
const WARM_UP_FRAMES: u32 = 10;
const WARM_UP_TIMEOUT: Duration = Duration::from_millis(300);

#[derive(Args)]
pub struct BenchArgs {
    #[command(flatten)]
    source: AnimatedInputArgs,

    /// The number of frames to time, evenly spaced over the camera path
    #[arg(long, value_name = "N", default_value_t = 120, value_parser = value_parser!(u32).range(1..=10_000_000))]
    frames: u32,

    /// Write the last timed frame to this PNG file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    report: ReportArgs,

    #[command(flatten, next_help_heading = "Image")]
    render_options: RenderOptions,
}

/// The measurements of the timed frames.
struct Timings {
    /// Wall-clock time of all frames.
    elapsed: Duration,
    /// Wall-clock time of each frame, in ascending order.
    frame_durations: Vec<Duration>,
    total_stats: Stats,
    /// Scene time of the last frame, in seconds.
    last_time: f64,
}

#[derive(Serialize)]
struct BenchReport {
    fps: f64,
    median_ms: f64,
    p99_ms: f64,
    stages: [StageTime; Stage::ALL.len()],
    /// The fraction of the wall-clock time that is single-threaded, in [0, 1].
    #[serde(rename = "serial_share")]
    serial_fraction: f64,
    triangles_in: u64,
    triangles_drawn: u64,
    frames: u32,
    size: [u32; 2],
    last_time: f64,
    threads: usize,
    simd: &'static str,
}

/// The mean time per frame of one pipeline stage, summed over threads.
#[derive(Serialize)]
struct StageTime {
    name: &'static str,
    ms: f64,
}

pub fn run(args: &BenchArgs, simd: SimdLevel) -> Result {
    let format = args.output.as_ref().map(Format::from_path).transpose()?;
    args.output.as_deref().map_or(Ok(()), check_writable)?;
    let scene = args.source.load(&args.render_options)?;
    args.output.as_deref().map_or(Ok(()), |path| check_not_input(path, scene.files()))?;

    let [width, height] = scene.size();
    let (mut world, mut frame, mut renderer) =
        (World::with_simd(&scene, simd), Frame::new(width, height)?, Renderer::with_simd(simd));
    if format == Some(Format::Exr) {
        frame.enable_linear_pixels()?;
    }
    renderer.reserve_buffers(&world.view(), &frame)?;
    renderer.set_profiling(true);
    let camera_time_range = scene.camera_time_range();
    // With a stationary camera, only the clips and the physics make the frames differ.
    let motion_duration = scene.animation_duration().max(scene.simulation_duration());
    let time_range = if camera_time_range.start() < camera_time_range.end() {
        camera_time_range
    } else {
        *camera_time_range.start()..=camera_time_range.start() + motion_duration
    };
    scene.check_time(*time_range.end()).map_err(|error| error.in_file(&args.source.input.path))?;
    let timings = measure_frames(time_range, args.frames, |time| {
        world.seek(time);
        world.set_camera_time(Some(time));
        renderer.render(&world.view(), &mut frame)
    });
    args.output.as_deref().map_or(Ok(()), |path| frame.save(path))?;
    args.report.print(&BenchReport::new(&timings, frame.size(), renderer.simd()))
}

fn measure_frames(time_range: RangeInclusive<f64>, count: u32, mut render_frame: impl FnMut(f64) -> Stats) -> Timings {
    let start = Instant::now();
    for time in sample_times(&time_range, WARM_UP_FRAMES).take_while(|_| start.elapsed() < WARM_UP_TIMEOUT) {
        render_frame(time);
    }

    let frame_durations = Vec::with_capacity(count as usize);
    let mut timings =
        Timings { elapsed: Duration::ZERO, frame_durations, total_stats: Stats::default(), last_time: 0.0 };
    let start = Instant::now();
    for time in sample_times(&time_range, count) {
        timings.total_stats += render_frame(time);
        let elapsed = start.elapsed();
        timings.frame_durations.push(elapsed - timings.elapsed);
        (timings.elapsed, timings.last_time) = (elapsed, time);
    }
    timings.frame_durations.sort_unstable();
    timings
}

/// Returns `count` evenly spaced times. The last is exactly the end of `time_range`; if `count` > 1, the first is its
/// start.
fn sample_times(time_range: &RangeInclusive<f64>, count: u32) -> impl Iterator<Item = f64> {
    let (end, step) = (*time_range.end(), (time_range.end() - time_range.start()) / f64::from(count.max(2) - 1));
    (0..count).rev().map(move |remaining| end - step * f64::from(remaining))
}

/// Returns the nearest-rank percentile: the smallest element that at least `percent`% of `sorted` do not exceed.
fn get_percentile(sorted: &[Duration], percent: usize) -> Duration {
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

impl BenchReport {
    fn new(timings: &Timings, size: [u32; 2], simd: SimdLevel) -> Self {
        let (frames, total_stats) = (timings.frame_durations.len() as u32, timings.total_stats);
        let to_milliseconds = |time: Duration| time.as_nanos() as f64 / 1e6;
        Self {
            fps: f64::from(frames) / timings.elapsed.as_secs_f64(),
            median_ms: to_milliseconds(get_percentile(&timings.frame_durations, 50)),
            p99_ms: to_milliseconds(get_percentile(&timings.frame_durations, 99)),
            stages: Stage::ALL.map(|stage| StageTime {
                name: stage.name(),
                ms: to_milliseconds(total_stats.stage_time(stage) / frames),
            }),
            serial_fraction: total_stats.serial_time.div_duration_f64(timings.elapsed),
            triangles_in: total_stats.triangles_in / u64::from(frames),
            triangles_drawn: total_stats.triangles_drawn / u64::from(frames),
            frames,
            size,
            last_time: timings.last_time,
            threads: rayon::current_num_threads(),
            simd: simd.name(),
        }
    }
}

impl fmt::Display for BenchReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { fps, median_ms, p99_ms, frames, size: [width, height], threads, simd, .. } = self;
        let stages = self.stages.each_ref().map(|stage| format!("{} {:.2} ms", stage.name, stage.ms)).join(", ");
        let [triangles_in, drawn] = [self.triangles_in, self.triangles_drawn].map(format_count);
        writeln!(formatter, "speed       {fps:.1} fps")?;
        writeln!(formatter, "frames      {frames} at {width}x{height}")?;
        writeln!(formatter, "frame time  median {median_ms:.2} ms, 99th percentile {p99_ms:.2} ms")?;
        writeln!(formatter, "stages      {stages} (summed over threads)")?;
        writeln!(formatter, "serial      {:.1}% of a frame", 100.0 * self.serial_fraction)?;
        writeln!(formatter, "triangles   {triangles_in} in, {drawn} drawn")?;
        writeln!(formatter, "threads     {threads}")?;
        writeln!(formatter, "simd        {simd}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sample_times_include_both_endpoints() {
        assert_eq!(sample_times(&(1.0..=3.0), 5).collect::<Vec<_>>(), [1.0, 1.5, 2.0, 2.5, 3.0]);
        assert_eq!(sample_times(&(1.0..=3.0), 1).collect::<Vec<_>>(), [3.0]);
        assert_eq!(sample_times(&(0.1..=0.7), 7).last(), Some(0.7));
    }

    #[test]
    fn get_percentile_uses_nearest_rank() {
        let times: Vec<_> = (1..=200).map(Duration::from_secs).collect();
        assert_eq!([50, 99].map(|percent| get_percentile(&times, percent).as_secs()), [100, 198]);
        assert_eq!([50, 99].map(|percent| get_percentile(&times[..3], percent).as_secs()), [2, 3]);
        assert_eq!(get_percentile(&times[..1], 50).as_secs(), 1);
    }
}
