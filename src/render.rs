//! The rasterizer, which renders a [`View`] into a [`Frame`], or into the caller's buffers through a [`RenderTarget`].
//! [`Renderer::render_batch`] renders many views in parallel.
//!
//! A view can come from a [`World`](crate::world::World), or be assembled from meshes:
//!
//! ```
//! use alberti::math::{Affine3, Color, Vec3};
//! use alberti::model::{Material, Shape};
//! use alberti::render::{Camera, Frame, Instance, Renderer, Settings, Shading, View};
//!
//! let mesh = Shape::Sphere { radius: 1.0 }.mesh()?;
//! let instances = &[Instance::new(mesh.into(), Material::default().into(), Affine3::IDENTITY)];
//! let settings = &Settings { shading: Shading::Unlit, background: Color::NONE, ..Settings::default() };
//! let camera = Camera::looking_at(Vec3::Z * 4.0, Vec3::ZERO);
//! let mut frame = Frame::new(64, 64)?;
//! Renderer::new().render(&View { camera, instances, lights: &[], settings }, &mut frame);
//! assert_eq!([frame.pixel(32, 32)[3], frame.pixel(0, 0)[3]], [255, 0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use alberti_asset::{Lens, Light, LightKind};
pub use alberti_image::{Frame, FrameSizeError};
pub use alberti_render::{
    Antialias, BufferLengthError, Camera, CullStatus, EnvironmentLight, Fog, Instance, Intrinsics, OutputEncoding,
    RenderTarget, Renderer, Segment, Settings, Shading, Stage, Stats, Tonemap, View, WaterVolume, Wireframe,
    measure_segments,
};
