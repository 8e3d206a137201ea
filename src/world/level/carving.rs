//! Cutting bodies that are at rest out of the navmeshes, like the obstacles of Detour's tile cache and Unity's carving.
//!
//! Each convex part of a body becomes an impassable zone on the floors where an agent can neither step over it nor
//! pass under it. A body is carved once it has stayed within a small distance for some time, and restored once it has
//! moved a larger distance. Updates are batched, and become less frequent as the number of carved bodies grows.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::navmesh::CollisionFilter;
use super::surface::LevelSurface;
use crate::archive::Archive;
use crate::math::{Aabb, DAabb, DVec3, Quat};
use crate::pathfinding::{Crowd, Zone};
use crate::physics::{BodyId, BodyKind, RigidBody, Simulation};
use crate::scene::UprightBasis;
use crate::scene::navigation::Footprint;

/// The interval between checks of the bodies, in seconds.
const POLL_INTERVAL_SECONDS: f64 = 0.1;
/// The time that each carved body adds to the interval after a change, in seconds.
const INTERVAL_SECONDS_PER_BODY: f64 = 1e-3;
/// The time for which a body must be at rest to be carved, in seconds.
const REST_SECONDS: f64 = 0.25;
/// The displacement up to which a body is at rest, in meters.
const REST_DISTANCE: f32 = 0.02;
/// The displacement at which a carved body is restored, in meters.
const RELEASE_DISTANCE: f32 = 0.1;
/// A body whose AABB is smaller along every axis than this many agent radii, or than the step height, is debris.
const MIN_SIZE_RADII: f32 = 0.5;
/// The maximum number of bodies that one update carves.
const MAX_BODIES_PER_UPDATE: usize = 128;
/// Once this many bodies are carved, only those near an agent are added.
const MAX_DISTANT_BODY_COUNT: usize = 256;
/// The cell size of the grid in which a body is near the agents in its own and the adjacent cells, in meters.
const PROXIMITY_CELL_SIZE: f64 = 4.0;

#[derive(Clone, Debug, Default, Archive)]
pub(super) struct Carving {
    /// By the body's index.
    bodies: Vec<Option<TrackedBody>>,
    next_poll_time: f64,
}

#[derive(Clone, Copy, Debug, Archive)]
struct TrackedBody {
    id: BodyId,
    /// The AABB and the rotation with which it came to rest, and the time of that in seconds.
    bounds: Aabb,
    rotation: Quat,
    rest_time: f64,
    /// Whether the surfaces have its zones, if it has any.
    is_evaluated: bool,
    /// Whether some surface has a zone for it.
    is_carved: bool,
}

impl TrackedBody {
    fn new(body: &RigidBody, time: f64) -> Self {
        let (id, bounds, rotation) = (body.id(), body.bounds(), body.rotation());
        Self { id, bounds, rotation, rest_time: time, is_evaluated: false, is_carved: false }
    }

    /// Whether `body` is this body, and has not moved or been resized since it came to rest.
    fn is_at_rest(&self, body: &RigidBody) -> bool {
        let (bounds, rotation) = (body.bounds(), body.rotation());
        let translation = (bounds.min - self.bounds.min).abs().max((bounds.max - self.bounds.max).abs()).length();
        // The distance between two unit quaternions is about half of the angle between them.
        let half_angle = (rotation - self.rotation).length().min((rotation + self.rotation).length());
        let displacement = translation.max(half_angle * bounds.size().length());
        body.id() == self.id && displacement <= if self.is_carved { RELEASE_DISTANCE } else { REST_DISTANCE }
    }
}

impl Carving {
    /// Makes the next update evaluate the resting bodies that block no floor again, since floors may have changed.
    pub fn reconsider_uncarved(&mut self) {
        self.bodies.iter_mut().flatten().for_each(|body| body.is_evaluated &= body.is_carved);
    }

    /// Makes the next update evaluate every resting body again, for a new surface.
    pub fn invalidate(&mut self) {
        self.bodies.iter_mut().flatten().for_each(|body| body.is_evaluated = false);
    }

    pub fn is_poll_due(&self, time: f64) -> bool {
        time >= self.next_poll_time
    }

    /// Updates the zones of `surfaces` for the bodies of `simulation`, except for the sorted `excluded_bodies`.
    pub fn update(
        &mut self,
        time: f64,
        (simulation, excluded_bodies): (&Simulation, &[BodyId]),
        (crowd, basis): (&Crowd, UprightBasis),
        surfaces: &mut [Arc<LevelSurface>],
    ) {
        self.release_moved_bodies(simulation, surfaces);
        let resting_bodies = self.find_resting_bodies(time, simulation, excluded_bodies, surfaces);
        let mut carved_count = self.bodies.iter().flatten().filter(|body| body.is_carved).count();
        let max_carved_count = carved_count + MAX_BODIES_PER_UPDATE;
        for (body, is_near) in sort_by_proximity(resting_bodies, crowd, basis) {
            if carved_count >= max_carved_count || (!is_near && carved_count >= MAX_DISTANT_BODY_COUNT) {
                break;
            }
            let Some(tracked) = &mut self.bodies[body.id().index()] else { continue };
            let was_carved = std::mem::replace(&mut tracked.is_carved, carve_body(body, basis, surfaces));
            carved_count += usize::from(tracked.is_carved && !was_carved);
            tracked.is_evaluated = true;
        }
        let has_changed = surfaces.iter().any(|surface| surface.is_outdated());
        let delay = if has_changed { INTERVAL_SECONDS_PER_BODY * carved_count as f64 } else { 0.0 };
        self.next_poll_time = time + POLL_INTERVAL_SECONDS + delay;
    }

    /// Stops tracking the bodies that have moved or been removed, and removes their zones.
    fn release_moved_bodies(&mut self, simulation: &Simulation, surfaces: &mut [Arc<LevelSurface>]) {
        let has_moved =
            |tracked: &mut TrackedBody| simulation.get(tracked.id).is_none_or(|body| !tracked.is_at_rest(body));
        for tracked in self.bodies.iter_mut().filter_map(|slot| slot.take_if(has_moved)).filter(|body| body.is_carved) {
            for surface in &mut *surfaces {
                Arc::make_mut(surface).set_body(tracked.id, CollisionFilter::default(), Vec::new());
            }
        }
    }

    /// Starts tracking the bodies that could be obstacles, and returns those that are at rest but not evaluated.
    fn find_resting_bodies<'a>(
        &mut self,
        time: f64,
        simulation: &'a Simulation,
        excluded_bodies: &[BodyId],
        surfaces: &[Arc<LevelSurface>],
    ) -> Vec<&'a RigidBody> {
        let min_size = surfaces.iter().map(|surface| get_min_obstacle_size(surface)).fold(f32::INFINITY, f32::min);
        let mut resting_bodies = Vec::new();
        for body in simulation.bodies().filter(|body| body.kind() != BodyKind::Static && !body.is_sensor()) {
            if body.bounds().size().max_element() > min_size && excluded_bodies.binary_search(&body.id()).is_err() {
                self.bodies.resize(self.bodies.len().max(body.id().index() + 1), None);
                let tracked = self.bodies[body.id().index()].get_or_insert_with(|| TrackedBody::new(body, time));
                resting_bodies
                    .extend((!tracked.is_evaluated && time - tracked.rest_time >= REST_SECONDS).then_some(body));
            }
        }
        resting_bodies
    }
}

fn get_min_obstacle_size(surface: &LevelSurface) -> f32 {
    surface.walker.step.max(MIN_SIZE_RADII * surface.walker.radius)
}

/// Pairs each of `bodies` with whether it is near an agent, and puts those that are first.
fn sort_by_proximity<'a>(bodies: Vec<&'a RigidBody>, crowd: &Crowd, basis: UprightBasis) -> Vec<(&'a RigidBody, bool)> {
    if bodies.is_empty() {
        return Vec::new();
    }
    let to_cell = |point: DVec3| [point.x, point.z].map(|coordinate| (coordinate / PROXIMITY_CELL_SIZE).floor() as i64);
    let cells = BTreeSet::from_iter(crowd.members().iter().map(|agent| to_cell(agent.position())));
    let is_near = |body: &RigidBody| {
        let bounds = basis.to_upright(body.bounds()).expanded(PROXIMITY_CELL_SIZE as f32);
        let [min, max] = [bounds.min, bounds.max].map(|point| to_cell(point.as_dvec3()));
        cells.range(min..=max).any(|cell| (min[1]..=max[1]).contains(&cell[1]))
    };
    let mut bodies = Vec::from_iter(bodies.into_iter().map(|body| (body, is_near(body))));
    bodies.sort_by_key(|&(_, is_near)| !is_near);
    bodies
}

/// Gives each of `surfaces` the zones of `body`. Returns whether there are any.
fn carve_body(body: &RigidBody, basis: UprightBasis, surfaces: &mut [Arc<LevelSurface>]) -> bool {
    let parts = body.collider().collect_part_points(body.pose());
    let to_footprint =
        |points: &Vec<_>| Footprint::new(points.iter().map(|&point| basis.to_upright(DVec3::from(point))));
    let footprints = Vec::from_iter(parts.iter().filter_map(to_footprint));
    let (filter, mut is_carved) = (CollisionFilter { layer: body.layer(), ignores: body.ignores() }, false);
    for surface in surfaces {
        let is_debris = body.bounds().size().max_element() <= get_min_obstacle_size(surface);
        let zones = footprints.iter().filter(|_| !is_debris).filter_map(|footprint| create_zone(footprint, surface));
        let zones = Vec::from_iter(zones);
        is_carved |= !zones.is_empty();
        Arc::make_mut(surface).set_body(body.id(), filter, zones);
    }
    is_carved
}

/// Creates the zone that covers the floors on which a convex part blocks an agent; `None` if there are none.
fn create_zone(Footprint { outline, bounds }: &Footprint, surface: &LevelSurface) -> Option<Zone> {
    let walker = surface.walker;
    let heights = [bounds.min.y - f64::from(walker.height), bounds.max.y - f64::from(walker.step)];
    let DAabb { min, max } = bounds.expanded(walker.radius.into());
    let is_obstacle = surface
        .built
        .as_ref()?
        .surface
        .has_floor_in(DAabb { min: min.with_y(heights[0]), max: max.with_y(heights[1]) });
    is_obstacle.then(|| Zone { outline: outline.clone(), heights, is_solid: true })
}
