//! A resizable window with keyboard and mouse input, for the preview and for games.
//!
//! ```no_run
//! use alberti::window::{Key, Window};
//!
//! let mut window = Window::open("Red", [640, 480])?;
//! while let Some(input) = window.next_frame() {
//!     let red = if input.is_held(Key::Space) { 255 } else { 80 };
//!     window.frame_mut().pixels_mut().fill([red, 0, 0, 255]);
//!     window.present()?;
//! }
//! # Ok::<(), alberti::window::WindowError>(())
//! ```

mod app_window;
mod backend;
mod camera_controller;
mod controls;
mod crosshair;
mod error;
mod fixed_timestep;
mod fps_counter;
mod game;
mod game_loop;
mod input;
mod input_map;
mod keys;
mod pixel_format;
mod platform;
mod viewer;

pub use app_window::Window;
pub use camera_controller::CameraController;
pub use controls::Controls;
pub use crosshair::draw_crosshair;
pub use error::WindowError;
pub use fixed_timestep::Clock;
pub use game::{Game, Rules, draw_label};
pub use game_loop::play;
pub use input::FrameInput;
pub use input_map::{Binding, InputMap};
pub use keys::{Key, MouseButton};
pub use viewer::Viewer;
