//! The buffers and outputs of the sweeps.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use super::mechanism::Mechanism;
use super::trajectory::TrajectorySegment;
use crate::Event;
use crate::collision::FaceClipper;

/// The results of one chunk of swept bodies.
#[derive(Default)]
pub struct SweepOutput {
    /// The hits of the linear sweeps against static bodies.
    pub events: Vec<Event>,
    /// The bodies that are left to the rotational or the jointed sweep.
    pub deferred_bodies: Vec<u32>,
    pub(super) clipper: FaceClipper,
}

/// Orders bodies by descending mass, and then by index.
pub(super) type SweepOrder = (Reverse<u32>, u32);

/// What the sweeps know about one body.
#[derive(Clone, Default)]
pub(super) struct BodyRecord {
    /// Its index in the step motions, if it is awake.
    pub(super) motion_index: Option<u32>,
    /// Its trajectory in `segments`. It is empty until its mechanism is swept, or an impact moves the body.
    pub(super) segments: Range<u32>,
}

/// Scratch buffers for the rotational sweeps of a step.
#[derive(Default)]
pub struct RotationalSweeper {
    pub(super) queue: BTreeSet<SweepOrder>,
    /// Each queued body with each heavier one whose trajectory may meet it. The broad phase has only predictions.
    pub(super) deferred_pairs: BTreeSet<[u32; 2]>,
    /// The slender bodies with joints that remain to be swept.
    pub(super) jointed_bodies: Vec<u32>,
    pub(super) mechanism: Mechanism,
    /// How many of the simulation's `sweep_hits` the linear sweeps have reported. Those are sorted.
    pub(super) linear_hit_count: usize,
    /// Indexed by body. Only those of awake bodies are written, and they are reset after the sweeps.
    pub(super) records: Vec<BodyRecord>,
    pub(super) segments: Vec<TrajectorySegment>,
    /// The trajectory of the body that is being swept, up to its last impact.
    pub(super) completed_segments: Vec<TrajectorySegment>,
    pub(super) candidates: Vec<u32>,
    pub(super) clipper: FaceClipper,
}
