//! The mapping from frame indices to scene times.

use std::f64::consts::TAU;
use std::str::FromStr;

use alberti_image::{DEFAULT_FPS, MAX_FRAMES};

use crate::scene::Scene;
use crate::world::World;
use crate::{Error, Result};

/// The default duration of one turntable revolution.
const TURNTABLE_SECONDS: f64 = 4.0;

/// A scene time or a time range in seconds, parsed from text such as `1.5`, `0..2`, `1..` or `..`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Time {
    /// A single time.
    At(f64),
    /// A start and an exclusive end, so that a loop repeats no frame. The end defaults to that of the longest
    /// animation clip, the physics or the camera path, whichever is last.
    Range(f64, Option<f64>),
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let syntax_error = || {
            Error::invalid_argument(format!("expected seconds, such as 1.5, or a range, such as 0..2, got `{text}`"))
        };
        let parse_seconds =
            |text: &str| text.trim().parse().ok().filter(|seconds: &f64| seconds.is_finite()).ok_or_else(syntax_error);
        let Some((start, end)) = text.split_once("..") else { return parse_seconds(text).map(Self::At) };
        if text.contains("...") {
            return Err(syntax_error());
        }
        let [start, end] =
            [start, end].map(|bound| (!bound.trim().is_empty()).then(|| parse_seconds(bound)).transpose());
        match (start?.unwrap_or(0.0), end?) {
            (start, Some(end)) if end <= start => {
                Err(Error::invalid_argument(format!("a range must end after it starts, got {start}..{end}")))
            }
            (start, end) => Ok(Self::Range(start, end)),
        }
    }
}

/// The times at which frames are rendered. The default is one frame at time 0.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
pub struct TimingOptions {
    /// The time to render, or a range such as 0..2; 0.. runs to the end of the clips, the physics and the camera path [default: 0]
    #[cfg_attr(feature = "cli", arg(long, value_name = "SECONDS|A..B", allow_hyphen_values = true))]
    pub time: Option<Time>,

    /// Orbit the camera once around its target, in a seamless loop
    #[cfg_attr(feature = "cli", arg(long))]
    pub turntable: bool,

    /// Frames per second [default: 30]
    #[cfg_attr(feature = "cli", arg(long, value_parser = parse_fps))]
    pub fps: Option<f64>,

    /// The number of frames, evenly spaced over the time range or the orbit
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    #[cfg_attr(feature = "cli", arg(value_parser = clap::value_parser!(u32).range(1..=MAX_FRAMES.into())))]
    pub frames: Option<u32>,
}

impl TimingOptions {
    pub(super) fn is_sequence(&self) -> bool {
        self.turntable || self.frames.is_some_and(|frames| frames > 1) || matches!(self.time, Some(Time::Range(..)))
    }
}

#[cfg(feature = "cli")]
fn parse_fps(text: &str) -> Result<f64> {
    use alberti_image::FPS_RANGE;

    let fps = text.trim().parse().ok().filter(|fps| FPS_RANGE.contains(fps));
    fps.ok_or_else(|| {
        Error::invalid_argument(format!("expected a number in [{}, {}]", FPS_RANGE.start(), FPS_RANGE.end()))
    })
}

/// The number of frames of one scene, and the scene time of each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timeline {
    /// Scene time of the first frame, in seconds.
    start_time: f64,
    /// Frames per second of scene time; infinite for a turntable of a frozen scene.
    sample_rate: f64,
    frame_count: u32,
    /// Frames per second of playback.
    fps: f64,
    is_turntable: bool,
}

impl Timeline {
    /// Resolves `options` for `scene`. Fails if the time range is empty or too long to simulate, or if it has more
    /// than 1,000,000 frames.
    pub fn new(scene: &Scene, options: &TimingOptions) -> Result<Self> {
        let &TimingOptions { time, turntable: is_turntable, fps, frames } = options;
        let (fps, clip_duration) = (fps.unwrap_or(DEFAULT_FPS), scene.animation_duration());
        let (start_time, duration) = match time {
            Some(Time::Range(start, end)) => (start, end.unwrap_or(compute_end_time(scene)) - start),
            // The clips play an integer number of times, so that they loop together with the camera.
            None if is_turntable && clip_duration > 0.0 => {
                (0.0, clip_duration * (TURNTABLE_SECONDS / clip_duration).round().max(1.0))
            }
            Some(Time::At(start)) => (start, 0.0),
            None => (0.0, 0.0),
        };
        if duration <= 0.0 && matches!(time, Some(Time::Range(..))) {
            return Err(Error::invalid_argument(format!(
                "nothing moves after {start_time} s: give the `time` range an end, or use `turntable`"
            )));
        }
        let playback_duration = if is_turntable && duration == 0.0 { TURNTABLE_SECONDS } else { duration };
        let frame_count = frames.map_or((playback_duration * fps).round().max(1.0), f64::from);
        if !(1.0..=f64::from(MAX_FRAMES)).contains(&frame_count) {
            return Err(Error::invalid_argument(format!(
                "the frame count must be in [1, {MAX_FRAMES}], got {frame_count}: change `time`, `fps` or `frames`"
            )));
        }
        let sample_rate = if is_turntable || duration > 0.0 { frame_count / duration } else { fps };
        let timeline = Self { start_time, sample_rate, frame_count: frame_count as u32, fps, is_turntable };
        scene.check_time(timeline.frame_time(timeline.frame_count - 1))?;
        Ok(timeline)
    }

    /// Like [`Timeline::new`], but if `options` selects no time, covers all motion in the scene, or else a turntable.
    pub(super) fn for_sequence(scene: &Scene, options: &TimingOptions) -> Result<Self> {
        let mut options = options.clone();
        if options.time.is_none() && !options.turntable {
            options.turntable =
                scene.animation_duration() == 0.0 && (scene.is_bare_model() || compute_end_time(scene) <= 0.0);
            options.time = (!options.turntable).then_some(Time::Range(0.0, None));
        }
        Self::new(scene, &options)
    }

    /// The number of frames, which is at least 1.
    pub fn frame_count(&self) -> u32 {
        self.frame_count
    }

    /// The playback rate of a video, in frames per second.
    pub fn fps(&self) -> f64 {
        self.fps
    }

    /// The scene time of a frame, in seconds.
    pub fn frame_time(&self, frame_index: u32) -> f64 {
        self.start_time + f64::from(frame_index) / self.sample_rate
    }

    /// Seeks `world` to a frame. The result does not depend on the previous time of `world`.
    pub fn seek_to_frame(&self, world: &mut World, frame_index: u32) {
        world.seek(self.frame_time(frame_index));
        if let Some((camera_time, angle)) = self.compute_turntable_state(frame_index) {
            world.set_camera_time(Some(camera_time));
            world.set_turntable_angle(angle);
        }
    }

    /// For a turntable, the camera's time in seconds and its angle in radians.
    pub(super) fn compute_turntable_state(&self, frame_index: u32) -> Option<(f64, f32)> {
        let angle = TAU * f64::from(frame_index) / f64::from(self.frame_count);
        self.is_turntable.then_some((self.start_time, angle as f32))
    }
}

/// Returns the time in seconds at which the last clip, the physics or the camera path ends. The camera path of an
/// animated bare model is ignored, because its camera is stationary while the clip plays.
fn compute_end_time(scene: &Scene) -> f64 {
    let motion_end = scene.animation_duration().max(scene.simulation_duration());
    if scene.is_bare_model() && motion_end > 0.0 { motion_end } else { motion_end.max(scene.find_camera_end_time()) }
}
