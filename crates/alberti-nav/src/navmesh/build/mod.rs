//! Building a navmesh from level geometry, in tiles, after Mikko Mononen's Recast (2009).
//!
//! The build works in *grid space*: world X and Z in cells of a quarter of the agent's radius, and world Y in meters.
//! The grid is fixed in the world, so a tile depends only on the geometry near it.
//!
//! 1. [`part`] classifies the triangles, and finds the closed meshes.
//! 2. [`quadtree`] divides the plane into tiles. An [`open_tile`], of any size, has no wall or ledge. In the others:
//!    1. [`voxelize`] rasterizes the triangles into walkable spans;
//!    2. [`clearance`] measures the exact distance to walls and ledges;
//!    3. [`floors`] marks the zones, and partitions the spans that have clearance into floors;
//!    4. [`contours`] traces the floors' boundaries.
//! 3. [`stitch`] merges the floors of all tiles into regions, which removes the seams.
//! 4. [`simplify`] reduces the regions' contours, and [`triangulate`] fills them.

mod builder;
mod clearance;
mod clip;
mod contours;
mod disjoint_sets;
mod floors;
mod input;
mod memory;
mod open_tile;
mod part;
mod quadtree;
mod simplify;
mod stitch;
mod tile;
mod tile_cache;
mod triangulate;
mod voxelize;

pub use builder::SurfaceBuilder;
pub use input::{Level, Walker, Zone};
