//! One line of a recording: its tokens, and the input that they produce.

use std::fmt;

use alberti_core::{Error, Invalid, Result};
use alberti_formats::text::Scanner;

use crate::archive::Archive;
use crate::math::{Ray, Vec2, Vec3};
use crate::scene::player_input::{ActionName, ActionState, Input};

/// The maximum magnitude of a `look` component, in radians.
const MAX_LOOK_MAGNITUDE: f32 = 1e6;
/// The maximum magnitude of a component of a `click` ray.
const MAX_CLICK_MAGNITUDE: f32 = 1e12;

/// The keyword of each of [`Input::buttons`].
const BUTTON_KEYWORDS: [&str; 6] = ["jump", "dive", "fire", "swing", "left", "right"];
/// The keywords that precede the name of an action.
const ACTION_KEYWORDS: [(&str, ActionState); 5] = [
    ("hold", ActionState::Held),
    ("press", ActionState::Pressed),
    ("release", ActionState::Released),
    ("tap", ActionState::Tapped),
    ("repress", ActionState::Repressed),
];

/// The input from `step` until the next line. A field that is `None` has the value that the built-in actions give it.
#[derive(Clone, Debug, Default, PartialEq, Archive)]
pub(super) struct Line {
    pub step: u64,
    movement: Option<Vec2>,
    look: Vec2,
    click: Option<Ray>,
    buttons: [Option<bool>; 6],
    /// The states in `step`. Later steps have no edges.
    actions: Vec<(ActionName, ActionState)>,
}

impl Line {
    /// Parses the tokens after the step index.
    pub fn parse(step: u64, scanner: &mut Scanner) -> Result<Self> {
        let (mut line, mut action_input) = (Self { step, ..Self::default() }, Input::default());
        while let Some(token) = scanner.read_token() {
            let is_keyword = |keyword: &str| token.eq_ignore_ascii_case(keyword);
            if is_keyword("move") {
                line.movement = Some(parse_floats(scanner, token, 1.0)?.into());
            } else if is_keyword("look") {
                line.look = parse_floats(scanner, token, MAX_LOOK_MAGNITUDE)?.into();
            } else if is_keyword("click") {
                let values: [f32; 6] = parse_floats(scanner, token, MAX_CLICK_MAGNITUDE)?;
                line.click = Some(Ray { origin: Vec3::from_slice(&values), direction: Vec3::from_slice(&values[3..]) });
            } else if is_keyword("not") {
                let index = scanner
                    .read_token()
                    .and_then(find_button)
                    .ok_or_else(|| Error::invalid_data(format!("`not` needs one of {}", BUTTON_KEYWORDS.join(", "))))?;
                line.buttons[index] = Some(false);
            } else if let Some(index) = find_button(token) {
                line.buttons[index] = Some(true);
            } else if let Some(&(_, state)) = ACTION_KEYWORDS.iter().find(|entry| is_keyword(entry.0)) {
                parse_action(scanner, token, state, &mut action_input)?;
            } else {
                let [buttons, actions] = [BUTTON_KEYWORDS.join(", "), ACTION_KEYWORDS.map(|entry| entry.0).join(", ")];
                let message = format!("`{token}` is not one of move, look, click, {buttons}, not, {actions}");
                return Err(Error::invalid_data(message));
            }
        }
        line.actions = action_input.actions.entries().into();
        Ok(line)
    }

    /// Makes this the line that produces `input` in `step`, reusing its allocation.
    pub fn assign(&mut self, step: u64, input: &Input) {
        (self.step, self.look, self.click) = (step, input.look, input.click);
        input.actions.entries().clone_into(&mut self.actions);
        let implied = self.apply_actions(step);
        self.movement = (has_set_bits(input.movement) || has_set_bits(implied.movement)).then_some(input.movement);
        let (buttons, implied_buttons) = (input.buttons(), implied.buttons());
        self.buttons =
            std::array::from_fn(|index| (buttons[index] || implied_buttons[index]).then_some(buttons[index]));
    }

    /// The input in `step`, which is this line's or a later one.
    pub fn input_at(&self, step: u64) -> Input {
        let mut input = self.apply_actions(step);
        (input.movement, input.look, input.click) = (self.movement.unwrap_or(input.movement), self.look, self.click);
        for (field, value) in input.buttons_mut().into_iter().zip(self.buttons) {
            *field = value.unwrap_or(*field);
        }
        input
    }

    /// The input that the actions alone produce in `step`.
    fn apply_actions(&self, step: u64) -> Input {
        let mut input = Input::default();
        for &(name, state) in &self.actions {
            let state = if step == self.step { state } else { state.without_edges() };
            input.set_action_state(name, state).expect("the actions are those of one `Input`");
        }
        input
    }
}

impl fmt::Display for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.step)?;
        for (keyword, vector) in [("move", self.movement), ("look", has_set_bits(self.look).then_some(self.look))] {
            if let Some(Vec2 { x, y }) = vector {
                write!(formatter, " {keyword} {x} {y}")?;
            }
        }
        if let Some(ray) = self.click {
            formatter.write_str(" click")?;
            for Vec3 { x, y, z } in [ray.origin, ray.direction] {
                write!(formatter, " {x} {y} {z}")?;
            }
        }
        for (keyword, value) in BUTTON_KEYWORDS.into_iter().zip(self.buttons) {
            if let Some(is_held) = value {
                write!(formatter, " {}{keyword}", if is_held { "" } else { "not " })?;
            }
        }
        for (name, state) in &self.actions {
            let (keyword, _) = ACTION_KEYWORDS.iter().find(|entry| entry.1 == *state).expect("no action is idle");
            write!(formatter, " {keyword} {}", name.as_str())?;
        }
        Ok(())
    }
}

impl Input {
    /// Fails if a component of `movement` is outside [-1, 1], or one of `look` or `click` is not finite or exceeds 10⁶ or
    /// 10¹² respectively.
    pub fn validate(&self) -> Result<(), Invalid> {
        let check = |values: &[f32], max: f32, field| {
            values.iter().try_for_each(|&value| Invalid::check_range(value, -max..=max, field))
        };
        check(&self.movement.to_array(), 1.0, "movement")?;
        check(&self.look.to_array(), MAX_LOOK_MAGNITUDE, "look")?;
        self.click.map_or(Ok(()), |ray| {
            check([ray.origin.to_array(), ray.direction.to_array()].as_flattened(), MAX_CLICK_MAGNITUDE, "click")
        })
    }
}

/// Whether a component of `vector` is anything other than positive zero.
fn has_set_bits(vector: Vec2) -> bool {
    vector.to_array().map(f32::to_bits) != [0; 2]
}

fn find_button(token: &str) -> Option<usize> {
    BUTTON_KEYWORDS.iter().position(|keyword| token.eq_ignore_ascii_case(keyword))
}

/// Parses the name after `keyword`, and gives that action of `input` the `state`.
fn parse_action(scanner: &mut Scanner, keyword: &str, state: ActionState, input: &mut Input) -> Result<()> {
    let name = scanner.read_token().ok_or_else(|| {
        Error::invalid_data(format!("`{keyword}` needs the name of an action, got the end of the line"))
    })?;
    if input.actions.get_state(name) != ActionState::Idle {
        return Err(Error::invalid_data(format!("the action `{name}` occurs twice in this line")));
    }
    ActionName::new(name).and_then(|name| input.set_action_state(name, state)).map_err(Error::invalid_data)
}

/// Parses the `N` arguments of `keyword`, each in `[-max, max]`.
fn parse_floats<const N: usize>(scanner: &mut Scanner, keyword: &str, max: f32) -> Result<[f32; N]> {
    let mut values = [0.0; N];
    for value in &mut values {
        // Parse directly to `f32`: double rounding through `f64` could change the last bit.
        let token = scanner.read_token();
        let parsed = token.and_then(|token| token.parse().ok()).filter(|value: &f32| value.abs() <= max);
        *value = parsed.ok_or_else(|| {
            let found = token.map_or("the end of the line".into(), |token| format!("`{token}`"));
            Error::invalid_data(format!("`{keyword}` needs {N} numbers in [-{max}, {max}], got {found}"))
        })?;
    }
    Ok(values)
}
