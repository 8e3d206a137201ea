//! Navigation meshes: building them from level geometry, point queries, and any-angle paths.
//!
//! Polygons are stored in *mesh space*: a 2D space whose x and y are world X and Z, measured in heightfield cells from
//! the heightfield's origin. Heights come from the heightfield, so floors may overlap vertically. Vertex
//! coordinates are short binary fractions, which makes orientation tests among vertices exact.

mod blocker;
mod build;
mod cost_change;
mod debug_draw;
mod find_path;
mod geometry;
mod ground;
mod heightfield;
mod nodes;
mod point_query;
mod poly_mesh;
mod reachability;
mod slope_path;
mod surface;
mod trace;
mod visibility;
mod visibility_graph;

pub use build::{Level, SurfaceBuilder, Walker, Zone};
pub use cost_change::ChangedArea;
pub use find_path::Waypoint;
pub use ground::{Ground, Link};
pub use poly_mesh::{NavLocation, PolyMeshBuilder};
pub use surface::Surface;
