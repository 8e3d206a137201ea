//! Pathfinding maps and queries as plain data. `docs/formats.md` describes the file formats.

mod dimacs;
mod moving_ai;
mod parse;
mod queries;

pub use dimacs::{GraphFile, read_coordinates, read_graph};
pub use moving_ai::{TileFile, read_tiles};
pub use queries::{Endpoint, Query, read_queries};
