//! Interpolation of an object's keyframes.
//!
//! Smooth interpolation is a monotone cubic Hermite spline in each channel (F. N. Fritsch and J. Butland, "A Method for
//! Constructing Local Monotone Piecewise Cubic Interpolants", 1984), so two equal keyframes make an exact pause.

use super::desc::{KeyframeInterpolation, KeyframeRepeat, ObjectDesc, Rotation};
use crate::archive::Archive;
use crate::math::{DQuat, DVec3};

/// The distance in meters, and the difference between quaternion components, within which two poses are equal.
const POSE_TOLERANCE: f64 = 1e-5;

/// A position, followed by a quaternion or by three Euler angles in degrees.
type Channels = [f64; 7];

/// A pose as a function of time.
#[derive(Debug, Archive)]
pub(crate) struct KeyframeCurve {
    /// Strictly increasing, in seconds, and not empty.
    times: Vec<f64>,
    values: Vec<Channels>,
    /// The derivative at each keyframe; empty for linear interpolation.
    tangents: Vec<Channels>,
    /// Whether rotations are interpolated as Euler angles, which can express more than half a turn.
    is_euler: bool,
    repeat: KeyframeRepeat,
    /// Whether the first and the last pose are equal.
    is_closed: bool,
}

impl KeyframeCurve {
    /// Builds the curve of a valid `desc`; `None` if it has no `keyframes`.
    pub fn from_desc(desc: &ObjectDesc) -> Option<Self> {
        let keyframes = desc.keyframes.as_ref()?;
        let poses = keyframes.iter().map(|keyframe| desc.resolve_pose(Some(keyframe)));
        let is_euler = !poses.clone().any(|(_, rotation)| matches!(rotation, Some(Rotation::Quaternion(_))));
        let values = poses.scan(DQuat::IDENTITY, |previous, (position, rotation)| {
            let [a, b, c, d] = match rotation.unwrap_or(Rotation::Degrees(DVec3::ZERO)) {
                Rotation::Degrees(degrees) if is_euler => degrees.extend(0.0).to_array(),
                rotation => {
                    *previous = align_hemisphere(rotation.to_quaternion(), *previous);
                    previous.to_array()
                }
            };
            Some([position.x, position.y, position.z, a, b, c, d])
        });
        let mut curve = Self {
            times: keyframes.iter().map(|keyframe| keyframe.time).collect(),
            values: values.collect(),
            tangents: Vec::new(),
            is_euler,
            repeat: desc.keyframe_repeat.unwrap_or_default(),
            is_closed: false,
        };
        let [first, last] = curve.get_time_range().map(|time| curve.sample_pose(time));
        curve.is_closed = first.0.abs_diff_eq(last.0, POSE_TOLERANCE)
            && first.1.abs_diff_eq(align_hemisphere(last.1, first.1), POSE_TOLERANCE);
        if desc.keyframe_interpolation == Some(KeyframeInterpolation::Smooth) {
            curve.tangents = (0..keyframes.len()).map(|index| curve.compute_tangent(index)).collect();
        }
        Some(curve)
    }

    /// The times of the keyframes, in seconds.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// The times of the first and the last keyframe.
    pub fn get_time_range(&self) -> [f64; 2] {
        [self.times[0], self.times[self.times.len() - 1]]
    }

    /// The elapsed time at which the first cycle is complete.
    pub fn compute_cycle_end(&self) -> f64 {
        let [start, end] = self.get_time_range();
        if self.repeat == KeyframeRepeat::PingPong { 2.0 * end - start } else { end }
    }

    /// Maps `elapsed` seconds to a time within the keyframes' range.
    pub fn wrap_time(&self, elapsed: f64) -> f64 {
        let [start, end] = self.get_time_range();
        let (offset, duration) = (elapsed - start, end - start);
        match self.repeat {
            KeyframeRepeat::Loop if elapsed > end && duration > 0.0 => start + offset % duration,
            KeyframeRepeat::PingPong if elapsed > end && duration > 0.0 => {
                end - (offset % (2.0 * duration) - duration).abs()
            }
            _ => elapsed.clamp(start, end),
        }
    }

    /// Whether the pose jumps from the last keyframe to the first between two successive wrapped times.
    pub fn has_jump_between(&self, previous_time: f64, time: f64) -> bool {
        self.repeat == KeyframeRepeat::Loop && !self.is_closed && time < previous_time
    }

    /// Computes the position and the rotation at `time`, which is within the keyframes' range.
    pub fn sample_pose(&self, time: f64) -> (DVec3, DQuat) {
        let index = self.times.partition_point(|&other| other <= time).saturating_sub(1);
        let from = &self.values[index];
        let Some(to) = self.values.get(index + 1) else { return self.decode_pose(from) };
        let duration = self.times[index + 1] - self.times[index];
        let t = (time - self.times[index]) / duration;
        let Some([from_tangent, to_tangent]) = self.tangents.get(index..index + 2) else {
            let (position, rotation) = self.decode_pose(&std::array::from_fn(|i| from[i] + (to[i] - from[i]) * t));
            let slerp = || self.decode_pose(from).1.slerp(self.decode_pose(to).1, t).normalize();
            return (position, if self.is_euler { rotation } else { slerp() });
        };
        self.decode_pose(&std::array::from_fn(|i| {
            let tangent_term = duration * t * (1.0 - t) * ((1.0 - t) * from_tangent[i] - t * to_tangent[i]);
            from[i] + (to[i] - from[i]) * t * t * (3.0 - 2.0 * t) + tangent_term
        }))
    }

    fn decode_pose(&self, channels: &Channels) -> (DVec3, DQuat) {
        let rotation = match self.is_euler {
            true => Rotation::Degrees(DVec3::from_slice(&channels[3..])),
            false => Rotation::Quaternion(DQuat::from_slice(&channels[3..])),
        };
        (DVec3::from_slice(channels), rotation.to_quaternion())
    }

    /// The harmonic mean of the slopes on both sides of a keyframe. It is zero at an extremum, and at both ends of any
    /// curve but a closed loop.
    fn compute_tangent(&self, index: usize) -> Channels {
        let (last, values) = (self.times.len() - 1, &self.values);
        let is_end = index == 0 || index == last;
        if is_end && !(self.repeat == KeyframeRepeat::Loop && self.is_closed && last > 0) {
            return Channels::default();
        }
        // A full turn negates a quaternion, so the slopes across the seam of a loop may need opposite signs.
        let [first_rotation, last_rotation] = [0, last].map(|index| DQuat::from_slice(&values[index][3..]));
        let is_negated = is_end && !self.is_euler && first_rotation.dot(last_rotation) < 0.0;
        std::array::from_fn(|channel| {
            let [before, after] = (if is_end { [last - 1, 0] } else { [index - 1, index] }).map(|segment| {
                let is_across_seam = is_negated && channel >= 3 && (segment == 0) != (index == 0);
                let change = values[segment + 1][channel] - values[segment][channel];
                (if is_across_seam { -change } else { change }) / (self.times[segment + 1] - self.times[segment])
            });
            if before * after > 0.0 { 2.0 * before * after / (before + after) } else { 0.0 }
        })
    }
}

/// Returns `rotation` or its negation, whichever is closer to `reference`.
fn align_hemisphere(rotation: DQuat, reference: DQuat) -> DQuat {
    if rotation.dot(reference) < 0.0 { -rotation } else { rotation }
}
