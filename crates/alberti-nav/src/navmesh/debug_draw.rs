//! A navmesh's polygons and visibility graph in world space, for debug drawing.

use alberti_core::math::DVec3;

use super::ground::Ground;
use crate::search::{EdgeScratch, SearchGraph};

impl Ground {
    /// The vertices of each convex polygon, with its cost per meter, which is infinite if it is impassable. Only the
    /// vertices lie on the floor: [`Ground::surface_points_at`] gives heights in the interior.
    pub fn polygons(&self) -> impl Iterator<Item = (Vec<DVec3>, f32)> {
        (0..).zip(&self.area_costs).map(|(polygon, &area_cost)| {
            let edges = self.surface.polygon_edges(polygon);
            (edges.map(|(_, _, end)| self.surface.world_from_mesh(end, polygon)).collect(), area_cost)
        })
    }

    /// The world-space position of each node of the visibility graph.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = DVec3> {
        self.nodes.iter().map(|node| self.world_position(node.location()))
    }

    /// The edges of the visibility graph, as pairs of indices into [`Ground::nodes`] with the lower index first.
    pub fn edges(&self) -> impl Iterator<Item = [usize; 2]> {
        let mut scratch = EdgeScratch::default();
        (0..self.nodes.len()).flat_map(move |node| {
            let mut pairs: Vec<_> =
                self.out_edges(node as u32, &mut scratch).iter().map(|edge| [node, edge.node as usize]).collect();
            pairs.retain(|pair| pair[0] < pair[1]);
            pairs.sort_unstable();
            pairs.dedup();
            pairs
        })
    }
}
