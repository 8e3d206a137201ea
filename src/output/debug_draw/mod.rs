//! Debug drawing over a [`Frame`](crate::render::Frame), for the preview's overlays, trajectory plots and route images.
//!
//! [`DebugDraw`] has two backends, because neither cost model suits both interactive and offline use:
//!
//! - [`ImmediateDebugDraw`] blends each line into the frame as it is submitted, on the calling thread. It has no fixed
//!   cost, so the preview can use it in every frame.
//! - The batched backend, which is internal to plots and route images, collects triangles for the parallel SIMD
//!   rasterizer. That handles millions of lines, and gives overlapping lines one common opacity, but every batch costs
//!   a full-frame antialiased render and a compositing pass.
//!
//! [`NavigationGraph`], [`draw_edges`], [`draw_nodes`] and [`draw_routes`] work with either backend.

pub(super) mod batched;
mod immediate;
mod navigation;
pub(super) mod overlay_mesh;

pub use alberti_core::debug_draw::DebugDraw;
pub use immediate::ImmediateDebugDraw;
pub use navigation::{NavigationGraph, RouteStyle, draw_edges, draw_nodes, draw_routes};
