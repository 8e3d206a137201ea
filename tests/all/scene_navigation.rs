//! The scene keys for navigation: graphs, tiles, navmeshes, regions, links and doors.

use alberti::math::{DVec3, dvec3};
use alberti::pathfinding::{NoRoute, Route, Search, TileMap};
use alberti::scene::Scene;

use crate::scene_errors::assert_rejected;

/// A plane that spans [-10, 10] in x and z.
pub const GROUND_PLANE: &str = "{ shape = 'plane', size = 20 }";
const WEST: DVec3 = dvec3(-6.0, 0.0, 0.0);
const EAST: DVec3 = dvec3(6.0, 0.0, 0.0);

pub fn parse_scene(text: &str) -> Scene {
    Scene::parse(text, "test.toml").unwrap_or_else(|error| panic!("{error}"))
}

fn find_navmesh_route(
    text: &str,
    costs: &[(&str, f32)],
    [from, to]: [DVec3; 2],
) -> Result<Route<DVec3>, NoRoute<DVec3>> {
    let scene = parse_scene(text);
    scene.navigation().bake_navmesh(&scene.navigation().walker, costs).unwrap().route(from, to, &mut Search::default())
}

/// Returns the route cost from [`WEST`] to [`EAST`] in a scene of [`GROUND_PLANE`], `objects` and `tables`.
fn find_crossing_cost(objects: &str, tables: &str, costs: &[(&str, f32)]) -> Option<f64> {
    find_navmesh_route(&format!("object = [{GROUND_PLANE}, {objects}]\n{tables}"), costs, [WEST, EAST])
        .ok()
        .map(|route| route.cost)
}

#[track_caller]
fn assert_cost(actual: Option<f64>, expected: f64, tolerance: f64) {
    assert!(
        actual.is_some_and(|actual| (actual - expected).abs() <= tolerance),
        "expected {expected} ± {tolerance}, got {actual:?}"
    );
}

/// Returns the route's cost and its concatenated node names.
fn find_graph_route(text: &str, endpoints: [&str; 2]) -> Option<(f64, String)> {
    let scene = parse_scene(text);
    let graph = scene.navigation().graph.as_ref().unwrap();
    let [from, to] = endpoints.map(|endpoint| graph.names.iter().position(|name| name == endpoint).unwrap() as u32);
    let route = graph.map.route(from, to, &mut Search::default()).ok()?;
    Some((route.cost, route.points.iter().map(|&node| graph.names[node as usize].as_str()).collect()))
}

#[test]
fn one_way_edge_is_not_traversed_in_reverse() {
    let text = "[graph]\nnodes = ['A', 'B', 'C']
        edges = [{ from = 'A', to = 'B', cost = 1, one_way = true }, { from = 'B', to = 'C', cost = 1 }]";
    assert_eq!(find_graph_route(text, ["A", "C"]), Some((2.0, "ABC".into())));
    assert_eq!(find_graph_route(text, ["C", "B"]), Some((1.0, "CB".into())));
    assert_eq!([find_graph_route(text, ["B", "A"]), find_graph_route(text, ["C", "A"])], [None, None]);
}

#[test]
fn graph_route_minimizes_cost_not_edge_count() {
    let text = "[graph]\nnodes = ['A', 'B', { name = 'C' }]\nedges = [
        { from = 'A', to = 'C', cost = 30 }, { from = 'A', to = 'B', cost = 5 }, { from = 'B', to = 'C', cost = 10 }]";
    assert_eq!(find_graph_route(text, ["A", "C"]), Some((15.0, "ABC".into())));
}

#[test]
fn waypoint_route_uses_distance_and_line_of_sight() {
    let text = format!(
        "object = [{GROUND_PLANE}, {{ shape = 'box', size = [1, 2, 8] }}]
        [[graph.nodes]]\nname = 'a'\nposition = [-3, 0, 4]
        [[graph.nodes]]\nname = 'b'\nposition = [0, 0, 8]
        [[graph.edges]]\nfrom = 'a'\nto = 'b'"
    );
    assert_eq!(find_graph_route(&text, ["b", "a"]), Some((5.0, "ba".into())));
    let scene = parse_scene(&text);
    let (line_of_sight, graph) =
        (scene.navigation().build_line_of_sight().unwrap(), &scene.navigation().graph.as_ref().unwrap().map);
    let route = graph.route_between([WEST, EAST], |from, to| line_of_sight.can_walk(from, to), &mut Search::default());
    assert_cost(route.ok().map(|route| route.cost), 20.0, 1e-3);
    assert!(line_of_sight.is_visible(WEST + 1.1 * DVec3::Y, EAST + 1.1 * DVec3::Y));
}

#[test]
fn tile_costs_are_keyed_by_character() {
    let find_route_cost = |costs: &str| {
        let scene = parse_scene(&format!("[tiles]\nrows = ['.~.']\ncosts = {{ {costs} }}"));
        let map = TileMap::new(scene.navigation().tiles.as_ref().unwrap());
        map.route([0, 0], [2, 0], &mut Search::default()).ok().map(|route| route.cost)
    };
    assert_eq!([find_route_cost(""), find_route_cost("'~' = 1, '.' = 'blocked'")], [None, None]);
    assert_cost(find_route_cost("'~' = 5"), 6.0, 1e-6);
}

#[test]
fn unobstructed_route_has_one_segment() {
    for ground in [
        GROUND_PLANE,
        "{ shape = 'plane', size = 20, scale = [-1, 1, 1] }",
        "{ shape = 'box', size = 20, scale = -1, position = [0, -10, 0] }",
    ] {
        let route = find_navmesh_route(&format!("object = [{ground}]"), &[], [WEST, dvec3(6.0, 0.0, 5.0)]).unwrap();
        assert_eq!(route.points.len(), 2, "{ground}");
        assert_cost(Some(route.cost), 13.0, 1e-6);
    }
}

#[test]
fn region_is_crossed_only_if_cheaper_than_detour() {
    let by_outline = "[[region]]\nname = 'pit'\ncost = 10\noutline = [[-2, -3], [2, -3], [2, 3], [-2, 3]]";
    let by_object = "[[region]]\nobject = 'pit'\ncost = 10";
    for region in [by_outline, by_object] {
        let find_route_cost =
            |costs| find_crossing_cost("{ name = 'pit', shape = 'plane', size = [4, 6] }", region, costs);
        // The detour costs 5 + 4 + 5. The direct route costs 8, plus 4 m at the region's cost.
        assert_cost(find_route_cost(&[]), 14.0, 0.15);
        assert_cost(find_route_cost(&[("pit", 1.7)]), 14.0, 0.15);
        assert_cost(find_route_cost(&[("pit", 1.3)]), 13.2, 0.05);
    }
    assert_cost(find_crossing_cost("", &format!("{by_outline}\nheights = [2, 4]"), &[]), 12.0, 1e-6);
}

#[test]
fn navmesh_includes_only_static_geometry() {
    let find_cost_with_wall = |keys: &str| {
        let objects = format!("{{ name = 'wall', {keys} }}, {{ parent = 'wall', shape = 'box', size = [1, 4, 22] }}");
        find_crossing_cost(&objects, "", &[])
    };
    for keys in ["scale = 1", "body.type = 'static'", "door = {}"] {
        assert_eq!(find_cost_with_wall(keys), None, "{keys}");
    }
    for keys in [
        "decoration = true",
        "body = {}",
        "body.type = 'kinematic'",
        "body = { type = 'static', sensor = true }",
        "door.open = true",
    ] {
        assert_cost(find_cost_with_wall(keys), 12.0, 1e-6);
    }
}

#[test]
fn water_is_impassable_without_bridge_or_cost() {
    let river = "[[water]]\nsize = [2, 0.4, 22]";
    assert_eq!(find_crossing_cost("", river, &[]), None);
    assert_cost(find_crossing_cost("", river, &[("water", 2.0)]), 14.0, 0.11);
    // Each of the bridge's two steps adds up to its height of 0.3 m.
    assert_cost(find_crossing_cost("{ shape = 'box', size = [4, 0.6, 3] }", river, &[]), 12.5, 0.1);
    let scene = parse_scene(&format!("object = [{GROUND_PLANE}]\n{river}"));
    assert_eq!(scene.navigation().region_names(), ["water"]);
    assert!(
        scene
            .navigation()
            .bake_navmesh(&scene.navigation().walker, &[("lava", 2.0)])
            .unwrap_err()
            .to_string()
            .contains("`lava`")
    );
}

#[test]
fn walker_settings_determine_passability() {
    let curb = "{ shape = 'box', size = [3, 1.2, 22] }";
    let beam = "{ shape = 'box', size = [1, 1, 22], position = [0, 2, 0] }";
    let narrow_gap = "{ shape = 'box', size = [1, 4, 10], position = [0, 0, 5.3] }, { shape = 'box', size = [1, 4, 10], position = [0, 0, -5.3] }";
    let ridge = "{ shape = 'box', size = [3, 3, 22], rotation = [0, 0, 45] }";
    // The curb adds up to twice its height, and the ridge two sides of 3 m in place of its diagonal.
    for (objects, blocked_keys, passable_keys, expected_cost, tolerance) in [
        (curb, "", "step = 0.7", 13.1, 0.1),
        (beam, "", "height = 1.4", 12.0, 0.01),
        (narrow_gap, "", "radius = 0.2", 12.0, 0.01),
        (ridge, "slope = 30", "slope = 50", 18.0 - 18_f64.sqrt(), 0.1),
    ] {
        assert_eq!(find_crossing_cost(objects, &format!("[walking]\n{blocked_keys}"), &[]), None, "{objects}");
        assert_cost(find_crossing_cost(objects, &format!("[walking]\n{passable_keys}"), &[]), expected_cost, tolerance);
    }
}

#[test]
fn link_is_one_way() {
    let text = format!(
        "object = [{GROUND_PLANE}, {{ name = 'ledge', shape = 'box', size = 4, position = [0, 2, 0] }}]
        [[link]]\nfrom = [1, 4, 0]\nto = [4, 0, 0]"
    );
    let top = dvec3(0.0, 4.0, 0.0);
    assert_cost(find_navmesh_route(&text, &[], [top, EAST]).ok().map(|route| route.cost), 1.0 + 5.0 + 2.0, 0.01);
    assert_cost(
        find_navmesh_route(&format!("{text}\ncost = 20"), &[], [top, EAST]).ok().map(|route| route.cost),
        23.0,
        0.01,
    );
    assert_eq!(find_navmesh_route(&text, &[], [EAST, top]), Err(NoRoute::Unreachable));

    let scene = parse_scene(&format!("{text}\n[[link]]\nfrom = [0, 4, 0]\nto = [40, 0, 0]"));
    let error = scene.navigation().bake_navmesh(&scene.navigation().walker, &[]).unwrap_err().to_string();
    assert!(error.contains("`to` of the [[link]] on line 5"), "{error}");
    assert_eq!(
        [scene.navigation().find_foot_position("ledge"), scene.navigation().find_foot_position("edge")],
        [Some(DVec3::ZERO), None]
    );
}

#[test]
fn invalid_navigation_reports_line_and_message() {
    assert_rejected(&[
        ("[graph]\nnodes = ['inn',\n'inn']", "already named `inn`"),
        ("[graph]\nnodes = ['inn',\n{ name = 'well', position = [0, 0, 0] }]", "on all nodes or on none"),
        ("[graph]\nnodes = [{ name = 'well', positon = [0, 0, 0] }]", "did you mean `position`?"),
        ("[graph]\nnodes = ['well']\nedges = [{ from = 'well', to = 'wel', cost = 1 }]", "did you mean `well`?"),
        ("[graph]\nnodes = ['a']\nedges = [{ from = 'a', to = 'a' }]", "requires a `cost`"),
        ("[graph]\nnodes = ['a']\nedges = [{ from = 'a', to = 'a', cost = -1 }]", "must be in [0, "),
        ("[tiles]\nrows = ['...',\n'..']", "this row has 2 tiles, but the first row has 3"),
        ("[tiles]\nrows = ['...',\n'.é.']", "printable ASCII"),
        ("[tiles]\nrows = []", "in [1, 8192]"),
        ("[tiles]\nrows = ['.']\ncosts = { ab = 2 }", "one ASCII character"),
        ("[tiles]\nrows = ['.']\ncosts = { a = 0 }", "in [0.1, 1000]"),
        ("[walking]\nradius = 0", "`radius` must be in ["),
        ("[walking]\nstep = 2", "less than the height"),
        ("[walking]\nslope = 90", "in [0, 80] degrees"),
        ("[[region]]\ncost = 2\noutline = [[0, 0], [1, 1]]", "at least 3 vertices"),
        ("[[region]]\ncost = 2\noutline = [[0, 0, 0]]", "[x, z]"),
        ("[[region]]\ncost = 'closed'", "\"blocked\""),
        ("region = [{ cost = 2 }]", "an `outline` or an `object`"),
        ("[[object]]\nname = 'pond'\n[[region]]\ncost = 2\nobject = 'pnod'", "did you mean `pond`?"),
        ("[[object]]\nname = 'pond'\n[[region]]\ncost = 2\nobject = 'pond'", "has no footprint"),
        ("[[region]]\ncost = 2\noutline = [[0, 0], [1, 1], [1, 0]]\nheights = [2, 1]", "min <= max"),
        ("[[link]]\nfrom = [0, 0, 0]\nto = [1, 0, 0]\ncost = -1", "must be in [0, "),
        ("[[object]]\ndoor = {}", "a door requires a `shape`"),
        ("[[object]]\nshape = 'box'\ndoor.times = [2, 1]", "strictly increasing"),
        ("[[object]]\nshape = 'box'\ndoor = {}\nbody = {}", "must be static"),
    ]);
}
