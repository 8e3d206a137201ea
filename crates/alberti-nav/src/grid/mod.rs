//! Grids of square tiles: 8-connected pathfinding, and conversion to a navmesh for any-angle paths.

mod distance;
mod octile;
mod rectangles;
mod subgoals;
mod tiles;
mod weighted;

pub use octile::TileMap;
pub use tiles::Tiles;
