//! The layers that all route images share: the graph, the routes, their endpoints and the legend.

use super::palette::CostPalette;
use super::rendered_map::{NodeLayout, RenderedMap};
use super::route_image::{MapStyle, RouteImage};
use crate::escape_control_characters;
use crate::math::{Color, DVec3, Vec2, vec2};
use crate::output::debug_draw::batched::{BatchedDebugDraw, ScreenProjection};
use crate::output::debug_draw::overlay_mesh::{BACKGROUND_COLOR, FOREGROUND_COLOR, OverlayMesh, measure_label_width};
use crate::output::debug_draw::{RouteStyle, draw_edges, draw_nodes, draw_routes};
use crate::render::{Frame, FrameSizeError, Renderer};

pub const ROUTE_COLOR: Color = Color::rgb(0xe0, 0x10, 0x60);
const START_COLOR: Color = Color::rgb(0x00, 0x9a, 0x44);
const GOAL_COLOR: Color = Color::rgb(0x10, 0x40, 0xe0);
const SEARCH_GRAPH_EDGE_COLOR: Color = Color::rgb(0x20, 0x60, 0x70);
const MAP_EDGE_COLOR: Color = Color::rgb(0x6c, 0x78, 0x88);
/// The color of every edge of a map under a search.
const NEUTRAL_EDGE_COLOR: Color = Color::rgb(0xb4, 0xb4, 0xb4);
/// An image that is less than ten times this high has no legend.
const LEGEND_HEIGHT_PIXELS: f32 = 36.0;
/// The total margin around the map, as a fraction of the shorter side of the viewport.
const MARGIN_FRACTION: f32 = 0.04;
/// Line widths and marker sizes are given for an image whose shorter side has this length, and scale with it.
const REFERENCE_IMAGE_PIXELS: f32 = 900.0;
/// Above this count, routes are drawn as thin lines without outlines.
const MAX_BOLD_ROUTES: usize = 20;
/// The length of a dash, and of the gap after it.
const DASH_PIXELS: f32 = 6.0;
/// A bold route is subdivided into pieces of this length, each of which is tested for occlusion.
const SUBDIVISION_PIXELS: f32 = 2.0;
/// Bounds the work for a route segment that extends far outside the image.
const MAX_SUBDIVISIONS: f32 = 1e4;

/// The frame of a route image while it is being drawn.
pub struct RouteCanvas<'a> {
    image: &'a RouteImage<'a>,
    pub frame: Frame,
    pub renderer: Renderer,
    /// See [`RenderedMap::node_labels`].
    node_labels: Vec<(String, Vec2)>,
}

impl<'a> RouteCanvas<'a> {
    /// Creates a canvas that is cleared to the background color.
    pub fn new(image: &'a RouteImage) -> Result<Self, FrameSizeError> {
        let mut frame = Frame::new(image.size[0], image.size[1])?;
        frame.pixels_mut().fill(BACKGROUND_COLOR.0);
        Ok(Self::from_frame(image, frame))
    }

    fn from_frame(image: &'a RouteImage, frame: Frame) -> Self {
        Self { image, frame, renderer: Renderer::with_simd(image.simd), node_labels: Vec::new() }
    }

    pub fn size(&self) -> Vec2 {
        Vec2::from(self.image.size.map(|length| length as f32))
    }

    fn has_legend(&self) -> bool {
        self.image.style == MapStyle::Routes && self.size().y >= 10.0 * LEGEND_HEIGHT_PIXELS
    }

    fn select_edge_color(&self, route_style_color: Color) -> Color {
        if self.image.style == MapStyle::Search { NEUTRAL_EDGE_COLOR } else { route_style_color }
    }

    /// The center and size of the area that shows the map, in pixels.
    pub fn viewport(&self) -> (Vec2, Vec2) {
        let size = self.size() - Vec2::Y * if self.has_legend() { LEGEND_HEIGHT_PIXELS } else { 0.0 };
        (0.5 * size, size - MARGIN_FRACTION * size.min_element())
    }

    pub fn draw_overlay(&mut self, overlay: &OverlayMesh, opacity: f32) {
        overlay.draw(&mut self.frame, &mut self.renderer, opacity);
    }

    /// Draws the search graph of a tile map or a navmesh. The edges become more transparent, and the nodes smaller,
    /// as their density in the image increases.
    pub fn draw_search_graph(
        &mut self,
        projection: &impl ScreenProjection,
        edges: impl IntoIterator<Item = [DVec3; 2]>,
        node_pixels: &[Vec2],
    ) {
        let (mut edge_overlay, mut node_overlay) = (OverlayMesh::default(), OverlayMesh::default());
        let viewport_area = self.viewport().1.element_product();
        let edge_color = self.select_edge_color(SEARCH_GRAPH_EDGE_COLOR);
        draw_edges(&mut BatchedDebugDraw::new(&mut edge_overlay, projection), edges, 1.0, edge_color);
        self.draw_overlay(&edge_overlay, (0.03 * viewport_area / edge_overlay.total_line_length()).clamp(0.12, 0.35));

        // There may be millions of nodes, so each is a square of two triangles instead of a disk.
        let node_size = (0.1 * (viewport_area / node_pixels.len() as f32).sqrt()).clamp(1.0, 3.5);
        for node in node_pixels {
            let segment = [-0.5, 0.5].map(|offset| node + Vec2::X * offset * node_size);
            node_overlay.add_segment(segment, node_size, FOREGROUND_COLOR);
        }
        self.draw_overlay(&node_overlay, 0.5);
    }

    /// Draws a graph that is itself the map. `edges` holds indices into `nodes`.
    pub fn draw_graph_map(
        &mut self,
        projection: &impl ScreenProjection,
        nodes: &[DVec3],
        edges: &[[u32; 2]],
        node_name: impl Fn(u32) -> String,
    ) {
        let (mut overlay, is_labeled) = (OverlayMesh::default(), nodes.len() <= RouteImage::MAX_LABELED_NODES);
        let segments = edges.iter().map(|edge| edge.map(|index| nodes[index as usize]));
        let (width, color) = (if is_labeled { 1.6 } else { 1.0 }, self.select_edge_color(MAP_EDGE_COLOR));
        draw_edges(&mut BatchedDebugDraw::new(&mut overlay, projection), segments.clone(), width, color);
        if is_labeled {
            for segment in segments {
                let [start, end] = segment.map(|point| projection.project(point));
                let (tip, back) = (start.lerp(end, 0.8), 9.0 * (start - end).normalize_or_zero());
                let arrowhead = [tip + back + 0.5 * back.perp(), tip, tip + back - 0.5 * back.perp()];
                overlay.add_polyline(&arrowhead, width, color);
            }
            draw_nodes(&mut BatchedDebugDraw::new(&mut overlay, projection), nodes, 9.0, FOREGROUND_COLOR);
            for (index, &node) in (0..).zip(nodes) {
                let (name, center) = (node_name(index), projection.project(node) - vec2(0.0, 24.0));
                match self.image.style {
                    MapStyle::Routes => overlay.add_label(&name, center, 0.5),
                    MapStyle::Search => self.node_labels.push((escape_control_characters(&name), center)),
                }
            }
        }
        self.draw_overlay(&overlay, 1.0);
    }

    /// Ends the drawing of a map whose search graph has `node_count` nodes.
    pub fn into_map(
        self,
        projection: impl ScreenProjection + 'static,
        palette: CostPalette,
        node_count: usize,
    ) -> RenderedMap {
        let node_layout = NodeLayout::Points { node_count };
        RenderedMap {
            frame: self.frame,
            projection: Box::new(projection),
            palette,
            node_layout,
            tile_markings: None,
            node_labels: self.node_labels,
        }
    }

    fn finish(mut self, projection: &impl ScreenProjection, palette: &CostPalette) -> Frame {
        let (mut overlay, queries) = (OverlayMesh::default(), self.image.queries);
        let scale = (self.size().min_element() / REFERENCE_IMAGE_PIXELS).clamp(0.5, 4.0);
        if queries.len() <= MAX_BOLD_ROUTES {
            queries.iter().for_each(|query| draw_bold_route(&mut overlay, projection, &query.waypoints, scale));
        } else {
            let routes = queries.iter().map(|query| {
                let mut waypoints: Vec<_> =
                    query.waypoints.iter().map(|&point| (point, projection.project(point))).collect();
                // Merges consecutive waypoints in the same block of 2x2 pixels.
                waypoints.dedup_by_key(|(_, pixel)| (*pixel / 2.0).floor());
                waypoints.into_iter().map(|(point, pixel)| (point, pixel.as_ivec2()))
            });
            let style = RouteStyle { line_width: 1.2 * scale, waypoint_diameter: None, color: ROUTE_COLOR };
            draw_routes(&mut BatchedDebugDraw::new(&mut overlay, projection), routes, style);
        }
        for (endpoint_index, color) in [START_COLOR, GOAL_COLOR].into_iter().enumerate() {
            let pixels = queries.iter().map(|query| projection.project(query.endpoints[endpoint_index]));
            for pixel in pixels.filter(|pixel| pixel.abs().cmple(2.0 * self.size()).all()) {
                match queries.len() {
                    ..=MAX_BOLD_ROUTES => draw_endpoint_marker(&mut overlay, pixel, scale, color),
                    _ => overlay.add_disk(pixel, 3.5 * scale, color),
                }
            }
        }
        if self.has_legend() {
            self.draw_legend(&mut overlay, palette);
        }
        self.draw_overlay(&overlay, 1.0);
        self.frame
    }

    fn draw_legend(&self, overlay: &mut OverlayMesh, palette: &CostPalette) {
        let (size, caption) = (self.size(), self.image.caption);
        let mut cursor = vec2(20.0, size.y - 0.5 * LEGEND_HEIGHT_PIXELS);
        overlay.add_rectangle(vec2(0.0, size.y - LEGEND_HEIGHT_PIXELS), size, BACKGROUND_COLOR);
        overlay.add_label(caption, cursor.with_x(size.x - 12.0), 1.0);
        // Adds the label of the next entry and returns the center of its symbol, unless it would overlap the caption.
        let mut add_entry = |overlay: &mut OverlayMesh, text: &str| {
            let center = cursor;
            cursor.x += 44.0 + measure_label_width(text);
            (cursor.x < size.x - measure_label_width(caption)).then(|| {
                overlay.add_label(text, center + Vec2::X * 14.0, 0.0);
                center
            })
        };
        if !self.image.queries.is_empty() {
            for (text, color) in [("start", START_COLOR), ("goal", GOAL_COLOR)] {
                if let Some(center) = add_entry(overlay, text) {
                    draw_endpoint_marker(overlay, center, 1.0, color);
                }
            }
        }
        for &(cost, color) in palette.entries() {
            if let Some(center) = add_entry(overlay, &CostPalette::format_label(cost)) {
                overlay.add_rectangle(center - 8.0, center + 8.0, color);
            }
        }
    }
}

impl RouteImage<'_> {
    /// Draws the routes, their endpoints and the legend over `map`, which must have been rendered from this image.
    pub fn draw_routes(&self, map: RenderedMap) -> Frame {
        RouteCanvas::from_frame(self, map.frame).finish(&map.projection, &map.palette)
    }
}

fn draw_endpoint_marker(overlay: &mut OverlayMesh, center: Vec2, scale: f32, color: Color) {
    overlay.add_disk(center, 19.0 * scale, BACKGROUND_COLOR);
    overlay.add_disk(center, 14.0 * scale, color);
}

/// Draws a route with an outline in the background color. Occluded parts are thinner and dashed.
pub fn draw_bold_route(overlay: &mut OverlayMesh, projection: &impl ScreenProjection, waypoints: &[DVec3], scale: f32) {
    let (mut segments, mut arc_length) = (Vec::new(), 0.0);
    for &[start, end] in waypoints.array_windows() {
        let length = projection.project(start).distance(projection.project(end));
        let piece_count = (length / SUBDIVISION_PIXELS).ceil().clamp(1.0, MAX_SUBDIVISIONS);
        let interpolate = |index: f32| start.lerp(end, f64::from(index / piece_count));
        for index in (0..piece_count as u32).map(|index| index as f32) {
            arc_length += length / piece_count;
            let is_occluded = projection.is_occluded(interpolate(index + 0.5));
            if !is_occluded || arc_length % (2.0 * DASH_PIXELS * scale) < DASH_PIXELS * scale {
                let endpoints = [index, index + 1.0].map(|index| projection.project(interpolate(index)));
                segments.push((endpoints, if is_occluded { 0.6 * scale } else { scale }));
            }
        }
    }
    for (width, color) in [(6.0, BACKGROUND_COLOR), (3.6, ROUTE_COLOR)] {
        segments.iter().for_each(|(endpoints, scale)| overlay.add_polyline(endpoints, width * scale, color));
    }
}
