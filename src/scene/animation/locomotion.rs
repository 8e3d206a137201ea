//! The state machine that selects an idle, walk or run clip by ground speed.
//!
//! Walk and run share one phase, in cycles, so that the same foot leads in both during a cross-fade.

use super::{AnimationPlayer, ClipChoice, ClipTiming};
use crate::archive::Archive;
use crate::model::AnimationClip;
use crate::scene::desc::{DescError, LocomotionDesc};

const DEFAULT_FADE_SECONDS: f64 = 0.2;
/// The speeds above which an idle object starts to move, and below which it stops, as fractions of `walk_speed`.
const START_FRACTION: f64 = 0.15;
const STOP_FRACTION: f64 = 0.08;
/// The half-width of the speed band in which walk and run both continue, as a fraction of their speeds' difference.
const RUN_HYSTERESIS_FRACTION: f64 = 0.1;
/// The time constant of the low-pass filter on the speed, in seconds. It hides the jitter of avoidance and contacts.
const SPEED_SMOOTHING_SECONDS: f64 = 0.05;
/// Multiples of the golden ratio are spread evenly modulo 1, however many are used.
const PHASE_INCREMENT: f64 = std::f64::consts::GOLDEN_RATIO;

#[derive(Clone, Copy, Debug, PartialEq, Archive)]
enum Gait {
    Idle,
    Walk,
    Run,
}

/// The clips of one gait.
#[derive(Clone, Debug, Default, Archive)]
struct GaitClips {
    indices: Vec<usize>,
    /// The duration of one cycle, in clip seconds.
    duration: f64,
}

#[derive(Clone, Debug, Archive)]
pub(crate) struct Locomotion {
    /// By [`Gait`].
    clips: [GaitClips; 3],
    /// `walk_speed` and `run_speed`, in meters per second.
    nominal_speeds: [f64; 2],
    fade_seconds: f64,
    gait: Gait,
    /// The filtered ground speed, in meters per second.
    speed: f64,
    /// The position in the current gait's cycle, in [0, 1).
    phase: f64,
    /// Whether the player plays a clip that was started from elsewhere.
    pub is_overridden: bool,
}

impl Locomotion {
    /// Resolves `desc` against a model's `clips`. Objects with different values of `ordinal` are out of phase.
    pub fn new(desc: &LocomotionDesc, clips: &[AnimationClip], ordinal: u32) -> Result<Self, DescError> {
        let (idle, walk, run) = (
            resolve_clips(desc.idle.as_ref(), "idle", clips)?,
            resolve_clips(desc.walk.as_ref(), "walk", clips)?,
            resolve_clips(desc.run.as_ref(), "run", clips)?,
        );
        if walk.indices.is_empty() && run.indices.is_empty() {
            let message = ClipChoice::from("walk").format_not_found(clips);
            return Err(DescError::new("", message).with_help("set `walk` or `run` to one of the model's clips"));
        }
        Ok(Self {
            clips: [idle, walk, run],
            nominal_speeds: desc.resolve_speeds(),
            fade_seconds: desc.fade.unwrap_or(DEFAULT_FADE_SECONDS),
            gait: Gait::Idle,
            speed: 0.0,
            phase: (f64::from(ordinal) * PHASE_INCREMENT).fract(),
            is_overridden: false,
        })
    }

    /// Updates `player` for the step of `dt` seconds that starts at `time`, in which the ground speed is `speed`,
    /// or else unchanged.
    pub fn step(&mut self, speed: Option<f64>, time: f64, dt: f64, player: &mut AnimationPlayer) {
        self.speed += (speed.unwrap_or(self.speed) - self.speed) * -libm::expm1(-dt / SPEED_SMOOTHING_SECONDS);
        let gait = self.select_gait();
        let has_gait_changed = std::mem::replace(&mut self.gait, gait) != gait;
        let starts_clip = if self.is_overridden { player.is_finished(time) } else { has_gait_changed };
        if starts_clip {
            self.play_gait(player, time, self.fade_seconds);
        } else if !self.is_overridden {
            player.set_speed(self.compute_playback_rate(), time);
        }
        let duration = self.clips[gait as usize].duration;
        if duration > 0.0 {
            self.phase = (self.phase + self.compute_playback_rate() * dt / duration).fract();
        }
    }

    /// Cross-fades `player` to the current gait from `time` on, which ends an override.
    pub fn play_gait(&mut self, player: &mut AnimationPlayer, time: f64, fade_seconds: f64) {
        let GaitClips { indices, duration } = &self.clips[self.gait as usize];
        let timing =
            ClipTiming { speed: self.compute_playback_rate(), offset: self.phase * duration, is_looping: true };
        player.play(indices, timing, time, fade_seconds);
        self.is_overridden = false;
    }

    fn select_gait(&self) -> Gait {
        let [walk_speed, run_speed] = self.nominal_speeds;
        let moving_threshold = walk_speed * if self.gait == Gait::Idle { START_FRACTION } else { STOP_FRACTION };
        let bias = if self.gait == Gait::Run { -RUN_HYSTERESIS_FRACTION } else { RUN_HYSTERESIS_FRACTION };
        let run_threshold = walk_speed + (0.5 + bias) * (run_speed - walk_speed);
        let has_clips = |gait: Gait| !self.clips[gait as usize].indices.is_empty();
        if self.speed < moving_threshold {
            Gait::Idle
        } else if !has_clips(Gait::Walk) || self.speed > run_threshold && has_clips(Gait::Run) {
            Gait::Run
        } else {
            Gait::Walk
        }
    }

    /// The rate at which the feet do not slide, in clip seconds per second.
    fn compute_playback_rate(&self) -> f64 {
        match self.gait {
            Gait::Idle => 1.0,
            Gait::Walk => self.speed / self.nominal_speeds[0],
            Gait::Run => self.speed / self.nominal_speeds[1],
        }
    }
}

/// Resolves `choice`, the value of `key`. The default is the clip with the shortest name that contains `key`.
fn resolve_clips(
    choice: Option<&ClipChoice>,
    key: &'static str,
    clips: &[AnimationClip],
) -> Result<GaitClips, DescError> {
    let indices = match choice {
        Some(choice) => choice.resolve_indices(key, clips)?,
        None => {
            let matches = (0..clips.len()).filter(|&index| clips[index].name.to_ascii_lowercase().contains(key));
            Vec::from_iter(matches.min_by_key(|&index| clips[index].name.len()))
        }
    };
    Ok(GaitClips { duration: indices.iter().map(|&index| clips[index].duration()).fold(0.0, f64::max), indices })
}
