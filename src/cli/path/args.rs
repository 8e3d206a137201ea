//! The flags of `alberti path`.

use std::path::PathBuf;

use crate::Error;
use crate::formats::maps::Endpoint;
use crate::pathfinding::{Algorithm, Prepare, Walker};
use crate::scene::RenderOptions;
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::map::PreprocessThresholds;
use crate::cli::input::InputArgs;
use crate::cli::report::ReportArgs;
use crate::cli::status::{Result, reject_usage};

const MAP_HELP: &str =
    "Moving AI tiles (.map), a DIMACS graph (.gr), a scene (.toml, or a built-in name), or a level model";

#[derive(Args)]
#[command(mut_arg("path", |input| input.value_name("MAP").help(MAP_HELP)))]
#[command(mut_arg("replay", |arg| arg.hide(true)))]
pub struct PathArgs {
    /// The start: x,y or x,y,z, a node, or the name of a scene's object
    #[arg(long, value_name = "LOCATION", requires = "to", allow_hyphen_values = true)]
    pub from: Option<Endpoint>,

    /// The goal
    #[arg(long, value_name = "LOCATION", requires = "from", allow_hyphen_values = true)]
    pub to: Option<Endpoint>,

    /// Run a batch of queries: a Moving AI .scen, a DIMACS .p2p, or a start and a goal on each line
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from", "to"])]
    pub queries: Option<PathBuf>,

    /// Move at any angle on tiles, instead of in eight directions; x,y is then a tile's top left corner
    #[arg(long)]
    pub any_angle: bool,

    /// The cost factor of a tile or a scene region: from 0.1 to 1000, or wall; may be repeated
    #[arg(long, value_name = "TILE=FACTOR", value_parser = parse_cost, allow_hyphen_values = true)]
    pub cost: Vec<(String, f32)>,

    /// Preprocessing that makes each query faster [default: chosen by the number of queries]
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    prepare: Option<PreprocessLevel>,

    /// Which of a scene's maps to use [default: its only graph or tiles, or else its level]
    #[arg(long = "map", value_name = "KIND", ignore_case = true)]
    pub kind: Option<MapKind>,

    /// Count the expansions of this algorithm, and draw its open and closed sets; astar,dijkstra compares the two
    #[arg(long, value_name = "ALGORITHM", value_delimiter = ',', ignore_case = true)]
    #[arg(requires = "from", conflicts_with_all = ["queries", "prepare"])]
    pub search: Vec<SearchAlgorithm>,

    /// Draw the map, its graph and the routes to this image; with --search, a .gif, .apng or .mp4 is a video
    #[arg(short, long, value_name = "FILE.png")]
    pub output: Option<PathBuf>,

    /// The image's width and height in pixels
    #[arg(long, value_name = "WxH", value_parser = RenderOptions::parse_size, default_value = "1600x1200")]
    #[arg(requires = "output")]
    pub size: [u32; 2],

    #[command(flatten)]
    pub input: InputArgs,

    #[command(flatten)]
    pub report: ReportArgs,

    #[command(flatten, next_help_heading = "Navmesh agent")]
    agent: AgentArgs,
}

#[derive(Args)]
#[command(about = None, long_about = None)]
struct AgentArgs {
    /// The minimum distance from its center to walls and ledges [default: the scene's, or 0.4]
    #[arg(long, value_name = "METERS", allow_negative_numbers = true)]
    radius: Option<f32>,

    /// The vertical clearance that it needs [default: the scene's, or 1.8]
    #[arg(long, value_name = "METERS", allow_negative_numbers = true)]
    height: Option<f32>,

    /// The maximum step height [default: the scene's, or 0.4]
    #[arg(long, value_name = "METERS", allow_negative_numbers = true)]
    step: Option<f32>,

    /// The maximum walkable slope [default: the scene's, or 45]
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    slope: Option<f32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum PreprocessLevel {
    None,
    Quick,
    Full,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchAlgorithm {
    #[value(alias = "a*")]
    Astar,
    Dijkstra,
}

impl From<SearchAlgorithm> for Algorithm {
    fn from(algorithm: SearchAlgorithm) -> Self {
        match algorithm {
            SearchAlgorithm::Astar => Self::AStar,
            SearchAlgorithm::Dijkstra => Self::Dijkstra,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum MapKind {
    Graph,
    Tiles,
    Level,
}

fn parse_cost(text: &str) -> crate::Result<(String, f32)> {
    let (name, factor) = (text.rsplit_once('=').filter(|(name, _)| !name.is_empty()))
        .ok_or_else(|| Error::invalid_argument("expected TILE=FACTOR, such as S=4"))?;
    let factor = if factor.trim().eq_ignore_ascii_case("wall") { Ok(f32::INFINITY) } else { factor.trim().parse() };
    let factor = factor.ok().filter(|&factor| (0.1..=1000.0).contains(&factor) || factor == f32::INFINITY);
    Ok((name.into(), factor.ok_or_else(|| Error::invalid_argument("expected a factor from 0.1 to 1000, or `wall`"))?))
}

impl PathArgs {
    /// Returns the level that `--prepare` requests, or else the one that minimizes the total time. The choice does not
    /// depend on measured time, so that routes are deterministic.
    pub fn select_preprocessing(&self, query_count: usize, thresholds: PreprocessThresholds) -> Prepare {
        match self.prepare {
            Some(PreprocessLevel::None) => Prepare::None,
            Some(PreprocessLevel::Quick) => Prepare::Quick,
            Some(PreprocessLevel::Full) => Prepare::Full,
            None if query_count >= thresholds.full => Prepare::Full,
            None if query_count >= thresholds.quick => Prepare::Quick,
            None => Prepare::None,
        }
    }

    /// Applies `--radius`, `--height`, `--step` and `--slope` to `defaults`, and validates the result.
    pub fn override_agent_settings(&self, defaults: Walker) -> Result<Walker> {
        let AgentArgs { radius, height, step, slope } = self.agent;
        let settings = Walker {
            radius: radius.unwrap_or(defaults.radius),
            height: height.unwrap_or(defaults.height),
            step: step.unwrap_or(defaults.step),
            slope: slope.map_or(defaults.slope, f32::to_radians),
        };
        settings
            .validate()
            .map(|()| settings)
            .or_else(|invalid| reject_usage(&format!("--{} {}", invalid.field, invalid.message)))
    }

    /// Rejects the flags that have no effect on a map of this `kind`.
    pub fn check_applicable(&self, kind: MapKind) -> Result {
        let AgentArgs { radius, height, step, slope } = self.agent;
        if kind != MapKind::Level && radius.or(height).or(step).or(slope).is_some() {
            return reject_usage("--radius, --height, --step and --slope are only for levels");
        }
        if kind == MapKind::Graph && (self.any_angle || !self.cost.is_empty()) {
            return reject_usage("--any-angle and --cost are not for graphs, whose edges have their own costs");
        }
        Ok(())
    }

    /// Returns the tile character and the factor of each `--cost`.
    pub fn parse_tile_costs(&self) -> Result<Vec<(u8, f32)>> {
        let to_tile_cost = |(name, factor): &(String, f32)| match *name.as_bytes() {
            [tile] => Ok((tile, *factor)),
            _ => reject_usage(&format!("--cost names `{name}`, but a tile is one ASCII character")),
        };
        self.cost.iter().map(to_tile_cost).collect()
    }
}
