//! Large sets of projectiles, with closed-form trajectories and continuous collision detection against bodies.
//!
//! A step has two phases. `free_flight` advances, with SIMD, the projectiles whose paths are near no obstacle. `trace`
//! advances each of the others through its collisions, which `time_of_impact` finds.

mod free_flight;
mod kind;
mod occupancy_grid;
mod projectile;
mod set;
mod time_of_impact;
mod trace;

pub use kind::{Bounce, ProjectileKind};
pub use projectile::{Impact, Projectile, ProjectileId};
pub use set::Projectiles;
