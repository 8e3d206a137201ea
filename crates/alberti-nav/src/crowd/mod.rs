//! Crowd simulation: agents that follow paths on navmeshes, with local collision avoidance.

mod agent;
mod disc;
mod navmesh_change;
mod obstacle;
mod obstacle_avoidance;
mod obstacle_response;
mod params;
mod proximity_grid;
mod steering;
mod surface_motion;

use std::sync::Arc;

use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::math::DVec3;
use alberti_core::parallel::SpinPool;
use alberti_core::scratch::Scratch;

pub use agent::CrowdAgent;
use disc::AgentDisc;
use obstacle::ObstacleSet;
pub use obstacle::{AgentCollider, Obstacle, ObstacleContact};
use obstacle_response::REACTION_SECONDS;
use params::check_heading;
pub use params::{AgentParams, AgentStatus, Task};
use proximity_grid::ProximityGrid;
use steering::compute_steering;

use crate::navmesh::Ground;
use crate::search::Search;

/// The number of agents that a thread takes at a time.
const AGENTS_PER_CHUNK: usize = 64;

/// Buffers that steps reuse. A clone of the crowd starts with empty ones.
#[derive(Default)]
struct CrowdScratch {
    searches: Vec<Search>,
    discs: Vec<AgentDisc>,
    proximity_grid: ProximityGrid,
}

/// Agents on one or more navmeshes, such as one for agents that can swim and one for those that cannot.
///
/// All agents avoid each other and the obstacles, and none ever leaves its navmesh. The simulation is deterministic: a clone continues
/// exactly like the original, on any number of threads.
///
/// Agents are indexed from zero in the order that they are added, until [`Crowd::swap_remove`] is called. A method
/// panics if an agent index or a navmesh index is out of bounds.
#[derive(Clone, Debug, Default, Archive)]
pub struct Crowd {
    navmeshes: Vec<Arc<Ground>>,
    agents: Vec<CrowdAgent>,
    obstacle_set: ObstacleSet,
    step_count: usize,
    scratch: Scratch<CrowdScratch>,
}

impl Crowd {
    /// Creates a crowd with no agents.
    pub fn new(navmeshes: Vec<Arc<Ground>>) -> Self {
        Self { navmeshes, ..Self::default() }
    }

    /// The navmeshes that the agents move on.
    pub fn navmeshes(&self) -> &[Arc<Ground>] {
        &self.navmeshes
    }

    /// Adds a navmesh, and returns its index.
    pub fn add_navmesh(&mut self, navmesh: Arc<Ground>) -> usize {
        self.navmeshes.push(navmesh);
        self.navmeshes.len() - 1
    }

    /// Adds an agent at the point of its navmesh that is nearest to `params.position`, and returns its index.
    pub fn add(&mut self, params: AgentParams) -> Result<usize, Invalid> {
        let navmesh = self.navmeshes.get(params.navmesh_index).ok_or_else(|| {
            let message = format!("must be in [0, {}), got {}", self.navmeshes.len(), params.navmesh_index);
            Invalid::new("navmesh_index", message)
        })?;
        self.agents.push(CrowdAgent::new(params, navmesh)?);
        Ok(self.agents.len() - 1)
    }

    /// Removes an agent in constant time, and returns it. The last agent takes its index.
    pub fn swap_remove(&mut self, agent_index: usize) -> CrowdAgent {
        self.agents.swap_remove(agent_index)
    }

    /// Every agent, in index order.
    #[doc(alias = "agents")]
    pub fn members(&self) -> &[CrowdAgent] {
        &self.agents
    }

    /// Replaces an agent's task, and ends any chase.
    pub fn set_task(&mut self, agent_index: usize, task: Task) {
        self.agents[agent_index].set_task(task);
    }

    /// Suspends an agent's task and sends it to `target`. Call this in every step in which the target is visible. The
    /// agent resumes its task once it reaches the last target position.
    #[doc(alias = "set_chase_target")]
    pub fn chase(&mut self, agent_index: usize, target: DVec3) {
        self.agents[agent_index].set_chase_target(target);
    }

    /// Moves an agent instantly to the point of its navmesh that is nearest to `position`.
    pub fn teleport(&mut self, agent_index: usize, position: DVec3) {
        let agent = &mut self.agents[agent_index];
        agent.teleport(&self.navmeshes[agent.params.navmesh_index], position);
    }

    /// Sets an agent's rotation about +Y, in radians. At zero it faces -Z. A moving agent then turns back toward its
    /// direction of travel. It fails, and changes nothing, unless `heading` is in [-1e6, 1e6].
    pub fn set_heading(&mut self, agent_index: usize, heading: f32) -> Result<(), Invalid> {
        check_heading(heading).map(|()| self.agents[agent_index].heading = heading)
    }

    /// Replaces the obstacles. Each step then moves them by their velocities. It fails, and changes nothing, if
    /// [`Obstacle::check`] fails for any.
    pub fn set_obstacles(&mut self, obstacles: Vec<Obstacle>) -> Result<(), Invalid> {
        obstacles.iter().try_for_each(Obstacle::check)?;
        if obstacles.is_empty() && !self.obstacle_set.obstacles.is_empty() {
            self.agents.iter_mut().for_each(|agent| agent.obstacle_response.clear());
        }
        self.obstacle_set.obstacles = obstacles;
        Ok(())
    }

    /// The obstacles, at their current positions.
    pub fn obstacles(&self) -> &[Obstacle] {
        &self.obstacle_set.obstacles
    }

    /// Sets the shape with which an agent collides with obstacles. It fails, and changes nothing, unless the radius is in
    /// [0.001, 1e6] and the heights are in ascending order in [-1e6, 1e6].
    pub fn set_collider(&mut self, agent_index: usize, collider: AgentCollider) -> Result<(), Invalid> {
        Invalid::check_range(collider.radius, 1e-3..=1e6, "radius")?;
        Invalid::check_range(collider.heights[0], -1e6..=1e6, "heights")?;
        Invalid::check_range(collider.heights[1], collider.heights[0]..=1e6, "heights")?;
        self.agents[agent_index].obstacle_response.collider = collider;
        Ok(())
    }

    /// Advances the simulation by `dt` seconds, in which no agent should move farther than its radius. It does nothing
    /// unless `dt` is positive and finite.
    pub fn step(&mut self, dt: f32) {
        if !(dt > 0.0 && dt.is_finite()) {
            return;
        }
        let (Self { navmeshes, agents, obstacle_set, step_count, scratch }, dt) = (self, f64::from(dt));
        let CrowdScratch { searches, discs, proximity_grid } = scratch.get_mut();
        *step_count += 1;
        let has_obstacles = !obstacle_set.obstacles.is_empty();
        if has_obstacles {
            obstacle_set.advance(dt, REACTION_SECONDS);
        }
        let obstacle_set = &*obstacle_set;
        SpinPool::scope(agents.len() / (2 * AGENTS_PER_CHUNK), |pool| {
            pool.map_chunks(agents, AGENTS_PER_CHUNK, searches, |first_index, agents, search| {
                for (index, agent) in (first_index..).zip(agents) {
                    agent.follow_path(&navmeshes[agent.params.navmesh_index], *step_count + index, dt, search);
                }
            });
            if has_obstacles {
                pool.for_each_chunk(agents, AGENTS_PER_CHUNK, |_, agents| {
                    for agent in agents {
                        agent.avoid_obstacles(&navmeshes[agent.params.navmesh_index], obstacle_set, dt);
                    }
                });
            }
            discs.clear();
            discs.extend(
                (0..).zip(&*agents).map(|(index, agent)| agent.to_disc(index, &navmeshes[agent.params.navmesh_index])),
            );
            proximity_grid.rebuild(discs);
            pool.for_each_chunk(agents, AGENTS_PER_CHUNK, |first_index, agents| {
                for (disc, agent) in discs[first_index..].iter().zip(agents) {
                    agent.integrate(
                        &navmeshes[agent.params.navmesh_index],
                        compute_steering(disc, proximity_grid, dt as f32),
                        obstacle_set,
                        dt,
                    );
                }
            });
        });
    }

    /// A hash of every agent's position and velocity, which is the same on every CPU and thread count.
    pub fn hash(&self) -> u64 {
        let components = |agent: &CrowdAgent| {
            [agent.position, agent.velocity()].into_iter().flat_map(|vector| vector.as_vec3().to_array())
        };
        alberti_core::hash::hash_floats(self.agents.iter().flat_map(components))
    }
}
