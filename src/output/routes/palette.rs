//! The colors that encode traversal costs.

use super::route_image::MapStyle;
use crate::math::Color;

pub const UNIT_COST_COLOR: Color = Color::rgb(0xc8, 0xe6, 0xdc);
/// Assigned cyclically to the costs below 1, in ascending order.
const LOW_COST_COLORS: [Color; 3] =
    [Color::rgb(0x7c, 0xc4, 0xf0), Color::rgb(0x9c, 0xa4, 0xf0), Color::rgb(0x50, 0xd0, 0xd0)];
/// Assigned cyclically to the finite costs above 1, in ascending order.
const HIGH_COST_COLORS: [Color; 6] = [
    Color::rgb(0xf4, 0xd8, 0x5c),
    Color::rgb(0xf0, 0x9c, 0x48),
    Color::rgb(0xc0, 0x90, 0xd8),
    Color::rgb(0xa8, 0x78, 0x54),
    Color::rgb(0xf0, 0xa8, 0xb8),
    Color::rgb(0x90, 0xa8, 0x48),
];
/// The colors under a search, for a cost of 1, for those below 1 and for those above.
const NEUTRAL_UNIT_COST_COLOR: Color = Color::rgb(0xfa, 0xfa, 0xf8);
const NEUTRAL_LOW_COST_COLORS: [Color; 2] = [Color::rgb(0xec, 0xdc, 0xf0), Color::rgb(0xd8, 0xc4, 0xe0)];
const NEUTRAL_HIGH_COST_COLORS: [Color; 4] = [
    Color::rgb(0xe4, 0xda, 0xc4),
    Color::rgb(0xc8, 0xba, 0xa0),
    Color::rgb(0xac, 0x9c, 0x84),
    Color::rgb(0x90, 0x80, 0x6c),
];
const IMPASSABLE_COLOR: Color = Color::rgb(0x44, 0x4a, 0x56);

/// The distinct cost factors of a map in ascending order, each with its color.
#[derive(Clone, Default)]
pub struct CostPalette(Vec<(f32, Color)>);

impl CostPalette {
    pub fn new(costs: impl Iterator<Item = f32>, unit_cost_color: Color, style: MapStyle) -> Self {
        let mut costs: Vec<_> = costs.collect();
        costs.sort_unstable_by(f32::total_cmp);
        costs.dedup();
        let (unit_cost_color, low_colors, high_colors): (_, &[Color], &[Color]) = match style {
            MapStyle::Routes => (unit_cost_color, &LOW_COST_COLORS, &HIGH_COST_COLORS),
            MapStyle::Search => (NEUTRAL_UNIT_COST_COLOR, &NEUTRAL_LOW_COST_COLORS, &NEUTRAL_HIGH_COST_COLORS),
        };
        let (mut low_colors, mut high_colors) =
            (low_colors.iter().copied().cycle(), high_colors.iter().copied().cycle());
        let mut assign_color = |cost: f32| match cost {
            1.0 => Some(unit_cost_color),
            ..1.0 => low_colors.next(),
            f32::INFINITY => None,
            _ => high_colors.next(),
        };
        Self(costs.into_iter().map(|cost| (cost, assign_color(cost).unwrap_or(IMPASSABLE_COLOR))).collect())
    }

    /// Returns the legend's text for `cost`.
    pub fn format_label(cost: f32) -> String {
        if cost.is_finite() { format!("cost {cost}") } else { "no entry".into() }
    }

    pub fn entries(&self) -> &[(f32, Color)] {
        &self.0
    }

    /// Looks up `cost`, which must be one of the costs passed to [`CostPalette::new`].
    pub fn get_color(&self, cost: f32) -> Color {
        self.0[self.0.partition_point(|&(entry_cost, _)| entry_cost < cost)].1
    }
}
