//! `alberti.GridMap`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use alberti::archive::Archive;
use alberti::formats::maps::read_tiles;
use alberti::math::{DVec3, dvec3};
use alberti::pathfinding::{Ground, NoRoute, Prepare, Route, Search, TileMap, Tiles};
use pyo3::prelude::*;

use super::{PathMap, impl_queries};
use crate::arguments::{Any, parse};
use crate::arrays::{ANY, Array, create_matrix};
use crate::errors::{OrRaise, create_type_error, create_value_error};
use crate::threads::run_interruptibly;

/// A grid of tiles, for pathfinding. A point is (x, y): the column, then the row.
///
/// `costs`, of shape (H, W), has the cost of crossing each tile: from 0.1 to 1000, or infinity for an obstacle. It may have
/// 256 distinct values. For a boolean mask, pass `numpy.where(is_blocked, numpy.inf, 1)`.
///
/// Paths move between tiles in 8 directions, without cutting corners. With `any_angle` they are straight lines between
/// any points, and tile (x, y) spans from that point to (x + 1, y + 1). `prepare` is "none", "quick" or "full": more
/// preprocessing gives faster queries, and the same costs.
#[pyclass(frozen, module = "alberti")]
#[derive(Archive)]
pub struct GridMap(GridKind);

#[derive(Archive)]
enum GridKind {
    Octile(Box<TileMap>),
    AnyAngle(Box<Ground>),
}

#[pymethods]
impl GridMap {
    #[new]
    #[pyo3(signature = (costs, *, any_angle=false, prepare=None))]
    fn new(costs: Any, any_angle: bool, prepare: Option<Any>) -> PyResult<Self> {
        let array = Array::<f64>::read(&costs, "costs", &[ANY, ANY])?;
        let values = array.as_slice().iter().map(|&cost| cost as f32);
        let tiles = Tiles::from_costs([array.shape()[1], array.shape()[0]], values);
        let tiles = tiles.or_raise_as(&[("rows", "costs"), ("cost", "costs")])?;
        Self::build(costs.py(), move || Ok(tiles), any_angle, prepare)
    }

    /// Loads a Moving AI `.map` file. `costs` maps tile characters to their costs, such as `{"S": 3}`.
    #[staticmethod]
    #[pyo3(signature = (path, *, costs=None, any_angle=false, prepare=None))]
    fn load(py: Python, path: Any, costs: Option<Any>, any_angle: bool, prepare: Option<Any>) -> PyResult<Self> {
        parse!(path: PathBuf);
        let read_costs = |costs: Any| {
            costs.extract().map_err(|_| create_type_error("costs", "a dict of characters and numbers", &costs))
        };
        let costs: BTreeMap<char, f32> = costs.map(read_costs).transpose()?.unwrap_or_default();
        costs
            .keys()
            .all(char::is_ascii)
            .ok_or_else(|| create_value_error("costs", "must have ASCII characters as keys"))?;
        let load_tiles = move || {
            let file = read_tiles(path, &Vec::from_iter(costs.keys().map(|&character| character as u8)))?;
            let mut tiles = Tiles::new(file.size, file.characters)?;
            costs.into_iter().try_for_each(|(character, cost)| tiles.set_cost(character as u8, cost))?;
            Ok(tiles)
        };
        Self::build(py, load_tiles, any_angle, prepare)
    }
}

impl_queries!(GridMap);

impl GridMap {
    fn build(
        py: Python,
        get_tiles: impl FnOnce() -> alberti::Result<Tiles> + Send + 'static,
        any_angle: bool,
        prepare: Option<Any>,
    ) -> PyResult<Self> {
        parse!(prepare: Option<Prepare>);
        let build_map = move |tiles| {
            let mut kind = match any_angle {
                true => GridKind::AnyAngle(Ground::of_tiles(&tiles).into()),
                false => GridKind::Octile(TileMap::new(&tiles).into()),
            };
            match &mut kind {
                GridKind::AnyAngle(map) => map.prepare(prepare.unwrap_or(Prepare::None)),
                GridKind::Octile(map) => map.prepare(prepare.unwrap_or(Prepare::None)),
            }
            Self(kind)
        };
        run_interruptibly(py, move || get_tiles().map(build_map))?.or_raise()
    }
}

impl PathMap for GridMap {
    type Point = [f64; 2];

    fn read_points(&self, value: &Any, name: &str, is_single: bool) -> PyResult<Vec<[f64; 2]>> {
        let points: Vec<[f64; 2]> =
            Array::read_finite(value, name, &[ANY, 2][usize::from(is_single)..])?.as_rows().into();
        if matches!(self.0, GridKind::Octile(_)) && points.as_flattened().iter().any(|number| number.fract() != 0.0) {
            return Err(create_value_error(name, "must have integer coordinates, unless the map is `any_angle`"));
        }
        Ok(points)
    }

    fn convert_points<'py>(&self, py: Python<'py>, points: Vec<[f64; 2]>) -> PyResult<Any<'py>> {
        match self.0 {
            GridKind::Octile(_) => create_matrix(py, points.into_iter().map(|point| point.map(|number| number as i64))),
            GridKind::AnyAngle(_) => create_matrix(py, points),
        }
    }

    fn find_route(&self, endpoints: [[f64; 2]; 2], search: &mut Search) -> Result<Route<[f64; 2]>, NoRoute<[f64; 2]>> {
        match &self.0 {
            GridKind::Octile(map) => {
                let ([start, goal], convert) =
                    (endpoints.map(|point| point.map(|number| number as i32)), |tile: [i32; 2]| tile.map(f64::from));
                map.route(start, goal, search).map(|route| route.map(convert)).map_err(|error| error.map(convert))
            }
            GridKind::AnyAngle(map) => {
                let ([start, goal], convert) =
                    (endpoints.map(|[x, y]| dvec3(x, 0.0, y)), |point: DVec3| [point.x, point.z]);
                map.route(start, goal, search).map(|route| route.map(convert)).map_err(|error| error.map(convert))
            }
        }
    }
}
