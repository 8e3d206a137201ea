//! Top-down route images of tile maps and graphs.

use std::f64::consts::TAU;

use super::canvas::RouteCanvas;
use super::palette::{CostPalette, UNIT_COST_COLOR};
use super::rendered_map::{NodeLayout, RenderedMap};
use super::route_image::{MapStyle, RouteImage};
use super::search::style::fill_tile_rectangle;
use super::search::tile_markings::render_tile_markings;
use crate::math::{DAabb, DVec2, DVec3, Vec2, dvec2, dvec3};
use crate::output::debug_draw::NavigationGraph;
use crate::output::debug_draw::batched::ScreenProjection;
use crate::output::debug_draw::overlay_mesh::OverlayMesh;
use crate::pathfinding::{Ground, TileMap, Tiles};
use crate::render::FrameSizeError;
use crate::scene::UprightBasis;

/// The minimum extent of a map in its own units, which keeps the scale of a degenerate map finite.
const MIN_MAP_EXTENT: f64 = 1e-9;
/// The scale is rounded down to an integer number of pixels per tile only if at least this fraction of it remains.
const MIN_ROUNDED_SCALE_FRACTION: f64 = 0.85;
/// The fraction of the viewport that a graph with node labels spans, which leaves a margin for the labels.
const LABELED_GRAPH_FILL_FRACTION: f64 = 0.85;
/// Added to the height of each row of tiles, so that rounding leaves no gaps between rows.
const ROW_OVERLAP_PIXELS: f32 = 0.02;

/// An orthographic projection with +X right and +Z down, at a uniform scale.
struct TopDownProjection {
    /// The X and Z of the map point that projects to `origin_pixel`.
    origin: DVec2,
    origin_pixel: Vec2,
    pixels_per_unit: f64,
}

impl TopDownProjection {
    /// Centers `bounds` in the viewport, scaled to span `fill_fraction` of it.
    fn fit_bounds(bounds: DAabb, fill_fraction: f64, canvas: &RouteCanvas) -> Self {
        let (viewport_center, viewport_size) = canvas.viewport();
        let pixels_per_unit = fill_fraction
            * (viewport_size.as_dvec2() / to_xz(bounds.size()).max(DVec2::splat(MIN_MAP_EXTENT))).min_element();
        Self { origin: to_xz(bounds.center()), origin_pixel: viewport_center, pixels_per_unit }
    }

    /// Aligns the tiles to the pixel grid, unless that would leave much of the image unused.
    fn fit_tiles(tiles: &Tiles, canvas: &RouteCanvas) -> Self {
        let [width, height] = tiles.size().map(|length| length as f64);
        let mut projection =
            Self::fit_bounds(DAabb::from_points([DVec3::ZERO, dvec3(width, 0.0, height)]), 1.0, canvas);
        if projection.pixels_per_unit.floor() >= MIN_ROUNDED_SCALE_FRACTION * projection.pixels_per_unit {
            projection.pixels_per_unit = projection.pixels_per_unit.floor();
        }
        Self { origin: DVec2::ZERO, origin_pixel: projection.project(DVec3::ZERO).round(), ..projection }
    }
}

impl ScreenProjection for TopDownProjection {
    fn project(&self, point: DVec3) -> Vec2 {
        self.origin_pixel + ((to_xz(point) - self.origin) * self.pixels_per_unit).as_vec2()
    }
}

fn to_xz(point: DVec3) -> DVec2 {
    dvec2(point.x, point.z)
}

impl RouteImage<'_> {
    /// Renders an 8-connected tile map. Waypoints must be converted with [`RouteImage::tile_center`].
    pub fn render_octile_map(&self, tiles: &Tiles, map: &TileMap) -> Result<RenderedMap, FrameSizeError> {
        if self.style == MapStyle::Search {
            // A traced search has a node on every tile, so the subgoal graph is not drawn.
            let (rendered, tile_pixels) = self.render_tiles(tiles, &[], &[])?;
            return Ok(RenderedMap { node_layout: NodeLayout::Tiles { tile_pixels }, ..rendered });
        }
        let edges: Vec<_> = map.edges().into_iter().map(|edge| edge.map(Self::tile_center)).collect();
        let drawn_edges = if edges.len() <= NavigationGraph::MAX_EDGES { &edges[..] } else { &[] };
        Ok(self.render_tiles(tiles, drawn_edges, edges.as_flattened())?.0)
    }

    /// Renders a tile map for any-angle pathfinding. `navmesh` must have been built from `tiles`.
    pub fn render_any_angle_map(&self, tiles: &Tiles, navmesh: &Ground) -> Result<RenderedMap, FrameSizeError> {
        let mut graph = NavigationGraph::default();
        graph.add_navmesh(navmesh, UprightBasis::default());
        Ok(self.render_tiles(tiles, &graph.collect_edges_if_complete(), graph.nodes())?.0)
    }

    /// The center of a tile in map coordinates.
    pub fn tile_center([x, y]: [i32; 2]) -> DVec3 {
        dvec3(f64::from(x) + 0.5, 0.0, f64::from(y) + 0.5)
    }

    /// Returns the map, and the width of a tile in pixels. `nodes` may contain duplicates.
    fn render_tiles(
        &self,
        tiles: &Tiles,
        edges: &[[DVec3; 2]],
        nodes: &[DVec3],
    ) -> Result<(RenderedMap, f32), FrameSizeError> {
        let mut canvas = RouteCanvas::new(self)?;
        let projection = TopDownProjection::fit_tiles(tiles, &canvas);
        let palette = draw_tile_costs(tiles, &projection, self.style, &mut canvas);
        let mut node_pixels: Vec<_> = nodes.iter().map(|&node| projection.project(node)).collect();
        node_pixels.sort_unstable_by_key(|pixel| pixel.to_array().map(f32::to_bits));
        node_pixels.dedup();
        canvas.draw_search_graph(&projection, edges.iter().copied(), &node_pixels);
        let (origin, tile_pixels) = (projection.origin_pixel, projection.pixels_per_unit as f32);
        let tile_markings = (self.style == MapStyle::Search)
            .then(|| render_tile_markings(tiles, &palette, (origin, tile_pixels), self.size))
            .transpose()?;
        Ok((RenderedMap { tile_markings, ..canvas.into_map(projection, palette, node_pixels.len()) }, tile_pixels))
    }

    /// Renders a directed graph, whose `edges` are pairs of indices into the positions in `nodes`. If it has at most
    /// [`Self::MAX_LABELED_NODES`] nodes, they are labeled with `node_name`.
    pub fn render_graph(
        &self,
        nodes: &[DVec3],
        edges: &[[u32; 2]],
        node_name: impl Fn(u32) -> String,
    ) -> Result<RenderedMap, FrameSizeError> {
        let mut canvas = RouteCanvas::new(self)?;
        let bounds =
            DAabb::from_points(nodes.iter().copied().chain(self.queries.iter().flat_map(|query| query.endpoints)));
        let fill_fraction = if nodes.len() <= Self::MAX_LABELED_NODES { LABELED_GRAPH_FILL_FRACTION } else { 1.0 };
        let projection = TopDownProjection::fit_bounds(bounds, fill_fraction, &canvas);
        canvas.draw_graph_map(&projection, nodes, edges, node_name);
        Ok(canvas.into_map(projection, CostPalette::default(), nodes.len()))
    }

    /// Returns positions on the unit circle, for a graph without coordinates. Returns `None` for more than
    /// [`Self::MAX_LABELED_NODES`] nodes, where that layout is unreadable.
    pub fn compute_circular_layout(node_count: usize) -> Option<Vec<DVec3>> {
        let to_position = |angle: f64| dvec3(libm::sin(angle), 0.0, -libm::cos(angle));
        (node_count <= Self::MAX_LABELED_NODES)
            .then(|| (0..node_count).map(|index| to_position(TAU * index as f64 / node_count as f64)).collect())
    }
}

/// Fills the tiles with the colors of their costs, with one quad for each horizontal span of equal cost.
fn draw_tile_costs(
    tiles: &Tiles,
    projection: &TopDownProjection,
    style: MapStyle,
    canvas: &mut RouteCanvas,
) -> CostPalette {
    let [width, height] = tiles.size().map(|length| length as i32);
    // Tiles that are smaller than a pixel are subsampled.
    let stride = (1.0 / projection.pixels_per_unit).max(1.0) as usize;
    let mut spans = Vec::new();
    for y in (0..height).step_by(stride) {
        let row: Vec<_> = (0..width).step_by(stride).map(|x| (x, tiles.cost([x, y]))).collect();
        for span in row.chunk_by(|left, right| left.1 == right.1) {
            let (start_x, cost) = span[0];
            let end_x = (span[span.len() - 1].0 + stride as i32).min(width);
            let center_y = f64::from(y) + 0.5 * stride as f64;
            spans.push(([start_x, end_x].map(|x| projection.project(dvec3(x.into(), 0.0, center_y))), cost));
        }
    }
    let palette = CostPalette::new(spans.iter().map(|&(_, cost)| cost), UNIT_COST_COLOR, style);
    if style == MapStyle::Search && stride == 1 {
        // A search fills whole pixels. Antialiased tiles would leave a light fringe between it and the obstacles.
        let half_height = Vec2::Y * 0.5 * projection.pixels_per_unit as f32;
        for &([left, right], cost) in &spans {
            fill_tile_rectangle(&mut canvas.frame, [left - half_height, right + half_height], palette.get_color(cost));
        }
        return palette;
    }
    let row_height = (projection.pixels_per_unit * stride as f64) as f32 + ROW_OVERLAP_PIXELS;
    let mut overlay = OverlayMesh::default();
    spans.iter().for_each(|&(endpoints, cost)| overlay.add_segment(endpoints, row_height, palette.get_color(cost)));
    canvas.draw_overlay(&overlay, 1.0);
    palette
}
