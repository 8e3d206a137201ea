//! The legend of a search image, which wraps to the image's width.

use super::LINE_SPACING;
use super::style::{self, draw_centered_text, fill_pixels};
use super::tile_markings::get_hatch_color;
use crate::math::{Color, Vec2, vec2};
use crate::output::debug_draw::overlay_mesh::{BACKGROUND_COLOR, FOREGROUND_COLOR, OverlayMesh};
use crate::output::routes::canvas::ROUTE_COLOR;
use crate::output::routes::palette::CostPalette;
use crate::output::routes::rendered_map::RenderedMap;
use crate::render::{Frame, Renderer};

/// The space between a symbol and its text, in text heights.
const SYMBOL_GAP: f32 = 0.35;
/// The space between entries, in text heights.
const ENTRY_GAP: f32 = 1.0;
/// The width of the gradient of closed colors, in text heights.
const GRADIENT_WIDTH: f32 = 7.0;

#[derive(Clone, Copy)]
enum Symbol {
    Endpoint(&'static str),
    Closed,
    Open,
    Route,
    Terrain(f32, Color),
}

struct Entry {
    symbol: Symbol,
    text: String,
    row: u32,
    /// The left edge and the width of the symbol, in pixels.
    symbol_span: [f32; 2],
}

pub struct Legend {
    entries: Vec<Entry>,
    text_height: f32,
    /// The costs of a map that has hatching.
    hatch_palette: Option<CostPalette>,
}

impl Legend {
    pub fn new(map: &RenderedMap, image_size: [u32; 2]) -> Self {
        let fixed_symbols = [
            (Symbol::Endpoint("S"), "start"),
            (Symbol::Endpoint("G"), "goal"),
            (Symbol::Closed, "closed, by order"),
            (Symbol::Open, "open"),
            (Symbol::Route, "route"),
        ];
        let has_several_costs = map.palette.entries().iter().filter(|(cost, _)| cost.is_finite()).count() > 1;
        let costs = map.palette.entries().iter().filter(|&&(cost, _)| cost != 1.0 || has_several_costs);
        let terrain_symbols =
            costs.map(|&(cost, color)| (Symbol::Terrain(cost, color), CostPalette::format_label(cost)));

        let (text_height, image_width) = (style::select_text_height(image_size), image_size[0] as f32);
        let (mut entries, mut row, mut row_width) = (Vec::<Entry>::new(), 0, 0.0);
        for (symbol, text) in
            fixed_symbols.into_iter().map(|(symbol, text)| (symbol, text.into())).chain(terrain_symbols)
        {
            let symbol_width = text_height * if matches!(symbol, Symbol::Closed) { GRADIENT_WIDTH } else { 1.0 };
            let width =
                symbol_width + (SYMBOL_GAP + ENTRY_GAP) * text_height + Frame::measure_text(&text, text_height).x;
            if row_width > 0.0 && row_width + width > image_width {
                (row, row_width) = (row + 1, 0.0);
            }
            // Each row stays centered as it grows.
            let left = 0.5 * (image_width + row_width + ENTRY_GAP * text_height);
            entries.push(Entry { symbol, text, row, symbol_span: [left, symbol_width] });
            entries.iter_mut().filter(|entry| entry.row == row).for_each(|entry| entry.symbol_span[0] -= 0.5 * width);
            row_width += width;
        }
        Self { entries, text_height, hatch_palette: map.tile_markings.as_ref().map(|_| map.palette.clone()) }
    }

    pub fn row_count(&self) -> u32 {
        self.entries.last().map_or(0, |entry| entry.row + 1)
    }

    /// Draws the legend from the pixel row `top` down.
    pub fn draw(&self, frame: &mut Frame, renderer: &mut Renderer, top: f32) {
        let (height, mut overlay, mut labels) = (self.text_height, OverlayMesh::default(), Vec::new());
        let mut hatching = frame.clone();
        hatching.pixels_mut().fill(Color::NONE.0);
        for &Entry { symbol, ref text, row, symbol_span: [left, width] } in &self.entries {
            let min = vec2(left, top + (row as f32 * LINE_SPACING + 0.25) * height).round();
            let (max, center) = (min + vec2(width, height), min + 0.5 * vec2(width, height));
            frame.text(text, vec2(max.x + SYMBOL_GAP * height, min.y).round(), height, FOREGROUND_COLOR);
            match symbol {
                Symbol::Endpoint(letter) => {
                    style::add_endpoint_disk(&mut overlay, center, height);
                    labels.push((letter, center, BACKGROUND_COLOR));
                }
                Symbol::Closed => {
                    fill_pixels(frame, [min, max], |[x, _]| style::get_closed_color((x as f32 - min.x) / width));
                    for (label, fraction) in [("first", 0.2), ("last", 0.82)] {
                        let position = center.with_x(min.x + fraction * width);
                        labels.push((label, position, style::get_closed_text_color(fraction)));
                    }
                }
                Symbol::Open => style::add_open_square(&mut overlay, center, height),
                Symbol::Route => {
                    overlay.add_segment(
                        [-0.5, 0.5].map(|side| center + Vec2::X * side * width),
                        0.2 * height,
                        ROUTE_COLOR,
                    );
                }
                Symbol::Terrain(cost, color) => {
                    fill_pixels(frame, [min, max], |_| FOREGROUND_COLOR);
                    fill_pixels(frame, [min + 1.0, max - 1.0], |_| color);
                    if let Some(palette) = &self.hatch_palette {
                        fill_pixels(&mut hatching, [min, max], |pixel| get_hatch_color(palette, cost, pixel));
                    }
                }
            }
        }
        frame.composite(&hatching, 1.0);
        overlay.draw(frame, renderer, 1.0);
        labels.into_iter().for_each(|(text, center, color)| draw_centered_text(frame, text, center, height, color));
    }
}
