//! The virtual shadow map of one light camera: a quadtree of resolutions whose pages are rendered on demand.
//!
//! Each level has twice the resolution of the previous one. A level is divided into regions, each of which is one
//! render pass, and a region into pages, each of which is one tile. A page depends only on the light and on the casters
//! that overlap it, so caching it between frames never changes an image.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::casters::Casters;
use super::page::{PAGE_STRIDE, Page};
use super::page_pool::PagePool;
use super::page_renderer::{PageRenderer, RegionPass};
use crate::camera::Camera;
use crate::frustum::project_box;
use crate::heap::allocate_default;
use crate::pass::CullResults;
use crate::tiling::MAX_TILE_SIZE;
use crate::view::Instance;
use crate::view_transform::ViewTransform;
use alberti_core::math::{Aabb, Vec2, Vec3};
use alberti_core::parallel::lock;
use alberti_core::simd::{Simd, iter_set_bits, low_bit_mask};

/// Side length of level 0, the coarsest, in texels.
pub const BASE_SIZE: u32 = 64;
/// The finest level. It is 524,288 texels wide, which is the limit of `f32` precision.
pub const MAX_LEVEL: i32 = 13;
/// Width and height of a region, in pages.
pub const REGION_SIZE: [i32; 2] = [32, 64];
/// The quadtree is discarded when it has more regions than this. One view needs a few per level.
const MAX_REGIONS: usize = 128;
/// If more casters than this change, rendering every page again is about as fast as finding the pages to keep.
const MAX_CASTER_CHANGES: usize = 1024;

/// A page key packs the level, the page column and the page row, the last two in this many bits each.
pub const PAGE_COORDINATE_BITS: u32 = 14;

/// Padding of each side of an invalidated rectangle for rounding errors, in texels.
const INVALIDATION_MARGIN: f32 = 2.0;
/// Padding of a box before it is clipped, as a fraction of its largest coordinate: several rounding errors.
const RELATIVE_CLIP_MARGIN: f32 = 4e-6;

/// The fields of a page key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PageAddress {
    pub level: i32,
    /// The column and row of the region in its level.
    pub region: [i32; 2],
    /// The column and row of the page in its region.
    pub page: [i32; 2],
}

impl PageAddress {
    pub fn from_key(page_key: i32) -> Self {
        let page = [page_key >> PAGE_COORDINATE_BITS, page_key].map(|bits| bits & ((1 << PAGE_COORDINATE_BITS) - 1));
        Self {
            level: (page_key as u32 >> (2 * PAGE_COORDINATE_BITS)) as i32,
            region: [0, 1].map(|axis| page[axis] / REGION_SIZE[axis]),
            page: [0, 1].map(|axis| page[axis] % REGION_SIZE[axis]),
        }
    }

    /// Iterates over the child indices on the path from the root of the quadtree to the region.
    fn iter_quadrants(self) -> impl Iterator<Item = usize> {
        let [column, row] = self.region;
        (0..self.level).rev().map(move |bit| (column >> bit & 1 | (row >> bit & 1) << 1) as usize)
    }
}
#[derive(Default)]
pub struct ShadowMap {
    /// The light's camera for which the cached pages were rendered.
    light_camera: Option<Camera>,
    /// The error limit of simplified meshes in the cached pages, in texels.
    pub lod_error: f32,
    /// The minimum and maximum texel coordinates, at level 0, of each invalidated rectangle.
    dirty_rects: Vec<[Vec2; 2]>,
    /// The light's view at level 0, or `None` if it casts no shadow.
    pub view_transform: Option<ViewTransform>,
    root: RegionNode,
    pub page_count: AtomicUsize,
    /// Number of regions that have a page table and cull results.
    pub region_count: AtomicUsize,
}

/// A quadtree node: one region, and the four regions of the next level that cover it.
#[derive(Default)]
struct RegionNode {
    cull_results: OnceLock<CullResults>,
    /// Invalidated cull results, whose memory is reused.
    free_cull_results: Mutex<Option<CullResults>>,
    pages: OnceLock<Vec<OnceLock<Box<Page>>>>,
    children: [OnceLock<Box<RegionNode>>; 4],
}

const INFINITE_RECT: [Vec2; 2] = [Vec2::NEG_INFINITY, Vec2::INFINITY];

impl ShadowMap {
    /// Invalidates the pages that a changed caster overlaps. Invalidates all pages if `light_camera` or `lod_error`
    /// changed, or if this map or `pool` is over its limit.
    pub fn update(&mut self, light_camera: Option<Camera>, lod_error: f32, casters: &Casters, pool: &mut PagePool) {
        let must_discard_regions = *self.region_count.get_mut() > MAX_REGIONS || pool.is_exhausted();
        self.dirty_rects.clear();
        if light_camera != self.light_camera
            || lod_error != self.lod_error
            || must_discard_regions
            || casters.change_count > MAX_CASTER_CHANGES
            || !(1..=pool.max_pages_per_map).contains(self.page_count.get_mut())
        {
            self.dirty_rects.push(INFINITE_RECT);
            self.lod_error = lod_error;
            (self.light_camera, self.view_transform) =
                (light_camera, light_camera.map(|camera| camera.to_view_transform([BASE_SIZE; 2])));
        } else if let Some(view_transform) = self.view_transform.as_ref().filter(|_| casters.change_count > 0) {
            self.dirty_rects
                .extend(casters.changed_bounds().filter_map(|bounds| project_clipped_box(bounds, view_transform)));
        } else {
            return;
        }
        let free_pages = &mut *lock(&pool.free_pages);
        let initial_free_count = free_pages.len();
        self.root.invalidate(&self.dirty_rects, 1.0, Vec2::ZERO, free_pages);
        *self.page_count.get_mut() -= free_pages.len() - initial_free_count;
        if must_discard_regions {
            (self.root, self.region_count) = Default::default();
        }
    }

    /// Returns the page for `page_key`, rendering it if it is not cached. Returns `None` if it is not cached and `pool`
    /// is exhausted. It must never block on rayon, whose other jobs may be waiting for this page.
    #[inline(never)]
    pub fn get_or_render_page<S: Simd>(
        &self,
        simd: S,
        instances: &[Instance],
        page_key: i32,
        pool: &PagePool,
        page_renderer: &mut Option<Box<PageRenderer>>,
    ) -> Option<&Page> {
        let address = PageAddress::from_key(page_key);
        let page_index = (address.page[1] * REGION_SIZE[0] + address.page[0]) as usize;
        let cached_page = (address.iter_quadrants())
            .try_fold(&self.root, |node, quadrant| node.children[quadrant].get().map(Box::as_ref))
            .and_then(|node| node.pages.get()?[page_index].get());
        if cached_page.is_some() || pool.is_exhausted() {
            return cached_page.map(Box::as_ref);
        }
        let node = address
            .iter_quadrants()
            .fold(&self.root, |node, quadrant| node.children[quadrant].get_or_init(Box::default));
        let pages = node.pages.get_or_init(|| {
            self.region_count.fetch_add(1, Relaxed);
            pool.count_region();
            (0..REGION_SIZE[0] * REGION_SIZE[1]).map(|_| OnceLock::new()).collect()
        });
        let page = pages[page_index].get_or_init(|| {
            let region_pass = RegionPass::new(self, instances, address);
            let cull_results = node.cull_results.get_or_init(|| {
                let mut cull_results = lock(&node.free_cull_results).take().unwrap_or_default();
                region_pass.cull_instances(simd, &mut cull_results);
                cull_results
            });
            self.page_count.fetch_add(1, Relaxed);
            let (mut page, page_renderer) = (pool.allocate_page(), page_renderer.get_or_insert_with(allocate_default));
            page_renderer.render_page(simd, &region_pass, cull_results, address, &mut page);
            page
        });
        Some(page)
    }
}

impl RegionNode {
    /// Invalidates the cull results, and the pages that overlap `dirty_rects`, in this subtree. `zoom` is the scale of
    /// the node's level, and `first_page` the coordinates of its first page in that level.
    fn invalidate(&mut self, dirty_rects: &[[Vec2; 2]], zoom: f32, first_page: Vec2, free_pages: &mut Vec<Box<Page>>) {
        let [region_size, stride, page_size] =
            [REGION_SIZE, PAGE_STRIDE, MAX_TILE_SIZE].map(|sides| Vec2::from(sides.map(|side| side as f32)));
        if let Some(cull_results) = self.cull_results.take() {
            *lock(&self.free_cull_results) = Some(cull_results);
        }
        if let Some(pages) = self.pages.get_mut() {
            let mut dirty_columns = [0; REGION_SIZE[1] as usize];
            for [min, max] in dirty_rects {
                let [from, to] = [*min * zoom - INVALIDATION_MARGIN - page_size, *max * zoom + INVALIDATION_MARGIN]
                    .map(|texel| {
                        ((texel / stride).floor() + 1.0 - first_page).clamp(Vec2::ZERO, region_size).as_uvec2()
                    });
                let columns = low_bit_mask(to.x as usize) & !low_bit_mask(from.x as usize);
                (from.y..to.y).for_each(|row| dirty_columns[row as usize] |= columns);
            }
            for (pages, columns) in pages.chunks_mut(REGION_SIZE[0] as usize).zip(dirty_columns) {
                free_pages.extend(iter_set_bits(columns).filter_map(|column| pages[column].take()));
            }
        }
        for (quadrant, node) in self.children.iter_mut().enumerate() {
            let first_page = 2.0 * first_page + region_size * Vec2::new((quadrant % 2) as f32, (quadrant / 2) as f32);
            node.get_mut()
                .into_iter()
                .for_each(|node| node.invalidate(dirty_rects, 2.0 * zoom, first_page, free_pages));
        }
    }
}

/// Returns the minimum and maximum texel coordinates of the part of `bounds` between the near and far planes, or `None`
/// if that part is empty.
fn project_clipped_box(bounds: Aabb, view_transform: &ViewTransform) -> Option<[Vec2; 2]> {
    let ViewTransform { is_perspective, near, far, principal_point, focal_length, camera_position, .. } =
        *view_transform;
    if !is_perspective || !bounds.min.is_finite() || !bounds.max.is_finite() {
        return Some(project_box(bounds, view_transform).unwrap_or(INFINITE_RECT));
    }
    let margin = RELATIVE_CLIP_MARGIN * bounds.min.abs().max(bounds.max.abs()).max(camera_position.abs()).max_element();
    let corners = bounds.expanded(margin).corners().map(|corner| view_transform.transform_to_camera(corner));
    let [min, max] = [Vec3::min, Vec3::max].map(|select| corners.into_iter().fold(corners[0], select));
    if -min.z * near < 1.0 || -max.z * far > 1.0 {
        return None;
    }
    project_box(bounds, view_transform).or_else(|| {
        // The box crosses the near plane, which clips its camera-space AABB to another box.
        let [min_scale, max_scale] = [-min.z.recip(), near].map(|inverse_depth| focal_length * inverse_depth);
        let (min, max) = (Vec2::new(min.x, -max.y), Vec2::new(max.x, -min.y));
        Some([
            principal_point + (min * min_scale).min(min * max_scale),
            principal_point + (max * min_scale).max(max * max_scale),
        ])
    })
}
