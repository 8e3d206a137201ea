//! Point masses under gravity, wind and linear drag: closed-form trajectories, aiming, projectiles and particles.

mod aim;
mod emitter;
mod flight;
mod point_mass;
mod projectiles;

pub use aim::{AimError, Arcs, Launch};
pub use emitter::{Emitter, Particle, Particles};
pub(crate) use flight::DragFactors;
pub use flight::Flight;
pub use point_mass::{Integrator, PointMass};
pub use projectiles::{Bounce, Impact, Projectile, ProjectileId, ProjectileKind, Projectiles};
