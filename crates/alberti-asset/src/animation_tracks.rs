//! Samples clips into a flat array with one value per animated property, and blends such arrays.

use std::collections::HashMap;

use glam::{DQuat, DVec4};

use alberti_core::archive::Archive;

use crate::{AnimatedProperty, Model};

/// One property of one target that at least one clip animates.
#[derive(Clone, Copy, Debug, Archive)]
pub struct Track {
    /// The index of the target, as in [`AnimationChannel::target`](crate::AnimationChannel::target).
    pub target: usize,
    /// The property. It is never [`AnimatedProperty::MorphWeights`]: each weight has its own track.
    pub property: AnimatedProperty,
    rest_value: DVec4,
}

/// The value of a track in the leading components, or `None` if the property is not animated and so is at rest.
pub type TrackValue = Option<DVec4>;

/// The tracks of the clips added so far. Adding clips only appends tracks, so an array of [`TrackValue`]s stays valid
/// when it is extended with `None`. Method arguments must always come from the same model.
#[derive(Clone, Debug, Default, Archive)]
pub struct TrackSet {
    tracks: Vec<Track>,
    /// For each clip of the model that was added, the index of each channel's first track.
    first_tracks: Vec<Option<Box<[usize]>>>,
}

impl TrackSet {
    /// The tracks, in the order of their values.
    pub fn tracks(&self) -> &[Track] {
        &self.tracks
    }

    /// Adds the tracks of the clips of `model` at the indices `clips`. Returns whether any track is new.
    pub fn add_clips(&mut self, model: &Model, clips: &[usize]) -> bool {
        use AnimatedProperty::*;
        self.first_tracks.resize(model.clips().len(), None);
        if clips.iter().all(|&clip| self.first_tracks[clip].is_some()) {
            return false;
        }
        let old_count = self.tracks.len();
        let mut indices: HashMap<_, _> =
            self.tracks.iter().enumerate().map(|(index, track)| ((track.target, track.property), index)).collect();
        for &clip in clips {
            let first_tracks = model.clips()[clip].channels.iter().map(|channel| {
                // The weights of a node have consecutive tracks, which whole and single-weight channels share.
                let (first_property, offset) = match channel.property {
                    MorphWeights => (MorphWeight(0), 0),
                    MorphWeight(index) => (MorphWeight(0), index),
                    property => (property, 0),
                };
                let target = channel.target;
                let first_index = indices.entry((target, first_property)).or_insert_with(|| {
                    let first_index = self.tracks.len();
                    let create =
                        |property| Track { target, property, rest_value: get_rest_value(model, target, property) };
                    if first_property == MorphWeight(0) {
                        self.tracks.extend((0..model.nodes()[target].morph_weights.len()).map(MorphWeight).map(create));
                    } else {
                        self.tracks.push(create(first_property));
                    }
                    first_index
                });
                *first_index + offset
            });
            self.first_tracks[clip] = Some(first_tracks.collect());
        }
        self.tracks.len() > old_count
    }

    /// Overwrites the `values` that the clip at index `clip` animates with their values at `seconds`.
    ///
    /// # Panics
    /// If the clip was not added.
    pub fn sample_clip(&self, model: &Model, clip: usize, seconds: f32, values: &mut [TrackValue]) {
        let first_tracks = self.first_tracks[clip].as_ref().expect("`clip` must have been added");
        for (channel, &track) in model.clips()[clip].channels.iter().zip(first_tracks) {
            let interval = channel.find_interval(seconds);
            if channel.property == AnimatedProperty::MorphWeights {
                let weight_count = model.nodes()[channel.target].morph_weights.len();
                for (index, value) in values[track..][..weight_count].iter_mut().enumerate() {
                    *value = Some(DVec4::ZERO.with_x(interval.interpolate_component(index, weight_count)));
                }
            } else {
                values[track] = Some(interval.interpolate_value());
            }
        }
    }

    /// Moves `values` toward `end_values` by `weight`, which is in [0, 1]. Rotations use nlerp along the shortest arc,
    /// and visibility switches at 0.5.
    pub fn blend_values(&self, values: &mut [TrackValue], end_values: &[TrackValue], weight: f64) {
        for ((track, value), end) in self.tracks.iter().zip(values).zip(end_values) {
            if value.is_some() || end.is_some() {
                let [start, end] = [*value, *end].map(|value| value.unwrap_or(track.rest_value));
                *value = Some(blend_property(track.property, start, end, weight));
            }
        }
    }

    /// The tracks that have a value in `values`, each with that value.
    pub fn zip_values(&self, values: &[TrackValue]) -> impl Iterator<Item = (&Track, DVec4)> {
        self.tracks.iter().zip(values).filter_map(|(track, value)| Some((track, (*value)?)))
    }
}

fn blend_property(property: AnimatedProperty, start: DVec4, end: DVec4, weight: f64) -> DVec4 {
    match property {
        _ if weight == 0.0 || start == end => start,
        AnimatedProperty::Rotation => DQuat::from_vec4(start).lerp(DQuat::from_vec4(end), weight).into(),
        AnimatedProperty::Visibility if weight < 0.5 => start,
        AnimatedProperty::Visibility => end,
        // A range, far distance or attenuation distance may be infinite at rest. Its reciprocal blends continuously.
        _ if start.x.is_infinite() || end.x.is_infinite() => {
            DVec4::ZERO.with_x(((1.0 - weight) / start.x + weight / end.x).recip())
        }
        _ => start.lerp(end, weight),
    }
}

/// The stored value of `property` of `target`, with zero in the unused components.
fn get_rest_value(model: &Model, target: usize, property: AnimatedProperty) -> DVec4 {
    use AnimatedProperty::*;
    let from_scalar = |value: f32| DVec4::ZERO.with_x(value.into());
    let decompose = || model.nodes()[target].parent_from_node.decompose();
    match property {
        Translation => decompose().0.extend(0.0),
        Rotation => decompose().1.into(),
        Scale => decompose().2.extend(0.0),
        MorphWeights => unreachable!("each morph weight has its own track"),
        MorphWeight(index) => from_scalar(model.nodes()[target].morph_weights[index]),
        Visibility => from_scalar((!model.nodes()[target].is_hidden).into()),
        Light(property) => property.get_value(&model.lights()[target].light).as_dvec4(),
        Camera(property) => from_scalar(property.get_value(&model.cameras()[target])),
        Material(property) => {
            let source = &model.animated_materials()[target];
            let material = source.primitives.first().map(|&index| &model.primitives()[index].material);
            material.map_or_default(|material| source.get_property(material, property).as_dvec4())
        }
    }
}
