//! Shortest paths on graphs, tile grids and navmeshes, and crowds that follow them.
//!
//! A map is immutable during queries and can be shared among threads. Each thread owns a [`Search`], which holds the
//! scratch buffers.

mod cost;
mod crowd;
mod graph;
mod grid;
mod index;
mod navmesh;
mod route;
mod search;

pub use alberti_core::Invalid;
pub use crowd::{AgentCollider, AgentParams, AgentStatus, Crowd, CrowdAgent, Obstacle, ObstacleContact, Task};
pub use graph::{Edge, GraphMap};
pub use grid::{TileMap, Tiles};
pub use navmesh::{Ground, Level, Link, Surface, SurfaceBuilder, Walker, Zone};
pub use route::{Blocker, NoRoute, PartialRoute, Route};
pub use search::{Algorithm, Expansion, Prepare, Search, SearchTrace, TracedRoute};
