//! A stack of cross-fades. Each layer fades in over the blend of the layers below it, which keep playing.

use alberti_asset::{TrackSet, TrackValue};

use super::playback::ClipTiming;
use crate::archive::Archive;
use crate::model::Model;

/// The maximum number of layers. Beyond it, the two oldest are merged into a constant pose.
pub(super) const MAX_LAYER_COUNT: usize = 8;

/// The clips that one call to `play` started.
#[derive(Clone, Debug, Default, Archive)]
pub(super) struct Layer {
    pub clips: Vec<LayerClip>,
    /// The constant values of a merged layer, which has no clips. Tracks past the end are at rest.
    merged_values: Vec<TrackValue>,
    pub timing: ClipTiming,
    /// The world time at which the clip time is `timing.offset`, in seconds.
    timing_origin: f64,
    /// The world time at which the fade starts, in seconds.
    fade_start: f64,
    /// The duration of the fade; zero for a layer that always has full weight.
    fade_seconds: f64,
    /// The blend weight of the last sample, in [0, 1].
    weight: f64,
}

#[derive(Clone, Debug, Archive)]
pub(super) struct LayerClip {
    /// The index among the model's clips.
    pub index: usize,
    /// The duration in seconds.
    pub duration: f64,
    /// The clip time of the last sample, in seconds.
    time: f32,
}

impl Layer {
    /// Creates a layer that starts to fade in at the world's `time`.
    pub fn new(model: &Model, clips: &[usize], timing: ClipTiming, time: f64, fade_seconds: f64) -> Self {
        let create_clip = |&index: &usize| LayerClip { index, duration: model.clips()[index].duration(), time: 0.0 };
        let clips = clips.iter().map(create_clip).collect();
        Self { clips, timing, timing_origin: time, fade_start: time, fade_seconds, ..Self::default() }
    }

    /// The blend weight at the world's `time`: a smoothstep, so that velocities are continuous too.
    pub fn compute_weight(&self, time: f64) -> f64 {
        let elapsed = time - self.fade_start;
        let fraction = if self.fade_seconds > 0.0 { (elapsed / self.fade_seconds).clamp(0.0, 1.0) } else { 1.0 };
        fraction * fraction * (3.0 - 2.0 * fraction)
    }

    /// The duration of the longest clip, in clip seconds.
    pub fn max_duration(&self) -> f64 {
        self.clips.iter().fold(0.0, |max_duration, clip| clip.duration.max(max_duration))
    }

    /// The clip time at which the clips stopped, if they do not loop and have all ended by the world's `time`.
    pub fn find_end_time(&self, time: f64) -> Option<f64> {
        let (clip_time, duration) = (self.timing.to_unwrapped_time(time - self.timing_origin), self.max_duration());
        let end_time = if self.timing.speed < 0.0 {
            (clip_time <= 0.0).then_some(0.0)
        } else {
            (clip_time >= duration).then_some(duration)
        };
        end_time.filter(|_| !self.timing.is_looping)
    }

    /// Continues from the clip time at the world's `time` with `speed`.
    pub fn set_speed(&mut self, speed: f64, time: f64) {
        if speed != self.timing.speed {
            // Ended clips resume from their end, so that reversing them takes effect at once.
            let offset = self.find_end_time(time).unwrap_or(self.timing.to_unwrapped_time(time - self.timing_origin));
            (self.timing, self.timing_origin) = (ClipTiming { speed, offset, ..self.timing }, time);
        }
    }

    /// Sets the weight and the clip times for the world's `time`. Returns whether any of them changed.
    pub fn seek_world_time(&mut self, time: f64) -> bool {
        let (timing, elapsed) = (self.timing, time - self.timing_origin);
        self.seek_clips(self.compute_weight(time), |duration| timing.to_clip_time(elapsed, duration))
    }

    /// Sets the weight, and each clip's time to `get_clip_time(duration)`. Returns whether any of them changed.
    pub fn seek_clips(&mut self, weight: f64, get_clip_time: impl Fn(f64) -> f32) -> bool {
        let mut is_changed = std::mem::replace(&mut self.weight, weight) != weight;
        for clip in &mut self.clips {
            let time = get_clip_time(clip.duration);
            is_changed |= std::mem::replace(&mut clip.time, time) != time;
        }
        is_changed
    }

    /// Replaces `values` with this layer's, at the clip times of the last seek.
    fn sample_values(&self, model: &Model, tracks: &TrackSet, values: &mut Vec<TrackValue>) {
        values.clone_from(&self.merged_values);
        values.resize(tracks.tracks().len(), None);
        self.clips.iter().for_each(|clip| tracks.sample_clip(model, clip.index, clip.time, values));
    }
}

/// Finds the index of the last of `layers` that has full weight at the world's `time`. It hides those before it.
pub(super) fn find_base_layer(layers: &[Layer], time: f64) -> usize {
    layers.iter().rposition(|layer| layer.compute_weight(time) == 1.0).unwrap_or(0)
}

/// Replaces `values` with the blend of `layers`, as of their last seek. The first layer has full weight.
pub(super) fn blend_layers(
    layers: &[Layer],
    model: &Model,
    tracks: &TrackSet,
    values: &mut Vec<TrackValue>,
    scratch_values: &mut Vec<TrackValue>,
) {
    layers[0].sample_values(model, tracks, values);
    for layer in &layers[1..] {
        layer.sample_values(model, tracks, scratch_values);
        tracks.blend_values(values, scratch_values, layer.weight);
    }
}

/// Appends `layer`, and removes or merges older `layers` without changing the blend at the start of its fade.
pub(super) fn push_layer(layers: &mut Vec<Layer>, layer: Layer, model: &Model, tracks: &TrackSet) {
    let time = layer.fade_start;
    layers.push(layer);
    layers.drain(..find_base_layer(layers, time));
    if layers.len() > MAX_LAYER_COUNT {
        let mut merged = Layer::default();
        for layer in &mut layers[..2] {
            layer.seek_world_time(time);
        }
        blend_layers(&layers[..2], model, tracks, &mut merged.merged_values, &mut Vec::new());
        layers.splice(..2, [merged]);
    }
}
