//! Grid lines and hatching, which keep the tiles and their costs visible where a search covers them.

use super::style::fill_pixels;
use crate::math::{Color, Vec2, vec2};
use crate::output::routes::palette::CostPalette;
use crate::pathfinding::Tiles;
use crate::render::{Frame, FrameSizeError};

const HATCH_COLOR: Color = Color([0x18, 0x18, 0x18, 0x78]);
const GRID_LINE_COLOR: Color = Color([0x30, 0x34, 0x3a, 0x38]);
/// The period of every hatch pattern.
const HATCH_PERIOD_PIXELS: u32 = 8;
/// Smaller tiles have no grid lines.
const MIN_OUTLINED_TILE_PIXELS: f32 = 6.0;

/// Returns the color of the hatching at a pixel of a tile of `cost`. The costs other than 1 take patterns cyclically.
pub fn get_hatch_color(palette: &CostPalette, cost: f32, [x, y]: [u32; 2]) -> Color {
    if cost == 1.0 || cost.is_infinite() {
        return Color::NONE;
    }
    let pattern_index = palette.entries().iter().filter(|&&(other, _)| other != 1.0 && other < cost).count();
    let (x, y) = (x % HATCH_PERIOD_PIXELS, y % HATCH_PERIOD_PIXELS);
    let (rising, falling) = ((x + y).is_multiple_of(HATCH_PERIOD_PIXELS), x == y);
    let patterns = [rising, rising || falling, x < 2 && y < 2, falling, y == 0, x == 0, x == 0 || y == 0];
    if patterns[pattern_index % patterns.len()] { HATCH_COLOR } else { Color::NONE }
}

/// Renders the markings to a transparent frame of `size`. The top left corner of the map is at `origin`, in pixels.
pub fn render_tile_markings(
    tiles: &Tiles,
    palette: &CostPalette,
    (origin, tile_pixels): (Vec2, f32),
    size: [u32; 2],
) -> Result<Frame, FrameSizeError> {
    let mut frame = Frame::new(size[0], size[1])?;
    frame.pixels_mut().fill(Color::NONE.0);
    let corner = origin + tile_pixels * Vec2::from(tiles.size().map(|length| length as f32));
    let tile_at = |pixel: Vec2| ((pixel + 0.5 - origin) / tile_pixels).floor().as_ivec2().to_array();
    fill_pixels(&mut frame, [origin - 1.0, corner + 1.0], |[x, y]| {
        let pixel = vec2(x as f32, y as f32);
        let tile = tile_at(pixel);
        let is_outside = tiles.character(tile).is_none();
        if is_outside || (tile_pixels >= MIN_OUTLINED_TILE_PIXELS && tile_at(pixel - 1.0) != tile) {
            GRID_LINE_COLOR
        } else {
            get_hatch_color(palette, tiles.cost(tile), [x, y])
        }
    });
    Ok(frame)
}
