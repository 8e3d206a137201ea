//! Player input, independent of the device or recording that produced it.

mod actions;

pub use self::actions::Actions;
pub(crate) use self::actions::{ActionName, ActionState};
use crate::Invalid;
use crate::math::{Ray, Vec2};

/// The negative and the positive action of each axis of [`Input::movement`].
const MOVEMENT_ACTIONS: [[&str; 2]; 2] = [["move_left", "move_right"], ["move_backward", "move_forward"]];
/// The action of each field of [`Input::buttons_mut`].
const BUTTON_ACTIONS: [&str; 6] = ["jump", "dive", "fire", "swing", "left_flipper", "right_flipper"];

/// The player's input for one step. The default is no input.
///
/// Controllers read the fields, and a game's rules can also read named actions. The built-in actions set the fields:
/// `move_left`, `move_right`, `move_backward` and `move_forward` set `movement`, and each `bool` field has an action
/// of the same name.
///
/// ```
/// let mut input = alberti::world::Input::default();
/// input.set_action("dash", true)?;
/// assert!(input.was_pressed("dash") && input.is_held("dash"));
/// input.finish_step();
/// assert!(!input.was_pressed("dash") && input.is_held("dash"));
/// # Ok::<(), alberti::Invalid>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Input {
    /// The movement axes, each in [-1, 1]: +X is right and +Y is forward.
    pub movement: Vec2,
    /// The view rotation in this step, in radians: +X is right and +Y is up.
    pub look: Vec2,
    /// The world-space view ray through a point that was clicked in this step.
    pub click: Option<Ray>,
    /// Jump, swim up, or brake a car.
    pub jump: bool,
    /// Swim down.
    pub dive: bool,
    /// Launch a projectile.
    pub fire: bool,
    /// Make a melee attack.
    pub swing: bool,
    /// Raise the left flippers.
    pub left_flipper: bool,
    /// Raise the right flippers.
    pub right_flipper: bool,
    /// The named actions.
    pub actions: Actions,
}

impl Input {
    /// Whether `action` is down, or was pressed and released within this step. An unknown action is never held.
    #[doc(alias = "is_action_pressed")]
    pub fn is_held(&self, action: &str) -> bool {
        self.actions.get_state(action).is_held()
            || BUTTON_ACTIONS.into_iter().zip(self.buttons()).any(|button| button == (action, true))
    }

    /// Whether `action` went down in this step.
    #[doc(alias = "is_action_just_pressed")]
    pub fn was_pressed(&self, action: &str) -> bool {
        self.actions.get_state(action).has_press()
    }

    /// Whether `action` went up in this step.
    #[doc(alias = "is_action_just_released")]
    pub fn was_released(&self, action: &str) -> bool {
        self.actions.get_state(action).has_release()
    }

    /// Presses or releases `action`, unless it is already in that state. Both in one step are a tap.
    ///
    /// Fails without a change if the name is empty, exceeds [`Actions::MAX_NAME_BYTES`], or contains whitespace, a
    /// control character, `#` or `\`, or if the step would have more than [`Actions::MAX_ACTIVE`] active actions.
    pub fn set_action(&mut self, action: &str, is_down: bool) -> Result<(), Invalid> {
        let name = ActionName::new(action)?;
        self.set_action_state(name, self.actions.get_state(action).with_level(is_down))
    }

    /// Turns this into the input of the next step: clears the press and release edges, `look` and `click`. Actions
    /// that are down stay held.
    pub fn finish_step(&mut self) {
        (self.look, self.click) = (Vec2::ZERO, None);
        let actions = self.actions;
        for &(name, state) in actions.entries().iter().filter(|entry| entry.1 != ActionState::Held) {
            self.set_action_state(name, state.without_edges()).expect("no action is added");
        }
    }

    /// Sets the state of an action and, if it is built in, the field that it drives.
    pub(crate) fn set_action_state(&mut self, name: ActionName, state: ActionState) -> Result<(), Invalid> {
        self.actions.set_state(name, state)?;
        if let Some(index) = BUTTON_ACTIONS.iter().position(|&action| action == name.as_str()) {
            *self.buttons_mut()[index] = state.is_held();
        } else if let Some(axis) = MOVEMENT_ACTIONS.iter().position(|actions| actions.contains(&name.as_str())) {
            let [negative, positive] = MOVEMENT_ACTIONS[axis].map(|action| f32::from(self.is_held(action)));
            self.movement[axis] = positive - negative;
        }
        Ok(())
    }

    pub(crate) fn buttons(&self) -> [bool; 6] {
        [self.jump, self.dive, self.fire, self.swing, self.left_flipper, self.right_flipper]
    }

    /// The fields of [`Input::buttons`], in the same order.
    pub(crate) fn buttons_mut(&mut self) -> [&mut bool; 6] {
        let Self { jump, dive, fire, swing, left_flipper, right_flipper, .. } = self;
        [jump, dive, fire, swing, left_flipper, right_flipper]
    }
}
