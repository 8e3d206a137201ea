//! Explicit weighted graphs, such as road networks and hand-placed waypoints.

use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::math::{DAabb, DVec3};

use crate::route::{NoRoute, Route};
use crate::search::{
    Accelerator, Algorithm, CsrGraph, OutEdge, Prepare, Search, SearchGraph, TracedRoute, trace_query,
};

/// The largest magnitude of a node's coordinate.
const MAX_COORDINATE: f64 = 1e9;
/// The fixed-point range covers a segment from an endpoint to a node of this many times the graph's diagonal.
const ENDPOINT_DISTANCE_FACTOR: f64 = 100.0;
/// A floor on the largest edge cost, which keeps the fixed-point scale finite when every cost is zero.
const MIN_COST_RANGE: f64 = 1e-30;

/// A directed edge. The opposite direction needs an edge of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// The zero-based index of the source node.
    pub from: u32,
    /// The zero-based index of the target node. It may equal `from`.
    pub to: u32,
    /// The weight, from 0 to [`GraphMap::MAX_COST`].
    pub cost: f64,
}

/// A weighted directed graph.
///
/// ```
/// use alberti_nav::{Edge, GraphMap, Search};
///
/// let edges = [(0, 2, 30.0), (0, 1, 5.0), (1, 2, 10.0)].map(|(from, to, cost)| Edge { from, to, cost });
/// let route = GraphMap::new(3, &edges)?.route(0, 2, &mut Search::default())?;
/// assert_eq!((route.cost, route.points), (15.0, vec![0, 1, 2]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "WeightedGraph")]
#[derive(Clone, Debug, Archive)]
pub struct GraphMap {
    graph: CsrGraph,
    /// Fixed-point units per unit of cost.
    fixed_point_scale: f64,
    positions: Vec<DVec3>,
    /// The minimum fixed-point cost per unit of length over all edges, which makes distance an admissible heuristic.
    heuristic_scale: f64,
    accelerator: Accelerator,
}

impl GraphMap {
    /// The maximum number of nodes, and also of edges.
    pub const MAX_SIZE: usize = 200_000_000;
    /// The maximum cost of one edge.
    pub const MAX_COST: f64 = 4e9;

    /// Creates a graph whose nodes have no positions.
    ///
    /// Costs with up to three decimals are summed exactly if none exceeds 4,000,000. Otherwise the error per edge is
    /// within a billionth of the largest cost.
    pub fn new(node_count: usize, edges: &[Edge]) -> Result<Self, Invalid> {
        Self::from_edges(node_count, edges, None)
    }

    /// Creates a graph with a position for each node. Positions provide the A* heuristic, and let
    /// [`GraphMap::route_between`] connect arbitrary points to the graph.
    pub fn with_positions(positions: Vec<DVec3>, edges: &[Edge]) -> Result<Self, Invalid> {
        for position in &positions {
            Invalid::check(
                position.abs().max_element() <= MAX_COORDINATE && position.is_finite(),
                "position",
                format_args!("must be finite, with coordinates within ±{MAX_COORDINATE}, got {position}"),
            )?;
        }
        let diagonal = DAabb::from_points(positions.iter().copied()).size().length();
        let map = Self::from_edges(positions.len(), edges, Some(diagonal))?;
        let cost_per_length = |(from, edge): (u32, OutEdge)| {
            f64::from(edge.cost) / positions[from as usize].distance(positions[edge.node as usize])
        };
        let heuristic_scale = map.graph.edges().map(cost_per_length).fold(map.fixed_point_scale, f64::min);
        Ok(Self { positions, heuristic_scale, ..map })
    }

    /// Converts the costs to fixed point. `diagonal` is that of the nodes' AABB, if they have positions.
    fn from_edges(node_count: usize, edges: &[Edge], diagonal: Option<f64>) -> Result<Self, Invalid> {
        Self::validate_edges(node_count, edges)?;
        let max_cost = edges
            .iter()
            .fold(MIN_COST_RANGE, |max, edge| edge.cost.max(max))
            .max(diagonal.map_or(0.0, |diagonal| ENDPOINT_DISTANCE_FACTOR * diagonal.max(1.0)));
        let is_exact = |scale: f64| edges.iter().all(|edge| (edge.cost * scale).round() / scale == edge.cost);
        let max_scale = libm::exp10(libm::log10(Self::MAX_COST / max_cost).floor());
        let exact_scale = [1.0, 10.0, 100.0, 1000.0]
            .into_iter()
            .find(|&scale| diagonal.is_none() && scale <= max_scale && is_exact(scale));
        let scale = exact_scale.unwrap_or(max_scale);
        let out_edges =
            edges.iter().map(|edge| (edge.from, OutEdge { node: edge.to, cost: (edge.cost * scale).round() as u32 }));
        Ok(Self {
            graph: CsrGraph::new(node_count, out_edges),
            fixed_point_scale: scale,
            positions: Vec::new(),
            heuristic_scale: 0.0,
            accelerator: Accelerator::None,
        })
    }

    fn validate_edges(node_count: usize, edges: &[Edge]) -> Result<(), Invalid> {
        let edge_count = edges.len();
        Invalid::check(
            node_count.max(edge_count) <= Self::MAX_SIZE,
            "edges",
            format_args!("and nodes are limited to {} each, got {edge_count} and {node_count}", Self::MAX_SIZE),
        )?;
        for &Edge { from, to, cost } in edges {
            Invalid::check(
                (from.max(to) as usize) < node_count,
                "edges",
                format_args!("must have node indices in [0, {node_count}), got an edge from {from} to {to}"),
            )?;
            Invalid::check(
                (0.0..=Self::MAX_COST).contains(&cost),
                "cost",
                format_args!("must be in [0, {}], got {cost}", Self::MAX_COST),
            )?;
        }
        Ok(())
    }

    /// Preprocesses the graph to speed up later queries.
    pub fn prepare(&mut self, prepare: Prepare) {
        self.accelerator = Accelerator::new(&self.graph, false, prepare);
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.graph.node_count()
    }

    /// The position of each node. It is empty unless the graph was created by [`GraphMap::with_positions`].
    pub fn positions(&self) -> &[DVec3] {
        &self.positions
    }

    /// The edges, without self-loops, and with only the cheapest of each set of parallel edges.
    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        let scale = self.fixed_point_scale;
        self.graph.edges().map(move |(from, edge)| Edge { from, to: edge.node, cost: f64::from(edge.cost) / scale })
    }

    /// Finds the minimum-cost path between two nodes. The result lists every node on the path.
    #[doc(alias = "find_path")]
    pub fn route(&self, from: u32, to: u32, search: &mut Search) -> Result<Route<u32>, NoRoute<u32>> {
        for (node, endpoint_edges, error) in [
            (from, &mut search.start_edges, NoRoute::InvalidStart { nearest: None }),
            (to, &mut search.goal_edges, NoRoute::InvalidGoal { nearest: None }),
        ] {
            ((node as usize) < self.node_count()).ok_or(error)?;
            endpoint_edges.clear();
            endpoint_edges.push(OutEdge { node, cost: 0 });
        }
        let goal_position = self.positions.get(to as usize).copied();
        let cost = self.find_node_path(goal_position, u64::MAX, search).ok_or(NoRoute::Unreachable)?;
        Ok(Route { cost: cost as f64 / self.fixed_point_scale, points: search.path.clone() })
    }

    /// Finds the minimum-cost path between two arbitrary points.
    ///
    /// The path goes straight to a node that is visible from the start, along edges, and straight from a node from
    /// which the goal is visible; or straight to the goal, if that is visible from the start. `is_visible` tests line
    /// of sight. A straight segment costs its length.
    #[doc(alias = "find_path_between_points")]
    pub fn route_between(
        &self,
        [from, to]: [DVec3; 2],
        is_visible: impl Fn(DVec3, DVec3) -> bool,
        search: &mut Search,
    ) -> Result<Route<DVec3>, NoRoute<DVec3>> {
        from.is_finite().ok_or(NoRoute::InvalidStart { nearest: None })?;
        to.is_finite().ok_or(NoRoute::InvalidGoal { nearest: None })?;
        let segment_cost = |from: DVec3, to: DVec3| {
            is_visible(from, to).then(|| (from.distance(to) * self.fixed_point_scale).ceil() as u32)
        };
        let collect_edges = |edge_cost: &dyn Fn(DVec3) -> Option<u32>| {
            let nodes = (0..).zip(&self.positions);
            nodes.filter_map(|(node, &position)| Some(OutEdge { node, cost: edge_cost(position)? })).collect()
        };
        search.start_edges = collect_edges(&|position| segment_cost(from, position));
        search.goal_edges = collect_edges(&|position| segment_cost(position, to));
        let direct_cost = segment_cost(from, to);
        let mut route = match self.find_node_path(Some(to), direct_cost.map_or(u64::MAX, u64::from), search) {
            Some(cost) => {
                let positions = search.path.iter().map(|&node| self.positions[node as usize]);
                Route {
                    cost: cost as f64 / self.fixed_point_scale,
                    points: [from].into_iter().chain(positions).chain([to]).collect(),
                }
            }
            None => direct_cost
                .map(|_| Route { cost: from.distance(to), points: vec![from, to] })
                .ok_or(NoRoute::Unreachable)?,
        };
        route.points.dedup();
        Ok(route)
    }

    /// Like [`GraphMap::route`], but also records the search.
    ///
    /// The heuristic is the distance between `positions`, at the lowest cost per unit of length of any edge. They may
    /// be [`GraphMap::positions`], or coordinates in any unit. It is 0 unless each node has a finite position.
    pub fn trace_search(&self, from: u32, to: u32, positions: &[DVec3], algorithm: Algorithm) -> TracedRoute<u32> {
        let is_complete = positions.len() == self.node_count() && positions.iter().all(|position| position.is_finite());
        let positions = if is_complete { positions.to_vec() } else { vec![DVec3::ZERO; self.node_count()] };
        let ratios = self.graph.edges().map(|(from, edge)| {
            f64::from(edge.cost) / positions[from as usize].distance(positions[edge.node as usize])
        });
        let heuristic_scale = ratios.filter(|ratio| ratio.is_finite()).reduce(f64::min).unwrap_or(0.0);
        let map = Self { positions, heuristic_scale, ..self.clone() };
        trace_query(algorithm, None, self.fixed_point_scale, |node| node, |search| map.route(from, to, search))
    }

    /// Like [`GraphMap::route_between`], but also records the search. The start and the goal count as nodes.
    pub fn trace_search_between(
        &self,
        endpoints: [DVec3; 2],
        is_visible: impl Fn(DVec3, DVec3) -> bool,
        algorithm: Algorithm,
    ) -> TracedRoute<DVec3> {
        let query = |search: &mut Search| self.route_between(endpoints, is_visible, search);
        trace_query(algorithm, Some(endpoints), self.fixed_point_scale, |node| self.positions[node as usize], query)
    }

    fn find_node_path(&self, goal_position: Option<DVec3>, cost_limit: u64, search: &mut Search) -> Option<u64> {
        let heuristic = |node: u32| {
            goal_position.map_or(0, |goal| (self.positions[node as usize].distance(goal) * self.heuristic_scale) as u64)
        };
        self.accelerator.find_path(&self.graph, heuristic, cost_limit, search)
    }
}
