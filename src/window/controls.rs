//! The mapping from keyboard and mouse state to per-step player input.

use std::f32::consts::PI;

use super::input::FrameInput;
use super::input_map::InputMap;
use super::keys::MouseButton;
use crate::math::{Vec2, vec2};
use crate::render::Camera;
use crate::world::Input;

/// The look rotation for a drag of one viewport height, in radians.
const DRAG_RADIANS_PER_HEIGHT: f32 = 0.75 * PI;
/// The look rotation rate of the `turn_left` and `turn_right` actions, in radians per second.
const KEY_TURN_RATE: f32 = 2.2;
/// The maximum frame time applied to keyboard rotation, in seconds, so that a stalled frame does not spin the view.
const MAX_FRAME_SECONDS: f32 = 0.25;

/// An input mapper that accumulates each frame's input for the simulation steps. The frame rate and the step rate may
/// differ: every press, release and look delta is delivered exactly once.
#[derive(Clone, Debug, Default)]
#[doc(alias = "InputMapper")]
pub struct Controls {
    input_map: InputMap,
    /// The input of the next step.
    pending: Input,
}

impl Controls {
    /// The default bindings as help text, one per line.
    pub const HELP: &str = "\
W A S D, arrows  move, steer, or operate the flippers
drag, Q E        look around
Space            jump, swim up, or brake
C                swim down
F, left click    launch; a click also sends an agent
X, right click   swing";

    /// Creates a mapper with the bindings of `input_map`.
    pub fn new(input_map: InputMap) -> Self {
        Self { input_map, pending: Input::default() }
    }

    /// Accumulates one frame's `input`. `camera` and the viewport `size`, in pixels, are those of the last rendered
    /// frame; they convert a click to a ray.
    pub fn accumulate_input(&mut self, input: &FrameInput, camera: &Camera, size: [u32; 2]) {
        self.input_map.update_actions(input, &mut self.pending);
        let drag_pixels = input.drag.map_or(Vec2::ZERO, |(_, pixels)| pixels);
        let [left, right] = ["turn_left", "turn_right"].map(|action| f32::from(self.input_map.is_held(action, input)));
        self.pending.look += drag_pixels * vec2(1.0, -1.0) * (DRAG_RADIANS_PER_HEIGHT / size[1] as f32);
        self.pending.look.x += (right - left) * KEY_TURN_RATE * input.delta_seconds.min(MAX_FRAME_SECONDS);
        if input.click == Some(MouseButton::Left) {
            self.pending.click = Some(camera.ray(input.pointer_position, size));
        }
    }

    /// Returns the input for the next step, and resets the accumulated input.
    pub fn take_step_input(&mut self) -> Input {
        let input = self.pending;
        self.pending.finish_step();
        input
    }

    /// Discards the accumulated input and the held actions.
    pub fn reset(&mut self) {
        self.pending = Input::default();
    }
}
