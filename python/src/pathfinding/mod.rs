//! Shortest paths on grids, graphs and navmeshes. The three classes share their queries.

mod graph;
mod grid;
mod navmesh;

use std::cell::RefCell;
use std::fmt::Debug;

use alberti::pathfinding::{NoRoute, Prepare, Route, Search};
use pyo3::prelude::*;
use rayon::prelude::*;

pub use self::graph::Graph;
pub use self::grid::GridMap;
pub use self::navmesh::NavMesh;
use crate::arguments::{Any, FromArgument};
use crate::arrays::get_result_type;
use crate::errors::{NoPathError, create_value_error};
use crate::threads::{Executor, run_in_slices};

thread_local! {
    static SEARCH: RefCell<Search> = RefCell::default();
}

/// A map whose paths are lists of `Point`.
trait PathMap: Sync {
    type Point: Copy + Debug + Send + Sync;

    /// Reads the argument `name`, which is one point if `is_single`, and otherwise an array of them.
    fn read_points(&self, value: &Any, name: &str, is_single: bool) -> PyResult<Vec<Self::Point>>;

    fn convert_points<'py>(&self, py: Python<'py>, points: Vec<Self::Point>) -> PyResult<Any<'py>>;

    fn find_route(
        &self,
        endpoints: [Self::Point; 2],
        search: &mut Search,
    ) -> Result<Route<Self::Point>, NoRoute<Self::Point>>;
}

/// A search may run while another on its thread waits in rayon, so it takes the scratch buffers instead of borrowing them.
fn run_search<M: PathMap>(map: &M, endpoints: [M::Point; 2]) -> Result<Route<M::Point>, NoRoute<M::Point>> {
    let mut search = SEARCH.take();
    let result = map.find_route(endpoints, &mut search);
    SEARCH.set(search);
    result
}

fn convert_route<'py, M: PathMap>(py: Python<'py>, map: &M, route: Route<M::Point>) -> PyResult<Any<'py>> {
    get_result_type(py, "Path")?.call1((route.cost, map.convert_points(py, route.points)?))
}

fn find_path<'py>(map: &impl PathMap, start: Any<'py>, goal: Any) -> PyResult<Any<'py>> {
    let (py, executor) = (start.py(), Executor::select(false)?);
    let endpoints = [map.read_points(&start, "start", true)?[0], map.read_points(&goal, "goal", true)?[0]];
    let route = py.detach(|| executor.run(|| run_search(map, endpoints))).map_err(|error| {
        NoPathError::new_err(match error {
            NoRoute::InvalidStart { .. } => format!("`start`: {error}"),
            NoRoute::InvalidGoal { .. } => format!("`goal`: {error}"),
            NoRoute::Unreachable => error.to_string(),
        })
    })?;
    convert_route(py, map, route)
}

fn find_paths<'py>(map: &impl PathMap, starts: Any<'py>, goals: Any) -> PyResult<Vec<Option<Any<'py>>>> {
    let (py, executor) = (starts.py(), Executor::select(true)?);
    let (starts, goals) = (map.read_points(&starts, "starts", false)?, map.read_points(&goals, "goals", false)?);
    if starts.len() != goals.len() {
        let requirement = format!("must have {} items, as `starts` has, got {}", starts.len(), goals.len());
        return Err(create_value_error("goals", requirement));
    }
    let mut routes = Vec::with_capacity(starts.len());
    run_in_slices(py, starts.len(), 4 * executor.thread_count(), |indices| {
        let find_route = |index: usize| run_search(map, [starts[index], goals[index]]).ok();
        executor.run(|| routes.par_extend(indices.into_par_iter().map(find_route)));
        Ok(())
    })?;
    routes.into_iter().map(|route| route.map(|route| convert_route(py, map, route)).transpose()).collect()
}

/// Adds the query methods to a class that implements [`PathMap`].
macro_rules! impl_queries {
    ($class:ty) => {
        #[pymethods]
        impl $class {
            /// Returns the `Path` of least cost from `start` to `goal`, or raises `NoPathError`.
            fn find_path<'py>(&self, start: Any<'py>, goal: Any) -> PyResult<Any<'py>> {
                super::find_path(self, start, goal)
            }

            /// Finds a path from each of `starts` to the goal of the same index, in parallel. It is `None` if there is none.
            fn find_paths<'py>(&self, starts: Any<'py>, goals: Any) -> PyResult<Vec<Option<Any<'py>>>> {
                super::find_paths(self, starts, goals)
            }
        }

        $crate::pickling::impl_pickling!($class);
    };
}
use impl_queries;

impl FromArgument for Prepare {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        match String::from_argument(value, name)?.as_str() {
            "none" => Ok(Self::None),
            "quick" => Ok(Self::Quick),
            "full" => Ok(Self::Full),
            text => Err(create_value_error(name, format_args!("must be none, quick or full, got {text:?}"))),
        }
    }
}
