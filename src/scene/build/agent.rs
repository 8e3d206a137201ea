//! Builds agents, and samples a crowd's spawn positions.

use super::values::get_f32_or;
use crate::math::{DVec2, DVec3, Rng, dvec2, dvec3};
use crate::pathfinding::{AgentParams, Ground, Task, Walker};
use crate::scene::NavigationData;
use crate::scene::UprightBasis;
use crate::scene::desc::{AgentDesc, DescError, Goal, ObjectRef, WalkingDesc};
use crate::scene::navigation::WATER_REGION_NAME;
use crate::scene::{ChaseSettings, ChaseTarget};

const DEFAULT_SIGHT_METERS: f32 = 10.0;
const DEFAULT_FIELD_OF_VIEW_DEGREES: f64 = 120.0;

/// The number of grid refinements in [`sample_spawn_positions`]. The last grid has about 30 cells per agent.
const MAX_REFINEMENTS: usize = 8;
/// The factor by which each refinement scales the cell size.
const CELL_SIZE_FACTOR: f64 = 0.8;

impl AgentDesc {
    /// Iterates over the objects in `go_to` and `patrol`.
    pub(crate) fn iter_goal_objects(&self) -> impl Iterator<Item = &ObjectRef> {
        let goals = self.go_to.iter().chain(self.patrol.iter().flatten());
        goals.filter_map(|goal| if let Goal::Object(object) = goal { Some(object) } else { None })
    }

    /// Returns `defaults`, the scene's agent dimensions, with this desc's overrides.
    pub(crate) fn resolve_walker(&self, defaults: Walker) -> Result<Walker, DescError> {
        let Self { radius, height, step, slope, .. } = *self;
        WalkingDesc { radius, height, step, slope }.build_walker(defaults)
    }

    /// Returns this agent's traversal cost for each region of `navigation`.
    pub(crate) fn resolve_costs(&self, navigation: &NavigationData) -> Result<Vec<f32>, DescError> {
        let names = navigation.region_names();
        let mut overrides = Vec::from_iter(
            (self.swims == Some(true) && names.contains(&WATER_REGION_NAME)).then_some((WATER_REGION_NAME, 1.0)),
        );
        for (name, cost) in &self.costs {
            if names.binary_search(&name.as_str()).is_err() {
                let error = DescError::new("", format!("no region is named `{name}`")).in_entry("costs", name);
                return Err(error.with_suggestion(name, names));
            }
            overrides.push((name, *cost as f32));
        }
        Ok(navigation.resolve_region_costs(&overrides).expect("the region names were validated above"))
    }

    /// Returns `defaults` with this desc's speed, turn rate and task. `locate_object` maps an object to a destination
    /// in upright space.
    pub(crate) fn build_agent(
        &self,
        defaults: AgentParams,
        basis: UprightBasis,
        locate_object: impl Fn(&ObjectRef) -> Result<DVec3, DescError>,
    ) -> Result<AgentParams, DescError> {
        let resolve_goal = |goal: &Goal| match goal {
            Goal::Object(object) => locate_object(object),
            Goal::Point(point) => Ok(basis.to_upright(*point)),
        };
        let task = match (&self.go_to, &self.patrol) {
            (Some(goal), _) => Task::GoTo(resolve_goal(goal).map_err(|error| error.in_field("go_to"))?),
            (_, Some(goals)) => Task::Patrol(super::map_items("patrol", goals, |_, goal| resolve_goal(goal))?),
            (None, None) => Task::Stand,
        };
        let turn_rate = self.turn_rate.map_or(defaults.turn_rate, |rate| rate.to_radians() as f32);
        Ok(AgentParams { speed: get_f32_or(self.speed, defaults.speed), turn_rate, task, ..defaults })
    }

    /// Returns the detection range and view cone for chasing `target`.
    pub(crate) fn build_chase(&self, target: ChaseTarget) -> ChaseSettings {
        let degrees = self.field_of_view.unwrap_or(DEFAULT_FIELD_OF_VIEW_DEGREES);
        let range = get_f32_or(self.sight, DEFAULT_SIGHT_METERS).into();
        ChaseSettings { target, range, cos_half_fov: libm::cos(degrees.to_radians() / 2.0) }
    }

    /// Returns the spawn position of each agent. `base` is the object's origin lowered to the bottom of its geometry.
    /// All are in upright space.
    pub(crate) fn compute_spawn_positions(
        &self,
        base: DVec3,
        default_seed: u64,
        walker: &Walker,
        navmesh: &Ground,
        basis: UprightBasis,
    ) -> Result<Vec<DVec3>, DescError> {
        let Some(area) = self.area else {
            return match navmesh.find_nearest_point(base) {
                Some(position) if position.distance(base) <= walker.height.max(2.0 * walker.radius).into() => {
                    Ok(vec![position])
                }
                nearest => {
                    let error = DescError::new("", "this agent starts inside an obstacle or off its navmesh");
                    Err(match nearest.map(|point| basis.to_world(point)) {
                        Some(DVec3 { x, y, z }) => {
                            error.with_help(format!("the nearest walkable point is at [{x:.2}, {y:.2}, {z:.2}]"))
                        }
                        None => error,
                    })
                }
            };
        };
        let mut rng = Rng::new(self.seed.unwrap_or(default_seed));
        sample_spawn_positions(self.agent_count(), (base, area), walker.radius.into(), navmesh, &mut rng).map_err(
            |capacity| {
                DescError::new("area", format!("`area` fits {capacity} agents, but `count` is {}", self.agent_count()))
            },
        )
    }
}

/// Samples `count` navmesh points in a rectangle, at least `2 * radius` apart, by jittered grid (stratified) sampling.
/// The grid is refined until enough cells have a walkable sample, and `count` of those are chosen at random.
///
/// On failure, returns the number of points that fit.
fn sample_spawn_positions(
    count: usize,
    (center, size): (DVec3, DVec2),
    radius: f64,
    navmesh: &Ground,
    rng: &mut Rng,
) -> Result<Vec<DVec3>, usize> {
    let (min_spacing, mut points) = (2.0 * radius, Vec::new());
    let mut cell_size = (size.element_product() / count as f64).sqrt().max(size.max_element() / count as f64);
    for _ in 0..MAX_REFINEMENTS {
        cell_size = (CELL_SIZE_FACTOR * cell_size).max(min_spacing);
        let cell_counts = (size / cell_size).floor().max(DVec2::ONE);
        let (pitch, jitter_range) = (size / cell_counts, (size / cell_counts - min_spacing).max(DVec2::ZERO));
        let cells =
            (0..cell_counts.y as u32).flat_map(|row| (0..cell_counts.x as u32).map(move |column| [column, row]));
        let samples = cells.map(|cell| {
            let jitter = dvec2(rng.next_f32().into(), rng.next_f32().into()) - 0.5;
            let offset = (DVec2::from(cell.map(f64::from)) + 0.5) * pitch + jitter * jitter_range - size / 2.0;
            center + dvec3(offset.x, 0.0, offset.y)
        });
        points = samples.filter(|&point| navmesh.cost_at(point).is_some()).collect();
        if points.len() >= count {
            return Ok((0..count).map(|_| points.swap_remove(rng.next_index(points.len()))).collect());
        }
    }
    Err(points.len())
}
