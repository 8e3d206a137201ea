//! Tests of the public API, in one binary so that they link once.

mod ballistics;
mod ccd;
mod character;
mod concave_shapes;
mod deep_overlap;
mod dynamics;
mod editing;
mod energy;
mod joints;
mod mesh_contacts;
mod projectiles;
mod queries;
mod reported_contacts;
mod restitution;
mod robustness;
mod simulation;
mod small_timestep;
mod stiffness;
mod support;
mod up_axis;
mod water;
