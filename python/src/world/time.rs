//! Stepping the world, its animations and its agents.

use alberti::math::{DVec3, Vec2};
use alberti::pathfinding::Task;
use alberti::scene::{ClipChoice, Scene};
use alberti::world::{ClipOptions, Input};
use pyo3::prelude::*;

use super::{ObjectKey, World};
use crate::arguments::{Any, parse};
use crate::errors::{OrRaise, create_value_error};
use crate::tables::AsInFile;
use crate::threads::{Executor, run_in_slices};

/// The number of objects below which a step takes less time than waking other threads.
const MIN_PARALLEL_OBJECT_COUNT: usize = 64;

#[pymethods]
impl World {
    /// Advances the simulation and the animations by `count` steps of `dt`. After Ctrl-C, it has taken fewer whole steps.
    ///
    /// The keywords are the input of a controller: `movement` (right, forward) in [-1, 1], `look` (right, up) in radians
    /// per step, and the names of the `actions` that are held, such as "jump" or "fire".
    #[pyo3(signature = (count=None, *, movement=None, look=None, actions=None))]
    fn step(
        &self,
        py: Python,
        count: Option<Any>,
        movement: Option<Any>,
        look: Option<Any>,
        actions: Option<Any>,
    ) -> PyResult<()> {
        parse!(count: Option<usize>, movement: Option<Vec2>, look: Option<Vec2>, actions: Option<Vec<String>>);
        let mut input =
            Input { movement: movement.unwrap_or_default(), look: look.unwrap_or_default(), ..Input::default() };
        actions
            .iter()
            .flatten()
            .try_for_each(|action| input.set_action(action, true))
            .or_raise_as(&[("action", "actions")])?;
        input.validate().or_raise()?;
        let executor = self.select_executor(py)?;
        run_in_slices(py, count.unwrap_or(1), 1, |steps| {
            let world = &mut *self.lock_exclusive();
            executor.run(|| steps.for_each(|_| world.step(&input)));
            Ok(())
        })
    }

    /// Sets the time in seconds, as `alberti render --time` does.
    ///
    /// A world with bodies, agents or emitters can only seek forward. `restore_state` returns it to an earlier time.
    fn seek(&self, py: Python, time: Any) -> PyResult<()> {
        parse!(time: f64);
        let (start_time, dt, is_simulated) =
            self.read(py, |world| Ok((world.time(), world.dt(), world.is_simulated())))?;
        if is_simulated && time < start_time {
            let requirement =
                format!("must not be before {start_time} in a simulated world, got {time}: use `restore_state`");
            return Err(create_value_error("time", requirement));
        }
        let executor = self.select_executor(py)?;
        let step_count = ((time - start_time) / dt).max(1.0);
        if !time.is_finite() || step_count > Scene::MAX_STEPS as f64 {
            let requirement = format!("must be finite and at most {} steps ahead, got {time}", Scene::MAX_STEPS);
            return Err(create_value_error("time", requirement));
        }
        run_in_slices(py, step_count as usize, 1, |steps| {
            let slice_time = if steps.end == step_count as usize { time } else { start_time + steps.end as f64 * dt };
            let world = &mut *self.lock_exclusive();
            // Another thread may have stepped past the time, and seeking backward would restart the world.
            if !world.is_simulated() || slice_time > world.time() {
                executor.run(|| world.seek(slice_time));
            }
            Ok(())
        })
    }

    /// Seconds since the start.
    #[getter]
    fn time(&self, py: Python) -> PyResult<f64> {
        self.read(py, |world| Ok(world.time()))
    }

    /// The time step in seconds.
    #[getter]
    fn dt(&self, py: Python) -> PyResult<f64> {
        self.read(py, |world| Ok(world.dt()))
    }

    /// Returns the hash of all positions and velocities that `alberti simulate` reports. It is the same on every machine.
    fn compute_hash(&self, py: Python) -> PyResult<String> {
        self.read(py, |world| Ok(format!("{:016x}", world.hash())))
    }

    /// Starts an animation `clip` of an object's model, by name or index, and fades out the last over `fade` seconds.
    #[pyo3(signature = (object, clip, *, fade=0.0, speed=1.0, offset=0.0, r#loop=true))]
    fn play_clip(&self, object: Any, clip: Any, fade: f64, speed: f64, offset: f64, r#loop: bool) -> PyResult<()> {
        let py = object.py();
        parse!(object: ObjectKey, clip: AsInFile<ClipChoice>);
        let options = ClipOptions { fade_seconds: fade, speed, offset, is_looping: r#loop };
        self.edit(py, |world| {
            world.play_clip(object.resolve(world, "object")?, clip.0, options).or_raise_as(&[("fade_seconds", "fade")])
        })
    }

    /// Fades an object to its rest pose over `fade` seconds.
    #[pyo3(signature = (object, *, fade=0.0))]
    fn stop_clip(&self, py: Python, object: Any, fade: f64) -> PyResult<()> {
        parse!(object: ObjectKey);
        self.edit(py, |world| {
            world.stop_clip(object.resolve(world, "object")?, fade).or_raise_as(&[("fade_seconds", "fade")])
        })
    }

    /// Sends an object that has an `agent` to the point `goal`, or stops it with `None`.
    fn set_agent_goal(&self, py: Python, object: Any, goal: Option<Any>) -> PyResult<()> {
        parse!(object: ObjectKey, goal: Option<DVec3>);
        let task = goal.map_or(Task::Stand, Task::GoTo);
        self.edit(py, |world| world.set_agent_task(object.resolve(world, "object")?, task).or_raise())
    }
}

impl World {
    fn select_executor(&self, py: Python) -> PyResult<Executor> {
        let is_large = |world: &alberti::world::World| {
            world.object_count() >= MIN_PARALLEL_OBJECT_COUNT || world.emitters().len() > 0
        };
        Executor::select(self.read(py, |world| Ok(is_large(world)))?)
    }
}
