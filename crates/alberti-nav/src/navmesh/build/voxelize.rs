//! Voxelization of one tile and its border: rasterizing triangles into columns, and keeping the walkable spans.
//!
//! Unlike in Recast, heights are not quantized. Each triangle is clipped to each column from its own vertices, so two
//! tiles compute identical values for the columns that they share.

use std::ops::Range;

use alberti_core::math::{DVec2, DVec3, dvec2};

use super::clip::{RectangleClipper, compute_range};
use super::input::{HEIGHT_TOLERANCE, Walker};
use super::memory::{OutOfMemory, check_memory};
use super::part::{Facing, PROBE_OFFSET, SolidTest, Triangle};
use super::tile::{BORDER_CELLS, TileInput};
use crate::index::NULL_INDEX;
use crate::navmesh::heightfield::TILE_CELLS;

/// The number of columns along each axis.
pub const GRID_WIDTH: usize = TILE_CELLS + 2 * BORDER_CELLS;
/// The `[x, z]` offsets of the four directions. Each is 90° counterclockwise from the previous one.
pub const DIRECTIONS: [[i32; 2]; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];
/// The number of fragments at which memory is first checked. It is checked again each time that they double.
const MIN_CHECKED_FRAGMENTS: usize = 1 << 17;
/// The peak memory of a tile's build in bytes per fragment, with room for them to double.
const BYTES_PER_FRAGMENT: usize = 384;

/// The part of a triangle in one column.
#[derive(Clone, Copy, Default)]
pub struct Fragment {
    pub min_y: f64,
    pub max_y: f64,
    /// The highest `max_y` of this fragment and those before it in the column.
    pub top: f64,
    /// An index into the tile's triangles.
    pub triangle: u32,
    column: u32,
}

/// A walkable floor in one column.
#[derive(Clone, Copy)]
pub struct Span {
    /// The floor's highest point in the column.
    pub top: f64,
    /// The floor's height at the center of the column.
    pub height: f64,
    ceiling: f64,
    pub column: u32,
    /// The connected span in each of [`DIRECTIONS`], or [`NULL_INDEX`].
    pub neighbors: [u32; 4],
}

/// Column `z * GRID_WIDTH + x` has the fragments and the spans between its offset and the next, from lowest to highest.
pub struct Voxels {
    /// The minimum corner of column 0, in grid space.
    origin: DVec2,
    fragments: Vec<Fragment>,
    fragment_offsets: Vec<u32>,
    pub spans: Vec<Span>,
    span_offsets: Vec<u32>,
}

#[inline]
pub fn get_column_coordinates(column: u32) -> [i32; 2] {
    [column % GRID_WIDTH as u32, column / GRID_WIDTH as u32].map(|coordinate| coordinate as i32)
}

/// The column at an offset from `column`, if it is in the grid.
#[inline]
pub fn offset_column(column: u32, [dx, dz]: [i32; 2]) -> Option<u32> {
    let [x, z] = get_column_coordinates(column);
    let (x, z, width) = ((x + dx) as u32, (z + dz) as u32, GRID_WIDTH as u32);
    (x < width && z < width).then(|| z * width + x)
}

impl Voxels {
    pub fn new(input: &TileInput, walker: &Walker) -> Result<Self, OutOfMemory> {
        let (origin, mut unsorted) = (input.square.bounds_with_border().min, Vec::with_capacity(4096));
        let (mut clipper, mut next_check) = (RectangleClipper::default(), MIN_CHECKED_FRAGMENTS);
        for (index, triangle) in (0..).zip(&input.triangles) {
            rasterize_triangle(&triangle.vertices, index, origin, &mut clipper, &mut unsorted);
            if unsorted.len() > next_check {
                check_memory(unsorted.len(), BYTES_PER_FRAGMENT)?;
                next_check = 2 * unsorted.len();
            }
        }
        // A counting sort, which keeps each column's fragments in the order of their triangles.
        let mut fragment_offsets = vec![0; GRID_WIDTH * GRID_WIDTH + 2];
        unsorted.iter().for_each(|fragment| fragment_offsets[fragment.column as usize + 2] += 1);
        (1..fragment_offsets.len()).for_each(|index| fragment_offsets[index] += fragment_offsets[index - 1]);
        let mut fragments = vec![Fragment::default(); unsorted.len()];
        for fragment in unsorted {
            let offset = &mut fragment_offsets[fragment.column as usize + 1];
            fragments[*offset as usize] = fragment;
            *offset += 1;
        }
        let spans = Vec::with_capacity(GRID_WIDTH * GRID_WIDTH);
        let mut voxels = Self { origin, fragments, fragment_offsets, spans, span_offsets: vec![0] };
        voxels.extract_spans(&input.triangles, walker);
        voxels.connect_spans(walker);
        Ok(voxels)
    }

    /// The minimum corner of `column`, in grid space.
    #[inline]
    pub fn get_column_origin(&self, column: u32) -> DVec2 {
        let [x, z] = get_column_coordinates(column);
        self.origin + dvec2(x.into(), z.into())
    }

    #[inline]
    fn get_fragment_range(&self, column: u32) -> Range<usize> {
        self.fragment_offsets[column as usize] as usize..self.fragment_offsets[column as usize + 1] as usize
    }

    /// The fragments of `column` that intersect the open interval between two heights.
    pub fn find_fragments(&self, column: u32, [min_y, max_y]: [f64; 2]) -> impl Iterator<Item = &Fragment> {
        let fragments = &self.fragments[self.get_fragment_range(column)];
        let candidates = fragments[fragments.partition_point(|fragment| fragment.top <= min_y)..].iter();
        candidates.take_while(move |fragment| fragment.min_y < max_y).filter(move |fragment| fragment.max_y > min_y)
    }

    /// The indices of the spans of `column` whose `top` is within `max_difference` of `height`.
    #[inline]
    pub fn find_spans(&self, column: u32, height: f64, max_difference: f64) -> Range<usize> {
        let (mut first, end) =
            (self.span_offsets[column as usize] as usize, self.span_offsets[column as usize + 1] as usize);
        first += self.spans[first..end].partition_point(|span| span.top < height - max_difference);
        let mut last = first;
        while last < end && self.spans[last].top <= height + max_difference {
            last += 1;
        }
        first..last
    }

    /// The span reached by one step in `direction` and one in the next direction, in either order; or [`NULL_INDEX`].
    #[inline]
    pub fn find_diagonal_span(&self, span: u32, direction: usize) -> u32 {
        let step = |span: u32, direction: usize| {
            self.spans.get(span as usize).map_or(NULL_INDEX, |span| span.neighbors[direction % 4])
        };
        step(step(span, direction), direction + 1).min(step(step(span, direction + 1), direction))
    }

    /// Sorts each column's fragments, and adds a span for each walkable floor that has headroom and is in no solid.
    fn extract_spans(&mut self, triangles: &[&Triangle], walker: &Walker) {
        let (agent_height, max_step) = (f64::from(walker.height), f64::from(walker.step) + HEIGHT_TOLERANCE);
        let (mut solid_test, mut shell_triangles) = (SolidTest::default(), Vec::new());
        let (mut candidates, mut probe_heights) = (Vec::new(), Vec::new());
        for column in 0..(GRID_WIDTH * GRID_WIDTH) as u32 {
            let (range, probe) = (self.get_fragment_range(column), self.get_column_origin(column) + PROBE_OFFSET);
            let fragments = &mut self.fragments[range];
            shell_triangles.clear();
            shell_triangles.extend(fragments.iter().map(|fragment| triangles[fragment.triangle as usize]));
            fragments.sort_by(|first, second| first.min_y.total_cmp(&second.min_y));
            let [mut top, mut walkable_top, mut height] = [f64::NEG_INFINITY; 3];
            for index in 0..fragments.len() {
                let Fragment { min_y, max_y, triangle, .. } = fragments[index];
                if triangles[triangle as usize].facing == Facing::Walkable && max_y > walkable_top {
                    (walkable_top, height) = (max_y, 0.5 * (min_y + max_y));
                }
                top = top.max(max_y);
                fragments[index].top = top;
                let ceiling = fragments.get(index + 1).map_or(f64::INFINITY, |next| next.min_y);
                // The top of a low obstacle on a walkable floor is walkable too.
                if ceiling - top >= agent_height && top - walkable_top <= max_step {
                    let height = height + (top - walkable_top);
                    candidates.push(Span { top, height, ceiling, column, neighbors: [NULL_INDEX; 4] });
                }
            }
            if !candidates.is_empty() {
                probe_heights.clear();
                probe_heights.extend(candidates.iter().map(|span| span.top + 0.5 * agent_height));
                let are_in_solid = solid_test.classify_points(shell_triangles.iter().copied(), probe, &probe_heights);
                self.spans.extend(candidates.drain(..).zip(are_in_solid).filter(|pair| !pair.1).map(|pair| pair.0));
            }
            self.span_offsets.push(self.spans.len() as u32);
        }
    }

    /// Connects the spans of adjacent columns between which the agent can step with enough headroom.
    fn connect_spans(&mut self, walker: &Walker) {
        let max_climb = walker.compute_max_climb();
        for index in 0..self.spans.len() {
            let Span { top, ceiling, column, .. } = self.spans[index];
            for (direction, &offset) in DIRECTIONS[..2].iter().enumerate() {
                let has_headroom = |&other: &usize| {
                    ceiling.min(self.spans[other].ceiling) - top.max(self.spans[other].top) >= walker.height.into()
                };
                let adjacent = offset_column(column, offset);
                if let Some(other) =
                    adjacent.and_then(|column| self.find_spans(column, top, max_climb).find(has_headroom))
                {
                    self.spans[index].neighbors[direction] = other as u32;
                    self.spans[other].neighbors[direction + 2] = index as u32;
                }
            }
        }
    }
}

/// Appends a fragment for each column that the triangle touches. `origin` is the minimum corner of column 0.
fn rasterize_triangle(
    triangle: &[DVec3; 3],
    index: u32,
    origin: DVec2,
    clipper: &mut RectangleClipper,
    fragments: &mut Vec<Fragment>,
) {
    let to_cell_range = |[min, max]: [f64; 2], origin: f64| {
        (min.floor() - origin) as usize..((max.floor() - origin + 1.0) as usize).min(GRID_WIDTH)
    };
    for row in to_cell_range(compute_range::<2>(triangle), origin.y) {
        let strip = clipper.z.clip_polygon(triangle, origin.y + row as f64, origin.y + row as f64 + 1.0);
        let strip_heights = compute_range::<1>(strip);
        for x in to_cell_range(compute_range::<0>(strip), origin.x) {
            // A horizontal strip has the same height in every column, so it needs no further clipping.
            let [min_y, max_y] = match strip_heights[0] == strip_heights[1] {
                true => strip_heights,
                false => {
                    compute_range::<1>(clipper.x.clip_polygon(strip, origin.x + x as f64, origin.x + x as f64 + 1.0))
                }
            };
            let column = (row * GRID_WIDTH + x) as u32;
            fragments.extend((min_y <= max_y).then_some(Fragment { min_y, max_y, top: 0.0, triangle: index, column }));
        }
    }
}
