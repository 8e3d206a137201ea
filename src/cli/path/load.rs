//! Loads the input file, and selects the kind of map to query.

use std::path::PathBuf;

use crate::Error;
use crate::formats::maps::{read_graph, read_tiles};
use crate::output::check_not_input;
use crate::pathfinding::Tiles;
use crate::scene::{ClipChoice, Scene};

use super::args::{MapKind, PathArgs};
use super::graphs::{self, DimacsGraph, WaypointGraph};
use super::levels::LevelMap;
use super::query_runner::QueryRunner;
use super::tiles::{AnyAngleMap, OctileMap};
use crate::cli::status::{ExitStatus, Result, reject_usage};

/// Loads the map according to its file extension, and passes it to `runner`.
pub fn load_and_query(runner: &QueryRunner) -> Result<ExitStatus> {
    let (args, path) = (runner.args, &runner.args.input.path);
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str().unwrap_or_default() {
        "map" => {
            check_args(args, select_map_kind(args, &[MapKind::Tiles])?, std::slice::from_ref(path))?;
            let custom_tiles: Vec<_> = args.parse_tile_costs()?.into_iter().map(|(tile, _)| tile).collect();
            let file = read_tiles(path, &custom_tiles)?;
            query_tiles(runner, Tiles::new(file.size, file.characters)?)
        }
        "gr" => {
            check_args(args, select_map_kind(args, &[MapKind::Graph])?, &[path.clone(), path.with_extension("co")])?;
            let file = read_graph(path)?;
            let uses_coordinates = args.output.is_some() || !args.search.is_empty();
            let coordinates = if uses_coordinates { graphs::load_node_positions(path, file.node_count)? } else { None };
            runner.run(|| DimacsGraph::new(&file, coordinates, args))
        }
        // The name of a built-in scene has no extension.
        "" | "toml" | "gltf" | "glb" | "obj" | "stl" | "ply" => {
            query_scene(runner, &args.input.load_without_textures(Some(ClipChoice::None))?)
        }
        _ => {
            let expected = "a .map, .gr or .toml file, or a .gltf, .glb, .obj, .stl or .ply model";
            Err(Error::unsupported(format!("this kind of map cannot be read: expected {expected}"))
                .in_file(path)
                .into())
        }
    }
}

fn query_scene(runner: &QueryRunner, scene: &Scene) -> Result<ExitStatus> {
    let (args, navigation) = (runner.args, scene.navigation());
    let kinds = [
        (MapKind::Graph, navigation.graph.is_some()),
        (MapKind::Tiles, navigation.tiles.is_some()),
        (MapKind::Level, navigation.has_level()),
    ];
    let available: Vec<_> = kinds.into_iter().filter_map(|(kind, is_present)| is_present.then_some(kind)).collect();
    let kind = select_map_kind(args, &available)?;
    check_args(args, kind, scene.files())?;
    match (kind, &navigation.graph, &navigation.tiles) {
        (MapKind::Graph, Some(graph), _) => runner.run(|| WaypointGraph::new(scene, graph, args)),
        (MapKind::Tiles, _, Some(tiles)) => query_tiles(runner, tiles.clone()),
        _ => runner.run(|| LevelMap::new(scene, args)),
    }
}

fn query_tiles(runner: &QueryRunner, mut tiles: Tiles) -> Result<ExitStatus> {
    let (args, [width, height]) = (runner.args, tiles.size().map(|length| length as i32));
    for (tile, factor) in args.parse_tile_costs()? {
        tiles.set_cost(tile, factor)?;
        if !(0..height).any(|y| (0..width).any(|x| tiles.character([x, y]) == Some(tile))) {
            let message = format!("--cost names `{}`, but no tile has that character", char::from(tile));
            args.input.report_warning(Error::invalid_argument(message).in_file(&args.input.path))?;
        }
    }
    if args.any_angle { runner.run(|| Ok(AnyAngleMap::new(tiles))) } else { runner.run(|| Ok(OctileMap::new(tiles))) }
}

/// Returns the kind that `--map` requests, or else the first of `available` if that is unambiguous.
fn select_map_kind(args: &PathArgs, available: &[MapKind]) -> Result<MapKind> {
    let reject = |message: &str| Err(Error::invalid_argument(message).in_file(&args.input.path).into());
    match (args.kind, available) {
        (Some(kind), _) if available.contains(&kind) => Ok(kind),
        (Some(_), _) => reject("it has no map of the kind that --map requests"),
        (None, []) => reject("it has no map: that requires a `[graph]`, `[tiles]`, or walkable objects"),
        (None, [MapKind::Graph, MapKind::Tiles, ..]) => {
            reject_usage("the scene has several maps: choose --map graph or --map tiles")
        }
        (None, [kind, ..]) => Ok(*kind),
    }
}

/// Rejects flags that do not apply to `kind`, and an output image that would overwrite an input file.
fn check_args(args: &PathArgs, kind: MapKind, map_files: &[PathBuf]) -> Result {
    args.check_applicable(kind)?;
    let input_files = [map_files, args.queries.as_slice()].concat();
    Ok(args.output.iter().try_for_each(|path| check_not_input(path, &input_files))?)
}
