//! `alberti.NavMesh`.

use std::collections::BTreeMap;

use alberti::archive::Archive;
use alberti::math::DVec3;
use alberti::pathfinding::{Ground, NoRoute, Prepare, Route, Search, Walker};
use alberti::scene::UprightBasis;
use pyo3::prelude::*;

use super::{PathMap, impl_queries};
use crate::arguments::{Any, parse};
use crate::arrays::{ANY, Array, create_matrix, create_vector};
use crate::errors::{ArgumentNames, OrRaise, create_type_error};
use crate::threads::{Executor, run_interruptibly};
use crate::world::World;

const ARGUMENT_NAMES: ArgumentNames = &[("step", "max_step"), ("slope", "max_slope"), ("cost", "costs")];

/// The walkable surface of a world's level: its objects without a body, and its static bodies. A point is (x, y, z).
///
/// The agent has a `radius` and a `height`, and climbs steps of `max_step` meters and slopes of `max_slope` radians. They
/// default to the scene's `[walking]` table, or to 0.4 m, 1.8 m, 0.4 m and π/4. `costs` overrides the costs of the scene's
/// regions by name. `prepare` is as in `GridMap`. Later edits of `world` do not change the navmesh.
#[pyclass(frozen, module = "alberti")]
#[derive(Archive)]
pub struct NavMesh {
    navmesh: Ground,
    basis: UprightBasis,
}

#[pymethods]
impl NavMesh {
    #[new]
    #[pyo3(signature = (world, *, radius=None, height=None, max_step=None, max_slope=None, costs=None, prepare=None))]
    fn new(
        world: Any,
        radius: Option<Any>,
        height: Option<Any>,
        max_step: Option<Any>,
        max_slope: Option<Any>,
        costs: Option<Any>,
        prepare: Option<Any>,
    ) -> PyResult<Self> {
        let py = world.py();
        parse!(world: Py<World>, radius: Option<f32>, height: Option<f32>, max_step: Option<f32>, max_slope: Option<f32>);
        parse!(prepare: Option<Prepare>);
        let read_costs =
            |costs: Any| costs.extract().map_err(|_| create_type_error("costs", "a dict of names and numbers", &costs));
        let costs: BTreeMap<String, f32> = costs.map(read_costs).transpose()?.unwrap_or_default();
        let (navigation, basis) =
            world.get().read(py, |world| Ok((world.navigation(), world.state().upright_basis())))?;
        let walker = Walker {
            radius: radius.unwrap_or(navigation.walker.radius),
            height: height.unwrap_or(navigation.walker.height),
            step: max_step.unwrap_or(navigation.walker.step),
            slope: max_slope.unwrap_or(navigation.walker.slope),
        };
        let bake = move || {
            let costs = Vec::from_iter(costs.iter().map(|(name, cost)| (name.as_str(), *cost)));
            navigation.bake_navmesh(&walker, &costs).map(|mut navmesh| {
                navmesh.prepare(prepare.unwrap_or(Prepare::None));
                Self { navmesh, basis }
            })
        };
        run_interruptibly(py, bake)?.or_raise_as(ARGUMENT_NAMES)
    }

    /// Returns the walkable point that is nearest to `point`, or `None` if the navmesh is empty.
    fn find_nearest_point<'py>(&self, py: Python<'py>, point: Any) -> PyResult<Option<Any<'py>>> {
        parse!(point: DVec3);
        let nearest = Executor::select(false)?.run(|| self.navmesh.find_nearest_point(self.basis.to_upright(point)));
        Ok(nearest.map(|point| create_vector(py, self.basis.to_world(point).to_array())))
    }
}

impl_queries!(NavMesh);

impl PathMap for NavMesh {
    type Point = DVec3;

    fn read_points(&self, value: &Any, name: &str, is_single: bool) -> PyResult<Vec<DVec3>> {
        Ok(Array::read_finite(value, name, &[ANY, 3][usize::from(is_single)..])?.as_rows().into())
    }

    fn convert_points<'py>(&self, py: Python<'py>, points: Vec<DVec3>) -> PyResult<Any<'py>> {
        create_matrix(py, points.iter().map(DVec3::to_array))
    }

    fn find_route(&self, endpoints: [DVec3; 2], search: &mut Search) -> Result<Route<DVec3>, NoRoute<DVec3>> {
        let ([start, goal], convert) =
            (endpoints.map(|point| self.basis.to_upright(point)), |point| self.basis.to_world(point));
        self.navmesh.route(start, goal, search).map(|route| route.map(convert)).map_err(|error| error.map(convert))
    }
}
