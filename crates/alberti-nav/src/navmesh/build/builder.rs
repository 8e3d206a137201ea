//! A level that is edited part by part, and the surface that is rebuilt from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use alberti_core::archive::Archive;
use alberti_core::math::{DAabb, DVec2, dvec3};
use alberti_core::{Invalid, parallel};

use super::clip::Rectangle;
use super::input::{CELLS_PER_RADIUS, GRID_OFFSET, Level, Walker};
use super::memory::{OutOfMemory, reserve_items};
use super::part::Part;
use super::quadtree::{Node, update_node};
use super::stitch::{FloorGraph, PlacedTile, Regions};
use super::tile::{POSITION_RESOLUTION, Square, TileInput};
use super::tile_cache::TileCache;
use super::triangulate::triangulate_regions;
use crate::index::NULL_INDEX;
use crate::navmesh::Surface;
use crate::navmesh::geometry::project_point;
use crate::navmesh::heightfield::{FloorHeights, HeightNode, HeightTile, Heightfield, TILE_CELLS};

/// The origin of mesh space is a multiple of this many cells, so that most edits do not move it.
const ORIGIN_SPACING: f64 = 4096.0;
/// The maximum extent of the floors along X and Z, in cells, for which vertex positions are exact in `f32`.
const MAX_EXTENT: f64 = 2.0 * (1 << f32::MANTISSA_DIGITS) as f64 / POSITION_RESOLUTION - 2.0 * ORIGIN_SPACING;
/// The level of the root square is a multiple of this, so that it seldom changes: a change rebuilds every tile.
const ROOT_LEVEL_STEP: u32 = 10;
/// The maximum level of the root square, at which `f64` still resolves positions within a cell.
const MAX_ROOT_LEVEL: u32 = 40;
const MIN_PARTS_PER_JOB: usize = 16;

/// Builds the [`Surface`] of a level whose parts change. A change rebuilds only the tiles that it touches, and the
/// result is the same as that of a new builder. A clone shares the parts and the tiles.
#[derive(Clone, Debug, Archive)]
pub struct SurfaceBuilder {
    walker: Walker,
    parts: Arc<BTreeMap<u64, Arc<Part>>>,
    /// The parts that have been set since the last build.
    pending_parts: BTreeMap<u64, Option<Arc<Level>>>,
    /// The root of the quadtree, and its level.
    root: Option<(u32, Node)>,
}

impl SurfaceBuilder {
    /// Creates a builder with no geometry.
    pub fn new(walker: Walker) -> Self {
        Self { walker, parts: Arc::default(), pending_parts: BTreeMap::new(), root: None }
    }

    /// Adds, replaces or, with `None`, removes the part with this `key`. The surface's zones are those of all parts,
    /// in order of key.
    pub fn set_part(&mut self, key: u64, part: Option<Arc<Level>>) {
        self.pending_parts.insert(key, part);
    }

    /// Builds the surface, which is empty if the level has no floor. Also returns AABBs that contain every point whose
    /// walkability may have changed since the last successful build.
    pub fn build(&mut self) -> Result<(Surface, Vec<DAabb>), Invalid> {
        let pending_parts = self.pending_parts.clone();
        let result =
            self.apply_changes(&Vec::from_iter(pending_parts.iter().map(|(&key, part)| (key, part.as_deref()))))?;
        self.pending_parts.clear();
        Ok(result)
    }

    /// Changes nothing if it fails.
    fn apply_changes(&mut self, changes: &[(u64, Option<&Level>)]) -> Result<(Surface, Vec<DAabb>), Invalid> {
        let (walker, mut parts, mut changed_bounds) = (self.walker, BTreeMap::clone(&self.parts), Vec::new());
        walker.validate()?;
        let new_parts = parallel::map_indices(changes.len(), MIN_PARTS_PER_JOB, |index| {
            let (key, level) = changes[index];
            level.map(|level| Part::new(key, level, &walker).map(Arc::new)).transpose()
        });
        for (&(key, _), part) in changes.iter().zip(new_parts) {
            let (part, previous) = (part?, parts.remove(&key));
            changed_bounds.extend(previous.iter().chain(&part).map(|part| part.world_bounds));
            parts.extend(part.map(|part| (key, part)));
        }
        changed_bounds.retain(|bounds| !bounds.is_empty());
        let to_grid_bounds = |bounds: &DAabb| {
            let corners = [bounds.min, bounds.max].map(|corner| walker.grid_from_world(project_point(corner)));
            Rectangle::from_points(corners).expanded(CELLS_PER_RADIUS)
        };
        let changed_rectangles: Vec<_> = changed_bounds.iter().map(to_grid_bounds).collect();

        let (square, origin) = choose_root_and_origin(&parts, &walker)?;
        let mut triangles = Vec::new();
        let meshes = parts.values().flat_map(|part| &part.meshes);
        reserve_items(&mut triangles, meshes.clone().map(Vec::len).sum())?;
        triangles.extend(meshes.flatten());
        let input = TileInput { square, triangles, zones: parts.values().flat_map(|part| &part.zones).collect() };
        let previous = self.root.as_ref().filter(|root| root.0 == square.level).map(|root| &root.1);
        let root = update_node(&input, previous, &changed_rectangles, &walker, &TileCache::default())?;
        let surface = assemble_surface(&root, &input, origin, &walker)?;

        (self.parts, self.root) = (Arc::new(parts), Some((square.level, root)));
        let margin = walker.height.max(2.0 * walker.radius).into();
        Ok((surface, changed_bounds.into_iter().map(|bounds| bounds.expanded(margin)).collect()))
    }
}

impl Surface {
    /// Builds the polygon mesh of the parts of `level` that `walker` can stand on. It fails if there are none, or if
    /// the build does not fit in memory.
    #[doc(alias = "build")]
    pub fn bake(level: &Level, walker: &Walker) -> Result<Self, Invalid> {
        let (surface, _) = SurfaceBuilder::new(*walker).apply_changes(&[(0, Some(level))])?;
        let Walker { radius, height, .. } = walker;
        Invalid::check(
            !surface.is_empty(),
            "level",
            format_args!(
                "has no floor that faces up and has clearance for `radius` = {radius} m and `height` = {height} m"
            ),
        )?;
        Ok(surface)
    }
}

/// Returns a square that contains every floor, and the grid-space origin of mesh space.
fn choose_root_and_origin(parts: &BTreeMap<u64, Arc<Part>>, walker: &Walker) -> Result<(Square, DVec2), Invalid> {
    let floor_bounds = parts.values().map(|part| part.floor_bounds).filter(|bounds| bounds.min.x <= bounds.max.x);
    let mut corners = floor_bounds.flat_map(|bounds| [bounds.min, bounds.max]).peekable();
    let Rectangle { min, max } = match corners.peek() {
        Some(_) => Rectangle::from_points(corners),
        None => Rectangle::from_points([DVec2::ZERO]),
    };
    let ((extent, distance), radius) = (((max - min).max_element(), max.max(-min).max_element()), walker.radius);
    let [width, max_width] = [extent, MAX_EXTENT].map(|cells| cells * walker.cell_size());
    Invalid::check(
        extent <= MAX_EXTENT,
        "level",
        format_args!("has floors that span {width:.0} m; the limit at `radius` = {radius} m is {max_width:.0} m"),
    )?;
    let levels = (ROOT_LEVEL_STEP..=MAX_ROOT_LEVEL).step_by(ROOT_LEVEL_STEP as usize);
    let mut squares =
        levels.map(|level| Square { origin: DVec2::splat(-(((TILE_CELLS as u64) << level) as f64) / 2.0), level });
    let square = squares.find(|square| distance < 0.5 * square.width()).ok_or_else(|| {
        let distance = distance * walker.cell_size();
        Invalid::new(
            "level",
            format!("has a floor {distance:.0} m from the origin, which is too far for `radius` = {radius} m"),
        )
    })?;
    Ok((square, (0.5 * (min + max) / ORIGIN_SPACING).round() * ORIGIN_SPACING))
}

/// Appends the tiles and the nodes of a subtree in post-order, and returns the index of its node or [`NULL_INDEX`].
/// `origin` is that of mesh space.
fn flatten_tree<'a>(
    node: &'a Node,
    square: Square,
    origin: DVec2,
    tiles: &mut Vec<PlacedTile<'a>>,
    nodes: &mut Vec<HeightNode>,
) -> u32 {
    let flattened = match node {
        Node::Empty => return NULL_INDEX,
        Node::Leaf(tile) => {
            let first_floor = tiles.last().map_or(0, |last| last.first_floor + last.tile.floors.len() as u32);
            let origin = square.origin - origin;
            tiles.push(PlacedTile { tile, origin, first_floor });
            HeightNode::Leaf(HeightTile { origin, floors: tile.floors.clone(), first_floor })
        }
        Node::Branch(children) => {
            let children = std::array::from_fn(|index| {
                flatten_tree(&children[index], square.get_child(index), origin, tiles, nodes)
            });
            HeightNode::Branch(square.origin - origin + 0.5 * square.width(), children)
        }
    };
    nodes.push(flattened);
    nodes.len() as u32 - 1
}

fn assemble_surface(root: &Node, input: &TileInput, origin: DVec2, walker: &Walker) -> Result<Surface, OutOfMemory> {
    let (mut tiles, mut nodes) = (Vec::new(), Vec::new());
    flatten_tree(root, input.square, origin, &mut tiles, &mut nodes);
    let graph = FloorGraph::new(&tiles, walker);
    let mut regions = graph.build_regions(&vec![false; graph.floor_count()]);
    let (mut polygons, invalid_regions) = triangulate_regions(&regions)?;
    if !invalid_regions.is_empty() {
        // Two storeys of a region touch in plan. Single floors never do.
        let is_invalid = |&region: &u32| invalid_regions.binary_search(&(region as usize)).is_ok();
        regions = graph.build_regions(&Vec::from_iter(regions.floor_regions.iter().map(is_invalid)));
        polygons = triangulate_regions(&regions)?.0;
    }
    let find_zone_index = |id| input.zones.partition_point(|zone| zone.id < id) as u32;
    let area_zones = graph.area_zones.iter().map(|zones| zones.iter().copied().map(find_zone_index).collect());
    let mut surface = Surface::from_polygons(polygons, area_zones.collect());
    let world_origin = (origin - GRID_OFFSET) * walker.cell_size();
    surface.heightfield = Some(Heightfield {
        origin: dvec3(world_origin.x, 0.0, world_origin.y),
        cell_size: walker.cell_size(),
        agent_height: walker.height.into(),
        nodes,
        region_heights: compute_region_heights(&graph, &regions),
        floor_regions: regions.floor_regions,
        is_level: graph.is_level(),
    });
    Ok(surface)
}

/// Returns a height of each region, and whether the whole region has it.
fn compute_region_heights(graph: &FloorGraph, regions: &Regions) -> Vec<(f64, bool)> {
    let mut region_heights = vec![None; regions.areas.len()];
    for (floor, &region) in (0..).zip(&regions.floor_regions) {
        let (height, is_constant) = match &graph.get_floor(floor).heights {
            FloorHeights::Constant(height) => (*height, true),
            FloorHeights::Plane(height, _) | FloorHeights::Cells(height, _) => (*height, false),
            FloorHeights::Triangles(triangles) => (triangles[0][0].y, false),
        };
        let (region_height, is_region_constant) = region_heights[region as usize].get_or_insert((height, true));
        *is_region_constant &= is_constant && height == *region_height;
    }
    region_heights.into_iter().flatten().collect()
}
