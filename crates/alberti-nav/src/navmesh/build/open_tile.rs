//! Tiles that need no voxelization, because no patch and no zone ends in them. Each patch is then a *sheet* that spans
//! the whole tile, and is walkable either everywhere or nowhere.

use alberti_core::math::{DVec2, DVec3, dvec3};

use super::clip::{Rectangle, RectangleClipper, project_triangle};
use super::input::{HEIGHT_TOLERANCE, Walker};
use super::part::{Facing, PROBE_OFFSET, SolidTest, Triangle};
use super::tile::{SUBCELLS_PER_CELL, Seam, Square, Tile, TileInput};
use crate::index::NULL_INDEX;
use crate::navmesh::geometry::{interpolate_height, project_point};
use crate::navmesh::heightfield::{Floor, FloorHeights};

/// The maximum number of triangles in a floor that is not planar, in the smallest tiles and in larger ones. A height
/// query tests each of them.
const MAX_FLOOR_TRIANGLES: [usize; 2] = [64, 16];

struct Sheet<'a> {
    triangles: &'a [&'a Triangle],
    height_range: [f64; 2],
    probe_height: f64,
    /// If it is planar, its height at the tile's origin and its gradient.
    plane: Option<(f64, DVec2)>,
}

impl<'a> Sheet<'a> {
    /// Returns `None` if the patch covers the tile more than once.
    fn new(triangles: &'a [&'a Triangle], square: Square) -> Option<Self> {
        let probe = square.origin + PROBE_OFFSET;
        let mut hits =
            triangles.iter().filter_map(|triangle| Some((triangle, interpolate_height(&triangle.vertices, probe)?)));
        let (Some((triangle, probe_height)), None) = (hits.next(), hits.next()) else { return None };
        let [a, b, c] = triangle.vertices;
        let normal = (b - a).cross(c - a);
        let gradient = -project_point(normal) / normal.y;
        let origin_height = a.y + gradient.dot(square.origin - project_point(a));
        let (mut height_range, mut is_planar) = ([f64::MAX, f64::MIN], true);
        let mut clipper = RectangleClipper::default();
        for triangle in triangles {
            for vertex in clipper.clip_triangle(&triangle.vertices, square.bounds_with_border()) {
                height_range = [height_range[0].min(vertex.y), height_range[1].max(vertex.y)];
                let plane_height = origin_height + gradient.dot(project_point(*vertex) - square.origin);
                is_planar &= (plane_height - vertex.y).abs() < 0.1 * HEIGHT_TOLERANCE;
            }
        }
        Some(Self { triangles, height_range, probe_height, plane: is_planar.then_some((origin_height, gradient)) })
    }

    /// Bounds on the height of `other` above this sheet.
    fn compute_gap_range(&self, other: &Self, square: Square) -> [f64; 2] {
        let (Some((height, gradient)), Some((other_height, other_gradient))) = (self.plane, other.plane) else {
            return [other.height_range[0] - self.height_range[1], other.height_range[1] - self.height_range[0]];
        };
        let corners = square.bounds_with_border().corners();
        let gaps =
            corners.map(|corner| other_height - height + (other_gradient - gradient).dot(corner - square.origin));
        [f64::min, f64::max].map(|select| gaps.into_iter().fold(gaps[0], select))
    }

    fn create_heights(&self, square: Square) -> Option<FloorHeights> {
        match self.plane {
            Some((height, DVec2::ZERO)) => Some(FloorHeights::Constant(height)),
            Some((height, gradient)) => Some(FloorHeights::Plane(height, gradient)),
            None => {
                let origin = dvec3(square.origin.x, 0.0, square.origin.y);
                let triangles: Vec<[DVec3; 3]> = (self.triangles.iter())
                    .filter(|triangle| square.bounds().overlaps_triangle(project_triangle(&triangle.vertices)))
                    .map(|triangle| triangle.vertices.map(|vertex| vertex - origin))
                    .collect();
                (triangles.len() <= MAX_FLOOR_TRIANGLES[usize::from(square.level > 0)])
                    .then_some(FloorHeights::Triangles(triangles))
            }
        }
    }
}

/// Whether the sheet `index` is walkable and has clearance. Returns `None` if that may vary within the tile.
fn check_clearance(sheets: &[Sheet], index: usize, square: Square, walker: &Walker) -> Option<bool> {
    let (sheet, triangle) = (&sheets[index], sheets[index].triangles[0]);
    if triangle.facing != Facing::Walkable {
        return Some(false);
    }
    let (height, mut is_decided) = (f64::from(walker.height), true);
    for (other_index, other) in sheets.iter().enumerate().filter(|&(other_index, _)| other_index != index) {
        let ([min_gap, max_gap], &Triangle { facing, part_key, shell, .. }) =
            (sheet.compute_gap_range(other, square), other.triangles[0]);
        let is_same_solid = shell.id != NULL_INDEX
            && shell.volume == 0.0
            && (part_key, shell.id) == (triangle.part_key, triangle.shell.id);
        if max_gap <= HEIGHT_TOLERANCE {
            // Of coincident floors, the first is kept.
            if min_gap >= -HEIGHT_TOLERANCE && facing == Facing::Walkable && other_index < index {
                return Some(false);
            }
        } else if min_gap < height && !is_same_solid {
            // The top of a low obstacle is walkable whichever way it faces, which only voxelization handles.
            let min_blocking_gap = if facing == Facing::Walkable { 0.0 } else { walker.step.into() };
            if min_gap > min_blocking_gap && max_gap < height {
                return Some(false);
            }
            is_decided = false;
        }
    }
    is_decided.then_some(true)
}

fn has_border_in(input: &TileInput, bounds: Rectangle) -> bool {
    let overlaps_edge = |[from, to]: [DVec2; 2]| bounds.overlaps_triangle([from, to, to]);
    let has_border_edge = |triangle: &&Triangle| {
        let vertices = project_triangle(&triangle.vertices);
        (0..3).any(|edge| {
            triangle.border_edges >> edge & 1 != 0 && overlaps_edge([vertices[edge], vertices[(edge + 1) % 3]])
        })
    };
    input.triangles.iter().any(has_border_edge) || input.zones.iter().any(|zone| zone.edges().any(overlaps_edge))
}

/// Builds the tile, if each of its floors spans all of it.
pub fn build_open_tile(input: &TileInput, walker: &Walker) -> Option<Tile> {
    let square = input.square;
    (!has_border_in(input, square.bounds_with_border())).then_some(())?;
    let get_patch = |triangle: &&Triangle| (triangle.part_key, triangle.patch);
    let mut triangles = input.triangles.clone();
    triangles.sort_by_key(get_patch);
    let patches = triangles.chunk_by(|a, b| get_patch(a) == get_patch(b));
    let mut sheets: Vec<_> = patches.map(|patch| Sheet::new(patch, square)).collect::<Option<_>>()?;
    sheets.sort_by(|a, b| a.probe_height.total_cmp(&b.probe_height));

    let probe = square.origin + PROBE_OFFSET;
    let heights: Vec<_> = sheets.iter().map(|sheet| sheet.probe_height + 0.5 * f64::from(walker.height)).collect();
    let (mut solid_test, mut floors, mut floor_zones) = (SolidTest::default(), Vec::new(), Vec::new());
    for (index, is_in_solid) in solid_test.classify_points(input.triangles.iter().copied(), probe, &heights).enumerate()
    {
        if !check_clearance(&sheets, index, square, walker)? || is_in_solid {
            continue;
        }
        let ([min_y, max_y], mut zones) = (sheets[index].height_range, Vec::new());
        for zone in &input.zones {
            if zone.heights[0] <= max_y && min_y <= zone.heights[1] && zone.contains_position(probe) {
                (zone.contains_height(min_y) && zone.contains_height(max_y)).then(|| zones.push(zone.id))?;
            }
        }
        floors.push(Floor { cell_mask: None, heights: sheets[index].create_heights(square)? });
        floor_zones.push(zones);
    }
    let range = [0, square.width() as i64 * SUBCELLS_PER_CELL];
    let seams = (0..floors.len() as u32)
        .flat_map(|floor| (0..4).map(move |direction| Seam { floor, direction, range, vertices: Vec::new() }))
        .collect();
    Some(Tile { width: square.width(), floors: floors.into(), floor_zones, contours: Vec::new(), seams })
}
