//! Keyboard and mouse state, as one snapshot per frame.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use minifb::{InputCallback, MouseMode};

use super::keys::{Key, MouseButton};
use super::platform::{InputEvent, NativePlatform, Platform};
use crate::math::Vec2;

/// The maximum pointer travel during a click, in pixels. A press that travels farther is a drag.
const DRAG_THRESHOLD_PIXELS: f32 = 4.0;

/// The keyboard and mouse input of one frame. A character [`Key`] is a physical key, named as in the US layout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FrameInput {
    /// Wall-clock time since the previous frame, in seconds.
    pub delta_seconds: f32,
    /// Keys that are down.
    pub held_keys: Vec<Key>,
    /// Keys that were pressed during the frame, even if already released. Auto-repeat is excluded.
    pub pressed_keys: Vec<Key>,
    /// Mouse buttons that are down.
    pub held_buttons: Vec<MouseButton>,
    /// Mouse buttons that were pressed during the frame, even if already released.
    pub pressed_buttons: Vec<MouseButton>,
    /// The pointer position in pixels from the top left of the viewport, +Y down. It may be outside the viewport.
    pub pointer_position: Vec2,
    /// The button held during pointer motion, and that motion in pixels.
    pub drag: Option<(MouseButton, Vec2)>,
    /// A button that was released during the frame without having been dragged.
    pub click: Option<MouseButton>,
    /// Wheel rotation in notches, positive away from the user.
    pub scroll: f32,
}

impl FrameInput {
    /// Whether `key` is down, or was pressed and released during the frame.
    pub fn is_held(&self, key: Key) -> bool {
        self.held_keys.contains(&key) || self.was_pressed(key)
    }

    /// Whether `key` was pressed during the frame.
    pub fn was_pressed(&self, key: Key) -> bool {
        self.pressed_keys.contains(&key)
    }

    /// Returns -1 if only `negative` is held, 1 if only `positive` is held, and 0 otherwise.
    pub fn axis(&self, negative: Key, positive: Key) -> f32 {
        f32::from(self.is_held(positive)) - f32::from(self.is_held(negative))
    }
}

/// Converts window events to one [`FrameInput`] per frame.
pub(super) struct InputCollector {
    pub(super) platform: NativePlatform,
    sender: Sender<InputEvent>,
    events: Receiver<InputEvent>,
    previous: FrameInput,
    had_focus: bool,
    /// While a mouse button is down: the button, and the pointer's path length since the press, in pixels.
    press: Option<(MouseButton, f32)>,
}

/// Forwards key events. Polling would miss a key that is pressed and released within one slow frame.
struct KeyListener {
    sender: Sender<InputEvent>,
    filter: fn(Key) -> Option<Key>,
}

impl InputCallback for KeyListener {
    fn add_char(&mut self, _character: u32) {}

    fn set_key_state(&mut self, key: minifb::Key, is_down: bool) {
        if let Some(key) = Key::from_native(key).and_then(self.filter) {
            // Sending fails only while the window is being dropped.
            self.sender.send(InputEvent::Key(key, is_down)).ok();
        }
    }
}

impl InputCollector {
    pub(super) fn attach(window: &mut minifb::Window) -> Self {
        let (platform, (sender, events)) = (NativePlatform::attach(window), channel());
        window.set_input_callback(Box::new(KeyListener { sender: sender.clone(), filter: platform.get_key_filter() }));
        Self { platform, sender, events, previous: FrameInput::default(), had_focus: false, press: None }
    }

    /// Calls `update`, which makes minifb process window events. Every update must go through this method, because
    /// each one resets the scroll delta.
    pub(super) fn record_events<T>(
        &mut self,
        window: &mut minifb::Window,
        update: impl FnOnce(&mut minifb::Window) -> T,
    ) -> T {
        let send = |event| self.sender.send(event).expect("`self` owns the receiver");
        // These events are read first, so that the window's size and pointer position are at least as recent.
        self.platform.poll_events(window, send);
        let result = update(window);
        if let Some((_, delta_y)) = window.get_scroll_wheel() {
            send(InputEvent::Scroll(delta_y / NativePlatform::SCROLL_PER_NOTCH));
        }
        for button in MouseButton::ALL {
            if let Some(is_down) = self.platform.poll_button(window, button) {
                send(InputEvent::Button(button, is_down));
            }
        }
        result
    }

    /// Whether the user has asked to close the window in a way that minifb does not handle.
    pub(super) fn take_close_request(&self) -> bool {
        self.platform.take_close_request()
    }

    pub(super) fn collect_input(&mut self, window: &minifb::Window, elapsed: Duration) -> FrameInput {
        let mut input = FrameInput { delta_seconds: elapsed.as_secs_f32(), ..FrameInput::default() };
        self.read_events(window, &mut input);
        self.read_pointer(window, &mut input);
        self.previous.clone_from(&input);
        input
    }

    fn read_events(&mut self, window: &minifb::Window, input: &mut FrameInput) {
        input.held_keys.clone_from(&self.previous.held_keys);
        input.held_buttons.clone_from(&self.previous.held_buttons);
        for event in self.events.try_iter() {
            match event {
                InputEvent::Key(key, is_down) => set_level(key, is_down, &mut input.held_keys, &mut input.pressed_keys),
                InputEvent::Button(button, is_down) => {
                    set_level(button, is_down, &mut input.held_buttons, &mut input.pressed_buttons)
                }
                InputEvent::Scroll(notches) => input.scroll += notches,
            }
        }
        // After focus is lost, key releases go to another window, so the keys would stay down.
        let has_focus = self.platform.has_focus(window);
        if std::mem::replace(&mut self.had_focus, has_focus) && !has_focus {
            input.held_keys.clear();
        }
    }

    fn read_pointer(&mut self, window: &minifb::Window, input: &mut FrameInput) {
        input.pointer_position =
            window.get_mouse_pos(MouseMode::Pass).map_or(self.previous.pointer_position, Vec2::from);
        // Motion before the frame of the press is not part of the drag.
        let motion = input.pointer_position - self.previous.pointer_position;
        input.drag =
            self.previous.held_buttons.first().filter(|_| motion != Vec2::ZERO).map(|&button| (button, motion));
        if let Some((_, travel)) = &mut self.press {
            *travel += motion.length();
        }
        self.press = self.press.or(input.pressed_buttons.first().map(|&button| (button, 0.0)));
        let released = self.press.take_if(|(button, _)| !input.held_buttons.contains(button));
        input.click = released.filter(|&(_, travel)| travel <= DRAG_THRESHOLD_PIXELS).map(|(button, _)| button);
        self.press = self.press.or(input.held_buttons.first().map(|&button| (button, 0.0)));
    }
}

/// Applies an event of a key or a button to the lists of those that are `held` and were `pressed` in this frame.
fn set_level<T: Copy + PartialEq>(source: T, is_down: bool, held: &mut Vec<T>, pressed: &mut Vec<T>) {
    if !is_down {
        held.retain(|&other| other != source);
    } else if !held.contains(&source) {
        held.push(source);
        pressed.push(source);
    }
}
