//! `alberti.World`: its construction, its lock and its state. The other modules add its methods by subject.

mod attachments;
mod bodies;
mod joints;
mod keys;
mod objects;
mod queries;
mod time;

use std::path::PathBuf;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use alberti::archive::Archive;
use alberti::formats::UpAxis;
use alberti::math::DVec3;
use alberti::scene::desc::PhysicsDesc;
use alberti::scene::{ClipChoice, RenderOptions, Scene, SceneDesc, SceneOptions};
use alberti::world::{self, WorldSnapshot};
use pyo3::prelude::*;
use pyo3::sync::RwLockExt;

pub use self::keys::ObjectKey;
use crate::arguments::{Any, parse};
use crate::errors::{OrRaise, emit_warnings};
use crate::mesh::read_load_options;
use crate::pickling::impl_pickling;
use crate::tables::AsInFile;
use crate::threads::{Executor, run_interruptibly};

/// Objects, lights and a physics simulation.
///
/// `up_axis` is "y" or "z". `gravity` is 9.81 m/s² downward by default, and `dt`, the time step, 1/60 s. With `sleep`, steps
/// skip bodies at rest.
///
/// An object's id is its value in `Frame.ids`. Ids start at 1 and are never reused. A method that takes an object accepts
/// its id or its name. A call that raises an exception leaves the world unchanged. Threads may share a world.
#[pyclass(frozen, module = "alberti")]
pub struct World(RwLock<world::World>);

/// The whole state of a `World` at one time, from `World.save_state`. It shares the world's meshes and textures.
#[pyclass(frozen, module = "alberti")]
#[derive(Archive)]
pub struct WorldState(WorldSnapshot);

impl_pickling!(WorldState);

#[pymethods]
impl World {
    #[new]
    #[pyo3(signature = (*, up_axis=None, gravity=None, dt=None, sleep=None))]
    fn new(
        py: Python,
        up_axis: Option<Any>,
        gravity: Option<Any>,
        dt: Option<Any>,
        sleep: Option<Any>,
    ) -> PyResult<Self> {
        parse!(up_axis: Option<AsInFile<UpAxis>>, gravity: Option<DVec3>, dt: Option<f64>, sleep: Option<bool>);
        let physics = PhysicsDesc { gravity, dt, sleep, ..PhysicsDesc::default() };
        let desc = SceneDesc { up: up_axis.map(|axis| axis.0), physics, ..SceneDesc::default() };
        desc.validate().or_raise_as(&[("up", "up_axis")])?;
        Self::build(py, move || Scene::from_desc(&desc))
    }

    /// Loads a scene file, a model file, or a built-in scene such as "showcase", as the `alberti` command does.
    ///
    /// `clip` selects the animation clip of its models, by name or index. The other arguments apply to each model, as in
    /// `Mesh.load`.
    #[staticmethod]
    #[pyo3(signature = (path, *, clip=None, up_axis=None, variant=None, strict=false, asset_root=None))]
    fn load(
        path: Any,
        clip: Option<Any>,
        up_axis: Option<Any>,
        variant: Option<Any>,
        strict: bool,
        asset_root: Option<Any>,
    ) -> PyResult<Self> {
        let (py, models) = (path.py(), read_load_options(up_axis, variant, strict, asset_root)?);
        parse!(path: PathBuf, clip: Option<AsInFile<ClipChoice>>);
        Self::build(py, move || Scene::load_with(path, &SceneOptions { models, clip: clip.map(|clip| clip.0) }))
    }

    /// Builds a world from the tables of a scene file, as `tomllib` reads them: angles are in degrees, and colors are text.
    ///
    /// Its paths are relative to `directory`, by default the current one.
    #[staticmethod]
    #[pyo3(signature = (scene, directory=None))]
    fn from_dict(scene: Any, directory: Option<Any>) -> PyResult<Self> {
        let py = scene.py();
        parse!(scene: AsInFile<SceneDesc>, directory: Option<PathBuf>);
        Self::build(py, move || Scene::from_desc(&SceneDesc { directory: directory.unwrap_or_default(), ..scene.0 }))
    }

    /// The up axis: "y" or "z".
    #[getter]
    fn up_axis(&self, py: Python) -> PyResult<&'static str> {
        self.read(py, |world| Ok(if world.up_axis() == UpAxis::Z { "z" } else { "y" }))
    }

    /// Returns an independent world that continues identically. It shares the meshes and textures.
    fn copy(&self, py: Python) -> PyResult<Self> {
        self.clone_world(py).map(|world| Self(world.into()))
    }

    fn __copy__(&self, py: Python) -> PyResult<Self> {
        self.copy(py)
    }

    fn __deepcopy__(&self, _memo: Any) -> PyResult<Self> {
        self.copy(_memo.py())
    }

    /// Saves everything: objects, lights, animations, the simulation and the time.
    fn save_state(&self, py: Python) -> PyResult<WorldState> {
        self.read(py, |world| Ok(WorldState(world.save_state())))
    }

    /// Returns to a saved `state`. The same calls then give the same bits and ids as they did after it was saved.
    fn restore_state(&self, state: Any) -> PyResult<()> {
        let py = state.py();
        parse!(state: Py<WorldState>);
        let snapshot = &state.get().0;
        self.edit(py, |world| {
            world.restore_state(snapshot);
            Ok(())
        })
    }

    /// Fits the default camera, the ground shadow and the other defaults that depend on the world's bounds to it again.
    ///
    /// A render does so after objects were added or removed, but not after they have only moved.
    fn refit_view(&self, py: Python) -> PyResult<()> {
        self.edit_detached(py, &Executor::select(true)?, |world| {
            world.refit_view();
            Ok(())
        })
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        self.read(py, |world| {
            Ok(format!("<alberti.World with {} objects at {} s>", world.object_count(), world.time()))
        })
    }
}

impl_pickling!(World, |py, world| world.clone_world(py)?, |world: world::World| World(world.into()));

impl World {
    fn build(py: Python, build_scene: impl FnOnce() -> alberti::Result<Scene> + Send + 'static) -> PyResult<Self> {
        let build_world = || build_scene().map(|scene| (world::World::new(&scene), scene.warnings().to_vec()));
        let (world, warnings) = run_interruptibly(py, build_world)?.or_raise()?;
        emit_warnings(py, &warnings).map(|()| Self(world.into()))
    }

    pub fn clone_world(&self, py: Python) -> PyResult<world::World> {
        self.read(py, |world| Ok(world.clone()))
    }

    /// Runs a short query. The GIL is released only to wait for the lock, so `query` must not call Python.
    pub fn read<T: Send>(&self, py: Python, query: impl FnOnce(&world::World) -> PyResult<T> + Send) -> PyResult<T> {
        let executor = Executor::select(false)?;
        let world = &*self.0.read_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        executor.run(|| query(world))
    }

    /// Like [`World::read`], for a short edit.
    fn edit<T: Send>(&self, py: Python, edit: impl FnOnce(&mut world::World) -> PyResult<T> + Send) -> PyResult<T> {
        let executor = Executor::select(false)?;
        let world = &mut *self.0.write_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        executor.run(|| edit(world))
    }

    /// Runs an edit that may take long, without the GIL.
    fn edit_detached<T: Send>(
        &self,
        py: Python,
        executor: &Executor,
        edit: impl FnOnce(&mut world::World) -> PyResult<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| {
            let world = &mut *self.lock_exclusive();
            executor.run(|| edit(world))
        })
    }

    /// Must be called without the GIL.
    fn lock_shared(&self) -> RwLockReadGuard<'_, world::World> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Must be called without the GIL.
    fn lock_exclusive(&self) -> RwLockWriteGuard<'_, world::World> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks the world once it is ready to be rendered with `overrides`. Must be called without the GIL.
    pub fn lock_for_view(
        &self,
        overrides: &RenderOptions,
        executor: &Executor,
    ) -> PyResult<RwLockReadGuard<'_, world::World>> {
        let guard = self.lock_shared();
        if guard.is_view_prepared(overrides) {
            return Ok(guard);
        }
        drop(guard);
        let mut guard = self.lock_exclusive();
        let world = &mut *guard;
        executor.run(|| world.prepare_view(overrides)).or_raise()?;
        Ok(RwLockWriteGuard::downgrade(guard))
    }
}
