//! Shadow lookups for a batch of points: the choice of map, level and page, and the depth test.

use super::Shadow;
use super::light_cameras::MAX_MAPS;
use super::map::{BASE_SIZE, MAX_LEVEL, PAGE_COORDINATE_BITS, ShadowMap};
use super::page::{FILTER_CENTER, PAGE_STRIDE, Page, ShadowQuery, WINDOW_SIZE};
use super::page_pool::{OverflowCache, PagePool};
use super::page_renderer::PageRenderer;
use super::transform::ShadowTransform;
use crate::lattice::compute_differences;
use crate::varyings::{MAX_PACKETS, Varyings, load_pair};
use crate::view::Instance;
use alberti_core::simd::*;

/// Maximum filter width, in texels: the widest box that always fits in 4×4 texels.
const MAX_FILTER_WIDTH: f32 = 3.0;
/// Bounds of half the filter width, in texels, that the filter weights support.
const MIN_FILTER_RADIUS: f32 = 0.5;
const MAX_FILTER_RADIUS: f32 = 1.5;
/// Keeps a filter origin strictly below the page stride despite rounding, in texels.
const PAGE_EDGE_MARGIN: f32 = 0.001;
/// The layout of an `f32`, for base-2 logarithms and powers by bit manipulation.
const MANTISSA_BITS: u32 = 23;
const EXPONENT_BIAS: i32 = 127;

/// The factor of a lattice point whose neighborhood is neither fully lit nor fully shadowed.
pub const UNDECIDED: f32 = 0.5;
/// The greatest extent of a lattice's cell, in texels, at which the bounds of a page still apply to it.
const MAX_PAGE_BOUNDS_EXTENT: f32 = 32.0;

/// The buffers of one thread for sampling shadow maps.
#[derive(Default)]
pub struct ShadowSampler {
    queries: [ShadowQuery; MAX_PACKETS],
    /// The page key of each point.
    page_keys: [SimdArray<i32>; MAX_PACKETS],
    /// Whether the points are those of lattices.
    is_classifying: bool,
    /// For each lattice point, the larger side of the bounding box of it and its neighbors, in texels.
    lattice_extents: [SimdArray<f32>; MAX_PACKETS],
    page_renderer: Option<Box<PageRenderer>>,
    overflow_cache: OverflowCache,
}

impl ShadowSampler {
    /// Like [`ShadowSampler::apply`] for `lattices`, with a factor of 1 or 0 only where that holds for all the texels
    /// between a point and its neighbors, and [`UNDECIDED`] elsewhere.
    pub fn classify<S: Simd>(
        &mut self,
        simd: S,
        shadow: Shadow,
        instances: &[Instance],
        run_mask: u32,
        lattices: &[Varyings],
        factors: &mut [SimdArray<f32>; MAX_PACKETS],
    ) {
        self.is_classifying = true;
        self.apply(simd, shadow, instances, run_mask, lattices, factors);
        self.is_classifying = false;
    }

    /// Multiplies `weights` by the shadow factor for the packets in `packet_mask`, and returns a mask of those that
    /// still receive light. The normals in `varyings` must have unit length.
    pub fn apply<S: Simd>(
        &mut self,
        simd: S,
        shadow: Shadow,
        instances: &[Instance],
        packet_mask: u32,
        varyings: &[Varyings],
        weights: &mut [SimdArray<f32>; MAX_PACKETS],
    ) -> u32 {
        let Shadow { transforms, maps, pool } = shadow;
        match (transforms.is_perspective, transforms.map_count > 1) {
            (false, false) => self.project_to_light::<S, false, false>(simd, transforms.maps[0], packet_mask, varyings),
            (true, false) => self.project_to_light::<S, true, false>(simd, transforms.maps[0], packet_mask, varyings),
            (false, true) => {
                return self.sample_maps::<S, false>(simd, shadow, instances, packet_mask, varyings, weights);
            }
            (true, true) => {
                return self.sample_maps::<S, true>(simd, shadow, instances, packet_mask, varyings, weights);
            }
        }
        self.sample_pages(simd, &maps[0], pool, instances, (packet_mask, &[u16::MAX; _]), weights)
    }

    /// [`ShadowSampler::apply`] for a light with several maps: samples each map for the lanes that select it.
    #[inline(never)]
    fn sample_maps<S: Simd, const IS_PERSPECTIVE: bool>(
        &mut self,
        simd: S,
        Shadow { transforms, maps, pool }: Shadow,
        instances: &[Instance],
        packet_mask: u32,
        varyings: &[Varyings],
        weights: &mut [SimdArray<f32>; MAX_PACKETS],
    ) -> u32 {
        kernel!(simd, {
            let (mut lane_masks, mut packet_masks) = ([[0; MAX_PACKETS]; MAX_MAPS], [0_u32; MAX_MAPS]);
            for packet in iter_set_bits(packet_mask) {
                let map_indices = transforms.select_map::<S, IS_PERSPECTIVE>(simd, &varyings[packet]);
                let (indices, mut remaining) =
                    (SimdArray(map_indices.into()), mask_to_bits(weights[packet].load(simd).simd_gt(0.0)));
                while remaining != 0 {
                    let map_index: i32 = indices.0[remaining.trailing_zeros() as usize % LANES];
                    let lanes = remaining & mask_to_bits(map_indices.simd_eq(map_index));
                    lane_masks[map_index as usize][packet] = lanes;
                    packet_masks[map_index as usize] |= 1 << packet;
                    remaining &= !lanes;
                }
            }
            let mut lit_mask = 0;
            for (map_index, packet_mask) in packet_masks.into_iter().enumerate().filter(|&(_, mask)| mask != 0) {
                self.project_to_light::<S, IS_PERSPECTIVE, true>(
                    simd,
                    transforms.maps[map_index],
                    packet_mask,
                    varyings,
                );
                let points = (packet_mask, &lane_masks[map_index]);
                lit_mask |= self.sample_pages(simd, &maps[map_index], pool, instances, points, weights);
            }
            lit_mask
        })
    }

    /// Computes the level, page, texel position and inverse depth of each point in the shadow map.
    #[inline(never)]
    fn project_to_light<S: Simd, const IS_PERSPECTIVE: bool, const HAS_MANY_MAPS: bool>(
        &mut self,
        simd: S,
        transform: ShadowTransform,
        packet_mask: u32,
        varyings: &[Varyings],
    ) {
        let (queries, page_keys, texel_size_recip) =
            (&mut self.queries, &mut self.page_keys, transform.texel_size.recip());
        let (is_classifying, lattice_extents) = (self.is_classifying, &mut self.lattice_extents);
        kernel!(simd, {
            let one = splat_f32(simd, 1.0);
            for packet in iter_set_bits(packet_mask) {
                let (point, filter_width) =
                    transform.apply_bias::<S, IS_PERSPECTIVE, HAS_MANY_MAPS>(simd, &varyings[packet]);
                let (query, w_recip) = (
                    &mut queries[packet % MAX_PACKETS],
                    if IS_PERSPECTIVE { one / point.dot_affine_row(transform.w) } else { one },
                );
                query.filter_radius.store(filter_width * texel_size_recip * w_recip);
                for (row, stored) in
                    transform.rows.into_iter().zip(query.filter_origin.iter_mut().chain([&mut query.inverse_depth]))
                {
                    stored.store(point.dot_affine_row(row) * w_recip);
                }
            }
            // Up to here, positions and filter widths are in texels of level 0.
            for packet in iter_set_bits(packet_mask) {
                // The finest level at which the filter is at most `MAX_FILTER_WIDTH` texels wide, from the exponent of
                // the ratio.
                let (query, width) =
                    (&queries[packet % MAX_PACKETS], queries[packet % MAX_PACKETS].filter_radius.load(simd));
                let level = (-((width * (1.0 / MAX_FILTER_WIDTH)).bitcast::<Ints<S>>() >> MANTISSA_BITS)
                    + (EXPONENT_BIAS - 1))
                    .clamp(0, MAX_LEVEL);
                let zoom = ((level + EXPONENT_BIAS) << MANTISSA_BITS).bitcast::<Floats<S>>();
                if is_classifying {
                    let [column, row] = load_pair(simd, &query.filter_origin);
                    let ([a, b], [c, d]) = (compute_differences(column), compute_differences(row));
                    let extent = (a.abs() + b.abs()).max_deterministic(c.abs() + d.abs());
                    lattice_extents[packet % MAX_PACKETS].store(extent * zoom);
                }
                let (mut filter_origin, mut page_key) = ([one; 2], level);
                for (axis, origin) in filter_origin.iter_mut().enumerate() {
                    let (position, stride) = (
                        (query.filter_origin[axis].load(simd).min_deterministic(BASE_SIZE as f32) * zoom
                            - FILTER_CENTER)
                            .max_deterministic(0.0),
                        PAGE_STRIDE[axis] as f32,
                    );
                    let page = (position * stride.recip()).floor();
                    *origin = (position - page * stride).clamp_deterministic(0.0, stride - PAGE_EDGE_MARGIN);
                    page_key = page_key << PAGE_COORDINATE_BITS | page.to_ints();
                }
                queries[packet % MAX_PACKETS].set_filter_origin(filter_origin);
                queries[packet % MAX_PACKETS]
                    .filter_radius
                    .store((width * zoom * 0.5).clamp_deterministic(MIN_FILTER_RADIUS, MAX_FILTER_RADIUS));
                page_keys[packet % MAX_PACKETS].store(page_key);
            }
        });
    }

    /// Multiplies `weights` by the shadow factor in the lanes that `lane_masks` selects. Returns a mask of the packets in
    /// which one of those still receives light.
    #[inline(never)]
    fn sample_pages<S: Simd>(
        &mut self,
        simd: S,
        map: &ShadowMap,
        pool: &PagePool,
        instances: &[Instance],
        (packet_mask, lane_masks): (u32, &[u16; MAX_PACKETS]),
        weights: &mut [SimdArray<f32>; MAX_PACKETS],
    ) -> u32 {
        let Self { queries, page_keys, is_classifying, lattice_extents, page_renderer, overflow_cache } = self;
        kernel!(simd, {
            // Neighboring packets read the same few pages, so a 2×2 direct-mapped cache saves most lookups.
            let mut page_cache: [Option<(i32, &Page)>; 4] = [None; 4];
            let (zero, mut lit_mask) = (splat_f32(simd, 0.0), 0);
            for packet in iter_set_bits(packet_mask) {
                let (query, page_keys) = (&queries[packet % MAX_PACKETS], &page_keys[packet % MAX_PACKETS]);
                let mut weight = weights[packet % MAX_PACKETS].load(simd);
                let mut remaining = lane_masks[packet % MAX_PACKETS] & mask_to_bits(weight.simd_gt(0.0));
                // The points to which the bounds of a page apply, and those of a window.
                let mut in_range = [u16::MAX; 2];
                if *is_classifying {
                    let extent = lattice_extents[packet % MAX_PACKETS].load(simd);
                    in_range = [
                        mask_to_bits(extent.simd_le(MAX_PAGE_BOUNDS_EXTENT)),
                        mask_to_bits(extent.simd_le(WINDOW_SIZE as f32)),
                    ];
                }
                while remaining != 0 {
                    let page_key = page_keys.0[remaining.trailing_zeros() as usize % LANES];
                    let page = match &mut page_cache
                        [(page_key & 1 | page_key >> (PAGE_COORDINATE_BITS - 1) & 2) as usize]
                    {
                        Some((cached_key, page)) if *cached_key == page_key => *page,
                        slot => match map.get_or_render_page(simd, instances, page_key, pool, page_renderer) {
                            Some(page) => slot.insert((page_key, page)).1,
                            None => {
                                overflow_cache.get_or_render_page(simd, instances, (map, page_key), pool, page_renderer)
                            }
                        },
                    };
                    let in_page = remaining & mask_to_bits(page_keys.load(simd).simd_eq(page_key));
                    let [lit, mut shadowed] =
                        page.classify_by_page_bounds(simd, query).map(|points| points & in_range[0]);
                    let mut undecided = in_page & !(lit | shadowed);
                    if undecided & in_range[1] != 0 {
                        let [lit, newly_shadowed] =
                            page.classify_by_slabs(simd, query).map(|points| points & in_range[1]);
                        (shadowed, undecided) =
                            (shadowed | undecided & newly_shadowed, undecided & !(lit | newly_shadowed));
                    }
                    if undecided != 0 {
                        let factor =
                            if *is_classifying { splat_f32(simd, UNDECIDED) } else { page.filter_pcf(simd, query) };
                        weight = mask_from_bits(simd, undecided).select(weight * factor, weight);
                    }
                    weight = mask_from_bits(simd, in_page & shadowed).select(zero, weight);
                    remaining &= !in_page;
                }
                weights[packet % MAX_PACKETS].store(weight);
                lit_mask |=
                    u32::from(lane_masks[packet % MAX_PACKETS] & mask_to_bits(weight.simd_gt(0.0)) != 0) << packet;
            }
            lit_mask
        })
    }
}
