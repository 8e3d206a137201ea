//! Arbitrary output variables (AOVs): depth, normals, object ids and class ids, from the visibility buffer.
//!
//! All of them use the pixel bins, which shading can then reuse.

use super::Shader;
use super::batch::DISPLAY;
use super::depth::DepthSolver;
use super::interpolate::InterpolationInputs;
use super::pixel_binning;
use super::shading_state::get_normal_source;
use crate::heap::allocate_default;
use crate::pass::Tile;
use crate::planes::OutputRows;
use crate::raster::VisibilityBuffer;
use crate::settings::Shading;
use crate::tiling::{BLOCK_COUNT, BLOCK_ORIGINS, BLOCK_SIZE, write_pixels};
use crate::varyings::AttributeMask;
use crate::view::Instance;
use crate::view_transform::ViewTransform;
use alberti_asset::Topology;
use alberti_core::math::Vec3;
use alberti_core::simd::*;

/// The AOV buffers of one thread.
pub struct AovTile {
    /// The bits of a value for each pixel of a tile, by block.
    values: Box<[SimdArray<i32>; BLOCK_COUNT]>,
    depth_solver: DepthSolver,
}

impl Default for AovTile {
    fn default() -> Self {
        Self { values: bytemuck::zeroed_box(), depth_solver: DepthSolver::default() }
    }
}

impl Shader {
    /// Writes the AOVs that `rows` requests. `visibility` must have one sample per pixel. `instance_indices` lists
    /// the rasterized instances, ascending. It calls [`Shader::bin_pixels`].
    pub fn write_aovs<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        instance_indices: &[u32],
        visibility: &VisibilityBuffer,
        rows: &mut OutputRows,
    ) {
        self.bin_pixels(simd, tile, instance_indices, visibility, None);
        if let Some(rows) = rows.depth.get_mut() {
            let AovTile { values, depth_solver } = &mut **self.aov_tile.get_or_insert_with(allocate_default);
            for (bin_index, &instance_index) in instance_indices.iter().enumerate() {
                if let entries @ [_, ..] = self.pixel_bins.get_bin(bin_index) {
                    depth_solver.compute_depth(simd, tile, instance_index, entries, visibility, values);
                }
            }
            write_values(simd, visibility, values, f32::INFINITY, rows);
        }
        if let Some(rows) = rows.object_ids.get_mut() {
            let ids = self.fill_aov_tile(simd, tile, instance_indices, |instance| instance.object_id);
            write_values(simd, visibility, ids, 0, rows);
        }
        if let Some(rows) = rows.class_ids.get_mut() {
            let ids = self.fill_aov_tile(simd, tile, instance_indices, |instance| instance.class_id);
            write_values(simd, visibility, ids, 0, rows);
        }
        if let Some(rows) = rows.normals.get_mut() {
            self.write_normals(simd, tile, instance_indices, visibility, rows);
        }
    }

    /// Returns `get_value` of the instance in each covered pixel. The other pixels have arbitrary values.
    #[inline(never)]
    fn fill_aov_tile<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        instance_indices: &[u32],
        get_value: fn(&Instance) -> u32,
    ) -> &[SimdArray<i32>; BLOCK_COUNT] {
        let (bins, values) = (&self.pixel_bins, &mut *self.aov_tile.get_or_insert_with(allocate_default).values);
        let blocks = &mut *values;
        kernel!(simd, {
            for (bin_index, &instance_index) in instance_indices.iter().enumerate() {
                let value = splat_i32(simd, get_value(tile.pass.instance(instance_index).0) as i32);
                for entry in bins.get_bin(bin_index) {
                    for block in entry.iter_blocks() {
                        entry.write_pixels(value, &mut blocks[block]);
                    }
                }
            }
        });
        values
    }

    fn write_normals<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        instance_indices: &[u32],
        visibility: &VisibilityBuffer,
        rows: &mut [&mut [[f32; 3]]],
    ) {
        rows.iter_mut().for_each(|row| row.fill([0.0; 3]));
        for (bin_index, &instance_index) in instance_indices.iter().enumerate() {
            if self.pixel_bins.get_bin(bin_index).is_empty() {
                continue;
            }
            let instance = tile.pass.instance(instance_index).0;
            let normal = get_normal_source(&instance.mesh, Shading::Lambert);
            let attributes = AttributeMask { normal, ..AttributeMask::default() };
            let (inputs, mut next) = (InterpolationInputs::new(tile, instance_index, attributes), 0);
            self.interpolator.invalidate();
            while let entries @ [_, ..] = &self.pixel_bins.get_bin(bin_index)[next..] {
                let batch = &mut *self.batch;
                next += pixel_binning::push_to_batch(simd, entries, is_lines_or_points(instance), visibility, batch);
                self.interpolator.interpolate(simd, &inputs, batch, &mut self.varyings);
                self.flush_normals(simd, &tile.pass.view_transform, normal.is_some(), rows);
            }
        }
    }

    /// Writes the normals of the batch to `rows` in world space, and clears it. Unless `has_normals`, they are opposite
    /// to the view direction.
    #[inline(never)]
    fn flush_normals<S: Simd>(
        &mut self,
        simd: S,
        view_transform: &ViewTransform,
        has_normals: bool,
        rows: &mut [&mut [[f32; 3]]],
    ) {
        let (batch, varyings) = (&mut *self.batch, &*self.varyings);
        let world_from_camera = view_transform.view_rotation.transpose();
        kernel!(simd, {
            for (packet, varyings) in varyings.iter().enumerate().take(batch.packet_count()) {
                let normal =
                    if has_normals { Vec3s::load(simd, &varyings.normal) } else { Vec3s::splat(simd, Vec3::Z) };
                let normal = normal.transformed(&world_from_camera);
                let length = normal.dot(normal).sqrt();
                let is_valid = length.simd_gt(0.0) & length.simd_lt(f32::INFINITY);
                for (channel, component) in DISPLAY.into_iter().zip([normal.x, normal.y, normal.z]) {
                    batch.set_channel(packet, channel, is_valid.select(component / length, splat_f32(simd, 0.0)));
                }
            }
            for span in batch.spans() {
                let (normal, mut pixels) = (batch.get_color(simd, span, DISPLAY), [[0.0; 3]; LANES]);
                scatter_float4_with(
                    [normal.x, normal.y, normal.z, normal.z],
                    #[inline(always)]
                    |lane, [x, y, z, _]| pixels[lane] = [x, y, z],
                );
                let [left, top] = BLOCK_ORIGINS[span.triangle_block.block_index()];
                let block_rows = rows.iter_mut().skip(top as usize).zip(pixels.as_chunks::<4>().0);
                for ((row, pixels), first_lane) in block_rows.zip((0..).step_by(BLOCK_SIZE as usize)) {
                    let row = row.get_mut(left as usize..).unwrap_or_default();
                    match span.coverage.pixel_mask() >> first_lane & 0b1111_u16 {
                        0b1111 => write_pixels(row, pixels),
                        column_mask => {
                            for column in iter_set_bits(column_mask & low_bit_mask(row.len().min(4)) as u16) {
                                row[column] = pixels[column];
                            }
                        }
                    }
                }
            }
            batch.clear();
        });
    }
}

fn is_lines_or_points(instance: &Instance) -> bool {
    instance.mesh.topology() != Topology::Triangles
}

/// Writes `values` to the covered pixels of `rows`, and `background` to the others.
#[inline(never)]
fn write_values<S: Simd, T: bytemuck::Pod>(
    simd: S,
    visibility: &VisibilityBuffer,
    values: &[SimdArray<i32>; BLOCK_COUNT],
    background: T,
    rows: &mut [&mut [T]],
) {
    visibility.write_rows(
        simd,
        background,
        rows,
        #[inline(always)]
        move |block, layer| {
            layer.find_covered(simd).select(values[block].load(simd), splat_i32(simd, bytemuck::cast(background)))
        },
    );
}
