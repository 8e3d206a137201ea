//! Continuous collision detection (CCD): sweeps that stop fast bodies from tunneling, with many bounces in a step.
//!
//! The sweeps run after the solver, and correct its motions. A compact body needs only a [`linear`] sweep, since no
//! rotation takes its surface far from its inscribed sphere. A slender one needs a [`rotational`] sweep. A
//! body with joints needs a [`jointed`] sweep if it is slender, or if a static body blocks its linear motion.

mod advancement;
mod criteria;
mod jointed;
mod linear;
mod mechanism;
mod rotational;
mod scratch;
mod trajectory;

pub use criteria::is_fast;
pub use linear::{is_blocked_by_static, sweep_body};
pub use rotational::needs_rotational_sweep;
pub use scratch::{RotationalSweeper, SweepOutput};
