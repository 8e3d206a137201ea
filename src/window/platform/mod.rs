//! Per-platform corrections to the behavior of minifb 0.29.0, so that input means the same on every platform,
//! and faster presentation where a platform allows it.

use minifb::Window;

use super::keys::{Key, MouseButton};

#[cfg(target_os = "macos")]
mod macos;
#[cfg(windows)]
mod windows;
#[cfg(all(unix, not(target_os = "macos")))]
mod x11;
#[cfg(all(unix, not(target_os = "macos")))]
mod x11_shm;

pub(super) type NativePlatform = cfg_select! {
    windows => windows::Windows,
    target_os = "macos" => macos::MacOs,
    _ => x11::X11,
};

/// A key or a button and whether it is down, which may repeat its last state, or wheel rotation in notches.
pub(super) enum InputEvent {
    Key(Key, bool),
    Button(MouseButton, bool),
    Scroll(f32),
}

/// The default methods use minifb's results unchanged.
pub(super) trait Platform {
    /// The scroll delta that minifb reports for one wheel notch.
    const SCROLL_PER_NOTCH: f32;

    /// Runs before a window is created.
    fn prepare_process() {}

    fn attach(window: &Window) -> Self;

    /// Displays 0RGB `pixels`, an image of `size`, without minifb. Returns `false` if minifb has to display them.
    fn present_pixels(&mut self, _pixels: &[u32], _size: [u32; 2]) -> bool {
        false
    }

    /// Returns the function that is applied to each of minifb's key events as it occurs. `None` discards the event.
    fn get_key_filter(&self) -> fn(Key) -> Option<Key> {
        Some
    }

    /// Passes the events that minifb would lose, and those that replace discarded ones, to `on_event`.
    fn poll_events(&self, _window: &Window, _on_event: impl FnMut(InputEvent)) {}

    /// Whether the user has asked to close the window in a way that minifb does not handle. Resets the request.
    fn take_close_request(&self) -> bool {
        false
    }

    fn has_focus(&self, window: &Window) -> bool {
        window.is_active()
    }

    /// Whether `button` is down; `None` if [`Platform::poll_events`] reports the buttons.
    fn poll_button(&self, window: &Window, button: MouseButton) -> Option<bool> {
        Some(window.get_mouse_down(button.to_native()))
    }
}
