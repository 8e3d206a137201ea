//! Records how a search proceeds: the order in which it opens and closes nodes.
//!
//! A traced query is an ordinary query whose [`Search`] holds a [`TraceRecorder`]. The recorder observes
//! [`AStarState::run_astar`] through its two callbacks, so the search loop has no code for tracing: `heuristic` is
//! evaluated when a node enters the open set, and `visit` is called when it leaves.

use std::cell::RefCell;
use std::fmt;

use super::astar::{AStarState, VisitAction};
use super::graph::{EdgeScratch, OutEdge, SearchGraph};
use super::query::Search;
use crate::index::NULL_INDEX;
use crate::route::{NoRoute, Route};

/// The algorithm of a traced search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// Expands nodes in order of `g + h`: the cost from the start, plus a lower bound on the cost to the goal.
    AStar,
    /// Expands nodes in order of `g`. It is A* with `h = 0`.
    Dijkstra,
}

impl fmt::Display for Algorithm {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::AStar => "A*",
            Self::Dijkstra => "Dijkstra",
        })
    }
}

/// One step of a search: a node moves from the open set to the closed set, and its out-edges are relaxed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expansion {
    /// The node, as an index into [`SearchTrace::points`].
    pub node: usize,
    /// Its parent in the search tree, as an index into [`SearchTrace::points`]. The start has none.
    pub parent: Option<usize>,
    /// `g`: the cost from the start, in the map's units.
    pub cost: f64,
    /// The number of nodes that have been opened by the end of this step. They are the first of
    /// [`SearchTrace::points`].
    pub opened_count: usize,
}

/// The history of one search, which uses no preprocessed data. It is empty if an endpoint is invalid.
///
/// The search ends when the goal is first in the open set, where it wins ties. The goal is therefore never expanded.
///
/// ```
/// use alberti_nav::{Algorithm, TileMap, Tiles};
///
/// let map = TileMap::new(&Tiles::from_rows(&["......."])?);
/// let (route, trace) = map.trace_search([3, 0], [6, 0], Algorithm::AStar);
/// assert_eq!((route?.cost, trace.expansions.len()), (3.0, 3));
/// assert_eq!(map.trace_search([3, 0], [6, 0], Algorithm::Dijkstra).1.expansions.len(), 5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SearchTrace<P> {
    /// The algorithm that ran.
    pub algorithm: Algorithm,
    /// Every node that entered the open set, in that order. The first is the start.
    pub points: Vec<P>,
    /// The steps, in order.
    pub expansions: Vec<Expansion>,
}

/// The result of a query, and the history of the search that produced it.
pub type TracedRoute<P> = (Result<Route<P>, NoRoute<P>>, SearchTrace<P>);

impl<P> SearchTrace<P> {
    /// The number of nodes that have been opened after `step_count` expansions, or after all if there are fewer.
    pub fn count_opened(&self, step_count: usize) -> usize {
        let last_step = self.expansions.iter().take(step_count).next_back();
        last_step.map_or(self.points.len().min(1), |step| step.opened_count)
    }

    /// The closed set after `step_count` expansions, in order of expansion.
    pub fn iter_closed(&self, step_count: usize) -> impl Iterator<Item = &P> {
        self.expansions.iter().take(step_count).map(|step| &self.points[step.node])
    }

    /// The open set after `step_count` expansions, in order of opening.
    pub fn iter_open(&self, step_count: usize) -> impl Iterator<Item = &P> {
        let mut is_open = vec![true; self.count_opened(step_count)];
        self.expansions.iter().take(step_count).for_each(|step| is_open[step.node] = false);
        self.points.iter().zip(is_open).filter_map(|(point, is_open)| is_open.then_some(point))
    }

    /// Converts each point with `convert`.
    pub fn map_points<Q>(self, convert: impl FnMut(P) -> Q) -> SearchTrace<Q> {
        let Self { algorithm, points, expansions } = self;
        SearchTrace { algorithm, points: points.into_iter().map(convert).collect(), expansions }
    }
}

/// Runs `query`, and records its search. `endpoints` has the start and the goal if they are not nodes of the map.
/// `fixed_point_scale` is the number of fixed-point units per unit of cost.
pub fn trace_query<P: Copy>(
    algorithm: Algorithm,
    endpoints: Option<[P; 2]>,
    fixed_point_scale: f64,
    point_from_node: impl Fn(u32) -> P,
    query: impl FnOnce(&mut Search) -> Result<Route<P>, NoRoute<P>>,
) -> TracedRoute<P> {
    let trace = SearchTrace { algorithm, points: Vec::new(), expansions: Vec::new() };
    let mut search = Search::default();
    search.recorder = Some(Box::new(TraceRecorder {
        trace,
        fixed_point_scale,
        adds_endpoints: endpoints.is_some(),
        map_node_count: 0,
    }));
    let result = query(&mut search);
    let TraceRecorder { trace, map_node_count, .. } = *search.recorder.expect("a query keeps its recorder");
    let to_point = |node: u32| match endpoints.zip(node.checked_sub(map_node_count)) {
        Some((endpoints, index)) => endpoints[index as usize],
        None => point_from_node(node),
    };
    (result, trace.map_points(to_point))
}

/// The settings and the output of a traced query.
pub struct TraceRecorder {
    trace: SearchTrace<u32>,
    fixed_point_scale: f64,
    /// Whether the start and the goal are extra nodes, numbered `map_node_count` and `map_node_count + 1`.
    adds_endpoints: bool,
    map_node_count: u32,
}

impl Search {
    /// The traced counterpart of `find_path_astar`. `cost_limit` is the cost of a path that the map has already found.
    #[cold]
    #[inline(never)]
    pub(super) fn find_path_traced(
        &mut self,
        graph: &impl SearchGraph,
        heuristic: impl Fn(u32) -> u64,
        cost_limit: u64,
    ) -> Option<u64> {
        let (recorder, node_count) = (self.recorder.as_mut()?, graph.node_count() as u32);
        recorder.map_node_count = node_count;
        let uses_heuristic = recorder.trace.algorithm == Algorithm::AStar;
        let heuristic = |node| if uses_heuristic && node < node_count { heuristic(node) } else { 0 };
        let (graph, endpoints) = if recorder.adds_endpoints {
            (QueryGraph::new(graph, &self.start_edges, &self.goal_edges, cost_limit), [node_count, node_count + 1])
        } else {
            (QueryGraph::new(graph, &[], &[], u64::MAX), [self.start_edges[0].node, self.goal_edges[0].node])
        };
        let (cost, mut path) = recorder.record_search(&graph, endpoints, heuristic)?;
        path.retain(|&node| node < node_count);
        if path.is_empty() {
            // The path that the map has already found is the cheapest.
            return None;
        }
        self.path = path;
        Some(cost)
    }
}

impl TraceRecorder {
    /// Fills `self.trace`, and returns the cost and the nodes of the cheapest path.
    fn record_search(
        &mut self,
        graph: &impl SearchGraph,
        [start, goal]: [u32; 2],
        heuristic: impl Fn(u32) -> u64,
    ) -> Option<(u64, Vec<u32>)> {
        // The opened nodes in order, and the index of each node in that list.
        let opened = RefCell::new((Vec::new(), vec![NULL_INDEX; graph.node_count()]));
        let open_node = |node: u32| {
            let (nodes, indices) = &mut *opened.borrow_mut();
            if indices[node as usize] == NULL_INDEX {
                indices[node as usize] = nodes.len() as u32;
                nodes.push(node);
            }
            heuristic(node)
        };
        let (mut astar, mut scratch) = (AStarState::default(), EdgeScratch::default());
        let (steps, mut estimates, mut settled_goal) = (&mut self.trace.expansions, Vec::new(), None);
        astar.run_astar((graph, &mut scratch), &[OutEdge { node: start, cost: 0 }], open_node, |settled| {
            let (nodes, indices) = &*opened.borrow();
            let parent = (settled.node != start).then(|| indices[settled.parent as usize] as usize);
            if let Some(previous) = steps.last_mut() {
                previous.opened_count = nodes.len();
            }
            if settled.node == goal {
                settled_goal = Some((settled.cost, parent));
                return VisitAction::Stop;
            }
            let (node, cost) = (indices[settled.node as usize] as usize, settled.cost as f64 / self.fixed_point_scale);
            steps.push(Expansion { node, parent, cost, opened_count: nodes.len() });
            estimates.push(settled.estimate);
            VisitAction::Expand
        });
        self.trace.points = opened.into_inner().0;
        let (cost, goal_parent) = settled_goal?;

        // The open list breaks ties by node index. Dropping the steps that only tied with the goal, after it had its
        // final cost, makes the count independent of how nodes are numbered.
        let is_required = |(step, &estimate): (&Expansion, &u64)| estimate < cost || Some(step.node) == goal_parent;
        let step_count = steps.iter().zip(&estimates).rposition(is_required).map_or(0, |index| index + 1);
        steps.truncate(step_count);
        self.trace.points.truncate(self.trace.count_opened(step_count));
        let mut path = Vec::new();
        astar.reconstruct_path(goal, &mut path);
        Some((cost, path))
    }
}

/// A map's graph with all its edges, followed by a node for the start and a node for the goal.
struct QueryGraph<'a, G> {
    map: &'a G,
    start_edges: Vec<OutEdge>,
    /// The nodes that connect to the goal, in ascending order.
    goal_edges: Vec<OutEdge>,
}

impl<'a, G: SearchGraph> QueryGraph<'a, G> {
    /// `known_cost` becomes an edge from the start to the goal, unless a path through one node accounts for it.
    fn new(map: &'a G, start_edges: &[OutEdge], goal_edges: &[OutEdge], known_cost: u64) -> Self {
        let mut graph = Self { map, start_edges: start_edges.to_vec(), goal_edges: goal_edges.to_vec() };
        graph.goal_edges.sort_unstable();
        let is_explained = start_edges.iter().any(|edge| {
            graph.find_goal_cost(edge.node).is_some_and(|cost| u64::from(edge.cost) + u64::from(cost) <= known_cost)
        });
        if !is_explained && let Ok(cost) = u32::try_from(known_cost) {
            graph.start_edges.push(OutEdge { node: map.node_count() as u32 + 1, cost });
        }
        graph
    }

    fn find_goal_cost(&self, node: u32) -> Option<u32> {
        let edge = self.goal_edges.get(self.goal_edges.partition_point(|edge| edge.node < node))?;
        (edge.node == node).then_some(edge.cost)
    }
}

impl<G: SearchGraph> SearchGraph for QueryGraph<'_, G> {
    fn node_count(&self) -> usize {
        self.map.node_count() + 2
    }

    fn out_edges<'a>(&'a self, node: u32, scratch: &'a mut EdgeScratch) -> &'a [OutEdge] {
        let start = self.map.node_count() as u32;
        if node == start {
            return &self.start_edges;
        }
        let Some(cost) = self.find_goal_cost(node) else { return self.map.out_edges(node, scratch) };
        scratch.edges = [self.map.out_edges(node, scratch), &[OutEdge { node: start + 1, cost }]].concat();
        &scratch.edges
    }
}
