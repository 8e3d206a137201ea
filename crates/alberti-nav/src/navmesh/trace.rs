//! Traced path queries on a navmesh.

use alberti_core::math::DVec3;

use super::ground::Ground;
use crate::search::{Algorithm, TracedRoute, trace_query};

impl Ground {
    /// Like [`Ground::route`], but also records the search. Its nodes are the start, the goal and [`Ground::nodes`],
    /// and its heuristic is the straight-line distance at the lowest cost per meter.
    pub fn trace_search(&self, from: DVec3, to: DVec3, algorithm: Algorithm) -> TracedRoute<DVec3> {
        let endpoints =
            [from, to].map(|point| self.locate_point(point).map_or(point, |location| self.world_position(location)));
        let to_position = |node: u32| self.world_position(self.nodes[node as usize].location());
        let scale = self.fixed_point_scale / self.surface.cell_size();
        trace_query(algorithm, Some(endpoints), scale, to_position, |search| self.route(from, to, search))
    }
}
