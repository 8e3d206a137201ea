//! An object's `trigger` table.

use super::rules::reject_keys;
use super::table::define_desc;
use super::{DescError, ObjectDesc, ObjectRef};
use crate::math::DVec3;
use crate::physics::BodyKind;
use alberti_core::invalid::MAX_MAGNITUDE;

define_desc! {
    /// A sensor that opens doors, shows a message or teleports what enters it.
    #[validate = check_relations]
    pub struct TriggerDesc {
        /// Names of the objects that activate it. Default: every player, agent and dynamic body.
        pub by: Option<Vec<ObjectRef>>,
        /// Names of the doors that are open while it is active.
        pub opens: Vec<ObjectRef>,
        /// Text that `preview` shows while a player activates it.
        pub message: Option<String>,
        /// The world-space position to which it moves a player or a dynamic body that activates it.
        pub teleport: Option<DVec3> as Point,
        /// Whether it stays active after its first activation. Default: false.
        pub latch: Option<bool>,
    }
}

impl TriggerDesc {
    fn check_relations(&self) -> Result<(), DescError> {
        if self.by.as_ref().is_some_and(Vec::is_empty) {
            return Err(DescError::new("by", "`by` must have at least 1 name"));
        }
        if self.opens.is_empty() && self.message.is_none() {
            reject_keys!(self: latch; "a trigger with no `opens` or `message`");
        }
        match self.teleport.filter(|position| position.abs().max_element() > MAX_MAGNITUDE.into()) {
            Some(position) => {
                Err(DescError::new("teleport", format!("`teleport` must be within ±{MAX_MAGNITUDE:e}, got {position}")))
            }
            None => Ok(()),
        }
    }
}

impl ObjectDesc {
    /// The type of the sensor that the object's `trigger` implies, if it has one.
    pub(crate) fn resolve_trigger_body_kind(&self) -> Option<BodyKind> {
        let is_driven = self.agent.is_some() || self.keyframes.is_some();
        let default_kind = if is_driven { BodyKind::Kinematic } else { BodyKind::Static };
        self.trigger.as_ref().map(|_| self.body.as_ref().and_then(|body| body.kind).unwrap_or(default_kind))
    }

    pub(super) fn check_trigger(&self) -> Result<(), DescError> {
        let Some(kind) = self.resolve_trigger_body_kind() else { return Ok(()) };
        reject_keys!(self: door, controller; "an object with a `trigger`");
        if self.agent.as_ref().is_some_and(|agent| agent.count.is_some()) {
            reject_keys!(self: trigger; "an agent with a `count`");
        }
        let Some(body) = &self.body else { return Ok(()) };
        if body.sensor == Some(false) {
            return Err(
                DescError::new("body.sensor", "a trigger's `body` must be a sensor").with_help("remove `sensor`")
            );
        }
        body.check_kind_keys(Some(kind)).map_err(|error| error.in_field("body"))
    }
}
