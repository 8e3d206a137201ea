//! The colors and symbols of search images.
//!
//! They do not rely on telling red from green: the closed set varies in lightness, the open set is orange against its
//! blues, the route has a white outline, and the endpoints have letters.

use crate::math::{Color, Vec2};
use crate::output::debug_draw::overlay_mesh::{BACKGROUND_COLOR, FOREGROUND_COLOR, OverlayMesh};
use crate::render::Frame;

pub const OPEN_COLOR: Color = Color::rgb(0xff, 0x9f, 0x00);
const BLACK: Color = Color::rgb(0, 0, 0);
/// Evenly spaced colors from the first expansion to the last, in order of increasing lightness.
const CLOSED_COLORS: [[f32; 3]; 4] =
    [[62.0, 74.0, 184.0], [44.0, 132.0, 204.0], [70.0, 184.0, 204.0], [160.0, 224.0, 196.0]];
/// Text is white on the closed colors before this fraction, and black on the rest, for a contrast ratio of 4.5.
const DARK_CLOSED_FRACTION: f32 = 0.26;
/// The heights of the built-in font's rasters, which need no scaling.
pub const TEXT_HEIGHTS_PIXELS: [f32; 4] = [16.0, 20.0, 24.0, 32.0];
/// The text height is at most the image's width divided by this, which fits the legend in one or two rows.
const IMAGE_WIDTH_PER_TEXT_HEIGHT: f32 = 60.0;

/// Returns the color of a closed node. `fraction` is 0 for the first expansion and 1 for the last.
pub fn get_closed_color(fraction: f32) -> Color {
    let position = fraction.clamp(0.0, 1.0) * (CLOSED_COLORS.len() - 1) as f32;
    let index = (position as usize).min(CLOSED_COLORS.len() - 2);
    let (from, to, weight) = (CLOSED_COLORS[index], CLOSED_COLORS[index + 1], position - index as f32);
    let [red, green, blue] = [0, 1, 2].map(|channel| (from[channel] + weight * (to[channel] - from[channel])) as u8);
    Color::rgb(red, green, blue)
}

/// Returns the color of text on [`get_closed_color`] of `fraction`.
pub fn get_closed_text_color(fraction: f32) -> Color {
    if fraction < DARK_CLOSED_FRACTION { BACKGROUND_COLOR } else { BLACK }
}

/// Returns the height in pixels of titles and of the legend's text.
pub fn select_text_height([image_width, _]: [u32; 2]) -> f32 {
    let fits = |height: &f32| height * IMAGE_WIDTH_PER_TEXT_HEIGHT <= image_width as f32;
    TEXT_HEIGHTS_PIXELS.into_iter().rfind(fits).unwrap_or(TEXT_HEIGHTS_PIXELS[0])
}

pub fn draw_centered_text(frame: &mut Frame, text: &str, center: Vec2, height: f32, color: Color) {
    frame.text(text, (center - 0.5 * Frame::measure_text(text, height)).round(), height, color);
}

/// Draws dark text with a white outline, which keeps it legible over edges.
pub fn draw_outlined_text(frame: &mut Frame, text: &str, center: Vec2, height: f32) {
    for offset in [-2.0, -1.0, 0.0, 1.0, 2.0].into_iter().flat_map(|x| [-1.0, 0.0, 1.0].map(|y| Vec2::new(x, y))) {
        draw_centered_text(frame, text, center + offset, height, BACKGROUND_COLOR);
    }
    draw_centered_text(frame, text, center, height, FOREGROUND_COLOR);
}

/// Adds the disk of the start or the goal, for a white letter of `text_height`.
pub fn add_endpoint_disk(overlay: &mut OverlayMesh, center: Vec2, text_height: f32) {
    overlay.add_disk(center, text_height + 6.0, BACKGROUND_COLOR);
    overlay.add_disk(center, text_height + 2.0, BLACK);
}

/// Adds the square of an open node, `side` pixels wide including its outline.
pub fn add_open_square(overlay: &mut OverlayMesh, center: Vec2, side: f32) {
    overlay.add_rectangle(center - 0.5 * side, center + 0.5 * side, FOREGROUND_COLOR);
    let inner_half_side = 0.5 * side - (0.1 * side).min(1.5);
    overlay.add_rectangle(center - inner_half_side, center + inner_half_side, OPEN_COLOR);
}

/// Fills the pixels of one or more tiles between two corners.
pub fn fill_tile_rectangle(frame: &mut Frame, [min, max]: [Vec2; 2], color: Color) {
    // Without the margin, rounding could leave a gap between adjacent tiles whose edge is at a half-integer.
    const MARGIN_PIXELS: f32 = 0.01;
    fill_pixels(frame, [min - MARGIN_PIXELS, max + MARGIN_PIXELS], |_| color);
}

/// Sets the pixels between two corners, which are rounded to the pixel grid, to `get_color([x, y])`.
pub fn fill_pixels(frame: &mut Frame, [min, max]: [Vec2; 2], get_color: impl Fn([u32; 2]) -> Color) {
    let [width, height] = frame.size();
    let (min, max, pixels) = (min.round().as_uvec2(), max.round().as_uvec2(), frame.pixels_mut());
    for y in min.y..max.y.min(height) {
        (min.x..max.x.min(width)).for_each(|x| pixels[y as usize * width as usize + x as usize] = get_color([x, y]).0);
    }
}
