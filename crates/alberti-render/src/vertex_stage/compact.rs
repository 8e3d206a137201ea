//! The vertex stage for meshlets that are small on screen. Their x and y coordinates share 32 bits, which halves the
//! work of assembling and culling triangles, and their micro-triangles go to a queue of their own.

use super::{MeshletPrefetcher, RasterState, get_first_id, project_and_snap, transform_to_clip};
use crate::cull::VisibleMeshlet;
use crate::pass::Tile;
use crate::raster::{
    MAX_MICRO_SIZE, MicroQueue, MicroTrianglePacket, TrianglePacket, TriangleQueue, compute_narrow_double_area,
    find_nonnegative,
};
use crate::tiling::{ANCHOR_PIXEL, SamplePattern};
use crate::view_transform::{SUBPIXEL_BITS, SUBPIXELS_PER_PIXEL};
use alberti_asset::{MAX_MESHLET_TRIANGLES, MAX_MESHLET_VERTICES};
use alberti_core::simd::*;

/// With MSAA, the triangles of a meshlet whose bounds cover at most this many pixels often fall between the samples, so
/// they are tested against each sample position.
const MAX_PIXELS_FOR_SAMPLE_TEST: i32 = 200;

/// For each vertex, its packed x and y in subpixels from the meshlet's first pixel, and the bits of its inverse depth.
/// Any 8-bit index can load 16 bytes without a bounds check.
#[repr(align(64))]
pub struct CompactVertices([i32; 2 * 256 + 2]);

impl Default for CompactVertices {
    fn default() -> Self {
        Self([0; _])
    }
}

impl CompactVertices {
    /// Gathers the vertex `triangle_vertex` (0, 1 or 2) of 16 triangles.
    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, indices: &[[u8; 4]; LANES], triangle_vertex: usize) -> (Pairs<S>, Ints<S>) {
        let [position, inverse_depth, ..] = transpose_in_blocks(load_blocks(
            simd,
            #[inline(always)]
            |lane| {
                let values = &self.0[2 * usize::from(load_scalar(&indices[lane][triangle_vertex]))..];
                *values.first_chunk().expect("the array is padded")
            },
        ));
        (position.bitcast(), inverse_depth)
    }
}

/// Returns values that are negative where either element of a pair is.
#[inline(always)]
fn merge_signs<S: Simd>(pairs: Pairs<S>) -> Ints<S> {
    let bits: Ints<S> = pairs.bitcast();
    bits | bits << 16
}

/// Returns a bit mask of the boxes, in subpixels from any pixel center, that contain an MSAA sample or a pixel center.
#[inline(always)]
fn find_boxes_with_samples<S: Simd>(min: Pairs<S>, max: Pairs<S>) -> u16 {
    let (simd, extent) = (min.simd, max - min);
    // A box contains a position if its extent covers the distance from its maximum back to the position, on both axes.
    let mut misses = merge_signs(extent - (max & (SUBPIXELS_PER_PIXEL - 1) as i16));
    for &offset in SamplePattern::Four.offsets() {
        misses &= merge_signs(extent - ((max - splat_pair(simd, offset)) & (SUBPIXELS_PER_PIXEL - 1) as i16));
    }
    find_nonnegative(misses)
}

/// [`process_meshlet`](super::process_meshlet) for triangles, if [`VisibleMeshlet::is_compact`].
#[inline(never)]
pub fn process_meshlet<S: Simd>(
    simd: S,
    tile: &Tile,
    (meshlet, prefetcher): (&VisibleMeshlet, &MeshletPrefetcher),
    vertices: &mut CompactVertices,
    (queue, mut micro_queue): (&mut TriangleQueue, Option<&mut MicroQueue>),
) -> u32 {
    let (instance, view_data) = tile.pass.instance(meshlet.instance_index);
    let (mesh, meshlet_index) = (view_data.mesh(instance), meshlet.meshlet_index as usize);
    let (counts, rect, first_id) = (mesh.meshlets[meshlet_index], meshlet.rect(), get_first_id(tile, meshlet));
    let positions = mesh.position_u[meshlet_index * MAX_MESHLET_VERTICES..].as_chunks::<LANES>().0;
    let triangles = mesh.triangles[meshlet_index * MAX_MESHLET_TRIANGLES..].as_chunks::<LANES>().0;
    // The meshlet's first pixel in tile coordinates, and its center in subpixels from the anchor.
    let reference = [rect.columns[0] - tile.origin[0], rect.rows[0] - tile.origin[1]];
    let offset = [0, 1].map(|axis| (reference[axis] - ANCHOR_PIXEL[axis]) * SUBPIXELS_PER_PIXEL);
    let (raster_state, max_offset) = (RasterState::for_triangles(view_data), tile.pass.tiling.samples.max_offset());
    let (origin, clip_from_object) = ([0, 1].map(|axis| tile.anchor[axis] + offset[axis]), view_data.clip_from_object);
    let tests_samples = max_offset > 0 && rect.size().iter().product::<i32>() <= MAX_PIXELS_FOR_SAMPLE_TEST;
    let first_tile_limit = tile.origin.map(|origin| if origin == 0 { i32::from(i16::MIN / 2) } else { 0 });
    kernel!(simd, {
        let mut prefetch_step = 0;
        let positions = &positions[..usize::from(counts.vertex_count).div_ceil(LANES)];
        for (positions, records) in positions.iter().zip(vertices.0.as_chunks_mut::<{ 2 * LANES }>().0) {
            prefetcher.run_step(prefetch_step);
            prefetch_step += 1;
            let [x, y, inverse_depth] = project_and_snap(origin, transform_to_clip(simd, positions, &clip_from_object));
            let (low, high) = pack_pairs(x, y).bitcast::<Ints<S>>().interleave(inverse_depth);
            low.store_slice(&mut records[..LANES]);
            high.store_slice(&mut records[LANES..]);
        }

        let (last_pixel, first_tile_limit) = (splat_pair(simd, tile.size) - 1, splat_pair(simd, first_tile_limit));
        let clockwise_mask = splat_i32(simd, -i32::from(raster_state.draws_clockwise));
        let counterclockwise_mask = splat_i32(simd, -i32::from(raster_state.draws_counterclockwise));
        let (reference, mut triangle_count) = (splat_pair(simd, reference), 0);
        for (batch, indices) in triangles[..usize::from(counts.triangle_count).div_ceil(LANES)].iter().enumerate() {
            prefetcher.run_step(prefetch_step + batch);
            let ((a, a_depth), (b, b_depth), (c, c_depth)) = (
                vertices.gather(simd, indices, 0),
                vertices.gather(simd, indices, 1),
                vertices.gather(simd, indices, 2),
            );
            let (min, max) = (a.min(b).min(c), a.max(b).max(c));
            let first = ((min + (SUBPIXELS_PER_PIXEL - 1 - max_offset) as i16) >> SUBPIXEL_BITS) + reference;
            let last = ((max + max_offset as i16) >> SUBPIXEL_BITS) + reference;
            let (edges, first_pixel) = ([b - a, c - a], first.max(0));
            let span = last.min(last_pixel) - first_pixel;
            let area = compute_narrow_double_area(edges);
            // It is positive for a face that is drawn. Unused triangles have no area.
            let drawn_area = (area & clockwise_mask).max(-area & counterclockwise_mask);
            let mut visible = find_nonnegative(merge_signs(span) | (drawn_area - 1));
            if tests_samples {
                visible &= find_boxes_with_samples(min, max);
            }
            if visible == 0 {
                continue;
            }
            triangle_count += (visible & find_nonnegative(merge_signs(first - first_tile_limit))).count_ones();

            let ids = LANE_INDICES.load(simd) + first_id.wrapping_add((batch * LANES) as i32);
            let (inverse_depth, mut remaining) = ([a_depth, b_depth, c_depth], visible);
            if let Some(micro_queue) = &mut micro_queue {
                let is_micro = visible & find_nonnegative(merge_signs(-span + (MAX_MICRO_SIZE - 1) as i16));
                let origin = a - ((first_pixel - reference) << SUBPIXEL_BITS);
                micro_queue
                    .push(&MicroTrianglePacket { origin, edges, first_pixel, span, inverse_depth, ids }, is_micro);
                remaining &= !is_micro;
            }
            if remaining != 0 {
                let (a, b, c) = (unpack_pairs(a), unpack_pairs(b), unpack_pairs(c));
                let x = [a[0] + offset[0], b[0] + offset[0], c[0] + offset[0]];
                let y = [a[1] + offset[1], b[1] + offset[1], c[1] + offset[1]];
                queue.push(&TrianglePacket { x, y, inverse_depth, ids }, remaining);
            }
        }
        let batch_count = usize::from(counts.triangle_count).div_ceil(LANES);
        (prefetch_step + batch_count..MeshletPrefetcher::STEP_COUNT).for_each(|step| prefetcher.run_step(step));
        triangle_count
    })
}
