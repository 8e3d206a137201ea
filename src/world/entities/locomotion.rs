//! Measures the ground speeds of the objects that have `locomotion`, and drives their animation players.
//!
//! This runs in every step, whether or not it is drawn, so seeking to a time equals stepping to it. Speeds come from
//! poses, so that bodies and agents are measured alike.

use super::Entities;
use super::drivers::get_source_pose;
use super::insertion::SpawnBatch;
use crate::archive::Archive;
use crate::formats::UpAxis;
use crate::math::{Vec3, vec3};
use crate::scene::{AnimationPlayer, Locomotion, ObjectId, PlaybackSnapshot, TransformSource};
use crate::world::Input;

/// An object that has `locomotion`.
#[derive(Clone, Debug, Archive)]
pub(super) struct LocomotingObject {
    locomotion: Locomotion,
    /// The position of the object's body or agent before the current step.
    start_position: Option<Vec3>,
}

impl Entities {
    /// Starts the locomotion of the objects of `batch` at `time` in seconds. A `clip` that one plays overrides it.
    pub(super) fn commit_locomotion(&mut self, batch: &SpawnBatch, time: f64) {
        for (index, desc) in batch.descs.iter().enumerate() {
            let Some(desc) = &desc.locomotion else { continue };
            for &slot in [&batch.slots[index]].into_iter().chain(batch.get_copies(index)) {
                let node = &self.graph[slot];
                let (object, Some(geometry)) = (node.id, &node.geometry) else { continue };
                let locomotion = Locomotion::new(desc, geometry.asset.model.clips(), object.generation);
                let mut locomotion = locomotion.expect("the clips were checked");
                self.modify_player(slot, |player| {
                    locomotion.is_overridden = player.current_clips().next().is_some();
                    if !locomotion.is_overridden {
                        locomotion.play_gait(player, time, 0.0);
                    }
                });
                self.locomoting_objects.insert(object, LocomotingObject { locomotion, start_position: None });
            }
        }
    }

    /// Suspends the locomotion of `object` until its current clip ends. Returns whether it has any.
    pub fn override_locomotion(&mut self, object: ObjectId) -> bool {
        self.locomoting_objects.get_mut(&object).map(|entry| entry.locomotion.is_overridden = true).is_some()
    }

    /// Cross-fades `object` back to its locomotion from `time` on. Returns whether it has any.
    pub fn resume_locomotion(&mut self, object: ObjectId, time: f64, fade_seconds: f64) -> bool {
        let Some(mut entry) = self.locomoting_objects.remove(&object) else { return false };
        if entry.locomotion.is_overridden {
            self.modify_player(object.index, |player| entry.locomotion.play_gait(player, time, fade_seconds));
        }
        self.locomoting_objects.insert(object, entry);
        true
    }

    /// Advances the state by one step, and the locomotion of every object with it.
    pub fn step_state(&mut self, input: &Input) {
        self.state.agents.refresh_level(&self.graph, self.state.time());
        let (mut objects, time, dt) =
            (std::mem::take(&mut self.locomoting_objects), self.state.time(), self.state.setup.dt);
        for (object, entry) in &mut objects {
            entry.start_position = self.find_source_position(object.index);
        }
        self.state.step(input);
        for (object, entry) in &mut objects {
            let speed = entry.start_position.map_or(Some(0.0), |start| self.compute_ground_speed(object.index, start));
            if let Ok(index) = self.render_list.find_animated_object(&self.graph[object.index]) {
                let player = &mut self.render_list.animated_objects[index].player;
                entry.locomotion.step(speed, time, dt, player);
            }
        }
        self.locomoting_objects = objects;
    }

    /// Saves the clips that locomotion has selected for each object.
    pub fn save_locomotion_playbacks(&self) -> Vec<PlaybackSnapshot> {
        let nodes = self.locomoting_objects.keys().map(|object| &self.graph[object.index]);
        nodes.filter_map(|node| self.render_list.get_player(node)).map(AnimationPlayer::save_playback).collect()
    }

    /// Applies the result of [`Entities::save_locomotion_playbacks`] in another world of the same scene.
    pub fn restore_locomotion_playbacks(&mut self, playbacks: Vec<PlaybackSnapshot>) {
        let mut playbacks = playbacks.into_iter();
        for object in self.locomoting_objects.keys() {
            if let Ok(index) = self.render_list.find_animated_object(&self.graph[object.index])
                && let Some(playback) = playbacks.next()
            {
                self.render_list.animated_objects[index].player.restore_playback(playback);
            }
        }
    }

    /// The position of the body or agent that the object in `slot` belongs to.
    fn find_source_position(&self, slot: u32) -> Option<Vec3> {
        Some(get_source_pose(self.find_source(slot)?, &self.state)?.position)
    }

    /// The horizontal speed of the object in `slot` in the last step, without the motion that carried a character.
    /// It is `None` if the object was teleported.
    fn compute_ground_speed(&self, slot: u32, start_position: Vec3) -> Option<f64> {
        let (state, source) = (&self.state, self.find_source(slot)?);
        if matches!(source, TransformSource::Body(body) if state.keyframes.has_jumped(body)) {
            return None;
        }
        let mut characters = state.player_states.iter().filter_map(|player| Some(&player.walker.as_ref()?.character));
        let character = characters.find(|character| source == TransformSource::Body(character.body()));
        let carried_velocity = character.map_or_default(|character| character.carried_velocity());
        let velocity = (self.find_source_position(slot)? - start_position) / state.setup.dt as f32 - carried_velocity;
        let horizontal_mask = if state.setup.up == UpAxis::Z { vec3(1.0, 1.0, 0.0) } else { vec3(1.0, 0.0, 1.0) };
        Some((velocity * horizontal_mask).as_dvec3().length())
    }
}
