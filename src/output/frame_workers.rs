//! The workers that render the frames of one scene, and the simulation that they share.
//!
//! One world takes every step, in frame order. Each worker has a replica of it, which receives the state of the step
//! that contains its frame. Animation, interpolation and rendering then run in the workers, in parallel.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::dispatch::dispatch_items;
use super::frame_buffers::FrameBuffers;
use crate::math::SimdLevel;
use crate::render::Renderer;
use crate::scene::Scene;
use crate::world::World;

/// Renderer and framebuffer, reused across scenes. Owned by a task, not thread-local: a rayon thread blocked in `join`
/// can steal another frame's task.
pub(super) struct FrameWorker {
    pub renderer: Renderer,
    pub buffers: FrameBuffers,
}

impl FrameWorker {
    pub fn new(simd: SimdLevel) -> Self {
        Self { renderer: Renderer::with_simd(simd), buffers: FrameBuffers::default() }
    }
}

pub(super) struct SceneWorkers<'a> {
    workers: Vec<(&'a mut FrameWorker, World)>,
    /// The world that takes the steps. `None` if nothing is simulated, or if a single worker steps its own world.
    primary_world: Option<World>,
    /// The job's count of simulation steps; `None` if nothing is simulated.
    step_counter: Option<&'a AtomicU64>,
}

impl<'a> SceneWorkers<'a> {
    /// `workers` must not be empty.
    pub fn new(scene: &Scene, workers: &'a mut [FrameWorker], step_counter: &'a AtomicU64) -> Self {
        let (world, worker_count) = (World::with_simd(scene, workers[0].renderer.simd()), workers.len());
        let is_simulated = scene.simulation_setup.is_dynamic();
        Self {
            primary_world: (is_simulated && worker_count > 1).then(|| world.clone()),
            workers: workers.iter_mut().zip(vec![world; worker_count]).collect(),
            step_counter: is_simulated.then_some(step_counter),
        }
    }

    pub fn worker_count(&self) -> usize {
        self.workers.len()
    }

    /// A world of the scene, at an unspecified time.
    pub fn world(&self) -> &World {
        &self.workers[0].1
    }

    /// Calls `render` for each of `frames`, in parallel, until one call fails. Each frame comes with the time in seconds
    /// to which `render` will seek the world, or `None` if it will not seek. A decreasing time restarts the simulation.
    pub fn render_frames<F, E: Send>(
        &mut self,
        mut frames: impl Iterator<Item = (Option<f64>, F)> + Send,
        render: impl Fn(&mut FrameWorker, &mut World, F) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let (primary_world, step_counter) = (&mut self.primary_world, self.step_counter);
        dispatch_items(
            &mut self.workers,
            |(_, replica)| {
                let (time, frame) = frames.next()?;
                let snapshot = primary_world.as_mut().zip(time).and_then(|(primary_world, time)| {
                    count_steps(step_counter, primary_world, |world| world.simulate_until(time));
                    let is_outdated = replica.state().step_count() != primary_world.state().step_count();
                    is_outdated.then(|| primary_world.save_step())
                });
                Some((snapshot, frame))
            },
            |(worker, world), (snapshot, frame)| {
                if let Some(snapshot) = snapshot {
                    world.restore_step(snapshot);
                }
                count_steps(step_counter, world, |world| render(worker, world, frame))
            },
        )
    }
}

/// Calls `advance`, and adds the number of steps that `world` takes in it to `step_counter`.
fn count_steps<T>(step_counter: Option<&AtomicU64>, world: &mut World, advance: impl FnOnce(&mut World) -> T) -> T {
    let (start_step, result) = (world.state().step_count(), advance(world));
    if let Some(step_counter) = step_counter {
        let end_step = world.state().step_count();
        // An earlier step is reached from step 0.
        step_counter.fetch_add(end_step.checked_sub(start_step).unwrap_or(end_step), Relaxed);
    }
    result
}
