//! Bindings from keys and mouse buttons to named actions.

use std::collections::BTreeMap;
use std::fmt;

use super::input::FrameInput;
use super::keys::{Key, MouseButton};
use crate::Invalid;
use crate::scene::player_input::ActionName;
use crate::world::Input;

const DEFAULT_BINDINGS: [(&str, &[Binding]); 14] = [
    ("move_left", &[Binding::Key(Key::A), Binding::Key(Key::Left)]),
    ("move_right", &[Binding::Key(Key::D), Binding::Key(Key::Right)]),
    ("move_backward", &[Binding::Key(Key::S), Binding::Key(Key::Down)]),
    ("move_forward", &[Binding::Key(Key::W), Binding::Key(Key::Up)]),
    ("turn_left", &[Binding::Key(Key::Q)]),
    ("turn_right", &[Binding::Key(Key::E)]),
    ("jump", &[Binding::Key(Key::Space)]),
    ("dive", &[Binding::Key(Key::C)]),
    ("fire", &[Binding::Key(Key::F), Binding::Click(MouseButton::Left)]),
    ("swing", &[Binding::Key(Key::X), Binding::Click(MouseButton::Right)]),
    ("left_flipper", &[Binding::Key(Key::A), Binding::Key(Key::Left)]),
    ("right_flipper", &[Binding::Key(Key::D), Binding::Key(Key::Right)]),
    (InputMap::RESTART, &[Binding::Key(Key::R)]),
    (InputMap::QUIT, &[Binding::Key(Key::Escape)]),
];

/// A key or a mouse button that triggers an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    /// Holds the action while the key is down.
    Key(Key),
    /// Holds the action while the button is down.
    Mouse(MouseButton),
    /// Taps the action when the button is released without a drag, so that dragging can rotate the view.
    Click(MouseButton),
}

impl Binding {
    /// Whether it is down at the end of the frame.
    fn is_down(self, input: &FrameInput) -> bool {
        match self {
            Self::Key(key) => input.held_keys.contains(&key),
            Self::Mouse(button) => input.held_buttons.contains(&button),
            Self::Click(_) => false,
        }
    }

    fn was_pressed(self, input: &FrameInput) -> bool {
        match self {
            Self::Key(key) => input.was_pressed(key),
            Self::Mouse(button) => input.pressed_buttons.contains(&button),
            Self::Click(button) => input.click == Some(button),
        }
    }
}

impl From<Key> for Binding {
    fn from(key: Key) -> Self {
        Self::Key(key)
    }
}

impl From<MouseButton> for Binding {
    fn from(button: MouseButton) -> Self {
        Self::Mouse(button)
    }
}

/// A label for the player, such as `R`, `1` or `Left mouse button`.
impl fmt::Display for Binding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Key(key) => formatter.write_str(format!("{key:?}").trim_start_matches("Key")),
            Self::Mouse(button) | Self::Click(button) => write!(formatter, "{button:?} mouse button"),
        }
    }
}

/// The bindings of named actions. An action is down while any of its bindings is, and a binding may trigger several
/// actions. The default map has the built-in actions, which `docs/games.md` lists.
///
/// ```
/// use alberti::window::{InputMap, Key, MouseButton};
///
/// let mut input_map = InputMap::default();
/// input_map.bind("reload", Key::R)?.bind("reload", MouseButton::Back)?;
/// input_map.rebind(InputMap::RESTART, Key::F5)?;
/// assert!(input_map.bindings(InputMap::RESTART).eq([Key::F5.into()]));
/// # Ok::<(), alberti::Invalid>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputMap {
    /// Each name is a valid [`ActionName`].
    bindings: BTreeMap<String, Vec<Binding>>,
}

impl InputMap {
    /// The action that starts a new round in [`play`](super::play). It is not part of a step's input.
    pub const RESTART: &str = "restart";
    /// The action that closes the window in [`play`](super::play). It is not part of a step's input.
    pub const QUIT: &str = "quit";

    /// Adds `binding` to `action`. Fails if [`Input::set_action`] rejects the name.
    pub fn bind(&mut self, action: &str, binding: impl Into<Binding>) -> Result<&mut Self, Invalid> {
        ActionName::new(action)?;
        let (bindings, binding) = (self.bindings.entry(action.into()).or_default(), binding.into());
        if !bindings.contains(&binding) {
            bindings.push(binding);
        }
        Ok(self)
    }

    /// Like [`InputMap::bind`], but replaces the bindings of `action`.
    pub fn rebind(&mut self, action: &str, binding: impl Into<Binding>) -> Result<&mut Self, Invalid> {
        self.unbind(action).bind(action, binding)
    }

    /// Removes `action` and its bindings.
    pub fn unbind(&mut self, action: &str) -> &mut Self {
        self.bindings.remove(action);
        self
    }

    /// The names of the bound actions, in sorted order.
    pub fn actions(&self) -> impl Iterator<Item = &str> {
        self.bindings.keys().map(String::as_str)
    }

    /// The bindings of `action`, in the order that they were added.
    pub fn bindings(&self, action: &str) -> impl Iterator<Item = Binding> {
        self.bindings.get(action).into_iter().flatten().copied()
    }

    /// Whether a binding of `action` was pressed during the frame.
    pub fn was_pressed(&self, action: &str, input: &FrameInput) -> bool {
        self.bindings(action).any(|binding| binding.was_pressed(input))
    }

    /// Whether a binding of `action` is down, or was pressed and released during the frame.
    pub fn is_held(&self, action: &str, input: &FrameInput) -> bool {
        self.bindings(action).any(|binding| binding.is_down(input) || binding.was_pressed(input))
    }

    /// Applies the presses and releases of one frame to the actions of `step_input`.
    pub(super) fn update_actions(&self, input: &FrameInput, step_input: &mut Input) {
        for action in self.actions().filter(|&action| action != Self::RESTART && action != Self::QUIT) {
            // Names are valid, so this fails only above `Actions::MAX_ACTIVE`. A held action is retried in each frame.
            let mut set_level = |is_down| _ = step_input.set_action(action, is_down);
            let is_down_throughout =
                self.bindings(action).any(|binding| binding.is_down(input) && !binding.was_pressed(input));
            if !is_down_throughout && self.was_pressed(action, input) {
                set_level(false);
                set_level(true);
            }
            set_level(self.bindings(action).any(|binding| binding.is_down(input)));
        }
    }
}

impl Default for InputMap {
    fn default() -> Self {
        Self { bindings: DEFAULT_BINDINGS.map(|(action, bindings)| (action.into(), bindings.into())).into() }
    }
}
