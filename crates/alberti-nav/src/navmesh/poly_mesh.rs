//! The half-edge representation of a mesh of convex polygons, and its builder.

use alberti_core::archive::Archive;
use alberti_core::huge_pages;
use alberti_core::math::{DVec2, Vec2};

use crate::index::NULL_INDEX;

/// A directed edge of a polygon, which lies to its left.
#[derive(Clone, Copy, Debug, Archive)]
pub struct HalfEdge {
    /// The position of its end vertex, in mesh space.
    pub end: Vec2,
    /// The next half-edge of the same polygon.
    pub next: u32,
    /// The opposite half-edge in the adjacent polygon, or [`NULL_INDEX`] at a wall.
    pub twin: u32,
    pub polygon: u32,
}

#[derive(Clone, Copy, Debug, Archive)]
pub struct Polygon {
    /// The half-open range of its half-edges' indices.
    pub edge_range: [u32; 2],
    /// The area id, which identifies the set of zones that cover it.
    pub area: u32,
    /// The heightfield region that it belongs to. A region never overlaps itself vertically.
    pub region: u32,
}

/// A position in mesh space, and a polygon that contains it.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct NavLocation {
    pub position: DVec2,
    pub polygon: u32,
}

/// Polygons whose adjacency has not been computed yet.
#[derive(Default)]
pub struct PolyMeshBuilder {
    pub(super) half_edges: Vec<HalfEdge>,
    /// The id of each half-edge's end vertex.
    vertex_ids: Vec<u32>,
    pub(super) polygons: Vec<Polygon>,
}

impl PolyMeshBuilder {
    pub fn with_capacity(half_edge_count: usize) -> Self {
        Self {
            half_edges: huge_pages::with_capacity(half_edge_count),
            vertex_ids: huge_pages::with_capacity(half_edge_count),
            polygons: Vec::new(),
        }
    }

    /// Adds a convex polygon from `(vertex id, position)` pairs in counterclockwise order. Two polygons are adjacent if
    /// they share two consecutive vertex ids.
    pub fn add_polygon(&mut self, vertices: impl Iterator<Item = (u32, Vec2)>, area: u32, region: u32) {
        let (first_edge, polygon) = (self.half_edges.len() as u32, self.polygons.len() as u32);
        for (vertex_id, end) in vertices {
            self.half_edges.push(HalfEdge { end, next: self.half_edges.len() as u32 + 1, twin: NULL_INDEX, polygon });
            self.vertex_ids.push(vertex_id);
        }
        self.half_edges.last_mut().into_iter().for_each(|last| last.next = first_edge);
        self.polygons.push(Polygon { edge_range: [first_edge, self.half_edges.len() as u32], area, region });
    }

    /// Sets the twin of every half-edge that has one.
    pub(super) fn build_adjacency(&mut self) {
        // Each vertex has a linked list of the half-edges that end at it, each identified by its predecessor's index.
        let mut list_heads =
            huge_pages::zeroed::<u32>(self.vertex_ids.iter().max().map_or(0, |&max_id| max_id as usize + 1));
        let mut list_links = huge_pages::zeroed(self.half_edges.len());
        for predecessor in 0..self.half_edges.len() {
            let edge = self.half_edges[predecessor].next as usize;
            let (from, to) = (self.vertex_ids[predecessor] as usize, self.vertex_ids[edge]);
            // Links hold an index plus 1, so that zero terminates a list.
            let decode = |link: u32| (link as usize).checked_sub(1);
            let mut list = std::iter::successors(decode(list_heads[from]), |&index| decode(list_links[index]));
            if let Some(twin_predecessor) = list.find(|&index| self.vertex_ids[index] == to) {
                let twin = self.half_edges[twin_predecessor].next;
                (self.half_edges[edge].twin, self.half_edges[twin as usize].twin) = (twin, edge as u32);
            }
            list_links[predecessor] = std::mem::replace(&mut list_heads[to as usize], predecessor as u32 + 1);
        }
    }
}
