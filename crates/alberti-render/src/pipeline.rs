//! The pipeline of one view: the sequence of its passes, and their buffers.

use rayon::prelude::*;

use crate::backdrop::Backdrop;
use crate::bloom::Bloom;
use crate::instance_setup::{InstanceViewData, PassKind, PrefixSums};
use crate::pass::{CullResults, Pass};
use crate::planes::OutputPlanes;
use crate::pyramid::Pyramid;
use crate::rgb::copy_to_rgb;
use crate::settings::{Antialias, Settings, Shading, Wireframe};
use crate::shade::{Lighting, ViewLight};
use crate::shadow::{ShadowMaps, ShadowTransforms};
use crate::ssao::{Ssao, SsaoGrid};
use crate::stats::{Stage, Stats, Stopwatch};
use crate::target::RenderTarget;
use crate::tiling::{SamplePattern, Tiling};
use crate::view::View;
use crate::view_transform::ViewTransform;
use crate::worker::Workers;
use alberti_core::simd::{SimdLevel, dispatch};
use alberti_core::{Error, Result};
use alberti_image::Frame;

/// The minimum number of instances that a parallel task searches for a transmissive material.
const MIN_TASK_INSTANCES: usize = 4096;
/// Approximate memory of the SSAO, backdrop and bloom buffers per pixel of a view, in bytes.
const SCRATCH_BYTES_PER_PIXEL: usize = 48;

/// What all views of a renderer share.
#[derive(Default)]
pub struct RenderContext {
    pub simd: SimdLevel,
    pub is_profiling: bool,
    pub workers: Workers,
}

/// The buffers for rendering one view at a time. They belong to a task, not to a thread: a rayon thread that waits for
/// the tiles of one view can steal the task of another.
#[derive(Default)]
pub struct Pipeline {
    cull_results: CullResults,
    lights: Vec<ViewLight>,
    shadow_transforms: ShadowTransforms,
    ssao: Ssao,
    backdrop: Backdrop,
    post_processor: PostProcessor,
}

impl Pipeline {
    /// Returns the approximate memory that a pipeline may need for `view`, in bytes.
    pub fn estimate_memory(view: &View, target: &RenderTarget) -> usize {
        (target.pixel_count().saturating_mul(SCRATCH_BYTES_PER_PIXEL))
            .saturating_add(view.instances.len() * size_of::<(InstanceViewData, PrefixSums)>())
    }

    /// Allocates the buffers that grow with the size of `frame`, or fails if they do not fit in memory.
    pub fn reserve_buffers(&mut self, view: &View, frame: &Frame) -> Result<()> {
        let view_transform = view.camera.to_view_transform(frame.size());
        if let Some(grid) = create_ssao_grid(view, &view_transform) {
            self.ssao.reserve_buffers(&grid).map_err(Error::limit_exceeded)?;
        }
        let instances = view.instances.par_iter().with_min_len(MIN_TASK_INSTANCES);
        if view.settings.shading == Shading::Pbr && instances.any(|instance| instance.material.is_transmissive()) {
            self.backdrop.reserve_buffers(view_transform.size)?;
        }
        if view.settings.bloom > 0.0 {
            self.post_processor.bloom.reserve_buffers(view_transform.size)?;
            if frame.linear_pixels().is_empty() {
                self.post_processor.linear_color.reserve(view_transform.size, 1)?;
            }
        }
        Ok(())
    }

    /// Renders the outputs of `target`. The result lacks the counts and times of the tiles, which the workers hold.
    pub fn render(
        &mut self,
        context: &RenderContext,
        view: &View,
        shadow_maps: Option<&ShadowMaps>,
        target: &mut RenderTarget,
    ) -> Stats {
        let (&RenderContext { simd, is_profiling, ref workers }, settings) = (context, view.settings);
        let (mut stats, mut stopwatch) = (Stats::default(), Stopwatch::start(is_profiling));
        let view_transform = view.camera.to_view_transform(target.size()).with_lod_error(settings.get_lod_error());
        let mut planes = target.planes.reborrow();
        if !planes.has_color() && !planes.has_aovs() {
            return stats;
        }
        let grid = planes.has_color().then(|| self.compute_ssao(context, view, &view_transform)).flatten();
        stats.record_lap(Stage::AmbientOcclusion, &mut stopwatch);

        // Culling ignores the requested outputs, because the order of meshlets decides between coplanar surfaces.
        let samples = if settings.antialias == Antialias::Off { SamplePattern::One } else { SamplePattern::Four };
        let (tiling, pass_kind) = (Tiling::new(view_transform.size, samples), select_pass_kind(settings));
        self.cull_results.update(simd, view.instances, &view_transform, &tiling, pass_kind, is_profiling);
        (stats.triangles_in, stats.stage_times[Stage::Cull as usize]) =
            (self.cull_results.triangle_count, self.cull_results.time);
        let mut pass = self.cull_results.pass(view.instances, view_transform, tiling);
        stats.serial_time = stopwatch.elapsed();

        if !planes.has_color() {
            pass.reads_attributes = !planes.normals.is_empty();
            draw_tiles(context, &pass, None, planes);
            return stats;
        }
        self.lights.clear();
        self.lights.extend(view.lights.iter().map(|light| ViewLight::new(light, &view_transform)));
        let shadows = self.shadow_transforms.update(shadow_maps, &view_transform, settings.get_shadow_softness());
        let ssao = grid.map(|grid| (&self.ssao, grid));
        let mut lighting = Lighting::new(settings, &view_transform, &self.lights, shadows, ssao);

        if pass.instance_setup.has_transmission && settings.shading == Shading::Pbr {
            self.backdrop.update(&pass, |tiles, pixels| {
                pass.for_each_tile_in(tiles, pixels, |tile, rows| {
                    workers.with_current_worker(|worker| {
                        let (rows, stopwatch) = (rows.get_mut().unwrap_or_default(), Stopwatch::start(is_profiling));
                        dispatch!(simd, simd => worker.draw_backdrop_tile(simd, tile, &lighting, rows, stopwatch))
                    });
                });
            });
            lighting.backdrop = Some(&self.backdrop);
        }
        let draw = |planes: OutputPlanes| draw_tiles(context, &pass, Some(&lighting), planes);
        stats += self.post_processor.draw_and_process(context, settings, view_transform.size, &mut planes, draw);
        stats
    }

    /// Renders depth at half resolution and computes SSAO from it. Returns `None` if `view` needs no SSAO.
    fn compute_ssao(
        &mut self,
        context: &RenderContext,
        view: &View,
        view_transform: &ViewTransform,
    ) -> Option<SsaoGrid> {
        let (simd, grid) = (context.simd, create_ssao_grid(view, view_transform)?);
        let tiling = Tiling::new(grid.view_transform.size, SamplePattern::One);
        self.cull_results.update(simd, view.instances, &grid.view_transform, &tiling, PassKind::Depth, false);
        let pass = self.cull_results.pass(view.instances, grid.view_transform, tiling);
        pass.for_each_tile(self.ssao.prepare_depth_buffer(&grid), |tile, rows| {
            let rows = rows.get_mut().unwrap_or_default();
            (context.workers)
                .with_current_worker(|worker| dispatch!(simd, simd => worker.draw_depth_tile(simd, tile, rows)));
        });
        self.ssao.compute(simd, &grid);
        Some(grid)
    }
}

/// Bloom, and the intermediate images that it needs but the target lacks.
#[derive(Default)]
struct PostProcessor {
    bloom: Bloom,
    /// It has one level.
    linear_color: Pyramid,
    rgba: Vec<[u8; 4]>,
}

impl PostProcessor {
    /// Calls `draw` with the images that the tiles must write, and then completes `planes`, whose size is `size`.
    fn draw_and_process(
        &mut self,
        &RenderContext { simd, is_profiling, .. }: &RenderContext,
        settings: &Settings,
        size: [i32; 2],
        planes: &mut OutputPlanes,
        draw: impl FnOnce(OutputPlanes),
    ) -> Stats {
        let (mut planes, mut stats) = (planes.reborrow(), Stats::default());
        let (has_bloom, has_linear_output) = (settings.bloom > 0.0, !planes.linear_color.is_empty());
        // Tiles write RGB directly, unless RGBA is needed as well.
        let rgb = if has_bloom || !planes.rgba.is_empty() { std::mem::take(&mut planes.rgb) } else { &mut [] };
        if planes.rgba.len() < rgb.len() {
            self.rgba.resize(self.rgba.len().max(rgb.len()), [0; 4]);
            planes.rgba = &mut self.rgba[..rgb.len()];
        }
        if has_bloom && !has_linear_output {
            planes.linear_color = self.linear_color.reset(size, 1);
        }
        draw(planes.reborrow());

        let mut stopwatch = Stopwatch::start(is_profiling);
        if has_bloom && let Some(glow) = self.bloom.compute_glow(simd, settings, size, planes.linear_color) {
            glow.add_to_frame(simd, planes.rgba, if has_linear_output { planes.linear_color } else { &mut [] });
        }
        copy_to_rgb(simd, planes.rgba, rgb);
        stats.record_lap(Stage::Encode, &mut stopwatch);
        stats
    }
}

/// Draws every tile of `pass` into `planes`. Without `lighting`, only the AOVs are written.
fn draw_tiles(context: &RenderContext, pass: &Pass, lighting: Option<&Lighting>, planes: OutputPlanes) {
    pass.for_each_tile(planes, |tile, rows| {
        context.workers.with_current_worker(|worker| {
            let stopwatch = Stopwatch::start(context.is_profiling);
            dispatch!(context.simd, simd => worker.draw_tile(simd, tile, lighting, rows, stopwatch))
        });
    });
}

fn select_pass_kind(settings: &Settings) -> PassKind {
    match (settings.wireframe, settings.shading) {
        (Wireframe::Only, _) => PassKind::Wireframe,
        (Wireframe::Over, _) | (_, Shading::Flat) => PassKind::Faceted,
        _ => PassKind::Color,
    }
}

/// Returns `None` if SSAO is disabled, or if `view` has no ambient or environment light for it to attenuate.
fn create_ssao_grid(view: &View, view_transform: &ViewTransform) -> Option<SsaoGrid> {
    let settings = view.settings;
    let has_indirect_light =
        settings.shading != Shading::Unlit && (settings.ambient > 0.0 || settings.environment_light.is_some());
    let radius = settings.ambient_occlusion_radius.filter(|&radius| has_indirect_light && radius > 0.0)?;
    Some(SsaoGrid::new(view_transform, radius))
}
