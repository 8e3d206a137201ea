//! The readers of tile maps, graphs, coordinates and queries.

use alberti::formats::maps::{Endpoint, Query, read_coordinates, read_graph, read_queries, read_tiles};

use crate::support::cli_fixture::CliFixture;

pub const TILES: &str = "type octile\nheight 3\nwidth 5\nmap\n..S@.\n.T.@@\n.....\n";
pub const GRAPH: &str = "c four nodes\np sp 4 5\na 1 2 5\na 2 3 10\na 1 3 30\na 3 3 0\na 1 2 7\n";
pub const COORDINATES: &str = "p aux sp co 4\nv 2 10 0\nv 1 0 0\nv 3 10 -10\nv 4 0 -10\n";
pub const SCENARIO: &str = "version 1\n0\tmy maps/a.map\t5\t3\t0\t0\t4\t2\t6\n1\ta.map\t5\t3\t0\t2\t4\t0\t0\n";

/// Writes `contents` to `name`, parses it with the reader for its extension, and formats the result or the error.
fn read_by_extension(fixture: &CliFixture, name: &str, contents: impl AsRef<[u8]>) -> Result<String, String> {
    fixture.write_file(name, contents);
    let path = fixture.get_path(name);
    let get_endpoints = |queries: Vec<_>| queries.into_iter().map(|query: Query<_>| query.endpoints);
    match name.rsplit('.').next().unwrap() {
        "map" => read_tiles(path, b"").map(|file| format!("{file:?}")),
        "gr" => read_graph(path).map(|file| format!("{file:?}")),
        "co" => read_coordinates(path, 4).map(|coordinates| format!("{coordinates:?}")),
        _ => read_queries(path, Some([5, 3]), |endpoint: &Endpoint| match endpoint {
            Endpoint::Name(name) if name.starts_with("source") => Err(alberti::Error::invalid_argument("no such node")),
            _ => Ok(endpoint.to_string()),
        })
        .map(|queries| get_endpoints(queries).map(|endpoints| endpoints.join(" to ")).collect::<Vec<_>>().join("; ")),
    }
    .map_err(|error| error.to_string())
}

#[test]
fn readers_return_file_contents() {
    let fixture = CliFixture::new();
    [("a.map", TILES), ("a.gr", GRAPH), ("a.co", COORDINATES)]
        .iter()
        .for_each(|(name, text)| fixture.write_file(name, text));
    let tiles = read_tiles(fixture.get_path("a.map"), b"").unwrap();
    assert_eq!((tiles.size, &*tiles.characters), ([5, 3], &b"..S@..T.@@....."[..]));
    let graph = read_graph(fixture.get_path("a.gr")).unwrap();
    assert_eq!((graph.node_count, graph.arcs.len(), graph.arcs[1]), (4, 5, (1, 2, 10.0)));
    assert_eq!(read_coordinates(fixture.get_path("a.co"), 4).unwrap()[..2], [[0.0, 0.0], [10.0, 0.0]]);
    assert_eq!(read_by_extension(&fixture, "a.scen", SCENARIO).unwrap(), "0,0 to 4,2; 0,2 to 4,0");
    assert_eq!(read_by_extension(&fixture, "a.txt", SCENARIO), read_by_extension(&fixture, "a.scen", SCENARIO));
}

#[test]
fn readers_ignore_encoding_case_and_whitespace() {
    let fixture = CliFixture::new();
    for (name, text) in
        [("a.map", TILES), ("a.gr", GRAPH), ("a.co", COORDINATES), ("a.scen", SCENARIO), ("a.txt", "1 2\n")]
    {
        let expected = read_by_extension(&fixture, name, text).unwrap();
        let texts = [
            format!("\u{feff}{text}"),
            format!("\n\n{text}\n  \n"),
            text.trim_end().into(),
            text.to_uppercase(),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', " \t\n\n  "),
            text.replace(' ', "\t"),
            text.replace([' ', '\t'], "   "),
        ];
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for variant in texts.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(
                read_by_extension(&fixture, name, &variant).as_ref(),
                Ok(&expected),
                "{:?}",
                String::from_utf8_lossy(&variant)
            );
        }
    }
    let swapped = TILES.replace("type octile\nheight 3\nwidth 5", "width 5\nheight 3");
    assert_eq!(read_by_extension(&fixture, "a.map", swapped), read_by_extension(&fixture, "a.map", TILES));
}

#[test]
fn query_syntax_variants_are_parsed() {
    let fixture = CliFixture::new();
    let planar_queries =
        ["1 2 3 4", "1,2 3,4", "1, 2, 3, 4", "1;2;3;4", "(1, 2) (3, 4)", "\"1,2\",\"3,4\"", "1 2\t3 4", "1.0 2 3 4"];
    let with_header = ["# trips\n1 2 3 4\n,,,\n", "start_x,start_y,goal_x,goal_y\n1,2,3,4", "X1 Y1 X2 Y2\n1 2 3 4"];
    let other_cases = [
        ("-1,0,2.5 3,4,5", "-1,0,2.5 to 3,4,5"),
        ("1 2 3 4 5 6", "1,2,3 to 4,5,6"),
        ("source target\n7 9", "`7` to `9`"),
        ("7,9", "`7` to `9`"),
        ("start goal", "`start` to `goal`"),
        ("old mill\tnorth gate", "`old mill` to `north gate`"),
        ("well 3,4", "`well` to 3,4"),
    ];
    for (text, expected) in
        planar_queries.into_iter().chain(with_header).map(|text| (text, "1,2 to 3,4")).chain(other_cases)
    {
        assert_eq!(read_by_extension(&fixture, "a.txt", text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn malformed_file_error_has_file_line_and_message() {
    let fixture = CliFixture::new();
    let cases = [
        ("a.map", TILES, ".T.@@", ".T.@", "line 6: the row is 4 tiles wide"),
        ("a.map", TILES, ".T.@@", ".T.@@.", "line 6: the row is 6 tiles wide"),
        ("a.map", TILES, ".T.", ".#.", "line 6: the tile `#` at 1,1 is unknown"),
        ("a.map", TILES, ".T.", ".é.", "line 6: invalid tile 'é' at 1,1"),
        ("a.map", TILES, "height 3", "height 4", "line 7: the file ends after 3 of the 4 rows"),
        ("a.map", TILES, "height 3", "height 2", "line 7: there are more rows"),
        ("a.map", TILES, "height 3", "height 99999999999", "line 2: expected a height in [1, 8192]"),
        ("a.map", TILES, "width 5\n", "", "line 3: the header has no `width`"),
        ("a.map", TILES, "octile", "hex", "line 1: unsupported map type `hex`"),
        ("a.map", TILES, "map\n", "", "line 4: expected a header"),
        ("a.gr", GRAPH, "a 2 3", "a 2 5", "line 4: expected a node in [1, 4], found `5`"),
        ("a.gr", GRAPH, "a 2 3", "a 0 3", "line 4: expected a node in [1, 4], found `0`"),
        ("a.gr", GRAPH, "3 10", "3 -10", "line 4: expected a weight in [0,"),
        ("a.gr", GRAPH, "3 10", "3 nan", "line 4: expected a weight in [0,"),
        ("a.gr", GRAPH, "3 10", "3 10 1", "line 4: expected the end of the line"),
        ("a.gr", GRAPH, "sp 4 5", "sp 4 199999999", "line 7: the file ends after 5 of the 199999999 arcs"),
        ("a.gr", GRAPH, "sp 4 5", "sp 4 4", "line 7: there are more arcs"),
        (
            "a.gr",
            GRAPH,
            "sp 4 5",
            "sp 199999999 5",
            "line 2: 199999999 nodes and 5 arcs leave more isolated nodes than the limit of 1000000",
        ),
        ("a.gr", GRAPH, "p sp 4 5\n", "", "line 2: expected `p sp NODES ARCS`"),
        ("a.co", COORDINATES, "co 4", "co 5", "line 1: the file has coordinates for 5 nodes, but the graph has 4"),
        ("a.co", COORDINATES, "v 3", "v 1", "line 4: node 1 has duplicate coordinates"),
        ("a.scen", SCENARIO, "1\ta.map\t5", "1\ta.map\t50", "line 3: the query is for a map of 50x3 tiles"),
        ("a.scen", SCENARIO, "\t4\t0\t0", "\t4\t0", "line 3: expected a bucket"),
        ("a.txt", "1 2\n3 4", "4", "4 5", "line 2: expected a start and a goal"),
        ("a.txt", "1 2\n3 4", "3 4", "1,5 2,5 3,5 4,5", "line 2: expected a start and a goal"),
        ("a.txt", "1 2\n3 4", "3 4", "1 2 3 inf", "line 2: expected a start and a goal"),
        ("a.txt", "1 2\n3 4", "3 4", "source target", "line 2: no such node"),
        ("a.txt", "1 2 3 4", "1", "#N/A", "line 1: expected a start and a goal"),
        ("a.txt", "x y x y\n1 2 3 4", "y x", "x y", "line 1: the columns must be"),
        ("a.txt", "from_x from_y to_x to_y\n1 2 3 4", "from_x", "to_x", "line 1: the columns must be"),
        ("a.txt", "1 2", "1 2", "", "line 1: the file contains no query"),
    ];
    for (name, text, pattern, replacement, expected) in cases {
        let message = read_by_extension(&fixture, name, text.replace(pattern, replacement)).unwrap_err();
        assert!(message.contains(&format!("{name}: {expected}")), "{message}");
    }
}

#[test]
fn truncated_map_or_graph_returns_error() {
    let fixture = CliFixture::new();
    for (name, text) in [("a.map", TILES), ("a.gr", GRAPH)] {
        (0..text.len() - 1).for_each(|length| {
            assert!(read_by_extension(&fixture, name, &text[..length]).is_err(), "{}", &text[..length])
        });
    }
}

#[test]
fn p2p_queries_are_read_and_validated() {
    let (fixture, text) = (CliFixture::new(), "c trips\np aux sp p2p 2\nc\nq 1 3\nq 3 1\n");
    for name in ["a.p2p", "a.txt"] {
        assert_eq!(read_by_extension(&fixture, name, text).unwrap(), "`1` to `3`; `3` to `1`");
    }
    fixture.write_file("a.gr", GRAPH);
    let report = fixture.run_command("path a.gr --queries a.p2p --json");
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["costs"], serde_json::json!([15.0, null]));
    for (original, replacement, expected) in [
        ("p2p 2", "p2p 3", "line 5: the file ends after 2 of the 3 queries"),
        ("p2p 2", "p2p 1", "line 5: there are more queries"),
        ("p2p 2", "ss 2", "line 2: expected `p aux sp p2p QUERIES`"),
        ("q 1 3", "q 1", "line 4: expected a node"),
        ("q 1 3", "q 1 5", "line 4: expected a node from 1 to 4"),
    ] {
        fixture.write_file("a.p2p", text.replace(original, replacement));
        fixture.assert_failure("path a.gr --queries a.p2p", 1, &["a.p2p", expected]);
    }
}
