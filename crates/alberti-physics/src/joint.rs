//! Joint definitions and run-time state. A joint removes degrees of freedom between two bodies.

use std::collections::BTreeSet;
use std::f32::consts::{PI, TAU};

use super::{BodyId, Invalid, RigidBody};
use alberti_core::archive::Archive;
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::{Quat, Vec3};

/// A generational handle to a joint, valid in its simulation and in clones of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Archive)]
pub struct JointId {
    pub(super) index: u32,
    pub(super) generation: u32,
}

impl JointId {
    /// The id as an integer, for use outside Rust.
    pub fn to_bits(self) -> u64 {
        u64::from(self.generation) << 32 | u64::from(self.index)
    }

    /// The inverse of [`JointId::to_bits`]. A simulation rejects an id that it has not issued.
    pub fn from_bits(bits: u64) -> Self {
        Self { index: bits as u32, generation: (bits >> 32) as u32 }
    }
}

/// The type of a joint. Axes and points are in world space at the time that the joint is added.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub enum JointKind {
    /// A spherical joint: free rotation about the anchor.
    Ball,
    /// A revolute joint: rotation about one axis through the anchor.
    Hinge {
        /// The axis. The angle increases as the second body rotates counterclockwise about it.
        axis: Vec3,
    },
    /// A prismatic joint: translation along one axis, with no rotation.
    Slider {
        /// The axis. The distance increases as the second body moves along it.
        axis: Vec3,
    },
    /// A weld joint: no relative motion.
    Fixed,
    /// A distance joint: a spring from the anchor on the first body to `end` on the second. With limits and no
    /// stiffness it is a rope or a rod.
    Spring {
        /// The anchor on the second body.
        end: Vec3,
        /// The rest length in meters. The default is the initial distance between the anchors.
        length: Option<f32>,
        /// The spring constant, in newtons per meter.
        stiffness: f32,
        /// The damping coefficient, in newton seconds per meter.
        damping: f32,
    },
}

/// A velocity motor for a hinge or a slider. At zero speed it is a brake.
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive)]
pub struct Motor {
    /// The target speed, in radians or meters per second.
    pub speed: f32,
    /// The maximum torque or force, in newton meters or newtons.
    #[doc(alias = "max_force")]
    pub strength: f32,
}

/// The definition of a joint.
#[doc(alias = "JointDef")]
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Joint {
    /// The type, which sets the remaining degrees of freedom.
    pub kind: JointKind,
    /// The two bodies; `None` is the fixed world. At least one must be dynamic.
    pub bodies: [Option<BodyId>; 2],
    /// The anchor in world space at the time that the joint is added, in meters.
    pub anchor: Vec3,
    /// The minimum and maximum of a hinge's angle in radians or a slider's distance, relative to the initial pose, or
    /// of a spring's length.
    pub limits: Option<[f32; 2]>,
    /// The motor of a hinge or a slider.
    pub motor: Option<Motor>,
    /// Whether the two bodies still collide. By default only those of a spring do.
    pub collide: bool,
}

impl Joint {
    /// Defines a joint with no limits and no motor.
    pub fn new(
        kind: JointKind,
        first: impl Into<Option<BodyId>>,
        second: impl Into<Option<BodyId>>,
        anchor: Vec3,
    ) -> Self {
        let collide = matches!(kind, JointKind::Spring { .. });
        Self { kind, bodies: [first.into(), second.into()], anchor, limits: None, motor: None, collide }
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        Invalid::check_finite(self.anchor, "anchor")?;
        let (range, has_axis) = match self.kind {
            JointKind::Ball | JointKind::Fixed => (None, false),
            JointKind::Hinge { axis } | JointKind::Slider { axis } => {
                Invalid::check(
                    axis.try_normalize().is_some(),
                    "axis",
                    format_args!("must be finite and nonzero, got {axis}"),
                )?;
                (Some(-MAX_MAGNITUDE..=MAX_MAGNITUDE), true)
            }
            JointKind::Spring { end, length, stiffness, damping } => {
                Invalid::check_finite(end, "end")?;
                for (value, field) in
                    [(length.unwrap_or(0.0), "length"), (stiffness, "stiffness"), (damping, "damping")]
                {
                    Invalid::check_range(value, 0.0..=MAX_MAGNITUDE, field)?;
                }
                (Some(0.0..=MAX_MAGNITUDE), false)
            }
        };
        if let Some([low, high]) = self.limits {
            let range = range.ok_or_else(|| Invalid::new("limits", "need a hinge, a slider or a spring"))?;
            Invalid::check_range(low, range.clone(), "limits").and(Invalid::check_range(high, range, "limits"))?;
            Invalid::check(
                low <= high,
                "limits",
                format_args!("must have the lower limit first, got [{low}, {high}]"),
            )?;
            let is_within_revolution = !matches!(self.kind, JointKind::Hinge { .. }) || high - low < TAU;
            Invalid::check(
                is_within_revolution,
                "limits",
                format_args!("must span less than 360 degrees, got {}", (high - low).to_degrees()),
            )?;
        }
        if let Some(Motor { speed, strength }) = self.motor {
            Invalid::check(has_axis, "motor", "needs a hinge or a slider")?;
            Invalid::check_range(speed, -MAX_MAGNITUDE..=MAX_MAGNITUDE, "speed")?;
            Invalid::check_range(strength, 0.0..=1e18, "strength")?;
        }
        Ok(())
    }
}

/// The run-time state of a joint.
#[derive(Clone, Debug, Archive)]
pub(super) struct JointState {
    pub bodies: [u32; 2],
    /// The anchor in each body's space, relative to its center of mass.
    pub anchors: [Vec3; 2],
    /// The joint frame in each body's space. Initially they coincide in the world, with X along the joint's axis.
    pub frames: [Quat; 2],
    /// The force of each constraint row in the last step, for warm starting. The last element is the limit's.
    pub forces: [f32; 8],
    /// The distance between the centers of mass by way of the anchors, in meters. Tolerances are relative to it.
    pub length_scale: f32,
    /// The definition. A spring's `length` is always `Some`.
    pub joint: Joint,
}

impl JointState {
    /// The world positions of the anchors.
    pub fn compute_world_anchors(&self, bodies: &[RigidBody]) -> [Vec3; 2] {
        [0, 1].map(|side| bodies[self.bodies[side] as usize].world_from_body().transform_point3(self.anchors[side]))
    }

    /// A hinge's angle, a slider's distance or a spring's length.
    pub fn position(&self, bodies: &[RigidBody]) -> f32 {
        let [a, b] = self.bodies.map(|index| &bodies[index as usize]);
        let (frame, separation) =
            (a.rotation * self.frames[0], b.center + b.axes * self.anchors[1] - a.center - a.axes * self.anchors[0]);
        match self.joint.kind {
            JointKind::Hinge { .. } => {
                let relative_rotation = frame.conjugate() * b.rotation * self.frames[1];
                let limit_center = self.joint.limits.map_or(0.0, |[low, high]| 0.5 * (low + high));
                (2.0 * libm::atan2f(relative_rotation.x, relative_rotation.w) - limit_center + PI).rem_euclid(TAU)
                    + limit_center
                    - PI
            }
            JointKind::Slider { .. } => separation.dot(frame * Vec3::X),
            _ => separation.length(),
        }
    }
}

#[derive(Clone, Debug, Default, Archive)]
pub(super) struct JointSet {
    pub joint_states: Vec<Option<JointState>>,
    pub generations: Vec<u32>,
    pub free_indices: Vec<u32>,
    /// The body index and the joint index of each end of each joint.
    pub attachments: BTreeSet<[u32; 2]>,
    /// For each pair of body indices, the lower first: how many joints disable their collision.
    pub disabled_pairs: foldhash::HashMap<[u32; 2], u32>,
}

impl JointSet {
    /// Whether a joint disables collision between the two bodies.
    #[inline]
    pub fn disables_collision(&self, a: &RigidBody, b: &RigidBody) -> bool {
        !self.disabled_pairs.is_empty()
            && a.joint_count > 0
            && b.joint_count > 0
            && self.disabled_pairs.contains_key(&sort_pair([a.id.index, b.id.index]))
    }

    /// Iterates over the joints of the body `body_index`, in the order of their indices.
    pub fn iter_attached(&self, body_index: u32) -> impl Iterator<Item = (u32, &JointState)> {
        let attachments = self.attachments.range([body_index, 0]..).take_while(move |end| end[0] == body_index);
        attachments.map(|&[_, index]| (index, self.get_attached(index)))
    }

    /// Returns the joint `index`, which must be in `attachments`.
    pub fn get_attached(&self, index: u32) -> &JointState {
        self.joint_states[index as usize].as_ref().expect("an attached joint exists")
    }

    pub fn get(&self, id: JointId) -> Option<&JointState> {
        self.joint_states
            .get(id.index as usize)?
            .as_ref()
            .filter(|_| self.generations[id.index as usize] == id.generation)
    }
}

/// Returns [`JointState::length_scale`] for each body and the world position of its anchor.
pub(super) fn compute_length_scale(ends: [(&RigidBody, Vec3); 2]) -> f32 {
    let dynamic_ends = ends.into_iter().filter(|(body, _)| body.is_dynamic());
    dynamic_ends.map(|(body, anchor)| body.center.distance(anchor).max(body.collider.inner_radius)).sum()
}

pub(super) fn sort_pair([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}
