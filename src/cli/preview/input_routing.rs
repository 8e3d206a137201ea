//! Routes keyboard and mouse input to the scene's controller or to the free camera.

use crate::render::Camera;
use crate::scene::Scene;
use crate::window::{CameraController, Controls, FrameInput, Key, MouseButton};

use super::session::Session;

#[derive(Default)]
pub struct InputRouter {
    pub controls: Controls,
    /// The free camera, or `None` while the scene's camera is active.
    camera_controller: Option<CameraController>,
    /// The value of `camera_controller` from before the frustum was frozen.
    saved_controller: Option<CameraController>,
}

impl InputRouter {
    /// Routes one frame of `input`. The controller receives it only if `is_running`. Returns whether the free camera
    /// moved.
    pub fn route_input(&mut self, input: &FrameInput, session: &Session, size: [u32; 2], is_running: bool) -> bool {
        let Session { scene, world, .. } = session;
        let create_camera_controller = || {
            CameraController::new(world.view().camera, world.camera_target(), world.bounds())
                .with_up_axis(world.up_axis())
        };
        if input.was_pressed(Key::Tab) && scene.has_controller() {
            self.camera_controller = self.camera_controller.is_none().then(create_camera_controller);
        }
        if self.is_controller_active(scene) && is_running {
            let click = input.click.filter(|_| !self.is_pick_click(input, scene));
            self.controls.accumulate_input(&FrameInput { click, ..input.clone() }, &world.view().camera, size);
        } else {
            self.controls.reset();
        }
        let moves_camera = !self.is_controller_active(scene) && CameraController::has_camera_input(input);
        if moves_camera {
            self.camera_controller.get_or_insert_with(create_camera_controller).apply_input(input, size[1]);
        }
        moves_camera
    }

    /// Switches to the free camera `observer`, until [`InputRouter::restore_camera`].
    pub fn switch_to_observer(&mut self, observer: CameraController) {
        self.saved_controller = self.camera_controller.replace(observer);
    }

    pub fn restore_camera(&mut self) {
        self.camera_controller = self.saved_controller.take();
    }

    /// Whether input is routed to the scene's controller.
    pub fn is_controller_active(&self, scene: &Scene) -> bool {
        scene.has_controller() && !self.has_free_camera()
    }

    /// Whether `input` has a click that picks an object. While a controller is active, picking requires Ctrl.
    pub fn is_pick_click(&self, input: &FrameInput, scene: &Scene) -> bool {
        let is_ctrl_held = input.is_held(Key::LeftCtrl) || input.is_held(Key::RightCtrl);
        input.click == Some(MouseButton::Left) && (is_ctrl_held || !self.is_controller_active(scene))
    }

    pub fn has_free_camera(&self) -> bool {
        self.camera_controller.is_some()
    }

    pub fn free_camera(&self) -> Option<Camera> {
        self.camera_controller.as_ref().map(CameraController::camera)
    }
}
