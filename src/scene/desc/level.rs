//! The `[walking]`, `[[region]]` and `[[link]]` tables, and an object's `door` table.

use super::rules::{check_order, reject_keys};
use super::table::define_desc;
use super::{DescError, ObjectRef};
use crate::math::{DVec2, DVec3};

/// The maximum traversal cost of an off-mesh link.
const MAX_LINK_COST: f64 = 1e9;

define_desc! {
    /// The default dimensions of agents.
    #[validate = check_physical_ranges]
    pub struct WalkingDesc {
        /// Clearance of an agent's center from walls and ledges, in meters. Default: 0.4.
        pub radius: Option<f64> as Number,
        /// Required headroom in meters. Default: 1.8.
        pub height: Option<f64> as Number,
        /// Maximum step height, up or down, in meters. Default: 0.4.
        pub step: Option<f64> as Number,
        /// Maximum walkable slope in degrees, up to 80. Default: 45.
        pub slope: Option<f64> as Number,
    }
}

define_desc! {
    /// An area of the level with its own traversal cost.
    #[validate = check_relations]
    pub struct RegionDesc {
        /// Region name, for use in an agent's `costs`. Default: the name of `object`.
        pub name: Option<String>,
        /// Traversal cost per meter, in [0.1, 1000] or `blocked`. The cost outside regions is 1.
        #[required = true]
        pub cost: f64 as Cost,
        /// Polygon of at least three `[x, z]` vertices (Z-up: `[x, y]`), in order.
        pub outline: Option<Vec<DVec2>> as PointXz,
        /// Name of an object whose horizontal footprint is used instead of `outline`.
        pub object: Option<ObjectRef>,
        /// `[min, max]` height of the affected floors. Default: all floors, or those at `object`.
        pub heights: Option<[f64; 2]> as Interval,
    }
}

define_desc! {
    /// An off-mesh link, such as a jump.
    #[validate = check_relations]
    pub struct LinkDesc {
        /// Start point, snapped to the nearest walkable point.
        #[required = true]
        pub from: DVec3 as Point,
        /// End point, snapped to the nearest walkable point.
        #[required = true]
        pub to: DVec3 as Point,
        /// Non-negative traversal cost. Default: the distance.
        pub cost: Option<f64> as Number,
    }
}

define_desc! {
    /// An obstacle for agents that can open and close.
    #[validate = check_relations]
    pub struct DoorDesc {
        /// Whether the door is initially open.
        pub open: Option<bool>,
        /// Strictly increasing times, in seconds, at which the door toggles between closed and open.
        pub times: Vec<f64> as Seconds,
    }
}

impl RegionDesc {
    fn check_relations(&self) -> Result<(), DescError> {
        match &self.outline {
            Some(outline) => {
                reject_keys!(self: object; "a region with an `outline`");
                if outline.len() < 3 {
                    let message = format!("`outline` must have at least 3 vertices, got {}", outline.len());
                    return Err(DescError::new("outline", message));
                }
            }
            None if self.object.is_none() => {
                return Err(DescError::new("", "a region requires an `outline` or an `object`"));
            }
            None => {}
        }
        check_order(self.heights, "heights")
    }
}

impl LinkDesc {
    /// Returns `cost`, or else the length of the link.
    pub(crate) fn resolve_cost(&self) -> f64 {
        self.cost.unwrap_or(self.from.distance(self.to))
    }

    fn check_relations(&self) -> Result<(), DescError> {
        let cost = self.resolve_cost();
        (0.0..=MAX_LINK_COST)
            .contains(&cost)
            .ok_or_else(|| DescError::new("cost", format!("`cost` must be in [0, {MAX_LINK_COST}], got {cost}")))
    }
}

impl DoorDesc {
    fn check_relations(&self) -> Result<(), DescError> {
        let mut pairs = self.times.array_windows().enumerate();
        let Some((index, [previous, next])) = pairs.find(|(_, [previous, next])| next <= previous) else {
            return Ok(());
        };
        let message = format!("`times` must be strictly increasing, got {next} after {previous}");
        Err(DescError::new("", message).in_item("times", index + 1))
    }
}
