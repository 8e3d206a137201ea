//! The `alberti path` command.

use std::f64::consts::SQRT_2;

use alberti::math::Rng;
use serde_json::{Value, json};

use crate::path_formats::{COORDINATES, GRAPH, SCENARIO, TILES};
use crate::support::cli_fixture::{CliFixture, find_color_bounds};

const ROUTE_COLOR: [u8; 4] = [0xe0, 0x10, 0x60, 255];
const START_COLOR: [u8; 4] = [0x00, 0x9a, 0x44, 255];
const GOAL_COLOR: [u8; 4] = [0x10, 0x40, 0xe0, 255];

/// A ground plane with a wall in the center, a one-way graph edge past one end of the wall, and a roof on the -X side.
const YARD_SCENE: &str = "
object = [
    { shape = 'plane', size = 20 },
    { shape = 'box', size = [1, 3, 10], position = [0, 1.5, 0] },
    { shape = 'box', size = [8, 0.2, 8], position = [-6, 2.5, 0] },
    { name = 'well', shape = 'box', size = 1, position = [6, 0.5, 8] },
]
region = [{ name = 'mud', cost = 1, outline = [[2, -10], [4, -10], [4, 10], [2, 10]] }]
[graph]
nodes = [{ name = 'west', position = [-1.5, 0, 6] }, { name = 'east', position = [1.5, 0, 6] }]
edges = [{ from = 'west', to = 'east', one_way = true }]
";

fn make_fixture() -> CliFixture {
    let fixture = CliFixture::new();
    let files =
        [("a.map", TILES), ("a.gr", GRAPH), ("a.co", COORDINATES), ("a.scen", SCENARIO), ("yard.toml", YARD_SCENE)];
    files.iter().for_each(|(name, text)| fixture.write_file(name, text));
    fixture
}

#[track_caller]
fn run_path_json(fixture: &CliFixture, arguments: &str) -> Value {
    serde_json::from_str(&fixture.run_command(&format!("path {arguments} --json"))).unwrap()
}

#[track_caller]
fn assert_cost(fixture: &CliFixture, arguments: &str, expected: f64, tolerance: f64) {
    let cost = run_path_json(fixture, arguments)["cost"].as_f64().unwrap();
    assert!((cost - expected).abs() <= tolerance, "{arguments}: cost {cost}, expected {expected}");
}

/// Asserts that a query exits with status 3 and prints each of `phrases`, and returns its JSON report.
#[track_caller]
fn assert_no_route(fixture: &CliFixture, arguments: &str, phrases: &[&str]) -> Value {
    fixture.assert_failure(&format!("path {arguments}"), 3, phrases);
    let output = fixture.build_command(&format!("path {arguments} --json")).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), report.get("cost"), &report["points"]),
        (Some(3), Some(&Value::Null), &json!([]))
    );
    report
}

#[test]
fn tile_map_routes_are_octile_or_any_angle() {
    let fixture = make_fixture();
    assert_eq!(run_path_json(&fixture, "a.map --from 0,0 --to 2,1")["points"], json!([[0, 0], [2, 0], [2, 1]]));
    for (flags, cost) in [("", 3.0), ("--cost S=2", 4.0), ("--cost S=wall", 5.0), ("--cost T=1", 1.0 + SQRT_2)] {
        assert_cost(&fixture, &format!("a.map --from 0,0 --to 2,1 {flags}"), cost, 1e-9);
    }
    let any_angle_route = run_path_json(&fixture, "a.map --any-angle --from 0,0 --to 2.5,2");
    assert_eq!(any_angle_route["points"], json!([[0.0, 0.0], [2.0, 1.0], [2.5, 2.0]]));
    assert_cost(&fixture, "a.map --any-angle --from 0,0 --to 2.5,2", 1.5 * 5_f64.sqrt(), 1e-9);
    assert!(
        fixture
            .run_command("path a.map --from 0,0 --to 2,1")
            .ends_with("cost      3\n\npoints: 3\n  0,0\n  2,0\n  2,1\n")
    );

    fixture.write_file("custom.MAP", TILES.replace('S', "-"));
    assert_cost(&fixture, "custom.MAP --from 0,0 --to 2,1 --cost -=2", 4.0, 1e-9);
}

#[test]
fn no_route_exits_3_with_reason() {
    let fixture = make_fixture();
    assert_eq!(
        assert_no_route(&fixture, "a.map --from 0,0 --to 4,0", &["no route leads from 0,0 to 4,0"])["reason"],
        "unreachable"
    );
    let out_of_bounds = assert_no_route(
        &fixture,
        "a.map --from -3,2 --to 0,0",
        &["start -3,2 is blocked or outside the map", "walkable point is 0,2"],
    );
    assert_eq!((&out_of_bounds["reason"], &out_of_bounds["nearest"]), (&json!("bad start"), &json!([0, 2])));
    assert_no_route(
        &fixture,
        "a.map --any-angle --from 0,0 --to 1.25,1.5",
        &["goal 1.25,1.5", "walkable point is 1,1.5"],
    );
    assert_no_route(&fixture, "a.gr --from 3 --to 1", &["no route"]);
}

#[test]
fn graph_node_ids_are_one_based() {
    let fixture = make_fixture();
    let route = run_path_json(&fixture, "a.gr --from 1 --to 3");
    assert_eq!((&route["cost"], &route["points"]), (&json!(15.0), &json!([1, 2, 3])));
    fixture.assert_failure("path a.gr --from 0 --to 3", 1, &["a.gr: --from: expected a node from 1 to 4"]);
    fixture.write_file("q.txt", "1 3\n\n1 5\n");
    fixture.assert_failure("path a.gr --queries q.txt", 1, &["q.txt: line 3: expected a node from 1 to 4"]);
    fixture.assert_failure("path a.gr --queries a.scen", 1, &["requires a tile map"]);
}

#[test]
fn batch_with_unreachable_goal_gives_null_and_exits_0() {
    let fixture = make_fixture();
    let batch = run_path_json(&fixture, "a.map --queries a.scen");
    assert_eq!(batch["costs"], json!([6.0, null]));
    assert!(batch["prepare_ms"].as_f64() >= Some(0.0) && batch["query_us"].as_f64() >= Some(0.0));

    fixture.write_file("q.txt", "0 0 0 2\n1 1 0 0\n");
    let output = fixture.build_command("path a.map --queries q.txt").output().unwrap();
    assert!(output.status.success() && output.stdout.ends_with(b"costs: 2\n  2\n  no route\n"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("q.txt: line 2: an endpoint is blocked"));
    fixture.assert_failure("path a.map --queries q.txt --strict", 1, &["line 2"]);
}

#[test]
fn costs_are_independent_of_threads_and_preprocessing() {
    let (fixture, mut rng) = (make_fixture(), Rng::new(7));
    let tiles: Vec<_> = (0..900).map(|_| if rng.next_index(4) == 0 { '@' } else { '.' }).collect();
    let rows: String = tiles.chunks(30).flat_map(|row| row.iter().chain(&['\n'])).collect();
    fixture.write_file("r.map", format!("type octile\nheight 30\nwidth 30\nmap\n{rows}"));
    let passable_tiles: Vec<_> =
        (0..900).filter(|&index| tiles[index] == '.').map(|index| format!("{},{}", index % 30, index / 30)).collect();
    let queries: Vec<_> =
        (0..150).map(|_| [0; 2].map(|_| &*passable_tiles[rng.next_index(passable_tiles.len())])).collect();
    fixture.write_file("q.txt", queries.iter().map(|endpoints| endpoints.join(" ") + "\n").collect::<String>());
    for map in ["r.map", "r.map --any-angle"] {
        let query_costs =
            |flags: &str| run_path_json(&fixture, &format!("{map} --queries q.txt {flags}"))["costs"].clone();
        let expected_costs = query_costs("--threads 1 -o one.png --size 200x200");
        assert_eq!(expected_costs, query_costs("--threads 3 -o three.png --size 200x200"));
        assert!(fixture.read_file("one.png") == fixture.read_file("three.png"));
        let is_near = |a: &Value, b: &Value| (a.as_f64().unwrap_or(-1.0) - b.as_f64().unwrap_or(-1.0)).abs() < 1e-3;
        for other in ["none", "quick", "full"].map(|prepare| query_costs(&format!("--prepare {prepare}"))) {
            assert!((0..150).all(|index| is_near(&expected_costs[index], &other[index])));
        }
        let index = (0..150).rfind(|&index| expected_costs[index].is_number()).unwrap();
        let single_query =
            run_path_json(&fixture, &format!("{map} --from {} --to {}", queries[index][0], queries[index][1]));
        assert!(is_near(&single_query["cost"], &expected_costs[index]));
    }
}

#[test]
fn level_model_routes_use_model_coordinates() {
    let fixture = make_fixture();
    fixture.write_file("y.obj", "v -5000010 7 0\nv -5000010 7 10\nv -5000000 7 10\nv -5000000 7 0\nf 1 2 3 4\n");
    fixture.write_file("z.obj", "v 0 0 7\nv 10 0 7\nv 10 10 7\nv 0 10 7\nf 1 2 3 4\n");
    for (arguments, goal) in [
        ("y.obj --from -5000008.1,7,2 --to -5000005.1,6", [-5_000_005.1, 7.0, 6.0]),
        ("z.obj --up z --from 2,2,7 --to 5,6", [5.0, 6.0, 7.0]),
    ] {
        assert_cost(&fixture, arguments, 5.0, 1e-6);
        let last_point = &run_path_json(&fixture, arguments)["points"][1];
        assert!((0..3).all(|axis| (last_point[axis].as_f64().unwrap() - goal[axis]).abs() < 1e-4), "{last_point}");
    }
    let nearest = &assert_no_route(&fixture, "z.obj --up z --radius 2 --from 1,5 --to 5,5", &["start 1,5"])["nearest"];
    assert!((nearest[0].as_f64().unwrap() - 2.0).abs() <= 0.75, "{nearest}");
    fixture.assert_failure("path z.obj --from 2,2 --to 5,6", 1, &["z.obj", "no floor"]);
}

#[test]
fn scene_map_flag_selects_level_graph_or_tiles() {
    let fixture = make_fixture();
    assert_cost(&fixture, "yard.toml --map level --from 1,-8 --to 9,-8", 8.0, 1e-6);
    assert_cost(&fixture, "yard.toml --map level --from 1,-8 --to 9,-8 --cost mud=3", 12.0, 0.3);
    assert_cost(&fixture, "yard.toml --map level --from 6,0 --to well", 8.0, 1.1);
    assert_no_route(&fixture, "yard.toml --map level --from 1,-8 --to 9,-8 --cost mud=wall", &["no route"]);
    fixture.assert_failure("path yard.toml --map level --cost bog=2", 1, &["`bog`"]);

    assert_eq!(run_path_json(&fixture, "yard.toml --from west --to east")["points"], json!(["west", "east"]));
    assert_cost(&fixture, "yard.toml --from -1.5,0,0 --to 1.5,0", 15.0, 1e-3);
    assert_no_route(&fixture, "yard.toml --from east --to west", &["no route"]);
    fixture.assert_failure("path yard.toml --from wset --to east", 1, &["did you mean `west`?"]);

    fixture.write_file("both.toml", format!("{YARD_SCENE}[tiles]\nrows = ['.~.']\ncosts = {{ '~' = 3 }}\n"));
    fixture.assert_failure("path both.toml --from 0,0 --to 2,0", 2, &["--map tiles"]);
    assert_cost(&fixture, "both.toml --map tiles --from 0,0 --to 2,0", 4.0, 1e-9);
    assert_cost(&fixture, "both.toml --map tiles --from 0,0 --to 2,0 --cost ~=5", 6.0, 1e-9);
}

#[test]
fn invalid_flags_are_rejected() {
    let fixture = make_fixture();
    for (arguments, status, phrase) in [
        ("a.map --from 0,0", 2, "required"),
        ("a.map --from 0,0 --to 1,0 --queries a.scen", 2, "cannot be used"),
        ("a.map --from 0,x --to 1,0", 2, "expected x,y"),
        ("a.map --cost S=0", 2, "from 0.1 to 1000"),
        ("a.map --cost swamp=2", 2, "one ASCII character"),
        ("a.map --radius 1", 2, "only for levels"),
        ("a.gr --any-angle", 2, "not for graphs"),
        ("yard.toml --map level --slope 100", 2, "--slope must be"),
        ("a.map --cost s=4 --strict", 1, "no tile has that character"),
        ("a.map --from 0.5,0 --to 1,0", 1, "only --any-angle"),
        ("a.map --map graph", 1, "no map of the kind"),
        ("a.scen", 1, "this kind of map"),
    ] {
        fixture.assert_failure(&format!("path {arguments}"), status, &[phrase]);
    }
    fixture.write_file("q.png", "0 0 1 0");
    fixture.assert_failure("path a.map --queries q.png -o q.png", 1, &["will not be overwritten"]);
}

#[test]
fn output_image_shows_route_and_endpoints() {
    let fixture = make_fixture();
    for arguments in [
        "a.map --from 0,0 --to 4,2",
        "a.map --any-angle --from 0,0 --to 4,2",
        "a.gr --from 1 --to 3",
        "yard.toml --from west --to east",
        // The start is under the roof.
        "yard.toml --map level --from -6,-2 --to 8,6",
    ] {
        run_path_json(&fixture, &format!("{arguments} -o route.png --size 400x300"));
        let image = fixture.read_image("route.png");
        let [route, start, goal] =
            [ROUTE_COLOR, START_COLOR, GOAL_COLOR].map(|color| find_color_bounds(&image, color).expect(arguments));
        assert_eq!(image.dimensions(), (400, 300));
        assert!(start[2] < goal[0] && start[3] < goal[1] && route[2] - route[0] > 15, "{arguments}");
    }

    let sample_tile_colors = |arguments: &str| {
        run_path_json(&fixture, &format!("{arguments} -o map.png --size 100x60"));
        [(10, 10), (50, 10), (30, 30)].map(|(x, y)| fixture.read_image("map.png").get_pixel(x + 4, y + 4).0)
    };
    let [ground, swamp, tree] = sample_tile_colors("a.map --cost S=4");
    assert!(ground != swamp && swamp != tree && tree != ground);
    assert_eq!(find_color_bounds(&fixture.read_image("map.png"), ROUTE_COLOR), None);

    fixture.write_file("small.gr", GRAPH);
    run_path_json(&fixture, "small.gr --from 1 --to 3 -o circle.png --size 400x300");
    assert!(find_color_bounds(&fixture.read_image("circle.png"), ROUTE_COLOR).is_some());
    fixture.write_file("large.gr", "p sp 500 0");
    fixture.assert_failure("path large.gr -o large.png", 1, &["without coordinates", "large.co"]);
    run_path_json(&fixture, "yard.toml --map level --from -6,-2 --to 8,6 -o dot.png --size 1x1");
}
