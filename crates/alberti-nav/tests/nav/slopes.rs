//! Routes on sloped terrain, whose lengths are measured in 3D.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use alberti_core::math::{DVec3, dvec3};
use alberti_core::rng::Rng;
use alberti_nav::{Level, Search};

use crate::support::*;

/// The terrain has this many quads of 1 m along each axis.
const TERRAIN_WIDTH: usize = 30;
/// The reference grid has this many points per meter.
const GRID_DENSITY: usize = 4;

/// The height of the terrain whose vertex `[x, z]` has `heights[z][x]`.
fn lift_point(heights: &[Vec<f64>], x: f64, z: f64) -> DVec3 {
    let [column, row] = [x, z].map(|coordinate| (coordinate as usize).min(TERRAIN_WIDTH - 1));
    let (u, v) = (x - column as f64, z - row as f64);
    let middle = if u > v { heights[row][column + 1] } else { heights[row + 1][column] };
    let height =
        heights[row][column] * (1.0 - u.max(v)) + middle * (u - v).abs() + heights[row + 1][column + 1] * u.min(v);
    dvec3(x, height, z)
}

/// Dijkstra's algorithm on a dense grid with 32 directions, which stays 0.5 m from the terrain's edges.
fn compute_grid_distance(heights: &[Vec<f64>], start: [usize; 2], goal: [usize; 2]) -> f64 {
    let width = TERRAIN_WIDTH * GRID_DENSITY;
    let get_point =
        |[x, z]: [usize; 2]| lift_point(heights, x as f64 / GRID_DENSITY as f64, z as f64 / GRID_DENSITY as f64);
    let (mut is_settled, mut heap) = (vec![false; width * width], BinaryHeap::from([Reverse((0_u64, start))]));
    loop {
        let Reverse((bits, node)) = heap.pop().unwrap();
        if node == goal {
            return f64::from_bits(bits);
        }
        if std::mem::replace(&mut is_settled[node[1] * width + node[0]], true) {
            continue;
        }
        for (dx, dz) in (-3..=3).flat_map(|dx| (-3..=3).map(move |dz| (dx, dz))) {
            let other = [node[0].wrapping_add_signed(dx), node[1].wrapping_add_signed(dz)];
            if other.iter().all(|index| (2..width - 1).contains(index)) && !is_settled[other[1] * width + other[0]] {
                let [from, to] = [node, other].map(get_point);
                let middle = lift_point(heights, from.midpoint(to).x, from.midpoint(to).z);
                let cost = f64::from_bits(bits) + from.distance(middle) + middle.distance(to);
                heap.push(Reverse((cost.to_bits(), other)));
            }
        }
    }
}

#[test]
fn route_over_random_hills_matches_dense_grid() {
    let (mut rng, mut detour_count) = (Rng::new(1), 0);
    for case_index in 0..6 {
        let hills: Vec<_> = (0..14)
            .map(|_| [3.0..27.0, 6.0..24.0, 1.5..5.0].map(|range| f64::from(rng.next_in_range(range))))
            .collect();
        let get_height = |x: usize, z: usize| {
            let cones = hills
                .iter()
                .map(|&[hill_x, hill_z, radius]| radius - point_xz(x as f64 - hill_x, z as f64 - hill_z).length());
            0.68 * cones.fold(0.0, f64::max)
        };
        let heights: Vec<Vec<_>> =
            (0..=TERRAIN_WIDTH).map(|z| (0..=TERRAIN_WIDTH).map(|x| get_height(x, z)).collect()).collect();
        let get_vertex = |[x, z]: [usize; 2]| dvec3(x as f64, heights[z][x], z as f64);
        let quads = (0..TERRAIN_WIDTH).flat_map(|x| (0..TERRAIN_WIDTH).map(move |z| (x, z)));
        let triangles =
            quads.flat_map(|(x, z)| [[[x, z], [x, z + 1], [x + 1, z + 1]], [[x, z], [x + 1, z + 1], [x + 1, z]]]);
        let level = Level { triangles: triangles.map(|indices| indices.map(get_vertex)).collect(), ..Level::default() };
        let navmesh = build_navmesh(&level, &[]);
        for _ in 0..3 {
            let [start, goal] = [1, TERRAIN_WIDTH - 1].map(|x| [x, 8 + rng.next_index(14)]);
            let route = navmesh.route(get_vertex(start), get_vertex(goal), &mut Search::default()).unwrap();
            let [grid_start, grid_goal] = [start, goal].map(|vertex| vertex.map(|index| index * GRID_DENSITY));
            let expected_cost = compute_grid_distance(&heights, grid_start, grid_goal);
            let length: f64 = route.points.array_windows().map(|[a, b]| a.distance(*b)).sum();
            assert!(
                (route.cost - length).abs() < 1e-6 && (route.cost / expected_cost - 1.0).abs() < 0.02,
                "case {case_index}: cost {}, length {length}, expected {expected_cost}",
                route.cost
            );
            let direction = (get_vertex(goal) - get_vertex(start)).with_y(0.0).normalize();
            detour_count +=
                usize::from(route.points.iter().any(|point| (point - route.points[0]).cross(direction).y.abs() > 1.0));
        }
    }
    assert!(detour_count > 5, "{detour_count}");
}
