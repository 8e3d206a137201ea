//! The shortest-path search that every kind of map shares.
//!
//! A map implements [`SearchGraph`], and for each query lists the nodes that the start and the goal connect to
//! directly. An [`Accelerator`] then finds the cheapest path between the two sets, with A*, ALT, a contraction
//! hierarchy or hub labels.

mod accelerator;
mod astar;
mod contraction;
mod graph;
mod hierarchy;
mod hub_labels;
mod hub_order;
mod landmarks;
mod pruned_dijkstra;
mod query;
#[cfg(test)]
mod tests;
mod trace;

pub use accelerator::{Accelerator, Prepare};
pub use graph::{CsrGraph, EdgeScratch, OutEdge, SearchGraph};
pub use query::Search;
pub use trace::{Algorithm, Expansion, SearchTrace, TracedRoute, trace_query};
