//! The quadtree of tiles. It is persistent: an update shares every subtree that it does not change.

use std::sync::Arc;

use alberti_core::archive::Archive;
use alberti_core::parallel;

use super::clearance::compute_clearances;
use super::clip::{Rectangle, project_triangle};
use super::contours::trace_contours;
use super::floors::FloorPartition;
use super::input::Walker;
use super::memory::{OutOfMemory, check_memory};
use super::open_tile::build_open_tile;
use super::part::Facing;
use super::tile::{Tile, TileInput};
use super::tile_cache::TileCache;
use super::voxelize::Voxels;

/// Memory is checked at each square of this level, which has at most 64 tiles.
const MEMORY_CHECK_LEVEL: u32 = 3;

#[derive(Clone, Debug, Archive)]
pub enum Node {
    Empty,
    Leaf(Arc<Tile>),
    /// Bit 0 of a child's index selects +X, and bit 1 +Z.
    Branch(Arc<[Node; 4]>),
}

impl TileInput<'_> {
    /// Returns the input of each quadrant, or `None` where `is_needed` is false. It reads each triangle once, which
    /// takes longer than testing it four times.
    fn split_into_quadrants(&self, is_needed: [bool; 4]) -> [Option<Self>; 4] {
        let mut children = std::array::from_fn(|quadrant| {
            let square = self.square.get_child(quadrant);
            let bounds = square.bounds_with_border();
            let zones = self.zones.iter().copied().filter(|zone| zone.bounds.overlaps(bounds));
            is_needed[quadrant].then(|| (bounds, Self { square, triangles: Vec::new(), zones: zones.collect() }))
        });
        for &triangle in &self.triangles {
            let vertices = project_triangle(&triangle.vertices);
            for (bounds, child) in children.iter_mut().flatten() {
                if bounds.overlaps_triangle(vertices) {
                    child.triangles.push(triangle);
                }
            }
        }
        children.map(|child| child.map(|(_, input)| input))
    }
}

/// Builds the node of `input.square`. Subtrees of `previous`, its last node, are reused unless `changes` affect them.
pub fn update_node(
    input: &TileInput,
    previous: Option<&Node>,
    changes: &[Rectangle],
    walker: &Walker,
    cache: &TileCache,
) -> Result<Node, OutOfMemory> {
    let to_leaf = |tile: Arc<Tile>| if tile.floors.is_empty() { Node::Empty } else { Node::Leaf(tile) };
    if !input.triangles.iter().any(|triangle| triangle.facing == Facing::Walkable) {
        return Ok(Node::Empty);
    }
    if let Some(tile) = build_open_tile(input, walker) {
        return Ok(to_leaf(Arc::new(tile)));
    }
    match input.square.level {
        0 => return cache.get_or_build(input, || build_voxelized_tile(input, walker)).map(to_leaf),
        MEMORY_CHECK_LEVEL => check_memory(input.triangles.len(), size_of::<usize>())?,
        _ => {}
    }
    let get_previous = |quadrant: usize| match previous {
        Some(Node::Branch(children)) => Some(&children[quadrant]),
        Some(Node::Empty) => previous,
        Some(Node::Leaf(_)) | None => None,
    };
    let changes: [Vec<_>; 4] = std::array::from_fn(|quadrant| {
        let bounds = input.square.get_child(quadrant).bounds_with_border();
        changes.iter().copied().filter(|change| change.overlaps(bounds)).collect()
    });
    let is_outdated = |quadrant| get_previous(quadrant).is_none() || !changes[quadrant].is_empty();
    let inputs = input.split_into_quadrants(std::array::from_fn(is_outdated));
    let children = parallel::map_indices(4, 1, |quadrant| match &inputs[quadrant] {
        Some(input) => update_node(input, get_previous(quadrant), &changes[quadrant], walker, cache),
        None => Ok(get_previous(quadrant).expect("a quadrant without a node is outdated").clone()),
    });
    let children: Vec<_> = children.into_iter().collect::<Result<_, _>>()?;
    Ok(Node::Branch(Arc::new(std::array::from_fn(|quadrant| children[quadrant].clone()))))
}

fn build_voxelized_tile(input: &TileInput, walker: &Walker) -> Result<Tile, OutOfMemory> {
    let voxels = Voxels::new(input, walker)?;
    let clearances = compute_clearances(input, &voxels, walker);
    let partition = FloorPartition::new(input, &voxels, &clearances);
    let (contours, seams) = trace_contours(input, &voxels, &clearances, &partition);
    let FloorPartition { floors, floor_zones, .. } = partition;
    Ok(Tile { width: input.square.width(), floors: floors.into(), floor_zones, contours, seams })
}
