//! Graph maps: numbered nodes from a DIMACS file, or named waypoints from a scene.

use std::collections::HashMap;
use std::path::Path;

use crate::Error;
use crate::formats::maps::{Endpoint, GraphFile, read_coordinates};
use crate::math::{DVec3, dvec3};
use crate::output::{RenderedMap, RouteImage};
use crate::pathfinding::{Algorithm, Edge, GraphMap, NoRoute, Prepare, Route, Search, TracedRoute};
use crate::render::FrameSizeError;
use crate::scene::{LineOfSight, NamedGraph, Scene};

use super::args::PathArgs;
use super::map::{NavigationMap, PreprocessThresholds, ReportPoint, RouteResult};
use crate::cli::report::{format_quantity, format_suggestion};
use crate::cli::status;

const GRAPH_THRESHOLDS: PreprocessThresholds = PreprocessThresholds { quick: 150, full: 6000 };

pub struct DimacsGraph {
    map: GraphMap,
    /// The node positions for the image and for the heuristic of `--search`. Empty if neither uses them.
    positions: Vec<DVec3>,
    /// Whether `positions` are from a coordinate file, rather than a layout.
    has_coordinates: bool,
}

pub struct WaypointGraph<'a> {
    scene: &'a Scene,
    node_names: &'a [String],
    node_indices: HashMap<&'a str, u32>,
    map: GraphMap,
    /// Tests whether a straight segment is walkable. `None` if the nodes have no positions.
    line_of_sight: Option<LineOfSight>,
    /// The node positions in upright space, or a circular layout for the image if the nodes have none.
    positions: Vec<DVec3>,
}

/// A point of a route on a [`WaypointGraph`].
#[derive(Clone, Copy)]
pub enum GraphLocation {
    Node(u32),
    Position(DVec3),
}

/// Reads the node positions of the `.gr` file at `path` from the `.co` file next to it, if there is one.
pub fn load_node_positions(path: &Path, node_count: usize) -> crate::Result<Option<Vec<DVec3>>> {
    let candidates = ["co", "CO"].map(|extension| path.with_extension(extension));
    let Some(coordinate_file) = candidates.iter().find(|file| file.exists()) else { return Ok(None) };
    let coordinates = read_coordinates(coordinate_file, node_count)?;
    // DIMACS coordinates are usually longitude and latitude in microdegrees, drawn in an equirectangular projection
    // about the first node. For small values in any other unit, the scale is almost 1.
    let is_geographic = coordinates.iter().all(|&[x, y]| x.abs() <= 180e6 && y.abs() <= 90e6);
    let x_scale = if is_geographic { libm::cos((coordinates[0][1] * 1e-6).to_radians()) } else { 1.0 };
    Ok(Some(coordinates.into_iter().map(|[x, y]| dvec3(x * x_scale, 0.0, -y)).collect()))
}

fn compute_circular_layout(path: &Path, node_count: usize, help: &str) -> crate::Result<Vec<DVec3>> {
    RouteImage::compute_circular_layout(node_count).ok_or_else(|| {
        let limit = RouteImage::MAX_LABELED_NODES;
        let message =
            format!("it has {node_count} nodes, and at most {limit} can be drawn without coordinates: {help}");
        Error::limit_exceeded(message).in_file(path)
    })
}

fn convert_route<P>(result: RouteResult<P>, to_location: fn(P) -> GraphLocation) -> RouteResult<GraphLocation> {
    let Route { cost, points } = result.or(Err(NoRoute::Unreachable))?;
    Ok(Route { cost, points: points.into_iter().map(to_location).collect() })
}

fn describe_graph(map: &GraphMap) -> String {
    format!("a graph of {}", format_quantity(map.node_count() as u64, "node"))
}

fn collect_edges(map: &GraphMap) -> Vec<[u32; 2]> {
    map.edges().map(|edge| [edge.from, edge.to]).collect()
}

impl DimacsGraph {
    pub fn new(file: &GraphFile, coordinates: Option<Vec<DVec3>>, args: &PathArgs) -> status::Result<Self> {
        let (path, has_coordinates) = (&args.input.path, coordinates.is_some());
        let positions = if args.output.is_some() && !has_coordinates {
            let help = format!("put them in {}", path.with_extension("co").display());
            compute_circular_layout(path, file.node_count, &help)?
        } else {
            coordinates.unwrap_or_default()
        };
        let edges: Vec<_> = file.arcs.iter().map(|&(from, to, cost)| Edge { from, to, cost }).collect();
        Ok(Self { map: GraphMap::new(file.node_count, &edges)?, positions, has_coordinates })
    }
}

impl NavigationMap for DimacsGraph {
    /// A zero-based node index. Ids in files and reports are one-based.
    type Point = u32;

    const PREPROCESS_THRESHOLDS: PreprocessThresholds = GRAPH_THRESHOLDS;

    fn describe(&self) -> String {
        describe_graph(&self.map)
    }

    fn resolve_location(&self, location: &Endpoint) -> crate::Result<u32> {
        let (id, max_id) =
            (if let Endpoint::Name(name) = location { name.parse().ok() } else { None }, self.map.node_count());
        let node = id.filter(|id| (1..=max_id).contains(id)).map(|id| id as u32 - 1);
        node.ok_or_else(|| Error::invalid_argument(format!("expected a node from 1 to {max_id}, got {location}")))
    }

    fn preprocess(&mut self, level: Prepare) {
        self.map.prepare(level);
    }

    fn find_route(&self, [start, goal]: [u32; 2], search: &mut Search) -> RouteResult<u32> {
        self.map.route(start, goal, search)
    }

    fn trace_search(&self, [start, goal]: [u32; 2], algorithm: Algorithm) -> TracedRoute<u32> {
        self.map.trace_search(start, goal, if self.has_coordinates { &self.positions } else { &[] }, algorithm)
    }

    fn has_heuristic(&self) -> bool {
        self.has_coordinates
    }

    fn to_report_point(&self, node: u32) -> ReportPoint {
        ReportPoint::NodeId(node + 1)
    }

    fn to_position(&self, node: u32) -> DVec3 {
        self.positions[node as usize]
    }

    fn render(&self, image: &RouteImage) -> Result<RenderedMap, FrameSizeError> {
        image.render_graph(&self.positions, &collect_edges(&self.map), |node| (node + 1).to_string())
    }
}

impl<'a> WaypointGraph<'a> {
    pub fn new(scene: &'a Scene, NamedGraph { names, map }: &'a NamedGraph, args: &PathArgs) -> status::Result<Self> {
        let (path, has_positions) = (&args.input.path, !map.positions().is_empty());
        let line_of_sight = has_positions.then(|| scene.navigation().build_line_of_sight()).transpose();
        let line_of_sight = line_of_sight.map_err(|invalid| Error::from(invalid).in_file(path))?;
        let positions = match args.output {
            Some(_) if !has_positions => compute_circular_layout(path, names.len(), "give each a `position`")?,
            _ => map.positions().iter().map(|&position| scene.upright_basis().to_upright(position)).collect(),
        };
        let node_indices = names.iter().map(String::as_str).zip(0..).collect();
        Ok(Self { scene, node_names: names, node_indices, map: map.clone(), line_of_sight, positions })
    }

    fn is_walkable(&self, start: DVec3, end: DVec3) -> bool {
        self.line_of_sight.as_ref().is_some_and(|query| query.can_walk(start, end))
    }

    fn to_world(&self, endpoints: [GraphLocation; 2]) -> [DVec3; 2] {
        endpoints.map(|endpoint| self.scene.upright_basis().to_world(self.to_position(endpoint)))
    }
}

impl NavigationMap for WaypointGraph<'_> {
    type Point = GraphLocation;

    const PREPROCESS_THRESHOLDS: PreprocessThresholds = GRAPH_THRESHOLDS;

    fn describe(&self) -> String {
        describe_graph(&self.map)
    }

    fn resolve_location(&self, location: &Endpoint) -> crate::Result<GraphLocation> {
        let (navigation, has_positions) = (self.scene.navigation(), self.line_of_sight.is_some());
        match *location {
            Endpoint::Name(ref name) => (self.node_indices.get(&**name).map(|&node| GraphLocation::Node(node)))
                .or_else(|| navigation.find_foot_position(name).filter(|_| has_positions).map(GraphLocation::Position))
                .ok_or_else(|| {
                    let suggestion = format_suggestion(name, self.node_names);
                    Error::invalid_argument(format!("no node is named {location}{suggestion}"))
                }),
            _ if !has_positions => Err(Error::invalid_argument(format!(
                "the graph's nodes have no `position`, so give a name, not {location}"
            ))),
            Endpoint::Point3(point) => Ok(GraphLocation::Position(point.into())),
            // The height is that of the horizontally nearest node.
            Endpoint::Point2(coordinates) => {
                let basis = self.scene.upright_basis();
                let [x, z] = basis.to_upright_horizontal(coordinates.into()).to_array();
                let to_candidate = |node: &DVec3| (dvec3(x, node.y, z), node.distance(dvec3(x, node.y, z)));
                let nearest = self.positions.iter().map(to_candidate).min_by(|a, b| a.1.total_cmp(&b.1));
                Ok(GraphLocation::Position(basis.to_world(nearest.unwrap_or_default().0)))
            }
        }
    }

    fn preprocess(&mut self, level: Prepare) {
        self.map.prepare(level);
    }

    fn find_route(&self, endpoints: [GraphLocation; 2], search: &mut Search) -> RouteResult<GraphLocation> {
        if let [GraphLocation::Node(start), GraphLocation::Node(goal)] = endpoints {
            return convert_route(self.map.route(start, goal, search), GraphLocation::Node);
        }
        let (positions, is_walkable) = (self.to_world(endpoints), |start, end| self.is_walkable(start, end));
        convert_route(self.map.route_between(positions, is_walkable, search), GraphLocation::Position)
    }

    fn trace_search(&self, endpoints: [GraphLocation; 2], algorithm: Algorithm) -> TracedRoute<GraphLocation> {
        if let [GraphLocation::Node(start), GraphLocation::Node(goal)] = endpoints {
            let (result, trace) = self.map.trace_search(start, goal, self.map.positions(), algorithm);
            return (convert_route(result, GraphLocation::Node), trace.map_points(GraphLocation::Node));
        }
        let (positions, is_walkable) = (self.to_world(endpoints), |start, end| self.is_walkable(start, end));
        let (result, trace) = self.map.trace_search_between(positions, is_walkable, algorithm);
        (convert_route(result, GraphLocation::Position), trace.map_points(GraphLocation::Position))
    }

    fn has_heuristic(&self) -> bool {
        !self.map.positions().is_empty()
    }

    fn to_report_point(&self, location: GraphLocation) -> ReportPoint {
        match location {
            GraphLocation::Node(node) => ReportPoint::NodeName(self.node_names[node as usize].clone()),
            GraphLocation::Position(position) => ReportPoint::Position(position.to_array().into()),
        }
    }

    fn to_position(&self, location: GraphLocation) -> DVec3 {
        match location {
            GraphLocation::Node(node) => self.positions[node as usize],
            GraphLocation::Position(position) => self.scene.upright_basis().to_upright(position),
        }
    }

    fn render(&self, image: &RouteImage) -> Result<RenderedMap, FrameSizeError> {
        let (edges, node_name) = (collect_edges(&self.map), |node: u32| self.node_names[node as usize].clone());
        if self.line_of_sight.is_some() && !self.scene.objects().is_empty() {
            image.render_waypoint_graph(self.scene, &self.positions, &edges, node_name)
        } else {
            image.render_graph(&self.positions, &edges, node_name)
        }
    }
}
