//! The `[[joint]]` tables.

use super::rules::reject_keys;
use super::table::define_desc;
use super::{DescError, ObjectRef};
use crate::math::DVec3;

define_desc! {
    /// A joint between two bodies, or between a body and the world.
    #[validate = check_relations]
    pub struct JointDesc {
        /// `ball` rotates freely; `hinge` rotates about `axis`; `slider` translates along it; `fixed` welds; `spring`
        /// pulls.
        #[key = "type"]
        #[required = true]
        pub kind: JointKind,
        /// Names of two objects, or of one object to join to the world. At least one body must be dynamic.
        #[required = true]
        pub bodies: Vec<ObjectRef>,
        /// Anchor point in world space. Default: the last body's position; for a spring, the first body's.
        pub anchor: Option<DVec3> as Point,
        /// Hinge and slider (required): initial axis direction in world space.
        pub axis: Option<DVec3> as Direction,
        /// `[min, max]`: a hinge's degrees or a slider's meters from the initial pose, or a spring's length.
        pub limits: Option<[f64; 2]> as Interval,
        /// Hinge and slider: velocity motor or brake.
        pub motor: Option<MotorDesc>,
        /// Spring: anchor point on the last body, in world space. Default: that body's position.
        pub end: Option<DVec3> as Point,
        /// Spring: rest length in meters. Default: the initial length.
        pub length: Option<f64> as Number,
        /// Spring: stiffness in N/m. Default: 0.
        pub stiffness: Option<f64> as Number,
        /// Spring: damping coefficient in N·s/m. Default: 0.
        pub damping: Option<f64> as Number,
        /// Whether the two bodies collide with each other. Default: true only for a spring.
        pub collide: Option<bool>,
    }
}

define_desc! {
    /// A velocity motor or a brake on a hinge or a slider.
    pub struct MotorDesc {
        /// Target speed in degrees or meters per second. Default: 0, which acts as a brake.
        pub speed: Option<f64> as Number,
        /// Maximum torque in N·m, or maximum force in N.
        #[required = true]
        pub strength: f64 as Number,
    }
}

alberti_core::keyword_enum! {
    /// The type of a joint.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub enum JointKind {
        /// Rotates freely about the anchor.
        #[default]
        Ball = "ball",
        /// Rotates about `axis`.
        Hinge = "hinge",
        /// Translates along `axis`.
        Slider = "slider",
        /// Allows no relative motion.
        Fixed = "fixed",
        /// Pulls two points toward a rest length.
        Spring = "spring",
    }
}

impl JointDesc {
    /// Creates a joint of type `kind` between two objects, or between one object and the world.
    pub fn new(kind: JointKind, bodies: impl IntoIterator<Item: Into<ObjectRef>>) -> Self {
        Self { kind, bodies: bodies.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    fn check_relations(&self) -> Result<(), DescError> {
        let count = self.bodies.len();
        if !(1..=2).contains(&count) {
            let message = format!("`bodies` must have 2 names, or 1 to join a body to the world, got {count}");
            return Err(DescError::new("bodies", message));
        }
        if self.kind != JointKind::Spring {
            reject_keys!(self: end, length, stiffness, damping; "a joint that is not a spring");
        }
        if !matches!(self.kind, JointKind::Hinge | JointKind::Slider) {
            reject_keys!(self: axis; "a joint that is not a hinge or a slider");
        }
        let missing_keys = match (self.kind, self.limits.map(|limits| limits.map(|limit| limit as f32))) {
            (JointKind::Hinge | JointKind::Slider, _) if self.axis.is_none() => "an `axis`",
            (JointKind::Spring, None) if self.stiffness.is_none() && self.damping.is_none() => {
                "a `stiffness`, a `damping` or `limits`"
            }
            (JointKind::Spring, _) if count == 1 && self.anchor.is_none() => "an `anchor` in world space",
            (_, Some([min, max])) if min > max => {
                let message = format!("`limits` must have the lower limit first, got [{min}, {max}]");
                return Err(DescError::new("limits", message));
            }
            _ => return Ok(()),
        };
        Err(DescError::new("type", format!("this joint requires {missing_keys}")))
    }
}
