//! A window that displays what the caller's own loop gives it.

use super::{CameraController, FrameInput, Window, WindowError};
use crate::math::{Color, Vec2};
use crate::model::Sprite;
use crate::render::{Frame, Renderer, View};
use crate::world::World;

/// Shows a world or an image on each call, and never changes the world. The mouse and the keys orbit and fly the camera.
pub struct Viewer {
    window: Window,
    renderer: Renderer,
    /// `None` until the user moves the camera.
    camera_controller: Option<CameraController>,
    input: FrameInput,
    is_closed: bool,
}

impl Viewer {
    /// Opens a window of `size` pixels.
    pub fn open(title: &str, size: [u32; 2], renderer: Renderer) -> Result<Self, WindowError> {
        let window = Window::open(title, size)?;
        Ok(Self { window, renderer, camera_controller: None, input: FrameInput::default(), is_closed: false })
    }

    /// Draws `world`. Returns `false`, without drawing, once the user has closed the window.
    pub fn show_world(&mut self, world: &World) -> Result<bool, WindowError> {
        self.show_frame(|Self { window, renderer, camera_controller, input, .. }| {
            let view = world.view();
            if CameraController::has_camera_input(input) {
                let create_controller = || {
                    CameraController::new(view.camera, world.camera_target(), world.bounds())
                        .with_up_axis(world.up_axis())
                };
                camera_controller.get_or_insert_with(create_controller).apply_input(input, window.frame().size()[1]);
            }
            let camera = camera_controller.as_ref().map_or(view.camera, CameraController::camera);
            window.render(renderer, &View { camera, ..view }).map(drop)
        })
    }

    /// Like [`Viewer::show_world`], for an `image`, which is scaled to fit the window.
    pub fn show_image(&mut self, image: &Frame) -> Result<bool, WindowError> {
        self.show_frame(|viewer| {
            let frame = viewer.window.frame_mut();
            let [frame_size, image_size] =
                [frame.size(), image.size()].map(|size| Vec2::from(size.map(|side| side as f32)));
            let sprite = Sprite::new(image.size(), image.pixels().into()).expect("a frame has the pixels of its size");
            frame.clear(Color::rgb(0, 0, 0));
            frame.sprite(&sprite, 0.5 * frame_size, (frame_size / image_size).min_element(), 0.0);
            Ok(())
        })
    }

    /// The input of the last frame.
    pub fn input(&self) -> &FrameInput {
        &self.input
    }

    fn show_frame(&mut self, draw: impl FnOnce(&mut Self) -> Result<(), WindowError>) -> Result<bool, WindowError> {
        let input = self.window.next_frame().filter(|_| !self.is_closed);
        (self.is_closed, self.input) = (input.is_none(), input.unwrap_or_default());
        if !self.is_closed {
            draw(self)?;
            self.window.present()?;
            self.window.flush()?;
        }
        Ok(!self.is_closed)
    }
}
