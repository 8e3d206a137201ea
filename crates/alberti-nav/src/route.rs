//! The result and error types of path queries.

use std::fmt;

use alberti_core::math::DVec3;

/// A minimum-cost path from a start to a goal.
#[doc(alias = "Path")]
#[derive(Clone, Debug, PartialEq)]
pub struct Route<P> {
    /// The total cost, in the map's units.
    pub cost: f64,
    /// The start, each intermediate node or turning point, and the goal. A single point if the start is the goal.
    pub points: Vec<P>,
}

/// A path to a goal, or to the reachable point that is nearest to it.
#[derive(Clone, Debug, PartialEq)]
pub struct PartialRoute {
    /// The minimum-cost path to its last point.
    pub route: Route<DVec3>,
    /// Whether it ends short of the goal.
    pub is_partial: bool,
}

/// What blocks the way between two points of a navmesh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blocker {
    /// The start is not on the walkable surface.
    StartOffSurface,
    /// The goal is not on the walkable surface.
    GoalOffSurface,
    /// The impassable [`Zone`](crate::Zone) with this index.
    Zone(usize),
    /// A [`Link`](crate::Link) that would have to be followed backward.
    OneWayLink {
        /// The start of the link.
        from: DVec3,
        /// The end of the link.
        to: DVec3,
    },
}

/// The reason why a path query failed.
#[doc(alias = "PathError")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoRoute<P> {
    /// Both endpoints are valid, but no path connects the start to the goal.
    Unreachable,
    /// The start is inside an obstacle or outside the map.
    InvalidStart {
        /// The nearest valid point, if there is one.
        nearest: Option<P>,
    },
    /// The goal is inside an obstacle or outside the map.
    InvalidGoal {
        /// The nearest valid point, if there is one.
        nearest: Option<P>,
    },
}

impl<P> Route<P> {
    /// Converts each point, such as to other coordinates.
    pub fn map<Q>(self, convert: impl FnMut(P) -> Q) -> Route<Q> {
        Route { cost: self.cost, points: self.points.into_iter().map(convert).collect() }
    }
}

impl<P> NoRoute<P> {
    /// Converts the nearest valid point, like [`Route::map`].
    pub fn map<Q>(self, convert: impl FnOnce(P) -> Q) -> NoRoute<Q> {
        match self {
            Self::Unreachable => NoRoute::Unreachable,
            Self::InvalidStart { nearest } => NoRoute::InvalidStart { nearest: nearest.map(convert) },
            Self::InvalidGoal { nearest } => NoRoute::InvalidGoal { nearest: nearest.map(convert) },
        }
    }
}

impl<P> fmt::Display for NoRoute<P> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unreachable => "the goal is unreachable from the start",
            Self::InvalidStart { .. } => "the start is inside an obstacle or outside the map",
            Self::InvalidGoal { .. } => "the goal is inside an obstacle or outside the map",
        })
    }
}

impl<P: fmt::Debug> std::error::Error for NoRoute<P> {}
