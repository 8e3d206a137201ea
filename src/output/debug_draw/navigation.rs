//! Debug drawing of navmeshes, graphs and routes, for both route images and the preview.

use std::collections::HashSet;
use std::hash::Hash;

use alberti_core::debug_draw::DebugDraw;

use crate::math::{Color, DVec3};
use crate::pathfinding::{GraphMap, Ground};
use crate::scene::UprightBasis;

/// The nodes and edges of waypoint graphs and of navmesh visibility graphs, cached for drawing.
#[derive(Clone, Debug, Default)]
pub struct NavigationGraph {
    nodes: Vec<DVec3>,
    /// Indices into `nodes`.
    edges: Vec<[usize; 2]>,
    /// Whether edges beyond [`Self::MAX_EDGES`] were dropped.
    is_truncated: bool,
}

impl NavigationGraph {
    /// The maximum number of edges that are stored. More would be slow to enumerate, and would hide the map.
    pub const MAX_EDGES: usize = 60_000;

    /// Appends the visibility graph of `navmesh`, converted to world space with `basis`.
    pub fn add_navmesh(&mut self, navmesh: &Ground, basis: UprightBasis) {
        self.append(navmesh.nodes().map(|node| basis.to_world(node)), navmesh.edges());
    }

    /// Appends `graph`, unless its nodes have no positions.
    pub fn add_waypoint_graph(&mut self, graph: &GraphMap) {
        if !graph.positions().is_empty() {
            let edges = graph.edges().map(|edge| [edge.from as usize, edge.to as usize]);
            self.append(graph.positions().iter().copied(), edges);
        }
    }

    fn append(&mut self, nodes: impl Iterator<Item = DVec3>, edges: impl Iterator<Item = [usize; 2]>) {
        let first_node = self.nodes.len();
        let mut edges = edges.map(|edge| edge.map(|index| first_node + index));
        self.edges.extend(edges.by_ref().take(Self::MAX_EDGES - self.edges.len()));
        self.is_truncated = self.is_truncated || edges.next().is_some();
        self.nodes.extend(nodes);
    }

    /// The position of each node.
    pub fn nodes(&self) -> &[DVec3] {
        &self.nodes
    }

    /// The endpoints of each stored edge.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = [DVec3; 2]> {
        self.edges.iter().map(|edge| edge.map(|index| self.nodes[index]))
    }

    /// The endpoints of every edge, or an empty list if there are more than [`Self::MAX_EDGES`].
    pub(crate) fn collect_edges_if_complete(&self) -> Vec<[DVec3; 2]> {
        if self.is_truncated { Vec::new() } else { self.edges().collect() }
    }
}

/// Draws each edge of a graph as a line that is `width` pixels wide.
pub fn draw_edges(draw: &mut impl DebugDraw, edges: impl IntoIterator<Item = [DVec3; 2]>, width: f32, color: Color) {
    edges.into_iter().for_each(|[start, end]| draw.draw_line(start, end, width, color));
}

/// Draws each node of a graph as a disk that is `diameter` pixels wide.
pub fn draw_nodes(draw: &mut impl DebugDraw, nodes: &[DVec3], diameter: f32, color: Color) {
    nodes.iter().for_each(|&node| draw.draw_point(node, diameter, color));
}

/// The appearance of routes in [`draw_routes`].
#[derive(Clone, Copy, Debug)]
pub struct RouteStyle {
    /// Width of the lines, in pixels.
    pub line_width: f32,
    /// Diameter in pixels of the disk at the end of each segment, or `None` for no disks.
    pub waypoint_diameter: Option<f32>,
    /// Color of the lines and disks.
    pub color: Color,
}

/// Draws many routes. Most of their segments coincide, so each distinct segment is drawn only once.
///
/// A route is a sequence of waypoints, each with a key. Two segments coincide if the keys of their endpoints are
/// equal: use the bits of the position for an exact match, or its pixel to merge segments that look the same.
pub fn draw_routes<Key: Copy + Eq + Hash>(
    draw: &mut impl DebugDraw,
    routes: impl IntoIterator<Item: IntoIterator<Item = (DVec3, Key)>>,
    style: RouteStyle,
) {
    let mut drawn_segments = HashSet::new();
    for route in routes {
        let mut previous = None;
        for (end, end_key) in route {
            if let Some((start, start_key)) = previous.replace((end, end_key))
                && drawn_segments.insert([start_key, end_key])
            {
                draw.draw_line(start, end, style.line_width, style.color);
                if let Some(diameter) = style.waypoint_diameter {
                    draw.draw_point(end, diameter, style.color);
                }
            }
        }
    }
}
