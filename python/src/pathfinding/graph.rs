//! `alberti.Graph`.

use std::path::PathBuf;

use alberti::archive::Archive;
use alberti::formats::maps::read_graph;
use alberti::pathfinding::{Edge, GraphMap, NoRoute, Prepare, Route, Search};
use pyo3::prelude::*;

use super::{PathMap, impl_queries};
use crate::arguments::{Any, parse};
use crate::arrays::{ANY, Array, create_array};
use crate::errors::OrRaise;
use crate::threads::run_interruptibly;

/// A weighted graph, for pathfinding. A point is the index of a node, from 0.
///
/// `edges`, of shape (E, 2), has the source and the target of each edge, and `costs`, of shape (E,), its weight. Unless
/// the graph is `directed`, each edge leads both ways. `node_count` is by default one more than the highest index.
/// `positions`, of shape (N, 3), speed up searches. `prepare` is as in `GridMap`.
#[pyclass(frozen, module = "alberti")]
#[derive(Archive)]
pub struct Graph(GraphMap);

#[pymethods]
impl Graph {
    #[new]
    #[pyo3(signature = (edges, costs, *, directed=true, node_count=None, positions=None, prepare=None))]
    fn new(
        edges: Any,
        costs: Any,
        directed: bool,
        node_count: Option<Any>,
        positions: Option<Any>,
        prepare: Option<Any>,
    ) -> PyResult<Self> {
        parse!(node_count: Option<usize>);
        let positions = positions.map(|array| Array::read_finite(&array, "positions", &[node_count.unwrap_or(ANY), 3]));
        let positions = positions.transpose()?.map(|array| array.as_rows().to_vec());
        let node_count = node_count.or(positions.as_ref().map(Vec::len));
        let nodes =
            Array::read(&edges, "edges", &[ANY, 2])?.to_indices("edges", node_count.unwrap_or(u32::MAX as usize))?;
        let node_count = node_count.unwrap_or(nodes.iter().max().map_or(0, |&node| node as usize + 1));
        let costs = Array::read_finite(&costs, "costs", &[nodes.len() / 2])?;
        let forward_edges =
            nodes.as_chunks().0.iter().zip(costs.as_slice()).map(|(&[from, to], &cost)| Edge { from, to, cost });
        let reverse_edges =
            forward_edges.clone().filter(|_| !directed).map(|edge| Edge { from: edge.to, to: edge.from, ..edge });
        let (py, edges) = (edges.py(), Vec::from_iter(forward_edges.chain(reverse_edges)));
        Self::build(py, prepare, move || match positions {
            Some(positions) => Ok(GraphMap::with_positions(positions, &edges)?),
            None => Ok(GraphMap::new(node_count, &edges)?),
        })
    }

    /// Loads a DIMACS `.gr` file. Its node 1 has the index 0.
    #[staticmethod]
    #[pyo3(signature = (path, *, prepare=None))]
    fn load(py: Python, path: Any, prepare: Option<Any>) -> PyResult<Self> {
        parse!(path: PathBuf);
        Self::build(py, prepare, move || {
            let file = read_graph(path)?;
            let edges = Vec::from_iter(file.arcs.into_iter().map(|(from, to, cost)| Edge { from, to, cost }));
            Ok(GraphMap::new(file.node_count, &edges)?)
        })
    }

    /// The number of nodes.
    #[getter]
    fn node_count(&self) -> usize {
        self.0.node_count()
    }
}

impl_queries!(Graph);

impl Graph {
    fn build(
        py: Python,
        prepare: Option<Any>,
        build_map: impl FnOnce() -> alberti::Result<GraphMap> + Send + 'static,
    ) -> PyResult<Self> {
        parse!(prepare: Option<Prepare>);
        let prepare_map = move |mut map: GraphMap| {
            map.prepare(prepare.unwrap_or(Prepare::None));
            Self(map)
        };
        run_interruptibly(py, move || build_map().map(prepare_map))?.or_raise_as(&[("cost", "costs")])
    }
}

impl PathMap for Graph {
    type Point = u32;

    fn read_points(&self, value: &Any, name: &str, is_single: bool) -> PyResult<Vec<u32>> {
        Array::read(value, name, &[ANY][usize::from(is_single)..])?.to_indices(name, self.node_count())
    }

    fn convert_points<'py>(&self, py: Python<'py>, nodes: Vec<u32>) -> PyResult<Any<'py>> {
        create_array(py, nodes.iter().copied().map(i64::from).collect(), &[nodes.len()])
    }

    fn find_route(&self, [start, goal]: [u32; 2], search: &mut Search) -> Result<Route<u32>, NoRoute<u32>> {
        self.0.route(start, goal, search)
    }
}
