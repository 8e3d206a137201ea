//! The distance from each subcell to the nearest wall or ledge.
//!
//! The spans tell which columns contain a wall or a ledge. Its exact outline there is the convex hull of the clipped
//! triangles, so distances do not depend on how the geometry is aligned to the grid.

use std::ops::Range;

use alberti_core::math::{DVec2, dvec2};

use super::clip::{Rectangle, RectangleClipper};
use super::input::{CELLS_PER_RADIUS, Walker};
use super::part::Facing;
use super::tile::{BORDER_CELLS, TileInput};
use super::voxelize::{DIRECTIONS, Fragment, GRID_WIDTH, Span, Voxels, get_column_coordinates, offset_column};
use crate::index::NULL_INDEX;
use crate::navmesh::geometry::{compute_segment_distance, project_point};

/// The clearance of a walkable subcell, in cells. The 1% above the radius covers the chords of contours. A passage 10%
/// wider than the agent still leaves a strip wider than a subcell's diagonal, whose subcells are therefore connected.
pub const MIN_CLEARANCE: f32 = 1.01 * CELLS_PER_RADIUS as f32;
/// The center of each subcell, from its cell's minimum corner. Bit 0 of the index selects +X, and bit 1 +Z.
pub const SUBCELL_CENTERS: [DVec2; 4] = [dvec2(0.25, 0.25), dvec2(0.75, 0.25), dvec2(0.25, 0.75), dvec2(0.75, 0.75)];
/// A bound on the difference, in cells, between the distance of two columns and that from a subcell of one to any point
/// of the other.
const COLUMN_DISTANCE_ERROR: f32 = 1.07;
/// Clearances are exact within this many cells of [`MIN_CLEARANCE`], which is the distance between subcells.
const EXACT_RANGE: f32 = 0.5;
/// The largest offset along an axis, in columns, at which an obstacle affects a subcell.
const MAX_COLUMN_OFFSET: i32 = 5;
/// An obstacle affects floors whose height differs by up to this fraction of the agent's, which excludes other storeys.
const HEIGHT_RANGE_FRACTION: f64 = 0.75;

/// The outline of a wall or a ledge in one column.
struct Obstacle {
    column: u32,
    /// The height of the floor that it bounds.
    height: f64,
    segments: Range<usize>,
}

#[derive(Default)]
struct Obstacles {
    obstacles: Vec<Obstacle>,
    /// In cells from the minimum corner of their obstacle's column.
    segments: Vec<[DVec2; 2]>,
    clipper: RectangleClipper,
    points: Vec<DVec2>,
    hull: Vec<DVec2>,
}

/// Returns the clearance in cells of subcell `i` of span `s` at index `4 * s + i`, for the tile and one more ring of
/// columns. Values far below [`MIN_CLEARANCE`] are zero, and those far above it may be infinite.
pub fn compute_clearances(input: &TileInput, voxels: &Voxels, walker: &Walker) -> Vec<f32> {
    let Obstacles { obstacles, segments, .. } = Obstacles::collect(input, voxels, walker);
    let max_rise = f64::from(walker.radius) * libm::tan(walker.slope.into()).min(1.0) + f64::from(walker.step);
    let max_height_difference = max_rise.max(HEIGHT_RANGE_FRACTION * f64::from(walker.height));
    let mut column_distances = vec![f32::INFINITY; voxels.spans.len()];
    for obstacle in &obstacles {
        visit_nearby_spans(voxels, obstacle, max_height_difference, |span, _, distance| {
            column_distances[span] = column_distances[span].min(distance);
        });
    }
    let is_blocked = |distance: f32| distance + COLUMN_DISTANCE_ERROR < MIN_CLEARANCE - EXACT_RANGE;
    let mut clearances: Vec<_> =
        column_distances.iter().map(|&distance| [if is_blocked(distance) { 0.0 } else { f32::INFINITY }; 4]).collect();
    for obstacle in &obstacles {
        visit_nearby_spans(voxels, obstacle, max_height_difference, |span, offset, distance| {
            if !is_blocked(column_distances[span]) && distance <= column_distances[span] + 2.0 * COLUMN_DISTANCE_ERROR {
                for &segment in &segments[obstacle.segments.clone()] {
                    for (clearance, center) in clearances[span].iter_mut().zip(SUBCELL_CENTERS) {
                        *clearance = clearance.min(compute_segment_distance(segment, offset + center) as f32);
                    }
                }
            }
        });
    }
    clearances.into_flattened()
}

/// Calls `visit(span, offset of its column, distance of its column)` for each span that `obstacle` can affect.
#[inline]
fn visit_nearby_spans(
    voxels: &Voxels,
    obstacle: &Obstacle,
    max_height_difference: f64,
    mut visit: impl FnMut(usize, DVec2, f32),
) {
    let [center_x, center_z] = get_column_coordinates(obstacle.column);
    let get_range = |center: i32| {
        (center - MAX_COLUMN_OFFSET).max(BORDER_CELLS as i32 - 1)
            ..(center + MAX_COLUMN_OFFSET + 1).min((GRID_WIDTH - BORDER_CELLS + 1) as i32)
    };
    for z in get_range(center_z) {
        for x in get_range(center_x) {
            let offset = dvec2((x - center_x).into(), (z - center_z).into());
            let distance = (offset.length_squared() as f32).sqrt();
            if distance < MIN_CLEARANCE + EXACT_RANGE + COLUMN_DISTANCE_ERROR {
                let spans =
                    voxels.find_spans((z * GRID_WIDTH as i32 + x) as u32, obstacle.height, max_height_difference);
                spans.for_each(|span| visit(span, offset, distance));
            }
        }
    }
}

impl Obstacles {
    fn collect(input: &TileInput, voxels: &Voxels, walker: &Walker) -> Self {
        let (mut obstacles, max_climb) = (Self::default(), walker.compute_max_climb());
        let mut visited_walls = foldhash::HashSet::default();
        for (index, &Span { top, column, neighbors, .. }) in (0..).zip(&voxels.spans) {
            // Bits 0 to 3 are the sides, and the next four the corners.
            let mut ledge_mask = 0_u8;
            for bit in 0..8 {
                let ([x, z], is_diagonal) = (DIRECTIONS[bit % 4], bit >= 4);
                let neighbor = if is_diagonal { voxels.find_diagonal_span(index, bit % 4) } else { neighbors[bit] };
                if neighbor != NULL_INDEX {
                    continue;
                }
                let Some(adjacent) = offset_column(column, if is_diagonal { [x - z, z + x] } else { [x, z] }) else {
                    continue;
                };
                let mut walls =
                    voxels.find_fragments(adjacent, [top + max_climb, top + f64::from(walker.height)]).peekable();
                if walls.peek().is_none() {
                    let is_ledge = !is_diagonal || voxels.find_spans(adjacent, top, max_climb).is_empty();
                    ledge_mask |= u8::from(is_ledge) << bit;
                } else if visited_walls.insert((adjacent, top.to_bits())) {
                    obstacles.add_hull(input, voxels, (adjacent, top), walls, 0b1111);
                }
            }
            if ledge_mask != 0 {
                let floors = (voxels.find_fragments(column, [top - max_climb, top + max_climb]))
                    .filter(|fragment| input.triangles[fragment.triangle as usize].facing == Facing::Walkable);
                obstacles.add_hull(input, voxels, (column, top), floors, ledge_mask);
            }
        }
        obstacles
    }

    /// Adds the convex hull of `fragments` as an obstacle. An edge along a side of the column is kept only if that
    /// side's bit is set in `side_mask`.
    fn add_hull<'a>(
        &mut self,
        input: &TileInput,
        voxels: &Voxels,
        (column, height): (u32, f64),
        fragments: impl Iterator<Item = &'a Fragment>,
        side_mask: u8,
    ) {
        let origin = voxels.get_column_origin(column);
        self.points.clear();
        for fragment in fragments {
            let polygon = self.clipper.clip_triangle(
                &input.triangles[fragment.triangle as usize].vertices,
                Rectangle { min: origin, max: origin + 1.0 },
            );
            self.points.extend(polygon.iter().map(|vertex| project_point(*vertex) - origin));
        }
        compute_convex_hull(&mut self.points, &mut self.hull);
        let is_kept = |&[from, to]: &[DVec2; 2]| {
            let (min, max) = (from.min(to), from.max(to));
            let sides = [min.x >= 1.0, min.y >= 1.0, max.x <= 0.0, max.y <= 0.0];
            (0..4).all(|side| !sides[side] || side_mask >> side & 1 != 0)
        };
        let first = self.segments.len();
        self.segments.extend(self.hull.array_windows().copied().filter(is_kept));
        if self.segments.len() > first {
            self.obstacles.push(Obstacle { column, height, segments: first..self.segments.len() });
        }
    }
}

/// Sets `hull` to the closed convex hull of `points`, by Andrew's monotone chain algorithm.
fn compute_convex_hull(points: &mut [DVec2], hull: &mut Vec<DVec2>) {
    /// A turn with a smaller cross product, in cells², counts as straight.
    const MIN_TURN: f64 = 1e-9;
    points.sort_unstable_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    hull.clear();
    for is_upper in [false, true] {
        let first = hull.len().saturating_sub(1);
        for index in usize::from(is_upper)..points.len() {
            let point = points[if is_upper { points.len() - 1 - index } else { index }];
            while let [.., a, b] = hull[first..]
                && (b - a).perp_dot(point - b) <= if (b - a).dot(point - b) < 0.0 { 0.0 } else { MIN_TURN }
            {
                hull.pop();
            }
            hull.push(point);
        }
    }
}
