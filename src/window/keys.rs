//! Keyboard keys and mouse buttons, and their minifb equivalents.

/// Defines [`Key`]. The arguments are the keys that have a minifb variant of the same name.
macro_rules! define_keys {
    ($($name:ident)*) => {
        /// A key of the keyboard. A character key is a physical position, named as in the US layout.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Key {
            $(#[doc = concat!("The `", stringify!($name), "` key.")] $name,)*
            /// The Print Screen key.
            PrintScreen,
            /// The key between the left Shift and Z on an ISO keyboard.
            IntlBackslash,
        }

        impl Key {
            /// Every key.
            pub const ALL: &[Self] = &[$(Self::$name,)* Self::PrintScreen, Self::IntlBackslash];

            pub(super) fn from_native(key: minifb::Key) -> Option<Self> {
                match key {
                    $(minifb::Key::$name => Some(Self::$name),)*
                    minifb::Key::Unknown | minifb::Key::Count => None,
                }
            }
        }
    };
}

define_keys! {
    Key0 Key1 Key2 Key3 Key4 Key5 Key6 Key7 Key8 Key9
    A B C D E F G H I J K L M N O P Q R S T U V W X Y Z
    F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12 F13 F14 F15
    Apostrophe Backquote Backslash Comma Equal LeftBracket Minus Period RightBracket Semicolon Slash
    Down Left Right Up Home End PageDown PageUp
    Backspace Delete Enter Escape Insert Menu Pause Space Tab NumLock CapsLock ScrollLock
    LeftShift RightShift LeftCtrl RightCtrl LeftAlt RightAlt LeftSuper RightSuper
    NumPad0 NumPad1 NumPad2 NumPad3 NumPad4 NumPad5 NumPad6 NumPad7 NumPad8 NumPad9
    NumPadDot NumPadSlash NumPadAsterisk NumPadMinus NumPadPlus NumPadEnter
}

/// A mouse button.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MouseButton {
    /// The primary button.
    Left,
    /// The wheel button.
    Middle,
    /// The secondary button.
    Right,
    /// The side button that navigates back in a browser.
    Back,
    /// The side button that navigates forward in a browser.
    Forward,
}

impl MouseButton {
    /// Every button.
    pub const ALL: [Self; 5] = [Self::Left, Self::Middle, Self::Right, Self::Back, Self::Forward];

    pub(super) fn to_native(self) -> minifb::MouseButton {
        match self {
            Self::Left => minifb::MouseButton::Left,
            Self::Middle => minifb::MouseButton::Middle,
            Self::Right => minifb::MouseButton::Right,
            Self::Back => minifb::MouseButton::Back,
            Self::Forward => minifb::MouseButton::Forward,
        }
    }
}
