//! The public description of an agent: its parameters, its task and its status.

use std::f32::consts::TAU;

use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::math::DVec3;

use crate::navmesh::{Ground, NavLocation};

/// An agent's behavior. A point that is off its navmesh is replaced by the nearest point on it.
#[derive(Clone, Debug, Default, PartialEq, Archive)]
pub enum Task {
    /// The agent stays where it is, but yields to others.
    #[default]
    Stand,
    /// The agent moves to a point, or as near to it as the agents already there allow.
    GoTo(DVec3),
    /// The agent visits the points in order, in an endless loop.
    Patrol(Vec<DVec3>),
}

/// The parameters of an agent to add to a [`Crowd`](crate::Crowd).
#[derive(Clone, Debug, PartialEq, Archive)]
pub struct AgentParams {
    /// The initial position of its feet, in world space.
    pub position: DVec3,
    /// The initial rotation about +Y, in radians. At zero it faces -Z.
    pub heading: f32,
    /// The index of its navmesh in [`Crowd::navmeshes`](crate::Crowd::navmeshes).
    pub navmesh_index: usize,
    /// Its radius for avoiding other agents, in meters. The default is 0.4. Its clearance from walls is the radius that
    /// the navmesh was built for.
    pub radius: f32,
    /// Its preferred speed along the surface in meters per second, whatever the area cost. The default is 1.4.
    pub speed: f32,
    /// Its maximum angular speed in radians per second. The default is 2π.
    pub turn_rate: f32,
    /// Its initial task.
    pub task: Task,
}

impl AgentParams {
    /// Validates the parameters for `navmesh`, and returns the first field that is out of range. If it succeeds and
    /// `navmesh_index` refers to `navmesh`, so does [`Crowd::add`](crate::Crowd::add).
    pub fn check(&self, navmesh: &Ground) -> Result<(), Invalid> {
        self.find_initial_location(navmesh).map(drop)
    }

    /// Validates the parameters, and returns the passable location that is nearest to `position`.
    pub(super) fn find_initial_location(&self, navmesh: &Ground) -> Result<NavLocation, Invalid> {
        Invalid::check_range(self.radius, 1e-3..=1e6, "radius")?;
        Invalid::check_range(self.speed, 1e-6..=1e6, "speed")?;
        Invalid::check_range(self.turn_rate, 0.0..=1e6, "turn_rate")?;
        check_heading(self.heading)?;
        navmesh.find_nearest_location(self.position, false).ok_or_else(|| {
            Invalid::new("position", format!("must be near a passable part of the navmesh, got {}", self.position))
        })
    }
}

pub(super) fn check_heading(heading: f32) -> Result<(), Invalid> {
    Invalid::check_range(heading, -1e6..=1e6, "heading")
}

impl Default for AgentParams {
    fn default() -> Self {
        Self {
            position: DVec3::ZERO,
            heading: 0.0,
            navmesh_index: 0,
            radius: 0.4,
            speed: 1.4,
            turn_rate: TAU,
            task: Task::Stand,
        }
    }
}

/// An agent's navigation status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive)]
pub enum AgentStatus {
    /// It is following a path for its task.
    Walking,
    /// It is moving to the last reported position of its chase target.
    Chasing,
    /// It has arrived, or has no destination.
    Standing,
    /// Its goal is unreachable. It moves to the nearest reachable point, and resumes when the way opens.
    NoRoute,
}
