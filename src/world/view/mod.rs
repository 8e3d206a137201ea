//! The presentation of a world: its camera, default lights and render settings, and the instances that belong to no
//! object. Nothing here affects the simulation.

mod camera;
mod camera_track;
mod camera_view;
mod framing;
pub(super) mod grid;
mod ground_shadow;
mod overrides;
mod particle_render;
mod presentation;
mod render_defaults;
mod studio_rig;
mod water;

pub(crate) use self::camera_track::CameraTrack;
pub use self::camera_view::CameraView;
pub(super) use self::overrides::OptionOverrides;
pub(super) use self::presentation::Presentation;
