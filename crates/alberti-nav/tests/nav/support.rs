//! Shared fixtures: a reference shortest-path solver, and builders of small levels and tile maps.

use std::sync::Arc;

use alberti_core::math::{DAabb, DQuat, DVec3, dvec2, dvec3};
use alberti_core::rng::Rng;
use alberti_nav::{Ground, Level, Prepare, Surface, Tiles, Walker, Zone};

pub const PREPARE_MODES: [Prepare; 3] = [Prepare::None, Prepare::Quick, Prepare::Full];

/// Returns the minimum cost from `source` to each node, by O(n²) Dijkstra. `get_edges` returns a node's outgoing
/// edges as `(target, cost)`.
pub fn run_dijkstra(node_count: usize, source: usize, get_edges: impl Fn(usize) -> Vec<(usize, f64)>) -> Vec<f64> {
    let (mut costs, mut unvisited) = (vec![f64::INFINITY; node_count], Vec::from_iter(0..node_count));
    costs[source] = 0.0;
    while let Some(index) = (0..unvisited.len()).min_by(|&a, &b| costs[unvisited[a]].total_cmp(&costs[unvisited[b]])) {
        let node = unvisited.swap_remove(index);
        for (target, cost) in get_edges(node) {
            costs[target] = costs[target].min(costs[node] + cost);
        }
    }
    costs
}

/// Generates passable tiles overlaid with random rectangles, each filled with one of `characters`.
pub fn generate_random_tiles(rng: &mut Rng, characters: &[u8]) -> Tiles {
    let (size, max_side) = ([4 + rng.next_index(18), 4 + rng.next_index(18)], 1 + rng.next_index(5));
    let mut tiles = vec![b'.'; size[0] * size[1]];
    for _ in 0..rng.next_index(tiles.len() / (1 + max_side * max_side)) {
        let character = characters[rng.next_index(characters.len())];
        let [left, top] = size.map(|side| rng.next_index(side));
        let right = (left + 1 + rng.next_index(max_side)).min(size[0]);
        let bottom = (top + 1 + rng.next_index(max_side)).min(size[1]);
        (top..bottom).for_each(|y| tiles[y * size[0]..][left..right].fill(character));
    }
    Tiles::new(size, tiles).unwrap()
}

/// Returns the triangles of a box, rotated by `yaw` radians about the vertical axis through its center.
pub fn make_box(min: [f64; 3], max: [f64; 3], yaw: f64) -> Vec<[DVec3; 3]> {
    let bounds = DAabb { min: min.into(), max: max.into() };
    let vertices =
        bounds.corners().map(|vertex| bounds.center() + DQuat::from_rotation_y(yaw) * (vertex - bounds.center()));
    let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    let triangles = faces.iter().flat_map(|&[a, b, c, d]| [[a, b, c], [a, c, d]]);
    triangles.map(|indices| indices.map(|index| vertices[index])).collect()
}

/// Returns a floor at y = 0 with the given half extents along X and Z, and 3 m high `walls`, each
/// `[min_x, min_z, max_x, max_z]`.
pub fn make_level([half_x, half_z]: [f64; 2], walls: &[[f64; 4]]) -> Level {
    let walls =
        walls.iter().map(|&[min_x, min_z, max_x, max_z]| make_box([min_x, 0.0, min_z], [max_x, 3.0, max_z], 0.0));
    let floor = make_box([-half_x, -1.0, -half_z], [half_x, 0.0, half_z], 0.0);
    Level { solids: walls.chain([floor]).collect(), ..Level::default() }
}

pub fn make_zone([min_x, min_z, max_x, max_z]: [f64; 4], is_solid: bool) -> Zone {
    let outline = vec![dvec2(min_x, min_z), dvec2(max_x, min_z), dvec2(max_x, max_z), dvec2(min_x, max_z)];
    Zone { outline, heights: [-1.0, 1.0], is_solid }
}

pub fn bake_surface(level: &Level) -> Arc<Surface> {
    Arc::new(Surface::bake(level, &Walker::default()).unwrap())
}

pub fn build_navmesh(level: &Level, zone_costs: &[f32]) -> Ground {
    Ground::new(bake_surface(level), zone_costs, &[]).unwrap()
}

/// A point on the plane y = 0.
pub fn point_xz(x: f64, z: f64) -> DVec3 {
    dvec3(x, 0.0, z)
}

/// Samples the polyline through `points` at intervals of at most `spacing` within each segment.
pub fn sample_polyline(points: &[DVec3], spacing: f64) -> impl Iterator<Item = DVec3> {
    points.array_windows().flat_map(move |&[start, end]| {
        let sample_count = (start.distance(end) / spacing).ceil();
        (0..sample_count as usize).map(move |index| start.lerp(end, (index as f64 + 0.5) / sample_count))
    })
}
