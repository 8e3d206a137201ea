//! Collision detection between two convex proxies: first the separating axis, then the contact points.

mod dispatch;
mod face_clipping;
mod gjk_epa;
mod internal_edge;
mod sat;
mod separation;
mod sphere_capsule;
#[cfg(test)]
mod tests;
mod time_of_impact;

pub use dispatch::compute_separation;
pub use face_clipping::FaceClipper;
pub use internal_edge::correct_internal_edge;
pub use separation::Separation;
pub use time_of_impact::{cast_proxy, compute_first_contact, compute_time_of_impact};
