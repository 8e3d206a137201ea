//! The states of named actions in one step. Names are stored inline, so the set is `Copy`, never allocates, and has
//! the same meaning without the input map that produced it.

use std::fmt;

use crate::Invalid;
use crate::archive::Archive;

/// A validated action name, padded with zero bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Archive)]
pub(crate) struct ActionName {
    bytes: [u8; Actions::MAX_NAME_BYTES],
    length: u8,
}

impl ActionName {
    /// Fails unless `name` is one token of a recording, where `#` starts a comment and `\` continues a line.
    pub fn new(name: &str) -> Result<Self, Invalid> {
        let max_length = Actions::MAX_NAME_BYTES;
        Invalid::check(
            (1..=max_length).contains(&name.len()),
            "action",
            format_args!("must have 1 to {max_length} bytes, got {} in {name:?}", name.len()),
        )?;
        Invalid::check(
            !name.contains(|character: char| {
                character.is_whitespace() || character.is_control() || matches!(character, '#' | '\\')
            }),
            "action",
            format_args!("must not contain whitespace, control characters, `#` or `\\`, got {name:?}"),
        )?;
        let mut bytes = [0; _];
        bytes[..name.len()].copy_from_slice(name.as_bytes());
        Ok(Self { bytes, length: name.len() as u8 })
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length.into()]).expect("the bytes were copied from a `str`")
    }
}

impl fmt::Debug for ActionName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}

/// The state of an action in one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive)]
pub(crate) enum ActionState {
    /// Up for the whole step.
    #[default]
    Idle,
    /// Down for the whole step.
    Held,
    /// Went down.
    Pressed,
    /// Went up.
    Released,
    /// Has both edges, and ends the step up.
    Tapped,
    /// Has both edges, and ends the step down.
    Repressed,
}

impl ActionState {
    pub fn has_press(self) -> bool {
        matches!(self, Self::Pressed | Self::Tapped | Self::Repressed)
    }

    pub fn has_release(self) -> bool {
        matches!(self, Self::Released | Self::Tapped | Self::Repressed)
    }

    pub fn is_held(self) -> bool {
        self == Self::Held || self.has_press()
    }

    /// The state after the action goes down or up within the same step.
    pub fn with_level(self, is_down: bool) -> Self {
        match (self, is_down) {
            (Self::Idle, true) => Self::Pressed,
            (Self::Released | Self::Tapped, true) => Self::Repressed,
            (Self::Held, false) => Self::Released,
            (Self::Pressed | Self::Repressed, false) => Self::Tapped,
            _ => self,
        }
    }

    /// The state in the next step, if the action does not change.
    pub fn without_edges(self) -> Self {
        if matches!(self, Self::Held | Self::Pressed | Self::Repressed) { Self::Held } else { Self::Idle }
    }
}

/// The named actions that are held or change in one step. The methods of [`Input`](super::Input) read and set them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Archive)]
pub struct Actions {
    /// The first `count` entries are sorted by name and not idle. The others have the default value.
    entries: [(ActionName, ActionState); Self::MAX_ACTIVE],
    count: usize,
}

impl Actions {
    /// The maximum length of an action's name, in UTF-8 bytes.
    pub const MAX_NAME_BYTES: usize = 32;
    /// The maximum number of actions that are held or change in one step. A game may define any number.
    pub const MAX_ACTIVE: usize = 32;

    /// The names of the actions that are held or change in the step, in sorted order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries().iter().map(|(name, _)| name.as_str())
    }

    pub(crate) fn entries(&self) -> &[(ActionName, ActionState)] {
        &self.entries[..self.count]
    }

    pub(crate) fn get_state(&self, name: &str) -> ActionState {
        self.entries().iter().find(|entry| entry.0.as_str() == name).map_or_default(|entry| entry.1)
    }

    pub(super) fn set_state(&mut self, name: ActionName, state: ActionState) -> Result<(), Invalid> {
        match (self.entries().binary_search_by_key(&name, |entry| entry.0), state) {
            (Err(_), ActionState::Idle) => {}
            (Ok(index), ActionState::Idle) => {
                self.entries[index] = Default::default();
                self.entries[index..self.count].rotate_left(1);
                self.count -= 1;
            }
            (Ok(index), _) => self.entries[index].1 = state,
            (Err(index), _) => {
                Invalid::check(
                    self.count < Self::MAX_ACTIVE,
                    "action",
                    format_args!("{name:?} exceeds the limit of {} active actions in one step", Self::MAX_ACTIVE),
                )?;
                self.entries[self.count] = (name, state);
                self.count += 1;
                self.entries[index..self.count].rotate_right(1);
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Actions {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_map().entries(self.entries().iter().copied()).finish()
    }
}
