//! The input and the output of the build of one tile.

use std::sync::Arc;

use alberti_core::archive::Archive;
use alberti_core::math::{DVec2, Vec2};

use super::clip::Rectangle;
use super::part::{GridZone, Triangle, ZoneId};
use crate::navmesh::heightfield::{Floor, TILE_CELLS};

/// The distance in cells from which geometry affects a tile: the agent's radius, and the cells that clearance needs.
pub const BORDER_CELLS: usize = 7;
/// Clearance is sampled at the center of each *subcell*, of which a cell has this many along each axis.
pub const SUBCELLS_PER_CELL: i64 = 2;
/// Vertex coordinates are multiples of the reciprocal of this, in cells, which makes orientation tests exact.
pub const POSITION_RESOLUTION: f64 = 64.0;

pub fn quantize_position(position: DVec2) -> DVec2 {
    (position * POSITION_RESOLUTION + 0.5).floor() / POSITION_RESOLUTION
}

/// A square of the quadtree.
#[derive(Clone, Copy, Debug)]
pub struct Square {
    /// Its minimum corner in grid space, which has integer coordinates.
    pub origin: DVec2,
    /// Its width is [`TILE_CELLS`] times two to this power.
    pub level: u32,
}

impl Square {
    pub fn width(self) -> f64 {
        ((TILE_CELLS as u64) << self.level) as f64
    }

    pub fn bounds(self) -> Rectangle {
        Rectangle { min: self.origin, max: self.origin + self.width() }
    }

    /// The area in which geometry affects it.
    pub fn bounds_with_border(self) -> Rectangle {
        self.bounds().expanded(BORDER_CELLS as f64)
    }

    /// Bit 0 of `quadrant` selects +X, and bit 1 +Z.
    pub fn get_child(self, quadrant: usize) -> Self {
        let offset = DVec2::new((quadrant & 1) as f64, (quadrant >> 1) as f64);
        Self { origin: self.origin + offset * (0.5 * self.width()), level: self.level - 1 }
    }
}

/// The geometry that affects a square, in the order of the parts.
pub struct TileInput<'a> {
    pub square: Square,
    pub triangles: Vec<&'a Triangle>,
    pub zones: Vec<&'a GridZone>,
}

/// A section of the boundary of a floor, inside its tile.
#[derive(Debug, Archive)]
pub struct TileContour {
    /// The floors on its left and right. The right one is `NULL_INDEX` at a wall.
    pub floors: [u32; 2],
    /// In cells from the tile's origin.
    pub vertices: Vec<Vec2>,
}

/// A section of a side of a tile across which a floor continues.
#[derive(Debug, Archive)]
pub struct Seam {
    pub floor: u32,
    /// The outward normal, as an index into `DIRECTIONS`.
    pub direction: usize,
    /// Its extent along the side, in subcells from the tile's origin.
    pub range: [i64; 2],
    /// The vertex at each subcell corner of `range`. It is empty if no vertex is displaced from its corner.
    pub vertices: Vec<Vec2>,
}

#[derive(Debug, Archive)]
pub struct Tile {
    /// In cells.
    pub width: f64,
    pub floors: Arc<[Floor]>,
    /// The zones that cover each floor.
    pub floor_zones: Vec<Vec<ZoneId>>,
    pub contours: Vec<TileContour>,
    pub seams: Vec<Seam>,
}
