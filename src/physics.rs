//! Rigid bodies, joints, buoyancy, projectiles and spatial queries, simulated at a fixed timestep. Results are
//! bit-identical on every CPU and thread count.
//!
//! ```
//! use alberti::math::vec3;
//! use alberti::physics::{Body, Collider, Simulation};
//!
//! let mut simulation = Simulation::default();
//! simulation.add(Body::fixed(Collider::plane()))?;
//! let sphere = simulation.add(Body::dynamic(Collider::sphere(0.5)).at(vec3(0.0, 3.0, 0.0)))?;
//! for _ in 0..120 {
//!     simulation.step();
//! }
//! assert!((simulation[sphere].position().y - 0.5).abs() < 0.001);
//! # Ok::<(), alberti::physics::Invalid>(())
//! ```

pub use alberti_physics::*;
