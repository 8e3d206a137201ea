//! A scene's pathfinding data: its graph, its tile map and its level geometry.

mod blocker;
mod footprint;
mod line_of_sight;

use std::collections::BTreeSet;
use std::sync::Arc;

use alberti_core::limits::check_memory_with_headroom;

pub use blocker::RouteBlocker;
pub(crate) use footprint::{Footprint, compute_horizontal_hull};
pub use line_of_sight::LineOfSight;
pub(crate) use line_of_sight::OccluderKind;

use super::graph::{Geometry, Node, ObjectGraph, Role};
use super::{ObjectId, UprightBasis};
use crate::archive::Archive;
use crate::math::{DAabb, DAffine3, DVec2, DVec3, dvec2};
use crate::pathfinding::{GraphMap, Ground, Invalid, Level, Link, Surface, Tiles, Walker, Zone};

/// The name of the regions that a scene's water volumes create.
pub(super) const WATER_REGION_NAME: &str = "water";

/// The depth that a floor must exceed to be in a water region, as a fraction of the agent's height. A floor that is
/// flush with the water surface is therefore dry.
const MIN_WATER_DEPTH_FRACTION: f64 = 1e-3;

/// The clearance of a walkability ray above the step height, as a fraction of the agent's height.
const STEP_CLEARANCE_FRACTION: f32 = 0.01;

/// A scene's pathfinding data. The level is all static geometry; its navmesh is baked only on request.
///
/// The level and its navmeshes are in [upright space](super::UprightBasis), which is Y-up in every scene. The graph, foot
/// positions and line-of-sight tests are in world space.
///
/// ```
/// use alberti::math::dvec3;
/// use alberti::pathfinding::Search;
/// use alberti::scene::Scene;
///
/// let scene = Scene::parse("[[object]]\nshape = 'plane'\nsize = 10", "field.toml")?;
/// let navmesh = scene.navigation().bake_navmesh(&scene.navigation().walker, &[])?;
/// let route = navmesh.route(dvec3(0.0, 0.0, 0.0), dvec3(3.0, 0.0, 4.0), &mut Search::default())?;
/// assert!((route.cost - 5.0).abs() < 1e-6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, Archive)]
pub struct NavigationData {
    /// The graph from the `[graph]` table.
    pub graph: Option<NamedGraph>,
    /// The tile map and its costs, from the `[tiles]` table.
    pub tiles: Option<Tiles>,
    /// The default agent dimensions, from the `[walking]` table.
    pub walker: Walker,
    /// Whether `[walking]` has a `radius`. Otherwise an agent's radius defaults to that of its geometry.
    pub(crate) has_explicit_radius: bool,
    pub(super) objects: Arc<ObjectGraph>,
    /// The cost regions, which become the first zones of the level.
    pub(super) regions: Vec<Region>,
    /// The doors, which become the remaining zones.
    pub(super) doors: Vec<Door>,
    /// The off-mesh links, each with its line number if it is from a scene file.
    pub(super) links: Vec<(Link, Option<usize>)>,
}

/// A graph with named nodes.
#[derive(Clone, Debug, Archive)]
pub struct NamedGraph {
    /// The name of each node, by index.
    pub names: Vec<String>,
    /// The graph. It has node positions if the scene file specifies them.
    pub map: GraphMap,
}

/// An area of the level with its own traversal cost.
#[derive(Clone, Debug, Archive)]
pub(super) struct Region {
    pub name: Option<String>,
    pub cost: f32,
    /// The boundary polygon in the XZ plane.
    pub outline: Vec<DVec2>,
    pub vertical_extent: VerticalExtent,
}

/// Selects the floors within a region's outline that belong to it. Each variant holds `[min_y, max_y]`.
#[derive(Clone, Copy, Debug, Archive)]
pub(super) enum VerticalExtent {
    /// The floors within the height range.
    HeightRange([f64; 2]),
    /// The floors on which an agent would touch or step on an object that spans the height range.
    Object([f64; 2]),
    /// The floors on which an agent would touch water that spans the height range.
    Water([f64; 2]),
}

/// An obstacle that can be opened and closed at run time.
#[derive(Clone, Debug, Archive)]
pub(crate) struct Door {
    object: ObjectId,
    name: Option<Arc<str>>,
    starts_open: bool,
    footprint: Footprint,
    /// The triangles of the closed door, in upright space.
    pub triangles: Vec<[DVec3; 3]>,
}

impl Door {
    /// Creates the door of `object`, which `closed_from_current` closes in world space; `None` if it has no footprint.
    pub fn new(graph: &ObjectGraph, object: ObjectId, closed_from_current: &DAffine3) -> Option<Self> {
        let close = |vertex| graph.basis.to_upright(closed_from_current.transform_point3(vertex));
        let triangles = graph.subtree_nodes(object.index).flat_map(Node::collect_triangles);
        let triangles = Vec::from_iter(triangles.map(|triangle| triangle.map(close)));
        let footprint = Footprint::new(triangles.as_flattened().iter().copied())?;
        Some(Self { object, name: graph[object.index].name.clone(), starts_open: false, footprint, triangles })
    }

    /// The zone ends at the door's center, so that a door that touches the ceiling does not block the floor above.
    pub fn to_zone(&self, walker: &Walker) -> Zone {
        let Footprint { outline, bounds } = self.footprint.clone();
        Zone { outline, heights: [bounds.min.y - f64::from(walker.height), bounds.center().y], is_solid: true }
    }
}

/// Adds the triangles of `node` to `level`, in upright space.
pub(crate) fn add_level_geometry(level: &mut Level, node: &Node, basis: UprightBasis) {
    let mut triangles = node.collect_triangles();
    triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = basis.to_upright(*vertex));
    match node.geometry.as_ref().is_some_and(Geometry::is_convex) {
        true => level.solids.push(triangles),
        false => level.triangles.extend(triangles),
    }
}

/// Fails unless the triangles of `nodes` fit in memory.
pub(crate) fn check_level_memory<'a>(nodes: impl Iterator<Item = &'a Node>) -> Result<(), Invalid> {
    /// A triangle, its temporary copy, and the spare capacity of the vectors that hold them.
    const BYTES_PER_TRIANGLE: u64 = 3 * size_of::<[DVec3; 3]>() as u64;
    let triangle_count: u64 =
        nodes.flat_map(|node| &node.geometry).map(|geometry| geometry.asset.counts.triangles).sum();
    check_memory_with_headroom(triangle_count * BYTES_PER_TRIANGLE)
        .map_err(|error| Invalid::new("level", format!("has {triangle_count} triangles, and {error}")))
}

impl Region {
    /// Creates the impassable region of a water volume.
    pub fn from_water(bounds: DAabb) -> Self {
        let DAabb { min, max } = bounds;
        let outline = vec![dvec2(min.x, min.z), dvec2(max.x, min.z), dvec2(max.x, max.z), dvec2(min.x, max.z)];
        Self {
            name: Some(WATER_REGION_NAME.into()),
            cost: f32::INFINITY,
            outline,
            vertical_extent: VerticalExtent::Water([min.y, max.y]),
        }
    }
}

impl NavigationData {
    /// Returns this data with the level and the doors of `objects`.
    pub(crate) fn with_objects(&self, objects: Arc<ObjectGraph>, is_door_open: impl Fn(ObjectId) -> bool) -> Self {
        let door_nodes = objects.nodes().filter(|node| node.role == Role::Door);
        let doors = door_nodes.filter_map(|node| Door::new(&objects, node.id, &DAffine3::IDENTITY));
        let doors = doors.map(|door| Door { starts_open: is_door_open(door.object), ..door }).collect();
        Self { objects, doors, ..self.clone() }
    }

    /// Whether the scene has any static geometry to bake a navmesh from.
    pub fn has_level(&self) -> bool {
        self.objects.level_nodes().next().is_some()
    }

    /// Collects the static geometry, with a zone for each region and then for each door. A bare model's geometry is in
    /// its file's coordinates, rotated so that its up axis is +Y.
    pub fn build_level(&self, walker: &Walker) -> Level {
        let mut level = Level { zones: self.build_region_zones(walker), ..Level::default() };
        self.objects.level_nodes().for_each(|node| add_level_geometry(&mut level, node, self.objects.basis));
        level.zones.extend(self.doors.iter().map(|door| door.to_zone(walker)));
        level
    }

    pub(crate) fn build_region_zones(&self, walker: &Walker) -> Vec<Zone> {
        let height = f64::from(walker.height);
        let zones = self.regions.iter().map(|region| {
            let heights = match region.vertical_extent {
                VerticalExtent::HeightRange(heights) => heights,
                VerticalExtent::Object([min_y, max_y]) => [min_y - height, max_y + f64::from(walker.step)],
                VerticalExtent::Water([min_y, max_y]) => [min_y - height, max_y - MIN_WATER_DEPTH_FRACTION * height],
            };
            Zone { outline: region.outline.clone(), heights, is_solid: false }
        });
        zones.collect()
    }

    /// Bakes the navmesh for `walker`, with the doors in their initial states. `costs` overrides region costs by name.
    /// Water is the region `water`, which is impassable unless it is given a cost.
    pub fn bake_navmesh(&self, walker: &Walker, costs: &[(&str, f32)]) -> Result<Ground, Invalid> {
        let mut costs = self.resolve_region_costs(costs)?;
        costs.extend(self.doors.iter().map(|door| if door.starts_open { 1.0 } else { f32::INFINITY }));
        check_level_memory(self.objects.level_nodes())?;
        self.build_navmesh(Arc::new(Surface::bake(&self.build_level(walker), walker)?), &costs, self.objects.basis)
    }

    /// The region names, sorted and deduplicated.
    pub fn region_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.regions.iter().filter_map(|region| region.name.as_deref()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The sorted object names, including those of groups.
    pub fn object_names(&self) -> impl Iterator<Item = &str> {
        BTreeSet::from_iter(self.objects.nodes().filter_map(|node| node.name.as_deref())).into_iter()
    }

    /// Finds the initial foot position of the object called `name`: its origin, lowered to the lowest vertex of the
    /// object and its descendants.
    pub fn find_foot_position(&self, name: &str) -> Option<DVec3> {
        self.objects.find_by_name(name).map(|slot| self.objects.compute_foot_position(slot))
    }

    /// Builds the acceleration structure for line-of-sight tests, with the step height of the scene's `walker`.
    pub fn build_line_of_sight(&self) -> Result<LineOfSight, Invalid> {
        let basis = self.objects.basis;
        let level = self.objects.level_nodes().map(|node| (node.id, (OccluderKind::Static, node.collect_triangles())));
        let doors = self.doors.iter().map(|&Door { object, starts_open, ref triangles, .. }| {
            let triangles = triangles.iter().map(|triangle| triangle.map(|vertex| basis.to_world(vertex)));
            (object, (OccluderKind::Door { starts_open }, triangles.collect()))
        });
        LineOfSight::new(level.chain(doors), self.compute_walk_ray_offset(basis))
    }

    /// The offset from the floor to the lowest obstacle that an agent cannot step over, in world space.
    pub(crate) fn compute_walk_ray_offset(&self, basis: UprightBasis) -> DVec3 {
        f64::from(self.walker.step + STEP_CLEARANCE_FRACTION * self.walker.height) * basis.up().as_dvec3()
    }

    /// Returns the cost of each region after applying `overrides`. The last override for a name wins.
    pub(super) fn resolve_region_costs(&self, overrides: &[(&str, f32)]) -> Result<Vec<f32>, Invalid> {
        let mut costs: Vec<_> = self.regions.iter().map(|region| region.cost).collect();
        for &(name, cost) in overrides {
            let matches =
                costs.iter_mut().zip(&self.regions).filter(|(_, region)| region.name.as_deref() == Some(name));
            if matches.map(|(region_cost, _)| *region_cost = cost).count() == 0 {
                let message =
                    format!("is given for `{}`, but no region has that name", crate::escape_control_characters(name));
                return Err(Invalid::new("cost", message));
            }
        }
        Ok(costs)
    }

    /// Builds a navmesh from a baked `surface` and the cost of each of its zones.
    pub(crate) fn build_navmesh(
        &self,
        surface: Arc<Surface>,
        costs: &[f32],
        basis: UprightBasis,
    ) -> Result<Ground, Invalid> {
        let links: Vec<_> = self.links.iter().map(|&(link, _)| link).collect();
        Ground::new(surface.clone(), costs, &links).map_err(|invalid| {
            // Binary search for the first invalid link, to report its line number.
            let is_prefix_invalid = |length: usize| Ground::new(surface.clone(), &[], &links[..length]).is_err();
            let lengths: Vec<_> = (1..=links.len()).collect();
            let index = lengths.partition_point(|&length| !is_prefix_invalid(length));
            match self.links.get(index) {
                Some((Link { from, to, .. }, line)) if invalid.field != "cost" => {
                    // The message shows the endpoint in upright space, and the user gave it in world space.
                    let point = if invalid.field == "from" { *from } else { *to };
                    let message = invalid.message.replace(&point.to_string(), &basis.to_world(point).to_string());
                    let link = line.map_or(format!("link[{index}]"), |line| format!("the [[link]] on line {line}"));
                    Invalid::new(invalid.field, format!("of {link} {message}"))
                }
                _ => invalid,
            }
        })
    }
}
