//! Shortest paths on graphs and tile maps, compared with a reference Dijkstra.

use alberti_core::math::DVec3;
use alberti_core::rng::Rng;
use alberti_nav::{Edge, GraphMap, Ground, NoRoute, Search, TileMap, Tiles};

use crate::support::*;

fn make_edges(edge_tuples: &[(u32, u32, f64)]) -> Vec<Edge> {
    edge_tuples.iter().map(|&(from, to, cost)| Edge { from, to, cost }).collect()
}

#[test]
fn directed_edges_are_not_traversed_backward() {
    let (map, search) =
        (GraphMap::new(3, &make_edges(&[(0, 1, 1.0), (1, 2, 1.0), (2, 1, 1.0)])).unwrap(), &mut Search::default());
    assert_eq!(map.route(0, 2, search).unwrap().points, [0, 1, 2]);
    assert!([1, 2].into_iter().all(|from| map.route(from, 0, search) == Err(NoRoute::Unreachable)));
    assert_eq!(map.route(0, 3, search), Err(NoRoute::InvalidGoal { nearest: None }));
}

#[test]
fn route_minimizes_cost_not_edge_count() {
    let map = GraphMap::new(3, &make_edges(&[(0, 2, 30.0), (0, 1, 5.0), (1, 2, 10.0)])).unwrap();
    let route = map.route(0, 2, &mut Search::default()).unwrap();
    assert_eq!((route.cost, route.points), (15.0, vec![0, 1, 2]));
}

#[test]
fn invalid_graphs_and_tiles_are_rejected() {
    for (edge, field) in [((0, 2, 1.0), "edges"), ((0, 1, -1.0), "cost"), ((0, 1, f64::NAN), "cost")] {
        assert_eq!(GraphMap::new(2, &make_edges(&[edge])).unwrap_err().field, field);
    }
    assert!(GraphMap::with_positions(vec![DVec3::NAN], &[]).is_err() && Tiles::from_rows(&["..", "."]).is_err());
}

#[test]
fn random_graphs_with_zero_costs_self_loops_and_parallel_edges_match_dijkstra() {
    let (mut rng, search) = (Rng::new(1), &mut Search::default());
    for case_index in 0..120 {
        let (node_count, cost_scale) = (1 + rng.next_index(50), [1.0, 0.1, 1e-7 / 3.0, 3e8][case_index % 4]);
        let mut edge_tuples = Vec::new();
        for _ in 0..rng.next_index(4 * node_count) {
            let (from, to, cost) = (
                rng.next_index(node_count) as u32,
                rng.next_index(node_count) as u32,
                rng.next_index(12).saturating_sub(2) as f64 * cost_scale,
            );
            edge_tuples.push((from, to, cost));
            edge_tuples.extend((case_index % 3 == 0).then_some((to, from, cost)));
        }
        let positions = (0..node_count).map(|_| rng.next_unit_vector().as_dvec3() * cost_scale).collect();
        let has_positions = case_index % 5 == 0 && cost_scale > 0.01;
        let mut map = if has_positions {
            GraphMap::with_positions(positions, &make_edges(&edge_tuples))
        } else {
            GraphMap::new(node_count, &make_edges(&edge_tuples))
        }
        .unwrap();
        let get_edges = |node: usize| {
            edge_tuples
                .iter()
                .filter(|edge| edge.0 as usize == node)
                .map(|edge| (edge.1 as usize, edge.2))
                .collect::<Vec<_>>()
        };
        for prepare_mode in PREPARE_MODES {
            map.prepare(prepare_mode);
            for from in (0..node_count).step_by(3) {
                for (to, expected_cost) in run_dijkstra(node_count, from, get_edges).into_iter().enumerate() {
                    let Ok(route) = map.route(from as u32, to as u32, search) else {
                        assert!(expected_cost.is_infinite(), "case {case_index}, {prepare_mode:?}");
                        continue;
                    };
                    let get_min_edge_cost = |segment: &[u32]| {
                        get_edges(segment[0] as usize)
                            .iter()
                            .filter(|edge| edge.0 == segment[1] as usize)
                            .fold(f64::INFINITY, |min_cost, edge| edge.1.min(min_cost))
                    };
                    let path_cost: f64 = route.points.windows(2).map(get_min_edge_cost).sum();
                    assert!(
                        (route.cost - expected_cost).abs() + (path_cost - expected_cost).abs() < 1e-5 * cost_scale,
                        "case {case_index}, {prepare_mode:?}: {route:?}, expected cost {expected_cost}"
                    );
                    assert_eq!([route.points[0], route.points[route.points.len() - 1]], [from as u32, to as u32]);
                }
            }
        }
    }
}

#[test]
fn route_between_connects_endpoints_by_line_of_sight() {
    let navmesh = build_navmesh(&make_level([10.0, 10.0], &[[-1.0, -10.0, 1.0, 4.0]]), &[]);
    let map = GraphMap::with_positions(
        vec![point_xz(-3.0, 6.0), point_xz(3.0, 6.0), point_xz(8.0, -8.0)],
        &make_edges(&[(0, 1, 6.0), (1, 2, 1.0)]),
    )
    .unwrap();
    let find_path = |from, to| {
        map.route_between([from, to], |from, to| navmesh.has_line_of_sight(from, to), &mut Search::default())
    };
    let detour = find_path(point_xz(-3.0, 0.0), point_xz(3.0, 0.0)).unwrap();
    assert!(
        (detour.cost - 18.0).abs() < 1e-4
            && detour.points == [point_xz(-3.0, 0.0), point_xz(-3.0, 6.0), point_xz(3.0, 6.0), point_xz(3.0, 0.0)]
    );
    assert_eq!(find_path(point_xz(3.0, 0.0), point_xz(-3.0, 0.0)), Err(NoRoute::Unreachable));
    assert_eq!(find_path(point_xz(3.0, 0.0), point_xz(5.0, 0.0)).unwrap().points.len(), 2);
}

/// Returns the cost of a move between adjacent tiles: infinite if either is blocked or the move cuts a corner.
fn compute_move_cost(tiles: &Tiles, from: [i32; 2], to: [i32; 2]) -> f64 {
    let is_clear = tiles.cost([from[0], to[1]]).is_finite() && tiles.cost([to[0], from[1]]).is_finite();
    let length = f64::from((from[0] - to[0]).abs() + (from[1] - to[1]).abs()).sqrt();
    if is_clear { length * f64::from(tiles.cost(from) + tiles.cost(to)) / 2.0 } else { f64::INFINITY }
}

fn list_tile_coordinates(tiles: &Tiles) -> Vec<[i32; 2]> {
    (0..tiles.size()[1] as i32).flat_map(|y| (0..tiles.size()[0] as i32).map(move |x| [x, y])).collect()
}

#[test]
fn octile_routes_match_dijkstra_and_use_valid_moves() {
    let (mut rng, search) = (Rng::new(2), &mut Search::default());
    for case_index in 0..90 {
        let mut tiles = generate_random_tiles(&mut rng, if case_index % 3 == 0 { b"@SW" } else { b"@" });
        tiles.set_cost(b'S', 4.0).and(tiles.set_cost(b'W', 0.7)).unwrap();
        let (coordinates, mut map) = (list_tile_coordinates(&tiles), TileMap::new(&tiles));
        let get_edges = |node: usize| {
            let [x, y] = coordinates[node];
            let neighbors = (-1..=1)
                .flat_map(|dy| (-1..=1).map(move |dx| [x + dx, y + dy]))
                .filter(|&to| tiles.cost(to).is_finite());
            neighbors
                .map(|to| (to[1] as usize * tiles.size()[0] + to[0] as usize, compute_move_cost(&tiles, [x, y], to)))
                .collect()
        };
        for prepare_mode in PREPARE_MODES {
            map.prepare(prepare_mode);
            let from = rng.next_index(coordinates.len());
            for (&to, expected_cost) in coordinates.iter().zip(run_dijkstra(coordinates.len(), from, get_edges)) {
                match map.route(coordinates[from], to, search) {
                    Ok(route) => {
                        let (mut current_tile, mut path_cost) = (coordinates[from], 0.0);
                        for &waypoint in &route.points {
                            let [dx, dy] = [0, 1].map(|axis| waypoint[axis] - current_tile[axis]);
                            assert!(dx * dy == 0 || dx.abs() == dy.abs());
                            while current_tile != waypoint {
                                let next_tile = [current_tile[0] + dx.signum(), current_tile[1] + dy.signum()];
                                (current_tile, path_cost) =
                                    (next_tile, path_cost + compute_move_cost(&tiles, current_tile, next_tile));
                            }
                        }
                        assert!(
                            current_tile == to
                                && (route.cost - expected_cost).abs() + (path_cost - expected_cost).abs() < 1e-4,
                            "case {case_index}: {route:?}, expected cost {expected_cost}"
                        );
                    }
                    Err(NoRoute::Unreachable) => {
                        assert!(expected_cost.is_infinite(), "case {case_index}, {prepare_mode:?}")
                    }
                    Err(NoRoute::InvalidStart { nearest }) => assert!(
                        tiles.cost(coordinates[from]).is_infinite()
                            && nearest.is_none_or(|tile| tiles.cost(tile).is_finite())
                    ),
                    Err(NoRoute::InvalidGoal { .. }) => assert!(tiles.cost(to).is_infinite()),
                }
            }
        }
    }
}

/// Integrates the tile cost along a segment by splitting it at every grid line. On a grid line, the lower adjacent cost
/// applies. The cost is infinite if the segment passes between two diagonally adjacent blocked tiles.
fn compute_segment_cost(tiles: &Tiles, from: DVec3, to: DVec3) -> f64 {
    let mut fractions = vec![0.0, 1.0];
    for (start, end) in [(from.x, to.x), (from.z, to.z)].into_iter().filter(|(start, end)| start != end) {
        let grid_lines = start.min(end).ceil() as i32..=start.max(end) as i32;
        fractions.extend(grid_lines.map(|line| (f64::from(line) - start) / (end - start)));
    }
    fractions.sort_by(f64::total_cmp);
    let get_adjacent_costs = |point: DVec3| {
        [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]]
            .map(|[x, z]| tiles.cost([(point.x + x * 1e-8).floor() as i32, (point.z + z * 1e-8).floor() as i32]))
    };
    let compute_interval_cost = |&[start, end]: &[f64; 2]| {
        let is_diagonal_gap = start > 0.0
            && matches!(
                get_adjacent_costs(from.lerp(to, start)).map(f32::is_finite),
                [true, false, true, false] | [false, true, false, true]
            );
        let tile_cost =
            get_adjacent_costs(from.lerp(to, (start + end) / 2.0)).into_iter().fold(f32::INFINITY, f32::min);
        if is_diagonal_gap { f64::INFINITY } else { f64::from(tile_cost) * (end - start) * from.distance(to) }
    };
    fractions.array_windows().filter(|[start, end]| end - start > 1e-12).map(compute_interval_cost).sum()
}

#[test]
fn any_angle_routes_match_dijkstra_on_visibility_graph() {
    let (mut rng, search) = (Rng::new(3), &mut Search::default());
    for case_index in 0..40 {
        let tiles = generate_random_tiles(&mut rng, b"@");
        let get_blocked_flags = |[x, y]: [i32; 2]| {
            [[x - 1, y - 1], [x, y - 1], [x, y], [x - 1, y]].map(|tile| tiles.cost(tile).is_infinite())
        };
        let count_blocked =
            |vertex: [i32; 2]| get_blocked_flags(vertex).into_iter().filter(|&is_blocked| is_blocked).count();
        let is_valid_endpoint = |vertex: [i32; 2]| {
            !get_blocked_flags(vertex)[2] && (count_blocked(vertex) != 2 || get_blocked_flags(vertex)[0])
        };
        // Convex obstacle vertices, then random endpoints inside tiles, on tile edges and on tile vertices.
        let mut points: Vec<_> = list_tile_coordinates(&tiles)
            .into_iter()
            .filter(|&vertex| count_blocked(vertex) == 1)
            .map(|[x, y]| point_xz(x.into(), y.into()))
            .collect();
        for [x, y] in list_tile_coordinates(&tiles)
            .into_iter()
            .filter(|&vertex| is_valid_endpoint(vertex) && rng.next_index(14) == 0)
            .collect::<Vec<_>>()
        {
            let mut sample_offset = || [0.0, 0.0, 0.5, rng.next_f32().into()][rng.next_index(4)];
            points.push(point_xz(f64::from(x) + sample_offset(), f64::from(y) + sample_offset()));
        }
        let costs: Vec<Vec<_>> = points
            .iter()
            .map(|&from| points.iter().map(|&to| compute_segment_cost(&tiles, from, to)).enumerate().collect())
            .collect();
        let mut navmesh = Ground::of_tiles(&tiles);
        for prepare_mode in PREPARE_MODES {
            navmesh.prepare(prepare_mode);
            for from in (0..points.len()).rev().step_by(4) {
                for (&to, expected_cost) in
                    points.iter().zip(run_dijkstra(points.len(), from, |node| costs[node].clone()))
                {
                    let route = navmesh.route(points[from], to, search).ok();
                    let compute_path_cost = |points: &[DVec3]| {
                        points
                            .windows(2)
                            .map(|segment| compute_segment_cost(&tiles, segment[0], segment[1]))
                            .sum::<f64>()
                    };
                    let is_optimal = route.as_ref().map_or(expected_cost.is_infinite(), |route| {
                        (route.cost - expected_cost).abs() + (compute_path_cost(&route.points) - expected_cost).abs()
                            < 0.03
                    });
                    assert!(
                        is_optimal,
                        "case {case_index}, {prepare_mode:?}, {} to {to}: {route:?}, expected cost {expected_cost}",
                        points[from]
                    );
                }
            }
        }
    }
}

#[test]
fn any_angle_routes_on_weighted_tiles_are_within_one_percent_of_dijkstra() {
    let (mut rng, search) = (Rng::new(4), &mut Search::default());
    for case_index in 0..12 {
        let mut tiles = Tiles::new([8, 8], (0..64).map(|_| b"....SW"[rng.next_index(6)]).collect()).unwrap();
        tiles.set_cost(b'S', 4.0).and(tiles.set_cost(b'W', 1.5)).unwrap();
        // The reference graph has a node every 0.2 m along each tile edge, connected to all nodes within one tile.
        let lattice =
            (0..=40_u8).flat_map(|z| (0..=40_u8).map(move |x| (x, z))).filter(|(x, z)| x % 5 == 0 || z % 5 == 0);
        let points: Vec<_> = lattice.map(|(x, z)| point_xz(f64::from(x) / 5.0, f64::from(z) / 5.0)).collect();
        let get_edges = |node: usize| {
            let neighbors =
                points.iter().enumerate().filter(|other| (*other.1 - points[node]).abs().max_element() < 1.01);
            neighbors.map(|(other, &point)| (other, compute_segment_cost(&tiles, points[node], point))).collect()
        };
        let (navmesh, from) = (Ground::of_tiles(&tiles), rng.next_index(points.len()));
        for (&to, expected_cost) in points.iter().zip(run_dijkstra(points.len(), from, get_edges)).step_by(5) {
            let route = navmesh.route(points[from], to, search).unwrap();
            let path_cost: f64 =
                route.points.windows(2).map(|segment| compute_segment_cost(&tiles, segment[0], segment[1])).sum();
            assert!(
                (path_cost - route.cost).abs() < 1e-4 && route.cost <= 1.01 * expected_cost + 1e-9,
                "case {case_index}: {route:?} costs {path_cost}, expected cost {expected_cost}"
            );
        }
    }
}
