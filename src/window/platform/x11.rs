//! X11: layout-independent character keys, and mouse button events.
//!
//! minifb identifies keys by keysym, so W, A, S and D move with the layout, and it drops the keys whose keysym it does
//! not know, such as Cyrillic letters and the digit row of AZERTY. A second connection receives the same key events
//! with their keycodes, which are physical positions, like the scan codes that minifb uses on Windows and macOS.
//! It also receives button events, because minifb keeps only the last state and so loses a click within one frame.

use std::error::Error;

use minifb::Window;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xinput::{self, ConnectionExt as _, XIEventMask};
use x11rb::protocol::xkb::{BoolCtrl, ConnectionExt as _, ID, PerClientFlag};
use x11rb::protocol::xproto::{ChangeWindowAttributesAux, ConnectionExt as _, EventMask};
use x11rb::rust_connection::RustConnection;

use super::x11_shm::ShmPresenter;
use super::{InputEvent, Platform};
use crate::window::{Key, MouseButton};

/// The first PC keycode of each row of character keys, and the row's keys in the US layout. The last four
/// rows have the other keys whose keysym minifb does not know in some or all layouts.
const KEY_ROWS: [(u8, &[Key]); 8] = {
    use Key::*;
    [
        (10, &[Key1, Key2, Key3, Key4, Key5, Key6, Key7, Key8, Key9, Key0, Minus, Equal]),
        (24, &[Q, W, E, R, T, Y, U, I, O, P, LeftBracket, RightBracket]),
        (38, &[A, S, D, F, G, H, J, K, L, Semicolon, Apostrophe, Backquote]),
        (51, &[Backslash, Z, X, C, V, B, N, M, Comma, Period, Slash]),
        (91, &[NumPadDot]),
        (94, &[IntlBackslash]),
        (107, &[PrintScreen, RightAlt]),
        (191, &[F13, F14, F15]),
    ]
};
/// The keycode and keysym of Return on a server with PC keycodes. XQuartz and some VNC servers number keys differently.
const RETURN_KEY: (u8, u32) = (36, 0xff0d);

/// The XInput device id that selects every master pointer.
const ALL_MASTER_DEVICES: u16 = 1;

pub struct X11 {
    connection: Option<RustConnection>,
    /// Whether `connection` receives key events. Otherwise keys follow the layout.
    has_keys: bool,
    /// Whether `connection` receives the button and wheel events instead of minifb.
    has_buttons: bool,
    /// `None` if the server cannot share memory with this process.
    presenter: Option<ShmPresenter>,
}

impl Platform for X11 {
    /// A notch is a button event, and minifb counts both the press and the release.
    const SCROLL_PER_NOTCH: f32 = 2.0;

    fn attach(window: &Window) -> Self {
        let window_id = window.get_window_handle().addr() as u32;
        let connection = RustConnection::connect(None).ok().map(|(connection, _)| connection);
        Self {
            has_keys: connection.as_ref().is_some_and(|connection| subscribe_to_keys(connection, window_id).is_ok()),
            has_buttons: connection
                .as_ref()
                .is_some_and(|connection| subscribe_to_buttons(connection, window_id).is_ok()),
            connection,
            presenter: ShmPresenter::connect(window_id).ok(),
        }
    }

    fn present_pixels(&mut self, pixels: &[u32], size: [u32; 2]) -> bool {
        self.presenter.take_if(|presenter| presenter.present_pixels(pixels, size).is_err());
        self.presenter.is_some()
    }

    fn get_key_filter(&self) -> fn(Key) -> Option<Key> {
        if self.has_keys { |key| KEY_ROWS.iter().all(|(_, keys)| !keys.contains(&key)).then_some(key) } else { Some }
    }

    fn poll_events(&self, _window: &Window, mut on_event: impl FnMut(InputEvent)) {
        let Some(connection) = &self.connection else { return };
        while let Ok(Some(event)) = connection.poll_for_event() {
            let input_event = match event {
                Event::KeyPress(event) => convert_key_event(event.detail, true),
                Event::KeyRelease(event) => convert_key_event(event.detail, false),
                Event::XinputButtonPress(event) => convert_button_event(event.detail, true),
                Event::XinputButtonRelease(event) => convert_button_event(event.detail, false),
                _ => None,
            };
            input_event.into_iter().for_each(&mut on_event);
        }
    }

    fn poll_button(&self, window: &Window, button: MouseButton) -> Option<bool> {
        (!self.has_buttons).then(|| window.get_mouse_down(button.to_native()))
    }
}

fn convert_key_event(keycode: u8, is_down: bool) -> Option<InputEvent> {
    let key = KEY_ROWS.iter().find_map(|&(first, keys)| keys.get(usize::from(keycode.checked_sub(first)?)))?;
    Some(InputEvent::Key(*key, is_down))
}

fn convert_button_event(button_number: u32, is_down: bool) -> Option<InputEvent> {
    Some(match button_number {
        1 => InputEvent::Button(MouseButton::Left, is_down),
        2 => InputEvent::Button(MouseButton::Middle, is_down),
        3 => InputEvent::Button(MouseButton::Right, is_down),
        4 if is_down => InputEvent::Scroll(1.0),
        5 if is_down => InputEvent::Scroll(-1.0),
        8 => InputEvent::Button(MouseButton::Back, is_down),
        9 => InputEvent::Button(MouseButton::Forward, is_down),
        _ => return None,
    })
}

/// Selects the XInput 2 button events of the window `window_id`. The server then sends no core button events for it.
fn subscribe_to_buttons(connection: &RustConnection, window_id: u32) -> Result<(), Box<dyn Error>> {
    connection.xinput_xi_query_version(2, 0)?.reply()?;
    let mask = vec![XIEventMask::BUTTON_PRESS | XIEventMask::BUTTON_RELEASE];
    let masks = [xinput::EventMask { deviceid: ALL_MASTER_DEVICES, mask }];
    Ok(connection.xinput_xi_select_events(window_id, &masks)?.check()?)
}

/// Selects the key events of the window `window_id`.
fn subscribe_to_keys(connection: &RustConnection, window_id: u32) -> Result<(), Box<dyn Error>> {
    let keysyms = connection.get_keyboard_mapping(RETURN_KEY.0, 1)?.reply()?.keysyms;
    (keysyms.first() == Some(&RETURN_KEY.1)).ok_or("the X server does not use PC keycodes")?;
    // With this flag, auto-repeat sends no release events.
    let (flag, no_controls) = (PerClientFlag::DETECTABLE_AUTO_REPEAT, BoolCtrl::default());
    connection.xkb_use_extension(1, 0)?.reply()?;
    connection
        .xkb_per_client_flags(ID::USE_CORE_KBD.into(), flag, flag, no_controls, no_controls, no_controls)?
        .reply()?;
    let attributes = ChangeWindowAttributesAux::new().event_mask(EventMask::KEY_PRESS | EventMask::KEY_RELEASE);
    connection.change_window_attributes(window_id, &attributes)?.check()?;
    Ok(())
}
