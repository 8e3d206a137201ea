//! A tile-based CPU rasterizer with a visibility buffer: it draws a [`View`] into a [`RenderTarget`].
//!
//! | Step | Module | Operates on |
//! | --- | --- | --- |
//! | 1. Transform to camera space, select LODs, cull | `instance_setup`, `lod`, `frustum` | instances |
//! | 2. Frustum and back-face culling, binning | `cull`, `frustum` | meshlets, 16 at a time |
//! | 3. Project, and clip at the near plane | `vertex_stage`, `clip` | vertices and triangles |
//! | 4. Rasterize coverage and depth | `rasterizer`, `raster` | blocks of 4×4 pixels |
//! | 5. Shade | `shade` | visible pixels |
//!
//! Steps 3 to 5 run per tile, in parallel, on buffers that fit in a core's private cache. Shadow maps (`shadow`) and
//! ambient occlusion (`ssao`) repeat steps 1 to 4 for depth alone. If glass is in view, steps 3 to 5 first run
//! without it, to draw what it refracts (`backdrop`). `bloom` runs last, on the finished frame. A target without
//! color stops after step 4.

mod backdrop;
mod bloom;
mod camera;
mod clip;
mod cull;
mod cull_status;
mod frustum;
mod heap;
mod instance_setup;
mod lattice;
mod lod;
mod pass;
mod pipeline;
mod planes;
mod pyramid;
mod raster;
mod rasterizer;
mod renderer;
mod rgb;
mod segmentation;
mod settings;
mod shade;
mod shadow;
mod srgb;
mod ssao;
mod stats;
mod target;
mod tiling;
mod unproject;
mod unroll;
mod varyings;
mod vertex_stage;
mod view;
mod view_transform;
mod worker;

pub use camera::{Camera, Intrinsics};
pub use cull_status::CullStatus;
pub use renderer::Renderer;
pub use segmentation::{Segment, measure_segments};
pub use settings::{
    Antialias, EnvironmentLight, Fog, OutputEncoding, Settings, Shading, Tonemap, WaterVolume, Wireframe,
};
pub use stats::{Stage, Stats};
pub use target::{BufferLengthError, RenderTarget};
pub use view::{Instance, View};
