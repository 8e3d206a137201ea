//! Moves kinematic bodies along the keyframes of their objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::doors::Doors;
use crate::archive::Archive;
use crate::math::{DAffine3, DVec3, Isometry};
use crate::physics::{BodyId, Simulation};
use crate::scene::UprightBasis;
use crate::scene::{KeyframeCurve, ObjectId, Transform};

/// The time in which a moving door reverses its direction, in seconds.
const DOOR_REVERSAL_SECONDS: f64 = 0.2;
/// The distance from the end of a door's curve, in steps, within which it has arrived. It absorbs rounding errors.
const DOOR_ARRIVAL_TOLERANCE: f64 = 1e-6;

/// The playback state of one object's keyframes.
#[derive(Clone, Debug, Archive)]
pub(crate) struct KeyframeTrack {
    pub curve: Arc<KeyframeCurve>,
    pub body: BodyId,
    /// The parent's transform when the object was spawned. Track space is what world space was then.
    pub track_from_parent: DAffine3,
    /// The object's local scale when it was spawned.
    pub scale: DVec3,
    pub basis: UprightBasis,
    /// The keyframed ancestor that this track moves with.
    pub carrier: Option<ObjectId>,
    /// The transform from track space to the space of `carrier`, or else to world space.
    pub carrier_from_track: Isometry,
    /// The time on the curve, in seconds.
    pub time: f64,
    pub clock: TrackClock,
    /// The world-space pose at `time`.
    pub pose: Isometry,
}

/// What determines a track's time.
#[derive(Clone, Copy, Debug, Archive)]
pub(crate) enum TrackClock {
    /// The time since the object was spawned.
    Elapsed { step_count: u64 },
    /// The state of the object's door. `rate` is in [-1, 1], and positive while the door opens.
    Door { rate: f64 },
}

#[derive(Clone, Debug, Default, Archive)]
pub(crate) struct KeyframeSystem {
    pub tracks: BTreeMap<ObjectId, KeyframeTrack>,
    /// The bodies that are teleported in the current step.
    teleported_bodies: Vec<BodyId>,
    /// The tracks that restart from a different pose in the current step.
    restarted_objects: Vec<ObjectId>,
    /// The new pose of each track, and whether it jumps there.
    scratch_poses: Vec<(Isometry, bool)>,
}

impl KeyframeTrack {
    /// Computes the body's pose in track space at `time` on the curve.
    pub fn sample_pose(&self, time: f64) -> Isometry {
        let (position, rotation) = self.curve.sample_pose(time);
        self.basis
            .decompose_rigid(
                &(self.track_from_parent * Transform { position, rotation, scale: self.scale }.to_affine()),
            )
            .1
    }

    /// Advances `time` by one step of `dt` seconds. `is_open` is the state of the object's door, if it is one.
    fn advance_time(&mut self, dt: f64, is_open: bool) {
        match &mut self.clock {
            TrackClock::Elapsed { step_count } => {
                *step_count += 1;
                self.time = self.curve.wrap_time(*step_count as f64 * dt);
            }
            TrackClock::Door { rate } => {
                let [start, end] = self.curve.get_time_range();
                let (target_rate, target_time) = if is_open { (1.0, end) } else { (-1.0, start) };
                let is_moving = start < self.time && self.time < end;
                *rate = (*rate + 2.0 * target_rate * if is_moving { dt / DOOR_REVERSAL_SECONDS } else { 1.0 })
                    .clamp(-1.0, 1.0);
                let time = (self.time + *rate * dt).clamp(start, end);
                self.time = if (time - target_time).abs() < DOOR_ARRIVAL_TOLERANCE * dt { target_time } else { time };
            }
        }
    }
}

impl KeyframeSystem {
    /// Sets the kinematic targets for the step that `simulation` is about to take. Returns whether a door became
    /// passable or impassable.
    pub fn step(&mut self, dt: f64, doors: &mut Doors, simulation: &mut Simulation) -> bool {
        self.restarted_objects.clear();
        self.teleported_bodies.clear();
        let mut has_door_changed = false;
        for (&object, track) in &mut self.tracks {
            let previous_time = track.time;
            track.advance_time(dt, doors.states.get(&object).is_some_and(|door| door.is_open));
            has_door_changed |= doors.set_clear(object, track.time == track.curve.get_time_range()[1]);
            self.restarted_objects.extend(track.curve.has_jump_between(previous_time, track.time).then_some(object));
        }
        let mut poses = std::mem::take(&mut self.scratch_poses);
        poses.extend(self.tracks.iter().map(|(&object, track)| {
            let has_jumped =
                self.iter_chain(object).any(|(object, _)| self.restarted_objects.binary_search(&object).is_ok());
            (self.compute_pose(object, track.time), has_jumped)
        }));
        for (track, (pose, has_jumped)) in self.tracks.values_mut().zip(poses.drain(..)) {
            let has_moved = std::mem::replace(&mut track.pose, pose) != pose;
            if has_jumped {
                // Sweeping the body back to the start would launch everything that it touches.
                simulation.set_pose(track.body, pose);
                self.teleported_bodies.push(track.body);
            } else if has_moved {
                simulation.move_to(track.body, pose);
            }
        }
        self.scratch_poses = poses;
        has_door_changed
    }

    /// Whether `body` was teleported to the start of a loop in the last step.
    pub fn has_jumped(&self, body: BodyId) -> bool {
        self.teleported_bodies.contains(&body)
    }

    /// Computes the world-space pose of the keyframed `object` at `time` on its curve, with its carriers as they are.
    pub fn compute_pose(&self, object: ObjectId, time: f64) -> Isometry {
        let pose = self.iter_chain(object).fold(Isometry::default(), |pose, (link, track)| {
            track.carrier_from_track * track.sample_pose(if link == object { time } else { track.time }) * pose
        });
        Isometry::new(pose.position, pose.rotation.normalize())
    }

    /// The track of `object`, followed by those of its carriers.
    fn iter_chain(&self, object: ObjectId) -> impl Iterator<Item = (ObjectId, &KeyframeTrack)> {
        let find_track = |object: ObjectId| Some((object, self.tracks.get(&object)?));
        std::iter::successors(find_track(object), move |(_, track)| find_track(track.carrier?))
    }

    /// The time in seconds by which every track has completed a cycle, if no door toggles after `last_toggle_time`.
    pub fn find_end_time(&self, last_toggle_time: f64) -> f64 {
        let end_times = self.tracks.values().map(|track| match (track.clock, track.curve.get_time_range()) {
            (TrackClock::Door { .. }, [start, end]) => last_toggle_time + end - start,
            (TrackClock::Elapsed { .. }, _) => track.curve.compute_cycle_end(),
        });
        end_times.fold(0.0, f64::max)
    }
}
