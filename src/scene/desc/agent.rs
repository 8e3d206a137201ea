//! An object's `agent` table.

use std::collections::BTreeMap;

use super::rules::reject_keys;
use super::table::define_desc;
use super::{DescError, Goal, ObjectRef};
use crate::math::DVec2;

/// The limit on patrol points times `count`, because each agent of a crowd stores its own copy of the points.
const MAX_PATROL_POINT_COUNT: usize = 1_000_000;

define_desc! {
    /// A pathfinding agent, or a crowd of them.
    #[validate = check_relations]
    pub struct AgentDesc {
        /// Walking speed along the surface, in m/s. Default: 1.4.
        pub speed: Option<f64> as Number,
        /// Maximum turn rate toward the direction of travel, in degrees per second. Default: 360.
        pub turn_rate: Option<f64> as Number,
        /// Clearance from walls, ledges and other agents, in meters. Default: as in `[walking]`, or else the shape's.
        pub radius: Option<f64> as Number,
        /// Required headroom in meters. Default: as in `[walking]`.
        pub height: Option<f64> as Number,
        /// Maximum step height in meters. Default: as in `[walking]`.
        pub step: Option<f64> as Number,
        /// Maximum walkable slope in degrees. Default: as in `[walking]`.
        pub slope: Option<f64> as Number,
        /// Destination: a point or an object name.
        pub go_to: Option<Goal>,
        /// Waypoints, as points or object names, visited in order in a loop.
        pub patrol: Option<Vec<Goal>>,
        /// Name of the agent or non-static body to chase.
        pub chase: Option<ObjectRef>,
        /// Maximum distance at which the `chase` target is detected, in meters. Default: 10.
        pub sight: Option<f64> as Positive,
        /// Horizontal field of view in degrees, up to 360. Default: 120.
        pub field_of_view: Option<f64> as Number,
        /// Whether water is traversable, at cost 1.
        pub swims: Option<bool>,
        /// Traversal cost overrides for this agent, by region name.
        pub costs: BTreeMap<String, f64> as Cost,
        /// Number of copies to spawn as a crowd. Requires `area`.
        pub count: Option<u32>,
        /// Size of the crowd's spawn rectangle in meters: one length or `[x, z]` (Z-up: `[x, y]`).
        pub area: Option<DVec2> as RectangleSize,
        /// Random seed for the crowd's spawn positions. Default: the object's index.
        pub seed: Option<u64>,
    }
}

impl AgentDesc {
    /// The number of agents that this desc spawns.
    pub fn agent_count(&self) -> usize {
        self.count.map_or(1, |count| count as usize)
    }

    fn check_relations(&self) -> Result<(), DescError> {
        if self.go_to.is_some() {
            reject_keys!(self: patrol; "an agent with a `go_to`");
        }
        if self.chase.is_none() {
            reject_keys!(self: sight, field_of_view; "an agent with no `chase`");
        }
        match self.count {
            Some(0) => return Err(DescError::new("count", "`count` must be at least 1, got 0")),
            Some(_) if self.area.is_none() => return Err(DescError::new("count", "`count` requires a spawn `area`")),
            Some(_) => {}
            None => reject_keys!(self: area, seed; "an agent with no `count`"),
        }
        if let Some(rate) = self.turn_rate.filter(|rate| !(0.0..=1e6).contains(rate)) {
            let message = format!("`turn_rate` must be in [0, 1000000] degrees per second, got {rate}");
            return Err(DescError::new("turn_rate", message));
        }
        if let Some(degrees) = self.field_of_view.filter(|degrees| !(0.0..=360.0).contains(degrees)) {
            let message = format!("`field_of_view` must be in [0, 360] degrees, got {degrees}");
            return Err(DescError::new("field_of_view", message));
        }
        match self.patrol.as_ref().map(|goals| goals.len().saturating_mul(self.agent_count())) {
            Some(0) => Err(DescError::new("patrol", "`patrol` must have at least 1 point")),
            Some(total) if total > MAX_PATROL_POINT_COUNT => {
                let message =
                    format!("`patrol` points times `count` is {total}; the limit is {MAX_PATROL_POINT_COUNT}");
                Err(DescError::limit_exceeded("patrol", message))
            }
            _ => Ok(()),
        }
    }
}
