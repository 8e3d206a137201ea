//! Step 5: deferred shading of the visibility buffer, once per visible triangle in each pixel.
//!
//! The pixels of a tile are binned by instance and packed into batches. A batch passes through short stages
//! (`batch_stages`): interpolation, texture sampling, lighting, tone mapping, and compositing into the color tile. Where
//! one triangle covers several blocks of a cell, the light and the mipmap level come from a [lattice](crate::lattice).

mod alpha_test;
mod aov;
mod batch;
mod batch_stages;
mod brdf;
mod color_tile;
mod compositor;
mod depth;
mod extensions;
mod final_color;
mod fused;
mod ibl;
mod interpolate;
mod lattice_lighting;
mod layer_tile;
mod lights;
mod linear_light;
mod material;
mod pixel_binning;
mod pixel_lighting;
mod sampler;
mod shading_state;
mod tonemap;
mod water;

pub use batch::Batch;
pub use color_tile::{Background, ColorTile};
pub use lights::ViewLight;
pub use shading_state::{Lighting, ShadingState};

use crate::heap::HeapBuffer;
use crate::lattice::Lattices;
use crate::pass::Tile;
use crate::raster::{Coverage, Fragment, INVALID_TRIANGLE_ID, TriangleBlock, VisibilityBuffer};
use crate::shadow::ShadowSampler;
use crate::varyings::{MAX_PACKETS, Varyings};
use alberti_core::simd::*;
use alpha_test::AlphaTestBuffers;
use aov::AovTile;
use brdf::Radiance;
use extensions::ExtensionBuffers;
use ibl::{EnvironmentSampler, ViewEnvironment};
use interpolate::Interpolator;
use lattice_lighting::{LatticeLighting, PixelWork};
use lights::LightSamples;
use material::{SpecularInputs, Texels};
use pixel_binning::PixelBins;
use sampler::SamplerState;
use shading_state::MAP_COUNT;
use tonemap::ToneMapper;

/// The shading buffers of one thread.
#[derive(Default)]
pub struct Shader {
    pub batch: HeapBuffer<Batch>,
    pixel_bins: PixelBins,
    aov_tile: Option<Box<AovTile>>,
    interpolator: HeapBuffer<Interpolator>,
    varyings: HeapBuffer<[Varyings; MAX_PACKETS]>,
    sampler: HeapBuffer<SamplerState>,
    texels: [HeapBuffer<Texels>; MAP_COUNT],
    alpha_test: HeapBuffer<AlphaTestBuffers>,
    radiance: Radiance,
    environment_sampler: HeapBuffer<EnvironmentSampler>,
    lattices: Lattices,
    lattice_lighting: HeapBuffer<LatticeLighting>,
    /// The number of point and spot lights that may reach the tile.
    local_light_count: usize,
    specular: HeapBuffer<[SpecularInputs; MAX_PACKETS]>,
    /// The fraction of ambient and environment light that reaches each pixel.
    ambient_occlusion: [SimdArray<f32>; MAX_PACKETS],
    light_samples: LightSamples,
    shadow_sampler: HeapBuffer<ShadowSampler>,
    extension_buffers: Option<Box<ExtensionBuffers>>,
}

impl Shader {
    /// Selects the lights that may reach `tile`. It must be called before the tile is shaded.
    pub fn select_lights(&mut self, tile: &Tile, lighting: &Lighting) {
        let (planes, pixel_work) = (tile.compute_frustum_planes(), &mut self.lattice_lighting.pixel_work);
        let lights = lighting.lights.iter().enumerate().filter(|(_, light)| light.may_reach_frustum(&planes));
        pixel_work.clear();
        pixel_work.extend(lights.map(|(light_index, _)| PixelWork { light_index, lit_mask: 0, shadow_mask: 0 }));
        self.local_light_count =
            pixel_work.iter().filter(|work| lighting.lights[work.light_index].has_position()).count();
    }

    /// Bins the pixels of `visibility` by instance, except the blocks that are already opaque in `color_tile`.
    /// `instance_indices` lists the rasterized instances, ascending.
    pub fn bin_pixels<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        instance_indices: &[u32],
        visibility: &VisibilityBuffer,
        color_tile: Option<&ColorTile>,
    ) {
        self.pixel_bins.update(simd, instance_indices, tile.pass.instance_setup, visibility, color_tile);
    }

    /// Shades the opaque and alpha-tested surfaces in `visibility`, after [`Shader::bin_pixels`] with the same
    /// arguments.
    pub fn shade_opaque<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        lighting: &Lighting,
        instance_indices: &[u32],
        visibility: &VisibilityBuffer,
        color_tile: &mut ColorTile,
    ) {
        for (bin_index, &instance_index) in instance_indices.iter().enumerate() {
            if self.pixel_bins.get_bin(bin_index).is_empty() {
                continue;
            }
            let (state, mut next) = (self.begin_instance(tile, instance_index, Some(lighting)), 0);
            while let remaining @ [_, ..] = &self.pixel_bins.get_bin(bin_index)[next..] {
                next += pixel_binning::push_to_batch(
                    simd,
                    remaining,
                    state.is_lines_or_points(),
                    visibility,
                    &mut self.batch,
                );
                self.flush_batch(simd, &state, color_tile);
            }
        }
    }

    /// Shades and composites blended `fragments` in order. `instance_indices` has the instance of each draw index.
    pub fn shade_blended<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        lighting: &Lighting,
        (fragments, instance_indices): (&[Fragment], &[u32]),
        color_tile: &mut ColorTile,
    ) {
        for mut run in fragments.chunk_by(|a, b| a.draw_index == b.draw_index) {
            let state = self.begin_instance(tile, instance_indices[run[0].draw_index as usize], Some(lighting));
            while !run.is_empty() {
                let (batch, opacity, is_lines_or_points) = (&mut *self.batch, &*color_tile, state.is_lines_or_points());
                run = kernel!(simd, {
                    while let [fragment, rest @ ..] = run
                        && batch.has_capacity(fragment.block_count())
                    {
                        let block = TriangleBlock::from_block(fragment.block.into());
                        if fragment.block_mask == 1 {
                            if !opacity.is_opaque(fragment.block.into()) {
                                batch.push_triangle(simd, block, fragment.coverage, fragment.id, is_lines_or_points);
                            }
                        } else {
                            let block_mask =
                                fragment.block_mask & !opacity.find_opaque_blocks(block.block_index() / LANES);
                            batch.push_blocks(
                                simd,
                                (block, block_mask),
                                fragment.coverage,
                                fragment.id,
                                is_lines_or_points,
                            );
                        }
                        run = rest;
                    }
                    run
                });
                self.flush_batch(simd, &state, color_tile);
            }
        }
    }

    /// Shades the uncovered samples with the water around the camera, and with the environment map if it is visible as
    /// the background.
    pub fn shade_background<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        lighting: &Lighting,
        visibility: &mut VisibilityBuffer,
        color_tile: &mut ColorTile,
    ) {
        let environment = lighting.environment().filter(|environment| environment.light.visible);
        if environment.is_none() && lighting.water.is_none() {
            return;
        }
        let cells = tile.rect.clip_to_tile(tile.rect).cell_mask();
        visibility.initialize_cells(cells);
        let mut blocks = iter_set_bits(cells).flat_map(|cell| cell * LANES..(cell + 1) * LANES).peekable();
        while blocks.peek().is_some() {
            let (batch, blocks, visibility) = (&mut self.batch, &mut blocks, &*visibility);
            kernel!(simd, {
                while let Some(block) = blocks.next_if(|_| !batch.is_full()) {
                    let mut coverage = Coverage::EMPTY;
                    for (sample, layer) in visibility.block(block).iter().enumerate() {
                        coverage.insert(sample, mask_to_bits(layer.ids.load(simd).simd_eq(INVALID_TRIANGLE_ID)));
                    }
                    if coverage != Coverage::EMPTY {
                        batch.push(TriangleBlock::from_block(block), coverage, splat_i32(simd, INVALID_TRIANGLE_ID));
                    }
                }
            });
            if let Some(water) = &lighting.water {
                water.shade_background(simd, tile, &mut self.batch);
                color_tile.accumulate(simd, &self.batch, 0, true);
            }
            if let Some(environment) = environment {
                environment.shade_background(
                    simd,
                    tile,
                    (ToneMapper::new(lighting.settings), color_tile.needs_radiance()),
                    &mut self.batch,
                    &mut self.environment_sampler,
                );
                color_tile.accumulate(simd, &self.batch, 0, false);
            }
            self.batch.clear();
        }
    }

    /// Prepares to shade the instance at `instance_index`. Without `lighting`, only base color and alpha are computed.
    pub fn begin_instance<'a>(
        &mut self,
        tile: &'a Tile,
        instance_index: u32,
        lighting: Option<&'a Lighting>,
    ) -> ShadingState<'a> {
        self.interpolator.invalidate();
        self.sampler.max_anisotropy = lighting.map_or(1, |lighting| lighting.settings.max_anisotropy);
        ShadingState::new(tile, instance_index, lighting, self.local_light_count > 0)
    }
}

impl Lighting<'_> {
    fn environment(&self) -> Option<ViewEnvironment<'_>> {
        Some(ViewEnvironment {
            light: self.settings.environment_light.as_ref()?,
            environment_from_camera: self.environment_from_camera,
        })
    }
}
