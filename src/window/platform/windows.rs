//! Windows: DPI awareness, Alt+F4, wheel events, and the keys that minifb omits.

use std::cell::Cell;

use minifb::Window;
use winsafe::{GetAsyncKeyState, GetKeyState, MSG, PeekMessage, SetProcessDPIAware, co};

use super::{InputEvent, Platform};
use crate::window::Key;

/// The wheel rotation of one notch in a `WM_MOUSEWHEEL` message.
const WHEEL_DELTA: f32 = 120.0;

/// The keys that minifb never reports.
const POLLED_KEYS: [(co::VK, Key); 9] = [
    (co::VK::LMENU, Key::LeftAlt),
    (co::VK::RMENU, Key::RightAlt),
    (co::VK::LWIN, Key::LeftSuper),
    (co::VK::RWIN, Key::RightSuper),
    (co::VK::F13, Key::F13),
    (co::VK::F14, Key::F14),
    (co::VK::F15, Key::F15),
    (co::VK::SNAPSHOT, Key::PrintScreen),
    (co::VK::OEM_102, Key::IntlBackslash),
];

thread_local! {
    /// Set by the key filter, which has no access to the window.
    static IS_CLOSE_REQUESTED: Cell<bool> = const { Cell::new(false) };
}

pub struct Windows;

impl Platform for Windows {
    const SCROLL_PER_NOTCH: f32 = WHEEL_DELTA / 10.0;

    /// Without DPI awareness, Windows upscales the frame on a HiDPI display.
    fn prepare_process() {
        // A failure leaves the DPI awareness that the application has already chosen.
        SetProcessDPIAware().ok();
    }

    fn attach(_window: &Window) -> Self {
        Self
    }

    /// minifb consumes `WM_SYSKEYDOWN`, so Alt+F4 is detected here. The filter runs in the window procedure, where
    /// `GetKeyState` has the state at the time of the message.
    fn get_key_filter(&self) -> fn(Key) -> Option<Key> {
        |key| {
            if key == Key::F4 && GetKeyState(co::VK::MENU).0 {
                IS_CLOSE_REQUESTED.set(true);
            }
            Some(key)
        }
    }

    fn take_close_request(&self) -> bool {
        IS_CLOSE_REQUESTED.take()
    }

    fn poll_events(&self, window: &Window, mut on_event: impl FnMut(InputEvent)) {
        let has_focus = self.has_focus(window);
        for (virtual_key, key) in POLLED_KEYS {
            on_event(InputEvent::Key(key, has_focus && GetAsyncKeyState(virtual_key)));
        }
        // minifb keeps only the last `WM_MOUSEWHEEL` of each update.
        let peek_message = |mode| {
            let (mut message, id) = (MSG::default(), co::WM::MOUSEWHEEL.raw());
            PeekMessage(&mut message, None, id, id, mode).then_some(message)
        };
        let mut rotation = 0.0;
        // The queue is shared by all windows of the thread, and `WM_QUIT` bypasses the filter with a null handle.
        while peek_message(co::PM::NOREMOVE).is_some_and(|message| message.hwnd.ptr() == window.get_window_handle()) {
            rotation += peek_message(co::PM::REMOVE).map_or(0.0, |message| f32::from((message.wParam >> 16) as i16));
        }
        on_event(InputEvent::Scroll(rotation / WHEEL_DELTA));
    }
}
