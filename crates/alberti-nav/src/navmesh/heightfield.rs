//! The heights of a navmesh's floors, stored by tile, in the role of Recast's detail mesh.

use std::sync::Arc;

use alberti_core::archive::Archive;
use alberti_core::math::{DVec2, DVec3, dvec2, dvec3};

use super::geometry::{interpolate_height, project_point};
use crate::index::NULL_INDEX;

/// The width of the smallest tile, in cells. A row of its cells is one `u32` of a bit mask.
pub const TILE_CELLS: usize = 32;
/// The radius, in cells, within which a region's floor is sought around a position that has none.
const MAX_FLOOR_SEARCH_RADIUS: i32 = 3;
/// The maximum vertical distance between a path segment and the floor, in cell sizes.
const MAX_HEIGHT_ERROR: f64 = 1.5;
/// The distance between the samples of a height profile, in cells.
const PROFILE_SPACING: f64 = 1.0;

/// The world Y of a floor, as a function of the position in its tile, in cells.
#[derive(Debug, Archive)]
pub enum FloorHeights {
    Constant(f64),
    /// The height at the tile's origin, and its gradient.
    Plane(f64, DVec2),
    /// Triangles that cover the tile.
    Triangles(Vec<[DVec3; 3]>),
    /// A base height, and each cell's offset from it.
    Cells(f64, Vec<f32>),
}

/// A part of a tile that does not overlap itself vertically.
#[derive(Debug, Archive)]
pub struct Floor {
    /// A bit for each cell that it covers or touches. `None` if it covers the whole tile.
    pub cell_mask: Option<Box<[u32; TILE_CELLS]>>,
    pub heights: FloorHeights,
}

impl Floor {
    /// The height at `position`, in cells from the tile's origin, if the floor is there.
    #[inline]
    pub fn sample_height(&self, position: DVec2) -> Option<f64> {
        let [x, z] = position.to_array().map(|coordinate| (coordinate as usize).min(TILE_CELLS - 1));
        self.cell_mask.as_ref().is_none_or(|rows| rows[z] >> x & 1 != 0).then_some(())?;
        match &self.heights {
            FloorHeights::Constant(height) => Some(*height),
            FloorHeights::Plane(height, gradient) => Some(height + gradient.dot(position)),
            FloorHeights::Triangles(triangles) => {
                triangles.iter().find_map(|triangle| interpolate_height(triangle, position))
            }
            FloorHeights::Cells(base, offsets) => Some(base + f64::from(offsets[z * TILE_CELLS + x])),
        }
    }
}

#[derive(Clone, Debug, Archive)]
pub struct HeightTile {
    /// Its minimum corner, in mesh space.
    pub origin: DVec2,
    pub floors: Arc<[Floor]>,
    /// The index of its first floor among those of all tiles.
    pub first_floor: u32,
}

/// A node of the quadtree of tiles.
#[derive(Clone, Debug, Archive)]
pub enum HeightNode {
    /// The mesh-space center, and each quadrant's node or [`NULL_INDEX`]. Bit 0 of a quadrant selects +X, and bit 1 +Z.
    Branch(DVec2, [u32; 4]),
    Leaf(HeightTile),
}

#[derive(Clone, Debug, Archive)]
pub struct Heightfield {
    /// The world-space position of the origin of mesh space.
    pub origin: DVec3,
    /// The width of a cell, in meters.
    pub cell_size: f64,
    /// The vertical clearance that the heightfield was built for, in meters.
    pub agent_height: f64,
    /// The root is the last node.
    pub nodes: Vec<HeightNode>,
    /// The region of each floor.
    pub floor_regions: Vec<u32>,
    /// For each region, the height of one of its points, and whether all of it has that height.
    pub region_heights: Vec<(f64, bool)>,
    /// Whether no floor slopes and no step joins two floors, so that lengths in the plane are exact.
    pub is_level: bool,
}

impl Heightfield {
    #[inline]
    pub fn world_from_mesh(&self, position: DVec2, height: f64) -> DVec3 {
        let position = project_point(self.origin) + position * self.cell_size;
        dvec3(position.x, height, position.y)
    }

    #[inline]
    fn find_tile(&self, position: DVec2) -> Option<&HeightTile> {
        let mut node = self.nodes.last()?;
        loop {
            match node {
                HeightNode::Branch(center, children) => {
                    let child = children[position.cmpge(*center).bitmask() as usize];
                    node = (child != NULL_INDEX).then(|| &self.nodes[child as usize])?;
                }
                HeightNode::Leaf(tile) => return Some(tile),
            }
        }
    }

    /// The height of `region` at `position`. Simplified contours extend slightly beyond the region's cells, so nearby
    /// cells are searched if this one has no floor of the region.
    #[inline]
    pub fn sample_height(&self, position: DVec2, region: u32) -> f64 {
        let (region_height, is_constant) = self.region_heights[region as usize];
        if is_constant {
            return region_height;
        }
        let sample_at = |position: DVec2| {
            let tile = self.find_tile(position)?;
            let floors = tile.floors.iter().zip(&self.floor_regions[tile.first_floor as usize..]);
            floors.filter(|floor| *floor.1 == region).find_map(|floor| floor.0.sample_height(position - tile.origin))
        };
        let mut offsets = (1..MAX_FLOOR_SEARCH_RADIUS + 1).flat_map(|radius| {
            (-radius..=radius).flat_map(move |x| (-radius..=radius).map(move |z| dvec2(x.into(), z.into())))
        });
        sample_at(position).or_else(|| offsets.find_map(|offset| sample_at(position + offset))).unwrap_or(region_height)
    }

    /// The height of the floor at `position` that is nearest to `reference`, or `reference` if none is near it.
    #[inline]
    fn find_nearest_height(&self, position: DVec2, reference: f64) -> f64 {
        let Some(tile) = self.find_tile(position) else { return reference };
        let heights = tile.floors.iter().filter_map(|floor| floor.sample_height(position - tile.origin));
        heights
            .min_by(|first, second| (first - reference).abs().total_cmp(&(second - reference).abs()))
            .filter(|height| (height - reference).abs() < self.agent_height)
            .unwrap_or(reference)
    }

    /// Appends the interior world-space points that keep the segment `[from, to]` within [`MAX_HEIGHT_ERROR`] of the
    /// floor that starts at the world Y `height`. It samples the floor, and simplifies that profile with the
    /// Douglas-Peucker algorithm.
    pub fn append_height_profile(&self, [from, to]: [DVec2; 2], mut height: f64, points: &mut Vec<DVec3>) {
        if self.is_level {
            return;
        }
        let step_count = (from.distance(to) / PROFILE_SPACING).ceil().max(1.0);
        let position_at = |step: usize| from.lerp(to, step as f64 / step_count);
        let track_height = |step: usize| {
            height = self.find_nearest_height(position_at(step), height);
            height
        };
        let heights: Vec<_> = (0..=step_count as usize).map(track_height).collect();
        let (mut first, mut pending_ends) = (0, vec![step_count as usize]);
        while let Some(&last) = pending_ends.last() {
            let slope = (heights[last] - heights[first]) / (last - first) as f64;
            let max_error = (first + 1..last)
                .map(|step| ((heights[step] - heights[first] - slope * (step - first) as f64).abs(), step))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            match max_error.filter(|&(error, _)| error > MAX_HEIGHT_ERROR * self.cell_size) {
                Some((_, step)) => pending_ends.push(step),
                None => {
                    pending_ends.pop();
                    points.extend(
                        (!pending_ends.is_empty()).then(|| self.world_from_mesh(position_at(last), heights[last])),
                    );
                    first = last;
                }
            }
        }
    }
}
