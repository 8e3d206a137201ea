//! Step 4: rasterizes the meshlets of a tile into its visibility buffer.
//!
//! Meshlets are processed front to back, and one that fails the hierarchical Z (Hi-Z) test is skipped before its
//! vertices are read. Opaque surfaces get no color here, so each pixel is later shaded once. Alpha-tested surfaces call the
//! shader during rasterization, and blended ones are listed as fragments.
//!
//! With MSAA, the pixel centers that AOVs need are a fifth sample of the same pass. It never changes the order in which
//! the other four meet their triangles, so color does not depend on whether AOVs are requested.

use crate::cull::VisibleMeshlet;
use crate::instance_setup::InstanceViewData;
use crate::pass::Tile;
use crate::raster::{
    CellTest, Coverage, FragmentList, MAX_QUEUED_BEFORE_MESHLET, MicroQueue, TriangleBlockList, TriangleQueue,
    TriangleSetup, VisibilityBuffer, rasterize_blocks, rasterize_blocks_with_centers,
};
use crate::shade::{Batch, Shader, ShadingState};
use crate::tiling::{MAX_SAMPLES, SamplePattern};
use crate::vertex_stage::{MeshletPrefetcher, VertexCache, process_meshlet};
use crate::view::Instance;
use crate::view_transform::ClipRows;
use alberti_asset::AlphaMode;
use alberti_core::math::Vec2;
use alberti_core::simd::*;

/// A meshlet whose bounds cover this many pixels flushes the queue immediately, because it may occlude the next.
const FLUSH_PIXEL_AREA: i32 = 600;

/// The least alpha at which a blended surface has depth, a normal and an id in the AOVs.
const MIN_AOV_ALPHA: f32 = 0.5;

/// The surfaces that a call of [`Rasterizer::rasterize_opaque`] draws.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Surfaces {
    /// All but the blended ones, which are left for [`Rasterizer::rasterize_blended`].
    #[default]
    Opaque,
    /// Like `Opaque` in a pass with MSAA, and attempts to draw the `Aov` surfaces into [`Rasterizer::get_centers`].
    OpaqueWithCenters,
    /// Like `Opaque`, without the transmissive ones.
    Backdrop,
    /// Only the transmissive ones.
    Transmissive,
    /// Like `Opaque`, with the blended objects too: glass in full, and others where they are mostly opaque.
    Aov,
}

/// The rasterization buffers of one thread.
#[derive(Default)]
pub struct Rasterizer {
    pub visibility: VisibilityBuffer,
    /// The visibility at the pixel centers, for [`Surfaces::OpaqueWithCenters`].
    centers: VisibilityBuffer,
    /// Whether `centers` is being drawn, and so far equals the result of a separate pass.
    has_centers: bool,
    /// Number of triangles rasterized. Each is counted only in the first tile that it overlaps.
    pub triangles_drawn: u64,
    surfaces: Surfaces,
    opaque_meshlets: Vec<VisibleMeshlet>,
    /// The blended meshlets, each with its instance's negated inverse depth.
    blended_meshlets: Vec<(f32, VisibleMeshlet)>,
    vertices: VertexCache,
    queue: TriangleQueue,
    micro_queue: MicroQueue,
    /// Bit mask of the cells that the queued triangles may overlap.
    queued_cells: u32,
    setup: TriangleSetup,
    triangle_blocks: TriangleBlockList,
    /// Indices of the instances with at least one rasterized meshlet, ascending.
    pub rasterized_instances: Vec<u32>,
    pub fragments: FragmentList,
    /// The index of the instance of each [`Fragment::draw_index`](crate::raster::Fragment::draw_index).
    pub blended_instances: Vec<u32>,
}

impl Rasterizer {
    /// Finds the closest opaque or alpha-tested triangle at each sample of `tile`. `shader` is used only for alpha
    /// tests.
    pub fn rasterize_opaque<S: Simd>(&mut self, simd: S, tile: &Tile, surfaces: Surfaces, shader: &mut Shader) {
        (self.surfaces, self.has_centers) = (surfaces, surfaces == Surfaces::OpaqueWithCenters);
        self.collect_meshlets(tile);
        if self.has_centers {
            self.centers.clear(SamplePattern::One, tile.pass.view_transform.far);
        }
        self.visibility.clear(tile.pass.tiling.samples, tile.pass.view_transform.far);
        self.rasterized_instances.clear();
        self.triangles_drawn = 0;
        self.rasterize_meshlets(simd, tile, 0, shader);
        self.flush_queue(simd, tile);
        self.rasterized_instances.sort_unstable();
        self.rasterized_instances.dedup();
    }

    /// Returns the visibility at the pixel centers after [`Surfaces::OpaqueWithCenters`], or `None` if it needs a
    /// separate pass with [`Surfaces::Aov`]: if a surface needs an alpha test, a meshlet is occluded only at the MSAA
    /// samples, or two triangles have equal depth at a center, where the draw order decides.
    pub fn get_centers(&self) -> Option<&VisibilityBuffer> {
        self.has_centers.then_some(&self.centers)
    }

    /// Sorts and rasterizes `self.opaque_meshlets[first..]`.
    fn rasterize_meshlets<S: Simd>(&mut self, simd: S, tile: &Tile, first: usize, shader: &mut Shader) {
        self.opaque_meshlets[first..].sort_unstable_by_key(VisibleMeshlet::sort_key);
        let mut next_index = self.find_next_unoccluded(simd, tile, first);
        while let Some(index) = next_index {
            let meshlet = self.opaque_meshlets[index];
            // The meshlet passed the Hi-Z test when it was found, and only a flush since then can have occluded it.
            let is_occluded = index > first && self.count_queued() == 0 && !self.passes_hiz_test(simd, tile, &meshlet);
            next_index = self.find_next_unoccluded(simd, tile, index + 1);
            match meshlet.meshlet_index {
                _ if is_occluded => {}
                VisibleMeshlet::DEFERRED_INSTANCE => {
                    self.rasterize_deferred_instance(simd, tile, meshlet.instance_index, shader)
                }
                _ => {
                    let prefetcher =
                        MeshletPrefetcher::new(tile, &meshlet, next_index.map(|index| &self.opaque_meshlets[index]));
                    self.rasterize_meshlet(simd, tile, (&meshlet, &prefetcher), shader)
                }
            }
        }
    }

    /// Culls the meshlets of a deferred instance, and rasterizes those that overlap `tile`.
    fn rasterize_deferred_instance<S: Simd>(&mut self, simd: S, tile: &Tile, instance_index: u32, shader: &mut Shader) {
        let (first, group_count) = (self.opaque_meshlets.len(), tile.pass.mesh(instance_index).meshlet_groups.len());
        let mut emit =
            |meshlet: VisibleMeshlet| self.opaque_meshlets.extend(meshlet.overlaps(tile.rect).then_some(meshlet));
        tile.pass.culler().cull_groups(simd, instance_index as usize, 0..group_count, &mut emit);
        self.rasterize_meshlets(simd, tile, first, shader);
        self.opaque_meshlets.truncate(first);
    }

    fn rasterize_meshlet<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        source @ (meshlet, _): (&VisibleMeshlet, &MeshletPrefetcher),
        shader: &mut Shader,
    ) {
        if self.rasterized_instances.last() != Some(&meshlet.instance_index) {
            self.rasterized_instances.push(meshlet.instance_index);
        }
        let view_data = tile.pass.instance(meshlet.instance_index).1;
        let cutoff = match view_data.alpha_mode {
            AlphaMode::Mask { cutoff } => Some(cutoff),
            AlphaMode::Blend if !view_data.is_transmissive => Some(MIN_AOV_ALPHA),
            AlphaMode::Blend | AlphaMode::Opaque => None,
        };
        if let Some(cutoff) = cutoff {
            self.has_centers = false;
            self.flush_queue(simd, tile);
            self.enqueue(simd, tile, source, false);
            return self.rasterize_alpha_tested(simd, tile, meshlet.instance_index, cutoff, shader);
        }
        self.enqueue(simd, tile, source, true);
        let [width, height] = meshlet.rect().clip_to_tile(tile.rect).size();
        // Triangles of small meshlets accumulate, so that few lanes are idle.
        if self.count_queued() >= MAX_QUEUED_BEFORE_MESHLET || width * height >= FLUSH_PIXEL_AREA {
            self.flush_queue(simd, tile);
        }
    }

    /// Returns whether the last [`Rasterizer::rasterize_opaque`] left blended surfaces to draw.
    pub fn has_blended(&self) -> bool {
        !self.blended_meshlets.is_empty()
    }

    /// Returns whether the last [`Rasterizer::rasterize_opaque`] drew a blended surface into the visibility buffer.
    pub fn has_blended_in_opaque(&self) -> bool {
        self.opaque_meshlets.iter().any(|meshlet| meshlet.is_blended)
    }

    /// Returns whether the backdrop has blended surfaces in `tile`.
    pub fn has_blended_in_backdrop(&mut self, tile: &Tile) -> bool {
        self.surfaces = Surfaces::Backdrop;
        self.collect_meshlets(tile);
        self.has_blended()
    }

    /// Lists the fragments of the blended surfaces in front of the opaque ones, roughly from front to back.
    pub fn rasterize_blended<S: Simd>(&mut self, simd: S, tile: &Tile) {
        self.has_centers = false;
        self.fragments.clear();
        self.blended_instances.clear();
        for index in 0..self.blended_meshlets.len() {
            let meshlet = self.blended_meshlets[index].1;
            if self.passes_hiz_test(simd, tile, &meshlet) {
                self.enqueue(simd, tile, (&meshlet, &MeshletPrefetcher::new(tile, &meshlet, None)), false);
            }
            let is_last_of_instance =
                self.blended_meshlets.get(index + 1).is_none_or(|next| next.1.instance_index != meshlet.instance_index);
            if is_last_of_instance && self.queue.len() > 0 {
                self.flush_blended_queue(simd, tile, self.blended_instances.len() as u32);
                self.blended_instances.push(meshlet.instance_index);
            }
        }
        self.queued_cells = 0;
    }

    /// Collects the meshlets that overlap `tile`. Their order in the bins depends on the thread count, so both lists
    /// must be sorted by a unique key before use.
    fn collect_meshlets(&mut self, tile: &Tile) {
        self.opaque_meshlets.clear();
        self.blended_meshlets.clear();
        tile.pass.bins.for_each_overlapping(&tile.pass.tiling, tile.rect, |meshlet| {
            let (instance, view_data) = tile.pass.instance(meshlet.instance_index);
            let is_blended = match self.surfaces {
                Surfaces::Backdrop if view_data.is_transmissive => return,
                Surfaces::Transmissive if !view_data.is_transmissive => return,
                Surfaces::Opaque | Surfaces::OpaqueWithCenters | Surfaces::Backdrop => meshlet.is_blended,
                Surfaces::Transmissive => false,
                Surfaces::Aov => meshlet.is_blended && instance.object_id == 0,
            };
            if is_blended {
                self.has_centers &= instance.object_id == 0;
                self.blended_meshlets.push((-estimate_inverse_depth(tile, instance, view_data), meshlet));
            } else {
                self.opaque_meshlets.push(meshlet);
            }
        });
        let unique_key = |meshlet: &VisibleMeshlet| (meshlet.instance_index, meshlet.meshlet_index);
        self.blended_meshlets
            .sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| unique_key(&b.1).cmp(&unique_key(&a.1))));
    }

    /// Returns the index of the first opaque meshlet at or after `first` that passes the Hi-Z test.
    #[inline(never)]
    fn find_next_unoccluded<S: Simd>(&mut self, simd: S, tile: &Tile, first: usize) -> Option<usize> {
        kernel!(simd, {
            for (index, meshlet) in self.opaque_meshlets.iter().enumerate().skip(first) {
                let rect = meshlet.rect().clip_to_tile(tile.rect);
                if self.visibility.passes_hiz_test(simd, rect, meshlet.max_inverse_depth) {
                    return Some(index);
                }
                self.has_centers = self.has_centers && !test_hiz(simd, tile, meshlet, &mut self.centers);
            }
            None
        })
    }

    fn passes_hiz_test<S: Simd>(&mut self, simd: S, tile: &Tile, meshlet: &VisibleMeshlet) -> bool {
        let passes = test_hiz(simd, tile, meshlet, &mut self.visibility);
        self.has_centers = self.has_centers && (passes || !test_hiz(simd, tile, meshlet, &mut self.centers));
        passes
    }

    fn count_queued(&self) -> usize {
        self.queue.len() + self.micro_queue.len()
    }

    fn enqueue<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        source @ (meshlet, _): (&VisibleMeshlet, &MeshletPrefetcher),
        is_opaque: bool,
    ) {
        let initial_count = self.count_queued();
        let allows_micro = is_opaque && tile.pass.tiling.samples == SamplePattern::One;
        let queues = (&mut self.queue, allows_micro.then_some(&mut self.micro_queue));
        self.triangles_drawn += u64::from(process_meshlet(simd, tile, source, &mut self.vertices, queues));
        if self.count_queued() > initial_count {
            self.queued_cells |= meshlet.rect().clip_to_tile(tile.rect).cell_mask();
        }
    }

    /// Sets up the 16 queued triangles that start at `first`, and lists the blocks that they may cover.
    #[inline(never)]
    fn set_up_triangles<S: Simd>(&mut self, simd: S, tile: &Tile, first: usize, is_opaque: bool) {
        kernel!(simd, {
            let triangles = self.queue.load(simd, first);
            let valid = LANE_INDICES.load(simd).simd_lt((self.queue.len() - first).min(LANES) as i32);
            self.setup.compute_functions(tile.pass.tiling.samples, &triangles, valid);
            let (triangles, center_hiz) =
                ((&self.setup, &triangles.compute_bounds(tile), valid), self.has_centers.then_some(self.centers.hiz()));
            self.triangle_blocks.update(triangles, is_opaque, &mut self.visibility, center_hiz);
            self.visibility.initialize_cells(self.queued_cells);
            if self.has_centers {
                self.centers.initialize_cells(self.queued_cells);
            }
        });
    }

    fn finish_flush(&mut self) {
        self.centers.mark_hiz_dirty(self.queued_cells);
        self.visibility.mark_hiz_dirty(std::mem::take(&mut self.queued_cells));
        self.queue.clear();
    }

    fn flush_queue<S: Simd>(&mut self, simd: S, tile: &Tile) {
        for first in (0..self.queue.len()).step_by(LANES) {
            self.set_up_triangles(simd, tile, first, true);
            match tile.pass.tiling.samples {
                SamplePattern::One => {
                    rasterize_blocks::<S, 1>(simd, &self.setup, &self.triangle_blocks, &mut self.visibility)
                }
                SamplePattern::Four if self.has_centers => {
                    let buffers = [&mut self.visibility, &mut self.centers];
                    self.has_centers = rasterize_blocks_with_centers(simd, &self.setup, &self.triangle_blocks, buffers);
                }
                SamplePattern::Four => {
                    rasterize_blocks::<S, 4>(simd, &self.setup, &self.triangle_blocks, &mut self.visibility)
                }
            }
        }
        if self.micro_queue.len() > 0 {
            self.micro_queue.flush(simd, self.queued_cells, &mut self.visibility);
        }
        self.finish_flush();
    }

    /// Rasterizes the queue, discarding the samples that fail the alpha test against `cutoff`.
    #[inline(never)]
    fn rasterize_alpha_tested<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        instance_index: u32,
        cutoff: f32,
        shader: &mut Shader,
    ) {
        let state = shader.begin_instance(tile, instance_index, None);
        for first in (0..self.queue.len()).step_by(LANES) {
            self.set_up_triangles(simd, tile, first, false);
            let mut next = 0;
            while next < self.triangle_blocks.as_slice().len() {
                next += self.batch_visible_pixels(simd, next, &state, &mut shader.batch);
                shader.test_alpha(simd, &state, instance_index, cutoff);
                let (batch, visibility, setup) = (&shader.batch, &mut self.visibility, &self.setup);
                kernel!(simd, {
                    for span in batch.spans() {
                        let sample_masks = Some(batch.get_sample_masks(simd, span));
                        match visibility.sample_count() {
                            1 => visibility.rasterize_block::<S, 1, false>(
                                simd,
                                setup,
                                span.triangle_block,
                                sample_masks,
                            ),
                            _ => visibility.rasterize_block::<S, MAX_SAMPLES, false>(
                                simd,
                                setup,
                                span.triangle_block,
                                sample_masks,
                            ),
                        }
                    }
                });
                shader.batch.clear();
            }
        }
        self.finish_flush();
    }

    fn flush_blended_queue<S: Simd>(&mut self, simd: S, tile: &Tile, draw_index: u32) {
        self.queue.sort_front_to_back();
        match tile.pass.tiling.samples {
            SamplePattern::One => self.list_fragments::<S, 1>(simd, tile, draw_index),
            SamplePattern::Four => self.list_fragments::<S, MAX_SAMPLES>(simd, tile, draw_index),
        }
        self.queued_cells = 0;
        self.queue.clear();
    }

    #[inline(never)]
    fn list_fragments<S: Simd, const SAMPLES: usize>(&mut self, simd: S, tile: &Tile, draw_index: u32) {
        kernel!(simd, {
            self.visibility.initialize_cells(self.queued_cells);
            for first in (0..self.queue.len()).step_by(LANES) {
                let (triangles, count) = (self.queue.load(simd, first), (self.queue.len() - first).min(LANES));
                self.setup.compute_functions(
                    tile.pass.tiling.samples,
                    &triangles,
                    LANE_INDICES.load(simd).simd_lt(count as i32),
                );
                let cell_test = CellTest::new(simd, &self.setup, &triangles.compute_bounds(tile), SAMPLES);
                self.fragments.extend::<S, SAMPLES>(
                    simd,
                    (&self.setup, &cell_test, count),
                    &self.visibility,
                    draw_index,
                );
            }
        });
    }

    /// Appends to `batch` the pixels that pass the coverage and depth tests, starting at triangle block `first`, until
    /// the batch is full. Returns the number of triangle blocks consumed.
    fn batch_visible_pixels<S: Simd>(&self, simd: S, first: usize, state: &ShadingState, batch: &mut Batch) -> usize {
        match self.visibility.sample_count() {
            1 => self.batch_visible_pixels_kernel::<S, 1>(simd, first, state.is_lines_or_points(), batch),
            _ => self.batch_visible_pixels_kernel::<S, MAX_SAMPLES>(simd, first, state.is_lines_or_points(), batch),
        }
    }

    #[inline(never)]
    fn batch_visible_pixels_kernel<S: Simd, const SAMPLES: usize>(
        &self,
        simd: S,
        first: usize,
        is_lines_or_points: bool,
        batch: &mut Batch,
    ) -> usize {
        let (triangle_blocks, setup, visibility) =
            (&self.triangle_blocks.as_slice()[first..], &self.setup, &self.visibility);
        kernel!(simd, {
            let mut sample_masks = [Coverage::EMPTY; LANES];
            for (first, triangle_blocks) in (0..).step_by(LANES).zip(triangle_blocks.chunks(LANES)) {
                // All 16 are tested before any is pushed, so that no branch waits for the result of a test.
                for (sample_masks, &triangle_block) in sample_masks.iter_mut().zip(triangle_blocks) {
                    *sample_masks = visibility.test_block::<S, SAMPLES>(simd, setup, triangle_block);
                }
                for (consumed, (&coverage, &triangle_block)) in (first..).zip(sample_masks.iter().zip(triangle_blocks))
                {
                    if batch.is_full() {
                        return consumed;
                    }
                    let id = setup.ids.0[triangle_block.triangle_lane()];
                    batch.push_triangle(simd, triangle_block, coverage, id, is_lines_or_points);
                }
            }
            triangle_blocks.len()
        })
    }
}

/// Returns whether `meshlet` may be in front of a sample of `visibility`.
#[inline(never)]
fn test_hiz<S: Simd>(simd: S, tile: &Tile, meshlet: &VisibleMeshlet, visibility: &mut VisibilityBuffer) -> bool {
    kernel!(simd, {
        visibility.passes_hiz_test(simd, meshlet.rect().clip_to_tile(tile.rect), meshlet.max_inverse_depth)
    })
}

/// Returns the inverse depth by which a blended instance is first sorted in `tile`: that of its center or, if it is
/// flat, that of its plane at the tile's center, which orders parallel cards exactly.
fn estimate_inverse_depth(tile: &Tile, instance: &Instance, view_data: &InstanceViewData) -> f32 {
    let (view_transform, ClipRows { z, w, .. }) =
        (&tile.pass.view_transform, tile.pass.view_transform.clip_from_camera);
    let center = view_data.camera_from_object.transform_point3(instance.mesh.bounds().center());
    let center_inverse_depth = z.dot(center.extend(1.0)) / w.dot(center.extend(1.0)).max(f32::MIN_POSITIVE);
    let Some((point, normal)) = instance.mesh.find_plane() else { return center_inverse_depth };
    let (point, normal) =
        (view_data.camera_from_object.transform_point3(point), view_data.compute_normal_matrix() * normal);
    let pixel = Vec2::from([0, 1].map(|axis| tile.origin[axis] as f32 + 0.5 * tile.size[axis] as f32));
    let image_point = (pixel - view_transform.principal_point) / view_transform.focal_length * Vec2::new(1.0, -1.0);
    let inverse_depth = match view_transform.is_perspective {
        true => z.w * normal.dot(image_point.extend(-1.0)) / normal.dot(point),
        false => z.z * normal.dot(point - image_point.extend(0.0)) / normal.z + z.w,
    };
    if inverse_depth.is_finite() { inverse_depth } else { center_inverse_depth }
}
