//! macOS: focus and the middle and side mouse buttons.

use minifb::Window;
use objc2_app_kit::{NSEvent, NSRunningApplication};

use super::Platform;
use crate::window::MouseButton;

pub struct MacOs;

impl Platform for MacOs {
    const SCROLL_PER_NOTCH: f32 = 1.0;

    fn attach(_window: &Window) -> Self {
        Self
    }

    /// minifb's `is_active` is inverted, and only says whether this is the application's main window.
    fn has_focus(&self, window: &Window) -> bool {
        !window.is_active() && NSRunningApplication::currentApplication().isActive()
    }

    /// minifb reports only the left and right buttons. For the others, the system-wide state is used while the window
    /// has focus.
    fn poll_button(&self, window: &Window, button: MouseButton) -> Option<bool> {
        let bit_index = match button {
            MouseButton::Left | MouseButton::Right => return Some(window.get_mouse_down(button.to_native())),
            MouseButton::Middle => 2,
            MouseButton::Back => 3,
            MouseButton::Forward => 4,
        };
        Some(NSEvent::pressedMouseButtons() & (1 << bit_index) != 0 && self.has_focus(window))
    }
}
