//! The choice of preprocessing for a map, and the dispatch of queries to the matching algorithm.

use alberti_core::archive::Archive;

use super::contraction::is_contractible;
use super::graph::{CsrGraph, SearchGraph};
use super::hierarchy::Hierarchy;
use super::hub_labels::HubLabels;
use super::landmarks::Landmarks;
use super::query::Search;

/// The level of preprocessing that speeds up a map's queries. Path costs are the same at every level.
#[doc(alias = "Preprocessing")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Prepare {
    /// Plain A*. It suits a few queries, or a map that changes often.
    #[default]
    None,
    /// A* with landmarks (ALT). It takes up to a few tenths of a second, and makes queries about ten times as fast.
    #[doc(alias = "Landmarks")]
    Quick,
    /// Hub labels. They take up to several seconds and 100 MB, and answer queries in a few microseconds. A map that
    /// exceeds that budget gets a contraction hierarchy if its graph is sparse, and otherwise falls back to `Quick`.
    #[doc(alias = "HubLabels")]
    Full,
}

/// A map's preprocessed data.
#[derive(Clone, Debug, Default, Archive)]
pub enum Accelerator {
    #[default]
    None,
    Landmarks(CsrGraph, Landmarks<1>),
    /// For a sparse graph that exceeds the budget of hub labels.
    Hierarchy(Hierarchy),
    HubLabels(HubLabels),
}

impl Accelerator {
    /// `is_symmetric` asserts that every path can be reversed at the same cost.
    pub fn new(graph: &impl SearchGraph, is_symmetric: bool, prepare: Prepare) -> Self {
        Self::materialize_graph(graph, prepare)
            .map_or(Self::None, |graph| Self::from_graph(graph, is_symmetric, prepare))
    }

    /// Computes every edge of `graph`. Returns `None` if `prepare` needs none, or the graph is empty or too large.
    pub fn materialize_graph(graph: &impl SearchGraph, prepare: Prepare) -> Option<CsrGraph> {
        (prepare != Prepare::None && graph.node_count() > 0).then(|| CsrGraph::materialize(graph))?
    }

    /// Preprocesses the result of [`Self::materialize_graph`].
    pub fn from_graph(graph: CsrGraph, is_symmetric: bool, prepare: Prepare) -> Self {
        let reversed = (!is_symmetric).then(|| graph.reversed()).filter(|reversed| *reversed != graph);
        let graphs: Vec<_> = std::iter::once(&graph).chain(&reversed).collect();
        if prepare == Prepare::Full {
            if let Some(labels) = HubLabels::new(&graphs) {
                return Self::HubLabels(labels);
            }
            if is_contractible(&graph) {
                return Self::Hierarchy(Hierarchy::new(&graphs));
            }
        }
        let landmarks = Landmarks::new(&graphs);
        Self::Landmarks(graph, landmarks)
    }

    /// Sets `search.path` to the cheapest path from `search.start_edges` to `search.goal_edges` and returns its cost,
    /// if that is below `cost_limit`. `heuristic` is a lower bound on the cost from a node to the goal.
    #[inline]
    pub fn find_path(
        &self,
        graph: &impl SearchGraph,
        heuristic: impl Fn(u32) -> u64,
        cost_limit: u64,
        search: &mut Search,
    ) -> Option<u64> {
        if search.recorder.is_some() {
            return search.find_path_traced(graph, heuristic, cost_limit);
        }
        if search.start_edges.is_empty() || search.goal_edges.is_empty() {
            return None;
        }
        match self {
            Self::None => search.find_path_astar(graph, heuristic, cost_limit),
            Self::Landmarks(csr_graph, landmarks) => {
                let landmark_heuristic = landmarks.make_heuristic(&search.goal_edges);
                search.find_path_astar(csr_graph, |node| landmark_heuristic(node).max(heuristic(node)), cost_limit)
            }
            Self::Hierarchy(hierarchy) => hierarchy.find_path(heuristic, cost_limit, search),
            Self::HubLabels(labels) => labels.find_path(
                [&search.start_edges, &search.goal_edges],
                cost_limit,
                &mut search.hub_table,
                &mut search.path,
            ),
        }
    }
}
