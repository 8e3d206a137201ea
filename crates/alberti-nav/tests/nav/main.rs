//! Tests of the public API, in one binary so that they link once.

mod cost_changes;
mod crowds;
mod graphs;
mod navmesh_tiles;
mod navmeshes;
mod obstacles;
mod slopes;
mod support;
