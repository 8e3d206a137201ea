//! The per-thread workers that run steps 3 to 5 on one tile at a time.

use std::sync::Mutex;

use crate::heap::allocate_default;
use crate::pass::{Pass, Tile};
use crate::planes::OutputRows;
use crate::raster::VisibilityBuffer;
use crate::rasterizer::{Rasterizer, Surfaces};
use crate::shade::{Background, ColorTile, Lighting, Shader};
use crate::stats::{Stage, Stats, Stopwatch};
use crate::tiling::{SamplePattern, Tiling};
use alberti_asset::Float4;
use alberti_core::parallel::lock;
use alberti_core::simd::Simd;

/// One worker per thread, allocated when the thread draws its first tile. Index 0 is for a thread outside the pool.
#[derive(Default)]
pub struct Workers(Vec<Mutex<Option<Box<Worker>>>>);

impl Workers {
    pub fn resize_to_thread_count(&mut self) {
        self.0.resize_with(self.0.len().max(rayon::current_num_threads() + 1), Mutex::default);
    }

    pub fn with_current_worker(&self, task: impl FnOnce(&mut Worker)) {
        task(
            lock(&self.0[rayon::current_thread_index().map_or(0, |index| index + 1)])
                .get_or_insert_with(allocate_default),
        );
    }

    pub fn take_stats(&self) -> Stats {
        let mut stats = Stats::default();
        for worker in &self.0 {
            stats += lock(worker).as_mut().map_or_default(|worker| std::mem::take(&mut worker.stats));
        }
        stats
    }
}

/// The buffers that one thread needs to draw tiles.
#[derive(Default)]
pub struct Worker {
    rasterizer: Rasterizer,
    /// For the tiles with MSAA whose pixel centers need a separate pass.
    center_rasterizer: Option<Box<Rasterizer>>,
    shader: Shader,
    color_tile: ColorTile,
    /// The closest transmissive surfaces of a backdrop tile.
    transmissive_visibility: Option<VisibilityBuffer>,
    stats: Stats,
}

impl Worker {
    /// Draws `tile`, and writes its outputs to `rows`. Without `lighting`, it writes only the AOVs.
    pub fn draw_tile<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        lighting: Option<&Lighting>,
        rows: &mut OutputRows,
        mut stopwatch: Stopwatch,
    ) {
        let Self { rasterizer, center_rasterizer, shader, color_tile, stats, .. } = self;
        let (samples, mut is_rasterized, mut is_binned) = (tile.pass.tiling.samples, false, false);
        if let Some(lighting) = lighting {
            color_tile.clear(samples, lighting.settings, !rows.linear_color.is_empty());
        }
        if rows.has_aovs() {
            // AOVs are sampled at pixel centers, which none of the four MSAA samples coincides with.
            let center_pass =
                Pass { tiling: Tiling::new(tile.pass.view_transform.size, SamplePattern::One), ..*tile.pass };
            let is_multisampled = samples == SamplePattern::Four && lighting.is_some();
            if is_multisampled {
                rasterizer.rasterize_opaque(simd, tile, Surfaces::OpaqueWithCenters, shader);
            }
            let (instance_indices, centers) = match rasterizer.get_centers().filter(|_| is_multisampled) {
                Some(centers) => (&rasterizer.rasterized_instances, centers),
                None => {
                    let rasterizer = match is_multisampled {
                        true => &mut **center_rasterizer.get_or_insert_with(allocate_default),
                        false => &mut *rasterizer,
                    };
                    rasterizer.rasterize_opaque(simd, &center_pass.tile(tile.rect), Surfaces::Aov, shader);
                    (&rasterizer.rasterized_instances, &rasterizer.visibility)
                }
            };
            stats.record_lap(Stage::Rasterize, &mut stopwatch);
            shader.write_aovs(simd, tile, instance_indices, centers, rows);
            is_binned = !is_multisampled && !rasterizer.has_blended_in_opaque();
            is_rasterized = is_multisampled || is_binned;
            stats.record_lap(Stage::Encode, &mut stopwatch);
        }
        if let Some(lighting) = lighting {
            if !is_rasterized {
                rasterizer.rasterize_opaque(simd, tile, Surfaces::Opaque, shader);
            }
            if rasterizer.has_blended() {
                rasterizer.rasterize_blended(simd, tile);
            }
            stats.record_lap(Stage::Rasterize, &mut stopwatch);
            self.shade_tile(simd, tile, lighting, is_binned);
            self.stats.record_lap(Stage::Shade, &mut stopwatch);
            self.write_colors(simd, &lighting.background, rows);
            self.stats.record_lap(Stage::Encode, &mut stopwatch);
        }
        self.stats.triangles_drawn += self.rasterizer.triangles_drawn;
    }

    fn write_colors<S: Simd>(&self, simd: S, background: &Background, rows: &mut OutputRows) {
        let (color_tile, visibility) = (&self.color_tile, &self.rasterizer.visibility);
        if let Some(rows) = rows.rgb.get_mut() {
            color_tile.resolve(simd, visibility, background, rows);
        }
        if let Some(rows) = rows.rgba.get_mut() {
            color_tile.resolve(simd, visibility, background, rows);
        }
        if let Some(rows) = rows.linear_color.get_mut() {
            color_tile.write_linear(simd, visibility, background, rows);
        }
    }

    /// Draws `tile` without the transmissive surfaces and the blended ones in front of them, in linear light.
    pub fn draw_backdrop_tile<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        lighting: &Lighting,
        rows: &mut [&mut [Float4]],
        mut stopwatch: Stopwatch,
    ) {
        let Self { rasterizer, shader, color_tile, transmissive_visibility, .. } = self;
        color_tile.clear(tile.pass.tiling.samples, lighting.settings, true);
        let front = transmissive_visibility.get_or_insert_default();
        let has_blended = rasterizer.has_blended_in_backdrop(tile);
        if has_blended {
            rasterizer.rasterize_opaque(simd, tile, Surfaces::Transmissive, shader);
            std::mem::swap(front, &mut rasterizer.visibility);
        }
        rasterizer.rasterize_opaque(simd, tile, Surfaces::Backdrop, shader);
        if has_blended {
            rasterizer.rasterize_blended(simd, tile);
            rasterizer.fragments.retain_behind(simd, tile.pass.tiling.samples, front);
        }
        self.stats.record_lap(Stage::Rasterize, &mut stopwatch);
        self.shade_tile(simd, tile, lighting, false);
        self.color_tile.write_linear(
            simd,
            &self.rasterizer.visibility,
            &Background::for_backdrop(lighting.settings),
            rows,
        );
        self.stats.record_lap(Stage::Shade, &mut stopwatch);
    }

    pub fn draw_depth_tile<S: Simd>(&mut self, simd: S, tile: &Tile, rows: &mut [&mut [f32]]) {
        self.rasterizer.rasterize_opaque(simd, tile, Surfaces::Opaque, &mut self.shader);
        self.rasterizer.visibility.write_inverse_depth(simd, rows);
    }

    /// Shades the rasterized surfaces into the color tile, from front to back. `is_binned` tells whether the shader
    /// already has the pixel bins of the visibility buffer.
    fn shade_tile<S: Simd>(&mut self, simd: S, tile: &Tile, lighting: &Lighting, is_binned: bool) {
        let Self { rasterizer, shader, color_tile, .. } = self;
        shader.select_lights(tile, lighting);
        if rasterizer.has_blended() {
            rasterizer.fragments.sort(simd, tile.pass.tiling.samples);
            let fragments = (rasterizer.fragments.as_slice(), &rasterizer.blended_instances[..]);
            shader.shade_blended(simd, tile, lighting, fragments, color_tile);
        }
        if !is_binned || rasterizer.has_blended() {
            let occluder = rasterizer.has_blended().then_some(&*color_tile);
            shader.bin_pixels(simd, tile, &rasterizer.rasterized_instances, &rasterizer.visibility, occluder);
        }
        shader.shade_opaque(simd, tile, lighting, &rasterizer.rasterized_instances, &rasterizer.visibility, color_tile);
        shader.shade_background(simd, tile, lighting, &mut rasterizer.visibility, color_tile);
        color_tile.resolve_layers(simd);
    }
}
