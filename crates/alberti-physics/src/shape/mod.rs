//! Collision shapes: their geometry, mass properties and buoyancy.

mod buoyancy;
mod collider;
mod compound;
mod convex;
mod convex_hull;
mod convex_proxy;
mod debug_draw;
mod decomposition;
mod mass_properties;
mod midphase;
mod outline;
mod polygon;
mod torus;
mod triangle_mesh;

pub use collider::Collider;
pub(crate) use convex_hull::find_horizon_edges;
pub(crate) use convex_proxy::{ConvexProxy, CoreShape, SupportFace};
pub(crate) use midphase::PairQuery;
pub(crate) use polygon::Polygon;
