//! The navmesh: a polygon mesh with area costs and off-mesh links.

use std::sync::{Arc, OnceLock};

use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::math::{DVec3, Vec2};

use super::nodes::{Portal, VisibilityNode, build_portals_and_nodes};
use super::reachability::Components;
use super::surface::Surface;
use crate::cost::{ROUND_UP_BIAS, validate_area_cost};
use crate::index::NULL_INDEX;
use crate::search::Accelerator;

const MAX_LINK_COST: f64 = 1e9;
/// Fixed-point units per cell at the lowest area cost, unless [`MAX_EDGE_COST`] requires fewer.
const PREFERRED_COST_RESOLUTION: f64 = 65_536.0;
/// The fixed-point cost of crossing the whole mesh at the highest area cost is at most this, which fits in a `u32`.
const MAX_EDGE_COST: f64 = 4e9;

/// A one-way off-mesh link between two points of a surface, such as a jump down or a teleporter.
#[doc(alias = "OffMeshLink", alias = "OffMeshConnection")]
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Link {
    /// The start, in world space. It snaps to the nearest point of the surface, which must be within the agent height.
    pub from: DVec3,
    /// The end, in world space. It snaps like `from`.
    pub to: DVec3,
    /// The cost of traversing the link, from 0 to 1e9.
    pub cost: f64,
}

/// A navmesh: a [`Surface`] with area costs and off-mesh links, for any-angle paths.
///
/// Queries search a visibility graph whose nodes are at obstacle corners, along cost boundaries and at link endpoints.
/// Lengths are measured in 3D. On level floors, paths are optimal where the cost is uniform, and within 1% of optimal
/// elsewhere; on slopes they are near-optimal. To open or close a door, call [`Ground::with_costs`], which is
/// far cheaper than baking.
#[doc(alias = "NavMesh")]
#[derive(Clone, Debug, Archive)]
pub struct Ground {
    pub(super) surface: Arc<Surface>,
    /// The cost per unit of length in each polygon. It is infinite if the polygon is impassable.
    pub(super) area_costs: Vec<f32>,
    /// The minimum and maximum of the finite `area_costs`.
    pub(super) area_cost_range: [f32; 2],
    pub(super) portals: Vec<Portal>,
    /// The nodes on vertices, followed by the start and end node of each link.
    pub(super) nodes: Vec<VisibilityNode>,
    /// The cost of each link, in cells.
    pub(super) link_costs: Vec<f64>,
    /// A sorted `(polygon, node)` pair for each polygon that contains a link endpoint.
    pub(super) link_endpoints: Vec<(u32, u32)>,
    /// Fixed-point units per cell at an area cost of 1.
    pub(super) fixed_point_scale: f64,
    /// The minimum fixed-point cost per cell of distance, links included, which makes distance an admissible heuristic.
    pub(super) heuristic_scale: f64,
    /// For each node and each of its walls, the direction of the out-edge that is closest to that wall. It is empty
    /// until the graph is materialized.
    pub(super) turn_limits: Vec<[Vec2; 2]>,
    pub(super) accelerator: Accelerator,
    /// The arguments of [`Ground::new`].
    pub(super) zone_costs: Vec<f32>,
    pub(super) links: Vec<Link>,
    /// Computed on first use.
    pub(super) components: OnceLock<Components>,
}

impl Ground {
    /// Creates a navmesh on `surface`.
    ///
    /// `costs` has the cost per meter in each of the level's zones: from 0.1 to 1000, or infinity for impassable. Where
    /// zones overlap, the highest cost applies. The cost is 1 outside all zones, and in zones past the end of `costs`.
    /// A link with an impassable endpoint is ignored.
    pub fn new(surface: Arc<Surface>, costs: &[f32], links: &[Link]) -> Result<Self, Invalid> {
        costs.iter().try_for_each(|&cost| validate_area_cost(cost))?;
        Self::without_links(surface, costs).with_links(links)
    }

    pub(super) fn with_links(mut self, links: &[Link]) -> Result<Self, Invalid> {
        links.iter().try_for_each(|link| self.add_link(link))?;
        self.link_endpoints.sort_unstable();
        Ok(Self { links: links.into(), ..self })
    }

    pub(crate) fn without_links(surface: Arc<Surface>, zone_costs: &[f32]) -> Self {
        Self::from_graph_builder(surface, zone_costs, build_portals_and_nodes)
    }

    /// Creates a navmesh without links. `build_graph` receives the cost of each polygon.
    pub(super) fn from_graph_builder(
        surface: Arc<Surface>,
        zone_costs: &[f32],
        build_graph: impl FnOnce(&Surface, &[f32]) -> (Vec<Portal>, Vec<VisibilityNode>),
    ) -> Self {
        let max_zone_cost = |zones: &Vec<u32>| {
            let costs = zones.iter().map(|&zone| zone_costs.get(zone as usize).copied().unwrap_or(1.0));
            costs.reduce(f32::max).unwrap_or(1.0)
        };
        let costs_by_area: Vec<_> = surface.area_zones.iter().map(max_zone_cost).collect();
        let area_costs: Vec<_> = surface.polygons.iter().map(|polygon| costs_by_area[polygon.area as usize]).collect();
        let area_cost_range = [f32::min, f32::max]
            .map(|select| area_costs.iter().copied().filter(|cost| cost.is_finite()).reduce(select).unwrap_or(1.0));
        let fixed_point_scale = (PREFERRED_COST_RESOLUTION / f64::from(area_cost_range[0]))
            .min(MAX_EDGE_COST / (surface.diagonal_length() * f64::from(area_cost_range[1])));
        let (portals, nodes) = build_graph(&surface, &area_costs);
        let heuristic_scale = fixed_point_scale * f64::from(area_cost_range[0]);
        Self {
            surface,
            area_costs,
            area_cost_range,
            portals,
            nodes,
            link_costs: Vec::new(),
            link_endpoints: Vec::new(),
            fixed_point_scale,
            heuristic_scale,
            turn_limits: Vec::new(),
            accelerator: Accelerator::None,
            zone_costs: zone_costs.into(),
            links: Vec::new(),
            components: OnceLock::new(),
        }
    }

    fn add_link(&mut self, link: &Link) -> Result<(), Invalid> {
        Invalid::check(
            (0.0..=MAX_LINK_COST).contains(&link.cost),
            "cost",
            format_args!("must be in [0, {MAX_LINK_COST}], got {}", link.cost),
        )?;
        let (mut endpoints, max_distance) = (Vec::new(), self.agent_height());
        for (point, field) in [(link.from, "from"), (link.to, "to")] {
            let nearest = self
                .find_nearest_location(point, true)
                .filter(|&location| self.world_position(location).distance(point) <= max_distance);
            endpoints.push(nearest.ok_or_else(|| {
                let message = format!("must be within {} m of a walkable surface, got {point}", max_distance as f32);
                Invalid::new(field, message)
            })?);
        }
        if endpoints.iter().all(|location| self.area_costs[location.polygon as usize].is_finite()) {
            let (cost, mut polygons) = (link.cost / self.surface.cell_size(), Vec::new());
            self.heuristic_scale = self
                .heuristic_scale
                .min(f64::from(self.quantize_cost(cost, 1.0)) / endpoints[0].position.distance(endpoints[1].position));
            self.link_costs.push(cost);
            for location in endpoints {
                self.find_containing_polygons(location, &mut polygons);
                self.link_endpoints.extend(polygons.iter().map(|&polygon| (polygon, self.nodes.len() as u32)));
                self.nodes.push(VisibilityNode {
                    position: location.position,
                    walls: [Vec2::ZERO; 2],
                    polygon: location.polygon,
                    first_edge: NULL_INDEX,
                });
            }
        }
        Ok(())
    }

    /// The underlying polygon mesh.
    pub fn surface(&self) -> &Arc<Surface> {
        &self.surface
    }

    /// Whether there is one area cost and no link, so that any unobstructed straight line is optimal.
    pub(super) fn is_uniform(&self) -> bool {
        self.area_cost_range[0] == self.area_cost_range[1] && self.link_costs.is_empty()
    }

    /// The fixed-point cost of `length` cells at `area_cost`, rounded up.
    #[inline]
    pub(super) fn quantize_cost(&self, length: f64, area_cost: f32) -> u32 {
        (length * f64::from(area_cost) * self.fixed_point_scale + ROUND_UP_BIAS) as u32
    }

    pub(super) fn first_link_node(&self) -> usize {
        self.nodes.len() - 2 * self.link_costs.len()
    }

    /// The cost in cells of the link that starts at `node`, if there is one. It ends at `node + 1`.
    pub(super) fn link_cost_from(&self, node: u32) -> Option<f64> {
        let endpoint_index = (node as usize).checked_sub(self.first_link_node())?;
        (endpoint_index % 2 == 0).then(|| self.link_costs[endpoint_index / 2])
    }
}
