//! The animation state of one object.

use std::sync::Arc;

use alberti_asset::{Pose, TrackSet, TrackValue, to_f32_affine};

use super::layer::{Layer, blend_layers, find_base_layer, push_layer};
use super::material_player::MaterialPlayer;
use super::mesh_player::MeshPlayer;
use super::playback::{ClipTiming, MaterialLock};
use super::targets::{AnimationTarget, find_node_changes, find_targets};
use crate::archive::Archive;
use crate::math::DAffine3;
use crate::model::{AnimatedProperty, Light, Model};
use crate::render::Instance;
use crate::scene::node_transform::transform_node_light;

/// The maximum number of keyframes at which the peak intensities of lights are sampled.
const MAX_PEAK_SAMPLE_COUNT: usize = 256;

/// Plays and cross-fades the clips of one object.
///
/// In every method, `instances` are the object's own, one for each of [`Model::primitive_instances`]. They start with
/// the meshes of the rest pose, and with an empty mesh where a node is hidden at rest. Times are world times in seconds.
#[derive(Clone, Debug, Archive)]
pub(crate) struct AnimationPlayer {
    model: Arc<Model>,
    material_lock: MaterialLock,
    /// The cross-fades, oldest first. There is at least one, and the last holds the current clips.
    pub(super) layers: Vec<Layer>,
    /// The tracks of every clip played so far.
    tracks: TrackSet,
    /// The instances whose geometry `tracks` affect.
    targets: Vec<AnimationTarget>,
    /// The indices of the instances whose materials `tracks` affect.
    material_instances: Vec<usize>,
    /// The blended value of each track.
    values: Vec<TrackValue>,
    scratch_values: Vec<TrackValue>,
    pose: Pose,
    /// The index of the base layer that the fields below were built for; `None` if they are outdated.
    bound_layer: Option<usize>,
    /// The nodes whose transforms are animated, and their descendants, with parents before children.
    moved_nodes: Vec<usize>,
    /// The nodes whose visibility is animated, and their descendants, with parents before children.
    toggled_nodes: Vec<usize>,
    mesh_players: Vec<MeshPlayer>,
    material_players: Vec<MaterialPlayer>,
}

/// The clips that an [`AnimationPlayer`] plays, and their timing.
pub(crate) struct PlaybackSnapshot {
    layers: Vec<Layer>,
    tracks: TrackSet,
}

impl AnimationPlayer {
    /// Creates a player in the rest pose, with no clip playing.
    pub fn new(model: Arc<Model>, material_lock: MaterialLock) -> Self {
        let mut rest_layer = Layer::default();
        rest_layer.seek_world_time(0.0);
        Self {
            pose: Pose::at_rest(&model),
            model,
            material_lock,
            layers: vec![rest_layer],
            tracks: TrackSet::default(),
            targets: Vec::new(),
            material_instances: Vec::new(),
            values: Vec::new(),
            scratch_values: Vec::new(),
            bound_layer: Some(0),
            moved_nodes: Vec::new(),
            toggled_nodes: Vec::new(),
            mesh_players: Vec::new(),
            material_players: Vec::new(),
        }
    }

    /// Cross-fades over `fade_seconds` from the pose at `time` to `clips`, which are indices into the model's clips, or
    /// to the rest pose if there are none. At world time `t`, clip time is `timing.offset + timing.speed * (t - time)`.
    ///
    /// # Panics
    /// If an index in `clips` is out of range.
    pub fn play(&mut self, clips: &[usize], timing: ClipTiming, time: f64, fade_seconds: f64) {
        if self.tracks.add_clips(&self.model, clips) {
            self.update_targets();
        }
        let layer = Layer::new(&self.model, clips, timing, time, fade_seconds);
        push_layer(&mut self.layers, layer, &self.model, &self.tracks);
        self.bound_layer = None;
    }

    pub fn save_playback(&self) -> PlaybackSnapshot {
        PlaybackSnapshot { layers: self.layers.clone(), tracks: self.tracks.clone() }
    }

    /// Continues from `snapshot`, which must be a later state of a clone of this player. The next update applies it.
    pub fn restore_playback(&mut self, snapshot: PlaybackSnapshot) {
        let has_new_tracks = snapshot.tracks.tracks().len() != self.tracks.tracks().len();
        (self.layers, self.tracks, self.bound_layer) = (snapshot.layers, snapshot.tracks, None);
        if has_new_tracks {
            self.update_targets();
        }
    }

    /// Changes the speed of the current clips from `time` on, with no jump in clip time.
    pub fn set_speed(&mut self, speed: f64, time: f64) {
        self.current_layer_mut().set_speed(speed, time);
    }

    /// Sets the material properties that clips leave unchanged. Call it after replacing the instances' materials, which
    /// then count as the rest materials. The next update animates their other properties.
    pub fn set_material_lock(&mut self, material_lock: MaterialLock) {
        (self.material_lock, self.bound_layer) = (material_lock, None);
        self.update_material_instances();
    }

    /// Computes the pose at `time`, and applies it to the meshes and materials of `instances`, but not to their
    /// transforms. Returns `false` if nothing changed. The result does not depend on earlier updates.
    pub fn update(&mut self, time: f64, instances: &mut [Instance]) -> bool {
        let base_layer = find_base_layer(&self.layers, time);
        let mut is_changed = self.bound_layer != Some(base_layer);
        for layer in &mut self.layers[base_layer..] {
            is_changed |= layer.seek_world_time(time);
        }
        if is_changed {
            self.apply_layers(base_layer, instances);
        }
        is_changed
    }

    /// Like [`AnimationPlayer::update`], but ignores fades and samples each current clip at `get_clip_time(duration)`.
    pub fn sample_clips(&mut self, instances: &mut [Instance], get_clip_time: impl Fn(f64) -> f32) {
        let base_layer = self.layers.len() - 1;
        if self.current_layer_mut().seek_clips(1.0, get_clip_time) || self.bound_layer != Some(base_layer) {
            self.apply_layers(base_layer, instances);
        }
    }

    /// Sets the transforms of `instances` for the current pose. With `only_animated`, it skips those that no clip played
    /// so far moves.
    pub fn write_transforms(&self, world_from_model: &DAffine3, instances: &mut [Instance], only_animated: bool) {
        let mut write_transform = |(index, source)| {
            let instance: &mut Instance = &mut instances[index];
            instance.world_from_object = to_f32_affine(*world_from_model * self.pose.model_from_primitive(source));
        };
        if only_animated {
            for target in &self.targets {
                write_transform((target.instance_index, self.model.primitive_instance(target.node, target.primitive)));
            }
        } else {
            self.model.primitive_instances().enumerate().for_each(write_transform);
        }
    }

    /// The pose of the last update.
    pub fn pose(&self) -> &Pose {
        &self.pose
    }

    /// The clip indices of the last call to [`AnimationPlayer::play`].
    pub fn current_clips(&self) -> impl Iterator<Item = usize> {
        self.current_layer().clips.iter().map(|clip| clip.index)
    }

    /// Whether at `time` the fade is complete and every current clip has ended. A looping clip never ends.
    pub fn is_finished(&self, time: f64) -> bool {
        let layer = self.current_layer();
        layer.compute_weight(time) == 1.0 && (layer.clips.is_empty() || layer.find_end_time(time).is_some())
    }

    /// The duration of the longest current clip at its playback speed, in seconds; zero if the speed is zero.
    pub fn duration(&self) -> f64 {
        let layer = self.current_layer();
        Some(layer.max_duration() / layer.timing.speed.abs()).filter(|seconds| seconds.is_finite()).unwrap_or(0.0)
    }

    /// Selects at most `max_count` evenly strided keyframe times, as fractions in [0, 1] of their clips' durations.
    pub fn select_keyframe_fractions(&self, max_count: usize) -> Vec<f64> {
        let mut fractions = Vec::new();
        for clip in self.current_layer().clips.iter().filter(|clip| clip.duration > 0.0) {
            for channel in &self.model.clips()[clip.index].channels {
                let times = channel.times.iter().step_by(channel.times.len().div_ceil(max_count));
                fractions.extend(times.map(|&time| f64::from(time) / clip.duration));
            }
        }
        fractions.sort_by(f64::total_cmp);
        fractions.dedup();
        fractions.iter().copied().step_by(fractions.len().div_ceil(max_count).max(1)).collect()
    }

    /// The number of vertices in the instances of [`AnimationPlayer::animated_instances`], including hidden ones.
    pub fn count_animated_vertices(&self) -> usize {
        self.targets.iter().map(|target| self.model.primitives()[target.primitive].mesh.positions().count()).sum()
    }

    /// The subset of `instances` whose geometry any clip played so far animates.
    pub fn animated_instances<'a>(&self, instances: &'a [Instance]) -> impl Iterator<Item = &'a Instance> {
        self.targets.iter().map(|target| &instances[target.instance_index])
    }

    /// The indices of the object's instances that any clip played so far modifies. They may repeat.
    pub fn animated_indices(&self) -> impl Iterator<Item = usize> {
        self.targets.iter().map(|target| target.instance_index).chain(self.material_instances.iter().copied())
    }

    /// Gives each of the object's `lights` its brightest color and intensity among the keyframes of the current clips.
    pub fn raise_lights_to_peak(&self, world_from_model: &DAffine3, lights: &mut [Light]) {
        let mut properties = self.tracks.tracks().iter().map(|track| track.property);
        if self.model.lights().is_empty()
            || !properties.any(|property| matches!(property, AnimatedProperty::Light(_) | AnimatedProperty::Visibility))
        {
            return;
        }
        let compute_brightness = |light: &Light| light.color.max_element() * light.intensity;
        let (mut pose, mut values) = (Pose::at_rest(&self.model), vec![None; self.tracks.tracks().len()]);
        for fraction in self.select_keyframe_fractions(MAX_PEAK_SAMPLE_COUNT) {
            for clip in &self.current_layer().clips {
                self.tracks.sample_clip(&self.model, clip.index, (fraction * clip.duration) as f32, &mut values);
            }
            pose.set_values(&self.tracks, &values);
            pose.update_visibility(&self.model, 0..self.model.nodes().len());
            for (peak, node_light) in lights.iter_mut().zip(pose.lights()) {
                let light = transform_node_light(&node_light, &pose, world_from_model);
                if compute_brightness(&light) > compute_brightness(peak) {
                    *peak = Light { kind: peak.kind, ..light };
                }
            }
        }
    }

    fn current_layer(&self) -> &Layer {
        self.layers.last().expect("`layers` is never empty")
    }

    fn current_layer_mut(&mut self) -> &mut Layer {
        self.layers.last_mut().expect("`layers` is never empty")
    }

    fn update_targets(&mut self) {
        self.targets = find_targets(&self.model, &find_node_changes(&self.model, self.tracks.tracks()));
        self.update_material_instances();
    }

    fn update_material_instances(&mut self) {
        let players =
            MaterialPlayer::create_all(&self.model, self.tracks.tracks().iter().enumerate(), self.material_lock);
        self.material_instances = players.into_iter().flat_map(|player| player.instance_indices).collect();
    }

    /// Blends the layers from the index `base_layer` on, and applies the result to the pose and to `instances`.
    fn apply_layers(&mut self, base_layer: usize, instances: &mut [Instance]) {
        blend_layers(&self.layers[base_layer..], &self.model, &self.tracks, &mut self.values, &mut self.scratch_values);
        if self.bound_layer.replace(base_layer) != Some(base_layer) {
            self.bind_tracks(instances);
        }
        self.pose.set_values(&self.tracks, &self.values);
        self.pose.update_transforms(&self.model, self.moved_nodes.iter().copied());
        self.pose.update_visibility(&self.model, self.toggled_nodes.iter().copied());
        MeshPlayer::update_all(&mut self.mesh_players, &self.model, &self.pose, instances);
        self.material_players.iter_mut().for_each(|player| player.update_instances(&self.values, instances));
    }

    /// Restores the exact rest state, and restricts later updates to the tracks that now have a value. That set changes
    /// only with the set of blended layers.
    fn bind_tracks(&mut self, instances: &mut [Instance]) {
        let tracks = || self.tracks.tracks().iter().enumerate().filter(|&(index, _)| self.values[index].is_some());
        let changes = find_node_changes(&self.model, tracks().map(|(_, track)| track));
        self.pose = Pose::at_rest(&self.model);
        self.moved_nodes = (0..changes.len()).filter(|&node| changes[node].is_moved).collect();
        self.toggled_nodes = (0..changes.len()).filter(|&node| changes[node].is_toggled).collect();
        MeshPlayer::bind_all(&mut self.mesh_players, &self.model, &self.pose, &find_targets(&self.model, &changes));
        self.material_players.iter().for_each(|player| player.restore_instances(instances));
        self.material_players = MaterialPlayer::create_all(&self.model, tracks(), self.material_lock);
    }
}
