//! Draws one search over its map. The closed set only grows, so each frame adds its new nodes to a persistent layer.

use std::ops::Range;

use super::TracedQuery;
use super::style::{self, OPEN_COLOR, TEXT_HEIGHTS_PIXELS, draw_centered_text, fill_pixels, fill_tile_rectangle};
use crate::math::{Color, DVec3, Vec2};
use crate::output::debug_draw::overlay_mesh::{BACKGROUND_COLOR, FOREGROUND_COLOR, OverlayMesh};
use crate::output::routes::canvas::{ROUTE_COLOR, draw_bold_route};
use crate::output::routes::rendered_map::{NodeLayout, RenderedMap};
use crate::output::routes::route_image::RouteImage;
use crate::pathfinding::SearchTrace;
use crate::render::{Frame, Renderer};

/// Line widths and marker sizes are given for text of this height, and scale with it.
const REFERENCE_TEXT_PIXELS: f32 = 20.0;
/// The diameter of a node, as a fraction of the distance between nodes if they were spread evenly over the map.
const NODE_SPACING_FRACTION: f32 = 0.25;
const MAX_NODE_PIXELS: f32 = 11.0;
/// A smaller closed node is drawn only as the end of its tree edge.
const MIN_CLOSED_NODE_PIXELS: f32 = 3.0;
/// The open set is a thin frontier, so its squares and tiles are enlarged to these sizes.
const MIN_OPEN_NODE_PIXELS: f32 = 6.0;
const MIN_OPEN_TILE_PIXELS: f32 = 3.0;
/// Open tiles of at least this width have a dark outline, which distinguishes them in grayscale.
const MIN_OUTLINED_OPEN_TILE_PIXELS: f32 = 8.0;
/// The width of a tree edge, as a fraction of the diameter of a node.
const EDGE_WIDTH_FRACTION: f32 = 0.22;
const MIN_EDGE_PIXELS: f32 = 1.5;
/// The height of the number that gives a node's order of expansion.
const NUMBER_PIXELS: f32 = TEXT_HEIGHTS_PIXELS[0];
/// The diameter of a node that holds a number of two digits.
const NUMBERED_NODE_PIXELS: f32 = 24.0;
/// The largest disk under the number of a tile on the route, which holds four digits.
const MAX_NUMBERED_TILE_DISK_PIXELS: f32 = 32.0;
/// Points have numbers only if no two are closer than this, so that no node covers another's number.
const MIN_NUMBERED_NODE_DISTANCE_PIXELS: f32 = 21.0;
/// The width of the ring around a closed node on the route.
const ROUTE_RING_PIXELS: f32 = 2.5;
/// A node is on the route if it is within this distance of it, in map units.
const ROUTE_TOLERANCE: f64 = 1e-6;

/// Returns whether each closed node of `trace` can show its order of expansion as a number.
pub fn has_space_for_numbers(trace: &SearchTrace<DVec3>, map: &RenderedMap) -> bool {
    match map.node_layout {
        NodeLayout::Tiles { tile_pixels } => {
            let widest_number = Frame::measure_text(&trace.expansions.len().max(100).to_string(), NUMBER_PIXELS);
            widest_number.x + 2.0 * ROUTE_RING_PIXELS <= tile_pixels
        }
        NodeLayout::Points { node_count } if node_count <= RouteImage::MAX_LABELED_NODES => {
            let pixels: Vec<_> = trace.points.iter().map(|&point| map.projection.project(point)).collect();
            pixels.iter().enumerate().all(|(index, pixel)| {
                pixels[..index].iter().all(|other| pixel.distance(*other) >= MIN_NUMBERED_NODE_DISTANCE_PIXELS)
            })
        }
        NodeLayout::Points { .. } => false,
    }
}

pub struct Panel<'a> {
    search: &'a TracedQuery,
    map: &'a RenderedMap,
    /// The map, with the closed tiles or the search tree after `step_count` expansions.
    closed_layer: Frame,
    step_count: usize,
    /// The projection of each point of the trace.
    pixels: Vec<Vec2>,
    /// The open set after `step_count` expansions, as indices into `pixels`.
    open_nodes: Vec<usize>,
    is_closed: Vec<bool>,
    /// The width of a tile, or the diameter of a point.
    node_pixels: f32,
    /// Whether closed nodes show their order of expansion as a number.
    is_numbered: bool,
    text_height: f32,
}

impl<'a> Panel<'a> {
    pub fn new(search: &'a TracedQuery, map: &'a RenderedMap, image_size: [u32; 2], is_numbered: bool) -> Self {
        let (trace, text_height) = (&search.trace, style::select_text_height(image_size));
        let mut closed_layer = map.frame.clone();
        let node_pixels = match map.node_layout {
            NodeLayout::Tiles { tile_pixels } => tile_pixels,
            NodeLayout::Points { node_count } => {
                map.tile_markings.iter().for_each(|markings| closed_layer.composite(markings, 1.0));
                let diameter = NODE_SPACING_FRACTION * (map.frame.pixels().len() as f32 / node_count as f32).sqrt();
                diameter.min(MAX_NODE_PIXELS * text_height / REFERENCE_TEXT_PIXELS)
            }
        };
        Self {
            search,
            map,
            closed_layer,
            step_count: 0,
            pixels: trace.points.iter().map(|&point| map.projection.project(point)).collect(),
            open_nodes: (0..trace.count_opened(0)).collect(),
            is_closed: vec![false; trace.points.len()],
            node_pixels,
            is_numbered,
            text_height,
        }
    }

    /// Renders the state after `step_count` expansions, which must not decrease between calls.
    pub fn render(&mut self, step_count: usize, renderer: &mut Renderer) -> Frame {
        self.advance(step_count.min(self.search.trace.expansions.len()), renderer);
        let (mut frame, mut overlay) = (self.closed_layer.clone(), OverlayMesh::default());
        if self.is_tiled() {
            self.draw_open_tiles(&mut frame);
            self.map.tile_markings.iter().for_each(|markings| frame.composite(markings, 1.0));
        } else {
            self.add_open_points(&mut overlay);
        }
        // The start is always first, and has a letter instead of a number.
        let numbered_steps = 1..if self.is_numbered { self.step_count } else { 0 };
        for step in numbered_steps.clone().filter(|_| !self.is_tiled()) {
            overlay.add_disk(self.get_pixel(step), NUMBERED_NODE_PIXELS, self.get_color(step));
        }
        if self.is_finished() {
            self.add_route(&mut overlay);
        }
        let endpoints = self.search.query.endpoints.map(|point| self.map.projection.project(point));
        let size = Vec2::from(frame.size().map(|length| length as f32));
        let markers = endpoints.into_iter().zip(["S", "G"]).filter(|(pixel, _)| pixel.abs().cmple(2.0 * size).all());
        markers.clone().for_each(|(pixel, _)| style::add_endpoint_disk(&mut overlay, pixel, self.text_height));
        overlay.draw(&mut frame, renderer, 1.0);
        for (name, center) in &self.map.node_labels {
            style::draw_outlined_text(&mut frame, name, *center, self.text_height.min(REFERENCE_TEXT_PIXELS));
        }
        for step in numbered_steps {
            let color = style::get_closed_text_color(self.get_fraction(step));
            draw_centered_text(&mut frame, &(step + 1).to_string(), self.get_pixel(step), NUMBER_PIXELS, color);
        }
        markers.for_each(|(pixel, letter)| {
            draw_centered_text(&mut frame, letter, pixel, self.text_height, BACKGROUND_COLOR)
        });
        frame
    }

    /// Returns titles for the last rendered state, from the most detailed to the shortest.
    pub fn format_titles(&self) -> [String; 4] {
        let (algorithm, count, open_count) = (self.search.trace.algorithm, self.step_count, self.open_nodes.len());
        let title = format!("{algorithm}: {count} expansion{}", if count == 1 { "" } else { "s" });
        let result = if self.is_finished() { format!(", {}", self.search.caption) } else { String::new() };
        [
            format!("{title}, {open_count} open{result}"),
            format!("{title}{result}"),
            title,
            format!("{algorithm}: {count}"),
        ]
    }

    fn is_finished(&self) -> bool {
        self.step_count == self.search.trace.expansions.len()
    }

    fn is_tiled(&self) -> bool {
        matches!(self.map.node_layout, NodeLayout::Tiles { .. })
    }

    fn get_pixel(&self, step: usize) -> Vec2 {
        self.pixels[self.search.trace.expansions[step].node]
    }

    fn get_fraction(&self, step: usize) -> f32 {
        step as f32 / (self.search.trace.expansions.len().max(2) - 1) as f32
    }

    fn get_color(&self, step: usize) -> Color {
        style::get_closed_color(self.get_fraction(step))
    }

    /// Applies the expansions up to `step_count` to the open set and to `closed_layer`.
    fn advance(&mut self, step_count: usize, renderer: &mut Renderer) {
        let (trace, steps) = (&self.search.trace, self.step_count..step_count);
        trace.expansions[steps.clone()].iter().for_each(|step| self.is_closed[step.node] = true);
        self.open_nodes.extend(trace.count_opened(steps.start)..trace.count_opened(steps.end));
        self.open_nodes.retain(|&node| !self.is_closed[node]);
        self.step_count = step_count;
        if self.is_tiled() {
            for step in steps {
                let (center, color) = (self.get_pixel(step), self.get_color(step));
                fill_tile_rectangle(&mut self.closed_layer, get_corners(center, self.node_pixels), color);
            }
        } else if !steps.is_empty() {
            self.build_tree_overlay(steps).draw(&mut self.closed_layer, renderer, 1.0);
        }
    }

    /// Returns the nodes that `steps` close, each with the edge from its parent.
    fn build_tree_overlay(&self, steps: Range<usize>) -> OverlayMesh {
        let mut overlay = OverlayMesh::default();
        let edge_width = (EDGE_WIDTH_FRACTION * self.node_pixels).max(MIN_EDGE_PIXELS);
        for step in steps.clone() {
            if let Some(parent) = self.search.trace.expansions[step].parent {
                overlay.add_segment([self.pixels[parent], self.get_pixel(step)], edge_width, self.get_color(step));
            }
        }
        if self.node_pixels >= MIN_CLOSED_NODE_PIXELS {
            steps.for_each(|step| overlay.add_disk(self.get_pixel(step), self.node_pixels, self.get_color(step)));
        }
        overlay
    }

    /// Adds the route. The closed nodes that it would hide are repeated over it, each in a ring.
    fn add_route(&self, overlay: &mut OverlayMesh) {
        let TracedQuery { query, trace, .. } = self.search;
        draw_bold_route(overlay, &self.map.projection, &query.waypoints, self.text_height / REFERENCE_TEXT_PIXELS);
        let diameter = match (self.is_tiled(), self.is_numbered) {
            (true, true) => (self.node_pixels - 2.0 * ROUTE_RING_PIXELS).min(MAX_NUMBERED_TILE_DISK_PIXELS),
            (false, true) => NUMBERED_NODE_PIXELS,
            (false, false) if self.node_pixels >= MIN_OPEN_NODE_PIXELS => self.node_pixels,
            _ => return,
        };
        for (step, expansion) in trace.expansions.iter().enumerate().skip(1) {
            let point = trace.points[expansion.node];
            let contains_point = |&[start, end]: &[DVec3; 2]| {
                start.distance(point) + point.distance(end) - start.distance(end) <= ROUTE_TOLERANCE
            };
            // A route on tiles lists only its turns. On other maps, an edge may pass over a node that it does not use.
            let is_on_route = if self.is_tiled() {
                query.waypoints.array_windows().any(contains_point)
            } else {
                query.waypoints.iter().any(|waypoint| waypoint.distance(point) <= ROUTE_TOLERANCE)
            };
            if is_on_route {
                overlay.add_disk(self.get_pixel(step), diameter + 2.0 * ROUTE_RING_PIXELS, ROUTE_COLOR);
                overlay.add_disk(self.get_pixel(step), diameter, self.get_color(step));
            }
        }
    }

    /// Fills the open tiles. Small ones are enlarged, but only over pixels that are not closed.
    fn draw_open_tiles(&self, frame: &mut Frame) {
        let centers = self.open_nodes.iter().map(|&node| self.pixels[node]);
        if self.node_pixels < MIN_OPEN_TILE_PIXELS {
            let get_color = |[x, y]: [u32; 2]| {
                let index = y as usize * self.map.frame.size()[0] as usize + x as usize;
                let color = self.closed_layer.pixels()[index];
                if color == self.map.frame.pixels()[index] { OPEN_COLOR } else { Color(color) }
            };
            for center in centers.clone() {
                fill_pixels(frame, get_corners(center, MIN_OPEN_TILE_PIXELS), get_color);
            }
        }
        for [min, max] in centers.map(|center| get_corners(center, self.node_pixels)) {
            if self.node_pixels >= MIN_OUTLINED_OPEN_TILE_PIXELS {
                fill_tile_rectangle(frame, [min, max + 1.0], FOREGROUND_COLOR);
                fill_tile_rectangle(frame, [min + 1.0, max], OPEN_COLOR);
            } else {
                fill_tile_rectangle(frame, [min, max], OPEN_COLOR);
            }
        }
    }

    fn add_open_points(&self, overlay: &mut OverlayMesh) {
        let side =
            if self.is_numbered { 0.8 * NUMBERED_NODE_PIXELS } else { self.node_pixels.max(MIN_OPEN_NODE_PIXELS) };
        // The start and the goal have their own markers.
        let is_endpoint = |node: usize| self.search.query.endpoints.contains(&self.search.trace.points[node]);
        for &node in self.open_nodes.iter().filter(|&&node| !is_endpoint(node)) {
            style::add_open_square(overlay, self.pixels[node], side);
        }
    }
}

/// Returns the minimum and maximum corners of a square.
fn get_corners(center: Vec2, side: f32) -> [Vec2; 2] {
    [center - 0.5 * side, center + 0.5 * side]
}
