//! The renderer, and the distribution of a batch of views over threads.
//!
//! A batch is divided into tasks of consecutive views, each with its own [`Pipeline`]. A view still forks into tiles,
//! which idle threads steal, so a few large views use every thread as well. The division does not depend on timing, so
//! a pipeline's buffers stop growing once it has rendered its views.

use std::sync::Arc;

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::lod::prepare_hierarchies;
use crate::pipeline::{Pipeline, RenderContext};
use crate::shadow::ShadowCache;
use crate::stats::{Stats, Stopwatch};
use crate::target::RenderTarget;
use crate::view::View;
use alberti_core::limits::check_memory_with_headroom;
use alberti_core::simd::SimdLevel;
use alberti_image::{Frame, FrameSizeError};

/// The most tasks of a batch per thread. More than one balances views of unequal cost.
const TASKS_PER_THREAD: usize = 4;
/// The memory for the pipelines of concurrent views, in bytes. Views that exceed it have enough tiles for all threads.
const PIPELINE_BUDGET: usize = 256 << 20;

/// Renders views into frames or into the caller's buffers, on the current rayon pool.
///
/// It owns scratch buffers and cached shadow map pages. Reuse one renderer for many frames to avoid allocation. The
/// pixels of a frame never depend on earlier frames.
#[derive(Default)]
pub struct Renderer {
    context: RenderContext,
    shadows: ShadowCache,
    /// One for each task of a batch.
    pipelines: Vec<Pipeline>,
    /// The last frame size for which [`Renderer::reserve_buffers`] succeeded.
    reserved_size: [u32; 2],
    thread_pool: Option<Arc<ThreadPool>>,
}

impl Renderer {
    /// Creates a renderer that uses the fastest instruction set of this CPU.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates a renderer that uses the instruction set `simd`.
    pub fn with_simd(simd: SimdLevel) -> Self {
        Self { context: RenderContext { simd, ..RenderContext::default() }, ..Self::default() }
    }

    /// Returns this renderer with a `pool` to render on, instead of the current one.
    pub fn with_thread_pool(self, pool: Arc<ThreadPool>) -> Self {
        Self { thread_pool: Some(pool), ..self }
    }

    /// The instruction set in use.
    pub fn simd(&self) -> SimdLevel {
        self.context.simd
    }

    /// Enables or disables the timings in [`Stats`]. They are disabled by default, and the renderer then never reads
    /// the clock. Triangle counts are always collected.
    pub fn set_profiling(&mut self, is_enabled: bool) {
        self.context.is_profiling = is_enabled;
    }

    /// Allocates the buffers that grow with the size of `frame`, or fails if they do not fit in memory. Without this
    /// call [`Renderer::render`] allocates them, and an allocation failure there aborts the process.
    pub fn reserve_buffers(&mut self, view: &View, frame: &Frame) -> Result<(), FrameSizeError> {
        let to_size_error = |_| FrameSizeError::out_of_memory(frame.size());
        self.create_pipelines(1);
        self.pipelines[0].reserve_buffers(view, frame).map_err(to_size_error)?;
        if self.reserved_size != frame.size() {
            check_memory_with_headroom(0).map_err(to_size_error)?;
            self.reserved_size = frame.size();
        }
        Ok(())
    }

    /// Renders `view`, overwriting every pixel of `frame`. The result has timings only if
    /// [profiling](Renderer::set_profiling) is enabled.
    ///
    /// # Panics
    /// If the instances in the frustum need `u32::MAX` or more triangle ids. Loaded scenes are limited to far fewer.
    pub fn render(&mut self, view: &View, frame: &mut Frame) -> Stats {
        self.render_into(view, &mut frame.into())
    }

    /// Like [`Renderer::render`], for the outputs that `target` requests. [`RenderTarget`] has an example.
    pub fn render_into(&mut self, view: &View, target: &mut RenderTarget) -> Stats {
        self.render_batch(&mut [(*view, target.reborrow())])
    }

    /// Renders each view into its target, in parallel, and returns the sum of their statistics. Every output equals
    /// that of [`Renderer::render_into`], and the same panic applies.
    ///
    /// The views may differ in everything, including their instances and sizes. Those that borrow the same slice of
    /// instances and have equal lights share shadow maps. The maps stay cached for the next batch, which reuses them if
    /// its scenes are in the same order.
    ///
    /// ```
    /// use alberti_asset::{Material, Shape};
    /// use alberti_core::math::{Affine3, Vec3};
    /// use alberti_render::{Camera, Instance, RenderTarget, Renderer, Settings, View};
    ///
    /// let cube = Shape::Box { size: Vec3::splat(2.0) }.mesh()?;
    /// let instances = &[Instance::new(cube.into(), Material::default().into(), Affine3::IDENTITY)];
    /// let (settings, distances) = (&Settings::default(), [3.0, 4.0, 5.0]);
    ///
    /// // One array of shape (3, 32, 32).
    /// let mut depths = vec![0.0; distances.len() * 32 * 32];
    /// let mut batch = Vec::new();
    /// for (distance, depth) in distances.into_iter().zip(depths.chunks_mut(32 * 32)) {
    ///     let camera = Camera::looking_at(Vec3::Z * distance, Vec3::ZERO);
    ///     let view = View { camera, instances, lights: &[], settings };
    ///     batch.push((view, RenderTarget::new(32, 32)?.with_depth(depth)?));
    /// }
    /// Renderer::new().render_batch(&mut batch);
    /// assert!((depths[2 * 32 * 32 + 16 * 32 + 16] - 4.0).abs() < 1e-5);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn render_batch(&mut self, batch: &mut [(View, RenderTarget)]) -> Stats {
        match self.thread_pool.clone() {
            Some(pool) => pool.install(|| self.render_on_current_pool(batch)),
            None => self.render_on_current_pool(batch),
        }
    }

    fn render_on_current_pool(&mut self, batch: &mut [(View, RenderTarget)]) -> Stats {
        let (mut stats, stopwatch) = (Stats::default(), Stopwatch::start(self.context.is_profiling));
        let views_per_task = count_views_per_task(batch);
        self.create_pipelines(batch.len().div_ceil(views_per_task));
        self.context.workers.resize_to_thread_count();
        prepare_hierarchies(batch.iter().map(|(view, _)| view));
        self.shadows.update(batch);
        stats.serial_time = stopwatch.elapsed();

        let (context, shadows) = (&self.context, &self.shadows);
        let tasks = batch.par_chunks_mut(views_per_task).zip(&mut self.pipelines).enumerate().with_max_len(1);
        let task_stats = tasks.map(|(task_index, (views, pipeline))| {
            (views.iter_mut().zip(task_index * views_per_task..))
                .map(|((view, target), index)| pipeline.render(context, view, shadows.get_maps(index), target))
                .sum::<Stats>()
        });
        stats += task_stats.sum::<Stats>();
        stats += context.workers.take_stats();
        stats
    }

    fn create_pipelines(&mut self, min_count: usize) {
        self.pipelines.resize_with(self.pipelines.len().max(min_count), Pipeline::default);
    }
}

/// Returns the number of consecutive views of `batch` that one task renders, which is at least 1.
fn count_views_per_task(batch: &[(View, RenderTarget)]) -> usize {
    let pipeline_size = batch.iter().map(|(view, target)| Pipeline::estimate_memory(view, target)).max().unwrap_or(1);
    let task_count = (PIPELINE_BUDGET / pipeline_size).clamp(1, TASKS_PER_THREAD * rayon::current_num_threads());
    batch.len().div_ceil(task_count).max(1)
}
