//! Creates the tracks of keyframed objects, and keeps them consistent with edits.

use std::sync::Arc;

use super::Entities;
use super::insertion::SpawnBatch;
use crate::math::{Aabb, Isometry};
use crate::scene::{KeyframeCurve, ObjectId};
use crate::world::keyframes::{KeyframeTrack, TrackClock};

/// The number of poses from one keyframe to the next at which a track's bounds are sampled.
const BOUNDS_SAMPLES_PER_SEGMENT: u32 = 8;

impl Entities {
    /// Starts the tracks of `batch`, whose objects are at their first keyframes. An open door moves to its last.
    pub(super) fn commit_keyframes(&mut self, batch: &SpawnBatch) {
        let mut objects = Vec::new();
        for (desc, &slot) in batch.descs.iter().zip(&batch.slots) {
            let node = &self.graph[slot];
            let Some((curve, body)) = KeyframeCurve::from_desc(desc).zip(node.body) else { continue };
            let track = KeyframeTrack {
                time: curve.get_time_range()[0],
                curve: Arc::new(curve),
                body,
                track_from_parent: node.parent.map_or_default(|parent| self.graph[parent].world_from_object),
                scale: node.transform.scale,
                basis: self.graph.basis,
                carrier: None,
                carrier_from_track: Isometry::default(),
                clock: match desc.door {
                    Some(_) => TrackClock::Door { rate: 0.0 },
                    None => TrackClock::Elapsed { step_count: 0 },
                },
                pose: Isometry::default(),
            };
            self.state.keyframes.tracks.insert(node.id, track);
            objects.push(node.id);
        }
        objects.iter().for_each(|object| self.rebind_track(object.index));
        let state = &mut self.state;
        for object in objects.iter().filter(|object| state.agents.doors.states.get(object).is_some_and(|d| d.is_open)) {
            state.keyframes.tracks.entry(*object).and_modify(|track| track.time = track.curve.get_time_range()[1]);
        }
        for object in objects {
            let KeyframeTrack { body, time, .. } = state.keyframes.tracks[&object];
            let pose = state.keyframes.compute_pose(object, time);
            state.simulation.set_pose(body, pose);
            state.keyframes.tracks.entry(object).and_modify(|track| track.pose = pose);
        }
    }

    /// Moves the whole track of the object in `slot`, if it has one, so that it passes through the object's pose now.
    pub(super) fn rebind_track(&mut self, slot: u32) {
        let (node, tracks) = (&self.graph[slot], &mut self.state.keyframes.tracks);
        if !tracks.contains_key(&node.id) {
            return;
        }
        let carrier = node.parent.and_then(|parent| self.graph.get_owner(parent));
        let carrier = carrier.filter(|carrier| tracks.contains_key(&carrier.id));
        let carrier_pose =
            carrier.map_or_default(|carrier| self.graph.basis.decompose_rigid(&carrier.world_from_object).1);
        let Some(track) = tracks.get_mut(&node.id) else { return };
        (track.carrier, track.pose) =
            (carrier.map(|carrier| carrier.id), self.graph.basis.decompose_rigid(&node.world_from_object).1);
        let world_from_track = track.pose * track.sample_pose(track.time).inverse();
        track.carrier_from_track = carrier_pose.inverse() * world_from_track;
        if let TrackClock::Door { .. } = track.clock {
            let closed_pose = world_from_track * track.sample_pose(track.curve.get_time_range()[0]);
            self.state.agents.level.closed_door_poses.insert(node.id, closed_pose);
        }
    }

    /// Removes the track of `object` and the door that it moves, if it has them.
    pub(super) fn remove_track(&mut self, object: ObjectId) {
        if self.state.keyframes.tracks.remove(&object).is_some() {
            self.state.agents.level.closed_door_poses.remove(&object);
            self.state.agents.doors.states.remove(&object);
        }
    }

    /// Computes AABBs that cover the visible keyframed objects at sample times along their tracks.
    pub fn sample_keyframe_bounds(&self) -> Vec<Aabb> {
        let (system, mut aabbs) = (&self.state.keyframes, Vec::new());
        for (&object, track) in &system.tracks {
            let node = &self.graph[object.index];
            let bounds = self
                .graph
                .compute_bounds(object.index, &self.graph.basis.decompose_rigid(&node.world_from_object).0.inverse());
            if bounds.is_empty() || node.inherited.is_hidden {
                continue;
            }
            let times = track.curve.times().array_windows().flat_map(|&[start, end]| {
                let interval = (end - start) / f64::from(BOUNDS_SAMPLES_PER_SEGMENT);
                (0..=BOUNDS_SAMPLES_PER_SEGMENT).map(move |index| start + interval * f64::from(index))
            });
            let bounds = Aabb { min: bounds.min.as_vec3(), max: bounds.max.as_vec3() };
            aabbs.extend(times.map(|time| bounds.transformed(&system.compute_pose(object, time).into())));
        }
        aabbs
    }
}
