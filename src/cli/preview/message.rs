//! Draws the message of a scene's triggers.

use crate::math::vec2;
use crate::render::Frame;
use crate::window::draw_label;
use crate::world::State;

use super::hud::MARGIN_PIXELS;

/// The height of a line, as a fraction of the frame's height.
const LINE_HEIGHT_FRACTION: f32 = 1.0 / 30.0;
/// The number of characters after which a line wraps.
const MAX_LINE_LENGTH: usize = 72;

/// Draws [`State::message`] at the bottom center of `frame`, above the line of the active modes.
pub fn draw_message(state: &State, frame: &mut Frame) {
    let Some(message) = state.message() else { return };
    let (text, [width, height]) = (wrap_words(message), frame.size().map(|length| length as f32));
    let max_line_height = (width - 2.0 * MARGIN_PIXELS) / Frame::measure_text(&text, 1.0).x;
    let line_height = (LINE_HEIGHT_FRACTION * height).min(max_line_height).floor().max(1.0);
    draw_label(frame, &text, line_height, |size| {
        vec2(0.5 * (width - size.x), height - 4.0 * MARGIN_PIXELS - size.y).round()
    });
}

/// Replaces each space that precedes a word beyond [`MAX_LINE_LENGTH`] with a line break.
fn wrap_words(text: &str) -> String {
    let mut lines = Vec::<String>::new();
    for (index, word) in text.lines().flat_map(|line| line.split(' ').enumerate()) {
        match lines.last_mut() {
            Some(line) if index > 0 && line.chars().count() + word.chars().count() < MAX_LINE_LENGTH => {
                line.extend([" ", word]);
            }
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n")
}
