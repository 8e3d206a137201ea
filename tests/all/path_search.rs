//! Traced searches, and `alberti path --search`.

use std::collections::BTreeSet;
use std::f64::consts::SQRT_2;

use alberti::math::{DVec3, Rng, dvec3};
use alberti::pathfinding::{Algorithm, Edge, GraphMap, Ground, Search, SearchTrace, TileMap, Tiles};
use serde_json::{Value, json};

use crate::support::cli_fixture::{CliFixture, find_color_bounds, has_tools};

const ALGORITHMS: [Algorithm; 2] = [Algorithm::AStar, Algorithm::Dijkstra];
const ROUTE_COLOR: [u8; 4] = [0xe0, 0x10, 0x60, 255];
const OPEN_COLOR: [u8; 4] = [0xff, 0x9f, 0x00, 255];
const LAST_CLOSED_COLOR: [u8; 4] = [160, 224, 196, 255];
/// Exceeds the error of fixed-point costs, and is below the difference between any two distinct costs in these tests.
const COST_TOLERANCE: f64 = 1e-5;

/// Returns the minimum cost from `source` to each node, by the Bellman-Ford algorithm.
fn compute_costs(node_count: usize, edges: &[Edge], source: usize) -> Vec<f64> {
    let mut costs = vec![f64::INFINITY; node_count];
    costs[source] = 0.0;
    for edge in edges.iter().cycle().take(node_count * edges.len()) {
        costs[edge.to as usize] = costs[edge.to as usize].min(costs[edge.from as usize] + edge.cost);
    }
    costs
}

/// Checks a search's closed and open sets against `costs`, the true cost from the start to each node.
#[track_caller]
fn assert_sets(trace: &SearchTrace<u32>, edges: &[Edge], costs: &[f64], goal: usize) {
    let step_count = trace.expansions.len();
    let closed: BTreeSet<_> = trace.iter_closed(step_count).copied().collect();
    let nearer = (0..).zip(costs).filter(|&(_, &cost)| cost < costs[goal] - COST_TOLERANCE).map(|(node, _)| node);
    match trace.algorithm {
        Algorithm::AStar => assert!(closed.is_subset(&nearer.collect())),
        Algorithm::Dijkstra => assert_eq!(closed, nearer.collect()),
    }
    assert_eq!(closed.len(), step_count, "a node was expanded twice");
    for step in &trace.expansions {
        assert!((step.cost - costs[trace.points[step.node] as usize]).abs() < COST_TOLERANCE);
    }
    for count in [step_count / 2, step_count].into_iter().filter(|&count| count > 0) {
        let closed: BTreeSet<_> = trace.iter_closed(count).copied().collect();
        let frontier = edges.iter().filter(|edge| closed.contains(&edge.from) && !closed.contains(&edge.to));
        assert_eq!(trace.iter_open(count).copied().collect::<BTreeSet<_>>(), frontier.map(|edge| edge.to).collect());
    }
}

fn generate_tiles(rng: &mut Rng, side: usize, characters: &[u8]) -> Tiles {
    let characters = (0..side * side).map(|_| characters[rng.next_index(characters.len())]).collect();
    let mut tiles = Tiles::new([side; 2], characters).unwrap();
    tiles.set_cost(b'S', 3.0).unwrap();
    tiles
}

#[test]
fn tile_search_closes_nodes_nearer_than_goal() {
    const SIDE: i32 = 9;
    let (mut rng, mut unreachable_count) = (Rng::new(1), 0);
    let to_tile = |node: i32| [node % SIDE, node / SIDE];
    for characters in [&b"..@"[..], b"...S@"].repeat(20) {
        let tiles = generate_tiles(&mut rng, SIDE as usize, characters);
        let passable: Vec<_> = (0..SIDE * SIDE).filter(|&node| tiles.cost(to_tile(node)).is_finite()).collect();
        let mut edges = Vec::new();
        for (from, to) in passable.iter().flat_map(|&from| passable.iter().map(move |&to| (from, to))) {
            let ([x, y], [u, v]) = (to_tile(from), to_tile(to));
            if (x - u).abs().max((y - v).abs()) == 1 && (tiles.cost([x, v]) + tiles.cost([u, y])).is_finite() {
                let length = if x == u || y == v { 1.0 } else { SQRT_2 };
                let cost = length * 0.5 * f64::from(tiles.cost([x, y]) + tiles.cost([u, v]));
                edges.push(Edge { from: from as u32, to: to as u32, cost });
            }
        }
        let [start, goal] = [0; 2].map(|_| passable[rng.next_index(passable.len())]);
        let costs = compute_costs((SIDE * SIDE) as usize, &edges, start as usize);
        for algorithm in ALGORITHMS {
            let (result, trace) = TileMap::new(&tiles).trace_search(to_tile(start), to_tile(goal), algorithm);
            assert_sets(&trace.map_points(|[x, y]| (y * SIDE + x) as u32), &edges, &costs, goal as usize);
            unreachable_count += usize::from(result.is_err());
            match result {
                Ok(route) => assert!((route.cost - costs[goal as usize]).abs() < COST_TOLERANCE),
                Err(_) => assert!(costs[goal as usize].is_infinite()),
            }
        }
    }
    assert!(unreachable_count > 0);
}

#[test]
fn graph_search_closes_nodes_nearer_than_goal() {
    const NODE_COUNT: usize = 40;
    let (mut rng, mut expansion_counts) = (Rng::new(2), [0; 2]);
    for _ in 0..30 {
        let positions: Vec<_> =
            (0..NODE_COUNT).map(|_| dvec3(rng.next_index(50) as f64, 0.0, rng.next_index(50) as f64)).collect();
        let generate_edge = |_| {
            let [from, to] = [0; 2].map(|_| rng.next_index(NODE_COUNT));
            let cost = (7.0 * positions[from].distance(positions[to])).ceil() + 1.0;
            Edge { from: from as u32, to: to as u32, cost }
        };
        let edges: Vec<_> = (0..3 * NODE_COUNT).map(generate_edge).collect();
        let (map, costs) = (GraphMap::new(NODE_COUNT, &edges).unwrap(), compute_costs(NODE_COUNT, &edges, 0));
        for (algorithm, expansion_count) in ALGORITHMS.into_iter().zip(&mut expansion_counts) {
            let (result, trace) = map.trace_search(0, 1, &positions, algorithm);
            assert_eq!(result.map_or(f64::INFINITY, |route| route.cost), costs[1]);
            assert_sets(&trace, &edges, &costs, 1);
            *expansion_count += trace.expansions.len();
        }
    }
    assert!(expansion_counts[0] < expansion_counts[1], "{expansion_counts:?}");
}

#[test]
fn navmesh_search_matches_untraced_cost() {
    let mut rng = Rng::new(3);
    for _ in 0..60 {
        let navmesh = Ground::of_tiles(&generate_tiles(&mut rng, 10, b"....@"));
        let [start, goal] =
            [0; 2].map(|_| dvec3(rng.next_index(10) as f64 + 0.3, 0.0, rng.next_index(10) as f64 + 0.6));
        let expected = navmesh.route(start, goal, &mut Search::default()).map_or(-1.0, |route| route.cost);
        let [astar, dijkstra] = ALGORITHMS.map(|algorithm| {
            let (result, trace) = navmesh.trace_search(start, goal, algorithm);
            assert!((result.map_or(-1.0, |route| route.cost) - expected).abs() < 1e-3);
            assert!(expected < 0.0 || trace.expansions.iter().all(|step| step.cost < expected + 1e-3));
            trace.iter_closed(usize::MAX).copied().collect::<Vec<DVec3>>()
        });
        assert!(astar.iter().all(|point| dijkstra.contains(point)));
    }
}

#[test]
fn navmesh_search_expands_corners_when_goal_is_visible_or_enclosed() {
    let navmesh = Ground::of_tiles(&Tiles::from_rows(&["........@.", ".@......@.", "........@."]).unwrap());
    let count_expansions =
        |x, algorithm| navmesh.trace_search(dvec3(0.5, 0.0, 0.5), dvec3(x, 0.0, 0.5), algorithm).1.expansions.len();
    assert_eq!(count_expansions(7.5, Algorithm::AStar), 1);
    // The start, and the four corners of the pillar.
    assert_eq!(count_expansions(7.5, Algorithm::Dijkstra), 5);
    assert_eq!(count_expansions(9.5, Algorithm::AStar), 5);
}

fn make_fixture() -> CliFixture {
    let fixture = CliFixture::new();
    fixture.write_file("a.map", "type octile\nheight 1\nwidth 11\nmap\n.........@.\n");
    fixture.write_file("a.gr", "p sp 4 3\na 1 2 10\na 1 3 10\na 3 4 10\n");
    fixture.write_file("a.co", "p aux sp co 4\nv 1 0 0\nv 2 -1 0\nv 3 1 0\nv 4 2 0\n");
    fixture
}

#[test]
fn search_flag_reports_expansions() {
    let fixture = make_fixture();
    for (query, [astar, dijkstra]) in [("a.map --from 4,0 --to 7,0", [3, 5]), ("a.gr --from 1 --to 4", [2, 3])] {
        let command = format!("path {query} --search astar,dijkstra");
        let report: Value = serde_json::from_str(&fixture.run_command(&format!("{command} --json"))).unwrap();
        assert_eq!(report["searches"][0], json!({ "algorithm": "astar", "expansions": astar, "open": 2 }));
        assert_eq!(report["searches"][1]["expansions"], dijkstra);
        assert!(fixture.run_command(&command).contains(&format!("Dijkstra  {dijkstra} expansions")));
    }
    fixture.assert_failure("path a.map --search astar", 2, &["required arguments"]);
}

#[test]
fn search_image_shows_sets_with_and_without_route() {
    let fixture = make_fixture();
    // An image this low has no legend, whose colors would be found too.
    let command = "path a.map --from 4,0 --search dijkstra --size 440x60 -o a.png --to";
    let find_colors = || {
        [ROUTE_COLOR, OPEN_COLOR, LAST_CLOSED_COLOR]
            .map(|color| find_color_bounds(&fixture.read_image("a.png"), color).is_some())
    };
    fixture.run_command(&format!("{command} 7,0"));
    assert_eq!(find_colors(), [true; 3]);
    let output = fixture.build_command(&format!("{command} 10,0")).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stdout).contains("9 expansions, 0 open"));
    assert_eq!(find_colors(), [false, false, true]);
    for size in ["1x1", "3x200", "200x3"] {
        fixture.run_command(&format!("path a.gr --from 1 --to 4 --search astar,dijkstra --size {size} -o a.png"));
    }
}

#[test]
fn enlarged_open_tiles_do_not_cover_closed_tiles() {
    let fixture = CliFixture::new();
    let row = format!("{}\n", ".".repeat(400));
    fixture.write_file("a.map", format!("type octile\nheight 20\nwidth 400\nmap\n{}", row.repeat(20)));
    // A* closes one row of tiles, each about a pixel wide, and opens the rows on both sides. Frame 100 of 160
    // is before the end of the search, so no route covers them.
    if has_tools(&["ffmpeg"]) {
        fixture.run_command("path a.map --from 0,10 --to 399,10 --search astar --size 440x60 -o a.apng");
        let video = fixture.decode_with_ffmpeg("a.apng", "rgba");
        let frame = video.chunks(440 * 60 * 4).nth(100).unwrap();
        let column: Vec<_> = frame.as_chunks::<4>().0.iter().skip(100).step_by(440).collect();
        assert!(column.contains(&&OPEN_COLOR));
        assert!(column.iter().any(|[red, _, blue, _]| *red < 80 && *blue > 180), "{column:?}");
    }
}

#[test]
fn search_video_ends_on_still_image() {
    if !has_tools(&["ffmpeg"]) {
        return;
    }
    let fixture = make_fixture();
    for file in ["a.png", "a.apng"] {
        fixture.run_command(&format!("path a.map --from 4,0 --to 7,0 --search dijkstra --size 440x60 -o {file}"));
    }
    let (still, video) = (fixture.read_image("a.png").into_raw(), fixture.decode_with_ffmpeg("a.apng", "rgba"));
    let is_final: Vec<_> = video.chunks(still.len()).map(|frame| frame == still).collect();
    // One frame before each of five expansions, and two seconds at two frames per second.
    assert_eq!(is_final, [[false; 5].as_slice(), &[true; 4]].concat());
}
