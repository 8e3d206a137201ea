//! An object's `locomotion` table.

use super::DescError;
use super::table::define_desc;
use crate::scene::ClipChoice;

/// The default `walk_speed` and `run_speed`, in meters per second: those of an adult human.
const DEFAULT_SPEEDS: [f64; 2] = [1.4, 4.5];

define_desc! {
    /// The selection of a model's clip by the ground speed of the agent or body that the object belongs to.
    #[validate = check_relations]
    pub struct LocomotionDesc {
        /// The clip at rest. Default: the clip with `idle` in its name, or else the rest pose.
        pub idle: Option<ClipChoice>,
        /// The clip at low speed. Default: the clip with `walk` in its name, if any.
        pub walk: Option<ClipChoice>,
        /// The clip at high speed. Default: the clip with `run` in its name, if any.
        pub run: Option<ClipChoice>,
        /// The ground speed in m/s at which `walk` plays at its own rate. Default: 1.4, or in proportion to
        /// `run_speed`.
        pub walk_speed: Option<f64> as Positive,
        /// The ground speed in m/s at which `run` plays at its own rate. Default: 4.5, or in proportion to
        /// `walk_speed`.
        pub run_speed: Option<f64> as Positive,
        /// The duration of a cross-fade between clips, in seconds. Default: 0.2.
        pub fade: Option<f64> as Seconds,
    }
}

impl LocomotionDesc {
    /// Returns `walk_speed` and `run_speed`.
    pub(crate) fn resolve_speeds(&self) -> [f64; 2] {
        let [walk, run] = DEFAULT_SPEEDS;
        [
            self.walk_speed.unwrap_or(self.run_speed.map_or(walk, |speed| speed * walk / run)),
            self.run_speed.unwrap_or(self.walk_speed.map_or(run, |speed| speed * run / walk)),
        ]
    }

    fn check_relations(&self) -> Result<(), DescError> {
        let [walk, run] = self.resolve_speeds();
        (run > walk).ok_or_else(|| {
            DescError::new("run_speed", format!("`run_speed` must be greater than `walk_speed` ({walk}), got {run}"))
        })
    }
}
