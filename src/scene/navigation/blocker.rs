//! The reason why a level has no route, in terms of the scene's objects and regions.

use std::fmt;
use std::sync::Arc;

use super::{NavigationData, WATER_REGION_NAME};
use crate::escape_control_characters;
use crate::math::DVec3;
use crate::pathfinding::{Blocker, Ground, Search, Walker};
use crate::scene::UprightBasis;

/// The fraction of its radius and height to which an agent is reduced to detect a gap that it does not fit through.
const GAP_PROBE_SCALE: f32 = 0.5;

/// What blocks the way between two points of a level. It displays as a clause, such as ``the door `gate` is closed``.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum RouteBlocker {
    /// A closed door, with its name if it has one.
    Door(Option<Arc<str>>),
    /// A blocked region, with its name if it has one.
    Region(Option<Arc<str>>),
    /// Water that the agent cannot enter.
    Water,
    /// A body at rest, with its name in [`State::named_bodies`](crate::world::State::named_bodies).
    Body(Option<Arc<str>>),
    /// A link that leads in the opposite direction.
    OneWayLink {
        /// The start of the link, in world space.
        from: DVec3,
    },
    /// A gap that is too narrow or too low for the agent.
    Gap,
    /// The start is not on the walkable surface.
    StartOffSurface,
    /// The goal is not on the walkable surface.
    GoalOffSurface,
}

impl RouteBlocker {
    /// Converts `blocker`, with `describe_zone` for a zone's index.
    pub(crate) fn new(
        blocker: Blocker,
        basis: UprightBasis,
        describe_zone: impl Fn(usize) -> Option<Self>,
    ) -> Option<Self> {
        match blocker {
            Blocker::StartOffSurface => Some(Self::StartOffSurface),
            Blocker::GoalOffSurface => Some(Self::GoalOffSurface),
            Blocker::OneWayLink { from, .. } => Some(Self::OneWayLink { from: basis.to_world(from) }),
            Blocker::Zone(index) => describe_zone(index),
        }
    }
}

impl fmt::Display for RouteBlocker {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (kind, name, predicate) = match self {
            Self::Door(name) => ("door", name, "is closed"),
            Self::Region(name) => ("region", name, "is blocked"),
            Self::Body(name) => ("body", name, "blocks the way"),
            Self::Water => return formatter.write_str("water blocks the way"),
            Self::OneWayLink { from } => {
                let DVec3 { x, y, z } = *from + 0.0;
                return write!(formatter, "the link from [{x:.2}, {y:.2}, {z:.2}] is one-way");
            }
            Self::Gap => return formatter.write_str("a gap is too narrow or too low for the agent"),
            Self::StartOffSurface => return formatter.write_str("the start is off the walkable surface"),
            Self::GoalOffSurface => return formatter.write_str("the goal is off the walkable surface"),
        };
        match name {
            Some(name) => write!(formatter, "the {kind} `{}` {predicate}", escape_control_characters(name)),
            None => write!(formatter, "a {kind} {predicate}"),
        }
    }
}

impl NavigationData {
    /// Finds what blocks the way between two points in upright space, if that is known. `navmesh` is the result of
    /// [`NavigationData::bake_navmesh`] for `walker`. If only geometry separates the points, this bakes another navmesh
    /// for an agent of half the size, to detect a gap.
    pub fn find_blocker(&self, navmesh: &Ground, walker: &Walker, [from, to]: [DVec3; 2]) -> Option<RouteBlocker> {
        if let Some(blocker) = navmesh.find_blocker(from, to) {
            return RouteBlocker::new(blocker, self.objects.basis, |index| {
                match index.checked_sub(self.regions.len()) {
                    Some(door) => Some(RouteBlocker::Door(self.doors.get(door)?.name.clone())),
                    None => Some(self.describe_region(index)),
                }
            });
        }
        let has_route = |navmesh: &Ground| navmesh.route(from, to, &mut Search::default()).is_ok();
        let height = (GAP_PROBE_SCALE * walker.height).max(walker.step.midpoint(walker.height));
        let probe = Walker { radius: GAP_PROBE_SCALE * walker.radius, height, ..*walker };
        (!has_route(navmesh) && has_route(&self.bake_navmesh(&probe, &[]).ok()?)).then_some(RouteBlocker::Gap)
    }

    pub(crate) fn describe_region(&self, index: usize) -> RouteBlocker {
        match self.regions[index].name.as_deref() {
            Some(WATER_REGION_NAME) => RouteBlocker::Water,
            name => RouteBlocker::Region(name.map(Arc::from)),
        }
    }
}
