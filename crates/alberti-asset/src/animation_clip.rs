//! Keyframe animation of nodes, materials, lights and cameras, as in glTF 2.0 and `KHR_animation_pointer`.

use std::sync::Arc;

use glam::{DQuat, DVec4};

use alberti_core::archive::Archive;

use crate::{CameraProperty, LightProperty, MaterialProperty};

/// One animation of a model, such as a walk cycle.
#[derive(Clone, Debug, Default, Archive)]
pub struct AnimationClip {
    /// The name in the source file, or empty.
    pub name: String,
    /// The animated properties. If two channels target the same property, the later one takes precedence.
    pub channels: Vec<AnimationChannel>,
}

/// The keyframes of one property of one target. Outside their time range, the first or last value is held.
#[derive(Clone, Debug, Archive)]
pub struct AnimationChannel {
    /// The index of the target: a node, unless `property` belongs to a material, a light or a camera.
    pub target: usize,
    /// The target property.
    pub property: AnimatedProperty,
    /// The interpolation between keyframes.
    pub interpolation: Interpolation,
    /// The keyframe times in seconds, in non-decreasing order. There is at least one.
    pub times: Arc<[f32]>,
    /// The flattened keyframe values. A cubic spline stores in-tangent, value and out-tangent for each keyframe.
    pub values: Arc<[f32]>,
}

/// The property that a channel animates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive)]
pub enum AnimatedProperty {
    /// The translation: X, Y and Z in meters.
    Translation,
    /// The rotation, as a quaternion: X, Y, Z and W.
    Rotation,
    /// The scale: one factor per axis.
    Scale,
    /// One value per morph weight of the node.
    MorphWeights,
    /// The morph weight at this index.
    MorphWeight(usize),
    /// Zero hides the node and its descendants, and any other value shows it.
    Visibility,
    /// A parameter of one of [`Model::animated_materials`](crate::Model::animated_materials).
    Material(MaterialProperty),
    /// A parameter of one of [`Model::lights`](crate::Model::lights).
    Light(LightProperty),
    /// A parameter of one of [`Model::cameras`](crate::Model::cameras).
    Camera(CameraProperty),
}

impl AnimatedProperty {
    /// The number of components in a value, or in each weight of [`AnimatedProperty::MorphWeights`].
    pub fn component_count(self) -> usize {
        match self {
            Self::Rotation => 4,
            Self::Translation | Self::Scale | Self::Light(LightProperty::Color) => 3,
            Self::Material(property) => property.component_count(),
            Self::MorphWeights | Self::MorphWeight(_) | Self::Visibility | Self::Light(_) | Self::Camera(_) => 1,
        }
    }
}

/// The interpolation between two keyframes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive)]
pub enum Interpolation {
    /// The value is constant until the next keyframe.
    Step,
    /// Linear interpolation. Rotations use slerp along the shortest arc.
    Linear,
    /// A cubic Hermite spline, with tangents in units per second.
    CubicSpline,
}

impl AnimationClip {
    /// The time of the last keyframe, in seconds.
    pub fn duration(&self) -> f64 {
        self.channels.iter().filter_map(|channel| channel.times.last()).fold(0.0, |end, &time| end.max(time.into()))
    }
}

/// The pair of keyframes that brackets a sample time.
pub(crate) struct KeyframeInterval<'a> {
    channel: &'a AnimationChannel,
    /// The indices of the previous and next keyframes. They are equal where the value is held.
    keyframes: [usize; 2],
    /// The interpolation parameter, in [0, 1].
    fraction: f64,
    /// The time between the two keyframes, in seconds.
    duration: f64,
}

impl AnimationChannel {
    /// `seconds` is an `f32` like the keyframe times, so that the same decimal time hits a keyframe exactly.
    pub(crate) fn find_interval(&self, seconds: f32) -> KeyframeInterval<'_> {
        let next = self.times.partition_point(|&time| time <= seconds);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return KeyframeInterval {
                channel: self,
                keyframes: [next.saturating_sub(1); 2],
                fraction: 0.0,
                duration: 0.0,
            };
        }
        let [start, end, time] = [self.times[next - 1], self.times[next], seconds].map(f64::from);
        KeyframeInterval {
            channel: self,
            keyframes: [next - 1, next],
            fraction: (time - start) / (end - start),
            duration: end - start,
        }
    }
}

impl KeyframeInterval<'_> {
    /// Interpolates any property except [`AnimatedProperty::MorphWeights`]. Unused components are zero.
    pub fn interpolate_value(&self) -> DVec4 {
        if self.channel.property == AnimatedProperty::Rotation {
            return self.interpolate_rotation().into();
        }
        let count = self.channel.property.component_count();
        DVec4::from(std::array::from_fn(
            |index| if index < count { self.interpolate_component(index, count) } else { 0.0 },
        ))
    }

    fn interpolate_rotation(&self) -> DQuat {
        // Stored quaternions are rounded, and spline interpolation does not preserve unit length.
        let normalize = |components: [f64; 4]| {
            Some(DQuat::from_array(components).normalize()).filter(|rotation| rotation.is_finite()).unwrap_or_default()
        };
        if self.channel.interpolation != Interpolation::Linear {
            return normalize(std::array::from_fn(|index| self.interpolate_component(index, 4)));
        }
        let get_rotation =
            |keyframe: usize| normalize(std::array::from_fn(|index| self.channel.values[4 * keyframe + index].into()));
        get_rotation(self.keyframes[0]).slerp(get_rotation(self.keyframes[1]), self.fraction)
    }

    /// Interpolates component `index` of a value with `component_count` components.
    ///
    /// The spline is that of glTF 2.0, appendix C, factored as
    /// `p0 + (p1 - p0) t² (3 - 2t) + duration t (1 - t) (m0 (1 - t) - m1 t)` for values `p` and tangents `m`.
    pub fn interpolate_component(&self, index: usize, component_count: usize) -> f64 {
        let get_element = |element: usize| f64::from(self.channel.values[element * component_count + index]);
        let ([previous, next], t) = (self.keyframes, self.fraction);
        if self.channel.interpolation != Interpolation::CubicSpline {
            return get_element(previous) + (get_element(next) - get_element(previous)) * t;
        }
        let (start, out_tangent) = (get_element(3 * previous + 1), get_element(3 * previous + 2));
        let (in_tangent, end) = (get_element(3 * next), get_element(3 * next + 1));
        let one_minus_t = 1.0 - t;
        start
            + (end - start) * t * t * (3.0 - 2.0 * t)
            + self.duration * t * one_minus_t * (out_tangent * one_minus_t - in_tangent * t)
    }
}
