//! Changing the zone costs of a navmesh. Only the portals and nodes around the polygons whose cost changes are rebuilt.

use std::collections::BTreeMap;
use std::sync::Arc;

use alberti_core::Invalid;
use alberti_core::math::DAabb;

use super::ground::Ground;
use super::nodes::{Portal, VisibilityNode, add_vertex_nodes};
use super::surface::Surface;
use crate::cost::validate_area_cost;
use crate::index::NULL_INDEX;

/// A part of a navmesh that has changed, in world space.
#[derive(Clone, Copy, Debug)]
pub struct ChangedArea {
    pub bounds: DAabb,
    /// Whether it may have become more expensive or impassable.
    pub may_block: bool,
    /// Whether it may have become cheaper or passable.
    pub may_open: bool,
}

impl Ground {
    /// Returns this navmesh with other zone `costs`, as when a door opens or closes. It finds the same paths as the
    /// result of [`Ground::new`], is cheaper to create, and is not [preprocessed](Ground::prepare).
    pub fn with_costs(&self, costs: &[f32]) -> Result<Self, Invalid> {
        costs.iter().try_for_each(|&cost| validate_area_cost(cost))?;
        Self::from_graph_builder(self.surface.clone(), costs, |_, area_costs| self.patch_graph(area_costs))
            .with_links(&self.links)
    }

    /// The areas whose cost differs in `other`; `None` unless both have the same surface and links.
    pub(crate) fn find_cost_changes(&self, other: &Self) -> Option<Vec<ChangedArea>> {
        (Arc::ptr_eq(&self.surface, &other.surface) && self.links == other.links).then_some(())?;
        let mut changes = BTreeMap::new();
        for polygon in self.find_changed_polygons(&other.area_costs) {
            let may_open = other.area_costs[polygon as usize] < self.area_costs[polygon as usize];
            let empty = ChangedArea { bounds: DAabb::EMPTY, may_block: !may_open, may_open };
            let change = changes.entry(self.surface.polygons[polygon as usize].area).or_insert(empty);
            let vertices =
                self.surface.polygon_edges(polygon).map(|(.., end)| self.surface.world_from_mesh(end, polygon));
            change.bounds = change.bounds.union(DAabb::from_points(vertices));
        }
        Some(changes.into_values().collect())
    }

    /// A lower bound on the cost of a path per meter between its endpoints, links included.
    pub(crate) fn get_min_cost_per_meter(&self) -> f64 {
        self.heuristic_scale / self.fixed_point_scale
    }

    fn find_changed_polygons(&self, area_costs: &[f32]) -> impl Iterator<Item = u32> {
        let costs = (0..).zip(self.area_costs.iter().zip(area_costs));
        costs.filter_map(|(polygon, (old_cost, new_cost))| (old_cost != new_cost).then_some(polygon))
    }

    /// Returns copies of the portals and the vertex nodes, updated for `area_costs`.
    fn patch_graph(&self, area_costs: &[f32]) -> (Vec<Portal>, Vec<VisibilityNode>) {
        let (surface, edges) = (&*self.surface, &self.surface.half_edges);
        let (mut portals, mut nodes) = (self.portals.clone(), self.nodes[..self.first_link_node()].to_vec());
        // The half-edges that end at a vertex of a changed polygon.
        let (mut stale_edges, mut is_current) = (Vec::new(), vec![true; edges.len()]);
        for polygon in self.find_changed_polygons(area_costs) {
            for (edge, ..) in surface.polygon_edges(polygon) {
                if let Some(adjacent) = surface.adjacent_polygon(edge) {
                    let twin = edges[edge as usize].twin;
                    let is_open = area_costs[adjacent as usize] == area_costs[polygon as usize];
                    [portals[edge as usize].twin, portals[twin as usize].twin] =
                        if is_open { [twin, edge] } else { [NULL_INDEX; 2] };
                }
                let mut mark_stale = |edge: &u32| std::mem::take(&mut is_current[*edge as usize]);
                stale_edges.extend(surface.iter_fan_forward(edge).take_while(&mut mark_stale));
                stale_edges.extend(surface.iter_fan_backward(edge).skip(1).take_while(&mut mark_stale));
            }
        }
        let take_node = |&edge: &u32| std::mem::replace(&mut portals[edge as usize].node, NULL_INDEX);
        let mut stale_nodes = Vec::from_iter(stale_edges.iter().map(take_node).filter(|&node| node != NULL_INDEX));
        stale_nodes.sort_unstable();
        stale_nodes.dedup();
        for &node in stale_nodes.iter().rev() {
            nodes.swap_remove(node as usize);
            for edge in
                nodes.get(node as usize).into_iter().flat_map(|moved| surface.iter_fan_forward(moved.first_edge))
            {
                if portals[edge as usize].node != nodes.len() as u32 {
                    break;
                }
                portals[edge as usize].node = node;
            }
        }
        let polygons = stale_edges.iter().map(|&edge| edges[edge as usize].polygon);
        add_vertex_nodes(surface, area_costs, polygons, is_current, &mut portals, &mut nodes);
        (portals, nodes)
    }
}

impl Surface {
    /// The half-edges that end at the same vertex as `edge`, from it to a wall. Around an interior vertex they repeat.
    fn iter_fan_forward(&self, edge: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(edge), |&edge| {
            Some(self.half_edges[self.half_edges[edge as usize].next as usize].twin).filter(|&twin| twin != NULL_INDEX)
        })
    }

    /// Like [`Surface::iter_fan_forward`], in the opposite direction.
    fn iter_fan_backward(&self, edge: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(edge), |&edge| {
            let twin = self.half_edges[edge as usize].twin;
            let [first, end] = self.polygons[self.adjacent_polygon(edge)? as usize].edge_range;
            Some(if twin == first { end - 1 } else { twin - 1 })
        })
    }
}
