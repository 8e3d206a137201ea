//! Builds joints.

use super::values::{get_f32_or, get_vec3_or};
use crate::math::Vec3;
use crate::physics;
use crate::physics::{BodyId, Invalid, Joint, Motor};
use crate::scene::desc::{DescError, JointDesc, JointKind};

impl JointDesc {
    /// Builds the joint from the id and the current position of each of `bodies`. `first` is `None` for a joint to the
    /// world.
    pub(crate) fn build_joint(
        &self,
        first: Option<(BodyId, Vec3)>,
        (last_body, last_position): (BodyId, Vec3),
    ) -> Joint {
        let default_anchor =
            first.filter(|_| self.kind == JointKind::Spring).map_or(last_position, |(_, position)| position);
        let to_si_units =
            |value: f64| if self.kind == JointKind::Hinge { (value as f32).to_radians() } else { value as f32 };
        let anchor = get_vec3_or(self.anchor, default_anchor);
        let defaults = Joint::new(self.build_kind(last_position), first.map(|(body, _)| body), last_body, anchor);
        Joint {
            limits: self.limits.map(|limits| limits.map(to_si_units)),
            motor: self
                .motor
                .as_ref()
                .map(|motor| Motor { speed: to_si_units(motor.speed.unwrap_or(0.0)), strength: motor.strength as f32 }),
            collide: self.collide.unwrap_or(defaults.collide),
            ..defaults
        }
    }

    /// Converts an error from adding the joint to a simulation.
    pub(crate) fn map_error(invalid: Invalid) -> DescError {
        let table = if matches!(invalid.field, "speed" | "strength") { "motor" } else { "" };
        DescError::from_invalid(invalid).in_field(table)
    }

    /// `default_end` is a spring's default `end`.
    fn build_kind(&self, default_end: Vec3) -> physics::JointKind {
        let axis = self.axis.map_or(Vec3::ZERO, |axis| axis.normalize().as_vec3());
        match self.kind {
            JointKind::Ball => physics::JointKind::Ball,
            JointKind::Hinge => physics::JointKind::Hinge { axis },
            JointKind::Slider => physics::JointKind::Slider { axis },
            JointKind::Fixed => physics::JointKind::Fixed,
            JointKind::Spring => physics::JointKind::Spring {
                end: get_vec3_or(self.end, default_end),
                length: self.length.map(|length| length as f32),
                stiffness: get_f32_or(self.stiffness, 0.0),
                damping: get_f32_or(self.damping, 0.0),
            },
        }
    }
}
