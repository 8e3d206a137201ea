//! Conversion of a grid to a navmesh of rectangles. Each row is split into runs of equal cost, and runs with the same
//! extent in consecutive rows are merged.

use std::sync::Arc;

use alberti_core::math::vec2;

use super::tiles::Tiles;
use crate::navmesh::{Ground, PolyMeshBuilder, Surface};

/// Grids of up to this many tiles get the finer subdivision of cost boundaries.
const MAX_FINELY_SUBDIVIDED_TILES: usize = 128 * 128;

/// Tiles of equal cost in columns `left..right`, from row `top` downward.
#[derive(Clone, Copy)]
struct Rectangle {
    left: i32,
    right: i32,
    top: i32,
    character: u8,
    area_cost: f32,
}

impl Ground {
    /// Creates a flat navmesh from a grid. Tile x and y map to world X and Z, so `[x, y]` is the top left corner of
    /// its tile. Paths may touch corners and follow walls, but cannot pass between two diagonally adjacent obstacles.
    #[doc(alias = "from_tiles")]
    pub fn of_tiles(tiles: &Tiles) -> Self {
        Self::without_links(Arc::new(build_surface(tiles)), &tiles.area_costs)
    }
}

/// Builds a polygon mesh with one zone for each character.
fn build_surface(tiles: &Tiles) -> Surface {
    let (subdivisions, mut builder) =
        (choose_subdivisions(tiles), PolyMeshBuilder::with_capacity(2 * tiles.characters.len().min(1 << 20)));
    let cost_of = |character: u8| tiles.area_costs[usize::from(character)];
    let (mut previous_row, mut current_row) = (Vec::<Rectangle>::new(), Vec::<Rectangle>::new());
    for y in 0..=tiles.size[1] as i32 {
        let (row, mut left) = (tiles.characters.chunks(tiles.size[0]).nth(y as usize).unwrap_or_default(), 0);
        for run in row.chunk_by(|&first, &second| cost_of(first) == cost_of(second)) {
            let (right, area_cost) = (left + run.len() as i32, cost_of(run[0]));
            current_row.extend(area_cost.is_finite().then_some(Rectangle {
                left,
                right,
                top: y,
                character: run[0],
                area_cost,
            }));
            left = right;
        }
        for rectangle in previous_row.drain(..) {
            // If costs differ, paths cross cost boundaries at vertices, so rows are not merged to keep their vertices.
            let aligned =
                current_row.binary_search_by_key(&rectangle.left, |run| run.left).ok().filter(|_| subdivisions == 1);
            match aligned.filter(|&index| current_row[index].right == rectangle.right) {
                Some(index) => current_row[index].top = rectangle.top,
                None => add_rectangle(tiles, rectangle, y, subdivisions, &mut builder),
            }
        }
        std::mem::swap(&mut previous_row, &mut current_row);
    }
    Surface::from_polygons(builder, (0..256).map(|zone| vec![zone]).collect())
}

/// The number of vertices per tile along a boundary between two costs: a power of two. Paths cross at these vertices.
fn choose_subdivisions(tiles: &Tiles) -> i32 {
    let [min_cost, max_cost] = tiles.compute_cost_range();
    if min_cost == max_cost {
        1
    } else if tiles.characters.len() <= MAX_FINELY_SUBDIVIDED_TILES {
        4
    } else {
        2
    }
}

/// Adds a rectangle that ends above row `bottom`. It has a vertex wherever the adjacent cost changes, and at every
/// subdivision along a cost boundary.
fn add_rectangle(tiles: &Tiles, rectangle: Rectangle, bottom: i32, subdivisions: i32, builder: &mut PolyMeshBuilder) {
    let is_boundary = |adjacent_cost: f32| adjacent_cost.is_finite() && adjacent_cost != rectangle.area_cost;
    // These and the vertex coordinates below are in subdivisions of a tile.
    let [left, right, top] = [rectangle.left, rectangle.right, rectangle.top].map(|tile| tile * subdivisions);
    let has_vertex = |x: i32, adjacent_row: i32| {
        let [before, after] = [x - 1, x].map(|x| tiles.cost([x >> subdivisions.trailing_zeros(), adjacent_row]));
        x == left || x == right || before != after || is_boundary(after)
    };
    let top_edge = (left..=right).filter(|&x| has_vertex(x, rectangle.top - 1)).map(|x| [x, top]);
    let bottom_edge = (left..=right).rev().filter(|&x| has_vertex(x, bottom)).map(|x| [x, bottom * subdivisions]);
    let vertical_edge = |x: i32, adjacent_column: i32| {
        (1..subdivisions)
            .filter(move |_| is_boundary(tiles.cost([adjacent_column, rectangle.top])))
            .map(move |offset| [x, top + offset])
    };
    let points = top_edge
        .chain(vertical_edge(right, rectangle.right))
        .chain(bottom_edge)
        .chain(vertical_edge(left, rectangle.left - 1).rev());
    let to_vertex = |[x, y]: [i32; 2]| {
        ((y * (subdivisions * tiles.size[0] as i32 + 1) + x) as u32, vec2(x as f32, y as f32) / subdivisions as f32)
    };
    builder.add_polygon(points.map(to_vertex), rectangle.character.into(), 0);
}
